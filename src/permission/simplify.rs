//! Reduces a list of rules to those that can affect a decision.

use super::evaluate::RuleIndex;
use super::pattern::covers_pattern;
use super::rule::{Effect, Rule};
use crate::syntax::Origin;

/// The maximum number of rules that are compared pairwise. A longer list is indexed.
const MAX_UNINDEXED_RULES: usize = 32;

/// Returns, for each of `rules`, the index of the last later rule that covers it, if there is one.
/// A covered rule never decides a call.
pub(crate) fn find_overriding_rules(rules: &[Rule]) -> Vec<Option<usize>> {
    let rule_index = (rules.len() > MAX_UNINDEXED_RULES).then(|| RuleIndex::new(rules));

    let mut overriding_indexes = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        overriding_indexes.push(match &rule_index {
            Some(rule_index) => rule_index
                .find_candidates(&rule.action, &rule.pattern)
                .filter(|candidate| *candidate > index && rules[*candidate].covers(rule))
                .max(),
            None => (index + 1..rules.len()).rfind(|candidate| rules[*candidate].covers(rule)),
        });
    }
    overriding_indexes
}

/// Returns those of `rules` that no later rule covers.
pub(crate) fn find_effective_rules(rules: &[Rule]) -> Vec<&Rule> {
    rules
        .iter()
        .zip(find_overriding_rules(rules))
        .filter(|(_, overriding_index)| overriding_index.is_none())
        .map(|(rule, _)| rule)
        .collect()
}

/// Returns rules that have the effect of `rules` on the pattern `action`, and on no other action.
///
/// The result starts with a default that allows every resource. The rules that cover `action`
/// follow, narrowed to it, and then the effective rules for more specific actions.
pub(crate) fn restrict_to_action(rules: &[Rule], action: &str) -> Vec<Rule> {
    let mut restricted_rules = vec![Rule::new(action, "*", Effect::Allow, Origin::DEFAULT)];
    let mut specific_rules = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        if covers_pattern(&rule.action, action) {
            restricted_rules.push(Rule {
                action: action.into(),
                ..rule.clone()
            });
        } else if covers_pattern(action, &rule.action)
            && !rules[index + 1..]
                .iter()
                .any(|later_rule| later_rule.covers(rule))
        {
            specific_rules.push(rule.clone());
        }
    }
    restricted_rules.extend(specific_rules);
    restricted_rules
}
