//! Checks the settings that refer to an agent by name.

use super::MAY_PROVIDE_LABEL;
use super::grants::{WRONG_LIST, describe_server_disabling};
use crate::config::agents::{list_aliases, resolve_alias};
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::{find_literal, get_literal, has_wildcard, iter_literals};
use crate::host::{Agent, BUILT_IN_AGENTS, is_built_in_primary, is_slim_plugin_specifier};
use crate::permission::Effect;
use crate::resolve::DisabledAgentRef;
use crate::syntax::{Node, Origin};
use crate::team::{DisabledReason, REPLACED_HOST_AGENTS};

declare_checks! {
    UNKNOWN_AGENT = Warning "unknown-agent",
        "A name refers to no usable agent",
        "The check covers a command's `agent`, `default_agent`, `permission.task`, `subagents`, \
         `disabled_agents` and `omos.jsonc`. If `default_agent` is missing or a subagent, \
         `opencode run` fails on v1, which is an error, and v2 falls back to `build`. Agents that \
         other plugins add are not visible to omos, so it is a note when a registered plugin is \
         likely to provide the name.";
}

/// Checks the agents named by commands, `default_agent`, `disabled_agents`, `omos.jsonc` and rules.
pub(crate) fn check_agent_references(context: &CheckContext, findings: &mut Findings) {
    if !context.has_parsed_all_files() {
        findings.skip_check(
            &UNKNOWN_AGENT,
            "a file that may define agents does not load",
        );
        return;
    }

    for command in &context.inventory.commands {
        if let Some(node) = command.fields.get("agent")
            && let Some(name) = get_literal(node)
            && let Some(diagnostic) = check_agent_can_run(context, name, node)
        {
            let consequence = format!("the command `{}` fails", command.name);
            findings.add_typo(diagnostic.with_consequence(consequence), name);
        }
    }
    if let Some(node) = context.inventory.host.default_agent() {
        check_default_agent(context, node, findings);
    }
    for (name, item) in context
        .iter_raw_values("disabled_agents")
        .flat_map(iter_literals)
    {
        check_disabled_agent(context, name, item, findings);
    }

    let runtime_settings = context
        .resolution
        .settings
        .layers
        .iter()
        .filter_map(|layer| layer.raw_root()?.get("agents"));
    let delegation_rules = context
        .permission_blocks()
        .flat_map(|block| [block.get("task"), block.get("subagent")])
        .flatten();
    findings.merge_repeats(|findings| {
        for map in runtime_settings.chain(delegation_rules) {
            check_keys_are_agents(context, map, findings);
        }
        let subagent_lists = context
            .team_entries
            .iter()
            .filter_map(|entry| entry.node.get("subagents"));
        for (name, item) in subagent_lists.flat_map(iter_literals) {
            if !has_wildcard(name) && !name.starts_with('!') {
                findings.extend(check_agent_exists(
                    context,
                    resolve_alias(name),
                    &item.origin,
                ));
            }
        }
    });
}

/// Reports `name`, which is written at `origin`, if no agent has it.
fn check_agent_exists(context: &CheckContext, name: &str, origin: &Origin) -> Option<Diagnostic> {
    if context.agent_names.contains(name) {
        return None;
    }

    let mut diagnostic =
        UNKNOWN_AGENT.report_at(origin, format!("there is no agent called `{name}`"));
    let canonical_name = resolve_alias(name);
    if canonical_name != name {
        diagnostic.suggestion = Some(canonical_name.to_owned());
        return Some(diagnostic.with_help(format!("it is now `{canonical_name}`")));
    }

    let known_names = context.agent_names.iter().map(String::as_str);
    diagnostic = diagnostic.with_suggestion(
        name,
        known_names,
        "define it, or use a name that `omos explain` lists",
    );
    if diagnostic.suggestion.is_none()
        && let Some(plugin) = context.find_providing_plugin(name)
    {
        diagnostic = diagnostic
            .with_severity(Severity::Note)
            .with_related(&plugin.origin, MAY_PROVIDE_LABEL);
    }
    Some(diagnostic)
}

/// Reports the agent `name`, which `node` asks to start, if it is unknown or disabled.
fn check_agent_can_run(context: &CheckContext, name: &str, node: &Node) -> Option<Diagnostic> {
    if let Some(diagnostic) = check_agent_exists(context, name, &node.origin) {
        return Some(diagnostic);
    }
    if is_agent_enabled(context, name) {
        return None;
    }

    // Until the team is written, it does not disable OpenCode's own subagents.
    let resolution = context.resolution;
    let DisabledAgentRef { reason, origin, .. } = resolution
        .list_disabled_agents()
        .into_iter()
        .find(|agent| agent.name == name)?;
    if !resolution.has_generated_output() && reason == DisabledReason::ReplacedByTeam {
        return None;
    }
    let mut diagnostic = UNKNOWN_AGENT
        .report_at(
            &node.origin,
            format!("the agent `{name}` is disabled: {reason}"),
        )
        .with_help("enable it, or name another agent");
    if origin.span().is_some() {
        diagnostic = diagnostic.with_related(origin, "because of this");
    }
    Some(diagnostic)
}

fn is_agent_enabled(context: &CheckContext, name: &str) -> bool {
    // Only a user-defined entry can disable a team member, so without one no agent has to be built.
    let is_member =
        context.resolution.team.members.contains_key(name) && !REPLACED_HOST_AGENTS.contains(&name);
    if is_member
        && !list_aliases(name)
            .chain([name])
            .any(|name| context.has_host_entry(name))
    {
        return true;
    }
    context
        .resolution
        .agents()
        .get(name)
        .is_some_and(Agent::is_enabled)
}

