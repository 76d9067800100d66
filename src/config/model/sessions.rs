//! The settings of the terminal interface and of background jobs.

use std::time::Duration;

use indexmap::IndexMap;

use super::lower::{FieldReader, FromNode, NameList, Sourced};
use crate::config::schema::{
    BACKGROUND_JOBS, CONCURRENCY, MULTIPLEXER, ORCHESTRATOR_WAKE, PLUGIN, SIDEBAR, WAKE_KINDS,
};
use crate::syntax::Node;

/// The top-level options that concern the TUI.
#[derive(Clone, Debug)]
pub(crate) struct TuiConfig {
    pub(crate) enabled: bool,
    /// `None` if the sidebar is disabled.
    pub(crate) sidebar: Option<SidebarConfig>,
    pub(crate) multiplexer: MultiplexerConfig,
}

impl TuiConfig {
    /// Reads `root`, the merged file.
    pub(super) fn new(root: &Node) -> Self {
        let fields = FieldReader::new(root, &PLUGIN);
        Self {
            enabled: fields.read_or_default("tui"),
            sidebar: SidebarConfig::new(&fields),
            multiplexer: fields.read_or_default("multiplexer"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SidebarConfig {
    pub(crate) is_compact: bool,
    pub(crate) shows_hidden_agents: bool,
    pub(crate) agent_name_color: Option<String>,
    pub(crate) model_color: Option<String>,
}

impl SidebarConfig {
    fn new(root_fields: &FieldReader) -> Option<Self> {
        let sidebar: Node = root_fields.read("sidebar")?;
        let fields = FieldReader::new(&sidebar, &SIDEBAR);
        if sidebar.as_bool().or(fields.read("enabled")) == Some(false) {
            return None;
        }
        Some(Self {
            is_compact: root_fields.read_or_default("compactSidebar"),
            shows_hidden_agents: root_fields.read_or_default("sidebarShowHiddenAgents"),
            agent_name_color: fields.read("agentNameColor"),
            model_color: fields.read("modelColor"),
        })
    }
}

/// The values of `multiplexer.type` that omos can drive.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum MultiplexerType {
    #[default]
    None,
    Auto,
    Tmux,
    Zellij,
    Kitty,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum PaneLayout {
    #[default]
    MainVertical,
    MainHorizontal,
    Tiled,
    EvenHorizontal,
    EvenVertical,
}

/// The `multiplexer` section.
#[derive(Clone, Debug, Default)]
pub(crate) struct MultiplexerConfig {
    /// [`MultiplexerType::None`] if `type` names a multiplexer that omos cannot drive.
    pub(crate) kind: MultiplexerType,
    /// The value of `type`, if omos cannot drive that multiplexer.
    pub(crate) unsupported_kind: Option<Sourced<String>>,
    pub(crate) layout: PaneLayout,
    pub(crate) main_pane_percent: u64,
    /// `tui` or `mini`, to run OpenCode's own client in each pane.
    pub(crate) viewer: Option<String>,
    /// The agents that get a pane. `None` selects all.
    pub(crate) agents: Option<NameList>,
}

impl FromNode for MultiplexerConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &MULTIPLEXER);
        let kind_name: Sourced<String> = fields.read_or_default("type");
        let kind = kind_name.parse().ok();
        let layout_name: String = fields.read_or_default("layout");
        Some(Self {
            kind: kind.unwrap_or_default(),
            unsupported_kind: kind.is_none().then_some(kind_name),
            layout: layout_name.parse().unwrap_or_default(),
            main_pane_percent: fields.read_or_default("main_pane_size"),
            viewer: fields.read("viewer"),
            agents: fields.read("agents"),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum JobMode {
    /// The task tools, with limits, timeouts and wake-ups.
    #[default]
    Managed,
    /// Only `task_status` and `task_cancel`.
    Native,
    Off,
}

/// The `backgroundJobs` section.
#[derive(Clone, Debug, Default)]
pub(crate) struct JobsConfig {
    pub(crate) mode: JobMode,
    /// How many finished sessions of one agent are offered for reuse.
    pub(crate) max_sessions_per_agent: u64,
    pub(crate) timeout: Option<Duration>,
    pub(crate) limits: ConcurrencyLimits,
    /// The providers on which a subagent does not run beside a parent of the same provider.
    pub(crate) foreground_providers: Vec<String>,
    pub(crate) wakes_on_question: bool,
    pub(crate) periodic_wake: Option<PeriodicWake>,
}

impl FromNode for JobsConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &BACKGROUND_JOBS);
        let mode_name: String = fields.read_or_default("mode");
        let mode = if node.get("mode").is_none() && fields.read("enabled") == Some(false) {
            JobMode::Off
        } else {
            mode_name.parse().unwrap_or_default()
        };
        let max_sessions_per_agent = fields.read_or_default("maxSessionsPerAgent");
        if mode != JobMode::Managed {
            return Some(Self {
                mode,
                max_sessions_per_agent,
                ..Self::default()
            });
        }

        let timeout: Duration = fields.read_or_default("wallClockTimeoutMs");
        let policies: IndexMap<String, String> = fields.read_or_default("sameProviderPolicy");
        let wake_kinds: Node = fields.read("childInputWakeKinds")?;
        Some(Self {
            mode,
            max_sessions_per_agent,
            timeout: (!timeout.is_zero()).then_some(timeout),
            limits: fields.read_or_default("concurrency"),
            foreground_providers: policies.into_keys().collect(),
            wakes_on_question: fields.read_or_default("childInputWake")
                && FieldReader::new(&wake_kinds, &WAKE_KINDS).read_or_default("question"),
            periodic_wake: fields.read("orchestratorWake"),
        })
    }
}

/// The maximum numbers of subagents that run at once. 0 means unlimited.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConcurrencyLimits {
    pub(crate) default: u64,
    pub(crate) by_provider: IndexMap<String, u64>,
    pub(crate) by_model: IndexMap<String, u64>,
}

impl ConcurrencyLimits {
    pub(crate) fn is_unlimited(&self) -> bool {
        let mut specific_limits = self.by_provider.values().chain(self.by_model.values());
        self.default == 0 && specific_limits.all(|limit| *limit == 0)
    }
}

impl FromNode for ConcurrencyLimits {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &CONCURRENCY);
        Some(Self {
            default: fields.read_or_default("defaultConcurrency"),
            by_provider: fields.read_or_default("providerConcurrency"),
            by_model: fields.read_or_default("modelConcurrency"),
        })
    }
}

/// When an idle parent is reminded of unfinished work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PeriodicWake {
    pub(crate) interval: Duration,
    /// Whether running subagents count as unfinished work, in place of open todos.
    pub(crate) counts_children: bool,
}

/// Reads `orchestratorWake`, and returns `None` if it disables periodic wake-ups.
impl FromNode for PeriodicWake {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &ORCHESTRATOR_WAKE);
        let is_enabled =
            fields.read_or_default("enabled") && fields.read_or_default("periodicWakeEnabled");
        let mode: String = fields.read_or_default("mode");
        is_enabled.then(|| Self {
            interval: fields.read_or_default("intervalMs"),
            counts_children: mode == "children",
        })
    }
}
