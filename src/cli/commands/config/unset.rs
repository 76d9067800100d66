//! `omos config unset`.

use super::KeyArgs;
use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::commit_edit;
use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::ops::config::{UnsetOutcome, unset_value};

/// Remove one key, preserving the comments around it
///
/// Edits the nearest file that sets the key. A key that is not set is not an error, so the command
/// is idempotent.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config unset agents.oracle.model
  omos config unset --project preset")]
pub(crate) struct Args {
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let key = args.key.into_key();
    match unset_value(&mut plan, &options, args.scope.to_filter(), &key)? {
        UnsetOutcome::Removed(outcome) => commit_edit(ui, &plan, &outcome),
        UnsetOutcome::NotSet(path) => {
            ui.print_line(format!(
                "`{}` is not set in {}.",
                key.path,
                context.env.display_path(&path)
            ));
            Ok(Status::Success)
        }
    }
}
