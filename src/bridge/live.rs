//! Determines whether the bridge applies a resolution in memory, and describes how the team that
//! OpenCode runs differs where it does not.

use itertools::Itertools;

use super::install::{Status, list_scopes, read_status};
use super::loading::check_loading;
use super::team_diff::{AgentDiff, TeamDiff, WrittenTeam};
use crate::fs::OverlayFs;
use crate::resolve::{Mode, Resolution, ResolveOptions};
use crate::text::format_list;

/// The number of differences that a one-line description names.
const MAX_NAMED_DIFFERENCES: usize = 3;

/// Whether a bridge of this release applies `resolution` in memory.
pub(crate) fn is_live_team_enabled(resolution: &Resolution) -> bool {
    has_native_team(resolution) && resolution.config.values.live_config_refresh
}

/// Whether OpenCode loads a bridge that applies `resolution` in memory.
pub(crate) fn is_live_team_applied(files: &OverlayFs, resolution: &Resolution) -> bool {
    has_native_team(resolution) && find_live_team_blocker(files, resolution).is_none()
}

/// Whether omos builds the team of `resolution`. With neither a config nor an output, the user has
/// no team and runs the bridge for the guard alone.
pub(crate) fn has_native_team(resolution: &Resolution) -> bool {
    resolution.mode == Mode::Native
        && (resolution.has_generated_output() || !resolution.config.layers.is_empty())
}

/// Whether a session can select a preset of `resolution` for itself.
pub(crate) fn has_session_presets(resolution: &Resolution) -> bool {
    let values = &resolution.config.values;
    resolution.mode == Mode::Native && values.has_session_presets && !values.presets.is_empty()
}

/// Returns why plain `opencode` runs the generated config and not `resolution`, as a clause, or
/// `None` if the bridge applies `resolution`.
fn find_live_team_blocker(files: &OverlayFs, resolution: &Resolution) -> Option<String> {
    if let Err(failure) = check_loading(files, resolution.version) {
        return Some(failure.describe(&files.env));
    }
    let scopes = list_scopes(files, &resolution.search_scope);
    if !scopes
        .iter()
        .any(|scope| read_status(files, scope) == Status::Current)
    {
        return Some("the bridge is from another release".to_owned());
    }
    (!resolution.config.values.live_config_refresh)
        .then(|| "`liveConfigRefresh` is false".to_owned())
}

/// Returns where the preset and disable variables have no effect on a generated team, as a clause,
/// or `None` if none is set or they always apply.
pub(crate) fn describe_ignored_variables(
    files: &OverlayFs,
    resolution: &Resolution,
) -> Option<String> {
    let names = files.env.list_team_variables().join(" and ");
    if names.is_empty() || !resolution.has_generated_output() {
        return None;
    }
    match find_live_team_blocker(files, resolution) {
        Some(cause) => Some(format!("plain `opencode` ignores {names}, because {cause}")),
        None if resolution.version.has_background_service() => {
            Some(format!("OpenCode's background service ignores {names}"))
        }
        None => None,
    }
}

/// Returns one line on how the team that plain `opencode` runs differs from `resolution`, or `None`
/// if it is the same. It is always `None` in plugin mode, before omos has generated a team, and if
/// `options` select a team for one run.
pub(crate) fn describe_drift(
    files: &OverlayFs,
    options: &ResolveOptions,
    resolution: &Resolution,
) -> Option<String> {
    let is_for_one_run = options.preset.is_some() || options.profile.is_some();
    if is_for_one_run || resolution.mode == Mode::Plugin || !resolution.has_generated_output() {
        return None;
    }
    let diff = WrittenTeam::load(files, resolution).compare(resolution);
    if diff.is_empty() {
        return None;
    }
    if !resolution.find_write_blockers(&files.env).is_empty() {
        return Some("OpenCode runs the last good team until the config is fixed".to_owned());
    }

    if let Some(message) = describe_ignored_variables(files, resolution) {
        return Some(format!("{message}; use `omos run`"));
    }
    let cause = find_live_team_blocker(files, resolution)?;
    Some(format!(
        "OpenCode runs the generated config, because {cause}, and that differs in {}; \
         run `omos doctor`",
        format_differences(&diff)
    ))
}

/// Names the first differences of `diff`, and counts the others.
fn format_differences(diff: &TeamDiff) -> String {
    let mut differences = Vec::new();
    for (name, agent_diff) in &diff.agents {
        differences.push(match agent_diff {
            AgentDiff::Added => format!("`{name}` (missing)"),
            AgentDiff::Removed => format!("`{name}` (still enabled)"),
            AgentDiff::Changed(fields) => format!("`{name}` ({})", fields.join(", ")),
        });
    }
    if diff.has_other_default_agent {
        differences.push("the default agent".to_owned());
    }
    if !diff.servers.is_empty() {
        differences.push(format_list(diff.servers.iter().copied()));
    }

    let named = differences.iter().take(MAX_NAMED_DIFFERENCES).join(", ");
    match differences.len().saturating_sub(MAX_NAMED_DIFFERENCES) {
        0 => named,
        unnamed_count => format!("{named} and {unnamed_count} more"),
    }
}
