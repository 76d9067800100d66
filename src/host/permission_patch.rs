//! Computes the `permission` that an overlay needs to give one agent the desired rules.
//!
//! v2 appends the rules of each source, but v1 merges them by key and keeps the position of an
//! existing key. The solver therefore simulates both merges for a few candidates, smallest first.

use std::path::Path;

use indexmap::IndexSet;
use itertools::Either;

use super::entry::AgentEntry;
use super::layering::{flatten_permissions, merge_permissions, remove_overridden_rules};
use super::{Agent, Version, build_default_rules, canonicalize_rules, combine_permission_layers};
use crate::diagnostic::{Diagnostic, codes};
use crate::permission::{self, Effect, Rule};
use crate::syntax::{Node, Object, Origin};

/// Whether a patch may rely on the rules of lower sources.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PatchKind {
    Incremental,
    SelfContained,
}

pub(super) struct PatchSolver<'a> {
    pub(super) desired: &'a Agent,
    /// The agent's entries in the sources that OpenCode reads before `overlay_path`.
    pub(super) lower_entries: &'a [AgentEntry<'a>],
    /// The agent's entries in `overlay_path` and in later sources.
    pub(super) higher_entries: &'a [AgentEntry<'a>],
    pub(super) overlay_path: &'a Path,
    pub(super) top_level_rules: &'a [Rule],
    /// The actions of disabled MCP servers, whose rules are irrelevant.
    pub(super) ignored_actions: &'a [String],
    pub(super) version: Version,
}

impl PatchSolver<'_> {
    /// Returns the `permission` to write at `overlay_path`, or `None` if none is needed.
    ///
    /// It prefers a patch that is correct on both OpenCode versions. If none is correct even on
    /// `version`, it adds to `diagnostics` and returns the most complete one.
    pub(super) fn solve(&self, kind: PatchKind, diagnostics: &mut Vec<Diagnostic>) -> Option<Node> {
        let current_layers = self.simulate_layers(&Node::empty_object());
        if filter_non_empty(&current_layers).eq(filter_non_empty(&self.desired.permissions)) {
            return None;
        }

        let candidates = self.build_candidates(kind, &current_layers);
        let portable_patch = candidates.iter().find(|patch| {
            Version::ALL
                .iter()
                .all(|version| self.is_correct(patch, *version))
        });
        let correct_patch = portable_patch.or_else(|| {
            candidates
                .iter()
                .find(|patch| self.is_correct(patch, self.version))
        });
        if correct_patch.is_none() {
            diagnostics.push(self.report_unsolvable());
        }
        let patch = correct_patch.or(candidates.last())?;
        (!patch.is_empty_object()).then(|| patch.clone())
    }

    /// Returns the patches to try, smallest first. `current_layers` are the unpatched rules.
    fn build_candidates(&self, kind: PatchKind, current_layers: &[Node]) -> Vec<Node> {
        let desired_rules = canonicalize_rules(
            self.collect_effective_rules(&self.desired.permissions, self.version),
        );
        let desired_permission = flatten_permissions(self.version, &self.desired.permissions);
        let current_permission = self.merge_all_keys(current_layers);
        let actions: IndexSet<_> = current_permission
            .entries()
            .chain(desired_permission.entries())
            .map(|(action, _)| action)
            .filter(|action| {
                !self.ignored_actions.iter().any(|ignored| ignored == action)
                    && !is_alias_key(action)
            })
            .collect();

        let mut candidates = Vec::new();
        if kind == PatchKind::Incremental {
            let changed_actions = actions
                .iter()
                .copied()
                .filter(|action| desired_permission.get(action) != current_permission.get(action));
            candidates.push(Node::empty_object());
            candidates.push(restate_actions(
                &desired_rules,
                changed_actions,
                &current_permission,
            ));
        }
        let complete_patch = restate_actions(&desired_rules, actions, &current_permission);
        let mut reordered_patch = add_alias_keys(&complete_patch, &current_permission);
        candidates.extend([complete_patch, reordered_patch.clone()]);
        for patch in &mut candidates {
            remove_overridden_rules(patch, self.higher_entries);
        }

        // The last resort also repeats the keys that a later file sets, to position them on v1.
        let (same_file_entries, _) = self.split_higher_entries();
        remove_overridden_rules(&mut reordered_patch, same_file_entries);
        candidates.push(reordered_patch);
        candidates
    }

    /// Merges `layers` into one `permission` that also has the keys without effect, because those
    /// keep their positions on v1.
    fn merge_all_keys(&self, layers: &[Node]) -> Node {
        let mut merged = Node::empty_object();
        for layer in layers.iter().filter(|layer| layer.is_object()) {
            merged.merge(layer.clone());
        }
        merged.merge(flatten_permissions(self.version, layers));
        merged
    }

    /// Returns the rules that `version` evaluates for an agent that has `layers`, in order.
    fn collect_effective_rules(&self, layers: &[Node], version: Version) -> Vec<Rule> {
        let mut rules = build_default_rules(version);
        rules.extend(
            self.top_level_rules
                .iter()
                .map(|rule| version.translate_rule(rule.clone())),
        );
        rules.extend(combine_permission_layers(version, layers));
        rules
    }

    /// Splits `higher_entries` into the entry in `overlay_path`, if any, and those in later files.
    fn split_higher_entries(&self) -> (&[AgentEntry<'_>], &[AgentEntry<'_>]) {
        let has_same_file_entry = self
            .higher_entries
            .first()
            .is_some_and(|entry| entry.file.path == self.overlay_path);
        self.higher_entries
            .split_at(usize::from(has_same_file_entry))
    }

    /// Returns the agent's rules from every source, as they are after `patch` is written.
    fn simulate_layers(&self, patch: &Node) -> Vec<Node> {
        let (same_file_entries, later_entries) = self.split_higher_entries();
        let mut same_file_layers = collect_layers(same_file_entries);
        match same_file_layers.first_mut() {
            Some(user_layer) => *user_layer = merge_permissions(patch, user_layer),
            None => same_file_layers.push(patch.clone()),
        }
        [
            collect_layers(self.lower_entries),
            same_file_layers,
            collect_layers(later_entries),
        ]
        .concat()
    }

    /// Whether `patch` makes `version` decide every call as the desired rules do.
    fn is_correct(&self, patch: &Node, version: Version) -> bool {
        let mut desired_rules = self.collect_effective_rules(&self.desired.permissions, version);
        let mut actual_rules = self.collect_effective_rules(&self.simulate_layers(patch), version);
        for action in self.ignored_actions {
            let deny_rule = Rule::new(action, "*", Effect::Deny, Origin::DEFAULT);
            desired_rules.push(deny_rule.clone());
            actual_rules.push(deny_rule);
        }
        permission::are_equivalent(&desired_rules, &actual_rules)
    }

    fn report_unsolvable(&self) -> Diagnostic {
        let nearest_entry = self.higher_entries.first().or(self.lower_entries.last());
        let origin = nearest_entry.map_or(Origin::DEFAULT, |entry| entry.raw.key_origin());
        let message = format!(
            "the rules of `{}` cannot be put in the intended order here",
            self.desired.name
        );
        codes::CANNOT_UNSET
            .report_at(origin, message)
            .with_help("move its user-defined rules into the team's config")
    }
}

