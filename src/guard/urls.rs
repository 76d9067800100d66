//! Checks the URLs that an agent fetches. It resolves no host name itself.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

use super::quote::quote_text;
use super::word_list::WordList;
use super::{Access, AccessDecision, DISABLED_REASON, Policy, find_matching_pattern};
use crate::permission::matches_pattern;
use crate::redact;

/// The host names of cloud instance metadata services.
const METADATA_DOMAINS: WordList = WordList(
    "metadata metadata.google.internal metadata.goog metadata.azure.internal instance-data \
     instance-data.ec2.internal metadata.tencentyun.com metadata.platformequinix.com \
     metadata.packet.net",
);
/// The IP addresses of cloud instance metadata services.
const METADATA_ADDRESSES: WordList = WordList(
    "169.254.169.254 169.254.169.253 169.254.170.2 169.254.170.23 169.254.0.23 169.254.42.42 \
     100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::23 fd20:ce::254 \
     fe80::a9fe:a9fe",
);
const PRIVATE_DOMAIN_SUFFIXES: WordList =
    WordList(".local .internal .lan .home .corp .intranet .private .localdomain .home.arpa .svc");
/// Public DNS services that resolve a name to the IP address that is embedded in it.
const WILDCARD_DNS_SUFFIXES: WordList = WordList(".nip.io .sslip.io .xip.io");
const IPV4_OCTET_COUNT: usize = 4;
/// The first segments of `64:ff9b::/32`.
const NAT64_PREFIX: [u16; 2] = [0x64, 0xff9b];

/// The kind of network that a URL's host is on.
#[derive(PartialEq)]
enum Network {
    Metadata,
    Private,
    /// The internet or loopback, for which the user's permission rules decide.
    Unrestricted,
}

/// Decides whether an agent may fetch `url_text`, directly or through a redirect.
pub fn check_url_access(url_text: &str, policy: &Policy) -> AccessDecision {
    if !policy.enabled {
        return AccessDecision::new(Access::Pass, DISABLED_REASON);
    }
    let url = match Url::parse(url_text) {
        Ok(url) => url,
        Err(error) => {
            return AccessDecision::new(Access::Deny, format!("it is not a valid URL: {error}"));
        }
    };
    if let Some(reason) = find_unconditional_denial(&url) {
        return AccessDecision::new(Access::Deny, reason);
    }

    let deny_pattern = find_url_pattern(&policy.deny_urls, &url)
        .or_else(|| find_matching_pattern(&policy.deny_urls, url_text));
    if let Some(pattern) = deny_pattern {
        let reason = format!("it matches {} in guard.urls.deny", quote_text(pattern));
        return AccessDecision::new(Access::Deny, reason);
    }
    if let Some(pattern) = find_allow_pattern(policy, &url) {
        let reason = format!("it matches {} in guard.urls.allow", quote_text(pattern));
        return AccessDecision::new(Access::Pass, reason);
    }

    let risk = if let Some(pattern) = find_url_pattern(&policy.ask_urls, &url) {
        format!("it matches {} in guard.urls.ask", quote_text(pattern))
    } else if classify_host(&url) == Network::Private {
        "it is on a private network".to_owned()
    } else if has_secret_in_query(&url) {
        "its query seems to hold a secret".to_owned()
    } else {
        return AccessDecision::new(Access::Pass, "it is an ordinary web address");
    };
    build_question(&risk, &url)
}

/// Decides whether an agent may connect to `address`, which the host name of `url` resolves to.
/// [`check_url_access`] has already judged whatever the name itself reveals.
pub fn check_resolved_address(url: &Url, address: IpAddr, policy: &Policy) -> AccessDecision {
    if !policy.enabled {
        return AccessDecision::new(Access::Pass, DISABLED_REASON);
    }
    let address = unwrap_address(address);
    let network = classify_address(address);
    if network == Network::Metadata {
        let reason = format!("its name resolves to {address}, a cloud metadata service");
        return AccessDecision::new(Access::Deny, reason);
    }

    let mut address_url = url.clone();
    if address_url.set_ip_host(address).is_ok()
        && let Some(pattern) = find_url_pattern(&policy.deny_urls, &address_url)
    {
        let pattern = quote_text(pattern);
        let reason = format!("its address {address} matches {pattern} in guard.urls.deny");
        return AccessDecision::new(Access::Deny, reason);
    }

    let is_local = network == Network::Private || address.is_loopback() || address.is_unspecified();
    let is_public_name = url.domain().is_some_and(|name| {
        name.rsplit('.').next() != Some("localhost") && classify_host(url) != Network::Private
    });
    if is_local && is_public_name && find_allow_pattern(policy, url).is_none() {
        let risk = format!("its name resolves to the private address {address}");
        return build_question(&risk, url);
    }
    AccessDecision::new(Access::Pass, "it resolves to an expected address")
}

/// Returns an `ask` for `risk` that says how to allow `url`.
fn build_question(risk: &str, url: &Url) -> AccessDecision {
    let origin = url.origin().ascii_serialization();
    AccessDecision::new(
        Access::Ask,
        format!("{risk}; to allow it, add \"{origin}/*\" to guard.urls.allow in omos.jsonc"),
    )
}

