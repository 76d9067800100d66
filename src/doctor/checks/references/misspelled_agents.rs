//! Checks for custom agents whose name is a misspelling of a built-in agent's.

use std::collections::HashMap;

use itertools::Itertools;

use crate::config::agents::{BUILT_IN_NAMES, is_built_in_name};
use crate::diagnostic::{Diagnostic, find_unique_suggestion};
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::host::{BUILT_IN_AGENTS, SourceFormat};
use crate::permission::{self, Effect};
use crate::syntax::Node;

declare_checks! {
    MISSPELT_AGENT = Warning "misspelt-agent",
        "A custom agent looks like a misspelled built-in one",
        "Any unknown name with a model becomes a new agent, and the intended agent keeps its old \
         settings. A similar name is accepted as deliberate if the entry has a prompt or a \
         description.";
}

/// An entry with one of these keys defines an agent of its own on purpose.
const DESCRIPTIVE_KEYS: &[&str] = &["prompt", "system", "orchestratorPrompt", "description"];
/// A suffix up to this length, as in `oracle-b`, marks a deliberate copy of an agent.
const MAX_COPY_SUFFIX_LENGTH: usize = 2;

pub(crate) fn check_misspelled_agents(context: &CheckContext, findings: &mut Findings) {
    let mut known_names = [BUILT_IN_NAMES, &["librarian"]].concat();
    check_team_entry_names(context, &known_names, findings);

    known_names.extend(BUILT_IN_AGENTS.iter().map(|(name, ..)| *name));
    check_host_entry_names(context, &known_names, findings);
}

fn check_team_entry_names(context: &CheckContext, known_names: &[&str], findings: &mut Findings) {
    let mut suggestions = HashMap::new();
    for entry in &context.team_entries {
        if is_built_in_name(entry.name) {
            continue;
        }
        let name = entry.name;
        let Some(suggestion) = *suggestions
            .entry(name)
            .or_insert_with(|| suggest_agent_name(name, known_names))
        else {
            continue;
        };

        let is_deliberate = is_described(entry.node)
            || context
                .find_merged_agent(name)
                .is_some_and(|agent| is_described(&agent.node))
            || context.resolution.prompt_files.contains_key(name)
            || is_described_in_host_files(context, name);
        if !is_deliberate || is_anagram(name, suggestion) {
            let is_fix_safe = entry.parent.get(suggestion).is_none() && has_only_denies(entry.node);
            findings.add_typo_if(
                is_fix_safe,
                report_misspelled_agent(name, entry.node, suggestion),
                name,
            );
        }
    }
}

fn check_host_entry_names(context: &CheckContext, known_names: &[&str], findings: &mut Findings) {
    for entry in &context.inventory.agent_entries {
        let name = entry.name;
        if entry.file.format != SourceFormat::Json
            || known_names.contains(&name)
            || is_described_in_host_files(context, name)
            || context.find_merged_agent(name).is_some()
        {
            continue;
        }
        if let Some(suggestion) = suggest_agent_name(name, known_names) {
            let is_fix_safe = !context.has_host_entry(suggestion) && has_only_denies(entry.raw);
            findings.add_typo_if(
                is_fix_safe,
                report_misspelled_agent(name, entry.raw, suggestion),
                name,
            );
        }
    }
}

fn report_misspelled_agent(name: &str, entry: &Node, suggestion: &str) -> Diagnostic {
    MISSPELT_AGENT
        .report_at(
            entry.key_origin(),
            format!("`{name}` is not a built-in agent"),
        )
        .with_consequence(format!("`{suggestion}` does not get these settings"))
        .with_suggestion(name, [suggestion], "")
}

/// Whether `entry` has a prompt or a description.
fn is_described(entry: &Node) -> bool {
    DESCRIPTIVE_KEYS.iter().any(|key| entry.get(key).is_some())
}

fn is_described_in_host_files(context: &CheckContext, name: &str) -> bool {
    context
        .iter_host_entries(name)
        .any(|entry| is_described(entry.raw))
}

/// Whether every rule of `entry` is a deny, so that moving it to another agent allows nothing.
fn has_only_denies(entry: &Node) -> bool {
    let rules = entry
        .get("permission")
        .map(permission::parse_rules)
        .unwrap_or_default();
    rules.iter().all(|rule| rule.effect == Effect::Deny)
}

/// Returns the one of `known_names` that `name` misspells. `fixer2` and `oracle-b` are not typos.
fn suggest_agent_name<'a>(name: &str, known_names: &[&'a str]) -> Option<&'a str> {
    let is_copy = name.contains(|character: char| character.is_ascii_digit())
        || name
            .rsplit_once(['-', '_'])
            .is_some_and(|(_, suffix)| suffix.len() <= MAX_COPY_SUFFIX_LENGTH);
    if is_copy {
        return None;
    }
    find_unique_suggestion(name, known_names.iter().copied())
}

fn is_anagram(left: &str, right: &str) -> bool {
    left.bytes().sorted().eq(right.bytes().sorted())
}
