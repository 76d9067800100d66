//! Collects the profiles that are built in, in `profiles/NAME.json`, or in `omos.jsonc`.

use std::path::PathBuf;

use crate::config::Layer;
use crate::config::schema::{InvalidValuePolicy, PROFILE, PROFILE_FILE};
use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::plugin::Loader;
use crate::syntax::{Node, Object, Origin};

/// The reserved name that selects no profile.
pub(crate) const NO_PROFILE: &str = "none";

const BUILT_IN_PROFILES_JSON: &str = include_str!("../../assets/profiles.json");

/// Returns the definitions of the built-in profiles by name.
pub(super) fn parse_built_in_profiles() -> Object {
    let json: serde_json::Value = serde_json::from_str(BUILT_IN_PROFILES_JSON).unwrap_or_default();
    let mut profiles = Node::built_in(json);
    set_built_in_origin(&mut profiles);
    profiles.into_object()
}

/// Sets the origin of `node` and of every value in it.
fn set_built_in_origin(node: &mut Node) {
    node.origin = Origin::BuiltIn("built in");
    if let Some(object) = node.as_object_mut() {
        for child in object.values_mut() {
            set_built_in_origin(child);
        }
    }
}

/// Whether `name` is a built-in profile or [`NO_PROFILE`].
pub(crate) fn is_built_in(name: &str) -> bool {
    name == NO_PROFILE || parse_built_in_profiles().contains_key(name)
}

/// Returns the `profiles/NAME.json` files in `scope` as `(name, path)`, lowest precedence first.
pub(crate) fn find_profile_files(files: &OverlayFs, scope: &SearchScope) -> Vec<(String, PathBuf)> {
    let mut config_dirs = Vec::new();
    if scope.includes_user {
        config_dirs.push(files.env.config_dir());
    }
    for project in scope.filter_configured_projects(files).project_dirs {
        config_dirs.push(project.join(".opencode"));
    }

    let mut paths = Vec::new();
    for config_dir in config_dirs {
        for entry in files.list_directory(&config_dir.join("profiles")).iter() {
            if let Some(name) = entry.name().strip_suffix(".json") {
                paths.push((name.to_owned(), entry.path.clone()));
            }
        }
    }
    paths
}

/// Reads the profile file at `path` into the form that a profile has in `omos.jsonc`. Returns
/// `None` if the file is invalid, and appends its problems to `diagnostics`.
pub(crate) fn read_profile_file(
    files: &OverlayFs,
    path: PathBuf,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Node> {
    let layer = Layer::load(
        files,
        path,
        &PROFILE_FILE,
        InvalidValuePolicy::SkipFile,
        Loader::Native,
        diagnostics,
    );
    let mut definition = layer.value?;

    if let Some(permission) = definition.remove_path(&["opencode", "permission"]) {
        definition.insert("permission", permission);
    }
    definition
        .as_object_mut()?
        .retain(|key, _| PROFILE.find_field(key).is_some());
    Some(definition)
}

/// Returns the definition of every selectable profile by name: the built-in ones, the valid profile
/// files in `scope`, and those in `layers` of `omos.jsonc`. Only `layers` can redefine a built-in
/// profile.
pub(crate) fn load_definitions(files: &OverlayFs, scope: &SearchScope, layers: &[Layer]) -> Object {
    let built_in_profiles = parse_built_in_profiles();
    let mut profiles = built_in_profiles.clone();

    for (name, path) in find_profile_files(files, scope) {
        if !built_in_profiles.contains_key(&name)
            && let Some(definition) = read_profile_file(files, path, &mut Vec::new())
        {
            profiles.insert(name, definition);
        }
    }
    for section in layers
        .iter()
        .filter_map(|layer| layer.value.as_ref()?.get("profiles"))
    {
        for (name, definition) in section.entries() {
            profiles.insert(name.to_owned(), definition.clone());
        }
    }

    profiles.shift_remove(NO_PROFILE);
    profiles
}
