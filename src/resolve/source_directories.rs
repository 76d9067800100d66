//! Reports config directories that exist but cannot be listed. Their files would otherwise count as
//! missing, and the team would lose the denies and prompts in them.

use std::path::{Path, PathBuf};

use super::prompt_files::list_prompt_directories;
use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::host::SearchScope;

/// Returns a write-blocking diagnostic for each config or prompt directory in `scope` that is
/// unreadable or behind a broken symlink. `preset` is the name of the selected preset.
pub(super) fn check_source_directories(
    files: &OverlayFs,
    scope: &SearchScope,
    preset: Option<&str>,
) -> Vec<Diagnostic> {
    let mut directories = Vec::new();
    if scope.includes_user {
        for directory in files.env.config_dirs() {
            directories.extend(find_nearest_existing_path(files, &directory));
        }
    }
    for project in &scope.project_dirs {
        directories.push(project.join(".opencode"));
    }
    for (directory, _) in list_prompt_directories(files, scope, preset) {
        directories.push(directory);
    }

    // Sorting puts a directory before its subdirectories, which fail for the same reason.
    directories.sort();
    let mut broken_directory: Option<PathBuf> = None;
    let mut diagnostics = Vec::new();
    for directory in directories {
        if broken_directory
            .as_ref()
            .is_some_and(|broken| directory.starts_with(broken))
        {
            continue;
        }
        if let Some(error) = files.find_listing_error(&directory) {
            let diagnostic = Diagnostic::from_read_error(&directory, &error);
            diagnostics.push(diagnostic.with_consequence("every file in it is skipped"));
            broken_directory = Some(directory);
        }
    }
    diagnostics
}

/// Returns `directory` or its nearest ancestor that exists, which may be a dangling symlink.
fn find_nearest_existing_path(files: &OverlayFs, directory: &Path) -> Option<PathBuf> {
    let path = directory.ancestors().find(|path| files.exists(path))?;
    (path == directory || path.is_symlink()).then(|| path.to_owned())
}
