//! `omos serve`: moves lines of JSON-RPC between the standard streams and `runtime`.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::runtime::Server;

/// A longer line is cut at this length, so that each part is refused as invalid JSON.
const MAX_LINE_BYTES: u64 = 8 << 20;

/// Keep the state of jobs, panes and the sidebar for omos's OpenCode plugins
///
/// Exchanges JSON-RPC 2.0 messages on stdin and stdout, one on each line, until stdin ends. The
/// methods are private to omos and its plugins.
#[derive(clap::Args)]
#[command(
    hide = true,
    after_help = r#"Examples:
  echo '{"id": 1, "method": "start", "params": {"host": "v2", "directory": "."}}' | omos serve"#
)]
pub(crate) struct Args {}

pub(super) fn run(ui: &Ui, context: &Context) -> Result<Status> {
    let lines = spawn_line_reader();
    let mut server = Server::new(&context.env);
    loop {
        match lines.recv_timeout(server.find_next_timeout().unwrap_or(Duration::MAX)) {
            Ok(line) => server.handle_line(&line),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(Status::Success),
        }
        for message in server.collect_messages() {
            ui.print_data(&format!("{message}\n"));
        }
    }
}

/// Reads stdin on a new thread. The channel disconnects at the end of the input.
fn spawn_line_reader() -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        loop {
            let mut line = Vec::new();
            let mut input = io::stdin().lock().take(MAX_LINE_BYTES);
            if !matches!(input.read_until(b'\n', &mut line), Ok(1..)) || sender.send(line).is_err()
            {
                break;
            }
        }
    });
    receiver
}
