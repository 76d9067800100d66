//! Merges a generated document into an existing `opencode.json`, or removes it from one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::document::{
    collect_leaf_fields, find_agent_entry, list_agent_entries, read_root_or_empty, with_schema,
};
use crate::host::layering::merge_below;
use crate::store::{Lockfile, ManagedEntries};
use crate::syntax::{KeyPath, Node};

/// The desired content of an `opencode.json` and of its lock file.
#[derive(Debug)]
pub(super) struct Output {
    pub(super) path: PathBuf,
    pub(super) root: Node,
    pub(super) lockfile: Lockfile,
}

/// Returns the output at `path` with the fields that `lockfile` records replaced by `document`, and
/// the conflicts with user-defined values.
///
/// The user-defined fields at `taken_paths` are replaced too. Fails if `path` is unreadable.
pub(super) fn render_output(
    files: &OverlayFs,
    path: &Path,
    mut lockfile: Lockfile,
    document: &Node,
    taken_paths: &[KeyPath],
) -> Result<(Output, Vec<Diagnostic>), Box<Diagnostic>> {
    files
        .read(path)
        .map_err(|error| Diagnostic::from_read_error(path, &error))?;
    let old_root = read_root_or_empty(files, path);
    let team_entries = Arc::make_mut(lockfile.team.get_or_insert_default());
    team_entries.record_fields(&old_root, taken_paths);

    let mut root = old_root.clone();
    let conflicting_paths = sync_document(&mut root, team_entries, &with_schema(document.clone()));
    if old_root.get("$schema").is_none()
        && let Some(schema) = root.remove("$schema")
    {
        root.set_or_prepend("$schema", schema);
    }

    let mut diagnostics: Vec<_> = conflicting_paths
        .iter()
        .filter_map(|path| report_conflict(&old_root, path))
        .collect();
    diagnostics.extend(check_v2_agent_section(&old_root, document));
    Ok((
        Output {
            path: path.to_owned(),
            root,
            lockfile,
        },
        diagnostics,
    ))
}

/// Returns the output at `path` without the team's fields that `lockfile` records.
pub(super) fn render_without_team(
    files: &OverlayFs,
    path: &Path,
    mut lockfile: Lockfile,
) -> Output {
    let mut team_entries = Arc::unwrap_or_clone(lockfile.team.take().unwrap_or_default());
    lockfile.shared = false;

    // A pack's fields still need `$schema`, or v1 would edit the file to add it.
    if let Some(pack) = lockfile
        .packs
        .values_mut()
        .find(|pack| !pack.managed_entries.fields.is_empty())
    {
        pack.managed_entries
            .fields
            .extend(team_entries.fields.remove_entry("/$schema"));
    }
    Output {
        path: path.to_owned(),
        root: team_entries.strip_owned_fields(&read_root_or_empty(files, path)),
        lockfile,
    }
}

/// Replaces the fields of `root` that `entries` owns with those of `document`. Existing fields keep
/// their positions, except that rules are ordered so that the user's take precedence.
///
/// Returns the paths that could not be written, except for fields that the user simply overrides.
fn sync_document(root: &mut Node, entries: &mut ManagedEntries, document: &Node) -> Vec<KeyPath> {
    let mut conflicting_paths = entries.sync_fields(root, collect_leaf_fields(document));
    let user_root = entries.strip_recorded_fields(root);
    conflicting_paths.retain(|path| {
        let is_permission =
            matches!(&path[..], [_section, _name, field, ..] if field == "permission");
        is_permission || user_root.get_path(path).is_none()
    });

    let mut merged_root = user_root;
    merge_below(&mut merged_root, document);
    for (name, _) in list_agent_entries(document) {
        let path = ["agent", name, "permission"];
        if let Some(ordered_rules) = merged_root.get_path(&path)
            && let Some(rules) = root.get_path_mut(&path)
        {
            sort_keys_like(rules, ordered_rules);
        }
    }
    conflicting_paths
}

/// Recursively sorts the keys of `node` into the order that they have in `reference`.
fn sort_keys_like(node: &mut Node, reference: &Node) {
    if node == reference {
        return;
    }
    let (Some(object), Some(reference)) = (node.as_object_mut(), reference.as_object()) else {
        return;
    };
    object.sort_by_cached_key(|key, _| reference.get_index_of(key));
    for (key, child) in object {
        if let Some(reference_child) = reference.get(key) {
            sort_keys_like(child, reference_child);
        }
    }
}

/// Reports the user-defined value in `root` that prevents writing the generated field at `path`.
fn report_conflict(root: &Node, path: &KeyPath) -> Option<Diagnostic> {
    let agent = path.get(1)?;
    let user_value = (1..=path.len())
        .rev()
        .find_map(|length| root.get_path(&path[..length]))?;
    let diagnostic = codes::USER_DEFINED_OVERRIDE
        .report_at(
            &user_value.origin,
            format!("this value conflicts with the generated rules of `{agent}`"),
        )
        .with_consequence("its built-in deny rules do not apply")
        .with_help("write it as an object, such as { \"*\": \"ask\" }");
    Some(diagnostic)
}

/// Reports each entry under v2's `agents` key in `root` that `document` also has under `agent`.
fn check_v2_agent_section(root: &Node, document: &Node) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (name, entry) in root.get("agents").into_iter().flat_map(Node::entries) {
        if find_agent_entry(document, name).is_some() {
            let diagnostic = codes::USER_DEFINED_OVERRIDE
                .report_at(
                    entry.key_origin(),
                    format!("`agents.{name}` shares a file with the generated `agent.{name}`"),
                )
                .with_consequence("each OpenCode version reads only one of the two")
                .with_help("move it to opencode.jsonc");
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}
