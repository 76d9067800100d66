//! The fields and files that one owner, the team or a pack, has written.
//!
//! A field or file belongs to that owner only while it matches its recorded hash.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Object, extend_pointer, print, split_pointer};
use crate::text::hash_bytes;

/// An agent's `model` and `variant` are owned together: the hash of each covers both.
const MODEL_FIELDS: [&str; 2] = ["model", "variant"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ManagedEntries {
    /// Hashes by JSON pointer into `opencode.json`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) fields: BTreeMap<String, String>,
    /// The pointers of the objects that existed, empty, before omos wrote to them. They are not
    /// removed when they become empty again.
    #[serde(rename = "kept", skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) preexisting_objects: BTreeSet<String>,
    /// The hashes of the modified fields that `--accept` gave to the user, by JSON pointer.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) overrides: BTreeMap<String, String>,
    /// Hashes by path relative to the config directory, with `/` as separator on every system.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) files: BTreeMap<String, String>,
}

impl ManagedEntries {
    /// Returns the pointers of the recorded fields whose value in `root` still matches its hash.
    pub(crate) fn find_owned_pointers(&self, root: &Node) -> HashSet<&str> {
        self.fields
            .iter()
            .filter(|(pointer, hash)| hash_field(root, pointer).as_ref() == Some(hash))
            .map(|(pointer, _)| pointer.as_str())
            .collect()
    }

    /// Takes ownership of the fields at `paths`, by recording the hashes of their values in `root`.
    pub(crate) fn record_fields<'a>(
        &mut self,
        root: &Node,
        paths: impl IntoIterator<Item = &'a KeyPath>,
    ) {
        for path in paths {
            let pointer = path.to_pointer();
            if let Some(hash) = hash_field(root, &pointer) {
                self.fields.insert(pointer, hash);
            }
        }
    }

    /// Returns `root` without the recorded fields that still match their hashes.
    pub(crate) fn strip_owned_fields(&self, root: &Node) -> Node {
        self.strip_pointers(root, &self.find_owned_pointers(root))
    }

    /// Returns `root` without any recorded field. It skips the hash comparison, which is
    /// unnecessary directly after [`Self::sync_fields`].
    pub(crate) fn strip_recorded_fields(&self, root: &Node) -> Node {
        self.strip_pointers(root, &self.fields.keys().map(String::as_str).collect())
    }

    /// Replaces the owned fields of `root` with `desired_fields`, and records those. A field that
    /// already exists keeps its position.
    ///
    /// Returns the paths that were skipped because they conflict with a value of another owner.
    pub(crate) fn sync_fields(
        &mut self,
        root: &mut Node,
        desired_fields: Vec<(KeyPath, Node)>,
    ) -> Vec<KeyPath> {
        let owned_pointers = self.find_owned_pointers(root);
        let is_up_to_date = desired_fields.len() == self.fields.len()
            && desired_fields.iter().all(|(path, value)| {
                owned_pointers.contains(&*path.to_pointer()) && root.get_path(path) == Some(value)
            });
        if is_up_to_date {
            return Vec::new();
        }

        let unowned_root = self.strip_pointers(root, &owned_pointers);
        let update = FieldUpdate::new(root, &unowned_root, &owned_pointers, desired_fields);
        let new_pointers: HashSet<_> = update.pointers.iter().map(String::as_str).collect();
        let new_ancestors = collect_ancestors(&new_pointers);

        // An old field that is an ancestor or descendant of a new one is overwritten instead.
        let obsolete_pointers = owned_pointers
            .difference(&new_pointers)
            .copied()
            .filter(|pointer| {
                !new_ancestors.contains(pointer)
                    && !list_ancestors(pointer).any(|ancestor| new_pointers.contains(ancestor))
            })
            .collect();
        let empty_ancestors = find_empty_objects(root, &new_ancestors);

        // Inserting before removing preserves the position of an object that is still needed.
        for (path, value) in update.changed_fields {
            overwrite_field(root, &path, value);
        }
        *root = self.strip_pointers(root, &obsolete_pointers);

        self.preexisting_objects.extend(empty_ancestors);
        self.preexisting_objects
            .retain(|pointer| new_ancestors.contains(pointer.as_str()));
        self.fields
            .retain(|pointer, _| new_pointers.contains(pointer.as_str()));
        self.record_fields(root, &update.paths_to_hash);
        update.conflicting_paths
    }

    /// Returns `root` without the fields at `pointers`, and without the objects that become empty.
    fn strip_pointers(&self, root: &Node, pointers: &HashSet<&str>) -> Node {
        let remover = FieldRemover {
            pointers,
            ancestors: collect_ancestors(pointers),
            preserved_objects: &self.preexisting_objects,
        };
        remover.copy_remaining_fields(root, &mut String::new())
    }
}

