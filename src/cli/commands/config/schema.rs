//! `omos config schema`.

use crate::cli::Status;
use crate::cli::ui::Ui;
use crate::config::FileKind;
use crate::config::schema::build_json_schema;
use crate::error::Result;

/// Print the JSON Schema for editors
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config schema > oh-my-opencode-slim.schema.json
  omos config schema --omos")]
pub(crate) struct Args {
    /// Print the schema of omos.jsonc
    #[arg(long)]
    omos: bool,
}

pub(super) fn run(ui: &Ui, args: Args) -> Result<Status> {
    let kind = if args.omos {
        FileKind::Settings
    } else {
        FileKind::Plugin
    };
    let schema = build_json_schema(kind.file_names()[0], kind.schema());
    ui.print_data(&format!("{schema:#}\n"));
    Ok(Status::Success)
}
