//! Fixes that move keys of older plugin releases, and misplaced keys, to their current location.

use std::mem;

use super::model_chains::{
    append_fallbacks, depends_on_other_layer, find_entries_with_model, is_model_list,
    migrate_fallback_chains,
};
use super::upgrades::{migrate_jobs_flag, migrate_webfetch, move_disabled_list};
use super::{Fix, rename_key};
use crate::config::schema::{AGENT, is_read_by_some_release};
use crate::diagnostic::Diagnostic;
use crate::doctor::context::CheckContext;
use crate::doctor::raw_config::list_agent_tables;
use crate::plugin::Loader;
use crate::syntax::{KeyPath, Node, Object};

const MODEL_KEYS: [&str; 2] = ["model", "variant"];
const MULTIPLEXER_KEYS: &[&str] = &["type", "layout", "main_pane_size"];

/// The value that a diagnostic is about, in its unvalidated file.
pub(crate) struct FixTarget<'a> {
    pub(crate) root: &'a Node,
    pub(crate) path: KeyPath,
    pub(crate) node: &'a Node,
}

impl<'a> FixTarget<'a> {
    pub(crate) fn parent(&self) -> Option<&'a Node> {
        let (_, parent_path) = self.path.split_last()?;
        self.root.get_path(parent_path)
    }

    fn keys(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }
}

/// Returns the fix for the `retired-key` or `refused-key` diagnostic at `target`, unless the
/// installed plugin may still read it.
pub(crate) fn migrate_retired_key(
    context: &CheckContext,
    diagnostic: &Diagnostic,
    target: &FixTarget,
) -> Option<Fix> {
    let node = target.node;
    let key = node.key_span.as_ref().or(node.span())?;
    let loader = context.resolution.loader();
    match target.keys()[..] {
        ["fallback", "chains"] if loader.reads_model_lists() => {
            if depends_on_other_layer(context, target.root, node) {
                return None;
            }
            Fix::edit_tree(key, migrate_fallback_chains)
        }
        _ if context.pins_old_release() => None,
        ["multiplexer", "type"] => Fix::replace_word(
            node.span()?,
            node.as_str()?,
            diagnostic.suggestion.as_deref()?,
        ),
        ["tmux"] if node.is_object() => Fix::edit_tree(key, |root, _| migrate_tmux(root)),
        ["council", "master"] if node.get("model").is_some() => {
            Fix::edit_tree(key, migrate_council_master)
        }
        ["council", "presets", _, "councillors"] => Fix::edit_tree(key, flatten_councillors),
        ["backgroundJobs", "continueOnIdle"]
            if node.as_bool().is_some() && !diagnostic.is_removable =>
        {
            Fix::edit_tree(key, migrate_continue_on_idle)
        }
        _ if matches!(loader, Loader::AssumedPlugin(_))
            && is_read_by_some_release(&target.path) =>
        {
            None
        }
        ["disabled_mcps" | "disabled_skills"] => move_disabled_list(context, &target.path, node),
        ["webfetch"] => migrate_webfetch(context, target.root, node),
        ["backgroundJobs", "enabled"] if loader.reads_background_job_mode() => {
            Fix::edit_tree(key, migrate_jobs_flag)
        }
        ["backgroundJobs", "mode"] if !loader.manages_background_jobs() => Fix::replace_word(
            node.span()?,
            node.as_str().filter(|mode| *mode == "managed")?,
            "native",
        ),
        _ if diagnostic.is_removable => Fix::delete_unused(node),
        _ => None,
    }
}

/// Returns the fix for the unknown key at `target`, if its value belongs somewhere else.
pub(crate) fn move_misplaced_key(target: &FixTarget) -> Option<Fix> {
    let node = target.node;
    let key = node.key_span.as_ref()?;
    let parent = target.parent()?;
    match target.keys()[..] {
        [_, .., "council", "presets"] if target.root.get("council").is_none() => {
            Fix::edit_tree(key, hoist_council_settings)
        }
        [_, .., "council", "master"]
            if parent.entries().count() == 1 && is_model_selection(node) =>
        {
            Fix::edit_tree(key, replace_parent_with_value)
        }
        [_, .., "fallback_models"] if is_model_list(node) && parent.get("model").is_some() => {
            Fix::edit_tree(key, merge_fallback_models)
        }
        _ => None,
    }
}

/// Whether `node` has a `model`, and at most a `variant` besides.
fn is_model_selection(node: &Node) -> bool {
    node.get("model").is_some() && node.entries().all(|(key, _)| MODEL_KEYS.contains(&key))
}

/// Returns the parent of the value at `path` in `root`.
fn get_parent_mut<'a>(root: &'a mut Node, path: &KeyPath) -> Option<&'a mut Node> {
    let (_, parent_path) = path.split_last()?;
    root.get_path_mut(parent_path)
}

