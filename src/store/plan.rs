//! The plan, through which every write goes. Changes are staged in memory, can be displayed as a
//! diff, and are applied under a lock with a journal entry.

use std::fs::File;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::change::Change;
use super::diff::render_diff;
use super::file_state::FileState;
use super::journal;
use super::writer::{self, Transaction};
use crate::env::{Env, canonicalize};
use crate::error::{Error, Result, bail, ensure};
use crate::fs::{MAX_FILE_BYTES, OverlayFs, ReadError};
use crate::marketplace::{Lease, get_store_directory};
use crate::text::hash_bytes;

pub(crate) struct Plan {
    /// The file system with the staged changes applied.
    pub(crate) files: OverlayFs,
    /// Messages to display in addition to the changes.
    pub(crate) notes: Vec<String>,
    /// Whether the undo journal keeps an entry for the plan.
    pub(crate) is_undoable: bool,
    /// The staged changes, by the real path that each writes.
    pub(super) changes: IndexMap<PathBuf, Change>,
    /// The directories to remove after the changes if they are empty, children first.
    pub(super) directories_to_remove: Vec<PathBuf>,
    /// The number of the journal entry that this plan reverts.
    pub(super) reverted_entry: Option<u64>,
    /// Dangling symlinks that are treated as missing files, so that the diff can be displayed.
    dangling_symlinks: Vec<(PathBuf, ReadError)>,
    /// The write lock, which a preview does not hold.
    lock: Option<File>,
    /// The lock on the marketplace's store, if the plan changes that.
    store_lease: Option<Lease>,
}

impl Plan {
    /// Acquires the write lock, so that no other omos process writes between this plan's reads and
    /// its writes, and rolls back an interrupted plan.
    pub(crate) fn begin(env: &Env) -> Result<Self> {
        let lock = writer::acquire_lock(env)?;
        writer::roll_back_pending(env)?;
        Ok(Self {
            lock: Some(lock),
            ..Self::new_preview(OverlayFs::new(env))
        })
    }

    /// Creates a plan that can be displayed but not applied.
    pub(crate) fn new_preview(files: OverlayFs) -> Self {
        Self {
            files,
            notes: Vec::new(),
            changes: IndexMap::new(),
            directories_to_remove: Vec::new(),
            is_undoable: true,
            reverted_entry: None,
            dangling_symlinks: Vec::new(),
            lock: None,
            store_lease: None,
        }
    }

    pub(crate) fn is_preview(&self) -> bool {
        self.lock.is_none()
    }

    /// Holds the lock of the marketplace's store until the plan is dropped. Call this before reading
    /// the store. A preview takes no lock.
    pub(crate) fn lock_package_store(&mut self) -> Result<()> {
        if !self.is_preview() && self.store_lease.is_none() {
            self.store_lease = Some(Lease::acquire(&get_store_directory(&self.files.env))?);
        }
        Ok(())
    }

    /// Stages `text` as the content of `path`. Follows a symlink, and preserves the file's mode.
    /// Fails if omos could not read `text` back because of its size.
    pub(crate) fn write_text(&mut self, path: &Path, text: String) -> Result<()> {
        if text.len() as u64 > MAX_FILE_BYTES {
            let message = format!(
                "nothing was written: {} would be larger than {} MiB, which omos cannot read",
                self.files.env.display_path(path),
                MAX_FILE_BYTES >> 20
            );
            return Err(Error::user(message).with_hint("shorten the prompts that go into it"));
        }
        let real_path = self.resolve_symlink(path)?;
        let change = self.ensure_change(&real_path, path)?;
        let state = FileState::File {
            content: text.into(),
            mode: change.after.mode().or(change.before.mode()),
        };
        self.stage_state(&real_path, path, state)
    }

    /// Like [`Self::write_text`], for a bookkeeping file whose change is not displayed.
    pub(crate) fn write_internal_text(&mut self, path: &Path, text: String) -> Result<()> {
        self.write_text(path, text)?;
        let real_path = self.resolve_symlink(path)?;
        self.changes[&real_path].is_internal = true;
        Ok(())
    }

    /// Stages `state` for `path` itself, without following a symlink. The plan must not also change
    /// an ancestor of `path`.
    pub(crate) fn set_state(&mut self, path: &Path, state: FileState) -> Result<()> {
        self.stage_state(path, path, state)
    }

    /// Like [`Self::set_state`], for a backup whose change is not displayed.
    pub(crate) fn set_internal_state(&mut self, path: &Path, state: FileState) -> Result<()> {
        self.set_state(path, state)?;
        self.changes[path].is_internal = true;
        Ok(())
    }

    /// Treats `path` as missing if it is a dangling symlink. A plan that then writes to it can be
    /// displayed but not applied.
    pub(crate) fn ignore_dangling_symlink(&mut self, path: &Path) {
        if let Err(error @ ReadError::DanglingSymlink(_)) = self.files.read(path) {
            self.files.stage(path, None);
            self.dangling_symlinks.push((path.to_owned(), error));
            self.changes
                .insert(path.to_owned(), Change::new(path, FileState::Absent));
        }
    }

    /// Removes `directory` if the plan leaves it empty. Call this for children before parents.
    pub(crate) fn remove_dir_if_empty(&mut self, directory: &Path) {
        self.directories_to_remove.push(directory.to_owned());
    }

