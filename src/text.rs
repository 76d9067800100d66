//! String helpers that several modules share.

use std::borrow::Cow;

use itertools::Itertools;
use sha2::{Digest, Sha256};
use unicode_width::UnicodeWidthChar;

const MAX_LISTED_NAMES: usize = 16;

/// Replaces each control or bidirectional override character in `text` with its escape sequence, so
/// that a user's text cannot control the terminal.
pub(crate) fn escape_control_chars(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control_char) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_control_char(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Returns whether `character` is a control character or changes the direction of later text.
pub(crate) fn is_control_char(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the length in bytes of the longest prefix of `characters` that fits in `max_columns`.
pub(crate) fn count_bytes_within_width(
    characters: impl Iterator<Item = char>,
    max_columns: usize,
) -> usize {
    let mut column_count = 0;
    let mut byte_count = 0;
    for character in characters {
        column_count += character.width().unwrap_or(0);
        if column_count > max_columns {
            break;
        }
        byte_count += character.len_utf8();
    }
    byte_count
}

/// Returns `text`, or if it is wider than `max_columns`, as much as fits before an ellipsis.
pub(crate) fn truncate_to_width(text: &str, max_columns: usize) -> String {
    if count_bytes_within_width(text.chars(), max_columns) == text.len() {
        return text.to_owned();
    }
    let length = count_bytes_within_width(text.chars(), max_columns.saturating_sub(1));
    format!("{}…", &text[..length])
}

/// Joins `names` with commas, each in backticks. Names beyond [`MAX_LISTED_NAMES`] become `...`.
pub(crate) fn format_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut quoted_names = names.into_iter().map(|name| format!("`{name}`"));
    let list = quoted_names.by_ref().take(MAX_LISTED_NAMES).join(", ");
    if quoted_names.next().is_some() {
        format!("{list}, ...")
    } else {
        list
    }
}

/// Returns `count` followed by `noun`, with an `s` unless `count` is 1.
pub(crate) fn pluralize(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns the first 8 bytes of the SHA-256 of `bytes`, in hexadecimal.
///
/// Stored formats depend on this value.
pub(crate) fn hash_bytes(bytes: &[u8]) -> String {
    let digest: [u8; 32] = Sha256::digest(bytes).into();
    let (words, _) = digest.as_chunks();
    format!("{:016x}", u64::from_be_bytes(words[0]))
}
