//! Source files, byte ranges in them, and the origin of a value.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, iter};

use crate::env::Env;
use crate::redact::{self, SecretMatch};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of one file, with lazily computed line offsets and secrets.
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    /// The whole text, including any byte order mark, so that offsets into it are file offsets.
    pub(crate) text: String,
    line_starts: OnceLock<Vec<usize>>,
    secrets: OnceLock<Vec<SecretMatch>>,
    masked_text: OnceLock<String>,
}

impl Source {
    pub(crate) fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            text: text.into(),
            line_starts: OnceLock::new(),
            secrets: OnceLock::new(),
            masked_text: OnceLock::new(),
        })
    }

    /// Returns the offset after the byte order mark, or 0 if there is none.
    pub(crate) fn content_start(&self) -> usize {
        self.text.len() - self.content().len()
    }

    /// Returns the text without its byte order mark.
    pub(crate) fn content(&self) -> &str {
        self.text
            .strip_prefix(BYTE_ORDER_MARK)
            .unwrap_or(&self.text)
    }

    pub(crate) fn secrets(&self) -> &[SecretMatch] {
        self.secrets
            .get_or_init(|| redact::find_secrets(&self.text))
    }

    /// Returns a certain secret of this file that occurs in `new_text` but not in `old_text`.
    pub(crate) fn find_added_secret(
        self: &Arc<Self>,
        old_text: &str,
        new_text: &str,
    ) -> Option<Span> {
        let certain_secrets = self.secrets().iter().filter(|secret| secret.is_certain);
        certain_secrets
            .map(|secret| self.create_span(secret.range.clone()))
            .find(|span| {
                // A line break is escaped when the text is copied into JSON.
                let longest_line = span.text().lines().max_by_key(|line| line.len());
                longest_line.is_some_and(|line| new_text.contains(line) && !old_text.contains(line))
            })
    }

    /// Returns the text with its secrets masked. Offsets into the text remain valid.
    pub(crate) fn masked_text(&self) -> &str {
        self.masked_text
            .get_or_init(|| redact::mask_matches(&self.text, self.secrets()).into_owned())
    }

    /// Returns the line ending of the first line: CRLF or, by default, LF.
    pub(crate) fn line_ending(&self) -> &'static str {
        match self.text.split_once('\n') {
            Some((first_line, _)) if first_line.ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }

    /// Returns the one-based number of the line that contains `offset`.
    pub(crate) fn find_line_number(&self, offset: usize) -> usize {
        self.line_starts()
            .partition_point(|start| *start <= offset)
            .max(1)
    }

    /// Returns the range of the line that contains `offset`, without its line ending.
    pub(crate) fn find_line_range(&self, offset: usize) -> Range<usize> {
        let line_starts = self.line_starts();
        let line_index = self.find_line_number(offset) - 1;
        let start = line_starts[line_index];
        let next_start = line_starts
            .get(line_index + 1)
            .copied()
            .unwrap_or(self.text.len());
        start
            ..start
                + self.text[start..next_start]
                    .trim_end_matches(['\r', '\n'])
                    .len()
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let later_starts = self.text.match_indices('\n').map(|(offset, _)| offset + 1);
            iter::once(self.content_start())
                .chain(later_starts)
                .collect()
        })
    }

    /// Creates the span for `range`, clamped to the text and widened to character boundaries.
    ///
    /// Every span must be created here, so that slicing by a span cannot panic.
    pub(crate) fn create_span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.max(start));
        Span {
            source: Arc::clone(self),
            start,
            end,
        }
    }

    /// Whether the text has a value that is certainly a secret.
    pub(crate) fn has_certain_secret(&self) -> bool {
        self.secrets().iter().any(|secret| secret.is_certain)
    }
}

/// Prints only the path, because the text can contain secrets.
impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.path.fmt(formatter)
    }
}

/// A byte range in a source file.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub(crate) source: Arc<Source>,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Span {
    pub(crate) fn path(&self) -> &Path {
        &self.source.path
    }

    pub(crate) fn text(&self) -> &str {
        &self.source.text[self.start..self.end]
    }

    /// Returns the one-based number of the line on which the span starts.
    pub(crate) fn line(&self) -> usize {
        self.source.find_line_number(self.start)
    }

    /// Returns the one-based column at which the span starts, counted in characters.
    pub(crate) fn column(&self) -> usize {
        let line_start = self.source.find_line_range(self.start).start;
        let line_prefix = &self.source.text[line_start..self.start.max(line_start)];
        line_prefix.chars().count() + 1
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.end == other.end && self.path() == other.path()
    }
}

/// Where a value is defined.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    File(Span),
    /// The environment variable with this name.
    Variable(&'static str),
    /// A value that the user did not set, with a label such as "OpenCode default".
    BuiltIn(&'static str),
}

impl Origin {
    pub(crate) const DEFAULT: Self = Self::BuiltIn("default");
    pub(crate) const HOST_DEFAULT: Self = Self::BuiltIn("OpenCode default");

    pub(crate) fn span(&self) -> Option<&Span> {
        match self {
            Self::File(span) => Some(span),
            Self::Variable(_) | Self::BuiltIn(_) => None,
        }
    }

    /// Formats the origin for messages: `file:line`, `$VARIABLE`, or the label of a built-in value.
    pub(crate) fn format_location(&self, env: &Env) -> String {
        match self {
            Self::File(span) => format!("{}:{}", env.display_path(span.path()), span.line()),
            Self::Variable(name) => format!("${name}"),
            Self::BuiltIn(label) => (*label).to_owned(),
        }
    }
}
