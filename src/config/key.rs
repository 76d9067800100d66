//! Interprets the keys and values that are given as command-line arguments.

use super::schema::{STRUCTURED_PRESET, StringFormat, ValueType};
use super::{FileKind, is_structured_preset};
use crate::fs::OverlayFs;
use crate::syntax::jsonc::{self, PlaceholderSyntax};
use crate::syntax::{KeyPath, Node, Object, Source, Value};

/// A key with more segments than this is not regrouped, which bounds the exponential search.
const MAX_REGROUPED_SEGMENTS: usize = 16;

/// The index of `agents` in `presets.NAME.agents`.
const PRESET_AGENTS_INDEX: usize = 2;

/// Returns the path that the dotted key `input` refers to in `root`, the content of a file of
/// `file_kind`. A dot can be part of a name, and a preset can be flat or structured.
pub(crate) fn resolve_key_path(
    input: &KeyPath,
    file_kind: FileKind,
    root: Option<&Node>,
) -> KeyPath {
    let mut path = input.to_vec();
    if input.len() <= MAX_REGROUPED_SEGMENTS
        && let Some(keys) = regroup_segments(input, ValueType::Object(file_kind.schema()), root)
    {
        path = keys;
    }
    if let Some(root) = root {
        adapt_to_preset_form(&mut path, root);
    }
    path.into_iter().collect()
}

/// Joins adjacent `segments` with dots so that they form a valid path below `value_type`, whose
/// current value is `node`. The longest existing key is preferred, then the shortest new one.
fn regroup_segments(
    segments: &[String],
    value_type: ValueType,
    node: Option<&Node>,
) -> Option<Vec<String>> {
    if segments.is_empty() {
        return Some(Vec::new());
    }

    let lengths = 1..=segments.len();
    let existing_lengths = lengths
        .clone()
        .rev()
        .filter(|&length| has_key(node, &segments[..length].join(".")));
    for length in existing_lengths.chain(lengths) {
        let key = segments[..length].join(".");
        let remaining = &segments[length..];
        let Some(child_type) = value_type.find_type_at(&[&key]) else {
            continue;
        };

        // Otherwise a misspelled field would be accepted as part of a new agent's name.
        let is_new_dotted_object = length > 1
            && !has_key(node, &key)
            && matches!(child_type, ValueType::Object(_) | ValueType::Preset);
        if is_new_dotted_object && remaining.is_empty() {
            continue;
        }

        let child = node.and_then(|node| node.get_path(&[&key]));
        if let Some(mut path) = regroup_segments(remaining, child_type, child) {
            path.insert(0, key);
            return Some(path);
        }
    }
    None
}

fn has_key(node: Option<&Node>, key: &str) -> bool {
    node.is_some_and(|node| node.get(key).is_some())
}

/// If `path` leads to an agent of a preset in `root`, inserts or removes its `agents` segment to
/// match that preset's structured or flat form.
fn adapt_to_preset_form(path: &mut Vec<String>, root: &Node) {
    let [section, preset_name, key, remaining @ ..] = &path[..] else {
        return;
    };
    let Some(preset) = root.get_path(&["presets", preset_name]) else {
        return;
    };
    if section != "presets" || preset.get(key).is_some() {
        return;
    }

    let has_flat_agents = preset
        .entries()
        .any(|(key, _)| STRUCTURED_PRESET.find_field(key).is_none());
    if is_structured_preset(preset) && STRUCTURED_PRESET.find_field(key).is_none() {
        path.insert(PRESET_AGENTS_INDEX, "agents".to_owned());
    } else if has_flat_agents && key == "agents" && !remaining.is_empty() {
        path.remove(PRESET_AGENTS_INDEX);
    }
}

/// Converts `arguments` to a value of `value_type`. Several arguments are a list of strings. An
/// argument that does not match the type stays a string, so that validation reports it.
pub(crate) fn parse_value(
    arguments: &[String],
    value_type: Option<ValueType>,
    files: &OverlayFs,
) -> Node {
    let [argument] = arguments else {
        return build_string_list(arguments.iter().map(String::as_str), files);
    };
    let value_type = value_type.unwrap_or(ValueType::Any);
    if let Some(value) = parse_json_argument(argument, value_type, files) {
        return value;
    }
    if argument.starts_with('[') {
        return build_string(argument, files);
    }

    let comma_separated_items = argument
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty());
    match value_type {
        ValueType::List(ValueType::Text(StringFormat::Passthrough | StringFormat::Pattern)) => {
            build_string_list([argument.as_str()], files)
        }
        ValueType::List(_) | ValueType::UniqueList(_) | ValueType::NameList(_) => {
            build_string_list(comma_separated_items, files)
        }
        ValueType::Union([.., ValueType::NonEmptyList(_)]) if argument.contains(',') => {
            build_string_list(comma_separated_items, files)
        }
        _ => build_string(argument, files),
    }
}

/// Parses `argument` as JSON. Returns `None` if `value_type` is a string type, or if `argument` is
/// an `{env:..}` placeholder, invalid JSON, or JSON of another type.
fn parse_json_argument(argument: &str, value_type: ValueType, files: &OverlayFs) -> Option<Node> {
    if argument.starts_with("{env:")
        || matches!(value_type, ValueType::Text(_) | ValueType::Enum(_))
    {
        return None;
    }

    let source = Source::new("", argument);
    let document = jsonc::parse(&source, PlaceholderSyntax::Config, files).ok()?;
    let root = document.root?;
    value_type
        .matches_json_type(&root.value)
        .then(|| strip_origins(&root))
}

/// Returns `text` as a string node, with its `{env:..}` placeholders resolved.
fn build_string(text: &str, files: &OverlayFs) -> Node {
    Node::built_in(jsonc::expand_variables(text, &files.env))
}

fn build_string_list<'a>(items: impl IntoIterator<Item = &'a str>, files: &OverlayFs) -> Node {
    let nodes: Vec<_> = items
        .into_iter()
        .map(|item| build_string(item, files))
        .collect();
    Node::built_in(nodes)
}

/// Returns a copy of `node` in which no value has a source location.
fn strip_origins(node: &Node) -> Node {
    match &node.value {
        Value::Object(_) => {
            let entries = node
                .entries()
                .map(|(key, child)| (key, strip_origins(child)));
            Node::built_in(Object::from_iter(entries))
        }
        Value::Array(items) => Node::built_in(Vec::from_iter(items.iter().map(strip_origins))),
        scalar => Node::built_in(scalar.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve_key(input: &str, root: serde_json::Value) -> Vec<String> {
        let input = KeyPath::parse(input).unwrap();
        resolve_key_path(&input, FileKind::Plugin, Some(&Node::built_in(root))).to_vec()
    }

    #[test]
    fn dotted_preset_name_is_one_segment() {
        let path = resolve_key(
            "presets.gpt-5.1.oracle.model",
            json!({"presets": {"gpt-5.1": {}}}),
        );

        assert_eq!(path, ["presets", "gpt-5.1", "oracle", "model"]);
    }

    #[test]
    fn agents_segment_follows_preset_form() {
        let root = json!({"presets": {"flat": {"fixer": {}}, "nested": {"agents": {}}}});

        assert_eq!(
            resolve_key("presets.flat.agents.oracle.model", root.clone()),
            ["presets", "flat", "oracle", "model"]
        );
        assert_eq!(
            resolve_key("presets.nested.oracle.model", root),
            ["presets", "nested", "agents", "oracle", "model"]
        );
    }
}
