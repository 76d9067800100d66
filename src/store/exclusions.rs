//! The lines that omos adds to `.git/info/exclude` for personal files.

use std::path::Path;

use super::file_state::FileState;
use super::plan::Plan;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::git::RepositoryFile;

/// The comment above each line that omos adds.
const EXCLUDE_MARKER: &str = "# personal output of omos";

/// Whether omos has added `file` to `info/exclude`.
pub(crate) fn has_exclusion(files: &OverlayFs, file: &RepositoryFile) -> bool {
    let source = files.read(&file.get_exclude_path()).ok().flatten();
    source.is_some_and(|source| source.text.contains(&format_exclusion(file)))
}

fn format_exclusion(file: &RepositoryFile) -> String {
    format!("{EXCLUDE_MARKER}\n{}\n", file.to_ignore_pattern())
}

impl Plan {
    /// Adds `path` to `.git/info/exclude` if `is_excluded`, and otherwise removes the lines that
    /// omos added for it. Does nothing outside a Git repository.
    pub(crate) fn set_excluded(&mut self, path: &Path, is_excluded: bool) -> Result<()> {
        let Some(file) = RepositoryFile::locate(&self.files.env, path) else {
            return Ok(());
        };
        if has_exclusion(&self.files, &file) == is_excluded {
            return Ok(());
        }

        let exclude_path = file.get_exclude_path();
        let source = self.files.read(&exclude_path)?;
        let mut text = source.map(|source| source.text.clone()).unwrap_or_default();
        if is_excluded {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text.push_str(&format_exclusion(&file));
            self.notes.push(format!(
                "{} is personal, so omos adds it to .git/info/exclude",
                file.relative_path.display()
            ));
        } else {
            text = text.replace(&format_exclusion(&file), "");
        }

        if text.is_empty() {
            self.set_state(&exclude_path, FileState::Absent)
        } else if self
            .visible_changes()
            .any(|change| change.path == exclude_path)
        {
            self.write_text(&exclude_path, text)
        } else {
            self.write_internal_text(&exclude_path, text)
        }
    }

    /// Displays the staged change of `path`, even if it was staged as an internal one.
    pub(crate) fn reveal_change(&mut self, path: &Path) -> Result<()> {
        let real_path = self.resolve_symlink(path)?;
        if let Some(change) = self.changes.get_mut(&real_path) {
            change.is_internal = false;
        }
        Ok(())
    }
}
