//! Keeps the frontmatter of packs' agents in step with the config that an output is generated from.

use std::borrow::Cow;

use super::scope::Scope;
use crate::error::Result;
use crate::git;
use crate::resolve::AgentFileEdit;
use crate::store::{Lockfile, Plan};
use crate::syntax::frontmatter::remove_agent_override;

/// Stages those of `edits` that belong to `scope`. A file that Git tracks in a project changes only
/// with a shared output, because a personal choice must not be committed.
pub(super) fn stage_agent_files(
    plan: &mut Plan,
    scope: &Scope,
    edits: &[AgentFileEdit],
) -> Result<()> {
    for edit in edits
        .iter()
        .filter(|edit| edit.project.as_deref() == scope.project())
    {
        if edit.project.is_some()
            && !scope.has_shared_output(&plan.files)
            && git::is_tracked(&edit.path)
        {
            let path = plan.files.env.display_path(&edit.path);
            plan.notes.push(format!(
                "Git tracks {path}, so your config overrides it only where the bridge runs"
            ));
        } else {
            plan.write_text(&edit.path, edit.text.clone())?;
        }
    }
    Ok(())
}

/// Stages the removal of the overrides from the agents of the packs that `lockfile`, which belongs
/// to `scope`, records.
pub(super) fn restore_agent_files(
    plan: &mut Plan,
    scope: &Scope,
    lockfile: &Lockfile,
) -> Result<()> {
    let config_directory = match scope.project() {
        Some(project) => project.join(".opencode"),
        None => plan.files.env.config_dir(),
    };
    let relative_paths = lockfile
        .packs
        .values()
        .flat_map(|pack| pack.managed_entries.files.keys());
    for relative_path in relative_paths.filter(|path| path.starts_with("agent")) {
        let path = config_directory.join(relative_path);
        if let Ok(Some(source)) = plan.files.read(&path)
            && let Cow::Owned(text) = remove_agent_override(&source.text)
        {
            plan.write_text(&path, text)?;
        }
    }
    Ok(())
}
