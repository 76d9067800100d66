//! The shared path of every config edit: select the file, change it, validate the result, and
//! regenerate the outputs.

use std::collections::HashSet;
use std::path::PathBuf;

use super::nested::refresh_nested_shared_outputs;
use super::refresh::{ReloadMode, refresh_generated_files};
use super::scope::ScopeFilter;
use crate::bridge::describe_drift;
use crate::config::{FileKind, LOCAL_FILE_NAME, Layer, get_local_layer_path};
use crate::diagnostic::{Diagnostic, codes};
use crate::doctor;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::git::{self, RepositoryFile};
use crate::host::{Host, SearchScope};
use crate::output::{CreatePolicy, RefreshOptions, RefreshOutcome, Scope};
use crate::plugin::Loader;
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Plan;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node};

/// The result of an edit that has been staged in a plan.
pub(crate) struct EditOutcome {
    /// The description of the edit in the undo journal.
    pub(crate) title: String,
    pub(crate) notes: Vec<String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Whether an error in another file prevented the outputs from being regenerated.
    pub(crate) is_refresh_blocked: bool,
}

/// The result of selecting a preset or a profile.
pub(crate) struct SwitchOutcome<T> {
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) reload_mode: ReloadMode,
    /// What runs in the working directory after the switch, or the error that names the file or
    /// variable that overrides it. The plan is valid and should be applied in both cases.
    pub(crate) effect: Result<T>,
}

/// The configuration after a switch has been staged.
pub(super) struct SwitchState {
    /// The resolution of the working directory.
    pub(super) resolution: Resolution,
    /// The diagnostics from regenerating the outputs.
    pub(super) diagnostics: Vec<Diagnostic>,
}

/// An edit of one config file, in progress.
pub(super) struct ConfigEdit<'a> {
    pub(super) plan: &'a mut Plan,
    pub(super) options: &'a ResolveOptions,
    pub(super) scope: Scope,
    pub(super) path: PathBuf,
    kind: FileKind,
    filter: ScopeFilter,
}

impl<'a> ConfigEdit<'a> {
    /// Selects the file of `kind` in the scope that `filter` names. If it names none, selects the
    /// nearest layer for which `is_target` returns true, or else the user's file.
    pub(super) fn new(
        plan: &'a mut Plan,
        options: &'a ResolveOptions,
        kind: FileKind,
        filter: ScopeFilter,
        is_target: impl Fn(&Layer) -> bool,
    ) -> Self {
        let files = &plan.files;
        let mut is_local = filter == ScopeFilter::Local;
        let scope = filter.to_scope(files).unwrap_or_else(|| {
            let search_scope = filter.to_search_scope(files, options.version);
            let mut layers = kind.load_layers(files, &search_scope, &mut Vec::new());
            layers.retain(|layer| !layer.is_local() || !has_plugin(files, options));
            let nearest_layer = layers.into_iter().rfind(is_target);
            is_local = nearest_layer.as_ref().is_some_and(Layer::is_local);
            nearest_layer
                .and_then(|layer| layer.project)
                .map_or(Scope::User, Scope::Project)
        });
        let path = select_path(files, kind, &scope, is_local);
        tracing::debug!(?path, "selected the file to edit");

        Self {
            plan,
            options,
            scope,
            path,
            kind,
            filter,
        }
    }

    /// Moves the edit to the file of `scope`. An edit of a local layer moves to the local layer.
    pub(super) fn set_scope(&mut self, scope: Scope) {
        self.path = select_path(&self.plan.files, self.kind, &scope, self.is_local());
        self.scope = scope;
    }

    /// Whether the edited file is a local layer.
    pub(super) fn is_local(&self) -> bool {
        self.path.ends_with(LOCAL_FILE_NAME)
    }

