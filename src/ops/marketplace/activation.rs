//! Edits the lists of packages in presets, and regenerates the agents.

use super::query::{
    build_unknown_id_error, find_agent_name, list_enabled_ids, load_installed_package,
};
use super::storage::stage_updates;
use crate::config::{FileKind, Layer, PackageLists};
use crate::diagnostic::{Diagnostic, codes};
use crate::error::{Error, Result};
use crate::marketplace::{PackageId, PackageStore};
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::scope::ScopeFilter;
use crate::pack::remove_orphaned_entries;
use crate::resolve::{Mode, Resolution, ResolveOptions, list_agent_names};
use crate::store::Plan;
use crate::syntax::{KeyPath, Node};

/// The preset that is created for a config that has none.
const NEW_PRESET: &str = "default";

pub(crate) struct ActivationOutcome {
    pub(crate) edit: EditOutcome,
    /// The preset that was edited.
    pub(crate) preset: String,
    /// Each package, with the name that its agent has in the team afterwards, if it has one.
    pub(crate) agents: Vec<(PackageId, Option<String>)>,
    pub(crate) mode: Mode,
}

/// Stages `ids` as enabled in the selected preset. Fails if one is not installed or is corrupt.
pub(crate) fn enable_packages(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    ids: &[PackageId],
    title: String,
) -> Result<ActivationOutcome> {
    let store = PackageStore::open(&plan.files)?;
    for id in ids {
        load_installed_package(&plan.files, &store, id)?;
    }
    let mut outcome = change_activation(plan, options, filter, ids, true, title)?;

    let resolution = resolve_persistent(plan, options, filter);
    if !resolution.config.is_marketplace_enabled() {
        outcome
            .edit
            .notes
            .push("`marketplace.enabled` is false, which turns every package off".to_owned());
    }
    if resolution.mode == Mode::Native && !resolution.has_generated_output() {
        outcome
            .edit
            .notes
            .push("OpenCode has no generated team yet; run `omos install`".to_owned());
    }
    Ok(outcome)
}

/// Stages `ids` as disabled in the selected preset. Fails if one is neither installed nor enabled.
pub(crate) fn disable_packages(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    ids: &[PackageId],
    title: String,
) -> Result<ActivationOutcome> {
    ensure_known(plan, &resolve_persistent(plan, options, filter), ids)?;
    change_activation(plan, options, filter, ids, false, title)
}

/// Stages the removal of `ids` from the store, and from every preset in the user's config and the
/// working directory's. Fails if one is neither installed nor enabled.
pub(crate) fn uninstall_packages(
    plan: &mut Plan,
    options: &ResolveOptions,
    ids: &[PackageId],
    title: String,
) -> Result<EditOutcome> {
    plan.lock_package_store()?;
    let resolution = resolve_persistent(plan, options, ScopeFilter::Any);
    ensure_known(plan, &resolution, ids)?;
    let mut agent_names = Vec::new();
    for id in ids {
        let store = PackageStore::open(&plan.files)?;
        agent_names.extend(list_agent_names(&plan.files, Some(&store), id));
        if store.contains(id) {
            stage_updates(plan, store.remove_package(id))?;
        }
    }
    for layer in &resolution.config.layers {
        plan.edit_config(FileKind::Plugin, &layer.path, |root| {
            remove_references(root, ids);
            Ok(())
        })?;
    }
    let store = PackageStore::open(&plan.files)?;
    for id in store.list_ids() {
        let remaining_names = list_agent_names(&plan.files, Some(&store), &id);
        agent_names.retain(|name| !remaining_names.contains(name));
    }
    agent_names.dedup();
    remove_orphaned_entries(plan, options, &agent_names)?;
    refresh_agents(plan, options, title)
}

/// Regenerates the outputs after a change of the store.
pub(crate) fn refresh_agents(
    plan: &mut Plan,
    options: &ResolveOptions,
    title: String,
) -> Result<EditOutcome> {
    let mut diagnostics = resolve_persistent(plan, options, ScopeFilter::Any).diagnostics;
    diagnostics.retain(is_package_diagnostic);
    ConfigEdit::new(plan, options, FileKind::Plugin, ScopeFilter::Any, |_| false)
        .finish_edit(title, diagnostics)
}

