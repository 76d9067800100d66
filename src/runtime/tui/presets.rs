//! The data and the action behind `/preset`.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::bridge;
use crate::error::{Error, Result};
use crate::host::DetectionMode;
use crate::ops::preset;
use crate::ops::scope::ScopeFilter;
use crate::redact::{self, sanitize_text};
use crate::resolve::{self, Resolution, ResolveOptions};
use crate::runtime::context::HookContext;
use crate::runtime::live::{RunningTeam, format_agent_model};
use crate::runtime::wire_model::WireModel;
use crate::runtime::{notices, session_preset};
use crate::store::Plan;
use crate::text::format_list;

#[derive(Serialize)]
pub(in crate::runtime) struct PresetList {
    presets: Vec<PresetEntry>,
    /// The name of the default preset.
    default: Option<String>,
    /// Whether a session can select its own.
    #[serde(rename = "sessionPresets")]
    has_session_presets: bool,
}

#[derive(Serialize)]
struct PresetEntry {
    name: String,
    /// The name without control characters.
    label: String,
    /// The distinct models of its agents.
    description: String,
    /// The model of each agent, by OpenCode's name for it.
    models: IndexMap<String, WireModel>,
    /// What a session does not get from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    caveat: Option<String>,
}

#[derive(Serialize)]
pub(in crate::runtime) struct PresetOutcome {
    applied: bool,
    message: String,
}

/// Lists the presets that can be used.
pub(in crate::runtime) fn list_presets(context: &HookContext) -> PresetList {
    let default_team = RunningTeam::load(context).resolution;
    let mut presets = Vec::new();
    for name in default_team.config.preset_names() {
        if let Some(team) = context.resolve_preset(name) {
            presets.push(describe_preset(name, &default_team, &team));
        }
    }
    let default = default_team.preset().and_then(|name| name.as_str());
    PresetList {
        presets,
        default: default.map(str::to_owned),
        has_session_presets: bridge::has_session_presets(&default_team),
    }
}

fn describe_preset(name: &str, default_team: &Resolution, team: &Resolution) -> PresetEntry {
    let mut models = IndexMap::new();
    for member in default_team.team.members.values() {
        let agent_name = member.display_name_or_name();
        let agent = session_preset::find_counterpart(default_team, team, agent_name);
        if let Some(model) = agent.and_then(format_agent_model) {
            models.insert(agent_name.to_owned(), WireModel::from(model));
        }
    }
    let model_names = models.values().map(|model| model.0.model_name());

    let mut added_names: Vec<_> = team.team.members.keys().map(String::as_str).collect();
    added_names.retain(|name| !default_team.team.members.contains_key(*name));
    PresetEntry {
        name: name.to_owned(),
        label: sanitize_text(name),
        description: sanitize_text(&model_names.unique().join(", ")),
        caveat: (!added_names.is_empty()).then(|| {
            let names = sanitize_text(&format_list(added_names));
            format!("Only as the default does it add {names}.")
        }),
        models,
    }
}

/// Makes `name` the default preset, as `omos preset apply` does.
pub(in crate::runtime) fn apply_preset(context: &HookContext, name: &str) -> PresetOutcome {
    let result = write_selection(context, name);
    let message = match &result {
        Ok(notes) => format!("Preset {name} is the default. {}", notes.join(" ")),
        Err(error) => describe_error(context, error),
    };
    PresetOutcome {
        applied: result.is_ok(),
        message: sanitize_text(message.trim_end()),
    }
}

/// Returns the notes of the change.
fn write_selection(context: &HookContext, name: &str) -> Result<Vec<String>> {
    let env = context.env();
    let mut plan = Plan::begin(env)?;
    let (installed, _) = resolve::detect_version(&plan.files, DetectionMode::AllowExecution);
    let is_running = installed.to_major() == context.version.to_major();
    let options = ResolveOptions::new(if is_running {
        installed
    } else {
        context.version
    });
    let outcome = preset::apply_preset(&mut plan, &options, ScopeFilter::Any, name)?;
    plan.apply(&redact::mask_secrets(&format!("preset apply {name}")))?;
    outcome.effect?;

    let mut notes = plan.notes.clone();
    for variable in env.list_team_variables() {
        notes.push(format!("{variable} overrides it until OpenCode restarts."));
    }
    Ok(notes)
}

fn describe_error(context: &HookContext, error: &Error) -> String {
    let cause = match error.diagnostics.first() {
        Some(diagnostic) => Some(notices::format_diagnostic(context.env(), diagnostic)),
        None => error.hints.first().cloned(),
    };
    [Some(error.message.clone()), cause]
        .into_iter()
        .flatten()
        .join("; ")
}
