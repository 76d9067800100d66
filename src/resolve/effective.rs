//! Computes the agents that OpenCode ends up with, from the team and the user's own entries.

use indexmap::IndexMap;

use super::Resolution;
use super::managed::build_managed_document;
use crate::config::Config;
use crate::config::agents::list_aliases;
use crate::host::Agent;
use crate::host::document::{get_policy_statements, list_agent_entries};
use crate::host::entry::AgentEntry;
use crate::host::layering::{EntryIndex, merge_below};
use crate::host::overlay::DesiredState;
use crate::host::plugin_merge::{ModelPolicy, merge_plugin_agent};
use crate::plugin::{ReleaseRange, before};
use crate::syntax::Node;
use crate::team::{
    BUILT_IN_SERVERS, Member, ModelSource, REPLACED_HOST_AGENTS, build_tool_pattern,
};

/// The releases that set their agents' models on v2 without reading the user's entries.
const EARLY_PLUGIN_RELEASES: ReleaseRange = before(3, 0, 0);

/// Returns the agents that OpenCode builds once the generated documents are in its sources.
pub(super) fn compute_native_agents(resolution: &Resolution) -> IndexMap<String, Agent> {
    let mut host = resolution.host.clone();
    let user_resolution = match &resolution.shared_output {
        Some(shared_output) => &shared_output.user_resolution,
        None => resolution,
    };
    merge_below(
        host.get_or_insert_root(&resolution.user_output_path),
        &build_managed_document(user_resolution),
    );
    if let Some(shared_output) = &resolution.shared_output {
        merge_below(
            host.get_or_insert_root(&shared_output.path),
            &shared_output.document,
        );
    }
    host.build_agents()
}

/// Returns the agents that OpenCode has once the plugin has registered its own.
pub(super) fn compute_plugin_agents(resolution: &Resolution) -> IndexMap<String, Agent> {
    let mut agents = resolution.host_agents.clone();
    if resolution.is_plugin_stopped() {
        return agents;
    }

    let index = EntryIndex::new(&resolution.host);
    for (name, entry) in list_agent_entries(resolution.generated_document()) {
        let member = resolution.team.find_member(name);
        let user_entries = member
            .map(|member| find_user_entries(member, &index, &resolution.config))
            .unwrap_or_default();
        let mut agent = merge_plugin_agent(
            name,
            entry,
            user_entries,
            select_model_policy(member),
            resolution.version,
        );
        if resolution.version.prefers_early_plugin_models()
            && resolution.loader().is_in(EARLY_PLUGIN_RELEASES)
        {
            restore_plugin_model(&mut agent, entry);
        }
        agents.insert(name.to_owned(), agent);
    }
    agents
}

/// Gives `agent` the model and variant of `plugin_entry`, if that has a model.
fn restore_plugin_model(agent: &mut Agent, plugin_entry: &Node) {
    let Some(model) = plugin_entry.get("model") else {
        return;
    };
    agent.fields.insert("model", model.clone());
    agent.fields.remove("variant");
    if let Some(variant) = plugin_entry.get("variant") {
        agent.fields.insert("variant", variant.clone());
    }
}

/// Returns the entries that the plugin applies to `member`: those under the first of its name, its
/// display name and its aliases that has any. The alias `explore` names OpenCode's own agent.
fn find_user_entries<'a>(
    member: &Member,
    index: &'a EntryIndex,
    config: &Config,
) -> &'a [AgentEntry<'a>] {
    let aliases = list_aliases(&member.name).filter(|alias| {
        !REPLACED_HOST_AGENTS.contains(alias) && config.resolve_alias(alias) == member.name
    });
    [member.name.as_str(), member.display_name_or_name()]
        .into_iter()
        .chain(aliases)
        .map(|name| index.get(name))
        .find(|entries| !entries.is_empty())
        .unwrap_or_default()
}

fn select_model_policy(member: Option<&Member>) -> ModelPolicy {
    match member.map(|member| &member.model.source) {
        Some(ModelSource::Stripped(_)) => ModelPolicy::Strip,
        Some(ModelSource::Inherited(_)) => ModelPolicy::Inherit,
        _ => ModelPolicy::Override {
            has_agent_variant: member.is_some_and(|member| member.config.variant.is_some()),
        },
    }
}

/// Returns the state that an overlay must produce for OpenCode to match `resolution`.
pub(crate) fn build_desired_state(resolution: &Resolution) -> DesiredState<'_> {
    let mcp_servers = resolution.mcp_servers();
    let ignored_actions = BUILT_IN_SERVERS
        .into_iter()
        .filter(|name| !mcp_servers.contains_key(*name))
        .map(build_tool_pattern)
        .collect();
    DesiredState {
        agents: resolution.agents(),
        default_agent: resolution.default_agent(),
        default_model: resolution.host.default_model(),
        mcp_servers,
        managed_servers: &BUILT_IN_SERVERS,
        ignored_actions,
        policy_statements: get_policy_statements(resolution.generated_document()),
    }
}
