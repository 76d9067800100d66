//! The table of differences between OpenCode versions.
//!
//! Other code queries a capability and does not compare versions.

use super::path_matching::{PATH_ACTIONS, PathMatching};
use super::rule_tables::{self, AgentRuleTables, RuleTable};
use super::version::Major;
use super::{Version, VersionNumber};

/// The two releases of v2 whose behavior is known. The release in which each difference between
/// them arrived is not.
const EARLY_V2: VersionNumber = VersionNumber::new(2, 2, 5);
const LATE_V2: VersionNumber = VersionNumber::new(2, 8, 1);

/// Defines one method of [`Version`] for each row. A row has one of two forms:
///
/// - `name: Type = v1, v2;`
/// - `name: Type = v1, v2 up to 2.2.5, v2 in between or with an unknown number, v2 from 2.8.1;`
///
/// In the second form, the third value is the one with which omos never reports a restriction
/// that may not be in force.
macro_rules! capabilities {
    ($(
        $(#[$doc:meta])*
        $name:ident: $value_type:ty = $v1:expr, $v2:expr $(, $uncertain:expr, $late:expr)?;
    )*) => {
        impl Version {
            $($(#[$doc])*
            pub(crate) fn $name(self) -> $value_type {
                match (self.major, self.number()) {
                    (Major::V1, _) => $v1,
                    $(
                        (Major::V2, Some(number)) if number >= LATE_V2 => $late,
                        (Major::V2, number) if number.is_none_or(|n| n > EARLY_V2) => $uncertain,
                    )?
                    (Major::V2, _) => $v2,
                }
            })*
        }
    };
}

/// The environment variable that holds a `permission` value instead of a whole config.
pub(super) const PERMISSION_VARIABLE: &str = "OPENCODE_PERMISSION";

/// A directory, or a sequence of directories, that holds agents, commands, skills and plugins.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ConfigDirKind {
    /// The user's directory, as [`honors_config_dir_override`] selects it.
    ///
    /// [`honors_config_dir_override`]: super::Version::honors_config_dir_override
    Global,
    /// `~/.opencode`.
    Home,
    /// `$OPENCODE_CONFIG_DIR`.
    Custom,
    /// Each project's `.opencode`, from the working directory upward.
    ProjectsNearestFirst,
    /// Each project's `.opencode`, down to the working directory.
    ProjectsNearestLast,
}

/// A set of permission actions.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ActionSet {
    All,
    Only(&'static [&'static str]),
}

impl ActionSet {
    pub(super) fn contains(self, action: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(actions) => actions.contains(&action),
        }
    }
}

// Models and providers.
capabilities! {
    /// Whether `opencode models` can print each model as JSON. Otherwise only its server has that.
    prints_model_details: bool = true, false;
    /// Whether it keeps the catalog in `models.json` of its cache directory up to date.
    caches_catalog_file: bool = true, false;
    /// Whether `auth.json` in its data directory has the logins. Otherwise its database has them.
    stores_logins_in_file: bool = true, false;
    /// Whether a model whose reasoning can be turned off always has variants for that. Otherwise
    /// they depend on the provider's package.
    derives_variants_from_toggle: bool = false, true;
}

