//! The client side of one ACP session, from `initialize` to the end of a single prompt.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::rpc::{Notification, Request, Response};
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, CancelNotification, Error as RpcError, Implementation,
    InitializeRequest, NewSessionRequest, PermissionOptionKind, PlanEntryStatus, PromptRequest,
    RequestId, RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome,
    SessionId, SetSessionConfigOptionRequest,
};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use tracing::debug;

use super::connection::Connection;
use super::lenient::parse_or_default;
use super::messages::{
    AuthMethod, InitializeResponse, PermissionRequest, PromptResponse, SET_MODEL_METHOD,
    SessionResponse, SessionUpdate, SetModelRequest, UpdateNotification,
};
use super::tool_call::ToolCall;
use crate::error::{Context, Result, bail, ensure};
use crate::fs::MAX_FILE_BYTES;
use crate::permission::Effect;
use crate::policy::acp::REQUEST_ACTION;
use crate::policy::audit::mask_and_truncate;
use crate::runtime::context::Caller;
use crate::runtime::protocol;

/// The stop reason of a turn that ended normally.
const END_TURN: &str = "end_turn";
/// The error code with which an agent requires a login.
const AUTH_REQUIRED_CODE: i64 = -32000;
const MAX_TRACKED_TOOL_CALLS: usize = 256;

pub(super) struct Client<'a, C> {
    connection: Connection,
    caller: &'a C,
    agent_name: &'a str,
    /// How the agent's permission requests are answered.
    request_effect: Effect,
    next_request_id: i64,
    /// The text of the agent's messages so far.
    answer: String,
    /// The ID of the message that the end of `answer` belongs to.
    message_id: Option<String>,
    /// The latest tool calls by their IDs, oldest first.
    tool_calls: IndexMap<String, ToolCall>,
    /// The ways to log in that the agent offers.
    auth_methods: Vec<AuthMethod>,
}

impl<'a, C: Caller> Client<'a, C> {
    pub(super) fn new(
        connection: Connection,
        caller: &'a C,
        agent_name: &'a str,
        request_effect: Effect,
    ) -> Self {
        Self {
            connection,
            caller,
            agent_name,
            request_effect,
            next_request_id: 0,
            answer: String::new(),
            message_id: None,
            tool_calls: IndexMap::new(),
            auth_methods: Vec::new(),
        }
    }

    /// Creates a session in `directory`, selects `model` if one is given, sends `prompt`, and
    /// returns the agent's answer.
    pub(super) fn run_prompt(
        mut self,
        directory: &Path,
        model: Option<&str>,
        prompt: &str,
    ) -> Result<String> {
        let session = self.create_session(directory)?;
        let session_id = session
            .session_id
            .as_ref()
            .context("returned no session ID")?;
        if let Some(model) = model {
            self.select_model(session_id, &session, model)?;
        }

        self.answer.clear();
        let request = PromptRequest::new(session_id.clone(), vec![prompt.into()]);
        let stop_reason = self
            .call_method(AGENT_METHOD_NAMES.session_prompt, request)
            .inspect_err(|_| self.cancel_prompt(session_id))
            .map(parse_or_default::<PromptResponse>)
            .and_then(|response| response.stop_reason.context("returned no stop reason"));

        let answer = self.answer.trim();
        match stop_reason {
            Ok(stop_reason) => Ok(format_answer(answer, &stop_reason)),
            Err(error) if answer.is_empty() => Err(error),
            Err(error) => bail!("{error}\n\nIts output until then:\n{answer}"),
        }
    }

