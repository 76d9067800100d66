//! Formats a subagent's text and tool calls for its pane, with every secret masked.

use itertools::Itertools;
use serde_json::Value;

use super::PaneSubject;
use super::channel::{PaneChannel, PaneMessage, PaneStyle};
use crate::redact::{self, Redactor, StreamMasker};
use crate::text::truncate_to_width;

/// The keys of a tool's input that say what it acts on, the most informative first.
const SUBJECT_KEYS: [&str; 10] = [
    "command",
    "pattern",
    "filePath",
    "path",
    "url",
    "query",
    "description",
    "name",
    "id",
    "code",
];
const MAX_TOOL_CALL_WIDTH: usize = 160;

#[derive(Default)]
pub(super) struct Transcript {
    masker: StreamMasker,
    is_within_line: bool,
}

impl Transcript {
    /// Sends the heading for `subject`, followed by `note` unless that is empty.
    pub(super) fn start(
        channel: &PaneChannel,
        subject: &PaneSubject,
        note: &str,
        redactor: &Redactor,
    ) -> Self {
        channel.send_message(PaneMessage::Heading {
            agent: subject.agent.to_owned(),
            details: mask_line(&format!("{} · {}", subject.model, subject.title), redactor),
        });
        let mut transcript = Self::default();
        transcript.send_text(channel, PaneStyle::Note, note.to_owned());
        transcript.end_text(channel, redactor);
        transcript
    }

    pub(super) fn append_text(&mut self, channel: &PaneChannel, piece: &str, redactor: &Redactor) {
        let text = self.masker.push_text(piece, redactor);
        self.send_text(channel, PaneStyle::Plain, text);
    }

    /// Sends the text that was held back, and ends its line.
    pub(super) fn end_text(&mut self, channel: &PaneChannel, redactor: &Redactor) {
        let text = std::mem::take(&mut self.masker).flush_text(redactor);
        self.send_text(channel, PaneStyle::Plain, text);
        if self.is_within_line {
            self.send_text(channel, PaneStyle::Plain, "\n".to_owned());
        }
    }

    pub(super) fn append_tool_call(
        &mut self,
        channel: &PaneChannel,
        tool: &str,
        input: &Value,
        redactor: &Redactor,
    ) {
        self.end_text(channel, redactor);
        let description = describe_tool_call(tool, input, redactor);
        self.send_text(channel, PaneStyle::Tool, format!("→ {description}\n"));
    }

    fn send_text(&mut self, channel: &PaneChannel, style: PaneStyle, text: String) {
        if !text.is_empty() {
            self.is_within_line = !text.ends_with('\n');
            channel.send_message(PaneMessage::Text { style, text });
        }
    }
}

/// Returns `tool` and the main argument of its `input` on one line, with secrets masked.
pub(in crate::runtime) fn describe_tool_call(
    tool: &str,
    input: &Value,
    redactor: &Redactor,
) -> String {
    let subject = SUBJECT_KEYS.iter().find_map(|key| input[key].as_str());
    let line = mask_line(&format!("{tool} {}", subject.unwrap_or_default()), redactor);
    truncate_to_width(&line, MAX_TOOL_CALL_WIDTH)
}

/// Masks the secrets in `text`, and joins its lines.
fn mask_line(text: &str, redactor: &Redactor) -> String {
    redact::mask_secrets(&redactor.redact_text(text))
        .split_whitespace()
        .join(" ")
}
