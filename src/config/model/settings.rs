//! The merged `omos.jsonc` as typed values.

use std::time::Duration;

use indexmap::IndexMap;

use super::lower::{FieldReader, FromNode, Sourced};
use crate::config::schema::{
    AGENT_SETTINGS, CLASSIFIER, DOCTOR, GUARD, LANGUAGE_RULE, SETTINGS, URL_PATTERNS,
};
use crate::syntax::{Node, Number};

/// The top-level options of `omos.jsonc`, with defaults.
#[derive(Clone, Debug)]
pub(crate) struct SettingsValues {
    pub(crate) guard: Sourced<GuardConfig>,
    pub(crate) agents: IndexMap<String, AgentRuntimeConfig>,
    /// The directories whose projects may specify commands to run.
    pub(crate) trusted_directories: Vec<String>,
    pub(crate) language_rule: Option<LanguageRule>,
    /// Whether a subagent's result gets a list of the files that changed while it ran.
    pub(crate) reports_changed_files: bool,
    /// The diagnostic codes that `doctor.allow` silences.
    pub(crate) silenced_checks: Vec<String>,
}

impl SettingsValues {
    /// Reads `merged`, the result of merging all layers.
    pub(in crate::config) fn new(merged: &Node) -> Self {
        let fields = FieldReader::new(merged, &SETTINGS);
        let doctor = fields.read("doctor").unwrap_or_else(Node::empty_object);
        Self {
            guard: fields.read_or_default("guard"),
            agents: fields.read_or_default("agents"),
            trusted_directories: fields.read_or_default("trust"),
            language_rule: fields.read("languageRule"),
            reports_changed_files: fields.read_or_default("reportChangedFiles"),
            silenced_checks: FieldReader::new(&doctor, &DOCTOR).read_or_default("allow"),
        }
    }
}

/// The `languageRule` section.
#[derive(Clone, Debug)]
pub(crate) struct LanguageRule {
    pub(crate) language: String,
    pub(crate) model_patterns: Vec<String>,
}

impl FromNode for LanguageRule {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &LANGUAGE_RULE);
        Some(Self {
            language: fields.read("language")?,
            model_patterns: fields.read_or_default("models"),
        })
    }
}

/// The `guard` section.
#[derive(Clone, Debug)]
pub(crate) struct GuardConfig {
    pub(crate) enabled: bool,
    /// Whether a `safe` call runs where OpenCode would ask.
    pub(crate) auto_allow: bool,
    pub(crate) commands: PatternLists,
    pub(crate) urls: PatternLists,
    pub(crate) paths: PatternLists,
    /// Whether known secrets are replaced in tool output. It is `false` if the guard is disabled.
    pub(crate) redacts_output: bool,
    /// `None` if the guard is disabled.
    pub(crate) classifier: Option<ClassifierConfig>,
}

impl GuardConfig {
    fn new(node: &Node) -> Self {
        let fields = FieldReader::new(node, &GUARD);
        let enabled = fields.read_or_default("enabled");
        Self {
            enabled,
            auto_allow: fields.read_or_default("autoAllow"),
            commands: fields.read_or_default("commands"),
            urls: fields.read_or_default("urls"),
            paths: fields.read_or_default("paths"),
            redacts_output: enabled && fields.read_or_default("redact"),
            classifier: fields.read("classifier").filter(|_| enabled),
        }
    }
}

impl Default for GuardConfig {
    fn default() -> Self {
        Self::new(&Node::empty_object())
    }
}

impl FromNode for GuardConfig {
    fn from_node(node: &Node) -> Option<Self> {
        Some(Self::new(node))
    }
}

/// The user-defined patterns of `guard.commands`, `guard.paths` or `guard.urls`.
#[derive(Clone, Debug, Default)]
pub(crate) struct PatternLists {
    pub(crate) allow: Vec<String>,
    /// Only `guard.urls` has these.
    pub(crate) ask: Vec<String>,
    pub(crate) deny: Vec<String>,
}

impl FromNode for PatternLists {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &URL_PATTERNS);
        Some(Self {
            allow: fields.read_or_default("allow"),
            ask: fields.read_or_default("ask"),
            deny: fields.read_or_default("deny"),
        })
    }
}

/// The `guard.classifier` section.
#[derive(Clone, Debug)]
pub(crate) struct ClassifierConfig {
    pub(crate) url: String,
    /// `None` if `url` is a service with its own protocol.
    pub(crate) model: Option<String>,
    pub(crate) escalation_model: Option<String>,
    pub(crate) api_key: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) includes_user_message: bool,
}

impl FromNode for ClassifierConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &CLASSIFIER);
        Some(Self {
            url: fields.read("url")?,
            model: fields.read("model"),
            escalation_model: fields.read("escalationModel"),
            api_key: fields.read("apiKey").filter(|key: &String| !key.is_empty()),
            timeout: fields.read_or_default("timeoutMs"),
            includes_user_message: fields.read_or_default("includeUserMessage"),
        })
    }
}

/// One agent's run-time settings, from `agents.NAME` in `omos.jsonc` or from a Markdown agent's
/// frontmatter.
#[derive(Clone, Debug)]
pub(crate) struct AgentRuntimeConfig {
    /// The whole entry, for merging and printing it.
    pub(crate) node: Node,
    pub(crate) reminder: Option<Sourced<String>>,
    pub(crate) reminder_file: Option<Sourced<String>>,
    pub(crate) on_error_command: Option<Sourced<String>>,
    /// Whether `safe_commands` excludes the agent from `guard.autoAllow`.
    pub(crate) disables_auto_allow: bool,
    pub(crate) temperature: Option<Number>,
    pub(crate) top_p: Option<Number>,
    pub(crate) top_k: Option<Number>,
    pub(crate) min_p: Option<Number>,
    pub(crate) presence_penalty: Option<Number>,
    pub(crate) repeat_penalty: Option<Number>,
    pub(crate) max_completion_tokens: Option<Number>,
    pub(crate) reasoning_budget_tokens: Option<Number>,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) enable_thinking: Option<bool>,
}

impl AgentRuntimeConfig {
    /// Reads `entry`, ignoring other keys and values of the wrong type.
    pub(crate) fn new(entry: &Node) -> Self {
        let fields = FieldReader::new(entry, &AGENT_SETTINGS);
        let safe_commands: Option<Node> = fields.read("safe_commands");
        Self {
            node: entry.clone(),
            reminder: fields.read("reminder"),
            reminder_file: fields.read("reminder_file"),
            on_error_command: fields.read("on_error_command"),
            disables_auto_allow: safe_commands.is_some_and(|choice| choice.as_str() != Some("on")),
            temperature: fields.read("temperature"),
            top_p: fields.read("top_p"),
            top_k: fields.read("top_k"),
            min_p: fields.read("min_p"),
            presence_penalty: fields.read("presence_penalty"),
            repeat_penalty: fields.read("repeat_penalty"),
            max_completion_tokens: fields.read("max_completion_tokens"),
            reasoning_budget_tokens: fields.read("reasoning_budget_tokens"),
            reasoning_effort: fields.read("reasoning_effort"),
            enable_thinking: fields.read("enable_thinking"),
        }
    }

    /// Unsets `on_error_command`, in `node` too.
    pub(crate) fn remove_error_command(&mut self) {
        self.on_error_command = None;
        self.node.remove("on_error_command");
    }
}

impl FromNode for AgentRuntimeConfig {
    fn from_node(node: &Node) -> Option<Self> {
        Some(Self::new(node))
    }
}
