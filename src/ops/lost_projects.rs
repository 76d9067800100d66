//! Names the personal outputs that a change of the user's team cannot reach, because their projects
//! have moved or omos's record of them is gone.

use crate::error::Result;
use crate::resolve::get_user_output_path;
use crate::store::registry::{read_personal_projects, unregister_project};
use crate::store::{Lockfile, Plan, journal};

/// Adds a note to `plan` for each registered project that no longer exists, and unregisters it.
/// Adds another if `plan` changes a user's output that the state directory has no history of.
/// `command` is what the user can run in a project that the notes are about.
pub(super) fn report_lost_projects(plan: &mut Plan, command: &str) -> Result<()> {
    let projects = read_personal_projects(&plan.files);
    for project in projects.iter().filter(|project| !project.is_dir()) {
        plan.notes.push(format!(
            "the project {} no longer exists, so its output was not updated; if it has moved, run \
             `{command}` in it",
            plan.files.env.display_path(project)
        ));
        unregister_project(plan, project)?;
    }

    let output_path = get_user_output_path(&plan.files);
    if plan
        .visible_changes()
        .any(|change| change.path == output_path)
        && Lockfile::records_team(&plan.files.without_staged(), &output_path)
        && journal::list_entry_numbers(&plan.files.env).is_empty()
    {
        plan.notes.push(format!(
            "omos's state directory is new, so the outputs of other projects were not updated; if \
             you have any, run `{command}` in each"
        ));
    }
    Ok(())
}
