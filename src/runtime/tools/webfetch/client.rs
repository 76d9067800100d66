//! Sends the requests of one `webfetch` call. Each URL is checked, and each connection goes to an
//! address that was checked.

use std::cmp::Reverse;
use std::net::SocketAddr;
use std::time::Duration;

use serde_json::json;
use url::Url;

use super::Resolver;
use super::response::Response;
use crate::error::{Context, Error, Result, bail, ensure};
use crate::guard::Access;
use crate::http;
use crate::permission::Effect;
use crate::policy::audit::AuditEntry;
use crate::policy::{evaluate_request, find_strictest_effect};
use crate::runtime::live::RunningTeam;
use crate::runtime::protocol::PermissionRequest;
use crate::runtime::tools::WEBFETCH;
use crate::runtime::tools::call::Call;
use crate::runtime::verdict::format_refusal;

const MAX_REDIRECTS: usize = 10;
const LLMS_FILE_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Client<'a> {
    call: &'a Call<'a>,
    resolver: Resolver,
    /// What remains of the timeout. A permission prompt does not count.
    pub(super) time_left: Duration,
    /// The checked addresses of the latest URL.
    addresses: Vec<SocketAddr>,
}

impl<'a> Client<'a> {
    pub(super) fn new(call: &'a Call<'a>, resolver: Resolver, timeout: Duration) -> Self {
        Self {
            call,
            resolver,
            time_left: timeout,
            addresses: Vec::new(),
        }
    }

    /// Returns the successful response at the end of the redirects from `url`.
    pub(super) fn follow_redirects(
        &mut self,
        mut url: Url,
        accepted_types: &'static str,
    ) -> Result<Response> {
        for redirect_count in 0..=MAX_REDIRECTS {
            ensure!(
                matches!(url.scheme(), "http" | "https"),
                "only http and https can be fetched, not {}",
                url.scheme()
            );
            // The guard has judged the first URL with the call itself.
            if redirect_count > 0 {
                self.call
                    .check_guard(WEBFETCH, &json!({"url": url.as_str()}))
                    .with_context(|| format!("the page redirects to {url}"))?;
            }
            self.call
                .request_permission(&PermissionRequest::new(WEBFETCH, url.as_str()))?;
            self.resolve_and_check(&url)?;

            let response = self.send_request(&url, accepted_types)?;
            match &response.location {
                Some(location) => url = url.join(location).context("the redirect is invalid")?,
                None if response.status.is_success() => return Ok(response),
                None => return Err(Error::fatal(response.describe_failure())),
            }
        }
        bail!("the page redirects more than {MAX_REDIRECTS} times")
    }

    /// Returns the URL of the `llms.txt` on the site of `page`, if it has one that the agent may
    /// fetch without a prompt.
    pub(super) fn find_llms_file(&mut self, page: &Response) -> Option<Url> {
        let url = page.url.join("/llms.txt").ok()?;
        let context = self.call.context;
        let resolution = RunningTeam::load(context).resolution;
        let agent = resolution.find_agent(self.call.agent)?;
        let answer = evaluate_request(&context.files, &resolution, agent, WEBFETCH, url.as_str());
        if find_strictest_effect(&answer.decisions) != Effect::Allow || answer.depends_on_classifier
        {
            return None;
        }

        self.time_left = LLMS_FILE_TIMEOUT;
        let response = self.send_request(&url, "text/plain, text/markdown").ok()?;
        let is_text = matches!(&*response.media_type, "text/plain" | "text/markdown");
        (response.status.is_success() && is_text).then_some(url)
    }

    /// Resolves the host of `url`, and fails unless the guard or the user accepts every address.
    fn resolve_and_check(&mut self, url: &Url) -> Result<()> {
        let (resolver, owned_url) = (self.resolver, url.clone());
        let resolution = self
            .call
            .run_task(&mut self.time_left, move || Ok(resolver(&owned_url)))?;
        self.addresses = match resolution {
            Ok(addresses) => addresses,
            // Behind a proxy, only the proxy may be able to resolve names.
            Err(_) if http::find_proxy(url).is_some() => Vec::new(),
            Err(error) => bail!("cannot resolve {}: {error}", url.authority()),
        };

        let guard = &self.call.evaluator.guard;
        let decisions = self
            .addresses
            .iter()
            .map(|address| guard.check_resolved_address(url, address.ip()));
        let decision = decisions.min_by_key(|decision| Reverse(decision.access));
        let Some(decision) = decision.filter(|decision| decision.access != Access::Pass) else {
            return Ok(());
        };

        let asks = decision.access == Access::Ask && self.call.context.version.lets_plugins_ask();
        let entry = AuditEntry {
            session: self.call.session,
            agent: self.call.agent,
            tool: WEBFETCH,
            subject: &url.origin().ascii_serialization(),
            verdict: if asks { "ask" } else { "deny" },
            reason: &decision.reason,
        };
        entry.record(self.call.env());
        if !asks {
            return Err(Error::user(format_refusal(&decision.reason)));
        }
        self.call.request_permission(&PermissionRequest {
            reason: Some(decision.reason),
            ..PermissionRequest::new(WEBFETCH, url.as_str())
        })
    }

    fn send_request(&mut self, url: &Url, accepted_types: &'static str) -> Result<Response> {
        let (request_url, addresses, timeout) =
            (url.clone(), self.addresses.clone(), self.time_left);
        let task = move || {
            let response =
                http::get_from_addresses(&request_url, &addresses, accepted_types, timeout)?;
            Response::read(request_url, response)
        };
        self.call
            .run_task(&mut self.time_left, task)
            .with_context(|| format!("cannot fetch {url}"))
    }
}
