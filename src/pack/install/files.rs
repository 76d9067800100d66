//! Writes a pack's files without overwriting those of the user or of other packs.

use std::collections::HashSet;
use std::path::Path;

use tracing::debug;

use super::displacement::displace_path;
use super::file_status::{FileStatus, classify_file};
use super::name_index::{Definition, NameIndex};
use super::ownership::{PackOwnership, list_keys_under};
use super::removal::list_files_no_follow;
use super::request::InstallMode;
use crate::env::{Env, canonicalize};
use crate::error::Result;
use crate::pack::component::{Component, ComponentId, ComponentKind, PackFile};
use crate::pack::paths::exists_on_disk;
use crate::pack::report::{CONFLICT_REASON, InstallReport};
use crate::pack::selection::Selection;
use crate::store::lockfile::PackRecord;
use crate::store::{Change, FileState, Plan};

/// In a pack's state directory: the user's edits that `--force` overwrote.
const EDITED_DIRECTORY: &str = "edited";

/// The result of installing a component.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InstallStatus {
    /// It is not installed, because of a conflict.
    Skipped,
    /// It is installed, and no file had to be written.
    Unchanged,
    Changed,
}

/// Existing definitions that have the name or the path of a component of the pack.
#[derive(Debug)]
struct Conflict<'a> {
    id: &'a ComponentId,
    definitions: Vec<Definition>,
    /// Whether `--force` can resolve the conflict.
    is_forceable: bool,
}

/// Installs the components of one pack, and builds the list of files for its new record.
pub(in crate::pack) struct FileInstaller<'a> {
    ownership: &'a PackOwnership<'a>,
    name_index: &'a NameIndex,
    /// The components that `--force` applies to, or `None` without that flag.
    forced_selection: Option<Selection>,
    checkout_directory: Option<&'a Path>,
    /// The files installed so far and the preexisting empty paths, in an otherwise empty record.
    record: PackRecord,
    /// The components that were skipped because of a conflict.
    skipped_ids: HashSet<ComponentId>,
}

impl<'a> FileInstaller<'a> {
    pub(crate) fn new(
        ownership: &'a PackOwnership<'a>,
        name_index: &'a NameIndex,
        forced_selection: Option<Selection>,
    ) -> Self {
        Self {
            ownership,
            name_index,
            forced_selection,
            checkout_directory: None,
            record: PackRecord {
                preexisting_paths: ownership.previous_record().preexisting_paths.clone(),
                displaced_files: ownership.previous_record().displaced_files.clone(),
                ..PackRecord::default()
            },
            skipped_ids: HashSet::new(),
        }
    }

    /// Prevents `--force` from replacing files in the pack's own `directory`, which symlinks in the
    /// config directory can point into.
    pub(super) fn with_checkout(mut self, directory: &'a Path) -> Self {
        self.checkout_directory = Some(directory);
        self
    }

    /// Returns a lock file record of the files installed so far.
    pub(crate) fn to_record(&self) -> PackRecord {
        self.record.clone()
    }

    /// Whether the file at `relative_path` is among those installed so far.
    pub(super) fn contains_file(&self, relative_path: &str) -> bool {
        self.record
            .managed_entries
            .files
            .contains_key(relative_path)
    }

    /// Whether `--force` applies to the component `id`.
    pub(super) fn is_forced(&self, id: &ComponentId) -> bool {
        self.forced_selection
            .as_ref()
            .is_some_and(|selection| selection.contains_component(id))
    }

    /// Extends `--force` to the support file at `relative_path`, which a forced component needs.
    pub(super) fn force_support_file(&mut self, relative_path: &str) {
        if let Some(selection) = &mut self.forced_selection {
            selection.insert(ComponentKind::Support, relative_path);
        }
    }

