//! Collects the problems that the bridge reports to the user after a prompt.

use super::context::HookContext;
use super::live::{RunningTeam, TeamSource};
use crate::bridge::{self, RUN_VARIABLE, Status};
use crate::config::profile;
use crate::diagnostic::{self, Diagnostic, codes};
use crate::env::Env;
use crate::host::OUTPUT_FILE_NAME;
use crate::output::{self, CreatePolicy, RefreshOptions, Scope};
use crate::resolve::{Mode, Resolution, ResolveOptions};
use crate::store::Plan;
use crate::text::escape_control_chars;

const MAX_DIAGNOSTICS: usize = 3;

/// Returns one line for each problem. `diagnostics` are those of the agents' run-time settings.
pub(super) fn collect_notices(
    context: &HookContext,
    team: &RunningTeam,
    mut diagnostics: Vec<Diagnostic>,
) -> Vec<String> {
    let resolution = &team.resolution;
    let mut notices = Vec::new();
    if let Some(name) = &context.ignored_profile {
        notices.push(format!(
            "{}={name} is ignored, because the background service is shared by all your \
             sessions; use `omos run --profile`",
            profile::PROFILE_VARIABLE
        ));
    }

    let preview = if team.source == TeamSource::Host {
        preview_regeneration(context, resolution)
    } else {
        notices.extend(list_live_team_notices(context, team));
        RegenerationPreview::default()
    };
    if preview.changes_output {
        notices
            .push("the generated agents are out of date here; run `omos resolve --write`".into());
    }
    if bridge::read_status(&context.files, &Scope::User) == Status::Outdated {
        notices.push(
            "the bridge is from another release of omos; run `omos install --only bridge`".into(),
        );
    }

    diagnostics.splice(..0, team.blockers.iter().cloned());
    diagnostics.extend_from_slice(&resolution.settings.diagnostics);
    diagnostics.extend(preview.blockers);
    diagnostic::remove_duplicates(&mut diagnostics);
    for diagnostic in diagnostics.iter().take(MAX_DIAGNOSTICS) {
        notices.push(format_diagnostic(context.env(), diagnostic));
    }

    notices
        .iter()
        .map(|notice| escape_control_chars(notice).into_owned())
        .collect()
}

/// Returns a line for each reason why the live team is not the one that the user may expect.
fn list_live_team_notices(context: &HookContext, team: &RunningTeam) -> Vec<String> {
    let mut notices = Vec::new();
    for name in &context.ignored_variables {
        notices.push(format!(
            "{name} is ignored, because the background service is shared by all your sessions; \
             use `omos run`"
        ));
    }
    if !team.blockers.is_empty() {
        notices.push("the config cannot be applied, so the last good team stays in use".into());
    }
    notices
}

/// What `omos resolve --write` would do in the working directory.
#[derive(Default)]
struct RegenerationPreview {
    /// Whether it would change an `opencode.json` that OpenCode reads there.
    changes_output: bool,
    /// The diagnostics that would prevent it from writing.
    blockers: Vec<Diagnostic>,
}

/// Plans a regeneration without writing it. The result is empty if OpenCode is not running a
/// generated config, or if planning fails.
fn preview_regeneration(context: &HookContext, resolution: &Resolution) -> RegenerationPreview {
    if resolution.mode == Mode::Plugin
        || !resolution.has_generated_output()
        || context.env().is_flag_enabled(RUN_VARIABLE)
    {
        return RegenerationPreview::default();
    }

    let options = ResolveOptions::new(context.version);
    let is_user_managed = Scope::User.is_managed(&context.files, &options);
    let create_policy = if is_user_managed {
        CreatePolicy::All
    } else {
        CreatePolicy::Managed
    };
    let refresh = RefreshOptions {
        includes_user: is_user_managed,
        includes_other_projects: false,
        ..RefreshOptions::for_all_scopes(create_policy)
    };
    let mut plan = Plan::new_preview(context.files.clone());
    let Ok(outcome) = output::refresh_outputs(&mut plan, &options, refresh) else {
        return RegenerationPreview::default();
    };

    // OpenCode need not have the variables of the shell in which the config was generated.
    let mut blockers = outcome.diagnostics;
    blockers.retain(|diagnostic| {
        diagnostic.blocks_writes && diagnostic.check != &codes::UNSET_VARIABLE
    });
    let changes_output = plan
        .visible_changes()
        .any(|change| change.path.ends_with(OUTPUT_FILE_NAME));
    RegenerationPreview {
        changes_output,
        blockers,
    }
}

/// Formats `diagnostic` as `path:line: message, so consequence; help`.
pub(super) fn format_diagnostic(env: &Env, diagnostic: &Diagnostic) -> String {
    let mut text = String::new();
    if let Some(path) = diagnostic.location.path() {
        text += &env.display_path(path);
        if let Some((line, _)) = diagnostic.location.line_and_column() {
            text += &format!(":{line}");
        }
        text += ": ";
    }

    text += &diagnostic.message;
    if let Some(consequence) = &diagnostic.consequence {
        text += &format!(", so {consequence}");
    }

    if diagnostic.is_error() {
        format!("{text}; run `omos doctor`")
    } else {
        format!("{text}; {}", diagnostic.help)
    }
}
