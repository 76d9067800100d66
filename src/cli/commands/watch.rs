//! `omos watch`: the viewer in a subagent's pane.

use std::path::PathBuf;
use std::process::{Child, Command};

use crate::cli::Status;
use crate::cli::ui::{Line, Style, Ui};
use crate::error::{Context as _, Result};
use crate::runtime::{self, PaneMessage, PaneStyle};

/// Show a subagent's output in a terminal pane
///
/// `omos serve` starts it, and it exits when the subagent or the TUI ends.
#[derive(clap::Args)]
#[command(
    hide = true,
    after_help = "Examples:
  omos watch /tmp/omos-a1B2c3/pane"
)]
pub(crate) struct Args {
    /// The socket on which `omos serve` sends the output
    socket: PathBuf,
}

pub(super) fn run(ui: &Ui, args: &Args) -> Result<Status> {
    let messages = runtime::connect_to_pane(&args.socket)
        .with_context(|| format!("cannot connect to {}", args.socket.display()))?;

    let mut client: Option<Child> = None;
    let mut heading = None;
    for message in messages {
        match message {
            PaneMessage::Heading { agent, details } => {
                let line =
                    Line::styled(Style::Note, agent).with_styled(Style::Dim, format!(" {details}"));
                ui.print_blank_line();
                heading = Some(line);
            }
            PaneMessage::Text { style, text } => print_text(ui, style, &text),
            PaneMessage::Client(command) => {
                let child = Command::new(&command.program)
                    .args(command.arguments)
                    .envs(command.variables)
                    .current_dir(command.directory)
                    .spawn();
                client = Some(child.context("cannot start OpenCode's client")?);
            }
        }
        // Resizing the pane unpins the line.
        if let Some(line) = &heading {
            ui.pin_first_line(line.clone());
        }
    }
    if let Some(mut client) = client {
        client.kill()?;
        client.wait()?;
    }
    Ok(Status::Success)
}

/// Prints `text` with its line breaks. Any other control character is escaped.
fn print_text(ui: &Ui, style: PaneStyle, text: &str) {
    let style = match style {
        PaneStyle::Note => Style::Dim,
        PaneStyle::Tool => Style::Yellow,
        PaneStyle::Plain => Style::Plain,
    };
    let text = text.replace("\r\n", "\n").replace('\t', "    ");
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            ui.print_blank_line();
        }
        ui.print_fragment(Line::styled(style, line));
    }
}
