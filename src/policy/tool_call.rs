//! Decides whether a tool call may run, from the guard and the profiles together.

use serde_json::Value;

use super::audit::AuditEntry;
use super::ceiling::{self, Limit};
use super::classifier::ClassifierSession;
use super::evaluator::Evaluator;
use super::finding::{Finding, Severity, find_strictest};
use super::tool_action::ToolAction;
use super::{acp, rule_checks, unloading, v1_prompts};
use crate::config::profile::Profile;
use crate::guard;
use crate::host::ToolKind;
use crate::permission::Effect;

/// A tool call that is about to run.
pub(crate) struct ToolCall<'a> {
    pub(crate) session: &'a str,
    /// Empty if the bridge does not know the agent.
    pub(crate) agent: &'a str,
    pub(crate) tool: &'a str,
    pub(crate) input: &'a Value,
    /// Whether the bridge matches v2's permission checks to running calls.
    pub(crate) is_tracked: bool,
    /// Whether v1 was started with the rules that ask about every shell line and URL.
    pub(crate) has_classifier_rules: bool,
}

#[derive(Default)]
pub(crate) struct ToolVerdict {
    pub(crate) decision: ToolDecision,
    /// The check that OpenCode will make, by which the bridge distinguishes parallel calls. It is
    /// set only if omos approves safe calls, for a tracked call that is not denied.
    pub(crate) expected_check: Option<ExpectedCheck>,
}

#[derive(Default)]
pub(crate) enum ToolDecision {
    /// OpenCode's permission rules decide.
    #[default]
    Defer,
    /// The call is allowed if OpenCode's rules would ask.
    Approve,
    /// The user is asked if OpenCode's rules would allow the call.
    AskAtCheck,
    /// The user is asked immediately, because OpenCode makes no permission check for the tool.
    AskNow,
    Deny {
        reason: String,
    },
}

/// The permission check that OpenCode will make for a call.
pub(crate) enum ExpectedCheck {
    /// A check of the line's `commands`, which are `None` if the line does not parse.
    Shell { commands: Option<Vec<String>> },
    /// A check whose resources omos does not predict.
    Other,
}

