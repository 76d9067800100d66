//! Loads the guard's settings for classifying a shell line from the command line.

use crate::config::Settings;
use crate::env::Env;
use crate::fs::OverlayFs;
use crate::host::{SearchScope, Version};

/// Loads the settings that apply in the working directory.
///
/// Detecting the installed OpenCode would cost more than the classification, so `version` defaults
/// to v2, which searches every directory that v1 does.
pub(crate) fn load_guard_settings(env: &Env, version: Option<Version>) -> Settings {
    let search_scope = SearchScope::from_dir(env, version.unwrap_or(Version::V2), &env.cwd);
    Settings::load(&OverlayFs::new(env), &search_scope, None)
}
