//! Reports the keys that a JSONC document sets twice in one object.

use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::syntax::Node;

/// Whether `key` has a prefix that users add to disable a key, as in `_plugin` or `//share`.
pub(crate) fn is_commented_out(key: &str) -> bool {
    key.starts_with(['_', '#', '/'])
}

/// Returns a diagnostic for each duplicate key below `node`. One that drops a deny is an error.
pub(crate) fn find_duplicate_keys(node: &Node) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (key, child) in node.entries() {
        if !child.overridden.is_empty() && !is_commented_out(key) {
            diagnostics.push(report_duplicate_key(key, child));
        }
        diagnostics.extend(find_duplicate_keys(child));
    }
    diagnostics.extend(node.items().iter().flat_map(find_duplicate_keys));
    diagnostics
}

/// Returns the diagnostic for `key`, whose last value is `node`.
fn report_duplicate_key(key: &str, node: &Node) -> Diagnostic {
    let (severity, suffix) = if drops_deny(node) {
        (Severity::Error, ", which drops a deny")
    } else {
        (Severity::Warning, "")
    };
    let mut diagnostic = codes::DUPLICATE_KEY
        .report_at(node.key_origin(), format!("`{key}` is set twice{suffix}"))
        .with_severity(severity)
        .with_consequence("only the last value is used")
        .with_help("merge the two, or delete one");
    for dropped in &node.overridden {
        diagnostic = diagnostic.with_related(dropped.key_origin(), "this value is dropped");
    }
    diagnostic
}

/// Whether a value that `node` overrides has a deny that `node` lacks.
fn drops_deny(node: &Node) -> bool {
    let mut is_dropped = false;
    for dropped in &node.overridden {
        dropped.walk(&mut |path, value| {
            is_dropped |= value.as_str() == Some("deny") && node.get_path(path) != Some(value);
        });
    }
    is_dropped
}
