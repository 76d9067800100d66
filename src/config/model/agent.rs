//! One agent's entry in the team's config.

use std::time::Duration;

use indexmap::IndexMap;

use super::lower::{FieldReader, FromNode, NameList, Sourced};
use crate::config::schema::{ACP_AGENT, AGENT, MODEL_ENTRY};
use crate::syntax::{Node, Number, Text};

/// Agent entries by agent name.
pub(crate) type AgentMap = IndexMap<String, AgentConfig>;

/// An entry under `agents`, in a preset, or for a council member.
#[derive(Clone, Debug)]
pub(crate) struct AgentConfig {
    /// The whole entry, for its location and for printing it.
    pub(crate) node: Node,
    pub(crate) model: Option<Sourced<ModelSetting>>,
    /// An empty variant clears that of a lower layer.
    pub(crate) variant: Option<Sourced<String>>,
    pub(crate) inherit_model_from: Option<Sourced<String>>,
    pub(crate) temperature: Option<Sourced<Number>>,
    /// Provider options, which omos does not interpret.
    pub(crate) options: Option<Node>,
    pub(crate) prompt: Option<Sourced<Text>>,
    pub(crate) orchestrator_prompt: Option<Sourced<Text>>,
    /// Whether `orchestratorPrompt` is `false`, which omits the default routing of an ACP agent.
    pub(crate) omits_routing: bool,
    pub(crate) description: Option<Sourced<Text>>,
    pub(crate) display_name: Option<Sourced<String>>,
    pub(crate) color: Option<Sourced<String>>,
    pub(crate) primary: Option<Sourced<bool>>,
    /// Ordered rules, which the `permission` module reads and merges.
    pub(crate) permission: Option<Node>,
    pub(crate) skills: Option<NameList>,
    pub(crate) skills_add: Option<NameList>,
    pub(crate) skills_remove: Option<NameList>,
    pub(crate) skills_include_local: Option<Sourced<bool>>,
    pub(crate) mcp_servers: Option<NameList>,
    /// The only agents that this one may delegate to.
    pub(crate) subagents: Option<NameList>,
}

impl AgentConfig {
    /// Reads a validated agent `entry`.
    pub(crate) fn new(entry: &Node) -> Self {
        let fields = FieldReader::new(entry, &AGENT);
        Self {
            node: entry.clone(),
            model: fields.read("model"),
            variant: fields.read("variant"),
            inherit_model_from: fields.read("inheritModelFrom"),
            temperature: fields.read("temperature"),
            options: fields.read("options"),
            prompt: fields.read("prompt"),
            orchestrator_prompt: fields.read("orchestratorPrompt"),
            omits_routing: fields.read("orchestratorPrompt") == Some(false),
            description: fields.read("description"),
            display_name: fields.read("displayName"),
            color: fields.read("color"),
            primary: fields.read("primary"),
            permission: fields.read("permission"),
            skills: fields.read("skills"),
            skills_add: fields.read("skills_add"),
            skills_remove: fields.read("skills_remove"),
            skills_include_local: fields.read("skills_include_local"),
            mcp_servers: fields.read("mcps"),
            subagents: fields.read("subagents"),
        }
    }

    pub(crate) fn includes_local_skills(&self) -> bool {
        self.skills_include_local
            .as_ref()
            .is_some_and(|flag| flag.value)
    }

    /// The keys and values of the entry, other than those that select the model.
    pub(crate) fn non_model_entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        const MODEL_KEYS: [&str; 3] = ["model", "variant", "inheritModelFrom"];
        self.node
            .entries()
            .filter(|(key, _)| !MODEL_KEYS.contains(key))
    }

    /// The keys and values of an ACP agent's entry that control its process.
    pub(crate) fn acp_process_entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        const PROCESS_KEYS: [&str; 6] = [
            "command",
            "args",
            "env",
            "cwd",
            "permissionMode",
            "timeoutMs",
        ];
        self.node
            .entries()
            .filter(|(key, _)| PROCESS_KEYS.contains(key))
    }
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self::new(&Node::empty_object())
    }
}

impl FromNode for AgentConfig {
    fn from_node(node: &Node) -> Option<Self> {
        Some(Self::new(node))
    }
}

/// The value of `model`.
#[derive(Clone, Debug)]
pub(crate) enum ModelSetting {
    Single(Box<ModelEntry>),
    /// A fallback chain, in the order that its models are tried.
    Chain(Vec<ModelEntry>),
}

impl ModelSetting {
    /// Reads the value of a `model` key: an ID, or a list of IDs and `{id, variant}` objects.
    pub(crate) fn parse(node: &Node) -> Option<Self> {
        match Vec::from_node(node) {
            Some(entries) => Some(Self::Chain(entries)),
            None => Some(Self::Single(Box::new(ModelEntry::from_node(node)?))),
        }
    }

    pub(crate) fn entries(&self) -> &[ModelEntry] {
        match self {
            Self::Single(entry) => std::slice::from_ref(entry),
            Self::Chain(entries) => entries,
        }
    }

    pub(crate) fn is_chain(&self) -> bool {
        matches!(self, Self::Chain(_))
    }
}

impl FromNode for ModelSetting {
    fn from_node(node: &Node) -> Option<Self> {
        Self::parse(node)
    }
}

/// One model of a [`ModelSetting`]. An empty `id` counts as no model.
#[derive(Clone, Debug)]
pub(crate) struct ModelEntry {
    pub(crate) id: Sourced<String>,
    pub(crate) variant: Option<Sourced<String>>,
}

impl FromNode for ModelEntry {
    fn from_node(node: &Node) -> Option<Self> {
        if !node.is_object() {
            return Some(Self {
                id: Sourced::from_node(node)?,
                variant: None,
            });
        }
        let fields = FieldReader::new(node, &MODEL_ENTRY);
        Some(Self {
            id: fields.read("id")?,
            variant: fields.read("variant"),
        })
    }
}

/// An entry under `acpAgents`: an external program, and the agent that relays tasks to it.
#[derive(Clone, Debug)]
pub(crate) struct AcpAgentConfig {
    /// The relaying agent, whose `model` is the entry's `wrapperModel`.
    pub(crate) wrapper: AgentConfig,
    pub(crate) command: Sourced<Text>,
    pub(crate) args: Vec<Sourced<String>>,
    pub(crate) env: IndexMap<String, Sourced<String>>,
    pub(crate) cwd: Option<Sourced<String>>,
    pub(crate) permission_mode: AcpPermissionMode,
    /// `None` if a run has no timeout.
    pub(crate) timeout: Option<Duration>,
}

impl FromNode for AcpAgentConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &ACP_AGENT);
        Some(Self {
            wrapper: AgentConfig {
                model: fields.read("wrapperModel"),
                ..AgentConfig::new(node)
            },
            command: fields.read("command")?,
            args: fields.read_or_default("args"),
            env: fields.read_or_default("env"),
            cwd: fields.read("cwd"),
            permission_mode: fields.read::<String>("permissionMode")?.parse().ok()?,
            timeout: fields
                .read("timeoutMs")
                .filter(|timeout: &Duration| !timeout.is_zero()),
        })
    }
}

/// The response to an ACP agent's permission requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum AcpPermissionMode {
    Ask,
    Allow,
    Reject,
}
