//! Accumulates the strictest verdict over the parts of a shell line.

use std::path::PathBuf;

use super::Verdict;
use super::shell::ParseError;

/// The limit on the entries of [`Assessment::read_paths`].
const MAX_READ_PATHS: usize = 256;

/// The strictest verdict so far, with the first reason that was given for it.
pub(super) struct Assessment {
    pub(super) verdict: Verdict,
    /// Whether no allow pattern may replace the verdict. This holds for the result of a user's
    /// pattern and for a change to the guard itself. Among equal verdicts, a final one wins.
    pub(super) is_final: bool,
    pub(super) reason: String,
    pub(super) changes_env_file: bool,
    pub(super) changes_agent_config: bool,
    pub(super) rewrites_remote: bool,
    pub(super) exceeds_limits: bool,
    /// Whether an inherited or assigned variable may be printed or sent.
    pub(super) may_disclose_variables: bool,
    /// The reason to deny a read of a secret whose output is captured, should it not stay captured.
    pub(super) deferred_denial: Option<String>,
    pub(super) read_paths: Vec<PathBuf>,
}

impl Default for Assessment {
    fn default() -> Self {
        Self::new(Verdict::Safe, "every command in it only reads")
    }
}

impl Assessment {
    pub(super) fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            verdict,
            is_final: false,
            reason: reason.into(),
            changes_env_file: false,
            changes_agent_config: false,
            rewrites_remote: false,
            exceeds_limits: false,
            may_disclose_variables: false,
            deferred_denial: None,
            read_paths: Vec::new(),
        }
    }

    /// Creates an assessment that no allow pattern may replace.
    pub(super) fn new_final(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            is_final: true,
            ..Self::new(verdict, reason)
        }
    }

    pub(super) fn unsure(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Unsure, reason)
    }

    /// Creates the assessment of a line whose commands are unknown because of `error`.
    pub(super) fn from_parse_error(error: ParseError) -> Self {
        Self {
            exceeds_limits: error != ParseError::Syntax,
            ..Self::unsure(error.to_string())
        }
    }

    /// Takes the verdict and reason of `other` if it is stricter, and its effects always.
    pub(super) fn merge(&mut self, other: Self) {
        self.changes_env_file |= other.changes_env_file;
        self.changes_agent_config |= other.changes_agent_config;
        self.rewrites_remote |= other.rewrites_remote;
        self.exceeds_limits |= other.exceeds_limits;
        self.may_disclose_variables |= other.may_disclose_variables;
        self.deferred_denial = self.deferred_denial.take().or(other.deferred_denial);
        self.read_paths.extend(other.read_paths);
        self.read_paths.truncate(MAX_READ_PATHS);

        if (other.verdict, other.is_final) > (self.verdict, self.is_final) {
            self.verdict = other.verdict;
            self.is_final = other.is_final;
            self.reason = other.reason;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merge_equal_verdicts_keeps_first_reason() {
        let mut assessment = Assessment::unsure("first");
        assessment.merge(Assessment::unsure("second"));
        assert_eq!(assessment.reason, "first");
    }

    #[test]
    fn merge_final_verdict_wins_only_among_equals() {
        let mut assessment = Assessment::new(Verdict::Deny, "denied");
        assessment.merge(Assessment::new_final(Verdict::Safe, "allowed"));
        assert_eq!(assessment.reason, "denied");

        assessment.merge(Assessment::new_final(Verdict::Deny, "final"));
        assert_eq!(assessment.reason, "final");
    }
}
