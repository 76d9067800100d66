//! Keeps placeholder values out of the lock file. A key that contains one is recorded as `#HASH`.

use std::collections::BTreeMap;

use crate::pack::scan::placeholders::PlaceholderValues;
use crate::store::ManagedEntries;
use crate::syntax::{KeyPath, Node};
use crate::text::hash_bytes;

const HASH_PREFIX: char = '#';
/// The number of leading keys that are never hashed, because they identify a pack's entry.
const ENTRY_KEY_COUNT: usize = 2;

/// Hashes each key in the field paths of `entries` that contains one of `values`.
pub(crate) fn hash_filled_keys(entries: &mut ManagedEntries, values: &PlaceholderValues) {
    entries.fields = map_key_paths(&entries.fields, |key_path| {
        let mut hashed_path = KeyPath::default();
        for (depth, key) in key_path.iter().enumerate() {
            let contains_value = values
                .values()
                .any(|value| !value.is_empty() && key.contains(value));
            if depth >= ENTRY_KEY_COUNT && contains_value {
                hashed_path.push(hash_key(key));
            } else {
                hashed_path.push(key);
            }
        }
        hashed_path
    });
}

/// Returns `entries` with each hashed key replaced by the matching key in `root`, if there is one.
pub(super) fn resolve_hashed_keys(entries: &ManagedEntries, root: &Node) -> ManagedEntries {
    let fields = map_key_paths(&entries.fields, |key_path| {
        let mut resolved_path = KeyPath::default();
        for key in key_path.iter() {
            let original_key = find_original_key(root, &resolved_path, key);
            resolved_path.push(original_key.unwrap_or(key));
        }
        resolved_path
    });
    ManagedEntries {
        fields,
        ..entries.clone()
    }
}

/// Returns the key of the object at `parent_path` in `root` whose hashed form is `hashed_key`.
fn find_original_key<'a>(
    root: &'a Node,
    parent_path: &KeyPath,
    hashed_key: &str,
) -> Option<&'a str> {
    if !hashed_key.starts_with(HASH_PREFIX) {
        return None;
    }
    root.get_path(parent_path)?
        .entries()
        .map(|(key, _)| key)
        .find(|key| hash_key(key) == hashed_key)
}

fn hash_key(key: &str) -> String {
    format!("{HASH_PREFIX}{}", hash_bytes(key.as_bytes()))
}

/// Applies `transform` to each JSON pointer in `fields`, a map from pointers to hashes.
fn map_key_paths(
    fields: &BTreeMap<String, String>,
    transform: impl Fn(KeyPath) -> KeyPath,
) -> BTreeMap<String, String> {
    fields
        .iter()
        .map(|(pointer, hash)| {
            (
                transform(KeyPath::from_pointer(pointer)).to_pointer(),
                hash.clone(),
            )
        })
        .collect()
}
