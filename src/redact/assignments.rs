//! Finds secrets that are the value of a key or a flag, such as `"apiKey": "..."` or `--token ...`.

use std::ops::Range;

use super::SecretMatch;
use super::keys::{KeyKind, classify_key, is_password_key, is_public_key};
use super::scan::{find_run_end, find_words, get_context_after, has_only_digits, is_unquoted_char};
use super::values::{is_dummy, is_pasted_key, is_placeholder, is_random, is_secret_location};

const QUOTES: [&str; 9] = ["\\\"", "\"", "'", "`", "“", "”", "‘", "’", "**"];
const ASSIGNMENT_OPERATORS: [&str; 6] = ["=>", ":=", ":", "=", "：", "＝"];
const AUTH_SCHEMES: [&str; 5] = ["bearer ", "basic ", "token ", "apikey ", "bot "];

/// A key or flag whose name indicates a secret.
struct SecretKey<'a> {
    name: &'a str,
    kind: KeyKind,
    is_followed_by_equals: bool,
}

/// The location of a value, excluding its quotes and its authentication scheme.
struct ValueToken {
    range: Range<usize>,
    is_quoted: bool,
}

/// Appends to `secrets` the secrets in the value or array that is assigned to the word `key_range`.
///
/// Returns the offset at which the next key can start.
pub(super) fn scan_assignment(
    text: &str,
    key_range: Range<usize>,
    secrets: &mut Vec<SecretMatch>,
) -> usize {
    let name = &text[key_range.clone()];
    let Some(value_start) = find_value_start(text, &key_range) else {
        return key_range.end;
    };
    let is_followed_by_equals = text[key_range.end..].starts_with('=');
    let separator = if is_followed_by_equals {
        text[..key_range.start].bytes().next_back()
    } else {
        None
    };
    let Some(kind) = classify_key(name, separator) else {
        return key_range.end;
    };
    let key = SecretKey {
        name,
        kind,
        is_followed_by_equals,
    };

    let Some(mut item_start) = find_string_after(text, value_start, '[') else {
        return scan_value(text, value_start, &key, secrets);
    };
    loop {
        let item_end = scan_value(text, item_start, &key, secrets);
        let after_quote = text.ceil_char_boundary(item_end + 1);
        match find_string_after(text, after_quote, ',') {
            Some(next_start) => item_start = next_start,
            None => return item_end,
        }
    }
}

/// Returns the offset of the opening quote if the tokens at `offset` are `delimiter` and a string.
fn find_string_after(text: &str, offset: usize, delimiter: char) -> Option<usize> {
    let context = get_context_after(text, offset);
    let item = skip_trivia(skip_trivia(context).strip_prefix(delimiter)?);
    item.starts_with('"')
        .then(|| offset + context.len() - item.len())
}

/// Appends to `secrets` the secrets in the value of `key` at `start`. Returns the end of the value.
fn scan_value(text: &str, start: usize, key: &SecretKey, secrets: &mut Vec<SecretMatch>) -> usize {
    let ValueToken { range, is_quoted } = read_value(text, start, key.name);
    let value = &text[range.clone()];
    let end = range.end;

    if is_placeholder(value) && !is_numeric_password(key.name, value) {
        secrets.extend(find_pasted_keys(value).map(|word| SecretMatch {
            range: range.start + word.start..range.start + word.end,
            name: Some(key.name.to_owned()),
            is_certain: true,
        }));
        return end;
    }
    if !is_quoted && !key.is_followed_by_equals && is_prose(key.name, value, &text[end..]) {
        return end;
    }

    if key.kind == KeyKind::Secret || is_random(value) {
        let is_expression = !is_quoted && value.contains(['(', '[', '.']) && !is_random(value);
        secrets.push(SecretMatch {
            range,
            name: Some(key.name.to_owned()),
            is_certain: !is_expression && !is_likely_harmless(key.name, value),
        });
    }
    end
}

/// Yields the ranges of the keys pasted into `placeholder`, as in `<KEY>` or `{env:NAME:-KEY}`.
fn find_pasted_keys(placeholder: &str) -> impl Iterator<Item = Range<usize>> {
    find_words(placeholder).filter(|word| {
        let is_file_name = placeholder[..word.start].ends_with('/');
        !is_file_name && is_pasted_key(&placeholder[word.clone()])
    })
}

/// Returns whether `value` is a password of only digits. Under most other keys a number is a count,
/// as in `max_token`.
fn is_numeric_password(key_name: &str, value: &str) -> bool {
    const MIN_LENGTH: usize = 4;

    value.len() >= MIN_LENGTH && has_only_digits(value) && is_password_key(key_name)
}

/// Returns whether `value` probably grants no access, although `key_name` indicates a secret.
fn is_likely_harmless(key_name: &str, value: &str) -> bool {
    const MAX_LABEL_LENGTH: usize = 15;

    let is_label = key_name.ends_with("_KEY")
        && value.len() <= MAX_LABEL_LENGTH
        && !value.contains(char::is_lowercase);
    is_label || is_dummy(value) || is_secret_location(value) || is_public_key(key_name)
}

