//! Converts the fallback settings of older releases into `model` lists.

use std::{ptr, slice};

use indexmap::IndexMap;

use crate::config;
use crate::config::agents::{BUILT_IN_NAMES, resolve_alias};
use crate::config::model::ModelSetting;
use crate::doctor::context::CheckContext;
use crate::doctor::raw_config::{list_agent_tables, specifies_model};
use crate::plugin::Loader;
use crate::syntax::{KeyPath, Node};
use crate::team::select_default_model;

/// These agents are disabled by default, so a new entry for them would only cause a warning.
const OPT_IN_AGENTS: &[&str] = &["observer", "council"];

/// Whether `node` is a list of `provider/model` strings.
pub(crate) fn is_model_list(node: &Node) -> bool {
    node.as_array().is_some_and(|items| {
        items
            .iter()
            .all(|item| item.as_str().is_some_and(|id| id.contains('/')))
    })
}

/// Appends to the `model` of the agent `entry` each of the IDs in `fallbacks` that it lacks.
pub(crate) fn append_fallbacks(entry: &mut Node, fallbacks: &[Node]) {
    let mut chain = Vec::new();
    let mut known_ids = Vec::new();
    if let Some(model) = entry.get("model") {
        // The items are copied as nodes, so that the edit keeps their text and comments.
        let items = model.as_array().unwrap_or(slice::from_ref(model));
        chain.extend(items.iter().map(|item| Node {
            key_span: None,
            ..item.clone()
        }));
        if let Some(setting) = ModelSetting::parse(model) {
            known_ids.extend(setting.entries().iter().map(|model| model.id.node.clone()));
        }
    }

    let original_length = chain.len();
    for fallback in fallbacks {
        if !known_ids.contains(fallback) {
            known_ids.push(fallback.clone());
            chain.push(Node::built_in(fallback.value.clone()));
        }
    }
    if chain.len() == original_length {
        return;
    }

    match entry.get_mut("model") {
        Some(model) => model.value = chain.into(),
        None => entry.insert("model", Node::built_in(chain)),
    }
}

/// Returns the paths of the entries in `root` that set `model` and whose key passes `matches_key`.
pub(crate) fn find_entries_with_model(
    root: &Node,
    matches_key: impl Fn(&str) -> bool,
) -> Vec<KeyPath> {
    let mut paths = Vec::new();
    for table in list_agent_tables(root) {
        for (name, entry) in table.node.entries() {
            if matches_key(name) && entry.get("model").is_some() {
                paths.push(table.path.join(name));
            }
        }
    }
    paths
}

/// Returns the paths of the entries in `root` that set `model` for `agent`, under any alias.
fn find_model_entries_for_agent(root: &Node, agent: &str) -> Vec<KeyPath> {
    find_entries_with_model(root, |name| resolve_alias(name) == resolve_alias(agent))
}

/// Whether a file other than `root` may set the first model of an agent in `chains`. A `model`
/// list written to `root` would replace that model.
pub(crate) fn depends_on_other_layer(context: &CheckContext, root: &Node, chains: &Node) -> bool {
    let has_lower_layer = context
        .team_roots()
        .next()
        .is_some_and(|lowest| !ptr::eq(lowest, root));
    chains.entries().any(|(agent, chain)| {
        if chain.items().is_empty() || sets_agent_model(root, agent) {
            return false;
        }
        has_lower_layer
            || context
                .team_roots()
                .any(|other| sets_agent_model(other, agent))
    })
}

fn sets_agent_model(root: &Node, agent: &str) -> bool {
    !find_model_entries_for_agent(root, agent).is_empty()
}

/// Removes `fallback.chains` at `path` and appends each chain to its agent's `model`. A chain
/// applied under every preset, so it is appended in each.
pub(crate) fn migrate_fallback_chains(root: &mut Node, path: &KeyPath) -> Option<()> {
    let has_only_strings = root
        .get_path(path)?
        .entries()
        .all(|(_, chain)| chain.string_items().count() == chain.items().len());
    if !has_only_strings {
        return None;
    }

    for (agent, chain) in root.remove_path(path)?.entries() {
        if chain.items().is_empty() {
            continue;
        }
        for target in prepare_chain_targets(root, agent) {
            append_fallbacks(root.get_path_mut(&target)?, chain.items());
        }
    }
    Some(())
}

