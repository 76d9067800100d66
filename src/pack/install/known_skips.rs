//! Remembers which items a pack's last install skipped, so that an update lists only the new ones.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ownership::PackOwnership;
use super::request::InstallMode;
use crate::error::Result;
use crate::pack::report::{CONFLICT_REASON, InstallReport, SkippedItem};
use crate::store::{FileState, Plan};
use crate::text::hash_bytes;

const FILE_NAME: &str = "skipped.json";
const FORMAT_VERSION: u32 = 1;

/// The stored form. It only shortens a report, so an invalid or newer one is ignored.
#[derive(Default, Deserialize, Serialize)]
struct KnownSkips {
    version: u32,
    hashes: BTreeSet<String>,
}

/// Saves the skipped items of `report`. In an update, also removes from `report` those that the
/// previous run saved, except for conflicts.
pub(super) fn remove_repeated_skips(
    plan: &mut Plan,
    report: &mut InstallReport,
    ownership: &PackOwnership,
    mode: InstallMode,
) -> Result<()> {
    let path = ownership
        .target()
        .get_state_directory(&plan.files.env, ownership.pack_name())
        .join(FILE_NAME);
    let current = KnownSkips {
        version: FORMAT_VERSION,
        hashes: report.skipped_items.iter().map(hash_item).collect(),
    };

    if mode == InstallMode::Update
        && let Ok(Some(source)) = plan.files.read(&path)
        && let Ok(previous) = serde_json::from_str::<KnownSkips>(&source.text)
        && previous.version == FORMAT_VERSION
    {
        let item_count = report.skipped_items.len();
        report.skipped_items.retain(|item| {
            item.reason == CONFLICT_REASON || !previous.hashes.contains(&hash_item(item))
        });
        report.repeated_skip_count = item_count - report.skipped_items.len();
    }

    if current.hashes.is_empty() {
        plan.set_internal_state(&path, FileState::Absent)
    } else {
        plan.write_internal_text(&path, serde_json::to_string(&current)?)
    }
}

/// Deletes the saved items of the pack.
pub(super) fn delete_known_skips(plan: &mut Plan, ownership: &PackOwnership) -> Result<()> {
    remove_repeated_skips(
        plan,
        &mut InstallReport::default(),
        ownership,
        InstallMode::Install,
    )
}

fn hash_item(item: &SkippedItem) -> String {
    hash_bytes(format!("{}\n{}", item.label, item.reason).as_bytes())
}
