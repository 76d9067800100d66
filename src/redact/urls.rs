//! Finds secrets in the user information and the path of URLs.

use std::ops::Range;

use super::SecretMatch;
use super::scan::{
    ends_with_any, find_run_end, has_only_digits, is_address_delimiter, is_unquoted_char,
};
use super::values::{MIN_TOKEN_LENGTH, is_placeholder, is_random};

const SCHEME_SEPARATOR: &str = "://";

/// Host labels and path segments of services that use a random path segment as their key.
const SERVICE_NAMES: [&str; 5] = ["mcp", "sse", "hooks", "webhook", "webhooks"];

/// The minimum length of a URL, without its scheme, whose path can contain a key.
const MIN_SERVICE_URL_LENGTH: usize = 25;

/// The minimum length of a path segment that is certainly a key.
const MIN_CERTAIN_SEGMENT_LENGTH: usize = 32;

/// Returns the secrets in the URLs of `text`, apart from those in queries.
pub(super) fn find_url_secrets(text: &str) -> Vec<SecretMatch> {
    let mut secrets = Vec::new();
    if !text.contains(SCHEME_SEPARATOR) {
        return secrets;
    }
    let mut separators = text.match_indices(SCHEME_SEPARATOR).peekable();
    while let Some((scheme_end, _)) = separators.next() {
        let start = scheme_end + SCHEME_SEPARATOR.len();
        let next_scheme_end = separators.peek().map_or(text.len(), |(offset, _)| *offset);
        let end = find_run_end(&text[..next_scheme_end], start, |c| {
            !is_address_delimiter(c) && c != '?'
        });
        let url = &text[start..end];

        let is_http = ends_with_any(&text[..scheme_end], &["http", "https"]);
        if let Some(range) = find_credentials(url, is_http) {
            secrets.push(SecretMatch::without_key(
                text,
                start + range.start..start + range.end,
            ));
        }
        for range in find_path_tokens(url) {
            // A lowercase ID is just as likely to be public.
            let has_uppercase = url[range.clone()].contains(|c: char| c.is_ascii_uppercase());
            secrets.push(SecretMatch {
                range: start + range.start..start + range.end,
                name: None,
                is_certain: has_uppercase && range.len() >= MIN_CERTAIN_SEGMENT_LENGTH,
            });
        }
    }
    secrets
}

/// Returns the range in `url` of the password in `user:password@host`, or of a token that is used
/// as the user name. `url` excludes its scheme.
fn find_credentials(url: &str, is_http: bool) -> Option<Range<usize>> {
    let mut authority = url.split('/').next()?;
    if may_have_slash_in_password(authority, is_http) {
        authority = url;
    }

    let (userinfo, _) = authority.rsplit_once('@')?;
    let value = match userinfo.split_once(':') {
        Some((user, _)) if is_random(user) => userinfo,
        Some((user, _)) if ends_with_any(user, &["{env", "{file"]) => return None,
        Some((_, password)) => password,
        None if is_random(userinfo) => userinfo,
        None => return None,
    };
    let is_number = !value.is_empty() && has_only_digits(value);
    (is_number || !is_placeholder(value)).then_some(userinfo.len() - value.len()..userinfo.len())
}

/// Returns whether `authority` may have been cut short by an unescaped slash in its password.
fn may_have_slash_in_password(authority: &str, is_http: bool) -> bool {
    let Some((user, after_colon)) = authority.split_once(':') else {
        return false;
    };
    let is_host_and_port = has_only_digits(after_colon) || user.contains(['@', '[']);
    let is_variable = after_colon.starts_with(['{', '$']);
    // In an HTTP URL that already has credentials, a later `@` more often precedes a version.
    let is_complete = is_http && after_colon.contains('@');
    !(is_host_and_port || is_variable || is_complete)
}

/// Returns the ranges of the random path segments of `url`, if it is an MCP server or a webhook.
fn find_path_tokens(url: &str) -> Vec<Range<usize>> {
    let is_service = url.len() >= MIN_SERVICE_URL_LENGTH
        && url
            .split(['/', '.'])
            .any(|part| SERVICE_NAMES.contains(&part));
    if !is_service {
        return Vec::new();
    }

    let mut tokens = Vec::new();
    for (slash_offset, _) in url.match_indices('/') {
        let start = slash_offset + 1;
        let end = find_run_end(url, start, |c| c != '/' && is_unquoted_char(c));
        let segment = &url[start..end];
        if segment.len() >= MIN_TOKEN_LENGTH && is_random(segment) && !is_placeholder(segment) {
            tokens.push(start..end);
        }
    }
    tokens
}
