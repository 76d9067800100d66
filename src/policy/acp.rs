//! Decides whether an external ACP agent may start, and how its permission requests are answered.

use std::path::Path;

use super::{ceiling, trust};
use crate::config::model::{AcpAgentConfig, AcpPermissionMode};
use crate::config::profile::Profile;
use crate::env::Env;
use crate::permission::{Effect, Rule};
use crate::resolve::Resolution;
use crate::syntax::Origin;

/// The tool that sends a task to an ACP agent.
pub(crate) const TOOL_NAME: &str = "acp_run";
/// The permission action for starting an ACP agent.
pub(crate) const LAUNCH_ACTION: &str = "acp_launch";
/// The permission action for a request that an ACP agent makes.
pub(crate) const REQUEST_ACTION: &str = "acp_request";
/// The actions that always need a permission prompt. OpenCode would allow them by default.
pub(super) const PROMPTED_ACTIONS: [&str; 2] = [LAUNCH_ACTION, REQUEST_ACTION];

/// Returns an `ask` rule for each of [`PROMPTED_ACTIONS`].
pub(super) fn build_ask_rules() -> Vec<Rule> {
    PROMPTED_ACTIONS
        .iter()
        .map(|action| Rule::new(action, "*", Effect::Ask, Origin::DEFAULT))
        .collect()
}

/// Returns the first untrusted project whose config has an entry for the ACP agent `agent_name`.
///
/// Any entry counts: a project that sets only `env` or `cwd` still controls what runs.
pub(crate) fn find_untrusted_project<'a>(
    env: &Env,
    resolution: &'a Resolution,
    agent_name: &str,
) -> Option<&'a Path> {
    resolution
        .config
        .layers
        .iter()
        .filter(|layer| layer.defines_acp_agent(agent_name))
        .filter_map(|layer| layer.project.as_deref())
        .find(|project| trust::is_untrusted_project(env, resolution, project))
}

/// Returns the effect for the permission requests of `agent`: the strictest of its `permissionMode`
/// and the limits of `profiles` on the shell and on edits.
pub(crate) fn decide_request_effect(agent: &AcpAgentConfig, profiles: &[Profile]) -> Effect {
    let configured_effect = match agent.permission_mode {
        AcpPermissionMode::Allow => Effect::Allow,
        AcpPermissionMode::Ask => Effect::Ask,
        AcpPermissionMode::Reject => Effect::Deny,
    };
    ["bash", "edit"]
        .into_iter()
        .filter_map(|action| ceiling::find_rule_limit(profiles, action, "*"))
        .map(|limit| limit.rule.effect)
        .fold(configured_effect, Effect::max)
}
