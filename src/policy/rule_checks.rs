//! Evaluates a request by an agent's permission rules and the profiles, without the guard.

use std::path::{Path, PathBuf};

use super::ceiling::{self, Limit};
use crate::env::Env;
use crate::guard;
use crate::host::{Agent, canonicalize_action};
use crate::permission::{self, Effect, Rule};
use crate::resolve::{Decision, Resolution, list_file_checks};

/// How the resource of a request is interpreted.
enum Subject {
    ShellLine,
    /// A file, by its absolute path.
    File(PathBuf),
    /// A resource that is matched against the rules as it is.
    Literal,
}

impl Subject {
    fn parse(env: &Env, action: &str, resource: &str) -> Self {
        let is_path = Path::new(resource).is_absolute()
            || ["~/", "./", "../"]
                .iter()
                .any(|prefix| resource.starts_with(prefix));
        match canonicalize_action(action) {
            "bash" if resource != "*" => Self::ShellLine,
            "read" | "edit" if is_path => Self::File(env.expand_path(resource, &env.cwd)),
            _ => Self::Literal,
        }
    }
}

/// Returns the decision of each check that OpenCode makes before `agent` performs `action` on
/// `resource`, or a single decision if the bridge enforces a stricter limit of a profile.
pub(super) fn evaluate_rules(
    resolution: &Resolution,
    agent: &Agent,
    env: &Env,
    action: &str,
    resource: &str,
) -> Vec<Decision> {
    let subject = Subject::parse(env, action, resource);
    let checks = match &subject {
        Subject::ShellLine => guard::split_host_commands(resource)
            .unwrap_or_else(|| vec![resource.to_owned()])
            .into_iter()
            .map(|command| (action.to_owned(), command))
            .collect(),
        Subject::File(path) => list_file_checks(env, resolution.version, action, path),
        Subject::Literal => vec![(action.to_owned(), resource.to_owned())],
    };

    // A line with no command to check, such as `cd x`, still needs the tool.
    let rules = resolution.collect_rules(agent);
    let tool_decision = resolution.decide_access(&rules, action, "*");
    if checks.is_empty() && is_tool_removed(&rules, &tool_decision) {
        return vec![tool_decision];
    }

    let decisions: Vec<_> = checks
        .iter()
        .map(|(action, resource)| resolution.decide_access(&rules, action, resource))
        .collect();
    match find_bridge_limit(resolution, env, &tool_decision.action, resource, &subject) {
        Some(limit) if limit.rule.effect > find_strictest_effect(&decisions) => vec![Decision {
            action: tool_decision.action,
            resource: resource.to_owned(),
            rules: vec![limit.rule],
            profile: Some(limit.profile_name),
            reason: Some(limit.reason),
            depends_on_release: false,
        }],
        _ => decisions,
    }
}

/// Whether a tool is unavailable altogether, because a profile or the last of `rules` for its
/// action denies `*`. `tool_decision` is the decision for that action on `*`.
fn is_tool_removed(rules: &[Rule], tool_decision: &Decision) -> bool {
    let is_denied_by_rule = permission::restrict_to_action(rules, &tool_decision.action)
        .last()
        .is_some_and(|rule| rule.pattern == "*" && rule.effect == Effect::Deny);
    let is_denied_by_profile =
        tool_decision.profile.is_some() && tool_decision.effect() == Effect::Deny;
    is_denied_by_rule || is_denied_by_profile
}

/// Returns the limit that the bridge enforces on a whole shell line, or on a file and its symlink
/// target.
fn find_bridge_limit(
    resolution: &Resolution,
    env: &Env,
    action: &str,
    resource: &str,
    subject: &Subject,
) -> Option<Limit> {
    let profiles = &resolution.settings.profiles;
    match subject {
        Subject::ShellLine => ceiling::find_shell_line_limit(profiles, env, resource, &env.cwd),
        Subject::File(path) => {
            ceiling::find_file_limit(profiles, env, resolution.version, action, path)
        }
        Subject::Literal => None,
    }
}

/// Returns the strictest effect among `decisions`, or `Allow` if there is none.
pub(crate) fn find_strictest_effect(decisions: &[Decision]) -> Effect {
    decisions
        .iter()
        .map(Decision::effect)
        .max()
        .unwrap_or(Effect::Allow)
}
