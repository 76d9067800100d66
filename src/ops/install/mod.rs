//! Installs, lists and removes the built-in team, the built-in workflows, and packs.

mod disabled_agents;
mod inventory;
mod migration;
mod pack;
mod restore;
mod team;
mod uninstall;

pub(crate) use disabled_agents::DisabledHostAgent;
pub(crate) use inventory::{ScopedPack, list_installed_packs, list_pack_names};
pub(crate) use pack::{PackInstall, PackOptions, list_pending_packs, needs_consent};
pub(crate) use restore::select_restore_target;
pub(crate) use team::{
    ModelChoice, TeamInstall, TeamOptions, TeamOutcome, install_workflows, parse_model,
};
pub(crate) use uninstall::uninstall_pack;

use super::scope::ScopeFilter;
use crate::fs::OverlayFs;
use crate::output::Scope;
use crate::pack::InstallTarget;

/// Returns the user's config directory, or the project's if `filter` names the project.
pub(crate) fn select_target(files: &OverlayFs, filter: ScopeFilter) -> InstallTarget {
    InstallTarget::new(files, filter.to_scope(files).unwrap_or(Scope::User))
}
