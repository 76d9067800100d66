//! Classifies the error of a model request, as far as that determines which model to try next.

use jiff::Timestamp;
use jiff::fmt::rfc2822;

use crate::runtime::fallback_protocol::RequestError;

/// The longest retry delay to wait for while another model could answer.
const MAX_RETRY_DELAY_MS: f64 = 60_000.0;

const QUOTA_PHRASES: &[&str] = &[
    "usage limit",
    "usage_limit",
    "usagelimit",
    "quota exceeded",
    "quota exhausted",
    "exceeded your current quota",
    "insufficient_quota",
    "insufficient balance",
    "credit balance is too low",
    "out of credits",
    "spending limit",
    "spend limit",
    "limit exhausted",
    "exceededbudget",
    "spend_limit_reached",
    "usage_not_included",
    "billing_error",
    "budgetlimiterror",
    "creditlimitexceeded",
];
/// Together with one of these, a quota phrase describes an ordinary rate limit.
const RETRY_PHRASES: &[&str] = &[
    "retry after",
    "retry in",
    "try again",
    "per minute",
    "per second",
    "resets at",
    // Google's `quotaId`, and Vertex AI's name of a metric.
    "perminute",
    "persecond",
    "per_minute",
];
/// Together with one of these, a quota does not recover within a session.
const LONG_PERIOD_PHRASES: &[&str] = &[" day", " hour", "perday", "per_day", "weekly", "monthly"];
const INVALID_KEY_PHRASES: &[&str] = &[
    "api_key_invalid",
    "api key not valid",
    "api key expired",
    "incorrect api key",
    "invalid_api_key",
];
const SERVER_ERROR_PHRASES: &[&str] = &["provider returned error", "provider returned an error"];
/// These make the request itself invalid, also when a gateway reports them as a provider's error.
const CONTEXT_LENGTH_PHRASES: &[&str] = &[
    "context length",
    "context_length",
    "context window",
    "too long",
];
/// The free quota is exhausted, but the provider's paid models may still answer.
const FREE_TIER_PHRASES: &[&str] = &["free usage", "freeusagelimit"];
const RATE_LIMIT_PHRASES: &[&str] = &[
    "rate limit",
    "rate_limit",
    "too many requests",
    "overloaded",
];
const MODEL_NOT_FOUND_PHRASES: &[&str] = &[
    "model not found",
    "model_not_found",
    "unknown model",
    "unsupported model",
    "model_not_supported",
    "model is not supported when using",
    "requested model is not supported",
    "is not a valid model id",
    "model identifier is invalid",
    "model_decommissioned",
    "model not exist",
];
const CONTENT_POLICY_PHRASES: &[&str] = &[
    "content_policy",
    "content_filter",
    "cyber_policy",
    "content filtering policy",
    "violating our usage policy",
    "moderation_blocked",
];

/// Why a model request failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::runtime) enum Cause {
    Unreachable,
    RateLimit,
    ServerError,
    QuotaExhausted,
    /// A budget that covers only this model is spent.
    ModelBudgetExhausted,
    /// The provider requires a login or a payment.
    Unauthorized,
    ModelNotFound,
    ContentPolicy,
}

impl Cause {
    /// Whether the same request may succeed shortly.
    pub(super) fn is_transient(self) -> bool {
        matches!(
            self,
            Self::Unreachable | Self::RateLimit | Self::ServerError
        )
    }

    /// Whether the provider's other models are likely to fail too.
    pub(super) fn affects_provider(self) -> bool {
        !matches!(
            self,
            Self::ModelNotFound | Self::ModelBudgetExhausted | Self::ContentPolicy
        )
    }

    /// Completes the sentence "MODEL ...".
    pub(in crate::runtime) fn description(self) -> &'static str {
        match self {
            Self::Unreachable => "cannot be reached",
            Self::RateLimit => "is rate-limited",
            Self::ServerError => "has a server error",
            Self::QuotaExhausted => "has exhausted its quota",
            Self::ModelBudgetExhausted => "has exhausted its budget",
            Self::Unauthorized => "denies access to this account",
            Self::ModelNotFound => "is not available",
            Self::ContentPolicy => "refused the content",
        }
    }
}

