//! Isolates a run from the variants that OpenCode's TUI has saved.
//!
//! The TUI saves a variant for each model, which overrides the config. A run with a preset must
//! neither read nor add to those, so it gets its own state directory, in which every other entry is
//! a symlink to the real one.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::env::Env;
use crate::store::create_symlink;
use crate::text::hash_bytes;

const OPENCODE_DIRECTORY: &str = "opencode";
const MODEL_STATE_FILE: &str = "model.json";

/// Returns the directory to use as `XDG_STATE_HOME` for runs with `preset`.
pub(super) fn get_state_directory(env: &Env, preset: &str) -> PathBuf {
    env.state_dir()
        .join("runs")
        .join(hash_bytes(preset.as_bytes()))
}

/// Makes `directory` mirror the real state directory, except for the saved variants.
pub(super) fn prepare_state_directory(env: &Env, directory: &Path) -> io::Result<()> {
    let real_directory = env.state_home().join(OPENCODE_DIRECTORY);
    let private_directory = directory.join(OPENCODE_DIRECTORY);
    env.create_state_dir()?;
    fs::create_dir_all(&private_directory)?;
    symlink_entries(&env.state_home(), directory, OPENCODE_DIRECTORY)?;
    symlink_entries(&real_directory, &private_directory, MODEL_STATE_FILE)?;

    let content = fs::read(real_directory.join(MODEL_STATE_FILE)).unwrap_or_default();
    let mut model_state: Map<_, _> = serde_json::from_slice(&content).unwrap_or_default();
    model_state.remove("variant");
    fs::write(
        private_directory.join(MODEL_STATE_FILE),
        Value::Object(model_state).to_string(),
    )
}

/// Creates a symlink in `destination` for each entry of `source` other than `excluded_name`.
/// Existing entries are kept, and an unreadable `source` counts as empty.
fn symlink_entries(source: &Path, destination: &Path, excluded_name: &str) -> io::Result<()> {
    let Ok(entries) = fs::read_dir(source) else {
        return Ok(());
    };
    for entry in entries.flatten() {
        if entry.file_name() != excluded_name
            && let Err(error) = create_symlink(&entry.path(), &destination.join(entry.file_name()))
            && error.kind() != ErrorKind::AlreadyExists
        {
            return Err(error);
        }
    }
    Ok(())
}
