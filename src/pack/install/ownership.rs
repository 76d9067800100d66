//! Answers which files and config entries the lock file attributes to which pack.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::name_index::Definition;
use crate::env::Env;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::pack::component::ComponentId;
use crate::pack::paths::{exists_on_disk, strip_directory};
use crate::pack::target::InstallTarget;
use crate::store::Plan;
use crate::store::lockfile::PackRecord;
use crate::syntax::KeyPath;

/// In a pack's state directory: the files that `--force` moved away, until the pack is uninstalled.
pub(super) const DISPLACED_DIRECTORY: &str = "displaced";

/// The records of one pack and of all others in a target, before the pack is installed or removed.
pub(in crate::pack) struct PackOwnership<'a> {
    target: &'a InstallTarget,
    pack_name: &'a str,
    previous_record: PackRecord,
    other_records: BTreeMap<String, PackRecord>,
}

impl<'a> PackOwnership<'a> {
    /// Reads the lock file of `target`. Fails if it is invalid.
    pub(crate) fn load(
        files: &OverlayFs,
        target: &'a InstallTarget,
        pack_name: &'a str,
    ) -> Result<Self> {
        let mut records = target.read_lockfile(files)?.packs;
        Ok(Self {
            target,
            pack_name,
            previous_record: records.remove(pack_name).unwrap_or_default(),
            other_records: records,
        })
    }

    pub(crate) fn target(&self) -> &'a InstallTarget {
        self.target
    }

    pub(crate) fn pack_name(&self) -> &'a str {
        self.pack_name
    }

    /// The pack's record, which is empty if the pack is not installed.
    pub(crate) fn previous_record(&self) -> &PackRecord {
        &self.previous_record
    }

    /// Returns the hash that the pack's record has for the file at `relative_path`.
    pub(super) fn get_recorded_hash(&self, relative_path: &str) -> Option<&String> {
        self.previous_record
            .managed_entries
            .files
            .get(relative_path)
    }

    /// Whether the pack's record has a file at or under `relative_path`.
    pub(super) fn is_recorded(&self, relative_path: &str) -> bool {
        list_keys_under(&self.previous_record.managed_entries.files, relative_path)
            .next()
            .is_some()
    }

    /// Whether a recorded file of the pack at or under `relative_path` exists on disk.
    pub(super) fn is_installed(&self, relative_path: &str) -> bool {
        list_keys_under(&self.previous_record.managed_entries.files, relative_path)
            .any(|path| exists_on_disk(&self.target.resolve_path(path)))
    }

    /// Whether any recorded file of the pack exists on disk.
    pub(super) fn has_installed_files(&self) -> bool {
        self.previous_record
            .managed_entries
            .files
            .keys()
            .any(|path| self.is_installed(path))
    }

    /// Whether the pack wrote the field at `key_path` in `opencode.json`.
    pub(super) fn owns_field(&self, key_path: &KeyPath) -> bool {
        self.previous_record
            .managed_entries
            .fields
            .contains_key(&key_path.to_pointer())
    }

    /// Whether the pack wrote the entry `id` in `opencode.json`, or a field of it.
    pub(super) fn owns_entry(&self, id: &ComponentId) -> bool {
        has_entry(&self.previous_record, id)
    }

    /// Whether the pack installed `definition` of the component `id`.
    pub(super) fn owns_definition(&self, id: &ComponentId, definition: &Definition) -> bool {
        match definition {
            Definition::Team | Definition::PromptlessMember => false,
            Definition::ConfigEntry(path) => {
                *path == self.target.output_path && self.owns_entry(id)
            }
            Definition::Path(path) => strip_directory(path, &self.target.config_directory)
                .is_some_and(|relative_path| self.is_installed(&relative_path)),
        }
    }

    /// Returns the name of another pack that has recorded `definition` of the component `id`.
    pub(super) fn find_other_owner(
        &self,
        id: &ComponentId,
        definition: &Definition,
    ) -> Option<&str> {
        let (pack_name, _) = self
            .other_records
            .iter()
            .find(|(_, record)| match definition {
                Definition::Team | Definition::PromptlessMember => false,
                Definition::ConfigEntry(_) => has_entry(record, id),
                Definition::Path(path) => strip_directory(path, &self.target.config_directory)
                    .is_some_and(|relative_path| {
                        list_keys_under(&record.managed_entries.files, &relative_path)
                            .next()
                            .is_some()
                    }),
            })?;
        Some(pack_name)
    }

    /// Returns the directory with the files that the pack `pack_name` displaced.
    pub(super) fn get_displaced_directory(&self, env: &Env, pack_name: &str) -> PathBuf {
        self.target
            .get_state_directory(env, pack_name)
            .join(DISPLACED_DIRECTORY)
    }

    /// Returns the name of another pack that displaced this pack's file at `relative_path`.
    pub(super) fn find_displacing_pack(&self, plan: &Plan, relative_path: &str) -> Option<&str> {
        let hash = self.get_recorded_hash(relative_path)?;
        let (pack_name, _) = self.other_records.iter().find(|(name, record)| {
            let backup_path = self
                .get_displaced_directory(&plan.files.env, name)
                .join(relative_path);
            record.displaced_files.get(relative_path) == Some(hash)
                || self.target.is_unmodified(plan, &backup_path, hash)
        })?;
        Some(pack_name)
    }
}

fn has_entry(record: &PackRecord, id: &ComponentId) -> bool {
    let pointer = KeyPath::from_iter([id.kind.as_str(), &id.name]).to_pointer();
    list_keys_under(&record.managed_entries.fields, &pointer)
        .next()
        .is_some()
}

/// Returns the keys of `map` that equal `path` or start with `path` and a `/`.
pub(super) fn list_keys_under<'a>(
    map: &'a BTreeMap<String, String>,
    path: &str,
) -> impl Iterator<Item = &'a String> + use<'a> {
    // `0` is the character after `/`.
    let descendants = map.range(format!("{path}/")..format!("{path}0"));
    map.get_key_value(path)
        .into_iter()
        .chain(descendants)
        .map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_under_path_exclude_siblings_with_same_prefix() {
        let map = ["a/s", "a/s-2/x", "a/s/x", "a/s0", "a/st"]
            .map(|key| (key.to_owned(), String::new()))
            .into();
        assert_eq!(
            Vec::from_iter(list_keys_under(&map, "a/s")),
            ["a/s", "a/s/x"]
        );
    }
}
