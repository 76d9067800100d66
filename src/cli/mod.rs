//! The command line: parses arguments, calls `ops`, and prints the results through one `Ui`.

mod args;
mod commands;
mod complete;
mod context;
mod help;
mod logging;
mod ui;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser};
use commands::Command;
use context::Context;
use ui::Ui;

use crate::diagnostic::Diagnostic;
use crate::env::Env;
use crate::error::{ErrorKind, Result};
use crate::host::Version;

/// The exit status for invalid usage, or when omos cannot proceed.
const FATAL_EXIT_STATUS: u8 = 2;

/// The compiler for OpenCode agent teams
///
/// omos reads your layered oh-my-opencode-slim.json[c] files, reports each error with its location,
/// edits them while preserving comments and formatting, and generates the agents that OpenCode
/// runs.
///
/// Exit status: 0 for success, 1 for an error in your files or a negative answer, 2 for invalid
/// usage or a fatal error.
#[derive(Parser)]
#[command(
    name = "omos",
    version,
    max_term_width = 100,
    subcommand_required = true,
    arg_required_else_help = true,
    after_help = "Examples:
  omos install                 Install the team
  omos doctor                  Check the configuration
  omos explain oracle          Show where its model comes from
  omos preset apply cheap      Switch models

`omos help COMMAND` shows the options and examples of one command."
)]
struct Cli {
    /// Run as if omos had been started in this directory
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        help_heading = "Global options",
        value_hint = clap::ValueHint::DirPath
    )]
    directory: Option<PathBuf>,
    /// The OpenCode version to target: v1, v2, or an exact one such as 2.8.1 [default: from
    /// omos.jsonc, else the one on PATH, else v2]
    #[arg(
        long,
        global = true,
        value_name = "VERSION",
        add = clap_complete::ArgValueCandidates::new(complete::list_host_versions),
        help_heading = "Global options"
    )]
    host: Option<Version>,
    /// When to use color
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Global options"
    )]
    color: ColorChoice,
    #[command(subcommand)]
    command: Command,
}

/// The result of a subcommand that ran to its end. The discriminant is the exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    /// The user's files have an error, or the answer is no.
    Failure = 1,
}

impl Status {
    fn from_success(is_success: bool) -> Self {
        if is_success {
            Self::Success
        } else {
            Self::Failure
        }
    }

    /// Returns [`Self::Failure`] if one of `diagnostics` is an error.
    fn from_diagnostics(diagnostics: &[Diagnostic]) -> Self {
        Self::from_success(!diagnostics.iter().any(Diagnostic::is_error))
    }
}

/// Returns the definition of the command line, from which man pages and completions are generated.
pub fn command() -> clap::Command {
    help::group_subcommands(Cli::command())
}

/// Runs omos with the process's arguments and environment.
pub fn main() -> ExitCode {
    let mut ui = Ui::default();
    let mut exit_status = match parse_and_run(&mut ui) {
        Ok(status) => status as u8,
        Err(error) => {
            ui.print_error(&error);
            match error.kind {
                ErrorKind::User => Status::Failure as u8,
                ErrorKind::Fatal => FATAL_EXIT_STATUS,
            }
        }
    };
    if let Err(error) = ui.flush_stdout() {
        ui.print_error(&error);
        exit_status = FATAL_EXIT_STATUS;
    }
    ExitCode::from(exit_status)
}

fn parse_and_run(ui: &mut Ui) -> Result<Status> {
    if complete::handle_completion_request(command) {
        return Ok(Status::Success);
    }
    let matches = command().try_get_matches();
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(usage_error) if usage_error.use_stderr() => usage_error.exit(),
        // clap would print `--help` and `--version` itself, and ignore a write error.
        Err(help) => {
            ui.print_help(&help);
            return Ok(Status::Success);
        }
    };

    ui.set_color_choice(cli.color);
    let env = Env::from_process(cli.directory.as_deref())?;
    ui.set_env(env.clone());
    logging::init_logging(ui, &env);
    cli.command.run(ui, &Context::new(env, cli.host))
}
