//! The scope of an output: the user, or one project.

use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::resolve::{
    ResolveOptions, get_project_output_paths, get_user_output_path, load_or_recover_lockfile,
};
use crate::store::Lockfile;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scope {
    User,
    /// The project in this directory.
    Project(PathBuf),
}

impl Scope {
    /// The project's directory, or `None` for the user's scope.
    pub(crate) fn project(&self) -> Option<&Path> {
        match self {
            Self::User => None,
            Self::Project(directory) => Some(directory),
        }
    }

    /// Returns the sources from which this scope's output is resolved.
    pub(crate) fn to_search_scope(
        &self,
        files: &OverlayFs,
        options: &ResolveOptions,
    ) -> SearchScope {
        match self {
            Self::User => SearchScope::USER,
            Self::Project(directory) => {
                SearchScope::from_dir(&files.env, options.version, directory).persistent_only()
            }
        }
    }

    /// Returns the path and the lock file of the output that omos manages for this scope, if there
    /// is one. Fails if a lock file is invalid.
    pub(crate) fn find_managed_output(
        &self,
        files: &OverlayFs,
        options: &ResolveOptions,
    ) -> Result<Option<(PathBuf, Lockfile)>, Box<Diagnostic>> {
        for path in self.list_output_paths(files) {
            let lockfile = load_or_recover_lockfile(files, options, &path, self.project())?;
            if lockfile.team.is_some() {
                return Ok(Some((path, lockfile)));
            }
        }
        Ok(None)
    }

    pub(crate) fn is_managed(&self, files: &OverlayFs, options: &ResolveOptions) -> bool {
        matches!(self.find_managed_output(files, options), Ok(Some(_)))
    }

    pub(super) fn get_default_output_path(&self, files: &OverlayFs) -> PathBuf {
        self.list_output_paths(files).swap_remove(0)
    }

    /// Returns the paths at which this scope can have an output, the default first.
    pub(super) fn list_output_paths(&self, files: &OverlayFs) -> Vec<PathBuf> {
        match self {
            Self::User => vec![get_user_output_path(files)],
            Self::Project(directory) => get_project_output_paths(directory).into(),
        }
    }
}
