//! Installs and removes the TUI plugin, and its entry in the `tui.json` that OpenCode v1 reads.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Result, bail};
use crate::fs::{OverlayFs, find_write_failure};
use crate::host::Version;
use crate::store::lockfile::{CreatedPart, TuiRecord};
use crate::store::{FileState, Plan};
use crate::syntax::Node;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::text::hash_bytes;

/// The bundle of the TypeScript modules in `bridge/src/tui/`.
const SCRIPT: &str = include_str!("../assets/tui.js");

/// The script's path, relative to the user's config directory or to a project's `.opencode`.
pub(crate) const TUI_SCRIPT_PATH: &str = "plugins/omos/tui.js";

const LIST_KEY: &str = "plugin";
const ENTRY: &str = "./plugins/omos/tui.js";

/// Stages the script in the config `directory`, registers it if `version` needs that, and returns
/// the record that replaces `previous`. An edited script is replaced only if `force` is set.
pub(super) fn install_tui_plugin(
    plan: &mut Plan,
    directory: &Path,
    version: Version,
    previous: Option<&TuiRecord>,
    force: bool,
) -> Result<TuiRecord> {
    let path = directory.join(TUI_SCRIPT_PATH);
    let hash = hash_script(SCRIPT);
    let installed_hash = read_script_hash(&plan.files, &path);
    let is_edited =
        installed_hash.is_some() && installed_hash.as_ref() != previous.map(|record| &record.hash);
    if installed_hash.as_ref() != Some(&hash) {
        if is_edited && !force {
            let path = plan.files.env.display_path(&path);
            plan.notes
                .push(format!("{path} was edited, so it is not updated"));
        } else {
            plan.write_text(&path, SCRIPT.to_owned())?;
        }
    }

    let mut created = previous.and_then(|record| record.created);
    if !version.discovers_tui_plugins() {
        match add_entry(plan, directory) {
            Ok(part) => created = created.or(part),
            Err(error) => plan.notes.push(format!(
                "{}; for the sidebar and panes, add \"{ENTRY}\" to its `{LIST_KEY}` list",
                error.message
            )),
        }
    }
    Ok(TuiRecord { hash, created })
}

/// Stages the removal of what `record` says was installed in `directory`, except for an edited
/// script.
pub(super) fn remove_tui_plugin(
    plan: &mut Plan,
    directory: &Path,
    record: &TuiRecord,
) -> Result<()> {
    let path = directory.join(TUI_SCRIPT_PATH);
    if read_script_hash(&plan.files, &path).as_ref() == Some(&record.hash) {
        plan.set_state(&path, FileState::Absent)?;
        plan.remove_dir_if_empty(&path.with_file_name(""));
    }
    if let Some(created) = record.created
        && let Err(error) = remove_entry(plan, directory, created)
    {
        let note = format!("{}; remove \"{ENTRY}\" from it", error.message);
        plan.notes.push(note);
    }
    Ok(())
}

/// Whether the script is in the config `directory`, and the TUI of `version` loads it.
pub(super) fn is_tui_plugin_loaded(files: &OverlayFs, directory: &Path, version: Version) -> bool {
    let config = files.read(&find_config_path(files, directory));
    let is_registered = matches!(config, Ok(Some(source)) if source.text.contains(TUI_SCRIPT_PATH));
    files.exists(&directory.join(TUI_SCRIPT_PATH))
        && (is_registered || version.discovers_tui_plugins())
}

/// Hashes `script` with LF line endings, since a Git checkout may convert them.
pub(super) fn hash_script(script: &str) -> String {
    hash_bytes(script.replace("\r\n", "\n").as_bytes())
}

fn read_script_hash(files: &OverlayFs, path: &Path) -> Option<String> {
    Some(hash_script(&files.read(path).ok()??.text))
}

fn find_config_path(files: &OverlayFs, directory: &Path) -> PathBuf {
    let commented_path = directory.join("tui.jsonc");
    if files.exists(&commented_path) {
        commented_path
    } else {
        directory.join("tui.json")
    }
}

/// Lists the script in the TUI's config, and returns what that created. Returns `None` if it was
/// listed already.
fn add_entry(plan: &mut Plan, directory: &Path) -> Result<Option<CreatedPart>> {
    let path = find_config_path(&plan.files, directory);
    let mut root = plan
        .read_json(&path, PlaceholderSyntax::Host)?
        .unwrap_or_else(Node::empty_object);
    let created = match root.get(LIST_KEY) {
        Some(list) if list.string_items().any(|item| item == ENTRY) => return Ok(None),
        Some(_) => CreatedPart::Entry,
        None if plan.files.exists(&path) => CreatedPart::List,
        None => CreatedPart::File,
    };
    if created != CreatedPart::Entry && root.is_object() {
        root.insert(LIST_KEY, Node::built_in(json!([])));
    }
    let Some(items) = root.get_mut(LIST_KEY).and_then(Node::as_array_mut) else {
        bail!("{} is invalid", plan.files.env.display_path(&path));
    };
    items.push(Node::built_in(json!(ENTRY)));
    write_config(plan, &path, &root)?;
    Ok(Some(created))
}

/// Removes the script from the TUI's config, and the part that was `created` if it is now empty.
fn remove_entry(plan: &mut Plan, directory: &Path, created: CreatedPart) -> Result<()> {
    let path = find_config_path(&plan.files, directory);
    let Some(mut root) = plan.read_json(&path, PlaceholderSyntax::Host)? else {
        return Ok(());
    };
    let Some(items) = root.get_mut(LIST_KEY).and_then(Node::as_array_mut) else {
        return Ok(());
    };
    items.retain(|item| item.as_str() != Some(ENTRY));
    if items.is_empty() && created != CreatedPart::Entry {
        root.remove(LIST_KEY);
    }
    if root.is_empty_object() && created == CreatedPart::File && !path.is_symlink() {
        return plan.set_state(&path, FileState::Absent);
    }
    write_config(plan, &path, &root)
}

/// Stages `root` at `path`. Fails for a read-only file, which would prevent the whole plan.
fn write_config(plan: &mut Plan, path: &Path, root: &Node) -> Result<()> {
    if path.symlink_metadata().is_ok() && find_write_failure(path).is_some() {
        bail!("{} is read-only", plan.files.env.display_path(path));
    }
    plan.write_json(path, PlaceholderSyntax::Host, root)
}
