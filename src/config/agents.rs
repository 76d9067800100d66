//! The names and aliases of the built-in agents, and the merging of agent entries.

use std::mem;

use super::merge::merge_objects;
use crate::host::ModelRef;
use crate::permission;
use crate::plugin::Loader;
use crate::syntax::{KeyPath, Node};

/// The team's built-in agents, in the order that they are listed and written.
pub(crate) const BUILT_IN_NAMES: &[&str] = &[
    "orchestrator",
    "explorer",
    "oracle",
    "designer",
    "fixer",
    "observer",
    "council",
    "councillor",
];

/// The legacy names of built-in agents, each as `(alias, canonical name)`.
pub(crate) const ALIASES: &[(&str, &str)] = &[
    (LIBRARIAN, "explorer"),
    ("explore", "explorer"),
    ("frontend-ui-ux-engineer", "designer"),
];

/// Returns the canonical name of the agent that `name` is an alias of, or else `name`.
pub(crate) fn resolve_alias(name: &str) -> &str {
    ALIASES
        .iter()
        .find(|(alias, _)| *alias == name)
        .map_or(name, |(_, canonical_name)| canonical_name)
}

/// The agent that is built in before it becomes an alias of `explorer`.
pub(crate) const LIBRARIAN: &str = "librarian";

/// Like [`resolve_alias`], but keeps `librarian` if it is an agent of its own under `loader`.
pub(crate) fn resolve_alias_for(loader: Loader, name: &str) -> &str {
    if name == LIBRARIAN && !loader.merges_librarian() {
        name
    } else {
        resolve_alias(name)
    }
}

/// Returns the built-in agents of `loader`, in the order that they are listed.
pub(crate) fn list_built_in_names(loader: Loader) -> Vec<&'static str> {
    let mut names = Vec::new();
    for &name in BUILT_IN_NAMES {
        names.push(name);
        if name == resolve_alias(LIBRARIAN) && !loader.merges_librarian() {
            names.push(LIBRARIAN);
        }
    }
    names
}

/// Whether `name` is a built-in agent, or an alias of one, under any loader.
pub(crate) fn is_built_in_name(name: &str) -> bool {
    BUILT_IN_NAMES.contains(&resolve_alias(name))
}

/// Returns the aliases of the agent whose canonical name is `name`.
pub(crate) fn list_aliases(name: &str) -> impl Iterator<Item = &str> {
    ALIASES
        .iter()
        .filter(move |(_, canonical_name)| *canonical_name == name)
        .map(|(alias, _)| *alias)
}

/// Moves each entry of `agents`, one file's map of agents, from an alias to the canonical name. A
/// field under the canonical name overrides one under an alias.
pub(super) fn canonicalize_agent_names(agents: &mut Node, loader: Loader) {
    let Some(entries) = agents.as_object_mut() else {
        return;
    };
    for &(alias, canonical_name) in ALIASES {
        if resolve_alias_for(loader, alias) == alias {
            continue;
        }
        let Some(mut entry) = entries.shift_remove(alias) else {
            continue;
        };
        if let Some(canonical_entry) = entries.get(canonical_name) {
            merge_agent_entries(&mut entry, canonical_entry.clone());
        }
        entries.insert(canonical_name.into(), entry);
    }
}

/// Merges the map of agents `higher` into `lower`, field by field.
pub(super) fn merge_agent_maps(lower: &mut Node, higher: Node) {
    merge_objects(lower, higher, |_, lower, higher| {
        merge_agent_entries(lower, higher)
    });
}

/// Merges the agent entry `higher` into `lower`. If `higher` has `inheritModelFrom` and no `model`,
/// it overrides the `model` of `lower`.
fn merge_agent_entries(lower: &mut Node, mut higher: Node) {
    if higher.get("model").is_none()
        && let Some(inherit_model_from) = higher.get_mut("inheritModelFrom")
        && let Some(model) = lower.remove("model")
    {
        *inherit_model_from = inherit_model_from.clone().with_overridden(model);
    }

    merge_objects(lower, higher, |field, lower, higher| {
        if field == "permission" {
            *lower = permission::merge_layer(mem::replace(lower, Node::empty_object()), higher);
        } else {
            lower.merge(higher);
        }
    });
}

/// Sets `model` of the agent entry at `agent_path` in `root`, and `variant` if `model` has one.
/// Returns false if a value on the path is not an object.
pub(crate) fn set_agent_model(root: &mut Node, agent_path: &KeyPath, model: &ModelRef) -> bool {
    if !root.set_path(&agent_path.join("model"), Node::built_in(model.id.as_str())) {
        return false;
    }
    match &model.variant {
        Some(variant) => root.set_path(
            &agent_path.join("variant"),
            Node::built_in(variant.as_str()),
        ),
        None => true,
    }
}
