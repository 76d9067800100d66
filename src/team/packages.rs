//! Turns a marketplace package into a member that has only the capabilities that it declares.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::default_rules::{BUILT_IN_ORIGIN, build_rules};
use super::grants::Baseline;
use super::member::{Member, ModelSource, Role};
use super::names::find_name_problem;
use super::servers::{BUILT_IN_SERVERS, build_tool_pattern};
use super::{EXPLORER, ORCHESTRATOR, READ_ONLY_AGENTS, Team, TeamInputs};
use crate::config::model::AgentConfig;
use crate::diagnostic::{Diagnostic, codes};
use crate::host::canonicalize_action;
use crate::marketplace::{Manifest, ModelPolicy, Routing};
use crate::permission::{self, Effect, Rule, covers_pattern};
use crate::syntax::Node;

/// The tools that a package gets by extending a read-only agent.
const READ_ONLY_ROLE_TOOLS: [&str; 4] = ["read", "glob", "grep", "ast_grep_search"];
const EXTERNAL_DIRECTORY_ACTION: &str = "external_directory";

/// An intact package that the selected preset enables.
#[derive(Clone, Debug)]
pub(crate) struct EnabledPackage {
    /// The item of the preset's list that has the package's ID.
    pub(crate) item: Node,
    pub(crate) manifest: Arc<Manifest>,
}

/// Returns the warning that the package whose ID is `item` has `problem`, a predicate.
pub(crate) fn report_inactive_package(item: &Node, problem: &str, help: &str) -> Diagnostic {
    let id = item.as_str().unwrap_or_default();
    codes::INACTIVE_PACKAGE
        .report_at(&item.origin, format!("the package `{id}` {problem}"))
        .with_consequence("its agent is left out")
        .with_help(help)
}

/// Returns the member for `package`, or the reason why it cannot join `team`.
pub(super) fn build_package_member(
    package: &EnabledPackage,
    team: &Team,
    inputs: &TeamInputs,
) -> Result<Member, Box<Diagnostic>> {
    let manifest = &package.manifest;
    let name = &manifest.agent_name;
    let user_entry = inputs.config.values.agents.get(name);
    let report = |problem: String, help: String| {
        Err(report_inactive_package(&package.item, &problem, &help).into())
    };
    let disable_help = format!("run `omos marketplace disable {}`", manifest.id);

    if is_name_taken(name, team, inputs) {
        return report(
            format!("needs the name `{name}`, which another agent has"),
            format!("rename that agent, or {disable_help}"),
        );
    }
    if extends_read_only_agent(manifest)
        && let Some(tool) = manifest.find_write_tool()
    {
        return report(
            format!("extends a read-only agent, and declares `{tool}`"),
            disable_help,
        );
    }
    if user_entry.is_none_or(|entry| entry.mcp_servers.is_none())
        && let Some(server) =
            list_required_servers(manifest).find(|server| !team.servers.is_enabled(server))
    {
        return report(
            format!("needs the MCP server `{server}`"),
            format!("add that server, or set `agents.{name}.mcps` to those that you have"),
        );
    }

    let entry = build_config_entry(package, user_entry, inputs);
    Ok(Member {
        package: Some(Arc::clone(manifest)),
        ..Member::new(
            name,
            Role::Package,
            &AgentConfig::new(&entry),
            inputs.config.loader,
        )
    })
}

/// Whether `name` belongs to an agent other than a package's. An entry without a prompt in OpenCode's
/// config only overrides fields.
fn is_name_taken(name: &str, team: &Team, inputs: &TeamInputs) -> bool {
    find_name_problem(name).is_some()
        || team.members.contains_key(name)
        || inputs.config.values.acp_agents.contains_key(name)
        || inputs
            .host_agents
            .get(name)
            .is_some_and(|agent| agent.is_built_in || agent.has_non_empty_prompt())
}

fn extends_read_only_agent(manifest: &Manifest) -> bool {
    manifest
        .extended_agent()
        .is_some_and(|name| READ_ONLY_AGENTS.contains(&name))
}

fn list_required_servers(manifest: &Manifest) -> impl Iterator<Item = &str> {
    let inherits_servers = manifest.extended_agent() == Some(EXPLORER);
    let inherited_servers = if inherits_servers {
        &BUILT_IN_SERVERS[..]
    } else {
        &[]
    };
    manifest
        .mcps
        .iter()
        .map(String::as_str)
        .chain(inherited_servers.iter().copied())
        .unique()
}

