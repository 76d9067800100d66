//! Checks for statements in `policies` that OpenCode accepts and never applies.

use super::rules::NOT_ENFORCED;
use crate::diagnostic::{Diagnostic, Severity, find_unique_suggestion};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::{get_literal, has_wildcard};
use crate::host::Version;
use crate::syntax::Node;

declare_checks! {
    INEFFECTIVE_POLICY = Error "ineffective-policy" [Restriction],
        "A statement in `policies` matches nothing",
        "The resource of `tool.use` is `ACTION:RESOURCE` with v2's name for the action, such as \
         `shell:rm *` or `webfetch:*`. It is an error for a deny, and otherwise a warning.";
}

const TOOL_ACTIONS: [&str; 2] = ["tool.use", "experimental.tool.auto"];
const OTHER_ACTIONS: [&str; 6] = [
    "provider.use",
    "mcp.use",
    "skill.use",
    "plugin.use",
    "websearch.use",
    "integration.use",
];

/// Checks each statement in `root`, the content of an `opencode.json`.
pub(super) fn check_policies(inventory: &HostInventory, root: &Node, findings: &mut Findings) {
    if !inventory.version.has_policies() {
        return;
    }
    let lists = [
        root.get_path(&["experimental", "policies"]),
        root.get("policies"),
    ];
    for statement in lists.into_iter().flatten().flat_map(Node::items) {
        let Some(diagnostic) = check_statement(inventory.version, statement) else {
            continue;
        };
        findings.add(if statement.get_str("effect") == Some("deny") {
            diagnostic.with_consequence(NOT_ENFORCED)
        } else {
            diagnostic.with_severity(Severity::Warning)
        });
    }
}

fn check_statement(version: Version, statement: &Node) -> Option<Diagnostic> {
    let action_node = statement.get("action")?;
    let action = get_literal(action_node)?;
    if TOOL_ACTIONS.contains(&action) {
        return check_tool_resource(version, statement.get("resource")?);
    }
    if OTHER_ACTIONS.contains(&action) {
        return None;
    }
    // A later OpenCode may add actions, so only a misspelling of a known one is reported.
    let suggestion = find_unique_suggestion(action, TOOL_ACTIONS.into_iter().chain(OTHER_ACTIONS))?;
    let message = format!("OpenCode has no policy action `{action}`");
    Some(
        INEFFECTIVE_POLICY
            .report_at(&action_node.origin, message)
            .with_help(format!("write `{suggestion}`")),
    )
}

/// Reports the `resource` of a statement about tools if no `ACTION:RESOURCE` can match it.
fn check_tool_resource(version: Version, resource: &Node) -> Option<Diagnostic> {
    let text = get_literal(resource)?;
    let (action, pattern) = match text.split_once(':') {
        Some(parts) => parts,
        None if has_wildcard(text) => return None,
        None => (text, "*"),
    };
    let corrected = format!("{}:{pattern}", version.translate_action(action));
    if corrected == text {
        return None;
    }
    let message = format!("no tool call matches the resource `{text}`");
    Some(
        INEFFECTIVE_POLICY
            .report_at(&resource.origin, message)
            .with_help(format!("write `{corrected}`")),
    )
}