impl Evaluator<'_> {
    /// Returns the verdict on `call`, and records it in the audit log if a rule applies to it. The
    /// classifier's verdicts are added to `classifier`.
    pub(crate) fn evaluate_tool_call(
        &self,
        call: &ToolCall,
        classifier: &mut ClassifierSession,
    ) -> ToolVerdict {
        let action = ToolAction::parse(self.env(), call.tool, call.input);
        let mut guard_finding = self.apply_guard_to_call(call, &action);
        // v2 makes a permission check for each URL, redirects included.
        if !(matches!(action, ToolAction::Fetch(_)) && self.version.lets_plugins_ask()) {
            guard_finding =
                guard_finding.map(|finding| self.apply_classifier(&action, finding, classifier));
        }
        let Some((finding, decision)) = self.decide_call(call, &action, guard_finding) else {
            return ToolVerdict::default();
        };

        let entry = AuditEntry {
            session: call.session,
            agent: call.agent,
            tool: call.tool,
            subject: &action.describe_subject(),
            verdict: finding.severity.into(),
            reason: &finding.reason,
        };
        self.record_call(entry);

        let may_approve =
            self.is_auto_allow_enabled() || self.profiles().iter().any(Profile::allows_safe_calls);
        let is_predicted = call.is_tracked && may_approve && finding.severity != Severity::Deny;
        ToolVerdict {
            decision,
            expected_check: is_predicted.then(|| predict_check(&action)),
        }
    }

    /// Returns the guard's finding for `call`. An `ask` becomes a denial if the call would unload
    /// the bridge.
    pub(super) fn apply_guard_to_call(
        &self,
        call: &ToolCall,
        action: &ToolAction,
    ) -> Option<Finding> {
        let finding = self.guard.check_action(action);
        let is_safe = finding
            .as_ref()
            .is_some_and(|finding| finding.severity == Severity::Safe);
        // An allow pattern can make a line safe that writes.
        let only_reads = is_safe && self.guard_config().commands.allow.is_empty();
        if !only_reads && let Some(denial) = self.check_placeholders(call.tool, call.input) {
            return Some(denial);
        }
        let finding = finding?;
        let can_write = matches!(
            action,
            ToolAction::EditFiles(_) | ToolAction::RunShell { .. }
        );
        if finding.severity == Severity::Ask
            && can_write
            && unloading::is_added_by_input(call.input)
        {
            return Some(unloading::build_denial());
        }
        Some(finding)
    }

    /// Combines `guard_finding` with the profiles' limits on `call`. Returns the deciding finding
    /// and its consequence, or `None` if no rule applies.
    pub(super) fn decide_call(
        &self,
        call: &ToolCall,
        action: &ToolAction,
        guard_finding: Option<Finding>,
    ) -> Option<(Finding, ToolDecision)> {
        let guard_finding =
            guard_finding.map(|finding| self.deny_if_unprompted(call, action, finding));
        let mut limit = self.find_limit(self.profiles(), call, action);
        let is_exempt = guard_finding
            .as_ref()
            .is_some_and(|finding| finding.severity == Severity::Safe)
            && limit
                .as_ref()
                .is_some_and(|limit| limit.rule.effect == Effect::Ask)
            && self.is_exempt_as_safe(call, action);
        limit.take_if(|_| is_exempt);

        // The guard wins a tie, because its reason says how to permit the call.
        let finding = find_strictest(
            guard_finding
                .into_iter()
                .chain(limit.map(Limit::into_finding)),
        )?;
        let decision = match finding.severity {
            Severity::Deny => ToolDecision::Deny {
                reason: finding.reason.clone(),
            },
            // The rules that `v1_rules` amended cause the prompt.
            Severity::Ask if !self.version.lets_plugins_ask() => ToolDecision::Defer,
            Severity::Ask if has_permission_check(call.tool) => ToolDecision::AskAtCheck,
            Severity::Ask => ToolDecision::AskNow,
            Severity::Safe if is_exempt || self.is_auto_allowed(call.agent) => {
                ToolDecision::Approve
            }
            Severity::Safe | Severity::Unsure => ToolDecision::Defer,
        };
        Some((finding, decision))
    }

    fn find_limit(
        &self,
        profiles: &[Profile],
        call: &ToolCall,
        action: &ToolAction,
    ) -> Option<Limit> {
        ceiling::find_call_limit(profiles, self.env(), self.version, call.tool, action)
    }

    /// Whether nothing asks about the safe `call` but profiles with `allowSafeCalls`.
    fn is_exempt_as_safe(&self, call: &ToolCall, action: &ToolAction) -> bool {
        let ToolAction::RunShell { line, .. } = action else {
            return false;
        };
        let mut other_profiles = self.profiles().to_vec();
        other_profiles.retain(|profile| !profile.allows_safe_calls());
        if self.find_limit(&other_profiles, call, action).is_some()
            || !self.may_skip_prompts(call.agent)
        {
            return false;
        }

        if self.is_auto_allow_enabled() {
            return true;
        }
        let resolution = self.load_resolution();
        resolution.find_agent(call.agent).is_some_and(|agent| {
            rule_checks::evaluate_rules(&resolution, agent, self.env(), "bash", line)
                .iter()
                .all(|decision| decision.effect() == Effect::Allow || decision.profile.is_some())
        })
    }

    /// Turns `finding` into a denial if it needs a prompt that OpenCode cannot make.
    fn deny_if_unprompted(
        &self,
        call: &ToolCall,
        action: &ToolAction,
        finding: Finding,
    ) -> Finding {
        if finding.severity != Severity::Ask {
            return finding;
        }
        let can_prompt = self.version.lets_plugins_ask();
        let always_prompts = can_prompt || call.has_classifier_rules;
        let explanation = match action {
            ToolAction::Fetch(_) if !always_prompts => "",
            ToolAction::RunShell { line, .. }
                if !has_checked_command(line)
                    || !(always_prompts
                        || v1_prompts::has_push_prompt(
                            line,
                            &v1_prompts::list_prompted_push_flags(self),
                        )) =>
            {
                ", and OpenCode cannot ask about this line; the user can run it, or add the exact \
                 command to `guard.commands.allow`"
            }
            ToolAction::EditFiles(paths)
                if !can_prompt && !paths.iter().any(|path| v1_prompts::has_edit_prompt(path)) =>
            {
                ", and OpenCode v1 cannot ask about it under this name"
            }
            _ => return finding,
        };
        Finding::new(Severity::Deny, finding.reason + explanation)
    }
}

/// Whether every call of `tool` is preceded by a permission check.
fn has_permission_check(tool: &str) -> bool {
    tool == acp::TOOL_NAME || ToolKind::classify(tool).is_some_and(ToolKind::is_checked_by_host)
}

/// Returns the permission check that OpenCode is expected to make for `action`.
fn predict_check(action: &ToolAction) -> ExpectedCheck {
    match action {
        ToolAction::RunShell { line, .. } => ExpectedCheck::Shell {
            commands: guard::split_host_commands(line),
        },
        _ => ExpectedCheck::Other,
    }
}

/// Whether OpenCode checks any command of `line`. No version checks a line of only redirections.
fn has_checked_command(line: &str) -> bool {
    guard::split_host_commands(line).is_some_and(|commands| !commands.is_empty())
}
