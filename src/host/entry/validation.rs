//! Finds the values in an agent entry that OpenCode rejects.

use super::{AgentEntry, Expected};
use crate::host::Version;
use crate::permission::{Effect, PATTERNLESS_ACTIONS};
use crate::syntax::Node;

/// The names that `color` accepts besides `#RRGGBB`.
pub(crate) const THEME_COLORS: &[&str] = &[
    "primary",
    "secondary",
    "accent",
    "success",
    "warning",
    "error",
    "info",
];

/// The values of `mode`.
pub(crate) const AGENT_MODES: &[&str] = &["primary", "subagent", "all"];

/// A value that stops v1 from starting, and makes v2 skip the whole entry.
pub(crate) struct InvalidField<'a> {
    pub(crate) key: &'a str,
    pub(crate) node: &'a Node,
    pub(crate) expected: Expected,
}

impl<'a> AgentEntry<'a> {
    /// Returns the first invalid value in each field that `version` rejects.
    pub(crate) fn find_invalid_fields(&self, version: Version) -> Vec<InvalidField<'a>> {
        if !self.raw.is_object() {
            return vec![InvalidField {
                key: self.name,
                node: self.raw,
                expected: Expected::Object,
            }];
        }
        self.raw
            .entries()
            .filter_map(|(key, node)| find_invalid_value(key, node, version))
            .collect()
    }
}

/// Returns the first invalid value in `node`, which is the agent field `key`.
fn find_invalid_value<'a>(
    key: &'a str,
    node: &'a Node,
    version: Version,
) -> Option<InvalidField<'a>> {
    if key == "permission" {
        return find_invalid_permission(node, version);
    }
    if key == "tools" && node.is_object() {
        let (tool, flag) = node.entries().find(|(_, flag)| flag.as_bool().is_none())?;
        return Some(InvalidField {
            key: tool,
            node: flag,
            expected: Expected::Boolean,
        });
    }

    let expected = find_type_mismatch(key, node)?;
    Some(InvalidField {
        key,
        node,
        expected,
    })
}

/// Returns the valid values of the field `key` if `node` is not one of them.
/// Returns `None` if `node` is valid or `key` is unknown.
fn find_type_mismatch(key: &str, node: &Node) -> Option<Expected> {
    let (is_valid, expected) = match key {
        "model" => (
            node.as_str().is_some() || node.get("providerID").is_some(),
            Expected::ModelId,
        ),
        "variant" | "prompt" | "system" | "description" => {
            (node.as_str().is_some(), Expected::String)
        }
        "temperature" | "top_p" => (node.as_f64().is_some(), Expected::Number),
        "disable" | "disabled" | "hidden" => (node.as_bool().is_some(), Expected::Boolean),
        "steps" | "maxSteps" => (is_positive_integer(node), Expected::PositiveInteger),
        "mode" => (
            node.as_str()
                .is_some_and(|mode| AGENT_MODES.contains(&mode)),
            Expected::OneOf(AGENT_MODES),
        ),
        "color" => (node.as_str().is_some_and(is_color), Expected::Color),
        "options" => (node.is_object(), Expected::Object),
        "tools" => (node.is_object(), Expected::ToolFlags),
        _ => return None,
    };
    (!is_valid).then_some(expected)
}

/// Whether `node` is a whole number above 0.
pub(crate) fn is_positive_integer(node: &Node) -> bool {
    node.as_f64()
        .is_some_and(|number| number >= 1.0 && number.fract() == 0.0)
}

/// Whether `text` is `#RRGGBB` or one of [`THEME_COLORS`].
pub(crate) fn is_color(text: &str) -> bool {
    match text.strip_prefix('#') {
        Some(digits) => digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()),
        None => THEME_COLORS.contains(&text),
    }
}

/// Returns the first value in `permission` that `version` rejects.
pub(crate) fn find_invalid_permission(
    permission: &Node,
    version: Version,
) -> Option<InvalidField<'_>> {
    if !permission.is_object() {
        return check_effect("permission", permission);
    }
    permission.entries().find_map(|(action, node)| {
        if node.is_object() && accepts_pattern_map(action, version) {
            node.entries()
                .find_map(|(pattern, effect)| check_effect(pattern, effect))
        } else {
            check_effect(action, node)
        }
    })
}

fn accepts_pattern_map(action: &str, version: Version) -> bool {
    !PATTERNLESS_ACTIONS.contains(&action)
        || version
            .patternless_actions_accepting_maps()
            .contains(&action)
}

/// Returns `node`, the value of `key`, as an invalid field unless it names an [`Effect`].
fn check_effect<'a>(key: &'a str, node: &'a Node) -> Option<InvalidField<'a>> {
    Effect::from_node(node).is_none().then_some(InvalidField {
        key,
        node,
        expected: Expected::EFFECT,
    })
}
