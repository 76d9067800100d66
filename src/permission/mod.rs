//! Ordered permission rules: matching, merging and evaluation. The last matching rule wins.

mod ceiling;
mod compare;
mod convert;
mod evaluate;
mod merge;
mod pattern;
mod resource;
mod rule;
mod simplify;
#[cfg(test)]
mod tests;

pub(crate) use ceiling::Ceiling;
pub(crate) use compare::{are_equivalent, preserves_restrictions};
pub(crate) use convert::{build_permission_node, parse_rules};
pub(crate) use evaluate::evaluate_call;
pub(crate) use evaluate::{RuleIndex, find_deciding_rule};
pub(crate) use merge::{expand_shorthand, merge_defaults, merge_layer};
pub(crate) use pattern::{covers_pattern, matches_pattern, may_patterns_overlap};
pub(crate) use resource::Resource;
pub(crate) use rule::PATTERNLESS_ACTIONS;
pub(crate) use rule::{Effect, Rule};
pub(crate) use simplify::{find_effective_rules, find_overriding_rules, restrict_to_action};
