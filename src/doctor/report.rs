//! Runs the checks on a whole configuration, on one edited key, or on one directory.

use std::path::{Path, PathBuf};

use super::checks::files::outputs::report_stale_file;
use super::checks::references::models::check_selected_models;
use super::checks::{check_configuration, check_editable_values, check_host_files};
use super::context::CheckContext;
use super::findings::{Finding, Findings, SkippedCheck};
use super::focus::Focus;
use super::inventory::HostInventory;
use super::ordering::order_findings;
use crate::diagnostic::{Check, Diagnostic, Location, Severity};
use crate::fs::OverlayFs;
use crate::host::definitions::find_definition_dirs;
use crate::host::{Host, SearchScope, Version};
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Change;
use crate::syntax::{Node, Span};

/// The result of running every check.
pub(crate) struct Report {
    pub(crate) resolution: Resolution,
    pub(crate) skipped_checks: Vec<SkippedCheck>,
    /// The number of findings that `doctor.allow` hides.
    pub(crate) silenced_count: usize,
    pub(super) findings: Vec<Finding>,
}

impl Report {
    /// Returns the diagnostics, the most severe first.
    pub(crate) fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> + Clone {
        self.findings.iter().map(|finding| &finding.diagnostic)
    }

    /// Returns the config file under `root` that stands for the whole project: its nearest team
    /// config, `omos.jsonc` or OpenCode file. Without any, returns `opencode.json` in `root`.
    pub(crate) fn find_project_file(&self, root: &Path) -> PathBuf {
        let resolution = &self.resolution;
        let host_paths = resolution.host.files.iter().map(|file| &file.path);
        let layers = resolution
            .settings
            .layers
            .iter()
            .chain(&resolution.config.layers);
        host_paths
            .chain(layers.map(|layer| &layer.path))
            .rfind(|path| path.starts_with(root))
            .map_or_else(|| root.join("opencode.json"), PathBuf::clone)
    }

    /// Adds the findings of `other`, the report on a subdirectory, except for those that `self` has.
    pub(crate) fn merge(&mut self, other: Self) {
        for finding in other.findings {
            let new = &finding.diagnostic;
            let is_known = self.diagnostics().any(|known| {
                (known.check, &known.location, &known.message)
                    == (new.check, &new.location, &new.message)
            });
            if !is_known {
                self.findings.push(finding);
            }
        }
        self.findings
            .sort_by_key(|finding| finding.diagnostic.severity);
        for skipped in other.skipped_checks {
            if self
                .skipped_checks
                .iter()
                .all(|known| known.check != skipped.check)
            {
                self.skipped_checks.push(skipped);
            }
        }
    }

    /// Returns the diagnostic for the built-in file that `change` brings up to date.
    pub(crate) fn describe_stale_file(change: &Change) -> Diagnostic {
        report_stale_file(change)
    }

    /// Adds a finding for each of `changes`, which would bring a built-in file up to date.
    pub(crate) fn add_stale_files(&mut self, changes: &[Change]) {
        for change in changes {
            let mut diagnostic = report_stale_file(change);
            if is_silenced(&self.resolution, diagnostic.check) {
                self.silenced_count += 1;
                continue;
            }
            diagnostic.is_fixable = true;
            self.findings.push(Finding {
                diagnostic,
                fixes: Vec::new(),
            });
        }
        self.findings
            .sort_by_key(|finding| finding.diagnostic.severity);
    }

    /// Marks every diagnostic as not fixable. What remains after `--fix` would survive another run.
    pub(crate) fn clear_fixable_flags(&mut self) {
        for finding in &mut self.findings {
            finding.diagnostic.is_fixable = false;
        }
    }
}

