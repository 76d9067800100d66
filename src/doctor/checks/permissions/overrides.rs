//! Checks for restrictions that are overridden from another file or by an agent's own entry.

use std::cell::LazyCell;
use std::path::Path;
use std::slice;

use indexmap::IndexMap;

use super::dead_rules::{RuleOverride, find_overrides};
use super::rules::{format_rule, format_rule_list, is_restrictive_effect};
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::host::{Host, HostFile, combine_permission_layers};
use crate::permission::{self, Effect, Rule, RuleIndex};
use crate::syntax::{Node, Span};

declare_checks! {
    LIFTED_DENY = Warning "lifted-deny" [Restriction],
        "An allow in another source overrides a deny",
        "An agent's rules come after the top-level `permission`, so `\"bash\": \"allow\"` on an \
         agent also allows the commands that are denied for all agents. Repeat the denies after \
         the allow, or remove the allow. An `edit` map without `\"*\"` replaces the built-in deny \
         of the explorer, the oracle or the observer. An agent's entry in OpenCode's config overrides \
         its `permission` in the team's config. On v1, a `\"*\"` that an inner file sets \
         again keeps its earlier position, so the outer file's allows still override it.";
}

/// Reports restrictions that are lost when `blocks`, each with its file, are merged into `rules`.
pub(crate) fn check_merged_blocks(
    inventory: &HostInventory,
    blocks: &[(&HostFile, &Node)],
    rules: &[Rule],
    findings: &mut Findings,
) {
    if inventory.version.merges_permissions_as_maps() {
        findings.extend(check_redefined_wildcard(inventory.host, rules));
    }
    check_cross_file_overrides(rules, findings);
    if inventory.version.reads_outer_sources_after_project() {
        check_project_restrictions(inventory.host, blocks, rules, findings);
    }
}

fn get_rule_path(rule: &Rule) -> Option<&Path> {
    rule.origin.span().map(Span::path)
}

/// Reports a restrictive `"*"` that an inner file sets again. It keeps its old position, before the
/// outer file's exceptions.
fn check_redefined_wildcard(host: &Host, rules: &[Rule]) -> Option<Diagnostic> {
    let index = rules.iter().position(|rule| {
        rule.action == "*" && rule.pattern == "*" && rule.effect > Effect::Allow
    })?;
    let wildcard = &rules[index];
    let wildcard_path = get_rule_path(wildcard);
    let wildcard_position = wildcard_path.map(|path| host.find_precedence_index(path));

    let exception = rules[index..].iter().find(|rule| {
        let path = get_rule_path(rule);
        rule.effect < wildcard.effect
            && path != wildcard_path
            && path.map(|path| host.find_precedence_index(path)) < wildcard_position
    })?;
    let message = format!(
        "on OpenCode v1 `{}` does not override `{}`",
        format_rule(wildcard),
        format_rule(exception)
    );
    Some(
        LIFTED_DENY
            .report_at(&wildcard.origin, message)
            .with_related(&exception.origin, "this still comes later")
            .with_help(format!("name `{}` here too", exception.action)),
    )
}

/// Reports restrictions that a broader rule in another file overrides. A file that repeats the same
/// rule with another effect does so on purpose.
fn check_cross_file_overrides(rules: &[Rule], findings: &mut Findings) {
    let overrides = find_overrides(rules, |rule, winner| {
        rule.effect > winner.effect
            && !rule.covers(winner)
            && get_rule_path(rule) != get_rule_path(winner)
    });
    for rule_override in overrides {
        let help = format!(
            "narrow `{}`, or write the restriction after it in its own file alone",
            format_rule(rule_override.winner)
        );
        findings.add(
            rule_override
                .to_diagnostic()
                .with_severity(Severity::Warning)
                .with_help(help),
        );
    }
}

/// Reports a project's restrictions that are overridden by the user's Markdown agents or by an
/// outer `.opencode` directory, which v1 reads later.
fn check_project_restrictions(
    host: &Host,
    blocks: &[(&HostFile, &Node)],
    merged_rules: &[Rule],
    findings: &mut Findings,
) {
    let index = LazyCell::new(|| RuleIndex::new(merged_rules));
    for (file, block) in blocks.iter().filter(|(file, _)| file.project.is_some()) {
        for rule in &permission::parse_rules(block) {
            if rule.effect > Effect::Allow
                && let Some(winner) = index.find_deciding_rule(&rule.action, &rule.pattern)
                && winner.effect < rule.effect
                && let Some(winner_file) =
                    get_rule_path(winner).and_then(|path| host.find_file(path))
                && winner_file.project < file.project
                && host.find_precedence_index(&winner_file.path)
                    > host.find_precedence_index(&file.path)
            {
                let rule_override = RuleOverride {
                    winner,
                    dead_rules: vec![rule],
                };
                let help = "OpenCode v1 reads that file after the project's: change the rule there";
                findings.add(
                    rule_override
                        .to_diagnostic()
                        .with_severity(Severity::Warning)
                        .with_help(help),
                );
            }
        }
    }
}

