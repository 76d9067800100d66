//! Amends each agent's permission rules when v1 starts, because no v1 hook can prompt the user.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::evaluator::Evaluator;
use super::{acp, v1_prompts};
use crate::config::profile::Profile;
use crate::host::{
    ACTIONS, BUILT_IN_AGENTS, Version, build_agent_default_rules, build_default_rules,
    combine_permission_layers,
};
use crate::permission::{self, Effect, Rule, covers_pattern};
use crate::syntax::Node;
use crate::team::build_tool_pattern;

/// The parts of v1's merged config that affect permissions.
pub(crate) struct HostPermissions<'a> {
    /// The top-level `permission`.
    pub(crate) global: &'a Value,
    /// The `permission` of each configured agent, including Markdown agents and other plugins'.
    pub(crate) agents: IndexMap<&'a str, &'a Value>,
    pub(crate) mcp_servers: &'a [String],
    /// Whether the bridge offers `acp_run`.
    pub(crate) has_acp_tool: bool,
}

/// Returns the replacement `permission` of each agent whose rules must become stricter.
pub(crate) fn amend_permissions(
    evaluator: &Evaluator,
    host: &HostPermissions,
) -> Map<String, Value> {
    let amender = Amender::new(evaluator, host);
    let mut agents = host.agents.clone();
    for (name, ..) in BUILT_IN_AGENTS {
        agents.entry(name).or_insert(&Value::Null);
    }

    let mut permissions = Map::new();
    for (name, permission) in agents {
        if let Some(amended) = amender.amend_agent(name, permission) {
            permissions.insert(name.to_owned(), amended.into());
        }
    }
    permissions
}

/// The limits that apply to every agent.
struct Amender {
    /// The rules of the top-level `permission`.
    global_rules: Vec<Rule>,
    /// Rule lists, of which the strictest effect is the upper bound for a call.
    ceilings: Vec<Vec<Rule>>,
    /// Every action that a ceiling may limit.
    actions: IndexSet<String>,
    is_guard_enabled: bool,
    /// The flags with which `git push` needs a prompt.
    push_flags: Vec<&'static str>,
}

impl Amender {
    fn new(evaluator: &Evaluator, host: &HostPermissions) -> Self {
        let mut ceilings: Vec<_> = evaluator
            .profiles()
            .iter()
            .flat_map(Profile::build_rule_lists)
            .collect();
        if host.has_acp_tool {
            ceilings.push(acp::build_ask_rules());
        }
        if evaluator.has_classifier() {
            ceilings.push(v1_prompts::build_classifier_rules());
        }

        let mut actions: IndexSet<_> = ACTIONS.iter().map(ToString::to_string).collect();
        actions.extend(
            host.mcp_servers
                .iter()
                .map(|server| build_tool_pattern(server)),
        );
        for rule in ceilings.iter().flatten() {
            if rule.effect > Effect::Allow && rule.action != "*" {
                actions.insert(rule.action.to_string());
            }
        }

        Self {
            global_rules: parse_rules(host.global),
            ceilings,
            actions,
            is_guard_enabled: evaluator.guard.is_enabled(),
            push_flags: v1_prompts::list_prompted_push_flags(evaluator),
        }
    }

    /// Returns `agent_permission`, the `permission` of the agent `name`, with the rules appended
    /// that enforce the limits. Returns `None` if the agent needs none.
    fn amend_agent(&self, name: &str, agent_permission: &Value) -> Option<Map<String, Value>> {
        let mut effective_rules = build_default_rules(Version::V1);
        effective_rules.extend(build_agent_default_rules(Version::V1, name));
        effective_rules.extend_from_slice(&self.global_rules);
        effective_rules.extend(parse_rules(agent_permission));

        let mut additions = Vec::new();
        for action in &self.actions {
            for ceiling in &self.ceilings {
                let action_rules = permission::restrict_to_action(&effective_rules, action);
                let action_ceiling = permission::restrict_to_action(ceiling, action);
                if let Some(restricted_rules) = apply_ceiling(&action_rules, &action_ceiling) {
                    effective_rules.extend_from_slice(&restricted_rules);
                    additions.push(restricted_rules);
                }
            }
        }
        if self.is_guard_enabled {
            additions.extend(v1_prompts::add_config_edit_prompts(&effective_rules));
            additions.extend(v1_prompts::add_force_push_prompts(
                &effective_rules,
                &self.push_flags,
            ));
        }
        if additions.is_empty() {
            return None;
        }

        let mut amended = expand_shorthand(agent_permission);
        for rules in &additions {
            append_rules(&mut amended, rules);
        }
        Some(amended)
    }
}

