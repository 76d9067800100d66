//! The crate's error type. It has a kind that selects the exit status, a message, hints, and the
//! diagnostics that caused it.

use std::fmt;

use crate::diagnostic::Diagnostic;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// The user's files have an error, or the request is rejected. The exit status is 1.
    User,
    /// The usage is invalid, or omos could not proceed. The exit status is 2.
    Fatal,
}

#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    /// What the user can do next.
    pub(crate) hints: Vec<String>,
    /// The problems in the user's files that caused the error. They are printed before `message`.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(crate) fn user(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::User, message)
    }

    pub(crate) fn fatal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Fatal, message)
    }

    /// Creates the error for a blocked write. It keeps only the `diagnostics` that block writes.
    pub(crate) fn blocked_write(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        let blockers = diagnostics
            .into_iter()
            .filter(|diagnostic| diagnostic.blocks_writes);
        Self::user("nothing was written")
            .with_diagnostics(blockers)
            .with_hint(
                "fix the errors above, then run this again; `omos doctor --fix` may do it for you",
            )
    }

    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hints: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub(crate) fn with_diagnostics(
        mut self,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) -> Self {
        self.diagnostics.extend(diagnostics);
        self
    }

    /// Prefixes the message with `context`, which names the operation that failed.
    pub(crate) fn with_context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// A library's or the system's error is fatal. The message includes its chain of causes.
impl<E: Into<anyhow::Error>> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::fatal(format!("{:#}", cause.into()))
    }
}

/// Adds the name of the operation that failed to an error, or turns `None` into a fatal error.
pub(crate) trait Context<T>: Sized {
    fn with_context<C: fmt::Display>(self, build_context: impl FnOnce() -> C) -> Result<T>;

    fn context(self, context: impl fmt::Display) -> Result<T> {
        self.with_context(|| context)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<C: fmt::Display>(self, build_context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|error| error.into().with_context(build_context()))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<C: fmt::Display>(self, build_context: impl FnOnce() -> C) -> Result<T> {
        self.ok_or_else(|| Error::fatal(build_context().to_string()))
    }
}

/// Returns a fatal error with a formatted message.
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::error::Error::fatal(format!($($message)+)))
    };
}

/// Returns a fatal error with a formatted message unless `condition` holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::error::bail!($($message)+);
        }
    };
}

pub(crate) use {bail, ensure};
