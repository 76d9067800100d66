//! Stores a pack's placeholder values between runs. They can be secrets, so they are kept in the
//! state directory and never in the lock file.

use std::path::PathBuf;

use crate::env::Env;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::pack::scan::placeholders::PlaceholderValues;
use crate::pack::target::InstallTarget;
use crate::store::{FileState, Plan};

const OWNER_ONLY_MODE: u32 = 0o600;

/// Returns the saved values of `pack_name`. A missing or invalid file has none.
pub(super) fn load_values(
    files: &OverlayFs,
    target: &InstallTarget,
    pack_name: &str,
) -> PlaceholderValues {
    match files.read(&get_values_path(&files.env, target, pack_name)) {
        Ok(Some(source)) => serde_json::from_str(&source.text).unwrap_or_default(),
        _ => PlaceholderValues::new(),
    }
}

/// Replaces the saved values of `pack_name`. If `values` is empty, the file is deleted.
pub(super) fn save_values(
    plan: &mut Plan,
    target: &InstallTarget,
    pack_name: &str,
    values: &PlaceholderValues,
) -> Result<()> {
    let state = if values.is_empty() {
        FileState::Absent
    } else {
        FileState::File {
            content: serde_json::to_vec(values)?.into(),
            mode: Some(OWNER_ONLY_MODE),
        }
    };
    plan.set_internal_state(&get_values_path(&plan.files.env, target, pack_name), state)
}

fn get_values_path(env: &Env, target: &InstallTarget, pack_name: &str) -> PathBuf {
    target
        .get_state_directory(env, pack_name)
        .join("values.json")
}
