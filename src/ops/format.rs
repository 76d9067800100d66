//! Formats config values as short, single-line text.

use crate::permission::Rule;
use crate::redact;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Node, print};

const MAX_VALUE_CHARS: usize = 120;

/// Truncates `text` to [`MAX_VALUE_CHARS`] characters. Secrets are masked first, because a
/// truncated secret may no longer be recognized.
pub(crate) fn abbreviate_text(text: &str) -> String {
    let masked = redact::mask_secrets(text);
    match masked.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}...", &masked[..end]),
        None => masked.into_owned(),
    }
}

/// Formats `value` as abbreviated JSON on one line.
pub(crate) fn abbreviate_json(value: &Node) -> String {
    abbreviate_text(&print::format_one_line(value, PlaceholderSyntax::Config))
}

/// Formats a setting as `key: value`, with the value abbreviated.
pub(crate) fn format_setting(key: &str, value: &Node) -> String {
    format!("{key}: {}", abbreviate_json(value))
}

/// Formats the action of `rule`, followed by its pattern unless that matches everything.
pub(crate) fn format_rule_subject(rule: &Rule) -> String {
    if rule.pattern == "*" {
        rule.action.to_string()
    } else {
        format!("{} {}", rule.action, rule.pattern)
    }
}
