//! Finds secrets that have no key: vendor tokens, HTTP credentials and password arguments.

use std::ops::Range;

use super::keys::is_secret_key;
use super::scan::{
    contains_any, find_argument_end, find_run_end, get_context_after, get_context_before,
    has_digit, has_only_digits, is_word_char,
};
use super::values::{MIN_TOKEN_LENGTH, is_pasted_key, is_placeholder, is_random, is_vendor_token};

/// The flags whose value is a password, each with the text of the command that has it.
const PASSWORD_FLAGS: &[(&str, &str)] = &[
    ("-p", " login "),
    ("-p", "sshpass "),
    ("-a", "redis-cli "),
    ("--pass", "redis-cli "),
    ("-b", "secret set "),
    ("--body", "secret set "),
];

/// Returns the range of the secret that the range `word` of `text` contains or introduces.
pub(super) fn find_token(text: &str, mut word: Range<usize>) -> Option<Range<usize>> {
    // The letter of an escape such as `\n` in a JSON string is not part of the word.
    if text[..word.start].ends_with('\\') {
        word.start += 1;
    }

    let preceding_text = get_context_before(text, word.start);
    match &text.as_bytes()[word.clone()] {
        b"Bearer" | b"bearer" | b"Basic" if text[word.end..].starts_with(' ') => {
            find_http_credentials(text, word.end + 1)
        }
        b"-u" | b"--user" if preceding_text.contains("curl") => find_curl_password(text, word.end),
        [b'-', b'p', _, ..] if contains_any(preceding_text, &["mysql", "mariadb"]) => {
            find_mysql_password(text, word)
        }
        b"PASSWORD" | b"password" | b"BY" | b"by" if is_sql_password_clause(text, &word) => {
            find_next_argument(text, word.end)
        }
        b"echo" | b"printf" if is_piped_to_login(text, word.end) => {
            find_next_argument(text, word.end)
        }
        _ if introduces_password(&text[word.clone()], preceding_text) => {
            find_next_argument(text, word.end)
        }
        _ if let Some(range) = find_telegram_token(text, &word) => Some(range),
        _ if word.len() >= MIN_TOKEN_LENGTH => find_standalone_token(text, word),
        _ => None,
    }
}

/// Returns the range of the credentials at `start`, which follows `Bearer ` or `Basic `.
fn find_http_credentials(text: &str, start: usize) -> Option<Range<usize>> {
    const MIN_ENCODED_LENGTH: usize = 8;

    let end = find_run_end(text, start, |c| is_word_char(c) || "+/=~".contains(c));
    let value = &text[start..end];
    let is_encoded = value.len() >= MIN_ENCODED_LENGTH && (has_digit(value) || value.contains('='));
    ((is_encoded || is_random(value)) && !is_placeholder(value)).then_some(start..end)
}

/// Returns the range of the password in the `user:password` argument that follows `flag_end`.
fn find_curl_password(text: &str, flag_end: usize) -> Option<Range<usize>> {
    let start = find_run_end(text, flag_end, |c| {
        c.is_whitespace() || "\"',=\\".contains(c)
    });
    let end = find_argument_end(text, start);
    let (user, password) = text[start..end].split_once(':')?;
    if user.starts_with('{') || is_placeholder(password) {
        return None;
    }
    Some(end - password.len()..end)
}

/// Returns the range of the password in the `-pPASSWORD` argument that starts with `word`.
fn find_mysql_password(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let range = word.start + "-p".len()..find_argument_end(text, word.end);
    let value = &text[range.clone()];
    let is_port_mapping = value
        .chars()
        .all(|c| c.is_ascii_digit() || ":.".contains(c));
    (!is_placeholder(value) && !is_port_mapping).then_some(range)
}

/// Returns the range of `word` if it is a vendor token, or a key pasted into a placeholder.
fn find_standalone_token(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let token = text[word.clone()].trim_end_matches('.');
    let preceding_text = &text[..word.start];
    let is_in_placeholder = preceding_text.ends_with("{env:")
        || (preceding_text.ends_with("{file:") && !token.contains('.'));
    let is_secret = is_vendor_token(token) || (is_in_placeholder && is_pasted_key(token));
    is_secret.then_some(word.start..word.start + token.len())
}

