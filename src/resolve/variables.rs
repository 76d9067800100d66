//! Reports `{env:NAME}` placeholders that make a team unsafe to write.

use super::Resolution;
use crate::diagnostic::{self, Diagnostic, Severity, codes};
use crate::env::Env;
use crate::syntax::{Node, Text, jsonc};
use crate::team::Team;

/// Reports variables that OpenCode substitutes and whose values would break its JSON parser.
pub(super) fn check_unsafe_values(resolution: &Resolution, env: &Env) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    if !resolution.version.inserts_variables_unescaped() {
        return diagnostics;
    }
    for node in collect_forwarded_nodes(&resolution.team) {
        for placeholder in node.as_text().map(Text::placeholders).unwrap_or_default() {
            if placeholder.is_deferred
                && let Some(name) = placeholder.variable_name()
                && env.var(name).is_some_and(needs_json_escape)
            {
                let diagnostic = codes::UNSAFE_VARIABLE
                    .report_at(
                        &node.origin,
                        format!("the variable {name} holds a quote, backslash or line break"),
                    )
                    .with_help("change its value, or put the text in a prompt file")
                    .with_consequence("OpenCode v1 would not start");
                diagnostics.push(diagnostic.mark_blocking());
            }
        }
    }
    diagnostics
}

fn needs_json_escape(value: &str) -> bool {
    value.contains(|character: char| character < ' ' || matches!(character, '"' | '\\'))
}

/// Reports unquoted placeholders that expand to strings. omos cannot forward such a placeholder to
/// OpenCode, and its value may be a secret.
pub(super) fn check_unquoted_placeholders(resolution: &Resolution) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for node in collect_forwarded_nodes(&resolution.team) {
        if node.as_str().is_some()
            && let Some(source_text) = node.span().map(|span| span.text())
            && source_text.starts_with("{env:")
        {
            let diagnostic = codes::UNSAFE_VARIABLE
                .report_at(
                    &node.origin,
                    format!("the value of the unquoted `{source_text}` would be written out"),
                )
                .with_help("put the placeholder in quotes, and OpenCode fills it in");
            diagnostics.push(diagnostic.mark_blocking());
        }
    }
    diagnostics
}

/// Reports unset variables in the keys and values that omos must interpret to build the team.
pub(super) fn check_unset_variables(resolution: &Resolution, env: &Env) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut documents = resolution
        .config
        .layers
        .iter()
        .filter_map(|layer| layer.document.as_ref());
    if documents.all(|document| document.references.is_empty()) {
        return diagnostics;
    }

    for node in collect_interpreted_nodes(resolution) {
        for name in find_unset_variables(node, env) {
            let diagnostic = codes::UNSET_VARIABLE
                .report_at(&node.origin, format!("the variable {name} is not set"))
                .with_severity(Severity::Error)
                .with_consequence("the team would be written with an empty value")
                .with_help(format!("set {name} and run this again"));
            diagnostics.push(diagnostic.mark_blocking());
        }
    }
    diagnostic::remove_duplicates(&mut diagnostics);
    diagnostics
}

/// Returns the unset variables that omos substitutes in the value of `node` and in its key.
fn find_unset_variables(node: &Node, env: &Env) -> Vec<String> {
    let key = node
        .key_span
        .as_ref()
        .map(|key| jsonc::expand_variables(key.text(), env));
    let key_placeholders = key.as_ref().map(Text::placeholders).unwrap_or_default();
    let value_placeholders = node.as_text().map(Text::placeholders).unwrap_or_default();
    value_placeholders
        .iter()
        .filter(|placeholder| !placeholder.is_deferred)
        .chain(key_placeholders)
        .filter(|placeholder| placeholder.is_unset)
        .filter_map(|placeholder| placeholder.variable_name().map(str::to_owned))
        .collect()
}

/// Returns the settings that the team is built from, and all their descendants.
fn collect_interpreted_nodes(resolution: &Resolution) -> Vec<&Node> {
    let values = &resolution.config.values;
    let disabled = &values.disabled;
    let mut roots = Vec::from_iter(resolution.config.raw_preset_selection());
    roots.extend([
        &disabled.agents.node,
        &disabled.mcp_servers.node,
        &disabled.skills.node,
    ]);
    roots.extend(
        resolution
            .team
            .members
            .values()
            .map(|member| &member.config.node),
    );
    roots.extend(values.agents.values().map(|agent| &agent.node));
    collect_descendants(roots)
}

/// Returns the settings that omos forwards to OpenCode uninterpreted, and all their descendants.
fn collect_forwarded_nodes(team: &Team) -> Vec<&Node> {
    let mut roots = Vec::new();
    for member in team.members.values() {
        let config = &member.config;
        let texts = [
            &config.description,
            &config.prompt,
            &config.orchestrator_prompt,
        ];
        roots.extend(texts.into_iter().flatten().map(|text| &text.node));
        roots.extend(&config.options);
        roots.extend(member.acp_command.as_ref().map(|command| &command.node));
    }
    collect_descendants(roots)
}

/// Returns each of `roots` followed by its descendants, in document order.
fn collect_descendants(roots: Vec<&Node>) -> Vec<&Node> {
    let mut nodes = Vec::new();
    for root in roots {
        root.walk(&mut |_, node| nodes.push(node));
    }
    nodes
}
