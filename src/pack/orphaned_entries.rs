//! Removes the config entries that only adjusted an agent that is no longer installed. Left in
//! place, such an entry would define a custom agent without the removed agent's restrictions.

use itertools::Itertools;

use super::component::{ComponentId, ComponentKind};
use super::install::list_recorded_ids;
use super::target::InstallTarget;
use crate::config::FileKind;
use crate::config::agents::is_built_in_name;
use crate::error::Result;
use crate::host::SearchScope;
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Plan;
use crate::syntax::{KeyPath, Node};

/// The keys of a preset whose values are objects and not the entries of agents.
const PRESET_BLOCK_KEYS: &[&str] = &["agents", "marketplace"];

/// Returns the names of the agents that the lock file of `target` records for `pack_name`.
pub(super) fn list_pack_agents(
    plan: &Plan,
    target: &InstallTarget,
    pack_name: &str,
) -> Result<Vec<String>> {
    let record = target
        .read_record(&plan.files, pack_name)?
        .unwrap_or_default();
    let paths = record.managed_entries.files.keys();
    Ok(paths
        .map(|path| ComponentId::from_installed_path(path))
        .chain(list_recorded_ids(&record))
        .filter(|id| id.kind == ComponentKind::Agent)
        .map(|id| id.name)
        .unique()
        .collect())
}

/// Stages the removal of the entries for each of `agent_names` that nothing defines any more, from
/// the layers of the working directory. An agent with a prompt of the user's keeps its entries.
pub(crate) fn remove_orphaned_entries(
    plan: &mut Plan,
    options: &ResolveOptions,
    agent_names: &[String],
) -> Result<()> {
    if agent_names.is_empty() {
        return Ok(());
    }
    let scope = SearchScope::from_dir(&plan.files.env, options.version, &plan.files.env.cwd)
        .persistent_only();
    let resolution = Resolution::load(&plan.files, options, scope);
    for name in agent_names {
        let host_agent = resolution.host_agents.get(name);
        if is_built_in_name(name)
            || resolution.prompt_files.contains_key(name)
            || host_agent.is_some_and(|agent| agent.is_built_in || agent.has_non_empty_prompt())
        {
            continue;
        }

        let mut entries = Vec::new();
        for layer in &resolution.config.layers {
            for (key_path, entry) in layer
                .raw_root()
                .map(|root| list_entries(root, name))
                .unwrap_or_default()
            {
                entries.push((&layer.path, key_path, entry));
            }
        }
        if entries
            .iter()
            .any(|(_, _, entry)| entry.get("prompt").is_some())
        {
            continue;
        }
        for (path, key_path, _) in entries {
            plan.edit_config(FileKind::Plugin, path, |root| {
                root.remove_path(&key_path);
                Ok(())
            })?;
            let path = plan.files.env.display_path(path);
            plan.notes.push(format!(
                "`{key_path}` is removed from {path}, because it would define an unrestricted agent"
            ));
        }
    }
    Ok(())
}

/// Returns each entry for the agent `name` in `file_root`, with its key path.
fn list_entries<'a>(file_root: &'a Node, name: &str) -> Vec<(KeyPath, &'a Node)> {
    let mut key_paths = vec![KeyPath::from_iter(["agents", name])];
    for (preset, _) in file_root.get("presets").into_iter().flat_map(Node::entries) {
        key_paths.push(KeyPath::from_iter(["presets", preset, "agents", name]));
        if !PRESET_BLOCK_KEYS.contains(&name) {
            key_paths.push(KeyPath::from_iter(["presets", preset, name]));
        }
    }

    let mut entries = Vec::new();
    for key_path in key_paths {
        if let Some(entry) = file_root
            .get_path(&key_path)
            .filter(|entry| entry.is_object())
        {
            entries.push((key_path, entry));
        }
    }
    entries
}
