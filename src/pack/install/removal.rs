//! Removes the files that a pack still owns.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::ownership::PackOwnership;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::pack::paths::{exists_on_disk, strip_directory};
use crate::pack::report::InstallReport;
use crate::pack::target::InstallTarget;
use crate::store::lockfile::PackRecord;
use crate::store::{FileState, Plan};
use crate::syntax::jsonc::PlaceholderSyntax;

/// Removes the files that the pack's previous record has and `new_record` does not. A file that the
/// user edited, or that their config references, is kept and added to `report`.
pub(in crate::pack) fn remove_stale_files(
    plan: &mut Plan,
    report: &mut InstallReport,
    ownership: &PackOwnership,
    new_record: &PackRecord,
) -> Result<()> {
    let target = ownership.target();
    let referenced_paths = list_referenced_paths(&plan.files, target);

    for (relative_path, hash) in &ownership.previous_record().managed_entries.files {
        if new_record.managed_entries.files.contains_key(relative_path) {
            continue;
        }

        if let Some(other_pack) = ownership.find_displacing_pack(plan, relative_path) {
            transfer_backup(plan, ownership, other_pack, relative_path)?;
            continue;
        }

        let path = target.resolve_path(relative_path);
        if !exists_on_disk(&path) {
            continue;
        }
        if !target.is_unmodified(plan, &path, hash) {
            report.add_skipped_as_edited(relative_path);
        } else if referenced_paths.contains(&path) {
            report.add_skipped(relative_path, "your config still references it");
        } else {
            remove_file(plan, ownership, &path)?;
        }
    }
    Ok(())
}

/// Replaces the pack's file at `relative_path`, which `other_pack` displaced, with what the pack had
/// displaced itself. Uninstalling `other_pack` then restores that.
fn transfer_backup(
    plan: &mut Plan,
    ownership: &PackOwnership,
    other_pack: &str,
    relative_path: &str,
) -> Result<()> {
    let target = ownership.target();
    let [own_path, other_path] = [ownership.pack_name(), other_pack].map(|name| {
        ownership
            .get_displaced_directory(&plan.files.env, name)
            .join(relative_path)
    });
    let backup = plan.read_state(&own_path)?;

    if let Some(mut other_record) = target.read_record(&plan.files, other_pack)? {
        let hash = backup.compute_hash().or_else(|| {
            ownership
                .previous_record()
                .displaced_files
                .get(relative_path)
                .cloned()
        });
        match hash {
            Some(hash) => other_record
                .displaced_files
                .insert(relative_path.to_owned(), hash),
            None => other_record.displaced_files.remove(relative_path),
        };
        target.write_record(plan, other_pack, other_record)?;
    }
    plan.set_internal_state(&other_path, backup)?;
    plan.set_internal_state(&own_path, FileState::Absent)
}

/// Returns the `{file:}` targets in the `opencode.json[c]` of `target`. v1 does not start if one of
/// them is missing.
fn list_referenced_paths(files: &OverlayFs, target: &InstallTarget) -> BTreeSet<PathBuf> {
    let mut paths = BTreeSet::new();
    for config_path in [
        &target.output_path,
        &target.output_path.with_extension("jsonc"),
    ] {
        if let Ok(Some(source)) = files.read(config_path)
            && let Ok(document) = files.parse_jsonc(&source, PlaceholderSyntax::Host)
        {
            let references = document.references.iter();
            paths
                .extend(references.filter_map(|reference| reference.resolve_file_path(&files.env)));
        }
    }
    paths
}

/// Removes the file at `path`, and the parent directories that this leaves empty. The target's base
/// directory, and one that existed empty before the install, stay.
pub(super) fn remove_file(plan: &mut Plan, ownership: &PackOwnership, path: &Path) -> Result<()> {
    let target = ownership.target();
    let preexisting_paths = &ownership.previous_record().preexisting_paths;
    for directory in path.ancestors().skip(1) {
        let Some(relative_path) = strip_directory(directory, &target.config_directory) else {
            break;
        };
        if directory == target.base_directory()
            || preexisting_paths.contains(&format!("{relative_path}/"))
        {
            break;
        }
        plan.remove_dir_if_empty(directory);
    }
    plan.set_state(path, FileState::Absent)
}

/// Returns every file and symlink at or under `path`, without following symlinks.
pub(super) fn list_files_no_follow(files: &OverlayFs, path: &Path) -> Vec<PathBuf> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => files
            .list_directory(path)
            .iter()
            .flat_map(|entry| list_files_no_follow(files, &entry.path))
            .collect(),
        Ok(_) => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}
