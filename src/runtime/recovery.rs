//! Recovers from a failed model request: runs `on_error_command`, drops a rejected parameter, or
//! switches to the next model of the agent's chain.

use std::time::Duration;

use tracing::debug;

use super::context::HookContext;
use super::fallback::{self, Cause, FallbackChain, NextStep};
use super::fallback_protocol::{
    AttemptState, FailureEvent, FailureReply, FallbackState, ModelSwitch, Recovery, RecoveryAction,
    SessionState,
};
use super::live::RunningTeam;
use super::wire_model::WireModel;
use crate::config::model::FallbackConfig;
use crate::host::{ModelRef, Version};
use crate::policy::AgentSettings;
use crate::policy::audit::{self, AuditEntry};
use crate::process;
use crate::resolve::{Mode, Resolution};

const ERROR_COMMAND_TIMEOUT: Duration = Duration::from_secs(120);
/// The delay between the end of `on_error_command` and the retry.
const ERROR_COMMAND_RETRY_DELAY_MS: u64 = 1000;
const HTTP_BAD_REQUEST: u16 = 400;

/// The parameters that a model may reject, as (name in the provider's error, OpenCode's name).
const SAMPLING_PARAMETERS: [(&str, &str); 2] = [("top_p", "topP"), ("temperature", "temperature")];

/// Returns the fallback chain of `agent`. It is empty if fallback is disabled, and in plugin mode,
/// where the plugin switches models.
pub(super) fn list_fallback_models(resolution: &Resolution, agent: &str) -> Vec<ModelRef> {
    if resolution.mode != Mode::Native || !resolution.config.values.is_fallback_enabled() {
        return Vec::new();
    }
    let Some(member) = resolution.team.find_member(agent) else {
        return Vec::new();
    };
    member
        .model
        .chain
        .iter()
        .map(|model| WireModel::new(model).0)
        .collect()
}

/// Whether OpenCode can use `model`. Every model counts if `listed_models` is empty.
pub(super) fn is_listed(listed_models: &[String], model: &ModelRef) -> bool {
    listed_models.is_empty() || listed_models.contains(&model.id)
}

/// Chooses the recovery from the failure in `event`, and records it in the audit log.
pub(super) fn handle_failure(context: &HookContext, event: &FailureEvent) -> FailureReply {
    let resolution = RunningTeam::resolve_for_session(context);
    let mut state = restore_state(&event.session);
    let recovery = run_error_command(context, &resolution, event, &mut state)
        .or_else(|| drop_rejected_parameter(context.version, event, &mut state))
        .or_else(|| advance_chain(context.version, &resolution, event, &mut state));

    if let Some(recovery) = &recovery {
        let entry = AuditEntry {
            session: &event.session_id,
            agent: &event.agent,
            tool: "model",
            subject: &event.model.0.to_string(),
            verdict: (&recovery.action).into(),
            reason: &recovery.notice,
        };
        entry.record(context.env());
    }
    FailureReply { recovery, state }
}

/// Returns the fallback state of `session`, without the parts that a later success or prompt
/// resets.
fn restore_state(session: &SessionState) -> FallbackState {
    let mut state = session.fallback.clone();
    if session.has_succeeded || session.has_new_prompt {
        state.attempt = AttemptState::default();
    }
    if session.has_succeeded {
        state.error_command_ran = false;
    }
    state
}

/// Runs the agent's `on_error_command` and requests a retry, if the model's server is unreachable
/// and the command has not run for this outage.
fn run_error_command(
    context: &HookContext,
    resolution: &Resolution,
    event: &FailureEvent,
    state: &mut FallbackState,
) -> Option<Recovery> {
    if state.error_command_ran || fallback::classify_error(&event.error) != Some(Cause::Unreachable)
    {
        return None;
    }
    let agent = resolution.agents().get(&event.agent)?;
    let settings = AgentSettings::load(&context.files, resolution, agent);
    let command = settings.config.on_error_command?;

    debug!(agent = event.agent, "running on_error_command");
    let outcome = process::run_script(&command, &context.env().cwd, ERROR_COMMAND_TIMEOUT);
    state.error_command_ran = true;
    Some(Recovery {
        action: RecoveryAction::Retry {
            delay_ms: ERROR_COMMAND_RETRY_DELAY_MS,
        },
        notice: format!("{}; on_error_command {outcome}", describe_failure(event)),
    })
}

