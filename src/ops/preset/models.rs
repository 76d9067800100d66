//! Formats the models of agents, as configured and as resolved.

use indexmap::IndexMap;

use crate::config::model::AgentConfig;
use crate::ops::explain::list_team_agents;
use crate::resolve::{Resolution, format_model};

/// The label of an agent that is disabled on one side of a comparison.
pub(super) const DISABLED_LABEL: &str = "(off)";

/// Formats the model of `agent` as its preset sets it, followed by its fallbacks.
pub(crate) fn format_configured_models(agent: &AgentConfig) -> Vec<String> {
    let entries = agent
        .model
        .as_ref()
        .map(|model| model.entries())
        .unwrap_or_default();
    let is_chain = agent.model.as_ref().is_some_and(|model| model.is_chain());
    let inherits_model = agent.inherit_model_from.is_some();
    // The agent's own `variant` applies to the first model only.
    let mut agent_variant = agent
        .variant
        .as_ref()
        .map(|variant| variant.as_str())
        .filter(|variant| !variant.is_empty());

    let mut models = Vec::new();
    if entries.is_empty() || (inherits_model && is_chain) {
        let label = if inherits_model {
            None
        } else {
            Some("(unset)")
        };
        models.push(format_model(label, agent_variant.take()));
    }
    for entry in entries {
        let entry_variant = entry.variant.as_ref().map(|variant| variant.as_str());
        models.push(format_model(
            Some(entry.id.as_str()),
            agent_variant.take().or(entry_variant),
        ));
    }
    models
}

/// Returns the model that each of the team's agents runs on, by agent name.
pub(super) fn format_resolved_models(resolution: &Resolution) -> IndexMap<String, String> {
    list_team_agents(resolution)
        .map(|agent| {
            (
                agent.name.clone(),
                format_model(agent.model(), agent.variant()),
            )
        })
        .collect()
}
