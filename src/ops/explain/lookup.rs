//! Finds and lists the agents of a resolution, enabled or not.

use crate::config::agents::resolve_alias;
use crate::diagnostic::format_suggestion;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::host::Agent;
use crate::resolve::{DisabledAgentRef, Resolution};
use crate::team::COUNCILLOR;

pub(crate) enum AgentState<'a> {
    Enabled(&'a Agent),
    Disabled(DisabledAgentRef<'a>),
}

/// Returns the agent that has `name` as its name, display name or alias. Fails if there is none.
pub(crate) fn find_agent<'a>(resolution: &'a Resolution, name: &str) -> Result<AgentState<'a>> {
    if let Some(agent) = resolution
        .find_agent(name)
        .filter(|agent| agent.is_enabled())
    {
        return Ok(AgentState::Enabled(agent));
    }

    let mut known_names: Vec<_> = list_visible_agents(resolution)
        .into_iter()
        .map(|agent| agent.name.as_str())
        .collect();
    for disabled in resolution.list_disabled_agents() {
        if disabled.name == name || disabled.name == resolve_alias(name) {
            return Ok(AgentState::Disabled(disabled));
        }
        known_names.push(disabled.name);
    }
    Err(Error::user(format!("there is no agent `{name}`"))
        .with_hint(format_suggestion(name, known_names)))
}

/// Like [`find_agent`], but also fails if the agent is disabled.
pub(crate) fn find_enabled_agent<'a>(
    env: &Env,
    resolution: &'a Resolution,
    name: &str,
) -> Result<&'a Agent> {
    match find_agent(resolution, name)? {
        AgentState::Enabled(agent) => Ok(agent),
        AgentState::Disabled(disabled) => Err(Error::user(disabled.format_message(env))),
    }
}

/// Returns the agent of each team member, in the team's order.
pub(crate) fn list_team_agents(resolution: &Resolution) -> impl Iterator<Item = &Agent> {
    let members = resolution.team.members.values();
    members
        .filter(|member| member.name != COUNCILLOR)
        .filter_map(|member| resolution.agents().get(member.display_name_or_name()))
}

/// Returns the enabled agents to list: the team, then user-defined agents, then OpenCode's built-in
/// ones. OpenCode's internal agents are included only if they have a model of their own.
pub(super) fn list_visible_agents(resolution: &Resolution) -> Vec<&Agent> {
    let mut other_agents: Vec<_> = resolution
        .agents()
        .values()
        .filter(|agent| resolution.team.find_member(&agent.name).is_none())
        .filter(|agent| !agent.is_internal() || agent.model().is_some())
        .collect();
    other_agents.sort_by_key(|agent| agent.is_built_in);

    list_team_agents(resolution)
        .chain(other_agents)
        .filter(|agent| agent.is_enabled())
        .collect()
}
