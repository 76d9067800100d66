//! Removes oh-my-opencode-slim from OpenCode's plugin lists, and puts it back.
//!
//! The removed entries are recorded in the state directory, because their options can hold secrets.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::TEAM_PACK;
use crate::bridge;
use crate::error::{Error, Result, ensure};
use crate::fs::OverlayFs;
use crate::host::{Host, SourceFormat, remove_slim_plugin};
use crate::pack::target::InstallTarget;
use crate::store::{FileState, Plan};
use crate::syntax::jsonc::{self, PlaceholderSyntax};
use crate::syntax::{Node, Source, print};

const FORMAT_VERSION: u32 = 1;
const RECORD_FILE_NAME: &str = "replaced-plugin.json";
const TUI_FILE_NAMES: [&str; 2] = ["tui.json", "tui.jsonc"];
/// The list and the entry that register the plugin if there is no record.
const DEFAULT_LIST_KEY: &str = "plugin";
const DEFAULT_ENTRY: &str = r#""oh-my-opencode-slim""#;

/// What `install --replace-plugin` removed.
#[derive(Serialize, Deserialize)]
pub(crate) struct PluginRecord {
    version: u32,
    entries: Vec<RemovedEntry>,
    /// Whether the bridge ran beside the plugin.
    pub(crate) had_bridge: bool,
}

#[derive(Serialize, Deserialize)]
struct RemovedEntry {
    path: PathBuf,
    /// The key of the plugin list.
    key: String,
    index: usize,
    /// The entry as JSON, with its placeholders unexpanded.
    text: String,
}

impl PluginRecord {
    /// Reads the record of `target`. An invalid one counts as missing. Fails for a newer format.
    pub(crate) fn read(files: &OverlayFs, target: &InstallTarget) -> Result<Option<Self>> {
        let Ok(Some(source)) = files.read(&get_record_path(files, target)) else {
            return Ok(None);
        };
        let json: serde_json::Value = serde_json::from_str(&source.text).unwrap_or_default();
        ensure!(
            json["version"].as_u64() <= Some(FORMAT_VERSION.into()),
            "{RECORD_FILE_NAME} is from a newer omos; upgrade omos"
        );
        Ok(serde_json::from_value(json).ok())
    }
}

fn get_record_path(files: &OverlayFs, target: &InstallTarget) -> PathBuf {
    target
        .get_state_directory(&files.env, TEAM_PACK)
        .join(RECORD_FILE_NAME)
}

/// Removes oh-my-opencode-slim from the plugin lists in the files of `host` and in the `tui.json`
/// files of their scopes. Fails if `target` is a project and the user's config registers it.
pub(crate) fn unregister_plugin(
    plan: &mut Plan,
    host: &Host,
    target: &InstallTarget,
) -> Result<()> {
    let mut paths = Vec::new();
    let mut tui_directories = vec![target.config_directory.clone()];
    for file in &host.files {
        if file.format != SourceFormat::Json || !file.registers_slim_plugin(&plan.files) {
            continue;
        }
        if let Some(project) = &file.project {
            tui_directories.extend([project.clone(), project.join(".opencode")]);
        } else if target.is_project() {
            return Err(Error::user(
                "the plugin is registered in your own config, for every project",
            )
            .with_hint("run `omos install --replace-plugin` without --project"));
        }
        paths.push(file.path.clone());
    }
    for directory in tui_directories {
        paths.extend(TUI_FILE_NAMES.map(|name| directory.join(name)));
    }

    let mut entries = Vec::new();
    for path in paths {
        entries.extend(remove_entries(plan, &path)?);
    }
    if entries.is_empty() {
        return Ok(());
    }
    record_entries(plan, target, entries)
}

