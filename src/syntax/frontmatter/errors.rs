//! Turns the errors of the YAML parser into actionable messages.

use crate::syntax::error::SyntaxError;
use crate::syntax::span::Span;

/// The characters that have a special meaning at the start of a YAML value.
const INDICATORS: [char; 10] = ['[', '{', '*', '&', '@', '`', '%', '!', '"', '\''];

/// Builds the error for the line of `header` that caused `parser_message` at `error_offset`.
pub(super) fn explain_yaml_error(
    header: &Span,
    error_offset: usize,
    parser_message: &str,
) -> SyntaxError {
    // The parser fails some lines after an unclosed quote, so report the line that opens it.
    let unclosed_quote_line = find_line_with_unclosed_quote(header, error_offset);
    let offset = unclosed_quote_line.unwrap_or(error_offset.min(header.end.saturating_sub(1)));

    let source = &header.source;
    let line_range = source.find_line_range(offset);
    let line = &source.text[line_range.clone()];
    let content = line.trim_start();

    // The parser's messages for the first two cases refer to scalars and anchors.
    let (cause, help) = if unclosed_quote_line.is_some() {
        ("a quote is never closed", "close the quote on this line")
    } else if content.starts_with('*') {
        (
            "a key cannot start with a bare `*`",
            "quote a key that starts with `*`, as in \"*\": deny",
        )
    } else {
        (parser_message, suggest_fix(header, line))
    };
    let span = source.create_span(line_range.end - content.len()..line_range.end);
    SyntaxError::new(span, format!("invalid YAML: {cause}"), help)
}

/// Returns the start of the first line up to `error_offset` whose value has no closing quote.
fn find_line_with_unclosed_quote(header: &Span, error_offset: usize) -> Option<usize> {
    let mut line_start = header.start;
    for line in header.text().split_inclusive('\n') {
        if line_start <= error_offset
            && let Some((_, value)) = line.split_once(": ")
            && has_unclosed_quote(value.trim())
        {
            return Some(line_start);
        }
        line_start += line.len();
    }
    None
}

fn has_unclosed_quote(value: &str) -> bool {
    let mut characters = value.chars();
    match characters.next() {
        Some(quote @ ('"' | '\'')) => !characters.as_str().contains(quote),
        _ => false,
    }
}

/// Returns the most likely fix for the invalid `line` of `header`.
fn suggest_fix(header: &Span, line: &str) -> &'static str {
    let is_header_unclosed = header.end == header.source.text.len();
    let value = line.split_once(':').map_or("", |(_, value)| value.trim());
    let is_continuation_line = line
        .trim_start()
        .split_once(": ")
        .is_some_and(|(key, _)| key.contains(' '));

    if line.starts_with('\t') {
        "indent with spaces, not tabs"
    } else if is_header_unclosed {
        "end the frontmatter with a line that contains only `---`"
    } else if value.contains(": ") || value.starts_with(INDICATORS) {
        "put the whole value in double quotes"
    } else if is_continuation_line {
        "put the whole value, with all its lines, in double quotes"
    } else {
        "check the indentation: keys of one map must start in the same column"
    }
}
