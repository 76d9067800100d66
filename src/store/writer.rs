//! Applies changes atomically, so that a killed process or a full disk corrupts no file.
//!
//! The writer first writes a pending journal entry, then a temporary file next to each target, and
//! only then renames those. Numbering the journal entry commits the transaction. The next command
//! rolls back an entry that is still pending.

use std::collections::BTreeSet;
use std::fs::{self, File, FileTimes};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tracing::debug;

use super::change::Change;
use super::failpoint::abort_if_selected;
use super::file_state::{FileState, PendingSync};
use super::journal::{self, JournalEntry};
use crate::env::Env;
use crate::error::{Context, Result};
use crate::text::hash_bytes;

const MAX_OPEN_FILES: usize = 32;
/// The journal stores previous file contents, which can include secrets.
const JOURNAL_ENTRY_MODE: u32 = 0o600;

/// Blocks until this process holds the exclusive write lock. Dropping the result releases it.
pub(super) fn acquire_lock(env: &Env) -> Result<File> {
    let error_context = || {
        format!(
            "cannot use {}, where omos keeps its lock and undo journal",
            env.display_path(&env.state_dir())
        )
    };
    let path = env
        .create_state_dir()
        .with_context(error_context)?
        .join("lock");
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .with_context(error_context)?;
    file.lock().with_context(error_context)?;
    Ok(file)
}

/// Changes that are applied together or not at all.
pub(super) struct Transaction<'a> {
    pub(super) env: &'a Env,
    pub(super) title: &'a str,
    /// Each change with the real path that it writes.
    pub(super) changes: Vec<(&'a Path, &'a Change)>,
    /// The directories to remove after the commit if they are empty, children first.
    pub(super) directories_to_remove: &'a [PathBuf],
    /// The number of the journal entry that the changes revert.
    pub(super) reverted_entry: Option<u64>,
    /// Whether the journal keeps the entry after the commit.
    pub(super) is_undoable: bool,
}

impl Transaction<'_> {
    /// Applies all changes, or rolls them back and returns the error. The caller holds the lock.
    pub(super) fn apply(&self) -> Result<()> {
        let is_internal = self.changes.iter().all(|(_, change)| change.is_internal);
        if is_internal && self.reverted_entry.is_none() {
            return self.write_state_files();
        }

        debug!(file_count = self.changes.len(), "applying plan");
        let new_directories = self.find_missing_directories();
        self.write_pending_entry(&new_directories)?;

        let mut entry_numbers = journal::list_entry_numbers(self.env);
        let result = self
            .apply_changes(&new_directories)
            .and_then(|()| self.commit(&mut entry_numbers));
        if result.is_err() {
            roll_back_pending(self.env)?;
            return result;
        }
        abort_if_selected(self.env, "committed");

        remove_empty_directories(self.directories_to_remove);
        // A journal that cannot be pruned only grows.
        let _ = journal::prune_entries(self.env, &entry_numbers);
        Ok(())
    }

    /// Writes only the files in omos's state directory. They need no journal entry, because there
    /// is nothing for the user to undo.
    fn write_state_files(&self) -> Result<()> {
        for (real_path, change) in &self.changes {
            if real_path.starts_with(self.env.state_dir()) {
                fs::create_dir_all(real_path.with_file_name(""))?;
                replace_file(self.env, real_path, &change.after)?;
            }
        }
        Ok(())
    }

    /// Returns the directories that must be created for the changes, parents first.
    fn find_missing_directories(&self) -> Vec<PathBuf> {
        let parents: BTreeSet<_> = self
            .changes
            .iter()
            .filter(|(_, change)| change.after != FileState::Absent)
            .filter_map(|(real_path, _)| real_path.parent())
            .collect();

        let mut missing_directories = BTreeSet::new();
        for parent in parents {
            let ancestors = parent.ancestors();
            missing_directories
                .extend(ancestors.take_while(|path| path.symlink_metadata().is_err()));
        }
        missing_directories
            .into_iter()
            .map(Path::to_owned)
            .collect()
    }

    fn write_pending_entry(&self, new_directories: &[PathBuf]) -> Result<()> {
        let path = journal::get_pending_path(self.env);
        let header = FileState::File {
            content: journal::encode_header(
                self.title,
                self.reverted_entry,
                new_directories,
                &self.changes,
            )?
            .into(),
            mode: Some(JOURNAL_ENTRY_MODE),
        };
        let result = fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| self.write_entry_file(&path, &header));
        if let Err(error) = result {
            let _ = fs::remove_file(get_temporary_path(&path));
            return Err(error).context("cannot write the undo journal");
        }
        abort_if_selected(self.env, "journal-written");
        Ok(())
    }

    /// Atomically writes `header`, followed by the previous content of each changed file, to `path`.
    fn write_entry_file(&self, path: &Path, header: &FileState) -> io::Result<()> {
        write_temporary_file(self.env, path, header)?.sync()?;
        let mut file = File::options()
            .append(true)
            .open(get_temporary_path(path))?;
        for (_, change) in &self.changes {
            if let Some(content) = change.before.content() {
                content.copy_to(&mut file)?;
            }
        }
        drop(file);
        replace_target(path, header)
    }

    /// Creates `new_directories` and every temporary file, and then replaces the targets.
    fn apply_changes(&self, new_directories: &[PathBuf]) -> Result<()> {
        for directory in new_directories {
            fs::create_dir(directory)
                .with_context(|| format!("cannot create {}", self.env.display_path(directory)))?;
            abort_if_selected(self.env, "directory-created");
        }

        // Files that are synced in one batch share the disk writes for their directory.
        for batch in self.changes.chunks(MAX_OPEN_FILES) {
            let mut pending_syncs = Vec::new();
            for (real_path, change) in batch {
                let pending_sync = write_temporary_file(self.env, real_path, &change.after)
                    .with_context(|| self.describe_write_failure(change))?;
                pending_syncs.push((pending_sync, change));
            }
            for (pending_sync, change) in pending_syncs {
                pending_sync
                    .sync()
                    .with_context(|| self.describe_write_failure(change))?;
            }
            abort_if_selected(self.env, "batch-synced");
        }

        for (real_path, change) in &self.changes {
            replace_target(real_path, &change.after)
                .with_context(|| self.describe_write_failure(change))?;
            debug!(path = %real_path.display(), "replaced file");
            abort_if_selected(self.env, "target-replaced");
        }
        for (real_path, change) in &self.changes {
            touch_symlink(&change.path, real_path);
        }
        abort_if_selected(self.env, "symlinks-touched");
        Ok(())
    }

    /// Gives the pending entry the next number, which is appended to `entry_numbers`. An undo
    /// deletes the reverted entry and the pending entry instead.
    fn commit(&self, entry_numbers: &mut Vec<u64>) -> Result<()> {
        let pending_path = journal::get_pending_path(self.env);
        if let Some(number) = self.reverted_entry {
            fs::remove_file(journal::get_entry_path(self.env, number))?;
            abort_if_selected(self.env, "reverted-entry-removed");
            fs::remove_file(pending_path)?;
        } else if self.is_undoable {
            let number = entry_numbers.last().map_or(1, |last| last + 1);
            fs::rename(pending_path, journal::get_entry_path(self.env, number))?;
            entry_numbers.push(number);
        } else {
            fs::remove_file(pending_path)?;
        }
        Ok(())
    }

    fn describe_write_failure(&self, change: &Change) -> String {
        format!("cannot write {}", self.env.display_path(&change.path))
    }
}

