//! Isolates the shell parser's panics, stack use and running time in a thread.

use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use super::{ParseError, ParseResult};

const THREAD_NAME: &str = "shell parser";
const STACK_BYTES: usize = 32 << 20;
const TIMEOUT: Duration = Duration::from_secs(2);

/// Runs `task`, which calls brush-parser, in a new thread and returns its result.
///
/// brush-parser panics on some input and backtracks indefinitely on other input. The parser's
/// limits reject the known cases at once, and the timeout covers the unknown ones. A panic is
/// reported as [`ParseError::Syntax`]. After a timeout, the thread runs until the process exits.
///
/// Panics must unwind: with `panic = "abort"`, such input would end the process.
pub(in crate::guard) fn run_with_timeout<T: Send + 'static>(
    task: impl FnOnce() -> T + Send + 'static,
) -> ParseResult<T> {
    static PANIC_HOOK: Once = Once::new();
    PANIC_HOOK.call_once(suppress_parser_panic_messages);

    let (sender, receiver) = mpsc::sync_channel(1);
    thread::Builder::new()
        .name(THREAD_NAME.to_owned())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            // Sending fails only after a timeout, when the result is no longer needed.
            let _ = sender.send(task());
        })
        .map_err(|_| ParseError::ThreadSpawn)?;

    receiver.recv_timeout(TIMEOUT).map_err(|error| {
        tracing::debug!(?error, "the shell parser timed out or panicked");
        match error {
            RecvTimeoutError::Timeout => ParseError::Timeout,
            RecvTimeoutError::Disconnected => ParseError::Syntax,
        }
    })
}

/// Installs a panic hook that prints nothing for the parser thread.
fn suppress_parser_panic_messages() {
    let previous_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if thread::current().name() != Some(THREAD_NAME) {
            previous_hook(info);
        }
    }));
}
