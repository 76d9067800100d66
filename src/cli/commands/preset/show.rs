//! `omos preset show`.

use clap_complete::ArgValueCandidates;
use serde_json::{Value, json};

use crate::cli::args::PresetArgs;
use crate::cli::ui::{Cell, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::format::format_setting;
use crate::ops::preset::{ResolvedPreset, format_configured_models, get_preset, load_config};
use crate::ops::scope::ScopeFilter;
use crate::resolve::ResolveOptions;

/// Show a preset's settings, including inherited ones
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset show
  omos preset show cheap --json")]
pub(crate) struct Args {
    /// The preset's name [default: the active preset]
    #[arg(add = ArgValueCandidates::new(complete::list_presets))]
    name: Option<String>,
    /// Print the preset as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    preset_args: PresetArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let options = ResolveOptions {
        preset: args.preset_args.preset,
        ..context.build_options(&files)
    };
    let config = load_config(&files, &options, ScopeFilter::Any);
    let preset = get_preset(&config, args.name.as_deref())?;

    if args.json {
        ui.print_json(render_preset_json(&preset));
    } else {
        ui.print_table(&build_agent_table(&preset));
    }
    Ok(Status::Success)
}

fn build_agent_table(preset: &ResolvedPreset) -> Table {
    let mut table = Table::with_header(&["AGENT", "MODEL", "OTHER SETTINGS"]);
    for (name, agent) in &preset.agents {
        let settings = agent
            .non_model_entries()
            .map(|(key, value)| format_setting(key, value));
        table.add_row([
            Cell::bold(name),
            Cell::from_lines(format_configured_models(agent)),
            Cell::from_lines(settings),
        ]);
    }
    table
}

fn render_preset_json(preset: &ResolvedPreset) -> Value {
    let agents: Value = preset
        .agents
        .iter()
        .map(|(name, agent)| (name, agent.node.to_json()))
        .collect();
    json!({
        "name": preset.name,
        "active": preset.is_active,
        "extends": preset.parent,
        "agents": agents,
    })
}
