//! Checks of OpenCode's own files: `opencode.json`, and Markdown agents, commands and skills.

pub(super) mod agents;
mod commands;
mod delimiters;
pub(super) mod dropped_settings;
pub(super) mod duplicates;
pub(super) mod frontmatter;
pub(crate) mod invalid_values;
pub(super) mod keys;
pub(super) mod mcp_servers;
mod permission_list;
pub(super) mod plugins;
pub(super) mod reminders;
mod schema;
mod settings;
pub(super) mod skills;
mod value_types;

use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;

/// Checks the definitions of agents and commands, in JSON and in Markdown.
pub(crate) fn check_definitions(inventory: &HostInventory, findings: &mut Findings) {
    for entry in &inventory.agent_entries {
        agents::check_agent_entry(inventory, entry, findings);
    }
    for command in &inventory.commands {
        commands::check_command(inventory, command, findings);
    }
    agents::check_frontmatter_prompts(inventory, findings);
    if inventory.version.reenables_disabled_agents() {
        agents::check_reenabled_agents(inventory, findings);
    }
    duplicates::check_duplicate_definitions(inventory, findings);
}

/// Checks the top level of each `opencode.json`: its settings, providers, MCP servers and plugins.
pub(crate) fn check_settings(inventory: &HostInventory, findings: &mut Findings) {
    for file in inventory.json_files() {
        settings::check_top_level_keys(inventory, file, findings);
        schema::check_setting_types(inventory, &file.root, findings);
        settings::check_provider_keys(inventory, &file.root, findings);
        if inventory.version.reads_v2_syntax() {
            dropped_settings::check_dropped_settings(file, inventory.version, findings);
        }
        for (name, server) in file.mcp_entries() {
            mcp_servers::check_mcp_server(inventory, name, server, findings);
        }
    }

    plugins::check_plugins(inventory, findings);
    if inventory.version.ignores_untyped_mcp_entries() {
        mcp_servers::check_untyped_disabling_entries(inventory, findings);
    }
}
