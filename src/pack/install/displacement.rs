//! Moves away the files that `--force` replaces, and restores them when the pack is uninstalled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::ownership::{DISPLACED_DIRECTORY, PackOwnership};
use super::removal::{list_files_no_follow, remove_file};
use crate::error::Result;
use crate::pack::paths::strip_directory;
use crate::pack::report::InstallReport;
use crate::pack::target::get_pack_state_root;
use crate::store::{FileState, Plan};

/// Moves the file or directory at `path` to the pack's directory of displaced files, and adds a
/// note with its new location to `report`. Returns the hash of each moved file, by relative path.
pub(super) fn displace_path(
    plan: &mut Plan,
    report: &mut InstallReport,
    ownership: &PackOwnership,
    path: &Path,
) -> Result<BTreeMap<String, String>> {
    let config_directory = &ownership.target().config_directory;
    let backup_directory =
        ownership.get_displaced_directory(&plan.files.env, ownership.pack_name());
    let mut hashes = BTreeMap::new();
    for file_path in list_files_no_follow(&plan.files, path) {
        let state = plan.read_state(&file_path)?;
        let Some(hash) = state.compute_hash() else {
            continue;
        };
        plan.set_internal_state(
            &backup_directory.join(file_path.strip_prefix(config_directory)?),
            state,
        )?;
        remove_file(plan, ownership, &file_path)?;
        hashes.extend(strip_directory(&file_path, config_directory).zip(Some(hash)));
    }

    let env = &plan.files.env;
    let backup_path = backup_directory.join(path.strip_prefix(config_directory)?);
    report.notes.push(format!(
        "{} is backed up as {}",
        env.display_path(path),
        env.display_path(&backup_path)
    ));
    Ok(hashes)
}

/// Returns the relative paths of the files that the pack displaced. The lock files of release 0.1.0
/// do not record them.
pub(super) fn list_displaced_paths(plan: &Plan, ownership: &PackOwnership) -> BTreeSet<String> {
    let directory = ownership.get_displaced_directory(&plan.files.env, ownership.pack_name());
    list_files_no_follow(&plan.files, &directory)
        .iter()
        .filter_map(|path| strip_directory(path, &directory))
        .chain(ownership.previous_record().displaced_files.keys().cloned())
        .collect()
}

/// Moves the displaced file of each of `relative_paths` back. A backup whose path is in use stays,
/// and is added to `report`, as is one that is lost.
pub(super) fn restore_displaced_files(
    plan: &mut Plan,
    report: &mut InstallReport,
    ownership: &PackOwnership,
    relative_paths: &BTreeSet<String>,
) -> Result<()> {
    let directory = ownership.get_displaced_directory(&plan.files.env, ownership.pack_name());
    let state_directory = plan.files.env.state_dir();
    for relative_path in relative_paths {
        // `remove_stale_files` has passed this backup on.
        if ownership
            .find_displacing_pack(plan, relative_path)
            .is_some()
        {
            continue;
        }
        let own_backup_path = directory.join(relative_path);
        let Some(backup_path) = find_backup(plan, ownership, &own_backup_path, relative_path)
        else {
            if ownership
                .previous_record()
                .displaced_files
                .contains_key(relative_path)
            {
                report.warnings.push(format!(
                    "cannot restore your {relative_path}, which --force replaced: its backup is not in {}; look on \
                     the machine that installed the pack, or in version control",
                    plan.files.env.display_path(&get_pack_state_root(&plan.files.env))
                ));
            }
            continue;
        };

        let path = ownership.target().resolve_path(relative_path);
        if !matches!(plan.read_state(&path), Ok(FileState::Absent)) {
            let location = plan.files.env.display_path(&backup_path);
            report.notes.push(format!(
                "the backup of your {relative_path} remains at {location}"
            ));
            continue;
        }

        plan.set_state(&path, plan.read_state(&backup_path)?)?;
        // A backup under another path stays, because the project may have been copied, not moved.
        plan.set_internal_state(&own_backup_path, FileState::Absent)?;
        let parents = own_backup_path.ancestors().skip(1);
        for directory in parents.take_while(|directory| *directory != state_directory) {
            plan.remove_dir_if_empty(directory);
        }
    }
    Ok(())
}

/// Returns `own_backup_path` if it exists. Otherwise returns the backup of `relative_path` with the
/// recorded hash that was made when the config directory had another path.
fn find_backup(
    plan: &Plan,
    ownership: &PackOwnership,
    own_backup_path: &Path,
    relative_path: &str,
) -> Option<PathBuf> {
    if plan
        .read_state(own_backup_path)
        .is_ok_and(|state| state != FileState::Absent)
    {
        return Some(own_backup_path.to_owned());
    }
    let expected_hash = ownership
        .previous_record()
        .displaced_files
        .get(relative_path)?;
    plan.files
        .list_directory(&get_pack_state_root(&plan.files.env))
        .iter()
        .map(|entry| {
            entry
                .path
                .join(ownership.pack_name())
                .join(DISPLACED_DIRECTORY)
                .join(relative_path)
        })
        .find(|path| {
            plan.read_state(path)
                .is_ok_and(|state| state.compute_hash().as_ref() == Some(expected_hash))
        })
}
