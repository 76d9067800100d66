//! Translates config from OpenCode v2's syntax to v1's, which both versions read.

use crate::host::entry::AgentEntry;
use crate::host::{Version, canonicalize_rules, combine_permission_layers};
use crate::permission;
use crate::syntax::{Node, Text};

/// Returns v1's spelling of the top-level `key`.
pub(super) fn translate_key(key: &str) -> &str {
    match key {
        "commands" => "command",
        "plugins" => "plugin",
        _ => key,
    }
}

/// Returns the fields of `agent` in v1's syntax. An agent that is already in it is unchanged.
pub(super) fn translate_agent(agent: &AgentEntry) -> Node {
    let is_in_v1_section = agent.file.root.get_path(&["agent", agent.name]) == Some(agent.raw);
    let v2_permissions = agent.raw.get("permissions");
    if is_in_v1_section && v2_permissions.is_none() {
        return agent.raw.clone();
    }

    let mut fields = agent.raw.with_value(agent.fields.clone());
    if !is_in_v1_section {
        restore_model_placeholders(&mut fields, agent.raw);
    }

    let permission_layers: Vec<_> = agent
        .permissions
        .iter()
        .chain(v2_permissions)
        .cloned()
        .collect();
    let rules = canonicalize_rules(combine_permission_layers(Version::V2, &permission_layers));
    let permission = permission::build_permission_node(&rules);
    if !permission.is_empty_object() {
        fields.insert("permission", permission);
    }
    fields
}

/// Sets `model` and `variant` in `fields` again from `raw_agent` if its model has an `{env:X}`,
/// which was expanded when the model was first split into those two fields.
fn restore_model_placeholders(fields: &mut Node, raw_agent: &Node) {
    let Some(raw_model) = raw_agent.get("model") else {
        return;
    };
    let Some(model) =
        UnexpandedModel::from_node(raw_model).filter(UnexpandedModel::has_placeholders)
    else {
        return;
    };

    fields.insert("model", raw_model.with_value(model.id));
    if let Some(variant) = model.variant {
        fields.insert("variant", raw_model.with_value(variant));
    } else if let Some(variant) = raw_agent.get("variant") {
        fields.insert("variant", variant.clone());
    } else {
        fields.remove("variant");
    }
}

/// A model reference whose `{env:X}` placeholders are intact.
struct UnexpandedModel {
    id: Text,
    variant: Option<Text>,
}

impl UnexpandedModel {
    /// Parses `provider/model#variant` or `{providerID, model, variant}`.
    fn from_node(node: &Node) -> Option<Self> {
        if let Some(text) = node.as_text() {
            return Some(match text.split_once('#') {
                Some((id, variant)) => Self {
                    id,
                    variant: Some(variant),
                },
                None => Self {
                    id: text.clone(),
                    variant: None,
                },
            });
        }

        let mut id = node.get("providerID")?.as_text()?.clone();
        id.push_str("/");
        id.push_text(node.get("model")?.as_text()?);
        let variant = node.get("variant").and_then(Node::as_text).cloned();
        Some(Self { id, variant })
    }

    fn has_placeholders(&self) -> bool {
        let mut texts = [&self.id].into_iter().chain(&self.variant);
        texts.any(|text| !text.placeholders().is_empty())
    }
}

/// Returns `server` with v2's `disabled` replaced by `enabled`.
pub(super) fn translate_mcp_server(server: &Node) -> Node {
    let mut server = server.clone();
    if let Some(disabled) = server.remove("disabled") {
        let is_enabled = disabled.as_bool() != Some(true);
        server.insert("enabled", disabled.with_value(is_enabled));
    }
    server
}

/// Converts v2's `{package, options}` to v1's `[package, options]`, or to `package` alone. Any
/// other `item` is unchanged.
pub(super) fn translate_list_item(item: &Node) -> Node {
    match (item.get("package"), item.get("options")) {
        (Some(package), Some(options)) => item.with_value(vec![package.clone(), options.clone()]),
        (Some(package), None) => package.clone(),
        (None, _) => item.clone(),
    }
}
