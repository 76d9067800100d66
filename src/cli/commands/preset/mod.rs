//! `omos preset`.

mod apply;
mod diff;
mod list;
mod new;
mod rm;
mod show;
mod upgrade;

use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::Result;

/// Manage presets, which assign models to the team's agents
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset list
  omos preset apply cheap && opencode
  omos preset upgrade
  omos preset new deep --extends cheap oracle=acme/large#high")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(visible_alias = "ls")]
    List(list::Args),
    Show(show::Args),
    Diff(diff::Args),
    #[command(visible_alias = "use")]
    Apply(apply::Args),
    New(new::Args),
    Upgrade(upgrade::Args),
    #[command(visible_alias = "remove")]
    Rm(rm::Args),
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    match args.command {
        None => list::run(ui, context, list::Args::default()),
        Some(Command::List(args)) => list::run(ui, context, args),
        Some(Command::Show(args)) => show::run(ui, context, args),
        Some(Command::Diff(args)) => diff::run(ui, context, args),
        Some(Command::Apply(args)) => apply::run(ui, context, args),
        Some(Command::New(args)) => new::run(ui, context, args),
        Some(Command::Upgrade(args)) => upgrade::run(ui, context, args),
        Some(Command::Rm(args)) => rm::run(ui, context, args),
    }
}
