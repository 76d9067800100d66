//! `omos marketplace`.

mod change;
mod query;

use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::Result;

/// Find, install and enable the agents of the plugin's marketplace
///
/// Packages are kept in the plugin's own store, so each works with omos and with the plugin.
/// OMOS_MARKETPLACE names another registry: a URL or a directory that holds v3/ and v2/.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos marketplace search tests
  omos marketplace show alvin/validator
  omos marketplace install alvin/validator
  omos marketplace disable alvin/validator --project
  omos marketplace update")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Search(query::SearchArgs),
    Install(change::InstallArgs),
    Import(change::ImportArgs),
    Update(change::UpdateArgs),
    #[command(visible_alias = "ls")]
    List(query::ListArgs),
    Show(query::ShowArgs),
    /// Add installed packages to the selected preset
    #[command(after_help = "Examples:\n  omos marketplace enable alvin/validator --project")]
    Enable(change::ActivationArgs),
    /// Take packages out of the selected preset, and keep them installed
    #[command(after_help = "Examples:\n  omos marketplace disable alvin/validator")]
    Disable(change::ActivationArgs),
    Verify(query::VerifyArgs),
    Uninstall(change::UninstallArgs),
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    match args
        .command
        .unwrap_or(Command::List(query::ListArgs::default()))
    {
        Command::Search(args) => query::run_search(ui, context, args),
        Command::Install(args) => change::run_install(ui, context, args),
        Command::Import(args) => change::run_import(ui, context, args),
        Command::Update(args) => change::run_update(ui, context, args),
        Command::List(args) => query::run_list(ui, context, args),
        Command::Show(args) => query::run_show(ui, context, args),
        Command::Enable(args) => change::run_enable(ui, context, args),
        Command::Disable(args) => change::run_disable(ui, context, args),
        Command::Verify(args) => query::run_verify(ui, context, args),
        Command::Uninstall(args) => change::run_uninstall(ui, context, args),
    }
}