fn collect_layers(entries: &[AgentEntry]) -> Vec<Node> {
    entries
        .iter()
        .flat_map(|entry| entry.permissions.clone())
        .collect()
}

fn filter_non_empty(layers: &[Node]) -> impl Iterator<Item = &Node> {
    layers.iter().filter(|layer| !layer.is_empty_object())
}

/// Returns a `permission` that restates `desired_rules` for each of `actions`, broadest first.
///
/// v1 keeps the patterns of `current_permission`, so each of those is also set to its desired
/// effect.
fn restate_actions<'a>(
    desired_rules: &[Rule],
    actions: impl IntoIterator<Item = &'a str>,
    current_permission: &Node,
) -> Node {
    let mut actions = Vec::from_iter(actions);
    actions.sort_by_key(|action| (!action.contains(['*', '?']), action.len()));
    let rules: Vec<_> = actions
        .into_iter()
        .flat_map(|action| permission::restrict_to_action(desired_rules, action))
        .collect();

    let mut patch = permission::build_permission_node(&rules);
    for (action, value) in patch.as_object_mut().into_iter().flatten() {
        let (Some(patterns), Some(current_patterns)) =
            (value.as_object_mut(), current_permission.get(action))
        else {
            continue;
        };
        let mut stale_patterns = Vec::new();
        for (pattern, _) in current_patterns.entries() {
            if !patterns.contains_key(pattern) {
                let effect = permission::evaluate_call(desired_rules, action, pattern);
                stale_patterns.push((pattern.to_owned(), Node::built_in(effect.name())));
            }
        }
        let index_after_wildcard = usize::from(patterns.contains_key("*"));
        patterns.splice(index_after_wildcard..index_after_wildcard, stale_patterns);
    }
    patch
}

/// Repeats each key of `patch` that exists in `current_permission` under an unused alias key. v1
/// leaves an existing key at its old position, but appends a new one.
fn add_alias_keys(patch: &Node, current_permission: &Node) -> Node {
    let mut actions = Object::new();
    for (action, patterns) in patch.entries() {
        actions.insert(action.to_owned(), patterns.clone());
        if let Some(key) =
            list_equivalent_keys(action).find(|key| current_permission.get(key).is_none())
        {
            actions.insert(key, patterns.clone());
        }
    }
    Node::built_in(actions)
}

/// Returns `action`, then the alias keys that match it: `edit *`, `edi?` and so on for `edit`, or
/// `db_**`, `db_***` and so on for `db_*`.
fn list_equivalent_keys(action: &str) -> impl Iterator<Item = String> {
    if action.ends_with('*') {
        return Either::Left((0..).map(move |count| format!("{action}{}", "*".repeat(count))));
    }
    let wildcard_keys = action.char_indices().rev().map(|(index, character)| {
        format!(
            "{}?{}",
            &action[..index],
            &action[index + character.len_utf8()..]
        )
    });
    Either::Right(
        [action.to_owned(), format!("{action} *")]
            .into_iter()
            .chain(wildcard_keys),
    )
}

/// Whether `key` has the form of an alias from [`list_equivalent_keys`].
fn is_alias_key(key: &str) -> bool {
    key.contains([' ', '?']) || key.ends_with("**")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equivalent_keys_after_first_are_matching_aliases() {
        for (action, tool) in [("edit", "edit"), ("db_*", "db_query")] {
            let keys: Vec<_> = list_equivalent_keys(action).take(4).collect();
            assert_eq!(keys.len(), 4);
            assert_eq!(keys[0], action);
            for key in &keys[1..] {
                assert!(is_alias_key(key), "{key}");
                assert!(permission::matches_pattern(key, tool), "{key}");
            }
        }
    }
}
