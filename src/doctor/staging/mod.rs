//! Stages fixes in rounds until none is left, since one fix can reveal the next mistake.

mod edits;
mod prediction;
mod validator;

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;

use self::edits::{is_omos_config, stage_file_edits};
use self::prediction::are_edits_harmless;
use self::validator::{FixValidator, RulesByAgent, SkippedFiles};
use super::checks::files::outputs::select_checked_outputs;
use super::checks::host::invalid_values::is_host_rejection;
use super::findings::Finding;
use super::fix::Fix;
use super::focus::Focus;
use super::report::{Report, run_checks};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::output::{RefreshOptions, refresh_outputs};
use crate::resolve::{ResolveOptions, get_project_output_paths};
use crate::store::{Lockfile, Plan};
use crate::{bridge, git};

const MAX_ROUNDS: usize = 32;

/// The result of staging the fixes that edit or move files.
struct StagedEdits {
    fixed: Vec<Diagnostic>,
    /// The report on the staged files, or `None` if nothing was staged.
    report: Option<Report>,
}

/// Identifies a diagnostic across edits, which change its offset.
#[derive(PartialEq, Eq, Hash)]
struct DiagnosticId<'a> {
    code: &'static str,
    path: Option<&'a Path>,
    message: &'a str,
}

impl<'a> DiagnosticId<'a> {
    fn new(diagnostic: &'a Diagnostic) -> Self {
        Self {
            code: diagnostic.check.name,
            path: diagnostic.location.path(),
            message: &diagnostic.message,
        }
    }
}

/// Stages every safe fix in `plan`, and returns the diagnostics that the fixes resolve.
pub(crate) fn stage_fixes(
    plan: &mut Plan,
    options: &ResolveOptions,
    focus: Focus,
) -> Result<Vec<Diagnostic>> {
    let before = run_checks(&plan.files, options, focus);
    let StagedEdits { mut fixed, report } = stage_edit_rounds(plan, options, focus, &before)?;

    let mut needs_refresh = false;
    let mut attempted = Vec::new();
    for finding in report.unwrap_or(before).findings {
        match finding.fixes.first() {
            Some(Fix::RefreshOutputs) => needs_refresh = true,
            Some(Fix::InstallBridge(scope)) => {
                bridge::install(plan, scope, options.version, false)?;
            }
            _ => continue,
        }
        attempted.push(finding.diagnostic);
    }
    if needs_refresh {
        stage_refresh(plan, options, focus)?;
    }

    if !attempted.is_empty() {
        // A refresh can decline to write an output, so only a diagnostic that is gone is fixed.
        let after = run_checks(&plan.files, options, focus);
        let remaining: HashSet<_> = after.diagnostics().map(DiagnosticId::new).collect();
        attempted.retain(|diagnostic| !remaining.contains(&DiagnosticId::new(diagnostic)));
        fixed.extend(attempted);
    }
    Ok(fixed)
}

/// Stages the regenerated outputs, and adds a note to `plan` for each diagnostic that blocks one.
fn stage_refresh(plan: &mut Plan, options: &ResolveOptions, focus: Focus) -> Result<()> {
    let refresh = RefreshOptions {
        includes_other_projects: focus != Focus::Project,
        ..select_checked_outputs(&plan.files, options, focus)
    };
    for diagnostic in refresh_outputs(plan, options, refresh)?.diagnostics {
        if diagnostic.blocks_writes {
            plan.notes
                .push(format!("{}; {}", diagnostic.message, diagnostic.help));
        }
    }
    Ok(())
}

/// Previews the edits, and clears `fixable` on each diagnostic of `report` that `--fix` would
/// leave.
///
/// It starts no process, so it does not preview a refresh, which runs Git.
pub(crate) fn verify_fixable_flags(
    report: &mut Report,
    files: &OverlayFs,
    options: &ResolveOptions,
    focus: Focus,
) {
    for Finding { diagnostic, fixes } in &mut report.findings {
        if let (Some(Fix::RefreshOutputs), Some(path)) = (fixes.first(), diagnostic.location.path())
        {
            diagnostic.is_fixable &= !may_be_blocked_by_git(files, path);
        }
    }
    if are_edits_harmless(report) {
        return;
    }

    let mut preview = Plan::new_preview(files.clone());
    let Ok(staged) = stage_edit_rounds(&mut preview, options, focus, report) else {
        report.clear_fixable_flags();
        return;
    };
    let after = staged.report.as_ref().unwrap_or(report);
    let remaining_counts = after.diagnostics().map(DiagnosticId::new).counts();
    let unfixable = report
        .diagnostics()
        .filter(|diagnostic| !diagnostic.is_fixable);
    let unfixable_counts = unfixable.map(DiagnosticId::new).counts();
    let remaining_flags: Vec<_> = report
        .diagnostics()
        .map(DiagnosticId::new)
        .map(|id| remaining_counts.get(&id) > unfixable_counts.get(&id))
        .collect();

    for (Finding { diagnostic, fixes }, remains) in report.findings.iter_mut().zip(remaining_flags)
    {
        if !matches!(
            fixes.first(),
            Some(Fix::RefreshOutputs | Fix::InstallBridge(_))
        ) {
            diagnostic.is_fixable &= !remains;
        }
    }
}

