//! Installs and uninstalls the whole built-in team: a starter config, the generated agents, their
//! commands and skills, and the bridge.

use std::path::Path;

use super::{TEAM_PACK, refresh_target};
use crate::bridge::{self, Status};
use crate::config::agents::set_agent_model;
use crate::config::{CandidateState, Config, FileKind, find_preset_agents_path};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result, ensure};
use crate::fs::OverlayFs;
use crate::host::{ModelRef, SearchScope, SourceFormat};
use crate::output::{
    CompileOptions, CreatePolicy, RefreshOutcome, Scope, refresh_outputs, refresh_scope,
    remove_team_from_outputs,
};
use crate::pack::component::ComponentKind;
use crate::pack::install::remove_pack;
use crate::pack::report::InstallReport;
use crate::pack::selection::Selection;
use crate::pack::target::InstallTarget;
use crate::plugin::Loader;
use crate::resolve::{Resolution, ResolveOptions, restrict_to_repository};
use crate::store::{FileState, Plan};
use crate::syntax::Node;

const STARTER_CONFIG: &str = include_str!("../../assets/starter.jsonc");
const PROJECT_STARTER_CONFIG: &str = include_str!("../../assets/project-starter.jsonc");
/// The preset that receives the requested models if the config selects none.
const DEFAULT_PRESET: &str = "default";
/// Like [`DEFAULT_PRESET`], for a shared output. Presets of one name would merge across layers.
const SHARED_PRESET: &str = "team";
const BRIDGE_LABEL: &str = "the bridge";

