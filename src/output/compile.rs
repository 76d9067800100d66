//! Compiles the output of one scope, without writing it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracing::debug;

use super::modified::ModifiedFields;
use super::options::CompileOptions;
use super::personal::PersonalOutputPlanner;
use super::placement::{check_personal_output, is_replaced_by_commit};
use super::render::{Output, render_output, render_without_team};
use super::scope::Scope;
use super::secrets::{check_exposed_secrets, ensure_sources_committable};
use super::takeover::take_ownership;
use crate::config::Layer;
use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::Version;
use crate::host::document::read_root_or_empty;
use crate::resolve::{
    Mode, Resolution, ResolveOptions, build_managed_document, build_shared_document,
    load_or_recover_lockfile, restrict_to_repository,
};
use crate::store::Lockfile;
use crate::store::lockfile::BridgeRecord;
use crate::syntax::{KeyPath, Node};

#[derive(Debug, Default)]
pub(super) struct CompileOutcome {
    /// The files to write: none if nothing may or must be written, and two if the output moves.
    pub(super) outputs: Vec<Output>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Whether one of `diagnostics` prevents writing.
    pub(super) is_blocked: bool,
    /// Whether nothing is generated because the plugin is registered.
    pub(super) has_plugin: bool,
    /// The resolution that was compiled, unless `is_blocked`.
    pub(super) resolution: Option<Resolution>,
}

impl CompileOutcome {
    fn new_blocked(diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            diagnostics,
            is_blocked: true,
            ..Self::default()
        }
    }
}

/// Computes the output of `scope` for `version`. It ignores choices for one run, such as
/// `--preset`.
pub(super) fn compile_scope(
    files: &OverlayFs,
    version: Version,
    scope: &Scope,
    options: CompileOptions,
) -> CompileOutcome {
    Compiler::new(files, version, scope, options)
        .and_then(|compiler| compiler.compile_outputs())
        .unwrap_or_else(|diagnostic| CompileOutcome::new_blocked(vec![*diagnostic]))
}

struct Compiler<'a> {
    files: &'a OverlayFs,
    scope: &'a Scope,
    options: CompileOptions,
    resolve_options: ResolveOptions,
    /// The path and the lock file of the output that the scope already has.
    existing_output: Option<(PathBuf, Lockfile)>,
    /// The modified fields of `existing_output`.
    modified_fields: ModifiedFields,
    is_shared: bool,
}

/// A generated document and the path to write it to.
struct TargetDocument {
    path: PathBuf,
    document: Node,
}

impl<'a> Compiler<'a> {
    fn new(
        files: &'a OverlayFs,
        version: Version,
        scope: &'a Scope,
        options: CompileOptions,
    ) -> Result<Self, Box<Diagnostic>> {
        let resolve_options = ResolveOptions::new(version);
        let mut existing_output = if options.is_local {
            scope.find_local_output(files, &resolve_options)?
        } else {
            scope.find_managed_output(files, &resolve_options)?
        };
        if let Some((path, lockfile)) = &mut existing_output
            && scope.project().is_some()
            && is_replaced_by_commit(files, path, lockfile)
        {
            lockfile.team = Some(Arc::default());
        }
        let was_shared = existing_output
            .as_ref()
            .is_some_and(|(_, lockfile)| lockfile.shared);
        let is_shared = scope.project().is_some() && (options.shared || was_shared);
        let modified_fields = existing_output
            .as_ref()
            .map(|(path, lockfile)| ModifiedFields::find(files, path, lockfile))
            .unwrap_or_default();
        Ok(Self {
            files,
            scope,
            options,
            resolve_options,
            existing_output,
            modified_fields,
            is_shared,
        })
    }