/// Returns the cause of `error`, or `None` if the request itself is invalid, as when its context is
/// too long. OpenCode handles that case.
pub(in crate::runtime) fn classify_error(error: &RequestError) -> Option<Cause> {
    let body = error.body.to_lowercase();
    let error_type = error
        .error_type
        .as_deref()
        .map(|name| name.trim_start_matches("provider."));
    let is_about_quota = contains_any(&body, QUOTA_PHRASES);
    let recovers_soon = !contains_any(&body, LONG_PERIOD_PHRASES)
        && (contains_any(&body, RETRY_PHRASES) || parse_body_delay_ms(&error.body).is_some());

    let cause = match (error.status, error_type) {
        (None, None) | (_, Some("transport")) => Cause::Unreachable,
        _ if contains_any(&body, FREE_TIER_PHRASES) => Cause::Unauthorized,
        (_, Some("model-budget-limit")) => Cause::ModelBudgetExhausted,
        _ if is_about_quota && recovers_soon => Cause::RateLimit,
        _ if is_about_quota => Cause::QuotaExhausted,
        (Some(402), _)
        | (
            _,
            Some(
                "quota" | "budget-limit" | "go-limit" | "chatgpt-limit" | "chatgpt-workspace-limit",
            ),
        ) => Cause::QuotaExhausted,
        (Some(429), _) | (_, Some("rate-limit")) => Cause::RateLimit,
        (Some(408 | 409 | 500..), _) | (_, Some("internal" | "timeout")) => Cause::ServerError,
        (_, Some("content-filter")) => Cause::ContentPolicy,
        _ if contains_any(&body, CONTENT_POLICY_PHRASES) => Cause::ContentPolicy,
        (Some(401 | 403), _) | (_, Some("auth")) => Cause::Unauthorized,
        _ if contains_any(&body, INVALID_KEY_PHRASES) => Cause::Unauthorized,
        (Some(404 | 410), _) | (_, Some("no-route")) => Cause::ModelNotFound,
        _ if contains_any(&body, MODEL_NOT_FOUND_PHRASES) => Cause::ModelNotFound,
        _ if contains_any(&body, RATE_LIMIT_PHRASES) => Cause::RateLimit,
        _ if contains_any(&body, CONTEXT_LENGTH_PHRASES) => return None,
        (_, Some("unknown" | "invalid-output")) => Cause::ServerError,
        _ if contains_any(&body, SERVER_ERROR_PHRASES) => Cause::ServerError,
        _ => return None,
    };
    Some(cause)
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Whether OpenCode will retry the same model after `error`, within [`MAX_RETRY_DELAY_MS`].
pub(super) fn is_retried_soon(error: &RequestError) -> bool {
    let delay_ms = error
        .retry_after_ms
        .or_else(|| parse_numeric_header(error, "retry-after-ms"))
        .or_else(|| parse_numeric_header(error, "retry-after").map(|seconds| seconds * 1000.0))
        .or_else(|| parse_date_header_delay_ms(error))
        .or_else(|| parse_body_delay_ms(&error.body));
    !error.is_final && delay_ms.is_none_or(|delay_ms| delay_ms <= MAX_RETRY_DELAY_MS)
}

/// Returns the time until the date in the `Retry-After` header.
fn parse_date_header_delay_ms(error: &RequestError) -> Option<f64> {
    let date = rfc2822::parse(error.headers.get("retry-after")?).ok()?;
    Some(
        date.timestamp()
            .duration_since(Timestamp::now())
            .as_millis_f64(),
    )
}

/// Returns the `retryDelay` of a Google error, which is written as in `"retryDelay": "17s"`.
fn parse_body_delay_ms(body: &str) -> Option<f64> {
    let (_, remainder) = body.split_once("\"retryDelay\"")?;
    let seconds: f64 = remainder
        .split('"')
        .nth(1)?
        .strip_suffix('s')?
        .parse()
        .ok()?;
    Some(seconds * 1000.0)
}

fn parse_numeric_header(error: &RequestError, name: &str) -> Option<f64> {
    error.headers.get(name)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::Cause::*;
    use super::*;

    #[test]
    fn classify_error_returns_expected_cause() {
        #[rustfmt::skip]
        let cases = [
            (None, None, "Unable to connect", Some(Unreachable)),
            (None, Some("provider.transport"), "ECONNRESET", Some(Unreachable)),
            (Some(429), None, "slow down", Some(RateLimit)),
            (Some(429), None, "The usage limit has been reached", Some(QuotaExhausted)),
            (Some(429), None, "Weekly usage limit reached. Resets in 2 days.", Some(QuotaExhausted)),
            (Some(429), Some("provider.quota"), "Quota exceeded, retry after 20s", Some(RateLimit)),
            (Some(429), None, "Free usage exceeded, subscribe", Some(Unauthorized)),
            (Some(400), None, "Your credit balance is too low", Some(QuotaExhausted)),
            (Some(402), None, "", Some(QuotaExhausted)),
            (Some(503), None, "", Some(ServerError)),
            (None, Some("provider.timeout"), "", Some(ServerError)),
            (Some(401), None, "bad key", Some(Unauthorized)),
            (Some(404), None, "", Some(ModelNotFound)),
            (Some(400), None, "Unknown model: x", Some(ModelNotFound)),
            (Some(400), Some("provider.content-filter"), "", Some(ContentPolicy)),
            (Some(400), None, "maximum context length is 8192 tokens", None),
            (Some(413), Some("provider.invalid-request"), "too large", None),
            (None, Some("aborted"), "", None),
            (Some(400), None, r#"{"code":"model_not_supported"}"#, Some(ModelNotFound)),
            (Some(400), None, "The 'x' model is not supported when using Codex", Some(ModelNotFound)),
            (Some(400), None, "a/b is not a valid model ID", Some(ModelNotFound)),
            (Some(400), None, "The provided model identifier is invalid.", Some(ModelNotFound)),
            (Some(400), None, r#"{"code":"model_decommissioned"}"#, Some(ModelNotFound)),
            (Some(400), None, "Model Not Exist", Some(ModelNotFound)),
            (Some(400), None, r#"{"reason":"API_KEY_INVALID"}"#, Some(Unauthorized)),
            (Some(400), None, "Incorrect API key provided", Some(Unauthorized)),
            (Some(400), None, "Output blocked by content filtering policy", Some(ContentPolicy)),
            (Some(400), None, "invalid_prompt: violating our usage policy", Some(ContentPolicy)),
            (Some(400), None, "invalid_prompt: the schema is invalid", None),
            (None, Some("provider.unknown"), "", Some(ServerError)),
            (None, Some("provider.invalid-output"), "", Some(ServerError)),
            (Some(409), None, "", Some(ServerError)),
            (Some(400), None, "Provider returned error", Some(ServerError)),
            (Some(400), None, "Provider returned error: prompt is too long", None),
            (Some(429), None, r#"Quota exceeded {"quotaId":"RequestsPerMinute"}"#, Some(RateLimit)),
            (Some(429), None, r#"Quota exceeded {"retryDelay": "9s"}"#, Some(RateLimit)),
            (Some(429), None, r#"Quota exceeded PerDay "retryDelay": "9s""#, Some(QuotaExhausted)),
            (Some(429), None, "Quota exceeded for requests_per_minute_per_model", Some(RateLimit)),
            (Some(429), None, "Resource exhausted. Please try again later.", Some(RateLimit)),
            (Some(429), None, "enforced_spend_limit_reached", Some(QuotaExhausted)),
            (Some(429), None, "usage limit hit. Try again in 3 days", Some(QuotaExhausted)),
            (Some(402), Some("provider.model-budget-limit"), "", Some(ModelBudgetExhausted)),
        ];
        for (status, error_type, body, expected) in cases {
            let error = RequestError {
                status,
                error_type: error_type.map(str::to_owned),
                body: body.to_owned(),
                ..RequestError::default()
            };
            assert_eq!(classify_error(&error), expected, "{error:?}");
        }
    }

    #[test]
    fn is_retried_soon_reads_each_form_of_delay() {
        for (header, body, expected) in [
            ("60", "", true),
            ("61", "", false),
            ("Wed, 21 Oct 2015 07:28:00 GMT", "", true),
            ("Fri, 01 Jan 2100 00:00:00 GMT", "", false),
            ("", r#"{"retryDelay": "17.5s"}"#, true),
            ("", r#"{"retryDelay":"300s"}"#, false),
        ] {
            let error = RequestError {
                headers: [("retry-after".to_owned(), header.to_owned())].into(),
                body: body.to_owned(),
                ..RequestError::default()
            };
            assert_eq!(is_retried_soon(&error), expected, "{error:?}");
        }
    }
}
