//! Diagnostics as data, their codes, and one renderer for each output format.

pub(crate) mod codes;
mod location;
pub(crate) mod render;
mod suggest;

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
pub(crate) use location::Location;
pub(crate) use suggest::{find_closest_name, find_unique_suggestion, format_suggestion};

use crate::fs::ReadError;
use crate::redact;
use crate::syntax::{KeyPath, SyntaxError};
use crate::text::escape_control_chars;

/// The severity of a diagnostic. The most severe sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A kind of diagnostic, with its documentation.
#[derive(Debug, PartialEq)]
pub(crate) struct Check {
    /// The diagnostic code. It is stable, because scripts and `doctor.allow` depend on it.
    pub(crate) name: &'static str,
    /// The default severity, which an individual diagnostic can override.
    pub(crate) severity: Severity,
    pub(crate) summary: &'static str,
    /// Why the problem matters and how to fix it, in Markdown.
    pub(crate) explanation: &'static str,
}

impl Check {
    /// Creates a diagnostic of this kind at `location`, with the default severity.
    pub(crate) fn report_at(
        &'static self,
        location: impl Into<Location>,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic {
            check: self,
            severity: self.severity,
            location: location.into(),
            message: mask_message(message),
            consequence: None,
            help: String::new(),
            related: Vec::new(),
            repeats: Vec::new(),
            key_path: None,
            suggestion: None,
            is_fixable: false,
            blocks_writes: false,
            skips_file: false,
            is_removable: false,
        }
    }
}

/// A problem in the user's files. The constructors and builder methods mask secrets in its text.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Diagnostic {
    pub(crate) check: &'static Check,
    pub(crate) severity: Severity,
    pub(crate) location: Location,
    pub(crate) message: String,
    /// The effect of the problem, such as "this whole file is skipped".
    pub(crate) consequence: Option<String>,
    /// How to fix the problem. It is empty if there is no advice.
    pub(crate) help: String,
    /// Secondary locations, each with a label.
    pub(crate) related: Vec<(Location, String)>,
    /// The other locations of the same problem, each with a label.
    pub(crate) repeats: Vec<(Location, String)>,
    /// The path, within its file, of the key that the diagnostic is about.
    pub(crate) key_path: Option<KeyPath>,
    /// The unambiguous replacement for the misspelled key or string at the location.
    pub(crate) suggestion: Option<String>,
    /// Whether `omos doctor --fix` can fix the problem.
    pub(crate) is_fixable: bool,
    /// Whether the generated config could lack something that the user configured, and therefore
    /// must not be written.
    pub(crate) blocks_writes: bool,
    /// Whether the problem causes its whole file to be skipped.
    pub(crate) skips_file: bool,
    /// Whether the key at the location has no replacement, so that deleting it is the fix.
    pub(crate) is_removable: bool,
}

impl Diagnostic {
    /// Creates the write-blocking diagnostic for the unreadable file at `path`.
    pub(crate) fn from_read_error(path: &Path, error: &ReadError) -> Self {
        let file_name = path.file_name().unwrap_or_default().display();
        codes::UNREADABLE_FILE
            .report_at(path, format!("cannot read {file_name}: {error}"))
            .with_help(error.help())
            .mark_blocking()
    }

    /// Creates the write-blocking diagnostic for `error`.
    pub(crate) fn from_syntax_error(error: &SyntaxError) -> Self {
        codes::SYNTAX_ERROR
            .report_at(&error.span, &error.message)
            .with_help(&error.help)
            .mark_blocking()
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = mask_message(help);
        self
    }

    pub(crate) fn with_consequence(mut self, consequence: impl Into<String>) -> Self {
        self.consequence = Some(mask_message(consequence));
        self
    }

    /// Adds a secondary `location`, described by `label`.
    pub(crate) fn with_related(
        mut self,
        location: impl Into<Location>,
        label: impl Into<String>,
    ) -> Self {
        self.related.push((location.into(), mask_message(label)));
        self
    }

    pub(crate) fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub(crate) fn with_key_path(mut self, key_path: &KeyPath) -> Self {
        self.key_path = Some(key_path.clone());
        self
    }

    /// Sets [`Self::skips_file`] and the corresponding consequence.
    pub(crate) fn mark_file_skipped(mut self) -> Self {
        self.skips_file = true;
        self.with_consequence("this whole file is skipped")
    }

    /// Sets [`Self::blocks_writes`].
    pub(crate) fn mark_blocking(mut self) -> Self {
        self.blocks_writes = true;
        self
    }

    /// Sets the help to suggest the closest of `known_names` to `input`, or to `fallback_help` if
    /// none is close. An unambiguous match is also stored as [`Self::suggestion`].
    pub(crate) fn with_suggestion<'a>(
        mut self,
        input: &str,
        known_names: impl IntoIterator<Item = &'a str>,
        fallback_help: impl Into<String>,
    ) -> Self {
        let candidates = suggest::rank_candidates(input, known_names);
        let Some(best) = candidates.first() else {
            return self.with_help(fallback_help);
        };
        self.suggestion = suggest::select_unique_candidate(&candidates).map(str::to_owned);
        self.with_help(format!("did you mean `{}`?", best.name))
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Iterates over the related locations and then the repeats, each with its label.
    pub(crate) fn iter_secondary_locations(&self) -> impl Iterator<Item = &(Location, String)> {
        self.related.iter().chain(&self.repeats)
    }

    /// Joins the message, the consequence and the help, for formats that have a single text field.
    fn format_full_message(&self) -> String {
        let mut lines = vec![self.message.clone()];
        if let Some(consequence) = &self.consequence {
            lines.push(format!("note: {consequence}"));
        }
        if !self.help.is_empty() {
            lines.push(format!("help: {}", self.help));
        }
        lines
            .iter()
            .map(|line| escape_control_chars(line))
            .join("\n")
    }
}

/// Masks the secrets in `message`, which can quote the user's files.
fn mask_message(message: impl Into<String>) -> String {
    redact::mask_secrets(&message.into()).into_owned()
}

/// Removes each diagnostic that has the position and the message of an earlier one. Duplicates
/// arise when one file is resolved for several scopes.
pub(crate) fn remove_duplicates(diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = HashSet::new();
    diagnostics.retain(|diagnostic| {
        let path = diagnostic.location.path().map(Path::to_owned);
        let offset = diagnostic.location.span().map(|span| span.start);
        seen.insert((path, offset, diagnostic.message.clone()))
    });
}