/// Rolls back the transaction of the pending journal entry, if there is one.
pub(super) fn roll_back_pending(env: &Env) -> Result<()> {
    let pending_path = journal::get_pending_path(env);
    if !pending_path.exists() {
        return Ok(());
    }

    let (entry, previous_states) = journal::read_entry(&pending_path)?;
    // An undo is committed once the entry that it reverts is deleted.
    let is_committed = entry
        .reverted_entry
        .is_some_and(|number| !journal::get_entry_path(env, number).exists());
    debug!(is_committed, "found a pending journal entry");
    if !is_committed {
        restore_files(env, &entry, previous_states)?;
    }
    Ok(fs::remove_file(pending_path)?)
}

/// Restores each file that `entry` wrote and that has not been edited since, and removes the
/// temporary files and new directories of `entry`.
fn restore_files(env: &Env, entry: &JournalEntry, previous_states: Vec<FileState>) -> Result<()> {
    for step in &entry.steps {
        let _ = fs::remove_file(get_temporary_path(&step.real_path));
    }

    for (step, previous_state) in entry.steps.iter().zip(previous_states) {
        let needs_restore = FileState::read(&step.real_path).is_ok_and(|state| {
            state.compute_hash() == step.written_hash && state != previous_state
        });
        if !needs_restore {
            continue;
        }
        replace_file(env, &step.real_path, &previous_state).with_context(|| {
            format!(
                "cannot restore {} after `{}` was interrupted",
                env.display_path(&step.path),
                entry.title
            )
        })?;
        touch_symlink(&step.path, &step.real_path);
        abort_if_selected(env, "target-restored");
    }

    remove_empty_directories(entry.created_directories.iter().rev());
    Ok(())
}

/// Returns the temporary path for `target`. OpenCode loads no file with such a name, and the name
/// is deterministic so that recovery can find the file.
fn get_temporary_path(target: &Path) -> PathBuf {
    let name_hash = hash_bytes(target.file_name().unwrap_or_default().as_encoded_bytes());
    target.with_file_name(format!(".omos-{name_hash}.tmp"))
}

/// Creates `state` at the temporary path of `target`, replacing a stale temporary file.
fn write_temporary_file(env: &Env, target: &Path, state: &FileState) -> io::Result<PendingSync> {
    let temporary_path = get_temporary_path(target);
    let pending_sync = match state.create(&temporary_path, target) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fs::remove_file(&temporary_path)?;
            state.create(&temporary_path, target)?
        }
        result => result?,
    };
    abort_if_selected(env, "temporary-file-written");
    Ok(pending_sync)
}

/// Renames the temporary file of `target` to `target`, or removes `target` if `state` is absent.
fn replace_target(target: &Path, state: &FileState) -> io::Result<()> {
    match state {
        // Windows removes a symlink to a directory like a directory.
        FileState::Absent if cfg!(windows) && target.is_dir() => fs::remove_dir(target),
        FileState::Absent => fs::remove_file(target),
        _ => fs::rename(get_temporary_path(target), target),
    }
}

/// Atomically replaces `target` with `state`.
fn replace_file(env: &Env, target: &Path, state: &FileState) -> io::Result<()> {
    write_temporary_file(env, target, state)?.sync()?;
    replace_target(target, state)
}

/// Updates the timestamps of `path` if it is a symlink to `real_path`. OpenCode v2 watches the
/// symlink, and misses a change to its target.
fn touch_symlink(path: &Path, real_path: &Path) {
    if path != real_path {
        let now = SystemTime::now();
        let _ = fs::set_times_nofollow(path, FileTimes::new().set_accessed(now).set_modified(now));
    }
}

fn remove_empty_directories<'a>(directories: impl IntoIterator<Item = &'a PathBuf>) {
    for directory in directories {
        // This fails for a directory that is not empty.
        let _ = fs::remove_dir(directory);
    }
}