/// Returns the settings of `package` in the form of a config entry, overridden by `user_entry`.
fn build_config_entry(
    package: &EnabledPackage,
    user_entry: Option<&AgentConfig>,
    inputs: &TeamInputs,
) -> Node {
    let manifest = &package.manifest;
    let mut fields = json!({"description": manifest.description});
    let servers: Vec<_> = list_required_servers(manifest).collect();
    if !servers.is_empty() {
        fields["mcps"] = json!(servers);
    }
    if !manifest.skills.is_empty() {
        fields["skills"] = json!(manifest.skills);
    }
    if let Some(temperature) = manifest.temperature {
        fields["temperature"] = json!(temperature);
    }
    if let Some(color) = &manifest.color {
        fields["color"] = json!(color);
    }
    if let ModelPolicy::Explicit { candidates } = &manifest.model
        && user_entry.is_none_or(|entry| entry.inherit_model_from.is_none())
    {
        fields["model"] = json!(candidates);
    }
    // The plugin does not pass the routing on.
    if inputs.is_native() {
        fields["orchestratorPrompt"] = json!(format_routing(manifest));
    }

    let mut entry = package.item.with_value(fields);
    if let Some(user_entry) = user_entry {
        entry.merge(user_entry.node.clone());
    }
    entry
}

/// Tells the orchestrator when to delegate to the agent of `manifest`.
fn format_routing(manifest: &Manifest) -> String {
    let name = &manifest.agent_name;
    match &manifest.routing {
        Routing::Schema2 {
            description, when, ..
        } => format!("@{name}: {description}\nDelegate when: {when}"),
        Routing::Schema3 {
            lane,
            delegate_when,
            avoid,
            additional_instructions,
            ..
        } => {
            let mut text = format!("@{name}: {lane}");
            for (heading, lines) in [
                ("Delegate when", delegate_when),
                ("Avoid", avoid),
                ("Also", additional_instructions),
            ] {
                if !lines.is_empty() {
                    text += &format!("\n{heading}:\n- {}", lines.join("\n- "));
                }
            }
            text
        }
    }
}

/// Gives each package's member that has no model that of the agent that its manifest names.
pub(super) fn copy_package_models(team: &mut Team) {
    for index in 0..team.members.len() {
        let member = &team.members[index];
        let source_name = member
            .package
            .as_ref()
            .and_then(|manifest| match manifest.model {
                ModelPolicy::Orchestrator {} => Some(ORCHESTRATOR),
                ModelPolicy::Builtin {} => manifest.extended_agent(),
                _ => None,
            });
        if member.model.source == ModelSource::Unset
            && let Some(source_name) = source_name
            && let Some(source) = team
                .members
                .get(source_name)
                .filter(|source| source.model.id.is_some())
        {
            let source_model = source.model.clone();
            let model = &mut team.members[index].model;
            model.id = source_model.id;
            model.variant = model.variant.take().or(source_model.variant);
            model.source = ModelSource::Agent(source_name);
        }
    }
}

/// Returns the actions of the tools that `manifest` declares or inherits.
fn list_granted_actions(manifest: &Manifest) -> Vec<&str> {
    let inherited_tools = if extends_read_only_agent(manifest) {
        &READ_ONLY_ROLE_TOOLS[..]
    } else {
        &[]
    };
    let tools = manifest
        .tools
        .iter()
        .map(String::as_str)
        .chain(inherited_tools.iter().copied());
    tools.map(canonicalize_action).unique().collect()
}

/// Returns the rules that deny everything but the tools of `manifest`, as far as `baseline` allows
/// those.
pub(super) fn build_package_rules(manifest: &Manifest, baseline: &Baseline) -> Vec<Rule> {
    let mut rules = build_rules(&["*"], Effect::Deny);
    for action in list_granted_actions(manifest) {
        rules.extend(baseline.build_grant(action, "*", &BUILT_IN_ORIGIN));
    }
    let user_rules = baseline.rules.iter().filter(|rule| !rule.is_host_default());
    rules.extend(
        user_rules
            .filter(|rule| rule.action == EXTERNAL_DIRECTORY_ACTION)
            .cloned(),
    );
    rules
}

/// Appends the rules in the user's `permission` for `member` to `generated`, without any that would
/// grant a tool that `manifest` does not declare.
pub(super) fn append_user_rules(
    generated: Node,
    member: &Member,
    manifest: &Manifest,
    team: &Team,
) -> Node {
    let Some(user_permission) = &member.config.permission else {
        return generated;
    };
    let selected_servers = team
        .servers
        .names
        .iter()
        .filter(|server| member.selects_server(server));
    let granted_actions: Vec<_> = list_granted_actions(manifest)
        .into_iter()
        .map(str::to_owned)
        .chain(selected_servers.map(|server| build_tool_pattern(server)))
        .collect();

    let mut rules = permission::parse_rules(&generated);
    for rule in permission::parse_rules(user_permission) {
        if rule.effect == Effect::Deny || rule.action == EXTERNAL_DIRECTORY_ACTION {
            rules.push(rule);
            continue;
        }
        for action in &granted_actions {
            if covers_pattern(action, &rule.action) {
                rules.push(rule.clone());
            } else if covers_pattern(&rule.action, action) {
                rules.push(Rule {
                    action: action.clone(),
                    ..rule.clone()
                });
            }
        }
    }
    permission::build_permission_node(&rules)
}
