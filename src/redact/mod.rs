//! Finds and masks secrets in text, so that no excerpt, diff or log shows one.
//!
//! The text may be invalid JSONC, YAML, Markdown, a shell line or a message, so it is not parsed.
//! Each scanner recognizes one form of secret, and the number of passes over the text is constant.

mod assignments;
mod code;
mod dotenv;
mod keys;
mod known;
mod known_values;
mod logins;
mod private_keys;
mod scan;
mod stream;
#[cfg(test)]
mod tests;
mod tokens;
mod urls;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use crate::text::escape_control_chars;

pub(crate) use keys::is_secret_key;
pub(crate) use known::{Redactor, find_placeholders};
pub(crate) use known_values::KnownSecrets;
pub(crate) use stream::StreamMasker;
pub(crate) use values::{is_pasted_key, is_random};

/// A secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SecretMatch {
    /// The byte range of the secret.
    pub(crate) range: Range<usize>,
    /// The key or flag that the secret is assigned to.
    pub(crate) name: Option<String>,
    /// Whether the match warrants a warning. Other matches, such as a dummy key for a local server,
    /// are only masked.
    pub(crate) is_certain: bool,
}

impl SecretMatch {
    /// Creates a match for `text[range]` that has no key. It is certain unless it is a dummy value.
    fn without_key(text: &str, range: Range<usize>) -> Self {
        Self {
            is_certain: !values::is_dummy(&text[range.clone()]),
            range,
            name: None,
        }
    }
}

/// Returns the secrets in `text`, in order and without overlaps.
pub(crate) fn find_secrets(text: &str) -> Vec<SecretMatch> {
    let mut secrets = Vec::new();

    // Each word scanner skips the words that it has consumed as a value, which keeps it linear.
    let mut next_key_offset = 0;
    let mut next_token_offset = 0;
    for word in scan::find_words(text) {
        if word.start >= next_key_offset {
            next_key_offset = assignments::scan_assignment(text, word.clone(), &mut secrets);
        }
        if word.start >= next_token_offset {
            next_token_offset = word.end;
            if let Some(range) = tokens::find_token(text, word.clone()) {
                next_token_offset = range.end;
                secrets.push(SecretMatch::without_key(text, range));
            } else if tokens::is_quoted_random_string(text, &word) {
                secrets.push(SecretMatch {
                    range: word,
                    name: None,
                    is_certain: false,
                });
            }
        }
    }

    secrets.extend(urls::find_url_secrets(text));
    secrets.extend(logins::find_login_passwords(text));
    secrets.extend(private_keys::find_private_keys(text));
    merge_overlapping_matches(secrets)
}

/// Sorts `secrets` by offset and combines those that overlap.
fn merge_overlapping_matches(mut secrets: Vec<SecretMatch>) -> Vec<SecretMatch> {
    secrets.sort_by_key(|secret| secret.range.start);

    let mut merged: Vec<SecretMatch> = Vec::new();
    for secret in secrets {
        match merged.last_mut() {
            Some(previous) if secret.range.start < previous.range.end => {
                previous.range.end = previous.range.end.max(secret.range.end);
                previous.is_certain |= secret.is_certain;
                previous.name = previous.name.take().or(secret.name);
            }
            _ => merged.push(secret),
        }
    }
    merged
}

/// Replaces each byte of each secret in `text` with `*`.
///
/// The length and the line endings are preserved, so spans remain valid.
pub(crate) fn mask_secrets(text: &str) -> Cow<'_, str> {
    mask_matches(text, &find_secrets(text))
}

/// Like [`mask_secrets`], but keeps the expressions that source code assigns to a secret's name.
pub(crate) fn mask_literal_secrets(text: &str) -> Cow<'_, str> {
    let mut secrets = find_secrets(text);
    secrets.retain(|secret| !code::is_expression(text, secret));
    mask_matches(text, &secrets)
}

/// Masks the secrets in `text` and escapes its control characters, for display.
pub(crate) fn sanitize_text(text: &str) -> String {
    escape_control_chars(&mask_secrets(text)).into_owned()
}

/// Masks `secrets`, which must be the matches for `text`.
pub(crate) fn mask_matches<'a>(text: &'a str, secrets: &[SecretMatch]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }

    let mut masked = String::with_capacity(text.len());
    for secret in secrets {
        masked.push_str(&text[masked.len()..secret.range.start]);
        for byte in text[secret.range.clone()].bytes() {
            let is_line_ending = matches!(byte, b'\n' | b'\r');
            masked.push(if is_line_ending { byte.into() } else { '*' });
        }
    }
    masked.push_str(&text[masked.len()..]);
    Cow::Owned(masked)
}
