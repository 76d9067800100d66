//! Prepares the source line of a span for display in a terminal.

use std::ops::Range;

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::syntax::Span;
use crate::text::{count_bytes_within_width, escape_control_chars};

/// The maximum length of a line that is shown. For a longer one, as in a minified file, only the
/// location is printed.
pub(super) const MAX_EXCERPT_BYTES: usize = 4096;

/// The columns to reserve for a line number and the `|` after it.
pub(super) const GUTTER_WIDTH: usize = 10;

/// The columns that the renderer keeps on each side of an annotation when it truncates a line.
pub(super) const ANNOTATION_MARGIN: usize = 6;

/// A source line whose secrets are masked and whose control characters are escaped.
pub(super) struct Excerpt {
    pub(super) line: String,
    pub(super) line_number: usize,
    /// A range of `line` on character boundaries. The renderer panics on any other range.
    pub(super) annotated_range: Range<usize>,
}

impl Excerpt {
    /// Builds the excerpt for the first line of `span`. Returns `None` if that line is too long.
    pub(super) fn new(span: &Span, terminal_width: usize) -> Option<Self> {
        let line_range = span.source.find_line_range(span.start);
        if line_range.len() > MAX_EXCERPT_BYTES {
            return None;
        }

        let text = span.source.masked_text();
        let start = span.start.clamp(line_range.start, line_range.end);
        let end = span.end.clamp(line_range.start, line_range.end);
        // The renderer derives the reported column from `prefix`, so that keeps its tabs.
        let prefix = escape_source_text(&text[line_range.start..start]);
        let annotated = expand_tabs(&escape_source_text(&text[start..end]));
        let suffix = escape_source_text(&text[end..line_range.end]);
        let line = format!("{prefix}{annotated}{suffix}");

        // The renderer truncates a long line only outside the annotation, so that must fit.
        let available_width = terminal_width.saturating_sub(GUTTER_WIDTH);
        let annotated_length = if expand_tabs(&line).width() > available_width {
            count_bytes_within_width(
                annotated.chars(),
                available_width.saturating_sub(2 * ANNOTATION_MARGIN),
            )
        } else {
            annotated.len()
        };

        Some(Self {
            line,
            line_number: span.line(),
            annotated_range: prefix.len()..prefix.len() + annotated_length,
        })
    }
}

/// Escapes the control characters of `text`, other than tabs.
pub(super) fn escape_source_text(text: &str) -> String {
    text.split('\t').map(escape_control_chars).join("\t")
}

/// Replaces each tab in `text` with four spaces, as the renderer does.
pub(super) fn expand_tabs(text: &str) -> String {
    text.replace('\t', "    ")
}
