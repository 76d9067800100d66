//! The list of the events that `omos hook` handles, and of its replies.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fallback_protocol::{FailureEvent, FailureReply, SelectionEvent, SelectionReply};
use super::hooks::{HookEvent, HookReply};
use super::jobs::{DelegateEvent, DelegateReply, TaskEvent, TaskReply};
use super::protocol::{
    AcpReply, AcpTask, ConfigEvent, ConfigReply, Envelope, OutputEvent, OutputReply,
    PermissionEvent, PermissionReply, PresetEvent, PresetReply, ToolEvent, ToolReply,
};
use super::runtime_config::RuntimeConfig;
use super::team_protocol::TeamEvent;
use super::tools::{RunEvent, RunReply};

/// One line from the bridge: an event with the fields that all events have.
#[derive(Deserialize)]
pub(crate) struct Message {
    #[serde(flatten)]
    pub(super) envelope: Envelope,
    #[serde(flatten)]
    pub(super) event: Event,
}

#[derive(Deserialize, strum::IntoStaticStr)]
#[serde(tag = "event", rename_all = "lowercase")]
pub(super) enum Event {
    /// OpenCode has started in a directory.
    Start(TeamEvent),
    /// The user has sent a prompt.
    Prompt(TeamEvent),
    /// v1 has merged its config.
    Config(ConfigEvent),
    /// A tool is about to run.
    Tool(ToolEvent),
    /// v2 has matched a permission check against its rules.
    Permission(PermissionEvent),
    /// A model request has failed.
    Failure(Box<FailureEvent>),
    /// An agent with a fallback chain is about to start a turn.
    #[serde(alias = "child")]
    Select(Box<SelectionEvent>),
    /// A tool's output is about to reach the model.
    Output(OutputEvent),
    /// OpenCode has listed its models, each in the format of its own API.
    Models { models: Vec<Value> },
    /// A model has called `acp_run`.
    Acp { input: AcpTask },
    /// A session that has its own preset is about to start a turn.
    Preset(PresetEvent),
    /// An agent is about to start a subagent.
    Delegate(DelegateEvent),
    /// A model has called one of the task tools.
    Task(TaskEvent),
    /// A model has called another tool of omos.
    Run(RunEvent),
    /// A hook that is not part of a tool call has something to do.
    Hook(HookEvent),
}

/// The last line that omos writes for an event.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Reply {
    RuntimeConfig(Box<RuntimeConfig>),
    Config(ConfigReply),
    Tool(ToolReply),
    Permission(PermissionReply),
    Failure(Box<FailureReply>),
    Select(SelectionReply),
    Output(OutputReply),
    Acp(AcpReply),
    Preset(PresetReply),
    Delegate(DelegateReply),
    Task(TaskReply),
    Run(RunReply),
    Hook(HookReply),
    Empty {},
}
