//! Checks for configs on which the plugin drops a restriction that omos would keep.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::rules::{has_restriction, is_restrictive_effect};
use crate::diagnostic::{Diagnostic, codes};
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::host::ACTIONS;
use crate::permission::{self, Effect, Rule};
use crate::syntax::Node;
use crate::team::build_tool_pattern;

declare_checks! {
    FAILS_OPEN = Warning "plugin-fails-open" [Restriction],
        "The plugin drops a restriction that this config sets",
        "This happens when a shorthand such as `\"permission\": \"deny\"` is merged with another \
         layer's rules; on v1, when OpenCode's config has an entry for the same agent; when \
         `council` or `councillor` has rules of its own; when `permission.skill` conflicts with \
         the generated skill rules; and when the default or `mcps` grants come after your deny. \
         Each finding gives a workaround. `omos install --replace-plugin` avoids all of these \
         cases.";
}

/// Runs the checks of this module. Only that of `permission.skill` also applies without the plugin.
pub(crate) fn check_plugin_bugs(context: &CheckContext, findings: &mut Findings) {
    for entry in &context.team_entries {
        findings.extend(check_skill_rule(context, entry));
    }
    if !context.resolution.loader().has_permission_merge_bugs() {
        return;
    }

    check_shorthand_merges(context, findings);
    for entry in &context.team_entries {
        findings.extend(check_council_permission(entry));
        check_default_grants(context, entry, findings);
    }
    if context.inventory.version.replaces_plugin_agent_rules() {
        for entry in context.active_entries() {
            findings.extend(check_host_entry_conflict(context, entry));
        }
    }
    findings.merge_repeats(|findings| check_server_grants(context, findings));
}

/// Returns `key` from `entry`, or else from the agent's merged config under the selected preset.
fn find_effective_field<'a>(
    context: &CheckContext<'a>,
    entry: &TeamEntry<'a>,
    key: &str,
) -> Option<&'a Node> {
    entry.node.get(key).or_else(|| {
        context
            .find_merged_agent(entry.canonical_name())?
            .node
            .get(key)
    })
}

/// Reports a `permission.skill` that a `skills` list overrides, or that the plugin discards.
fn check_skill_rule(context: &CheckContext, entry: &TeamEntry) -> Option<Diagnostic> {
    let rule = entry.node.get_path(&["permission", "skill"])?;
    let name = entry.name;

    if let Some(list) = find_effective_field(context, entry, "skills") {
        let check = if context.is_plugin_mode() {
            &FAILS_OPEN
        } else {
            &codes::IGNORED_SETTING
        };
        let message = format!("the `skills` list of `{name}` overrides its `permission.skill`");
        return Some(
            check
                .report_at(rule.key_origin(), message)
                .with_related(list.key_origin(), "this list")
                .with_help("use the list alone, with `!name` for a deny"),
        );
    }

    if !context.is_plugin_mode() || !is_restrictive_effect(rule) {
        return None;
    }
    let message = format!("the plugin discards the `skill` rule of `{name}`");
    Some(
        FAILS_OPEN
            .report_at(rule.key_origin(), message)
            .with_help("write `\"skills\": []` to deny every skill"),
    )
}

/// Reports restrictions that are lost where a shorthand such as `"permission": "deny"` meets
/// another layer's rules.
fn check_shorthand_merges(context: &CheckContext, findings: &mut Findings) {
    let mut blocks = IndexMap::<(&str, Option<&str>), Vec<&Node>>::new();
    let mut agents_with_shorthand = HashSet::new();
    for entry in &context.team_entries {
        let block = entry.node.get("permission");
        blocks
            .entry((entry.canonical_name(), entry.preset))
            .or_default()
            .extend(block);
        if block.and_then(Node::as_str).is_some() {
            agents_with_shorthand.insert(entry.canonical_name());
        }
    }

    for (&(agent, preset), preset_blocks) in &blocks {
        if !agents_with_shorthand.contains(agent) {
            continue;
        }
        // A preset's blocks are merged over its nearest ancestor's, and under the root entry's.
        let mut layers = preset_blocks.clone();
        if let Some(preset) = preset {
            let mut ancestors = context
                .resolution
                .config
                .list_extends_chain(preset)
                .into_iter()
                .skip(1);
            if let Some(inherited) =
                ancestors.find_map(|name| blocks.get(&(agent, Some(name)))?.last())
            {
                layers.insert(0, inherited);
            }
            layers.extend(
                blocks
                    .get(&(agent, None))
                    .and_then(|root_blocks| root_blocks.first()),
            );
        }

        for pair in layers.windows(2) {
            findings.extend(check_shorthand_merge(agent, pair[0], pair[1]));
        }
    }
}

