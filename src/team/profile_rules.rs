//! Compiles the limits of the active profiles into agent rules.

use super::TeamInputs;
use crate::host::BUILT_IN_AGENTS;
use crate::permission::{self, Ceiling, Effect, Rule};
use crate::syntax::Node;

pub(super) struct ProfileLimits {
    /// Empty in plugin mode, where omos generates no rules.
    ceilings: Vec<Ceiling>,
}

impl ProfileLimits {
    pub(super) fn new(inputs: &TeamInputs) -> Self {
        let profiles = if inputs.is_native() {
            inputs.profiles
        } else {
            &[]
        };
        let ceilings = profiles
            .iter()
            .flat_map(|profile| profile.build_rule_lists())
            .map(|rules| Ceiling::new(&rules))
            .collect();
        Self { ceilings }
    }

    /// Returns only the deny rules, for OpenCode's own agents. Their built-in rules differ between
    /// versions, and an `ask` could loosen those.
    pub(super) fn collect_deny_rules(&self) -> Vec<Rule> {
        self.ceilings
            .iter()
            .flat_map(|ceiling| ceiling.build_limiting_rules(&[]))
            .filter(|rule| rule.effect == Effect::Deny)
            .collect()
    }

    /// Returns the `permission` of the agent `name`, followed by the rules that keep it within the
    /// limits. `baseline` holds the top-level rules, which precede the agent's.
    pub(super) fn restrict_permission(
        &self,
        name: &str,
        permission: Node,
        baseline: &[Rule],
    ) -> Node {
        if self.ceilings.is_empty() {
            return permission;
        }

        let mut rules = permission::parse_rules(&permission);
        let original_count = rules.len();
        if BUILT_IN_AGENTS
            .iter()
            .any(|(host_agent, ..)| *host_agent == name)
        {
            rules.extend(self.collect_deny_rules());
        } else {
            for ceiling in &self.ceilings {
                rules.extend(ceiling.build_limiting_rules(&[baseline, &rules].concat()));
            }
        }

        if rules.len() == original_count {
            permission
        } else {
            permission::build_permission_node(&rules)
        }
    }
}