/// Removes the plugin from the file at `path`, and returns the entries that registered it.
fn remove_entries(plan: &mut Plan, path: &Path) -> Result<Vec<RemovedEntry>> {
    let Ok(Some(old_root)) = plan.read_json(path, PlaceholderSyntax::Host) else {
        return Ok(Vec::new());
    };
    let mut new_root = old_root.clone();
    if !remove_slim_plugin(&plan.files, &mut new_root) {
        return Ok(Vec::new());
    }
    plan.write_json(path, PlaceholderSyntax::Host, &new_root)?;

    let mut entries = Vec::new();
    for (key, old_list) in old_root.entries() {
        let remaining_items = new_root.get(key).map(Node::items).unwrap_or_default();
        for (index, item) in old_list.items().iter().enumerate() {
            if !remaining_items.contains(item) {
                entries.push(RemovedEntry {
                    path: path.to_owned(),
                    key: key.to_owned(),
                    index,
                    text: print::format_one_line(item, PlaceholderSyntax::Host),
                });
            }
        }
    }
    Ok(entries)
}

/// Adds `entries` to the record of `target`. They replace earlier entries of the same files.
fn record_entries(
    plan: &mut Plan,
    target: &InstallTarget,
    entries: Vec<RemovedEntry>,
) -> Result<()> {
    let mut record = PluginRecord::read(&plan.files, target)?.unwrap_or_else(|| PluginRecord {
        version: FORMAT_VERSION,
        entries: Vec::new(),
        had_bridge: bridge::read_status(&plan.files, &target.scope).is_installed(),
    });
    record
        .entries
        .retain(|old| entries.iter().all(|new| new.path != old.path));
    record.entries.extend(entries);

    let text = serde_json::to_string_pretty(&record)? + "\n";
    plan.write_internal_text(&get_record_path(&plan.files, target), text)
}

/// Puts back the entries in `record`, and deletes the record of `target`. Skips a file that
/// registers the plugin already, or whose directory is gone. Fails if a file does not parse.
pub(crate) fn restore_entries(
    plan: &mut Plan,
    target: &InstallTarget,
    record: &PluginRecord,
) -> Result<()> {
    for entry in &record.entries {
        if entry.path.parent().is_some_and(Path::is_dir) {
            insert_entry(plan, entry)?;
        }
    }
    plan.set_internal_state(&get_record_path(&plan.files, target), FileState::Absent)
}

/// Registers the plugin by its name in the `opencode.json` and any `tui.json` of `target`.
pub(crate) fn register_default_entries(plan: &mut Plan, target: &InstallTarget) -> Result<()> {
    let tui_path = TUI_FILE_NAMES
        .map(|name| target.config_directory.join(name))
        .into_iter()
        .rfind(|path| plan.files.exists(path));
    for path in [target.output_path.clone()].into_iter().chain(tui_path) {
        let entry = RemovedEntry {
            path,
            key: DEFAULT_LIST_KEY.to_owned(),
            index: usize::MAX,
            text: DEFAULT_ENTRY.to_owned(),
        };
        insert_entry(plan, &entry)?;
    }
    Ok(())
}

/// Inserts `entry` into its list, at the end if the list is shorter than its index.
fn insert_entry(plan: &mut Plan, entry: &RemovedEntry) -> Result<()> {
    let RemovedEntry { path, key, .. } = entry;
    let mut root = plan
        .read_json(path, PlaceholderSyntax::Host)?
        .unwrap_or_else(Node::empty_object);
    if remove_slim_plugin(&plan.files, &mut root.clone()) {
        return Ok(());
    }
    if root.get(key).is_none() {
        root.insert(key, Node::built_in(serde_json::json!([])));
    }
    let Some(list) = root.get_mut(key).and_then(Node::as_array_mut) else {
        let display_path = plan.files.env.display_path(path);
        return Err(Error::user(format!(
            "cannot register the plugin: `{key}` in {display_path} is not a list"
        )));
    };

    let source = Source::new(path.as_path(), entry.text.as_str());
    let document = jsonc::parse(&source, PlaceholderSyntax::Host, &plan.files)
        .map_err(|error| Error::fatal(format!("{RECORD_FILE_NAME}: {}", error.message)))?;
    if let Some(node) = document.root {
        list.insert(entry.index.min(list.len()), node);
    }
    plan.write_json(path, PlaceholderSyntax::Host, &root)
}
