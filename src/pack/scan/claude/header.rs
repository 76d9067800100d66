//! Reads frontmatter as leniently as Claude Code, which accepts values that are not valid YAML.

use indexmap::IndexMap;

use crate::syntax::Node;
use crate::syntax::frontmatter::Markdown;

/// The keys that start a field in frontmatter that is not valid YAML.
#[rustfmt::skip]
const KNOWN_KEYS: &[&str] = &[
    "name", "description", "tools", "disallowedTools", "model", "color", "permissionMode", "skills",
    "hooks", "allowed-tools", "argument-hint", "disable-model-invocation", "agent", "context",
    "license", "metadata", "version",
];
/// The keys of OpenCode's that hold restrictions, which a lenient parse would lose.
const OPENCODE_KEYS: &[&str] = &["permission", "permissions", "mode", "disable"];

/// Returns the frontmatter of `markdown`. If that is not valid YAML, each known key starts a string
/// that extends to the next one. Returns `None` if that does not work either.
pub(in crate::pack::scan) fn read_fields(markdown: &Markdown) -> Option<Node> {
    if let Ok(fields) = &markdown.frontmatter {
        return Some(fields.clone());
    }

    let mut values = IndexMap::<_, String>::new();
    for line in markdown.header.as_ref()?.text().lines() {
        let (key, value) = line.split_once(':').unwrap_or_default();
        if OPENCODE_KEYS.contains(&key.trim()) {
            return None;
        }
        if KNOWN_KEYS.contains(&key) && !values.contains_key(key) {
            values.insert(key, value.to_owned());
        } else if let Some((_, last_value)) = values.last_mut() {
            last_value.push('\n');
            last_value.push_str(line);
        }
    }
    let fields = values
        .iter()
        .map(|(key, value)| (*key, Node::built_in(unquote(value))));
    values
        .contains_key("description")
        .then(|| Node::from_entries(fields))
}

fn unquote(value: &str) -> &str {
    let value = value.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(value)
}
