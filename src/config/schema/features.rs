//! The sections of `oh-my-opencode-slim.json[c]` that configure run-time features.

use super::scalar::NumberRange;
use super::scalar::StringFormat::{NonEmpty, Plain, RelativePath, SidebarColor};
use super::types::InvalidValuePolicy::UseDefault;
use super::types::UnknownKeyPolicy::{Ignore, Reject};
use super::types::ValueType::{self, Bool, Enum, List, Object, Text};
use super::types::{
    MAX_TIMER_MS, ObjectSchema, UnsupportedKeys, field, integer, map_of, number, object,
};

#[rustfmt::skip]
pub(crate) static FALLBACK: ObjectSchema = object(Reject, &[
    field("enabled", Bool, "Switch to the next model when one fails.").with_default("true"),
    field("maxRetries", integer(0.0, f64::INFINITY),
        "How many times a failing model is retried before a switch.").with_default("3"),
    field("initialRetryDelayMs", number(0.0, f64::INFINITY),
        "The delay before the first switch, in milliseconds.").with_default("0"),
    field("retryDelayMs", number(0.0, f64::INFINITY),
        "The delay before each later switch, in milliseconds.").with_default("500"),
    field("continuationPolicy", Enum(&["retry-primary", "stick-to-fallback"]),
        "Which model a turn that OpenCode v1 starts by itself uses after a switch.").with_default(r#""retry-primary""#),
    field("reprobe", Object(&REPROBE), "When a session returns to the model that failed."),
]).with_unsupported(&[
    UnsupportedKeys::obsolete(&["timeoutMs", "retry_on_empty", "runtimeOverride"])
        .with_help("delete it; `maxRetries` and `retryDelayMs` tune fallback"),
    UnsupportedKeys::replaced(&["chains"], "write each chain as that agent's `model` list")
        .skipping_file(),
]);

#[rustfmt::skip]
pub(crate) static REPROBE: ObjectSchema = object(Reject, &[
    field("afterHours", number(f64::MIN_POSITIVE, f64::INFINITY), "The delay, in hours.").required(),
]);

const SIDEBAR_COLOR: ValueType = Text(SidebarColor);

#[rustfmt::skip]
pub(crate) static SIDEBAR: ObjectSchema = object(Reject, &[
    field("enabled", Bool, "Enable the sidebar."),
    field("agentNameColor", SIDEBAR_COLOR, "The colour of agent names."),
    field("modelColor", SIDEBAR_COLOR, "The colour of model names."),
]);

#[rustfmt::skip]
pub(super) static MARKETPLACE: ObjectSchema = object(Ignore, &[
    field("enabled", Bool, "Enable the marketplace.").with_default("true"),
]).with_unsupported(&[
    UnsupportedKeys::replaced(&["agents", "agents_add", "agents_remove"],
        "move it into a preset's `marketplace`"),
]);

const MULTIPLEXER_TYPES: &[&str] = &[
    "auto", "tmux", "zellij", "herdr", "cmux-tui", "kitty", "wezterm", "orca", "rex", "none",
];

#[rustfmt::skip]
pub(crate) static MULTIPLEXER: ObjectSchema = object(Ignore, &[
    field("type", Enum(MULTIPLEXER_TYPES),
        "The multiplexer that opens the panes.").with_default(r#""none""#),
    field("layout",
        Enum(&["main-vertical", "main-horizontal", "tiled", "even-horizontal", "even-vertical"]),
        "The layout of the panes.").with_default(r#""main-vertical""#),
    field("main_pane_size", number(20.0, 80.0), "The size of the main pane, in percent.")
        .with_default("60"),
    field("equalize_panes", Bool, "Equalize pane sizes when a pane opens or closes.")
        .with_default("true"),
    field("cmux_tui_binary", Text(NonEmpty), "The path of the cmux-tui executable."),
    field("viewer", Enum(&["tui", "mini"]), "Run OpenCode's own client in each pane, in place of omos's viewer."),
    field("agents", List(&Text(Plain)), "The agents that get a pane: names, `*` and `!name`."),
]).with_unsupported(&[
    UnsupportedKeys::obsolete(&["zellij_pane_mode"]),
]);

/// At least one minute, or 0 for no timeout.
pub(super) const OPTIONAL_TIMEOUT_MS: ValueType = ValueType::Number(NumberRange {
    min: 60_000.0,
    max: MAX_TIMER_MS,
    is_integer: true,
    allows_zero: true,
});

#[rustfmt::skip]
pub(crate) static BACKGROUND_JOBS: ObjectSchema = object(Ignore, &[
    field("mode", Enum(&["managed", "native", "off"]),
        "`managed` has every feature, `native` only `task_status` and `task_cancel`, and `off` none.")
        .with_default(r#""managed""#),
    field("enabled", Bool, "`false` is equivalent to setting `mode` to `off`.")
        .with_default("true"),
    field("maxSessionsPerAgent", integer(1.0, 10.0),
        "The maximum number of finished sessions per agent that are kept for reuse.")
        .with_default("2"),
    field("orchestratorWake", Object(&ORCHESTRATOR_WAKE),
        "When an idle orchestrator is woken, on v1.").with_default("{}"),
    field("wallClockTimeoutMs", OPTIONAL_TIMEOUT_MS,
        "The timeout of a background task, in milliseconds. 0 disables it.").with_default("0"),
    field("stopConfirmationMs", integer(1000.0, 60_000.0),
        "The timeout for a task to confirm that it stopped, in milliseconds.").with_default("5000"),
    field("concurrency", Object(&CONCURRENCY), "Limits on concurrent tasks.").with_default("{}"),
    field("sameProviderPolicy", Object(&map_of(&Enum(&["foreground"]))),
        "Providers whose tasks never run in the background.").with_default("{}"),
    field("childInputWake", Bool, "Wake the parent session when a child session requests input.")
        .with_default("true"),
    field("childInputWakeKinds", Object(&WAKE_KINDS),
        "The kinds of request that wake the parent session.")
        .with_default("{}").with_invalid_policy(UseDefault),
    field("waitForUserGuard", Bool, "Do not wait for user input while tasks are running.")
        .with_default("true"),
    field("pruneEvictedSessions", Bool, "Delete sessions that are evicted from the job list.")
        .with_default("false"),
]).with_unsupported(&[
    UnsupportedKeys::replaced(&["continueOnIdle"], "use `orchestratorWake.enabled`"),
    UnsupportedKeys::obsolete(&[
        "strategy", "maxRetainedSnapshots", "maxContextLines", "readContextMinLines",
        "readContextMaxFiles", "abortGraceMs", "boardInjection",
    ]),
    UnsupportedKeys::unreleased(&["queue"]),
]);

#[rustfmt::skip]
pub(crate) static ORCHESTRATOR_WAKE: ObjectSchema = object(Ignore, &[
    field("enabled", Bool, "Enable waking the orchestrator.").with_default("true"),
    field("intervalMs", integer(60_000.0, MAX_TIMER_MS),
        "The idle time between wake-ups, in milliseconds.").with_default("300000"),
    field("mode", Enum(&["auto", "todo", "children"]), "What counts as unfinished work.")
        .with_default(r#""auto""#),
    field("periodicWakeEnabled", Bool, "Wake the orchestrator periodically as well as on events.")
        .with_default("true"),
    field("wakeOnTerminalPublication", Bool, "Wake the orchestrator when a task ends.")
        .with_default("true"),
    field("publicationWakeMinIntervalMs", integer(1000.0, MAX_TIMER_MS),
        "The minimum interval between wake-ups for ended tasks, in milliseconds.")
        .with_default("30000"),
]);

const TASK_LIMIT: ValueType = integer(0.0, 1000.0);

#[rustfmt::skip]
pub(crate) static CONCURRENCY: ObjectSchema = object(Reject, &[
    field("defaultConcurrency", TASK_LIMIT, "The overall limit. 0 means unlimited.")
        .with_default("0"),
    field("providerConcurrency", Object(&map_of(&TASK_LIMIT)), "Limits by provider.")
        .with_default("{}"),
    field("modelConcurrency", Object(&map_of(&TASK_LIMIT)), "Limits by `provider/model`.")
        .with_default("{}"),
]);

#[rustfmt::skip]
pub(crate) static WAKE_KINDS: ObjectSchema = object(Ignore, &[
    field("permission", Bool, "Wake on permission requests.").with_default("false"),
    field("question", Bool, "Wake on questions.").with_default("true"),
]);

#[rustfmt::skip]
pub(crate) static WEBFETCH: ObjectSchema = object(Reject, &[
    field("enabled", Bool, "Replace OpenCode's own `webfetch` tool.")
        .with_default("true"),
]).with_unsupported(&[UnsupportedKeys::obsolete(&["model"])]);

#[rustfmt::skip]
pub(crate) static INTERVIEW: ObjectSchema = object(Ignore, &[
    field("enabled", Bool, "Enable interviews.").with_default("true"),
    field("maxQuestions", integer(1.0, 10.0), "The maximum number of questions per round.")
        .with_default("2"),
    field("outputFolder", Text(RelativePath), "The directory that interviews are saved in.")
        .with_default(r#""interview""#),
    field("autoOpenBrowser", Bool, "Open the interview in a browser.").with_default("true"),
    field("port", integer(0.0, 65_535.0), "The server's port. 0 selects a free port.")
        .with_default("0"),
    field("dashboard", Bool, "Serve all sessions from one page.").with_default("false"),
    field("printState", Bool, "Print the interview's state in the terminal.").with_default("false"),
]);

#[rustfmt::skip]
pub(super) static COMPANION: ObjectSchema = object(Ignore, &[
    field("enabled", Bool, "Show the companion.").with_default("false"),
    field("binaryPath", Text(NonEmpty), "The path of the companion's executable."),
    field("position", Enum(&["bottom-right", "bottom-left", "top-right", "top-left"]),
        "The corner of the screen that shows the companion.").with_default(r#""bottom-right""#),
    field("size", Enum(&["small", "medium", "large"]), "The companion's size.")
        .with_default(r#""medium""#),
    field("gifPack", Text(NonEmpty), "The set of animations.").with_default(r#""default""#),
    field("loopStyle", Enum(&["classic", "smooth"]), "How animations loop.")
        .with_default(r#""classic""#),
    field("speed", number(0.25, 4.0), "The playback speed of animations.").with_default("1"),
    field("debug", Bool, "Write a debug log.").with_default("false"),
]).with_unsupported(&[UnsupportedKeys::unreleased(&["hideWhenIdle"])]);
