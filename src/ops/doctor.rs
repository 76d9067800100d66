//! Runs doctor's checks and stages their fixes.

use super::nested::{find_nested_projects, run_in_directory};
use super::scope::ScopeFilter;
use crate::bridge;
use crate::diagnostic::{Check, Diagnostic, Severity, find_closest_name};
use crate::doctor::{self, Focus, Report};
use crate::error::{Result, bail};
use crate::fs::OverlayFs;
use crate::output::{CreatePolicy, list_stale_changes};
use crate::pack::builtin;
use crate::resolve::ResolveOptions;
use crate::store::{Change, Plan};

/// Runs every check, and marks the diagnostics that `--fix` can fix.
pub(crate) fn diagnose_config(
    files: &OverlayFs,
    options: &ResolveOptions,
    filter: ScopeFilter,
) -> Report {
    let mut report = doctor::run_checks(files, options, filter.into());
    doctor::verify_fixable_flags(&mut report, files, options, filter.into());
    report.add_stale_files(&find_stale_built_in_files(files, options, filter));
    report
}

/// Runs every check after the fixes were applied. No diagnostic is marked as fixable, because a
/// second run would not fix it either.
pub(crate) fn diagnose_fixed_config(
    files: &OverlayFs,
    options: &ResolveOptions,
    filter: ScopeFilter,
) -> Report {
    let mut report = doctor::run_checks(files, options, filter.into());
    report.add_stale_files(&find_stale_built_in_files(files, options, filter));
    report.clear_fixable_flags();
    report
}

/// Stages every automatic fix, and returns the diagnostics that they fix.
pub(crate) fn stage_fixes(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
) -> Result<Vec<Diagnostic>> {
    let mut fixed = doctor::stage_fixes(plan, options, filter.into())?;
    let stale_files = find_stale_built_in_files(&plan.files, options, filter);
    fixed.extend(stale_files.iter().map(Report::describe_stale_file));
    if !fixed.is_empty() {
        refresh_built_in_files(plan, options, filter)?;
    }
    Ok(fixed)
}

fn refresh_built_in_files(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
) -> Result<()> {
    let outputs = filter.to_refresh(CreatePolicy::Managed);
    builtin::refresh_builtin_packs(plan, &ResolveOptions::new(options.version), outputs, None)
}

/// Returns the changes to built-in files for which `resolve --check` fails, except for the bridge,
/// which has its own checks.
fn find_stale_built_in_files(
    files: &OverlayFs,
    options: &ResolveOptions,
    filter: ScopeFilter,
) -> Vec<Change> {
    let mut plan = Plan::new_preview(files.clone());
    if refresh_built_in_files(&mut plan, options, filter).is_err() {
        return Vec::new();
    }
    list_stale_changes(&plan)
        .filter(|change| !bridge::is_bridge_file(&change.path))
        .cloned()
        .collect()
}

/// Runs `diagnose` in each project below the working directory, and merges the results into
/// `report`.
pub(crate) fn diagnose_nested_projects(
    files: &OverlayFs,
    report: &mut Report,
    diagnose: impl Fn(&OverlayFs, ScopeFilter) -> Report,
) -> Result<()> {
    let mut project_files = files.clone();
    for project in find_nested_projects(files, &files.env.cwd)? {
        project_files.env.cwd = project;
        report.merge(diagnose(&project_files, ScopeFilter::Project));
    }
    Ok(())
}

/// Like [`stage_fixes`], for each project below the working directory.
pub(crate) fn stage_nested_fixes(
    plan: &mut Plan,
    options: &ResolveOptions,
) -> Result<Vec<Diagnostic>> {
    let mut fixed = Vec::new();
    for project in find_nested_projects(&plan.files, &plan.files.env.cwd)? {
        fixed.extend(run_in_directory(plan, &project, |plan| {
            stage_fixes(plan, options, ScopeFilter::Project)
        })?);
    }
    Ok(fixed)
}

/// Whether `report` has a diagnostic at least as severe as `threshold`.
pub(crate) fn has_failures(report: &Report, threshold: Severity) -> bool {
    report
        .diagnostics()
        .any(|diagnostic| diagnostic.severity <= threshold)
}

/// Returns the check called `name`, or a fatal error that suggests the closest name.
pub(crate) fn find_check(name: &str) -> Result<&'static Check> {
    if let Some(check) = doctor::iter_checks().find(|check| check.name == name) {
        return Ok(check);
    }
    let hint = match find_closest_name(name, doctor::iter_checks().map(|check| check.name)) {
        Some(suggestion) => format!("did you mean `{suggestion}`?"),
        None => "each diagnostic shows its check in brackets".to_owned(),
    };
    bail!("there is no check called `{name}`; {hint}")
}

impl From<ScopeFilter> for Focus {
    fn from(filter: ScopeFilter) -> Self {
        match filter {
            ScopeFilter::Any => Self::Everything,
            ScopeFilter::User => Self::User,
            ScopeFilter::Project | ScopeFilter::Local => Self::Project,
        }
    }
}
