//! Determines which profiles are active.

use tracing::debug;

use super::definition::Profile;
use super::discovery::{NO_PROFILE, load_definitions, parse_built_in_profiles};
use crate::config::Layer;
use crate::diagnostic::{Diagnostic, codes, format_suggestion};
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::syntax::jsonc::{self, Region};
use crate::syntax::{Node, Object, Origin};

/// The environment variable that replaces the user's profile for one run.
pub(crate) const PROFILE_VARIABLE: &str = "OMOS_PROFILE";

/// The strictest built-in profile. It replaces an undefined profile or an unreadable selection, so
/// that a typo never removes a restriction.
const FALLBACK_PROFILE: &str = "deny";

/// A profile's name, with the definitions that it can refer to.
///
/// Those exclude the layers above the one that selected it, so that a project cannot redefine the
/// profile of the user or of an outer project.
struct Selection {
    /// A string whose origin is the setting, variable or flag that selected the profile.
    name: Node,
    definitions: Object,
    is_user_default: bool,
}

/// Returns the user's profile followed by each project's, as `layers` of `omos.jsonc` select them.
///
/// `profile_flag`, or else [`PROFILE_VARIABLE`], replaces the user's selection. An undefined
/// profile is reported in `diagnostics`.
pub(crate) fn load_active_profiles(
    files: &OverlayFs,
    scope: &SearchScope,
    layers: &[Layer],
    profile_flag: Option<&str>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Profile> {
    let mut selections = list_user_selections(files, scope, layers, profile_flag);
    selections.extend(list_project_selections(files, scope, layers));

    selections
        .into_iter()
        .filter_map(|selection| resolve_selection(files, selection, diagnostics))
        .collect()
}

/// Returns the selection of `profile_flag`, or else of [`PROFILE_VARIABLE`], or else of the user's
/// layers.
fn list_user_selections(
    files: &OverlayFs,
    scope: &SearchScope,
    layers: &[Layer],
    profile_flag: Option<&str>,
) -> Vec<Selection> {
    let user_layer_count = layers.partition_point(|layer| layer.project.is_none());
    let user_layers = &layers[..user_layer_count];

    let Some(name) = find_transient_name(files, scope, profile_flag) else {
        return user_layers
            .iter()
            .filter_map(|layer| read_selected_name(files, layer))
            .map(|name| Selection {
                name,
                definitions: load_definitions(files, &SearchScope::USER, user_layers),
                is_user_default: true,
            })
            .collect();
    };

    // A project's definition applies only if the user has none of that name.
    let mut visible_definitions = load_definitions(files, &SearchScope::USER, user_layers);
    if !visible_definitions.contains_key(name.as_str().unwrap_or_default()) {
        visible_definitions = load_definitions(files, scope, layers);
    }
    vec![Selection {
        name,
        definitions: visible_definitions,
        is_user_default: false,
    }]
}

/// Returns the profile name that `profile_flag`, or else [`PROFILE_VARIABLE`], selects for this
/// run.
fn find_transient_name(
    files: &OverlayFs,
    scope: &SearchScope,
    profile_flag: Option<&str>,
) -> Option<Node> {
    if let Some(name) = profile_flag {
        return Some(Node::new(name, Origin::BuiltIn("--profile")));
    }
    if !scope.include_transient {
        return None;
    }
    let name = files.env.non_empty_var(PROFILE_VARIABLE)?;
    Some(Node::new(name, Origin::Variable(PROFILE_VARIABLE)))
}

/// Returns the selection of each project layer in `layers` that has one.
fn list_project_selections(
    files: &OverlayFs,
    scope: &SearchScope,
    layers: &[Layer],
) -> Vec<Selection> {
    let mut selections = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        if let Some(project) = &layer.project
            && let Some(name) = read_selected_name(files, layer)
        {
            let mut visible_scope = scope.clone();
            visible_scope
                .project_dirs
                .retain(|directory| project.starts_with(directory));
            selections.push(Selection {
                name,
                definitions: load_definitions(files, &visible_scope, &layers[..=index]),
                is_user_default: false,
            });
        }
    }
    selections
}

/// Returns the value of `profile` in `layer`. If the file has that key but its value cannot be
/// read, returns [`FALLBACK_PROFILE`] with the key's location.
fn read_selected_name(files: &OverlayFs, layer: &Layer) -> Option<Node> {
    if let Some(name) = layer.value.as_ref().and_then(|root| root.get("profile")) {
        return Some(name.clone());
    }
    if let Some(raw_root) = layer.raw_root() {
        return Some(raw_root.get("profile")?.with_value(FALLBACK_PROFILE));
    }

    // The file does not parse, so its text is searched for the key.
    let source = files.read(&layer.path).ok()??;
    let (_, key_range) = jsonc::scan_regions(&source.text).find(|(region, range)| {
        *region == Region::String && &source.text[range.clone()] == "\"profile\""
    })?;
    Some(Node::new(
        FALLBACK_PROFILE,
        Origin::File(source.create_span(key_range)),
    ))
}

/// Returns the profile that `selection` names, or `None` for [`NO_PROFILE`]. An undefined name is
/// reported in `diagnostics` and resolves to [`FALLBACK_PROFILE`].
fn resolve_selection(
    files: &OverlayFs,
    selection: Selection,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Profile> {
    let name = selection.name.as_str().filter(|name| *name != NO_PROFILE)?;
    let origin = selection.name.origin.clone();

    let mut profile = if let Some(definition) = selection.definitions.get(name) {
        Profile::new(&files.env, name, definition.clone(), origin)
    } else {
        diagnostics.push(diagnose_undefined_profile(
            name,
            &origin,
            &selection.definitions,
        ));
        let definition = parse_built_in_profiles().swap_remove(FALLBACK_PROFILE)?;
        Profile::new(&files.env, FALLBACK_PROFILE, definition, origin)
    };
    profile.is_user_default = selection.is_user_default;
    debug!(name = profile.name, "activated profile");
    Some(profile)
}

fn diagnose_undefined_profile(name: &str, origin: &Origin, definitions: &Object) -> Diagnostic {
    let valid_names = definitions.keys().map(String::as_str).chain([NO_PROFILE]);
    codes::UNKNOWN_PROFILE
        .report_at(origin, format!("profile `{name}` is not defined"))
        .with_suggestion(
            name,
            valid_names.clone(),
            format_suggestion(name, valid_names),
        )
        .with_consequence(format!("`{FALLBACK_PROFILE}` is used instead"))
        .mark_blocking()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::config::testing::load_settings;

    #[test]
    fn project_cannot_redefine_user_profile() {
        let settings = load_settings(
            json!({"profile": "custom", "profiles": {"custom": {"description": "user"}}}),
            json!({"profile": "custom", "profiles": {"custom": {"description": "project"}}}),
        );
        let profiles: Vec<_> = settings
            .profiles
            .iter()
            .map(|profile| (profile.description(), profile.is_user_default))
            .collect();

        assert_eq!(profiles, [("user", true), ("project", false)]);
    }

    #[test]
    fn undefined_or_invalid_name_selects_fallback_profile() {
        for name in [json!("undefined"), json!(1)] {
            let settings = load_settings(json!({"profile": name}), json!({}));

            assert_eq!(settings.profiles[0].name, "deny");
            assert!(settings.diagnostics[0].blocks_writes);
        }
    }
}
