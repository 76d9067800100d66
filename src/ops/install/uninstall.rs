//! Removes a pack or the built-in team.

use super::restore::restore_plugin;
use crate::error::{Result, ensure};
use crate::ops::lost_projects::report_lost_projects;
use crate::pack::builtin::registration::PluginRecord;
use crate::pack::team::{self, KeptParts};
use crate::pack::{self, InstallReport, InstallTarget, Selection, builtin};
use crate::resolve::ResolveOptions;
use crate::review::hooks;
use crate::store::Plan;

pub(crate) struct UninstallOutcome<'a> {
    /// The pack that was removed, or `None` for the built-in team.
    pub(crate) pack_name: Option<&'a str>,
    /// Whether the Git hooks were all that the project had of omos.
    pub(crate) removes_only_hooks: bool,
    pub(crate) report: InstallReport,
    /// The names of the packs that stay installed in the target.
    pub(crate) remaining_packs: Vec<String>,
}

/// Stages the removal of the pack `name` from `target`, or of the built-in team for `None`.
/// `only` limits it to some components. With `restores_plugin`, the oh-my-opencode-slim plugin replaces the team.
pub(crate) fn uninstall_pack<'a>(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    name: Option<&'a str>,
    only: &Selection,
    restores_plugin: bool,
) -> Result<UninstallOutcome<'a>> {
    builtin::recover_builtin_records(plan, options, target)?;
    let pack_name = name.filter(|name| *name != builtin::TEAM_PACK);
    ensure!(
        pack_name.is_some() || only.0.is_empty(),
        "--only needs the name of a pack; to remove part of the team, use `disabled_agents`, `disabled_commands` or `disabled_skills`"
    );
    let report = match pack_name {
        Some(name) => pack::uninstall_pack(plan, options, target, name, only)?,
        None if restores_plugin => restore_plugin(plan, options, target)?,
        None => team::uninstall_team(plan, options, target, KeptParts::default())?,
    };
    let removes_project_team =
        pack_name.is_none() && !restores_plugin && target.scope.project().is_some();
    let mut removes_only_hooks = false;
    if removes_project_team && hooks::has_hooks(&plan.files.env.cwd) {
        removes_only_hooks = plan.visible_changes().next().is_none();
        hooks::uninstall_hooks(plan)?;
    }
    if pack_name.is_none() && target.scope.project().is_none() {
        report_lost_projects(plan, "omos uninstall --project")?;
    }
    if pack_name.is_none() && matches!(PluginRecord::read(&plan.files, target), Ok(Some(_))) {
        let note = "`omos uninstall --restore-plugin` registers the plugin that the team replaced";
        plan.notes.push(note.to_owned());
    }
    Ok(UninstallOutcome {
        pack_name,
        removes_only_hooks,
        report,
        remaining_packs: target
            .read_lockfile(&plan.files)?
            .packs
            .into_keys()
            .collect(),
    })
}