    fn compile_outputs(&self) -> Result<CompileOutcome, Box<Diagnostic>> {
        let preferred_path = self.select_preferred_path();
        let mut search_scope = self
            .scope
            .to_search_scope(self.files, &self.resolve_options);
        if self.is_shared {
            search_scope = restrict_to_repository(&search_scope, &preferred_path);
        }

        let mut resolution = Resolution::load(self.files, &self.resolve_options, search_scope);
        if resolution.mode == Mode::Plugin {
            return Ok(CompileOutcome {
                has_plugin: true,
                resolution: Some(resolution),
                ..CompileOutcome::default()
            });
        }
        if self.options.is_local
            && self.existing_output.is_none()
            && !resolution.needs_local_output()
        {
            return Ok(CompileOutcome::default());
        }
        let taken_paths = self.take_forced_fields(&mut resolution, &preferred_path);

        let mut diagnostics = resolution.diagnostics.clone();
        let blockers = resolution.find_write_blockers(&self.files.env);
        if !blockers.is_empty() {
            diagnostics.extend(blockers);
            return Ok(CompileOutcome::new_blocked(diagnostics));
        }
        diagnostics.extend(resolution.find_duplicate_keys());

        let target = self.build_target(&resolution, preferred_path, &mut diagnostics)?;
        debug!(path = %target.path.display(), is_shared = self.is_shared, "compiled output");
        diagnostics.extend(self.report_modified_fields(&resolution, &target.path)?);
        let outputs = self.render_outputs(&target, &taken_paths, &mut diagnostics)?;
        for output in &outputs {
            diagnostics.extend(self.check_against_git(&resolution, output)?);
        }
        Ok(CompileOutcome {
            outputs,
            diagnostics,
            resolution: Some(resolution),
            ..CompileOutcome::default()
        })
    }

    /// With `force`, updates `resolution` as if omos owned the conflicting and modified fields of
    /// `output`, and returns their paths.
    fn take_forced_fields(&self, resolution: &mut Resolution, output: &Path) -> Vec<KeyPath> {
        if !self.options.force {
            return Vec::new();
        }
        let modified_paths = &self.modified_fields.paths;
        take_ownership(
            resolution,
            self.files,
            &self.resolve_options,
            output,
            modified_paths,
        )
    }

    /// Reports the modified fields, unless `force` or `accept` settles them. Fails if the output
    /// moves to `target_path` and would leave one behind.
    fn report_modified_fields(
        &self,
        resolution: &Resolution,
        target_path: &Path,
    ) -> Result<Vec<Diagnostic>, Box<Diagnostic>> {
        let Some((path, _)) = &self.existing_output else {
            return Ok(Vec::new());
        };
        if self.options.force || self.options.accept {
            return Ok(Vec::new());
        }
        let generated = resolution.generated_document();
        let mut diagnostics = self.modified_fields.report(self.files, path, generated);
        if path != target_path && !diagnostics.is_empty() {
            return Err(Box::new(diagnostics.swap_remove(0).mark_blocking()));
        }
        Ok(diagnostics)
    }

    /// Returns a warning about what Git does with `output`. Fails if it would expose a private value.
    fn check_against_git(
        &self,
        resolution: &Resolution,
        output: &Output,
    ) -> Result<Option<Diagnostic>, Box<Diagnostic>> {
        if self.scope.project().is_some() && !self.is_shared {
            let existing_output = self.existing_output.as_ref();
            return Ok(existing_output
                .filter(|(path, _)| *path == output.path && output.lockfile.team.is_some())
                .and_then(|(path, lockfile)| check_personal_output(self.files, path, lockfile)));
        }
        if self.is_shared && !self.options.check_only {
            ensure_sources_committable(self.files, resolution, output)?;
        }
        check_exposed_secrets(self.files, resolution, output)
    }

    fn select_preferred_path(&self) -> PathBuf {
        match (&self.existing_output, self.scope.get_local_output_path()) {
            (_, Some(local_path)) if self.options.is_local => local_path,
            (Some((path, _)), _) if !self.options.shared => path.clone(),
            _ => self.scope.get_default_output_path(self.files),
        }
    }

