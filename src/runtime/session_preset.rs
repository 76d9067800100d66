//! Applies the preset that one session has selected. It decides the models and request settings of
//! that session and its subagents. Prompts and permissions stay those of the default preset.

use super::context::HookContext;
use super::live::{RunningTeam, format_agent_model};
use super::protocol::{PresetEvent, PresetReply};
use super::wire_model::WireModel;
use super::{credentials, request_settings, runtime_config};
use crate::bridge::TeamDigest;
use crate::host::Agent;
use crate::resolve::Resolution;
use crate::text::escape_control_chars;

/// Returns the model and the settings for the turn in `event`. Without a preset in `context`, the
/// session has returned to the default.
pub(super) fn apply_to_turn(context: &HookContext, event: &PresetEvent) -> PresetReply {
    let default_team = RunningTeam::load(context).resolution;
    let preset_team = match &context.session_preset {
        None => None,
        Some(name) => match context.resolve_preset(name) {
            Some(resolution) => Some(resolution),
            None => return report_unusable_preset(name),
        },
    };
    let team = preset_team.as_ref().unwrap_or(&default_team);

    let agent_name = event
        .agent
        .clone()
        .or_else(|| TeamDigest::from_resolution(&default_team).default_agent)
        .unwrap_or_default();
    let Some(loaded_agent) = default_team.agents().get(&agent_name) else {
        return PresetReply::default();
    };
    let Some(agent) = find_counterpart(&default_team, team, &agent_name) else {
        return PresetReply::default();
    };

    let mut settings = runtime_config::load_request_settings(context, team, agent, &mut Vec::new());
    if context.version.sends_agent_options() {
        request_settings::override_loaded_agent(&mut settings, agent, loaded_agent);
    }
    PresetReply {
        model: select_model(event, agent, loaded_agent),
        settings: Some(settings),
        credentials: credentials::find_credentials(agent),
        notice: None,
    }
}

/// Returns the enabled agent of `team` that `default_team` calls `name`. Presets can give an agent
/// different display names.
pub(super) fn find_counterpart<'a>(
    default_team: &Resolution,
    team: &'a Resolution,
    name: &str,
) -> Option<&'a Agent> {
    let member = default_team.team.find_member(name);
    let agent = team.find_agent(member.map_or(name, |member| &member.name))?;
    agent.is_enabled().then_some(agent)
}

fn report_unusable_preset(name: &str) -> PresetReply {
    let name = escape_control_chars(name);
    PresetReply {
        notice: Some(format!(
            "the preset `{name}` does not exist or has errors; select another with /preset"
        )),
        ..PresetReply::default()
    }
}

/// Returns the model of `agent`, unless the turn has a model that was chosen on purpose: one that
/// `loaded_agent` does not get by default, and that the session did not have before.
fn select_model(event: &PresetEvent, agent: &Agent, loaded_agent: &Agent) -> Option<WireModel> {
    let default_model = find_model(event, loaded_agent);
    let is_replaceable = event.model.as_ref().is_none_or(|planned| {
        [&default_model, &event.replaces]
            .into_iter()
            .flatten()
            .any(|model| model.0.id == planned.0.id)
    });
    let model = find_model(event, agent)?;
    // An agent without a model of its own runs on whichever one the client has selected.
    (is_replaceable || default_model.is_none()).then_some(model)
}

/// Returns the model of `agent`, or else the one that it inherits from its parent.
fn find_model(event: &PresetEvent, agent: &Agent) -> Option<WireModel> {
    format_agent_model(agent)
        .map(WireModel::from)
        .or_else(|| event.parent_model.clone())
}
