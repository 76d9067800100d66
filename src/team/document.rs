//! Renders the team as an `opencode.json` document.
//!
//! This is separate from [`Team::build`] because it is much slower, and many commands do not need
//! it.

use super::member::{DisabledReason, ExternalAgent, Member, Role};
use super::permissions::PermissionBuilder;
use super::policies::build_statements;
use super::profile_rules::ProfileLimits;
use super::prompts::{build_description, build_prompt_parts, join_prompt_parts};
use super::{COUNCIL, COUNCILLOR, REPLACED_HOST_AGENTS, Team, TeamInputs};
use crate::config::model::TeamValues;
use crate::host::SCHEMA_URL;
use crate::permission;
use crate::syntax::{Node, Object, Origin};

/// OpenCode's own primary agents, to which profiles also apply.
const HOST_PRIMARY_AGENTS: [&str; 2] = ["build", "plan"];

/// Returns the document of `team`, which was built from `inputs`.
pub(crate) fn build_document(team: &Team, inputs: &TeamInputs) -> Node {
    let mut document = Node::from_entries([("$schema", Node::built_in(SCHEMA_URL))]);
    if team.is_disabled {
        return document;
    }

    if let Some(name) = &team.default_agent {
        document.insert("default_agent", name.clone());
    }
    document.insert("agent", Node::built_in(build_agent_entries(team, inputs)));
    if !team.servers().is_empty() {
        document.insert("mcp", Node::built_in(team.servers().clone()));
    }
    let statements = build_statements(inputs);
    if !statements.is_empty() {
        document.insert("policies", Node::built_in(statements));
    }
    document
}

fn build_agent_entries(team: &Team, inputs: &TeamInputs) -> Object {
    let profile_limits = ProfileLimits::new(inputs);
    let permissions = PermissionBuilder::new(team, inputs, &profile_limits);
    let mut entries = Object::new();
    for member in team.members.values() {
        let prompt = join_prompt_parts(&build_prompt_parts(member, team, inputs));
        let permission = permissions.build_permission(member);
        let mut entry = build_member_entry(member, &inputs.config.values, permission, prompt);
        if member.role == Role::External {
            remove_default_fields(&mut entry, member);
        }

        // OpenCode has no display names, so the entry is duplicated and the original is hidden.
        if let Some(display_name) = &member.display_name
            && let Some(setting) = &member.config.display_name
        {
            entries.insert(display_name.clone(), entry.clone());
            entry.insert("hidden", setting.node.with_value(true));
        }
        entries.insert(member.name.clone(), entry);
    }

    for agent in &team.disabled_agents {
        if agent.reason == DisabledReason::Listed
            && inputs.external_agents.get(&agent.name) == Some(&ExternalAgent::PackEntry)
        {
            entries.insert(
                agent.name.clone(),
                Node::from_entries([("disable", Node::new(true, agent.origin.clone()))]),
            );
        }
    }
    add_host_agent_entries(&mut entries, inputs, &profile_limits);
    entries
}

/// Removes from `entry` the fields that the config of the external agent `member` does not set.
fn remove_default_fields(entry: &mut Node, member: &Member) {
    entry.remove("prompt");
    if member.config.description.is_none() {
        entry.remove("description");
    }
    if member.config.primary.is_none() {
        entry.remove("mode");
    }
}

/// Adds the entries that disable OpenCode's own subagents, and those that apply `profile_limits` to
/// its primary agents. Existing `entries` are not replaced.
fn add_host_agent_entries(
    entries: &mut Object,
    inputs: &TeamInputs,
    profile_limits: &ProfileLimits,
) {
    let config = inputs.config;
    let replaces_subagents =
        config.loader.replaces_host_subagents() && config.values.replace_built_in_subagents;
    for name in REPLACED_HOST_AGENTS {
        if replaces_subagents && !inputs.host.has_agent_entry(name) {
            let flag = Node::new(
                true,
                Origin::BuiltIn(DisabledReason::ReplacedByTeam.as_str()),
            );
            entries
                .entry(name.into())
                .or_insert(Node::from_entries([("disable", flag)]));
        }
    }

    let deny_rules = profile_limits.collect_deny_rules();
    if deny_rules.is_empty() {
        return;
    }
    for name in HOST_PRIMARY_AGENTS {
        if inputs
            .host_agents
            .get(name)
            .is_some_and(|agent| agent.is_enabled())
        {
            entries.entry(name.into()).or_insert(Node::from_entries([
                ("mode", Node::built_in("primary")),
                ("permission", permission::build_permission_node(&deny_rules)),
            ]));
        }
    }
}

fn build_member_entry(
    member: &Member,
    values: &TeamValues,
    permission: Option<Node>,
    prompt: Node,
) -> Node {
    let config = &member.config;
    let description = match &config.description {
        Some(description) => description.node.clone(),
        None => Node::built_in(build_description(member)),
    };
    let fields = [
        ("mode", Some(build_mode_field(member))),
        ("description", Some(description)),
        ("model", member.model.id.clone()),
        ("variant", member.model.variant.clone()),
        (
            "temperature",
            config.temperature.as_ref().map(|value| value.node.clone()),
        ),
        (
            "options",
            config
                .options
                .clone()
                .filter(|options| !options.is_empty_object()),
        ),
        ("color", find_color(member, values)),
        (
            "hidden",
            member.is_councillor().then(|| Node::built_in(true)),
        ),
        ("permission", permission),
        ("prompt", Some(prompt)),
    ];
    let present_fields: Object = fields
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect();
    config.node.with_value(present_fields)
}

/// Returns the `mode` field, whose origin is the `primary` setting if that determines it.
fn build_mode_field(member: &Member) -> Node {
    let mode = if member.is_primary() {
        "primary"
    } else if member.is_built_in(COUNCIL) && member.loader.makes_council_selectable() {
        "all"
    } else {
        "subagent"
    };
    match &member.config.primary {
        Some(flag) if member.role == Role::Custom => flag.node.with_value(mode),
        _ => Node::built_in(mode),
    }
}

/// Returns the member's `color`. Council members have that of `councillor`, or else of `council`.
fn find_color(member: &Member, values: &TeamValues) -> Option<Node> {
    let color = if member.role == Role::CouncilMember {
        [COUNCILLOR, COUNCIL]
            .into_iter()
            .find_map(|name| values.agents.get(name)?.color.as_ref())
    } else {
        member.config.color.as_ref()
    };
    color.map(|color| color.node.clone())
}
