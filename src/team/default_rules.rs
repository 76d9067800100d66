//! Constructors of built-in rules, and the rules for the plugin's own tools.

use super::ORCHESTRATOR;
use super::member::Member;
use crate::host::ACTIONS;
use crate::permission::Effect::{self, Allow, Deny};
use crate::permission::Rule;
use crate::syntax::{Node, Origin};

pub(super) const BUILT_IN_ORIGIN: Origin = Origin::BuiltIn("built-in rule");

/// The tools that the plugin allows council members in addition to reading files.
pub(super) const PLUGIN_COUNCILLOR_TOOLS: &[&str] = &["codesearch", "ast_grep_search"];
const PLUGIN_PRIMARY_TOOLS: &[&str] = &[
    "task_status",
    "task_reply",
    "task_message",
    "interview_submit_state",
];
const PLUGIN_ORCHESTRATOR_TOOLS: &[&str] = &[
    "task_cancel",
    "task_revive",
    "wait_for_user",
    "marketplace_inspect",
    "marketplace_manage",
];

/// Returns the rules that the plugin sets for its own tools.
pub(super) fn build_plugin_tool_rules(member: &Member) -> Vec<Rule> {
    let mut rules = build_rules(PLUGIN_PRIMARY_TOOLS, allow_if(member.is_primary()));
    rules.extend(build_rules(
        PLUGIN_ORCHESTRATOR_TOOLS,
        allow_if(member.is_built_in(ORCHESTRATOR)),
    ));
    rules
}

/// Moves the known actions of `permission` ahead of its other keys, as older releases of the plugin
/// do when they parse it.
pub(super) fn move_known_actions_first(permission: &mut Node) {
    if let Some(entries) = permission.as_object_mut() {
        entries.sort_by_cached_key(|action, _| !ACTIONS.contains(&action.as_str()));
    }
}

/// Returns a built-in rule with `effect` on every resource for each of `actions`.
pub(super) fn build_rules(actions: &[&str], effect: Effect) -> Vec<Rule> {
    actions
        .iter()
        .map(|action| Rule::new(action, "*", effect, BUILT_IN_ORIGIN))
        .collect()
}

pub(super) fn allow_if(is_allowed: bool) -> Effect {
    if is_allowed { Allow } else { Deny }
}
