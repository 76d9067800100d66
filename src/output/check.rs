//! The comparison behind both `resolve --check` and `doctor`: which outputs count, and which of the
//! changes that a refresh would make mean that they are stale.

use super::options::{CompileOptions, CreatePolicy, RefreshOptions};
use super::scope::Scope;
use crate::config::FileKind;
use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::resolve::ResolveOptions;
use crate::store::{Change, Plan, lockfile};

/// Narrows `requested` to the outputs that a check covers.
///
/// If the user has neither config nor output, as in CI, and the check `is_recursive` or a project
/// has an output, only the projects that have a team config are covered.
pub(crate) fn select_checked_outputs(
    files: &OverlayFs,
    options: &ResolveOptions,
    requested: RefreshOptions,
    is_recursive: bool,
) -> RefreshOptions {
    let mut selected = RefreshOptions {
        includes_other_projects: false,
        compile_options: CompileOptions {
            reports_conflicts: true,
            ..requested.compile_options
        },
        ..requested
    };
    let has_user_team = files.exists(&FileKind::Plugin.find_file_to_edit(files, None))
        || Scope::User.is_managed(files, options);
    if !has_user_team
        && requested.includes_current_projects
        && (is_recursive || has_project_output(files, options))
    {
        selected.includes_user = false;
        selected.create_policy = CreatePolicy::Configured;
    }
    selected
}

fn has_project_output(files: &OverlayFs, options: &ResolveOptions) -> bool {
    let search_scope = SearchScope::from_dir(&files.env, options.version, &files.env.cwd);
    let mut projects = search_scope.project_dirs.into_iter();
    projects.any(|project| Scope::Project(project).is_managed(files, options))
}

/// Returns the changes of `plan` that show a stale file. Dotfiles keep working without a lock file,
/// so a change to one does not count.
pub(crate) fn list_stale_changes(plan: &Plan) -> impl Iterator<Item = &Change> {
    plan.visible_changes()
        .filter(|change| !change.path.ends_with(lockfile::FILE_NAME))
}

/// Whether `diagnostic` shows that the ownership of a field is not settled, which fails a check.
pub(crate) fn is_unsettled(diagnostic: &Diagnostic) -> bool {
    diagnostic.check == &codes::MODIFIED_OUTPUT || diagnostic.check == &codes::INVALID_LOCKFILE
}
