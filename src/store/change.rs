//! A planned change to one file.

use std::path::{Path, PathBuf};

use super::file_state::FileState;

#[derive(Clone)]
pub(crate) struct Change {
    /// The path to display, which may be a symlink to the file that is written.
    pub(crate) path: PathBuf,
    pub(crate) before: FileState,
    pub(crate) after: FileState,
    /// Whether the file is a backup or omos's own bookkeeping. Such a change is not displayed, and
    /// a later edit of the file does not prevent an undo.
    pub(crate) is_internal: bool,
}

impl Change {
    /// Creates a change that leaves `path` in `state`, until `after` is assigned.
    pub(super) fn new(path: &Path, state: FileState) -> Self {
        Self {
            path: path.to_owned(),
            before: state.clone(),
            after: state,
            is_internal: false,
        }
    }

    pub(super) fn modifies_file(&self) -> bool {
        self.before != self.after
    }
}
