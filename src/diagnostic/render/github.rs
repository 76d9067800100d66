//! Renders diagnostics as GitHub Actions workflow commands, which annotate a pull request.

use std::path::{MAIN_SEPARATOR, Path};

use crate::diagnostic::{Diagnostic, Severity};
use crate::text::escape_control_chars;

/// Renders `diagnostic` as one line. A path under `checkout_root` is made relative to it.
pub(crate) fn render(diagnostic: &Diagnostic, checkout_root: &Path) -> String {
    let command = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };

    let mut properties = Vec::new();
    if let Some(path) = diagnostic.location.path()
        && let Some((line, column)) = diagnostic.location.line_and_column()
    {
        let file = format_file_property(path.strip_prefix(checkout_root).unwrap_or(path));
        properties.push(format!("file={file},line={line},col={column}"));
    }
    properties.push(format!("title={}", diagnostic.check.name));

    let message = escape_data(&diagnostic.format_full_message());
    format!("::{command} {}::{message}\n", properties.join(","))
}

/// Formats `path` with forward slashes, and escapes the delimiters of properties.
fn format_file_property(path: &Path) -> String {
    let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    escape_data(&escape_control_chars(&path))
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// Percent-encodes the newlines in `text`, each of which could otherwise start another command.
fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}
