//! Chooses the model on which a turn starts, for an agent that has a fallback chain.

use super::context::HookContext;
use super::fallback::FallbackChain;
use super::fallback_protocol::{SelectionEvent, SelectionReply};
use super::live::RunningTeam;
use super::recovery::{is_listed, list_fallback_models};
use super::wire_model::WireModel;
use crate::bridge::TeamDigest;
use crate::config::model::FallbackConfig;
use crate::host::ModelRef;
use crate::policy::audit::{self, AuditEntry};

/// Returns the model that replaces the planned one of `event`, if any does. A model that the user
/// picked is never replaced.
pub(super) fn select_model(context: &HookContext, event: &SelectionEvent) -> SelectionReply {
    let resolution = RunningTeam::resolve_for_session(context);
    let agent = event
        .agent
        .clone()
        .or_else(|| TeamDigest::from_resolution(&resolution).default_agent)
        .unwrap_or_default();
    let models = list_fallback_models(&resolution, &agent);
    let planned_model = match &event.model {
        Some(model) => Some(model.0.clone()),
        None => resolution
            .agents()
            .get(&agent)
            .and_then(|agent| agent.model())
            .map(ModelRef::parse),
    };
    let Some(planned_model) = planned_model.filter(|_| !models.is_empty()) else {
        return SelectionReply::default();
    };

    let config = &resolution.config.values.fallback;
    let chain = FallbackChain {
        models: &models,
        max_retries: 0,
        parent_state: &event.parent.fallback,
        unix_time: audit::get_unix_time(),
        cooldown: config.reprobe_delay,
    };
    let reply = follow_last_switch(config, event, &agent, &planned_model, chain.unix_time)
        .or_else(|| skip_unusable_models(&chain, event, &agent, &planned_model))
        .unwrap_or_default();

    if let Some(notice) = &reply.notice {
        let entry = AuditEntry {
            session: &event.session_id,
            agent: &agent,
            tool: "model",
            subject: &planned_model.to_string(),
            verdict: "switch",
            reason: notice,
        };
        entry.record(context.env());
    }
    reply
}

/// Applies `reprobe` and `continuationPolicy` to a session that has moved to a fallback model.
fn follow_last_switch(
    config: &FallbackConfig,
    event: &SelectionEvent,
    agent: &str,
    planned_model: &ModelRef,
    unix_time: u64,
) -> Option<SelectionReply> {
    let state = &event.session.fallback;
    let switch = state
        .last_switch
        .as_ref()
        .filter(|switch| switch.agent == agent)?;
    let original = WireModel::from(switch.original.clone());
    let fallback = WireModel::from(switch.fallback.clone());
    let is_on_fallback = planned_model.id == fallback.0.id;
    let mut cleared_state = state.clone();
    cleared_state.last_switch = None;

    let is_reprobe_due = config
        .reprobe_delay
        .is_some_and(|delay| unix_time.saturating_sub(switch.time) >= delay.as_secs());
    if is_reprobe_due && (is_on_fallback || event.is_continuation) {
        return Some(SelectionReply {
            notice: Some(format!("{agent} tries {} again", original.0)),
            model: Some(original),
            state: Some(cleared_state),
        });
    }
    if event.is_continuation && config.continues_on_fallback {
        return Some(SelectionReply {
            model: Some(fallback),
            ..SelectionReply::default()
        });
    }
    let is_user_choice =
        !is_on_fallback && !event.is_continuation && is_listed(&event.listed_models, planned_model);
    is_user_choice.then(|| SelectionReply {
        state: Some(cleared_state),
        ..SelectionReply::default()
    })
}

/// Replaces a model of `chain` that OpenCode does not have, or whose provider the parent session has
/// abandoned.
fn skip_unusable_models(
    chain: &FallbackChain,
    event: &SelectionEvent,
    agent: &str,
    planned_model: &ModelRef,
) -> Option<SelectionReply> {
    let is_available = |model: &ModelRef| is_listed(&event.listed_models, model);
    let model = chain.find_start_replacement(planned_model, is_available)?;
    Some(SelectionReply {
        model: Some(WireModel::new(model)),
        notice: (!is_available(planned_model)).then(|| {
            format!(
                "OpenCode does not have {}; {agent} runs on {model}",
                planned_model.id
            )
        }),
        state: None,
    })
}
