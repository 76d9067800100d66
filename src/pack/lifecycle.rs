//! Installs or uninstalls a pack, and then updates the generated files that depend on it.

use super::builtin::{self, TEAM_PACK};
use super::install::{InstallOutcome, InstallRequest, add_pack, remove_components, remove_pack};
use super::orphaned_entries::{list_pack_agents, remove_orphaned_entries};
use super::report::InstallReport;
use super::scan::relocation::relocate_diagnostic;
use super::selection::Selection;
use super::source::Checkout;
use super::target::InstallTarget;
use crate::diagnostic::{Diagnostic, format_suggestion};
use crate::error::{Error, Result};
use crate::output::{CreatePolicy, refresh_outputs};
use crate::resolve::ResolveOptions;
use crate::store::{Lockfile, Plan};

/// Adds the installation of the pack in `checkout` to `plan`, which must be applied only if the
/// result is [`InstallOutcome::Planned`]. Fails if the pack or the user's config is invalid.
pub(crate) fn install_pack(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    request: &InstallRequest,
    checkout: &Checkout,
) -> Result<InstallOutcome> {
    let mut dropped_agents = list_pack_agents(plan, target, &request.pack_name)?;
    let mut outcome = match add_pack(plan, options, target, request, checkout) {
        Ok(outcome) => outcome,
        Err(mut error) => {
            hide_clone_directory(&mut error.diagnostics, checkout);
            return Err(error);
        }
    };
    let InstallOutcome::Planned(planned) = &mut outcome else {
        return Ok(outcome);
    };
    hide_clone_directory(&mut planned.warnings, checkout);
    let current_agents = list_pack_agents(plan, target, &request.pack_name)?;
    dropped_agents.retain(|name| !current_agents.contains(name));
    remove_orphaned_entries(plan, options, &dropped_agents)?;

    let outputs = target.select_affected_outputs(CreatePolicy::Managed);
    let refreshed = refresh_outputs(plan, options, outputs)?;
    if refreshed.is_blocked {
        return Err(Error::blocked_write(refreshed.diagnostics));
    }
    builtin::refresh_target(plan, options, target)?;
    Ok(outcome)
}

/// Makes the paths in `diagnostics` start at the repository's name, if `checkout` is a temporary
/// clone.
fn hide_clone_directory(diagnostics: &mut [Diagnostic], checkout: &Checkout) {
    if checkout.commit().is_some()
        && let Some(parent) = checkout.directory().parent()
    {
        for diagnostic in diagnostics {
            relocate_diagnostic(diagnostic, &|path| {
                Some(path.strip_prefix(parent).ok()?.to_owned())
            });
        }
    }
}

/// Adds to `plan` the removal of all in `selection` that `pack_name` installed and the user has not
/// modified. Fails if `target` has no such pack.
pub(crate) fn uninstall_pack(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    pack_name: &str,
    selection: &Selection,
) -> Result<InstallReport> {
    let lockfile = target.read_lockfile(&plan.files)?;
    if !lockfile.packs.contains_key(pack_name) || pack_name == TEAM_PACK {
        return Err(build_unknown_pack_error(target, &lockfile, pack_name));
    }

    let agent_names = list_pack_agents(plan, target, pack_name)?;
    let mut report = InstallReport::default();
    if selection.is_unrestricted() {
        remove_pack(plan, &mut report, target, pack_name)?;
    } else {
        remove_components(plan, &mut report, target, pack_name, selection)?;
    }
    remove_orphaned_entries(plan, options, &agent_names)?;

    let outputs = target.select_affected_outputs(CreatePolicy::Managed);
    if refresh_outputs(plan, options, outputs)?.is_blocked {
        report.notes.push(
            "the generated fields are not updated until `omos doctor` finds no error".to_owned(),
        );
    }
    builtin::refresh_target(plan, options, target)?;
    Ok(report)
}

fn build_unknown_pack_error(target: &InstallTarget, lockfile: &Lockfile, pack_name: &str) -> Error {
    let installed_names: Vec<_> = lockfile
        .packs
        .keys()
        .map(String::as_str)
        .filter(|name| *name != TEAM_PACK)
        .collect();
    let hint = if installed_names.is_empty() {
        let preposition = if target.is_project() {
            "without"
        } else {
            "with"
        };
        format!(
            "`omos install --list` shows the installed packs; try again {preposition} --project"
        )
    } else {
        format_suggestion(pack_name, installed_names)
    };
    Error::user(format!("no pack named `{pack_name}` is installed here")).with_hint(hint)
}