/// Records a sampling parameter that the error names and requests a retry without it, on a version
/// that does not know which models reject such parameters.
fn drop_rejected_parameter(
    version: Version,
    event: &FailureEvent,
    state: &mut FallbackState,
) -> Option<Recovery> {
    if version.omits_unsupported_sampling() || event.error.status != Some(HTTP_BAD_REQUEST) {
        return None;
    }

    let model = &event.model.0;
    let body = event.error.body.to_lowercase();
    let rejected = state
        .rejected_parameters
        .entry(model.id.clone())
        .or_default();
    for (api_name, host_name) in SAMPLING_PARAMETERS {
        if body.contains(api_name) && rejected.insert(host_name.to_owned()) {
            return Some(Recovery {
                action: RecoveryAction::Retry { delay_ms: 0 },
                notice: format!("{model} does not accept {api_name}"),
            });
        }
    }
    None
}

/// Returns the switch to the next model of the agent's chain, a stop if the chain is exhausted, or
/// `None` if OpenCode should handle the failure.
fn advance_chain(
    version: Version,
    resolution: &Resolution,
    event: &FailureEvent,
    state: &mut FallbackState,
) -> Option<Recovery> {
    let config = &resolution.config.values.fallback;
    let mut models = list_fallback_models(resolution, &event.agent);
    models.retain(|model| is_listed(&event.listed_models, model));
    let chain = FallbackChain {
        models: &models,
        max_retries: compute_retry_limit(version, config, models.len(), state),
        parent_state: &event.parent.fallback,
        unix_time: audit::get_unix_time(),
        cooldown: config.reprobe_delay,
    };

    let failed_model = &event.model.0;
    let failure = describe_failure(event);
    let agent = &event.agent;
    match chain.choose_next_step(failed_model, &event.error, state) {
        NextStep::Defer => None,
        NextStep::Stop => Some(Recovery {
            action: RecoveryAction::Stop,
            notice: format!("{failure}, and {agent} has no model left"),
        }),
        NextStep::Switch {
            model,
            is_first_switch,
        } => {
            let delay = if is_first_switch {
                config.initial_retry_delay
            } else {
                config.retry_delay
            };
            let notice = if model.id == failed_model.id {
                format!("{failure}; {agent} makes a final attempt on {model}")
            } else {
                format!("{failure}; {agent} switches to {model}")
            };
            record_switch(state, event, model, chain.unix_time);
            let action = RecoveryAction::Switch {
                model: WireModel::new(model),
                delay_ms: delay.as_millis() as u64,
            };
            Some(Recovery { action, notice })
        }
    }
}

/// Records in `state` that the session of `event` moves to `model`. After several moves in a row,
/// the original model is the one that failed first.
fn record_switch(state: &mut FallbackState, event: &FailureEvent, model: &ModelRef, time: u64) {
    let failed_model = &event.model.0;
    let original = match state.last_switch.take() {
        Some(previous) if ModelRef::parse(&previous.fallback).id == failed_model.id => {
            previous.original
        }
        _ => failed_model.to_string(),
    };
    state.last_switch = Some(ModelSwitch {
        agent: event.agent.clone(),
        original,
        fallback: model.to_string(),
        time,
    });
}

/// Returns how many of OpenCode's retries to allow before the first switch, so that enough remain
/// for each of the chain's `model_count` models and for the final attempt.
fn compute_retry_limit(
    version: Version,
    config: &FallbackConfig,
    model_count: usize,
    state: &FallbackState,
) -> u64 {
    let mut reserved_retries = u64::from(state.error_command_ran);
    if version.counts_model_switch_as_retry() {
        reserved_retries += model_count as u64 + 1;
    }
    let available_retries = version
        .max_request_retries()
        .saturating_sub(reserved_retries);
    config.max_retries.min(available_retries)
}

/// Returns a clause such as "acme/large is rate-limited".
fn describe_failure(event: &FailureEvent) -> String {
    let cause = fallback::classify_error(&event.error);
    format!(
        "{} {}",
        event.model.0,
        cause.map_or("failed", Cause::description)
    )
}
