//! Classifies the fields of an output that differ from its lock file: omos generated the value at
//! another time, or the field is modified.

use std::collections::BTreeMap;

use super::history::History;
use super::managed_entries::{ManagedEntries, format_field, hash_field};
use crate::syntax::{KeyPath, Node};
use crate::text::hash_bytes;

/// The recorded hash of a modified field whose generated value is not known.
const UNKNOWN_HASH: &str = "unknown";

impl ManagedEntries {
    /// Returns the paths at which `root` has a value that displaces a recorded field. A field that
    /// is only missing is not modified.
    pub(crate) fn find_modified_paths(&self, root: &Node) -> Vec<KeyPath> {
        let owned_pointers = self.find_owned_pointers(root);
        if owned_pointers.len() == self.fields.len() {
            return Vec::new();
        }
        let unowned_root = self.strip_owned_fields(root);
        let mut paths: Vec<_> = self
            .fields
            .keys()
            .filter(|pointer| *pointer != "/$schema" && !owned_pointers.contains(pointer.as_str()))
            .filter_map(|pointer| find_occupant(&unowned_root, &KeyPath::from_pointer(pointer)))
            .collect();
        paths.dedup();
        paths
    }

    /// Returns the fields of `root` that are not recorded with their current value, although
    /// `history` shows that omos generated it. The user's accepted overrides are omitted.
    pub(crate) fn find_earlier_values(&self, root: &Node, history: &History) -> Vec<KeyPath> {
        let mut paths = Vec::new();
        for (pointer, known_hashes) in &history.field_hashes {
            let Some(text) = format_field(root, pointer) else {
                continue;
            };
            let hash = hash_bytes(text.as_bytes());
            if self.fields.get(pointer) == Some(&hash) || self.is_accepted(root, pointer) {
                continue;
            }
            if known_hashes.contains(&hash) || known_hashes.contains(&hash_original(&text)) {
                paths.push(KeyPath::from_pointer(pointer));
            }
        }
        paths
    }

    /// Whether the field of `root` at `pointer` is part of an override that the user accepted.
    pub(crate) fn is_accepted(&self, root: &Node, pointer: &str) -> bool {
        self.overrides.iter().any(|(override_pointer, hash)| {
            is_within(pointer, override_pointer)
                && hash_override(root, override_pointer).as_ref() == Some(hash)
        })
    }

    /// Records the field at `path` as modified, unless it has a record.
    pub(crate) fn mark_modified(&mut self, path: &KeyPath) {
        self.fields
            .entry(path.to_pointer())
            .or_insert_with(|| UNKNOWN_HASH.to_owned());
    }

    /// Returns the records of the fields at or under `paths`.
    pub(crate) fn select_records(&self, paths: &[KeyPath]) -> BTreeMap<String, String> {
        let mut records = BTreeMap::new();
        for ancestor in paths.iter().map(KeyPath::to_pointer) {
            for (pointer, hash) in &self.fields {
                if is_within(pointer, &ancestor) {
                    records.insert(pointer.clone(), hash.clone());
                }
            }
        }
        records
    }

    /// Records the values of `root` at `accepted_paths` as the user's overrides, and forgets each
    /// override whose value has changed or that omos owns again.
    pub(crate) fn update_overrides(&mut self, root: &Node, accepted_paths: &[KeyPath]) {
        for pointer in accepted_paths.iter().map(KeyPath::to_pointer) {
            if let Some(hash) = hash_override(root, &pointer) {
                self.overrides.insert(pointer, hash);
            }
        }
        self.overrides.retain(|pointer, hash| {
            !self.fields.contains_key(pointer)
                && hash_override(root, pointer).as_ref() == Some(hash)
        });
    }
}

/// Whether `left` and `right` have the same field at `path`, apart from what reserialization
/// changes: escapes, number notation and the order of keys. A model and its variant are compared together.
pub(crate) fn has_equivalent_field(left: &Node, right: &Node, path: &KeyPath) -> bool {
    let pointer = path.to_pointer();
    let Some((left, right)) = format_field(left, &pointer).zip(format_field(right, &pointer))
    else {
        return false;
    };
    if let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse::<f64>()) {
        return left == right;
    }
    let parse_json = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    left == right || parse_json(&left).is_some_and(|value| Some(value) == parse_json(&right))
}

/// Hashes the field of `root` at `pointer`, with a prefix that distinguishes the record from that of
/// a generated field in a diff.
fn hash_override(root: &Node, pointer: &str) -> Option<String> {
    Some(format!("user:{}", hash_field(root, pointer)?))
}

/// Hashes `text` as it was before a JSON serializer dropped the `.0` of a number, or unescaped the
/// braces of literal placeholders.
fn hash_original(text: &str) -> String {
    if text.parse::<i64>().is_ok() {
        return hash_bytes(format!("{text}.0").as_bytes());
    }
    let escaped = text
        .replace("{env:", "\\u007benv:")
        .replace("{file:", "\\u007bfile:");
    hash_bytes(escaped.as_bytes())
}

/// Whether `pointer` is `ancestor` or one of its descendants.
fn is_within(pointer: &str, ancestor: &str) -> bool {
    pointer
        .strip_prefix(ancestor)
        .is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('/'))
}

/// Returns `path` if `root` has a value there, or else its ancestor whose value is not an object.
fn find_occupant(root: &Node, path: &KeyPath) -> Option<KeyPath> {
    let mut occupant = KeyPath::default();
    let mut node = root;
    for key in path.iter() {
        node = node.get(key)?;
        occupant.push(key);
        if !node.is_object() {
            break;
        }
    }
    Some(occupant)
}