    /// If the edited file is a local layer, stages its exclusion from Git. Fails if the edit would
    /// have no effect there, or would be committed.
    pub(super) fn prepare_local_layer(&mut self) -> Result<()> {
        if !self.is_local() {
            return Ok(());
        }
        if self.kind == FileKind::Settings {
            let error = Error::user("this key belongs in omos.jsonc, which has no local layer");
            return Err(error.with_hint("use --user or --project"));
        }
        if has_plugin(&self.plan.files, self.options) {
            let error = Error::user("the oh-my-opencode-slim plugin does not read a local layer");
            return Err(
                error.with_hint("use --user or --project, or run `omos install --replace-plugin`")
            );
        }
        if self.plan.files.exists(&self.path) && git::is_tracked(&self.path) {
            let path = self.plan.files.env.display_path(&self.path);
            let error = Error::user(format!("Git tracks {path}, so it is not personal"));
            return Err(error.with_hint("remove it from the index with `git rm --cached`"));
        }
        let file = RepositoryFile::locate(&self.plan.files.env, &self.path);
        if file.is_some_and(|file| matches!(file.is_excludable(), Ok(false))) {
            let path = self.plan.files.env.display_path(&self.path);
            let error = Error::user(format!("a `!` rule in .gitignore makes Git commit {path}"));
            return Err(error.with_hint("add `*.local.jsonc` to the end of that .gitignore"));
        }
        self.plan.set_excluded(&self.path, true)
    }

    /// The layers that the edited scope reads.
    pub(super) fn search_scope(&self) -> SearchScope {
        self.scope.to_search_scope(&self.plan.files, self.options)
    }

    /// Resolves the edited scope, including the changes staged so far.
    pub(super) fn resolve_scope(&self) -> Resolution {
        Resolution::load(&self.plan.files, self.options, self.search_scope())
    }

    /// Parses the file, including the changes staged so far. Returns `None` if it does not exist,
    /// and an error if it cannot be read or parsed.
    pub(super) fn read_root(&self) -> Result<Option<Node>> {
        self.plan.read_json(&self.path, PlaceholderSyntax::Config)
    }

    /// Fails with the file's read and syntax errors from `diagnostics` if it cannot be parsed.
    pub(super) fn ensure_parsable(&self, diagnostics: &[Diagnostic]) -> Result<()> {
        if self.read_root().is_ok() {
            return Ok(());
        }
        let parse_errors: Vec<_> = diagnostics
            .iter()
            .filter(|diagnostic| self.is_in_file(diagnostic))
            .filter(|diagnostic| {
                [&codes::SYNTAX_ERROR, &codes::UNREADABLE_FILE].contains(&diagnostic.check)
            })
            .cloned()
            .collect();
        if parse_errors.is_empty() {
            Ok(())
        } else {
            Err(Error::blocked_write(parse_errors))
        }
    }

    /// Whether omos manages the user's output.
    pub(super) fn is_user_output_managed(&self) -> bool {
        Scope::User.is_managed(&self.plan.files, self.options)
    }

    /// Stages `name` as the value of the top-level `key`, or the removal of `key` for `None`.
    pub(super) fn stage_selection(&mut self, key: &str, name: Option<&str>) -> Result<()> {
        self.prepare_local_layer()?;
        self.plan.edit_config(self.kind, &self.path, |root| {
            if let Some(name) = name {
                root.set_or_prepend(key, Node::built_in(name));
            } else {
                root.remove(key);
            }
            Ok(())
        })
    }

    /// Regenerates the outputs after [`Self::stage_selection`], and resolves the working directory.
    /// Fails if an output cannot be regenerated, since it would keep the previous selection.
    pub(super) fn finish_switch(&mut self, create_policy: CreatePolicy) -> Result<SwitchState> {
        let refreshed = self.refresh_affected_outputs(create_policy)?;
        if refreshed.is_blocked {
            return Err(Error::blocked_write(refreshed.diagnostics));
        }
        Ok(SwitchState {
            resolution: Resolution::load_for_cwd(&self.plan.files, self.options),
            diagnostics: refreshed.diagnostics,
        })
    }

