//! One module for each subcommand: its arguments, its help, a function that calls `ops`, and the
//! rendering of the result.

mod can;
mod commit;
mod completions;
mod config;
mod doctor;
mod explain;
mod git_hooks;
mod guard;
mod hook;
mod install;
mod marketplace;
mod memory;
mod model_labels;
mod models;
mod preset;
mod profile;
mod resolve;
mod review;
mod run;
mod serve;
mod undo;
mod uninstall;
mod usage;
mod watch;

use super::ui::Ui;
use super::{Context, Status};
use crate::error::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    Resolve(resolve::Args),
    Doctor(doctor::Args),
    Explain(explain::Args),
    Can(can::Args),
    Preset(preset::Args),
    Models(models::Args),
    Usage(usage::Args),
    Profile(profile::Args),
    Config(config::Args),
    Run(run::Args),
    Review(review::Args),
    Memory(memory::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    Marketplace(marketplace::Args),
    Undo(undo::Args),
    Guard(guard::Args),
    Hook(hook::Args),
    Serve(serve::Args),
    Watch(watch::Args),
    Completions(completions::Args),
}

impl Command {
    pub(super) fn run(self, ui: &Ui, context: &Context) -> Result<Status> {
        match self {
            Self::Resolve(args) => resolve::run(ui, context, args),
            Self::Doctor(args) => doctor::run(ui, context, args),
            Self::Explain(args) => explain::run(ui, context, args),
            Self::Can(args) => can::run(ui, context, args),
            Self::Preset(args) => preset::run(ui, context, args),
            Self::Models(args) => models::run(ui, context, args),
            Self::Usage(args) => usage::run(ui, context, args),
            Self::Profile(args) => profile::run(ui, context, args),
            Self::Config(args) => config::run(ui, context, args),
            Self::Run(args) => run::run(ui, context, args),
            Self::Review(args) => review::run(ui, context, args),
            Self::Memory(args) => memory::run(ui, context, args),
            Self::Install(args) => install::run(ui, context, args),
            Self::Uninstall(args) => uninstall::run(ui, context, args),
            Self::Marketplace(args) => marketplace::run(ui, context, args),
            Self::Undo(args) => undo::run(ui, context, args),
            Self::Guard(args) => guard::run(ui, context, args),
            Self::Hook(_) => hook::run(ui, context),
            Self::Serve(_) => serve::run(ui, context),
            Self::Watch(args) => watch::run(ui, &args),
            Self::Completions(args) => completions::run(ui, args),
        }
    }
}
