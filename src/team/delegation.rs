//! The default rules for the `task` action, with which one agent delegates to another.

use super::default_rules::BUILT_IN_ORIGIN;
use super::member::Member;
use super::{DESIGNER, EXPLORER, LIBRARIAN, OBSERVER, ORACLE, Team, TeamInputs};
use crate::permission::Effect::{Allow, Deny};
use crate::permission::Rule;
use crate::syntax::Origin;

pub(super) const TASK_ACTION: &str = "task";

/// The built-in subagents that the plugin lets delegate to the observer, as it does councillors.
const OBSERVER_CALLERS: [&str; 4] = [EXPLORER, LIBRARIAN, ORACLE, DESIGNER];

/// Returns the name that the `subagents` item `item` has in the team's config.
fn resolve_target<'a>(item: &'a str, team: &'a Team, inputs: &TeamInputs) -> &'a str {
    let name = item.trim().trim_start_matches('@');
    match team.find_member(name) {
        Some(member) => &member.name,
        None => inputs.config.resolve_alias(name),
    }
}

/// Whether `member` may delegate to `target` according to its `subagents` list, if it has one.
pub(super) fn is_listed_subagent(
    member: &Member,
    target: &Member,
    team: &Team,
    inputs: &TeamInputs,
) -> bool {
    member.config.subagents.as_ref().is_none_or(|list| {
        list.iter()
            .any(|item| resolve_target(item, team, inputs) == target.name)
    })
}

/// Returns the names that the `subagents` list of `member` allows, each with the origin of its
/// item. A member with a display name has both names.
pub(super) fn list_allowed_subagents<'a>(
    member: &'a Member,
    team: &'a Team,
    inputs: &TeamInputs,
) -> Vec<(&'a str, &'a Origin)> {
    let mut names = Vec::new();
    for item in member.config.subagents.iter().flat_map(|list| list.iter()) {
        let name = resolve_target(item, team, inputs);
        names.push((name, item.origin()));
        if let Some(target) = team.members.get(name)
            && let Some(display_name) = &target.display_name
        {
            names.push((display_name, item.origin()));
        }
    }
    names
}

/// Returns the `task` rules that the plugin gives `member` by default.
pub(super) fn build_plugin_task_rules(
    member: &Member,
    team: &Team,
    inputs: &TeamInputs,
) -> Vec<Rule> {
    let loader = inputs.config.loader;
    let routes_to_observer = loader.lets_subagents_call_observer()
        && inputs.host.version.lets_plugin_subagents_call_observer()
        && team.members.contains_key(OBSERVER);
    if member.is_primary() || !(routes_to_observer || loader.denies_nested_delegation()) {
        return Vec::new();
    }

    let mut rules = vec![Rule::new(TASK_ACTION, "*", Deny, BUILT_IN_ORIGIN)];
    let is_observer_caller =
        member.is_councillor() || OBSERVER_CALLERS.iter().any(|name| member.is_built_in(name));
    if routes_to_observer && is_observer_caller {
        rules.push(Rule::new(TASK_ACTION, OBSERVER, Allow, BUILT_IN_ORIGIN));
    }
    rules
}
