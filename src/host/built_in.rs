//! The agents, commands and rules that OpenCode has before it reads any config.

use super::rule_tables::{PROTECT_ENV_FILES, RuleTable};
use super::{HOST_DEFAULT, Version};
use crate::permission::Rule;

/// OpenCode's built-in agents, each as `(name, mode, is_hidden)`.
pub(crate) const BUILT_IN_AGENTS: &[(&str, &str, bool)] = &[
    ("build", "primary", false),
    ("plan", "primary", false),
    ("general", "subagent", false),
    ("explore", "subagent", false),
    ("compaction", "primary", true),
    ("summary", "primary", true),
    ("title", "primary", true),
];

/// The built-in slash commands of any version. Only v2 has `goal` and `automation`.
pub(crate) const BUILT_IN_COMMANDS: &[&str] = &["init", "review", "goal", "automation"];

/// Whether `name` is a built-in agent whose mode is `primary`.
pub(crate) fn is_built_in_primary(name: &str) -> bool {
    BUILT_IN_AGENTS
        .iter()
        .any(|&(agent_name, mode, _)| agent_name == name && mode == "primary")
}

/// Returns the rules that `version` applies to every agent, before any other rule.
pub(crate) fn build_default_rules(version: Version) -> Vec<Rule> {
    build_rules(version.default_rule_tables())
}

/// Returns the rules that `version` adds for its built-in agent `agent_name`.
pub(crate) fn build_agent_default_rules(version: Version, agent_name: &str) -> Vec<Rule> {
    version
        .agent_rule_tables()
        .iter()
        .chain(version.release_agent_rule_tables())
        .filter(|row| row.agent_name == agent_name)
        .flat_map(|row| build_rules(row.tables))
        .collect()
}

/// Returns the rules that `version` appends after an agent's configured rules.
pub(super) fn build_final_rules(version: Version) -> Vec<Rule> {
    build_rules(version.final_rule_tables())
}

/// Returns the default rules for reading `.env` files, which all versions share.
pub(super) fn build_env_file_rules() -> Vec<Rule> {
    build_rules(&[PROTECT_ENV_FILES])
}

fn build_rules(tables: &[RuleTable]) -> Vec<Rule> {
    tables
        .iter()
        .copied()
        .flatten()
        .map(|&(action, pattern, effect)| Rule::new(action, pattern, effect, HOST_DEFAULT))
        .collect()
}
