//! Applies the user's `guard.paths.allow` and `guard.paths.deny` patterns.

use crate::guard::ExecContext;
use crate::permission::matches_pattern;

#[derive(Clone, Copy, PartialEq)]
pub enum PathRule {
    Allow,
    Deny,
}

/// The patterns in lowercase, each in a form that starts with `/`, `~` or `*/`.
pub(super) struct UserRules {
    allow_patterns: Vec<String>,
    deny_patterns: Vec<String>,
}

/// The forms of one path, in lowercase.
pub(super) struct PathForms {
    pub(super) absolute: String,
    /// The absolute path, with `~` in place of a home directory.
    pub(super) abbreviated: String,
    /// A slash and the path from the project, or the absolute path if it is outside the project.
    pub(super) relative: String,
}

impl UserRules {
    pub(super) fn new(context: &ExecContext) -> Self {
        let normalize_all =
            |patterns: &[String]| patterns.iter().map(|p| normalize_pattern(p)).collect();
        Self {
            allow_patterns: normalize_all(&context.allow_paths),
            deny_patterns: normalize_all(&context.deny_paths),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.allow_patterns.is_empty() && self.deny_patterns.is_empty()
    }

    /// Returns the rule for `path`. A deny pattern wins. A glob is never allowed, since it can
    /// expand to other files.
    pub(super) fn find_rule(&self, path: &PathForms, is_glob: bool) -> Option<PathRule> {
        let is_matched_by = |patterns: &[String]| patterns.iter().any(|p| covers_path(p, path));
        if is_matched_by(&self.deny_patterns) {
            Some(PathRule::Deny)
        } else {
            (!is_glob && is_matched_by(&self.allow_patterns)).then_some(PathRule::Allow)
        }
    }
}

/// Makes a relative `pattern` match at any depth. A pattern for a directory's content becomes one
/// for the directory.
fn normalize_pattern(pattern: &str) -> String {
    let pattern = pattern.to_lowercase();
    let pattern = pattern.trim_start_matches("./").trim_start_matches("**/");
    let pattern = ["/**", "/*", "/"]
        .iter()
        .find_map(|suffix| pattern.strip_suffix(suffix))
        .unwrap_or(pattern);
    if pattern.starts_with(['/', '~']) {
        pattern.to_owned()
    } else {
        format!("*/{pattern}")
    }
}

/// Whether `pattern` matches `path` or one of its ancestors.
fn covers_path(pattern: &str, path: &PathForms) -> bool {
    let text = match pattern.chars().next() {
        Some('/') => &path.absolute,
        Some('~') => &path.abbreviated,
        _ => &path.relative,
    };
    matches_pattern(pattern, text) || matches_pattern(&format!("{pattern}/*"), text)
}
