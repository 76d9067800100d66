//! Converts an agent's lists of Claude Code tools to permission rules.
//!
//! A list becomes a deny for everything that it omits. An `allow` for what it has would override
//! the user's top-level rules, including those that they add later.

use crate::host::ACTIONS;
use crate::permission::{Effect, Rule};
use crate::syntax::{Node, Origin};

/// The OpenCode actions that each Claude Code tool grants, by the tool's lowercase name.
const TOOL_ACTIONS: &[(&str, &[&str])] = &[
    ("read", &["read"]),
    ("write", &["edit"]),
    ("edit", &["edit"]),
    ("multiedit", &["edit"]),
    ("glob", &["glob", "list"]),
    ("ls", &["list"]),
    ("grep", &["grep"]),
    ("bash", &["bash"]),
    ("webfetch", &["webfetch"]),
    ("websearch", &["websearch"]),
    ("task", &["task"]),
    ("agent", &["task"]),
    ("skill", &["skill"]),
    ("lsp", &["lsp"]),
    ("todowrite", &["todowrite"]),
    ("taskcreate", &["todowrite"]),
    ("askuserquestion", &["question"]),
];
/// Matches the tools of every MCP server, and most of the tools that Claude Code lacks.
const QUALIFIED_ACTIONS: &str = "*_*";
/// The tools of OpenCode v2 that neither [`ACTIONS`] nor [`QUALIFIED_ACTIONS`] covers.
const OTHER_ACTIONS: &[&str] = &["browser", "classify", "handoff"];
const MCP_PREFIX: &str = "mcp__";

/// One item of a list, such as `Read` or `Bash(git diff:*)`.
struct Tool {
    /// The OpenCode actions that correspond to the tool.
    actions: Vec<String>,
    /// The pattern in parentheses, with a shell prefix in OpenCode's syntax.
    pattern: Option<String>,
}

impl Tool {
    fn parse(text: &str) -> Self {
        let (name, pattern) = match text.split_once('(') {
            Some((name, rest)) => {
                let pattern = rest.strip_suffix(')').unwrap_or(rest);
                (name.trim(), Some(pattern.replace(":*", " *")))
            }
            None => (text, None),
        };
        let actions = if let Some(qualified_name) = name.strip_prefix(MCP_PREFIX) {
            let (server, tool) = qualified_name
                .split_once("__")
                .unwrap_or((qualified_name, "*"));
            vec![format!("{server}_{tool}")]
        } else {
            TOOL_ACTIONS
                .iter()
                .filter(|(known_name, _)| name.eq_ignore_ascii_case(known_name))
                .flat_map(|(_, actions)| actions.iter().map(|action| action.to_string()))
                .collect()
        };
        Self {
            actions,
            pattern: pattern.filter(|pattern| pattern != "*"),
        }
    }

    /// Returns the OpenCode pattern of `action` that matches exactly the tool's scope, if there is one.
    fn convert_scope(&self, action: &str) -> Option<String> {
        let pattern = self.pattern.as_deref()?;
        match action {
            "bash" | "task" | "skill" => Some(pattern.to_owned()),
            "read" | "edit" => convert_path_pattern(pattern),
            _ => None,
        }
    }

    fn grants(&self, action: &str) -> bool {
        self.actions.iter().any(|own_action| own_action == action)
    }
}

/// Returns the rules that limit an agent to the tools in `list`. A tool with a pattern, and one of an
/// MCP server, needs an exception to a deny, which is an `ask`.
pub(super) fn convert_allowed_tools(list: &Node) -> Vec<Rule> {
    let names = split_tool_list(list);
    if names.iter().any(|name| name == "*") {
        return Vec::new();
    }
    let tools: Vec<_> = names.iter().map(|name| Tool::parse(name)).collect();

    let mut rules = Vec::new();
    for action in ACTIONS.iter().chain(OTHER_ACTIONS) {
        let granting_tools: Vec<_> = tools.iter().filter(|tool| tool.grants(action)).collect();
        if action.contains('_') || granting_tools.iter().any(|tool| tool.pattern.is_none()) {
            continue;
        }
        rules.push(build_rule(action, "*", Effect::Deny));
        for pattern in granting_tools
            .iter()
            .filter_map(|tool| tool.convert_scope(action))
        {
            rules.push(build_rule(action, &pattern, Effect::Ask));
        }
    }

    rules.push(build_rule(QUALIFIED_ACTIONS, "*", Effect::Deny));
    for action in tools.iter().flat_map(|tool| &tool.actions) {
        if action.contains('_') && !action.starts_with('*') {
            rules.push(build_rule(action, "*", Effect::Ask));
        }
    }
    rules
}

