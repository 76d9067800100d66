//! Combines the permission rules of OpenCode's config sources, as each version does.

use super::actions::{EDIT_TOOLS, canonicalize_rules};
use super::built_in::build_env_file_rules;
use super::{Host, Version};
use crate::permission::{self, Effect, Rule};
use crate::syntax::{Node, Object};

impl Host {
    /// Returns the top-level rules of all sources, with this version's action names.
    pub(crate) fn collect_top_level_rules(&self) -> Vec<Rule> {
        let roots = self.files.iter().map(|file| &file.root);
        let layers: Vec<_> = if self.version.applies_all_tools_first() {
            let tools = roots.clone().filter_map(|root| root.get("tools"));
            let permissions = roots.filter_map(|root| root.get("permission"));
            tools
                .map(convert_tools_to_permission)
                .chain(permissions.cloned())
                .collect()
        } else {
            roots
                .flat_map(|root| collect_permission_layers(root, self.version))
                .collect()
        };
        combine_permission_layers(self.version, &layers)
    }

    /// Returns the restrictions that an `allow` on an agent would override: the default rules for
    /// `.env` files and the top-level rules. The actions have their canonical names.
    pub(crate) fn collect_baseline_rules(&self) -> Vec<Rule> {
        let mut rules = build_env_file_rules();
        rules.extend(self.collect_top_level_rules());
        canonicalize_rules(rules)
    }

    /// Expands a leading `~` or `$HOME` in the pattern of `rule`, if this version does.
    pub(super) fn expand_home(&self, rule: &mut Rule) {
        if !self.version.home_expanding_actions().contains(&rule.action) {
            return;
        }

        let suffix = ["~", "$HOME"]
            .into_iter()
            .find_map(|prefix| rule.pattern.strip_prefix(prefix));
        if let Some(suffix) = suffix
            && (suffix.is_empty() || suffix.starts_with('/'))
        {
            rule.pattern = format!("{}{suffix}", self.env.home.display());
        }
    }
}

/// Combines `layers` into one list of rules, as `version` does. Each layer is a `permission` value
/// or a v2 `permissions` list, and the lowest precedence comes first.
pub(crate) fn combine_permission_layers(version: Version, layers: &[Node]) -> Vec<Rule> {
    if version.merges_permissions_as_maps() {
        let mut merged = Node::empty_object();
        for layer in layers {
            merged.merge(to_permission_map(layer));
        }
        return permission::parse_rules(&merged);
    }

    let mut rules = Vec::new();
    for layer in layers {
        for mut rule in permission::parse_rules(layer) {
            rule.action = version.translate_action(&rule.action).into();
            rules.push(rule);
        }
        rules.extend(layer.items().iter().filter_map(parse_list_rule));
    }
    rules
}

/// Parses `item`, an `{action, resource, effect}` of a v2 `permissions` list.
fn parse_list_rule(item: &Node) -> Option<Rule> {
    Some(Rule::new(
        item.get_str("action")?,
        item.get_str("resource")?,
        Effect::from_node(item.get("effect")?)?,
        item.origin.clone(),
    ))
}

/// Returns the permission layers of `parent`, an agent entry or a whole document: `tools` merged
/// with `permission`, then the `permissions` list if `version` reads it.
pub(super) fn collect_permission_layers(parent: &Node, version: Version) -> Vec<Node> {
    let mut layers = Vec::new();
    let permission = parent.get("permission");
    if let Some(tools) = parent.get("tools") {
        let mut merged = convert_tools_to_permission(tools);
        if let Some(permission) = permission {
            merged.merge(to_permission_map(permission));
        }
        layers.push(merged);
    } else {
        layers.extend(permission.cloned());
    }

    if version.reads_v2_syntax()
        && let Some(list) = parent.get("permissions")
        && list.as_array().is_some()
    {
        layers.push(list.clone());
    }
    layers
}

/// Returns `permission` with a shorthand such as `"deny"` expanded to `{"*": "deny"}`.
fn to_permission_map(permission: &Node) -> Node {
    if permission.as_str().is_some() {
        permission.with_value(permission::expand_shorthand(permission.clone()))
    } else {
        permission.clone()
    }
}

/// Converts the legacy map `tools: {NAME: bool}` to a `permission` map. Values other than booleans
/// are omitted.
pub(crate) fn convert_tools_to_permission(tools: &Node) -> Node {
    let mut permission = Object::new();
    for (tool, flag) in tools.entries() {
        let Some(is_enabled) = flag.as_bool() else {
            continue;
        };
        let action = if EDIT_TOOLS.contains(&tool) {
            "edit"
        } else {
            tool
        };
        let effect = if is_enabled { "allow" } else { "deny" };
        permission.insert(action.into(), flag.with_value(effect));
    }
    tools.with_value(permission)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Combines two layers that both set `bash`, and formats each rule as `action=effect`.
    fn combine_overlapping_layers(version: Version) -> Vec<String> {
        let layers = [
            json!({"bash": "ask", "*": "deny"}),
            json!({"bash": "allow"}),
        ];
        combine_permission_layers(version, &layers.map(Node::built_in))
            .iter()
            .map(|rule| format!("{}={}", rule.action, rule.effect.name()))
            .collect()
    }

    #[test]
    fn repeated_action_on_v1_keeps_its_index() {
        assert_eq!(
            combine_overlapping_layers(Version::V1),
            ["bash=allow", "*=deny"]
        );
    }

    #[test]
    fn repeated_action_on_v2_is_appended() {
        assert_eq!(
            combine_overlapping_layers(Version::V2),
            ["shell=ask", "*=deny", "shell=allow"]
        );
    }
}
