//! How each release of the plugin differs from the other tables, which describe native mode.
//!
//! For one key, the first row that drops, deprecates, skips or refuses its value decides.

use super::agents::{ACP_AGENT, AGENT, COUNCIL_PRESET, MODEL, STRUCTURED_PRESET};
use super::features::{
    BACKGROUND_JOBS, FALLBACK, INTERVIEW, MULTIPLEXER, ORCHESTRATOR_WAKE, WEBFETCH,
};
use super::plugin::PLUGIN;
use super::release_rules::Handling::{
    Deprecate, Drop, ReadAs, Refuse, SkipFile, SkipFileIfInvalid,
};
use super::release_rules::ValueFilter::{Items, ItemsMatching, Matching, OneOf};
use super::release_rules::{ReleaseRule, is_one_of, rule};
use super::scalar::StringFormat;
use super::types::ValueType::{Bool, Enum, Object};
use super::types::{ObjectSchema, integer};
use crate::plugin::Loader;
use crate::plugin::release::{ALL_RELEASES, before, since};
use crate::syntax::Node;

/// Keys and values that a release added.
#[rustfmt::skip]
static ADDITIONS: &[ReleaseRule] = &[
    rule(before(2, 2, 25), Drop, &MULTIPLEXER, &["type"]).when(OneOf(&["cmux-tui"])),
    rule(before(2, 2, 25), Drop, &MULTIPLEXER, &["cmux_tui_binary"]),
    rule(before(2, 2, 25), Drop, &BACKGROUND_JOBS, &["childInputWake"]),
    rule(before(3, 0, 0), SkipFile, &STRUCTURED_PRESET, &["marketplace"]),
    rule(before(3, 0, 2), Drop, &PLUGIN, &["disabled_hooks", "disabled_commands"]),
    rule(before(3, 0, 2), SkipFile, &FALLBACK, &["continuationPolicy"]),
    rule(before(3, 0, 3), Drop, &MULTIPLEXER, &["viewer"]),
    rule(before(3, 0, 3), Drop, &BACKGROUND_JOBS, &["pruneEvictedSessions"]),
    rule(before(3, 0, 3), Drop, &ORCHESTRATOR_WAKE, &["periodicWakeEnabled"]),
    rule(before(3, 0, 3), Drop, &PLUGIN, &["disabled_hooks"]).when(Items(&[
        "chat-headers", "cache-monitor", "json-error-recovery", "tool-loop-guard",
        "search-path-guard", "absolute-path-rescue", "apply-patch", "council-inject",
    ])),
    rule(before(3, 0, 4), Drop, &PLUGIN, &["routingBlock"]),
    rule(before(3, 0, 4), Drop, &PLUGIN, &["disabled_hooks"]).when(Items(&["deepwork-goal"])),
    rule(before(3, 0, 4), Drop, &PLUGIN, &["disabled_commands"]).when(Items(&["implement"])),
    rule(before(3, 0, 4), Drop, &INTERVIEW, &["printState"]),
    rule(before(3, 0, 5), Drop, &MULTIPLEXER, &["type"]).when(OneOf(&["wezterm"])),
    rule(before(3, 0, 5), Drop, &BACKGROUND_JOBS, &["childInputWakeKinds"]),
    rule(before(3, 0, 7), Drop, &PLUGIN, &["tui", "sidebar", "liveConfigRefresh", "marketplace"]),
    rule(before(3, 0, 7), Drop, &PLUGIN, &["disabled_hooks"]).when(Items(&["auto-update-checker"])),
    rule(before(3, 0, 7), Drop, &PLUGIN, &["disabled_commands"])
        .when(Items(&["preset", "killall", "subagent"])),
    rule(before(3, 0, 7), Drop, &INTERVIEW, &["enabled"]),
    rule(before(3, 0, 7), Drop, &MULTIPLEXER, &["equalize_panes"]),
    rule(before(3, 0, 7), Drop, &MULTIPLEXER, &["type"]).when(OneOf(&["orca"])),
    rule(before(3, 0, 7), Drop, &BACKGROUND_JOBS, &["mode", "enabled"]),
    rule(before(3, 0, 7), SkipFile, &AGENT, &["primary", "subagents"]),
    rule(before(3, 0, 8), Drop, &PLUGIN, &[
        "sessionPresetRouting", "replaceBuiltinSubagents", "sidebarShowHiddenAgents",
        "questionTimeoutMs",
    ]),
    rule(before(3, 0, 8), Drop, &MULTIPLEXER, &["agents"]),
    rule(before(3, 0, 9), Drop, &PLUGIN, &["freshForIndependentWork", "autoinvoke_skills"]),
    rule(before(3, 0, 9), SkipFile, &PLUGIN, &["sidebar"]).when(Matching(Node::is_object)),
    rule(before(3, 0, 9), Drop, &MULTIPLEXER, &["type"]).when(OneOf(&["rex"])),
    rule(before(3, 0, 9), SkipFile, &ACP_AGENT, &["orchestratorPrompt"]).when(Matching(is_false)),
    rule(before(3, 0, 10), SkipFile, &FALLBACK, &["reprobe"]),
];

