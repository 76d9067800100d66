//! Determines whether OpenCode loads the bridge in the working directory.

use std::ffi::OsString;
use std::path::PathBuf;

use super::install::{self, Status};
use crate::env::Env;
use crate::fs::OverlayFs;
use crate::host::{Host, PolicyAction, SearchScope, Version};
use crate::syntax::Origin;

const PLUGIN_ID: &str = "omos";
const PURE_VARIABLE: &str = "OPENCODE_PURE";

/// Why OpenCode does not load the bridge.
pub(crate) enum LoadFailure {
    NotInstalled,
    /// The file is not the script that omos wrote, so it may not enforce anything.
    Edited,
    /// A `plugins` entry removes it on v2.
    Removed(Origin),
    /// A `plugin.use` policy denies it on v2.
    Denied(Origin),
    /// `OPENCODE_PURE` disables every plugin on v1.
    PureVariable,
    /// `--pure` disables every plugin on v1.
    PureFlag,
}

/// Checks that `version` finds an unmodified bridge, the user's or a project's, and that no setting
/// disables it.
pub(crate) fn check_loading(files: &OverlayFs, version: Version) -> Result<(), LoadFailure> {
    let search_scope = SearchScope::from_dir(&files.env, version, &files.env.cwd);
    let script_paths = find_installed_scripts(files, &search_scope)?;

    if version.has_pure_mode() && is_pure_variable_set(&files.env) {
        return Err(LoadFailure::PureVariable);
    }
    if version.has_policies() {
        check_plugin_settings(&Host::load(files, version, &search_scope), &script_paths)?;
    }
    Ok(())
}

/// Returns the paths of the unmodified scripts in `search_scope`. Fails if there is none.
fn find_installed_scripts(
    files: &OverlayFs,
    search_scope: &SearchScope,
) -> Result<Vec<PathBuf>, LoadFailure> {
    let mut script_paths = Vec::new();
    let mut failure = LoadFailure::NotInstalled;
    for scope in &install::list_scopes(files, search_scope) {
        match install::read_status(files, scope) {
            Status::Current | Status::Outdated => {
                script_paths.push(install::get_script_path(files, scope))
            }
            Status::Edited => failure = LoadFailure::Edited,
            Status::Missing | Status::Declined => {}
        }
    }

    if script_paths.is_empty() {
        return Err(failure);
    }
    Ok(script_paths)
}

fn is_pure_variable_set(env: &Env) -> bool {
    env.is_flag_enabled(PURE_VARIABLE) || matches!(env.var(PURE_VARIABLE), Some("yes" | "y" | "on"))
}

/// Fails if a `plugins` entry removes the bridge, or if policies deny all of `script_paths`.
fn check_plugin_settings(host: &Host, script_paths: &[PathBuf]) -> Result<(), LoadFailure> {
    if let Some(entry) = host.find_plugin_removal(PLUGIN_ID) {
        return Err(LoadFailure::Removed(entry.origin.clone()));
    }

    let policies = host.collect_policies();
    let denials: Option<Vec<_>> = script_paths
        .iter()
        .map(|path| policies.find_denial(PolicyAction::Plugin, &path.to_string_lossy()))
        .collect();
    match denials.as_deref() {
        Some([statement, ..]) => Err(LoadFailure::Denied(statement.origin.clone())),
        _ => Ok(()),
    }
}

/// Returns the first of `flags` that `arguments` has, alone or as `--flag=value`.
pub(crate) fn find_flag<'a>(arguments: &[OsString], flags: &[&'a str]) -> Option<&'a str> {
    flags.iter().copied().find(|flag| {
        arguments
            .iter()
            .any(|argument| argument.to_string_lossy().split('=').next() == Some(flag))
    })
}

impl LoadFailure {
    /// Checks that OpenCode's command-line `arguments` leave plugins enabled.
    pub(crate) fn check_arguments(version: Version, arguments: &[OsString]) -> Result<(), Self> {
        if version.has_pure_mode() && find_flag(arguments, &["--pure"]).is_some() {
            return Err(Self::PureFlag);
        }
        Ok(())
    }

    /// The location of the setting that disables the bridge, if a setting does.
    pub(crate) fn origin(&self) -> Option<Origin> {
        match self {
            Self::Removed(origin) | Self::Denied(origin) => Some(origin.clone()),
            Self::PureVariable => Some(Origin::Variable(PURE_VARIABLE)),
            Self::NotInstalled | Self::Edited | Self::PureFlag => None,
        }
    }

    /// Names the kind of setting that prevents loading, as a noun phrase.
    pub(crate) fn describe_setting(&self) -> &'static str {
        match self {
            Self::NotInstalled => "a missing file",
            Self::Edited => "an edited file",
            Self::Removed(_) => "a `plugins` entry",
            Self::Denied(_) => "a `plugin.use` policy",
            Self::PureVariable => "`OPENCODE_PURE`",
            Self::PureFlag => "`--pure`",
        }
    }

    /// Returns a clause that states the failure, with the setting's location if it has one.
    pub(crate) fn describe(&self, env: &Env) -> String {
        match self {
            Self::NotInstalled => "the bridge is not installed".to_owned(),
            Self::Edited => "the bridge was edited".to_owned(),
            Self::Removed(origin) | Self::Denied(origin) => {
                format!(
                    "{} at {} keeps OpenCode from loading the bridge",
                    self.describe_setting(),
                    origin.format_location(env)
                )
            }
            Self::PureVariable | Self::PureFlag => {
                format!(
                    "{} keeps OpenCode from loading the bridge",
                    self.describe_setting()
                )
            }
        }
    }

    /// What the user can do to make OpenCode load the bridge.
    pub(crate) fn help(&self) -> &'static str {
        match self {
            Self::NotInstalled => "run `omos install --only bridge`",
            Self::Edited => "run `omos install --only bridge --force`",
            Self::Removed(_) => "remove that entry, or add \"omos\" after it",
            Self::Denied(_) => {
                "add a statement after it that allows `plugin.use` for \"*/plugins/omos.js\""
            }
            Self::PureVariable => "unset that variable",
            Self::PureFlag => "remove that flag",
        }
    }
}