fn remove_references(file_root: &mut Node, ids: &[PackageId]) {
    let presets = file_root.get("presets").into_iter().flat_map(Node::entries);
    let preset_names: Vec<_> = presets.map(|(name, _)| name.to_owned()).collect();
    for name in &preset_names {
        let mut lists = PackageLists::new(file_root, name);
        for id in ids {
            lists.remove_inclusion(id.as_str());
            lists.remove_exclusion(id.as_str());
        }
    }
}

/// Edits the selected preset so that each of `ids` is enabled if `should_enable`, and else disabled.
fn change_activation(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    ids: &[PackageId],
    should_enable: bool,
    title: String,
) -> Result<ActivationOutcome> {
    let before = resolve_persistent(plan, options, filter);
    let preset = select_preset(&before)?;
    let is_target = |layer: &Layer| {
        layer.value.as_ref().is_some_and(|root| {
            root.get_path(&["presets", &preset]).is_some() || root.get("preset").is_some()
        })
    };
    let edit = ConfigEdit::new(plan, options, FileKind::Plugin, filter, is_target);

    // Removing the opposite entry from this file may be enough.
    edit.ensure_parsable(&before.diagnostics)?;
    edit.plan
        .edit_config(FileKind::Plugin, &edit.path, |root| {
            let mut lists = PackageLists::new(root, &preset);
            for id in ids {
                if should_enable {
                    lists.remove_exclusion(id.as_str())
                } else {
                    lists.remove_inclusion(id.as_str())
                }
            }
            Ok(())
        })?;
    let enabled_ids = list_enabled_ids(&edit.resolve_scope());
    let key = KeyPath::from_iter(["presets", &preset, "marketplace"]);
    let mut edit = edit.stage_change(&key, title, |root| {
        if should_enable && before.config.preset_name().is_none() {
            root.set_or_prepend("preset", Node::built_in(NEW_PRESET));
        }
        let mut lists = PackageLists::new(root, &preset);
        for id in ids
            .iter()
            .filter(|id| enabled_ids.contains(id) != should_enable)
        {
            if should_enable {
                lists.add_inclusion(id.as_str())
            } else {
                lists.add_exclusion(id.as_str())
            }
        }
        Ok(())
    })?;

    let after = resolve_persistent(plan, options, filter);
    edit.diagnostics.extend(
        after
            .diagnostics
            .iter()
            .filter(|diagnostic| is_package_diagnostic(diagnostic))
            .cloned(),
    );
    let agents = ids
        .iter()
        .map(|id| (id.clone(), find_agent_name(&after, id).map(str::to_owned)))
        .collect();
    Ok(ActivationOutcome {
        edit,
        preset,
        agents,
        mode: after.mode,
    })
}

/// Returns the name of the selected preset, or of a new one if `resolution` has no presets.
fn select_preset(resolution: &Resolution) -> Result<String> {
    if resolution
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.blocks_writes)
    {
        return Err(Error::blocked_write(resolution.diagnostics.clone()));
    }
    match resolution.config.preset_name() {
        Some(name) => Ok(name.to_owned()),
        None if resolution.config.values.presets.is_empty() => Ok(NEW_PRESET.to_owned()),
        None => Err(Error::user(
            "packages are enabled in the selected preset, and none is selected",
        )
        .with_hint("run `omos preset apply` first")),
    }
}

/// Fails if one of `ids` is neither in the store nor enabled in `resolution`.
fn ensure_known(plan: &Plan, resolution: &Resolution, ids: &[PackageId]) -> Result<()> {
    let installed_ids = PackageStore::open(&plan.files)?.list_ids();
    let enabled_ids = list_enabled_ids(resolution);
    match ids
        .iter()
        .find(|id| !installed_ids.contains(id) && !enabled_ids.contains(id))
    {
        Some(id) => Err(build_unknown_id_error(id, "installed", &installed_ids)),
        None => Ok(()),
    }
}

/// Resolves the layers that `filter` selects, with the staged changes and without any variables.
fn resolve_persistent(plan: &Plan, options: &ResolveOptions, filter: ScopeFilter) -> Resolution {
    let scope = filter
        .to_search_scope(&plan.files, options.version)
        .persistent_only();
    Resolution::load(&plan.files, options, scope)
}

fn is_package_diagnostic(diagnostic: &Diagnostic) -> bool {
    diagnostic.check == &codes::INACTIVE_PACKAGE
}
