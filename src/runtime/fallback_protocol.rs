//! The events and replies that concern failed model requests and the choice of a model.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::wire_model::WireModel;

#[derive(Deserialize)]
pub(super) struct FailureEvent {
    #[serde(default, rename = "id")]
    pub(super) session_id: String,
    pub(super) agent: String,
    pub(super) model: WireModel,
    pub(super) error: RequestError,
    #[serde(default)]
    pub(super) session: SessionState,
    #[serde(default)]
    pub(super) parent: SessionState,
    /// The IDs of the models that OpenCode can use. It is empty if they are unknown.
    #[serde(default, rename = "listed")]
    pub(super) listed_models: Vec<String>,
}

/// The error of a model request, from either OpenCode version.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RequestError {
    pub(super) status: Option<u16>,
    pub(super) body: String,
    /// v2's classification, such as `provider.transport`.
    #[serde(rename = "type")]
    pub(super) error_type: Option<String>,
    /// Whether OpenCode will not retry.
    #[serde(rename = "final")]
    pub(super) is_final: bool,
    pub(super) retry_after_ms: Option<f64>,
    pub(super) headers: HashMap<String, String>,
}

/// What the bridge stores for each session.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SessionState {
    #[serde(rename = "memory")]
    pub(super) fallback: FallbackState,
    /// Whether a request succeeded since `fallback` was stored.
    #[serde(rename = "succeeded")]
    pub(super) has_succeeded: bool,
    /// Whether a prompt arrived since `fallback` was stored.
    #[serde(rename = "prompted")]
    pub(super) has_new_prompt: bool,
}

/// A session's fallback state, which the bridge stores and sends back unchanged.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct FallbackState {
    #[serde(rename = "descent")]
    pub(super) attempt: AttemptState,
    /// The Unix time at which the session switched away from each provider.
    #[serde(rename = "abandoned")]
    pub(super) abandoned_providers: BTreeMap<String, u64>,
    /// Whether `on_error_command` ran since the last successful request.
    #[serde(rename = "woken")]
    pub(super) error_command_ran: bool,
    /// The sampling parameters that each model rejected, which it is no longer sent. The bridge
    /// indexes this field without a null check.
    #[serde(rename = "refused")]
    pub(super) rejected_parameters: BTreeMap<String, BTreeSet<String>>,
    /// The session's latest move away from its model.
    #[serde(rename = "switch", skip_serializing_if = "Option::is_none")]
    pub(super) last_switch: Option<ModelSwitch>,
}

/// A move to a fallback model. Both models are written as `provider/model#variant`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct ModelSwitch {
    pub(super) agent: String,
    /// The model that failed first, whether the config or the user selected it.
    pub(super) original: String,
    pub(super) fallback: String,
    /// In seconds since the Unix epoch.
    pub(super) time: u64,
}

/// One pass through a fallback chain. A successful request or a new prompt resets it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct AttemptState {
    /// How often OpenCode has retried the first model.
    #[serde(rename = "retries")]
    pub(super) retry_count: u64,
    #[serde(rename = "tried")]
    pub(super) failed_models: BTreeSet<String>,
    /// The providers whose quota is exhausted.
    #[serde(rename = "spent")]
    pub(super) exhausted_providers: BTreeSet<String>,
    /// Whether the chain's last model has had its extra attempt.
    #[serde(rename = "had_last_try")]
    pub(super) has_used_final_attempt: bool,
}

#[derive(Serialize)]
pub(super) struct FailureReply {
    /// `None` leaves the failure to OpenCode.
    #[serde(flatten)]
    pub(super) recovery: Option<Recovery>,
    #[serde(rename = "memory")]
    pub(super) state: FallbackState,
}

/// What the bridge does after a failure, with a notice for the user.
#[derive(Serialize)]
pub(super) struct Recovery {
    #[serde(flatten)]
    pub(super) action: RecoveryAction,
    pub(super) notice: String,
}

#[derive(Serialize, strum::IntoStaticStr)]
#[serde(tag = "action", rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(super) enum RecoveryAction {
    Retry {
        #[serde(rename = "delay")]
        delay_ms: u64,
    },
    Switch {
        model: WireModel,
        #[serde(rename = "delay")]
        delay_ms: u64,
    },
    Stop,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SelectionEvent {
    #[serde(rename = "id")]
    pub(super) session_id: String,
    /// `None` is the default agent.
    pub(super) agent: Option<String>,
    /// The model that the turn would start on. `None` is the agent's model.
    pub(super) model: Option<WireModel>,
    pub(super) session: SessionState,
    pub(super) parent: SessionState,
    /// The IDs of the models that OpenCode can use. It is empty if they are unknown.
    #[serde(rename = "listed")]
    pub(super) listed_models: Vec<String>,
    /// Whether OpenCode started the turn by itself, without naming a model.
    #[serde(rename = "continuation")]
    pub(super) is_continuation: bool,
}

#[derive(Default, Serialize)]
pub(super) struct SelectionReply {
    /// The model to start on instead, or `null`.
    pub(super) model: Option<WireModel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notice: Option<String>,
    /// The session's new state, if it has changed.
    #[serde(rename = "memory", skip_serializing_if = "Option::is_none")]
    pub(super) state: Option<FallbackState>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failure_reply_without_recovery_has_complete_state() {
        let reply = FailureReply {
            recovery: None,
            state: FallbackState::default(),
        };
        let expected = concat!(
            r#"{"memory":{"descent":{"retries":0,"tried":[],"spent":[],"had_last_try":false},"#,
            r#""abandoned":{},"woken":false,"refused":{}}}"#
        );
        assert_eq!(serde_json::to_string(&reply).unwrap(), expected);
    }
}