/// Returns the rules that deny the tools in `list`. A scope that has no exact form denies the
/// whole tool.
pub(super) fn convert_disallowed_tools(list: &Node) -> Vec<Rule> {
    let mut rules = Vec::new();
    for tool in split_tool_list(list).iter().map(|name| Tool::parse(name)) {
        for action in &tool.actions {
            let pattern = tool.convert_scope(action);
            rules.push(build_rule(
                action,
                pattern.as_deref().unwrap_or("*"),
                Effect::Deny,
            ));
            // OpenCode can match a path from the Git root, or by its absolute form.
            if let Some(pattern) = pattern.filter(|_| matches!(action.as_str(), "read" | "edit")) {
                rules.push(build_rule(action, &format!("*/{pattern}"), Effect::Deny));
            }
        }
    }
    rules
}

/// Returns the items of `list` that have a scope which OpenCode's rules cannot express.
pub(super) fn list_inexact_tools(list: &Node) -> Vec<String> {
    let mut names = split_tool_list(list);
    names.retain(|name| {
        let tool = Tool::parse(name);
        tool.pattern.is_some()
            && tool
                .actions
                .iter()
                .any(|action| tool.convert_scope(action).is_none())
    });
    names
}

/// Converts `pattern` if it is one file or one whole directory of the project. Any other wildcard has
/// no exact form, because OpenCode's `*` also matches `/`.
fn convert_path_pattern(pattern: &str) -> Option<String> {
    let path = pattern
        .strip_prefix("./")
        .or(pattern.strip_prefix('/'))
        .unwrap_or(pattern);
    let (literal_path, suffix) = match path.strip_suffix("/**") {
        Some(directory) => (directory, "/*"),
        None => (path, ""),
    };
    let is_literal = !literal_path.contains(['*', '?', '[', '{', '~', '\\'])
        && literal_path
            .split('/')
            .all(|name| !matches!(name, "" | "." | ".."));
    is_literal.then(|| format!("{literal_path}{suffix}"))
}

pub(super) fn build_rule(action: &str, pattern: &str, effect: Effect) -> Rule {
    Rule::new(action, pattern, effect, Origin::DEFAULT)
}

/// Splits `list`, a string or a list of strings, at commas and spaces outside parentheses.
fn split_tool_list(list: &Node) -> Vec<String> {
    let mut names = Vec::new();
    for text in list.string_items().chain(list.as_str()) {
        let mut depth = 0_usize;
        let items = text.split(|character: char| {
            match character {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && (character.is_whitespace() || ",[]\"'".contains(character))
        });
        names.extend(items.filter(|item| !item.is_empty()).map(str::to_owned));
    }
    names
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;

    use super::*;
    use crate::permission::evaluate_call;
    use crate::test_support::build_proptest_config;

    fn evaluate(rules: &[Rule], action: &str, resource: &str) -> Effect {
        let defaults = [build_rule("*", "*", Effect::Allow)];
        evaluate_call(&[&defaults, rules].concat(), action, resource)
    }

    #[test]
    fn tool_with_pattern_permits_only_that_pattern() {
        let rules = convert_allowed_tools(&Node::built_in("Bash(git diff:*), mcp__db__query"));
        assert_eq!(evaluate(&rules, "bash", "git diff HEAD"), Effect::Ask);
        assert_eq!(evaluate(&rules, "bash", "git push"), Effect::Deny);
        assert_eq!(evaluate(&rules, "db_query", "*"), Effect::Ask);
        assert_eq!(evaluate(&rules, "db_drop", "*"), Effect::Deny);
    }

    proptest! {
        #![proptest_config(build_proptest_config(200))]

        #[test]
        fn list_permits_exactly_its_tools_without_allow_rule(
            tools in subsequence(TOOL_ACTIONS, 0..TOOL_ACTIONS.len())
        ) {
            let names: Vec<_> = tools.iter().map(|(name, _)| *name).collect();
            let rules = convert_allowed_tools(&Node::built_in(names.join(", ")));

            prop_assert!(rules.iter().all(|rule| rule.effect == Effect::Deny));
            for action in ACTIONS.iter().chain(&["server_tool"]) {
                let is_listed = tools.iter().any(|(_, actions)| actions.contains(action));
                prop_assert_eq!(evaluate(&rules, action, "x") == Effect::Allow, is_listed);
            }
        }
    }
}
