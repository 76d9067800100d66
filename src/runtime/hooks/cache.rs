//! Notices when a session pays for input that the provider's prompt cache should have served.

use serde::Deserialize;

use crate::policy::audit::AuditEntry;
use crate::runtime::context::HookContext;
use crate::text::escape_control_chars;

/// Providers do not cache a smaller request.
const MIN_CACHEABLE_TOKENS: u64 = 2048;
/// A cache entry can expire after this long without a request.
const CACHE_LIFETIME_MS: u64 = 5 * 60 * 1000;
const UNCACHED_REQUEST_COUNT: usize = 3;
const UNCACHED_TOKEN_LIMIT: u64 = 100_000;
const STALLED_REQUEST_COUNT: usize = 4;
const STALLED_TOKEN_LIMIT: u64 = 50_000;

#[derive(Deserialize)]
pub(in crate::runtime) struct CacheEvent {
    session: String,
    /// The session's latest requests, oldest first.
    requests: Vec<Request>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    agent: String,
    model: String,
    /// In milliseconds since 1970.
    time: u64,
    /// The input tokens that were not read from the cache.
    uncached: u64,
    cached: u64,
}

impl Request {
    /// Whether this request could have read the cache entry of `previous`.
    fn can_reuse(&self, previous: &Self) -> bool {
        (&self.agent, &self.model) == (&previous.agent, &previous.model)
            && self.time.saturating_sub(previous.time) < CACHE_LIFETIME_MS
            && previous.uncached.saturating_add(previous.cached) >= MIN_CACHEABLE_TOKENS
    }
}

/// Returns a notice, and records it in the audit log, if the requests of `event` miss the cache.
pub(super) fn check_cache_use(context: &HookContext, event: &CacheEvent) -> Option<String> {
    let mut runs = event
        .requests
        .chunk_by(|previous, next| next.can_reuse(previous));
    let (request, problem) = runs.find_map(|run| Some((&run[0], find_problem(run)?)))?;
    let notice = format!(
        "{} {problem}; a plugin or a proxy may be changing the start of each request",
        escape_control_chars(&request.model)
    );
    let entry = AuditEntry {
        session: &event.session,
        agent: &request.agent,
        tool: "model",
        subject: &request.model,
        verdict: "cache",
        reason: problem,
    };
    entry.record(context.env());
    Some(notice)
}

/// Returns what is wrong with `requests`, each of which could reuse the one before.
fn find_problem(requests: &[Request]) -> Option<&'static str> {
    let sum_uncached = |window: &[Request]| -> u64 {
        window
            .iter()
            .fold(0, |sum, request| sum.saturating_add(request.uncached))
    };
    let has_equal_reads = |window: &[Request]| window.iter().all(|r| r.cached == window[0].cached);

    if requests
        .array_windows()
        .any(|[previous, next]| previous.cached > 0 && next.cached == 0)
    {
        return Some("has stopped reading from the prompt cache");
    }
    if requests.windows(UNCACHED_REQUEST_COUNT).any(|window| {
        window[0].cached == 0
            && has_equal_reads(window)
            && sum_uncached(window) >= UNCACHED_TOKEN_LIMIT
    }) {
        return Some("reads nothing from the prompt cache");
    }
    let is_stalled = requests.windows(STALLED_REQUEST_COUNT).any(|window| {
        window[0].cached > 0
            && has_equal_reads(window)
            && sum_uncached(window) >= STALLED_TOKEN_LIMIT
    });
    is_stalled.then_some("reads only the same prefix from the prompt cache")
}