    /// Builds the scope's document. Only a personal output can move away from `preferred_path`.
    fn build_target(
        &self,
        resolution: &Resolution,
        preferred_path: PathBuf,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<TargetDocument, Box<Diagnostic>> {
        let (path, document) = match self.scope {
            Scope::User => (preferred_path, build_managed_document(resolution)),
            Scope::Project(_) if self.is_shared => {
                (preferred_path, build_shared_document(resolution))
            }
            Scope::Project(_) if self.options.is_local && !resolution.needs_local_output() => {
                (preferred_path, Node::empty_object())
            }
            Scope::Project(project) => {
                let planner = PersonalOutputPlanner {
                    files: self.files,
                    resolution,
                    project,
                    existing_output: self.existing_output.as_ref(),
                    options: self.options,
                };
                let has_local_layer = resolution.config.layers.iter().any(Layer::is_local);
                match planner.plan_output(&preferred_path) {
                    Ok((path, overlay)) => {
                        // The overlay restores the rules that a shared output overrides.
                        diagnostics.retain(|diagnostic| diagnostic.check != &codes::SHARED_ALLOW);
                        diagnostics.extend(overlay.diagnostics);
                        (path, overlay.document)
                    }
                    // The shared output stays usable, and `diagnostics` names the overridden rules.
                    Err(_) if self.options.is_local && !has_local_layer => {
                        (preferred_path, Node::empty_object())
                    }
                    Err(_) if self.options.is_local && self.has_live_team(resolution) => {
                        (preferred_path, Node::empty_object())
                    }
                    Err(diagnostic) => return Err(diagnostic),
                }
            }
        };
        Ok(TargetDocument { path, document })
    }

    /// Whether a bridge is installed that applies `resolution` in memory, without an output.
    fn has_live_team(&self, resolution: &Resolution) -> bool {
        let user_path = Scope::User.get_default_output_path(self.files);
        let mut paths = self
            .scope
            .get_local_output_path()
            .into_iter()
            .chain([user_path]);
        resolution.config.values.live_config_refresh
            && paths.any(|path| {
                let bridge = Lockfile::read(self.files, &path).map(|lockfile| lockfile.bridge);
                matches!(bridge, Ok(Some(BridgeRecord::Written(_))))
            })
    }

    /// Removes the team from the existing output if that is obsolete, and renders `target` unless
    /// it is empty. The user-defined fields at `taken_paths` are overwritten.
    fn render_outputs(
        &self,
        target: &TargetDocument,
        taken_paths: &[KeyPath],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Output>, Box<Diagnostic>> {
        let is_in_place = self
            .existing_output
            .as_ref()
            .is_some_and(|(path, _)| *path == target.path);
        let keeps_records = is_in_place && !self.options.force;
        let is_empty = target.document.is_empty_object()
            && !(keeps_records && self.modified_fields.needs_record());
        let mut outputs = Vec::new();
        if let Some((path, lockfile)) = &self.existing_output
            && (is_empty || !is_in_place)
        {
            let mut lockfile = lockfile.clone();
            Arc::make_mut(lockfile.team.get_or_insert_default())
                .record_fields(&read_root_or_empty(self.files, path), taken_paths);
            outputs.push(render_without_team(self.files, path, lockfile));
        }

        if !is_empty {
            let mut lockfile = load_or_recover_lockfile(
                self.files,
                &self.resolve_options,
                &target.path,
                self.scope.project(),
            )?;
            lockfile.shared = self.is_shared;
            let (mut output, conflicts) = render_output(
                self.files,
                &target.path,
                lockfile,
                &target.document,
                taken_paths,
            )?;
            if keeps_records {
                self.modified_fields
                    .record(&mut output, self.options.accept);
            } else {
                ModifiedFields::default().record(&mut output, false);
            }
            outputs.push(output);
            diagnostics.extend(conflicts);
        }
        Ok(outputs)
    }
}
