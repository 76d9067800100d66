//! Adds the resolver's diagnostics to the report, with fixes for typos, wrong types and old keys.

use std::rc::Rc;

use super::permissions::rules::could_loosen;
use crate::config::agents::resolve_alias;
use crate::config::schema::{PLUGIN, SETTINGS, ValueType};
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::context::CheckContext;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::fix::agent_rules::plan_rule_moves;
use crate::doctor::fix::migrations::{FixTarget, migrate_retired_key, move_misplaced_key};
use crate::doctor::typos::may_be_distinct_name;
use crate::permission::{self, Rule};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Span};

/// Corrections that would widen an agent's permissions, and are therefore left to the user.
const PERMISSIVE_WORDS: &[&str] = &["allow", "autoAllow", "on", "trust"];

/// Adds every diagnostic of the resolution, each with its fix if it has one.
pub(crate) fn add_resolver_diagnostics(context: &CheckContext, findings: &mut Findings) {
    let rule_moves: Vec<_> = plan_rule_moves(context).into_iter().map(Rc::new).collect();
    for diagnostic in context.resolution.diagnostics.iter().cloned() {
        let rule_move = rule_moves.iter().find(|host_move| {
            diagnostic.location.path() == Some(&host_move.source)
                && diagnostic
                    .key_path
                    .as_ref()
                    .is_some_and(|key| host_move.keys.contains(key))
        });
        match rule_move {
            Some(host_move) => {
                findings.add_with_fixes(diagnostic, [Fix::MoveToHost(Rc::clone(host_move))])
            }
            None => add_resolver_diagnostic(context, diagnostic, findings),
        }
    }
}

/// Adds `diagnostic`, which comes from loading the config, with its fix if it has one.
pub(crate) fn add_resolver_diagnostic(
    context: &CheckContext,
    diagnostic: Diagnostic,
    findings: &mut Findings,
) {
    if diagnostic.check != &codes::SYNTAX_ERROR
        && let Some(span) = diagnostic.location.span().cloned()
        && let Ok(document) = context
            .files
            .parse_jsonc(&span.source, PlaceholderSyntax::Config)
        && let Some(root) = &document.root
        && let path = diagnostic
            .key_path
            .clone()
            .unwrap_or_else(|| root.find_path_at_offset(span.start))
        && let Some(node) = root.get_path(&path)
    {
        let target = FixTarget { root, path, node };
        add_diagnostic_with_fix(context, diagnostic, &span, &target, findings);
    } else {
        findings.add(diagnostic);
    }
}

/// Adds `diagnostic`, whose `span` is the key or the value of `target`, with any fix for it.
fn add_diagnostic_with_fix(
    context: &CheckContext,
    mut diagnostic: Diagnostic,
    span: &Span,
    target: &FixTarget,
    findings: &mut Findings,
) {
    let check = diagnostic.check;
    if check == &codes::RETIRED_KEY || check == &codes::REFUSED_KEY {
        let fix = migrate_retired_key(context, &diagnostic, target);
        if context.pins_old_release() && !diagnostic.is_error() {
            diagnostic = diagnostic.with_consequence(
                "the release that you pin may still read it; omos and later releases do not",
            );
        }
        findings.add_with_fixes(diagnostic, fix);
    } else if let Some(suggestion) = diagnostic.suggestion.as_deref() {
        let word = span.text().trim_matches('"');
        let is_key = target.node.key_span.as_ref() == Some(span);
        let duplicates_key = is_key
            && target
                .parent()
                .is_some_and(|parent| parent.get(suggestion).is_some());
        // Another project or machine may define more presets.
        let is_preset = check == &codes::UNKNOWN_PRESET || check == &codes::UNKNOWN_COUNCIL_PRESET;
        let is_unsafe = duplicates_key
            || check == &codes::UNKNOWN_PROFILE
            || is_preset && may_be_distinct_name(word, suggestion)
            || would_widen_permissions(context, target, suggestion);
        findings.add_typo_if(!is_unsafe, diagnostic, word);
    } else if check == &codes::UNKNOWN_KEY {
        findings.add_with_fixes(diagnostic, move_misplaced_key(target));
    } else if check == &codes::INVALID_VALUE || check == &codes::COERCED_VALUE {
        findings.add_with_fixes(diagnostic, convert_value_type(target));
    } else if check == &codes::INVALID_AGENT_NAME && is_redundant_display_name(target) {
        findings.add_with_fixes(diagnostic, Fix::delete_unused(target.node));
    } else if check == &codes::ROUTING_WITHOUT_MENTION && mentions_entry_name(target) {
        findings.add(diagnostic.with_severity(Severity::Note));
    } else {
        findings.add(diagnostic);
    }
}

