//! Checks for rules that never apply, because a later and broader rule overrides them.

use std::collections::{BTreeSet, HashMap};
use std::ptr;

use indexmap::IndexMap;

use super::rules::{format_rule, format_rule_list};
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::permission::{self, Effect, Rule};

declare_checks! {
    DEAD_RULE = Error "dead-rule" [Restriction],
        "A permission rule is overridden by a later, broader one",
        "The last matching rule applies, so `{\"rm *\": \"deny\", \"*\": \"allow\"}` denies \
         nothing. Write the broadest rule first and its exceptions after it. It is an error when a \
         restriction is lost within one file, and a warning otherwise. In JSON, `--fix` moves a \
         lost restriction and its exceptions after the rule that overrides it; it never restores a \
         rule that would allow more.";
}

/// The search for exceptions is quadratic, so it is skipped in blocks with more rules than this.
const MAX_SEARCHED_RULES: usize = 512;

/// A rule, and the earlier rules with another effect that it overrides completely.
pub(crate) struct RuleOverride<'a> {
    pub(crate) winner: &'a Rule,
    /// Never empty.
    pub(crate) dead_rules: Vec<&'a Rule>,
}

impl RuleOverride<'_> {
    pub(crate) fn to_diagnostic(&self) -> Diagnostic {
        let verb = if self.dead_rules.len() == 1 {
            "applies"
        } else {
            "apply"
        };
        let message = format!("{} never {verb}", format_rule_list(&self.dead_rules));
        let label = format!(
            "`{}` comes later and overrides it",
            format_rule(self.winner)
        );
        let mut diagnostic = DEAD_RULE
            .report_at(&self.dead_rules[0].origin, message)
            .with_related(&self.winner.origin, label);
        for rule in &self.dead_rules[1..] {
            let label = format!("`{}` is overridden too", format_rule(rule));
            diagnostic = diagnostic.with_related(&rule.origin, label);
        }
        diagnostic
    }

    /// Iterates over the dead rules that are stricter than the winner.
    fn iter_lost_restrictions(&self) -> impl Iterator<Item = &Rule> {
        self.dead_rules
            .iter()
            .copied()
            .filter(|rule| rule.effect > self.winner.effect)
    }
}

/// Returns the overrides among `rules` for which `is_reported(dead_rule, winner)` holds.
pub(crate) fn find_overrides(
    rules: &[Rule],
    is_reported: impl Fn(&Rule, &Rule) -> bool,
) -> Vec<RuleOverride<'_>> {
    let mut dead_rules_by_winner = IndexMap::<usize, Vec<&Rule>>::new();
    for (rule, winner_index) in rules.iter().zip(permission::find_overriding_rules(rules)) {
        if let Some(index) = winner_index
            && rules[index].effect != rule.effect
            && is_reported(rule, &rules[index])
        {
            dead_rules_by_winner.entry(index).or_default().push(rule);
        }
    }
    dead_rules_by_winner
        .into_iter()
        .map(|(index, dead_rules)| RuleOverride {
            winner: &rules[index],
            dead_rules,
        })
        .collect()
}

/// Reports the dead rules among the `rules` of one block.
pub(crate) fn check_dead_rules(rules: &[Rule], findings: &mut Findings) {
    let mut loosest_effects = HashMap::<&str, Effect>::new();
    for rule in rules {
        let loosest = loosest_effects.entry(&rule.action).or_insert(rule.effect);
        *loosest = rule.effect.min(*loosest);
    }

    for rule_override in find_overrides(rules, |_, _| true) {
        let winner = rule_override.winner;
        // Each rule moves directly after the winner, so the last moves first. All move, or none.
        let fixes: Option<Vec<_>> = select_rules_to_move(rules, &rule_override)
            .into_iter()
            .rev()
            .map(|rule| build_move_fix(rule, winner, loosest_effects[&*rule.action]))
            .collect();

        let loses_restriction = rule_override.iter_lost_restrictions().next().is_some();
        let severity = if loses_restriction {
            Severity::Error
        } else {
            Severity::Warning
        };
        let help = format!(
            "the last match wins: move `{}` above the narrower rules",
            format_rule(winner)
        );
        let diagnostic = rule_override
            .to_diagnostic()
            .with_severity(severity)
            .with_help(help);
        findings.add_with_fixes(diagnostic, fixes.unwrap_or_default());
    }
}

/// Returns the lost restrictions of `rule_override` with their exceptions, in the order of `rules`.
///
/// Returns nothing if an exception allows more than the winner does, since its restriction alone
/// would deny too much.
fn select_rules_to_move<'a>(rules: &'a [Rule], rule_override: &'a RuleOverride) -> Vec<&'a Rule> {
    let winner = rule_override.winner;
    let earlier_rules: Vec<_> = rules
        .iter()
        .take_while(|rule| !ptr::eq(*rule, winner))
        .collect();
    let mut lost_restrictions = rule_override.iter_lost_restrictions().peekable();
    if earlier_rules.len() > MAX_SEARCHED_RULES {
        return lost_restrictions.collect();
    }

    let mut indexes = BTreeSet::new();
    for (index, rule) in earlier_rules.iter().enumerate() {
        if lost_restrictions
            .next_if(|lost| ptr::eq(*lost, *rule))
            .is_none()
        {
            continue;
        }
        indexes.insert(index);
        for (later_index, later) in earlier_rules.iter().enumerate().skip(index + 1) {
            let is_exception = later.effect < rule.effect && rule.covers(later);
            if !is_exception {
                continue;
            }
            if later.effect < winner.effect {
                return Vec::new();
            }
            indexes.insert(later_index);
        }
    }
    indexes
        .into_iter()
        .map(|index| earlier_rules[index])
        .collect()
}

/// Returns a fix that moves `rule` directly after `winner`. `loosest_effect` is the most permissive
/// effect among the rules for the action of `rule`.
///
/// `winner` decided everything that `rule` matches, so a rule that is no looser can only tighten.
fn build_move_fix(rule: &Rule, winner: &Rule, loosest_effect: Effect) -> Option<Fix> {
    let span = rule.origin.span()?;
    let winner_offset = winner.origin.span()?.start;
    let winner_effect = winner.effect;

    // If the winner is under another key, all the rules of the action move together.
    let can_move_action = winner.pattern == "*" && loosest_effect >= winner_effect;
    let is_list_item = span.text().starts_with('{');
    if is_list_item || rule.action != winner.action && !can_move_action {
        return None;
    }

    Fix::edit_tree(span, move |root, path| {
        let winner_path = root.find_path_at_offset(winner_offset);
        let (winner_key, parent_path) = winner_path.split_last()?;
        let key = path.strip_prefix(parent_path)?.first()?;
        let object = root.get_path_mut(parent_path)?.as_object_mut()?;
        let from = object.get_index_of(&**key)?;
        let to = object.get_index_of(&**winner_key)?;

        // v2 has several names for one action, so its rules may still be under two keys.
        let only_tightens = permission::parse_rules(&object[from])
            .iter()
            .all(|rule| rule.effect >= winner_effect);
        (from < to && only_tightens).then(|| object.move_index(from, to))
    })
}