    /// Stages `change`, which modifies the value at `key`, and regenerates the managed outputs.
    ///
    /// Fails if the change introduces an error, or if the file has blocking errors and the change
    /// fixes none of them.
    pub(super) fn stage_change(
        mut self,
        key: &KeyPath,
        title: String,
        change: impl FnOnce(&mut Node) -> Result<()>,
    ) -> Result<EditOutcome> {
        self.prepare_local_layer()?;
        self.plan.ignore_dangling_symlink(&self.path);
        let before = self.resolve_scope().diagnostics;
        self.ensure_parsable(&before)?;

        let old_root = self.read_root().ok().flatten();
        self.plan.edit_config(self.kind, &self.path, change)?;
        let after = self.resolve_scope();

        let mut diagnostics = self.find_new_diagnostics(key, &before, &after.diagnostics);
        diagnostics.extend(self.check_added_value(key, old_root.as_ref(), &after));
        // A value that the installed release discards would have no effect.
        let rejects_retired_keys = matches!(after.loader(), Loader::Plugin(_))
            && self
                .read_root()?
                .is_some_and(|root| root.get_path(key).is_some());
        let errors: Vec<_> = diagnostics
            .extract_if(.., |diagnostic| {
                diagnostic.is_error()
                    || diagnostic.check == &codes::COERCED_VALUE
                    || (rejects_retired_keys && diagnostic.check == &codes::RETIRED_KEY)
            })
            .collect();
        if !errors.is_empty() {
            let error =
                Error::user("nothing was written: the edit would introduce the problems above");
            return Err(error.with_diagnostics(errors));
        }

        let blocker_count = self.count_blocking_keys(&after.diagnostics);
        if blocker_count > 0 && blocker_count >= self.count_blocking_keys(&before) {
            return Err(Error::blocked_write(after.diagnostics));
        }

        self.finish_edit(title, diagnostics)
    }

    /// Stages `text` as the whole file, unless it is `None`, and regenerates the managed outputs.
    ///
    /// Fails if the file has an error that blocks writes, or if `text` introduces an error.
    pub(super) fn stage_text(mut self, text: Option<String>, title: String) -> Result<EditOutcome> {
        let before = self.resolve_scope().diagnostics;
        if let Some(text) = text {
            self.prepare_local_layer()?;
            let is_new = !self.plan.files.exists(&self.path);
            self.plan.write_with_backup(&self.path, text)?;
            self.plan.write_schema(self.kind, &self.path, is_new)?;
        }
        let after = self.resolve_scope();

        let root_key = KeyPath::default();
        let mut diagnostics = after.diagnostics.clone();
        diagnostics.extend(self.check_added_value(&root_key, None, &after));
        let known_messages: HashSet<_> = before.iter().map(|known| &known.message).collect();
        let is_rejected = after.diagnostics.iter().any(|diagnostic| {
            let is_new = !known_messages.contains(&diagnostic.message);
            let is_own_blocker = diagnostic.blocks_writes && self.is_in_file(diagnostic);
            is_own_blocker || (is_new && diagnostic.is_error())
        });
        if is_rejected {
            let error = Error::user("nothing was written: the file would have the errors above");
            return Err(error.with_diagnostics(diagnostics));
        }
        diagnostics.retain(|diagnostic| self.is_in_file(diagnostic));
        self.finish_edit(title, diagnostics)
    }

