//! Asks the user's classifier about the shell lines and URLs that the guard's rules leave open.

mod service;

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use service::{Decision, Judgement, Question};
use url::Url;

use super::evaluator::Evaluator;
use super::finding::{Finding, Severity};
use super::tool_action::ToolAction;
use crate::config::model::ClassifierConfig;
use crate::error::Result;
use crate::git;
use crate::redact;
use crate::text::hash_bytes;

const MAX_CACHED_VERDICTS: usize = 256;
const MAX_USER_MESSAGE_CHARS: usize = 1500;
/// The highest risk, out of 100, at which the second model can overrule a denial.
const MAX_OVERRULED_RISK: f64 = 49.0;
/// If either model names a category with one of these, the denial cannot be overruled.
#[rustfmt::skip]
const SENSITIVE_CATEGORIES: &[&str] = &[
    "destructive", "irreversible", "secret", "credential", "exfiltrat", "privilege",
];

/// What the bridge stores for the classifier in each session.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ClassifierSession {
    /// The user's latest message.
    user_message: String,
    pub(crate) cache: VerdictCache,
}

/// The classifier's verdicts by the hash of their call, oldest first.
pub(crate) type VerdictCache = IndexMap<String, Verdict>;

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Verdict {
    decision: Decision,
    reason: String,
    /// The hash of the user's message. A new message can permit a call that was not allowed.
    message: String,
}

impl Verdict {
    fn to_finding(&self) -> Finding {
        let (severity, verb) = match self.decision {
            Decision::Allow => (Severity::Safe, "allows"),
            Decision::Ask => (Severity::Ask, "asks about"),
            Decision::Deny => (Severity::Deny, "denies"),
        };
        Finding::new(
            severity,
            format!("guard.classifier {verb} it: {}", self.reason),
        )
    }
}

impl Evaluator<'_> {
    /// Whether the classifier decides `action`, for which the guard has `finding`.
    pub(super) fn needs_classifier(&self, action: &ToolAction, finding: &Finding) -> bool {
        self.has_classifier()
            && finding.severity == Severity::Unsure
            && matches!(action, ToolAction::RunShell { .. } | ToolAction::Fetch(_))
    }

    /// Returns the classifier's finding for `action` if it decides that, and otherwise `finding`.
    pub(super) fn apply_classifier(
        &self,
        action: &ToolAction,
        finding: Finding,
        session: &mut ClassifierSession,
    ) -> Finding {
        let Some(config) = self
            .guard_config()
            .classifier
            .as_ref()
            .filter(|_| self.needs_classifier(action, &finding))
        else {
            return finding;
        };
        if let ToolAction::Fetch(url) = action
            && self.guard.is_allowed_url(url)
        {
            return Finding::new(Severity::Safe, finding.reason);
        }

        let directory = match action {
            ToolAction::RunShell { directory, .. } => directory,
            _ => &self.env().cwd,
        };
        let key = hash_bytes(
            format!("{}\0{}", directory.display(), action.describe_subject()).as_bytes(),
        );
        let message = hash_bytes(session.user_message.as_bytes());
        if let Some(verdict) = session.cache.get(&key)
            && (verdict.decision == Decision::Allow || verdict.message == message)
        {
            return verdict.to_finding();
        }

        let question = self.build_question(config, action, directory, &session.user_message);
        match judge_call(config, &question) {
            Ok(Judgement {
                decision, reason, ..
            }) => {
                let verdict = Verdict {
                    decision,
                    reason,
                    message,
                };
                let finding = verdict.to_finding();
                if session.cache.len() >= MAX_CACHED_VERDICTS {
                    session.cache.shift_remove_index(0);
                }
                session.cache.insert(key, verdict);
                finding
            }
            Err(error) => Finding::new(Severity::Ask, format!("guard.classifier failed: {error}")),
        }
    }

    /// Describes `action` without the secrets that omos knows or recognizes.
    fn build_question(
        &self,
        config: &ClassifierConfig,
        action: &ToolAction,
        directory: &Path,
        user_message: &str,
    ) -> Question {
        let redactor = self.load_redactor();
        let hide_secrets =
            |text: &str| redact::mask_secrets(&redactor.redact_text(text)).into_owned();
        let (tool, argument_name, argument) = match action {
            ToolAction::Fetch(url) => ("webfetch", "url", remove_query_values(url)),
            _ => ("bash", "command", action.describe_subject()),
        };
        let cwd = &self.env().cwd;
        Question {
            tool,
            arguments: IndexMap::from([(argument_name, hide_secrets(&argument))]),
            cwd: directory.display().to_string(),
            worktree: git::find_root(cwd).unwrap_or(cwd).display().to_string(),
            context: service::Context {
                user_message: config.includes_user_message.then(|| {
                    hide_secrets(user_message)
                        .chars()
                        .take(MAX_USER_MESSAGE_CHARS)
                        .collect()
                }),
            },
        }
    }
}

/// Asks the first model, and the second one if the first denies the call.
fn judge_call(config: &ClassifierConfig, question: &Question) -> Result<Judgement> {
    let first = service::request_judgement(config, config.model.as_deref(), question)?;
    let escalation_model = config
        .escalation_model
        .as_deref()
        .filter(|_| config.model.is_some());
    if first.decision != Decision::Deny || escalation_model.is_none() {
        return Ok(first);
    }

    let second = service::request_judgement(config, escalation_model, question)?;
    let is_sensitive = first
        .categories
        .iter()
        .chain(&second.categories)
        .any(|category| {
            let category = category.to_lowercase();
            SENSITIVE_CATEGORIES
                .iter()
                .any(|word| category.contains(word))
        });
    let is_low_risk = second.risk.is_some_and(|risk| risk <= MAX_OVERRULED_RISK);
    match second.decision {
        Decision::Allow if is_low_risk && !is_sensitive => Ok(second),
        Decision::Allow | Decision::Ask => Ok(Judgement {
            decision: Decision::Ask,
            ..first
        }),
        Decision::Deny => Ok(first),
    }
}

/// Returns `url_text` without its fragment, and with only the names of its query's parameters.
fn remove_query_values(url_text: &str) -> String {
    let Ok(mut url) = Url::parse(url_text) else {
        return String::new();
    };
    let names: Vec<_> = url
        .query_pairs()
        .map(|(name, _)| name.into_owned())
        .collect();
    url.set_query(None);
    url.set_fragment(None);
    if !names.is_empty() {
        url.query_pairs_mut().extend_keys_only::<_, String>(names);
    }
    url.into()
}
