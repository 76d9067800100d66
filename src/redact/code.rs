//! Tells an expression in source code from a secret, for text whose code must stay readable.

use super::keys::is_secret_key;
use super::{SecretMatch, is_pasted_key};

/// Whether `secret`, a match in `text`, is an unquoted call, index, field, type or argument, as in
/// `token = get_token(request)`.
pub(super) fn is_expression(text: &str, secret: &SecretMatch) -> bool {
    let before = &text[..secret.range.start];
    let value = &text[secret.range.clone()];
    let after = &text[secret.range.end..];
    let follows_operator = before.trim_end_matches(' ').ends_with(['=', ':']);
    if secret.name.is_none() || !follows_operator {
        return false;
    }

    let name = value.split(['(', '[', '<']).next().unwrap_or(value);
    if !name.split(['.', ':']).all(is_identifier) {
        return false;
    }
    // `.env` files and connection strings have no space after `=`, and no argument list.
    let is_argument = after.starts_with([')', ',']);
    if !before.ends_with(' ') && !is_argument {
        return false;
    }

    // The match can extend over the arguments, where a key may have been pasted.
    if value.split(['(', '[', '<', '=']).any(is_pasted_key) {
        return false;
    }

    let is_call_or_index = name.len() < value.len();
    let is_secret_field = name
        .rsplit_once('.')
        .is_some_and(|(_, field)| is_secret_key(field));
    is_call_or_index || is_secret_field || is_argument || after.starts_with(';')
}

/// Whether `word` has letters and underscores, and at most one digit, at its end. It may be empty,
/// as it is inside `::`.
fn is_identifier(word: &str) -> bool {
    let letters = word.strip_suffix(|last: char| last.is_ascii_digit());
    let mut characters = letters.unwrap_or(word).chars();
    characters.all(|character| character.is_ascii_alphabetic() || character == '_')
        && !is_pasted_key(word)
}

#[cfg(test)]
mod tests {
    use crate::redact::mask_literal_secrets;

    #[test]
    fn expression_is_kept() {
        for line in [
            "token = get_token(request)",
            "password = request.form[\"password\"]",
            "password = settings.password",
            "def login(password: SecretStr):",
            "apiKey: config.apiKey2,",
            "connect(password=password)",
            "let token = Token::new();",
            "password: Option<String>,",
            "password: string;",
        ] {
            assert_eq!(mask_literal_secrets(line), line);
        }
    }

    #[test]
    fn literal_is_masked() {
        for line in [
            "password = \"madeup(x)\"",
            "password: madeup",
            "password = madeup.value",
            "PASSWORD=madeup(x",
            "Server=db;Password=madeup;",
            "{password: madeup-4f9a, user: a}",
            "login --password madeup;",
        ] {
            assert!(!mask_literal_secrets(line).contains("madeup"), "{line}");
        }
    }
}
