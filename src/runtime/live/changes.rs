//! Renders the changes that make OpenCode run a resolution, in the syntax of its plugin API.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::bridge::{TeamDiff, TeamDigest, WrittenTeam};
use crate::env::{Env, normalize_path};
use crate::host::entry::AGENT_FIELDS;
use crate::host::{Agent, ModelRef, Version, build_agent_default_rules, build_default_rules};
use crate::permission::Rule;
use crate::resolve::Resolution;
use crate::runtime::team_protocol::TeamChanges;
use crate::syntax::{Node, jsonc};
use crate::team::BUILT_IN_SERVERS;

/// The actions in whose patterns newer v2 releases expand a leading `./`.
const PATH_ACTIONS: [&str; 3] = ["read", "edit", "external_directory"];
/// The color that v2 gives an agent whose `color` is the name of a v1 theme color.
const THEME_COLOR_FALLBACK: &str = "#aaaaaa";

/// The states in which OpenCode may have its config, compared with a resolution.
pub(super) struct LoadedConfig<'a> {
    /// How the resolution differs from the files.
    pub(super) diff: &'a TeamDiff,
    pub(super) written: &'a TeamDigest,
    /// The files when OpenCode started. v1 never reads the user's files again, and v2 does so after
    /// a delay.
    pub(super) initial: &'a TeamDigest,
}

/// Returns the changes after which OpenCode runs `resolution`, whose digest is `desired`, or `None`
/// if it needs none.
pub(super) fn build_changes(
    env: &Env,
    resolution: &Resolution,
    desired: &TeamDigest,
    loaded: &LoadedConfig,
) -> Option<TeamChanges> {
    let LoadedConfig {
        diff,
        written,
        initial,
    } = loaded;
    if diff.is_empty() && written == initial {
        return None;
    }

    let names: BTreeSet<_> = (desired.agents.keys())
        .chain(written.agents.keys())
        .chain(initial.agents.keys())
        .collect();
    let mut agents = IndexMap::new();
    for name in names {
        if diff.agents.contains_key(name) || written.agents.get(name) != initial.agents.get(name) {
            let agent = resolution.agents().get(name);
            let definition = agent
                .filter(|agent| agent.is_enabled())
                .map(|agent| render_agent(env, resolution, agent));
            agents.insert(name.clone(), definition.into());
        }
    }

    let mut servers = IndexMap::new();
    for name in BUILT_IN_SERVERS {
        let is_rewritten = written.servers.contains(name) != initial.servers.contains(name);
        if !diff.servers.contains(&name) && !is_rewritten {
            continue;
        }
        if !desired.servers.contains(name) {
            servers.insert(name, Value::Null);
        } else if resolution.team.servers().contains_key(name) {
            let server = &resolution.mcp_servers()[name];
            servers.insert(name, render_server(env, resolution, server));
        }
    }
    Some(TeamChanges {
        agents,
        default_agent: desired.default_agent.clone(),
        servers,
    })
}

/// Returns the changes after which OpenCode runs the agents of `written`, whose digest is `digest`,
/// although it started with `initial`. It is `None` if `version` reads its files again by itself.
pub(super) fn build_written_changes(
    version: Version,
    written: &WrittenTeam,
    digest: &TeamDigest,
    initial: &TeamDigest,
) -> Option<TeamChanges> {
    if version.reloads_config() || digest == initial {
        return None;
    }
    let mut agents = IndexMap::new();
    for name in initial.agents.keys().chain(written.agents.keys()).unique() {
        if digest.agents.get(name) != initial.agents.get(name) {
            let agent = written.agents.get(name).filter(|agent| agent.is_enabled());
            let definition = agent.map(|agent| render_v1_agent(version, agent));
            agents.insert(name.clone(), definition.into());
        }
    }
    Some(TeamChanges {
        agents,
        default_agent: digest.default_agent.clone(),
        servers: IndexMap::new(),
    })
}

