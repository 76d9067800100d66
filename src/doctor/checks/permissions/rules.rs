//! Compares permission rules, and formats them for messages.

use crate::doctor::raw_config::has_placeholder;
use crate::host::canonicalize_rules;
use crate::permission::{self, Effect, Rule};
use crate::syntax::{Node, Span};
use crate::text::format_list;

const MAX_LISTED_RULES: usize = 4;

/// The consequence of a rule that matches nothing.
pub(crate) const NOT_ENFORCED: &str = "this restriction is not enforced";

/// Whether appending `added` to `existing` could allow something that was not allowed.
pub(crate) fn could_loosen(added: &[Rule], existing: &[Rule]) -> bool {
    let added = canonicalize_rules(added.iter().cloned());
    let existing = canonicalize_rules(existing.iter().cloned());
    added.iter().any(|rule| {
        existing
            .iter()
            .any(|restriction| restriction.effect > rule.effect && restriction.overlaps(rule))
    })
}

/// Whether the permission value `block` has an `ask` or a `deny`.
pub(crate) fn has_restriction(block: &Node) -> bool {
    permission::parse_rules(block)
        .iter()
        .any(|rule| rule.effect > Effect::Allow)
}

/// Whether `node` is the string `ask` or `deny`.
pub(crate) fn is_restrictive_effect(node: &Node) -> bool {
    Effect::from_node(node).is_some_and(|effect| effect > Effect::Allow)
}

/// Formats `rule` as its file has it: a map uses v1's action names, and placeholders stay
/// unexpanded.
pub(crate) fn format_rule(rule: &Rule) -> String {
    let source_text = rule.origin.span().map_or("", Span::text);
    let is_list_item = source_text.starts_with('{');
    let mut rule = if is_list_item {
        rule.clone()
    } else {
        canonicalize_rules([rule.clone()]).remove(0)
    };

    if has_placeholder(source_text) {
        let pattern = if is_list_item {
            "..."
        } else {
            source_text.trim_matches('"')
        };
        rule.pattern = pattern.into();
    }

    if source_text.trim_matches(['"', '\'']) == "*" && rule.action != "*" {
        format!("{} \"*\": {}", rule.action, rule.effect.name())
    } else {
        rule.to_string()
    }
}

/// Formats the first few of `rules`, followed by the number of the rest.
pub(crate) fn format_rule_list(rules: &[&Rule]) -> String {
    let texts: Vec<_> = rules
        .iter()
        .take(MAX_LISTED_RULES)
        .map(|rule| format_rule(rule))
        .collect();
    let list = format_list(texts.iter().map(String::as_str));
    if rules.len() > MAX_LISTED_RULES {
        format!("{list} and {} more", rules.len() - MAX_LISTED_RULES)
    } else {
        list
    }
}
