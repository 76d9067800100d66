//! Finds the password in a `user:password@host` without a scheme, as databases and proxies accept.
//!
//! Packages, images, models and `mailto:` links have the same syntax, so a match requires evidence
//! from either the host or the password.

use std::net::Ipv4Addr;

use super::SecretMatch;
use super::scan::{
    ends_with_any, find_argument_end, find_run_end, get_context_before, has_digit,
    is_address_delimiter, is_word_char,
};
use super::values::is_placeholder;

/// Returns a match for the password of each login in `text`.
pub(super) fn find_login_passwords(text: &str) -> Vec<SecretMatch> {
    let mut secrets = Vec::new();
    for (offset, _) in text.match_indices('@') {
        let userinfo = get_context_before(text, offset)
            .rsplit(is_address_delimiter)
            .next();
        let Some(password) = userinfo.and_then(extract_password) else {
            continue;
        };

        let address = &text[offset + 1..find_argument_end(text, offset + 1)];
        let may_be_host = address.starts_with(|c: char| c.is_alphabetic() || "{$/".contains(c));
        if is_server_address(address) || (may_be_host && looks_like_password(password)) {
            secrets.push(SecretMatch::without_key(
                text,
                offset - password.len()..offset,
            ));
        }
    }
    secrets
}

/// Returns the password of `userinfo`, unless it is a placeholder or is part of a URL.
fn extract_password(userinfo: &str) -> Option<&str> {
    let (user, password) = userinfo
        .match_indices(':')
        .map(|(offset, _)| (&userinfo[..offset], &userinfo[offset + 1..]))
        .find(|(user, _)| !ends_with_any(user, &["{env", "{file"]))?;
    let is_url = user.ends_with("mailto") || userinfo.contains("://");
    (!is_url && !is_placeholder(password)).then_some(password)
}

/// Returns whether `value` has no slash, a digit, and either both cases or a special character.
fn looks_like_password(value: &str) -> bool {
    let has_both_cases = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let has_special_char = value.contains(['!', '#', '$', '%', '^', '&', '@']);
    has_digit(value) && !value.contains('/') && (has_both_cases || has_special_char)
}

/// Returns whether `address`, which follows an `@`, cannot be a version, tag, digest or mail
/// domain.
fn is_server_address(address: &str) -> bool {
    let (host, suffix) = address.split_at(find_run_end(address, 0, is_word_char));
    let is_ip_address =
        host.parse::<Ipv4Addr>().is_ok() || (address.starts_with('[') && address.contains("::"));
    let is_go_dsn = matches!(host, "tcp" | "unix") && suffix.starts_with('(');
    if host == "localhost" || is_ip_address || is_go_dsn {
        return true;
    }

    let has_port = suffix
        .strip_prefix(':')
        .and_then(|after_colon| after_colon.split(['/', '?']).next())
        .is_some_and(|port| port.parse::<u16>().is_ok());
    let is_domain_with_path = host.contains('.') && suffix.starts_with('/');
    host.starts_with(char::is_alphabetic) && (has_port || is_domain_with_path)
}
