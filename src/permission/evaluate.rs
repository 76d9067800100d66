//! Finds the rule that decides a tool call.

use indexmap::IndexMap;

use super::pattern::PatternIndex;
use super::rule::{Effect, Rule};

/// Returns the last of `rules` that matches a call of `action` on `resource`.
pub(crate) fn find_deciding_rule<'a>(
    rules: &'a [Rule],
    action: &str,
    resource: &str,
) -> Option<&'a Rule> {
    rules.iter().rfind(|rule| rule.applies_to(action, resource))
}

/// Returns the effect of `rules` on a call of `action` on `resource`. An unmatched call is allowed.
pub(crate) fn evaluate_call(rules: &[Rule], action: &str, resource: &str) -> Effect {
    find_deciding_rule(rules, action, resource).map_or(Effect::Allow, |rule| rule.effect)
}

/// An index over a list of rules, for evaluating many calls without scanning the list for each.
pub(crate) struct RuleIndex<'a> {
    rules: &'a [Rule],
    /// The distinct action patterns. Each ID is an index into `resource_indexes`.
    action_index: PatternIndex<'a>,
    /// The resource patterns of each action pattern. Each ID is an index into `rules`.
    resource_indexes: Vec<PatternIndex<'a>>,
}

impl<'a> RuleIndex<'a> {
    pub(crate) fn new(rules: &'a [Rule]) -> Self {
        let mut indexes_by_action = IndexMap::<&str, PatternIndex>::new();
        for (index, rule) in rules.iter().enumerate() {
            indexes_by_action
                .entry(&rule.action)
                .or_default()
                .insert(&rule.pattern, index);
        }

        let mut action_index = PatternIndex::default();
        for (index, action) in indexes_by_action.keys().enumerate() {
            action_index.insert(action, index);
        }

        Self {
            rules,
            action_index,
            resource_indexes: indexes_by_action.into_values().collect(),
        }
    }

    /// Returns the last rule that matches a call of `action` on `resource`.
    pub(crate) fn find_deciding_rule(&self, action: &str, resource: &str) -> Option<&'a Rule> {
        let index = self
            .find_candidates(action, resource)
            .filter(|index| self.rules[*index].applies_to(action, resource))
            .max()?;
        Some(&self.rules[index])
    }

    /// Returns the effect on a call of `action` on `resource`. An unmatched call is allowed.
    pub(crate) fn evaluate_call(&self, action: &str, resource: &str) -> Effect {
        self.find_deciding_rule(action, resource)
            .map_or(Effect::Allow, |rule| rule.effect)
    }

    /// Yields, in no particular order, the indexes of the rules that may match the call.
    pub(super) fn find_candidates(
        &self,
        action: &str,
        resource: &str,
    ) -> impl Iterator<Item = usize> {
        self.action_index
            .find_candidates(action)
            .flat_map(move |index| self.resource_indexes[index].find_candidates(resource))
    }
}
