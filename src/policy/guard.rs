//! Applies the guard, with the user's settings and protected files, to a tool's action.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use url::Url;

use super::finding::{Finding, Severity, find_strictest};
use super::protected_files::{list_config_targets, list_protected_files};
use super::tool_action::{ToolAction, list_path_and_target};
use crate::config::Settings;
use crate::env::{Env, canonicalize};
use crate::guard::{
    self, Access, AccessDecision, Classification, ExecContext, PathRule, Policy, Verdict,
};

const MAX_GLOB_MATCHES: usize = 1000;

/// The guard, configured for one working directory.
pub(crate) struct Guard {
    policy: Policy,
    context: ExecContext,
}

impl Guard {
    pub(crate) fn new(env: &Env, settings: &Settings) -> Self {
        let config = &settings.values.guard;
        Self {
            policy: Policy {
                enabled: config.enabled,
                auto_allow: config.auto_allow,
                allow_commands: config.commands.allow.clone(),
                deny_commands: config.commands.deny.clone(),
                allow_urls: config.urls.allow.clone(),
                ask_urls: config.urls.ask.clone(),
                deny_urls: config.urls.deny.clone(),
            },
            context: ExecContext {
                protected_paths: list_protected_files(env, settings),
                config_targets: list_config_targets(env),
                allow_paths: config.paths.allow.clone(),
                deny_paths: config.paths.deny.clone(),
                ..ExecContext::new(&env.home, &env.cwd)
            },
        }
    }

    pub(super) fn is_enabled(&self) -> bool {
        self.policy.enabled
    }

    pub(super) fn working_directory(&self) -> &Path {
        &self.context.cwd
    }

    /// Classifies the shell `line` as if it ran in `directory`.
    pub(crate) fn classify_shell_line(&self, line: &str, directory: &Path) -> Classification {
        let context = ExecContext {
            cwd: directory.to_owned(),
            ..self.context.clone()
        };
        let mut classification = guard::classify_command(line, &context, &self.policy);
        if classification.verdict != Verdict::Deny {
            self.check_read_targets(&mut classification);
        }
        classification
    }

    /// Tightens `classification` if it reads a protected file through a symlink or a glob.
    fn check_read_targets(&self, classification: &mut Classification) {
        for target in classification
            .read_paths
            .iter()
            .flat_map(|path| self.list_other_targets(path))
        {
            let decision = guard::check_read_access(&target, &self.context);
            let is_denied = guard::find_path_rule(&target, &self.context) == Some(PathRule::Deny);
            if is_denied
                || (decision.access != Access::Pass && classification.verdict == Verdict::Safe)
            {
                classification.verdict = if is_denied {
                    Verdict::Deny
                } else {
                    Verdict::Unsure
                };
                classification.reason =
                    format!("it follows a symlink or a glob, and {}", decision.reason);
            }
        }
    }

    /// Returns the canonical paths of the files that `path` stands for, other than `path` itself. A
    /// glob is expanded only for the sake of `guard.paths.deny`.
    fn list_other_targets(&self, path: &Path) -> Vec<PathBuf> {
        let mut paths = vec![path.to_owned()];
        if !self.context.deny_paths.is_empty() {
            let pattern = path.to_string_lossy().replace("**", "*");
            paths.extend(
                glob::glob(&pattern)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .take(MAX_GLOB_MATCHES),
            );
        }
        paths
            .iter()
            .filter_map(|path| canonicalize(path).ok())
            .filter(|target| target != path)
            .collect()
    }

    /// Whether the user's `guard.paths.allow` covers `path`.
    pub(super) fn is_allowed_path(&self, path: &Path) -> bool {
        guard::find_path_rule(path, &self.context) == Some(PathRule::Allow)
    }

    /// Whether the user's `guard.urls.allow` covers `url`.
    pub(super) fn is_allowed_url(&self, url: &str) -> bool {
        guard::is_allowed_url(url, &self.policy)
    }

    /// Decides whether a request for `url` may go to `address`.
    pub(crate) fn check_resolved_address(&self, url: &Url, address: IpAddr) -> AccessDecision {
        guard::check_resolved_address(url, address, &self.policy)
    }

    /// Whether the file at `path` can be shown to a model without a question.
    pub(crate) fn is_readable(&self, path: &Path) -> bool {
        self.check_action(&ToolAction::ReadFiles(vec![path.to_owned()]))
            .is_none_or(|finding| finding.severity < Severity::Ask)
    }

