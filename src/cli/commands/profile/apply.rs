//! `omos profile apply`.

use clap_complete::ArgValueCandidates;

use crate::cli::args::{ScopeArgs, WriteArgs};
use crate::cli::commands::commit::{
    CommitState, commit_and_list_changes, describe_activation, print_ignored_variables,
};
use crate::cli::ui::{Choice, Line, Style, Ui};
use crate::cli::{Context, Status, complete};
use crate::config::profile::NO_PROFILE;
use crate::error::Result;
use crate::ops::profile::{ProfileSet, apply_profile};
use crate::ops::refresh::ReloadMode;
use crate::ops::scope::ScopeFilter;

/// Switch to a profile, or back to `none`
///
/// Sets `profile` in the nearest omos.jsonc that sets it, or else in the user-level file, and
/// updates the generated config. Also installs the bridge, which enforces the profile. The exit
/// status is 1 if the name is unknown, if the profile cannot be enforced, or if `none` leaves
/// another file's profile active.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos profile apply review
  omos profile apply                  Select from a list
  omos profile apply deny --project   For this project only
  omos profile apply none             Deactivate the profile")]
pub(crate) struct Args {
    /// The profile's name, or `none` [default: prompt, on a terminal]
    #[arg(add = ArgValueCandidates::new(complete::list_profiles))]
    name: Option<String>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    // Prompt before taking the lock, so that no other writer waits for the answer.
    let Some(name) = choose_profile(ui, context, args.name)? else {
        return Ok(Status::Failure);
    };
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let outcome = apply_profile(&mut plan, &options, args.scope.to_filter(), &name)?;

    ui.print_diagnostics(&outcome.diagnostics);
    let state = commit_and_list_changes(ui, &plan, &format!("profile apply {name}"))?;
    print_ignored_variables(ui, &context.env);

    let effect = outcome.effect?;
    ui.print_line(format_result(&name, state, outcome.reload_mode));
    ui.print_notes(&effect.notes);
    Ok(Status::Success)
}

/// Returns `name`, or else prompts for a profile. Returns `None` if the user cancels.
fn choose_profile(ui: &Ui, context: &Context, name: Option<String>) -> Result<Option<String>> {
    if name.is_some() {
        return Ok(name);
    }
    let files = context.open_files()?;
    let version = context.build_options(&files).version;
    let profile_set = ProfileSet::load(&files, &ScopeFilter::Any.to_search_scope(&files, version));

    let mut choices = Vec::new();
    for profile in profile_set.profiles.values() {
        choices.push(Choice {
            name: profile.name.clone(),
            description: profile.description().to_owned(),
        });
    }
    choices.push(Choice {
        name: NO_PROFILE.to_owned(),
        description: "No limit but each agent's own rules".to_owned(),
    });
    let current_name = profile_set
        .nearest_active()
        .map_or(NO_PROFILE, |profile| &profile.name);
    ui.prompt_choice("profile", &choices, Some(current_name))
}

fn format_result(name: &str, state: CommitState, reload_mode: ReloadMode) -> Line {
    let activation = describe_activation(state, reload_mode);
    if name != NO_PROFILE {
        return Line::from("Profile ")
            .with_styled(Style::Bold, name)
            .with_text(activation);
    }
    match (state, reload_mode) {
        (CommitState::Unchanged, _) => "No profile is active.".into(),
        (CommitState::Applied, ReloadMode::Automatic) => "No profile is active now.".into(),
        _ => Line::from("No profile").with_text(activation),
    }
}
