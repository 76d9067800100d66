//! Reads, sets and removes single config values, and lists the config files.

mod edit;
mod get;
mod paths;
mod permission;
mod set;
mod unset;

pub(crate) use edit::{Draft, Editor};
pub(crate) use get::get_value;
pub(crate) use paths::{CandidateFile, CandidateGroup, FileStatus, list_candidate_files};
pub(crate) use set::set_value;
pub(crate) use unset::{UnsetOutcome, unset_value};

use crate::config::{FileKind, key};
use crate::syntax::{KeyPath, Node};

/// A config key as the user typed it.
pub(crate) struct ConfigKey {
    pub(crate) path: KeyPath,
    /// Selects `omos.jsonc` for a key that both files have.
    pub(crate) forces_settings_file: bool,
}

impl ConfigKey {
    /// The kind of file that holds the key.
    fn file_kind(&self) -> FileKind {
        if self.forces_settings_file {
            FileKind::Settings
        } else {
            FileKind::from_key_path(&self.path)
        }
    }

    /// Whether `root`, the content of a file of `kind`, sets the key.
    fn is_set_in(&self, kind: FileKind, root: Option<&Node>) -> bool {
        root.is_some_and(|root| {
            root.get_path(&key::resolve_key_path(&self.path, kind, Some(root)))
                .is_some()
        })
    }
}
