//! The generated fields of an output that hold a value omos cannot show it generated.

use std::path::Path;
use std::sync::Arc;

use super::render::Output;
use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::document::read_root_or_empty;
use crate::store::{Lockfile, ManagedEntries, has_equivalent_field};
use crate::syntax::{KeyPath, Node};

#[derive(Default)]
pub(super) struct ModifiedFields {
    pub(super) paths: Vec<KeyPath>,
    /// The team's record before the output is rendered.
    entries: Arc<ManagedEntries>,
}

impl ModifiedFields {
    /// Compares `output` with its reconciled `lockfile`.
    pub(super) fn find(files: &OverlayFs, output: &Path, lockfile: &Lockfile) -> Self {
        let entries = lockfile.team.clone().unwrap_or_default();
        let paths = if Lockfile::is_in_sync(files, output) {
            Vec::new()
        } else {
            entries.find_modified_paths(&read_root_or_empty(files, output))
        };
        Self { paths, entries }
    }

    /// Whether the output has a modified field or an accepted override, which needs a record.
    pub(super) fn needs_record(&self) -> bool {
        !self.paths.is_empty() || !self.entries.overrides.is_empty()
    }

    /// Reports each field in `output`, unless the config now gives it the same value in `generated`.
    pub(super) fn report(
        &self,
        files: &OverlayFs,
        output: &Path,
        generated: &Node,
    ) -> Vec<Diagnostic> {
        let root = read_root_or_empty(files, output);
        let mut diagnostics = Vec::new();
        for path in &self.paths {
            if let Some(value) = root.get_path(path)
                && !has_equivalent_field(&root, generated, path)
                && !self.is_variant_of_modified_model(path)
            {
                diagnostics.push(report_modified_field(path, value));
            }
        }
        diagnostics
    }

    /// Records the fields in the lock file of `output`: as the user's overrides if `is_accepted`,
    /// and otherwise with their old hashes, so that they are reported again.
    pub(super) fn record(&self, output: &mut Output, is_accepted: bool) {
        let Some(entries) = output.lockfile.team.as_mut().map(Arc::make_mut) else {
            return;
        };
        if is_accepted {
            entries.update_overrides(&output.root, &self.paths);
            return;
        }
        entries.update_overrides(&output.root, &[]);
        for (pointer, hash) in self.entries.select_records(&self.paths) {
            entries.fields.entry(pointer).or_insert(hash);
        }
    }

    fn is_variant_of_modified_model(&self, path: &KeyPath) -> bool {
        matches!(&path[..], [section, name, field] if field == "variant"
            && self.paths.contains(&KeyPath::from_iter([section, name, "model"])))
    }
}

fn report_modified_field(path: &KeyPath, value: &Node) -> Diagnostic {
    codes::MODIFIED_OUTPUT
        .report_at(
            &value.origin,
            format!("the generated field `{path}` was modified"),
        )
        .with_consequence("OpenCode uses this value, and not the config's")
        .with_help(
            "run `omos resolve --write --force` to regenerate it, or `omos resolve --write \
             --accept` to keep it as your override",
        )
}