    /// Returns the finding for `action`, or `None` if the guard is disabled or has no rule for it.
    pub(super) fn check_action(&self, action: &ToolAction) -> Option<Finding> {
        if !self.is_enabled() {
            return None;
        }
        match action {
            ToolAction::RunShell { line, directory } => {
                Some(self.check_shell_line(line, directory))
            }
            ToolAction::ScheduleShell(line) => {
                // A scheduled line is never auto-approved, even if one run of it is safe.
                let mut finding = self.check_shell_line(line, self.working_directory());
                finding.severity = finding.severity.max(Severity::Unsure);
                Some(finding)
            }
            ToolAction::ReadFiles(paths) => {
                self.check_paths(paths, guard::check_read_access, Severity::Safe)
            }
            ToolAction::EditFiles(paths) => {
                self.check_paths(paths, guard::check_write_access, Severity::Unsure)
            }
            ToolAction::SearchFiles { root, include } => self.check_search(root, *include),
            ToolAction::ListFiles(directory) => self.check_listing(directory),
            ToolAction::ChangeDirectory(directory) => self.check_directory_change(directory),
            ToolAction::Fetch(url) => Some(to_finding(
                guard::check_url_access(url, &self.policy),
                Severity::Unsure,
            )),
            ToolAction::SearchWeb => Some(Finding::new(Severity::Safe, "it only searches the web")),
            ToolAction::Delegate {
                mentioned_paths, ..
            } => self.check_mentions(mentioned_paths),
            ToolAction::LoadSkill(_) | ToolAction::Unknown => None,
        }
    }

    fn check_shell_line(&self, line: &str, directory: &Path) -> Finding {
        let classification = self.classify_shell_line(line, directory);
        match classification.verdict {
            Verdict::Deny => Finding::new(Severity::Deny, classification.reason),
            _ if let Some(reason) = classification.prompt_reason() => {
                Finding::new(Severity::Ask, reason)
            }
            Verdict::Safe => Finding::new(Severity::Safe, classification.reason),
            Verdict::Unsure => Finding::new(Severity::Unsure, classification.reason),
        }
    }

    /// Checks a search below `root`, and the file that the glob `include` names there.
    fn check_search(&self, root: &Path, include: Option<&str>) -> Option<Finding> {
        let included_path = include.map(|glob| root.join(glob.trim_end_matches('*')));
        let included_finding = self.check_paths(
            included_path.as_slice(),
            guard::check_read_access,
            Severity::Safe,
        );
        find_strictest(
            self.check_search_root(root)
                .into_iter()
                .chain(included_finding),
        )
    }

    /// A listing reveals no content, so the guard never denies it or asks about it.
    fn check_listing(&self, directory: &Path) -> Option<Finding> {
        if self.check_search_root(directory)?.severity == Severity::Safe {
            Some(Finding::new(Severity::Safe, "it only lists names"))
        } else {
            Some(Finding::new(
                Severity::Unsure,
                "it may list a credential directory",
            ))
        }
    }

    fn check_directory_change(&self, directory: &Path) -> Option<Finding> {
        let finding = self.check_search_root(directory)?;
        if finding.severity == Severity::Deny {
            return Some(finding);
        }
        let reason = "the guard resolves relative paths from the project's directory";
        Some(Finding::new(Severity::Ask, reason))
    }

    /// Returns a denial if one of `mentioned_paths` is an existing file that may not be read.
    fn check_mentions(&self, mentioned_paths: &[PathBuf]) -> Option<Finding> {
        let files: Vec<_> = mentioned_paths
            .iter()
            .filter(|path| path.is_file())
            .collect();
        self.check_paths(&files, guard::check_read_access, Severity::Unsure)
            .filter(|finding| finding.severity == Severity::Deny)
    }

    fn check_search_root(&self, directory: &Path) -> Option<Finding> {
        self.check_paths(&[directory], guard::check_search_access, Severity::Safe)
    }

    /// Applies `check_path` to each of `paths` and to its symlink target, and returns the strictest
    /// finding. A path that passes gets `pass_severity`.
    fn check_paths(
        &self,
        paths: &[impl AsRef<Path>],
        check_path: fn(&Path, &ExecContext) -> AccessDecision,
        pass_severity: Severity,
    ) -> Option<Finding> {
        let findings = paths
            .iter()
            .flat_map(|path| list_path_and_target(path.as_ref()))
            .map(|path| to_finding(check_path(&path, &self.context), pass_severity));
        find_strictest(findings)
    }
}

/// Converts `decision` to a finding, in which [`Access::Pass`] becomes `pass_severity`.
fn to_finding(decision: AccessDecision, pass_severity: Severity) -> Finding {
    let severity = match decision.access {
        Access::Pass => pass_severity,
        Access::Ask => Severity::Ask,
        Access::Deny => Severity::Deny,
    };
    Finding::new(severity, decision.reason)
}