fn render_agent(env: &Env, resolution: &Resolution, agent: &Agent) -> Value {
    if resolution.version.reads_v2_syntax() {
        let entry = agent.to_entry(resolution.version).to_expanded_json();
        render_v2_agent(&entry, agent, &render_v2_rules(env, resolution, agent))
    } else {
        render_v1_agent(resolution.version, agent)
    }
}

/// Returns the entry of `agent` with every field, and with its unknown keys under `options`, to which
/// v1 moves them before it calls a plugin.
fn render_v1_agent(version: Version, agent: &Agent) -> Value {
    let mut entry = agent.to_entry(version).to_expanded_json();
    for (key, value) in agent.fields.entries() {
        if !AGENT_FIELDS.contains(&key) && key != "name" {
            entry["options"][key] = value.to_expanded_json();
        }
    }
    let fields = AGENT_FIELDS.iter();
    fields.map(|&field| (field, entry[field].clone())).collect()
}

fn render_v2_agent(entry: &Value, agent: &Agent, rules: &[Value]) -> Value {
    let mut body = entry["options"].as_object().cloned().unwrap_or_default();
    for field in ["temperature", "top_p"] {
        body.extend(entry.get(field).map(|value| (field.into(), value.clone())));
    }
    if let Some(v2_body) = agent.fields.get_path(&["request", "body"])
        && let Value::Object(fields) = v2_body.to_expanded_json()
    {
        body.extend(fields);
    }

    let model = agent.model().map(|id| ModelRef::new(id, agent.variant()));
    let color = entry["color"].as_str().map(|color| {
        if color.starts_with('#') {
            color
        } else {
            THEME_COLOR_FALLBACK
        }
    });
    json!({
        "fields": {
            "mode": entry["mode"],
            "description": entry["description"],
            "model": model.map(|model| model.to_string()),
            "system": entry["prompt"],
            "color": color,
            "hidden": agent.is_hidden(),
            "steps": entry["steps"],
        },
        "body": body,
        "rules": rules,
    })
}

/// Returns the rules of `agent` that follow OpenCode's own defaults.
fn render_v2_rules(env: &Env, resolution: &Resolution, agent: &Agent) -> Vec<Value> {
    let mut default_count = build_default_rules(resolution.version).len();
    if agent.is_built_in {
        default_count += build_agent_default_rules(resolution.version, &agent.name).len();
    }

    let mut rules = Vec::new();
    for rule in resolution.collect_rules(agent).iter().skip(default_count) {
        rules.push(render_v2_rule(rule, &rule.pattern));
        // A release matches either the literal pattern or its expansion, never both.
        if PATH_ACTIONS.contains(&&*rule.action) && rule.pattern.starts_with("./") {
            let path = normalize_path(&env.cwd.join(Path::new(&*rule.pattern)));
            rules.push(render_v2_rule(rule, &path.to_string_lossy()));
        }
    }
    rules
}

fn render_v2_rule(rule: &Rule, resource: &str) -> Value {
    json!({"action": &*rule.action, "resource": resource, "effect": rule.effect.name()})
}

/// Returns the enabled built-in `server`, with the variables in its headers expanded.
fn render_server(env: &Env, resolution: &Resolution, server: &Node) -> Value {
    let mut definition = server.to_expanded_json();
    let mut headers = Map::new();
    for (name, value) in server.get("headers").into_iter().flat_map(Node::entries) {
        // A generated placeholder has no expansion, unlike one that was read from a file.
        if let (None, Some(text)) = (value.span(), value.as_text()) {
            let expanded = jsonc::expand_variables(&text.to_template(), env);
            headers.insert(name.to_owned(), expanded.as_str().into());
        }
    }
    for (name, value) in headers {
        definition["headers"][name] = value;
    }

    if resolution.version.reads_v2_syntax()
        && let Some(timeout) = definition.get_mut("timeout")
        && timeout.is_number()
    {
        *timeout = json!({"startup": timeout, "catalog": timeout, "execution": timeout});
    }
    definition
}
