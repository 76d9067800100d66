//! `omos config paths`.

use serde_json::{Value, json};

use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status};
use crate::env::Env;
use crate::error::Result;
use crate::ops::config::{CandidateFile, CandidateGroup, FileStatus, list_candidate_files};

/// List the candidate config files in precedence order, with the state of each
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config paths
  omos config paths --json | jq -r '.[] | select(.read).path'")]
pub(crate) struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let groups = list_candidate_files(&files, &context.build_options(&files));
    if args.json {
        ui.print_json(render_json(&groups));
        return Ok(Status::Success);
    }

    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.print_blank_line();
        }
        ui.print_line(Line::styled(Style::Bold, &group.label).with_text(", lowest first"));
        for file in &group.files {
            ui.print_line(format_file(&context.env, file));
        }
    }
    Ok(Status::Success)
}

fn format_file(env: &Env, file: &CandidateFile) -> Line {
    let style = match file.state {
        FileStatus::Read => Style::Green,
        FileStatus::Missing => Style::Dim,
        _ => Style::Yellow,
    };
    let line =
        Line::styled(style, format!("  {:8} ", file.state)).with_text(env.display_path(&file.path));
    if file.reason.is_empty() {
        line
    } else {
        line.with_text(format!(" ({})", file.reason))
    }
}

fn render_json(groups: &[CandidateGroup]) -> Value {
    let mut entries = Vec::new();
    for group in groups {
        for file in &group.files {
            entries.push(json!({
                "kind": group.label,
                "path": file.path.display().to_string(),
                "read": file.state == FileStatus::Read,
                "state": file.state.to_string(),
                "reason": file.reason,
            }));
        }
    }
    entries.into()
}
