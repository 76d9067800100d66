//! The parts of a resolution that the TUI displays.

use serde_json::Value;

use crate::bridge;
use crate::config::model::TeamValues;
use crate::host::{Agent, ModelRef};
use crate::redact;
use crate::resolve::Resolution;
use crate::runtime::context::HookContext;
use crate::runtime::live::{RunningTeam, TeamSource};
use crate::runtime::request_settings::TRANSLATED_OPTIONS;
use crate::runtime::{notices, runtime_config, session_preset};
use crate::team::Member;

pub(super) struct AgentView {
    /// The name that OpenCode uses.
    pub(super) name: String,
    /// The name in the config.
    config_name: String,
    pub(super) color: Option<String>,
    pub(super) is_hidden: bool,
    /// `None` if it uses the session's model.
    pub(super) model: Option<ModelRef>,
    pub(super) fallback_models: Vec<ModelRef>,
    /// Each request setting, as its name and value.
    pub(super) settings: Vec<String>,
}

pub(super) struct TeamView {
    pub(super) values: TeamValues,
    has_native_team: bool,
    /// Whether the config is broken, so that OpenCode runs an earlier team.
    is_broken: bool,
    /// The preset that the displayed session has selected, even if it is unusable.
    pub(super) session_preset: Option<String>,
    /// The preset in effect.
    pub(super) preset: Option<String>,
    pub(super) profiles: Vec<String>,
    pub(super) agents: Vec<AgentView>,
    /// The first error in the config.
    pub(super) error: Option<String>,
}

impl TeamView {
    /// Loads the running team, with the models of `session_preset` if that is usable.
    pub(super) fn load(context: &HookContext, session_preset: Option<&str>) -> Self {
        let running = RunningTeam::load(context);
        let default_team = &running.resolution;
        let preset_team = session_preset
            .filter(|_| bridge::has_session_presets(default_team))
            .and_then(|name| context.resolve_preset(name));
        let team = preset_team.as_ref().unwrap_or(default_team);

        let mut agents = Vec::new();
        for member in default_team.team.members.values() {
            let name = member.display_name_or_name();
            let view = match session_preset::find_counterpart(default_team, team, name) {
                Some(agent) => Some(build_agent_view(context, team, member, agent)),
                None => session_preset::find_counterpart(default_team, default_team, name)
                    .map(|agent| build_agent_view(context, default_team, member, agent)),
            };
            agents.extend(view);
        }

        if running.source == TeamSource::Previous {
            agents.clear();
        }

        let mut diagnostics = running.blockers.iter().chain(&default_team.diagnostics);
        let error =
            diagnostics.find(|diagnostic| diagnostic.is_error() || diagnostic.blocks_writes);
        let profiles = default_team.settings.profiles.iter();
        Self {
            values: default_team.config.values.clone(),
            has_native_team: bridge::has_native_team(default_team),
            is_broken: running.source == TeamSource::Previous,
            session_preset: session_preset.map(str::to_owned),
            preset: team
                .preset()
                .and_then(|name| name.as_str())
                .map(str::to_owned),
            profiles: profiles.map(|profile| profile.name.clone()).collect(),
            error: error.map(|diagnostic| notices::format_diagnostic(context.env(), diagnostic)),
            agents,
        }
    }

    /// Reads the config again. While that is broken, only the error changes.
    pub(super) fn reload(&mut self, context: &HookContext, session_preset: Option<&str>) {
        let current = Self::load(context, session_preset);
        if current.is_broken {
            self.error = current.error;
            self.session_preset = current.session_preset;
        } else {
            *self = current;
        }
    }

    pub(super) fn is_tui_enabled(&self) -> bool {
        self.has_native_team && self.values.tui.enabled
    }

    pub(super) fn find_agent(&self, name: &str) -> Option<&AgentView> {
        self.agents.iter().find(|agent| agent.name == name)
    }

    /// Returns the name that the config uses for OpenCode's agent `name`.
    pub(super) fn find_config_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.find_agent(name)
            .map_or(name, |agent| &agent.config_name)
    }
}

fn build_agent_view(
    context: &HookContext,
    team: &Resolution,
    member: &Member,
    agent: &Agent,
) -> AgentView {
    let request = runtime_config::load_request_settings(context, team, agent, &mut Vec::new());
    let own_options = agent.options().map(|options| options.to_json());
    let own_options = own_options.iter().filter_map(Value::as_object).flatten();

    let mut values = serde_json::Map::new();
    for (key, value) in own_options.chain(&request.options).chain(&request.body) {
        values.insert(key.clone(), value.clone());
    }
    values.extend(request.sampling);
    if request.reminder.is_some() {
        values.insert("reminder".to_owned(), Value::Null);
    }
    AgentView {
        name: member.display_name_or_name().to_owned(),
        config_name: member.name.clone(),
        color: agent.get_non_empty_str("color").map(str::to_owned),
        is_hidden: agent.is_hidden(),
        model: agent.model().map(|id| ModelRef::new(id, agent.variant())),
        fallback_models: team.list_fallback_models(agent),
        settings: values
            .iter()
            .map(|(key, value)| format_setting(key, value))
            .collect(),
    }
}

/// Formats one request setting. A value that could be a credential is omitted.
fn format_setting(key: &str, value: &Value) -> String {
    match value {
        Value::String(text) if TRANSLATED_OPTIONS.contains(&key) => format!("{key} {text}"),
        Value::Bool(_) | Value::Number(_) if !redact::is_secret_key(key) => {
            format!("{key} {value}")
        }
        _ => format!("{key} set"),
    }
}
