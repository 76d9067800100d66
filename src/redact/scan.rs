//! Character classes and bounded searches that the secret scanners share.

use std::iter;
use std::ops::Range;

/// How many bytes a scanner examines on either side of a position. The bound keeps scans linear.
const MAX_CONTEXT_BYTES: usize = 256;

/// Returns whether `character` can be part of a key, a flag or a token.
pub(super) fn is_word_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// Returns whether `character` can be part of an unquoted value.
pub(super) fn is_unquoted_char(character: char) -> bool {
    !character.is_whitespace() && !"\"'`\\,;&|)}]“”".contains(character)
}

/// Returns whether `character` ends a URL or a login: whitespace, a quote or a backslash.
pub(super) fn is_address_delimiter(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '\'' | '`' | '\\')
}

/// Yields the range of each run of word characters in `text`.
pub(super) fn find_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    iter::from_fn(move || {
        // Word characters are ASCII, so the text need not be decoded.
        let is_word_byte = |byte: u8| is_word_char(byte.into());
        let start = end + text[end..].bytes().position(is_word_byte)?;
        end = start
            + text[start..]
                .bytes()
                .take_while(|byte| is_word_byte(*byte))
                .count();
        Some(start..end)
    })
}

/// Returns the offset of the first character from `start` on that fails `predicate`, or else the
/// length of `text`.
pub(super) fn find_run_end(text: &str, start: usize, predicate: impl Fn(char) -> bool) -> usize {
    text[start..]
        .find(|character| !predicate(character))
        .map_or(text.len(), |length| start + length)
}

/// Returns the end of the unquoted argument at `start`, at most [`MAX_CONTEXT_BYTES`] later.
pub(super) fn find_argument_end(text: &str, start: usize) -> usize {
    start + find_run_end(get_context_after(text, start), 0, is_unquoted_char)
}

/// Returns about [`MAX_CONTEXT_BYTES`] of `text` that end at `offset`.
pub(super) fn get_context_before(text: &str, offset: usize) -> &str {
    &text[text.floor_char_boundary(offset.saturating_sub(MAX_CONTEXT_BYTES))..offset]
}

/// Returns up to [`MAX_CONTEXT_BYTES`] of `text` that start at `offset`.
pub(super) fn get_context_after(text: &str, offset: usize) -> &str {
    &text[offset..text.floor_char_boundary(offset + MAX_CONTEXT_BYTES)]
}

pub(super) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Returns whether every byte of `text` is an ASCII digit, which is true of an empty string.
pub(super) fn has_only_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub(super) fn ends_with_any(text: &str, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| text.ends_with(suffix))
}

pub(super) fn contains_any(text: &str, substrings: &[&str]) -> bool {
    substrings.iter().any(|substring| text.contains(substring))
}
