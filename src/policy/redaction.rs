//! Keeps the values of known secrets from the model, and their placeholders out of files.

use itertools::Itertools;
use serde_json::Value;

use super::audit::{self, AuditEntry};
use super::evaluator::Evaluator;
use super::finding::{Finding, Severity};
use super::secret_sources::collect_secrets;
use crate::host::ToolKind;
use crate::redact::{Redactor, find_placeholders};

/// The tool that runs a Code Mode script, which can write files.
const SCRIPT_TOOL: &str = "execute";
/// The verdict of an audit entry whose subject lists the placeholders that a model was shown.
const REDACT_VERDICT: &str = "redact";

impl Evaluator<'_> {
    pub(super) fn load_redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| self.build_redactor())
    }

    /// Reads the secrets of the working directory and the environment.
    pub(crate) fn build_redactor(&self) -> Redactor {
        let is_readable = |path: &_| self.guard.is_allowed_path(path);
        Redactor::new(collect_secrets(self.env(), &self.load_host(), is_readable))
    }

    /// Returns `texts`, the output of `tool` in `session`, with each known secret replaced. Returns
    /// `None` if they contain none.
    pub(crate) fn redact_output(
        &self,
        session: &str,
        agent: &str,
        tool: &str,
        texts: &[String],
    ) -> Option<Vec<String>> {
        if !self.guard_config().redacts_output {
            return None;
        }
        let redactor = self.load_redactor();
        let redacted: Vec<_> = texts
            .iter()
            .map(|text| redactor.redact_text(text))
            .collect();
        if redacted == texts {
            return None;
        }
        let placeholders = redacted.iter().flat_map(|text| find_placeholders(text));

        let entry = AuditEntry {
            session,
            agent,
            tool,
            subject: &placeholders
                .unique()
                .filter(|placeholder| redactor.has_placeholder(placeholder))
                .join(" "),
            verdict: REDACT_VERDICT,
            reason: "the output holds a known secret",
        };
        entry.record(self.env());
        Some(redacted)
    }

    /// Adds `entry` to the audit log. In a shell line or a URL, known secrets are replaced first.
    pub(super) fn record_call(&self, entry: AuditEntry) {
        let has_free_text = matches!(
            ToolKind::classify(entry.tool),
            Some(ToolKind::Shell | ToolKind::Fetch | ToolKind::Automation)
        );
        if !has_free_text || !self.guard_config().redacts_output {
            return entry.record(self.env());
        }
        let redactor = self.load_redactor();
        let redacted_entry = AuditEntry {
            subject: &redactor.redact_text(entry.subject),
            reason: &redactor.redact_text(entry.reason),
            ..entry
        };
        redacted_entry.record(self.env());
    }

    /// Returns a denial if `tool` could store a placeholder from its `input` in place of a secret.
    pub(super) fn check_placeholders(&self, tool: &str, input: &Value) -> Option<Finding> {
        let can_write = tool == SCRIPT_TOOL
            || matches!(
                ToolKind::classify(tool),
                None | Some(ToolKind::EditFile | ToolKind::Shell | ToolKind::Automation)
            );
        if !can_write || !self.guard_config().redacts_output {
            return None;
        }
        let text = input.to_string();
        let placeholders: Vec<_> = find_placeholders(&text).unique().collect();
        if placeholders.is_empty() {
            return None;
        }

        // A secret may have been renamed or removed from its source since the model saw it.
        let redactor = self.load_redactor();
        let log = audit::read_log(self.env()).unwrap_or_default();
        let placeholder = placeholders.into_iter().find(|placeholder| {
            redactor.has_placeholder(placeholder)
                || log.iter().any(|entry| {
                    entry.verdict == REDACT_VERDICT && entry.subject.contains(placeholder)
                })
        })?;
        let reason = format!(
            "`{placeholder}` stands for a secret that guard.redact hides, and writing it would \
             destroy the real value; repeat the call without it, such as with an edit of only the \
             other lines"
        );
        Some(Finding::new(Severity::Deny, reason))
    }
}