fn is_subagent(context: &CheckContext, name: &str) -> bool {
    context
        .resolution
        .agents()
        .get(name)
        .is_some_and(Agent::is_subagent)
}

/// Reports `node`, the value of `default_agent`, if it names no enabled primary agent.
fn check_default_agent(context: &CheckContext, node: &Node, findings: &mut Findings) {
    let Some(name) = get_literal(node) else {
        return;
    };
    let mut diagnostic = if let Some(diagnostic) = check_agent_can_run(context, name, node) {
        diagnostic
    } else if context.resolution.team.find_member(name).is_none() && is_subagent(context, name) {
        // The resolver reports the team's own subagents.
        UNKNOWN_AGENT
            .report_at(
                &node.origin,
                format!("`default_agent` names the subagent `{name}`"),
            )
            .with_help("name a primary agent, or give this one `\"mode\": \"all\"`")
    } else {
        return;
    };

    let inventory = &context.inventory;
    diagnostic = if !inventory.version.fails_on_invalid_default_agent() {
        diagnostic.with_consequence("sessions start with `build`")
    } else if inventory
        .host
        .plugin_entries()
        .any(|(plugin, _)| !is_slim_plugin_specifier(plugin))
    {
        diagnostic.with_consequence("`opencode run` fails, unless a plugin provides it")
    } else {
        diagnostic
            .with_severity(Severity::Error)
            .with_consequence("`opencode run` fails")
    };
    findings.add_typo(diagnostic, name);
}

/// Reports `item`, the `name` in a `disabled_agents` list, if it disables nothing.
fn check_disabled_agent(context: &CheckContext, name: &str, item: &Node, findings: &mut Findings) {
    if !context.agent_names.contains(name) && context.resolution.mcp_servers().contains_key(name) {
        findings.add(
            WRONG_LIST
                .report_at(
                    &item.origin,
                    format!("`{name}` is an MCP server, not an agent"),
                )
                .with_help(describe_server_disabling(context)),
        );
    } else if let Some(diagnostic) = check_agent_exists(context, resolve_alias(name), &item.origin)
    {
        let is_suggestion_listed = diagnostic.suggestion.as_deref().is_some_and(|suggestion| {
            context
                .iter_raw_values("disabled_agents")
                .any(|list| find_literal(list, suggestion).is_some())
        });
        findings.add_typo_if(
            !is_suggestion_listed,
            diagnostic.with_consequence("nothing is disabled"),
            name,
        );
    } else if BUILT_IN_AGENTS
        .iter()
        .any(|(built_in_name, ..)| *built_in_name == name)
        && !["explore", "general"].contains(&name)
        && !context.team_entries.iter().any(|entry| entry.name == name)
    {
        let message = format!("`disabled_agents` cannot disable OpenCode's `{name}`");
        findings.add(
            codes::IGNORED_SETTING
                .report_at(&item.origin, message)
                .with_help(format!("set `agent.{name}.disable` in opencode.jsonc")),
        );
    }
}

/// Reports each key of `map` that is neither a pattern nor a usable agent.
fn check_keys_are_agents(context: &CheckContext, map: &Node, findings: &mut Findings) {
    for (name, node) in map.entries().filter(|(name, _)| !has_wildcard(name)) {
        findings.extend(check_delegation_target(context, name, node));

        let Some(diagnostic) = check_agent_exists(context, name, &node.key_origin()) else {
            continue;
        };
        let is_new_key = diagnostic
            .suggestion
            .as_deref()
            .is_some_and(|suggestion| map.get(suggestion).is_none());
        let only_tightens = node.is_object() || node.as_str() == Some("deny");
        findings.add_typo_if(
            is_new_key && only_tightens,
            diagnostic.with_consequence("this setting applies to no agent"),
            name,
        );
    }
}

/// Reports a `rule` that permits delegating to the agent `name`, which is primary only because it
/// has no `mode`.
fn check_delegation_target(context: &CheckContext, name: &str, rule: &Node) -> Option<Diagnostic> {
    if !context.inventory.version.defaults_to_primary_mode()
        || Effect::from_node(rule)? == Effect::Deny
        || context.find_host_field(name, "mode").is_some()
    {
        return None;
    }
    let entry = context.iter_host_entries(name).next()?;
    let agent = context.resolution.agents().get(name)?;
    if agent.is_built_in || agent.mode() != "primary" {
        return None;
    }

    let message = format!("on OpenCode v2 nothing can delegate to `{name}`");
    Some(
        codes::IGNORED_SETTING
            .report_at(rule.key_origin(), message)
            .with_related(
                entry.raw.key_origin(),
                "it has no `mode`, so v2 makes it a primary agent",
            )
            .with_help("give it the `mode` \"subagent\" or \"all\""),
    )
}

/// Reports a custom agent with the name of one of OpenCode's primary agents. Custom agents are
/// subagents, so the primary agent is lost.
pub(crate) fn check_replaced_primary_agents(context: &CheckContext, findings: &mut Findings) {
    for &TeamEntry { name, node, .. } in context.active_entries() {
        if is_built_in_primary(name) && is_subagent(context, name) {
            let message =
                format!("this entry turns OpenCode's own `{name}` into a subagent of the team");
            let help =
                format!("choose another name, or set `agent.{name}` in opencode.jsonc instead");
            findings.add(
                codes::INVALID_AGENT_NAME
                    .report_at(node.key_origin(), message)
                    .with_severity(Severity::Warning)
                    .with_help(help),
            );
        }
    }
}
