//! Lists the files that the guard protects but cannot recognize by name.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::audit;
use crate::bridge;
use crate::config::{FileKind, Settings};
use crate::env::{Env, canonicalize, canonicalize_or_keep};
use crate::host::CONFIG_FILE_NAMES;
use crate::marketplace;

/// Returns the files through which an agent could disable the guard or its profile, alter the
/// audit log, or replace a marketplace package.
pub(super) fn list_protected_files(env: &Env, settings: &Settings) -> Vec<PathBuf> {
    let mut paths = IndexSet::new();
    for directory in env.config_dirs() {
        paths.extend(
            FileKind::Settings
                .file_names()
                .map(|name| directory.join(name)),
        );
        paths.insert(directory.join(bridge::SCRIPT_PATH));
        paths.insert(directory.join(bridge::TUI_SCRIPT_PATH));
    }
    for project in env.cwd.ancestors() {
        let script_path = project.join(".opencode").join(bridge::SCRIPT_PATH);
        if script_path.exists() {
            paths.insert(script_path);
        }
    }
    paths.extend(settings.layers.iter().map(|layer| layer.path.clone()));
    for profile in &settings.profiles {
        if let Some(span) = profile.definition.span() {
            paths.insert(span.path().to_owned());
        }
    }
    paths.insert(bridge::get_binary_record_path(env));
    paths.insert(audit::get_log_path(env));
    paths.insert(marketplace::get_lock_path(env));

    // A dotfiles checkout contains the same files under other paths.
    let targets: Vec<_> = paths
        .iter()
        .filter_map(|path| canonicalize(path).ok())
        .collect();
    paths.extend(targets);
    paths.into_iter().collect()
}

/// Returns the canonical paths of `OPENCODE_CONFIG` and of the config files that are symlinks. In a
/// dotfiles checkout they can have any name.
pub(super) fn list_config_targets(env: &Env) -> Vec<PathBuf> {
    let mut directories = env.config_dirs();
    for project in env.cwd.ancestors() {
        directories.push(project.to_owned());
        let config_directory = project.join(".opencode");
        if config_directory.is_dir() {
            directories.push(config_directory);
        }
    }

    let mut targets = Vec::new();
    if let Some(path) = env.non_empty_var("OPENCODE_CONFIG") {
        targets.push(canonicalize_or_keep(&env.to_absolute_path(path)));
    }
    for directory in directories {
        for name in CONFIG_FILE_NAMES
            .iter()
            .copied()
            .chain(FileKind::Plugin.file_names())
        {
            let path = directory.join(name);
            if path.is_symlink() {
                targets.push(canonicalize_or_keep(&path));
            }
        }
    }
    targets
}
