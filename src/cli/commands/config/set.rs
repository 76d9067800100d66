//! `omos config set`.

use clap_complete::ArgValueCompleter;

use super::KeyArgs;
use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::commit_edit;
use crate::cli::ui::Ui;
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::config::set_value;

/// Set one value, preserving the rest of the file
///
/// Edits the nearest file that sets the key, or else the user-level file. The schema determines the
/// value's type, and an edit that would make the file invalid is rejected.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config set agents.oracle.temperature 0.2
  omos config set presets.cheap.fixer.model acme/small acme/medium
  omos config set --project disabled_agents designer,observer
  omos config set agents.fixer.permission '{\"bash\": \"ask\"}'
  omos config set guard.autoAllow true")]
pub(crate) struct Args {
    #[command(flatten)]
    key: KeyArgs,
    /// A string, a number, true or false, or JSON. Several values form a list
    #[arg(required = true, allow_negative_numbers = true,
 add = ArgValueCompleter::new(complete::complete_config_value))]
    value: Vec<String>,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let key = args.key.into_key();
    let outcome = set_value(
        &mut plan,
        &options,
        args.scope.to_filter(),
        &key,
        &args.value,
    )?;
    commit_edit(ui, &plan, &outcome)
}