/// Returns whether the user's `guard.urls.allow` covers `url_text`.
pub fn is_allowed_url(url_text: &str, policy: &Policy) -> bool {
    Url::parse(url_text).is_ok_and(|url| find_allow_pattern(policy, &url).is_some())
}

fn find_allow_pattern<'a>(policy: &'a Policy, url: &Url) -> Option<&'a String> {
    policy
        .allow_urls
        .iter()
        .find(|pattern| matches_allow_pattern(pattern, url))
}

/// Returns whether `text`, a URL that may lack its scheme, names a cloud metadata service.
pub(super) fn is_metadata_url(text: &str) -> bool {
    let url = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("http://{text}"))
    };
    text.contains(['.', '/']) && url.is_ok_and(|url| classify_host(&url) == Network::Metadata)
}

/// Returns the first of `patterns` that matches the whole of `url`, or else its host.
///
/// Both are normalized, so that another notation for an address cannot evade a pattern.
fn find_url_pattern<'a>(patterns: &'a [String], url: &Url) -> Option<&'a String> {
    find_matching_pattern(patterns, url.as_str())
        .or_else(|| find_matching_pattern(patterns, url.host_str()?))
}

/// Whether `pattern` matches `url`. A wildcard in the pattern's host does not extend into the path,
/// where any server could put the rest of that host name.
fn matches_allow_pattern(pattern: &str, url: &Url) -> bool {
    let host_pattern = match pattern.split_once("://") {
        Some((_, address)) => address.split('/').next().unwrap_or_default(),
        None if pattern.contains('/') => "*",
        None => pattern,
    };
    let host = url.host_str().unwrap_or_default();
    let is_host_matched =
        matches_pattern(host_pattern, url.authority()) || matches_pattern(host_pattern, host);
    is_host_matched && (matches_pattern(pattern, url.as_str()) || matches_pattern(pattern, host))
}

/// Returns the reason if `url` is denied regardless of any allow pattern.
fn find_unconditional_denial(url: &Url) -> Option<String> {
    let scheme = url.scheme();
    if !matches!(scheme, "http" | "https") {
        Some(format!("only http and https may be fetched, not {scheme}"))
    } else if is_metadata_url(url.as_str()) {
        Some("it is a cloud metadata service, which serves credentials".to_owned())
    } else if !url.username().is_empty() || url.password().is_some() {
        Some("it has credentials embedded in it".to_owned())
    } else {
        None
    }
}

fn has_secret_in_query(url: &Url) -> bool {
    url.query_pairs()
        .any(|(name, value)| !redact::find_secrets(&format!("?{name}={value}")).is_empty())
}

fn classify_host(url: &Url) -> Network {
    match url.host() {
        Some(Host::Ipv4(address)) => classify_address(address.into()),
        Some(Host::Ipv6(address)) => classify_address(unwrap_address(address.into())),
        Some(Host::Domain(domain)) => classify_domain(domain.trim_end_matches('.')),
        None => Network::Unrestricted,
    }
}

fn classify_domain(domain: &str) -> Network {
    let wildcard_subdomain = WILDCARD_DNS_SUFFIXES
        .iter()
        .find_map(|suffix| domain.strip_suffix(suffix));
    if let Some(subdomain) = wildcard_subdomain {
        let labels: Vec<_> = subdomain.split(['.', '-']).collect();
        let octets = &labels[labels.len().saturating_sub(IPV4_OCTET_COUNT)..];
        return octets
            .join(".")
            .parse()
            .map_or(Network::Private, classify_address);
    }

    let is_unqualified = !domain.contains('.') && domain != "localhost";
    let has_private_suffix = PRIVATE_DOMAIN_SUFFIXES
        .iter()
        .any(|suffix| domain.ends_with(suffix));
    if METADATA_DOMAINS.contains(domain) {
        Network::Metadata
    } else if is_unqualified || has_private_suffix {
        Network::Private
    } else {
        Network::Unrestricted
    }
}

fn classify_address(address: IpAddr) -> Network {
    let is_private = match address {
        IpAddr::V4(v4) => {
            let is_carrier_grade_nat = matches!(v4.octets(), [100, 64..128, ..]);
            v4.is_private() || v4.is_link_local() || is_carrier_grade_nat
        }
        IpAddr::V6(v6) => v6.is_unique_local() || v6.is_unicast_link_local(),
    };

    if METADATA_ADDRESSES
        .iter()
        .any(|entry| entry.parse() == Ok(address))
    {
        Network::Metadata
    } else if is_private {
        Network::Private
    } else {
        Network::Unrestricted
    }
}

/// Returns the IPv4 address inside an IPv4-mapped, IPv4-compatible or NAT64 `address`, or else
/// `address` itself.
fn unwrap_address(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments().starts_with(&NAT64_PREFIX) => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        IpAddr::V6(v6) if !v6.is_loopback() => v6.to_ipv4().map_or(address, IpAddr::from),
        _ => address,
    }
}

