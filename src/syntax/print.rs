//! Prints a tree as JSON, and escapes literal text that would be parsed as a placeholder.

use super::jsonc::PlaceholderSyntax;
use super::node::{Node, Value};
use super::text::Segment;

/// The maximum length of a flat array or object that is printed on one line.
const MAX_INLINE_LENGTH: usize = 72;

pub(super) const DEFAULT_INDENT: &str = "  ";

/// Formats `root` as a whole file, with a final newline.
pub(crate) fn format_document(root: &Node, syntax: PlaceholderSyntax) -> String {
    let mut output = String::new();
    Printer::new(syntax).write_block(&mut output, root, "");
    output + "\n"
}

/// Formats `node` on one line. The lock file stores hashes of this text, so it must not change.
///
/// Numbers are normalized, because OpenCode may reserialize `0.50` as `0.5`.
pub(crate) fn format_one_line(node: &Node, syntax: PlaceholderSyntax) -> String {
    let printer = Printer {
        normalizes_numbers: true,
        ..Printer::new(syntax)
    };
    let mut output = String::new();
    printer.write_inline(&mut output, node);
    output
}

/// The formatting options for JSON output.
#[derive(Clone, Copy)]
pub(super) struct Printer<'a> {
    pub(super) syntax: PlaceholderSyntax,
    /// One level of indentation.
    pub(super) indent_unit: &'a str,
    pub(super) line_ending: &'a str,
    /// Whether to print each number from its parsed value instead of its literal.
    pub(super) normalizes_numbers: bool,
}

impl Printer<'_> {
    pub(super) fn new(syntax: PlaceholderSyntax) -> Self {
        Self {
            syntax,
            indent_unit: DEFAULT_INDENT,
            line_ending: "\n",
            normalizes_numbers: false,
        }
    }

    /// Writes `node` with one member per line, unless it is short. `indent` is the indentation of
    /// the line on which it starts.
    pub(super) fn write_block(&self, output: &mut String, node: &Node, indent: &str) {
        if !has_members(node) || self.fits_on_one_line(node) {
            self.write_inline(output, node);
            return;
        }

        let (opening, closing) = if node.is_object() {
            ("{", "}")
        } else {
            ("[", "]")
        };
        let member_indent = format!("{indent}{}", self.indent_unit);
        output.push_str(opening);
        for (index, (key, child)) in node.members().enumerate() {
            if index > 0 {
                output.push(',');
            }
            output.extend([self.line_ending, &member_indent]);
            self.write_key(output, key);
            self.write_block(output, child, &member_indent);
        }
        output.extend([self.line_ending, indent, closing]);
    }

    /// Returns whether `node` is a short, flat array, or such an object that selects a model.
    ///
    /// OpenCode's files always have one key per line, so that a change of model is a one-line diff.
    fn fits_on_one_line(&self, node: &Node) -> bool {
        let is_flat = !node.members().any(|(_, child)| has_members(child));
        let is_model_entry = self.syntax == PlaceholderSyntax::Config
            && (node.get("model").is_some() || node.get("id").is_some());
        is_flat
            && (!node.is_object() || is_model_entry)
            && format_one_line(node, self.syntax).len() <= MAX_INLINE_LENGTH
    }

    /// Writes `node` on one line.
    pub(super) fn write_inline(&self, output: &mut String, node: &Node) {
        match &node.value {
            Value::Null => output.push_str("null"),
            Value::Bool(boolean) => output.push_str(&boolean.to_string()),
            Value::Number(number) if self.normalizes_numbers => {
                output.push_str(&number.to_json().to_string());
            }
            Value::Number(number) => output.push_str(number.as_str()),
            Value::String(text) => self.write_string(output, &text.to_segments()),
            Value::Array(_) => self.write_inline_members(output, node, "[", "]"),
            Value::Object(object) if object.is_empty() => output.push_str("{}"),
            Value::Object(_) => self.write_inline_members(output, node, "{ ", " }"),
        }
    }

    fn write_inline_members(&self, output: &mut String, node: &Node, opening: &str, closing: &str) {
        output.push_str(opening);
        for (index, (key, child)) in node.members().enumerate() {
            if index > 0 {
                output.push_str(", ");
            }
            self.write_key(output, key);
            self.write_inline(output, child);
        }
        output.push_str(closing);
    }

    /// Writes `"key": `, or nothing for an array item, whose `key` is `None`.
    pub(super) fn write_key(&self, output: &mut String, key: Option<&str>) {
        if let Some(key) = key {
            self.write_string(output, &[Segment::Literal(key)]);
            output.push_str(": ");
        }
    }

    /// Writes `segments` as one quoted string.
    pub(super) fn write_string(&self, output: &mut String, segments: &[Segment]) {
        output.push('"');
        for segment in segments {
            match segment {
                Segment::Placeholder(token) => output.push_str(token),
                Segment::Literal(literal) => output.push_str(&self.escape_literal(literal)),
            }
        }
        output.push('"');
    }

    /// Escapes `literal` for a JSON string, including each brace that would start a placeholder.
    fn escape_literal(&self, literal: &str) -> String {
        let quoted = serde_json::to_string(literal).expect("a string is serializable");
        let escaped = &quoted[1..quoted.len() - 1];
        if !escaped.contains('{') {
            return escaped.to_owned();
        }
        let escaped = escaped.replace("{env:", "\\u007benv:");
        match self.syntax {
            PlaceholderSyntax::Config => escaped,
            PlaceholderSyntax::Host => escaped.replace("{file:", "\\u007bfile:"),
        }
    }
}

fn has_members(node: &Node) -> bool {
    node.members().next().is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_line_format_is_stable() {
        let node = Node::built_in(json!({"a": [1, 0.5, null], "b": {}, "c": "{env:A}{file:b}\n"}));
        assert_eq!(
            format_one_line(&node, PlaceholderSyntax::Host),
            r#"{ "a": [1, 0.5, null], "b": {}, "c": "\u007benv:A}\u007bfile:b}\n" }"#
        );
    }

    #[test]
    fn model_entry_is_inlined_only_in_config_syntax() {
        let node = Node::built_in(json!({"model": "a/b"}));
        assert_eq!(
            format_document(&node, PlaceholderSyntax::Config),
            "{ \"model\": \"a/b\" }\n"
        );
        assert_eq!(
            format_document(&node, PlaceholderSyntax::Host),
            "{\n  \"model\": \"a/b\"\n}\n"
        );
    }
}
