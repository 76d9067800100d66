//! Argument groups that several subcommands share.

use clap_complete::ArgValueCandidates;

use super::complete;
use crate::ops::scope::ScopeFilter;

#[derive(clap::Args, Default)]
pub(super) struct PresetArgs {
    /// Use this preset instead of the selected one
    #[arg(long, value_name = "NAME", add = ArgValueCandidates::new(complete::list_presets))]
    pub(super) preset: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct ProfileArgs {
    /// Use this profile instead of the selected one
    #[arg(long, value_name = "NAME", add = ArgValueCandidates::new(complete::list_profiles))]
    pub(super) profile: Option<String>,
}

#[derive(clap::Args, Clone, Copy, Default)]
#[group(multiple = false)]
pub(super) struct ScopeArgs {
    /// Use only the user-level files, in any directory
    #[arg(long)]
    user: bool,
    /// Use the current project's files
    #[arg(long)]
    project: bool,
}

impl ScopeArgs {
    pub(super) fn to_filter(self) -> ScopeFilter {
        if self.user {
            ScopeFilter::User
        } else if self.project {
            ScopeFilter::Project
        } else {
            ScopeFilter::Any
        }
    }
}

/// Selects a layer of the team's config: that of a scope, or the local one.
#[derive(clap::Args, Clone, Copy, Default)]
pub(super) struct LayerArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Use your personal layer in the current project, which Git ignores
    #[arg(long, conflicts_with_all = ["user", "project"])]
    local: bool,
}

impl LayerArgs {
    pub(super) fn to_filter(self) -> ScopeFilter {
        if self.local {
            ScopeFilter::Local
        } else {
            self.scope.to_filter()
        }
    }
}

#[derive(clap::Args, Clone, Copy)]
pub(super) struct WriteArgs {
    /// Print the changes as a diff without writing them
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Answer yes to every prompt
    #[arg(long, short)]
    pub(super) yes: bool,
}