/// The URLs in these tests are only classified. None is requested.
#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_access(expected: Access, policy: &Policy, url_texts: &[&str]) {
        for url_text in url_texts {
            assert_eq!(
                check_url_access(url_text, policy).access,
                expected,
                "{url_text}"
            );
        }
    }

    #[test]
    fn invalid_or_non_http_url_is_denied() {
        let url_texts = ["file:///etc/passwd", "ftp://example.com", "example.com"];
        assert_access(Access::Deny, &Policy::default(), &url_texts);
    }

    #[test]
    fn url_with_credentials_is_denied() {
        assert_access(
            Access::Deny,
            &Policy::default(),
            &["https://me:pw@example.com"],
        );
    }

    #[test]
    fn metadata_address_in_any_notation_is_denied() {
        let url_texts = [
            "http://169.254.169.254/x",
            "http://2852039166",
            "http://0xa9.0xfe.0xa9.0xfe",
            "http://[::ffff:a9fe:a9fe]",
            "http://[64:ff9b::a9fe:a9fe]",
            "http://[fd00:ec2::254]",
            "HTTP://Metadata.Google.Internal./",
            "http://169-254-169-254.nip.io",
        ];
        assert_access(Access::Deny, &Policy::default(), &url_texts);
    }

    #[test]
    fn private_host_or_secret_in_query_asks() {
        let url_texts = [
            "http://10.0.0.1",
            "http://172.16.0.1",
            "http://192.168.1.1:8080",
            "http://100.64.0.1",
            "http://[fc00::1]",
            "http://nas.local",
            "http://wiki/",
            "https://example.com/?api%5Fkey=abc123",
            "https://example.com/?a=1&token=abc123",
        ];
        assert_access(Access::Ask, &Policy::default(), &url_texts);
    }

    #[test]
    fn public_or_loopback_url_passes() {
        let url_texts = [
            "https://example.com/docs?q=token&key=name",
            "http://localhost:3000",
            "http://127.0.0.1",
            "http://[::1]",
            "http://172.32.0.1",
            "https://example.com/169.254.169.254",
            "https://example.com/@me",
        ];
        assert_access(Access::Pass, &Policy::default(), &url_texts);
    }

    #[test]
    fn suggested_pattern_allows_only_its_origin() {
        let url_text = "http://10.0.0.1:81/a?token=abc123";
        let decision = check_url_access(url_text, &Policy::default());
        let suggested_pattern = decision.reason.split('"').nth(1).unwrap();
        let policy = Policy {
            allow_urls: vec![suggested_pattern.into()],
            ..Policy::default()
        };

        assert_access(Access::Pass, &policy, &[url_text, "http://10.0.0.1:81"]);
        assert_access(Access::Ask, &policy, &["http://10.0.0.2:81/"]);
    }

    #[test]
    fn ask_pattern_applies_unless_host_is_allowed() {
        let policy = Policy {
            allow_urls: vec!["https://*.example.com/*".into(), "*.example.org".into()],
            ask_urls: vec!["*".into()],
            ..Policy::default()
        };
        let allowed = ["https://docs.example.com/a", "http://www.example.org:81/"];
        assert_access(Access::Pass, &policy, &allowed);
        let others = [
            "https://other.test/a.example.com/",
            "https://other.test/a.example.org",
        ];
        assert_access(Access::Ask, &policy, &others);
    }

    #[test]
    fn allow_pattern_does_not_override_denial() {
        let policy = Policy {
            allow_urls: vec!["*".into()],
            deny_urls: vec!["*.bad.test".into()],
            ..Policy::default()
        };
        let url_texts = [
            "http://169.254.169.254",
            "file:///x",
            "https://WWW.bad.test/a",
        ];
        assert_access(Access::Deny, &policy, &url_texts);
    }

    #[test]
    fn resolved_address_is_judged_by_its_network() {
        let policy = Policy {
            allow_urls: vec!["*.example.org".to_owned()],
            deny_urls: vec!["203.0.113.*".to_owned()],
            ..Policy::default()
        };
        for (name, address, expected) in [
            ("example.com", "198.51.100.1", Access::Pass),
            ("example.com", "10.1.2.3", Access::Ask),
            ("example.com", "::ffff:192.168.0.1", Access::Ask),
            ("example.com", "::1", Access::Ask),
            ("example.com", "0.0.0.0", Access::Ask),
            ("example.com", "203.0.113.9", Access::Deny),
            ("wiki.example.org", "10.1.2.3", Access::Pass),
            ("wiki.example.org", "169.254.169.254", Access::Deny),
            ("nas.local", "10.1.2.3", Access::Pass),
            ("app.localhost", "127.0.0.1", Access::Pass),
        ] {
            let url = Url::parse(&format!("https://{name}/")).unwrap();
            let decision = check_resolved_address(&url, address.parse().unwrap(), &policy);
            assert_eq!(decision.access, expected, "{name} at {address}");
        }
    }
}
