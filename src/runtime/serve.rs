//! The JSON-RPC 2.0 server behind `omos serve`. `bridge/src/serve-protocol.ts` has the other side.
//!
//! The bridge and the TUI plugin each start their own. Each keeps a copy of what it has reported,
//! and passes that to `start` if it has to restart the server.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::HookContext;
use super::jobs::{JobAction, JobEvent, JobRecord, Supervisor};
use super::protocol::Envelope;
use super::tui::{self, Tui, TuiEvent, TuiStart, TuiUpdate};
use crate::env::Env;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

#[derive(Deserialize)]
struct Request {
    /// `None` in a notification, which gets no response.
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

#[derive(Deserialize, strum::VariantNames)]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
enum Call {
    /// The first call.
    Start(Box<StartParams>),
    Job(JobEvent),
    Tui(TuiEvent),
    ListPresets {},
    /// Makes the preset `name` the default.
    ApplyPreset {
        name: String,
    },
}

#[derive(Deserialize)]
struct StartParams {
    #[serde(flatten)]
    envelope: Envelope,
    #[serde(default)]
    jobs: Vec<JobRecord>,
    /// Set if the caller is the TUI plugin.
    tui: Option<TuiStart>,
}

#[derive(Serialize)]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
enum Notification {
    Job(JobAction),
    Tui(TuiUpdate),
}

#[derive(Serialize)]
struct RpcError {
    code: i32,
    message: String,
}

impl RpcError {
    fn new(code: i32, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { code, message }
    }
}

/// What exists after `start`.
struct State {
    envelope: Envelope,
    supervisor: Supervisor,
    tui: Option<Tui>,
}

pub(crate) struct Server<'a> {
    env: &'a Env,
    state: Option<State>,
    /// The messages that have not been collected yet.
    outbox: Vec<Value>,
}

impl<'a> Server<'a> {
    pub(crate) fn new(env: &'a Env) -> Self {
        Self {
            env,
            state: None,
            outbox: Vec::new(),
        }
    }

    /// Handles one `line` of input.
    pub(crate) fn handle_line(&mut self, line: &[u8]) {
        let (id, result) = match serde_json::from_slice::<Request>(line) {
            Ok(request) => (request.id, self.handle_call(request.method, request.params)),
            Err(error) if error.is_data() => (
                Some(Value::Null),
                Err(RpcError::new(INVALID_REQUEST, error)),
            ),
            Err(error) => (Some(Value::Null), Err(RpcError::new(PARSE_ERROR, error))),
        };
        match (id, result) {
            (Some(id), Ok(result)) => self.outbox.push(json!({"id": id, "result": result})),
            (Some(id), Err(error)) => self.outbox.push(json!({"id": id, "error": error})),
            (None, Ok(_)) => {}
            (None, Err(error)) => tracing::debug!(error.message, "ignoring a notification"),
        }
    }

    /// Returns the time until [`Self::collect_messages`] must be called even without input.
    pub(crate) fn find_next_timeout(&self) -> Option<Duration> {
        let state = self.state.as_ref()?;
        let tui_timeout = state.tui.as_ref().map(Tui::find_next_timeout);
        let job_timeout = state.supervisor.find_next_timeout();
        tui_timeout.into_iter().chain(job_timeout).min()
    }

    /// Returns the responses and notifications that are due.
    pub(crate) fn collect_messages(&mut self) -> Vec<Value> {
        if let Some(state) = &mut self.state {
            for action in state.supervisor.collect_due_actions() {
                self.outbox.push(json!(Notification::Job(action)));
            }
            if let Some(tui) = &mut state.tui {
                let context = HookContext::new(self.env, &state.envelope);
                for update in tui.collect_updates(&context) {
                    self.outbox.push(json!(Notification::Tui(update)));
                }
            }
        }
        for message in &mut self.outbox {
            message["jsonrpc"] = "2.0".into();
        }
        std::mem::take(&mut self.outbox)
    }

    fn handle_call(&mut self, method: String, params: Value) -> Result<Value, RpcError> {
        if !<Call as strum::VariantNames>::VARIANTS.contains(&method.as_str()) {
            let message = format!("unknown method `{method}`");
            return Err(RpcError::new(METHOD_NOT_FOUND, message));
        }
        let call = serde_json::from_value(json!({"method": method, "params": params}))
            .map_err(|error| RpcError::new(INVALID_PARAMS, error))?;
        if let Call::Start(params) = call {
            return Ok(self.start_session(*params));
        }
        let Some(state) = &mut self.state else {
            return Err(RpcError::new(INVALID_REQUEST, "`start` must be first"));
        };

        // A new context has an empty file cache, so it sees the current config.
        let context = HookContext::new(self.env, &state.envelope);
        match (call, &mut state.tui) {
            (Call::Job(event), _) => {
                let action = state.supervisor.handle_event(&context, event);
                self.outbox
                    .extend(action.map(|action| json!(Notification::Job(action))));
                Ok(Value::Null)
            }
            (Call::Tui(event), Some(tui)) => {
                tui.handle_event(&context, event);
                Ok(Value::Null)
            }
            (Call::ListPresets {}, _) => Ok(json!(tui::list_presets(&context))),
            (Call::ApplyPreset { name }, _) => Ok(json!(tui::apply_preset(&context, &name))),
            _ => Err(RpcError::new(INVALID_REQUEST, "the TUI is not enabled")),
        }
    }

    /// Handles `start`, and returns the features of the TUI.
    fn start_session(&mut self, params: StartParams) -> Value {
        let context = HookContext::new(self.env, &params.envelope);
        let tui = params.tui.and_then(|start| Tui::start(&context, start));
        let features = json!(tui.as_ref().map(Tui::list_features));
        self.state = Some(State {
            supervisor: Supervisor::new(&context, params.jobs),
            envelope: params.envelope,
            tui,
        });
        features
    }
}
