//! Renders diagnostics as JSON objects.

use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Location};

/// Renders `diagnostic`. `file`, `line` and `column` are null if it has no location.
pub(crate) fn render(diagnostic: &Diagnostic) -> Value {
    let (line, column) = diagnostic.location.line_and_column().unzip();
    let related: Vec<_> = diagnostic
        .iter_secondary_locations()
        .map(|(location, message)| render_related_location(location, message))
        .collect();
    json!({
        "code": diagnostic.check.name,
        "severity": diagnostic.severity.name(),
        "message": diagnostic.message,
        "consequence": diagnostic.consequence,
        "help": diagnostic.help,
        "file": format_path(&diagnostic.location),
        "line": line,
        "column": column,
        "fixable": diagnostic.is_fixable,
        "related": related,
    })
}

fn render_related_location(location: &Location, message: &str) -> Value {
    let (line, column) = location.line_and_column().unzip();
    json!({ "file": format_path(location), "line": line, "column": column, "message": message })
}

fn format_path(location: &Location) -> Option<String> {
    location.path().map(|path| path.display().to_string())
}