/// Keys and values that a release removed, and that native mode keeps.
#[rustfmt::skip]
static REMOVALS: &[ReleaseRule] = &[
    rule(since(3, 0, 6).before(3, 0, 7), SkipFile, &WEBFETCH, &["model"]).removable(),
    rule(since(3, 0, 7), Drop, &PLUGIN, &["disabled_hooks"])
        .when(Items(&["deepwork-guard"])).removable(),
    rule(since(3, 0, 7), Drop, &PLUGIN, &["disabled_commands"]).when(Items(&["loop"])).removable(),
    rule(since(3, 0, 7), Deprecate("only `false` has an effect"), &BACKGROUND_JOBS, &["enabled"])
        .with_help("set `backgroundJobs.mode` instead; `off` disables background jobs"),
    rule(since(3, 0, 8), Refuse, &PLUGIN, &["routingBlock"]).removable(),
    rule(since(3, 0, 8), Drop, &PLUGIN, &["webfetch"])
        .with_help("delete it; to disable the tool, list `webfetch` in `disabled_tools`"),
    rule(since(3, 0, 8), Drop, &PLUGIN, &["disabled_hooks"])
        .when(Items(&["auto-update-checker", "json-error-recovery"])).removable(),
    rule(since(3, 0, 8), Refuse, &AGENT, &["subagents"]).when(Matching(is_list))
        .with_help("write rules for the `subagent` action in `agents.NAME.permissions` of \
                    opencode.json"),
    rule(since(3, 0, 8), SkipFile, &AGENT, &["subagents"]).with_help("delete it"),
    rule(since(3, 0, 8), Drop, &AGENT, &["primary"])
        .with_help("define a primary agent in opencode.json"),
    rule(since(3, 0, 8), Refuse, &FALLBACK, &["initialRetryDelayMs", "continuationPolicy"])
        .removable(),
    rule(since(3, 0, 8), Deprecate("it is read as `native`"), &BACKGROUND_JOBS, &["mode"])
        .when(OneOf(&["managed"])).with_help("write `native`"),
    rule(since(3, 0, 8), Refuse, &BACKGROUND_JOBS, &["mode"])
        .when(Matching(is_unknown_job_mode)).with_help("write `native` or `off`"),
    rule(since(3, 0, 8), Refuse, &BACKGROUND_JOBS, &["wallClockTimeoutMs", "concurrency"])
        .when(Matching(has_positive_number))
        .with_help("delete it; this release cannot limit background tasks"),
    rule(since(3, 0, 8), Drop, &BACKGROUND_JOBS, &[
        "maxSessionsPerAgent", "orchestratorWake", "continueOnIdle", "wallClockTimeoutMs",
        "stopConfirmationMs", "concurrency", "sameProviderPolicy", "childInputWake",
        "childInputWakeKinds", "waitForUserGuard", "pruneEvictedSessions",
    ]).removable(),
    rule(since(3, 0, 10), Refuse, &AGENT, &["permission"])
        .with_help("move the rules to `agents.NAME.permissions` in opencode.json"),
    rule(since(3, 0, 10), Drop, &PLUGIN, &["disabled_mcps"])
        .with_help("the servers are enabled again; deny `mcp.use` in `policies` of opencode.json"),
    rule(since(3, 0, 10), Drop, &PLUGIN, &["disabled_skills"])
        .with_help("the skills are enabled again; deny `skill.use` in `policies` of opencode.json"),
    rule(since(3, 0, 10).before(3, 0, 11), Drop, &AGENT, &[
        "skills", "skills_add", "skills_remove", "skills_include_local", "mcps",
    ]).with_help("upgrade to 3.0.11, which reads it again"),
];

