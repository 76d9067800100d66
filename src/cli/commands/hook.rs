//! `omos hook`: moves lines of JSON between the standard streams and `runtime`.

use std::cell::{Cell, OnceCell};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::time::Duration;
use std::{io, thread};

use serde::Serialize;
use serde_json::json;

use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::{Context as _, Result};
use crate::runtime::{self, Caller, InterimMessage, PermissionRequest};

const INVALID_EVENT_MESSAGE: &str =
    "invalid hook event; `omos install --only bridge` updates the bridge";

/// Handle one event from the bridge, omos's OpenCode plugin
///
/// Reads the event from stdin and writes the reply to stdout, each as one line of JSON. The format
/// is private to omos and its bridge.
#[derive(clap::Args)]
#[command(
    hide = true,
    after_help = r#"Examples:
  echo '{"event": "prompt", "host": "v2", "directory": "."}' | omos hook"#
)]
pub(crate) struct Args {}

pub(super) fn run(ui: &Ui, context: &Context) -> Result<Status> {
    let mut line = String::new();
    io::stdin()
        .read_line(&mut line)
        .context(INVALID_EVENT_MESSAGE)?;
    let event = serde_json::from_str(&line).context(INVALID_EVENT_MESSAGE)?;

    let bridge = StdioBridge::new(ui);
    bridge.send_message(&runtime::handle_message(&context.env, event, &bridge));
    Ok(Status::Success)
}

/// The bridge at the other end of the standard streams. It answers each question with one line, and
/// closes stdin when it disconnects.
struct StdioBridge<'a> {
    ui: &'a Ui,
    answers: OnceCell<Receiver<bool>>,
    /// Set once a question times out. Its late answer could be mistaken for a later question's.
    has_timed_out: Cell<bool>,
}

impl<'a> StdioBridge<'a> {
    fn new(ui: &'a Ui) -> Self {
        Self {
            ui,
            answers: OnceCell::new(),
            has_timed_out: Cell::new(false),
        }
    }

    fn send_message(&self, message: &impl Serialize) {
        self.ui.print_data(&format!("{}\n", json!(message)));
    }

    /// The answers from stdin. The first call starts the thread that reads them.
    fn answers(&self) -> &Receiver<bool> {
        self.answers.get_or_init(spawn_answer_reader)
    }
}

impl Caller for StdioBridge<'_> {
    fn request_permission(&self, request: &PermissionRequest, timeout: Option<Duration>) -> bool {
        if self.has_timed_out.get() {
            return false;
        }
        self.send_message(&InterimMessage::Question(request));

        let answer = self
            .answers()
            .recv_timeout(timeout.unwrap_or(Duration::MAX));
        self.has_timed_out
            .set(answer == Err(RecvTimeoutError::Timeout));
        answer.unwrap_or(false)
    }

    fn report_progress(&self, title: &str) {
        self.send_message(&InterimMessage::Progress { title });
    }

    fn is_disconnected(&self) -> bool {
        self.answers().try_recv() == Err(TryRecvError::Disconnected)
    }
}

/// Reads stdin on a new thread. The channel yields whether each line is `true`, and disconnects at
/// the end of the input.
fn spawn_answer_reader() -> Receiver<bool> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            if sender.send(line == "true").is_err() {
                break;
            }
        }
    });
    receiver
}
