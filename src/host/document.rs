//! Reads and edits the keys of one `opencode.json` document that omos generates.

use std::path::Path;

use super::SCHEMA_URL;
use crate::fs::OverlayFs;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Object};

/// The fields that omos generates for every member of a team.
const ALWAYS_GENERATED_FIELDS: [&str; 3] = ["mode", "description", "prompt"];

/// Returns the root value of the OpenCode config file at `path`, or an empty object if the file is
/// missing, unreadable or invalid.
pub(crate) fn read_root_or_empty(files: &OverlayFs, path: &Path) -> Node {
    if let Ok(Some(source)) = files.read(path)
        && let Ok(document) = files.parse_jsonc(&source, PlaceholderSyntax::Host)
        && let Some(root) = &document.root
    {
        return root.clone();
    }
    Node::empty_object()
}

/// Returns the name and the value of each entry under `agent`.
pub(crate) fn list_agent_entries(document: &Node) -> impl Iterator<Item = (&str, &Node)> {
    document.get("agent").into_iter().flat_map(Node::entries)
}

pub(crate) fn list_agent_entries_mut(
    document: &mut Node,
) -> impl Iterator<Item = (&String, &mut Node)> {
    document
        .get_mut("agent")
        .and_then(Node::as_object_mut)
        .into_iter()
        .flatten()
}

pub(crate) fn find_agent_entry<'a>(document: &'a Node, name: &str) -> Option<&'a Node> {
    document.get_path(&["agent", name])
}

pub(crate) fn set_agent_entry(document: &mut Node, name: &str, entry: Node) {
    document.set_path(&["agent", name], entry);
}

/// Sets `disable` in the entry of the agent `name`, and creates the entry if necessary.
pub(crate) fn disable_agent(document: &mut Node, name: &str) {
    document.set_path(&["agent", name, "disable"], Node::built_in(true));
}

/// Returns an agent entry that only disables the agent.
pub(crate) fn build_disabled_entry() -> Node {
    Node::from_entries([("disable", Node::built_in(true))])
}

/// Returns the entry of a hidden subagent that is denied every tool.
pub(crate) fn build_deny_all_entry() -> Node {
    Node::built_in(
        serde_json::json!({ "mode": "subagent", "hidden": true, "permission": { "*": "deny" } }),
    )
}

/// Adds an empty `variant` to each agent entry that has a model but no variant, so that the model
/// does not inherit the variant of a lower source.
pub(crate) fn clear_inherited_variants(document: &mut Node) {
    for (_, entry) in list_agent_entries_mut(document) {
        if entry.get("model").is_some() && entry.get("variant").is_none() {
            entry.insert("variant", Node::built_in(""));
        }
    }
}

pub(crate) fn remove_default_agent(document: &mut Node) {
    document.remove("default_agent");
}

pub(crate) fn get_policy_statements(document: &Node) -> &[Node] {
    document
        .get("policies")
        .map(Node::items)
        .unwrap_or_default()
}

/// Whether `server` defines an MCP server. Otherwise it only modifies another source's definition.
pub(crate) fn is_server_definition(server: &Node) -> bool {
    server.get("type").is_some()
}

pub(crate) fn set_server_entry(document: &mut Node, name: &str, server: Node) {
    document.set_path(&["mcp", name], server);
}

/// Replaces the value of `mcp` with `servers`, if `document` has that key.
pub(crate) fn replace_servers(document: &mut Node, servers: Object) {
    if let Some(section) = document.get_mut("mcp") {
        section.value = servers.into();
    }
}

/// Returns a copy of `server` with `enabled` set. v2 ignores `enabled` in an incomplete entry.
pub(crate) fn with_server_enabled(server: &Node, is_enabled: bool) -> Node {
    let mut server = server.clone();
    server.insert("enabled", Node::built_in(is_enabled));
    server
}

/// Splits `document` into the fields that are owned individually: each field of an agent or an MCP
/// server, each permission rule, and each other non-object value.
pub(crate) fn collect_leaf_fields(document: &Node) -> Vec<(KeyPath, Node)> {
    let mut fields = Vec::new();
    append_leaf_fields(document, &mut KeyPath::default(), &mut fields);
    fields
}

fn append_leaf_fields(node: &Node, path: &mut KeyPath, fields: &mut Vec<(KeyPath, Node)>) {
    let is_atomic_field =
        matches!(&path[..], [_section, _name, field, ..] if field != "permission");
    if is_atomic_field || !node.is_object() {
        fields.push((path.clone(), node.clone()));
        return;
    }
    for (key, child) in node.entries() {
        path.push(key);
        append_leaf_fields(child, path, fields);
        path.pop();
    }
}

pub(crate) fn has_agent_section(root: &Node) -> bool {
    root.get("agent").is_some()
}

/// Whether any agent entry of `root` has all the fields that omos always generates.
pub(crate) fn appears_generated(root: &Node) -> bool {
    list_agent_entries(root).any(|(_, entry)| {
        ALWAYS_GENERATED_FIELDS
            .iter()
            .all(|field| entry.get(field).is_some())
    })
}

/// Removes from `root` the keys that omos may have generated: every agent, `default_agent`, and
/// each of `built_in_servers` whose entry has the generated form.
pub(crate) fn remove_team_keys(root: &mut Node, built_in_servers: &[&str]) {
    for name in built_in_servers {
        let path = ["mcp", name];
        if let Some(server) = root.get_path(&path)
            && server.get("timeout").is_some()
            && server.get_bool("oauth") == Some(false)
        {
            root.remove_path(&path);
        }
    }
    root.remove("agent");
    remove_default_agent(root);
}

/// Removes from `generated` each agent and MCP server whose entry in `root` is missing or
/// different.
pub(crate) fn retain_matching_entries(generated: &mut Node, root: &Node) {
    for section in ["agent", "mcp"] {
        if let Some(entries) = generated.get_mut(section).and_then(Node::as_object_mut) {
            entries.retain(|name, entry| {
                root.get_path(&[section, name])
                    .is_some_and(|actual| has_same_fields(actual, entry))
            });
        }
    }
}

/// Compares two entries. The order of their fields is ignored, but not the order of their rules.
fn has_same_fields(left: &Node, right: &Node) -> bool {
    left.entries().count() == right.entries().count()
        && right
            .entries()
            .all(|(field, value)| left.get(field) == Some(value))
}

/// Returns `document` with OpenCode's `$schema` as its first key.
pub(crate) fn with_schema(document: Node) -> Node {
    let mut root = Node::from_entries([("$schema", Node::built_in(SCHEMA_URL))]);
    root.merge(document);
    root
}
