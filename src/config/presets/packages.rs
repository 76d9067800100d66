//! The marketplace packages that a preset enables.

use super::{follow_extends, get_items};
use crate::config::Config;
use crate::syntax::{KeyPath, Node};

const BLOCK_KEY: &str = "marketplace";
const REPLACEMENT_KEY: &str = "agents";
const ADDITIONS_KEY: &str = "agents_add";
const REMOVALS_KEY: &str = "agents_remove";

impl Config {
    /// Whether the top-level `marketplace` leaves the feature on.
    pub(crate) fn is_marketplace_enabled(&self) -> bool {
        self.merged
            .get_path(&[BLOCK_KEY, "enabled"])
            .and_then(Node::as_bool)
            != Some(false)
    }

    /// Returns the list items with the IDs of the packages that the selected preset enables.
    pub(crate) fn list_enabled_packages(&self) -> Vec<&Node> {
        let mut ids: Vec<&Node> = Vec::new();
        let (Some(presets), Some(name)) = (self.merged.get("presets"), self.preset_name()) else {
            return ids;
        };
        for ancestor in follow_extends(presets, name)
            .unwrap_or_default()
            .into_iter()
            .rev()
        {
            let Some(block) = presets.get_path(&[ancestor, BLOCK_KEY]) else {
                continue;
            };
            if block.get(REPLACEMENT_KEY).is_some() {
                ids.clear();
            }
            for id in get_items(block, REPLACEMENT_KEY)
                .iter()
                .chain(get_items(block, ADDITIONS_KEY))
            {
                if !ids.iter().any(|other| is_same_id(other, id)) {
                    ids.push(id);
                }
            }
            ids.retain(|id| {
                !get_items(block, REMOVALS_KEY)
                    .iter()
                    .any(|other| is_same_id(other, id))
            });
        }
        ids
    }
}

/// Edits the `marketplace` lists of one preset in one file.
pub(crate) struct PackageLists<'a> {
    file_root: &'a mut Node,
    path: KeyPath,
}

impl<'a> PackageLists<'a> {
    pub(crate) fn new(file_root: &'a mut Node, preset_name: &str) -> Self {
        Self {
            file_root,
            path: KeyPath::from_iter(["presets", preset_name, BLOCK_KEY]),
        }
    }

    pub(crate) fn add_inclusion(&mut self, id: &str) {
        let has_replacement = self
            .file_root
            .get_path(&self.path.join(REPLACEMENT_KEY))
            .is_some();
        self.append_id(
            if has_replacement {
                REPLACEMENT_KEY
            } else {
                ADDITIONS_KEY
            },
            id,
        );
    }

    pub(crate) fn remove_inclusion(&mut self, id: &str) {
        self.remove_id(REPLACEMENT_KEY, id);
        self.remove_id(ADDITIONS_KEY, id);
    }

    pub(crate) fn add_exclusion(&mut self, id: &str) {
        self.append_id(REMOVALS_KEY, id);
    }

    pub(crate) fn remove_exclusion(&mut self, id: &str) {
        self.remove_id(REMOVALS_KEY, id);
    }

    fn append_id(&mut self, list_key: &str, id: &str) {
        let path = self.path.join(list_key);
        let item = Node::built_in(id);
        match self
            .file_root
            .get_path_mut(&path)
            .and_then(Node::as_array_mut)
        {
            Some(items) if items.iter().any(|other| is_same_id(other, &item)) => {}
            Some(items) => items.push(item),
            None => _ = self.file_root.set_path(&path, Node::built_in(vec![item])),
        }
    }

    fn remove_id(&mut self, list_key: &str, id: &str) {
        let path = self.path.join(list_key);
        let Some(items) = self
            .file_root
            .get_path_mut(&path)
            .and_then(Node::as_array_mut)
        else {
            return;
        };
        let removed_count = items
            .extract_if(.., |item| is_same_id(item, &Node::built_in(id)))
            .count();
        // An empty list of additions or removals would clear that of a lower layer.
        if removed_count > 0 && items.is_empty() && list_key != REPLACEMENT_KEY {
            self.file_root.remove_path(&path);
            if self
                .file_root
                .get_path(&self.path)
                .is_some_and(Node::is_empty_object)
            {
                self.file_root.remove_path(&self.path);
            }
        }
    }
}

fn is_same_id(left: &Node, right: &Node) -> bool {
    let [left, right] = [left, right].map(|node| node.as_str().unwrap_or_default().trim());
    left.eq_ignore_ascii_case(right)
}
