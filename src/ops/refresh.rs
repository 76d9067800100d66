//! Regenerates the files that are derived from the config.

use super::lost_projects::report_lost_projects;
use crate::bridge;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::Version;
use crate::output::{self, RefreshOptions, RefreshOutcome};
use crate::pack::builtin;
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Plan;

/// How a running OpenCode picks up a changed config.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ReloadMode {
    Automatic,
    /// The bridge reloads OpenCode v1 when a turn has ended.
    AfterTurn,
    Restart,
}

impl ReloadMode {
    /// Returns how OpenCode picks up the team of `resolution`, with or without the bridge.
    pub(super) fn find(files: &OverlayFs, resolution: &Resolution) -> Self {
        match resolution.version.into() {
            Self::Restart if bridge::is_live_team_applied(files, resolution) => Self::AfterTurn,
            mode => mode,
        }
    }
}

impl From<Version> for ReloadMode {
    fn from(version: Version) -> Self {
        if version.reloads_config() {
            Self::Automatic
        } else {
            Self::Restart
        }
    }
}

/// Stages the generated config and the built-in commands and skills for each of `outputs`.
pub(super) fn refresh_generated_files(
    plan: &mut Plan,
    options: &ResolveOptions,
    outputs: RefreshOptions,
) -> Result<RefreshOutcome> {
    let mut refreshed = output::refresh_outputs(plan, options, outputs)?;
    builtin::refresh_builtin_packs(plan, options, outputs, refreshed.user_resolution.take())?;
    if outputs.includes_user && outputs.includes_other_projects {
        report_lost_projects(plan, "omos resolve --write")?;
    }
    Ok(refreshed)
}
