//! Writes a pack's fields and list items to `opencode.json`, or removes them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::hashed_keys::resolve_hashed_keys;
use super::lists::sync_list;
use super::{
    ConfigFragment, Field, PERMISSION_KEY, SCHEMA_KEY, build_document, has_config, read_output,
};
use crate::error::Result;
use crate::host::SCHEMA_URL;
use crate::pack::scan::config::LIST_KEYS;
use crate::pack::target::InstallTarget;
use crate::store::lockfile::PackRecord;
use crate::store::{Lockfile, ManagedEntries, Plan};
use crate::syntax::{KeyPath, Node};

/// Replaces the fields and list items that `record` owns with `fragment`, and updates `record`.
/// Returns the fields that were not written because another owner's value is there.
pub(in crate::pack::install) fn write_config(
    plan: &mut Plan,
    target: &InstallTarget,
    pack_name: &str,
    record: &mut PackRecord,
    mut fragment: ConfigFragment,
) -> Result<Vec<KeyPath>> {
    let is_removal = fragment.is_empty();
    if is_removal && !has_config(record) {
        return Ok(Vec::new());
    }
    let previous_root = read_output(plan, target)?;
    let mut lockfile = target.read_lockfile(&plan.files)?;
    let mut root = previous_root.clone();

    record.managed_entries = resolve_hashed_keys(&record.managed_entries, &root);
    let previous_fields = record.managed_entries.fields.clone();
    if is_removal {
        transfer_shared_state(&mut lockfile, pack_name, record);
    } else {
        // Without `$schema`, v1 would edit the file to add it.
        let schema_field = (KeyPath::from_iter([SCHEMA_KEY]), Node::built_in(SCHEMA_URL));
        fragment.fields.insert(0, schema_field);
    }

    let desired_rules = build_document(fragment.fields.iter().filter(|field| is_rule_field(field)));
    let mut rejected_paths = record
        .managed_entries
        .sync_fields(&mut root, fragment.fields);
    rejected_paths.retain(|key_path| key_path[0] != SCHEMA_KEY);
    // An unchanged pack has nothing to reorder, and the team orders the rules of an agent that it
    // shares with the pack.
    if record.managed_entries.fields != previous_fields {
        reorder_rules(
            &mut root,
            &desired_rules,
            &record.managed_entries,
            &KeyPath::default(),
        );
    }

    for list_key in LIST_KEYS {
        let desired_items: Vec<_> = fragment
            .list_items
            .iter()
            .filter(|item| item.list_key == list_key)
            .map(|item| &item.value)
            .collect();
        sync_list(&mut root, record, list_key, &desired_items);
    }
    if previous_root.get(SCHEMA_KEY).is_none()
        && let Some(schema) = root.remove(SCHEMA_KEY)
    {
        root.set_or_prepend(SCHEMA_KEY, schema);
    }

    if root != previous_root {
        // A lock file that records no pack is not written, which would lose `keeps_file`.
        if !is_removal {
            lockfile.packs.entry(pack_name.to_owned()).or_default();
        }
        plan.write_output(&target.output_path, &root, lockfile)?;
    }
    Ok(rejected_paths)
}

fn is_rule_field((key_path, _): &Field) -> bool {
    is_under_permission(key_path)
}

fn is_under_permission(key_path: &KeyPath) -> bool {
    key_path.iter().any(|key| key == PERMISSION_KEY)
}

/// Moves what all owners of `opencode.json` share from `record` to the owners that remain in
/// `lockfile`, so that the removal of the last one restores the original file.
fn transfer_shared_state(lockfile: &mut Lockfile, pack_name: &str, record: &mut PackRecord) {
    if let Some(team_entries) = &mut lockfile.team {
        transfer_shared_fields(&mut record.managed_entries, Arc::make_mut(team_entries));
    }
    for (other_name, other_record) in &mut lockfile.packs {
        if other_name == pack_name || !has_config(other_record) {
            continue;
        }
        for list_key in &record.preexisting_paths {
            if other_record.list_item_hashes.contains_key(list_key) {
                other_record.preexisting_paths.insert(list_key.clone());
            }
        }
        transfer_shared_fields(
            &mut record.managed_entries,
            &mut other_record.managed_entries,
        );
    }
}

/// Moves the ownership of `$schema` to `recipient`, and tells it which of the objects that hold its
/// fields existed before any install.
fn transfer_shared_fields(previous_owner: &mut ManagedEntries, recipient: &mut ManagedEntries) {
    recipient.fields.extend(
        previous_owner
            .fields
            .remove_entry(&format!("/{SCHEMA_KEY}")),
    );
    for object_pointer in &previous_owner.preexisting_objects {
        let prefix = format!("{object_pointer}/");
        if recipient
            .fields
            .keys()
            .any(|pointer| pointer.starts_with(&prefix))
        {
            recipient.preexisting_objects.insert(object_pointer.clone());
        }
    }
}

/// Permutes the permission rules that `entries` owns under `node`, which is at `key_path`, into
/// their order in `desired`. New fields are appended, but the order of rules is significant. The
/// rules of other owners keep their indexes.
fn reorder_rules(node: &mut Node, desired: &Node, entries: &ManagedEntries, key_path: &KeyPath) {
    let Some(object) = node.as_object_mut() else {
        return;
    };
    if is_under_permission(key_path) {
        let owned_keys: Vec<_> = desired
            .entries()
            .map(|(key, _)| key)
            .filter(|key| {
                object
                    .get(*key)
                    .is_some_and(|value| is_fully_owned(entries, &key_path.join(key), value))
            })
            .collect();
        let owned_indexes: BTreeSet<_> = owned_keys
            .iter()
            .filter_map(|key| object.get_index_of(*key))
            .collect();
        for (key, desired_index) in owned_keys.into_iter().zip(owned_indexes) {
            if let Some(index) = object.get_index_of(key) {
                object.swap_indices(index, desired_index);
            }
        }
    }

    for (key, desired_child) in desired.entries() {
        if let Some(child) = object.get_mut(key) {
            reorder_rules(child, desired_child, entries, &key_path.join(key));
        }
    }
}

/// Whether `entries` owns `value`, which is at `key_path`, or each of its children.
fn is_fully_owned(entries: &ManagedEntries, key_path: &KeyPath, value: &Node) -> bool {
    if entries.fields.contains_key(&key_path.to_pointer()) {
        return true;
    }
    value.is_object()
        && value.entries().all(|(key, _)| {
            entries
                .fields
                .contains_key(&key_path.join(key).to_pointer())
        })
}
