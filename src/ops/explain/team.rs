//! Summarizes each agent for the team overview.

use super::lookup::list_visible_agents;
use crate::host::{Agent, ModelRef};
use crate::resolve::{Resolution, Selection};

pub(crate) struct AgentSummary<'a> {
    pub(crate) agent: &'a Agent,
    /// The kind of source that sets the model.
    pub(crate) model_reason: String,
    pub(crate) fallbacks: Vec<ModelRef>,
    pub(crate) skills: Selection,
    pub(crate) mcp_servers: Selection,
}

/// Returns a summary of each enabled agent, the team's first.
pub(crate) fn summarize_agents(resolution: &Resolution) -> Vec<AgentSummary<'_>> {
    let servers = resolution.mcp_servers();
    let disabled_servers = resolution.list_disabled_servers();
    let enabled_server_count = servers
        .keys()
        .filter(|name| disabled_servers.iter().all(|server| server.name != **name))
        .count();

    let mut summaries = Vec::new();
    for agent in list_visible_agents(resolution) {
        let mut server_names = resolution.find_usable_servers(agent, &servers);
        let has_all_servers =
            enabled_server_count > 0 && server_names.len() == enabled_server_count;
        if has_all_servers {
            server_names.clear();
        }
        let model_field = resolution
            .explain_fields(agent)
            .into_iter()
            .find(|field| field.is_model());

        summaries.push(AgentSummary {
            agent,
            model_reason: model_field
                .map(|field| field.effective.reason)
                .unwrap_or_default(),
            fallbacks: resolution.list_fallback_models(agent),
            skills: resolution.find_usable_skills(agent),
            mcp_servers: Selection {
                is_inverted: has_all_servers,
                names: server_names.into_iter().map(str::to_owned).collect(),
            },
        });
    }
    summaries
}
