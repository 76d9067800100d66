//! Checks for rules in the team's config that do not take effect through the installed plugin.

use std::collections::HashSet;

use super::rules::NOT_ENFORCED;
use crate::diagnostic::Diagnostic;
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::host::ACTIONS;
use crate::permission::{Rule, find_overriding_rules};
use crate::plugin::Loader;
use crate::syntax::Node;

declare_checks! {
    PINNED_RELEASE = Error "pinned-release" [Restriction],
        "The installed release of the plugin cannot handle a `permission`",
        "Releases before 3.0.0 crash on a shorthand `permission` string. Releases before 3.0.3 \
         move known actions ahead of `\"*\"`, so that the wildcard overrides them. Upgrade the \
         plugin, or run `omos install --replace-plugin`.";

    TOP_LEVEL_OVERRIDE = Warning "top-level-override" [Restriction],
        "A top-level rule overrides a rule in the plugin's config",
        "OpenCode v2 evaluates the top-level permission rules after those that the plugin gives \
         an agent, so they override the agent's `permission`, `skills` and `mcps`. Write the \
         agent's rule in `agents.NAME.permissions` of opencode.json, which is evaluated last.";
}

pub(crate) fn check_pinned_release(context: &CheckContext, findings: &mut Findings) {
    let loader = context.resolution.loader();
    if !context.pins_old_release() {
        let blocks = context
            .team_entries
            .iter()
            .filter_map(|entry| entry.node.get("permission"));
        for block in blocks {
            findings
                .extend(check_shorthand(loader, block).or_else(|| check_key_order(loader, block)));
        }
    }
    if context.is_plugin_mode() && context.resolution.version.appends_config_to_plugin_rules() {
        check_top_level_overrides(context, findings);
    }
}

/// Reports a permission `block` that is a string, if `loader` crashes on one.
fn check_shorthand(loader: Loader, block: &Node) -> Option<Diagnostic> {
    if !loader.crashes_on_permission_shorthand() || block.as_str().is_none() {
        return None;
    }
    let message = format!("{loader} crashes on a shorthand `permission`");
    Some(
        PINNED_RELEASE
            .report_at(&block.origin, message)
            .with_help("write it as an object, such as { \"*\": \"deny\" }"),
    )
}

/// Reports a rule in the permission `block` that `loader` moves ahead of the wildcard.
fn check_key_order(loader: Loader, block: &Node) -> Option<Diagnostic> {
    if !loader.reorders_permission_keys() {
        return None;
    }
    let wildcard = block.get("*")?;
    let (action, rule) = block
        .entries()
        .skip_while(|(key, _)| *key != "*")
        .find(|(key, rule)| ACTIONS.contains(key) && *rule != wildcard)?;
    let message = format!("{loader} moves `{action}` ahead of `*`, which then overrides it");
    Some(
        PINNED_RELEASE
            .report_at(rule.key_origin(), message)
            .with_help("name each action and drop `*`, or upgrade the plugin"),
    )
}

/// Reports each agent whose rule a top-level rule reverses, once for each such rule and direction.
fn check_top_level_overrides(context: &CheckContext, findings: &mut Findings) {
    let resolution = context.resolution;
    let top_level_rules = resolution.host.collect_top_level_rules();
    if top_level_rules.is_empty() || resolution.is_plugin_stopped() {
        return;
    }

    let mut reported_rules = HashSet::new();
    for member in resolution.team.members.values() {
        let Some(agent) = resolution.agents().get(&member.name) else {
            continue;
        };
        let rules = resolution.collect_rules(agent);
        for (rule, overriding_index) in rules.iter().zip(find_overriding_rules(&rules)) {
            if let Some(overriding_rule) = overriding_index.map(|index| &rules[index])
                && overriding_rule.effect != rule.effect
                && rule
                    .origin
                    .span()
                    .is_some_and(|span| context.layer_paths().any(|path| path == span.path()))
                && let Some(index) = top_level_rules
                    .iter()
                    .position(|top| top.origin == overriding_rule.origin)
                && reported_rules.insert((
                    index,
                    &member.name,
                    overriding_rule.effect < rule.effect,
                ))
            {
                findings.add(report_override(&member.name, rule, overriding_rule));
            }
        }
    }
}

fn report_override(agent: &str, rule: &Rule, top_level_rule: &Rule) -> Diagnostic {
    let message = format!(
        "a top-level `{}` overrides this `{}` of `{}` for `{agent}`",
        top_level_rule.effect.name(),
        rule.effect.name(),
        rule.action
    );
    let diagnostic = TOP_LEVEL_OVERRIDE
        .report_at(&rule.origin, message)
        .with_related(&top_level_rule.origin, "OpenCode evaluates this rule later")
        .with_help("write the rule in `agents.NAME.permissions` of opencode.json");
    if top_level_rule.effect < rule.effect {
        diagnostic.with_consequence(NOT_ENFORCED)
    } else {
        diagnostic
    }
}
