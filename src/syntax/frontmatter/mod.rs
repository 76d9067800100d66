//! Parses the YAML frontmatter of a Markdown file into a tree, as leniently as OpenCode does.

mod errors;
mod overrides;
mod yaml;

use std::sync::Arc;

pub(crate) use self::overrides::{AgentOverride, remove_agent_override};
use super::error::{SyntaxError, check_line_endings};
use super::node::{Node, Object, Value};
use super::span::{Origin, Source, Span};

const DELIMITER: &str = "---";

/// A parsed Markdown file.
#[derive(Debug)]
pub(crate) struct Markdown {
    /// The text between the two `---` lines, or `None` if the file has no frontmatter.
    pub(crate) header: Option<Span>,
    /// The frontmatter as an object, which is empty if the file has none.
    pub(crate) frontmatter: Result<Node, SyntaxError>,
    /// The unquoted values that contain a colon, if strict YAML rejects the frontmatter. OpenCode
    /// reads them as strings.
    pub(crate) lenient_values: Vec<Span>,
    /// The text after the frontmatter, trimmed.
    pub(crate) body: Span,
}

/// Splits `source` into frontmatter and body, and parses the frontmatter.
pub(crate) fn parse(source: &Arc<Source>) -> Markdown {
    let Some(header) = find_header(source) else {
        return parse_without_header(source);
    };

    let mut result = yaml::parse_header(&header, &[]);
    let mut lenient_values = Vec::new();
    if result.is_err() {
        lenient_values = find_values_with_colons(&header);
        if !lenient_values.is_empty() {
            result = yaml::parse_header(&header, &lenient_values);
        }
    }

    let body_start = source.text.len().min(header.end + DELIMITER.len());
    Markdown {
        frontmatter: result.and_then(|root| require_object(root, &header)),
        header: Some(header),
        lenient_values,
        body: create_body_span(source, body_start),
    }
}

/// Parses a file in which no frontmatter was found. It is an error if CR line endings are the
/// cause.
fn parse_without_header(source: &Arc<Source>) -> Markdown {
    let mut result = Ok(create_empty_object(source));
    if source.content().starts_with("---\r") {
        result = check_line_endings(source).and(result);
    }
    Markdown {
        header: None,
        frontmatter: result,
        lenient_values: Vec::new(),
        body: create_body_span(source, source.content_start()),
    }
}

/// Returns `root` if it is an object, an empty object if it is absent or null, and otherwise an
/// error.
fn require_object(root: Option<Node>, header: &Span) -> Result<Node, SyntaxError> {
    match root {
        Some(root) if root.is_object() => Ok(root),
        Some(root) if root.value != Value::Null => Err(SyntaxError::new(
            header.clone(),
            "the frontmatter is not a map",
            "write `key: value` lines",
        )),
        _ => Ok(create_empty_object(&header.source)),
    }
}

/// Creates an empty object whose origin is the start of `source`.
fn create_empty_object(source: &Arc<Source>) -> Node {
    let span = source.create_span(source.content_start()..source.content_start());
    Node::new(Object::new(), Origin::File(span))
}

/// Creates the span from `start` to the end of `source`, without surrounding whitespace.
fn create_body_span(source: &Arc<Source>, start: usize) -> Span {
    let body = &source.text[start..];
    source.create_span(source.text.len() - body.trim_start().len()..start + body.trim_end().len())
}

/// Returns the text between the delimiter lines. As in OpenCode, frontmatter without a closing
/// delimiter extends to the end of the file.
fn find_header(source: &Arc<Source>) -> Option<Span> {
    let (first_line, remaining) = source.content().split_once('\n')?;
    let language = first_line.strip_prefix(DELIMITER)?.trim();
    if !matches!(language, "" | "yaml" | "yml" | "json") {
        return None;
    }

    let start = source.text.len() - remaining.len();
    let length = if remaining.starts_with(DELIMITER) {
        0
    } else {
        remaining
            .find("\n---")
            .map_or(remaining.len(), |offset| offset + 1)
    };
    Some(source.create_span(start..start + length))
}

/// Returns the unquoted values of top-level keys in `header` that contain a colon.
fn find_values_with_colons(header: &Span) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut line_end = header.start;
    for line in header.text().split_inclusive('\n') {
        line_end += line.len();
        let Some((key, raw_value)) = line.split_once(':') else {
            continue;
        };

        let is_top_level_key = !key.is_empty()
            && key
                .trim_end()
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '_');
        let value = raw_value.trim();
        if is_top_level_key && value.contains(':') && !value.starts_with(['"', '\'']) {
            let start = line_end - raw_value.trim_start().len();
            spans.push(header.source.create_span(start..start + value.len()));
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::test_support::{build_proptest_config, generate_token_sequence};

    #[rustfmt::skip]
    const YAML_TOKENS: &[&str] = &[
        "---\n", "---", "a: ", "b:", "  ", "- ", "\n", "\r\n", "*a", "&a ", "\"", "'", "[", "{",
        "|", "#", "é", "\t", "<<: ",
    ];

    #[test]
    fn unquoted_value_with_colon_is_parsed_as_string() {
        let markdown = parse(&Source::new(
            "a.md",
            "---\nabout: é: b\nsteps: 2\n---\n\nBody\n",
        ));
        assert_eq!(
            markdown.frontmatter.unwrap().to_json(),
            json!({"about": "é: b", "steps": 2})
        );
        assert_eq!(markdown.lenient_values[0].text(), "é: b");
        assert_eq!(markdown.body.text(), "Body");
    }

    proptest! {
        #![proptest_config(build_proptest_config(2000))]

        #[test]
        fn arbitrary_text_yields_object_or_error(text in generate_token_sequence(YAML_TOKENS)) {
            match parse(&Source::new("a.md", format!("---\n{text}"))).frontmatter {
                Ok(root) => prop_assert!(root.is_object()),
                Err(error) => prop_assert!(!error.help.is_empty()),
            }
        }
    }
}
