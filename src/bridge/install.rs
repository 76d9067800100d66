//! Installs, updates and removes the bridge script, with its TUI plugin, in a config directory.

use std::env::current_exe;
use std::path::{Path, PathBuf};

use tracing::debug;

use super::tui_plugin::{self, TUI_SCRIPT_PATH, hash_script};
use crate::env::{Env, canonicalize};
use crate::error::{Context, Error, Result};
use crate::fs::{OverlayFs, find_write_failure};
use crate::host::{SearchScope, Version};
use crate::output::Scope;
use crate::resolve::{get_project_output_paths, get_user_output_path};
use crate::store::lockfile::{BridgeRecord, TuiRecord};
use crate::store::{FileState, Lockfile, Plan};

/// The bundle of the TypeScript modules in `bridge/`.
pub(crate) const SCRIPT: &str = include_str!("../assets/bridge.js");

/// The script's path, relative to the user's config directory or to a project's `.opencode`.
pub(crate) const SCRIPT_PATH: &str = "plugins/omos.js";

/// The state of the script in one scope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Missing,
    /// The script is missing because the user opted out of it.
    Declined,
    /// The script is this release's.
    Current,
    /// Another release of omos wrote the script.
    Outdated,
    /// The user modified the script, or omos did not write it.
    Edited,
}

impl Status {
    /// Whether an unmodified script of any release exists for OpenCode to load.
    pub(crate) fn is_installed(self) -> bool {
        matches!(self, Self::Current | Self::Outdated)
    }
}

/// Returns the path of the script in `scope`.
pub(crate) fn get_script_path(files: &OverlayFs, scope: &Scope) -> PathBuf {
    get_config_directory(files, scope).join(SCRIPT_PATH)
}

/// Whether `path` is one of the files that [`install`] can write.
pub(crate) fn is_bridge_file(path: &Path) -> bool {
    [SCRIPT_PATH, TUI_SCRIPT_PATH, "tui.json", "tui.jsonc"]
        .iter()
        .any(|suffix| path.ends_with(suffix))
}

fn get_config_directory(files: &OverlayFs, scope: &Scope) -> PathBuf {
    get_output_path(files, scope).with_file_name("")
}

/// Whether omos installed the TUI plugin in `scope`, and the TUI of `version` does not load it.
pub(crate) fn is_tui_plugin_missing(files: &OverlayFs, scope: &Scope, version: Version) -> bool {
    let directory = get_config_directory(files, scope);
    read_tui_record(files, scope).is_some()
        && !tui_plugin::is_tui_plugin_loaded(files, &directory, version)
}

/// Returns the path of the file from which the bridge reads the location of the omos binary.
pub(crate) fn get_binary_record_path(env: &Env) -> PathBuf {
    env.state_dir().join("binary")
}

/// Compares the script in `scope` with this release's and with the hash in the lock file.
pub(crate) fn read_status(files: &OverlayFs, scope: &Scope) -> Status {
    let record = read_record(files, scope);
    let script = match files.read(&get_script_path(files, scope)) {
        Ok(Some(script)) => script,
        Ok(None) if record == Some(BridgeRecord::Declined) => return Status::Declined,
        Ok(None) => return Status::Missing,
        Err(_) => return Status::Edited,
    };

    if script.text == SCRIPT {
        return Status::Current;
    }
    let hash = hash_script(&script.text);
    if hash == hash_script(SCRIPT) {
        Status::Current
    } else if record == Some(BridgeRecord::Written(hash)) {
        Status::Outdated
    } else {
        Status::Edited
    }
}

/// Whether the lock file of `scope` says that omos installed the script.
pub(crate) fn is_recorded(files: &OverlayFs, scope: &Scope) -> bool {
    matches!(read_record(files, scope), Some(BridgeRecord::Written(_)))
}

/// Stages the script in `plan`, even if the user declined it before, and returns its previous
/// status. An edited script is replaced only if `force` is set.
pub(crate) fn install(
    plan: &mut Plan,
    scope: &Scope,
    version: Version,
    force: bool,
) -> Result<Status> {
    let previous_status = read_status(&plan.files, scope);
    debug!(?previous_status, force, "installing the bridge");

    let binary_line = format!("{}\n", find_binary_path(&plan.files.env)?.display());
    plan.write_internal_text(&get_binary_record_path(&plan.files.env), binary_line)?;
    if previous_status == Status::Edited && !force {
        return Ok(previous_status);
    }

    if previous_status != Status::Current {
        plan.write_text(&get_script_path(&plan.files, scope), SCRIPT.to_owned())?;
    }
    let directory = get_config_directory(&plan.files, scope);
    let previous_tui = read_tui_record(&plan.files, scope);
    let tui =
        tui_plugin::install_tui_plugin(plan, &directory, version, previous_tui.as_ref(), force)?;
    let record = BridgeRecord::Written(hash_script(SCRIPT));
    write_records(plan, scope, Some(record), Some(tui))?;
    Ok(previous_status)
}