// The process and its plugins.
capabilities! {
    /// The directory under `node_modules` that the npm package installs the binary in.
    npm_directory_name: &'static str = "opencode-ai", "@opencode";
    /// Whether an invalid config file stops OpenCode from starting. Otherwise it skips the file or
    /// the entry.
    stops_on_invalid_config: bool = true, false;
    /// The consequence, as a diagnostic states it, of a config file that does not parse.
    invalid_file_consequence: &'static str =
        "OpenCode v1 does not start",
        "OpenCode v2 skips this whole file";
    /// Whether a running OpenCode applies a changed config without a restart.
    reloads_config: bool = false, true;
    /// Whether it applies `policies`, and the `plugins` entries that start with `-`.
    has_policies: bool = false, true;
    /// Whether an `experimental.tool.auto` policy makes it prompt before an allowed call.
    lets_policies_force_prompt: bool = false, false, false, true;
    /// Whether it installs a plugin in `npm/SPECIFIER/TIMESTAMP` of its cache directory. Otherwise
    /// it uses `packages/SPECIFIER`.
    timestamps_cached_packages: bool = false, true;
    /// Whether `--model` accepts a `#variant` suffix.
    has_variant_in_model_flag: bool = false, true;
    /// Whether `OPENCODE_PURE` and `--pure` disable every plugin.
    has_pure_mode: bool = true, false;
    /// Whether sessions run in a shared background service unless `--standalone` is given.
    has_background_service: bool = false, true;
    /// Whether `opencode run --command` can start a slash command.
    has_command_flag: bool = true, false;
    /// Whether a plugin can turn an allowed call into a permission prompt.
    lets_plugins_ask: bool = false, true;
    /// Whether `grep` and `glob` say that their `path` does not exist.
    reports_missing_search_path: bool = false, true;
    /// Whether the TUI loads `plugins/*/tui.js` without an entry in `tui.json`.
    discovers_tui_plugins: bool = false, true;
    /// Whether background delegation needs a variable to be set when OpenCode starts.
    has_background_flag: bool = true, false;
    /// Whether a parent session is told that its background subagent was cancelled.
    reports_cancelled_subagents: bool = false, true;
    /// Whether `backgroundJobs.orchestratorWake` and `childInputWake` have an effect.
    supports_orchestrator_wake: bool = true, false;
    /// Whether a model that oh-my-opencode-slim 2.x sets overrides the one in an agent's entry.
    prefers_early_plugin_models: bool = false, false, false, true;
    /// Whether the TUI loads the agents and models before it sends the prompt of `--prompt`.
    /// Otherwise that prompt can go to OpenCode's own agent and its free model.
    loads_team_before_tui_prompt: bool = true, true, false, false;
    /// Whether it loads only the plugins that export `setup`.
    requires_plugin_setup_export: bool = false, true;
    /// Whether the oh-my-opencode-slim plugin lets some subagents delegate to the observer.
    lets_plugin_subagents_call_observer: bool = false, true;
    /// Whether it validates the settings that v2 removed, such as `server` and `logLevel`.
    validates_v1_only_settings: bool = true, false;
    /// Whether `opencode run` fails if `default_agent` is missing or a subagent. Otherwise sessions
    /// start with `build`.
    fails_on_invalid_default_agent: bool = true, false;
}

// Config discovery.
capabilities! {
    /// Whether `OPENCODE_CONFIG_DIR` replaces the default global directory. Otherwise it is an
    /// additional directory.
    honors_config_dir_override: bool = false, true;
    /// The files in the global directory that are read before `opencode.json`.
    legacy_global_file_names: &'static [&'static str] = &["config.json"], &[];
    /// Whether the global Markdown agents are read before `OPENCODE_CONFIG` and the projects'
    /// `opencode.json`. Otherwise they are read after them.
    reads_global_markdown_first: bool = false, true;
    /// The config directories, lowest precedence first.
    config_dir_order: &'static [ConfigDirKind] =
        &[
            ConfigDirKind::Global,
            ConfigDirKind::ProjectsNearestFirst,
            ConfigDirKind::Home,
            ConfigDirKind::Custom,
        ],
        &[ConfigDirKind::Global, ConfigDirKind::ProjectsNearestLast];
    /// Whether the search for project config stops at the Git root. Otherwise it continues to the
    /// root of the file system.
    stops_search_at_git_root: bool = true, false;
    /// The environment variables that disable project config. The first that is set decides.
    project_disable_variables: &'static [&'static str] =
        &["OPENCODE_DISABLE_PROJECT_CONFIG"],
        &["OPENCODE_CONFIG_PROJECT_DISABLE", "OPENCODE_DISABLE_PROJECT_CONFIG"];
    /// The environment variables that hold config as JSON, lowest precedence first.
    inline_config_variables: &'static [&'static str] =
        &["OPENCODE_CONFIG_CONTENT", PERMISSION_VARIABLE],
        &["OPENCODE_CONFIG_CONTENT"];
    /// Whether it reads Markdown agents, commands and skills from the managed config directory.
    reads_managed_definitions: bool = false, true;
    /// Whether a nearer project's `.opencode` directory overrides a more distant one's.
    prefers_nearest_dot_opencode: bool = false, true;
    /// Whether the value of `{env:NAME}` is inserted into the JSON text without escaping.
    inserts_variables_unescaped: bool = true, false;
    /// Whether it reads the user's Markdown agents and outer `.opencode` directories after a
    /// project's files.
    reads_outer_sources_after_project: bool = true, false;
    /// Whether it reads `config.json` in the user's config directory.
    reads_user_config_json: bool = true, false;
    /// Whether it reads the file of a `{file:path}` inside a `/* */` comment.
    expands_files_in_block_comments: bool = true, false;
}

