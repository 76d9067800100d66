//! Reminds a session of its `/deepwork` notes after a compaction.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::env::Env;
use crate::policy;
use crate::runtime::context::HookContext;

const NOTES_DIRECTORY: &str = ".opencode/deepwork";
const COMPLETION_MARKER: &str = "status: completed";

/// Returns the notes that a call of `tool` with `input` reads or writes, if it does.
pub(super) fn find_notes(env: &Env, tool: &str, input: &Value) -> Option<PathBuf> {
    let mut paths = policy::list_accessed_files(env, tool, input).into_iter();
    paths.find(|path| {
        path.parent()
            .is_some_and(|parent| parent.ends_with(NOTES_DIRECTORY))
    })
}

/// Returns the reminder, unless the task in `notes` is completed or the file is gone.
pub(super) fn format_goal_reminder(context: &HookContext, notes: &Path) -> Option<String> {
    let source = context.files.read(notes).ok()??;
    (!source.content().trim_start().starts_with(COMPLETION_MARKER)).then(|| {
        format!(
            "The conversation was compacted. The goal and the state of your task are in {}. Read \
             that file once, and continue from its next step.",
            notes.display()
        )
    })
}
