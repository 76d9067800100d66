//! Distinguishes the user's own files from a project's, which may name commands only if trusted.

use std::path::Path;

use crate::env::Env;
use crate::resolve::Resolution;

/// Whether the config files in `directory` belong to a project and not to the user.
///
/// v2 also searches the home directory and its ancestors, whose files are the user's own.
pub(super) fn is_project_directory(env: &Env, directory: &Path) -> bool {
    !env.home.starts_with(directory)
}

/// Whether `directory` is a project that the user's `trust` list does not cover.
pub(super) fn is_untrusted_project(env: &Env, resolution: &Resolution, directory: &Path) -> bool {
    is_project_directory(env, directory) && !resolution.settings.is_trusted_project(env, directory)
}

/// Returns the hint that tells the user how to let `project` run commands.
pub(crate) fn format_trust_hint(env: &Env, project: &Path) -> String {
    format!(
        "add {:?} to the `trust` list in your own omos.jsonc",
        env.display_path(project)
    )
}
