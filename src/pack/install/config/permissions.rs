//! Selects the top-level permission rules of a pack that leave all of the user's rules in effect.

use std::cmp::Ordering;
use std::path::Path;

use super::{Field, PERMISSION_KEY};
use crate::host::{Host, Version, canonicalize_rules};
use crate::pack::report::InstallReport;
use crate::permission::{self, Rule, RuleIndex};
use crate::syntax::{KeyPath, Node};
use crate::text::format_list;

/// Adds a pack's rules to a copy of the user's config, one action at a time.
pub(super) struct RuleMerger<'a> {
    /// The user's JSON config, with the rules accepted so far.
    host: Host,
    output_path: &'a Path,
    /// The user's top-level rules, as each OpenCode version merges them.
    user_rules: [Vec<Rule>; 2],
    /// The `permission` value that an earlier install of the pack wrote.
    installed_permission: &'a Node,
    /// The rules in `installed_permission`.
    installed_rules: Vec<Rule>,
    accepted_fields: Vec<Field>,
}

impl<'a> RuleMerger<'a> {
    /// `user_host` is the user's JSON config without the pack, and `output_path` the file that the
    /// rules are written to.
    pub(super) fn new(
        user_host: &Host,
        output_path: &'a Path,
        installed_permission: &'a Node,
    ) -> Self {
        let mut host = user_host.clone();
        Self {
            user_rules: compute_rules_per_version(&mut host),
            host,
            output_path,
            installed_permission,
            installed_rules: permission::parse_rules(installed_permission),
            accepted_fields: Vec::new(),
        }
    }

    /// Returns the fields for those of `pack_rules` that can be installed, and adds the others to
    /// `report`.
    pub(super) fn merge_rules(
        mut self,
        pack_rules: &[Rule],
        report: &mut InstallReport,
    ) -> Vec<Field> {
        for (action, value) in permission::build_permission_node(pack_rules).entries() {
            let key_path = KeyPath::from_iter([PERMISSION_KEY, action]);
            let rejected_rules: Vec<_> = self
                .merge_action(&key_path, action, value)
                .iter()
                .map(|rule| format!("{}: {}", rule.pattern, rule.effect.name()))
                .collect();
            if !rejected_rules.is_empty() {
                let list = format_list(rejected_rules.iter().map(String::as_str));
                report.add_skipped(
                    format!("setting {key_path}"),
                    format!("your rules override {list}"),
                );
            }
        }
        self.accepted_fields
    }

    /// Accepts the compatible rules in `value`, the pack's rules for `action` at `key_path`.
    /// Returns the rejected ones.
    fn merge_action(&mut self, key_path: &KeyPath, action: &str, value: &Node) -> Vec<Rule> {
        let user_rules = self.user_rules.iter().flatten();
        let mut desired_rules =
            permission::parse_rules(&Node::from_entries([(action, value.clone())]));
        desired_rules.retain(|rule| {
            !user_rules
                .clone()
                .any(|user_rule| is_same_rule(rule, user_rule))
        });
        let (mut conflicting_rules, compatible_rules): (Vec<_>, Vec<_>) =
            desired_rules.iter().cloned().partition(|rule| {
                user_rules
                    .clone()
                    .any(|user_rule| conflicts_with(rule, user_rule))
            });

        // Installed rules stay, even if the user has since added conflicting ones after them.
        let installed_rules: Vec<_> = self
            .installed_rules
            .iter()
            .filter(|rule| rule.action == action)
            .cloned()
            .collect();
        if let Some(installed_value) = self.installed_permission.get(action)
            && is_subset(&installed_rules, &desired_rules)
            && is_subset(&compatible_rules, &installed_rules)
        {
            self.accepted_fields
                .extend(split_into_fields(key_path, installed_value));
            conflicting_rules.retain(|rule| !contains_rule(&installed_rules, rule));
            return conflicting_rules;
        }

        if let Some(compatible_value) =
            permission::build_permission_node(&compatible_rules).get(action)
            && !self.try_accept_fields(split_into_fields(key_path, compatible_value))
        {
            return desired_rules;
        }
        conflicting_rules
    }

    /// Accepts all of `fields`, unless that changes what a rule of the user's decides. v1 merges
    /// its files key by key, so even a compatible rule can reorder or replace one of theirs.
    fn try_accept_fields(&mut self, fields: Vec<Field>) -> bool {
        let root = self.host.get_or_insert_root(self.output_path);
        let previous_root = root.clone();
        let are_all_set = fields.iter().all(|(key_path, effect)| {
            previous_root.get_path(key_path).is_none() && root.set_path(key_path, effect.clone())
        });

        if are_all_set && self.preserves_user_rules() {
            self.accepted_fields.extend(fields);
            return true;
        }
        *self.host.get_or_insert_root(self.output_path) = previous_root;
        false
    }

    fn preserves_user_rules(&mut self) -> bool {
        self.user_rules
            .iter()
            .zip(compute_rules_per_version(&mut self.host))
            .all(|(user_rules, merged_rules)| preserves_effects(user_rules, &merged_rules))
    }
}

/// Returns the top-level rules of `host` as v1 and as v2 merge them, with canonical action names.
/// Overwrites `host.version`.
fn compute_rules_per_version(host: &mut Host) -> [Vec<Rule>; 2] {
    Version::ALL.map(|version| {
        host.version = version;
        canonicalize_rules(host.collect_top_level_rules())
    })
}

/// Whether `pack_rule` loosens any call that `user_rule` matches, or tightens all of them.
fn conflicts_with(pack_rule: &Rule, user_rule: &Rule) -> bool {
    match pack_rule.effect.cmp(&user_rule.effect) {
        Ordering::Less => pack_rule.overlaps(user_rule),
        Ordering::Equal => false,
        Ordering::Greater => pack_rule.covers(user_rule),
    }
}

/// Whether `new_rules` have the same effect as `old_rules` on a witness call of each old rule.
fn preserves_effects(old_rules: &[Rule], new_rules: &[Rule]) -> bool {
    let old_index = RuleIndex::new(old_rules);
    let new_index = RuleIndex::new(new_rules);
    old_rules.iter().all(|rule| {
        let action = create_witness(&rule.action);
        let resource = create_witness(&rule.pattern);
        old_index.evaluate_call(&action, &resource) == new_index.evaluate_call(&action, &resource)
    })
}

/// Returns a string that `pattern` matches and a narrower pattern does not.
fn create_witness(pattern: &str) -> String {
    pattern.replace(['*', '?'], "\u{1}")
}

/// Whether the two rules are equal apart from their origin.
fn is_same_rule(left: &Rule, right: &Rule) -> bool {
    left.action == right.action && left.pattern == right.pattern && left.effect == right.effect
}

fn contains_rule(rules: &[Rule], rule: &Rule) -> bool {
    rules.iter().any(|other| is_same_rule(rule, other))
}

fn is_subset(subset: &[Rule], superset: &[Rule]) -> bool {
    subset.iter().all(|rule| contains_rule(superset, rule))
}

/// Returns one field for each rule in `value`, the rules of the action at `key_path`.
fn split_into_fields(key_path: &KeyPath, value: &Node) -> Vec<Field> {
    if !value.is_object() {
        return vec![(key_path.clone(), value.clone())];
    }
    value
        .entries()
        .map(|(pattern, effect)| (key_path.join(pattern), effect.clone()))
        .collect()
}