/// Whether the argument after `word` is a password, in a command that starts in `preceding_text`.
fn introduces_password(word: &str, preceding_text: &str) -> bool {
    let get_command = || {
        preceding_text
            .rsplit(['\n', ';', '|', '&'])
            .next()
            .unwrap_or_default()
    };
    if word.starts_with('-') {
        return PASSWORD_FLAGS
            .iter()
            .any(|(flag, command)| *flag == word && get_command().contains(command));
    }
    // The key can be the end of a longer argument, as in `//registry/:_authToken`.
    let previous_words = preceding_text.trim_end_matches(|c: char| !c.is_whitespace());
    (previous_words.ends_with("config set ") || previous_words.ends_with("configure set "))
        && is_secret_key(word)
}

/// Whether `word` ends `PASSWORD` or `IDENTIFIED BY` in SQL, so that a string literal follows.
fn is_sql_password_clause(text: &str, word: &Range<usize>) -> bool {
    let preceding_text = get_context_before(text, word.start).to_lowercase();
    text[word.end..].starts_with(" '")
        && contains_any(
            &preceding_text,
            &[
                "create user",
                "alter user",
                "create role",
                "alter role",
                "identified ",
            ],
        )
}

/// Whether the command whose arguments start at `offset` is piped to a program that reads a password.
fn is_piped_to_login(text: &str, offset: usize) -> bool {
    let line = get_context_after(text, offset)
        .lines()
        .next()
        .unwrap_or_default();
    line.split_once('|').is_some_and(|(_, consumer)| {
        contains_any(consumer, &["--password-stdin", "--with-token", "sudo -S"])
    })
}

/// Returns the range of the first argument after `offset` that is not `-n` or a `%s` format, without
/// its quotes. Returns `None` for a placeholder.
fn find_next_argument(text: &str, offset: usize) -> Option<Range<usize>> {
    let context = get_context_after(text, offset);
    let mut remainder = context.strip_prefix(' ')?.trim_start_matches(' ');
    for prefix in ["-n ", "%s ", "'%s' ", "\"%s\" "] {
        remainder = remainder.strip_prefix(prefix).unwrap_or(remainder);
    }

    let mut start = offset + context.len() - remainder.len();
    let end = match remainder.chars().next()? {
        quote @ ('"' | '\'') => {
            start += 1;
            start + remainder[1..].find(quote).unwrap_or(remainder.len() - 1)
        }
        _ => find_argument_end(text, start),
    };
    (!is_placeholder(&text[start..end])).then_some(start..end)
}

/// Returns the range of the Telegram bot token, `ID:KEY`, that starts with `word`.
fn find_telegram_token(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    const ID_LENGTHS: Range<usize> = 6..13;
    const KEY_LENGTHS: Range<usize> = 30..48;

    let word_text = &text[word.clone()];
    let id = word_text.strip_prefix("bot").unwrap_or(word_text);
    if !ID_LENGTHS.contains(&id.len()) || !has_only_digits(id) {
        return None;
    }
    let remainder = get_context_after(text, word.end).strip_prefix(':')?;
    let key = &remainder[..find_run_end(remainder, 0, is_word_char)];
    (KEY_LENGTHS.contains(&key.len()) && key.contains(char::is_uppercase))
        .then(|| word.end - id.len()..word.end + 1 + key.len())
}

/// Whether `word` is a whole string of random digits and letters in both cases. Under any key, that
/// is more often a credential than an ID.
pub(super) fn is_quoted_random_string(text: &str, word: &Range<usize>) -> bool {
    let value = &text[word.clone()];
    text[..word.start].ends_with('"')
        && text[word.end..].starts_with('"')
        && is_pasted_key(value)
        && value.contains(char::is_uppercase)
        && value.chars().all(char::is_alphanumeric)
}
