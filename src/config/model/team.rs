//! The merged `oh-my-opencode-slim.json[c]` as typed values.

use std::time::Duration;

use indexmap::IndexMap;

use super::agent::{AcpAgentConfig, AgentMap};
use super::interview::InterviewConfig;
use super::lower::{FieldReader, FromNode, NameList, Sourced};
use super::sessions::{JobsConfig, TuiConfig};
use crate::config::agents::resolve_alias;
use crate::config::schema::{COUNCIL, FALLBACK, PLUGIN, REPROBE, STRUCTURED_PRESET, WEBFETCH};
use crate::syntax::Node;

const SECONDS_PER_HOUR: f64 = 3600.0;

/// The top-level options of `oh-my-opencode-slim.json[c]`, with defaults.
#[derive(Clone, Debug)]
pub(crate) struct TeamValues {
    /// The name of the selected preset, whose origin is what selected it.
    pub(crate) preset: Option<Sourced<String>>,
    pub(crate) presets: IndexMap<String, Sourced<Preset>>,
    /// The agents of the selected preset and its ancestors. `None` if no usable preset is selected.
    pub(crate) preset_agents: Option<AgentMap>,
    /// `preset_agents`, overridden by the root `agents`.
    pub(crate) agents: AgentMap,
    pub(crate) acp_agents: IndexMap<String, AcpAgentConfig>,
    pub(crate) council: Option<CouncilConfig>,
    pub(crate) disabled: DisabledLists,
    pub(crate) fallback: FallbackConfig,
    /// `auto` or `direct`.
    pub(crate) image_routing: Option<Sourced<String>>,
    /// The value of `webfetch.enabled`.
    pub(crate) replaces_webfetch: bool,
    pub(crate) set_default_agent: bool,
    pub(crate) strip_orchestrator_model: Sourced<bool>,
    pub(crate) replace_built_in_subagents: bool,
    pub(crate) routing_block: bool,
    pub(crate) live_config_refresh: bool,
    /// Whether a session can select its own preset.
    pub(crate) has_session_presets: bool,
    pub(crate) tui: TuiConfig,
    pub(crate) jobs: JobsConfig,
    pub(crate) interview: InterviewConfig,
}

impl TeamValues {
    /// Reads `merged`, the result of merging all layers. `preset_agents` and `agents` are maps of
    /// merged entries.
    pub(in crate::config) fn new(
        merged: &Node,
        preset_agents: Option<&Node>,
        agents: &Node,
    ) -> Self {
        let fields = FieldReader::new(merged, &PLUGIN);
        Self {
            preset: fields
                .read("preset")
                .filter(|name: &Sourced<String>| !name.is_empty()),
            presets: fields.read_or_default("presets"),
            preset_agents: preset_agents.and_then(AgentMap::from_node),
            agents: AgentMap::from_node(agents).unwrap_or_default(),
            acp_agents: fields.read_or_default("acpAgents"),
            council: fields.read("council"),
            disabled: DisabledLists {
                agents: fields.read_or_default("disabled_agents"),
                mcp_servers: fields.read_or_default("disabled_mcps"),
                tools: fields.read_or_default("disabled_tools"),
                skills: fields.read_or_default("disabled_skills"),
                hooks: fields.read_or_default("disabled_hooks"),
                commands: fields.read_or_default("disabled_commands"),
            },
            fallback: fields.read_or_default("fallback"),
            image_routing: fields.read("image_routing"),
            replaces_webfetch: fields.read("webfetch").is_none_or(|section: Node| {
                FieldReader::new(&section, &WEBFETCH).read_or_default("enabled")
            }),
            set_default_agent: fields.read_or_default("setDefaultAgent"),
            strip_orchestrator_model: fields.read_or_default("stripOrchestratorModel"),
            replace_built_in_subagents: fields.read_or_default("replaceBuiltinSubagents"),
            routing_block: fields.read_or_default("routingBlock"),
            live_config_refresh: fields.read_or_default("liveConfigRefresh"),
            has_session_presets: fields.read("sessionPresetRouting") != Some(false),
            tui: TuiConfig::new(merged),
            jobs: fields.read_or_default("backgroundJobs"),
            interview: fields.read_or_default("interview"),
        }
    }

