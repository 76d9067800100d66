//! Renders `explain --json`.

use serde_json::{Map, Value, json};

use super::labels::{format_mode, format_plugin_version};
use crate::fs::OverlayFs;
use crate::ops::explain::{AgentDetails, AgentInspector};
use crate::permission::Rule;
use crate::resolve::{DisabledAgentRef, Resolution, ResolvedField, SourcedValue};
use crate::syntax::Origin;

pub(super) fn render_team_json(files: &OverlayFs, resolution: &Resolution) -> Value {
    let inspector = AgentInspector::new(files, resolution);
    let mut agents = Map::new();
    for agent in resolution
        .agents()
        .values()
        .filter(|agent| agent.is_enabled())
    {
        let details = inspector.inspect_agent(agent);
        agents.insert(agent.name.clone(), render_agent_json(resolution, &details));
    }

    let profiles = resolution.settings.profiles.iter();
    let profiles: Value = profiles
        .map(|profile| add_location(json!({ "name": profile.name }), &profile.selected_by))
        .collect();
    let layers = resolution
        .config
        .layers
        .iter()
        .chain(&resolution.settings.layers);
    let layers: Value = layers
        .map(|layer| {
            json!({
                "file": layer.path.to_string_lossy(),
                "loaded": layer.value.is_some(),
            })
        })
        .collect();
    let disabled_agents: Value = resolution
        .list_disabled_agents()
        .iter()
        .map(render_disabled_agent_json)
        .collect();

    json!({
        "mode": format_mode(resolution.mode),
        "host": resolution.version.to_string(),
        "hostVersion": resolution.version.number(),
        "pluginVersion": format_plugin_version(resolution),
        "preset": resolution.preset().and_then(|name| name.as_str()),
        "profiles": profiles,
        "defaultAgent": resolution.default_agent().and_then(|name| name.as_str()),
        "layers": layers,
        "agents": agents,
        "off": disabled_agents,
        "disabledServers": render_disabled_servers_json(resolution),
        "policies": render_policies_json(resolution),
    })
}

fn render_disabled_servers_json(resolution: &Resolution) -> Value {
    let servers = resolution.list_disabled_servers().into_iter();
    servers
        .map(|server| {
            let fields = json!({ "name": server.name, "reason": server.reason });
            add_location(fields, &server.origin)
        })
        .collect()
}

fn render_policies_json(resolution: &Resolution) -> Value {
    let policies = resolution.host.collect_policies();
    let statements = policies.statements().iter();
    statements
        .map(|statement| render_rule_json(resolution, statement))
        .collect()
}

pub(super) fn render_agent_with_prompt_json(
    resolution: &Resolution,
    details: &AgentDetails,
) -> Value {
    let mut document = render_agent_json(resolution, details);
    document["prompt"]["text"] = json!(details.agent.prompt().map(|prompt| prompt.to_json()));
    document
}

pub(super) fn render_disabled_agent_json(state: &DisabledAgentRef) -> Value {
    let agent = json!({ "name": state.name, "enabled": false, "reason": state.reason.as_str() });
    add_location(agent, state.origin)
}

pub(crate) fn render_rule_json(resolution: &Resolution, rule: &Rule) -> Value {
    let fields = json!({
        "action": rule.action,
        "pattern": rule.pattern,
        "effect": rule.effect.name(),
        "reason": resolution.describe_source(&rule.origin),
    });
    add_location(fields, &rule.origin)
}

fn render_agent_json(resolution: &Resolution, details: &AgentDetails) -> Value {
    let fallbacks = details.fallbacks.iter();
    let fallbacks: Value = fallbacks
        .map(|model| json!({ "id": model.id, "variant": model.variant }))
        .collect();
    let fields: Value = details
        .fields
        .iter()
        .map(|field| (field.name, render_field_json(field)))
        .collect();
    let rules: Value = details
        .rules
        .iter()
        .map(|rule| render_rule_json(resolution, rule))
        .collect();
    let mut runtime_settings = Vec::new();
    for (key, value) in &details.runtime_settings {
        let setting = json!({ "key": key, "value": value.to_json() });
        runtime_settings.push(add_location(setting, &value.origin));
    }

    let agent = details.agent;
    let skills_key = if details.skills.is_inverted {
        "allBut"
    } else {
        "only"
    };
    json!({
        "name": agent.name,
        "enabled": true,
        "mode": Some(agent.mode()).filter(|mode| !mode.is_empty()),
        "model": agent.model(),
        "variant": agent.variant(),
        "fallbacks": fallbacks,
        "skills": { skills_key: details.skills.names },
        "mcps": details.mcp_servers,
        "fields": fields,
        "runtime": runtime_settings,
        "rules": rules,
        "prompt": render_prompt_size_json(details),
    })
}

fn render_prompt_size_json(details: &AgentDetails) -> Value {
    let mut parts = Vec::new();
    for section in &details.prompt_sections {
        let part = json!({ "label": section.label, "bytes": section.byte_count });
        parts.push(add_location(
            part,
            section.origin.as_ref().unwrap_or(&Origin::DEFAULT),
        ));
    }
    json!({ "parts": parts, "estimatedTokens": details.estimate_prompt_tokens() })
}

fn render_field_json(field: &ResolvedField) -> Value {
    let mut document = render_sourced_value_json(&field.effective);
    document["beat"] = field
        .overridden
        .iter()
        .map(render_sourced_value_json)
        .collect();
    document
}

fn render_sourced_value_json(sourced: &SourcedValue) -> Value {
    let fields = json!({ "value": sourced.value.to_json(), "reason": sourced.reason });
    add_location(fields, &sourced.value.origin)
}

/// Adds the `file` and `line` of `origin` to `object`. Both are null if `origin` is not in a file.
fn add_location(mut object: Value, origin: &Origin) -> Value {
    object["file"] = json!(origin.span().map(|span| span.path().display().to_string()));
    object["line"] = json!(origin.span().map(|span| span.line()));
    object
}
