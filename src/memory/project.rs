//! Determines the project that the working directory belongs to.

use std::fs;
use std::path::{Path, PathBuf};

use super::note::sanitize_name;
use super::store::NoteStore;
use crate::env::canonicalize_or_keep;
use crate::error::{Context, Result};
use crate::git;
use crate::text::hash_bytes;

/// The project whose notes apply everywhere.
pub(crate) const GLOBAL_PROJECT: &str = "global";
/// The file in a project's directory that has the path of its repository.
const REPOSITORY_FILE: &str = ".repository";
const HASH_DIGITS: usize = 6;

pub(crate) struct Project {
    pub(crate) name: String,
    /// The Git directory that the project's worktrees share, unless it was selected by name.
    repository: Option<PathBuf>,
}

impl Project {
    pub(crate) fn from_name(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            repository: None,
        }
    }

    /// Returns the project of `directory`: its repository's, or else the global one. If another
    /// repository has that name in `store`, the name gets a suffix.
    pub(crate) fn detect(store: &NoteStore, directory: &Path) -> Result<Self> {
        if git::find_root(directory).is_none() {
            return Ok(Self::from_name(GLOBAL_PROJECT));
        }
        let repository = git::find_common_directory(directory)
            .context("cannot determine the project")
            .map_err(|error| error.with_hint("name one with --project, or use --global"))?;
        let repository = canonicalize_or_keep(&repository);

        let plain_name = derive_repository_name(&repository);
        let hash = hash_bytes(repository.as_os_str().as_encoded_bytes());
        let unique_name = sanitize_name(&format!("{plain_name}-{}", &hash[..HASH_DIGITS]));
        let is_taken = read_repository(store, &plain_name)
            .is_some_and(|other| other != repository && other.exists());
        let needs_suffix = is_taken
            || ["", GLOBAL_PROJECT].contains(&plain_name.as_str())
            || store.get_project_directory(&unique_name).exists();
        Ok(Self {
            name: if needs_suffix {
                unique_name
            } else {
                plain_name
            },
            repository: Some(repository),
        })
    }

    /// Returns the path and the text of the file that reserves the name for this repository.
    pub(crate) fn to_reservation(&self, store: &NoteStore) -> Option<(PathBuf, String)> {
        let path = store
            .get_project_directory(&self.name)
            .join(REPOSITORY_FILE);
        Some((path, format!("{}\n", self.repository.as_ref()?.display())))
    }
}

fn read_repository(store: &NoteStore, project_name: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(
        store
            .get_project_directory(project_name)
            .join(REPOSITORY_FILE),
    )
    .ok()?;
    Some(text.trim_end_matches(['\r', '\n']).into())
}

/// Returns `api` for the Git directories `api/.git`, `api/.bare` and `api.git`.
fn derive_repository_name(repository: &Path) -> String {
    let mut names = repository.iter().rev().map(|name| name.to_string_lossy());
    let name = names
        .find(|name| !matches!(name.as_ref(), ".git" | ".bare"))
        .unwrap_or_default();
    sanitize_name(name.trim_end_matches(".git"))
}
