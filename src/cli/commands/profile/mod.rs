//! `omos profile`.

mod apply;
mod list;
mod show;

use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::Result;

/// Manage profiles, which limit the permissions of all agents
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos profile list
  omos profile show review
  omos profile apply review && opencode
  omos profile apply none")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(visible_alias = "ls")]
    List(list::Args),
    Show(show::Args),
    #[command(visible_alias = "use")]
    Apply(apply::Args),
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    match args.command {
        None => list::run(ui, context, list::Args::default()),
        Some(Command::List(args)) => list::run(ui, context, args),
        Some(Command::Show(args)) => show::run(ui, context, args),
        Some(Command::Apply(args)) => apply::run(ui, context, args),
    }
}
