//! `omos explain`.

mod agent;
mod json;
mod labels;
mod team;

use clap_complete::ArgValueCandidates;

use crate::bridge;
use crate::cli::args::{PresetArgs, ProfileArgs};
use crate::cli::ui::Ui;
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::host::DetectionMode;
use crate::ops::explain::{AgentInspector, AgentState, find_agent};
use crate::resolve::{Resolution, ResolveOptions};

pub(super) use json::render_rule_json;
pub(super) use labels::{format_layers, format_mode, format_plugin, format_plugin_version};

/// Show the team, or the origin of one agent's settings
///
/// Without a name, prints a table of all agents. With a name, prints each field with the file and
/// line that set it and the values that it overrides, then the agent's rules and the parts of its
/// prompt.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos explain
  omos explain oracle
  omos explain oracle --preset cheap
  omos explain orchestrator --prompt")]
pub(crate) struct Args {
    /// The agent to explain
    #[arg(add = ArgValueCandidates::new(complete::list_agents))]
    agent: Option<String>,
    /// Print all details as JSON
    #[arg(long)]
    json: bool,
    /// Print the agent's prompt
    #[arg(long, requires = "agent", conflicts_with = "json")]
    prompt: bool,
    #[command(flatten)]
    profile_args: ProfileArgs,
    #[command(flatten)]
    preset_args: PresetArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let env = &context.env;
    let files = context.open_files()?;
    let options = ResolveOptions {
        preset: args.preset_args.preset,
        profile: args.profile_args.profile,
        ..context.build_options(&files)
    };
    let resolution = Resolution::load_for_cwd(&files, &options);
    ui.print_error_diagnostics(&resolution.diagnostics);

    let agent_state = args
        .agent
        .map(|name| find_agent(&resolution, &name))
        .transpose()?;
    match agent_state {
        None if args.json => ui.print_json(json::render_team_json(&files, &resolution)),
        None => team::print_team(
            ui,
            env,
            &resolution,
            context.detect_host(&files, DetectionMode::InspectOnly),
        ),
        Some(AgentState::Disabled(state)) if args.json => {
            ui.print_json(json::render_disabled_agent_json(&state));
        }
        Some(AgentState::Disabled(state)) => ui.print_line(state.format_message(env)),
        Some(AgentState::Enabled(agent)) if args.prompt => {
            if let Some(prompt) = agent.prompt().and_then(|prompt| prompt.as_text()) {
                ui.print_multiline_text(&prompt.to_template());
            }
        }
        Some(AgentState::Enabled(agent)) => {
            let details = AgentInspector::new(&files, &resolution).inspect_agent(agent);
            if args.json {
                ui.print_json(json::render_agent_with_prompt_json(&resolution, &details));
            } else {
                agent::print_agent(ui, env, &resolution, &details);
            }
        }
    }
    ui.print_notes(bridge::describe_drift(&files, &options, &resolution));
    Ok(Status::from_diagnostics(&resolution.diagnostics))
}
