//! Checks for rules that match no call, because OpenCode has no such action.

use indexmap::IndexMap;

use super::rules::{NOT_ENFORCED, could_loosen};
use crate::config::is_commented_out;
use crate::diagnostic::{Severity, find_unique_suggestion};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::has_wildcard;
use crate::doctor::typos::{has_same_version, may_be_distinct_name};
use crate::host::definitions::find_definition_dirs;
use crate::host::{ACTIONS, Version, canonicalize_action};
use crate::permission::{Rule, RuleIndex};
use crate::syntax::{Node, Span};
use crate::team::{BUILT_IN_SERVERS, build_tool_pattern};

declare_checks! {
    UNKNOWN_ACTION = Error "unknown-action" [Restriction],
        "A permission rule names an action that OpenCode never checks",
        "OpenCode accepts any name. v1 checks `edit` for every write and has neither `write` nor \
         `patch`, and it uses `bash` and `task` where v2 also accepts `shell` and `subagent`. \
         Names are case-sensitive. It is an error when a restriction is lost. An MCP server's \
         tools are `SERVER_*`, with `_` for a `.`, so neither the server's bare name nor \
         `mcp__SERVER__*` matches them. Other names, and those of scripts in `tools/`, are not \
         reported. `--fix` renames the action if that only tightens the rules.";
}

/// Real tools whose names resemble an action's, and the actions that v2 added.
const OTHER_ACTIONS: &[&str] = &[
    "batch",
    "todoread",
    "plan_enter",
    "plan_exit",
    "browser",
    "execute",
    "shell",
    "subagent",
];
/// Words that users write for an action, each with that action.
const ACTION_SYNONYMS: &[(&str, &str)] = &[
    ("fetch", "webfetch"),
    ("exec", "bash"),
    ("terminal", "bash"),
    ("todo", "todowrite"),
    ("delegate", "task"),
    ("agent", "task"),
    ("agents", "task"),
    ("subagents", "task"),
    ("sub_agent", "task"),
    ("sub-agent", "task"),
    ("subtask", "task"),
    ("command", "bash"),
    ("commands", "bash"),
    ("cmd", "bash"),
    ("sh", "bash"),
    ("run_command", "bash"),
    ("read_file", "read"),
    ("edit_file", "edit"),
    ("write_file", "edit"),
];
/// Names that the `tools` map accepts besides the actions.
const EDIT_TOOL_NAMES: [&str; 2] = ["write", "patch"];

/// Returns the rules from other sources that a block may override. It is called only when there is
/// a fix to validate.
pub(crate) type RuleLoader<'a> = &'a dyn Fn() -> Vec<Rule>;

/// Reports each unknown action among the `rules` of one block, which `index` indexes.
pub(crate) fn check_action_names(
    inventory: &HostInventory,
    rules: &[Rule],
    index: &RuleIndex,
    load_other_rules: RuleLoader,
    findings: &mut Findings,
) {
    let version = inventory.version;
    let mut rules_by_action = IndexMap::<&str, Vec<&Rule>>::new();
    for rule in rules {
        rules_by_action.entry(&rule.action).or_default().push(rule);
    }

    for (&name, action_rules) in &rules_by_action {
        let server_tools = suggest_server_tools(inventory, name);
        let Some(suggestion) = server_tools
            .as_deref()
            .or_else(|| suggest_action(version, name))
        else {
            continue;
        };
        let host_action = version.translate_action(suggestion);
        let is_redundant = action_rules
            .iter()
            .all(|rule| index.evaluate_call(host_action, &rule.pattern) == rule.effect);
        if is_redundant || is_deliberate_name(inventory, name) {
            continue;
        }
        let Some(pattern_span) = action_rules[0].origin.span() else {
            continue;
        };
        let key = find_action_key(pattern_span, name);

        let mut diagnostic = UNKNOWN_ACTION
            .report_at(&key, format!("OpenCode {version} has no action `{name}`"))
            .with_help(format!("write the rule under `{suggestion}`"));
        diagnostic.suggestion = Some(suggestion.to_owned());
        let loses_restriction = action_rules
            .iter()
            .any(|rule| rule.effect > index.evaluate_call(host_action, &rule.pattern));
        diagnostic = if loses_restriction {
            diagnostic.with_consequence(NOT_ENFORCED)
        } else {
            diagnostic
                .with_severity(Severity::Warning)
                .with_consequence("this rule has no effect")
        };

        let renamed_rules = rename_action(action_rules, suggestion);
        let is_fix_safe = !rules_by_action.contains_key(host_action)
            && !name.contains('(')
            && key.text().trim_matches(['"', '\'']) == name
            && !could_loosen(&renamed_rules, rules)
            && !could_loosen(&renamed_rules, &load_other_rules());
        findings.add_typo_if(is_fix_safe, diagnostic, name);
    }
}

fn rename_action(rules: &[&Rule], action: &str) -> Vec<Rule> {
    rules
        .iter()
        .map(|&rule| Rule {
            action: action.into(),
            ..rule.clone()
        })
        .collect()
}

/// Reports each misspelled name that the legacy `tools` map disables.
pub(crate) fn check_tool_names(inventory: &HostInventory, tools: &Node, findings: &mut Findings) {
    for (name, flag) in tools.entries() {
        if flag.as_bool() != Some(false) || is_known_action(name) || EDIT_TOOL_NAMES.contains(&name)
        {
            continue;
        }
        let Some(suggestion) = suggest_server_tools(inventory, name).or_else(|| suggest_tool(name))
        else {
            continue;
        };
        if is_deliberate_name(inventory, name) {
            continue;
        }

        let fix = match &flag.key_span {
            Some(key) if tools.get(&suggestion).is_none() => {
                Fix::replace_word(key, name, &suggestion)
            }
            _ => None,
        };
        let diagnostic = UNKNOWN_ACTION
            .report_at(flag.key_origin(), format!("OpenCode has no tool `{name}`"))
            .with_consequence("the tool stays enabled")
            .with_help(format!("did you mean `{suggestion}`?"));
        findings.add_with_fixes(diagnostic, fix);
    }
}

