//! Keeps an output as private as the files from which it receives a secret.

use std::path::Path;
use std::sync::Arc;

use super::change::Change;
use super::content::Content;
use super::file_state::{DEFAULT_FILE_MODE, FileState, read_private_mode};
use super::plan::Plan;
use crate::error::Result;
use crate::syntax::Source;

const OWNER_BITS: u32 = 0o700;

impl Plan {
    /// Restricts the mode of `output` to that of each private file in `sources` from which this
    /// plan copies a secret into it.
    pub(crate) fn restrict_output_mode(
        &mut self,
        output: &Path,
        sources: &[Arc<Source>],
    ) -> Result<()> {
        let real_path = self.resolve_symlink(output)?;
        let Some(Change {
            before,
            after: FileState::File { content, mode },
            ..
        }) = self.changes.get_mut(&real_path)
        else {
            return Ok(());
        };

        for source in sources {
            let Some(source_mode) = read_private_mode(&source.path) else {
                continue;
            };
            let restricted_mode = mode.unwrap_or(DEFAULT_FILE_MODE) & (source_mode | OWNER_BITS);
            if *mode != Some(restricted_mode) && adds_secret(source, before, content) {
                *mode = Some(restricted_mode);
                self.notes.push(format!(
                    "{} gets mode {restricted_mode:o}, because it holds a secret from {}",
                    self.files.env.display_path(output),
                    self.files.env.display_path(&source.path)
                ));
            }
        }
        Ok(())
    }
}

/// Whether `new_content` contains a secret of `source` that `old_state` does not contain.
fn adds_secret(source: &Arc<Source>, old_state: &FileState, new_content: &Content) -> bool {
    let old_bytes = old_state
        .content()
        .map(Content::read_or_empty)
        .unwrap_or_default();
    let new_bytes = new_content.read_or_empty();
    let [old_text, new_text] = [&*old_bytes, &*new_bytes].map(String::from_utf8_lossy);
    source.find_added_secret(&old_text, &new_text).is_some()
}
