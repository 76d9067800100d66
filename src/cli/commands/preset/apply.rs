//! `omos preset apply`.

use clap_complete::ArgValueCandidates;

use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::{
    commit_and_list_changes, describe_activation, print_ignored_variables,
};
use crate::cli::ui::{Cell, Choice, Line, Style, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::config::model::AgentMap;
use crate::error::Result;
use crate::ops::preset::{ModelChange, apply_preset, format_configured_models, load_config};
use crate::ops::scope::ScopeFilter;

/// Switch to a preset, so that plain `opencode` runs it
///
/// Sets `preset` in the nearest file that sets it, or else in the user-level file, and updates the
/// generated config. The exit status is 1 if the name is unknown, or if another file or a variable
/// still selects a different preset.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset apply cheap
  omos preset apply                  Select from a list
  omos preset apply best --project   For this project only
  omos preset apply best --local     For you only, in this project
  omos preset apply best --dry-run")]
pub(crate) struct Args {
    /// The preset's name [default: prompt, on a terminal]
    #[arg(add = ArgValueCandidates::new(complete::list_presets))]
    name: Option<String>,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    // Prompt before taking the lock, so that no other writer waits for the answer.
    let Some(name) = choose_preset(ui, context, args.name)? else {
        return Ok(Status::Failure);
    };
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let outcome = apply_preset(&mut plan, &options, args.scope.to_filter(), &name)?;

    ui.print_diagnostics(&outcome.diagnostics);
    let state = commit_and_list_changes(ui, &plan, &format!("preset apply {name}"))?;
    print_ignored_variables(ui, &context.env);

    let effect = outcome.effect?;
    print_model_changes(ui, &effect.model_changes);
    let subject = Line::from("Preset ").with_styled(Style::Bold, &name);
    ui.print_line(subject.with_text(describe_activation(state, outcome.reload_mode)));
    ui.print_notes(&effect.overrides);
    Ok(Status::Success)
}

/// Returns `name`, or else prompts for a usable preset. Returns `None` if the user cancels.
fn choose_preset(ui: &Ui, context: &Context, name: Option<String>) -> Result<Option<String>> {
    if name.is_some() {
        return Ok(name);
    }
    let files = context.open_files()?;
    let config = load_config(&files, &context.build_options(&files), ScopeFilter::Any);

    let mut choices = Vec::new();
    for name in config.preset_names() {
        if let Some(agents) = config.resolve_preset(name) {
            choices.push(Choice {
                name: name.to_owned(),
                description: summarize_models(&agents),
            });
        }
    }
    ui.prompt_choice("preset", &choices, config.preset_name())
}

/// Formats `agents` as `agent=model` pairs, without providers or fallbacks.
fn summarize_models(agents: &AgentMap) -> String {
    let mut pairs = Vec::new();
    for (name, agent) in agents {
        if let Some(model) = format_configured_models(agent).first() {
            pairs.push(format!(
                "{name}={}",
                model.rsplit('/').next().unwrap_or(model)
            ));
        }
    }
    pairs.join(" ")
}

fn print_model_changes(ui: &Ui, changes: &[ModelChange]) {
    if changes.is_empty() {
        return;
    }
    let mut table = Table::with_header(&["AGENT", "BEFORE", "AFTER"]);
    for change in changes {
        table.add_row([
            Cell::from(&change.agent),
            Cell::dim(&change.before),
            Cell::styled(Style::Green, &change.after),
        ]);
    }
    ui.print_table(&table);
}
