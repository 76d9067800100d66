//! A permission rule and its effect.

use std::fmt;

use strum::{EnumString, IntoStaticStr, VariantNames};

use super::pattern::{covers_pattern, matches_pattern, may_patterns_overlap};
use crate::syntax::{Node, Origin};

/// The actions for which a map of patterns prevents OpenCode v1 from starting.
pub(crate) const PATTERNLESS_ACTIONS: &[&str] = &[
    "question",
    "webfetch",
    "websearch",
    "todowrite",
    "codesearch",
    "doom_loop",
];

/// What a rule does to a matching tool call. A stricter effect compares greater.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Effect {
    Allow,
    Ask,
    Deny,
}

impl Effect {
    pub(crate) const NAMES: &[&str] = Self::VARIANTS;

    /// Returns the effect called `name`, which is case-sensitive.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// Returns the effect that `node` names, or `None` if it is any other value.
    pub(crate) fn from_node(node: &Node) -> Option<Self> {
        Self::from_name(node.as_str()?)
    }

    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

/// Assigns `effect` to each tool call whose action and resource match the rule's wildcard patterns.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    /// The pattern for the action, such as `bash` or `db_*`.
    pub(crate) action: String,
    /// The pattern for the resource, such as a command line or a path.
    pub(crate) pattern: String,
    pub(crate) effect: Effect,
    pub(crate) origin: Origin,
}

impl Rule {
    pub(crate) fn new(action: &str, pattern: &str, effect: Effect, origin: Origin) -> Self {
        Self {
            action: action.into(),
            pattern: pattern.into(),
            effect,
            origin,
        }
    }

    /// Returns whether the rule matches a call of `action` on `resource`.
    pub(crate) fn applies_to(&self, action: &str, resource: &str) -> bool {
        matches_pattern(&self.action, action) && matches_pattern(&self.pattern, resource)
    }

    /// Returns whether the rule is built into OpenCode.
    pub(crate) fn is_host_default(&self) -> bool {
        self.origin == Origin::HOST_DEFAULT
    }

    /// Returns whether this rule matches every call that `other` matches.
    pub(crate) fn covers(&self, other: &Rule) -> bool {
        covers_pattern(&self.action, &other.action) && covers_pattern(&self.pattern, &other.pattern)
    }

    /// Returns whether some call may match both this rule and `other`.
    pub(crate) fn overlaps(&self, other: &Rule) -> bool {
        may_patterns_overlap(&self.action, &other.action)
            && may_patterns_overlap(&self.pattern, &other.pattern)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let effect = self.effect.name();
        match self.pattern.as_str() {
            "*" => write!(formatter, "{}: {effect}", self.action),
            pattern => write!(formatter, "{} {pattern:?}: {effect}", self.action),
        }
    }
}
