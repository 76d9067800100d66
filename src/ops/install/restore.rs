//! Goes back from the generated team to the oh-my-opencode-slim plugin.

use super::select_target;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::{Host, OUTPUT_FILE_NAME};
use crate::ops::scope::ScopeFilter;
use crate::pack::builtin::registration::{self, PluginRecord};
use crate::pack::team::{self, KeptParts};
use crate::pack::{InstallReport, InstallTarget};
use crate::resolve::ResolveOptions;
use crate::store::{Lockfile, Plan};

/// Returns the target that `filter` names. If it names none, that is the user's, unless the plugin
/// was replaced only in the current project.
pub(crate) fn select_restore_target(
    files: &OverlayFs,
    filter: ScopeFilter,
) -> Result<InstallTarget> {
    let target = select_target(files, filter);
    if filter == ScopeFilter::Any && PluginRecord::read(files, &target)?.is_none() {
        let project_target = select_target(files, ScopeFilter::Project);
        if PluginRecord::read(files, &project_target)?.is_some() {
            return Ok(project_target);
        }
    }
    Ok(target)
}

/// Stages the registration of the plugin as it was before `install --replace-plugin`, and the
/// removal of the team from `target`. The config stays, and so does a bridge that is in use.
pub(super) fn restore_plugin(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
) -> Result<InstallReport> {
    let record = PluginRecord::read(&plan.files, target)?;
    let mut notes = Vec::new();
    if let Some(record) = &record {
        registration::restore_entries(plan, target, record)?;
    } else if !is_registered(&plan.files, options, target) {
        registration::register_default_entries(plan, target)?;
        notes.push(
            "there is no record of the plugin's earlier entry, so it is registered by name, \
             without a version or options"
                .to_owned(),
        );
    }

    let settings = team::resolve_working_directory(&plan.files, options).settings;
    let kept_parts = KeptParts {
        config: true,
        bridge: record.is_some_and(|record| record.had_bridge) || !settings.layers.is_empty(),
    };
    let mut report = team::uninstall_team(plan, options, target, kept_parts)?;
    report.notes.extend(notes);
    report
        .warnings
        .extend(list_masking_outputs(&plan.files, options));
    Ok(report)
}

fn is_registered(files: &OverlayFs, options: &ResolveOptions, target: &InstallTarget) -> bool {
    let search_scope = target.scope.to_search_scope(files, options);
    let host = Host::load(files, options.version, &search_scope);
    host.find_slim_plugin().is_some()
}

/// Returns a message for each output in the working directory that still has generated agents.
fn list_masking_outputs(files: &OverlayFs, options: &ResolveOptions) -> Vec<String> {
    let search_scope = ScopeFilter::Any.to_search_scope(files, options.version);
    let mut messages = Vec::new();
    for file in Host::load(files, options.version, &search_scope).files {
        if file.path.ends_with(OUTPUT_FILE_NAME) && Lockfile::records_team(files, &file.path) {
            let flag = if file.project.is_some() {
                "--project"
            } else {
                "--user"
            };
            messages.push(format!(
                "the generated agents in {} still override the plugin's; `omos uninstall {flag}` \
                 removes them",
                files.env.display_path(&file.path)
            ));
        }
    }
    messages
}
