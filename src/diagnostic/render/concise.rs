//! Renders each diagnostic as one line, in the form that editors and `grep` recognize.

use std::fmt::Write;

use crate::diagnostic::{Diagnostic, Location};
use crate::env::Env;
use crate::text::{escape_control_chars, pluralize};

/// Renders `diagnostic` as `path:line:column: severity[code]: message`, with a line ending.
pub(crate) fn render(diagnostic: &Diagnostic, env: &Env) -> String {
    let mut line = match format_position(&diagnostic.location, env) {
        Some(position) => format!("{position}: "),
        None => String::new(),
    };
    _ = write!(
        line,
        "{}[{}]: {}",
        diagnostic.severity.name(),
        diagnostic.check.name,
        diagnostic.message
    );
    if !diagnostic.repeats.is_empty() {
        _ = write!(line, " ({})", format_repeat_count(diagnostic.repeats.len()));
    }
    if diagnostic.is_fixable {
        line.push_str(" [fixable]");
    }
    format!("{}\n", escape_control_chars(&line))
}

/// Formats `location` as `path:line:column`. Returns `None` if it has no file.
pub(super) fn format_position(location: &Location, env: &Env) -> Option<String> {
    let path = env.display_path(location.path()?);
    let (line, column) = location.line_and_column()?;
    Some(format!("{path}:{line}:{column}"))
}

/// Describes `count` further locations of one problem.
pub(super) fn format_repeat_count(count: usize) -> String {
    format!("and {}", pluralize(count, "other location"))
}
