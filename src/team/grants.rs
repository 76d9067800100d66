//! Builds allow rules that do not override the user's top-level restrictions.
//!
//! OpenCode evaluates an agent's rules after the top-level rules, and the last match wins. A plain
//! generated `allow` would therefore override every top-level `ask` and `deny` that it covers.

use crate::permission::{self, Effect, Rule, covers_pattern, may_patterns_overlap};
use crate::syntax::Origin;

/// The top-level rules that apply to every agent.
pub(super) struct Baseline {
    pub(super) rules: Vec<Rule>,
    /// The effective `ask` and `deny` rules whose action contains a wildcard.
    wildcard_limits: Vec<Rule>,
}

impl Baseline {
    pub(super) fn new(rules: Vec<Rule>) -> Self {
        let wildcard_limits = permission::find_effective_rules(&rules)
            .into_iter()
            .filter(|rule| rule.effect > Effect::Allow && rule.action.contains(['*', '?']))
            .cloned()
            .collect();
        Self {
            rules,
            wildcard_limits,
        }
    }

    /// Returns rules that allow `action` on `pattern`, except where the baseline restricts it.
    /// `origin` is the setting that requests the grant.
    pub(super) fn build_grant(&self, action: &str, pattern: &str, origin: &Origin) -> Vec<Rule> {
        let mut rules = Vec::new();
        for rule in permission::restrict_to_action(&self.rules, action) {
            if rule.origin == Origin::DEFAULT && rule.effect == Effect::Allow {
                rules.push(Rule::new(action, pattern, Effect::Allow, origin.clone()));
            } else if covers_pattern(&rule.pattern, pattern) {
                rules.push(Rule {
                    pattern: pattern.into(),
                    ..rule
                });
            } else if covers_pattern(pattern, &rule.pattern)
                || (rule.effect == Effect::Deny && may_patterns_overlap(pattern, &rule.pattern))
            {
                rules.push(rule);
            }
        }
        for limit in &self.wildcard_limits {
            rules.extend(restate_partial_limit(limit, action));
        }
        rules
    }
}

/// Returns the rules that keep `limit` effective after an allow for `action`, if the two actions
/// overlap only partially, like `*_drop` and `db_*`.
fn restate_partial_limit(limit: &Rule, action: &str) -> Vec<Rule> {
    let overlaps_partially = may_patterns_overlap(&limit.action, action)
        && !covers_pattern(&limit.action, action)
        && !covers_pattern(action, &limit.action);
    if !overlaps_partially {
        return Vec::new();
    }
    if limit.effect == Effect::Deny {
        return vec![limit.clone()];
    }

    // An `ask` must not apply to the servers that are denied, so it is narrowed to this server.
    let (Some(prefix), Some((_, suffix))) =
        (action.strip_suffix('*'), limit.action.split_once('*'))
    else {
        return Vec::new();
    };
    let narrowed_actions = [
        format!("{prefix}*{suffix}"),
        format!("{prefix}{}", suffix.trim_start_matches('_')),
    ];
    narrowed_actions
        .map(|action| Rule {
            action,
            ..limit.clone()
        })
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grant_partially_overlapping_ask_applies_only_to_granted_server() {
        let origin = Origin::BuiltIn("test");
        let baseline = Baseline::new(vec![Rule::new("*_drop", "*", Effect::Ask, origin.clone())]);
        let mut rules = vec![Rule::new("*", "*", Effect::Deny, origin.clone())];
        rules.extend(baseline.build_grant("db_*", "*", &origin));

        assert_eq!(
            permission::evaluate_call(&rules, "db_query", "*"),
            Effect::Allow
        );
        assert_eq!(
            permission::evaluate_call(&rules, "db_drop", "*"),
            Effect::Ask
        );
        assert_eq!(
            permission::evaluate_call(&rules, "other_drop", "*"),
            Effect::Deny
        );
    }
}
