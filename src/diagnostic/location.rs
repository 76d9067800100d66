//! What a diagnostic points at.

use std::path::{Path, PathBuf};

use crate::syntax::{Origin, Span};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Location {
    Span(Span),
    /// A file as a whole.
    File(PathBuf),
    /// No file, as for a default value or an environment variable.
    Unspecified,
}

impl Location {
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Span(span) => Some(span.path()),
            Self::File(path) => Some(path),
            Self::Unspecified => None,
        }
    }

    pub(crate) fn span(&self) -> Option<&Span> {
        match self {
            Self::Span(span) => Some(span),
            Self::File(_) | Self::Unspecified => None,
        }
    }

    /// Returns the one-based line and column, which are both 1 for a whole file.
    pub(crate) fn line_and_column(&self) -> Option<(usize, usize)> {
        match self {
            Self::Span(span) => Some((span.line(), span.column())),
            Self::File(_) => Some((1, 1)),
            Self::Unspecified => None,
        }
    }
}

impl From<&Span> for Location {
    fn from(span: &Span) -> Self {
        Self::Span(span.clone())
    }
}

impl From<&Origin> for Location {
    fn from(origin: &Origin) -> Self {
        origin.span().map_or(Self::Unspecified, Self::from)
    }
}

impl From<Origin> for Location {
    fn from(origin: Origin) -> Self {
        Self::from(&origin)
    }
}

impl From<&Path> for Location {
    fn from(path: &Path) -> Self {
        Self::File(path.to_owned())
    }
}
