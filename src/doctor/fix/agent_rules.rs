//! Moves an agent's `permission` and `subagents`, which newer releases of the plugin refuse, to
//! `agents.NAME.permissions` in OpenCode's config.
//!
//! OpenCode evaluates those rules last and under every preset, so a literal copy could override
//! the plugin's default denies, a top-level rule, or another preset's restrictions.

use indexmap::IndexMap;
use itertools::Itertools;

use super::host_move::{HostMove, ListInsertion};
use crate::config::{Config, Layer};
use crate::diagnostic::codes;
use crate::doctor::context::CheckContext;
use crate::host::{SearchScope, Version, build_default_rules, combine_permission_layers};
use crate::permission::{self, Effect, Rule, are_equivalent, preserves_restrictions};
use crate::resolve::{Resolution, ResolveOptions};
use crate::syntax::{KeyPath, Node};

const RULE_KEYS: [&str; 2] = ["permission", "subagents"];

/// Returns one move for each agent and file whose refused rules can move without loosening.
pub(crate) fn plan_rule_moves(context: &CheckContext) -> Vec<HostMove> {
    let resolution = context.resolution;
    if !resolution.config.is_refused() || !resolution.version.reads_v2_syntax() {
        return Vec::new();
    }

    let mut moves = Vec::new();
    // For each agent, the rules that moved from lower layers, or `None` if they cannot move.
    let mut lower_rules = IndexMap::<&str, Option<Vec<Rule>>>::new();
    for layer in &resolution.config.layers {
        let keys_by_agent = collect_refused_keys(&resolution.config, layer);
        if keys_by_agent.is_empty() {
            continue;
        }
        let planner = LayerPlanner::new(context, layer);
        for (agent, keys) in keys_by_agent {
            let moved_rules = lower_rules.entry(agent).or_insert(Some(Vec::new()));
            let host_move = moved_rules
                .as_mut()
                .and_then(|rules| planner.plan_move(agent, keys, rules));
            if host_move.is_none() {
                *moved_rules = None;
            }
            moves.extend(host_move);
        }
    }
    moves
}

/// Returns the paths of the refused [`RULE_KEYS`] in `layer`, by canonical agent name.
fn collect_refused_keys<'a>(config: &'a Config, layer: &Layer) -> IndexMap<&'a str, Vec<KeyPath>> {
    let mut keys_by_agent = IndexMap::<_, Vec<_>>::new();
    for diagnostic in &config.diagnostics {
        if diagnostic.check == &codes::REFUSED_KEY
            && diagnostic.location.path() == Some(&layer.path)
            && let Some(path) = &diagnostic.key_path
            && let [.., agent, key] = &path[..]
            && RULE_KEYS.contains(&key.as_str())
        {
            keys_by_agent
                .entry(config.resolve_alias(agent))
                .or_default()
                .push(path.clone());
        }
    }
    keys_by_agent
}

/// Plans the moves of one file. Its resolutions leave out the layers above that file.
struct LayerPlanner<'a> {
    context: &'a CheckContext<'a>,
    layer: &'a Layer,
    /// The team with the refused keys.
    intended: Resolution,
    /// The team without them.
    stripped: Resolution,
}

impl<'a> LayerPlanner<'a> {
    fn new(context: &'a CheckContext<'a>, layer: &'a Layer) -> Self {
        let resolution = context.resolution;
        let mut scope = SearchScope {
            include_transient: false,
            ..resolution.search_scope.clone()
        };
        scope.project_dirs.retain(|directory| {
            layer
                .project
                .as_ref()
                .is_some_and(|project| project.starts_with(directory))
        });

        let [intended, stripped] = [true, false].map(|assumes_plugin_starts| {
            let options = ResolveOptions {
                plugin_release: resolution.loader().release(),
                assumes_plugin_starts,
                ..ResolveOptions::new(resolution.version)
            };
            Resolution::load(context.files, &options, scope.clone())
        });
        Self {
            context,
            layer,
            intended,
            stripped,
        }
    }

    /// Returns the move of `keys`, the refused keys of `agent`, and appends its rules to
    /// `lower_rules`. Returns `None` if no rules in OpenCode's config are equivalent.
    fn plan_move(
        &self,
        agent: &str,
        keys: Vec<KeyPath>,
        lower_rules: &mut Vec<Rule>,
    ) -> Option<HostMove> {
        let root = self.layer.raw_root()?;
        let values: Vec<_> = keys.iter().filter_map(|key| root.get_path(key)).collect();
        let mut host_move = HostMove::new(self.context, self.layer, keys)?;
        if values.iter().all(|value| value.is_empty_object()) {
            return Some(host_move);
        }
        // An invalid rule may be a misspelled deny, which the user must fix first.
        if self.layer.value.is_none() || self.has_error_in(&host_move.keys) {
            return None;
        }

        // An entry for an agent that the plugin does not register would define a new agent.
        let member = self.intended.team.members.get(agent)?;
        let rules = self.convert_rules(agent, &values, lower_rules, &host_move)?;
        if !rules.is_empty() {
            for name in [agent, member.display_name_or_name()].into_iter().unique() {
                host_move.insertions.push(ListInsertion {
                    path: KeyPath::from_iter(["agents", name, "permissions"]),
                    items: rules.iter().map(build_list_item).collect(),
                    is_prepended: true,
                });
            }
        }
        lower_rules.extend(rules);
        Some(host_move)
    }

    fn has_error_in(&self, keys: &[KeyPath]) -> bool {
        self.intended.config.diagnostics.iter().any(|diagnostic| {
            diagnostic.is_error()
                && diagnostic
                    .key_path
                    .as_ref()
                    .is_some_and(|path| keys.iter().any(|key| path.starts_with(key)))
        })
    }

