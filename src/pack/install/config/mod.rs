//! A pack's fields and list items in the target's `opencode.json`, beside those of other owners.

mod hashed_keys;
mod lists;
mod merge;
mod permissions;
mod removal;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::hashed_keys::hash_filled_keys;
use self::hashed_keys::resolve_hashed_keys;
use self::lists::{has_recorded_item, sync_list};
pub(super) use self::merge::ConfigMerger;
pub(in crate::pack) use self::removal::list_recorded_ids;
pub(super) use self::removal::remove_entries;
pub(super) use self::writer::write_config;
use super::ownership::PackOwnership;
use crate::error::{Result, ensure};
use crate::host::{Host, SourceFormat};
use crate::pack::report::InstallReport;
use crate::pack::scan::config::LIST_KEYS;
use crate::pack::scan::placeholders::find_placeholder_names;
use crate::pack::target::InstallTarget;
use crate::store::Plan;
use crate::store::lockfile::PackRecord;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, print};

const SCHEMA_KEY: &str = "$schema";
const PERMISSION_KEY: &str = "permission";

/// A path in `opencode.json` and its value, in the form that `ManagedEntries` takes.
type Field = (KeyPath, Node);

/// What a pack adds to `opencode.json`.
#[derive(Default)]
pub(super) struct ConfigFragment {
    fields: Vec<Field>,
    list_items: Vec<ListItem>,
}

struct ListItem {
    /// One of [`LIST_KEYS`].
    list_key: &'static str,
    value: Node,
}

impl ConfigFragment {
    fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.list_items.is_empty()
    }

    /// Removes the `model` and `variant` of each agent whose model is among `suspended_fields`, and
    /// returns their values by JSON pointer.
    pub(super) fn extract_suspended_fields(
        &mut self,
        suspended_fields: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        self.fields
            .extract_if(.., |(key_path, _)| match &key_path[..] {
                [section, name, key] if key == "model" || key == "variant" => suspended_fields
                    .contains_key(
                        &KeyPath::from_iter([section.as_str(), name, "model"]).to_pointer(),
                    ),
                _ => false,
            })
            .filter_map(|(key_path, value)| {
                Some((key_path.to_pointer(), value.as_str()?.to_owned()))
            })
            .collect()
    }

    /// Returns the names of the placeholders that remain in the keys and values.
    pub(super) fn find_placeholder_names(&self) -> BTreeSet<String> {
        let field_values = self.fields.iter().map(|(_, value)| value);
        let item_values = self.list_items.iter().map(|item| &item.value);
        field_values
            .chain(item_values)
            .map(|value| print::format_one_line(value, PlaceholderSyntax::Host))
            .chain(self.fields.iter().map(|(key_path, _)| key_path.concat()))
            .flat_map(|text| find_placeholder_names(&text))
            .collect()
    }
}

/// Returns the content of the `opencode.json` of `target`, or an empty object if there is none.
/// Fails if it does not parse as an object.
pub(super) fn read_output(plan: &Plan, target: &InstallTarget) -> Result<Node> {
    let root = plan
        .read_json(&target.output_path, PlaceholderSyntax::Host)?
        .unwrap_or_else(Node::empty_object);
    ensure!(
        root.is_object(),
        "{} does not contain an object",
        plan.files.env.display_path(&target.output_path)
    );
    Ok(root)
}

/// Returns the JSON files of `host` as they would be without the pack's fields and list items.
pub(super) fn exclude_pack(host: &Host, ownership: &PackOwnership) -> Host {
    let mut user_host = host.clone();
    user_host
        .files
        .retain(|file| file.format == SourceFormat::Json);

    let mut record = ownership.previous_record().clone();
    let root = user_host.get_or_insert_root(&ownership.target().output_path);
    *root = resolve_hashed_keys(&record.managed_entries, root).strip_owned_fields(root);
    for list_key in LIST_KEYS {
        sync_list(root, &mut record, list_key, &[]);
    }
    user_host
}

/// Whether `root` has any field or list item of `record`, edited or not. Always `true` if `record`
/// has none.
pub(crate) fn is_config_present(root: &Node, record: &PackRecord) -> bool {
    if !has_config(record) || has_recorded_item(root, record) {
        return true;
    }
    resolve_hashed_keys(&record.managed_entries, root)
        .fields
        .keys()
        .map(|pointer| KeyPath::from_pointer(pointer))
        .any(|key_path| key_path[..] != [SCHEMA_KEY] && root.get_path(&key_path).is_some())
}

/// Returns the fields of `record` whose value in the `opencode.json` of `target` has been changed.
pub(super) fn list_edited_fields(
    plan: &Plan,
    target: &InstallTarget,
    record: &PackRecord,
) -> Result<Vec<KeyPath>> {
    if record.managed_entries.fields.is_empty() {
        return Ok(Vec::new());
    }
    let unowned_fields = record
        .managed_entries
        .strip_owned_fields(&read_output(plan, target)?);
    Ok(record
        .managed_entries
        .fields
        .keys()
        .map(|pointer| KeyPath::from_pointer(pointer))
        .filter(|key_path| unowned_fields.get_path(key_path).is_some())
        .collect())
}

/// Records that the pack's field at `key_path` is skipped because the user sets it.
pub(super) fn report_overridden_field(report: &mut InstallReport, key_path: &KeyPath) {
    report.add_skipped(format!("setting {key_path}"), "overridden by your value");
}

/// Whether `record` has any field or list item.
fn has_config(record: &PackRecord) -> bool {
    !record.managed_entries.fields.is_empty() || !record.list_item_hashes.is_empty()
}

/// Returns an object that has `fields`, in their order.
fn build_document<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Node {
    let mut document = Node::empty_object();
    for (key_path, value) in fields {
        document.set_path(key_path, value.clone());
    }
    document
}
