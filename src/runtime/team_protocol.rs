//! The parts of the `start` and `prompt` events that concern the live team.

use std::collections::BTreeMap;
use std::ops::Not;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bridge::TeamDigest;

/// The fields of `start` and `prompt`. The bridge of release 0.1.0 sends none.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TeamEvent {
    /// The `memory` of the previous reply, if the OpenCode process has had one.
    pub(super) memory: Option<TeamMemory>,
    /// The agent of the prompt. `None` is the default agent.
    pub(super) agent: Option<String>,
    /// The model of the prompt as `provider/model#variant`. `None` is the agent's model.
    pub(super) model: Option<String>,
    /// The `agent_model` of the reply to the session's previous prompt.
    pub(super) previous_agent_model: Option<String>,
}

/// What the bridge stores for one directory, and sends back unchanged.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct TeamMemory {
    /// The written team when OpenCode started, which it may still have loaded.
    pub(super) initial: TeamDigest,
    /// The hash of the written team at the previous event.
    pub(super) written: String,
    /// The models that each primary agent has had since then.
    pub(super) models: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TeamReply {
    pub(super) memory: TeamMemory,
    /// Whether the config is broken, so that the bridge keeps the changes that it has.
    #[serde(rename = "keep", skip_serializing_if = "Not::not")]
    pub(super) keeps_previous: bool,
    /// The hash of the team that `changes` result in.
    pub(super) revision: String,
    /// `None` if OpenCode's own config already gives that team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) changes: Option<TeamChanges>,
    /// The model that the config gives the agent of the prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) agent_model: Option<String>,
    /// Whether the session switches to `agent_model`.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) switch_model: bool,
}

/// What replaces parts of OpenCode's config, in the syntax of the running version.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TeamChanges {
    /// The complete definition of each agent to replace, or `null` to remove it. A field that is
    /// `null` gets OpenCode's default.
    pub(super) agents: IndexMap<String, Value>,
    /// `None` lets OpenCode choose.
    pub(super) default_agent: Option<String>,
    /// The definition of each MCP server to add, or `null` to remove it.
    pub(super) servers: IndexMap<&'static str, Value>,
}
