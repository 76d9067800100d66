//! Merges presets across layers, and resolves their `extends` chains.

mod extends_check;
mod packages;

use std::collections::HashSet;

use super::agents::merge_agent_maps;
use super::merge::merge_objects;
use super::schema::AGENT;
use crate::syntax::{KeyPath, Node};

pub(super) use extends_check::check_extends;
pub(crate) use packages::PackageLists;

/// Whether `name` is valid for a new preset or agent. Existing files can have other names, which
/// remain usable.
pub(crate) fn is_valid_new_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

/// Whether the unvalidated `preset` has its agents under `agents`. Otherwise it is flat: its keys
/// are agent names, one of which can be `agents`.
pub(crate) fn is_structured_preset(preset: &Node) -> bool {
    let Some(agents) = preset.get("agents") else {
        return false;
    };
    !agents
        .entries()
        .any(|(key, value)| is_agent_field(key, value))
}

/// Whether `key: value` is a field of an agent, as opposed to an agent that is named `key`.
fn is_agent_field(key: &str, value: &Node) -> bool {
    if !value.is_object() {
        return AGENT.find_field(key).is_some();
    }
    // Only these two fields are objects, and their keys are not all agent fields.
    matches!(key, "options" | "permission")
        && value
            .entries()
            .any(|(child_key, _)| AGENT.find_field(child_key).is_none())
}

/// Merges the map of structured presets `higher` into `lower`.
pub(super) fn merge_preset_maps(lower: &mut Node, higher: Node) {
    merge_objects(lower, higher, |_, lower, higher| {
        merge_presets(lower, higher)
    });
}

fn merge_presets(lower: &mut Node, higher: Node) {
    merge_objects(lower, higher, |key, lower, higher| match key {
        "agents" => merge_agent_maps(lower, higher),
        "marketplace" => merge_marketplace_lists(lower, higher),
        _ => lower.override_with(higher),
    });
}

/// Merges a preset's `marketplace` object `higher` into `lower`.
///
/// If `higher` has `agents`, it replaces `lower`. Otherwise `agents_add` and `agents_remove`
/// accumulate: an ID in either list of `higher` is removed from both lists of `lower`, and an empty
/// list in `higher` clears the same list in `lower`.
fn merge_marketplace_lists(lower: &mut Node, higher: Node) {
    const LIST_KEYS: [&str; 2] = ["agents_add", "agents_remove"];

    if higher.get("agents").is_some() {
        lower.override_with(higher);
        return;
    }

    let higher_ids: Vec<_> = LIST_KEYS
        .iter()
        .flat_map(|key| get_items(&higher, key))
        .collect();
    for key in LIST_KEYS {
        let Some(top_list) = higher.get(key).or(lower.get(key)) else {
            continue;
        };

        let mut ids = Vec::new();
        if !top_list.items().is_empty() {
            let lower_ids = get_items(lower, key).iter();
            ids.extend(lower_ids.filter(|id| !higher_ids.contains(id)).cloned());
            ids.extend_from_slice(get_items(&higher, key));
        }
        lower.insert(key, top_list.with_value(ids));
    }
}

/// Returns the items of the list `key` in `object`, which are none if the key is missing.
fn get_items<'a>(object: &'a Node, key: &str) -> &'a [Node] {
    object.get(key).map(Node::items).unwrap_or_default()
}

/// Returns `name` followed by the names of its ancestors in the map `presets`.
///
/// If a preset is undefined or the chain has a cycle, returns `Err` with the chain up to and
/// including the undefined or repeated name.
pub(crate) fn follow_extends<'a>(
    presets: &'a Node,
    name: &'a str,
) -> Result<Vec<&'a str>, Vec<&'a str>> {
    let mut chain = Vec::new();
    let mut visited = HashSet::new();
    let mut next_name = Some(name);
    while let Some(name) = next_name {
        chain.push(name);
        match presets.get(name) {
            Some(preset) if visited.insert(name) => next_name = preset.get_str("extends"),
            _ => return Err(chain),
        }
    }
    Ok(chain)
}

