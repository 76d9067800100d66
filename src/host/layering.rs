//! Combines generated agent fields with user-defined ones, so that the user's take precedence.

use indexmap::IndexMap;

use super::document::list_agent_entries;
use super::entry::{AGENT_FIELDS, AgentEntry};
use super::{Host, Version, canonicalize_rules, combine_permission_layers};
use crate::permission::{self, PATTERNLESS_ACTIONS};
use crate::syntax::Node;

/// The agent entries that OpenCode accepts, grouped by agent name.
pub(crate) struct EntryIndex<'a>(IndexMap<&'a str, Vec<AgentEntry<'a>>>);

impl<'a> EntryIndex<'a> {
    pub(crate) fn new(host: &'a Host) -> Self {
        let mut entries_by_name = IndexMap::<_, Vec<_>>::new();
        for entry in host.agent_entries() {
            if entry.find_invalid_fields(host.version).is_empty() {
                entries_by_name.entry(entry.name).or_default().push(entry);
            }
        }
        Self(entries_by_name)
    }

    /// Returns the entries of the agent `name`, lowest precedence first.
    pub(crate) fn get(&self, name: &str) -> &[AgentEntry<'a>] {
        self.0.get(name).map(Vec::as_slice).unwrap_or_default()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }

    /// Returns the `model` with the highest precedence among the entries of the agent `name`.
    pub(crate) fn find_model(&self, name: &str) -> Option<&Node> {
        self.get(name)
            .iter()
            .rev()
            .find_map(|entry| entry.fields.get("model"))
    }
}

/// Removes from `generated_entry` the fields and rules that one of `user_entries` sets. A
/// user-defined `model` also removes the generated `variant`.
pub(crate) fn remove_overridden_fields(generated_entry: &mut Node, user_entries: &[AgentEntry]) {
    for user_entry in user_entries {
        for field in user_entry.fields.keys() {
            generated_entry.remove(field);
        }
        if user_entry.fields.contains_key("model") {
            generated_entry.remove("variant");
        }
    }
    if let Some(permission) = generated_entry.get_mut("permission") {
        remove_overridden_rules(permission, user_entries);
    }
}

/// Removes from `generated_permission` the rules whose action and pattern one of `user_entries`
/// sets.
pub(super) fn remove_overridden_rules(
    generated_permission: &mut Node,
    user_entries: &[AgentEntry],
) {
    let Some(generated_actions) = generated_permission.as_object_mut() else {
        return;
    };
    let user_layers = user_entries.iter().flat_map(|entry| &entry.permissions);
    for (action, user_rules) in user_layers.flat_map(Node::entries) {
        let Some(rules) = generated_actions.get_mut(action) else {
            continue;
        };
        if !rules.is_object() {
            *rules = rules.with_value(permission::expand_shorthand(rules.clone()));
        }
        if let Some(patterns) = rules.as_object_mut() {
            patterns
                .retain(|pattern, _| user_rules.is_object() && user_rules.get(pattern).is_none());
        }
        if rules.is_empty_object() || PATTERNLESS_ACTIONS.contains(&action) {
            generated_actions.shift_remove(action);
        }
    }
}

/// Copies the fields and rules of `user_entry`, except for `hidden`, into `generated_entry`.
pub(crate) fn copy_user_fields(
    generated_entry: &mut Node,
    user_entry: &AgentEntry,
    version: Version,
) {
    if user_entry.fields.contains_key("model") {
        generated_entry.remove("variant");
    }
    for (field, value) in &user_entry.fields {
        if AGENT_FIELDS.contains(&field.as_str()) && field != "hidden" {
            generated_entry.insert(field, value.clone());
        }
    }

    let user_permission = flatten_permissions(version, &user_entry.permissions);
    if !user_permission.is_empty_object() {
        let generated_permission = generated_entry
            .get("permission")
            .cloned()
            .unwrap_or_else(Node::empty_object);
        generated_entry.insert(
            "permission",
            permission::merge_layer(generated_permission, user_permission),
        );
    }
}

/// Returns one `permission` value, with canonical action names, that is equivalent to `layers`.
pub(super) fn flatten_permissions(version: Version, layers: &[Node]) -> Node {
    permission::build_permission_node(&canonicalize_rules(combine_permission_layers(
        version, layers,
    )))
}

/// Merges `generated` into `root`, whose user-defined fields and rules take precedence.
pub(crate) fn merge_below(root: &mut Node, generated: &Node) {
    let user_root = std::mem::replace(root, generated.clone());
    root.merge(user_root.clone());
    for (name, user_entry) in list_agent_entries(&user_root) {
        let path = ["agent", name, "permission"];
        if let Some(generated_permission) = generated.get_path(&path)
            && let Some(user_permission) = user_entry.get("permission")
        {
            root.set_path(
                &path,
                merge_permissions(generated_permission, user_permission),
            );
        }
    }
}

/// Orders the `generated` rules before the `user_defined` ones, so that the user's take precedence.
/// The exception is a user-defined wildcard, which the stricter generated rules follow.
pub(super) fn merge_permissions(generated: &Node, user_defined: &Node) -> Node {
    let mut user_rules = user_defined.clone();
    let Some(user_actions) = user_rules.as_object_mut() else {
        return user_rules;
    };
    for (action, patterns) in user_actions {
        if let Some(generated_patterns) = generated.get(action) {
            *patterns = merge_permissions(generated_patterns, patterns);
        }
    }

    let mut merged = permission::merge_defaults(generated.clone(), user_rules, |_| false);
    // `merge_defaults` may tighten a default as it moves it, but here only the order may change.
    for (key, value) in merged.as_object_mut().into_iter().flatten() {
        if user_defined.get(key).is_none()
            && let Some(original) = generated.get(key)
        {
            *value = original.clone();
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn merge_permissions_same_action_orders_user_patterns_last() {
        let generated = Node::built_in(json!({"edit": {"*": "deny"}}));
        let user_defined = Node::built_in(json!({"edit": {"docs/*": "allow"}}));
        assert_eq!(
            merge_permissions(&generated, &user_defined)
                .to_json()
                .to_string(),
            r#"{"edit":{"*":"deny","docs/*":"allow"}}"#
        );
    }
}
