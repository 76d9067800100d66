//! `omos preset list`.

use serde_json::{Value, json};

use crate::cli::args::{LayerArgs, PresetArgs};
use crate::cli::ui::{Cell, Style, Table, Ui};
use crate::cli::{Context, Status};
use crate::env::Env;
use crate::error::Result;
use crate::ops::preset::{PresetSummary, list_presets, load_config};
use crate::resolve::ResolveOptions;

/// List the presets, marking the active one
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  omos preset list
  omos preset list --json | jq -r '.[] | select(.active).name'")]
pub(crate) struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    preset_args: PresetArgs,
    #[command(flatten)]
    scope: LayerArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let options = ResolveOptions {
        preset: args.preset_args.preset,
        ..context.build_options(&files)
    };
    let config = load_config(&files, &options, args.scope.to_filter());
    let presets = list_presets(&config);

    if args.json {
        ui.print_json(presets.iter().map(render_preset_json).collect());
    } else if !presets.is_empty() {
        ui.print_table(&build_preset_table(&context.env, &presets));
    } else if config.layers.iter().any(|layer| layer.value.is_none()) {
        ui.print_line("No preset is loaded, because a file is skipped.");
    } else {
        ui.print_line("No preset is defined. Make one with `omos preset new NAME AGENT=MODEL`.");
    }
    ui.print_error_diagnostics(&config.diagnostics);
    Ok(Status::from_diagnostics(&config.diagnostics))
}

fn build_preset_table(env: &Env, presets: &[PresetSummary]) -> Table {
    let mut table = Table::with_header(&["", "PRESET", "EXTENDS", "DEFINED IN"]);
    for preset in presets {
        let (marker, style) = if preset.is_active {
            ("*", Style::Success)
        } else {
            (" ", Style::Plain)
        };
        let locations = preset
            .definitions
            .iter()
            .map(|span| format!("{}:{}", env.display_path(span.path()), span.line()));
        table.add_row([
            Cell::styled(style, marker),
            Cell::styled(style, preset.name),
            preset.parent.unwrap_or("-").into(),
            Cell::from_lines(locations),
        ]);
    }
    table
}

fn render_preset_json(preset: &PresetSummary) -> Value {
    let locations: Value = preset
        .definitions
        .iter()
        .map(|span| json!({ "file": span.path().display().to_string(), "line": span.line() }))
        .collect();
    json!({
        "name": preset.name,
        "active": preset.is_active,
        "extends": preset.parent,
        "defined": locations,
    })
}