/// Whether writing `suggestion` at `target` could relax a rule or the guard.
fn would_widen_permissions(context: &CheckContext, target: &FixTarget, suggestion: &str) -> bool {
    if PERMISSIVE_WORDS.contains(&suggestion) {
        return true;
    }
    let path = &target.path;
    let is_guard_setting =
        path.first().is_some_and(|key| key == "guard") || path.len() == 1 && suggestion == "guard";
    if is_guard_setting && weakens_guard(target.node) {
        return true;
    }
    suggestion == "permission"
        && could_loosen(
            &permission::parse_rules(target.node),
            &get_enclosing_agent_rules(context, path),
        )
}

/// Returns the effective rules of the agent whose entry has the key at `path`.
fn get_enclosing_agent_rules(context: &CheckContext, path: &KeyPath) -> Vec<Rule> {
    if let [.., name, _] = &path[..]
        && let Some(agent) = context.resolution.agents().get(resolve_alias(name))
    {
        return context.resolution.collect_rules(agent);
    }
    context.inventory.get_base_rules()
}

/// Whether `setting`, a part of `guard`, would disable the guard or allow something once it is
/// read.
fn weakens_guard(setting: &Node) -> bool {
    setting.as_bool() == Some(false)
        || setting.entries().any(|(key, child)| match key {
            "autoAllow" => child.as_bool() != Some(false),
            "allow" => true,
            _ => weakens_guard(child),
        })
}

/// Whether `target` is a `displayName` that equals the key of its entry.
fn is_redundant_display_name(target: &FixTarget) -> bool {
    let [.., agent, key] = &target.path[..] else {
        return false;
    };
    key == "displayName" && target.node.as_str() == Some(agent)
}

/// Whether the text at `target` has `@` followed by the key of its entry.
fn mentions_entry_name(target: &FixTarget) -> bool {
    let [.., agent, _] = &target.path[..] else {
        return false;
    };
    target
        .node
        .as_str()
        .is_some_and(|text| text.contains(&format!("@{agent}")))
}

/// Returns a fix that converts the string at `target` to the list, number or boolean that the
/// schema expects, unless that could widen permissions.
fn convert_value_type(target: &FixTarget) -> Option<Fix> {
    let FixTarget { path, node, .. } = target;
    let expected_type = [&PLUGIN, &SETTINGS]
        .into_iter()
        .find_map(|schema| ValueType::Object(schema).find_type_at(path))?;
    // `doctor.allow` silences checks and permits nothing.
    let is_permissive = PERMISSIVE_WORDS.contains(&path.last()?.as_str()) && path[0] != "doctor";
    let text = node.as_str()?;
    match expected_type {
        ValueType::List(_) | ValueType::NameList(_) if !is_permissive => Fix::wrap_in_list(node),
        ValueType::Number(range) if range.accepts(text.parse().ok()?) => Fix::unquote_scalar(node),
        ValueType::Bool if path[0] != "guard" && text.parse::<bool>().is_ok() => {
            Fix::unquote_scalar(node)
        }
        _ => None,
    }
}