/// Returns the agents of the preset `name` merged over those of its ancestors, or `None` if its
/// `extends` chain is broken.
pub(super) fn resolve_preset_agents(presets: &Node, name: &str) -> Option<Node> {
    let mut merged = Node::empty_object();
    for ancestor in follow_extends(presets, name).ok()?.into_iter().rev() {
        if let Some(agents) = presets.get_path(&[ancestor, "agents"]) {
            merge_agent_maps(&mut merged, agents.clone());
        }
    }
    Some(merged)
}

/// Returns the key path of the agent entries of `preset_name` in `file_root`, the content of
/// one config file. They are under `agents` if the preset has that key, else directly in it.
pub(crate) fn find_preset_agents_path(file_root: &Node, preset_name: &str) -> KeyPath {
    let preset_path = KeyPath::from_iter(["presets", preset_name]);
    let nested_path = preset_path.join("agents");
    if file_root.get_path(&nested_path).is_some() {
        nested_path
    } else {
        preset_path
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn merge_marketplace_json(lower: Value, higher: Value) -> Value {
        let mut merged = Node::built_in(lower);
        merge_marketplace_lists(&mut merged, Node::built_in(higher));
        merged.to_json()
    }

    #[test]
    fn child_preset_overrides_ancestors_by_field() {
        let presets = Node::built_in(json!({
            "root": {"agents": {"oracle": {"model": "a/root", "temperature": 1}}},
            "parent": {"extends": "root", "agents": {"fixer": {"model": "a/parent"}}},
            "child": {"extends": "parent", "agents": {"oracle": {"model": "a/child"}}},
        }));

        assert_eq!(
            follow_extends(&presets, "child"),
            Ok(vec!["child", "parent", "root"])
        );
        assert_eq!(
            resolve_preset_agents(&presets, "child").unwrap().to_json(),
            json!({
                "oracle": {"model": "a/child", "temperature": 1},
                "fixer": {"model": "a/parent"},
            })
        );
    }

    #[test]
    fn broken_chain_ends_with_offending_name() {
        let presets = Node::built_in(json!({
            "a": {"extends": "b"},
            "b": {"extends": "a"},
            "orphan": {"extends": "missing"},
        }));

        assert_eq!(follow_extends(&presets, "a"), Err(vec!["a", "b", "a"]));
        assert_eq!(
            follow_extends(&presets, "orphan"),
            Err(vec!["orphan", "missing"])
        );
        assert_eq!(resolve_preset_agents(&presets, "orphan"), None);
    }

    #[test]
    fn marketplace_removal_cancels_lower_addition() {
        let merged = merge_marketplace_json(
            json!({"agents_add": ["p/a", "p/b"]}),
            json!({"agents_add": ["p/c"], "agents_remove": ["p/a"]}),
        );

        assert_eq!(
            merged,
            json!({"agents_add": ["p/b", "p/c"], "agents_remove": ["p/a"]})
        );
    }

    #[test]
    fn marketplace_empty_list_clears_lower_list() {
        let merged =
            merge_marketplace_json(json!({"agents_add": ["p/a"]}), json!({"agents_add": []}));

        assert_eq!(merged, json!({"agents_add": []}));
    }

    #[test]
    fn marketplace_agents_list_replaces_lower_lists() {
        let merged =
            merge_marketplace_json(json!({"agents_add": ["p/a"]}), json!({"agents": ["p/b"]}));

        assert_eq!(merged, json!({"agents": ["p/b"]}));
    }

    #[test]
    fn agent_named_agents_leaves_preset_flat() {
        assert!(is_structured_preset(&Node::built_in(
            json!({"agents": {"oracle": {"model": "a/b"}}})
        )));
        assert!(!is_structured_preset(&Node::built_in(
            json!({"agents": {"model": "a/b"}})
        )));
    }
}
