//! The local output: a personal output in `.opencode/`, above a project's shared output. It holds
//! what a committed file cannot: the local layer's values, and the user's top-level restrictions.

use std::path::PathBuf;

use super::scope::Scope;
use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::resolve::{ResolveOptions, get_project_output_paths, load_or_recover_lockfile};
use crate::store::Lockfile;

impl Scope {
    /// Whether this is a project whose output is shared.
    pub(crate) fn has_shared_output(&self, files: &OverlayFs) -> bool {
        self.project().is_some_and(|project| {
            let [shared_path, _] = get_project_output_paths(project);
            Lockfile::read(files, &shared_path)
                .is_ok_and(|lockfile| lockfile.shared && lockfile.team.is_some())
        })
    }

    /// Returns the path of the local output, or `None` for the user's scope.
    pub(super) fn get_local_output_path(&self) -> Option<PathBuf> {
        let [_, local_path] = get_project_output_paths(self.project()?);
        Some(local_path)
    }

    /// Returns the path and the lock file of the local output, if there is one. Fails if the lock
    /// file is invalid.
    pub(super) fn find_local_output(
        &self,
        files: &OverlayFs,
        options: &ResolveOptions,
    ) -> Result<Option<(PathBuf, Lockfile)>, Box<Diagnostic>> {
        let Some(path) = self.get_local_output_path() else {
            return Ok(None);
        };
        let lockfile = load_or_recover_lockfile(files, options, &path, self.project())?;
        Ok(lockfile.team.is_some().then_some((path, lockfile)))
    }
}
