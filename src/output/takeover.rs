//! Implements `--force`, which takes ownership of user-defined fields that conflict with the team.

use std::path::Path;

use crate::fs::OverlayFs;
use crate::host::Host;
use crate::host::document::{collect_leaf_fields, remove_team_keys};
use crate::resolve::{Mode, Resolution, ResolveOptions};
use crate::store::ManagedEntries;
use crate::syntax::KeyPath;
use crate::team::BUILT_IN_SERVERS;

/// The fields of a member that `--force` takes even if the config leaves them unset.
const ALWAYS_TAKEN_FIELDS: [&str; 5] = ["model", "variant", "temperature", "options", "color"];

/// Recomputes `resolution` as if omos owned the fields of `output` that conflict with the team or
/// are at `modified_paths`, and returns the paths of those fields.
pub(super) fn take_ownership(
    resolution: &mut Resolution,
    files: &OverlayFs,
    options: &ResolveOptions,
    output: &Path,
    modified_paths: &[KeyPath],
) -> Vec<KeyPath> {
    let mut host_without_team = resolution.host.clone();
    for file in host_without_team
        .files
        .iter_mut()
        .filter(|file| file.path == output)
    {
        remove_team_keys(&mut file.root, &BUILT_IN_SERVERS);
    }
    let without_overrides = resolve_with_host(resolution, files, options, host_without_team);

    let mut host = resolution.host.clone();
    let root = host.get_or_insert_root(output);
    let taken_paths: Vec<_> = collect_leaf_fields(root)
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| {
            is_team_field(&without_overrides, path)
                || modified_paths.iter().any(|prefix| path.starts_with(prefix))
        })
        .collect();
    let mut taken_entries = ManagedEntries::default();
    taken_entries.record_fields(root, &taken_paths);
    *root = taken_entries.strip_owned_fields(root);

    *resolution = resolve_with_host(resolution, files, options, host);
    taken_paths
}

/// Resolves the search scope of `resolution` again, with `host` as OpenCode's config.
fn resolve_with_host(
    resolution: &Resolution,
    files: &OverlayFs,
    options: &ResolveOptions,
    host: Host,
) -> Resolution {
    Resolution::build(
        files,
        options,
        resolution.search_scope.clone(),
        host,
        Mode::Native,
    )
}

/// Whether the team of `resolution` determines the field at `path` of an output.
fn is_team_field(resolution: &Resolution, path: &KeyPath) -> bool {
    let is_generated = resolution.generated_document().get_path(path).is_some();
    match &path[..] {
        [section, name, field, ..] if section == "agent" => {
            resolution.team.find_member(name).is_some()
                && (is_generated || ALWAYS_TAKEN_FIELDS.contains(&field.as_str()))
        }
        [key] => key == "default_agent" && is_generated,
        _ => false,
    }
}
