//! Selects a preset.

use indexmap::IndexMap;
use itertools::Itertools;

use super::models::{DISABLED_LABEL, format_resolved_models};
use super::overrides::describe_overrides;
use super::query::resolve_agents;
use crate::config::{Config, FileKind};
use crate::diagnostic::codes;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::git;
use crate::host::Host;
use crate::ops::edit::{ConfigEdit, SwitchOutcome, SwitchState};
use crate::ops::refresh::ReloadMode;
use crate::ops::scope::ScopeFilter;
use crate::output::{CreatePolicy, Scope};
use crate::resolve::load_config;
use crate::resolve::{Mode, Resolution, ResolveOptions, format_model, restrict_to_repository};
use crate::store::Plan;
use crate::syntax::{Node, Origin};

/// What the selected preset changes in the working directory.
pub(crate) struct PresetEffect {
    /// One entry for each agent whose model changes. Empty if the team is disabled.
    pub(crate) model_changes: Vec<ModelChange>,
    /// One message for each model or variant that overrides the preset's.
    pub(crate) overrides: Vec<String>,
}

pub(crate) struct ModelChange {
    pub(crate) agent: String,
    pub(crate) before: String,
    pub(crate) after: String,
}

/// Stages `name` as the selected preset, and regenerates the outputs. Fails if the preset cannot be
/// used or a config file is invalid.
pub(crate) fn apply_preset(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    name: &str,
) -> Result<SwitchOutcome<PresetEffect>> {
    let search_scope = ScopeFilter::Any.to_search_scope(&plan.files, options.version);
    let before = Resolution::load(&plan.files, options, search_scope.persistent_only());

    let mut edit = ConfigEdit::new(plan, options, FileKind::Plugin, filter, |layer| {
        layer.raw_preset_selection().is_some()
            || (layer.is_local() && layer.find_raw_preset(name).is_some())
    });
    narrow_to_defining_project(&mut edit, &before.config, filter, name)?;
    if let Ok(root) = edit.read_root() {
        edit.plan
            .notes
            .extend(root.as_ref().and_then(describe_replaced_placeholder));
        edit.stage_selection("preset", Some(name))?;
    }
    // Validation follows the edit, since an invalid `preset` may be the file's only error.
    validate_selection(&edit, name)?;
    ensure_committable(&edit, name)?;
    announce_tracked_edit(&mut edit, name);

    let mut after = edit.finish_switch(CreatePolicy::Configured)?;
    let effect = describe_effect(&plan.files, &before, &after, name);
    after.diagnostics.retain(|diagnostic| {
        diagnostic.is_error()
            || diagnostic.blocks_writes
            || diagnostic.check == &codes::CANNOT_UNSET
    });
    Ok(SwitchOutcome {
        diagnostics: after.diagnostics,
        reload_mode: find_reload_mode(&plan.files, &after.resolution),
        effect,
    })
}

/// Returns a note if `root` selects its preset through `{env:NAME}`, which the switch overwrites.
fn describe_replaced_placeholder(root: &Node) -> Option<String> {
    let selection = root.get("preset")?.as_text()?.to_template();
    selection.contains("{env:").then(|| {
        format!(
            "`preset` was `{selection}`, and now no longer follows the environment; `omos undo` \
             restores it"
        )
    })
}

/// Moves `edit` to the project that first defines the preset `name`, if that is below the edited
/// scope: selecting the preset further up would break every other directory. Fails if `filter`
/// allows only the user's file.
fn narrow_to_defining_project(
    edit: &mut ConfigEdit,
    config: &Config,
    filter: ScopeFilter,
    name: &str,
) -> Result<()> {
    let defining_layer = config.layers.iter().find(|layer| {
        layer
            .loaded_presets()
            .any(|(preset_name, _)| preset_name == name)
    });
    if let Some(project) = defining_layer.and_then(|layer| layer.project.as_deref())
        && edit.scope.project() < Some(project)
    {
        if filter == ScopeFilter::User {
            let error = Error::user(format!("only this project defines preset `{name}`"));
            return Err(error.with_hint("apply it with --project"));
        }
        edit.set_scope(Scope::Project(project.to_owned()));
    }
    Ok(())
}

/// Fails if the edited file does not load, or if the preset `name` is unusable in its scope.
fn validate_selection(edit: &ConfigEdit, name: &str) -> Result<()> {
    let search_scope = edit.search_scope();
    let mut config = load_config(&edit.plan.files, edit.options, &search_scope);
    // `resolve_agents` reports an unknown name, without pointing into text that is never written.
    config
        .diagnostics
        .retain(|diagnostic| diagnostic.check != &codes::UNKNOWN_PRESET);

    let is_file_skipped = config
        .layers
        .iter()
        .any(|layer| layer.path == edit.path && layer.value.is_none());
    if is_file_skipped {
        return Err(Error::blocked_write(config.diagnostics));
    }
    resolve_agents(&config, name)?;
    Ok(())
}

