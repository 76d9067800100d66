//! HTTP requests, with the system's certificates and proxy variables.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body, Proxy};
use url::{Host, Url};

use crate::error::{Result, bail};

const MAX_RESPONSE_BYTES: u64 = 1 << 20;
/// The most addresses that ureq accepts for one name.
const MAX_ADDRESSES: usize = 16;

/// Posts `body` to `url`, and returns the response's body. Fails on a redirect, so that
/// `bearer_token` goes to no other server.
pub(crate) fn post_json(
    url: &Url,
    bearer_token: Option<&str>,
    body: &Value,
    timeout: Duration,
) -> Result<Value> {
    let mut request = build_agent(url, timeout)
        .post(url.as_str())
        .content_type("application/json");
    if let Some(token) = bearer_token {
        request = request.header("authorization", format!("Bearer {token}"));
    }

    let bytes = read_response(request.send(body.to_string()), MAX_RESPONSE_BYTES, timeout)?;
    Ok(serde_json::from_slice(&bytes)?)
}

/// Returns the body at `url`. Fails on a redirect, or if the body is larger than `max_bytes`.
pub(crate) fn get_bytes(url: &Url, max_bytes: u64, timeout: Duration) -> Result<Vec<u8>> {
    read_response(
        build_agent(url, timeout).get(url.as_str()).call(),
        max_bytes,
        timeout,
    )
}

/// Returns the body of `response`, the result of a request that was limited to `timeout`.
fn read_response(
    response: Result<Response<Body>, ureq::Error>,
    max_bytes: u64,
    timeout: Duration,
) -> Result<Vec<u8>> {
    let body = match response {
        Ok(response) if !response.status().is_success() => {
            bail!("the response has status {}", response.status())
        }
        Ok(mut response) => response
            .body_mut()
            .with_config()
            .limit(max_bytes)
            .read_to_vec(),
        Err(error) => Err(error),
    };
    match body {
        Err(ureq::Error::Timeout(_)) => {
            bail!("it sent no response within {} ms", timeout.as_millis())
        }
        Err(ureq::Error::BodyExceedsLimit(_)) => bail!("it is larger than {} KiB", max_bytes >> 10),
        result => Ok(result?),
    }
}

/// Requests `url` from one of `addresses` and from no other, or through the proxy if it has one.
/// A redirect is not followed.
pub(crate) fn get_from_addresses(
    url: &Url,
    addresses: &[SocketAddr],
    accepted_types: &str,
    timeout: Duration,
) -> Result<Response<Body>> {
    let config = build_config(url, timeout);
    let agent = match config.proxy() {
        Some(_) => config.into(),
        None => {
            let resolver = FixedResolver(addresses.to_vec());
            Agent::with_parts(config, DefaultConnector::default(), resolver)
        }
    };
    Ok(agent
        .get(url.as_str())
        .header("accept", accepted_types)
        .call()?)
}

/// Returns the proxy through which `url` is requested, if any.
pub(crate) fn find_proxy(url: &Url) -> Option<Proxy> {
    let uri = url.as_str().parse().ok()?;
    Proxy::try_from_env().filter(|proxy| !is_loopback(url) && !proxy.is_no_proxy(&uri))
}

/// Resolves every name to the same addresses.
#[derive(Debug)]
struct FixedResolver(Vec<SocketAddr>);

impl Resolver for FixedResolver {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        for address in self.0.iter().take(MAX_ADDRESSES) {
            addresses.push(*address);
        }
        Ok(addresses)
    }
}

fn build_agent(url: &Url, timeout: Duration) -> Agent {
    build_config(url, timeout).into()
}

#[expect(deprecated, reason = "ring builds far faster than the default, AWS-LC")]
fn build_config(url: &Url, timeout: Duration) -> Config {
    let tls_config = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    Agent::config_builder()
        .tls_config(tls_config)
        .proxy(find_proxy(url))
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("omos/", env!("CARGO_PKG_VERSION")))
        .build()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}
