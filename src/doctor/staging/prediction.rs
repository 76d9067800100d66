//! Recognizes, without resolving anything, the sets of fixes that `--fix` is certain to keep.
//!
//! Most fixes of real configs move a model or a setting that no rule depends on. Applying them to
//! a copy of the syntax tree shows that at a fraction of the cost of a preview.

use super::edits::find_target_path;
use crate::config::agents::{BUILT_IN_NAMES, resolve_alias};
use crate::config::schema::{InvalidValuePolicy, PLUGIN};
use crate::config::{Layer, validate_document};
use crate::diagnostic::Diagnostic;
use crate::doctor::fix::Fix;
use crate::doctor::raw_config::list_agent_tables;
use crate::doctor::report::Report;
use crate::syntax::Node;

/// The settings of the team's config on which no permission rule depends.
const INDEPENDENT_PATHS: &[&[&str]] = &[
    &["tmux"],
    &["multiplexer"],
    &["fallback"],
    &["backgroundJobs"],
    &["council", "master"],
    &["council", "master_fallback"],
];

/// The keys that select the model of an agent or a council member.
const MODEL_KEYS: [&str; 3] = ["model", "variant", "fallback_models"];

/// Whether the edits of `report` resolve their findings, change no rule and cause no error.
/// `false` means only that a preview has to decide.
pub(super) fn are_edits_harmless(report: &Report) -> bool {
    let layers = &report.resolution.config.layers;
    let mut has_edits = vec![false; layers.len()];
    for fix in iter_fixes(report).filter(|fix| fix.needs_preview()) {
        let Fix::EditTree(span, _) = fix else {
            return false;
        };
        let Some(index) = layers.iter().position(|layer| layer.path == span.path()) else {
            return false;
        };
        has_edits[index] = true;
    }

    let mut edited_layers = layers
        .iter()
        .zip(has_edits)
        .filter(|(_, has_edits)| *has_edits);
    edited_layers.all(|(layer, _)| are_layer_edits_harmless(report, layer))
}

fn iter_fixes(report: &Report) -> impl Iterator<Item = &Fix> {
    report.findings.iter().flat_map(|finding| &finding.fixes)
}

fn are_layer_edits_harmless(report: &Report, layer: &Layer) -> bool {
    let Some(before) = apply_edits(report, layer, |fix| !fix.needs_preview()) else {
        return false;
    };
    let Some(after) = apply_edits(report, layer, |_| true) else {
        return false;
    };

    // `--fix` restores a file only if its fixes cause the first error in it.
    let has_error = report
        .diagnostics()
        .any(|diagnostic| diagnostic.is_error() && diagnostic.location.path() == Some(&layer.path));
    (has_error || is_valid(&after))
        && remove_independent_settings(before) == remove_independent_settings(after)
}

/// Returns the root of `layer` after the tree edits of `report` that pass `is_selected`. Returns
/// `None` if one of them fails, or leaves the key that it is about.
fn apply_edits(report: &Report, layer: &Layer, is_selected: fn(&Fix) -> bool) -> Option<Node> {
    let mut root = layer.raw_root()?.clone();
    for fix in iter_fixes(report).filter(|fix| is_selected(fix)) {
        if let Some((span, edit)) = fix.as_tree_edit()
            && span.path() == layer.path
            && let Some(key_path) = find_target_path(&root, span)
        {
            edit(&mut root, &key_path)?;
            if find_target_path(&root, span) == Some(key_path) {
                return None;
            }
        }
    }
    Some(root)
}

/// Whether `root` passes the schema of the team's config without an error.
fn is_valid(root: &Node) -> bool {
    let result = validate_document(root, &PLUGIN, InvalidValuePolicy::SkipFile);
    !result.diagnostics.iter().any(Diagnostic::is_error)
}

/// Returns `root` without [`INDEPENDENT_PATHS`] and without the choice of models.
fn remove_independent_settings(mut root: Node) -> Node {
    for path in INDEPENDENT_PATHS {
        root.remove_path(path);
    }

    let table_paths: Vec<_> = list_agent_tables(&root)
        .into_iter()
        .map(|table| table.path)
        .collect();
    for path in table_paths {
        if let Some(agents) = root.get_path_mut(&path).and_then(Node::as_object_mut) {
            agents.retain(|name, entry| {
                let is_built_in = BUILT_IN_NAMES.contains(&resolve_alias(name));
                remove_model_keys(entry, is_built_in);
                !(is_built_in && entry.is_empty_object())
            });
        }
    }
    if root.get("agents").is_some_and(Node::is_empty_object) {
        root.remove("agents");
    }

    let council_presets = root
        .get_path_mut(&["council", "presets"])
        .and_then(Node::as_object_mut);
    for preset in council_presets
        .into_iter()
        .flat_map(|presets| presets.values_mut())
    {
        for member in preset
            .as_object_mut()
            .into_iter()
            .flat_map(|members| members.values_mut())
        {
            remove_model_keys(member, false);
        }
    }
    root
}

/// Removes [`MODEL_KEYS`] from `entry`. Unless it `is_built_in`, an agent exists only if it has a
/// model, so a marker remains in its place.
fn remove_model_keys(entry: &mut Node, is_built_in: bool) {
    let has_model = entry.get("model").is_some();
    for key in MODEL_KEYS {
        entry.remove(key);
    }
    if has_model && !is_built_in {
        entry.insert("model", Node::built_in(true));
    }
}
