//! The messages between the bridge and `omos hook`. `bridge/src/protocol.ts` has the other side.
//! `events.rs` lists them, including those that a feature defines beside its handler.
//!
//! Released bridges stay in users' dotfiles, so a field may be added but never renamed. Whether a
//! field is omitted, `null` or empty is part of the format too.

use std::ops::Not;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::wire_model::WireModel;
use crate::host::Version;
use crate::policy::{ClassifierSession, VerdictCache};

/// The fields that say where an event happens. `omos serve` receives them once.
#[derive(Clone, Deserialize)]
pub(super) struct Envelope {
    pub(super) host: Version,
    pub(super) directory: PathBuf,
    /// Whether the host is v2's background service, whose environment is that of its first client.
    #[serde(default, rename = "service")]
    pub(super) is_service: bool,
    /// Whether the bridge can apply a live team. The bridge of release 0.1.0 cannot.
    #[serde(default, rename = "live")]
    pub(super) is_live_bridge: bool,
    /// The preset that the session of the event has selected for itself.
    #[serde(default)]
    pub(super) preset: Option<String>,
}

/// A line that omos writes before the reply to a long-running event.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum InterimMessage<'a> {
    /// A permission prompt, which the bridge answers with a line `true` or `false`.
    Question(&'a PermissionRequest),
    Progress {
        #[serde(rename = "progress")]
        title: &'a str,
    },
}

