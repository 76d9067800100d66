//! Splits possibly invalid JSONC into strings, comments and code.

use std::iter;
use std::ops::Range;

/// The lexical class of a range of JSONC text.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Region {
    /// Anything outside strings and comments.
    Code,
    /// A string, including its quotes.
    String,
    /// A comment, including its delimiters but not the line ending after `//`.
    Comment,
}

/// Yields the consecutive regions of `text`, which must start outside any string or comment.
pub(crate) fn scan_regions(text: &str) -> impl Iterator<Item = (Region, Range<usize>)> {
    let mut offset = 0;
    iter::from_fn(move || {
        let start = offset;
        let (region, length) = read_region(&text[start..])?;
        offset += length;
        Some((region, start..offset))
    })
}

/// Returns the class and the length of the first region of `text`, or `None` if `text` is empty.
fn read_region(text: &str) -> Option<(Region, usize)> {
    let (region, length) = match text.as_bytes() {
        [] => return None,
        [b'"', ..] => (Region::String, find_string_end(text)),
        [b'/', b'/', ..] => (Region::Comment, text.find(['\n', '\r'])),
        [b'/', b'*', ..] => {
            let body_length = text["/*".len()..].find("*/");
            (
                Region::Comment,
                body_length.map(|length| length + "/**/".len()),
            )
        }
        [_, remaining @ ..] => {
            let next_index = remaining
                .iter()
                .position(|byte| matches!(byte, b'"' | b'/'));
            (Region::Code, next_index.map(|index| index + 1))
        }
    };
    Some((region, length.unwrap_or(text.len())))
}

/// Returns the offset after the closing quote of the string with which `text` starts.
fn find_string_end(text: &str) -> Option<usize> {
    let mut offset = 1;
    loop {
        match text.as_bytes().get(offset)? {
            b'"' => return Some(offset + 1),
            b'\\' => offset += 2,
            _ => offset += 1,
        }
    }
}

/// Yields the text of each comment in `text`.
pub(crate) fn find_comments(text: &str) -> impl Iterator<Item = &str> {
    scan_regions(text)
        .filter(|(region, _)| *region == Region::Comment)
        .map(|(_, range)| &text[range])
}

/// Returns the offset of the first `character` in `text` that is outside strings and comments.
pub(crate) fn find_in_code(text: &str, character: char) -> Option<usize> {
    scan_regions(text)
        .filter(|(region, _)| *region == Region::Code)
        .find_map(|(_, range)| Some(range.start + text[range].find(character)?))
}
