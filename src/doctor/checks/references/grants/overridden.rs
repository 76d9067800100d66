//! Checks for granted MCP servers and skills that a top-level deny in OpenCode's config overrides.

use super::EMPTY_GRANT;
use super::list_item::{GrantKind, GrantList, ListItem};
use crate::diagnostic::Diagnostic;
use crate::doctor::checks::permissions::rules::format_rule;
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::has_wildcard;
use crate::permission::{Effect, RuleIndex};
use crate::team::build_tool_pattern;

/// Reports each name that an active entry grants, and that its agent is denied by a top-level rule.
pub(super) fn check_overridden_grants(context: &CheckContext, findings: &mut Findings) {
    // In plugin mode, `top-level-override` reports the same cause.
    if context.is_plugin_mode() || context.inventory.top_level_denies.is_empty() {
        return;
    }

    let top_level_rules = RuleIndex::new(&context.inventory.top_level_rules);
    for entry in context.active_entries() {
        for (key, node) in entry.node.entries() {
            let list = GrantList {
                key,
                node,
                is_active: true,
            };
            let Some(kind) = list.kind() else { continue };
            for item in list.iter_items() {
                if !item.is_exclusion && !has_wildcard(item.name) {
                    findings.extend(check_grant(context, &top_level_rules, entry, kind, &item));
                }
            }
        }
    }
}

/// Reports `item`, a grant of `kind` in `entry`, if both `top_level_rules` and the agent's
/// effective rules deny it.
fn check_grant(
    context: &CheckContext,
    top_level_rules: &RuleIndex,
    entry: &TeamEntry,
    kind: GrantKind,
    item: &ListItem,
) -> Option<Diagnostic> {
    let name = item.name;
    let (noun, action, resource) = match kind {
        GrantKind::Server => ("MCP server", build_tool_pattern(name), "*"),
        GrantKind::Skill => ("skill", "skill".to_owned(), name),
    };
    let deny = top_level_rules
        .find_deciding_rule(&action, resource)
        .filter(|rule| rule.effect == Effect::Deny)?;

    let resolution = context.resolution;
    let agent = resolution
        .find_agent(entry.canonical_name())
        .filter(|agent| agent.is_enabled())?;
    let rules = resolution.collect_rules(agent);
    let index = RuleIndex::new(&rules);
    // The user may have allowed single tools of the server for this agent.
    let prefix = action.trim_end_matches('*');
    let has_allowed_tool = kind == GrantKind::Server
        && rules.iter().any(|rule| {
            rule.action.starts_with(prefix)
                && index.evaluate_call(&rule.action, &rule.pattern) != Effect::Deny
        });
    if has_allowed_tool || index.evaluate_call(&action, resource) != Effect::Deny {
        return None;
    }

    let message = format!(
        "the {noun} `{name}` is granted to `{}`, but denied for all agents",
        entry.name
    );
    let help = format!(
        "remove the top-level `{}`, or allow it for this agent in OpenCode's config",
        format_rule(deny)
    );
    Some(
        EMPTY_GRANT
            .report_at(&item.node.origin, message)
            .with_related(&deny.origin, "this rule takes precedence")
            .with_help(help),
    )
}
