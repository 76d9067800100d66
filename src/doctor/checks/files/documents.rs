//! Walks JSONC documents for duplicate keys, and runs the checks of their placeholders.

use super::missing_files::{check_file_reference, check_instructions_path};
use super::placeholders::{
    check_frontmatter_placeholders, check_placeholder_syntax, check_variable_escaping,
    check_variable_is_set,
};
use crate::config::find_duplicate_keys;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::read_host_document;
use crate::fs::OverlayFs;
use crate::host::{HostFile, is_mcp_server_enabled};
use crate::syntax::Node;
use crate::syntax::jsonc::{Document, PlaceholderReference, PlaceholderSyntax};

/// Checks the text of OpenCode's JSON files, and the placeholders in its Markdown files.
pub(crate) fn check_host_documents(inventory: &HostInventory, findings: &mut Findings) {
    for file in inventory.json_files() {
        let Some(document) = read_host_document(inventory.files, &file.path) else {
            continue;
        };
        check_document(
            inventory.files,
            &document,
            |reference| is_reference_used(file, &document, reference),
            findings,
        );
        for reference in &document.references {
            findings.extend(check_file_reference(inventory, reference));
            findings.extend(check_variable_escaping(inventory, reference));
        }
        for item in file
            .root
            .get("instructions")
            .into_iter()
            .flat_map(Node::items)
        {
            findings.extend(check_instructions_path(inventory.files, file, item));
        }
    }

    for file in &inventory.markdown_files {
        if let Ok(settings) = &file.markdown.frontmatter {
            check_frontmatter_placeholders(settings, findings);
        }
    }
}

/// Whether `reference`, in the `document` of `file`, is user-defined and not in a disabled MCP
/// server.
fn is_reference_used(
    file: &HostFile,
    document: &Document,
    reference: &PlaceholderReference,
) -> bool {
    let path = document
        .root
        .as_ref()
        .map(|root| root.find_path_at_offset(reference.span.start))
        .unwrap_or_default();
    // Generated fields are missing from `file.root`, and are reported at their source.
    if file.root.get_path(&path).is_none() {
        return false;
    }
    if path.first().is_none_or(|key| key != "mcp") {
        return true;
    }

    // A server's entry is at `mcp.NAME` or at `mcp.servers.NAME`.
    [path.get(..2), path.get(..3)]
        .into_iter()
        .filter_map(|server_path| file.root.get_path(server_path?))
        .all(is_mcp_server_enabled)
}

/// Checks the keys and strings of `document`, and the variables of the references that pass
/// `is_used`.
pub(crate) fn check_document(
    files: &OverlayFs,
    document: &Document,
    is_used: impl Fn(&PlaceholderReference) -> bool,
    findings: &mut Findings,
) {
    if let Some(root) = &document.root {
        findings.extend(find_duplicate_keys(root));
        check_subtree(root, "", document.placeholder_syntax, findings);
    }
    findings.merge_repeats(|findings| {
        for reference in &document.references {
            if let Some(diagnostic) = check_variable_is_set(&files.env, reference)
                && is_used(reference)
            {
                findings.add(diagnostic);
            }
        }
    });
}

/// Checks `node` and its descendants. `key` is empty for the root and for list items.
fn check_subtree(node: &Node, key: &str, syntax: PlaceholderSyntax, findings: &mut Findings) {
    findings.extend(check_placeholder_syntax(node, key, syntax));

    for (child_key, child) in node.entries() {
        check_subtree(child, child_key, syntax, findings);
    }
    for item in node.items() {
        check_subtree(item, "", syntax, findings);
    }
}
