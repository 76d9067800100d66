//! A pack's items in the `instructions` and `plugin` lists, which other owners add to as well.

use std::collections::BTreeSet;

use crate::store::lockfile::PackRecord;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Node, print};
use crate::text::hash_bytes;

/// Replaces the items that `record` owns in the list `list_key` of `root` with `desired_items`, and
/// updates `record`. An item that another owner already lists stays theirs. A list that becomes
/// empty is removed, unless it existed empty before.
pub(super) fn sync_list(
    root: &mut Node,
    record: &mut PackRecord,
    list_key: &str,
    desired_items: &[&Node],
) {
    let previous_hashes = record.list_item_hashes.remove(list_key).unwrap_or_default();
    if previous_hashes.is_empty() && desired_items.is_empty() {
        return;
    }
    let existing_list = root.get(list_key).cloned();
    let mut items = Vec::new();
    if let Some(list) = &existing_list {
        if list.as_array().is_none() {
            return;
        }
        items = list.items().to_vec();
        if items.is_empty() {
            record.preexisting_paths.insert(list_key.to_owned());
        }
    }

    items.retain(|item| {
        desired_items.contains(&item) || !previous_hashes.contains(&hash_item(item))
    });
    let mut owned_hashes = BTreeSet::new();
    for &item in desired_items {
        let hash = hash_item(item);
        if !items.contains(item) {
            items.push(item.clone());
            owned_hashes.insert(hash);
        } else if previous_hashes.contains(&hash) {
            owned_hashes.insert(hash);
        }
    }

    if items.is_empty() && !record.preexisting_paths.contains(list_key) {
        root.remove(list_key);
    } else if let Some(list) = existing_list {
        root.insert(list_key, list.with_value(items));
    } else {
        root.insert(list_key, Node::built_in(items));
    }
    if !owned_hashes.is_empty() {
        record
            .list_item_hashes
            .insert(list_key.to_owned(), owned_hashes);
    }
}

/// Whether a list in `root` has an item that `record` owns.
pub(super) fn has_recorded_item(root: &Node, record: &PackRecord) -> bool {
    record.list_item_hashes.iter().any(|(list_key, hashes)| {
        let items = root.get(list_key).map(Node::items).unwrap_or_default();
        items.iter().any(|item| hashes.contains(&hash_item(item)))
    })
}

fn hash_item(item: &Node) -> String {
    hash_bytes(print::format_one_line(item, PlaceholderSyntax::Host).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn item_that_user_already_listed_survives_removal() {
        let user_item = Node::built_in("user.md");
        let pack_item = Node::built_in("pack.md");
        let original_root =
            Node::from_entries([("instructions", Node::built_in(vec![user_item.clone()]))]);
        let mut root = original_root.clone();
        let mut record = PackRecord::default();

        sync_list(
            &mut root,
            &mut record,
            "instructions",
            &[&user_item, &pack_item],
        );
        assert_eq!(
            root.get("instructions").unwrap().items(),
            [user_item, pack_item]
        );

        sync_list(&mut root, &mut record, "instructions", &[]);
        assert_eq!(root, original_root);
        assert!(record.list_item_hashes.is_empty());
    }
}
