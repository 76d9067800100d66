//! Lets the user edit a copy of a config file, and replaces the file once the copy is valid.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::config::{FileKind, SETTINGS_SCHEMA_FILE};
use crate::env::Env;
use crate::error::{Context, Error, Result, ensure};
use crate::fs::OverlayFs;
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::scope::ScopeFilter;
use crate::resolve::ResolveOptions;
use crate::store::Plan;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::print;

/// The variables that name the editor, highest precedence first.
const EDITOR_VARIABLES: [&str; 2] = ["VISUAL", "EDITOR"];
const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// The user's editor.
pub(crate) struct Editor {
    program: String,
    arguments: Vec<String>,
}

impl Editor {
    /// Reads the command line in `VISUAL` or `EDITOR`. If neither is set, uses the system's editor
    /// if `is_interactive`, and fails otherwise.
    pub(crate) fn from_env(env: &Env, is_interactive: bool) -> Result<Self> {
        let command_line = EDITOR_VARIABLES
            .iter()
            .find_map(|name| env.non_empty_var(name))
            .or(is_interactive.then_some(DEFAULT_EDITOR))
            .context("no editor is configured; set VISUAL or EDITOR")?;
        // A path can contain spaces and backslashes.
        let words = if Path::new(command_line).is_file() {
            vec![command_line.to_owned()]
        } else {
            shlex::split(command_line).unwrap_or_default()
        };
        let (program, arguments) = words
            .split_first()
            .with_context(|| format!("cannot parse the editor's command line `{command_line}`"))?;
        Ok(Self {
            program: program.clone(),
            arguments: arguments.to_vec(),
        })
    }

    /// Opens `draft` and waits. Fails if the editor cannot start or exits with an error.
    pub(crate) fn open_draft(&self, draft: &Draft) -> Result<()> {
        let program = &self.program;
        let status = Command::new(program)
            .args(&self.arguments)
            .arg(&draft.path)
            .status()
            .with_context(|| format!("cannot start the editor `{program}`"))?;
        ensure!(
            status.success(),
            "nothing was written: the editor `{program}` failed ({status})"
        );
        Ok(())
    }
}

/// A private copy of a config file, which is deleted on drop. OpenCode and other omos processes
/// never see its intermediate states.
pub(crate) struct Draft {
    directory: TempDir,
    path: PathBuf,
    kind: FileKind,
    filter: ScopeFilter,
    config_path: PathBuf,
    /// The content of the config file when it was copied, or `None` if it did not exist.
    original_text: Option<String>,
    /// The first content of the copy.
    initial_text: String,
}

impl Draft {
    /// Copies the file of `kind` that `filter` selects, which by default is the nearest one. Fails
    /// if that file is unreadable or may not be edited.
    pub(crate) fn new(
        files: OverlayFs,
        options: &ResolveOptions,
        kind: FileKind,
        filter: ScopeFilter,
    ) -> Result<Self> {
        let mut plan = Plan::new_preview(files);
        let mut edit = ConfigEdit::new(&mut plan, options, kind, filter, |_| true);
        edit.prepare_local_layer()?;
        let config_path = edit.path;
        let files = &plan.files;

        let original_text = read_text(files, &config_path)?;
        let initial_text = original_text.clone().unwrap_or_else(|| {
            print::format_document(&kind.build_initial_root(), PlaceholderSyntax::Config)
        });
        let directory = TempDir::with_prefix_in("draft-", files.env.create_state_dir()?)?;
        let path = directory
            .path()
            .join(config_path.file_name().unwrap_or_default());
        fs::write(&path, &initial_text)?;
        if kind == FileKind::Settings {
            fs::write(
                path.with_file_name(SETTINGS_SCHEMA_FILE),
                kind.format_schema(),
            )?;
        }
        Ok(Self {
            directory,
            path,
            kind,
            filter,
            config_path,
            original_text,
            initial_text,
        })
    }

    /// Stages the draft as the content of the config file, and regenerates the outputs. Fails if
    /// the draft is invalid, or if the file has changed since it was copied.
    pub(crate) fn stage_changes(
        &self,
        plan: &mut Plan,
        options: &ResolveOptions,
    ) -> Result<EditOutcome> {
        let edit = ConfigEdit::new(plan, options, self.kind, self.filter, |_| true);
        let files = &edit.plan.files;
        ensure!(
            edit.path == self.config_path && read_text(files, &edit.path)? == self.original_text,
            "nothing was written: {} changed while the editor was open",
            files.env.display_path(&self.config_path)
        );

        let text = read_text(files, &self.path)?.unwrap_or_default();
        let changed_text = (text != self.initial_text).then_some(text);
        edit.stage_text(changed_text, "config edit".to_owned())
    }

    /// Keeps the draft on disk if the user has changed it, and then adds its path to `error`.
    pub(crate) fn keep_after_error(mut self, env: &Env, error: Error) -> Error {
        if fs::read(&self.path).is_ok_and(|bytes| bytes != self.initial_text.as_bytes()) {
            self.directory.disable_cleanup(true);
            let path = env.display_path(&self.path);
            return error.with_hint(format!("your version is saved as {path}"));
        }
        error
    }
}

/// Returns the content of the file at `path`, or `None` if it is missing.
fn read_text(files: &OverlayFs, path: &Path) -> Result<Option<String>> {
    let source = files.read(path).map_err(|error| {
        Error::user(format!(
            "cannot read {}: {error}",
            files.env.display_path(path)
        ))
        .with_hint(error.help())
    })?;
    Ok(source.map(|source| source.text.clone()))
}
