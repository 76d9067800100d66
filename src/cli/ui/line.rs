//! A line of styled text that is safe to print, whatever it was built from.

use owo_colors::OwoColorize;

use crate::permission::Effect;
use crate::redact::{mask_literal_secrets, sanitize_text};
use crate::text::escape_control_chars;

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Plain,
    Bold,
    Dim,
    /// Bold and underlined.
    Heading,
    Green,
    Yellow,
    Cyan,
    /// Bold green.
    Success,
    /// Bold yellow.
    Warning,
    /// Bold red.
    Error,
    /// Bold cyan.
    Note,
}

impl Style {
    fn to_ansi(self) -> owo_colors::Style {
        let plain = owo_colors::Style::new();
        match self {
            Self::Plain => plain,
            Self::Bold => plain.bold(),
            Self::Dim => plain.dimmed(),
            Self::Heading => plain.bold().underline(),
            Self::Green => plain.green(),
            Self::Yellow => plain.yellow(),
            Self::Cyan => plain.cyan(),
            Self::Success => plain.green().bold(),
            Self::Warning => plain.yellow().bold(),
            Self::Error => plain.red().bold(),
            Self::Note => plain.cyan().bold(),
        }
    }
}

impl From<Effect> for Style {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Allow => Self::Success,
            Effect::Ask => Self::Warning,
            Effect::Deny => Self::Error,
        }
    }
}

/// A sequence of styled segments. Each segment is sanitized separately as it is added.
#[derive(Clone, Default)]
pub(crate) struct Line {
    ansi_text: String,
}

impl Line {
    pub(crate) fn styled(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().with_styled(style, text)
    }

    pub(crate) fn with_styled(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.ansi_text += &sanitize_text(text.as_ref())
            .style(style.to_ansi())
            .to_string();
        self
    }

    pub(crate) fn with_text(self, text: impl AsRef<str>) -> Self {
        self.with_styled(Style::Plain, text)
    }

    /// Like [`Self::with_text`], but keeps the expressions that `code` assigns to a secret's name.
    pub(crate) fn with_code(mut self, code: &str) -> Self {
        self.ansi_text += &escape_control_chars(&mask_literal_secrets(code));
        self
    }

    /// Returns the text with its color codes and a final newline.
    pub(super) fn render(self) -> String {
        self.ansi_text + "\n"
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::styled(Style::Plain, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn render_secret_and_control_characters_sanitizes_both() {
        let line = Line::from("password=hunter2 \u{1b}[2J").with_text("\n");
        assert_eq!(line.render(), "password=******* \\u{1b}[2J\\n\n");
    }
}