/// Runs every check on the configuration that applies in the working directory. Writes no file, and
/// runs Git only if it may track an output or a lock file that differs from what omos wrote.
pub(crate) fn run_checks(files: &OverlayFs, options: &ResolveOptions, focus: Focus) -> Report {
    let env = &files.env;
    let mut scope = SearchScope::from_dir(env, options.version, &env.cwd);
    if focus == Focus::User {
        scope.project_dirs.clear();
    }
    let resolution = Resolution::load(files, options, scope);

    let mut collected = Findings::default();
    check_configuration(
        &CheckContext::new(files, &resolution, focus),
        &mut collected,
    );

    remove_managed_fixes(&resolution, &mut collected.items);

    let mut skipped = collected.skipped;
    skipped.retain(|skipped| !is_silenced(&resolution, skipped.check));
    let (silenced, findings): (Vec<_>, Vec<_>) = order_findings(collected.items)
        .into_iter()
        .filter(|finding| focus.includes(&finding.diagnostic, env))
        .partition(|finding| is_silenced(&resolution, finding.diagnostic.check));

    tracing::debug!(?focus, finding_count = findings.len(), "ran checks");
    Report {
        resolution,
        skipped_checks: skipped,
        silenced_count: silenced.len(),
        findings,
    }
}

/// Removes the fixes of those `findings` that are in the managed config, which is not the user's.
fn remove_managed_fixes(resolution: &Resolution, findings: &mut [Finding]) {
    for finding in findings {
        let path = finding.diagnostic.location.path();
        if path.is_some_and(|path| resolution.host.is_managed(path)) {
            finding.fixes.clear();
            finding.diagnostic.is_fixable = false;
        }
    }
}

/// Whether `doctor.allow` lists `check`.
fn is_silenced(resolution: &Resolution, check: &Check) -> bool {
    resolution
        .settings
        .values
        .silenced_checks
        .iter()
        .any(|name| name == check.name)
}

/// Returns the errors and warnings located in `edited`, a key that a command has just set in the
/// team's config or in `omos.jsonc`.
pub(crate) fn check_edited_key(
    files: &OverlayFs,
    resolution: &Resolution,
    edited: &Node,
) -> Vec<Diagnostic> {
    let Some(value_span) = edited.span() else {
        return Vec::new();
    };
    let key_span = edited.key_span.as_ref().unwrap_or(value_span);
    let entry_span = value_span
        .source
        .create_span(key_span.start..value_span.end);

    let mut findings = Findings::default();
    let context = CheckContext::new(files, resolution, Focus::Everything);
    check_editable_values(&context, &mut findings);

    order_findings(findings.items)
        .into_iter()
        .map(|finding| finding.diagnostic)
        .filter(|diagnostic| {
            diagnostic.severity < Severity::Note
                && points_into(diagnostic, &entry_span)
                && !is_silenced(resolution, diagnostic.check)
        })
        .collect()
}

/// Returns the diagnostics about the uses of the models `ids`, which a command has just written.
pub(crate) fn check_model_ids(
    files: &OverlayFs,
    resolution: &Resolution,
    ids: &[&str],
) -> Vec<Diagnostic> {
    let mut findings = Findings::default();
    check_selected_models(
        &CheckContext::new(files, resolution, Focus::Everything),
        |model_use| model_use.id.as_str().is_some_and(|id| ids.contains(&id)),
        &mut findings,
    );
    order_findings(findings.items)
        .into_iter()
        .map(|finding| finding.diagnostic)
        .filter(|diagnostic| !is_silenced(resolution, diagnostic.check))
        .collect()
}

/// Whether the location of `diagnostic`, or a related one, starts inside `outer`.
fn points_into(diagnostic: &Diagnostic, outer: &Span) -> bool {
    diagnostic
        .iter_secondary_locations()
        .map(|(location, _)| location)
        .chain([&diagnostic.location])
        .filter_map(Location::span)
        .any(|span| span.path() == outer.path() && (outer.start..outer.end).contains(&span.start))
}

/// Checks one `directory` that is laid out like a config directory, such as a pack to be installed.
///
/// An error in the result would stop OpenCode or lose a restriction. Names that other directories
/// may define are not looked up.
pub(crate) fn check_directory(
    files: &OverlayFs,
    version: Version,
    directory: &Path,
) -> Vec<Diagnostic> {
    let host = Host::from_directory(files, version, directory);
    let skill_roots = find_definition_dirs(files, directory, "skill");
    let inventory = HostInventory::new(files, &host, vec![directory.to_owned()], skill_roots);

    let mut findings = Findings::default();
    findings.extend(host.diagnostics.iter().cloned());
    check_host_files(&inventory, &mut findings);

    order_findings(findings.items)
        .into_iter()
        .map(|finding| Diagnostic {
            is_fixable: false,
            ..finding.diagnostic
        })
        .collect()
}
