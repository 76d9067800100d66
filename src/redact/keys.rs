//! Classifies the names of keys and flags by whether their values are secrets.

use super::scan::{contains_any, ends_with_any};

/// How strongly the name of a key indicates that its value is a secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyKind {
    /// Any value is a secret.
    Secret,
    /// The name has other uses too, so only a random-looking value is a secret.
    Ambiguous,
}

#[rustfmt::skip]
const SECRET_SUFFIXES: &[&str] = &[
    "token", "secret", "password", "passwd", "passphrase", "authorization", "cookie", "apikey",
    "accesskey", "secretkey", "privatekey", "authkey", "licensekey", "masterkey",
    "subscriptionkey", "encryptionkey", "signingkey",
];

#[rustfmt::skip]
const AMBIGUOUS_SUFFIXES: &[&str] = &[
    "key", "keys", "auth", "credential", "credentials", "tokens", "secrets", "bearer", "jwt", "pwd",
];

/// Suffixes that indicate a secret only in the uppercase name of an environment variable.
const SECRET_VARIABLE_SUFFIXES: &[&str] = &["_KEY", "_PAT", "_PASS", "_PWD"];

/// Names that can indicate a secret only in the query of a URL.
#[rustfmt::skip]
const QUERY_PARAMETERS: &[&str] = &[
    "sig", "signature", "x-amz-signature", "x-goog-signature", "code", "session", "sessionid",
];

/// Suffixes of keys and tokens that grant no access.
const PUBLIC_SUFFIXES: &[&str] = &["publickey", "idempotencykey", "cachekey", "pagetoken"];

/// Classifies the key `name`. Returns `None` if it does not indicate a secret.
///
/// `separator` is the byte before `name=`: `?` or `&` in a query, `;` in a connection string.
pub(super) fn classify_key(name: &str, separator: Option<u8>) -> Option<KeyKind> {
    let normalized_name = normalize_key(name);

    let is_header = name.starts_with("x-") || name.starts_with("X-");
    let is_secret = ends_with_any(&normalized_name, SECRET_SUFFIXES)
        || ends_with_any(name, SECRET_VARIABLE_SUFFIXES)
        || (is_header && ends_with_any(&normalized_name, &["key", "auth"]))
        || (separator == Some(b';') && name.eq_ignore_ascii_case("pwd"));
    if is_secret {
        return Some(KeyKind::Secret);
    }

    let is_in_query = matches!(separator, Some(b'?' | b'&'));
    let is_ambiguous = ends_with_any(&normalized_name, AMBIGUOUS_SUFFIXES)
        || (is_in_query && QUERY_PARAMETERS.contains(&name.to_lowercase().as_str()))
        || is_api_key_typo(name);
    is_ambiguous.then_some(KeyKind::Ambiguous)
}

/// Returns whether `name` indicates that its value is a secret.
pub(crate) fn is_secret_key(name: &str) -> bool {
    classify_key(name, None) == Some(KeyKind::Secret)
}

/// Returns whether `name` is a key or token that grants no access, such as a public key.
pub(super) fn is_public_key(name: &str) -> bool {
    ends_with_any(&normalize_key(name), PUBLIC_SUFFIXES)
}

/// Returns whether `name` is the key of a password, as opposed to a token.
pub(super) fn is_password_key(name: &str) -> bool {
    contains_any(&name.to_lowercase(), &["pass", "pwd", "secret"])
}

fn is_api_key_typo(name: &str) -> bool {
    const MAX_LENGTH: usize = 8;
    const MAX_EDIT_DISTANCE: usize = 2;

    name.starts_with("api")
        && name.len() <= MAX_LENGTH
        && strsim::osa_distance(&name.to_lowercase(), "apikey") <= MAX_EDIT_DISTANCE
}

/// Converts `name` to lowercase and removes its hyphens and underscores.
fn normalize_key(name: &str) -> String {
    let mut normalized_name = name.to_lowercase();
    normalized_name.retain(|character| !matches!(character, '-' | '_'));
    normalized_name
}