fn parse_rules(permission: &Value) -> Vec<Rule> {
    combine_permission_layers(Version::V1, &[Node::built_in(permission.clone())])
}

/// Returns `permission` as an object, in which a shorthand string becomes the rule for `*`.
fn expand_shorthand(permission: &Value) -> Map<String, Value> {
    match permission {
        Value::String(_) => Map::from_iter([("*".to_owned(), permission.clone())]),
        Value::Object(actions) => actions.clone(),
        _ => Map::new(),
    }
}

/// Appends `rules` to `permission`. The last match wins, so an existing key moves to the end.
fn append_rules(permission: &mut Map<String, Value>, rules: &[Rule]) {
    for (action, value) in permission::build_permission_node(rules).entries() {
        permission.shift_remove(action);
        permission.insert(action.to_owned(), value.to_json());
    }
}

/// Returns `rules` with each one split by the patterns of `ceiling` and made at least as strict.
/// Returns `None` if that changes no effect.
fn apply_ceiling(rules: &[Rule], ceiling: &[Rule]) -> Option<Vec<Rule>> {
    let limits = permission::find_effective_rules(ceiling);
    let mut restricted_rules = Vec::new();
    let mut is_stricter = false;
    for rule in permission::find_effective_rules(rules) {
        let parts = split_rule(rule, &limits);
        is_stricter |= parts.iter().any(|part| part.effect > rule.effect);
        restricted_rules.extend(parts);
    }
    is_stricter.then_some(restricted_rules)
}

/// Returns the intersection of `rule` with each of `limits` that overlaps it.
///
/// If no pattern can express one of the intersections, the whole rule becomes at most an `ask`.
/// That loses no `deny`, because the bridge refuses a denied call before v1 consults any rule.
fn split_rule(rule: &Rule, limits: &[&Rule]) -> Vec<Rule> {
    let overlapping_limits = limits.iter().filter(|limit| rule.overlaps(limit));
    let intersections = overlapping_limits
        .clone()
        .map(|limit| intersect_rules(rule, limit));
    if let Some(parts) = intersections.collect() {
        return parts;
    }

    let effect = overlapping_limits
        .map(|limit| limit.effect.min(Effect::Ask))
        .fold(rule.effect, Effect::max);
    vec![Rule {
        effect,
        ..rule.clone()
    }]
}

/// Returns a rule for the calls that match both `rule` and `limit`, with the stricter effect.
/// Returns `None` if no pattern can express that set.
fn intersect_rules(rule: &Rule, limit: &Rule) -> Option<Rule> {
    Some(Rule {
        action: find_narrower_pattern(&rule.action, &limit.action)?.into(),
        pattern: find_narrower_pattern(&rule.pattern, &limit.pattern)?.into(),
        effect: rule.effect.max(limit.effect),
        ..rule.clone()
    })
}

/// Returns the pattern that the other one covers, if either does.
fn find_narrower_pattern<'a>(first: &'a str, second: &'a str) -> Option<&'a str> {
    if covers_pattern(first, second) {
        Some(second)
    } else if covers_pattern(second, first) {
        Some(first)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::syntax::Origin;

    fn generate_rules() -> impl Strategy<Value = Vec<Rule>> {
        let pattern = r"\*|[ab]{1,2}\*?|\*[ab]";
        let effect = select(&[Effect::Allow, Effect::Ask, Effect::Deny][..]);
        let rule = (pattern, effect)
            .prop_map(|(pattern, effect)| Rule::new("bash", &pattern, effect, Origin::DEFAULT));
        prop::collection::vec(rule, 0..4)
            .prop_map(|rules| permission::restrict_to_action(&rules, "bash"))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn apply_ceiling_never_loosens_rules_or_drops_prompts(
            rules in generate_rules(),
            ceiling in generate_rules(),
            command in "[ab]{1,3}",
        ) {
            let amended_rules = match apply_ceiling(&rules, &ceiling) {
                Some(amended) => permission::parse_rules(&permission::build_permission_node(&amended)),
                None => rules.clone(),
            };
            let original = permission::evaluate_call(&rules, "bash", &command);
            let limit = permission::evaluate_call(&ceiling, "bash", &command);
            let amended = permission::evaluate_call(&amended_rules, "bash", &command);

            prop_assert!(amended >= original);
            prop_assert!(amended >= limit.min(Effect::Ask));
            prop_assert!(amended < Effect::Deny || original.max(limit) == Effect::Deny);
        }
    }
}