/// The desired fields of one owner, classified against the current document.
#[derive(Default)]
struct FieldUpdate {
    /// The pointers of all the fields that the owner will have.
    pointers: Vec<String>,
    changed_fields: Vec<(KeyPath, Node)>,
    /// The fields whose recorded hash is missing or may be out of date.
    paths_to_hash: Vec<KeyPath>,
    conflicting_paths: Vec<KeyPath>,
}

impl FieldUpdate {
    /// `unowned_root` is `root` without the fields at `owned_pointers`.
    fn new(
        root: &Node,
        unowned_root: &Node,
        owned_pointers: &HashSet<&str>,
        desired_fields: Vec<(KeyPath, Node)>,
    ) -> Self {
        let mut update = Self::default();
        for (path, value) in desired_fields {
            if is_path_occupied(unowned_root, &path) {
                update.conflicting_paths.push(path);
                continue;
            }
            let pointer = path.to_pointer();
            let is_changed = root.get_path(&path) != Some(&value);
            if is_changed || is_model_field(&pointer) || !owned_pointers.contains(&*pointer) {
                update.paths_to_hash.push(path.clone());
            }
            if is_changed {
                update.changed_fields.push((path, value));
            }
            update.pointers.push(pointer);
        }
        update
    }
}

/// Copies a document without the fields at `pointers`.
struct FieldRemover<'a> {
    pointers: &'a HashSet<&'a str>,
    ancestors: HashSet<&'a str>,
    /// The objects that remain even if they become empty.
    preserved_objects: &'a BTreeSet<String>,
}

impl FieldRemover<'_> {
    /// Copies `node`, which is at `pointer`. On return, `pointer` has its initial value again.
    fn copy_remaining_fields(&self, node: &Node, pointer: &mut String) -> Node {
        if !node.is_object() || !self.ancestors.contains(pointer.as_str()) {
            return node.clone();
        }

        let parent_length = pointer.len();
        let mut remaining_fields = Object::new();
        for (key, child) in node.entries() {
            extend_pointer(pointer, key);
            if !self.pointers.contains(pointer.as_str()) {
                let child = self.copy_remaining_fields(child, pointer);
                let became_empty =
                    child.is_empty_object() && self.ancestors.contains(pointer.as_str());
                if !became_empty || self.preserved_objects.contains(pointer.as_str()) {
                    remaining_fields.insert(key.to_owned(), child);
                }
            }
            pointer.truncate(parent_length);
        }
        Node {
            overridden: node.overridden.clone(),
            ..node.with_value(remaining_fields)
        }
    }
}

/// Returns the hash of the field of `root` at `pointer`, or `None` if there is no such field.
pub(super) fn hash_field(root: &Node, pointer: &str) -> Option<String> {
    Some(hash_bytes(format_field(root, pointer)?.as_bytes()))
}

/// Returns the text that is hashed for the field of `root` at `pointer`.
pub(super) fn format_field(root: &Node, pointer: &str) -> Option<String> {
    let (parent_pointer, last_segment) = pointer.split_at(pointer.rfind('/')?);
    let parent = find_node(root, parent_pointer)?;
    let value = find_node(parent, last_segment)?;
    let text = if is_model_field(pointer) {
        MODEL_FIELDS
            .map(|field| parent.get(field).map(format_for_hash).unwrap_or_default())
            .join("#")
    } else {
        format_for_hash(value)
    };
    Some(text)
}

