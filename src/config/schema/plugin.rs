//! The top-level options of `oh-my-opencode-slim.json[c]`.

use super::agents::{ACP_AGENT, AGENTS, COUNCIL};
use super::features::{
    BACKGROUND_JOBS, COMPANION, FALLBACK, INTERVIEW, MARKETPLACE, MULTIPLEXER, OPTIONAL_TIMEOUT_MS,
    SIDEBAR, WEBFETCH,
};
use super::scalar::StringFormat::{Passthrough, Plain};
use super::types::InvalidValuePolicy::DropKey;
use super::types::UnknownKeyPolicy::Ignore;
use super::types::ValueType::{self, Bool, Enum, List, Object, Text, Union};
use super::types::{ObjectSchema, UnsupportedKeys, field, map_of, object};

/// The plugin's hooks that `disabled_hooks` can list.
const HOOK_NAMES: &[&str] = &[
    "phase-reminder",
    "foreground-fallback",
    "deepwork-goal",
    "chat-headers",
    "cache-monitor",
    "json-error-recovery",
    "tool-loop-guard",
    "search-path-guard",
    "absolute-path-rescue",
    "apply-patch",
    "council-inject",
    "auto-update-checker",
    "deepwork-guard",
];

/// The built-in slash commands that `disabled_commands` can list.
pub(crate) const COMMAND_NAMES: &[&str] = &[
    "interview",
    "implement",
    "deepwork",
    "reflect",
    "preset",
    "killall",
    "subagent",
    "loop",
];

/// The root of the file.
#[rustfmt::skip]
pub(crate) static PLUGIN: ObjectSchema = object(Ignore, &[
    field("$schema", Text(Passthrough), "The JSON Schema that editors validate this file against."),
    field("preset", Text(Plain), "The name of the active preset."),
    field("presets", Object(&map_of(&ValueType::Preset)),
        "Named sets of agent settings. `preset` selects one."),
    field("agents", Object(&AGENTS), "Agent settings that override the active preset."),
    field("acpAgents", Object(&map_of(&Object(&ACP_AGENT))),
        "External agents that implement the Agent Client Protocol."),
    field("council", Object(&COUNCIL), "Several models that answer one question in parallel."),
    field("disabled_agents", ValueType::NameList(None),
        "Agents to disable. Any list replaces the default.").with_default(r#"["observer"]"#),
    field("disabled_mcps", ValueType::NameList(None), "Built-in MCP servers to disable.")
        .with_default("[]"),
    field("disabled_tools", ValueType::NameList(None), "Tools of the plugin or of omos to disable.").with_default("[]"),
    field("disabled_skills", ValueType::NameList(None), "Skills to deny to every agent.")
        .with_default("[]"),
    field("disabled_hooks", ValueType::NameList(Some(HOOK_NAMES)), "Hooks of the plugin or of omos to disable.")
        .with_default("[]"),
    field("disabled_commands", ValueType::NameList(Some(COMMAND_NAMES)), "Built-in slash commands to disable.")
        .with_default("[]"),
    field("setDefaultAgent", Bool, "Make the orchestrator the default agent.").with_default("true"),
    field("replaceBuiltinSubagents", Bool,
        "Disable OpenCode's `general` and `explore` subagents unless they are configured.")
        .with_default("true").with_invalid_policy(DropKey),
    field("sessionPresetRouting", Bool, "Let each session select its own preset.")
        .with_invalid_policy(DropKey),
    field("freshForIndependentWork", Bool, "Start a new subagent session for each independent task.")
        .with_invalid_policy(DropKey),
    field("autoinvoke_skills", Union(&[Bool, List(&Text(Plain)), Object(&map_of(&Bool))]),
        "The plugin's bundled skills that agents may load without being asked.")
        .with_invalid_policy(DropKey),
    field("questionTimeoutMs", OPTIONAL_TIMEOUT_MS,
        "The timeout of an unanswered question, in milliseconds. 0 disables it.")
        .with_invalid_policy(DropKey),
    field("stripOrchestratorModel", Bool,
        "Omit the orchestrator's model unless the active preset sets one.").with_default("false"),
    field("routingBlock", Bool,
        "Add routing guidance for each built-in agent to the orchestrator's prompt.")
        .with_default("true"),
    field("fallback", Object(&FALLBACK),
        "How an agent switches to its next model after a failure.").with_default("{}"),
    field("image_routing", Enum(&["auto", "direct"]),
        "Whether attached images are routed to the observer."),
    field("autoUpdate", Bool, "Enable automatic updates of the plugin.").with_default("true"),
    field("tui", Bool, "Enable the sidebar, the panes and the TUI's commands.").with_default("true"),
    field("sidebar", Union(&[Bool, Object(&SIDEBAR)]), "The team's section of the TUI's sidebar.")
        .with_default("true"),
    field("sidebarShowHiddenAgents", Bool, "Show hidden agents in the sidebar.")
        .with_invalid_policy(DropKey),
    field("compactSidebar", Bool, "Show one line per agent in the sidebar.").with_default("true"),
    field("liveConfigRefresh", Bool, "Let the plugin reload this file when it changes, on v2.")
        .with_default("true"),
    field("marketplace", Union(&[Bool, Object(&MARKETPLACE)]), "The plugin's agent marketplace.")
        .with_default("{}"),
    field("multiplexer", Object(&MULTIPLEXER), "Terminal panes for subagents.")
        .with_default("{}").with_invalid_policy(DropKey),
    field("backgroundJobs", Object(&BACKGROUND_JOBS),
        "Limits, timeouts and tools for subagents in the background.")
        .with_default("{}").with_invalid_policy(DropKey),
    field("webfetch", Object(&WEBFETCH), "The `webfetch` tool of the plugin or of omos.").with_default("{}"),
    field("interview", Object(&INTERVIEW), "The `/interview` and `/implement` commands.").with_default("{}"),
    field("companion", Object(&COMPANION), "The plugin's desktop companion.").with_default("{}"),
]).with_unsupported(&[
    UnsupportedKeys::replaced(&["tmux"], "use `multiplexer` with `\"type\": \"tmux\"`"),
    UnsupportedKeys::obsolete(&["websearch"])
        .with_help("delete it; OpenCode has a built-in search tool"),
    UnsupportedKeys::obsolete(&[
        "background", "balanceProviderUsage", "divoom", "manualPlan", "scoringEngineVersion",
        "sessionManager", "showStartupToast", "subtask", "todoContinuation", "deepworkGuardMode",
    ]),
    UnsupportedKeys::unreleased(&["resource_prefixes", "skillCommandMode"]),
]);
