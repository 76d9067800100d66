//! Stages a rendered output, with the Git exclusions and the registry entry that it needs.

use std::path::Path;

use super::placement::{is_ignored, locate_target};
use super::render::Output;
use super::scope::Scope;
use crate::env::canonicalize_or_keep;
use crate::error::Result;
use crate::store::registry::{register_project, unregister_project};
use crate::store::{Lockfile, Plan, has_exclusion};

/// Stages `output`. For a project, it also updates the Git exclusions and the project registry.
pub(super) fn stage_output(plan: &mut Plan, scope: &Scope, output: Output) -> Result<()> {
    let Output {
        path,
        root,
        lockfile,
    } = output;
    let Some(project) = scope.project() else {
        return plan.write_output(&path, &root, lockfile);
    };

    let is_personal = lockfile.team.is_some() && !lockfile.shared;
    plan.write_output(&path, &root, lockfile)?;
    if is_personal {
        exclude_file(plan, &path)?;
        exclude_file(plan, &Lockfile::get_path(&path))?;
    } else {
        remove_exclusions(plan, &path)?;
    }

    // Removing `.opencode/opencode.json` can leave its directory empty.
    if !plan.files.exists(&path) && path != scope.get_default_output_path(&plan.files) {
        plan.remove_dir_if_empty(&path.with_file_name(""));
    }
    if is_personal {
        register_project(plan, project)
    } else {
        unregister_project(plan, project)
    }
}

/// Makes Git ignore `path`. If it exists and is exposed, the change is displayed like any other.
pub(super) fn exclude_file(plan: &mut Plan, path: &Path) -> Result<()> {
    let real_path = canonicalize_or_keep(path);
    if !path.exists() {
        return plan.set_excluded(&real_path, true);
    }
    if let Some(file) = locate_target(&plan.files, path)
        && !matches!(is_ignored(&plan.files, &file), Ok(true))
    {
        plan.set_excluded(&real_path, true)?;
        plan.reveal_change(&file.get_exclude_path())?;
    }
    Ok(())
}

/// Removes the exclusions of `output` and its lock file, unless they protect a secret in `output`
/// or the personal output of another worktree.
fn remove_exclusions(plan: &mut Plan, output: &Path) -> Result<()> {
    let Some(file) = locate_target(&plan.files, output) else {
        return Ok(());
    };
    let source = plan.files.read(output).ok().flatten();
    let has_secret = source
        .as_ref()
        .is_some_and(|source| source.has_certain_secret());
    let is_needed_elsewhere = file
        .list_worktree_counterparts()
        .iter()
        .any(|path| Lockfile::records_personal_team(&plan.files, path));
    if !has_secret && !is_needed_elsewhere {
        plan.set_excluded(&canonicalize_or_keep(output), false)?;
        return plan.set_excluded(&Lockfile::get_path(output), false);
    }

    if source.is_some()
        && has_exclusion(&plan.files, &file)
        && matches!(file.is_tracked(), Ok(false))
    {
        let reason = if has_secret {
            "it holds a secret"
        } else {
            "another worktree has a personal output there"
        };
        plan.notes.push(format!(
            "{} stays in .git/info/exclude, because {reason}; `git add --force` commits it",
            file.relative_path.display()
        ));
    }
    Ok(())
}
