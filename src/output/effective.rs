//! Builds documents that are printed or passed to OpenCode for one run, and never written to a
//! file.

use std::path::Path;

use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::host::Host;
use crate::host::document::{list_agent_entries, replace_servers};
use crate::host::layering::merge_below;
use crate::host::overlay::Overlay;
use crate::resolve::{Resolution, build_desired_state, merge_built_in_servers};
use crate::syntax::Node;

/// Returns the generated document with the user's own entries applied.
pub(crate) fn build_effective_document(resolution: &Resolution) -> Node {
    let mut entries = Vec::new();
    for (name, generated_entry) in list_agent_entries(resolution.generated_document()) {
        match resolution.agents().get(name) {
            Some(agent) if agent.is_enabled() => {
                entries.push((name, agent.to_entry(resolution.version)))
            }
            Some(_) => entries.push((name, generated_entry.clone())),
            None => {}
        }
    }

    let mut document = resolution.generated_document().clone();
    document.insert("agent", Node::from_entries(entries));
    if !resolution.team.members.is_empty()
        && let Some(name) = resolution.default_agent()
    {
        document.insert("default_agent", name.clone());
    }
    replace_servers(&mut document, merge_built_in_servers(resolution));
    document
}

/// The result of [`build_overlaid_source`].
pub(crate) struct OverlaidSource {
    /// The new content of the source, or `None` if it needs no overlay.
    pub(crate) root: Option<Node>,
    /// The differences that no overlay can remove.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// Returns the content that OpenCode's source at `path` needs, so that the outputs on disk result
/// in the team of `resolution`.
pub(crate) fn build_overlaid_source(
    resolution: &Resolution,
    files: &OverlayFs,
    path: &Path,
) -> OverlaidSource {
    let mut actual = Host::load(files, resolution.version, &resolution.search_scope);
    let overlay = Overlay::compute(&build_desired_state(resolution), &actual, path);
    let root = actual.get_or_insert_root(path);
    merge_below(root, &overlay.document);
    OverlaidSource {
        root: (!overlay.is_empty()).then(|| root.clone()),
        diagnostics: overlay.diagnostics,
    }
}
