//! Decides whether to override the result of one of v2's permission checks.
//!
//! Only these checks cover `file()` and `fetch()` in a Code Mode script, HTTP redirects, and
//! automations that are created through the API.

use std::cmp::Reverse;

use super::audit::AuditEntry;
use super::ceiling::{self, Limit};
use super::classifier::ClassifierSession;
use super::evaluator::Evaluator;
use super::finding::{Finding, Severity, find_strictest};
use super::tool_action::ToolAction;
use super::{acp, host_api, unloading};
use crate::host::{ToolKind, Version};
use crate::permission::Effect;

/// A permission check that v2 has matched against its rules.
pub(crate) struct PermissionCheck<'a> {
    pub(crate) session: &'a str,
    pub(crate) agent: &'a str,
    pub(crate) action: &'a str,
    pub(crate) resources: &'a [String],
    /// The result of OpenCode's rules, or `None` if omos does not know that effect.
    pub(crate) host_effect: Option<Effect>,
    /// Whether the check authorizes an automation.
    pub(crate) is_unattended: bool,
    /// An automation's whole shell line, of which `resources` has the individual commands.
    pub(crate) shell_line: Option<&'a str>,
    /// The start of an API request's body.
    pub(crate) body_preview: Option<&'a str>,
    /// The unified diffs of an edit.
    pub(crate) patches: &'a [String],
}

/// The effect that replaces OpenCode's.
pub(crate) enum CheckVerdict {
    Allow,
    Ask { reason: String },
    Deny { reason: String },
}

impl Evaluator<'_> {
    /// Returns the verdict on `check` and records it in the audit log, or returns `None` if
    /// OpenCode's effect stands.
    pub(crate) fn evaluate_permission_check(
        &self,
        check: &PermissionCheck,
        classifier: &mut ClassifierSession,
    ) -> Option<CheckVerdict> {
        let (resource, finding) = check
            .resources
            .iter()
            .map(|resource| {
                (
                    resource,
                    self.evaluate_resource(check, resource, classifier),
                )
            })
            .min_by_key(|(_, finding)| Reverse(finding.severity))?;

        let reason = finding.reason.clone();
        let verdict = match (finding.severity, check.host_effect) {
            (Severity::Deny, _) => CheckVerdict::Deny { reason },
            (Severity::Ask, Some(Effect::Allow)) => CheckVerdict::Ask { reason },
            (Severity::Safe, Some(Effect::Ask)) if self.can_approve(check) => CheckVerdict::Allow,
            _ => return None,
        };

        let entry = AuditEntry {
            session: check.session,
            agent: check.agent,
            tool: check.action,
            subject: resource,
            verdict: finding.severity.into(),
            reason: &finding.reason,
        };
        self.record_call(entry);
        Some(verdict)
    }

    /// Whether `autoAllow` may approve `check` if all its resources are safe.
    fn can_approve(&self, check: &PermissionCheck) -> bool {
        matches!(check.action, "read" | "webfetch")
            && !check.is_unattended
            && self.is_auto_allowed(check.agent)
    }

    /// Returns the stricter of the guard's and the profiles' findings for one `resource` of
    /// `check`.
    fn evaluate_resource(
        &self,
        check: &PermissionCheck,
        resource: &str,
        classifier: &mut ClassifierSession,
    ) -> Finding {
        let mut guard_finding = self.apply_guard_to_resource(check, resource);
        if check.action == "webfetch" && check.host_effect != Some(Effect::Deny) {
            let action = ToolAction::Fetch(resource);
            guard_finding =
                guard_finding.map(|finding| self.apply_classifier(&action, finding, classifier));
        }
        let profile_finding = self
            .find_resource_limit(check, resource)
            .map(Limit::into_finding);

        // The guard wins a tie, because its reason says how to permit the call.
        find_strictest(guard_finding.into_iter().chain(profile_finding))
            .unwrap_or_else(|| Finding::new(Severity::Unsure, ""))
    }

    fn find_resource_limit(&self, check: &PermissionCheck, resource: &str) -> Option<Limit> {
        let env = self.env();
        let profiles = self.profiles();

        let mut limits = Vec::new();
        limits.extend(ceiling::find_rule_limit(profiles, check.action, resource));
        if matches!(check.action, "read" | "edit") {
            // `file()` triggers no tool hook, so a symlink's target is checked here.
            let path = env.to_absolute_path(resource);
            limits.extend(ceiling::find_file_limit(
                profiles,
                env,
                Version::V2,
                check.action,
                &path,
            ));
        }
        if let Some(line) = check.shell_line {
            limits.extend(ceiling::find_shell_line_limit(
                profiles, env, line, &env.cwd,
            ));
        }
        ceiling::find_strictest_limit(limits)
    }

    fn apply_guard_to_resource(&self, check: &PermissionCheck, resource: &str) -> Option<Finding> {
        if acp::PROMPTED_ACTIONS.contains(&check.action) {
            return Some(Finding::new(
                Severity::Ask,
                "the action belongs to an external agent",
            ));
        }

        let action = match ToolKind::classify(check.action)? {
            ToolKind::ReadFile => {
                ToolAction::ReadFiles(vec![self.env().to_absolute_path(resource)])
            }
            ToolKind::Fetch if resource != "*" => ToolAction::Fetch(resource),
            ToolKind::Shell => ToolAction::ScheduleShell(check.shell_line?),
            ToolKind::EditFile => return self.apply_guard_to_edit(resource, check.patches),
            ToolKind::HostApi => {
                return host_api::check_api_request(&self.guard, resource, check.body_preview);
            }
            _ => return None,
        };
        self.guard.check_action(&action)
    }

    /// Returns the guard's finding for an edit of `path`. An `ask` becomes a denial if one of
    /// `patches` would unload the bridge.
    fn apply_guard_to_edit(&self, path: &str, patches: &[String]) -> Option<Finding> {
        let action = ToolAction::EditFiles(vec![self.env().to_absolute_path(path)]);
        let finding = self.guard.check_action(&action)?;
        if finding.severity == Severity::Ask
            && patches
                .iter()
                .any(|patch| unloading::is_added_by_patch(patch))
        {
            return Some(unloading::build_denial());
        }
        Some(finding)
    }
}
