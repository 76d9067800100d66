//! Distinguishes the generated fields of an `opencode.json` from the user-defined ones.

use std::path::PathBuf;

use super::ResolveOptions;
use super::reconcile::load_or_recover_lockfile;
use crate::fs::OverlayFs;
use crate::host::{Host, OUTPUT_FILE_NAME};
use crate::store::Lockfile;

/// What the lock files of the outputs in a search scope record.
#[derive(Default)]
pub(super) struct OutputSummary {
    pub(super) has_generated_fields: bool,
    pub(super) nearest_shared_output: Option<PathBuf>,
}

/// Removes the generated fields from every output in `host`. An invalid lock file is reported in
/// `host.diagnostics`.
pub(super) fn remove_generated_fields(
    host: &mut Host,
    files: &OverlayFs,
    options: &ResolveOptions,
) -> OutputSummary {
    // An output that does not parse, as after a merge conflict, is not among `host.files`.
    let has_invalid_output = host
        .diagnostics
        .iter()
        .filter_map(|diagnostic| diagnostic.location.path())
        .any(|path| path.ends_with(OUTPUT_FILE_NAME) && Lockfile::records_team(files, path));
    let mut summary = OutputSummary {
        has_generated_fields: has_invalid_output,
        nearest_shared_output: None,
    };
    let mut nearest_project = None;
    for file in host
        .files
        .iter_mut()
        .filter(|file| file.path.ends_with(OUTPUT_FILE_NAME))
    {
        let project = file.project.as_deref();
        let lockfile = match load_or_recover_lockfile(files, options, &file.path, project) {
            Ok(lockfile) => lockfile,
            Err(diagnostic) => {
                host.diagnostics.push(*diagnostic);
                continue;
            }
        };
        let Some(team_entries) = &lockfile.team else {
            continue;
        };
        file.root = team_entries.strip_team_fields(files, &file.path, &file.root);
        summary.has_generated_fields = true;

        // All projects are ancestors of one directory, so the greatest path is the nearest.
        if lockfile.shared && file.project.is_some() && file.project >= nearest_project {
            nearest_project.clone_from(&file.project);
            summary.nearest_shared_output = Some(file.path.clone());
        }
    }
    summary
}
