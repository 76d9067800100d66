//! Builds a tree from the events of the YAML parser.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle};

use super::errors::explain_yaml_error;
use crate::syntax::MAX_DEPTH;
use crate::syntax::error::SyntaxError;
use crate::syntax::node::{Node, Object, Value};
use crate::syntax::span::{Origin, Span};

/// The maximum number of values that aliases may copy. Nested aliases grow exponentially.
const MAX_ALIASED_VALUES: usize = 10_000;

/// The anchor ID that the parser reports for a node without an anchor.
const NO_ANCHOR: usize = 0;

/// The key whose value is a mapping of defaults for the enclosing mapping.
const MERGE_KEY: &str = "<<";

/// Parses the first YAML document in `header`. Returns `None` if there is no document.
///
/// Each of `lenient_values`, which must be sorted, is read as a string whatever it contains.
pub(super) fn parse_header(
    header: &Span,
    lenient_values: &[Span],
) -> Result<Option<Node>, SyntaxError> {
    let yaml = blank_out_values(header, lenient_values);
    // The parser's positions count characters, not bytes.
    let char_offsets: Vec<usize> = yaml.char_indices().map(|(offset, _)| offset).collect();
    let to_file_offset =
        |marker: &Marker| header.start + char_offsets.get(marker.index()).unwrap_or(&yaml.len());

    let mut builder = TreeBuilder {
        lenient_values,
        ..TreeBuilder::default()
    };
    for result in Parser::new_from_str(&yaml) {
        let (event, range) = result.map_err(|error| {
            explain_yaml_error(header, to_file_offset(error.marker()), error.info())
        })?;
        if event == Event::DocumentEnd {
            break;
        }
        let span = header
            .source
            .create_span(to_file_offset(&range.start)..to_file_offset(&range.end));
        builder.handle_event(event, span)?;
    }
    Ok(builder.root)
}

/// Returns the text of `header` with each byte of `values` replaced by `x`, which preserves
/// offsets.
fn blank_out_values(header: &Span, values: &[Span]) -> String {
    let file_text = &header.source.text;
    let mut yaml = String::new();
    let mut offset = header.start;
    for value in values {
        yaml.push_str(&file_text[offset..value.start]);
        yaml.push_str(&"x".repeat(value.text().len()));
        offset = value.end;
    }
    yaml + &file_text[offset..header.end]
}

/// The state of the conversion from parser events to a tree.
#[derive(Default)]
struct TreeBuilder<'a> {
    lenient_values: &'a [Span],
    /// The enclosing containers, outermost first.
    open_containers: Vec<OpenContainer>,
    anchors: HashMap<usize, Node>,
    aliased_value_count: usize,
    root: Option<Node>,
}

/// A sequence or mapping whose end has not been reached.
struct OpenContainer {
    value: Value,
    start: usize,
    anchor_id: usize,
    /// The key of a mapping whose value is the next node.
    pending_key: Option<Node>,
}

impl TreeBuilder<'_> {
    fn handle_event(&mut self, event: Event, span: Span) -> Result<(), SyntaxError> {
        let (node, anchor_id) = match event {
            Event::SequenceStart(anchor_id, _) => {
                return self.open_container(Vec::new().into(), anchor_id, span);
            }
            Event::MappingStart(anchor_id, _) => {
                return self.open_container(Object::new().into(), anchor_id, span);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(container) = self.open_containers.pop() else {
                    return Ok(());
                };
                let origin = Origin::File(span.source.create_span(container.start..span.end));
                (Node::new(container.value, origin), container.anchor_id)
            }
            Event::Scalar(text, style, anchor_id, tag) => {
                let value = if style != ScalarStyle::Plain || tag.is_some() {
                    text.into_owned().into()
                } else if self.is_lenient_value(&span) {
                    span.text().into()
                } else {
                    parse_plain_scalar(&text)
                };
                (Node::new(value, Origin::File(span.clone())), anchor_id)
            }
            Event::Alias(anchor_id) => (self.expand_alias(anchor_id, &span)?, NO_ANCHOR),
            _ => return Ok(()),
        };

        if anchor_id != NO_ANCHOR {
            self.anchors.insert(anchor_id, node.clone());
        }
        match self.open_containers.last_mut() {
            Some(parent) => parent.add_child(node, span)?,
            None => self.root = Some(node),
        }
        Ok(())
    }

    /// Starts the empty container `value`. Fails if that exceeds [`MAX_DEPTH`].
    fn open_container(
        &mut self,
        value: Value,
        anchor_id: usize,
        span: Span,
    ) -> Result<(), SyntaxError> {
        if self.open_containers.len() == MAX_DEPTH {
            return Err(SyntaxError::depth_limit_exceeded(span));
        }
        self.open_containers.push(OpenContainer {
            value,
            start: span.start,
            anchor_id,
            pending_key: None,
        });
        Ok(())
    }

    fn is_lenient_value(&self, span: &Span) -> bool {
        self.lenient_values
            .binary_search_by_key(&span.start, |value| value.start)
            .is_ok()
    }

    /// Returns a copy of the node with `anchor_id`. Fails if the tree becomes too large or too
    /// deep.
    fn expand_alias(&mut self, anchor_id: usize, span: &Span) -> Result<Node, SyntaxError> {
        let node = match self.anchors.get(&anchor_id) {
            Some(node) => node.clone(),
            None => Node::new(Value::Null, Origin::File(span.clone())),
        };

        let mut depth = 0;
        node.walk(&mut |path, _| {
            self.aliased_value_count += 1;
            depth = depth.max(path.len());
        });
        if self.aliased_value_count > MAX_ALIASED_VALUES
            || self.open_containers.len() + depth > MAX_DEPTH
        {
            let message = "aliases expand to too many values";
            return Err(SyntaxError::new(
                span.clone(),
                message,
                "write the values out",
            ));
        }
        Ok(node)
    }
}

impl OpenContainer {
    /// Adds `node` as the next item, key or value. Fails if it completes a duplicate key.
    fn add_child(&mut self, mut node: Node, event_span: Span) -> Result<(), SyntaxError> {
        match (&mut self.value, self.pending_key.take()) {
            (Value::Array(items), _) => items.push(node),
            (Value::Object(object), Some(key)) => {
                let key_span = key.span().cloned().unwrap_or(event_span);
                let name = key.as_str().unwrap_or(key_span.text()).to_owned();
                if name == MERGE_KEY && node.is_object() {
                    for (default_key, default_value) in node.into_object() {
                        object.entry(default_key).or_insert(default_value);
                    }
                } else if object.contains_key(&name) {
                    let message = format!("`{name}` is set twice");
                    return Err(SyntaxError::new(key_span, message, "keep one of the two"));
                } else {
                    node.key_span = Some(key_span);
                    object.insert(name, node);
                }
            }
            _ => self.pending_key = Some(node),
        }
        Ok(())
    }
}

/// Converts the unquoted scalar `text` to null, a boolean, a finite number or a string.
fn parse_plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => match text.parse::<f64>() {
            Ok(number) if number.is_finite() => number.into(),
            _ => text.into(),
        },
    }
}
