//! Merges `permission` values so that a layer can tighten any rule, but loosens only those it
//! names.

use std::mem;

use super::rule::Effect;
use crate::syntax::{Node, Object};

/// Merges `layer` over `base`.
///
/// The result has the looser keys that only `base` defines, then the keys of `layer`, and then the
/// stricter keys that only `base` defines, which therefore keep precedence.
pub(crate) fn merge_layer(base: Node, layer: Node) -> Node {
    let mut result = layer.with_value(Object::new());
    let mut base_entries = expand_shorthand(base);
    let layer_entries = expand_shorthand(layer);
    let wildcard_effect = layer_entries.get("*").and_then(Effect::from_node);

    let mut merged_entries = Object::new();
    for (key, node) in layer_entries {
        // Removing each key here would take quadratic time, so `retain` does it below.
        let base_node = base_entries
            .get_mut(&key)
            .map(|node| mem::replace(node, Node::empty_object()));
        let merged_node = match base_node {
            Some(base_node) if base_node.is_object() && node.is_object() => {
                merge_layer(base_node, node)
            }
            Some(base_node) => node.with_overridden(base_node),
            None => node,
        };
        merged_entries.insert(key, merged_node);
    }
    base_entries.retain(|key, _| !merged_entries.contains_key(key));

    let Partition { looser, stricter } = partition_by_strictness(base_entries, wildcard_effect);
    let entries = looser.into_iter().chain(merged_entries).chain(stricter);
    result.value = Object::from_iter(entries).into();
    result
}

/// Merges `defaults` under `explicit`, which keeps all of its keys and their order.
///
/// Each default precedes the keys that follow the wildcard of `explicit`, so those win. It
/// overrides the wildcard only if it is at least as strict, or if `overrides_wildcard` accepts its
/// key.
pub(crate) fn merge_defaults(
    defaults: Node,
    explicit: Node,
    overrides_wildcard: impl Fn(&str) -> bool,
) -> Node {
    let mut result = explicit.with_value(Object::new());
    let mut default_entries = expand_shorthand(defaults);
    let mut explicit_entries = expand_shorthand(explicit);
    default_entries.retain(|key, _| !explicit_entries.contains_key(key));

    let Some((wildcard_index, _, wildcard)) = explicit_entries.get_full("*") else {
        default_entries.extend(explicit_entries);
        result.value = default_entries.into();
        return result;
    };

    let wildcard_effect = Effect::from_node(wildcard).unwrap_or(Effect::Allow);
    let (forced_entries, other_entries): (Object, Object) = default_entries
        .into_iter()
        .partition(|(key, _)| overrides_wildcard(key));
    let Partition { looser, stricter } =
        partition_by_strictness(other_entries, Some(wildcard_effect));
    let entries_after_wildcard = explicit_entries.split_off(wildcard_index + 1);

    let entries = looser
        .into_iter()
        .chain(explicit_entries)
        .chain(stricter)
        .chain(forced_entries)
        .chain(entries_after_wildcard);
    result.value = Object::from_iter(entries).into();
    result
}

/// Returns the entries of `node`. A value other than an object is shorthand for `{"*": value}`.
pub(crate) fn expand_shorthand(node: Node) -> Object {
    if node.is_object() {
        node.into_object()
    } else {
        Object::from([("*", node)])
    }
}

/// The inherited entries of a merge, split by their precedence relative to the upper layer.
struct Partition {
    /// The entries that precede the upper layer, which overrides them.
    looser: Object,
    /// The entries that follow the upper layer and override it.
    stricter: Object,
}

/// Splits `entries` by whether they contain an effect at least as strict as `wildcard_effect`, the
/// effect of the upper layer's `"*"`. If it has none, only an entry with a deny counts as stricter.
///
/// The looser patterns within a stricter entry are raised to `wildcard_effect`.
fn partition_by_strictness(entries: Object, wildcard_effect: Option<Effect>) -> Partition {
    let threshold = wildcard_effect.unwrap_or(Effect::Deny);
    let (mut stricter, looser): (Object, Object) = entries.into_iter().partition(|(key, node)| {
        key != "*"
            && (is_at_least(node, threshold)
                || node
                    .entries()
                    .any(|(_, child)| is_at_least(child, threshold)))
    });

    if let Some(effect) = wildcard_effect {
        for patterns in stricter.values_mut().filter_map(Node::as_object_mut) {
            for node in patterns
                .values_mut()
                .filter(|node| !is_at_least(node, effect))
            {
                node.value = effect.name().into();
            }
        }
    }
    Partition { looser, stricter }
}

/// Returns whether `node` names an effect that is at least as strict as `threshold`.
fn is_at_least(node: &Node, threshold: Effect) -> bool {
    Effect::from_node(node).is_some_and(|effect| effect >= threshold)
}
