//! The merge of two objects, on which the merge rule of each config section is built.

use crate::syntax::Node;

/// Merges the object `higher` into the object `lower`, which takes its origin.
///
/// Keys that only `higher` has are appended. For a key that both have, `merge_values` is called
/// with the key, the lower value and the higher value.
pub(super) fn merge_objects(
    lower: &mut Node,
    higher: Node,
    merge_values: impl Fn(&str, &mut Node, Node),
) {
    lower.origin = higher.origin.clone();
    lower.key_span = higher.key_span.clone();
    let Some(object) = lower.as_object_mut() else {
        return;
    };
    if object.is_empty() {
        // This shares the entries instead of copying them.
        *object = higher.into_object();
        return;
    }

    for (key, higher_value) in higher.into_object() {
        if let Some(lower_value) = object.get_mut(&key) {
            merge_values(&key, lower_value, higher_value);
        } else {
            object.insert(key, higher_value);
        }
    }
}
