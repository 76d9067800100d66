//! Selects the files that an operation applies to: the user's, the project's, or both.

use std::path::{Path, PathBuf};

use crate::config::{CandidateState, FileKind};
use crate::fs::OverlayFs;
use crate::git;
use crate::host::{SearchScope, Version};
use crate::output::{CreatePolicy, RefreshOptions, Scope};
use crate::resolve::get_project_output_paths;
use crate::store::Lockfile;

/// Restricts an operation to one scope, as `--user`, `--project` and `--local` do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScopeFilter {
    /// No restriction: each operation has its own default.
    Any,
    User,
    Project,
    /// The project's scope, in which edits go to the local layer.
    Local,
}

impl ScopeFilter {
    /// Returns the scope that the filter names, or `None` for [`Self::Any`].
    pub(crate) fn to_scope(self, files: &OverlayFs) -> Option<Scope> {
        match self {
            Self::Any => None,
            Self::User => Some(Scope::User),
            Self::Project | Self::Local => Some(Scope::Project(find_project_root(files))),
        }
    }

    /// Returns the layers to read. A project's layers are merged over the user's, so only
    /// [`Self::User`] excludes any.
    pub(crate) fn to_search_scope(self, files: &OverlayFs, version: Version) -> SearchScope {
        match self {
            Self::User => SearchScope::USER,
            _ => SearchScope::from_dir(&files.env, version, &files.env.cwd),
        }
    }

    /// Returns the outputs to regenerate. `create_policy` says which of them may be created.
    pub(super) fn to_refresh(self, create_policy: CreatePolicy) -> RefreshOptions {
        RefreshOptions {
            includes_current_projects: self != Self::User,
            includes_user: self != Self::Project,
            includes_other_projects: self != Self::Project,
            ..RefreshOptions::for_all_scopes(create_policy)
        }
    }
}

/// Returns the nearest directory inside the repository that has a config file, or a `.opencode`
/// that is empty or has a lock file; else the repository root, else the working directory.
pub(super) fn find_project_root(files: &OverlayFs) -> PathBuf {
    let env = &files.env;
    // A repository at the home directory holds dotfiles, so it is a project only from there.
    let git_root = git::find_root(&env.cwd).filter(|root| *root != env.home || env.cwd == env.home);
    let ancestors = env.cwd.ancestors().take_while(|directory| match git_root {
        Some(root) => directory.starts_with(root),
        None => !env.home.starts_with(directory),
    });
    let search_scope = SearchScope {
        includes_user: false,
        project_dirs: ancestors.map(Path::to_owned).collect(),
        include_transient: false,
    };

    let marked_projects = search_scope
        .project_dirs
        .iter()
        .filter(|directory| is_marked_project(files, directory));
    let nearest_project = [FileKind::Plugin, FileKind::Settings]
        .into_iter()
        .flat_map(|kind| kind.list_candidates(files, &search_scope))
        .filter(|candidate| candidate.state == CandidateState::Selected)
        .filter_map(|candidate| candidate.project)
        .chain(marked_projects.cloned())
        .max();
    nearest_project.unwrap_or_else(|| git_root.unwrap_or(&env.cwd).to_owned())
}

/// Whether the user created `.opencode` in `directory`, or installed into it. Other content does not
/// count, since plugins write there wherever OpenCode is started.
fn is_marked_project(files: &OverlayFs, directory: &Path) -> bool {
    let [_, inner_output_path] = get_project_output_paths(directory);
    let mut entries = directory.join(".opencode").read_dir();
    entries
        .as_mut()
        .is_ok_and(|entries| entries.next().is_none())
        || files.exists(&Lockfile::get_path(&inner_output_path))
}