/// Fails if the edited file is read without the personal layer that defines the preset `name`: by a
/// shared output, or by anyone who lacks the local layer.
fn ensure_committable(edit: &ConfigEdit, name: &str) -> Result<()> {
    let files = &edit.plan.files;
    if edit.scope == Scope::User || edit.is_local() {
        return Ok(());
    }
    let search_scope = edit.search_scope();
    let repository_scope = restrict_to_repository(&search_scope, &edit.path);
    let is_shared = repository_scope
        .project_dirs
        .iter()
        .any(|project| Scope::Project(project.clone()).has_shared_output(files));
    let readers_scope = if is_shared {
        &repository_scope
    } else {
        &search_scope
    };

    let layers = FileKind::Plugin.load_layers(files, readers_scope, &mut Vec::new());
    if layers
        .iter()
        .any(|layer| !layer.is_local() && layer.find_raw_preset(name).is_some())
    {
        return Ok(());
    }
    let message = format!(
        "preset `{name}` is personal, so your teammates could not use {} if it selected it",
        files.env.display_path(&edit.path)
    );
    Err(Error::user(message).with_hint(format!(
        "run `omos preset apply {name} --local` to switch for yourself only"
    )))
}

/// Adds a note to the plan if the selection of the preset `name` changes a project's file that Git
/// tracks.
fn announce_tracked_edit(edit: &mut ConfigEdit, name: &str) {
    let is_changed = edit
        .plan
        .visible_changes()
        .any(|change| change.path == edit.path);
    if edit.scope != Scope::User && is_changed && git::is_tracked(&edit.path) {
        edit.plan.notes.push(format!(
            "Git tracks {}, so this switches the preset for everyone once it is committed; \
             without the plugin, `omos preset apply {name} --local` switches it for you only",
            edit.plan.files.env.display_path(&edit.path)
        ));
    }
}

/// Compares the models before and after the switch. Fails if a file or variable with higher
/// precedence selects a preset other than `name`.
fn describe_effect(
    files: &OverlayFs,
    before: &Resolution,
    after: &SwitchState,
    name: &str,
) -> Result<PresetEffect> {
    if let Some(selected) = &after.resolution.config.values.preset
        && selected.value != name
    {
        let hint = match selected.origin() {
            Origin::Variable(_) => "unset that variable",
            _ => "run this again without --user or --project, or with --local",
        };
        let location = selected.origin().format_location(&files.env);
        let message = format!("{location} still selects preset `{}` here", selected.value);
        return Err(Error::user(message).with_hint(hint));
    }

    let model_changes = if after.resolution.team.members.is_empty() {
        Vec::new()
    } else {
        compare_models(
            &format_resolved_models(before),
            &format_running_models(files, after),
        )
    };
    Ok(PresetEffect {
        model_changes,
        overrides: describe_overrides(files, &after.resolution),
    })
}

/// Returns the model that OpenCode runs each agent on. That differs from the resolution where a
/// project's output cannot unset a model of a lower output.
fn format_running_models(files: &OverlayFs, state: &SwitchState) -> IndexMap<String, String> {
    let resolution = &state.resolution;
    let mut models = format_resolved_models(resolution);
    if state
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.check == &codes::CANNOT_UNSET)
    {
        for (name, agent) in
            Host::load(files, resolution.version, &resolution.search_scope).build_agents()
        {
            if let Some(model) = models.get_mut(&name) {
                *model = format_model(agent.model(), agent.variant());
            }
        }
    }
    models
}

fn compare_models(
    before: &IndexMap<String, String>,
    after: &IndexMap<String, String>,
) -> Vec<ModelChange> {
    let agent_names = after.keys().chain(before.keys()).unique();
    agent_names
        .map(|name| ModelChange {
            agent: name.clone(),
            before: before
                .get(name)
                .map_or(DISABLED_LABEL, String::as_str)
                .to_owned(),
            after: after
                .get(name)
                .map_or(DISABLED_LABEL, String::as_str)
                .to_owned(),
        })
        .filter(|change| change.before != change.after)
        .collect()
}

/// The plugin reads its config once, unless `liveConfigRefresh` is set.
fn find_reload_mode(files: &OverlayFs, resolution: &Resolution) -> ReloadMode {
    if resolution.mode == Mode::Plugin && !resolution.config.values.live_config_refresh {
        ReloadMode::Restart
    } else {
        ReloadMode::find(files, resolution)
    }
}