/// An action for OpenCode to check against its rules.
#[derive(Default, Serialize)]
pub(crate) struct PermissionRequest {
    #[serde(rename = "ask")]
    pub(super) action: String,
    pub(super) resource: String,
    /// The unified diff of an edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) patch: Option<String>,
    /// Why the user is asked even if the rules allow the action. Only v2 can do that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

impl PermissionRequest {
    pub(super) fn new(action: &str, resource: &str) -> Self {
        Self {
            action: action.to_owned(),
            resource: resource.to_owned(),
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PresetEvent {
    /// `None` is the default agent.
    pub(super) agent: Option<String>,
    /// The model on which the turn would run. `None` is the agent's model.
    pub(super) model: Option<WireModel>,
    /// The model that the session had when it selected the preset.
    pub(super) replaces: Option<WireModel>,
    /// The model of the parent session, for a subagent.
    pub(super) parent_model: Option<WireModel>,
}

/// What replaces parts of the runtime config in one session.
#[derive(Default, Serialize)]
pub(super) struct PresetReply {
    /// The model that replaces that of the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<WireModel>,
    /// The settings of the event's agent. `None` if the preset does not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) settings: Option<RequestSettings>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(super) credentials: Credentials,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notice: Option<String>,
}

/// A hook that the bridge runs. The first five have their names in `disabled_hooks`.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, strum::EnumIter, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Hook {
    ToolLoopGuard,
    AbsolutePathRescue,
    SearchPathGuard,
    DeepworkGoal,
    CacheMonitor,
    ImageRouting,
    LanguageRule,
    ChangedFiles,
}

/// The one provider that may receive each option of an agent, by the option's key.
pub(super) type Credentials = IndexMap<String, String>;

/// How the bridge changes one agent's model requests.
#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequestSettings {
    /// The parameters for which both OpenCode versions have a setting of their own.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) sampling: Map<String, Value>,
    /// Provider options.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) options: Map<String, Value>,
    /// Fields to set verbatim in the body of a chat-completions request.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) body: Map<String, Value>,
    /// The agent's keys that v1 would send to the provider unchecked.
    #[serde(rename = "drop", skip_serializing_if = "Vec::is_empty")]
    pub(super) dropped_keys: Vec<String>,
    /// The text of a message to append to each request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reminder: Option<String>,
    /// Whether the agent has a fallback chain or an `on_error_command`.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) watch_failures: bool,
}

impl RequestSettings {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The parts of v1's merged config that affect permissions.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ConfigEvent {
    pub(super) permission: Value,
    #[serde(rename = "agent")]
    pub(super) agents: Map<String, Value>,
    #[serde(rename = "servers")]
    pub(super) mcp_servers: Vec<String>,
    #[serde(rename = "acp")]
    pub(super) has_acp_tool: bool,
}

#[derive(Serialize)]
pub(super) struct ConfigReply {
    /// The replacement `permission` of each agent that needs one.
    pub(super) permissions: Map<String, Value>,
    /// Whether those rules ask about every shell line and URL.
    #[serde(rename = "classifierRules", skip_serializing_if = "Not::not")]
    pub(super) has_classifier_rules: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ToolEvent {
    pub(super) session: String,
    pub(super) agent: String,
    pub(super) tool: String,
    pub(super) input: Value,
    /// Requests `action` and `resources` in the reply. The bridge of release 0.1.0 does not set it.
    #[serde(rename = "tracked")]
    pub(super) is_tracked: bool,
    /// The value of that field in the reply to `config`.
    #[serde(rename = "classifierRules")]
    pub(super) has_classifier_rules: bool,
    pub(super) classifier: ClassifierSession,
    /// The value of that field in the runtime config.
    pub(super) hooks: Vec<Hook>,
    /// How many calls directly before this one had its tool and input, and one same output.
    #[serde(rename = "repeats")]
    pub(super) repeat_count: usize,
}

#[derive(Deserialize)]
pub(super) struct OutputEvent {
    #[serde(default)]
    pub(super) session: String,
    #[serde(default)]
    pub(super) agent: String,
    #[serde(default)]
    pub(super) tool: String,
    pub(super) texts: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct OutputReply {
    /// The replacement of each text, or `None` if none contains a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) texts: Option<Vec<String>>,
}

#[derive(Default, Serialize)]
pub(super) struct ToolReply {
    /// `None` leaves the call to OpenCode's rules.
    #[serde(flatten)]
    pub(super) directive: Option<ToolDirective>,
    /// The action that OpenCode will check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) action: Option<String>,
    /// The resources that OpenCode will check for a shell line, or `null` if it does not parse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) resources: Option<Option<Vec<String>>>,
    /// The fields that replace those of the call's input.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) input: Map<String, Value>,
    /// The text to append to the output, if that is the same again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) warning: Option<String>,
    /// The notes of `/deepwork`, if the call reads or writes them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notes: Option<PathBuf>,
    /// The session's new classifier cache.
    #[serde(skip_serializing_if = "VerdictCache::is_empty")]
    pub(super) cache: VerdictCache,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ToolDirective {
    /// The message with which the call fails.
    Refuse(String),
    /// The action to allow if OpenCode would ask.
    Approve(String),
    /// The action to ask about if OpenCode would allow it.
    Question(String),
    /// The action to ask about now, since OpenCode makes no check of its own.
    Confirm(String),
}

/// The wire form of a [`PermissionCheck`](crate::policy::PermissionCheck).
#[derive(Deserialize)]
pub(super) struct PermissionEvent {
    #[serde(default)]
    pub(super) session: String,
    #[serde(default)]
    pub(super) agent: String,
    pub(super) action: String,
    pub(super) resources: Vec<String>,
    pub(super) effect: String,
    #[serde(default, rename = "unattended")]
    pub(super) is_unattended: bool,
    #[serde(rename = "command")]
    pub(super) shell_line: Option<String>,
    #[serde(rename = "body")]
    pub(super) body_preview: Option<String>,
    #[serde(default)]
    pub(super) patches: Vec<String>,
    #[serde(default)]
    pub(super) classifier: ClassifierSession,
}

/// The bridge copies these fields over OpenCode's check, so an unset one must not be `null`.
#[derive(Default, Serialize)]
pub(super) struct PermissionReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) effect: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<String>,
    /// The session's new classifier cache.
    #[serde(skip_serializing_if = "VerdictCache::is_empty")]
    pub(super) cache: VerdictCache,
}

/// The input of `acp_run`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct AcpTask {
    pub(super) agent: String,
    pub(super) prompt: String,
    /// The ACP agent's own name for a model. An empty name selects its default.
    pub(super) model: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum AcpReply {
    Text(String),
    Error(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    fn to_json(value: &impl Serialize) -> String {
        serde_json::to_string(value).unwrap()
    }

    #[test]
    fn empty_verdicts_have_no_fields() {
        assert_eq!(to_json(&ToolReply::default()), "{}");
        assert_eq!(to_json(&PermissionReply::default()), "{}");
    }

    #[test]
    fn tool_reply_unparsed_line_has_null_resources() {
        let reply = ToolReply {
            directive: Some(ToolDirective::Question("shell".to_owned())),
            action: Some("shell".to_owned()),
            resources: Some(None),
            ..ToolReply::default()
        };
        assert_eq!(
            to_json(&reply),
            r#"{"question":"shell","action":"shell","resources":null}"#
        );
    }

    #[test]
    fn interim_messages_have_no_tag() {
        let question = InterimMessage::Question(&PermissionRequest::new("a", "b"));
        assert_eq!(to_json(&question), r#"{"ask":"a","resource":"b"}"#);
        assert_eq!(
            to_json(&InterimMessage::Progress { title: "c" }),
            r#"{"progress":"c"}"#
        );
    }
}
