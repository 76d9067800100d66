//! The ACP messages for which the schema crate's types do not suffice.
//!
//! Those types reject a message that lacks any required field, and agents do omit some. The types
//! here declare only the fields that omos reads, and treat an invalid field as missing.

use agent_client_protocol_schema::v1::{
    PermissionOptionId, PermissionOptionKind, PlanEntryStatus, RequestId, SessionConfigId,
    SessionConfigOptionCategory, SessionId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lenient::{deserialize_or_default, deserialize_valid_items};
use super::tool_call::ToolCall;

/// The method that selects a model in agents that predate session config options. The schema no
/// longer has it.
pub(super) const SET_MODEL_METHOD: &str = "session/set_model";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SetModelRequest<'a> {
    pub(super) session_id: &'a SessionId,
    pub(super) model_id: &'a str,
}

/// A JSON-RPC request, notification or response from the agent. `jsonrpc` is not required.
pub(super) struct IncomingMessage {
    /// `None` in a notification.
    pub(super) id: Option<RequestId>,
    /// `None` in a response.
    pub(super) method: Option<String>,
    pub(super) params: Value,
    pub(super) result: Value,
    pub(super) error: Value,
}

impl IncomingMessage {
    /// Returns `None` unless `line` is a JSON object with an `id` or a `method`.
    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        let mut message: Value = serde_json::from_slice(line).ok()?;
        message.get("id").or(message.get("method"))?;
        Some(Self {
            id: message
                .get("id")
                .and_then(|id| RequestId::deserialize(id).ok()),
            method: message["method"].as_str().map(str::to_owned),
            params: message["params"].take(),
            result: message["result"].take(),
            error: message["error"].take(),
        })
    }
}

/// The result of `session/new` or `session/set_config_option`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SessionResponse {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub(super) session_id: Option<SessionId>,
    #[serde(deserialize_with = "deserialize_valid_items")]
    config_options: Vec<ConfigOption>,
    /// The models of an agent that uses [`SET_MODEL_METHOD`].
    #[serde(deserialize_with = "deserialize_or_default")]
    models: LegacyModels,
}

impl SessionResponse {
    /// Returns the config option that selects the model.
    pub(super) fn find_model_option(&self) -> Option<&ConfigOption> {
        self.config_options.iter().find(|option| {
            option.category == Some(SessionConfigOptionCategory::Model)
                || option.id.as_ref().is_some_and(|id| &*id.0 == "model")
        })
    }

    /// Returns the names of the models that the agent offers.
    pub(super) fn list_models(&self) -> Vec<&str> {
        let Some(option) = self.find_model_option() else {
            let models = &self.models.available_models;
            return models.iter().map(|model| model.model_id.as_str()).collect();
        };

        let mut names = Vec::new();
        for choice in &option.options {
            names.extend(choice.value.as_deref());
            names.extend(
                choice
                    .options
                    .iter()
                    .filter_map(|child| child.value.as_deref()),
            );
        }
        names
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ConfigOption {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub(super) id: Option<SessionConfigId>,
    #[serde(deserialize_with = "deserialize_or_default")]
    category: Option<SessionConfigOptionCategory>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub(super) current_value: Option<String>,
    #[serde(deserialize_with = "deserialize_valid_items")]
    options: Vec<ConfigChoice>,
}

/// One value of a config option, or a group of values.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ConfigChoice {
    #[serde(deserialize_with = "deserialize_or_default")]
    value: Option<String>,
    #[serde(deserialize_with = "deserialize_valid_items")]
    options: Vec<ConfigChoice>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct LegacyModels {
    #[serde(deserialize_with = "deserialize_valid_items")]
    available_models: Vec<LegacyModel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LegacyModel {
    model_id: String,
}

/// The result of `session/prompt`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PromptResponse {
    /// A string, so that a reason that the schema lacks can be reported.
    pub(super) stop_reason: Option<String>,
}

/// The parameters of `session/update`.
#[derive(Default, Deserialize)]
pub(super) struct UpdateNotification {
    /// `None` for a kind of update that omos ignores.
    pub(super) update: Option<SessionUpdate>,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub(super) enum SessionUpdate {
    AgentMessageChunk {
        content: Content,
        #[serde(
            default,
            rename = "messageId",
            deserialize_with = "deserialize_or_default"
        )]
        message_id: Option<String>,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(ToolCall),
    Plan {
        #[serde(deserialize_with = "deserialize_valid_items")]
        entries: Vec<PlanEntry>,
    },
}

/// A content block: text, a link to a resource, or an embedded resource.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Content {
    text: Option<String>,
    uri: Option<String>,
    resource: Option<Box<Content>>,
}

impl Content {
    /// Returns the block's text. A resource has its URI on a line of its own.
    pub(super) fn format_text(&self) -> String {
        match (&self.resource, &self.uri, &self.text) {
            (Some(resource), ..) => resource.format_text(),
            (None, Some(uri), Some(text)) => format!("\n<{uri}>\n{text}\n"),
            (None, Some(uri), None) => format!("\n<{uri}>\n"),
            (None, None, text) => text.clone().unwrap_or_default(),
        }
    }
}

/// The result of `initialize`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct InitializeResponse {
    pub(super) protocol_version: Value,
    #[serde(deserialize_with = "deserialize_valid_items")]
    pub(super) auth_methods: Vec<AuthMethod>,
}

#[derive(Deserialize)]
pub(super) struct AuthMethod {
    pub(super) name: String,
    pub(super) description: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct PlanEntry {
    pub(super) status: PlanEntryStatus,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub(super) content: Option<String>,
}

/// The parameters of `session/request_permission`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PermissionRequest {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub(super) tool_call: ToolCall,
    #[serde(deserialize_with = "deserialize_valid_items")]
    pub(super) options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PermissionOption {
    pub(super) option_id: PermissionOptionId,
    pub(super) kind: PermissionOptionKind,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::runtime::acp::lenient::parse_or_default;

    #[test]
    fn session_response_invalid_fields_are_ignored() {
        let session: SessionResponse = parse_or_default(json!({
            "sessionId": "s",
            "configOptions": "none",
            "models": {"availableModels": [{"modelId": "a"}, {"modelId": 1}, null, {"modelId": "b"}]},
        }));
        assert_eq!(session.session_id, Some(SessionId::new("s")));
        assert_eq!(session.list_models(), ["a", "b"]);
    }

    #[test]
    fn incoming_message_without_id_or_method_is_rejected() {
        for line in ["", "banner", "[1]", "7", r#"{"result": {}}"#] {
            assert!(IncomingMessage::parse(line.as_bytes()).is_none(), "{line}");
        }
    }
}