    /// Returns the slash commands that the TUI plugin registers.
    pub(crate) fn list_tui_commands(&self) -> Vec<&'static str> {
        let mut names = vec!["preset", "subagent", "killall"];
        names.retain(|name| self.tui.enabled && !self.disabled.commands.contains(name));
        names
    }

    /// Whether an agent whose model fails moves to the next model of its chain.
    pub(crate) fn is_fallback_enabled(&self) -> bool {
        self.fallback.enabled && !self.disabled.hooks.contains("foreground-fallback")
    }
}

/// An entry under `presets`.
#[derive(Clone, Debug)]
pub(crate) struct Preset {
    pub(crate) extends: Option<Sourced<String>>,
    /// The entries that the preset defines, without those of its ancestors.
    pub(crate) agents: AgentMap,
}

impl FromNode for Preset {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &STRUCTURED_PRESET);
        Some(Self {
            extends: fields.read("extends"),
            agents: fields.read_or_default("agents"),
        })
    }
}

/// The `council` section.
#[derive(Clone, Debug)]
pub(crate) struct CouncilConfig {
    /// The council members of each council preset.
    pub(crate) presets: Sourced<IndexMap<String, AgentMap>>,
    pub(crate) default_preset: Sourced<String>,
}

impl FromNode for CouncilConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &COUNCIL);
        Some(Self {
            presets: fields.read_or_default("presets"),
            default_preset: fields.read_or_default("default_preset"),
        })
    }
}

/// The `disabled_*` lists.
#[derive(Clone, Debug)]
pub(crate) struct DisabledLists {
    /// May hold aliases, which [`Self::find_agent`] resolves.
    pub(crate) agents: NameList,
    pub(crate) mcp_servers: NameList,
    pub(crate) tools: NameList,
    pub(crate) skills: NameList,
    pub(crate) hooks: NameList,
    pub(crate) commands: NameList,
}

impl DisabledLists {
    /// Returns the item of `disabled_agents` that is `name` or one of its aliases.
    pub(crate) fn find_agent(&self, name: &str) -> Option<&Sourced<String>> {
        self.agents
            .iter()
            .find(|item| item.value == name || resolve_alias(item) == name)
    }
}

/// The `fallback` section.
#[derive(Clone, Debug, Default)]
pub(crate) struct FallbackConfig {
    pub(crate) enabled: bool,
    /// How many times a failing model is retried before the next one is used.
    pub(crate) max_retries: u64,
    /// The delay before the first switch of models.
    pub(crate) initial_retry_delay: Duration,
    /// The delay before each later switch.
    pub(crate) retry_delay: Duration,
    /// Whether a turn that OpenCode starts by itself stays on the fallback model.
    pub(crate) continues_on_fallback: bool,
    /// How long a session stays on a fallback model before it returns to the model that failed.
    pub(crate) reprobe_delay: Option<Duration>,
}

impl FromNode for FallbackConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &FALLBACK);
        let continuation_policy: String = fields.read_or_default("continuationPolicy");
        let reprobe_hours = fields.read("reprobe").and_then(|reprobe: Node| {
            FieldReader::new(&reprobe, &REPROBE).read::<f64>("afterHours")
        });
        Some(Self {
            continues_on_fallback: continuation_policy == "stick-to-fallback",
            reprobe_delay: reprobe_hours
                .and_then(|hours| Duration::try_from_secs_f64(hours * SECONDS_PER_HOUR).ok()),
            enabled: fields.read_or_default("enabled"),
            max_retries: fields.read_or_default("maxRetries"),
            initial_retry_delay: fields.read_or_default("initialRetryDelayMs"),
            retry_delay: fields.read_or_default("retryDelayMs"),
        })
    }
}
