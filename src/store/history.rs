//! The history of one output, in the state directory: a copy of its last lock file, and the hashes
//! of the values that omos has generated for it. Git and dotfile managers do not touch it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lockfile::Lockfile;
use super::plan::Plan;
use crate::env::Env;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::text::hash_bytes;

const FORMAT_VERSION: u32 = 1;
const MAX_HASHES_PER_FIELD: usize = 64;
const MAX_FIELDS: usize = 4096;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    version: u32,
    /// The lock file as omos last wrote or confirmed it.
    #[serde(rename = "lock")]
    pub(super) lockfile: Lockfile,
    /// The hashes of the generated values by JSON pointer, oldest first.
    #[serde(rename = "fields")]
    pub(super) field_hashes: BTreeMap<String, Vec<String>>,
    /// The hash of the unrecorded fields for which Git's history was last searched.
    #[serde(rename = "searched", skip_serializing_if = "Option::is_none")]
    pub(crate) searched_fields_hash: Option<String>,
}

impl History {
    pub(super) fn get_path(env: &Env, output: &Path) -> PathBuf {
        let name = hash_bytes(output.as_os_str().as_encoded_bytes());
        env.state_dir().join("outputs").join(name + ".json")
    }

    /// Reads the history of `output`. A missing, invalid or newer one counts as empty.
    pub(crate) fn read(files: &OverlayFs, output: &Path) -> Self {
        let Ok(Some(source)) = files.read(&Self::get_path(&files.env, output)) else {
            return Self::default();
        };
        serde_json::from_str::<Self>(&source.text)
            .ok()
            .filter(|history| history.version == FORMAT_VERSION)
            .unwrap_or_default()
    }

    /// Stages this history for `output`, unless the existing file is unreadable.
    pub(crate) fn write(mut self, plan: &mut Plan, output: &Path) -> Result<()> {
        let path = Self::get_path(&plan.files.env, output);
        if plan.files.read(&path).is_err() {
            return Ok(());
        }
        self.version = FORMAT_VERSION;
        plan.write_internal_text(&path, serde_json::to_string(&self)? + "\n")
    }

    /// Records that omos generated the value with `hash` for the field at `pointer`.
    pub(crate) fn add_field(&mut self, pointer: &str, hash: &str) {
        if self.field_hashes.len() >= MAX_FIELDS && !self.field_hashes.contains_key(pointer) {
            self.field_hashes.pop_last();
        }
        let hashes = self.field_hashes.entry(pointer.to_owned()).or_default();
        if hashes.iter().any(|known_hash| known_hash == hash) {
            return;
        }
        if hashes.len() >= MAX_HASHES_PER_FIELD {
            hashes.remove(0);
        }
        hashes.push(hash.to_owned());
    }

    /// Records each generated field of `lockfile`.
    pub(super) fn add_lockfile(&mut self, lockfile: &Lockfile) {
        for (pointer, hash) in lockfile.team.iter().flat_map(|team| &team.fields) {
            self.add_field(pointer, hash);
        }
    }
}
