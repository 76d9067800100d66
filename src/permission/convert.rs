//! Converts between a `permission` value and a list of rules.

use std::collections::HashMap;

use super::rule::{Effect, PATTERNLESS_ACTIONS, Rule};
use super::simplify::find_effective_rules;
use crate::syntax::Node;

/// Returns the rules that `permission` defines, in order. Entries with an invalid effect are
/// skipped.
pub(crate) fn parse_rules(permission: &Node) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (action, patterns) in list_entries(permission) {
        for (pattern, node) in list_entries(patterns) {
            if let Some(effect) = Effect::from_node(node) {
                rules.push(Rule::new(action, pattern, effect, node.key_origin()));
            }
        }
    }
    rules
}

/// Returns the entries of `node` in JavaScript's iteration order, in which integer keys come first.
/// A string is shorthand for the single entry `"*"`.
fn list_entries(node: &Node) -> Vec<(&str, &Node)> {
    if node.as_str().is_some() {
        return vec![("*", node)];
    }
    let mut entries: Vec<_> = node.entries().collect();
    entries.sort_by_key(|(key, _)| parse_integer_key(key).unwrap_or(u32::MAX));
    entries
}

/// Returns the value of `key` if it is an integer without a sign or leading zeros.
fn parse_integer_key(key: &str) -> Option<u32> {
    key.parse()
        .ok()
        .filter(|integer: &u32| integer.to_string() == key)
}

/// Converts `rules` to a `permission` value.
///
/// Overridden rules are dropped, and each action takes the position of its last rule.
pub(crate) fn build_permission_node(rules: &[Rule]) -> Node {
    let mut effective_rules = find_effective_rules(rules);
    let last_index_by_action: HashMap<_, _> = effective_rules
        .iter()
        .enumerate()
        .map(|(index, rule)| (rule.action.as_str(), index))
        .collect();
    effective_rules.sort_by_key(|rule| last_index_by_action[rule.action.as_str()]);

    let actions = effective_rules
        .chunk_by(|left, right| left.action == right.action)
        .map(|action_rules| {
            (
                action_rules[0].action.as_str(),
                build_action_node(action_rules),
            )
        });
    Node::from_entries(actions)
}

/// Converts the `rules` of one action to a map of patterns, or to a shorthand string if possible.
/// An action that cannot have patterns gets the first of its strictest rules.
fn build_action_node(rules: &[&Rule]) -> Node {
    if let [rule] = rules
        && rule.pattern == "*"
    {
        return build_effect_node(rule);
    }
    if let Some(strictest_rule) = rules.iter().rev().max_by_key(|rule| rule.effect)
        && PATTERNLESS_ACTIONS.contains(&strictest_rule.action.as_str())
    {
        return build_effect_node(strictest_rule);
    }
    Node::from_entries(
        rules
            .iter()
            .map(|rule| (rule.pattern.as_str(), build_effect_node(rule))),
    )
}

fn build_effect_node(rule: &Rule) -> Node {
    Node::new(rule.effect.name(), rule.origin.clone())
}
