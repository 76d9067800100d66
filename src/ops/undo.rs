//! Lists and reverts the changes in the undo journal.

use std::path::PathBuf;

use itertools::Itertools;

use crate::env::Env;
use crate::error::{Error, Result};
use crate::store::{Plan, UndoOutcome, journal};

/// One change that can be reverted.
pub(crate) struct HistoryEntry {
    /// The command that made the change, without `omos`.
    pub(crate) command: String,
    /// Seconds since the Unix epoch.
    pub(crate) timestamp: u64,
    /// The changed files, without backups and omos's internal state.
    pub(crate) paths: Vec<PathBuf>,
}

/// Returns the changes that can be reverted, newest first.
pub(crate) fn list_history(env: &Env) -> Result<Vec<HistoryEntry>> {
    let mut history = Vec::new();
    for number in journal::list_entry_numbers(env).into_iter().rev() {
        let entry = journal::read_header(env, number)?;
        let visible_steps = entry.steps.into_iter().filter(|step| !step.is_internal);
        history.push(HistoryEntry {
            command: entry.title,
            timestamp: entry.time,
            paths: visible_steps.map(|step| step.path).collect(),
        });
    }
    Ok(history)
}

/// Stages the reversal of the last change, and returns the command that made it.
///
/// Fails if the journal is empty, or if a file was edited since and `force` is false.
pub(crate) fn undo_last_change(plan: &mut Plan, force: bool) -> Result<String> {
    match plan.stage_undo(force)? {
        UndoOutcome::Staged { title } => Ok(title),
        UndoOutcome::Conflict(paths) => {
            let paths = paths
                .iter()
                .map(|path| plan.files.env.display_path(path))
                .join(", ");
            let message = format!("undoing would discard edits made since to {paths}");
            let hint = "`omos undo --force` reverts anyway, and keeps a copy of your version";
            Err(Error::user(message).with_hint(hint))
        }
        UndoOutcome::EmptyJournal => Err(Error::user("there is nothing to undo")),
    }
}
