//! The bridge script on disk: its installation, whether OpenCode loads it, and the team that
//! OpenCode runs with and without it.

mod install;
mod live;
mod loading;
mod run_overlay;
mod team_diff;
mod tui_plugin;

pub(crate) use install::SCRIPT_PATH;
pub(crate) use install::{
    Status, decline, get_binary_record_path, get_script_path, install, is_bridge_file, is_recorded,
    is_tui_plugin_missing, list_scopes, read_status, remove, update_outdated_scripts,
};
pub(crate) use live::{
    describe_drift, describe_ignored_variables, has_native_team, has_session_presets,
    is_live_team_applied, is_live_team_enabled,
};
pub(crate) use loading::{LoadFailure, check_loading, find_flag};
pub(crate) use run_overlay::{
    CONTENT_VARIABLE, OVERLAY_VARIABLE, format_overlay_record, remove_run_overlay,
};
pub(crate) use team_diff::{TeamDiff, TeamDigest, WrittenTeam};
pub(crate) use tui_plugin::TUI_SCRIPT_PATH;

/// The variable that `omos run` sets for the OpenCode that it starts, whose team can then differ
/// from the generated config.
pub(crate) const RUN_VARIABLE: &str = "OMOS_RUN";
/// The variable that `omos run` sets if it sends a prompt, after whose answer OpenCode exits.
pub(crate) const HEADLESS_VARIABLE: &str = "OMOS_HEADLESS";
/// The variable that enables background delegation on OpenCode v1.
pub(crate) const BACKGROUND_VARIABLE: &str = "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS";