#[derive(Debug, Default)]
pub(crate) struct TeamInstallRequest {
    pub(crate) selection: Selection,
    pub(crate) force: bool,
    /// Whether `--no-bridge` is given.
    pub(crate) declines_bridge: bool,
    /// Whether the target is a project whose output is to be committed.
    pub(crate) is_shared: bool,
    /// The model to assign to each of these agents.
    pub(crate) models: Vec<(&'static str, ModelRef)>,
}

impl TeamInstallRequest {
    /// Whether only the bridge is selected. It needs nothing else, and works beside the plugin too.
    pub(crate) fn is_bridge_only(&self) -> bool {
        self.selection.0.len() == 1 && self.selection.contains_kind(ComponentKind::Bridge)
    }
}

#[derive(Default)]
pub(crate) struct PlannedTeamInstall {
    pub(crate) report: InstallReport,
    /// The diagnostics from generating the agents, none of which blocks writes.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// Adds the selected parts of the team to `plan`. Fails if the config is invalid.
pub(crate) fn install_team(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    request: &TeamInstallRequest,
) -> Result<PlannedTeamInstall> {
    let mut planned = PlannedTeamInstall::default();
    if !request.is_bridge_only() {
        let starter_hash = write_config(plan, options, target, request)?;
        let includes_agents = request.selection.contains_kind(ComponentKind::Agent);
        if includes_agents {
            planned.diagnostics = generate_agents(plan, options, target, request.is_shared)?;
        }

        let forced_selection = request.force.then(|| request.selection.clone());
        planned.report = super::install_builtin_pack(
            plan,
            options,
            target,
            TEAM_PACK,
            &request.selection,
            forced_selection,
        )?;
        refresh_target(plan, options, target)?;
        if includes_agents {
            warn_about_overridden_members(&mut planned.report, &plan.files, options);
        }

        if starter_hash.is_some()
            && let Some(mut record) = target.read_record(&plan.files, TEAM_PACK)?
        {
            record.starter_hash = starter_hash;
            target.write_record(plan, TEAM_PACK, record)?;
        }
    }
    if request.selection.contains_kind(ComponentKind::Bridge) {
        install_bridge(plan, options, &mut planned.report, &target.scope, request)?;
    }
    Ok(planned)
}

/// Writes the starter config if no config exists, and sets the models of `request`. Returns the
/// hash of the config if it is new.
fn write_config(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    request: &TeamInstallRequest,
) -> Result<Option<String>> {
    let path = FileKind::Plugin.find_file_to_edit(&plan.files, target.scope.project());
    let mut search_scope = target.scope.to_search_scope(&plan.files, options);
    let mut starter_config = STARTER_CONFIG;
    if request.is_shared {
        search_scope = restrict_to_repository(&search_scope, &target.output_path);
        starter_config = PROJECT_STARTER_CONFIG;
    }
    let is_new = FileKind::Plugin
        .list_candidates(&plan.files, &search_scope)
        .iter()
        .all(|location| location.state == CandidateState::Missing);
    if is_new {
        plan.write_text(&path, starter_config.to_owned())?;
    }

    if !request.models.is_empty() {
        let config = Config::load(
            &plan.files,
            options.version,
            Loader::Native,
            &search_scope,
            None,
        );
        let selected_preset = config.values.preset.as_ref().map(|name| name.as_str());
        set_preset_models(plan, &path, selected_preset, request)?;
    }
    if is_new {
        Ok(plan.read_state(&path)?.compute_hash())
    } else {
        Ok(None)
    }
}

/// Sets the models of `request` in `selected_preset` of the config at `path`. Without a selected
/// preset, creates and selects [`DEFAULT_PRESET`] or [`SHARED_PRESET`].
fn set_preset_models(
    plan: &mut Plan,
    path: &Path,
    selected_preset: Option<&str>,
    request: &TeamInstallRequest,
) -> Result<()> {
    let new_preset = if request.is_shared {
        SHARED_PRESET
    } else {
        DEFAULT_PRESET
    };
    plan.edit_config(FileKind::Plugin, path, |root| {
        if selected_preset.is_none() {
            root.set_or_prepend("preset", Node::built_in(new_preset));
        }
        let agents_path = find_preset_agents_path(root, selected_preset.unwrap_or(new_preset));
        for (agent_name, model) in &request.models {
            let agent_path = agents_path.join(agent_name);
            let is_set = set_agent_model(root, &agent_path, model);
            ensure!(is_set, "cannot set `{}.model`", agent_path[..].join("."));
        }
        Ok(())
    })
}

/// Generates the team's fields in `opencode.json`, and returns the diagnostics. Fails if one of
/// them blocks writes.
fn generate_agents(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    is_shared: bool,
) -> Result<Vec<Diagnostic>> {
    let mut refreshed = RefreshOutcome::default();
    if target.is_project() {
        refresh_scope(
            plan,
            options,
            &target.scope,
            CompileOptions {
                shared: is_shared,
                ..CompileOptions::default()
            },
            true,
            &mut refreshed,
        )?;
    } else {
        let outputs = target.select_affected_outputs(CreatePolicy::Configured);
        refreshed = refresh_outputs(plan, options, outputs)?;
    }

    if refreshed.is_blocked {
        return Err(Error::blocked_write(refreshed.diagnostics));
    }
    Ok(refreshed.diagnostics)
}

/// Warns about each Markdown agent that has the name of a team member. It overrides that member,
/// because Markdown agents take precedence over `opencode.json`.
fn warn_about_overridden_members(
    report: &mut InstallReport,
    files: &OverlayFs,
    options: &ResolveOptions,
) {
    let resolution = resolve_working_directory(files, options);
    for file in &resolution.host.files {
        let SourceFormat::Markdown(name) = &file.format else {
            continue;
        };
        if resolution
            .team
            .members
            .values()
            .any(|member| member.display_name_or_name() == name)
        {
            let path = files.env.display_path(&file.path);
            report.warnings.push(format!(
                "{path} overrides the team's {name}; rename or remove it to use the team's agent"
            ));
        }
    }
}

/// Installs the bridge in `scope`, or records that it is declined. Unless `--only` names it, it is
/// not installed if it was declined earlier, or if the user's bridge already covers the project.
fn install_bridge(
    plan: &mut Plan,
    options: &ResolveOptions,
    report: &mut InstallReport,
    scope: &Scope,
    request: &TeamInstallRequest,
) -> Result<()> {
    if request.declines_bridge {
        if bridge::decline(plan, scope)? == Status::Edited {
            report.add_skipped_as_edited(BRIDGE_LABEL);
        }
        return Ok(());
    }

    let is_unnecessary = match bridge::read_status(&plan.files, scope) {
        Status::Declined => true,
        Status::Missing => {
            *scope != Scope::User && bridge::read_status(&plan.files, &Scope::User).is_installed()
        }
        _ => false,
    };
    if is_unnecessary && request.selection.is_unrestricted() {
        return Ok(());
    }

    let previous_status = bridge::install(plan, scope, options.version, request.force)?;
    if previous_status == Status::Edited && !request.force {
        report.has_forceable_skips = true;
        report.add_skipped_as_edited(BRIDGE_LABEL);
    } else {
        report.add_installed(ComponentKind::Bridge, "bridge");
    }
    Ok(())
}

/// The parts of the team that an uninstall leaves even if they are unmodified.
#[derive(Clone, Copy, Default)]
pub(crate) struct KeptParts {
    pub(crate) config: bool,
    pub(crate) bridge: bool,
}

/// Adds to `plan` the removal of each part of the team that the user has not modified, except for
/// `kept_parts`.
pub(crate) fn uninstall_team(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    kept_parts: KeptParts,
) -> Result<InstallReport> {
    let mut report = InstallReport::default();
    let starter_hash = target
        .read_record(&plan.files, TEAM_PACK)?
        .and_then(|record| record.starter_hash);
    remove_team_from_outputs(plan, options, &target.scope)?;
    if !kept_parts.bridge && bridge::remove(plan, &target.scope)? == Status::Edited {
        report.add_skipped_as_edited(BRIDGE_LABEL);
    }
    if !kept_parts.config
        && let Some(hash) = starter_hash
    {
        remove_starter_config(plan, &mut report, target, &hash)?;
    }

    remove_pack(plan, &mut report, target, TEAM_PACK)?;
    refresh_target(plan, options, target)?;
    if target.is_project() {
        plan.remove_dir_if_empty(&target.config_directory);
    }
    Ok(report)
}

/// Removes the starter config if it still matches `recorded_hash`.
fn remove_starter_config(
    plan: &mut Plan,
    report: &mut InstallReport,
    target: &InstallTarget,
    recorded_hash: &str,
) -> Result<()> {
    let file_name = FileKind::Plugin.file_names()[0];
    let path = target.config_directory.join(file_name);
    let state = plan.read_state(&path)?;
    if target.matches_hash(&plan.files.env, &state, recorded_hash) {
        plan.set_state(&path, FileState::Absent)?;
    } else if state != FileState::Absent {
        report.add_skipped_as_edited(file_name);
    }
    Ok(())
}

/// Resolves the config of the working directory, without what environment variables add to it.
pub(crate) fn resolve_working_directory(files: &OverlayFs, options: &ResolveOptions) -> Resolution {
    let search_scope = SearchScope::from_dir(&files.env, options.version, &files.env.cwd);
    Resolution::load(files, options, search_scope.persistent_only())
}