    /// Adds the files of `component` to `plan`, and the result to `report`. A skill's install path
    /// can change from `skills/` to `skill/`, or the reverse.
    pub(crate) fn install_component(
        &mut self,
        plan: &mut Plan,
        report: &mut InstallReport,
        component: &mut Component,
        mode: InstallMode,
    ) -> Result<InstallStatus> {
        let alternate_path = component.derive_alternate_path();
        if let Some(path) = &alternate_path
            && self.ownership.is_recorded(path)
        {
            component.move_to(path);
        }

        let displacing_pack = self.find_displacing_pack(plan, component);
        if let Some(pack_name) = displacing_pack
            && !self.is_forced(&component.id)
        {
            report.add_skipped(
                component.id.format_label(),
                format!("replaced by pack {pack_name}"),
            );
            report.has_forceable_skips = true;
            self.keep_recorded_files(component);
            return Ok(InstallStatus::Skipped);
        }

        let is_owned = self.ownership.is_installed(&component.install_path)
            || (mode == InstallMode::Update && self.ownership.is_recorded(&component.install_path));
        if (!is_owned || displacing_pack.is_some())
            && !self.reserve_install_path(plan, report, component, alternate_path)?
        {
            return Ok(InstallStatus::Skipped);
        }

        let mut status = InstallStatus::Unchanged;
        for file in &component.files {
            if self.install_file(plan, report, &component.id, file, mode)? {
                status = InstallStatus::Changed;
            }
        }
        report.add_installed(component.id.kind, &component.id.name);
        Ok(status)
    }

