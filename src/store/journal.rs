//! The undo journal.
//!
//! Each entry is one numbered file: a line of JSON, then the previous content of each regular file
//! that the command changed.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::content::Content;
use super::file_state::FileState;
use crate::env::Env;
use crate::error::{Context, Result, ensure};
use crate::text::hash_bytes;

const FORMAT_VERSION: u32 = 1;
const MAX_ENTRIES: usize = 200;

/// The JSON header of a journal entry, which describes one applied plan.
#[derive(Serialize, Deserialize)]
pub(crate) struct JournalEntry {
    version: u32,
    /// The command, as `omos undo --list` displays it.
    pub(crate) title: String,
    /// Seconds since the Unix epoch.
    pub(crate) time: u64,
    /// The number of the entry that this plan reverts.
    #[serde(rename = "undoes")]
    pub(super) reverted_entry: Option<u64>,
    /// The directories that the plan created, parents first.
    #[serde(rename = "created_dirs")]
    pub(super) created_directories: Vec<PathBuf>,
    pub(crate) steps: Vec<Step>,
}

/// The record of one [`Change`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    /// The path to display, which may be a symlink to `real_path`.
    pub(crate) path: PathBuf,
    #[serde(rename = "real")]
    pub(super) real_path: PathBuf,
    #[serde(rename = "incidental")]
    pub(crate) is_internal: bool,
    #[serde(rename = "before")]
    previous_state: PreviousState,
    /// The hash of the state that was written, or `None` if the file was removed.
    #[serde(rename = "after")]
    pub(super) written_hash: Option<String>,
}

/// A [`FileState`] without the content of a regular file, which follows the header.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum PreviousState {
    Absent,
    File {
        length: u64,
        mode: Option<u32>,
    },
    #[serde(rename = "link")]
    Symlink(PathBuf),
}

fn get_journal_directory(env: &Env) -> PathBuf {
    env.state_dir().join("journal")
}

/// Returns the path of the entry of the plan that is being applied. Renaming that entry to a
/// numbered one commits the plan.
pub(super) fn get_pending_path(env: &Env) -> PathBuf {
    get_journal_directory(env).join("pending")
}

pub(super) fn get_entry_path(env: &Env, number: u64) -> PathBuf {
    get_journal_directory(env).join(format!("{number:08}"))
}

/// Returns the numbers of the committed entries, oldest first.
pub(crate) fn list_entry_numbers(env: &Env) -> Vec<u64> {
    let Ok(files) = fs::read_dir(get_journal_directory(env)) else {
        return Vec::new();
    };
    let mut entry_numbers: Vec<_> = files
        .flatten()
        .filter_map(|file| file.file_name().to_str()?.parse().ok())
        .collect();
    entry_numbers.sort_unstable();
    entry_numbers
}

/// Returns the first line of the entry for `changes`, each of which is paired with its real path.
pub(super) fn encode_header(
    title: &str,
    reverted_entry: Option<u64>,
    created_directories: &[PathBuf],
    changes: &[(&Path, &Change)],
) -> Result<Vec<u8>> {
    let mut steps = Vec::new();
    for &(real_path, change) in changes {
        for path in [&change.path, real_path] {
            ensure!(
                path.to_str().is_some(),
                "the path {} is not valid UTF-8",
                path.display()
            );
        }
        let previous_state = match &change.before {
            FileState::Absent => PreviousState::Absent,
            FileState::Symlink(target) => PreviousState::Symlink(target.clone()),
            FileState::File { content, mode } => PreviousState::File {
                length: content.byte_count(),
                mode: *mode,
            },
        };
        steps.push(Step {
            path: change.path.clone(),
            real_path: real_path.to_owned(),
            is_internal: change.is_internal,
            previous_state,
            written_hash: change.after.compute_hash(),
        });
    }

    let mut encoded = serde_json::to_vec(&JournalEntry {
        version: FORMAT_VERSION,
        title: title.to_owned(),
        time: UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs()),
        reverted_entry,
        created_directories: created_directories.to_vec(),
        steps,
    })?;
    encoded.push(b'\n');
    Ok(encoded)
}