    /// Returns the state that `path` will have after the plan is applied.
    pub(crate) fn read_state(&self, path: &Path) -> Result<FileState> {
        match self.changes.get(path) {
            Some(change) => Ok(change.after.clone()),
            None => FileState::read(path),
        }
    }

    /// Returns the changes to display, which exclude internal files and unmodified files.
    pub(crate) fn visible_changes(&self) -> impl Iterator<Item = &Change> {
        self.changes
            .values()
            .filter(|change| !change.is_internal && change.modifies_file())
    }

    /// Renders the visible changes as a unified diff, with color codes and with secrets masked.
    pub(crate) fn render_diff(&self) -> String {
        self.visible_changes()
            .map(|change| render_diff(change, &self.files.env))
            .collect()
    }

    /// Returns an error message if the plan writes to a dangling symlink or a read-only file.
    pub(crate) fn find_write_error(&self) -> Option<String> {
        let env = &self.files.env;
        for (path, error) in &self.dangling_symlinks {
            if self.changes[path].after != FileState::Absent {
                return Some(format!("cannot write {}: {error}", env.display_path(path)));
            }
        }

        // An undo restores read-only files too.
        if self.reverted_entry.is_some() {
            return None;
        }
        self.visible_changes()
            .find(|change| change.before.is_read_only() && change.after != FileState::Absent)
            .map(|change| format!("{} is read-only", env.display_path(&change.path)))
    }

    /// Applies all changes or none. `omos undo` lists the plan under `title`.
    pub(crate) fn apply(&self, title: &str) -> Result<()> {
        if let Some(message) = self.find_write_error() {
            bail!("{message}");
        }
        ensure!(self.lock.is_some(), "this plan is a preview");

        let changes = self
            .changes
            .iter()
            .filter(|(_, change)| change.modifies_file())
            .map(|(real_path, change)| (real_path.as_path(), change))
            .collect();
        let transaction = Transaction {
            env: &self.files.env,
            title,
            changes,
            directories_to_remove: &self.directories_to_remove,
            reverted_entry: self.reverted_entry,
            is_undoable: self.is_undoable,
        };
        transaction.apply()
    }

    /// Returns the real path for a write to `path`: the final target if `path` is a symlink that
    /// the plan does not replace. Fails for a dangling or circular symlink.
    pub(super) fn resolve_symlink(&self, path: &Path) -> Result<PathBuf> {
        if self.changes.contains_key(path) || !path.is_symlink() {
            return Ok(path.to_owned());
        }
        canonicalize(path).map_err(|error| {
            let cause = ReadError::from_broken_symlink(path, &error);
            Error::fatal(format!(
                "cannot write {}: {cause}",
                self.files.env.display_path(path)
            ))
        })
    }

    /// Returns the change for `real_path`, and adds one that is displayed as `path` if there is
    /// none. Fails if the file has changed on disk since this plan read it.
    pub(super) fn ensure_change(&mut self, real_path: &Path, path: &Path) -> Result<&mut Change> {
        if !self.changes.contains_key(real_path) {
            let state = FileState::read(real_path)?;
            // Editors and OpenCode do not take omos's lock.
            if let Some(Ok(Some(source))) = self.files.get_cached_read(path)
                && let Some(content) = state.content()
                && hash_bytes(source.text.as_bytes()) != content.compute_hash()
            {
                bail!(
                    "{} changed while omos was working; run this again",
                    self.files.env.display_path(path)
                );
            }
            self.changes
                .insert(real_path.to_owned(), Change::new(path, state));
        }
        Ok(&mut self.changes[real_path])
    }

    /// Stages `state` for `real_path`, and makes it visible to reads of both paths.
    pub(super) fn stage_state(
        &mut self,
        real_path: &Path,
        path: &Path,
        state: FileState,
    ) -> Result<()> {
        if self.ensure_change(real_path, path)?.after == state {
            return Ok(());
        }

        if real_path != path {
            self.stage_for_reads(real_path, &state);
        }
        self.stage_for_reads(path, &state);
        let change = &mut self.changes[real_path];
        if !change.modifies_file() && state != FileState::Absent && has_hard_links(real_path) {
            self.notes.push(format!(
                "{} has other hard links, which keep the old content; use a symlink instead",
                self.files.env.display_path(path)
            ));
        }
        change.after = state;
        Ok(())
    }

    /// Makes reads of `path` through [`Self::files`] return the text of `state`.
    fn stage_for_reads(&mut self, path: &Path, state: &FileState) {
        match state {
            FileState::Absent => self.files.stage(path, None),
            FileState::File { content, .. } => {
                self.files.stage_lazily(path, content.to_text_loader())
            }
            FileState::Symlink(target) => {
                self.files
                    .stage_symlink(path, &path.with_file_name("").join(target));
            }
        }
    }
}

/// Whether the file at `path` has more than one name. An atomic write replaces only one of them.
#[cfg_attr(not(unix), expect(unused_variables))]
fn has_hard_links(path: &Path) -> bool {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            path.symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file() && metadata.nlink() > 1)
        }
        _ => false,
    }
}

/// Rolls back an interrupted plan, if there is one. Every command that reads config calls this
/// first.
pub(crate) fn recover_interrupted_plan(env: &Env) -> Result<()> {
    if journal::get_pending_path(env).exists() {
        Plan::begin(env)?;
    }
    Ok(())
}