    fn create_session(&mut self, directory: &Path) -> Result<SessionResponse> {
        let client_info = Implementation::new("omos", env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(client_info);
        let response: InitializeResponse =
            parse_or_default(self.call_method(AGENT_METHOD_NAMES.initialize, request)?);
        let version = response.protocol_version;
        ensure!(
            version.is_null() || version == json!(ProtocolVersion::V1),
            "uses version {version} of ACP, and omos supports only version 1"
        );
        self.auth_methods = response.auth_methods;

        // JSON cannot represent a path that is not UTF-8.
        let request = NewSessionRequest::new(directory.to_string_lossy().into_owned());
        self.call_method(AGENT_METHOD_NAMES.session_new, request)
            .map(parse_or_default)
    }

    /// Selects `model`. Fails unless the agent offers and then confirms it, so that the task never
    /// runs on another model by accident.
    fn select_model(
        &mut self,
        session_id: &SessionId,
        session: &SessionResponse,
        model: &str,
    ) -> Result<()> {
        let offered_models = session.list_models();
        ensure!(
            !offered_models.is_empty(),
            "does not support model selection"
        );
        ensure!(
            offered_models.contains(&model),
            "has no model `{model}`; it offers {}",
            mask_and_truncate(&offered_models.join(", "))
        );

        let Some(config_id) = session
            .find_model_option()
            .and_then(|option| option.id.clone())
        else {
            let request = SetModelRequest {
                session_id,
                model_id: model,
            };
            self.call_method(SET_MODEL_METHOD, request)?;
            return Ok(());
        };

        let request = SetSessionConfigOptionRequest::new(session_id.clone(), config_id, model);
        let result = self.call_method(AGENT_METHOD_NAMES.session_set_config_option, request)?;
        let response: SessionResponse = parse_or_default(result);
        let current_model = response
            .find_model_option()
            .and_then(|option| option.current_value.as_deref());
        ensure!(
            current_model == Some(model),
            "did not confirm the model `{model}`"
        );
        Ok(())
    }

    fn cancel_prompt(&self, session_id: &SessionId) {
        self.connection.send(Notification {
            method: AGENT_METHOD_NAMES.session_cancel.into(),
            params: Some(CancelNotification::new(session_id.clone())),
        });
    }

    /// Sends a request, handles the agent's own messages until it responds, and returns the result.
    fn call_method(&mut self, method: &str, params: impl Serialize) -> Result<Value> {
        debug!(method, "sending an ACP request");
        let is_handshake = self.next_request_id == 0;
        let request_id = RequestId::Number(self.next_request_id);
        self.next_request_id += 1;
        self.connection.send(Request {
            id: request_id.clone(),
            method: method.into(),
            params: Some(params),
        });

        loop {
            let message = self.connection.receive(self.caller, is_handshake)?;
            match (message.method, message.id) {
                (Some(name), Some(id)) => self.answer_request(id, &name, message.params),
                (Some(name), None) if name == CLIENT_METHOD_NAMES.session_update => {
                    self.apply_update(parse_or_default(message.params))?;
                }
                // An agent that cannot parse a request responds with a null ID.
                (None, Some(id)) if id == request_id || id == RequestId::Null => {
                    ensure!(
                        message.error.is_null(),
                        "{}",
                        self.describe_error(method, &message.error)
                    );
                    return Ok(message.result);
                }
                _ => {}
            }
        }
    }

    /// Describes the `error` with which the agent answered `method`.
    fn describe_error(&self, method: &str, error: &Value) -> String {
        if error["code"] != AUTH_REQUIRED_CODE {
            return format!(
                "refused {method}: {}",
                mask_and_truncate(&error.to_string())
            );
        }
        let mut description = format!(
            "needs the user to log in to it ({})",
            error["message"].as_str().unwrap_or(method)
        );
        for AuthMethod {
            name,
            description: instructions,
        } in &self.auth_methods
        {
            description += &format!("\n- {name}");
            description.extend(instructions.iter().map(|text| format!(": {text}")));
        }
        mask_and_truncate(&description)
    }

    /// Responds to the agent's request `id`. Only permission requests are supported.
    fn answer_request(&mut self, id: RequestId, method: &str, params: Value) {
        let response = if method == CLIENT_METHOD_NAMES.session_request_permission {
            let outcome = self.decide_permission(parse_or_default(params));
            let result = RequestPermissionResponse::new(outcome);
            Response::Result { id, result }
        } else {
            let error = RpcError::method_not_found();
            Response::Error { id, error }
        };
        self.connection.send(response);
    }

    /// Appends a message chunk to the answer, or reports a tool call or plan step as progress.
    /// Fails if the answer exceeds [`MAX_FILE_BYTES`].
    fn apply_update(&mut self, notification: UpdateNotification) -> Result<()> {
        match notification.update {
            Some(SessionUpdate::AgentMessageChunk {
                content,
                message_id,
            }) => {
                if message_id.is_some() && message_id != self.message_id {
                    self.message_id = message_id;
                    self.answer.truncate(self.answer.trim_end().len());
                    self.answer += "\n\n";
                }
                self.answer += &content.format_text();
            }
            Some(SessionUpdate::ToolCall(call)) => {
                let is_new = call
                    .tool_call_id
                    .as_ref()
                    .is_none_or(|id| !self.tool_calls.contains_key(id));
                if is_new && !self.answer.ends_with('\n') {
                    self.answer.push('\n');
                }
                self.report_progress(call.title.as_deref());
                self.merge_tool_call(call);
            }
            Some(SessionUpdate::Plan { entries }) => {
                let current_entry = entries
                    .iter()
                    .find(|entry| entry.status == PlanEntryStatus::InProgress);
                self.report_progress(current_entry.and_then(|entry| entry.content.as_deref()));
            }
            None => {}
        }

        if self.answer.len() as u64 > MAX_FILE_BYTES {
            self.answer.clear();
            bail!("answered with more than {} MiB", MAX_FILE_BYTES >> 20);
        }
        Ok(())
    }

    fn report_progress(&self, title: Option<&str>) {
        if let Some(title) = title {
            self.caller.report_progress(&mask_and_truncate(title));
        }
    }

    /// Merges `update` into the tool call with its ID, and returns all that is known of that call.
    fn merge_tool_call(&mut self, update: ToolCall) -> ToolCall {
        let Some(id) = update.tool_call_id.clone() else {
            return update;
        };
        let mut call = self.tool_calls.shift_remove(&id).unwrap_or_default();
        call.merge(update);
        if self.tool_calls.len() == MAX_TRACKED_TOOL_CALLS {
            self.tool_calls.shift_remove_index(0);
        }
        self.tool_calls.insert(id, call.clone());
        call
    }

    /// Selects the option of `request` that grants or rejects it. The request is cancelled if the
    /// task is, or if only a rejection that the agent would store is on offer.
    fn decide_permission(&mut self, request: PermissionRequest) -> RequestPermissionOutcome {
        let find_option = |kind| request.options.iter().find(|option| option.kind == kind);
        let allow_once = find_option(PermissionOptionKind::AllowOnce);
        let allow_option = allow_once.or(find_option(PermissionOptionKind::AllowAlways));
        let call = self.merge_tool_call(request.tool_call.clone());

        let is_granted = allow_option.is_some() && self.is_granted(&call, allow_once.is_none());
        let is_cancelled = self.caller.is_disconnected()
            || self.connection.remaining_time() == Some(Duration::ZERO);
        let option = if is_granted {
            allow_option
        } else {
            find_option(PermissionOptionKind::RejectOnce)
        };
        match option.filter(|_| !is_cancelled) {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    /// Applies `request_effect` to `call`, which prompts the user if it is `ask`. `is_permanent`
    /// means that the agent stores the approval.
    fn is_granted(&self, call: &ToolCall, is_permanent: bool) -> bool {
        if self.request_effect != Effect::Ask {
            return self.request_effect == Effect::Allow;
        }
        let scope = if is_permanent {
            " (permanently; it offers no one-time approval)"
        } else {
            ""
        };
        let resource = format!("{}{scope}: {}", self.agent_name, call.describe());
        self.caller.request_permission(
            &protocol::PermissionRequest::new(REQUEST_ACTION, &resource),
            self.connection.remaining_time(),
        )
    }
}

/// Returns `answer`, with a note if it is empty or if `stop_reason` is not a normal end of turn.
fn format_answer(answer: &str, stop_reason: &str) -> String {
    if stop_reason != END_TURN {
        format!("{answer}\n\n(The agent stopped early: {stop_reason}.)")
    } else if answer.is_empty() {
        "(The agent finished without a message.)".to_owned()
    } else {
        answer.to_owned()
    }
}