/// Reports each allow among the `rules` of `agent` that overrides a narrower top-level deny.
pub(crate) fn check_top_level_denies(
    inventory: &HostInventory,
    agent: &str,
    rules: &[Rule],
    findings: &mut Findings,
) {
    if rules.iter().all(|rule| rule.effect > Effect::Allow) {
        return;
    }

    let rule_index = RuleIndex::new(rules);
    let mut denies_by_allow = IndexMap::<usize, Vec<&Rule>>::new();
    for deny in &inventory.top_level_denies {
        // An allow with the same pattern as the deny is a deliberate exception.
        if rule_index.evaluate_call(&deny.action, &deny.pattern) == Effect::Allow
            && let Some(index) = rules.iter().rposition(|rule| rule.covers(deny))
            && !deny.covers(&rules[index])
        {
            denies_by_allow.entry(index).or_default().push(deny);
        }
    }

    for (index, denies) in denies_by_allow {
        let allow = &rules[index];
        let message = format!(
            "`{}` on `{agent}` overrides the top-level {}",
            format_rule(allow),
            format_rule_list(&denies)
        );
        findings.add(
            LIFTED_DENY
                .report_at(&allow.origin, message)
                .with_related(&denies[0].origin, "not enforced for this agent")
                .with_help("repeat the denies after this rule, or delete it"),
        );
    }
}

/// Reports an `edit` map without `"*"` on the read-only `agent`. The map replaces the built-in
/// `edit: deny` completely.
pub(crate) fn check_built_in_edit_deny(context: &CheckContext, agent: &str) -> Option<Diagnostic> {
    let block = context.find_merged_agent(agent)?.permission.as_ref()?;
    let edit_rules = block.get("edit")?;
    if !edit_rules.is_object()
        || edit_rules.get("*").is_some()
        || block.get("*").is_some_and(is_restrictive_effect)
    {
        return None;
    }

    let message = format!("this map replaces the built-in `edit: deny` of `{agent}`");
    let help = "start the map with `\"*\": \"deny\"`, or with `\"*\": \"allow\"` if you mean that";
    Some(
        LIFTED_DENY
            .report_at(edit_rules.key_origin(), message)
            .with_consequence("it may edit every file that no pattern here denies")
            .with_help(help),
    )
}

/// Reports each restriction of the team's agent `name` that the agent's own entry in OpenCode's
/// config overrides.
pub(crate) fn check_host_entry_overrides(
    context: &CheckContext,
    name: &str,
    findings: &mut Findings,
) {
    let resolution = context.resolution;
    let Some(block) = context
        .find_merged_agent(name)
        .and_then(|config| config.permission.as_ref())
    else {
        return;
    };
    let host_blocks: Vec<_> = context
        .iter_host_entries(name)
        .flat_map(|entry| entry.permissions.iter().cloned())
        .collect();
    let host_rules = combine_permission_layers(resolution.version, &host_blocks);
    if host_rules.is_empty() {
        return;
    }
    let Some(agent) = resolution.agents().get(name) else {
        return;
    };

    let final_rules = resolution.collect_rules(agent);
    let team_rules = combine_permission_layers(resolution.version, slice::from_ref(block));
    for rule in permission::find_effective_rules(&team_rules) {
        if let Some(winner) =
            permission::find_deciding_rule(&final_rules, &rule.action, &rule.pattern)
            && winner.effect < rule.effect
            && host_rules
                .iter()
                .any(|host_rule| host_rule.origin == winner.origin)
        {
            let message = format!(
                "`{}` on `{name}` overrides `{}` in the team's config",
                format_rule(winner),
                format_rule(rule)
            );
            findings.add(
                LIFTED_DENY
                    .report_at(&winner.origin, message)
                    .with_related(&rule.origin, "not enforced")
                    .with_help("delete it here, so that the team's config decides"),
            );
        }
    }
}