/// Returns the paths of the entries that receive the chain of `agent`, and creates missing ones.
fn prepare_chain_targets(root: &mut Node, agent: &str) -> Vec<KeyPath> {
    let mut targets = find_entries_with_model(root, |name| name == agent);
    if targets.is_empty() {
        targets = find_model_entries_for_agent(root, agent);
    }

    let is_built_in = BUILT_IN_NAMES.contains(&resolve_alias(agent));
    let has_root_model = targets.iter().any(|target| target[0] == "agents");
    if is_built_in && !has_root_model && !OPT_IN_AGENTS.contains(&agent) {
        targets.extend(create_preset_entries(root, agent));
    }

    let root_entry = KeyPath::from_iter(["agents", agent]);
    if targets.is_empty() && (is_built_in || root.get_path(&root_entry).is_some()) {
        create_entry(root, &root_entry, find_default_model(root, &[], agent));
        targets.push(root_entry);
    }
    targets
}

/// Creates an entry for `agent` in each preset in which neither it nor an ancestor specifies the
/// agent's model. Returns the paths of the new entries.
fn create_preset_entries(root: &mut Node, agent: &str) -> Vec<KeyPath> {
    let original = root.clone();
    let Some(presets) = original.get("presets") else {
        return Vec::new();
    };
    let tables: IndexMap<_, _> = list_agent_tables(&original)
        .into_iter()
        .filter_map(|table| Some((table.preset?, table)))
        .collect();

    let mut paths = Vec::new();
    for (preset, table) in &tables {
        let Ok(preset_names) = config::follow_extends(presets, preset) else {
            continue;
        };
        let ancestry: Vec<_> = preset_names
            .into_iter()
            .map(|name| tables[name].node)
            .collect();

        let model = find_default_model(&original, &ancestry, agent);
        let inherits_model =
            ancestry.len() > 1 && model == find_default_model(&original, &ancestry[1..], agent);
        let has_model = ancestry
            .iter()
            .flat_map(|agents| agents.entries())
            .any(|(name, entry)| {
                resolve_alias(name) == resolve_alias(agent) && specifies_model(entry)
            });
        if !inherits_model && !has_model {
            let path = table.path.join(agent);
            create_entry(root, &path, model);
            paths.push(path);
        }
    }
    paths
}

/// Returns the model ID that `agent` takes from another agent if it sets none. `ancestry` has the
/// agent table of a preset, followed by those of its ancestors.
fn find_default_model(root: &Node, ancestry: &[&Node], agent: &str) -> Option<Node> {
    let root_first = root
        .get("agents")
        .into_iter()
        .chain(ancestry.iter().copied());
    let (model, _) = select_default_model(
        agent,
        Loader::Native,
        |name| {
            root_first
                .clone()
                .find_map(|agents| find_first_model(agents, name))
        },
        |name| {
            ancestry
                .iter()
                .find_map(|agents| find_first_model(agents, name))
        },
    )?;
    Some(model)
}

/// Returns the ID of the first model of `agent` in the table `agents`.
fn find_first_model(agents: &Node, agent: &str) -> Option<Node> {
    let (_, entry) = agents
        .entries()
        .find(|(name, _)| resolve_alias(name) == agent)?;
    let setting = ModelSetting::parse(entry.get("model")?)?;
    Some(Node::built_in(setting.entries().first()?.id.as_str()))
}

/// Ensures that there is an entry at `path`, and sets `default_model` so that it stays first.
fn create_entry(root: &mut Node, path: &KeyPath, default_model: Option<Node>) {
    if let Some(model) = default_model {
        root.set_path(&path.join("model"), model);
    } else if root.get_path(path).is_none() {
        root.set_path(path, Node::empty_object());
    }
}