/// Reports a restriction in the block `lower` that is lost when `upper` replaces it.
fn check_shorthand_merge(agent: &str, lower: &Node, upper: &Node) -> Option<Diagnostic> {
    let loses_restriction = match (Effect::from_node(lower), Effect::from_node(upper)) {
        (Some(effect), None) => effect > Effect::Allow && upper.get("*").is_none(),
        (None, Some(effect)) => permission::parse_rules(lower)
            .iter()
            .any(|rule| rule.effect > effect),
        _ => false,
    };
    if !loses_restriction {
        return None;
    }

    let message =
        format!("the plugin replaces the `permission` of `{agent}` here instead of merging it");
    Some(
        FAILS_OPEN
            .report_at(upper.key_origin(), message)
            .with_related(lower.key_origin(), "this is dropped")
            .with_help("write the shorthand string as an object, such as { \"*\": \"deny\" }"),
    )
}

/// Reports the restrictions of `entry` that are dropped because OpenCode's config has the same
/// agent.
fn check_host_entry_conflict(context: &CheckContext, entry: &TeamEntry) -> Option<Diagnostic> {
    let name = entry.canonical_name();
    let host_entry = context.iter_host_entries(name).next_back()?;
    if host_entry.fields.contains_key("disable") {
        return None;
    }

    let key = if entry.node.get("permission").is_some_and(has_restriction) {
        "permission"
    } else if !entry.node.get("skills")?.string_items().eq(["*"])
        && !host_entry.permissions.is_empty()
    {
        "skills"
    } else {
        return None;
    };
    let message = format!(
        "the plugin drops the `{key}` of `{name}`, because OpenCode's config has an entry for it"
    );
    let help = "keep the agent's rules together: move them into that entry, or delete the entry";
    Some(
        FAILS_OPEN
            .report_at(entry.node.get(key)?.key_origin(), message)
            .with_related(host_entry.raw.key_origin(), "this entry")
            .with_help(help),
    )
}

/// Reports a `permission` of `council` or `councillor` that does not deny all other tools.
fn check_council_permission(entry: &TeamEntry) -> Option<Diagnostic> {
    let block = entry.node.get("permission")?;
    let denies_by_default =
        Effect::from_node(block.get("*").unwrap_or(block)) == Some(Effect::Deny);
    if denies_by_default || !["council", "councillor"].contains(&entry.name) {
        return None;
    }

    let message = format!(
        "with a `permission` of its own, `{}` loses its built-in deny of all tools",
        entry.name
    );
    Some(
        FAILS_OPEN
            .report_at(block.key_origin(), message)
            .with_help("start it with \"*\": \"deny\""),
    )
}

/// Reports a restrictive `"*"` in `entry` that the agent's default `skills` or `mcps` override.
fn check_default_grants(context: &CheckContext, entry: &TeamEntry, findings: &mut Findings) {
    let Some(wildcard) = entry.node.get_path(&["permission", "*"]) else {
        return;
    };
    if !is_restrictive_effect(wildcard) {
        return;
    }

    let default_lists: &[&str] = match entry.canonical_name() {
        "orchestrator" => &["skills", "mcps"],
        "explorer" => &["mcps"],
        "oracle" => &["skills"],
        _ => &[],
    };
    for list in default_lists {
        if find_effective_field(context, entry, list).is_none() {
            let message = format!(
                "the plugin grants `{}` its default `{list}` after this rule",
                entry.name
            );
            findings.add(
                FAILS_OPEN
                    .report_at(wildcard.key_origin(), message)
                    .with_help(format!("add `\"{list}\": []`")),
            );
        }
    }
}

/// Reports restrictions on single MCP tools that the generated allow for their server overrides.
fn check_server_grants(context: &CheckContext, findings: &mut Findings) {
    let top_level_restrictions: Vec<_> = context
        .inventory
        .top_level_rules
        .iter()
        .filter(|rule| is_mcp_tool_restriction(rule))
        .collect();
    let servers = context.resolution.mcp_servers();

    for member in context.resolution.team.members.values() {
        let block = member.config.permission.as_ref();
        let member_rules = block.map(permission::parse_rules).unwrap_or_default();
        let mut restrictions = top_level_restrictions.clone();
        restrictions.extend(
            member_rules
                .iter()
                .filter(|rule| is_mcp_tool_restriction(rule)),
        );
        if restrictions.is_empty() {
            continue;
        }

        for server in servers
            .keys()
            .filter(|server| member.selects_server(server))
        {
            // An explicit rule for the server sets the position of its grant.
            if block.is_none_or(|block| block.get(&build_tool_pattern(server)).is_none()) {
                findings.extend(
                    restrictions
                        .iter()
                        .filter_map(|rule| check_server_grant(&member.name, server, rule)),
                );
            }
        }
    }
}

/// Reports `rule` if the grant of `server` to `agent` overrides it.
fn check_server_grant(agent: &str, server: &str, rule: &Rule) -> Option<Diagnostic> {
    let tools = build_tool_pattern(server);
    if rule.action == tools || !permission::covers_pattern(&tools, &rule.action) {
        return None;
    }

    let message = format!("the plugin's grant of `{server}` to `{agent}` overrides `{rule}`");
    let help =
        format!("in the agent's `permission`, write \"{tools}\": \"allow\" and this rule after it");
    Some(FAILS_OPEN.report_at(&rule.origin, message).with_help(help))
}

fn is_mcp_tool_restriction(rule: &Rule) -> bool {
    rule.effect > Effect::Allow && rule.action.contains('_') && !ACTIONS.contains(&&*rule.action)
}
