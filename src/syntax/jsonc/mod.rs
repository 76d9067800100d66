//! Parses JSONC into a tree, and expands its placeholders as the plugin and OpenCode do.

mod errors;
mod input;
mod placeholders;
mod scan;

use std::ops::Range;
use std::sync::Arc;

use input::ParserInput;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
pub(crate) use placeholders::{
    PlaceholderReference, PlaceholderResolver, PlaceholderSyntax, expand_variables,
};
pub(super) use scan::find_in_code;
pub(crate) use scan::{Region, find_comments, scan_regions};

use super::error::SyntaxError;
use super::node::{Node, Object, Value};
use super::span::{Origin, Source};
use super::text::Text;

/// JSON with comments and trailing commas, and no other extension.
const PARSE_OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A parsed JSONC file.
#[derive(Debug)]
pub(crate) struct Document {
    pub(crate) source: Arc<Source>,
    pub(crate) placeholder_syntax: PlaceholderSyntax,
    /// The top-level value, or `None` if the file has only whitespace and comments.
    pub(crate) root: Option<Node>,
    /// Every placeholder in the file, including those in comments.
    pub(crate) references: Vec<PlaceholderReference>,
}

/// Parses `source`, and expands the placeholders of `syntax` with values from `resolver`.
///
/// Returns the first error in the file, except that excessive nesting takes precedence.
pub(crate) fn parse(
    source: &Arc<Source>,
    syntax: PlaceholderSyntax,
    resolver: &dyn PlaceholderResolver,
) -> Result<Document, SyntaxError> {
    let references = placeholders::find_references(source, syntax);
    let input = ParserInput::new(source, &references, resolver.env());
    let root = parse_input(&input)
        .map_err(|error| errors::explain_merge_conflict(source).unwrap_or(error))?;

    let builder = TreeBuilder {
        input: &input,
        syntax,
        resolver,
        has_placeholders: !references.is_empty(),
    };
    Ok(Document {
        source: Arc::clone(source),
        placeholder_syntax: syntax,
        root: root.map(|value| builder.build_node(value)).transpose()?,
        references,
    })
}

/// Parses `input` into the parser's syntax tree. Returns `None` if it contains no value.
fn parse_input<'a>(input: &'a ParserInput) -> Result<Option<ast::Value<'a>>, SyntaxError> {
    // The parser is recursive, so the depth must be checked first.
    errors::check_limits(input)?;

    let result = parse_to_ast(&input.text, &CollectOptions::default(), &PARSE_OPTIONS)
        .map_err(|error| errors::explain_parse_error(input, &error));
    let Some(character_error) = errors::find_invalid_character(input) else {
        return Ok(result?.value);
    };
    match result {
        Err(error) if error.span.start < character_error.span.start => Err(error),
        _ => Err(character_error),
    }
}

/// Converts the parser's syntax tree to [`Node`]s.
struct TreeBuilder<'a> {
    input: &'a ParserInput<'a>,
    syntax: PlaceholderSyntax,
    resolver: &'a dyn PlaceholderResolver,
    has_placeholders: bool,
}

impl TreeBuilder<'_> {
    /// Converts `value` recursively. Fails if it contains a number that is not a finite `f64`.
    fn build_node(&self, value: ast::Value) -> Result<Node, SyntaxError> {
        let range = value.start()..value.end();
        let span = self.input.map_to_span(range.clone());
        let value = match value {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(literal) => literal.value.into(),
            ast::Value::NumberLit(literal) => {
                let Ok(number) = literal.value.parse() else {
                    let message = "this number is malformed or too large";
                    return Err(SyntaxError::new(
                        span,
                        message,
                        "write it as in 0.5 or 1200",
                    ));
                };
                Value::Number(number)
            }
            ast::Value::StringLit(literal) => self.build_text(range, &literal.value).into(),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(|item| self.build_node(item));
                items.collect::<Result<Vec<_>, _>>()?.into()
            }
            ast::Value::Object(object) => self.build_object(object)?.into(),
        };
        Ok(Node::new(value, Origin::File(span)))
    }

    /// Converts `parsed_object`. The last value of a duplicate key overrides the earlier ones.
    fn build_object(&self, parsed_object: ast::Object) -> Result<Object, SyntaxError> {
        let mut object = Object::with_capacity(parsed_object.properties.len());
        for property in parsed_object.properties {
            let key_range = property.name.start()..property.name.end();
            let key = self.build_text(key_range.clone(), property.name.as_str());
            let mut node = self.build_node(property.value)?;
            node.key_span = Some(self.input.map_to_span(key_range));

            if let Some(duplicate) = object.get_mut(key.as_str()) {
                duplicate.override_with(node);
            } else {
                object.insert(key.as_str().to_owned(), node);
            }
        }
        Ok(object)
    }

    /// Expands the placeholders of the quoted string at `range`, or returns its `parsed_value` if
    /// it has none.
    fn build_text(&self, range: Range<usize>, parsed_value: &str) -> Text {
        if self.has_placeholders
            && let Some(raw_text) = self.input.text.get(range.start + 1..range.end - 1)
            && let Some(text) = placeholders::expand_json_string(
                raw_text,
                &self.input.source.path,
                self.syntax,
                self.resolver,
            )
        {
            return text;
        }
        parsed_value.into()
    }
}