/// Whether `output` belongs to a project in which Git may track both output paths, so that neither
/// can be written.
fn may_be_blocked_by_git(files: &OverlayFs, output: &Path) -> bool {
    // An output is in the project's directory or in its `.opencode`.
    output.ancestors().skip(1).take(2).any(|project| {
        let paths = get_project_output_paths(project);
        paths.iter().any(|path| path == output)
            && paths
                .iter()
                .all(|path| files.exists(path) && !files.exists(&Lockfile::get_path(path)))
            && git::find_root(project).is_some()
    })
}

/// Stages the file edits for the report `before`, then for each report that results from them.
fn stage_edit_rounds(
    plan: &mut Plan,
    options: &ResolveOptions,
    focus: Focus,
    before: &Report,
) -> Result<StagedEdits> {
    let mut fixed = Vec::new();
    let mut report = None;
    let mut baseline_rules = RulesByAgent::new();
    for round in 0..MAX_ROUNDS {
        let latest = report.as_ref().unwrap_or(before);
        let newly_fixed = stage_round(plan, options, latest, &mut baseline_rules)?;
        tracing::debug!(round, fixed_count = newly_fixed.len(), "staged fixes");
        if newly_fixed.is_empty() {
            break;
        }
        fixed.extend(newly_fixed);
        report = Some(run_checks(&plan.files, options, focus));
    }

    if let Some(after) = &report
        && revert_regressions(plan, before, after, &mut fixed)?
    {
        report = Some(run_checks(&plan.files, options, focus));
    }
    Ok(StagedEdits { fixed, report })
}

/// Stages one batch of safe fixes from `report`, and returns the diagnostics that they resolve. If
/// there is none, adds a note to `plan` for each rejected fix.
///
/// omos's config files are fixed first, so that their rules count when other fixes are validated.
fn stage_round(
    plan: &mut Plan,
    options: &ResolveOptions,
    report: &Report,
    baseline_rules: &mut RulesByAgent,
) -> Result<Vec<Diagnostic>> {
    let (in_omos_config, elsewhere): (Vec<_>, Vec<_>) = report
        .findings
        .iter()
        .filter(|finding| !finding.fixes.is_empty())
        .partition(|finding| {
            finding
                .diagnostic
                .location
                .path()
                .is_some_and(is_omos_config)
        });

    let files = plan.files.clone();
    let mut notes = Vec::new();
    for (findings, skipped_files) in [
        (in_omos_config, SkippedFiles::LoadValidParts),
        (elsewhere, SkippedFiles::Ignore),
    ] {
        if findings.is_empty() {
            continue;
        }
        let validator = FixValidator::new(&files, options, &report.resolution, skipped_files);
        let partition = validator.partition_safe_fixes(&findings, baseline_rules)?;
        let fixed = stage_file_edits(plan, &partition.safe)?;
        if !fixed.is_empty() {
            return Ok(fixed);
        }
        notes.extend(partition.rejection_notes);
    }

    plan.notes.extend(notes);
    Ok(Vec::new())
}

/// Restores each edited file that has its first error, or its first value that OpenCode rejects, in
/// `after`, and removes its diagnostics from `fixed`. Returns whether any file was restored.
fn revert_regressions(
    plan: &mut Plan,
    before: &Report,
    after: &Report,
    fixed: &mut Vec<Diagnostic>,
) -> Result<bool> {
    let mut regressed_paths = HashSet::new();
    for is_severe in [Diagnostic::is_error, is_host_rejection] {
        regressed_paths
            .extend(&collect_paths(after, is_severe) - &collect_paths(before, is_severe));
    }

    let mut has_reverted = false;
    for path in regressed_paths {
        if !fixed
            .iter()
            .any(|diagnostic| diagnostic.location.path() == Some(path))
        {
            continue;
        }
        let Some(Ok(Some(original))) = plan.files.get_cached_read(path) else {
            continue;
        };
        tracing::debug!(path = %path.display(), "reverting fixes that cause an error");
        plan.write_text(path, original.text.clone())?;
        fixed.retain(|diagnostic| diagnostic.location.path() != Some(path));
        has_reverted = true;

        let file = plan.files.env.display_path(path);
        let error = after
            .diagnostics()
            .find(|diagnostic| diagnostic.is_error() && diagnostic.location.path() == Some(path))
            .map_or("", |diagnostic| &diagnostic.message);
        plan.notes.push(format!(
            "{file} was not changed, since its fixes would cause another error: {error}"
        ));
    }
    Ok(has_reverted)
}

/// Returns the files in which `report` has a diagnostic that passes `predicate`.
fn collect_paths(report: &Report, predicate: fn(&Diagnostic) -> bool) -> HashSet<&Path> {
    report
        .diagnostics()
        .filter(|diagnostic| predicate(diagnostic))
        .filter_map(|diagnostic| diagnostic.location.path())
        .collect()
}
