//! Builds the managed document: the part of the generated document that omos writes to a file.

use std::collections::HashMap;

use super::Resolution;
use crate::host::document::{
    build_deny_all_entry, build_disabled_entry, find_agent_entry, list_agent_entries_mut,
    remove_default_agent, replace_servers, set_agent_entry,
};
use crate::host::entry::AgentEntry;
use crate::host::layering::{EntryIndex, copy_user_fields, remove_overridden_fields};
use crate::syntax::{Node, Object};

/// Returns the generated document without the fields that the user defines in OpenCode's config,
/// and with entries that neutralize orphaned overrides.
pub(crate) fn build_managed_document(resolution: &Resolution) -> Node {
    let mut document = resolution.generated_document().clone();
    let user_entries = EntryIndex::new(&resolution.host);
    if resolution.host.default_agent().is_some() {
        remove_default_agent(&mut document);
    }

    let names_by_display_name: HashMap<_, _> = resolution
        .team
        .display_names()
        .map(|(name, display_name)| (display_name, name))
        .collect();
    for (name, entry) in list_agent_entries_mut(&mut document) {
        // OpenCode has no display names, so overrides of the member's name are copied to this
        // entry.
        if let Some(member_name) = names_by_display_name.get(name.as_str()) {
            for user_entry in user_entries.get(member_name) {
                copy_user_fields(entry, user_entry, resolution.version);
            }
        }
        remove_overridden_fields(entry, user_entries.get(name));
    }

    for name in find_orphaned_overrides(resolution, &user_entries) {
        let overrides = user_entries.get(name);
        let mut entry = if reenables_agent(resolution, overrides) {
            build_deny_all_entry()
        } else {
            build_disabled_entry()
        };
        remove_overridden_fields(&mut entry, overrides);
        set_agent_entry(&mut document, name, entry);
    }
    replace_servers(&mut document, merge_built_in_servers(resolution));
    document
}

/// Returns the team's MCP servers with the user's partial entries merged in. v2 ignores the user's
/// `"enabled": false` unless the complete entry repeats it.
pub(crate) fn merge_built_in_servers(resolution: &Resolution) -> Object {
    let mut servers = resolution.team.servers().clone();
    for (name, user_entry) in resolution
        .host
        .files
        .iter()
        .flat_map(|file| file.mcp_entries())
    {
        if let Some(server) = servers.get_mut(name) {
            server.merge(user_entry.clone());
        }
    }
    servers
}

/// Returns the names in `user_entries` that only override fields of an agent that is not currently
/// on the team.
///
/// OpenCode would treat each as a separate agent, with no prompt and none of the team's deny rules.
pub(super) fn find_orphaned_overrides<'a>(
    resolution: &Resolution,
    user_entries: &EntryIndex<'a>,
) -> Vec<&'a str> {
    if resolution.team.members.is_empty() {
        return Vec::new();
    }
    user_entries
        .names()
        .filter(|name| {
            is_partial_definition(resolution, name) && is_inactive_team_agent(resolution, name)
        })
        .collect()
}

/// Whether OpenCode's config gives `name` an enabled custom agent that has no prompt.
fn is_partial_definition(resolution: &Resolution, name: &str) -> bool {
    resolution.host_agents.get(name).is_some_and(|agent| {
        !agent.is_built_in && agent.is_enabled() && !agent.has_non_empty_prompt()
    })
}

/// Whether `name` is a disabled agent or is in any preset, and has no generated entry.
fn is_inactive_team_agent(resolution: &Resolution, name: &str) -> bool {
    let team = &resolution.team;
    let mut presets = resolution.config.values.presets.values();
    let is_known = team.disabled_agents.iter().any(|agent| agent.name == name)
        || presets.any(|preset| preset.agents.contains_key(name));
    // Testing `members` first usually avoids building the document.
    is_known
        && !team.members.contains_key(name)
        && find_agent_entry(resolution.generated_document(), name).is_none()
}

/// Whether one of `user_entries` would re-enable an agent that the user's output disables. v2 does
/// so for any entry in a later file, and resets the agent's fields.
pub(super) fn reenables_agent(resolution: &Resolution, user_entries: &[AgentEntry]) -> bool {
    resolution.version.reenables_disabled_agents()
        && user_entries
            .iter()
            .any(|entry| entry.file.path != resolution.user_output_path)
}
