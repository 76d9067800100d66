//! Failpoints, which let tests abort the writer between any two of its steps.
//!
//! With `OMOS_FAILPOINT=N`, a debug build aborts at the Nth failpoint that it reaches, counting
//! from 1. A release build ignores the variable.

use crate::env::Env;

/// Prints `name` to stderr and aborts the process, if this is the selected failpoint.
#[cfg(debug_assertions)]
pub(super) fn abort_if_selected(env: &Env, name: &str) {
    use std::sync::atomic::{AtomicUsize, Ordering};

    static REACHED_COUNT: AtomicUsize = AtomicUsize::new(0);

    let Some(selected_number) = env.var("OMOS_FAILPOINT") else {
        return;
    };
    let number = REACHED_COUNT.fetch_add(1, Ordering::Relaxed) + 1;
    if selected_number.parse() == Ok(number) {
        eprintln!("aborting at failpoint {name}");
        std::process::abort();
    }
}

#[cfg(not(debug_assertions))]
pub(super) fn abort_if_selected(_env: &Env, _name: &str) {}
