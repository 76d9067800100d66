//! Compares the decisions of two lists of rules.

use std::collections::HashSet;

use itertools::Itertools;

use super::evaluate::RuleIndex;
use super::pattern::matches_pattern;
use super::rule::{Effect, Rule};

/// Replaces wildcards in a sample call. Only another wildcard can be expected to match it.
const SAMPLE_TEXT: &str = "\u{1}";

/// Returns whether `left` and `right` have the same effect on every sampled call.
pub(crate) fn are_equivalent(left: &[Rule], right: &[Rule]) -> bool {
    compare_sampled_effects(left, right, Effect::eq)
}

/// Returns whether `after` is at least as strict as `before` on every sampled call.
pub(crate) fn preserves_restrictions(before: &[Rule], after: &[Rule]) -> bool {
    compare_sampled_effects(before, after, Effect::le)
}

/// Returns whether `predicate` holds for the effects of `left` and `right` on one sample call for
/// each action and pattern in their rules. It must hold for two equal effects.
fn compare_sampled_effects(
    left: &[Rule],
    right: &[Rule],
    predicate: fn(&Effect, &Effect) -> bool,
) -> bool {
    let changed_rules = list_changed_rules(left, right);
    if changed_rules.is_empty() {
        return true;
    }

    // A key such as `edit *` or `edi?` is an alias of a plain key, not an action of its own.
    let mut actions: HashSet<_> = left
        .iter()
        .chain(right)
        .filter(|rule| !rule.action.contains([' ', '?']))
        .map(|rule| build_sample(&rule.action))
        .collect();
    actions.retain(|action| {
        changed_rules
            .iter()
            .any(|rule| matches_pattern(&rule.action, action))
    });

    let default_calls = actions.iter().map(|action| (action, build_sample("*")));
    let pattern_calls = left
        .iter()
        .chain(right)
        .filter(|rule| rule.pattern != "*")
        .unique_by(|rule| (&rule.action, &rule.pattern))
        .flat_map(|rule| {
            actions
                .iter()
                .filter(|action| matches_pattern(&rule.action, action))
                .map(|action| (action, build_sample(&rule.pattern)))
        });

    let left_index = RuleIndex::new(left);
    let right_index = RuleIndex::new(right);
    default_calls
        .chain(pattern_calls)
        .all(|(action, resource)| {
            predicate(
                &left_index.evaluate_call(action, &resource),
                &right_index.evaluate_call(action, &resource),
            )
        })
}

/// Returns the rules of `left` and `right` between their common prefix and their common suffix. A
/// call that none of those matches has the same effect in both.
fn list_changed_rules<'a>(left: &'a [Rule], right: &'a [Rule]) -> Vec<&'a Rule> {
    let prefix_length = count_equal_pairs(left.iter().zip(right));
    let (left, right) = (&left[prefix_length..], &right[prefix_length..]);
    let suffix_length = count_equal_pairs(left.iter().rev().zip(right.iter().rev()));
    left[..left.len() - suffix_length]
        .iter()
        .chain(&right[..right.len() - suffix_length])
        .collect()
}

/// Returns the number of leading `pairs` whose two rules differ at most in their origin.
fn count_equal_pairs<'a>(pairs: impl Iterator<Item = (&'a Rule, &'a Rule)>) -> usize {
    pairs
        .take_while(|(left, right)| {
            left.action == right.action
                && left.pattern == right.pattern
                && left.effect == right.effect
        })
        .count()
}

/// Builds a text that `pattern` matches and that more specific patterns do not.
fn build_sample(pattern: &str) -> String {
    pattern.replace(['*', '?'], SAMPLE_TEXT)
}
