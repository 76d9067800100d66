//! Plans the reversal of the newest journal entry.

use std::path::PathBuf;

use super::file_state::FileState;
use super::journal::{self, Step};
use super::plan::Plan;
use crate::error::{Context, Result};
use crate::marketplace::get_store_directory;

/// The result of [`Plan::stage_undo`].
pub(crate) enum UndoOutcome {
    EmptyJournal,
    /// These files were edited after the entry was written, so the plan must not be applied.
    Conflict(Vec<PathBuf>),
    /// The plan reverts the entry that has this title.
    Staged {
        title: String,
    },
}

impl Plan {
    /// Stages the changes that revert the newest journal entry.
    ///
    /// With `force`, a file that was edited since is reverted too, and backed up first.
    pub(crate) fn stage_undo(&mut self, force: bool) -> Result<UndoOutcome> {
        let env = self.files.env.clone();
        let Some(&number) = journal::list_entry_numbers(&env).last() else {
            return Ok(UndoOutcome::EmptyJournal);
        };
        let (entry, previous_states) = journal::read_entry(&journal::get_entry_path(&env, number))?;

        let store_directory = get_store_directory(&env);
        if entry
            .steps
            .iter()
            .any(|step| step.path.starts_with(&store_directory))
        {
            self.lock_package_store()?;
        }

        let mut edited_paths = Vec::new();
        for (index, (step, previous_state)) in entry.steps.iter().zip(previous_states).enumerate() {
            let current_state = self
                .ensure_change(&step.real_path, &step.path)?
                .before
                .clone();
            if self.skip_if_directory_missing(step) {
                continue;
            }

            let current_hash = current_state.compute_hash();
            if current_hash != step.written_hash && current_hash != previous_state.compute_hash() {
                if step.is_internal {
                    continue;
                }
                if !force {
                    edited_paths.push(step.path.clone());
                } else if current_state != FileState::Absent {
                    self.back_up_edited_file(
                        step,
                        current_state,
                        &format!("{}-{index}", entry.time),
                    )?;
                }
            }
            self.stage_state(&step.real_path, &step.path, previous_state)?;
            self.changes[&step.real_path].is_internal = step.is_internal;
        }
        self.directories_to_remove
            .extend(entry.created_directories.into_iter().rev());
        self.reverted_entry = Some(number);

        if edited_paths.is_empty() {
            Ok(UndoOutcome::Staged { title: entry.title })
        } else {
            Ok(UndoOutcome::Conflict(edited_paths))
        }
    }

    /// Returns whether the directory that `step` wrote to no longer exists, and adds a note if so.
    /// An undo does not recreate a project that was moved or deleted.
    fn skip_if_directory_missing(&mut self, step: &Step) -> bool {
        let is_missing = step.written_hash.is_some() && !step.real_path.with_file_name("").exists();
        if is_missing && !step.is_internal {
            let path = self.files.env.display_path(&step.path);
            self.notes.push(format!(
                "{path} is not reverted: its directory no longer exists"
            ));
        }
        is_missing
    }

    /// Stages a copy of `state`, the edited file of `step`, in the backup directory `backup_name`.
    fn back_up_edited_file(
        &mut self,
        step: &Step,
        state: FileState,
        backup_name: &str,
    ) -> Result<()> {
        let env = &self.files.env;
        let file_name = step
            .real_path
            .file_name()
            .context("a path in the journal has no file name")?;
        let backup_path = env
            .state_dir()
            .join(format!("set-aside/{backup_name}"))
            .join(file_name);
        self.notes.push(format!(
            "your later version of {} is kept as {}",
            env.display_path(&step.path),
            env.display_path(&backup_path)
        ));
        self.set_internal_state(&backup_path, state)
    }
}
