//! Removes some of a pack's entries from `opencode.json`.

use super::hashed_keys::resolve_hashed_keys;
use super::lists::sync_list;
use super::{SCHEMA_KEY, list_edited_fields, read_output};
use crate::error::Result;
use crate::pack::component::{ComponentId, ComponentKind};
use crate::pack::report::InstallReport;
use crate::pack::scan::config::LIST_KEYS;
use crate::pack::selection::Selection;
use crate::pack::target::InstallTarget;
use crate::store::Plan;
use crate::store::lockfile::PackRecord;
use crate::syntax::KeyPath;

/// Returns the component of each field and list in `record`, with repetitions.
pub(in crate::pack) fn list_recorded_ids(record: &PackRecord) -> impl Iterator<Item = ComponentId> {
    let field_ids = record
        .managed_entries
        .fields
        .keys()
        .filter_map(|pointer| identify_field(pointer));
    field_ids.chain(record.list_item_hashes.keys().map(|key| identify_list(key)))
}

/// Removes the fields and lists that `selection` names from `record`, and from `opencode.json`
/// unless the user has edited them.
pub(in crate::pack::install) fn remove_entries(
    plan: &mut Plan,
    report: &mut InstallReport,
    target: &InstallTarget,
    record: &mut PackRecord,
    selection: &Selection,
) -> Result<()> {
    if !list_recorded_ids(record).any(|id| selection.contains_component(&id)) {
        return Ok(());
    }
    record.suspended_fields.retain(|pointer, _| {
        !identify_field(pointer).is_some_and(|id| selection.contains_component(&id))
    });
    let mut removed = record.clone();
    removed.managed_entries.fields = record
        .managed_entries
        .fields
        .extract_if(.., |pointer, _| {
            identify_field(pointer).is_some_and(|id| selection.contains_component(&id))
        })
        .collect();
    for key_path in list_edited_fields(plan, target, &removed)? {
        report.add_skipped_as_edited(&key_path.to_string());
    }

    let previous_root = read_output(plan, target)?;
    let mut root = resolve_hashed_keys(&removed.managed_entries, &previous_root)
        .strip_owned_fields(&previous_root);
    for list_key in LIST_KEYS {
        if selection.contains_component(&identify_list(list_key)) {
            sync_list(&mut root, record, list_key, &[]);
        }
    }
    plan.write_output(
        &target.output_path,
        &root,
        target.read_lockfile(&plan.files)?,
    )
}

fn identify_field(pointer: &str) -> Option<ComponentId> {
    let key_path = KeyPath::from_pointer(pointer);
    (key_path[..] != [SCHEMA_KEY]).then(|| ComponentId::from_key_path(&key_path))
}

fn identify_list(list_key: &str) -> ComponentId {
    let kind = if list_key == "plugin" {
        ComponentKind::Plugin
    } else {
        ComponentKind::Config
    };
    ComponentId::new(kind, list_key)
}