/// Returns the scopes in `search_scope` that can have a script.
pub(crate) fn list_scopes(files: &OverlayFs, search_scope: &SearchScope) -> Vec<Scope> {
    let projects = search_scope.filter_configured_projects(files).project_dirs;
    let mut scopes = vec![Scope::User];
    scopes.extend(projects.into_iter().map(Scope::Project));
    scopes
}

/// Stages this release's script in place of each outdated one in `search_scope`. A read-only one
/// is skipped, so that it does not prevent the other changes of `plan`.
pub(crate) fn update_outdated_scripts(
    plan: &mut Plan,
    search_scope: &SearchScope,
    version: Version,
) -> Result<()> {
    for scope in list_scopes(&plan.files, search_scope) {
        let paths = [
            get_script_path(&plan.files, &scope),
            Lockfile::get_path(&get_output_path(&plan.files, &scope)),
        ];
        if read_status(&plan.files, &scope) == Status::Outdated
            && paths.iter().all(|path| find_write_failure(path).is_none())
        {
            install(plan, &scope, version, false)?;
        }
    }
    Ok(())
}

/// Removes the script, unless it was edited, and its lock file record. Returns its previous status.
pub(crate) fn remove(plan: &mut Plan, scope: &Scope) -> Result<Status> {
    let previous_status = read_status(&plan.files, scope);
    if let Some(record) = read_tui_record(&plan.files, scope) {
        let directory = get_config_directory(&plan.files, scope);
        tui_plugin::remove_tui_plugin(plan, &directory, &record)?;
    }
    if previous_status.is_installed() {
        let script_path = get_script_path(&plan.files, scope);
        plan.set_state(&script_path, FileState::Absent)?;
        plan.remove_dir_if_empty(&script_path.with_file_name(""));
    }
    write_records(plan, scope, None, None)?;
    Ok(previous_status)
}

/// Removes the script like [`remove`], and records that the user opted out of it.
pub(crate) fn decline(plan: &mut Plan, scope: &Scope) -> Result<Status> {
    let previous_status = remove(plan, scope)?;
    write_records(plan, scope, Some(BridgeRecord::Declined), None)?;
    Ok(previous_status)
}

/// Returns the path of the `opencode.json` whose lock file also records the bridge.
fn get_output_path(files: &OverlayFs, scope: &Scope) -> PathBuf {
    match scope.project() {
        Some(project) => {
            let [_, nested_output] = get_project_output_paths(project);
            nested_output
        }
        None => get_user_output_path(files),
    }
}

/// Returns the bridge's record in the lock file of `scope`, or `None` if that file is invalid.
fn read_record(files: &OverlayFs, scope: &Scope) -> Option<BridgeRecord> {
    Lockfile::read(files, &get_output_path(files, scope))
        .ok()?
        .bridge
}

fn read_tui_record(files: &OverlayFs, scope: &Scope) -> Option<TuiRecord> {
    Lockfile::read(files, &get_output_path(files, scope))
        .ok()?
        .tui
}

/// Sets the records of both scripts in the lock file of `scope`. Fails if that file is invalid.
fn write_records(
    plan: &mut Plan,
    scope: &Scope,
    bridge: Option<BridgeRecord>,
    tui: Option<TuiRecord>,
) -> Result<()> {
    let output_path = get_output_path(&plan.files, scope);
    let lockfile = Lockfile::read(&plan.files, &output_path)
        .map_err(|diagnostic| Error::fatal(diagnostic.message))?;
    if lockfile.bridge == bridge && lockfile.tui == tui {
        return Ok(());
    }
    plan.write_lockfile(
        &output_path,
        &Lockfile {
            bridge,
            tui,
            ..lockfile
        },
    )
}

/// Returns the path of the running binary.
///
/// Its name on `PATH` is preferred, because a package manager's symlink stays valid after an
/// upgrade removes the release that it points to.
fn find_binary_path(env: &Env) -> Result<PathBuf> {
    let running_binary = current_exe()
        .and_then(|path| canonicalize(&path))
        .context("cannot find the omos binary")?;
    if let Some(path) = env.find_executable("omos")
        && canonicalize(&path).is_ok_and(|target| target == running_binary)
    {
        return Ok(path);
    }
    Ok(running_binary)
}
