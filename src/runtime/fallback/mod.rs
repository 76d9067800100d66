//! Chooses the model to try after a failure. The logic is pure: the bridge stores each session's
//! [`FallbackState`] and sends it back.

mod cause;
#[cfg(test)]
mod tests;

pub(super) use cause::{Cause, classify_error};

use std::time::Duration;

use super::fallback_protocol::{AttemptState, FallbackState, RequestError};
use crate::host::ModelRef;

/// How long a session and its children avoid a provider after switching away from it.
const DEFAULT_COOLDOWN: Duration = Duration::from_mins(30);

#[derive(Debug, PartialEq)]
pub(super) enum NextStep<'a> {
    /// OpenCode handles the failure as it would without omos.
    Defer,
    Switch {
        model: &'a ModelRef,
        is_first_switch: bool,
    },
    /// No model is left to try.
    Stop,
}

/// An agent's models, in order. They are compared by ID, since a model fails in all its variants.
pub(super) struct FallbackChain<'a> {
    pub(super) models: &'a [ModelRef],
    /// How many of OpenCode's own retries to allow before the first switch.
    pub(super) max_retries: u64,
    /// The state of the parent session, which is empty for a top-level session.
    pub(super) parent_state: &'a FallbackState,
    /// The current time, in seconds.
    pub(super) unix_time: u64,
    /// What replaces [`DEFAULT_COOLDOWN`].
    pub(super) cooldown: Option<Duration>,
}

impl<'a> FallbackChain<'a> {
    /// Records in `state` that `failed_model` failed with `error`, and returns what to do next.
    pub(super) fn choose_next_step(
        &self,
        failed_model: &ModelRef,
        error: &RequestError,
        state: &mut FallbackState,
    ) -> NextStep<'a> {
        let Some(cause) = classify_error(error) else {
            return NextStep::Defer;
        };

        let is_first_switch = state.attempt.failed_models.is_empty();
        if is_first_switch && self.should_wait(failed_model, cause, error, state) {
            return NextStep::Defer;
        }
        let attempt = &mut state.attempt;
        if is_first_switch {
            if self.models.iter().all(|model| model.id == failed_model.id) {
                return NextStep::Defer;
            }
            if cause.is_transient()
                && cause::is_retried_soon(error)
                && attempt.retry_count < self.max_retries
            {
                attempt.retry_count += 1;
                return NextStep::Defer;
            }
        }

        let failed_provider = failed_model.provider();
        attempt.failed_models.insert(failed_model.id.clone());
        if cause == Cause::QuotaExhausted {
            attempt
                .exhausted_providers
                .insert(failed_provider.to_owned());
        }

        let next_model = self
            .find_untried_model(failed_provider, state)
            .or_else(|| self.take_final_attempt(&mut state.attempt));
        let Some(model) = next_model else {
            return NextStep::Stop;
        };
        if cause.affects_provider() && model.provider() != failed_provider {
            state
                .abandoned_providers
                .insert(failed_provider.to_owned(), self.unix_time);
        }
        NextStep::Switch {
            model,
            is_first_switch,
        }
    }

    /// Whether OpenCode should wait for the long delay that `error` names, because every model other
    /// than `failed_model` has failed recently.
    fn should_wait(
        &self,
        failed_model: &ModelRef,
        cause: Cause,
        error: &RequestError,
        state: &FallbackState,
    ) -> bool {
        let has_healthy_model = self
            .models
            .iter()
            .any(|model| model.id != failed_model.id && !self.is_avoided(state, model.provider()));
        cause.is_transient()
            && !error.is_final
            && !cause::is_retried_soon(error)
            && !has_healthy_model
    }

    /// Returns the model on which a turn starts instead of `planned_model`, if that is the chain's
    /// first model and either is not available or has a provider that the parent has abandoned.
    pub(super) fn find_start_replacement(
        &self,
        planned_model: &ModelRef,
        is_available: impl Fn(&ModelRef) -> bool,
    ) -> Option<&'a ModelRef> {
        if self.models.first()?.id != planned_model.id {
            return None;
        }
        let mut available_models = self.models.iter().filter(|model| is_available(model));
        available_models
            .clone()
            .find(|model| !self.is_abandoned(self.parent_state, model.provider()))
            .or_else(|| available_models.next())
            .filter(|model| model.id != planned_model.id)
    }

    /// Returns the first model that has not failed and whose provider has quota left. An abandoned
    /// provider is skipped unless it is `current_provider`.
    fn find_untried_model(
        &self,
        current_provider: &str,
        state: &FallbackState,
    ) -> Option<&'a ModelRef> {
        self.models.iter().find(|model| {
            let provider = model.provider();
            !state.attempt.failed_models.contains(&model.id)
                && !state.attempt.exhausted_providers.contains(provider)
                && (provider == current_provider || !self.is_avoided(state, provider))
        })
    }

    /// Returns the chain's last model once for each `attempt`, unless its quota is exhausted.
    fn take_final_attempt(&self, attempt: &mut AttemptState) -> Option<&'a ModelRef> {
        let last_model = self.models.last()?;
        if attempt.has_used_final_attempt
            || attempt.exhausted_providers.contains(last_model.provider())
        {
            return None;
        }
        attempt.has_used_final_attempt = true;
        Some(last_model)
    }

    /// Whether the session of `state`, or its parent, has abandoned `provider`.
    fn is_avoided(&self, state: &FallbackState, provider: &str) -> bool {
        self.is_abandoned(state, provider) || self.is_abandoned(self.parent_state, provider)
    }

    /// Whether the session of `state` switched away from `provider` within the cooldown period.
    fn is_abandoned(&self, state: &FallbackState, provider: &str) -> bool {
        state
            .abandoned_providers
            .get(provider)
            .is_some_and(|switch_time| {
                self.unix_time.saturating_sub(*switch_time)
                    < self.cooldown.unwrap_or(DEFAULT_COOLDOWN).as_secs()
            })
    }
}
