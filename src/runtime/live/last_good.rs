//! Saves the config that the bridge last applied over a different generated config, so that its
//! team survives a broken edit and a restart of OpenCode.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::env::{Env, PRESET_VARIABLE};
use crate::fs::OverlayFs;
use crate::resolve::Resolution;
use crate::text::hash_bytes;

const FORMAT_VERSION: u32 = 1;
const DIRECTORY_NAME: &str = "last-good";

#[derive(Deserialize, PartialEq, Serialize)]
struct Record {
    version: u32,
    /// The hash of the written team. An output that changed later comes from a newer good config.
    written: String,
    /// The text of each layer, with its placeholders unexpanded.
    layers: BTreeMap<PathBuf, String>,
}

/// Saves the layers of `resolution`, which the bridge applies over the team of `written_hash`.
pub(super) fn save_config(
    files: &OverlayFs,
    resolution: &Resolution,
    written_hash: String,
) -> io::Result<()> {
    let layers = resolution.config.layers.iter().filter_map(|layer| {
        let text = layer.document.as_ref()?.source.text.clone();
        Some((layer.path.clone(), text))
    });
    let record = Record {
        version: FORMAT_VERSION,
        written: written_hash,
        layers: layers.collect(),
    };
    if read_record(files, resolution).as_ref() == Some(&record) {
        return Ok(());
    }

    let directory = files.env.create_state_dir()?.join(DIRECTORY_NAME);
    fs::create_dir_all(&directory)?;
    // The file is readable only by its owner, since a layer may contain a secret.
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(&serde_json::to_vec(&record)?)?;
    file.persist(get_record_path(&files.env, resolution))?;
    Ok(())
}

/// Deletes the saved config for the directory and the version of `resolution`, if there is one.
pub(super) fn delete_config(env: &Env, resolution: &Resolution) -> io::Result<()> {
    match fs::remove_file(get_record_path(env, resolution)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Returns `files` with the saved layers in place of those of the `broken` resolution, or `None` if
/// none were saved for the team of `written_hash`.
pub(super) fn restore_config(
    files: &OverlayFs,
    broken: &Resolution,
    written_hash: &str,
) -> Option<OverlayFs> {
    let record = read_record(files, broken).filter(|record| record.written == written_hash)?;
    let mut restored_files = files.clone();
    for layer in &broken.config.layers {
        restored_files.stage(&layer.path, None);
    }
    for (path, text) in record.layers {
        restored_files.stage(&path, Some(text));
    }
    Some(restored_files)
}

fn read_record(files: &OverlayFs, resolution: &Resolution) -> Option<Record> {
    let source = files
        .read(&get_record_path(&files.env, resolution))
        .ok()??;
    let record: Record = serde_json::from_str(&source.text).ok()?;
    (record.version == FORMAT_VERSION).then_some(record)
}

/// Returns the path of the record for the working directory and the variables of `env`.
fn get_record_path(env: &Env, resolution: &Resolution) -> PathBuf {
    let key = format!(
        "{}\0{}\0{}\0{}\0{}",
        resolution.version,
        env.config_dir().display(),
        env.cwd.display(),
        env.var(PRESET_VARIABLE).unwrap_or_default(),
        env.is_team_disabled(),
    );
    let file_name = format!("{}.json", hash_bytes(key.as_bytes()));
    env.state_dir().join(DIRECTORY_NAME).join(file_name)
}