/// Keys and values that only older releases read. Native mode reports and ignores them.
#[rustfmt::skip]
static LEGACY_KEYS: &[ReleaseRule] = &[
    rule(before(2, 2, 25), ReadAs(Enum(&["cmux"])), &MULTIPLEXER, &["type"]).when(OneOf(&["cmux"])),
    rule(before(3, 0, 5), ReadAs(Enum(&["latest", "checkpoint-compatible"])),
        &BACKGROUND_JOBS, &["strategy"]),
    rule(before(3, 0, 5), ReadAs(integer(0.0, 500_000.0)), &BACKGROUND_JOBS, &["maxContextLines"]),
    rule(before(3, 0, 5), ReadAs(integer(0.0, 1000.0)), &BACKGROUND_JOBS, &["readContextMinLines"]),
    rule(before(3, 0, 5), ReadAs(integer(0.0, 50.0)), &BACKGROUND_JOBS, &["readContextMaxFiles"]),
    rule(before(3, 0, 5), ReadAs(integer(1.0, 100.0)), &BACKGROUND_JOBS, &["maxRetainedSnapshots"]),
    rule(before(3, 0, 5), ReadAs(Object(&COUNCIL_PRESET)), &COUNCIL_PRESET, &["councillors"]),
    rule(since(3, 0, 0).before(3, 0, 6), ReadAs(Bool), &BACKGROUND_JOBS, &["boardInjection"]),
    rule(before(3, 0, 6), ReadAs(MODEL), &WEBFETCH, &["model"]),
    rule(before(3, 0, 7), ReadAs(integer(1000.0, 60_000.0)), &BACKGROUND_JOBS, &["abortGraceMs"]),
    rule(since(3, 0, 2).before(3, 0, 7), ReadAs(Enum(&["enforce", "shadow"])),
        &PLUGIN, &["deepworkGuardMode"]),
];

/// Values that releases validate differently from native mode.
#[rustfmt::skip]
static VALIDATION: &[ReleaseRule] = &[
    rule(ALL_RELEASES, SkipFile, &STRUCTURED_PRESET, &["agents"]).when(Matching(is_agent_entry_too))
        .with_help("it is also valid as an agent named `agents`; add an agent, or delete the key"),
    rule(before(3, 0, 0), SkipFileIfInvalid, &PLUGIN, &["backgroundJobs"]),
    rule(since(3, 0, 8), SkipFileIfInvalid, &PLUGIN, &[
        "sessionPresetRouting", "replaceBuiltinSubagents", "sidebarShowHiddenAgents",
        "questionTimeoutMs", "freshForIndependentWork", "autoinvoke_skills",
    ]),
    rule(since(3, 0, 10), Drop, &AGENT, &["model"]).when(Matching(is_empty_list))
        .with_help("list at least one model, or delete it"),
    rule(since(3, 0, 10), Drop, &AGENT, &["model"]).when(ItemsMatching(lacks_provider))
        .with_help("write it as `provider/model`"),
];

impl ObjectSchema {
    /// Returns the rules that `loader` applies to `key` in an object with this schema, in order.
    pub(crate) fn list_release_rules(
        &self,
        loader: Loader,
        key: &str,
    ) -> Vec<&'static ReleaseRule> {
        if loader == Loader::Native {
            return Vec::new();
        }
        [ADDITIONS, REMOVALS, LEGACY_KEYS, VALIDATION]
            .into_iter()
            .flatten()
            .filter(|rule| rule.has_key(self, key) && loader.is_in(rule.releases))
            .collect()
    }

    /// Whether `loader` reads the field `key` of this schema.
    pub(crate) fn is_field_supported(&self, loader: Loader, key: &str) -> bool {
        let rules = self.list_release_rules(loader, key);
        !rules.into_iter().any(ReleaseRule::removes_keys)
    }
}

/// Whether native mode or a known release reads the key at `path` of the plugin's config.
pub(crate) fn is_read_by_some_release(path: &[String]) -> bool {
    let root = Object(&PLUGIN);
    if root.find_type_at(path).is_some() {
        return true;
    }
    let Some((key, parent_path)) = path.split_last() else {
        return false;
    };
    let parent = root
        .find_type_at(parent_path)
        .and_then(|parent| parent.as_object_schema());
    parent.is_some_and(|parent| LEGACY_KEYS.iter().any(|rule| rule.has_key(parent, key)))
}

fn is_false(value: &Node) -> bool {
    value.as_bool() == Some(false)
}

fn is_list(value: &Node) -> bool {
    value.as_array().is_some()
}

fn is_empty_list(value: &Node) -> bool {
    value.as_array().is_some_and(<[Node]>::is_empty)
}

fn is_unknown_job_mode(value: &Node) -> bool {
    !is_one_of(value, &["native", "off", "managed"])
}

/// Whether `value` is a number above 0, or an object that contains one at any depth.
fn has_positive_number(value: &Node) -> bool {
    value.as_f64().is_some_and(|number| number > 0.0)
        || value.entries().any(|(_, child)| has_positive_number(child))
}

/// Whether the map `agents` would also be valid as the entry of one agent.
fn is_agent_entry_too(agents: &Node) -> bool {
    agents.is_object() && agents.entries().all(|(name, _)| name == "options")
}

/// Whether the ID of `entry`, an item of a model chain, is not `provider/model`.
fn lacks_provider(entry: &Node) -> bool {
    let id = entry.get("id").unwrap_or(entry).as_str();
    id.is_some_and(|id| !StringFormat::ModelId.accepts(id))
}
