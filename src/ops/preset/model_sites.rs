//! Finds and rewrites the values that name a model in one of the team's config files.

use crate::host::ModelRef;
use crate::syntax::{KeyPath, Node};

/// The keys below which `model` is someone else's setting.
const FOREIGN_KEYS: [&str; 3] = ["options", "permission", "env"];

/// One model ID in a file.
pub(super) struct ModelSite {
    /// The model, with the variant that applies to it in the same entry.
    pub(super) model: ModelRef,
    id_path: KeyPath,
    /// Where that variant is, or would be. `None` for a bare ID that is not first in its list.
    variant_path: Option<KeyPath>,
    /// The path of the list of models, if the ID is in one.
    list_path: Option<KeyPath>,
}

/// Returns the models that `root` names without a placeholder, in the file's order.
pub(super) fn find_model_sites(root: &Node) -> Vec<ModelSite> {
    let mut sites = Vec::new();
    root.walk(&mut |path, node| {
        let Some((key, parent_keys)) = path.split_last() else {
            return;
        };
        let is_acp_agent = path[0] == "acpAgents";
        let model_key = if is_acp_agent {
            "wrapperModel"
        } else {
            "model"
        };
        // `doctor --fix` turns these lists of earlier plugin releases into `model` lists.
        let is_legacy_chain = parent_keys == ["fallback", "chains"] && node.as_array().is_some();
        if (key != model_key && !is_legacy_chain)
            || parent_keys
                .iter()
                .skip(2)
                .any(|key| FOREIGN_KEYS.contains(&key.as_str()))
        {
            return;
        }

        let entry_variant_path = KeyPath::from_iter(parent_keys).join("variant");
        let Some(items) = node.as_array() else {
            sites.extend(ModelSite::read(
                root,
                path.clone(),
                Some(entry_variant_path),
                None,
            ));
            return;
        };
        for (index, item) in items.iter().enumerate() {
            let item_path = path.join(&index.to_string());
            // The entry's own `variant` applies to the first model, unless that has one.
            let uses_entry_variant = index == 0
                && !is_legacy_chain
                && item.get("variant").is_none()
                && (!item.is_object() || root.get_path(&entry_variant_path).is_some());
            let variant_path = if uses_entry_variant {
                Some(entry_variant_path.clone())
            } else {
                item.is_object().then(|| item_path.join("variant"))
            };
            let id_path = if item.is_object() {
                item_path.join("id")
            } else {
                item_path
            };
            sites.extend(ModelSite::read(
                root,
                id_path,
                variant_path,
                Some(path.clone()),
            ));
        }
    });
    sites
}

impl ModelSite {
    fn read(
        root: &Node,
        id_path: KeyPath,
        variant_path: Option<KeyPath>,
        list_path: Option<KeyPath>,
    ) -> Option<Self> {
        let text = root.get_path(&id_path)?.as_text()?;
        let variant = variant_path
            .as_ref()
            .and_then(|path| root.get_path(path)?.as_str());
        // The plugin has no `#variant` syntax. Doctor reports it, and moves the variant.
        let is_plain_id = text.placeholders().is_empty() && !text.as_str().contains('#');
        is_plain_id.then(|| Self {
            model: ModelRef::new(text.as_str(), variant),
            id_path,
            variant_path,
            list_path,
        })
    }

    /// Returns the node of the site's ID in `root`, its file.
    pub(super) fn find_id_node<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        root.get_path(&self.id_path)
    }

    /// Returns the node of the site's variant in `root`, its file.
    pub(super) fn find_variant_node<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        root.get_path(self.variant_path.as_ref()?)
    }

    /// The name of the preset that it is in, if any.
    pub(super) fn preset(&self) -> Option<&str> {
        (self.id_path[0] == "presets").then(|| self.id_path[1].as_str())
    }

    /// Writes `model` over this site in `root`. Returns `None` if `root` is not the site's file.
    pub(super) fn replace_model(&self, root: &mut Node, model: &ModelRef) -> Option<()> {
        let id_node = root.get_path_mut(&self.id_path)?;
        *id_node = id_node.with_value(model.id.as_str());
        if model.variant == self.model.variant {
            return Some(());
        }

        let variant_node = model.variant.as_deref().map(Node::built_in);
        match (&self.variant_path, variant_node) {
            (Some(path), Some(node)) => root
                .get_path_mut(&path[..path.len() - 1])?
                .insert("variant", node),
            (Some(path), None) => _ = root.remove_path(path),
            (None, Some(node)) => {
                *root.get_path_mut(&self.id_path)? = Node::from_entries([
                    ("id", Node::built_in(model.id.as_str())),
                    ("variant", node),
                ]);
            }
            (None, None) => {}
        }
        Some(())
    }

    /// Removes from this site's list each item that repeats an earlier one, as happens when two
    /// models have one successor.
    pub(super) fn remove_repeated_items(&self, root: &mut Node) {
        let Some(items) = self
            .list_path
            .as_ref()
            .and_then(|path| root.get_path_mut(path)?.as_array_mut())
        else {
            return;
        };
        for index in (1..items.len()).rev() {
            if items[..index].contains(&items[index]) {
                items.remove(index);
            }
        }
    }
}
