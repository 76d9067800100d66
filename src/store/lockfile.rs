//! `omos.lock`: the record of the fields and files that omos owns. All others are the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::managed_entries::ManagedEntries;
use crate::diagnostic::{Diagnostic, codes};
use crate::env::canonicalize;
use crate::syntax::Source;
use crate::syntax::frontmatter::remove_agent_override;
use crate::text::hash_bytes;

pub(crate) const FILE_NAME: &str = "omos.lock";
/// The `source` of the packs that are embedded in the binary.
pub(crate) const BUILT_IN_SOURCE: &str = "built-in";
const FORMAT_VERSION: u32 = 1;

/// The record of one `opencode.json` and its directory. It stores hashes, and of values only suspended model IDs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lockfile {
    /// Whether the output is resolved from the project's layers alone, so that it can be committed.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) shared: bool,
    /// Whether `opencode.json` existed, empty, before omos first wrote to it. If so, uninstalling
    /// does not delete it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) keeps_file: bool,
    /// The generated fields. It is `Some`, even if empty, while omos manages this output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) team: Option<Arc<ManagedEntries>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) packs: BTreeMap<String, PackRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bridge: Option<BridgeRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tui: Option<TuiRecord>,
}

/// The installed TUI plugin, which accompanies the bridge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TuiRecord {
    /// The hash of the script.
    pub(crate) hash: String,
    /// What omos created in `tui.json` to register the script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) created: Option<CreatedPart>,
}

/// The outermost part of `tui.json` that did not exist before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CreatedPart {
    Entry,
    List,
    File,
}

/// The installation state of the bridge script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BridgeRecord {
    /// The user opted out of the bridge.
    Declined,
    /// omos installed the script that has this hash.
    Written(String),
}

/// The source and the installed content of one pack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PackRecord {
    /// A Git URL without credentials, or a directory relative to `~` or to `opencode.json`.
    pub(crate) source: String,
    /// The requested branch, tag or commit.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub(crate) reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<String>,
    /// The pack's config directory within the source, if the user specified it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) root: Option<String>,
    /// The components selected with `--only`. An empty set selects all.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) only: BTreeSet<String>,
    /// The components that `omos uninstall --only` removed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) excluded: BTreeSet<String>,
    /// The file in the source that defines each item of a collection, by selector. An update keeps
    /// an item's name for that file.
    #[serde(rename = "paths", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) source_paths: BTreeMap<String, String>,
    /// The hash of each file that `--force` moved away, by its path in the config directory.
    #[serde(rename = "displaced", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) displaced_files: BTreeMap<String, String>,
    /// The `model` and `variant` of the pack's agents in `opencode.json` while the team's config
    /// overrides them, by JSON pointer.
    #[serde(rename = "suspended", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) suspended_fields: BTreeMap<String, String>,
    /// Whether the files are installed as symlinks to the source.
    #[serde(rename = "link", skip_serializing_if = "Not::not")]
    pub(crate) uses_symlinks: bool,
    /// The hash of the source's entire content, which detects a change of the source.
    #[serde(rename = "content")]
    pub(crate) content_hash: String,
    /// The hash of the starter config, if omos wrote one.
    #[serde(rename = "starter", skip_serializing_if = "Option::is_none")]
    pub(crate) starter_hash: Option<String>,
    #[serde(flatten)]
    pub(crate) managed_entries: ManagedEntries,
    /// The hashes of the items that the pack added to lists with several owners, by list key.
    #[serde(rename = "entries", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) list_item_hashes: BTreeMap<String, BTreeSet<String>>,
    /// The directories and lists that existed, empty, before the pack was installed. Uninstalling
    /// does not remove them.
    #[serde(rename = "found_empty", skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) preexisting_paths: BTreeSet<String>,
}

/// The stored form of `content`, which has the format version as its first field.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Lockfile {
    /// Returns the path of the lock file of the `opencode.json` at `output`.
    ///
    /// If `output` is a symlink, the lock file is next to its target, so that a dotfiles repository
    /// contains both.
    pub(crate) fn get_path(output: &Path) -> PathBuf {
        if output.is_symlink()
            && let Ok(real_path) = canonicalize(output)
        {
            return real_path.with_file_name(FILE_NAME);
        }
        output.with_file_name(FILE_NAME)
    }

    /// Parses `source`. Fails if it is invalid or has a newer format.
    pub(super) fn parse(source: &Source) -> Result<Self, Box<Diagnostic>> {
        match serde_json::from_str::<Versioned<Self>>(source.content()) {
            Ok(versioned) if versioned.version <= FORMAT_VERSION => Ok(versioned.content),
            Ok(versioned) => Err(report_newer_format(source, versioned.version)),
            Err(error) => {
                // The content of a newer format may not parse.
                Self::check_version(source)?;
                Err(report_invalid_lockfile(
                    source,
                    format!("{FILE_NAME} is corrupt: {error}"),
                    "restore it from version control, or delete it and run `omos resolve --write`",
                ))
            }
        }
    }

    /// Fails if `source` declares a newer format.
    pub(super) fn check_version(source: &Source) -> Result<(), Box<Diagnostic>> {
        match serde_json::from_str::<Versioned<()>>(source.content()) {
            Ok(versioned) if versioned.version > FORMAT_VERSION => {
                Err(report_newer_format(source, versioned.version))
            }
            _ => Ok(()),
        }
    }

    /// Whether there is nothing to record, in which case no file is written.
    pub(crate) fn is_empty(&self) -> bool {
        self.team.is_none() && self.packs.is_empty() && self.bridge.is_none()
    }

    pub(crate) fn to_text(&self) -> serde_json::Result<String> {
        let versioned = Versioned {
            version: FORMAT_VERSION,
            content: self,
        };
        Ok(serde_json::to_string_pretty(&versioned)? + "\n")
    }
}

/// Whether `text` is that of the pack's file that has `recorded_hash`. Neither omos's override of an
/// agent nor a conversion to CRLF, which a Git checkout can cause, counts as an edit.
pub(crate) fn matches_recorded_text(text: &str, recorded_hash: &str) -> bool {
    let normalized_text = text.replace("\r\n", "\n");
    [text, &normalized_text]
        .into_iter()
        .any(|text| hash_bytes(remove_agent_override(text).as_bytes()) == recorded_hash)
}

fn report_newer_format(source: &Source, version: u32) -> Box<Diagnostic> {
    let message = format!("{FILE_NAME} has format {version}, from a newer omos");
    report_invalid_lockfile(source, message, "upgrade omos")
}

fn report_invalid_lockfile(source: &Source, message: String, help: &str) -> Box<Diagnostic> {
    Box::new(
        codes::INVALID_LOCKFILE
            .report_at(&*source.path, message)
            .with_help(help)
            .mark_blocking(),
    )
}