    /// Returns the rules that replace `values`, the refused values of `agent`, given `lower_rules`.
    fn convert_rules(
        &self,
        agent: &str,
        values: &[&Node],
        lower_rules: &[Rule],
        host_move: &HostMove,
    ) -> Option<Vec<Rule>> {
        let intended_rules = collect_plugin_rules(&self.intended, agent)?;
        let stripped_rules = collect_plugin_rules(&self.stripped, agent)?;
        if !preserves_other_presets(&self.intended, agent, &stripped_rules) {
            return None;
        }

        let mut rules = intended_rules.clone();
        rules.retain(|rule| values.iter().any(|value| is_defined_in(rule, value)));
        let base_rules = [&stripped_rules, lower_rules].concat();
        restore_actions(&mut rules, &base_rules, &intended_rules, are_equivalent);

        let default_rules = build_default_rules(self.intended.version);
        let top_level_rules = self.intended.host.collect_top_level_rules();
        let before = [&default_rules[..], &intended_rules, &top_level_rules].concat();
        let base_rules = [
            &default_rules,
            &stripped_rules,
            &top_level_rules,
            lower_rules,
        ]
        .concat();
        restore_actions(&mut rules, &base_rules, &before, preserves_restrictions);

        // The agent's rules in another file may precede the new ones, and must still restrict.
        let host_rules = self.collect_rules_elsewhere(agent, host_move);
        let mut rules: Vec<_> = permission::find_effective_rules(&rules)
            .into_iter()
            .cloned()
            .collect();
        remove_redundant_allows(&mut rules, &[&base_rules[..], &host_rules].concat());
        let after = [&base_rules[..], &host_rules, &rules].concat();
        preserves_restrictions(&[before, host_rules].concat(), &after).then_some(rules)
    }

    /// Returns the rules of `agent` in OpenCode's files other than the destination of `host_move`.
    fn collect_rules_elsewhere(&self, agent: &str, host_move: &HostMove) -> Vec<Rule> {
        let host = &self.intended.host;
        let layers: Vec<_> = host
            .agent_entries()
            .filter(|entry| entry.name == agent && entry.file.path != host_move.destination)
            .flat_map(|entry| entry.permissions)
            .collect();
        combine_permission_layers(host.version, &layers)
    }
}

/// Returns the rules that the plugin gives `agent`, or `None` if it is not a member.
fn collect_plugin_rules(resolution: &Resolution, agent: &str) -> Option<Vec<Rule>> {
    let member = resolution.team.members.get(agent)?;
    let permission = resolution.find_generated_field(member, "permission");
    Some(parse_layer(resolution.version, permission))
}

fn parse_layer(version: Version, permission: Option<&Node>) -> Vec<Rule> {
    combine_permission_layers(version, &Vec::from_iter(permission.cloned()))
}

/// Whether `rule` comes from the text of `value`.
fn is_defined_in(rule: &Rule, value: &Node) -> bool {
    let (Some(inner), Some(outer)) = (rule.origin.span(), value.span()) else {
        return false;
    };
    let start = value.key_span.as_ref().unwrap_or(outer).start;
    inner.path() == outer.path() && (start..outer.end).contains(&inner.start)
}

/// Whether the rules of `agent` under the selected preset are at least as strict as under each
/// other one. `base_rules` are its defaults.
fn preserves_other_presets(resolution: &Resolution, agent: &str, base_rules: &[Rule]) -> bool {
    let config = &resolution.config;
    let build_rules = |permission: Option<&Node>| {
        [base_rules, &parse_layer(resolution.version, permission)].concat()
    };
    let selected = config.values.agents.get(agent).cloned().unwrap_or_default();
    let selected_rules = build_rules(selected.permission.as_ref());

    config.preset_names().all(|preset| {
        let other = config.resolve_agent_in_preset(agent, preset);
        let other_subagents = other.subagents.as_ref().map(|list| &list.node);
        other_subagents.is_none_or(|list| {
            selected
                .subagents
                .as_ref()
                .is_some_and(|own| own.node == *list)
        }) && preserves_restrictions(&build_rules(other.permission.as_ref()), &selected_rules)
    })
}

/// Appends to `rules`, which follow `base_rules`, the `expected` rules of each action for which the
/// result does not pass `is_acceptable(expected, actual)`.
fn restore_actions(
    rules: &mut Vec<Rule>,
    base_rules: &[Rule],
    expected: &[Rule],
    is_acceptable: fn(&[Rule], &[Rule]) -> bool,
) {
    // A specific action is restored first, so that a wildcard is restored only if it differs too.
    let actions = expected
        .iter()
        .map(|rule| rule.action.as_str())
        .unique()
        .sorted_by_key(|action| (action.contains('*'), *action == "*"));
    for action in actions {
        let expected_rules = permission::restrict_to_action(expected, action);
        let actual_rules = permission::restrict_to_action(&[base_rules, rules].concat(), action);
        if !is_acceptable(&expected_rules, &actual_rules) {
            rules.extend(expected_rules);
        }
    }
}

/// Removes each allow from `rules`, which follow `base_rules`, that changes no decision. In
/// OpenCode's config it would override the top-level denies of projects that are not being checked.
fn remove_redundant_allows(rules: &mut Vec<Rule>, base_rules: &[Rule]) {
    let expected = [base_rules, rules].concat();
    for index in (0..rules.len()).rev() {
        if rules[index].effect == Effect::Allow
            && are_equivalent(
                &expected,
                &[base_rules, &rules[..index], &rules[index + 1..]].concat(),
            )
        {
            rules.remove(index);
        }
    }
}

fn build_list_item(rule: &Rule) -> Node {
    Node::built_in(serde_json::json!({
        "action": rule.action,
        "resource": rule.pattern,
        "effect": rule.effect.name(),
    }))
}
