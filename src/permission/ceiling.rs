//! Compiles a permission ceiling, which can only tighten other rules, into ordinary ordered rules.

use indexmap::IndexSet;

use super::pattern::may_patterns_overlap;
use super::rule::{Effect, PATTERNLESS_ACTIONS, Rule};
use super::simplify::{find_effective_rules, restrict_to_action};

/// The actions to which the `*` action of a ceiling is expanded.
#[rustfmt::skip]
const WILDCARD_ACTIONS: &[&str] = &[
    "read", "glob", "grep", "list", "edit", "bash", "task", "skill", "webfetch", "websearch",
];

/// An upper bound on what other rules may permit.
pub(crate) struct Ceiling {
    limits: Vec<ActionLimit>,
}

/// The effective rules of a ceiling for one action, of which at least one is not an allow.
struct ActionLimit {
    action: String,
    rules: Vec<Rule>,
}

impl Ceiling {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let named_actions = rules
            .iter()
            .map(|rule| rule.action.as_str())
            .filter(|action| *action != "*");
        let actions: IndexSet<_> = WILDCARD_ACTIONS
            .iter()
            .copied()
            .chain(named_actions)
            .collect();

        let mut limits = Vec::new();
        for action in actions {
            let rules = find_effective_action_rules(rules, action);
            if rules.iter().any(|rule| rule.effect > Effect::Allow) {
                limits.push(ActionLimit {
                    action: action.to_owned(),
                    rules,
                });
            }
        }
        Self { limits }
    }

    /// Returns the rules to append to `current_rules` so that no action is looser than the ceiling.
    ///
    /// Ordered rules cannot express "at most ask" for only some resources, or a deny with
    /// exceptions. The bridge enforces those limits.
    pub(crate) fn build_limiting_rules(&self, current_rules: &[Rule]) -> Vec<Rule> {
        self.limits
            .iter()
            .flat_map(|limit| {
                limit.build_rules(&find_effective_action_rules(current_rules, &limit.action))
            })
            .collect()
    }
}

impl ActionLimit {
    /// Returns the rules to append to `current_rules`, the effective rules for this action.
    fn build_rules(&self, current_rules: &[Rule]) -> Vec<Rule> {
        let Some(loosest_limit) = self.rules.iter().min_by_key(|rule| rule.effect) else {
            return Vec::new();
        };
        if current_rules.iter().all(|rule| rule.effect == Effect::Deny) {
            return Vec::new();
        }
        if loosest_limit.effect == Effect::Deny {
            return vec![Rule {
                pattern: "*".into(),
                ..loosest_limit.clone()
            }];
        }

        let mut limiting_rules = Vec::new();
        if current_rules
            .iter()
            .any(|rule| rule.effect < loosest_limit.effect)
        {
            limiting_rules.extend(
                current_rules
                    .iter()
                    .map(|rule| tighten_rule(rule, loosest_limit)),
            );
        }
        if !PATTERNLESS_ACTIONS.contains(&loosest_limit.action.as_str()) {
            limiting_rules.extend(self.find_unconditional_denies());
        }
        limiting_rules
    }

    /// Returns the deny rules to which no later rule may make an exception.
    fn find_unconditional_denies(&self) -> Vec<Rule> {
        let mut denies = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            if rule.effect != Effect::Deny {
                continue;
            }
            let has_exception = self.rules[index + 1..].iter().any(|later_rule| {
                later_rule.effect < Effect::Deny
                    && may_patterns_overlap(&later_rule.pattern, &rule.pattern)
            });
            if !has_exception {
                denies.push(rule.clone());
            }
        }
        denies
    }
}

/// Returns a copy of `rule` that has the effect and the origin of `limit` if that is stricter.
fn tighten_rule(rule: &Rule, limit: &Rule) -> Rule {
    let mut tightened = rule.clone();
    if rule.effect < limit.effect {
        tightened.effect = limit.effect;
        tightened.origin = limit.origin.clone();
    }
    tightened
}

/// Restricts `rules` to `action` and drops those that are overridden.
fn find_effective_action_rules(rules: &[Rule], action: &str) -> Vec<Rule> {
    find_effective_rules(&restrict_to_action(rules, action))
        .into_iter()
        .cloned()
        .collect()
}
