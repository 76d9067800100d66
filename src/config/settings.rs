//! Loads and merges the layers of `omos.jsonc`. A project can add restrictions but not remove them.

use std::path::Path;

use super::merge::merge_objects;
use super::model::SettingsValues;
use super::profile::{Profile, load_active_profiles};
use super::schema::SETTINGS;
use super::{FileKind, Layer};
use crate::diagnostic::{Diagnostic, codes};
use crate::env::{Env, canonicalize_or_keep};
use crate::fs::OverlayFs;
use crate::host::{SearchScope, Version};
use crate::syntax::{KeyPath, Node, Value};

/// The prefix of the keys `profile` and `profiles`, and of most of their misspellings.
const PROFILE_KEY_PREFIX: &str = "prof";

/// All layers of `omos.jsonc`, merged.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The files, lowest precedence first, including those that are skipped.
    pub(crate) layers: Vec<Layer>,
    /// What the files set, without defaults and without what a project may not set.
    pub(crate) merged: Node,
    /// The merged settings as typed values, with defaults.
    pub(crate) values: SettingsValues,
    /// The active profiles: the user's, then each project's. Each restricts all agents.
    pub(crate) profiles: Vec<Profile>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Settings {
    /// Loads the files in `scope`. `profile_flag` is the value of `--profile`, which replaces the
    /// user's profile.
    pub(crate) fn load(files: &OverlayFs, scope: &SearchScope, profile_flag: Option<&str>) -> Self {
        let mut diagnostics = Vec::new();
        let mut layers = FileKind::Settings.load_layers(files, scope, &mut diagnostics);
        for diagnostic in &mut diagnostics {
            // The value that validation dropped may have been a `deny`.
            diagnostic.blocks_writes |= is_profile_error(diagnostic);
        }

        let mut merged = Node::empty_object();
        for layer in &mut layers {
            let Some(value) = &mut layer.value else {
                continue;
            };
            if layer.project.is_some() {
                diagnostics.extend(remove_user_only_settings(value));
            }
            merge_settings(&mut merged, value.clone());
        }

        let profiles = load_active_profiles(files, scope, &layers, profile_flag, &mut diagnostics);
        Self {
            layers,
            values: SettingsValues::new(&merged),
            merged,
            profiles,
            diagnostics,
        }
    }

    /// Returns the OpenCode version that `host` sets in the user's `omos.jsonc`.
    pub(crate) fn read_host_version(files: &OverlayFs) -> Option<Version> {
        let layers = FileKind::Settings.load_layers(files, &SearchScope::USER, &mut Vec::new());
        layers
            .iter()
            .find_map(|layer| Version::parse(layer.value.as_ref()?.get_str("host")?))
    }

    /// Whether the directory `project` is in one of the user's `trust` directories, so that its
    /// config may specify commands to run.
    pub(crate) fn is_trusted_project(&self, env: &Env, project: &Path) -> bool {
        let project = canonicalize_or_keep(project);
        self.values.trusted_directories.iter().any(|directory| {
            let directory = env.expand_path(directory, &env.config_dir());
            project.starts_with(canonicalize_or_keep(&directory))
        })
    }

    /// Returns the merged settings with the default of every unset option.
    pub(crate) fn to_node_with_defaults(&self) -> Node {
        let mut root = self.merged.clone();
        SETTINGS.fill_defaults(&mut root, &|_, _| true);
        root
    }
}

/// Whether `diagnostic` is an error in the selection or the definition of a profile.
fn is_profile_error(diagnostic: &Diagnostic) -> bool {
    let top_level_key = diagnostic.key_path.as_ref().and_then(|path| path.first());
    diagnostic.is_error() && top_level_key.is_some_and(|key| key.starts_with(PROFILE_KEY_PREFIX))
}

/// Merges the object `higher` into `lower`. Lists are concatenated, so that no layer removes the
/// `deny` patterns of another.
fn merge_settings(lower: &mut Node, higher: Node) {
    merge_objects(lower, higher, |_, lower, higher| {
        match (&mut lower.value, &higher.value) {
            (Value::Array(lower_items), Value::Array(higher_items)) => {
                lower_items.extend_from_slice(higher_items);
            }
            (Value::Object(_), Value::Object(_)) => merge_settings(lower, higher),
            _ => lower.override_with(higher),
        }
    });
}

/// Removes the settings that a project may not set from `project_root`, and returns a diagnostic
/// for each.
fn remove_user_only_settings(project_root: &mut Node) -> Vec<Diagnostic> {
    let mut paths = Vec::new();
    project_root.walk(&mut |path, node| {
        if is_user_only_setting(path, node) {
            paths.push(path.clone());
        }
    });

    let mut diagnostics = Vec::new();
    for path in paths {
        let Some(removed) = project_root.remove_path(&path) else {
            continue;
        };
        let message = format!(
            "a project cannot set `{path}` this way: it can tighten your settings, never \
             loosen them"
        );
        let diagnostic = codes::IGNORED_SETTING
            .report_at(removed.key_origin(), message)
            .with_key_path(&path)
            .with_consequence("this setting is ignored")
            .with_help("set it in your own omos.jsonc");
        diagnostics.push(diagnostic);
    }
    diagnostics
}

/// Whether `value` at `path` could remove a restriction, so that only the user's file may set it.
fn is_user_only_setting(path: &KeyPath, value: &Node) -> bool {
    let keys: Vec<_> = path.iter().map(String::as_str).collect();
    match keys[..] {
        ["host" | "trust"] | ["guard", "classifier"] => true,
        ["guard", "enabled" | "redact"] => value.as_bool() == Some(false),
        ["guard", "autoAllow"] => value.as_bool() == Some(true),
        ["guard", _, "allow"] => !value.items().is_empty(),
        ["agents", _, "safe_commands"] => value.as_str() != Some("none"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::config::testing::load_settings;

    #[test]
    fn deny_lists_are_concatenated() {
        let settings = load_settings(
            json!({"guard": {"commands": {"deny": ["user *"]}}}),
            json!({"guard": {"commands": {"deny": ["project *"]}}}),
        );

        assert_eq!(settings.values.guard.commands.deny, ["user *", "project *"]);
    }

    #[test]
    fn project_cannot_remove_restrictions() {
        let guard = json!({"enabled": false, "autoAllow": true, "urls": {"allow": ["*"]}});
        let settings = load_settings(json!({}), json!({"guard": guard, "trust": ["."]}));

        assert_eq!(settings.merged.to_json(), json!({"guard": {"urls": {}}}));
        assert_eq!(settings.diagnostics.len(), 4);
    }
}
