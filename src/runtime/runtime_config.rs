//! Builds the [`RuntimeConfig`] that the bridge applies to model requests without calling omos.

use std::ops::Not;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::context::HookContext;
use super::jobs::JobFeatures;
use super::live::{RunningTeam, TeamSource};
use super::protocol::{Credentials, Hook, RequestSettings};
use super::team_protocol::{TeamEvent, TeamReply};
use super::tool_definition::ToolDefinition;
use super::{acp, credentials, hooks, jobs, recovery, request_settings, tools};
use crate::bridge::{self, WrittenTeam};
use crate::config::profile::Profile;
use crate::diagnostic::Diagnostic;
use crate::host::{Agent, ModelRef};
use crate::policy::AgentSettings;
use crate::resolve::{Mode, Resolution};

/// OpenCode's agents that write titles and summaries. A reminder would distort their output.
const AGENTS_WITHOUT_REMINDERS: [&str; 3] = ["title", "summary", "compaction"];

/// The reply to `start` and `prompt`: everything that a model request needs, so that it needs no
/// call to omos.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RuntimeConfig {
    /// The settings of each agent for which they differ from `default_settings`.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(super) agents: IndexMap<String, RequestSettings>,
    /// The settings of every other agent, including those of other plugins.
    #[serde(rename = "others", skip_serializing_if = "RequestSettings::is_empty")]
    pub(super) default_settings: RequestSettings,
    /// The active profiles' instructions for the system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) instructions: Option<String>,
    /// Whether an active profile limits any action.
    #[serde(rename = "ceiling", skip_serializing_if = "Not::not")]
    pub(super) has_ceiling: bool,
    /// Whether tool output goes through the `output` event.
    #[serde(rename = "redact", skip_serializing_if = "Not::not")]
    pub(super) redacts_output: bool,
    /// Whether each call needs its session's `classifier` state.
    #[serde(rename = "classifier", skip_serializing_if = "Not::not")]
    pub(super) has_classifier: bool,
    /// Whether any agent has `body` settings.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) edit_bodies: bool,
    /// Whether any agent has `watch_failures`.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) watch_failures: bool,
    /// The definition of `acp_run`, if an ACP agent is configured.
    #[serde(rename = "acp", skip_serializing_if = "Option::is_none")]
    pub(super) acp_tool: Option<ToolDefinition>,
    /// The tools that the `run` event handles, by name.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(super) tools: IndexMap<&'static str, ToolDefinition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) hooks: Vec<Hook>,
    /// OpenCode's name for the agent that receives the council's answers, if that is enabled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) council: Option<String>,
    /// `None` if the bridge leaves delegation alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) jobs: Option<JobFeatures>,
    /// Whether a session's metadata can select a preset.
    #[serde(rename = "sessionPresets", skip_serializing_if = "Not::not")]
    pub(super) has_session_presets: bool,
    /// The credentials of each agent that has any.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(super) credentials: IndexMap<String, Credentials>,
    /// `None` unless the bridge applies the team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) team: Option<TeamReply>,
    /// Messages for the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) notices: Vec<String>,
}

/// Returns the config for `team`, without notices, and a diagnostic for each agent setting
/// that it omits.
pub(super) fn build_runtime_config(
    context: &HookContext,
    team: &RunningTeam,
    event: TeamEvent,
) -> (RuntimeConfig, Vec<Diagnostic>) {
    let resolution = &team.resolution;
    let written = context.load_written_team(resolution);
    let mut diagnostics = Vec::new();
    let unknown_agent = Agent::new("", context.version);
    let default_settings =
        load_request_settings(context, resolution, &unknown_agent, &mut diagnostics);

    let mut agents = IndexMap::new();
    let mut credentials = IndexMap::new();
    for agent in list_running_agents(team, &written) {
        if resolution.mode == Mode::Native {
            credentials.insert(agent.name.clone(), credentials::find_credentials(agent));
        }
        let settings = load_request_settings(context, resolution, agent, &mut diagnostics);
        if settings != default_settings {
            agents.insert(agent.name.clone(), settings);
        }
    }

    credentials.retain(|_, options| !options.is_empty());
    let all_settings: Vec<_> = agents.values().chain([&default_settings]).collect();
    let profiles = &resolution.settings.profiles;
    let guard = &resolution.settings.values.guard;
    let config = RuntimeConfig {
        instructions: format_instructions(profiles),
        has_ceiling: profiles.iter().any(Profile::has_restrictions),
        redacts_output: context.is_live_bridge && guard.redacts_output,
        has_classifier: guard.classifier.is_some(),
        edit_bodies: all_settings
            .iter()
            .any(|settings| !settings.body.is_empty()),
        watch_failures: all_settings.iter().any(|settings| settings.watch_failures),
        acp_tool: acp::build_tool_definition(resolution),
        tools: tools::list_definitions(context, resolution),
        hooks: hooks::list_enabled_hooks(context, resolution),
        council: hooks::find_council_agent(context, resolution),
        jobs: jobs::list_features(context, resolution),
        has_session_presets: context.is_live_bridge && bridge::has_session_presets(resolution),
        team: team.build_reply(context, &written, event),
        notices: Vec::new(),
        credentials,
        agents,
        default_settings,
    };
    (config, diagnostics)
}

/// Returns the enabled agents whose settings apply. Where OpenCode runs a `written` agent on another
/// provider than the config names, the config's options are not meant for that provider.
fn list_running_agents<'a>(team: &'a RunningTeam, written: &'a WrittenTeam) -> Vec<&'a Agent> {
    let resolution = &team.resolution;
    let mut agents: Vec<_> = match team.source {
        TeamSource::Previous => written.agents.values().collect(),
        _ => resolution.agents().values().collect(),
    };
    if team.source == TeamSource::Host && resolution.has_generated_output() {
        for agent in &mut agents {
            if let Some(written_agent) = written.agents.get(&agent.name)
                && find_provider(written_agent) != find_provider(agent)
            {
                *agent = written_agent;
            }
        }
    }
    agents.retain(|agent| agent.is_enabled());
    agents
}

fn find_provider(agent: &Agent) -> Option<String> {
    Some(ModelRef::parse(agent.model()?).provider().to_owned())
}

/// Returns the request settings of `agent`, and adds its ignored settings to `diagnostics`.
pub(super) fn load_request_settings(
    context: &HookContext,
    resolution: &Resolution,
    agent: &Agent,
    diagnostics: &mut Vec<Diagnostic>,
) -> RequestSettings {
    let mut settings = AgentSettings::load(&context.files, resolution, agent);
    diagnostics.append(&mut settings.diagnostics);
    if AGENTS_WITHOUT_REMINDERS.contains(&agent.name.as_str()) {
        settings.reminders.clear();
    }

    let has_chain = !recovery::list_fallback_models(resolution, &agent.name).is_empty();
    RequestSettings {
        watch_failures: has_chain || settings.config.on_error_command.is_some(),
        ..request_settings::build_request_settings(context.version, agent, &settings)
    }
}

/// Returns the system prompt text for those rules of `profiles` that only a model can follow.
fn format_instructions(profiles: &[Profile]) -> Option<String> {
    let text = profiles
        .iter()
        .filter_map(format_profile_instructions)
        .unique()
        .join("\n\n");
    (!text.is_empty()).then_some(text)
}

fn format_profile_instructions(profile: &Profile) -> Option<String> {
    let instructions = profile.list_instructions();
    if instructions.is_empty() {
        return None;
    }
    Some(format!(
        "The user works under the profile `{}`. Follow its rules:\n- {}",
        profile.name,
        instructions.iter().map(|(_, text)| text).join("\n- ")
    ))
}