/// Moves the keys of the `council` agent's entry that are not agent fields to a top-level
/// `council`.
fn hoist_council_settings(root: &mut Node, path: &KeyPath) -> Option<()> {
    let entry = get_parent_mut(root, path)?.as_object_mut()?;
    let (agent_fields, council_fields): (Object, Object) = mem::take(entry)
        .into_iter()
        .partition(|(key, _)| AGENT.find_field(key).is_some());
    *entry = agent_fields;
    root.insert("council", Node::built_in(council_fields));
    Some(())
}

/// Replaces the parent of the value at `path` with that value.
fn replace_parent_with_value(root: &mut Node, path: &KeyPath) -> Option<()> {
    let node = root.remove_path(path)?;
    get_parent_mut(root, path)?.value = node.value;
    Some(())
}

/// Appends the list at `path` to the `model` beside it.
fn merge_fallback_models(root: &mut Node, path: &KeyPath) -> Option<()> {
    let fallbacks = root.remove_path(path)?;
    append_fallbacks(get_parent_mut(root, path)?, fallbacks.items());
    Some(())
}

/// Replaces `continueOnIdle` by `orchestratorWake.enabled`, unless that is already set.
fn migrate_continue_on_idle(root: &mut Node, path: &KeyPath) -> Option<()> {
    let flag = root.remove_path(path)?;
    let new_path = ["backgroundJobs", "orchestratorWake", "enabled"];
    let is_set =
        root.get_path(&new_path).is_some() || root.set_path(&new_path, Node::built_in(flag.value));
    is_set.then_some(())
}

/// Converts `tmux` to `multiplexer`. The values of an existing `multiplexer` take precedence.
fn migrate_tmux(root: &mut Node) -> Option<()> {
    let tmux = root.get_mut("tmux")?;
    let is_enabled = tmux.get_bool("enabled") == Some(true);
    rename_key(tmux, "enabled", "type");
    tmux.set_or_prepend(
        "type",
        Node::built_in(if is_enabled { "tmux" } else { "none" }),
    );
    tmux.as_object_mut()?
        .retain(|key, _| MULTIPLEXER_KEYS.contains(&key.as_str()));

    if root.get("multiplexer").is_none() {
        return rename_key(root, "tmux", "multiplexer");
    }

    let tmux = root.remove("tmux")?;
    let multiplexer = root.get_mut("multiplexer")?;
    if is_enabled && multiplexer.get("type").is_none() {
        let object = multiplexer.as_object_mut()?;
        for (key, node) in tmux.into_object() {
            object.entry(key).or_insert(Node::built_in(node.value));
        }
    }
    Some(())
}

/// Moves the model of `council.master` to each entry of the `council` agent that has none. A
/// `prompt` stays for the user to move.
fn migrate_council_master(root: &mut Node, path: &KeyPath) -> Option<()> {
    let master = root.get_path_mut(path)?;
    let mut selection = Node::empty_object();
    for key in MODEL_KEYS {
        if let Some(node) = master.remove(key) {
            selection.insert(key, Node::built_in(node.value));
        }
    }
    if master.get("prompt").is_none() {
        root.remove_path(path);
    }

    let entries_with_model = find_entries_with_model(root, |name| name == "council");
    let fallback_path = ["council", "master_fallback"];
    if root.get_path(&fallback_path).is_some_and(is_model_list) {
        let fallbacks = root.remove_path(&fallback_path)?;
        append_fallbacks(&mut selection, fallbacks.items());
        for entry_path in &entries_with_model {
            append_fallbacks(root.get_path_mut(entry_path)?, fallbacks.items());
        }
    }

    for entry_path in list_council_entries_without_model(root, &entries_with_model) {
        for (key, value) in selection.entries() {
            let field_path = entry_path.join(key);
            if root.get_path(&field_path).is_none() {
                root.set_path(&field_path, value.clone());
            }
        }
    }
    Some(())
}

/// Returns the paths at which the `council` agent needs a model, given `entries_with_model`. A
/// preset with `extends` is left out, since it inherits the model.
fn list_council_entries_without_model(root: &Node, entries_with_model: &[KeyPath]) -> Vec<KeyPath> {
    let root_entry = KeyPath::from_iter(["agents", "council"]);
    if entries_with_model.is_empty() {
        return vec![root_entry];
    }
    if entries_with_model.contains(&root_entry) {
        return Vec::new();
    }

    list_agent_tables(root)
        .into_iter()
        .filter(|table| {
            table
                .preset
                .is_some_and(|name| root.get_path(&["presets", name, "extends"]).is_none())
        })
        .map(|table| table.path.join("council"))
        .filter(|path| !entries_with_model.contains(path))
        .collect()
}

/// Moves the members under `councillors` up into their council preset.
fn flatten_councillors(root: &mut Node, path: &KeyPath) -> Option<()> {
    let members = root.remove_path(path)?.into_object();
    let preset = get_parent_mut(root, path)?.as_object_mut()?;
    for (name, member) in members {
        preset.entry(name).or_insert(member);
    }
    Some(())
}
