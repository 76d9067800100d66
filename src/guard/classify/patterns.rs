//! Applies the user's `guard.commands.allow` and `guard.commands.deny` patterns.

use crate::guard::arg::has_wildcard;
use crate::guard::assessment::Assessment;
use crate::guard::programs::REMOTE_REWRITE_FLAGS;
use crate::guard::quote::quote_text;
use crate::guard::{Policy, Verdict, find_matching_pattern};
use crate::permission::matches_pattern;

/// Returns a final denial if a deny pattern of `policy` matches `command`.
pub(super) fn match_deny_patterns(policy: &Policy, command: &str) -> Option<Assessment> {
    let pattern = find_matching_pattern(&policy.deny_commands, command)?;
    let reason = format!("it matches {} in guard.commands.deny", quote_text(pattern));
    Some(Assessment::new_final(Verdict::Deny, reason))
}

/// Returns a safe assessment if an allow pattern of `policy` overrides `assessment` of `command`.
///
/// Any matching pattern overrides [`Verdict::Unsure`]. Only the exact command overrides
/// [`Verdict::Deny`], so that `cat *` does not allow reading every key. In an exact command, `~`
/// stands for `home`. A wildcard keeps the prompt for a config change or a force push.
pub(super) fn match_allow_patterns(
    policy: &Policy,
    command: &str,
    assessment: &Assessment,
    home: &str,
) -> Option<Assessment> {
    let patterns = &policy.allow_commands;
    let pattern = match assessment.verdict {
        Verdict::Unsure => find_matching_pattern(patterns, command)
            .or_else(|| find_exact_pattern(patterns, command, home))?,
        Verdict::Deny if !assessment.is_final => find_exact_pattern(patterns, command, home)?,
        Verdict::Safe | Verdict::Deny => return None,
    };
    let reason = format!("it matches {} in guard.commands.allow", quote_text(pattern));
    let is_exact = find_exact_pattern(patterns, command, home).is_some();
    let allows_rewrite = is_exact
        || patterns
            .iter()
            .any(|pattern| names_force_flag(pattern) && matches_pattern(pattern, command));
    Some(Assessment {
        changes_agent_config: assessment.changes_agent_config && !is_exact,
        rewrites_remote: assessment.rewrites_remote && !allows_rewrite,
        exceeds_limits: assessment.exceeds_limits,
        may_disclose_variables: assessment.may_disclose_variables,
        deferred_denial: assessment.deferred_denial.clone(),
        ..Assessment::new_final(Verdict::Safe, reason)
    })
}

/// Whether the allow `pattern` was written for a force push, unlike `git push *`.
fn names_force_flag(pattern: &str) -> bool {
    pattern
        .split(' ')
        .any(|word| REMOTE_REWRITE_FLAGS.contains(&word))
}

fn find_exact_pattern<'a>(patterns: &'a [String], command: &str, home: &str) -> Option<&'a String> {
    patterns.iter().find(|pattern| {
        !has_wildcard(pattern) && pattern.replace(" ~/", &format!(" {home}/")) == command
    })
}
