//! Checks a Code Mode script's requests to OpenCode's own HTTP API.
//!
//! OpenCode opens the files and runs the shell lines that such a request names as if the user had
//! sent it, without a permission check.

use std::path::PathBuf;

use serde_json::Value;
use url::Url;

use super::finding::{Finding, Severity, find_strictest};
use super::guard::Guard;
use super::tool_action::ToolAction;

/// Returns the guard's finding for `request`, which has the form `METHOD /path`.
///
/// `body_preview` is the first 500 characters of the body, which is all that OpenCode provides.
pub(super) fn check_api_request(
    guard: &Guard,
    request: &str,
    body_preview: Option<&str>,
) -> Option<Finding> {
    let (method, path) = request.split_once(' ')?;
    let is_command = path.ends_with("/command");
    let accepts_attachments =
        path.starts_with("/api/session/") && (is_command || path.ends_with("/prompt"));
    let accepts_shell_line = path.starts_with("/api/project");
    if !guard.is_enabled() || method == "GET" || !(accepts_attachments || accepts_shell_line) {
        return None;
    }

    let Ok(body) = serde_json::from_str::<Value>(body_preview?) else {
        let reason = format!(
            "the body of `{request}` cannot be checked; send a JSON string of at most 500 \
             characters"
        );
        return Some(Finding::new(Severity::Deny, reason));
    };
    if let Some(line) = body["commands"]["start"].as_str() {
        let directory = guard.working_directory().to_owned();
        return guard.check_action(&ToolAction::RunShell { line, directory });
    }

    let mut findings = Vec::new();
    if is_command {
        // A command's template can insert its arguments into a shell line.
        findings.push(Finding::new(Severity::Ask, "a command can run shell lines"));
    }
    findings.extend(guard.check_action(&ToolAction::ReadFiles(list_attached_files(&body))));
    find_strictest(findings)
}

/// Returns the path of each `file:` URI among the attachments of `body`.
fn list_attached_files(body: &Value) -> Vec<PathBuf> {
    let attachments = body["files"].as_array().into_iter().flatten();
    attachments
        .filter_map(|attachment| attachment["uri"].as_str())
        .filter_map(|uri| Url::parse(uri).ok()?.to_file_path().ok())
        .collect()
}
