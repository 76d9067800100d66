//! Lists the installed packs.

use crate::error::Result;
use crate::fs::OverlayFs;
use crate::ops::scope::{ScopeFilter, find_project_root};
use crate::output::Scope;
use crate::pack::{self, InstallTarget, InstalledPack};

/// An installed pack, and where it is installed.
pub(crate) struct ScopedPack {
    pub(crate) scope: Scope,
    pub(crate) pack: InstalledPack,
}

/// Returns the packs in the scopes that `filter` allows, the user's first. Fails if a lock file is
/// invalid.
pub(crate) fn list_installed_packs(
    files: &OverlayFs,
    filter: ScopeFilter,
) -> Result<Vec<ScopedPack>> {
    let mut packs = Vec::new();
    for target in list_targets(files, filter) {
        for pack in pack::list_installed_packs(files, &target)? {
            let scope = target.scope.clone();
            packs.push(ScopedPack { scope, pack });
        }
    }
    Ok(packs)
}

/// Returns the names of the user's and the project's packs, skipping an invalid lock file.
pub(crate) fn list_pack_names(files: &OverlayFs) -> Vec<String> {
    list_targets(files, ScopeFilter::Any)
        .iter()
        .filter_map(|target| target.read_lockfile(files).ok())
        .flat_map(|lockfile| lockfile.packs.into_keys())
        .collect()
}

fn list_targets(files: &OverlayFs, filter: ScopeFilter) -> Vec<InstallTarget> {
    let scopes = match filter.to_scope(files) {
        Some(scope) => vec![scope],
        None => vec![Scope::User, Scope::Project(find_project_root(files))],
    };
    let mut targets: Vec<_> = scopes
        .into_iter()
        .map(|scope| InstallTarget::new(files, scope))
        .collect();
    // Inside the user's config directory, both scopes have the same output.
    targets.dedup_by(|project, user| project.output_path == user.output_path);
    targets
}
