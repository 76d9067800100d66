//! Finds the projects below a directory, as in a monorepo, and runs operations in each.

use std::ffi::OsStr;
use std::mem;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::git;
use crate::output::{self, CompileOptions, RefreshOutcome, Scope};
use crate::pack::{InstallTarget, builtin};
use crate::resolve::ResolveOptions;
use crate::store::{Plan, lockfile};

const CONFIG_DIRECTORY: &str = ".opencode";
/// Directories that hold no project of the user's, even if Git does not ignore them.
const SKIPPED_DIRECTORIES: [&str; 2] = [".git", "node_modules"];
const MAX_PROJECTS: usize = 10_000;

/// Returns each directory below `root` that has a `.opencode` or a shared output that Git does not
/// ignore, parents first. Symlinks are not followed. Fails if there are more than [`MAX_PROJECTS`].
pub(super) fn find_nested_projects(files: &OverlayFs, root: &Path) -> Result<Vec<PathBuf>> {
    let walker = WalkBuilder::new(root)
        .hidden(false)
        .ignore(false)
        .filter_entry(is_searched)
        .build();

    let mut projects = Vec::new();
    for entry in walker.flatten() {
        if entry.depth() > 1
            && let Some(directory) = entry.path().parent()
            && is_project_marker(files, directory, entry.file_name())
        {
            projects.push(directory.to_owned());
        }
        if projects.len() > MAX_PROJECTS {
            let message = format!("this directory has more than {MAX_PROJECTS} projects below it");
            return Err(Error::fatal(message).with_hint("run this in a subdirectory"));
        }
    }
    projects.sort();
    projects.dedup();
    Ok(projects)
}

/// Whether the entry `name` makes `directory` a project. A shared output stays in force after its
/// `.opencode` is deleted.
fn is_project_marker(files: &OverlayFs, directory: &Path, name: &OsStr) -> bool {
    name == CONFIG_DIRECTORY
        || (name == lockfile::FILE_NAME
            && Scope::Project(directory.to_owned()).has_shared_output(files))
}

/// Whether `entry` can mark a project or contain one.
fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let parent_name = entry.path().parent().and_then(Path::file_name);
    let is_directory = entry.file_type().is_some_and(|kind| kind.is_dir());
    (is_directory || name == CONFIG_DIRECTORY || name == lockfile::FILE_NAME)
        && !SKIPPED_DIRECTORIES.map(OsStr::new).contains(&name)
        && parent_name != Some(OsStr::new(CONFIG_DIRECTORY))
}

/// Runs `operation` on `plan` as if `directory` were the working directory.
pub(super) fn run_in_directory<T>(
    plan: &mut Plan,
    directory: &Path,
    operation: impl FnOnce(&mut Plan) -> T,
) -> T {
    let previous_directory = mem::replace(&mut plan.files.env.cwd, directory.to_owned());
    let result = operation(plan);
    plan.files.env.cwd = previous_directory;
    result
}

/// Stages the shared outputs below `project` in its repository, which are built from the layer of
/// `project` too. An invalid source leaves an output as it is, with a warning in `outcome`.
pub(super) fn refresh_nested_shared_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    project: &Path,
    outcome: &mut RefreshOutcome,
) -> Result<()> {
    let Some(repository) = git::find_root(project) else {
        return Ok(());
    };
    for directory in find_nested_projects(&plan.files, project)? {
        let is_in_repository = git::find_root(&directory) == Some(repository);
        let scope = Scope::Project(directory);
        if is_in_repository && scope.has_shared_output(&plan.files) {
            let compile_options = CompileOptions::default();
            output::refresh_scope(plan, options, &scope, compile_options, false, outcome)?;
            let target = InstallTarget::new(&plan.files, scope);
            builtin::refresh_target(plan, options, &target)?;
        }
    }
    Ok(())
}