/// The hashes in `omos.lock` depend on this text. It normalizes numbers, so that reformatting a
/// number does not change its owner.
fn format_for_hash(value: &Node) -> String {
    print::format_one_line(value, PlaceholderSyntax::Host)
}

/// Whether `pointer` is `/agent/NAME/model` or `/agent/NAME/variant`.
fn is_model_field(pointer: &str) -> bool {
    pointer
        .strip_prefix("/agent/")
        .and_then(|suffix| suffix.split_once('/'))
        .is_some_and(|(_, field)| MODEL_FIELDS.contains(&field))
}

fn find_node<'a>(root: &'a Node, pointer: &str) -> Option<&'a Node> {
    split_pointer(pointer).try_fold(root, |node, key| node.get(&key))
}

/// Returns the pointers of the objects that contain `pointer`, starting with the root.
fn list_ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    pointer
        .match_indices('/')
        .map(|(index, _)| &pointer[..index])
}

fn collect_ancestors<'a>(pointers: &HashSet<&'a str>) -> HashSet<&'a str> {
    pointers
        .iter()
        .flat_map(|pointer| list_ancestors(pointer))
        .collect()
}

/// Returns those of `pointers` at which `root` has an empty object, except for the root itself.
fn find_empty_objects(root: &Node, pointers: &HashSet<&str>) -> Vec<String> {
    pointers
        .iter()
        .filter(|pointer| {
            !pointer.is_empty() && find_node(root, pointer).is_some_and(Node::is_empty_object)
        })
        .map(|pointer| (*pointer).to_owned())
        .collect()
}

/// Whether `root` has a value at `path`, or a non-object value at one of its ancestors.
fn is_path_occupied(root: &Node, path: &KeyPath) -> bool {
    let mut node = root;
    for key in path.iter() {
        match node.get(key) {
            Some(child) => node = child,
            None => return !node.is_object(),
        }
    }
    true
}

/// Sets the field of `root` at `path`, and replaces each non-object ancestor with an object.
fn overwrite_field(root: &mut Node, path: &KeyPath, value: Node) {
    for length in 1..path.len() {
        if let Some(ancestor) = root.get_path_mut(&path[..length])
            && !ancestor.is_object()
        {
            *ancestor = Node::empty_object();
        }
    }
    root.set_path(path, Node::new(value.value, value.origin));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_field(pointer: &str, value: &str) -> (KeyPath, Node) {
        (KeyPath::from_pointer(pointer), Node::built_in(value))
    }

    #[test]
    fn hash_field_string_value_matches_stored_format() {
        let root = Node::built_in(json!({"agent": {"a": {"mode": "subagent"}}}));
        assert_eq!(
            hash_field(&root, "/agent/a/mode").unwrap(),
            "df319cdcaaedd35a"
        );
    }

    #[test]
    fn ownership_edited_model_releases_variant() {
        let mut root = Node::empty_object();
        let mut entries = ManagedEntries::default();
        let fields = ["model", "variant", "mode"]
            .map(|name| build_field(&format!("/agent/a/{name}"), "old"));
        entries.sync_fields(&mut root, fields.into());

        root.set_path(&["agent", "a", "model"], Node::built_in("edited"));
        assert_eq!(
            entries.find_owned_pointers(&root),
            HashSet::from(["/agent/a/mode"])
        );
    }

    #[test]
    fn sync_unowned_value_reports_conflict() {
        let mut root = Node::built_in(json!({"a": "user"}));
        let fields = vec![
            build_field("/a/b", "generated"),
            build_field("/c", "generated"),
        ];
        let conflicts = ManagedEntries::default().sync_fields(&mut root, fields);
        assert_eq!(conflicts, [KeyPath::from_pointer("/a/b")]);
        assert_eq!(root.to_json(), json!({"a": "user", "c": "generated"}));
    }

    #[test]
    fn strip_preexisting_empty_object_keeps_object() {
        let mut root = Node::built_in(json!({"a": {}}));
        let mut entries = ManagedEntries::default();
        entries.sync_fields(
            &mut root,
            vec![build_field("/a/x", "1"), build_field("/b/x", "2")],
        );
        assert_eq!(
            entries.strip_owned_fields(&root).to_json(),
            json!({"a": {}})
        );
    }
}
