//! Detects invalid JSONC that the parser accepts, and turns parser errors into actionable messages.

use std::ops::Range;
use std::sync::Arc;

use jsonc_parser::errors::{ParseError, ParseErrorKind};

use super::input::ParserInput;
use super::scan::{Region, scan_regions};
use crate::syntax::MAX_DEPTH;
use crate::syntax::conflict::find_conflict_marker;
use crate::syntax::error::{SyntaxError, check_line_endings};
use crate::syntax::span::{Source, Span};

/// The distance from a full-width character to its ASCII equivalent.
const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;

/// The maximum number of values in a file, counted by their commas. It bounds the size of the tree.
const MAX_VALUE_COUNT: usize = 500_000;

/// Returns an error if `input` exceeds [`MAX_DEPTH`] or [`MAX_VALUE_COUNT`].
pub(super) fn check_limits(input: &ParserInput) -> Result<(), SyntaxError> {
    let mut depth = 0;
    let mut value_count = 1;
    for (_, range) in scan_regions(&input.text).filter(|(region, _)| *region == Region::Code) {
        for offset in range {
            match input.text.as_bytes()[offset] {
                b'{' | b'[' if depth == MAX_DEPTH => {
                    let span = input.map_to_span(offset..offset + 1);
                    return Err(SyntaxError::depth_limit_exceeded(span));
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' if value_count == MAX_VALUE_COUNT => {
                    return Err(SyntaxError::new(
                        input.map_to_span(offset..offset + 1),
                        format!("the file has more than {MAX_VALUE_COUNT} values"),
                        "remove some",
                    ));
                }
                b',' => value_count += 1,
                _ => {}
            }
        }
    }
    Ok(())
}

/// Returns an error at the first Git conflict marker in `source`, if it has one.
pub(super) fn explain_merge_conflict(source: &Arc<Source>) -> Option<SyntaxError> {
    Some(SyntaxError::new(
        source.create_span(find_conflict_marker(&source.text)?),
        "the file has Git conflict markers",
        "keep one side of each conflict; `omos resolve --write` does that in opencode.json if only \
         generated fields differ",
    ))
}

/// Returns an error for the first character of `input` that JSON forbids. The parser accepts some.
pub(super) fn find_invalid_character(input: &ParserInput) -> Option<SyntaxError> {
    scan_regions(&input.text).find_map(|(region, range)| match region {
        Region::String => find_invalid_character_in_string(input, range),
        Region::Code => find_invalid_character_in_code(input, range),
        Region::Comment => None,
    })
}

fn find_invalid_character_in_string(
    input: &ParserInput,
    range: Range<usize>,
) -> Option<SyntaxError> {
    let offset = range.start + input.text[range.clone()].find(|c| c < ' ')?;
    if input.text[offset..].starts_with(['\n', '\r']) {
        return Some(SyntaxError::new(
            input.map_to_span(range.start..offset),
            "this string is not closed on its line",
            "add the closing quote, or write a line break as \\n",
        ));
    }
    Some(SyntaxError::new(
        input.map_to_span(offset..offset + 1),
        "a raw control character in a string",
        "write it as an escape, such as \\t for a tab or \\u001b",
    ))
}

fn find_invalid_character_in_code(input: &ParserInput, range: Range<usize>) -> Option<SyntaxError> {
    let (index, character) = input.text[range.clone()]
        .char_indices()
        .find(|(_, character)| !matches!(character, ' '..='~' | '\t' | '\n' | '\r'))?;
    let offset = range.start + index;
    Some(describe_invalid_character(
        character,
        input.map_to_span(offset..offset + 1),
    ))
}

/// Builds the error for `character`, which is outside a string at `span`.
fn describe_invalid_character(character: char, span: Span) -> SyntaxError {
    let code_point = u32::from(character);
    let (description, help) = match character {
        '！'..='～' if let Some(ascii) = char::from_u32(code_point - FULL_WIDTH_OFFSET) => (
            "a full-width character",
            &*format!("use the plain `{ascii}`"),
        ),
        '“' | '”' | '‘' | '’' => ("a typographic quote", "use the plain `\"`"),
        '\u{feff}' => ("a second byte order mark", "delete it"),
        '\0' => ("a NUL byte", "save the file as UTF-8"),
        _ if character.is_whitespace() => ("an unusual space", "replace it with a plain space"),
        _ => (
            "a stray character",
            "delete it, or put the text in double quotes",
        ),
    };
    let message = format!("{description} (U+{code_point:04X}) outside a string");
    SyntaxError::new(span, message, help)
}

