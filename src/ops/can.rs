//! Answers whether an agent may perform an action, on both OpenCode versions.

use super::explain::find_enabled_agent;
use crate::diagnostic::find_unique_suggestion;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::{ACTIONS, Agent, Version, canonicalize_action};
use crate::permission::Effect;
use crate::policy::{evaluate_request, find_strictest_effect};
use crate::resolve::{Decision, Mode, Resolution, ResolveOptions};

pub(crate) struct PermissionQuery<'a> {
    pub(crate) agent: &'a str,
    pub(crate) action: &'a str,
    /// The command, path, URL or name to act on, or `*` for any.
    pub(crate) resource: &'a str,
}

pub(crate) struct PermissionAnswer {
    /// The name that OpenCode knows the agent by.
    pub(crate) agent_name: String,
    /// One decision for each check that OpenCode makes.
    pub(crate) decisions: Vec<Decision>,
    /// The strictest effect among `decisions`.
    pub(crate) effect: Effect,
    pub(crate) other_version: Version,
    /// The effect on `other_version`, or `None` if that version does not have the agent.
    pub(crate) other_effect: Option<Effect>,
    /// The reasons why the answer may not be the one that the user needs.
    pub(crate) caveats: Vec<String>,
    /// Whether `effect` is `allow` and no invalid file may hold a deny.
    pub(crate) is_allowed: bool,
}

/// Evaluates `query` against `resolution`, which was loaded with `options`, and against the other
/// OpenCode version. Fails if the agent is unknown or disabled.
pub(crate) fn check_permission(
    files: &OverlayFs,
    options: &ResolveOptions,
    resolution: &Resolution,
    query: &PermissionQuery,
) -> Result<PermissionAnswer> {
    let agent = find_enabled_agent(&files.env, resolution, query.agent)?;
    let answer = evaluate_request(files, resolution, agent, query.action, query.resource);
    let decisions = answer.decisions;
    let effect = find_strictest_effect(&decisions);

    let other_options = ResolveOptions {
        version: options.version.other(),
        ..options.clone()
    };
    let diagnostics = &resolution.diagnostics;
    let mut is_config_invalid = diagnostics.iter().any(|diagnostic| diagnostic.is_error())
        && diagnostics
            .iter()
            .any(|diagnostic| diagnostic.blocks_writes);

    let mut caveats = list_caveats(resolution, agent, query.action, &decisions);
    for error in resolution.find_dropped_denies() {
        is_config_invalid = true;
        caveats.push(format!("{}; run `omos doctor`", error.message));
    }
    if answer.depends_on_classifier {
        caveats
            .push("`guard.classifier` judges this call at run time, and was not asked".to_owned());
    }

    Ok(PermissionAnswer {
        agent_name: agent.name.clone(),
        decisions,
        effect,
        other_version: other_options.version,
        other_effect: evaluate_effect(files, &other_options, query),
        caveats,
        is_allowed: effect == Effect::Allow && !is_config_invalid,
    })
}

/// Returns the effect of `query` under `options`, or `None` if the agent is unknown or disabled.
fn evaluate_effect(
    files: &OverlayFs,
    options: &ResolveOptions,
    query: &PermissionQuery,
) -> Option<Effect> {
    let resolution = Resolution::load_for_cwd(files, options);
    let agent = resolution
        .find_agent(query.agent)
        .filter(|agent| agent.is_enabled())?;
    let answer = evaluate_request(files, &resolution, agent, query.action, query.resource);
    Some(find_strictest_effect(&answer.decisions))
}

fn list_caveats(
    resolution: &Resolution,
    agent: &Agent,
    action: &str,
    decisions: &[Decision],
) -> Vec<String> {
    let mut caveats = Vec::from_iter(resolution.version.describe_untested_release());
    if decisions.iter().any(|decision| decision.depends_on_release) {
        caveats.push(
            "OpenCode 2.2.5 and 2.8.1 match this path differently, and one of them is stricter; \
             pass either to `--host` to compare"
                .to_owned(),
        );
    }
    if !ACTIONS.contains(&canonicalize_action(action))
        && let Some(suggestion) = find_unique_suggestion(action, ACTIONS.iter().copied())
    {
        caveats.push(format!(
            "unknown action `{action}`; did you mean `{suggestion}`?"
        ));
    }

    if resolution.mode == Mode::Plugin
        && let Some(member) = resolution.team.find_member(&agent.name)
        && (member.config.permission.is_some() || resolution.host.has_agent_entry(&agent.name))
    {
        caveats.push(
            "the plugin drops or reorders some rules; `omos doctor` says if that happens to this \
             agent"
                .to_owned(),
        );
    }
    caveats
}
