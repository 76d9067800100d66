//! Reports conflicts between the team and OpenCode's own config, in native mode.

use super::Resolution;
use super::managed::{find_orphaned_overrides, reenables_agent};
use crate::diagnostic::{Diagnostic, codes};
use crate::env::canonicalize;
use crate::fs::OverlayFs;
use crate::host::OUTPUT_FILE_NAME;
use crate::host::layering::EntryIndex;
use crate::store::Lockfile;
use crate::team::{Member, ModelSource};

/// Runs every check of this module.
pub(super) fn check_host_conflicts(resolution: &Resolution, files: &OverlayFs) -> Vec<Diagnostic> {
    let user_entries = EntryIndex::new(&resolution.host);
    let mut diagnostics = Vec::new();
    for member in resolution.team.members.values() {
        diagnostics.extend(check_model_directive(member, &user_entries));
    }
    diagnostics.extend(check_default_agent(resolution));
    diagnostics.extend(check_orphaned_overrides(resolution, &user_entries));
    diagnostics.extend(check_second_user_output(resolution, files));
    diagnostics
}

/// Reports a setting that unsets the model of `member` while one of `user_entries` sets it. The
/// plugin can remove that model, but a generated file cannot.
fn check_model_directive(member: &Member, user_entries: &EntryIndex) -> Option<Diagnostic> {
    let (key, directive) = match &member.model.source {
        ModelSource::Inherited(directive) => ("inheritModelFrom", directive),
        ModelSource::Stripped(directive) => ("stripOrchestratorModel", directive),
        _ => return None,
    };
    let user_model = user_entries.find_model(&member.name)?;
    let diagnostic = codes::USER_DEFINED_OVERRIDE
        .report_at(
            directive.key_origin(),
            format!("`{key}` has no effect on `{}`", member.name),
        )
        .with_related(&user_model.origin, "overridden by this user-defined model")
        .with_help("remove the model from OpenCode's config");
    Some(diagnostic)
}

/// Reports a user-defined `default_agent` that is a subagent of the team. The plugin can replace
/// that setting, but a generated file cannot.
fn check_default_agent(resolution: &Resolution) -> Option<Diagnostic> {
    let setting = resolution.host.default_agent()?;
    let name = setting.as_str()?;
    if resolution.team.default_agent.is_none()
        || resolution.team.find_member(name)?.is_primary()
        || !resolution.agents().get(name)?.is_subagent()
    {
        return None;
    }
    let diagnostic = codes::USER_DEFINED_OVERRIDE
        .report_at(
            &setting.origin,
            format!("`default_agent` names the subagent `{name}`"),
        )
        .with_consequence("a session cannot start with it")
        .with_help("remove it, and sessions start with the orchestrator");
    Some(diagnostic)
}

/// Reports each of `user_entries` that prevents omos from disabling an agent that left the team.
fn check_orphaned_overrides(resolution: &Resolution, user_entries: &EntryIndex) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for name in find_orphaned_overrides(resolution, user_entries) {
        let entries = user_entries.get(name);
        if reenables_agent(resolution, entries)
            && let Some(last_entry) = entries.last()
        {
            let message = format!(
                "`{name}` is not on the team, and on OpenCode v2 this entry keeps it from being disabled"
            );
            let diagnostic = codes::USER_DEFINED_OVERRIDE
                .report_at(last_entry.raw.key_origin(), message)
                .with_consequence("it is hidden and denied every tool instead")
                .with_help("add `\"disable\": true` to it, or delete it");
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}

/// Reports a generated team in the default config directory while `OPENCODE_CONFIG_DIR` names
/// another. v1 reads both directories, whereas v2 reads only the latter.
fn check_second_user_output(resolution: &Resolution, files: &OverlayFs) -> Option<Diagnostic> {
    let default_path = files.env.default_config_dir().join(OUTPUT_FILE_NAME);
    let is_second_output = default_path != resolution.user_output_path
        && resolution.host.find_file(&default_path).is_some()
        && canonicalize(&default_path).ok() != canonicalize(&resolution.user_output_path).ok()
        && Lockfile::records_team(files, &default_path);
    if !is_second_output {
        return None;
    }
    let diagnostic = codes::CANNOT_UNSET
        .report_at(&*default_path, "OpenCode v1 reads this team in addition to the one in OPENCODE_CONFIG_DIR")
        .with_consequence("its agents and fields apply unless overridden")
        .with_help("run `omos uninstall` without that variable, or move the directory with XDG_CONFIG_HOME instead");
    Some(diagnostic)
}
