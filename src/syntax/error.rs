//! The error of the JSONC and frontmatter parsers.

use std::sync::Arc;

use super::MAX_DEPTH;
use super::span::{Source, Span};

#[derive(Clone, Debug)]
pub(crate) struct SyntaxError {
    pub(crate) span: Span,
    pub(crate) message: String,
    /// How to fix the error.
    pub(crate) help: String,
}

impl SyntaxError {
    pub(super) fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            help: help.into(),
        }
    }

    /// Creates the error for a container at `span` that is nested deeper than [`MAX_DEPTH`].
    pub(super) fn depth_limit_exceeded(span: Span) -> Self {
        let message = format!("nested more than {MAX_DEPTH} levels deep");
        Self::new(span, message, "flatten this value")
    }
}

/// Returns an error if the lines of `source` end in CR alone, as in classic Mac OS. In such a file,
/// a `//` comment or a `---` line extends to the end of the file.
pub(super) fn check_line_endings(source: &Arc<Source>) -> Result<(), SyntaxError> {
    match source.text.find('\r') {
        Some(offset) if !source.text.trim_end().contains('\n') => Err(SyntaxError::new(
            source.create_span(offset..offset),
            "lines end in a bare carriage return",
            "save the file with LF or CRLF line endings",
        )),
        _ => Ok(()),
    }
}
