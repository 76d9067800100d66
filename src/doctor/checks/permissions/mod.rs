//! Checks for permission rules that do not restrict what they appear to.

pub(super) mod actions;
pub(super) mod dead_rules;
pub(super) mod overrides;
pub(super) mod patterns;
pub(super) mod pinned_release;
pub(super) mod plugin_bugs;
pub(super) mod policies;
pub(super) mod rules;

use std::slice;

use indexmap::IndexMap;

use self::actions::{RuleLoader, check_action_names, check_tool_names};
use self::dead_rules::check_dead_rules;
use self::overrides::{
    check_built_in_edit_deny, check_host_entry_overrides, check_merged_blocks,
    check_top_level_denies,
};
use self::patterns::{check_pattern_whitespace, check_rule_pattern, check_shell_pattern_syntax};
use crate::doctor::context::CheckContext;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::{iter_literals, iter_section};
use crate::host::entry::convert_tools_to_permission;
use crate::host::{HostFile, Version, build_agent_default_rules, combine_permission_layers};
use crate::permission::{self, Rule, RuleIndex};
use crate::syntax::Node;
use crate::team::READ_ONLY_AGENTS;

/// Checks the top-level rules and those of each agent in OpenCode's files.
pub(crate) fn check_host_permissions(inventory: &HostInventory, findings: &mut Findings) {
    for file in inventory.json_files() {
        check_permission_keys(
            inventory,
            &file.root,
            &|| get_rules_below_top_level(inventory),
            findings,
        );
    }
    for file in inventory.json_files() {
        check_tools_map(inventory, &file.root, findings);
        policies::check_policies(inventory, &file.root, findings);
    }
    let top_level_blocks: Vec<_> = inventory
        .json_files()
        .filter_map(|file| Some((file, file.root.get("permission")?)))
        .collect();
    check_merged_blocks(
        inventory,
        &top_level_blocks,
        &inventory.top_level_rules,
        findings,
    );

    let mut blocks_by_agent = IndexMap::<&str, Vec<(&HostFile, &Node)>>::new();
    for entry in &inventory.agent_entries {
        check_permission_keys(
            inventory,
            entry.raw,
            &|| inventory.get_effective_rules(entry.raw),
            findings,
        );
        check_tools_map(inventory, entry.raw, findings);
        let blocks = entry.permissions.iter().map(|block| (entry.file, block));
        blocks_by_agent
            .entry(entry.name)
            .or_default()
            .extend(blocks);
    }

    for (agent, blocks) in blocks_by_agent {
        let nodes: Vec<_> = blocks.iter().map(|(_, block)| Node::clone(block)).collect();
        let rules = combine_permission_layers(inventory.version, &nodes);
        check_merged_blocks(inventory, &blocks, &rules, findings);
        if !inventory.is_agent_disabled(agent) {
            check_top_level_denies(inventory, agent, &rules, findings);
        }
    }
}

/// Returns the rules that a top-level rule can override: the defaults, and those of `plan`.
fn get_rules_below_top_level(inventory: &HostInventory) -> Vec<Rule> {
    [
        build_agent_default_rules(inventory.version, "plan"),
        inventory.get_base_rules(),
    ]
    .concat()
}

/// Checks the `permission` of each entry in the team's config, under every preset.
pub(crate) fn check_team_permissions(context: &CheckContext, findings: &mut Findings) {
    let inventory = &context.inventory;
    for entry in &context.team_entries {
        let Some(block) = entry.node.get("permission") else {
            continue;
        };
        let rules = parse_block(inventory.version, block);
        check_rule_list(
            inventory,
            &rules,
            &|| collect_possible_rules(context, entry.canonical_name()),
            findings,
        );
        check_top_level_denies(inventory, entry.name, &rules, findings);
    }

    for name in context.resolution.team.members.keys() {
        check_host_entry_overrides(context, name, findings);
    }
    if !context.is_plugin_mode() {
        for agent in READ_ONLY_AGENTS {
            findings.extend(check_built_in_edit_deny(context, agent));
        }
    }
}

/// Returns every rule that may apply to the team's `agent`, under any preset.
fn collect_possible_rules(context: &CheckContext, agent: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    for entry in &context.team_entries {
        if entry.canonical_name() == agent
            && let Some(block) = entry.node.get("permission")
        {
            rules.extend(permission::parse_rules(block));
        }
    }
    match context.resolution.agents().get(agent) {
        Some(resolved) => rules.extend(context.resolution.collect_rules(resolved)),
        None => rules.extend(context.inventory.get_base_rules()),
    }
    rules
}

/// Checks the guard's deny patterns and the profiles' rules in `root`, one of omos's config files.
pub(crate) fn check_guard_and_profiles(
    inventory: &HostInventory,
    root: &Node,
    findings: &mut Findings,
) {
    if let Some(list) = root.get_path(&["guard", "commands", "deny"]) {
        for (pattern, item) in iter_literals(list) {
            findings.extend(check_shell_pattern_syntax(pattern, &item.origin));
        }
    }
    for [section, key] in [["paths", "deny"], ["urls", "deny"], ["urls", "ask"]] {
        let list = root.get_path(&["guard", section, key]);
        for (pattern, item) in list.into_iter().flat_map(iter_literals) {
            findings.extend(check_pattern_whitespace(pattern, &item.origin));
        }
    }

    let profiles = iter_section(root, "profiles")
        .map(|(_, profile)| profile)
        .chain(root.get("opencode"));
    for block in profiles.filter_map(|profile| profile.get("permission")) {
        // omos reads a profile itself, and accepts the action names of both OpenCode versions.
        let rules: Vec<_> = permission::parse_rules(block)
            .into_iter()
            .map(|rule| inventory.version.translate_rule(rule))
            .collect();
        check_rule_list(
            inventory,
            &rules,
            &|| inventory.top_level_rules.clone(),
            findings,
        );
    }
}

/// Returns the rules of one `permission` map or `permissions` list, as `version` reads them.
fn parse_block(version: Version, block: &Node) -> Vec<Rule> {
    combine_permission_layers(version, slice::from_ref(block))
}

/// Checks the `permission` and `permissions` of `parent`, an agent entry or a file's root.
fn check_permission_keys(
    inventory: &HostInventory,
    parent: &Node,
    load_other_rules: RuleLoader,
    findings: &mut Findings,
) {
    for key in ["permission", "permissions"] {
        if let Some(block) = parent.get(key) {
            let rules = parse_block(inventory.version, block);
            check_rule_list(inventory, &rules, load_other_rules, findings);
        }
    }
}

/// Checks the legacy `tools` map of `parent`, in which `false` is a deny.
fn check_tools_map(inventory: &HostInventory, parent: &Node, findings: &mut Findings) {
    let Some(tools) = parent.get("tools") else {
        return;
    };
    check_dead_rules(
        &parse_block(inventory.version, &convert_tools_to_permission(tools)),
        findings,
    );
    check_tool_names(inventory, tools, findings);
}

/// Checks the order, patterns and action names of the `rules` of one block.
fn check_rule_list(
    inventory: &HostInventory,
    rules: &[Rule],
    load_other_rules: RuleLoader,
    findings: &mut Findings,
) {
    check_dead_rules(rules, findings);

    let index = RuleIndex::new(rules);
    for rule in rules {
        check_rule_pattern(inventory.version, rule, &index, findings);
    }
    check_action_names(inventory, rules, &index, load_other_rules, findings);
}