/// Parses the header of the entry at `path`, and returns it with the offset of the contents.
fn open_entry(path: &Path) -> Result<(JournalEntry, u64)> {
    let error_context = || {
        format!(
            "the journal entry {} is corrupt; delete it to continue",
            path.display()
        )
    };
    let file = fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut reader = BufReader::new(file);
    let mut line = String::new();
    reader.read_line(&mut line).with_context(error_context)?;

    let json: serde_json::Value = serde_json::from_str(&line).with_context(error_context)?;
    ensure!(
        json["version"].as_u64() <= Some(FORMAT_VERSION.into()),
        "{} is from a newer omos; upgrade omos to continue",
        path.display()
    );
    let entry = serde_json::from_value(json).with_context(error_context)?;
    Ok((entry, line.len() as u64))
}

/// Reads the header of entry `number`. Fails if it is corrupt or has a newer format.
pub(crate) fn read_header(env: &Env, number: u64) -> Result<JournalEntry> {
    let (entry, _) = open_entry(&get_entry_path(env, number))?;
    Ok(entry)
}

/// Reads the entry at `path`, and the previous state of each of its steps.
pub(super) fn read_entry(path: &Path) -> Result<(JournalEntry, Vec<FileState>)> {
    let (entry, mut offset) = open_entry(path)?;
    let mut previous_states = Vec::new();
    for step in &entry.steps {
        previous_states.push(match &step.previous_state {
            PreviousState::Absent => FileState::Absent,
            PreviousState::Symlink(target) => FileState::Symlink(target.clone()),
            PreviousState::File { length, mode } => {
                let content = Content::from_file_range(path, offset, *length)
                    .ok()
                    .with_context(|| {
                        format!(
                            "the journal entry {} is truncated; delete it to continue",
                            path.display()
                        )
                    })?;
                offset += length;
                FileState::File {
                    content,
                    mode: *mode,
                }
            }
        });
    }
    Ok((entry, previous_states))
}

/// Deletes all but the newest [`MAX_ENTRIES`] of `entry_numbers`, which are sorted oldest first.
pub(super) fn prune_entries(env: &Env, entry_numbers: &[u64]) -> Result<()> {
    let excess_count = entry_numbers.len().saturating_sub(MAX_ENTRIES);
    for &number in &entry_numbers[..excess_count] {
        save_originals(env, number)?;
        fs::remove_file(get_entry_path(env, number))?;
    }
    Ok(())
}

/// Permanently saves the previous content of each file of entry `number` that has no saved copy.
fn save_originals(env: &Env, number: u64) -> Result<()> {
    let backup_paths: Vec<_> = read_header(env, number)?
        .steps
        .iter()
        .map(|step| find_missing_original(env, step))
        .collect();
    if backup_paths.iter().all(Option::is_none) {
        return Ok(());
    }

    let (_, previous_states) = read_entry(&get_entry_path(env, number))?;
    for (backup_path, state) in backup_paths.into_iter().zip(previous_states) {
        if let Some(path) = backup_path {
            fs::create_dir_all(path.with_file_name(""))?;
            state.create(&path, &path)?.sync()?;
        }
    }
    Ok(())
}

/// Returns the path for the permanent copy of the file that `step` replaced. Returns `None` if the
/// copy exists, or if the step replaced no regular file of the user.
fn find_missing_original(env: &Env, step: &Step) -> Option<PathBuf> {
    if step.is_internal || !matches!(step.previous_state, PreviousState::File { .. }) {
        return None;
    }
    let path = env
        .state_dir()
        .join("originals")
        .join(hash_bytes(step.real_path.as_os_str().as_encoded_bytes()))
        .join(step.real_path.file_name().unwrap_or_default());
    (!path.exists()).then_some(path)
}
