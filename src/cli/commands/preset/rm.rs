//! `omos preset rm`.

use clap_complete::ArgValueCandidates;

use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::commit_edit;
use crate::cli::ui::Ui;
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::preset::remove_preset;

/// Remove a preset that is neither active nor extended
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset rm old
  omos preset rm old --dry-run")]
pub(crate) struct Args {
    /// The preset's name
    #[arg(add = ArgValueCandidates::new(complete::list_presets))]
    name: String,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let outcome = remove_preset(&mut plan, &options, args.scope.to_filter(), &args.name)?;
    commit_edit(ui, &plan, &outcome)
}