    /// Regenerates the managed outputs after a valid edit, for which `diagnostics` were found.
    pub(super) fn finish_edit(
        mut self,
        title: String,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Result<EditOutcome> {
        // Only a new output can hold the values of a local layer.
        let create_policy = if self.is_local() && self.is_user_output_managed() {
            CreatePolicy::Configured
        } else {
            CreatePolicy::Managed
        };
        let refreshed = self.refresh_affected_outputs(create_policy)?;
        diagnostics.extend(refreshed.diagnostics.into_iter().filter(|diagnostic| {
            diagnostic.blocks_writes
                || diagnostic.check == &codes::CANNOT_UNSET
                || diagnostic.check == &codes::MODIFIED_OUTPUT
        }));
        Ok(EditOutcome {
            title,
            notes: Vec::new(),
            diagnostics,
            is_refresh_blocked: refreshed.is_blocked,
        })
    }

    /// Regenerates the outputs that depend on the edited file. An edit of a project's file never
    /// creates the user's output.
    fn refresh_affected_outputs(&mut self, create_policy: CreatePolicy) -> Result<RefreshOutcome> {
        let includes_user = self.scope == Scope::User
            || (self.filter != ScopeFilter::Project && self.is_user_output_managed());
        let outputs = RefreshOptions {
            includes_user,
            includes_current_projects: self.filter != ScopeFilter::User,
            ..RefreshOptions::for_all_scopes(create_policy)
        };
        let mut refreshed = refresh_generated_files(self.plan, self.options, outputs)?;
        if let Some(project) = self.scope.project()
            && !refreshed.is_blocked
        {
            refresh_nested_shared_outputs(self.plan, self.options, project, &mut refreshed)?;
        }
        // Where no output can hold a local layer, only a bridge that OpenCode loads applies it.
        if self.is_local() && !refreshed.is_blocked {
            let drift = describe_drift(&self.plan.files, self.options, &self.resolve_scope());
            self.plan.notes.extend(drift);
        }
        Ok(refreshed)
    }

    /// Returns the diagnostics in `after` that concern `key`, or that are not in `before`.
    fn find_new_diagnostics(
        &self,
        key: &KeyPath,
        before: &[Diagnostic],
        after: &[Diagnostic],
    ) -> Vec<Diagnostic> {
        let known_messages: HashSet<_> = before.iter().map(|known| &known.message).collect();
        // Fixing a skipped file reveals its other errors, which the edit did not cause.
        let was_valid = !before.iter().any(|known| known.blocks_writes);
        after
            .iter()
            .filter(|diagnostic| {
                self.concerns_key(diagnostic, key)
                    || (was_valid && !known_messages.contains(&diagnostic.message))
            })
            .cloned()
            .collect()
    }

    /// Runs doctor's checks on the outermost value on the path to `key` that `old_root` lacks, or
    /// on the value at `key` if it lacks none.
    fn check_added_value(
        &self,
        key: &KeyPath,
        old_root: Option<&Node>,
        resolution: &Resolution,
    ) -> Vec<Diagnostic> {
        let Ok(Some(new_root)) = self.read_root() else {
            return Vec::new();
        };
        let depth = (1..key.len())
            .find(|depth| {
                old_root
                    .and_then(|root| root.get_path(&key[..*depth]))
                    .is_none()
            })
            .unwrap_or(key.len());
        match new_root.get_path(&key[..depth]) {
            Some(value) => doctor::check_edited_key(&self.plan.files, resolution, value),
            None => Vec::new(),
        }
    }

    /// Counts the diagnostics that block writes and point at a key of the edited file.
    fn count_blocking_keys(&self, diagnostics: &[Diagnostic]) -> usize {
        diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.blocks_writes && diagnostic.key_path.is_some())
            .filter(|diagnostic| self.is_in_file(diagnostic))
            .count()
    }

    /// Whether `diagnostic` points at `key` in the edited file, or at an ancestor or descendant.
    fn concerns_key(&self, diagnostic: &Diagnostic, key: &KeyPath) -> bool {
        let Some(diagnostic_key) = &diagnostic.key_path else {
            return false;
        };
        self.is_in_file(diagnostic)
            && (diagnostic_key.starts_with(key) || key.starts_with(diagnostic_key))
    }

    fn is_in_file(&self, diagnostic: &Diagnostic) -> bool {
        diagnostic.location.path() == Some(&self.path)
    }
}

/// Returns the file of `kind` in `scope`, or the project's local layer if `is_local`.
fn select_path(files: &OverlayFs, kind: FileKind, scope: &Scope, is_local: bool) -> PathBuf {
    match scope.project() {
        Some(project) if is_local => get_local_layer_path(project),
        project => kind.find_file_to_edit(files, project),
    }
}

/// Whether the oh-my-opencode-slim plugin is registered for the working directory.
fn has_plugin(files: &OverlayFs, options: &ResolveOptions) -> bool {
    let search_scope = ScopeFilter::Any.to_search_scope(files, options.version);
    let host = Host::load(files, options.version, &search_scope);
    host.find_slim_plugin().is_some()
}
