//! `omos config get`.

use super::KeyArgs;
use crate::cli::args::{LayerArgs, PresetArgs};
use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::ops::config::get_value;
use crate::resolve::ResolveOptions;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::print;

/// Print one merged value, or its default
///
/// Strings are printed without quotes, and other values as JSON. `{env:X}` stays a placeholder
/// wherever OpenCode expands it. The exit status is 1 if the key is not set.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config get preset
  omos config get presets.cheap.oracle.model
  omos config get --json guard")]
pub(crate) struct Args {
    #[command(flatten)]
    key: KeyArgs,
    /// Print strings as JSON too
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
    let entry = get_value(
        &files,
        &options,
        args.scope.to_filter(),
        &args.key.into_key(),
    )?;
    ui.print_diagnostics(&entry.diagnostics);

    match entry.value.as_text() {
        Some(text) if !args.json => ui.print_string_data(&text.to_template()),
        _ => ui.print_json_data(&print::format_document(
            &entry.value,
            PlaceholderSyntax::Config,
        )),
    }
    Ok(Status::from_diagnostics(&entry.diagnostics))
}
