//! Installs the built-in team and the built-in workflows.

use super::disabled_agents::{DisabledHostAgent, find_disabled_agents};
use super::migration::Migration;
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::ModelRef;
use crate::ops::refresh::refresh_generated_files;
use crate::ops::scope::ScopeFilter;
use crate::output::{CreatePolicy, Scope};
use crate::pack::builtin::registration::unregister_plugin;
use crate::pack::team::{self, PlannedTeamInstall, TeamInstallRequest};
use crate::pack::{ComponentKind, InstallReport, InstallTarget, Selection, builtin};
use crate::resolve::{Mode, Resolution, ResolveOptions, restrict_to_repository};
use crate::store::Plan;

const STRONG_MODEL_AGENTS: &[&str] = &["orchestrator", "oracle"];
const FAST_MODEL_AGENTS: &[&str] = &["explorer", "designer", "fixer"];

pub(crate) struct TeamOptions {
    pub(crate) only: Selection,
    /// Backs up and replaces conflicting files.
    pub(crate) force: bool,
    /// Unregisters the oh-my-opencode-slim plugin.
    pub(crate) replaces_plugin: bool,
    pub(crate) declines_bridge: bool,
}

/// The model to assign to each of these agents in the active preset.
#[derive(Default)]
pub(crate) struct ModelChoice(pub(crate) Vec<(&'static str, ModelRef)>);

impl ModelChoice {
    /// Assigns `strong` to the agents that lead and advise, and `fast` to the others.
    pub(crate) fn assign_tiers(&mut self, strong: Option<&ModelRef>, fast: Option<&ModelRef>) {
        for (agents, model) in [(STRONG_MODEL_AGENTS, strong), (FAST_MODEL_AGENTS, fast)] {
            if let Some(model) = model {
                self.0.retain(|(agent, _)| !agents.contains(agent));
                self.0
                    .extend(agents.iter().map(|agent| (*agent, model.clone())));
            }
        }
    }
}

pub(crate) struct TeamOutcome {
    pub(crate) report: InstallReport,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// What differs from the plugin, if it was unregistered.
    pub(crate) migration: Option<Migration>,
    pub(crate) disabled_agents: Vec<DisabledHostAgent>,
    /// Whether the config now gives any agent a model.
    pub(crate) has_models: bool,
    /// Whether the install was for the user, and the current project has team config of its own.
    pub(crate) has_unapplied_project_config: bool,
}

/// An install of the built-in team whose preconditions hold.
pub(crate) struct TeamInstall {
    request: TeamInstallRequest,
    replaces_plugin: bool,
    before: Resolution,
}

impl TeamInstall {
    /// Fails if the plugin is registered, unless `team_options` replaces it or selects only the
    /// bridge.
    pub(crate) fn new(
        files: &OverlayFs,
        options: &ResolveOptions,
        team_options: TeamOptions,
    ) -> Result<Self> {
        let request = TeamInstallRequest {
            selection: team_options.only,
            force: team_options.force,
            declines_bridge: team_options.declines_bridge,
            ..TeamInstallRequest::default()
        };
        let before = team::resolve_working_directory(files, options);

        if !team_options.replaces_plugin
            && !request.is_bridge_only()
            && let Some((_, registration)) = before.host.find_slim_plugin()
        {
            let location = registration.origin.format_location(&files.env);
            let message = format!(
                "the oh-my-opencode-slim plugin is registered ({location}), so nothing was changed"
            );
            let hint = "keep it, and `omos doctor`, `omos preset` and `omos install --only bridge` \
                        work beside it; or run `omos install --replace-plugin` to let omos build \
                        the agents from the same config";
            return Err(Error::user(message).with_hint(hint));
        }
        Ok(Self {
            request,
            replaces_plugin: team_options.replaces_plugin,
            before,
        })
    }

    pub(crate) fn is_bridge_only(&self) -> bool {
        self.request.is_bridge_only()
    }

    /// Whether the existing config gives any agent a model.
    pub(crate) fn has_models(&self) -> bool {
        has_any_model(&self.before)
    }

    /// Stages the install in `target`, assigning `models`.
    pub(crate) fn stage_changes(
        &mut self,
        plan: &mut Plan,
        options: &ResolveOptions,
        target: &InstallTarget,
        models: &ModelChoice,
    ) -> Result<TeamOutcome> {
        self.request.models = models.0.clone();
        self.request.is_shared = self.should_share(&plan.files, options, target)?;
        if self.replaces_plugin {
            unregister_plugin(plan, &self.before.host, target)?;
        }
        let PlannedTeamInstall {
            mut report,
            mut diagnostics,
        } = team::install_team(plan, options, target, &self.request)?;
        let has_agents = self.request.selection.contains(ComponentKind::Agent, "");
        // A personal output moves once its lock file also records a pack, which is to be committed.
        let is_personal = target.scope != Scope::User && !self.request.is_shared;
        if has_agents && (is_personal || self.is_migration()) {
            diagnostics.extend(refresh_current_projects(plan, options)?);
        }

        let after = team::resolve_working_directory(&plan.files, options);
        let model_ids: Vec<_> = models
            .0
            .iter()
            .map(|(_, model)| model.id.as_str())
            .collect();
        if !model_ids.is_empty() {
            diagnostics.extend(doctor::check_model_ids(&plan.files, &after, &model_ids));
        }
        if has_agents {
            self.describe_agents(&mut report, &after, target);
        }
        let has_project_layer = after
            .config
            .layers
            .iter()
            .any(|layer| layer.project.is_some());

        Ok(TeamOutcome {
            report,
            diagnostics,
            migration: self
                .is_migration()
                .then(|| Migration::new(&plan.files, &self.before, &after)),
            disabled_agents: find_disabled_agents(&plan.files, &after),
            has_models: has_any_model(&after) || self.has_models(),
            has_unapplied_project_config: target.scope == Scope::User
                && has_project_layer
                && !self.is_migration(),
        })
    }

    /// Adds the agents of `resolution` to `report`, and a note on who gets a project's output.
    fn describe_agents(
        &self,
        report: &mut InstallReport,
        resolution: &Resolution,
        target: &InstallTarget,
    ) {
        let members = resolution.team.members.values();
        let names = members
            .filter(|member| !member.is_councillor())
            .map(|member| member.display_name_or_name().to_owned());
        report
            .installed
            .insert(ComponentKind::Agent, names.collect());

        if target.scope == Scope::User {
            return;
        }
        let note = if self.request.is_shared {
            "commit .opencode, opencode.json and omos.lock, and your teammates get this team"
        } else {
            "this output is personal; `omos resolve --write --shared` builds one to commit, from \
             the repository's files alone"
        };
        report.notes.push(note.to_owned());
    }

    /// Whether the install unregisters the plugin.
    pub(crate) fn is_migration(&self) -> bool {
        self.replaces_plugin && self.before.mode == Mode::Plugin
    }

    /// Whether the output of `target` is to be shared. A project's is, unless its team depends on
    /// the user's config or an earlier install made it personal.
    fn should_share(
        &self,
        files: &OverlayFs,
        options: &ResolveOptions,
        target: &InstallTarget,
    ) -> Result<bool> {
        if target.scope == Scope::User || target.scope.has_shared_output(files) {
            return Ok(target.scope != Scope::User);
        }
        let lockfile = target.read_lockfile(files)?;
        let is_reinstall = lockfile.packs.contains_key(builtin::TEAM_PACK);
        let layers = &self.before.config.layers;
        let has_user_layer = layers.iter().any(|layer| layer.project.is_none());
        if is_reinstall || (self.is_migration() && has_user_layer) {
            return Ok(false);
        }

        let search_scope = restrict_to_repository(&self.before.search_scope, &target.output_path);
        let options = ResolveOptions {
            force_native: true,
            ..options.clone()
        };
        let resolution = Resolution::load(files, &options, search_scope);
        Ok(resolution.find_write_blockers(&files.env).is_empty())
    }
}

/// Stages the outputs of the projects in the working directory and its ancestors.
/// Returns the diagnostics, with the errors that prevent an output as warnings.
fn refresh_current_projects(plan: &mut Plan, options: &ResolveOptions) -> Result<Vec<Diagnostic>> {
    let outputs = ScopeFilter::Project.to_refresh(CreatePolicy::All);
    let mut diagnostics = refresh_generated_files(plan, options, outputs)?.diagnostics;
    for diagnostic in &mut diagnostics {
        diagnostic.severity = diagnostic.severity.max(Severity::Warning);
    }
    Ok(diagnostics)
}

fn has_any_model(resolution: &Resolution) -> bool {
    let agents = &resolution.config.values.agents;
    agents.values().any(|agent| agent.model.is_some())
}

/// Stages the built-in workflow components that `only` selects. Those in `forced_selection`
/// replace conflicting files.
pub(crate) fn install_workflows(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    only: &Selection,
    forced_selection: Option<Selection>,
) -> Result<InstallReport> {
    builtin::install_builtin_pack(
        plan,
        options,
        target,
        builtin::WORKFLOWS_PACK,
        only,
        forced_selection,
    )
}

/// Parses `provider/model` or `provider/model#variant`. Fails if the provider or the model is
/// empty, or if `text` contains whitespace.
pub(crate) fn parse_model(text: &str) -> Result<ModelRef, &'static str> {
    let model = ModelRef::parse(text);
    if model.provider().is_empty()
        || model.model_name().is_empty()
        || text.contains(char::is_whitespace)
    {
        return Err("write it as provider/model");
    }
    Ok(model)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_model_with_variant_splits_variant() {
        assert_eq!(
            parse_model("a/b#high"),
            Ok(ModelRef::new("a/b", Some("high")))
        );
    }

    #[test]
    fn parse_model_malformed_id_fails() {
        for text in ["a", "/b", "a/", "a/#high", "a/b c"] {
            assert!(parse_model(text).is_err(), "{text}");
        }
    }
}
