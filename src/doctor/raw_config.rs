//! Helpers for reading config files as they are written, before validation and merging.

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;
use std::slice;
use std::sync::Arc;

use crate::config::is_structured_preset;
use crate::fs::OverlayFs;
use crate::syntax::jsonc::{Document, PlaceholderSyntax};
use crate::syntax::{KeyPath, Node, Origin, Source};

/// An object that maps agent names to entries, in one of the team's config files.
pub(crate) struct AgentTable<'a> {
    pub(crate) path: KeyPath,
    /// `None` for the root `agents`.
    pub(crate) preset: Option<&'a str>,
    pub(crate) node: &'a Node,
}

/// Returns the agent table of each preset in `root`, followed by the root `agents`.
pub(crate) fn list_agent_tables(root: &Node) -> Vec<AgentTable<'_>> {
    let mut tables = Vec::new();
    for (name, preset) in iter_section(root, "presets") {
        let mut table = AgentTable {
            path: KeyPath::from_iter(["presets", name]),
            preset: Some(name),
            node: preset,
        };
        if let Some(agents) = preset.get("agents")
            && is_structured_preset(preset)
        {
            table.path.push("agents");
            table.node = agents;
        }
        tables.push(table);
    }

    if let Some(node) = root.get("agents") {
        tables.push(AgentTable {
            path: KeyPath::from_iter(["agents"]),
            preset: None,
            node,
        });
    }
    tables
}

/// Whether the agent `entry` sets a model or inherits one.
pub(crate) fn specifies_model(entry: &Node) -> bool {
    entry.get("model").is_some() || entry.get("inheritModelFrom").is_some()
}

/// Iterates over the entries of the object at `key` in `parent`, if there is one.
pub(crate) fn iter_section<'a>(
    parent: &'a Node,
    key: &str,
) -> impl Iterator<Item = (&'a str, &'a Node)> + Clone + use<'a> {
    parent.get(key).into_iter().flat_map(Node::entries)
}

/// Iterates over the literal strings of `list`, or `list` itself if it is one, each with its node.
pub(crate) fn iter_literals(list: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let items = list.as_array().unwrap_or(slice::from_ref(list));
    items
        .iter()
        .filter_map(|item| Some((get_literal(item)?, item)))
}

/// Returns the item of `list` that is the literal string `name`.
pub(crate) fn find_literal<'a>(list: &'a Node, name: &str) -> Option<&'a Node> {
    let (_, item) = iter_literals(list).find(|(text, _)| *text == name)?;
    Some(item)
}

/// Returns the string in `node`, unless it has a placeholder, whose value must never be displayed.
pub(crate) fn get_literal(node: &Node) -> Option<&str> {
    let text = node.as_text()?;
    text.placeholders().is_empty().then(|| text.as_str())
}

/// Whether the string in `node` has a placeholder whose variable is unset or whose file is missing.
pub(crate) fn has_unset_placeholder(node: &Node) -> bool {
    node.as_text().is_some_and(|text| {
        text.placeholders()
            .iter()
            .any(|placeholder| placeholder.is_unset)
    })
}

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// Whether the source text of a value has an `{env:NAME}` or a `{file:path}`.
pub(crate) fn has_placeholder(source_text: &str) -> bool {
    source_text.contains("{env:") || source_text.contains("{file:")
}

/// Whether the source text at `origin` contains `text`. If not, `text` may come from a variable.
pub(crate) fn is_written_at(origin: &Origin, text: &str) -> bool {
    origin.span().is_some_and(|span| span.text().contains(text))
}

pub(crate) fn get_file_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Returns the file at `path`, or `None` if it is missing or unreadable.
pub(crate) fn read_source(files: &OverlayFs, path: &Path) -> Option<Arc<Source>> {
    files.read(path).ok()?
}

/// Whether the files at `left` and `right` have the same text, or neither can be read.
pub(crate) fn has_same_text(files: &OverlayFs, left: &Path, right: &Path) -> bool {
    match (read_source(files, left), read_source(files, right)) {
        (Some(left), Some(right)) => left.text == right.text,
        (None, None) => true,
        _ => false,
    }
}

/// Parses OpenCode's config file at `path`, generated fields included. Returns `None` on any error.
pub(crate) fn read_host_document(files: &OverlayFs, path: &Path) -> Option<Rc<Document>> {
    files
        .parse_jsonc(&read_source(files, path)?, PlaceholderSyntax::Host)
        .ok()
}