/// Converts the parser's `error` to one that points at the most likely cause.
pub(super) fn explain_parse_error(input: &ParserInput, error: &ParseError) -> SyntaxError {
    if let Err(line_ending_error) = check_line_endings(input.source) {
        return line_ending_error;
    }

    let range = error.range().start..error.range().end;
    if let Some(substitution_error) = explain_invalid_substitution(input, &range) {
        return substitution_error;
    }
    if *error.kind() == ParseErrorKind::UnterminatedObject
        && let Some(object_error) = explain_unclosed_object(input)
    {
        return object_error;
    }
    describe_error_kind(error.kind(), input.map_to_span(range))
}

/// Returns an error for the unquoted placeholder that overlaps or directly precedes `error_range`.
fn explain_invalid_substitution(
    input: &ParserInput,
    error_range: &Range<usize>,
) -> Option<SyntaxError> {
    let substitution = input.substitutions.iter().find(|substitution| {
        let gap = input
            .text
            .get(substitution.input_range.end..error_range.start);
        substitution.input_range.start <= error_range.end
            && gap.is_none_or(|gap| gap.trim().is_empty())
    })?;

    let span = input.source.create_span(substitution.source_range.clone());
    let problem = if substitution.input_range.is_empty() {
        "is not set"
    } else {
        "does not contain a JSON value"
    };
    let message = format!("unquoted `{}` {problem}", span.text());
    Some(SyntaxError::new(
        span,
        message,
        "set the variable, or put the placeholder in quotes",
    ))
}

/// Returns an error for the object that is unclosed according to the indentation of `input`.
fn explain_unclosed_object(input: &ParserInput) -> Option<SyntaxError> {
    let UnclosedBracket {
        offset,
        dedent_offset,
    } = find_unclosed_bracket(&input.text)?;
    if !input.text[offset..].starts_with('{') {
        return None;
    }

    let line = input.map_to_span(dedent_offset..dedent_offset).line();
    Some(SyntaxError::new(
        input.map_to_span(offset..offset + 1),
        "this object is never closed",
        format!("by the indentation, its `}}` belongs before line {line}"),
    ))
}

fn describe_error_kind(kind: &ParseErrorKind, span: Span) -> SyntaxError {
    use ParseErrorKind as Kind;

    let (message, help) = match kind {
        Kind::ExpectedComma => ("a comma is missing", "add `,` after this value"),
        Kind::SingleQuotedStringsNotAllowed => ("a string in single quotes", "use double quotes"),
        Kind::ExpectedStringObjectProperty => {
            ("a key without quotes", "put the key in double quotes")
        }
        Kind::UnexpectedWord => ("a word without quotes", "put text in double quotes"),
        Kind::UnterminatedObject => ("this object is never closed", "add the missing `}`"),
        Kind::UnterminatedArray => ("this list is never closed", "add the missing `]`"),
        Kind::UnterminatedCommentBlock => ("this comment is never closed", "add `*/`"),
        Kind::MultipleRootJsonValues => (
            "text after the end of the config",
            "look for an extra `}` above",
        ),
        Kind::String(_) => (
            "this string is not valid JSON",
            "close it, and write a backslash as \\\\",
        ),
        _ => (
            &*kind.to_string().to_lowercase(),
            "the file must be JSON, with comments (`//`, `/* */`) and trailing commas allowed",
        ),
    };
    SyntaxError::new(span, message, help)
}

/// An opening bracket that is still open when the indentation returns to that of its line.
struct UnclosedBracket {
    offset: usize,
    /// The offset of the first token that should follow the closing bracket.
    dedent_offset: usize,
}

/// An opening bracket, with the indentation of its line.
struct OpenBracket {
    offset: usize,
    indent_width: usize,
}

/// Returns the first bracket in `text` that is unclosed according to the indentation.
fn find_unclosed_bracket(text: &str) -> Option<UnclosedBracket> {
    let mut open_brackets: Vec<OpenBracket> = Vec::new();
    // The start of the current line, until its first token has been seen.
    let mut pending_line_start = Some(0);
    let mut indent_width = 0;

    let offsets = scan_regions(text).flat_map(|(region, range)| match region {
        Region::Code => range,
        Region::String => range.start..range.start + 1,
        Region::Comment => 0..0,
    });
    for offset in offsets {
        let byte = text.as_bytes()[offset];
        if byte == b'\n' {
            pending_line_start = Some(offset + 1);
        }
        if byte.is_ascii_whitespace() {
            continue;
        }

        let is_closing = matches!(byte, b'}' | b']');
        if let Some(line_start) = pending_line_start.take() {
            indent_width = offset - line_start;
            // The root is exempt, because its members are often not indented.
            if let [_root, .., innermost] = open_brackets.as_slice()
                && indent_width + usize::from(is_closing) <= innermost.indent_width
            {
                return Some(UnclosedBracket {
                    offset: innermost.offset,
                    dedent_offset: offset,
                });
            }
        }

        if is_closing {
            open_brackets.pop();
        } else if matches!(byte, b'{' | b'[') {
            open_brackets.push(OpenBracket {
                offset,
                indent_width,
            });
        }
    }
    None
}
