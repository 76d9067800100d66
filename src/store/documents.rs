//! Stages edits of JSONC documents: config files, `opencode.json` and its lock file.

use std::path::Path;
use std::rc::Rc;

use super::file_state::FileState;
use super::lockfile::Lockfile;
use super::plan::Plan;
use crate::config::{FileKind, SETTINGS_SCHEMA_FILE};
use crate::error::{Context, Result, bail};
use crate::git::RepositoryFile;
use crate::syntax::jsonc::{self, Document, PlaceholderSyntax};
use crate::syntax::{Node, edit, print};

impl Plan {
    /// Returns the root value of the JSONC file at `path`, or `None` if it is missing or empty.
    ///
    /// Fails if the file is unreadable or has a syntax error. omos never writes to such a file.
    pub(crate) fn read_json(&self, path: &Path, syntax: PlaceholderSyntax) -> Result<Option<Node>> {
        let document = self.parse_document(path, syntax)?;
        Ok(document.and_then(|document| document.root.clone()))
    }

    fn parse_document(
        &self,
        path: &Path,
        syntax: PlaceholderSyntax,
    ) -> Result<Option<Rc<Document>>> {
        let env = &self.files.env;
        let source = self
            .files
            .read(path)
            .with_context(|| format!("cannot read {}", env.display_path(path)))?;
        let Some(source) = source else {
            return Ok(None);
        };
        match self.files.parse_jsonc(&source, syntax) {
            Ok(document) => Ok(Some(document)),
            Err(error) => bail!(
                "{}:{}: {}",
                env.display_path(path),
                error.span.line(),
                error.message
            ),
        }
    }

    /// Stages `root` as the value of the JSONC file at `path`, with a minimal edit of its text.
    ///
    /// A config file also gets a backup. OpenCode's files do not, because they can contain API
    /// keys: their previous content is only in the journal.
    pub(crate) fn write_json(
        &mut self,
        path: &Path,
        syntax: PlaceholderSyntax,
        root: &Node,
    ) -> Result<()> {
        let text = match self.parse_document(path, syntax)? {
            Some(document) => edit::rewrite_document(&document, root, &[], &self.files)?
                .text
                .clone(),
            None => print::format_document(root, syntax),
        };
        match syntax {
            PlaceholderSyntax::Config => self.write_with_backup(path, text),
            PlaceholderSyntax::Host => self.write_text(path, text),
        }
    }

    /// Applies `modify` to the root of the config file at `path`, and stages the result if it
    /// differs. A missing file is created. Returns the result of `modify`.
    pub(crate) fn edit_config<T>(
        &mut self,
        kind: FileKind,
        path: &Path,
        modify: impl FnOnce(&mut Node) -> Result<T>,
    ) -> Result<T> {
        let existing_root = self.read_json(path, PlaceholderSyntax::Config)?;
        let is_new = existing_root.is_none();
        let old_root = existing_root.unwrap_or_else(|| kind.build_initial_root());
        let mut new_root = old_root.clone();
        let result = modify(&mut new_root)?;
        if new_root == old_root {
            return Ok(result);
        }
        self.write_json(path, PlaceholderSyntax::Config, &new_root)?;
        self.write_schema(kind, path, is_new)?;
        Ok(result)
    }

    /// Stages the JSON Schema beside the `omos.jsonc` at `path`, if that file `is_new` or already
    /// has one. Does nothing for another `kind`.
    pub(crate) fn write_schema(&mut self, kind: FileKind, path: &Path, is_new: bool) -> Result<()> {
        let schema_path = path.with_file_name(SETTINGS_SCHEMA_FILE);
        if kind == FileKind::Settings && (is_new || self.files.exists(&schema_path)) {
            self.write_internal_text(&schema_path, kind.format_schema())?;
        }
        Ok(())
    }

    /// Stages `text` for the config file at `path`, and its previous content as a `.bak` file.
    pub(crate) fn write_with_backup(&mut self, path: &Path, text: String) -> Result<()> {
        self.write_text(path, text)?;
        let change = &self.changes[&self.resolve_symlink(path)?];
        if !change.modifies_file() || change.before == FileState::Absent {
            return Ok(());
        }

        let backup_path = path.with_added_extension("bak");
        let previous_state = change.before.clone();
        // The backup can hold a secret. Where Git cannot ignore it, only the journal keeps a copy.
        let backup_file = RepositoryFile::locate(&self.files.env, &backup_path);
        if backup_file.is_some_and(|file| !matches!(file.is_excludable(), Ok(true))) {
            return Ok(());
        }
        self.set_internal_state(&backup_path, previous_state)?;
        self.set_excluded(&backup_path, true)
    }

    /// Stages `root` for the `opencode.json` at `path`, and its `lockfile`.
    ///
    /// If `root` is empty, the file is removed, unless it is a symlink, has comments, or existed
    /// empty before omos wrote to it.
    pub(crate) fn write_output(
        &mut self,
        path: &Path,
        root: &Node,
        mut lockfile: Lockfile,
    ) -> Result<()> {
        let mut is_preserved = false;
        if let Ok(Some(source)) = self.files.read(path) {
            let old_root = self.read_json(path, PlaceholderSyntax::Host)?;
            lockfile.keeps_file |= old_root.is_none_or(|old_root| old_root.is_empty_object());
            is_preserved = lockfile.keeps_file
                || path.is_symlink()
                || jsonc::find_comments(&source.text).next().is_some();
        }

        if is_preserved || !root.is_empty_object() {
            self.write_json(path, PlaceholderSyntax::Host, root)?;
        } else {
            self.set_state(path, FileState::Absent)?;
        }
        self.write_lockfile(path, &lockfile)
    }
}
