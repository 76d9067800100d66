//! Prints `tracing` events to stderr when `OMOS_LOG` is set.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::ui::Ui;
use crate::env::Env;

/// Holds a level, such as `debug`, or a list of `target=level` pairs, such as `omos::ops=debug`.
const LOG_VARIABLE: &str = "OMOS_LOG";

/// Installs the global subscriber if [`LOG_VARIABLE`] is set. An invalid filter gets a warning.
pub(super) fn init_logging(ui: &Ui, env: &Env) {
    let Some(filter_text) = env.non_empty_var(LOG_VARIABLE) else {
        return;
    };
    let filter: Targets = match filter_text.parse() {
        Ok(filter) => filter,
        Err(error) => {
            ui.print_warning(&format!("{LOG_VARIABLE} is ignored: {error}"));
            return;
        }
    };

    // The `anstream` stream strips the color codes unless color is enabled.
    let stderr_layer = tracing_subscriber::fmt::layer().with_writer(anstream::stderr);
    tracing_subscriber::registry()
        .with(stderr_layer)
        .with(filter)
        // Libraries log their input, and a shell line can contain a secret.
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::TRACE))
        .init();
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), cwd = ?env.cwd, "starting omos");
}
