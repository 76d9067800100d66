//! The live team: the current resolution, which the bridge applies over the generated config.

mod changes;
mod last_good;
mod session_model;

use std::mem;

use tracing::debug;

use super::context::HookContext;
use super::team_protocol::{TeamEvent, TeamMemory, TeamReply};
use crate::bridge::{self, TeamDigest, WrittenTeam};
use crate::diagnostic::Diagnostic;
use crate::output::Scope;
use crate::resolve::{Resolution, ResolveOptions};
use changes::LoadedConfig;

pub(super) use session_model::format_agent_model;

/// Where the agents that OpenCode runs come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TeamSource {
    /// OpenCode's own config or the plugin. The bridge changes no agent.
    Host,
    Config,
    /// The saved config, because the current one is broken.
    LastGoodConfig,
    /// Whatever ran before, because the config is broken and none was saved.
    Previous,
}

/// The resolution that applies to an event.
pub(super) struct RunningTeam {
    pub(super) resolution: Resolution,
    pub(super) source: TeamSource,
    /// The errors for which the current config is not applied.
    pub(super) blockers: Vec<Diagnostic>,
}

impl RunningTeam {
    pub(super) fn load(context: &HookContext) -> Self {
        let resolution = context.resolve_files(&context.files);
        if !context.is_live_bridge || !bridge::is_live_team_enabled(&resolution) {
            return Self {
                resolution: context.resolve_without_variables().unwrap_or(resolution),
                source: TeamSource::Host,
                blockers: Vec::new(),
            };
        }

        let blockers = resolution.find_write_blockers(context.env());
        let (resolution, source) = if blockers.is_empty() {
            (resolution, TeamSource::Config)
        } else if let Some(last_good) = load_last_good_resolution(context, &resolution) {
            (last_good, TeamSource::LastGoodConfig)
        } else {
            (resolution, TeamSource::Previous)
        };
        debug!(?source, "selected the live team");
        Self {
            resolution,
            source,
            blockers,
        }
    }

    /// Resolves the team whose models apply to the session of `context`: that of its own preset,
    /// if it has a usable one.
    pub(super) fn resolve_for_session(context: &HookContext) -> Resolution {
        let preset = context.session_preset.as_deref();
        preset
            .and_then(|name| context.resolve_preset(name))
            .unwrap_or_else(|| Self::load(context).resolution)
    }

    /// Whether the bridge makes OpenCode run the agents of `resolution`.
    pub(super) fn is_applied(&self) -> bool {
        matches!(self.source, TeamSource::Config | TeamSource::LastGoodConfig)
    }

    /// Returns what the bridge does to the `written` team, or `None` if it leaves that unchanged
    /// regardless of the config. Also updates the saved config.
    pub(super) fn build_reply(
        &self,
        context: &HookContext,
        written: &WrittenTeam,
        mut event: TeamEvent,
    ) -> Option<TeamReply> {
        let resolution = &self.resolution;
        if self.source == TeamSource::Host {
            update_last_good_config(context, resolution, None);
            return None;
        }

        let written_digest = written.to_digest();
        let mut reply = TeamReply {
            memory: event.memory.take().unwrap_or_else(|| TeamMemory {
                initial: written_digest.clone(),
                ..TeamMemory::default()
            }),
            keeps_previous: !self.is_applied(),
            revision: written_digest.compute_hash(),
            changes: None,
            agent_model: None,
            switch_model: false,
        };
        let previous_hash = mem::replace(&mut reply.memory.written, reply.revision.clone());
        if !self.is_applied() {
            // An output that was written since the previous event is newer than the bridge's team.
            if previous_hash != reply.revision && has_output_for_each_layer(context, resolution) {
                reply.keeps_previous = false;
                let initial = &reply.memory.initial;
                reply.changes = changes::build_written_changes(
                    context.version,
                    written,
                    &written_digest,
                    initial,
                );
            }
            return Some(reply);
        }

        let diff = written.compare(resolution);
        if self.source == TeamSource::Config {
            let written_hash = (!diff.is_empty()).then(|| reply.revision.clone());
            update_last_good_config(context, resolution, written_hash);
        }
        let desired = TeamDigest::from_resolution(resolution);
        let loaded = LoadedConfig {
            diff: &diff,
            written: &written_digest,
            initial: &reply.memory.initial,
        };
        reply.changes = changes::build_changes(context.env(), resolution, &desired, &loaded);
        reply.revision = desired.compute_hash();

        session_model::record_models(&mut reply.memory.models, resolution);
        if let Some(name) = event.agent.as_ref().or(desired.default_agent.as_ref()) {
            select_session_model(&mut reply, resolution, name, &event);
        }
        Some(reply)
    }
}

/// Whether the written team includes every layer of `resolution`, so that it lacks no deny.
fn has_output_for_each_layer(context: &HookContext, resolution: &Resolution) -> bool {
    let options = ResolveOptions::new(context.version);
    resolution.config.layers.iter().all(|layer| {
        let scope = layer.project.clone().map_or(Scope::User, Scope::Project);
        !layer.is_local() && scope.is_managed(&context.files, &options)
    })
}

/// Sets the fields of `reply` that concern the model of the session, whose agent is `agent_name`.
fn select_session_model(
    reply: &mut TeamReply,
    resolution: &Resolution,
    agent_name: &str,
    event: &TeamEvent,
) {
    let agent = resolution.agents().get(agent_name);
    reply.agent_model = agent.and_then(session_model::format_agent_model);
    if let Some(current_model) = &reply.agent_model
        && let Some(model) = &event.model
        && let Some(history) = reply.memory.models.get(agent_name)
    {
        // After its first prompt a session follows each change once, so the user can switch back.
        let earlier_models = match &event.previous_agent_model {
            Some(previous) if history.contains(previous) => std::slice::from_ref(previous),
            Some(_) => &[],
            None => &history[..],
        };
        reply.switch_model = session_model::is_superseded(model, earlier_models, current_model);
    }
}

/// Resolves the saved config in place of the `broken` one. Returns `None` if there is none, or if
/// the errors are not in a layer.
fn load_last_good_resolution(context: &HookContext, broken: &Resolution) -> Option<Resolution> {
    let written_hash = context.load_written_team(broken).to_digest().compute_hash();
    let files = last_good::restore_config(&context.files, broken, &written_hash)?;
    let resolution = context.resolve_files(&files);
    let blockers = resolution.find_write_blockers(context.env());
    blockers.is_empty().then_some(resolution)
}

/// Saves the config of `resolution` if it replaces the team of `written_hash`, and otherwise deletes
/// the saved one. After a failure, the generated config serves as the last good team.
fn update_last_good_config(
    context: &HookContext,
    resolution: &Resolution,
    written_hash: Option<String>,
) {
    let result = match written_hash {
        Some(hash) => last_good::save_config(&context.files, resolution, hash),
        None => last_good::delete_config(context.env(), resolution),
    };
    if let Err(error) = result {
        debug!(%error, "cannot update the last good config");
    }
}
