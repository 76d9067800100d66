//! `omos config` and the key argument that its subcommands share.

mod edit;
mod get;
mod paths;
mod schema;
mod set;
mod unset;

use clap_complete::ArgValueCandidates;

use crate::cli::ui::Ui;
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::config::ConfigKey;
use crate::syntax::KeyPath;

/// Read and edit config values
///
/// A key is a dotted path, and its first segment selects the file. `host`, `profile`, `profiles`,
/// `guard` and `doctor` are in omos.jsonc, as are run-time settings such as `agents.NAME.reminder`.
/// All other keys are in oh-my-opencode-slim.json[c].
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config get preset
  omos config set agents.oracle.variant high
  omos config edit
  omos config paths")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Get(get::Args),
    Set(set::Args),
    Unset(unset::Args),
    Edit(edit::Args),
    Paths(paths::Args),
    Schema(schema::Args),
}

#[derive(clap::Args)]
struct KeyArgs {
    /// A dotted path. Quote an ambiguous segment, as in presets."v1.2".oracle.model
    #[arg(
        value_name = "KEY",
        value_parser = KeyPath::parse,
        add = ArgValueCandidates::new(complete::list_config_keys)
    )]
    path: KeyPath,
    /// Use omos.jsonc for a key that exists in both files
    #[arg(long)]
    omos: bool,
}

impl KeyArgs {
    fn into_key(self) -> ConfigKey {
        ConfigKey {
            path: self.path,
            forces_settings_file: self.omos,
        }
    }
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    match args.command {
        Command::Get(args) => get::run(ui, context, args),
        Command::Set(args) => set::run(ui, context, args),
        Command::Unset(args) => unset::run(ui, context, args),
        Command::Edit(args) => edit::run(ui, context, args),
        Command::Paths(args) => paths::run(ui, context, args),
        Command::Schema(args) => schema::run(ui, args),
    }
}
