//! Removes a pack, or some of its components.

use std::collections::BTreeSet;

use super::config::{self, ConfigFragment};
use super::displacement::{list_displaced_paths, restore_displaced_files};
use super::ownership::PackOwnership;
use super::removal::remove_stale_files;
use super::{known_skips, saved_values};
use crate::diagnostic::format_suggestion;
use crate::error::{Error, Result};
use crate::pack::component::{ComponentId, ComponentKind, SKILL_FILE};
use crate::pack::report::InstallReport;
use crate::pack::scan::placeholders::PlaceholderValues;
use crate::pack::selection::{Selection, format_selector, matches_selector};
use crate::pack::target::InstallTarget;
use crate::store::Plan;
use crate::store::lockfile::PackRecord;

/// Adds to `plan` the removal of the unmodified files and config of `pack_name`, and of its record.
/// Does nothing if that pack is not installed.
pub(in crate::pack) fn remove_pack(
    plan: &mut Plan,
    report: &mut InstallReport,
    target: &InstallTarget,
    pack_name: &str,
) -> Result<()> {
    let Some(mut record) = target.read_record(&plan.files, pack_name)? else {
        return Ok(());
    };
    for key_path in config::list_edited_fields(plan, target, &record)? {
        report.add_skipped_as_edited(&key_path.to_string());
    }
    config::write_config(
        plan,
        target,
        pack_name,
        &mut record,
        ConfigFragment::default(),
    )?;

    let ownership = PackOwnership::load(&plan.files, target, pack_name)?;
    remove_stale_files(plan, report, &ownership, &PackRecord::default())?;
    known_skips::delete_known_skips(plan, &ownership)?;
    restore_displaced_files(
        plan,
        report,
        &ownership,
        &list_displaced_paths(plan, &ownership),
    )?;
    saved_values::save_values(plan, target, pack_name, &PlaceholderValues::new())?;
    target.remove_record(plan, pack_name)
}

/// Adds to `plan` the removal of the components of `pack_name` that `selection` names, and records
/// that an update must not install them again. Fails if a selector matches no installed component.
pub(in crate::pack) fn remove_components(
    plan: &mut Plan,
    report: &mut InstallReport,
    target: &InstallTarget,
    pack_name: &str,
    selection: &Selection,
) -> Result<()> {
    let ownership = PackOwnership::load(&plan.files, target, pack_name)?;
    let mut record = ownership.previous_record().clone();
    let file_ids = record
        .managed_entries
        .files
        .keys()
        .map(|path| ComponentId::from_installed_path(path));
    let mut ids: Vec<_> = file_ids.chain(config::list_recorded_ids(&record)).collect();
    ids.retain(|id| id.kind != ComponentKind::Support);
    ensure_installed(pack_name, &ids, selection)?;
    ids.retain(|id| selection.contains_component(id));
    record.excluded.extend(ids.iter().map(format_selector));

    config::remove_entries(plan, report, target, &mut record, selection)?;
    let recorded_paths = record.managed_entries.files.keys().cloned().collect();
    for path in select_component_files(&recorded_paths, selection) {
        record.managed_entries.files.remove(&path);
    }
    remove_stale_files(plan, report, &ownership, &record)?;

    let displaced_paths =
        select_component_files(&list_displaced_paths(plan, &ownership), selection);
    restore_displaced_files(plan, report, &ownership, &displaced_paths)?;
    record
        .displaced_files
        .retain(|path, _| !displaced_paths.contains(path));
    target.write_record(plan, pack_name, record)
}

/// Fails if a selector of `selection` matches none of `installed_ids`.
fn ensure_installed(
    pack_name: &str,
    installed_ids: &[ComponentId],
    selection: &Selection,
) -> Result<()> {
    for selector in selection.selectors() {
        if !installed_ids
            .iter()
            .any(|id| matches_selector(selector, id.kind, &id.name))
        {
            let selectors: BTreeSet<_> = installed_ids.iter().map(format_selector).collect();
            let hint = format_suggestion(selector, selectors.iter().map(String::as_str));
            return Err(
                Error::user(format!("{pack_name} has not installed `{selector}`")).with_hint(hint),
            );
        }
    }
    Ok(())
}

/// Returns the `relative_paths` that belong to a component that `selection` names.
fn select_component_files(
    relative_paths: &BTreeSet<String>,
    selection: &Selection,
) -> BTreeSet<String> {
    let mut selected_paths = BTreeSet::new();
    for path in relative_paths {
        if !selection.contains_component(&ComponentId::from_installed_path(path)) {
            continue;
        }
        let prefix = path.strip_suffix(SKILL_FILE);
        let skill_files = prefix.into_iter().flat_map(|prefix| {
            relative_paths
                .range(prefix.to_owned()..)
                .take_while(move |path| path.starts_with(prefix))
        });
        selected_paths.extend(skill_files.chain([path]).cloned());
    }
    selected_paths
}