    /// Returns the name of another pack that displaced the installed files of `component`.
    fn find_displacing_pack(&self, plan: &Plan, component: &Component) -> Option<&'a str> {
        let file = component
            .find_definition_file()
            .or(component.files.first())?;
        let path = self.ownership.target().resolve_path(&file.relative_path);
        let hash = self.ownership.get_recorded_hash(&file.relative_path)?;
        let pack_name = self
            .ownership
            .find_displacing_pack(plan, &file.relative_path)?;
        (!self.ownership.target().is_unmodified(plan, &path, hash)).then_some(pack_name)
    }

    /// Copies the previous hashes of the files of `component` to the new record.
    fn keep_recorded_files(&mut self, component: &Component) {
        let recorded_files = &self.ownership.previous_record().managed_entries.files;
        for path in list_keys_under(recorded_files, &component.install_path) {
            self.record_file(path, Some(recorded_files[path].clone()));
        }
    }

    /// Resolves the conflicts of the config entry `id`. Returns whether it can be installed.
    pub(super) fn reserve_entry_name(
        &mut self,
        plan: &mut Plan,
        report: &mut InstallReport,
        id: &ComponentId,
    ) -> Result<bool> {
        if report.is_installed(id.kind, &id.name) || self.ownership.owns_entry(id) {
            return Ok(true);
        }
        if self.skipped_ids.contains(id) {
            return Ok(false);
        }

        let definitions = self.find_foreign_definitions(id);
        // The user's values in JSON take precedence even over `--force`.
        let is_forceable = definitions
            .iter()
            .all(|definition| matches!(definition, Definition::Path(_)));
        self.resolve_conflict(
            plan,
            report,
            &Conflict {
                id,
                definitions,
                is_forceable,
            },
        )
    }

    /// Resolves the conflicts of `component` with existing names and paths, and moves it to
    /// `alternate_path` if that is necessary. Returns whether it can be installed.
    fn reserve_install_path(
        &mut self,
        plan: &mut Plan,
        report: &mut InstallReport,
        component: &mut Component,
        alternate_path: Option<String>,
    ) -> Result<bool> {
        let target = self.ownership.target();
        let mut definitions = self.find_foreign_definitions(&component.id);
        definitions.retain(|definition| *definition != Definition::PromptlessMember);
        if let Some(declared_id) = component.read_declared_skill_id() {
            definitions.extend(self.find_foreign_definitions(&declared_id));
        }

        let path = target.resolve_path(&component.install_path);
        let path_exists = exists_on_disk(&path);
        let is_empty_leftover = self.ownership.is_recorded(&component.install_path)
            && list_files_no_follow(&plan.files, &path).is_empty();
        if path_exists && !is_empty_leftover {
            let occupant = Definition::Path(path.clone());
            definitions.retain(|definition| *definition != occupant);
            definitions.insert(0, occupant);
        }

        // One plan cannot replace a file or symlink with a directory, or the reverse. OpenCode
        // reads both spellings of the skills directory, so the other one is used.
        let is_real_directory = path.is_dir() && !path.is_symlink();
        let has_type_mismatch = path_exists && component.is_directory() != is_real_directory;
        let fallback_path = alternate_path
            .filter(|path| has_type_mismatch && !exists_on_disk(&target.resolve_path(path)));

        let conflict = Conflict {
            id: &component.id,
            definitions,
            is_forceable: !has_type_mismatch || fallback_path.is_some(),
        };
        if !self.resolve_conflict(plan, report, &conflict)? {
            return Ok(false);
        }
        if let Some(path) = fallback_path {
            component.move_to(&path);
        }
        Ok(true)
    }

    /// Returns the existing definitions of `id` that this pack did not install.
    fn find_foreign_definitions(&self, id: &ComponentId) -> Vec<Definition> {
        self.name_index
            .get_definitions(id)
            .iter()
            .filter(|definition| !self.ownership.owns_definition(id, definition))
            .cloned()
            .collect()
    }

    /// Moves the conflicting files away if `--force` applies, and otherwise reports the component
    /// as skipped. Returns whether it can be installed.
    fn resolve_conflict(
        &mut self,
        plan: &mut Plan,
        report: &mut InstallReport,
        conflict: &Conflict,
    ) -> Result<bool> {
        let Some(first_definition) = conflict.definitions.first() else {
            return Ok(true);
        };
        let mut paths = Vec::new();
        for definition in &conflict.definitions {
            if let Definition::Path(path) = definition
                && path.starts_with(&self.ownership.target().config_directory)
            {
                paths.push(path);
            }
        }

        let is_forceable =
            conflict.is_forceable && !paths.iter().any(|path| self.is_in_checkout(path));
        debug!(?conflict, is_forceable, "resolving conflict");
        if !is_forceable || !self.is_forced(conflict.id) {
            let reason = self.describe_conflict(&plan.files.env, conflict.id, first_definition);
            report.add_skipped(conflict.id.format_label(), reason);
            report.has_forceable_skips |= is_forceable;
            self.skipped_ids.insert(conflict.id.clone());
            return Ok(false);
        }

        for path in paths {
            self.record
                .displaced_files
                .extend(displace_path(plan, report, self.ownership, path)?);
        }
        Ok(true)
    }

    /// Whether the parent of `path` resolves into the checkout. Always `false` if the config
    /// directory is itself in the checkout.
    fn is_in_checkout(&self, path: &Path) -> bool {
        let (Some(checkout), Some(parent)) = (self.checkout_directory, path.parent()) else {
            return false;
        };
        resolves_into(parent, checkout)
            && !resolves_into(&self.ownership.target().config_directory, checkout)
    }

    fn describe_conflict(&self, env: &Env, id: &ComponentId, definition: &Definition) -> String {
        let (Definition::Path(path) | Definition::ConfigEntry(path)) = definition else {
            return "already defined by the team".to_owned();
        };
        match self.ownership.find_other_owner(id, definition) {
            Some(pack_name) => format!("already defined by pack {pack_name}"),
            None => format!("already defined in {}", env.display_path(path)),
        }
    }

    /// Writes and records `file` of the component `id`, unless the user's version takes precedence.
    /// Returns whether it was written.
    fn install_file(
        &mut self,
        plan: &mut Plan,
        report: &mut InstallReport,
        id: &ComponentId,
        file: &PackFile,
        mode: InstallMode,
    ) -> Result<bool> {
        let target = self.ownership.target();
        let relative_path = &file.relative_path;
        let path = target.resolve_path(relative_path);
        let actual = plan.read_state(&path)?;
        let desired = file.to_state();
        let desired_hash = target.hash_state(&plan.files.env, &desired);

        let status = classify_file(&plan.files.env, self.ownership, file, &actual, &desired);
        debug!(relative_path, ?status, "compared file");
        let keeps_previous_version = match status {
            FileStatus::UpToDate => {
                self.record_file(relative_path, desired_hash);
                return Ok(false);
            }
            FileStatus::Deleted if mode == InstallMode::Update && !self.is_forced(id) => {
                report.add_skipped(relative_path, "you deleted it");
                true
            }
            FileStatus::New | FileStatus::Deleted | FileStatus::Dangling => false,
            FileStatus::Outdated => mode == InstallMode::Restore,
            FileStatus::Edited if self.is_forced(id) => {
                self.back_up_edited_file(plan, report, relative_path, actual)?;
                false
            }
            FileStatus::Edited => {
                report.has_forceable_skips = true;
                let recorded_hash = self.ownership.get_recorded_hash(relative_path);
                if mode == InstallMode::Update && recorded_hash != desired_hash.as_ref() {
                    report.conflicts.push(Change {
                        path,
                        before: actual,
                        after: desired,
                        is_internal: false,
                    });
                    report.add_skipped(relative_path, CONFLICT_REASON);
                    self.record_file(relative_path, recorded_hash.cloned());
                    return Ok(false);
                }
                report.add_skipped_as_edited(relative_path);
                true
            }
        };
        if keeps_previous_version {
            self.record_file(
                relative_path,
                self.ownership.get_recorded_hash(relative_path).cloned(),
            );
            return Ok(false);
        }

        self.record_file(relative_path, desired_hash);
        self.record_empty_directory(relative_path);
        plan.set_state(&path, desired)?;
        Ok(true)
    }

    fn record_file(&mut self, relative_path: &str, hash: Option<String>) {
        if let Some(hash) = hash {
            self.record
                .managed_entries
                .files
                .insert(relative_path.to_owned(), hash);
        }
    }

    /// Records the top-level directory of `relative_path` if it exists empty and this is the pack's
    /// first file in it, so that an uninstall keeps the directory.
    fn record_empty_directory(&mut self, relative_path: &str) {
        let Some((directory_name, _)) = relative_path.split_once('/') else {
            return;
        };
        let has_other_files = list_keys_under(&self.record.managed_entries.files, directory_name)
            .nth(1)
            .is_some();
        if has_other_files || self.ownership.is_recorded(directory_name) {
            return;
        }
        let directory = self.ownership.target().resolve_path(directory_name);
        if directory
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
        {
            self.record
                .preexisting_paths
                .insert(format!("{directory_name}/"));
        }
    }

    /// Saves `state`, the user's version of `relative_path`, in the pack's state directory.
    fn back_up_edited_file(
        &self,
        plan: &mut Plan,
        report: &mut InstallReport,
        relative_path: &str,
        state: FileState,
    ) -> Result<()> {
        let env = &plan.files.env;
        let backup_path = self
            .ownership
            .target()
            .get_state_directory(env, self.ownership.pack_name())
            .join(EDITED_DIRECTORY)
            .join(state.compute_hash().unwrap_or_default())
            .join(relative_path);
        report.notes.push(format!(
            "your version of {relative_path} is backed up as {}",
            env.display_path(&backup_path)
        ));
        plan.set_internal_state(&backup_path, state)
    }
}

/// Whether the canonical form of `path` is at or under `directory`.
fn resolves_into(path: &Path, directory: &Path) -> bool {
    canonicalize(path).is_ok_and(|canonical_path| canonical_path.starts_with(directory))
}
