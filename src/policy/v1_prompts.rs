//! The `ask` rules with which v1 makes the guard's prompts, and the calls that they match.

use std::path::Path;

use super::evaluator::Evaluator;
use crate::guard;
use crate::permission::{self, Effect, Rule};
use crate::syntax::Origin;

/// The path suffixes of the files that set the agents' permissions.
const CONFIG_SUFFIXES: &[&str] = &[
    "opencode.json",
    "opencode.jsonc",
    "opencode/config.json",
    "oh-my-opencode-slim.json",
    "oh-my-opencode-slim.jsonc",
    "opencode/agent/*.md",
    "opencode/agents/*.md",
    "opencode/plugin/*",
    "opencode/plugins/*",
];

const PUSH_COMMAND: &str = "git push";
/// The common flags of a force push. A line with another form is refused.
const PUSH_FLAGS: [&str; 3] = ["--force", "-f", "--delete"];

/// Whether the `ask` rules of [`add_config_edit_prompts`] match `path`.
pub(super) fn has_edit_prompt(path: &Path) -> bool {
    let path = path.to_string_lossy();
    CONFIG_SUFFIXES
        .iter()
        .any(|suffix| permission::matches_pattern(&format!("*{suffix}"), &path))
}

/// Returns the `edit` rules of `rules`, with each `allow` followed by an `ask` for the config files
/// that it covers. Returns `None` if no `allow` covers one.
pub(super) fn add_config_edit_prompts(rules: &[Rule]) -> Option<Vec<Rule>> {
    add_prompts(rules, "edit", |pattern| {
        let Some((prefix, rule_suffix)) = pattern.rsplit_once('*') else {
            return Vec::new();
        };
        CONFIG_SUFFIXES
            .iter()
            .filter(|suffix| suffix.ends_with(rule_suffix))
            .map(|suffix| format!("{prefix}*{suffix}"))
            .collect()
    })
}

/// Returns the rules with which v1 asks about every call that the classifier may judge. The bridge
/// answers for those that it allows.
pub(super) fn build_classifier_rules() -> Vec<Rule> {
    ["bash", "webfetch"]
        .map(|action| Rule::new(action, "*", Effect::Ask, Origin::DEFAULT))
        .into()
}

/// Returns those of [`PUSH_FLAGS`] for which `guard.commands.allow` makes no exception.
pub(super) fn list_prompted_push_flags(evaluator: &Evaluator) -> Vec<&'static str> {
    let patterns = &evaluator.guard_config().commands.allow;
    let is_allowed = |flag: &str| {
        patterns
            .iter()
            .any(|pattern| pattern.contains("push") && pattern.split(' ').any(|word| word == flag))
    };
    PUSH_FLAGS
        .into_iter()
        .filter(|flag| !is_allowed(flag))
        .collect()
}

/// Whether the `ask` rules of [`add_force_push_prompts`] match a command of `line`.
pub(super) fn has_push_prompt(line: &str, flags: &[&str]) -> bool {
    let commands = guard::split_host_commands(line).unwrap_or_default();
    build_push_patterns(PUSH_COMMAND, flags)
        .iter()
        .any(|pattern| {
            commands
                .iter()
                .any(|command| permission::matches_pattern(pattern, command))
        })
}

/// Returns the `bash` rules of `rules`, with each `allow` followed by an `ask` for the pushes with
/// one of `flags` that it covers. Returns `None` if no `allow` covers one.
pub(super) fn add_force_push_prompts(rules: &[Rule], flags: &[&str]) -> Option<Vec<Rule>> {
    add_prompts(rules, "bash", |pattern| {
        if permission::covers_pattern(pattern, "git push *") {
            return build_push_patterns(PUSH_COMMAND, flags);
        }
        match pattern.strip_suffix(" *") {
            Some(prefix) if prefix.starts_with(PUSH_COMMAND) => build_push_patterns(prefix, flags),
            _ => Vec::new(),
        }
    })
}

fn build_push_patterns(prefix: &str, flags: &[&str]) -> Vec<String> {
    flags
        .iter()
        .flat_map(|flag| [format!("{prefix} {flag} *"), format!("{prefix} * {flag} *")])
        .collect()
}

/// Returns the effective rules of `rules` for `action`, with each `allow` followed by an `ask` for
/// each pattern that `list_prompted_patterns` derives from its own. Returns `None` if there is none.
fn add_prompts(
    rules: &[Rule],
    action: &str,
    list_prompted_patterns: impl Fn(&str) -> Vec<String>,
) -> Option<Vec<Rule>> {
    let action_rules = permission::restrict_to_action(rules, action);
    let live_rules = permission::find_effective_rules(&action_rules);

    let mut amended_rules = Vec::new();
    for &rule in &live_rules {
        amended_rules.push(rule.clone());
        if rule.effect == Effect::Allow {
            for pattern in list_prompted_patterns(&rule.pattern) {
                amended_rules.push(Rule::new(
                    action,
                    &pattern,
                    Effect::Ask,
                    rule.origin.clone(),
                ));
            }
        }
    }
    (amended_rules.len() > live_rules.len()).then_some(amended_rules)
}
