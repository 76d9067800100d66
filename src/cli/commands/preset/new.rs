//! `omos preset new`.

use clap_complete::{ArgValueCandidates, ArgValueCompleter};

use crate::catalog::Catalog;
use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::commit_edit;
use crate::cli::commands::model_labels::print_team_models;
use crate::cli::ui::Ui;
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::models::recommend_team;
use crate::ops::preset::{ModelAssignment, NewPreset, create_preset, validate_preset_name};
use crate::resolve::Resolution;
use crate::team::OBSERVER;

/// Create a preset
///
/// The preset is added to the user-level file, unless it extends a preset that only a project
/// defines.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset new claude --provider anthropic
  omos preset new cheap orchestrator=acme/medium explorer=acme/small
  omos preset new deep --extends cheap oracle=acme/large#high")]
pub(crate) struct Args {
    /// The preset's name: letters, digits, `-` and `_`
    name: String,
    /// The preset to inherit from
    #[arg(long, value_name = "PRESET", add = ArgValueCandidates::new(complete::list_presets))]
    extends: Option<String>,
    /// Give each agent that has no model below one from this provider: strong ones to lead and
    /// review, a cheap one to search
    #[arg(long, value_name = "ID", add = ArgValueCandidates::new(complete::list_providers))]
    provider: Option<String>,
    /// The model of each agent. Repeat an agent to add a fallback model
    #[arg(value_name = "AGENT=MODEL[#VARIANT]", value_parser = ModelAssignment::parse,
 add = ArgValueCompleter::new(complete::complete_assignment))]
    models: Vec<ModelAssignment>,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    validate_preset_name(&args.name)?;
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);

    let mut models = args.models;
    if let Some(provider) = &args.provider {
        let resolution = Resolution::load_for_cwd(&plan.files, &options);
        let catalog = Catalog::load(&context.env, &resolution.host);
        let has_observer = resolution.team.members.contains_key(OBSERVER);
        let mut team = recommend_team(&catalog, provider, has_observer)?;
        team.retain(|(agent, _)| models.iter().all(|assignment| assignment.agent != *agent));
        print_team_models(ui, &catalog, &team);
        let assignments = team.into_iter().map(|(agent, model)| ModelAssignment {
            agent: agent.to_owned(),
            model,
        });
        models.splice(..0, assignments);
    }

    let preset = NewPreset {
        name: &args.name,
        parent: args.extends.as_deref(),
        models: &models,
        allows_similar_names: args.write_args.yes,
    };
    let outcome = create_preset(&mut plan, &options, args.scope.to_filter(), &preset)?;
    commit_edit(ui, &plan, &outcome)
}