// Agents and MCP servers.
capabilities! {
    /// Whether it reads the keys that v2 added: `agents`, `permissions` lists, `system`, and
    /// `model#variant`.
    reads_v2_syntax: bool = false, true;
    /// The top-level keys that hold agents, lowest precedence first.
    agent_section_keys: [&'static str; 3] =
        ["agents", "agent", "mode"],
        ["mode", "agent", "agents"];
    /// The `mode` of a custom agent that sets none.
    default_agent_mode: &'static str = "all", "primary";
    /// Whether it sends an agent's `options` and unknown keys to the provider without a plugin.
    sends_agent_options: bool = true, false;
    /// Whether an agent's `options` merge at every depth. Otherwise a later source replaces each
    /// top-level option that it sets.
    deep_merges_agent_options: bool = true, false;
    /// Whether an entry in a later source enables a disabled agent again, with none of its earlier
    /// fields. Otherwise only `disable: false` does, and the fields remain.
    reenables_disabled_agents: bool = false, true, true, false;
    /// Whether `model` and `variant` are one value, so that a later `model` clears an earlier
    /// `variant`.
    binds_variant_to_model: bool = false, true;
    /// Whether it ignores a `model` that has no `/`, or that has a `#` in v1 syntax.
    ignores_malformed_model_ids: bool = false, true;
    /// Whether a Markdown agent whose frontmatter does not parse has the whole file as its prompt.
    /// Otherwise the file is skipped.
    reads_invalid_frontmatter_as_prompt: bool = true, false;
    /// Whether a Markdown agent's frontmatter `name` overrides the name derived from its path.
    identifies_agents_by_frontmatter: bool = true, false, false, true;
    /// Whether a Markdown agent without a body keeps the prompt that an earlier source gives it.
    ignores_empty_agent_body: bool = false, false, false, true;
    /// Whether `{"disabled": true}` under `mcp.servers` disables a server of an earlier source.
    reads_mcp_disabling_entries: bool = false, false, false, true;
    /// Whether entries for one MCP server merge. Otherwise a later entry replaces an earlier one,
    /// and an entry without `type` is ignored.
    merges_mcp_entries: bool = true, false;
    /// Whether `"model": ""` unsets the model that an earlier source gives an agent.
    lets_empty_string_unset_model: bool = true, false;
    /// Whether a custom agent without a `mode` is primary only. Otherwise it is a subagent too.
    defaults_to_primary_mode: bool = false, true;
    /// Whether an agent's `name` field renames it, which can break delegation to it.
    renames_agent_by_name_field: bool = true, false;
    /// Whether it ignores an MCP server entry without a `type`, even one that only disables it.
    ignores_untyped_mcp_entries: bool = false, true;
    /// Whether an invalid MCP server entry that has `enabled` is read as only that flag.
    reads_invalid_mcp_entry_as_flag: bool = true, false;
}

// Permissions.
capabilities! {
    /// The actions that v2 renamed: running a shell command, and starting a subagent.
    renamed_actions: [&'static str; 2] = ["bash", "task"], ["shell", "subagent"];
    /// Whether the sources' `permission` values merge as maps, in which a key that is set again
    /// keeps its index. Otherwise every rule is appended.
    merges_permissions_as_maps: bool = true, false;
    /// Whether the top-level `tools` of all sources precede the top-level `permission` of any.
    /// Otherwise each source contributes both in turn.
    applies_all_tools_first: bool = true, false;
    /// The actions of [`crate::permission::PATTERNLESS_ACTIONS`] for which a map of patterns
    /// is nevertheless valid.
    patternless_actions_accepting_maps: &'static [&'static str] =
        &["codesearch"],
        &["codesearch", "webfetch", "todowrite"];
    /// Whether file permission patterns are relative to the Git root. Otherwise they are relative
    /// to the working directory inside the project, and absolute outside it.
    matches_paths_from_git_root: bool = true, false;
    /// The ways in which it may match paths. With more than one, the most permissive result counts.
    path_matching_modes: &'static [PathMatching] =
        &[PathMatching::Literal],
        &[PathMatching::Literal],
        &[PathMatching::Resolved, PathMatching::Literal],
        &[PathMatching::Resolved];
    /// The actions in whose patterns a leading `~` or `$HOME` expands to the home directory.
    home_expanding_actions: ActionSet =
        ActionSet::All,
        ActionSet::Only(PATH_ACTIONS);
    /// The rules that precede all others.
    default_rule_tables: &'static [RuleTable] = rule_tables::V1_DEFAULTS, rule_tables::V2_DEFAULTS;
    /// The additional rules of the built-in agents.
    agent_rule_tables: &'static [AgentRuleTables] = rule_tables::V1_AGENTS, rule_tables::V2_AGENTS;
    /// The rules of the built-in agents that differ between releases. They follow the others.
    release_agent_rule_tables: &'static [AgentRuleTables] =
        &[],
        &[rule_tables::DENY_GENERAL_DELEGATION],
        &[rule_tables::ALLOW_EXPLORE_SCRIPTS],
        &[rule_tables::ALLOW_EXPLORE_SCRIPTS, rule_tables::DENY_PLAN_API];
    /// The rules that follow an agent's configured rules.
    final_rule_tables: &'static [RuleTable] = &[], &[rule_tables::DENY_BROWSER], &[], &[];
    /// Whether an agent's entry in `opencode.json` replaces the rules that the plugin gives it.
    replaces_plugin_agent_rules: bool = true, false;
    /// Whether the top-level rules, and then the agent's own, follow those that a plugin gives it.
    appends_config_to_plugin_rules: bool = false, true;
}

// Commands and skills.
capabilities! {
    /// Whether a Markdown command's frontmatter `name` overrides the name derived from its path.
    identifies_commands_by_frontmatter: bool = true, false;
    /// Whether a skill is identified by its frontmatter `name`. Otherwise its directory or file
    /// name identifies it.
    identifies_skills_by_frontmatter: bool = true, false;
    /// The environment variables that stop it from reading skills in `.claude` and `.agents`.
    external_skill_disable_variables: &'static [&'static str] =
        &["OPENCODE_DISABLE_EXTERNAL_SKILLS"],
        &[];
    /// Whether it searches a skill's subdirectories for more skills.
    finds_nested_skills: bool = true, false;
    /// Whether a Markdown file directly in a skills directory is a skill.
    reads_single_file_skills: bool = false, true;
    /// The skills that are bundled with OpenCode.
    bundled_skill_names: &'static [&'static str] =
        &["customize-opencode"],
        &["browser", "opencode", "report"];
    /// Whether it varies between runs which of two skills with the same name loads.
    picks_duplicate_skill_arbitrarily: bool = true, false;
}

// Model requests.
capabilities! {
    /// How often it retries one model request before it gives up.
    max_request_retries: u64 = 5, 10;
    /// Whether each switch to a fallback model counts toward `max_request_retries`.
    counts_model_switch_as_retry: bool = false, true;
    /// Whether it knows which models reject sampling parameters, and omits them for those.
    omits_unsupported_sampling: bool = true, false;
    /// Whether a call with an unknown variant fails. Otherwise the variant is ignored.
    fails_on_unknown_variant: bool = false, true;
}