/// Returns the offset of the value of the word `key_range`, or `None` if no value follows it.
fn find_value_start(text: &str, key_range: &Range<usize>) -> Option<usize> {
    let is_flag = text[key_range.clone()].starts_with("--");
    // Most words are followed by another one, as in prose.
    if !is_flag
        && matches!(text.as_bytes()[key_range.end..], [b' ', next, ..] if next.is_ascii_alphanumeric())
    {
        return None;
    }
    let context = get_context_after(text, key_range.end);
    let closing_quote = find_leading_quote(context);
    let after_key = &context[closing_quote.map_or(0, str::len)..];
    let next_token = skip_trivia(after_key);
    let after_operator = ASSIGNMENT_OPERATORS
        .iter()
        .find_map(|operator| next_token.strip_prefix(operator));

    let value = if let Some(after_operator) = after_operator {
        // `KEY= command` assigns an empty value, and `::` and `==` are not assignments.
        if after_key.starts_with("= ") || after_operator.starts_with([':', '=']) {
            return None;
        }
        let value = skip_trivia(after_operator);
        let is_value = closing_quote.is_some()
            || is_on_first_line(after_key, value)
            || find_leading_quote(value).is_some();
        is_value.then_some(value)?
    } else if closing_quote.is_some_and(|quote| quote.contains(['"', '\'', '”'])) {
        // The array item after a flag, or the value of a JSON member whose colon is missing.
        let value = match next_token.strip_prefix(',') {
            Some(after_comma) if is_flag => skip_trivia(after_comma),
            _ => next_token,
        };
        find_leading_quote(value)?;
        (is_flag || is_on_first_line(after_key, value)).then_some(value)?
    } else if is_flag && closing_quote.is_none() {
        find_flag_argument(after_key)?
    } else {
        return None;
    };
    Some(key_range.end + context.len() - value.len())
}

/// Returns the suffix of `after_flag` that starts with the flag's argument: the next word on the
/// line, the next item of a YAML list, or the first word of a continuation line.
fn find_flag_argument(after_flag: &str) -> Option<&str> {
    let next_token = skip_trivia(after_flag);
    if next_token.len() == after_flag.len() {
        return None;
    }
    if let Some(argument) = next_token
        .strip_prefix("- ")
        .or(next_token.strip_prefix('\\'))
    {
        return Some(argument.trim_start());
    }
    is_on_first_line(after_flag, next_token).then_some(next_token)
}

/// Returns whether `suffix`, which must be a suffix of `text`, starts on the first line of `text`.
fn is_on_first_line(text: &str, suffix: &str) -> bool {
    !text[..text.len() - suffix.len()].contains('\n')
}

fn find_leading_quote(text: &str) -> Option<&'static str> {
    QUOTES.into_iter().find(|quote| text.starts_with(quote))
}

/// Strips leading whitespace and comments from `text`. `//` starts a comment only after whitespace.
fn skip_trivia(mut text: &str) -> &str {
    loop {
        let trimmed = text.trim_start();
        let terminator = match trimmed.get(..2) {
            Some("/*") => "*/",
            Some("//") if trimmed.len() < text.len() => "\n",
            _ => return trimmed,
        };
        let Some((_, after_comment)) = trimmed.split_once(terminator) else {
            return trimmed;
        };
        text = after_comment;
    }
}

/// Delimits the value of the key `key_name` that starts at `start`.
fn read_value(text: &str, mut start: usize, key_name: &str) -> ValueToken {
    let quote = find_leading_quote(&text[start..]);
    start += quote.map_or(0, str::len);
    // Pasting a quoted value between quotes doubles the quote.
    if matches!(text.as_bytes()[start..], [b'"', next, ..] if next.is_ascii_alphanumeric()) {
        start += 1;
    }
    start += find_auth_scheme(&text[start..]).map_or(0, str::len);

    let end = match quote {
        Some(quote) => find_closing_quote(text, start, quote),
        None => find_unquoted_value_end(text, start, key_name),
    };
    ValueToken {
        range: start..end,
        is_quoted: quote.is_some(),
    }
}

/// Returns the scheme, such as `bearer `, with which `text` starts in any case.
fn find_auth_scheme(text: &str) -> Option<&'static str> {
    AUTH_SCHEMES.into_iter().find(|scheme| {
        text.get(..scheme.len())
            .is_some_and(|prefix| prefix.eq_ignore_ascii_case(scheme))
    })
}

/// Returns the offset of the quote that closes `opening_quote`, or else of the end of the line.
fn find_closing_quote(text: &str, start: usize, opening_quote: &str) -> usize {
    let mut is_escaped = false;
    for (offset, character) in text[start..].char_indices() {
        let is_closing_quote = text[start + offset..].starts_with(opening_quote)
            || (!opening_quote.is_ascii() && matches!(character, '”' | '’' | '"'));
        if matches!(character, '\n' | '\r') || (is_closing_quote && !is_escaped) {
            return start + offset;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}

/// Returns the end of the unquoted value at `start`. A `Cookie` header includes all of its pairs.
fn find_unquoted_value_end(text: &str, start: usize, key_name: &str) -> usize {
    let end = find_run_end(text, start, is_unquoted_char);
    if key_name.eq_ignore_ascii_case("cookie") && text[start..end].contains('=') {
        return find_run_end(text, start, |c| !"\"'`\\\r\n".contains(c));
    }
    end
}

/// Returns whether `value` is a word of a sentence, as in "token: the unit of cost".
fn is_prose(key_name: &str, value: &str, following_text: &str) -> bool {
    const MAX_WORD_LENGTH_AFTER_FLAG: usize = 4;

    let word = value.trim_end_matches(['.', ':', '!', '?']);
    if !word.chars().all(|c| c.is_alphabetic() || c == '-') || is_random(word) {
        return false;
    }
    if key_name.starts_with('-') {
        return word.len() <= MAX_WORD_LENGTH_AFTER_FLAG || word == "option";
    }

    let ends_sentence = word.len() < value.len();
    ends_sentence
        || following_text
            .trim_start_matches([' ', ','])
            .starts_with(|c: char| c.is_alphanumeric() || "`(\"".contains(c))
}
