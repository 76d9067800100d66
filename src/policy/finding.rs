//! The common result of the guard's and the profiles' checks.

use std::cmp::Reverse;

/// How a call is restricted, ordered from the least to the most strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Severity {
    /// The call only reads, and reads no secret.
    Safe,
    /// OpenCode's permission rules decide.
    Unsure,
    Ask,
    Deny,
}

/// The severity of a call, with its reason.
#[derive(Debug)]
pub(super) struct Finding {
    pub(super) severity: Severity,
    pub(super) reason: String,
}

impl Finding {
    pub(super) fn new(severity: Severity, reason: impl Into<String>) -> Self {
        Self {
            severity,
            reason: reason.into(),
        }
    }
}

/// Returns the strictest of `findings`, and the first of those on a tie.
pub(super) fn find_strictest(findings: impl IntoIterator<Item = Finding>) -> Option<Finding> {
    findings
        .into_iter()
        .min_by_key(|finding| Reverse(finding.severity))
}
