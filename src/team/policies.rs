//! Translates the deny rules of profiles into OpenCode's `policies`.
//!
//! On v2, a policy overrides the rules of every agent and needs no plugin. v1 ignores the key.

use super::TeamInputs;
use crate::config::profile::{self, Profile};
use crate::host::Version;
use crate::permission::{self, Ceiling, Effect, Rule};
use crate::syntax::{Node, Text};

/// Returns a `tool.use` statement for each deny rule of the active profiles that a statement can
/// express exactly.
pub(super) fn build_statements(inputs: &TeamInputs) -> Vec<Node> {
    let mut statements = Vec::new();
    if !inputs.is_native() {
        return statements;
    }
    for profile in inputs.profiles {
        for ceiling in profile.build_rule_lists() {
            for rule in Ceiling::new(&ceiling).build_limiting_rules(&[]) {
                let statement = build_statement(profile, &rule);
                if is_expressible(&rule, &ceiling) && !statements.contains(&statement) {
                    statements.push(statement);
                }
            }
        }
    }
    statements
}

/// Whether `rule`, which is part of `ceiling`, is a deny rule that has an equivalent statement. A
/// statement has no exceptions and does not expand `~`.
fn is_expressible(rule: &Rule, ceiling: &[Rule]) -> bool {
    let has_exception = rule.action.contains(['*', '?'])
        && ceiling.iter().any(|other| {
            other.effect < Effect::Deny
                && permission::may_patterns_overlap(&rule.action, &other.action)
        });
    rule.effect == Effect::Deny
        && !has_exception
        && !rule.action.starts_with('*')
        && !rule.pattern.starts_with(['~', '$'])
}

/// Returns the statement that denies the action and pattern of `rule`.
///
/// A statement in the user's file overrides every other source, so no overlay can disable it for
/// one run. If `OMOS_PROFILE` would replace `profile`, the resource therefore starts with a
/// placeholder for that variable, and matches only while the variable is unset.
fn build_statement(profile: &Profile, rule: &Rule) -> Node {
    let mut resource = Text::default();
    if profile.is_user_default {
        resource.push_placeholder(&format!("{{env:{}}}", profile::PROFILE_VARIABLE), Some(""));
    }
    resource.push_str(&format!(
        "{}:{}",
        Version::V2.translate_action(&rule.action),
        rule.pattern
    ));
    Node::from_entries([
        ("action", Node::built_in("tool.use")),
        ("resource", Node::built_in(resource)),
        ("effect", Node::built_in("deny")),
    ])
}
