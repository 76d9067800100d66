//! The destination of an install: a config directory, its `opencode.json` and their lock file.

use std::path::{Component, Path, PathBuf};

use super::paths::{format_dot_relative, format_home_relative};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::output::{CreatePolicy, RefreshOptions, Scope};
use crate::resolve::{Resolution, ResolveOptions, get_project_output_paths, get_user_output_path};
use crate::store::lockfile::{self, PackRecord, matches_recorded_text};
use crate::store::{FileState, Lockfile, Plan};
use crate::text::hash_bytes;

#[derive(Clone, Debug)]
pub(crate) struct InstallTarget {
    pub(crate) scope: Scope,
    /// The user's config directory, or a project's `.opencode`.
    pub(crate) config_directory: PathBuf,
    /// The `opencode.json` that a pack's config is merged into.
    pub(crate) output_path: PathBuf,
}

impl InstallTarget {
    pub(crate) fn new(files: &OverlayFs, scope: Scope) -> Self {
        match scope.project() {
            None => Self {
                config_directory: files.env.config_dir(),
                output_path: get_user_output_path(files),
                scope,
            },
            Some(project) => Self {
                config_directory: project.join(".opencode"),
                output_path: get_project_output_paths(project)[0].clone(),
                scope,
            },
        }
    }

    pub(super) fn is_project(&self) -> bool {
        self.scope.project().is_some()
    }

    /// Returns the directory that paths in `opencode.json` and the lock file are relative to.
    pub(super) fn base_directory(&self) -> &Path {
        self.scope.project().unwrap_or(&self.config_directory)
    }

    /// Joins `relative_path`, which is separated by `/`, to the config directory.
    pub(super) fn resolve_path(&self, relative_path: &str) -> PathBuf {
        let mut path = self.config_directory.clone();
        path.extend(relative_path.split('/'));
        path
    }

    /// Resolves the config that applies in the target's scope.
    pub(super) fn load_resolution(
        &self,
        files: &OverlayFs,
        options: &ResolveOptions,
    ) -> Resolution {
        Resolution::load(files, options, self.scope.to_search_scope(files, options))
    }

    /// Reads the target's lock file. Fails if it is invalid, or if a pack name or file path in it
    /// leaves the config directory: a lock file can come with a cloned project.
    pub(crate) fn read_lockfile(&self, files: &OverlayFs) -> Result<Lockfile> {
        let lockfile = Lockfile::read(files, &self.output_path)
            .map_err(|diagnostic| Error::blocked_write([*diagnostic]))?;
        for (pack_name, record) in &lockfile.packs {
            let mut paths = record
                .managed_entries
                .files
                .keys()
                .chain(record.displaced_files.keys())
                .chain([pack_name]);
            if let Some(path) = paths.find(|path| !path.split('/').all(is_normal_component)) {
                let message = format!(
                    "{} names `{path}`, which is outside the config directory",
                    lockfile::FILE_NAME
                );
                return Err(Error::user(message)
                    .with_hint("restore the file from version control, or delete that entry"));
            }
        }
        Ok(lockfile)
    }

    /// Returns the lock file's record of `pack_name`, or `None` if that pack is not installed.
    pub(super) fn read_record(
        &self,
        files: &OverlayFs,
        pack_name: &str,
    ) -> Result<Option<PackRecord>> {
        Ok(self.read_lockfile(files)?.packs.remove(pack_name))
    }

    /// Adds or replaces the lock file's record of `pack_name`.
    pub(super) fn write_record(
        &self,
        plan: &mut Plan,
        pack_name: &str,
        record: PackRecord,
    ) -> Result<()> {
        let mut lockfile = self.read_lockfile(&plan.files)?;
        lockfile.packs.insert(pack_name.to_owned(), record);
        plan.write_lockfile(&self.output_path, &lockfile)
    }

    /// Removes the lock file's record of `pack_name`.
    pub(super) fn remove_record(&self, plan: &mut Plan, pack_name: &str) -> Result<()> {
        let mut lockfile = self.read_lockfile(&plan.files)?;
        lockfile.packs.remove(pack_name);
        plan.write_lockfile(&self.output_path, &lockfile)
    }

    /// Returns the directory for the data of `pack_name` that must stay on this machine: backups
    /// and `--set` values.
    pub(super) fn get_state_directory(&self, env: &Env, pack_name: &str) -> PathBuf {
        get_pack_state_root(env)
            .join(hash_bytes(
                self.config_directory.as_os_str().as_encoded_bytes(),
            ))
            .join(pack_name)
    }

    /// Returns the generated outputs that a change to this target affects.
    pub(super) fn select_affected_outputs(&self, create_policy: CreatePolicy) -> RefreshOptions {
        RefreshOptions {
            includes_user: !self.is_project(),
            includes_other_projects: !self.is_project(),
            includes_current_projects: self.is_project(),
            ..RefreshOptions::for_all_scopes(create_policy)
        }
    }

    /// Formats `source`, a pack's source as the lock file records it, for messages.
    pub(crate) fn display_source(&self, env: &Env, source: &str) -> String {
        if source.starts_with('.') {
            env.display_path(&env.expand_path(source, self.base_directory()))
        } else {
            source.to_owned()
        }
    }

    /// Returns the hash that the lock file records for `state`, or `None` for an absent file. A
    /// symlink is hashed by its portable target, so that the hash is the same on every machine.
    pub(super) fn hash_state(&self, env: &Env, state: &FileState) -> Option<String> {
        match state {
            FileState::Symlink(symlink_target) => {
                FileState::Symlink(self.format_portable_path(env, symlink_target).into())
                    .compute_hash()
            }
            _ => state.compute_hash(),
        }
    }

    /// Whether `state` is what omos wrote when it recorded `recorded_hash`.
    pub(super) fn matches_hash(&self, env: &Env, state: &FileState, recorded_hash: &str) -> bool {
        if self.hash_state(env, state).as_deref() == Some(recorded_hash) {
            return true;
        }
        state.content().is_some_and(|content| {
            matches_recorded_text(
                &String::from_utf8_lossy(&content.read_or_empty()),
                recorded_hash,
            )
        })
    }

    /// Whether the file at `path` will be what omos wrote when it recorded `recorded_hash`.
    pub(super) fn is_unmodified(&self, plan: &Plan, path: &Path, recorded_hash: &str) -> bool {
        plan.read_state(path)
            .is_ok_and(|state| self.matches_hash(&plan.files.env, &state, recorded_hash))
    }

    /// Formats `path` so that it is valid on another machine: relative to the project if it is in
    /// the project, else to the home directory if it is in that, else to the base directory.
    pub(super) fn format_portable_path(&self, env: &Env, path: &Path) -> String {
        let is_in_project = self
            .scope
            .project()
            .is_some_and(|project| path.starts_with(project));
        if !is_in_project && let Some(home_relative_path) = format_home_relative(env, path) {
            return home_relative_path;
        }
        format_dot_relative(path, self.base_directory())
            .unwrap_or_else(|| path.display().to_string())
    }
}

/// Returns the directory that has a subdirectory of pack state for each config directory.
pub(super) fn get_pack_state_root(env: &Env) -> PathBuf {
    env.state_dir().join("packs")
}

/// Whether `name` is exactly one path component, and not `.`, `..`, a root or a drive.
fn is_normal_component(name: &str) -> bool {
    let mut components = Path::new(name).components();
    matches!(components.next(), Some(Component::Normal(_))) && components.next().is_none()
}
