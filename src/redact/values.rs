//! Heuristics that distinguish secret values from placeholders, dummy values and ordinary words.

use super::scan::{contains_any, has_digit, starts_with_any};

/// The minimum length of a string that can look random.
const MIN_RANDOM_LENGTH: usize = 16;

/// The minimum length of a token that is recognized without a key.
pub(super) const MIN_TOKEN_LENGTH: usize = 20;

#[rustfmt::skip]
const VENDOR_PREFIXES: &[&str] = &[
    "sk-", "sk_", "rk_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
    "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "hf_",
    "npm_", "pypi-", "gsk_", "xai-", "pplx-", "nvapi-", "csk-", "ctx7sk-", "tvly-", "fc-", "r8_",
    "sbp_", "dop_v1_", "lin_api_", "ntn_", "figd_", "shpat_", "whsec_", "sntrys_", "sntryu_",
    "dckr_pat_", "hvs.", "SG.", "jina_", "AGE-SECRET-KEY-",
];

#[rustfmt::skip]
const KEY_FILE_EXTENSIONS: &[&str] = &[
    "json", "pem", "key", "p8", "p12", "pfx", "crt", "gpg", "asc", "txt", "yaml", "yml",
];

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "true", "false", "null", "undefined", "yes", "no", "on", "off", "allow", "ask", "deny",
    "string", "number", "boolean", "str", "bearer", "basic",
];

#[rustfmt::skip]
pub(super) const DUMMY_VALUES: &[&str] = &[
    "none", "ollama", "lm-studio", "lmstudio", "local", "empty", "unused", "secret", "password",
    "pass", "token", "key", "public", "test", "admin", "postgres", "root", "sk-1234", "sk-local",
];

#[rustfmt::skip]
const DUMMY_SUBSTRINGS: &[&str] = &[
    "example", "placeholder", "dummy", "redacted", "changeme", "change-me", "replace",
    "not-needed", "not_needed", "no-key", "not-required", "api-key", "api_key", "apikey", "-here",
    "_here",
];

/// Markers of a dummy value that are short enough to occur in a random string by chance.
const SHORT_DUMMY_SUBSTRINGS: &[&str] = &["your", "xxx", "...", "…"];

/// Returns whether `value` refers to a secret stored elsewhere, or is not a string at all.
pub(super) fn is_placeholder(value: &str) -> bool {
    const MAX_NUMBER_LENGTH: usize = 11;

    is_variable_reference(value)
        || value.starts_with(['{', '[', '<', '-', '|', '>'])
        || contains_any(
            value,
            &["{env:", "{file:", "${", "process.env", "os.environ"],
        )
        || starts_with_any(value, &["~/", "./", "op://"])
        || !value.contains(char::is_alphanumeric)
        || (value.len() <= MAX_NUMBER_LENGTH && value.parse::<f64>().is_ok())
        || KEYWORDS
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(value))
}

/// Returns whether `value` is an expansion in the syntax of a POSIX shell, PowerShell or `cmd`.
fn is_variable_reference(value: &str) -> bool {
    match value.strip_prefix('$') {
        Some(name) => {
            starts_with_any(name, &["{", "(", "env:"])
                || name.chars().all(|c| c.is_alphanumeric() || c == '_')
        }
        None => value.starts_with('%') && value.ends_with('%'),
    }
}

/// Returns whether `value` is typical of an example, or of a required key that nothing verifies.
pub(super) fn is_dummy(value: &str) -> bool {
    const MIN_SECRET_LENGTH: usize = 6;
    const MAX_WORD_LENGTH: usize = 11;

    let lowercase = value.to_lowercase();
    if value.len() < MIN_SECRET_LENGTH
        || DUMMY_VALUES.contains(&lowercase.as_str())
        || contains_any(&lowercase, DUMMY_SUBSTRINGS)
    {
        return true;
    }
    if is_random(value) {
        return false;
    }

    let has_only_words = value
        .chars()
        .all(|c| c.is_alphabetic() || "-_ ".contains(c));
    (has_only_words && (value.contains([' ', '_']) || value.len() <= MAX_WORD_LENGTH))
        || contains_any(&lowercase, SHORT_DUMMY_SUBSTRINGS)
}

/// Returns whether `value` is the file name or the identifier of a secret, not the secret itself.
pub(super) fn is_secret_location(value: &str) -> bool {
    let is_key_file = value
        .rsplit_once('.')
        .is_some_and(|(_, extension)| KEY_FILE_EXTENSIONS.contains(&extension));
    is_key_file || starts_with_any(value, &["arn:", "alias/", "id="])
}

/// Returns whether `value` is long and alternates between digits, uppercase and lowercase letters
/// more often than words and model IDs do.
pub(crate) fn is_random(value: &str) -> bool {
    const MAX_MEAN_RUN_WITH_DIGITS: usize = 6;
    const MAX_MEAN_RUN_WITHOUT_DIGITS: usize = 3;

    if value.len() < MIN_RANDOM_LENGTH || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return false;
    }

    let transition_count = value
        .as_bytes()
        .windows(2)
        .filter(|pair| is_class_transition(pair[0], pair[1]))
        .count();
    let max_mean_run = if has_digit(value) {
        MAX_MEAN_RUN_WITH_DIGITS
    } else {
        MAX_MEAN_RUN_WITHOUT_DIGITS
    };
    transition_count * max_mean_run >= value.len()
}

/// Returns whether `left` and `right` are different ones of digit, uppercase and lowercase letter.
fn is_class_transition(left: u8, right: u8) -> bool {
    left.is_ascii_alphanumeric()
        && right.is_ascii_alphanumeric()
        && (left.is_ascii_digit() != right.is_ascii_digit()
            || left.is_ascii_uppercase() != right.is_ascii_uppercase())
}

/// Returns whether `word` is a JSON Web Token, or a token with a known vendor's prefix.
pub(super) fn is_vendor_token(word: &str) -> bool {
    let is_jwt = word.starts_with("eyJ") && word.split('.').count() >= 3;
    is_jwt
        || VENDOR_PREFIXES
            .iter()
            .filter_map(|prefix| word.strip_prefix(prefix))
            .any(is_token_body)
}

/// Returns whether `body`, which follows a vendor's prefix, is encoded data as opposed to words.
fn is_token_body(body: &str) -> bool {
    const MIN_LOWERCASE_SEGMENT_LENGTH: usize = 24;

    is_random(body)
        || body.split(['-', '_', '.']).any(|segment| {
            if segment.bytes().all(|byte| byte.is_ascii_lowercase()) {
                segment.len() >= MIN_LOWERCASE_SEGMENT_LENGTH
            } else {
                segment.len() >= MIN_RANDOM_LENGTH
            }
        })
}

/// Returns whether the `name` in `{env:name}` is the secret itself instead of a variable name.
pub(crate) fn is_pasted_key(name: &str) -> bool {
    name.len() >= MIN_TOKEN_LENGTH
        && is_random(name)
        && name.contains(char::is_lowercase)
        && has_digit(name)
}
