//! Finds the bodies of PEM and OpenPGP private keys.

use super::SecretMatch;

const HEADER_PREFIX: &str = "-----BEGIN ";
const HEADER_SUFFIXES: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];

/// The maximum distance in bytes from the start of a header to its suffix.
const MAX_SUFFIX_OFFSET: usize = 24;

/// The length that a line of the body must reach. A body without such a line is an example.
const MIN_LINE_LENGTH: usize = 16;

/// Returns a match for the body of each private key in `text`.
pub(super) fn find_private_keys(text: &str) -> Vec<SecretMatch> {
    let mut secrets = Vec::new();
    if !text.contains(HEADER_PREFIX) {
        return secrets;
    }
    for suffix in HEADER_SUFFIXES {
        for (offset, _) in text.match_indices(suffix) {
            let header_start = text.floor_char_boundary(offset.saturating_sub(MAX_SUFFIX_OFFSET));
            if !text[header_start..offset].contains(HEADER_PREFIX) {
                continue;
            }

            let start = offset + suffix.len();
            let body = read_key_body(&text[start..]);
            let mut lines = body.split(|c: char| c.is_whitespace() || c == '\\');
            if lines.any(|line| line.len() >= MIN_LINE_LENGTH) {
                secrets.push(SecretMatch {
                    range: start..start + body.len(),
                    name: None,
                    is_certain: true,
                });
            }
        }
    }
    secrets
}

/// Returns the prefix of `text` before the key's footer or the end of the enclosing string.
fn read_key_body(text: &str) -> &str {
    let body = &text[..text.find("-----").unwrap_or(text.len())];
    &body[..body.find(['"', '\'', '`']).unwrap_or(body.len())]
}
