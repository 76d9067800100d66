//! How the oh-my-opencode-slim plugin merges the user's `opencode.json` entries into its agents.

use super::entry::AgentEntry;
use super::layering::flatten_permissions;
use super::{Agent, Version};
use crate::permission;
use crate::syntax::Node;

/// How the model in the team's config interacts with a model in the user's entries.
pub(crate) enum ModelPolicy {
    /// The agent has no model and no variant, whatever the user's entries set.
    Strip,
    /// The agent has no model, but keeps its variant.
    Inherit,
    /// The user's model applies. If `has_agent_variant` is false, the generated variant is inline
    /// in the replaced model, and is dropped with it.
    Override { has_agent_variant: bool },
}

/// Returns the agent `name` that results from merging `user_entries` over `plugin_entry`.
pub(crate) fn merge_plugin_agent(
    name: &str,
    plugin_entry: &Node,
    user_entries: &[AgentEntry],
    model_policy: ModelPolicy,
    version: Version,
) -> Agent {
    let mut fields = plugin_entry.clone();
    let rules = fields
        .remove("permission")
        .unwrap_or_else(Node::empty_object);
    for (field, value) in user_entries.iter().flat_map(|entry| &entry.fields) {
        match fields.get_mut(field) {
            Some(existing) => existing.override_with(value.clone()),
            None => fields.insert(field, value.clone()),
        }
    }

    let is_model_replaced = fields.get("model") != plugin_entry.get("model");
    let has_user_variant = user_entries
        .iter()
        .any(|entry| entry.fields.contains_key("variant"));
    let removed_fields: &[&str] = match model_policy {
        ModelPolicy::Strip => &["model", "variant"],
        ModelPolicy::Inherit => &["model"],
        ModelPolicy::Override {
            has_agent_variant: false,
        } if is_model_replaced && !has_user_variant => &["variant"],
        ModelPolicy::Override { .. } => &[],
    };
    for field in removed_fields {
        fields.remove(field);
    }

    let mut agent = Agent {
        fields,
        ..Agent::new(name, version)
    };
    let user_layers = user_entries
        .iter()
        .flat_map(|entry| entry.permissions.clone());
    set_permission_layers(&mut agent, rules, user_layers.collect(), version);
    agent
}

/// Sets the layers of `agent` to the plugin's `rules` combined with `user_layers`.
fn set_permission_layers(
    agent: &mut Agent,
    mut rules: Node,
    user_layers: Vec<Node>,
    version: Version,
) {
    if version.appends_config_to_plugin_rules() {
        agent.permissions = [vec![rules], user_layers].concat();
        agent.leading_layer_count = 1;
        return;
    }

    let user_rules = flatten_permissions(version, &user_layers);
    if !user_rules.is_empty_object() {
        rules = permission::merge_layer(rules, user_rules);
    }
    agent.permissions = vec![rules];
}
