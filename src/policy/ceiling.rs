//! Finds the limit that the active profiles place on a call, whichever agent makes it.

use std::cmp::Reverse;
use std::path::Path;

use super::finding::{Finding, Severity};
use super::tool_action::{ToolAction, list_path_and_target};
use crate::config::profile::Profile;
use crate::env::Env;
use crate::guard::{self, Classification, ExecContext, Policy, Verdict};
use crate::host::Version;
use crate::permission::{Effect, Rule};
use crate::resolve::list_file_checks;
use crate::syntax::Origin;

/// A profile's `ask` or `deny` for one call.
pub(super) struct Limit {
    pub(super) profile_name: String,
    pub(super) rule: Rule,
    /// Completes the sentence "profile NAME ...".
    pub(super) reason: String,
}

impl Limit {
    /// Creates the limit of `profile` whose `rule` matches `action`.
    fn from_rule(profile: &Profile, action: &str, rule: Rule) -> Self {
        let mut reason = match rule.effect {
            Effect::Deny => format!("does not allow `{action}`"),
            _ => format!("asks before `{action}`"),
        };
        if rule.pattern != "*" {
            reason += &format!(" on {:?}", rule.pattern);
        }
        Self {
            profile_name: profile.name.clone(),
            rule,
            reason,
        }
    }

    /// Creates the denial of a whole shell line, caused by the setting of `profile` at `origin`.
    fn deny_shell_line(profile: &Profile, origin: &Origin, reason: impl Into<String>) -> Self {
        Self {
            profile_name: profile.name.clone(),
            rule: Rule::new("bash", "*", Effect::Deny, origin.clone()),
            reason: reason.into(),
        }
    }

    pub(super) fn into_finding(self) -> Finding {
        let severity = match self.rule.effect {
            Effect::Deny => Severity::Deny,
            _ => Severity::Ask,
        };
        Finding::new(
            severity,
            format!("profile `{}` {}", self.profile_name, self.reason),
        )
    }
}

/// Returns the strictest of `limits`, and the first of those on a tie.
pub(super) fn find_strictest_limit(limits: impl IntoIterator<Item = Limit>) -> Option<Limit> {
    limits
        .into_iter()
        .min_by_key(|limit| Reverse(limit.rule.effect))
}

/// Returns the strictest `ask` or `deny` rule of `profiles` for `action` on `resource`.
pub(super) fn find_rule_limit(profiles: &[Profile], action: &str, resource: &str) -> Option<Limit> {
    find_strictest_limit(profiles.iter().filter_map(|profile| {
        let rule = profile.find_restriction(action, resource)?;
        Some(Limit::from_rule(profile, action, rule))
    }))
}

/// Returns the strictest limit on `action` for the file at the absolute `path`, and for its target
/// if the path contains a symlink.
pub(super) fn find_file_limit(
    profiles: &[Profile],
    env: &Env,
    version: Version,
    action: &str,
    path: &Path,
) -> Option<Limit> {
    if profiles.is_empty() {
        return None;
    }
    let limits = list_path_and_target(path)
        .into_iter()
        .flat_map(|path| list_file_checks(env, version, action, &path))
        .filter_map(|(action, resource)| find_rule_limit(profiles, &action, &resource));
    find_strictest_limit(limits)
}

/// Returns the strictest limit on a call of `tool` that performs `tool_action`.
pub(super) fn find_call_limit(
    profiles: &[Profile],
    env: &Env,
    version: Version,
    tool: &str,
    tool_action: &ToolAction,
) -> Option<Limit> {
    if profiles.is_empty() {
        return None;
    }

    let action = version.translate_action(tool);
    match tool_action {
        ToolAction::RunShell { line, directory } => {
            let command_limits = list_shell_resources(line)
                .into_iter()
                .filter_map(|resource| find_rule_limit(profiles, action, &resource));
            let line_limit = find_shell_line_limit(profiles, env, line, directory);
            find_strictest_limit(command_limits.chain(line_limit))
        }
        ToolAction::ReadFiles(paths) | ToolAction::EditFiles(paths) if !paths.is_empty() => {
            let limits = paths
                .iter()
                .filter_map(|path| find_file_limit(profiles, env, version, action, path));
            find_strictest_limit(limits)
        }
        ToolAction::Fetch(resource)
        | ToolAction::LoadSkill(resource)
        | ToolAction::Delegate {
            agent: resource, ..
        } => find_rule_limit(profiles, action, resource),
        _ => find_rule_limit(profiles, action, "*"),
    }
}

/// Returns the resources of the shell `line` to match against rules. They include `*` if the line
/// does not parse or has no command.
fn list_shell_resources(line: &str) -> Vec<String> {
    match guard::split_host_commands(line) {
        None => vec![line.to_owned(), "*".to_owned()],
        Some(commands) if commands.is_empty() => vec!["*".to_owned()],
        Some(commands) => commands,
    }
}

/// Returns the first denial of the whole shell `line`, run in `directory`, that no rule about its
/// individual commands could express.
pub(super) fn find_shell_line_limit(
    profiles: &[Profile],
    env: &Env,
    line: &str,
    directory: &Path,
) -> Option<Limit> {
    if profiles.is_empty() {
        return None;
    }

    // The user's `guard.commands.allow` is left out: an allowed command need not be read-only.
    let context = ExecContext::new(&env.home, directory);
    let classification = guard::classify_command(line, &context, &Policy::default());
    profiles
        .iter()
        .find_map(|profile| check_shell_line(profile, line, &classification))
}

/// Returns a denial if `line` violates `reportOnly` or `allowEnvEdit` of `profile`, or bypasses its
/// limit on the shell with a redirection.
fn check_shell_line(
    profile: &Profile,
    line: &str,
    classification: &Classification,
) -> Option<Limit> {
    if let Some(origin) = profile.report_only_origin()
        && classification.verdict != Verdict::Safe
    {
        let reason = format!(
            "runs only read-only commands, and {}",
            classification.reason
        );
        return Some(Limit::deny_shell_line(profile, origin, reason));
    }
    if let Some(origin) = profile.env_protection_origin()
        && classification.changes_env_file
    {
        let reason = "does not allow changes to `.env` files";
        return Some(Limit::deny_shell_line(profile, origin, reason));
    }
    if !classification.writes_by_redirect {
        return None;
    }

    // OpenCode checks commands but not redirections, so `> file` would run without a prompt unless
    // one of the line's commands causes one.
    let shell_rule = profile.find_restriction("bash", "*")?;
    if shell_rule.effect == Effect::Ask {
        let commands = guard::split_host_commands(line)?;
        if commands
            .iter()
            .any(|command| profile.find_restriction("bash", command).is_some())
        {
            return None;
        }
    }
    let reason = "limits the shell, so this redirection may not write; use the write tool";
    Some(Limit::deny_shell_line(profile, &shell_rule.origin, reason))
}
