//! Renders diagnostics as a SARIF 2.1.0 log, for code scanning services and editors.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};
use url::Url;

use crate::diagnostic::{Check, Diagnostic, Location};
use crate::env::canonicalize;

/// The identifier of the base URI against which relative paths are resolved.
const BASE_URI_ID: &str = "SRCROOT";

/// GitHub rejects a log that exceeds one of these limits.
const MAX_RESULTS: usize = 25_000;
const MAX_RELATED_LOCATIONS: usize = 999;
const MAX_DESCRIPTION_BYTES: usize = 1024;

/// Renders `diagnostics` as a log with one run. Paths under `checkout_root` are relative to it.
///
/// A diagnostic without a file is reported at `default_file`, because GitHub rejects a log in which
/// any result has no location.
pub(crate) fn render(
    diagnostics: &[Diagnostic],
    checkout_root: &Path,
    default_file: &Path,
) -> Value {
    let base_url = Url::from_directory_path(checkout_root).ok();
    let base_uris = match &base_url {
        Some(url) => json!({ BASE_URI_ID: { "uri": url.as_str() } }),
        None => json!({}),
    };

    let mut checks = IndexMap::new();
    let mut results = Vec::new();
    for diagnostic in diagnostics.iter().take(MAX_RESULTS) {
        let (rule_index, _) = checks.insert_full(diagnostic.check.name, diagnostic.check);
        results.push(render_result(
            diagnostic,
            rule_index,
            checkout_root,
            default_file,
        ));
    }
    let rules: Vec<_> = checks.into_values().map(render_rule).collect();

    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "omos",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            } },
            "originalUriBaseIds": base_uris,
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn render_rule(check: &Check) -> Value {
    let explanation = check.explanation;
    let description = &explanation[..explanation.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    json!({
        "id": check.name,
        "shortDescription": { "text": check.summary },
        "fullDescription": { "text": description },
        "help": { "text": check.explanation, "markdown": check.explanation },
        "defaultConfiguration": { "level": check.severity.name() },
    })
}

/// Renders `diagnostic`, whose check is at `rule_index` in the run's rules.
fn render_result(
    diagnostic: &Diagnostic,
    rule_index: usize,
    checkout_root: &Path,
    default_file: &Path,
) -> Value {
    let location = render_physical_location(&diagnostic.location, checkout_root)
        .or_else(|| render_physical_location(&default_file.into(), checkout_root));

    let mut related_locations = Vec::new();
    let secondary_locations = diagnostic
        .iter_secondary_locations()
        .take(MAX_RELATED_LOCATIONS);
    for (id, (location, message)) in secondary_locations.enumerate() {
        if let Some(location) = render_physical_location(location, checkout_root) {
            related_locations.push(json!({
                "id": id,
                "physicalLocation": location,
                "message": { "text": message },
            }));
        }
    }

    json!({
        "ruleId": diagnostic.check.name,
        "ruleIndex": rule_index,
        "level": diagnostic.severity.name(),
        "message": { "text": diagnostic.format_full_message() },
        "locations": [{ "physicalLocation": location }],
        "relatedLocations": related_locations,
    })
}

/// Renders `location` relative to `checkout_root` if possible. Returns `None` without an absolute
/// path.
fn render_physical_location(location: &Location, checkout_root: &Path) -> Option<Value> {
    let path = location.path()?;
    let target = resolve_in_checkout(path, checkout_root);
    let url = Url::from_file_path(target.as_deref().unwrap_or(path)).ok()?;
    let (line, column) = location.line_and_column()?;
    let (end_line, end_column) = location.span().map_or((line, column), |span| {
        let end = span.source.create_span(span.end..span.end);
        (end.line(), end.column())
    });

    let base_url = Url::from_directory_path(checkout_root).ok();
    let relative_url = base_url.and_then(|base_url| url.as_str().strip_prefix(base_url.as_str()));
    let artifact = match relative_url {
        Some(relative_url) => {
            // A colon in a relative reference would be parsed as the end of a scheme.
            let uri = escape_for_rfc3986(relative_url).replace(':', "%3A");
            json!({ "uri": uri, "uriBaseId": BASE_URI_ID })
        }
        None => json!({ "uri": escape_for_rfc3986(url.as_str()) }),
    };
    Some(json!({
        "artifactLocation": artifact,
        "region": {
            "startLine": line,
            "startColumn": column,
            "endLine": end_line,
            "endColumn": end_column,
        },
    }))
}

/// Returns `path` with its symlinks resolved, if the target is under `checkout_root`. GitHub does
/// not display a result whose path is a symlink.
fn resolve_in_checkout(path: &Path, checkout_root: &Path) -> Option<PathBuf> {
    let target = canonicalize(path).ok()?;
    let relative_path = target
        .strip_prefix(canonicalize(checkout_root).ok()?)
        .ok()?;
    Some(checkout_root.join(relative_path))
}

/// Percent-encodes the characters that browsers allow in the path of `url` but RFC 3986 does not.
fn escape_for_rfc3986(url: &str) -> String {
    url.replace('[', "%5B")
        .replace(']', "%5D")
        .replace('|', "%7C")
        .replace('^', "%5E")
}
