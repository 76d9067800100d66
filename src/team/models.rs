//! Selects the model, the variant and the fallback chain of each member.

use super::member::{Member, ModelSelection, ModelSource, Role, get_research_agent};
use super::{FIXER, ORCHESTRATOR};
use crate::config::Config;
use crate::config::agents::list_built_in_names;
use crate::config::model::{AgentConfig, ModelEntry, Sourced, TeamValues};
use crate::host::ModelRef;
use crate::plugin::Loader;
use crate::syntax::Node;

pub(super) fn select_model(member: &Member, team_config: &Config) -> ModelSelection {
    let values = &team_config.values;
    let config = &member.config;
    let mut model = ModelSelection {
        variant: filter_non_empty(&config.variant).map(|variant| variant.node.clone()),
        chain: build_fallback_chain(member),
        ..ModelSelection::default()
    };
    let configured_id = find_first_model(config);
    let strip_flag = &values.strip_orchestrator_model;

    if strip_flag.value
        && member.is_built_in(ORCHESTRATOR)
        && find_preset_model(values, ORCHESTRATOR).is_none()
    {
        model.variant = None;
        model.source = ModelSource::Stripped(strip_flag.node.clone());
    } else if configured_id.is_none()
        && let Some(id) = find_copied_orchestrator_model(member, values)
    {
        model.id = Some(id);
        model.source = ModelSource::Agent(ORCHESTRATOR);
    } else if let Some(directive) = &config.inherit_model_from
        && (configured_id.is_none() || !get_chain_entries(config).is_empty())
    {
        model.source = ModelSource::Inherited(directive.node.clone());
    } else if configured_id.is_some() {
        model.id = configured_id;
        model.variant = select_variant(member, 0).map(|variant| variant.node.clone());
        model.source = ModelSource::Configured;
    } else if let Some((mut id, source)) = find_default_model(member, values) {
        // The overridden values belong to the agent that the model is taken from.
        id.overridden.clear();
        model.id = Some(id);
        model.source = source;
    }
    model
}

/// Returns the orchestrator's model if `member` inherits it and its loader copies it.
fn find_copied_orchestrator_model(member: &Member, values: &TeamValues) -> Option<Node> {
    let directive = member.config.inherit_model_from.as_ref()?;
    if directive.value != ORCHESTRATOR || !member.loader.copies_orchestrator_model() {
        return None;
    }
    find_first_model(values.agents.get(ORCHESTRATOR)?)
}

fn filter_non_empty(value: &Option<Sourced<String>>) -> Option<&Sourced<String>> {
    value.as_ref().filter(|text| !text.is_empty())
}

/// Returns the items of `model` if it is a list, and otherwise none.
fn get_chain_entries(config: &AgentConfig) -> &[ModelEntry] {
    match &config.model {
        Some(setting) if setting.is_chain() => setting.entries(),
        _ => &[],
    }
}

fn build_fallback_chain(member: &Member) -> Vec<ModelRef> {
    let mut chain = Vec::new();
    for (index, entry) in get_chain_entries(&member.config).iter().enumerate() {
        if !entry.id.is_empty() {
            let variant = select_variant(member, index).map(|variant| variant.as_str());
            chain.push(ModelRef::new(&entry.id, variant));
        }
    }
    chain
}

/// Returns the variant for the model at `index` of the member's chain, or for its only model.
///
/// A council member's `variant` is the default for its whole chain. Any other agent's applies only
/// to its first model, and overrides that model's inline variant.
fn select_variant(member: &Member, index: usize) -> Option<&Sourced<String>> {
    let agent_variant = filter_non_empty(&member.config.variant);
    let inline_variant = get_chain_entries(&member.config)
        .get(index)
        .and_then(|entry| filter_non_empty(&entry.variant));
    if member.role == Role::CouncilMember {
        inline_variant.or(agent_variant)
    } else if index == 0 {
        agent_variant.or(inline_variant)
    } else {
        inline_variant
    }
}

/// Returns the first model ID of `config`, with the values that the whole `model` setting overrode.
/// Returns `None` if that ID is unset or empty.
fn find_first_model(config: &AgentConfig) -> Option<Node> {
    let setting = config.model.as_ref()?;
    let id = &setting.entries().first()?.id;
    (!id.is_empty()).then(|| Node {
        overridden: setting.node.overridden.clone(),
        ..id.node.clone()
    })
}

/// Returns the model ID that the selected preset assigns to `agent`.
fn find_preset_model(values: &TeamValues, agent: &str) -> Option<Node> {
    find_first_model(values.preset_agents.as_ref()?.get(agent)?)
}

/// Returns the model ID for a member that configures none. Only built-in subagents and ACP agents
/// have a default.
fn find_default_model(member: &Member, values: &TeamValues) -> Option<(Node, ModelSource)> {
    if !matches!(member.role, Role::BuiltIn | Role::Acp) {
        return None;
    }
    select_default_model(
        &member.name,
        member.loader,
        |name| find_first_model(values.agents.get(name)?),
        |name| find_preset_model(values, name),
    )
}

/// Returns the model that `agent` uses if it sets none, and where that comes from.
///
/// The fixer defaults to the research agent's model. Otherwise a subagent defaults to that of the
/// first built-in agent that has one in the preset. `find_merged_model` returns an agent's model
/// after the root `agents` are applied, and `find_preset_model` its model in the preset alone.
pub(crate) fn select_default_model<T>(
    agent: &str,
    loader: Loader,
    find_merged_model: impl Fn(&str) -> Option<T>,
    find_preset_model: impl Fn(&str) -> Option<T>,
) -> Option<(T, ModelSource)> {
    if agent == ORCHESTRATOR {
        return None;
    }
    let research_agent = get_research_agent(loader);
    if agent == FIXER
        && let Some(model) = find_merged_model(research_agent)
    {
        return Some((model, ModelSource::Agent(research_agent)));
    }
    list_built_in_names(loader)
        .into_iter()
        .find_map(|name| Some((find_preset_model(name)?, ModelSource::PresetAgent(name))))
}
