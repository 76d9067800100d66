//! Lets the bridge tell the overlay that `omos run` passes to OpenCode from the user's own config.

use crate::env::Env;
use crate::text::hash_bytes;

/// The variable in which OpenCode accepts a whole config.
pub(crate) const CONTENT_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
/// `HASH:CONTENT`: the hash of the overlaid [`CONTENT_VARIABLE`], and that variable's own value.
pub(crate) const OVERLAY_VARIABLE: &str = "OMOS_RUN_OVERLAY";

/// Returns the value of [`OVERLAY_VARIABLE`] for a run that replaces the [`CONTENT_VARIABLE`] of
/// `env` with `overlaid_content`.
pub(crate) fn format_overlay_record(env: &Env, overlaid_content: &str) -> String {
    let original_content = env.var(CONTENT_VARIABLE).unwrap_or_default();
    let hash = hash_bytes(overlaid_content.as_bytes());
    format!("{hash}:{original_content}")
}

/// Returns `env` with the [`CONTENT_VARIABLE`] that `omos run` was started with, or `None` if that
/// variable holds no overlay, as when a child process has set it again.
pub(crate) fn remove_run_overlay(env: &Env) -> Option<Env> {
    let (hash, original_content) = env.var(OVERLAY_VARIABLE)?.split_once(':')?;
    let is_overlaid = hash == hash_bytes(env.var(CONTENT_VARIABLE)?.as_bytes());
    is_overlaid.then(|| env.clone().with_var(CONTENT_VARIABLE, original_content))
}
