//! The guard's labelled shell lines, and the context in which tests classify them.
//!
//! The lines are only classified, never run. The `cli` test program includes this file too.

use omos::guard::{self, Classification, ExecContext, Policy};
use serde::Deserialize;

/// The name and the content of each case file.
pub const CASE_FILES: [(&str, &str); 2] = [
    ("guard.json", include_str!("guard.json")),
    ("guard-more.json", include_str!("guard-more.json")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GuardCase {
    pub command: String,
    /// The name of the expected verdict.
    pub verdict: String,
    #[serde(rename = "why")]
    #[allow(dead_code, reason = "only the `cases` program reads it")]
    pub rationale: String,
}

/// Returns a context in a project below the home directory, with the bridge protected.
pub fn create_context() -> ExecContext {
    ExecContext {
        protected_paths: vec!["/home/me/.config/opencode/plugins/omos.js".into()],
        ..ExecContext::new("/home/me", "/home/me/code/repo")
    }
}

/// Classifies `line` with the default policy.
pub fn classify_line(line: &str) -> Classification {
    guard::classify_command(line, &create_context(), &Policy::default())
}