fn is_known_action(name: &str) -> bool {
    ACTIONS.contains(&name) || OTHER_ACTIONS.contains(&name)
}

/// Returns the built-in tool of which `name` is a misspelling.
fn suggest_tool(name: &str) -> Option<String> {
    if name.contains('*') {
        return None;
    }
    let tool_names = ACTIONS.iter().copied().chain(EDIT_TOOL_NAMES);
    find_synonym_action(name)
        .or_else(|| find_unique_suggestion(name, tool_names))
        .map(str::to_owned)
}

/// Returns the action that `name` stands for, if `version` does not know it under that name.
fn suggest_action(version: Version, name: &str) -> Option<&str> {
    let canonical_name = canonicalize_action(name);
    if canonical_name != name {
        return (!version.reads_v2_syntax()).then_some(canonical_name);
    }
    if is_known_action(name) {
        return None;
    }

    // Other tools put the pattern after the action, as in `Bash(git *)`.
    let bare_name = name.split('(').next().unwrap_or(name);
    let lowercase_name = bare_name.to_lowercase();
    if let Some(action) = ACTIONS
        .iter()
        .find(|action| **action == canonicalize_action(&lowercase_name))
    {
        return Some(action);
    }
    if let Some(action) = find_synonym_action(&lowercase_name) {
        return Some(action);
    }
    if bare_name.contains('*') {
        return None;
    }
    find_unique_suggestion(bare_name, ACTIONS.iter().copied()).or_else(|| {
        find_unique_suggestion(bare_name, ["shell", "subagent"]).map(canonicalize_action)
    })
}

/// Returns the action for which `name` is one of [`ACTION_SYNONYMS`].
fn find_synonym_action(name: &str) -> Option<&'static str> {
    let (_, action) = ACTION_SYNONYMS
        .iter()
        .find(|(synonym, _)| *synonym == name)?;
    Some(action)
}

/// Returns the pattern for the tools of a declared MCP server, if `name` is that server's bare
/// name, another tool's syntax for its tools, or a misspelling of the pattern.
fn suggest_server_tools(inventory: &HostInventory, name: &str) -> Option<String> {
    if is_known_action(name) {
        return None;
    }
    let declared_servers = inventory
        .host
        .files
        .iter()
        .flat_map(|file| file.mcp_entries());
    let servers: Vec<_> = declared_servers
        .map(|(server, _)| server)
        .chain(BUILT_IN_SERVERS)
        .collect();

    let suggestion = servers
        .iter()
        .find_map(|server| convert_server_tool_name(name, server))
        .or_else(|| correct_server_pattern(name, &servers))?;
    // One server's name may be a prefix of another's.
    let is_valid = servers
        .iter()
        .any(|server| name.starts_with(build_tool_pattern(server).trim_end_matches('*')));
    (!is_valid).then_some(suggestion)
}

/// Converts `name` to OpenCode's syntax if it refers to `server`, as `mcp__SERVER__TOOL` does.
fn convert_server_tool_name(name: &str, server: &str) -> Option<String> {
    let suffix = name
        .strip_prefix("mcp__")
        .unwrap_or(name)
        .strip_prefix(server)?;
    let tool = if suffix.is_empty() {
        "*"
    } else {
        suffix
            .strip_prefix("__")
            .or(suffix.strip_prefix(['_', '.', ':', '/']))?
    };
    Some(build_tool_pattern(server).replace('*', tool))
}

/// Returns the corrected pattern if `name` is `SERVER_*` with a misspelling of one of `servers`.
fn correct_server_pattern(name: &str, servers: &[&str]) -> Option<String> {
    let prefix = name.strip_suffix("_*")?;
    if has_wildcard(prefix) {
        return None;
    }
    let server = find_unique_suggestion(prefix, servers.iter().copied())?;
    let is_typo = has_same_version(prefix, server)
        && !may_be_distinct_name(prefix, server)
        && !server.contains(prefix);
    is_typo.then(|| build_tool_pattern(server))
}

/// Whether `name` is commented out, or is a custom tool: a script in a `tools` directory.
fn is_deliberate_name(inventory: &HostInventory, name: &str) -> bool {
    let files = inventory.files;
    let mut tool_directories = inventory
        .config_directories
        .iter()
        .flat_map(|directory| find_definition_dirs(files, directory, "tool"));
    is_commented_out(name)
        || tool_directories.any(|directory| {
            files
                .list_directory(&directory)
                .iter()
                .any(|script| script.path.file_stem().is_some_and(|stem| stem == name))
        })
}

/// Returns the span of the last key `action` up to `pattern_span`, which is all that a rule
/// records. Falls back to `pattern_span`.
fn find_action_key(pattern_span: &Span, action: &str) -> Span {
    let text = &pattern_span.source.text;
    for (start, _) in text[..pattern_span.end].rmatch_indices(action) {
        let end = start + action.len();
        if text[..start].ends_with(['"', '\'', ' ', '{'])
            && text[end..]
                .trim_start_matches(['"', '\'', ' '])
                .starts_with(':')
        {
            return pattern_span.source.create_span(start..end);
        }
    }
    pattern_span.clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn v2_action_name_is_corrected_only_for_v1() {
        assert_eq!(suggest_action(Version::V1, "shell"), Some("bash"));
        assert_eq!(suggest_action(Version::V2, "shell"), None);
    }
}
