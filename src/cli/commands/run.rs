//! `omos run`.

use std::collections::BTreeMap;
use std::ffi::OsString;

use itertools::Itertools;

use crate::cli::args::{PresetArgs, ProfileArgs};
use crate::cli::ui::{Choice, Ui};
use crate::cli::{Context, Status};
use crate::error::{Error, Result};
use crate::ops::launch::{Launch, LaunchRequest, check_preconditions, list_commands};
use crate::resolve::{Resolution, ResolveOptions};

/// Start OpenCode with a preset or profile, for this run only
///
/// No config is written: the selections and the current project's settings are passed in OpenCode's
/// environment. Without a prompt, opens the TUI. A prompt is sent to the orchestrator, and `/name
/// arguments` runs that command.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos run --preset cheap
  omos run --profile review 'What is wrong with the last commit?'
  omos run '/deepwork port the parser' -- --auto
  git diff | omos run 'Review this'")]
pub(crate) struct Args {
    /// The prompt to send
    prompt: Vec<String>,
    /// Choose one of the installed commands from a list, and open the TUI with it
    #[arg(long, conflicts_with = "prompt")]
    pick: bool,
    #[command(flatten)]
    preset_args: PresetArgs,
    #[command(flatten)]
    profile_args: ProfileArgs,
    /// Print the command line without running it
    #[arg(long)]
    dry_run: bool,
    /// Arguments to pass to OpenCode
    #[arg(last = true, value_name = "HOST ARGS")]
    host_arguments: Vec<OsString>,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let options = ResolveOptions {
        preset: args.preset_args.preset,
        profile: args.profile_args.profile,
        ..context.build_options(&files)
    };
    let resolution = Resolution::load_for_cwd(&files, &options);
    let mut prompt = (!args.prompt.is_empty()).then(|| args.prompt.join(" "));
    if args.pick {
        prompt = prompt_invocation(ui, &list_commands(&files, &resolution))?;
        if prompt.is_none() {
            return Ok(Status::Failure);
        }
    }
    let request = LaunchRequest {
        prompt: prompt.as_deref(),
        host_arguments: &args.host_arguments,
        prefers_tui: args.pick,
        is_dry_run: args.dry_run,
    };

    if let Some(warning) = check_preconditions(&files, &options, &resolution, &request)? {
        ui.print_note(&warning);
    }
    let launch = Launch::new(&files, &options, &resolution, &request)?;
    ui.print_diagnostics(&launch.diagnostics);

    if args.dry_run {
        ui.print_masked_data(&format!("{}\n", launch.to_shell_line()));
        return Ok(Status::Success);
    }
    match launch.exec_opencode(&context.env)? {}
}

/// Asks for one of `commands`, a map of names to descriptions, and for its arguments. Returns the
/// prompt that invokes it, or `None` if the user cancels.
fn prompt_invocation(ui: &Ui, commands: &BTreeMap<String, String>) -> Result<Option<String>> {
    if commands.is_empty() {
        return Err(Error::user("no command is installed")
            .with_hint("run `omos install`, and `omos install workflows` for more"));
    }
    if !ui.is_interactive() {
        return Err(Error::fatal("--pick needs a terminal").with_hint(format!(
            "run `omos run /NAME` with one of: {}",
            commands.keys().join(", ")
        )));
    }
    let choices: Vec<_> = commands
        .iter()
        .map(|(name, description)| Choice {
            name: name.clone(),
            description: description.clone(),
        })
        .collect();
    let Some(name) = ui.prompt_choice("command", &choices, None)? else {
        return Ok(None);
    };
    let arguments = ui.prompt_text(&format!("Arguments for /{name}"))?;
    Ok(arguments.map(|arguments| format!("/{name} {arguments}")))
}
