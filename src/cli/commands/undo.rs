//! `omos undo`.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::commit::commit_and_list_changes;
use crate::cli::args::WriteArgs;
use crate::cli::ui::{Line, Style, Table, Ui};
use crate::cli::{Context, Status};
use crate::env::Env;
use crate::error::Result;
use crate::ops::undo::{HistoryEntry, list_history, undo_last_change};

const SECONDS_PER_MINUTE: u64 = 60;
const SECONDS_PER_HOUR: u64 = 60 * SECONDS_PER_MINUTE;
const SECONDS_PER_DAY: u64 = 24 * SECONDS_PER_HOUR;

/// Revert the last change that omos made
///
/// Each call reverts one whole change, restoring file contents and modes. Fails if a file has been
/// edited since.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos undo              Revert the last change
  omos undo --dry-run    Show the reversal as a diff
  omos undo --list       List the changes that can be reverted")]
pub(crate) struct Args {
    /// List the changes that can be reverted, newest first
    #[arg(long, conflicts_with_all = ["force", "dry_run"])]
    list: bool,
    /// Print the list as JSON
    #[arg(long, requires = "list")]
    json: bool,
    /// Also revert files that were edited since, keeping a copy of each
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    if args.list {
        let history = list_history(&context.open_files()?.env)?;
        if args.json {
            ui.print_json(history.iter().map(render_entry_json).collect());
        } else {
            print_history(ui, &context.env, &history);
        }
        return Ok(Status::Success);
    }

    let mut plan = context.begin_empty_plan(args.write_args)?;
    let command = undo_last_change(&mut plan, args.force)?;
    commit_and_list_changes(ui, &plan, &format!("undo {command}"))?;

    let verb = if plan.is_preview() {
        "Would undo"
    } else {
        "Undid"
    };
    ui.print_line(Line::styled(Style::Bold, verb).with_text(format!(" `omos {command}`")));
    Ok(Status::Success)
}

fn render_entry_json(entry: &HistoryEntry) -> Value {
    json!({ "command": entry.command, "time": entry.timestamp, "files": entry.paths })
}

fn print_history(ui: &Ui, env: &Env, history: &[HistoryEntry]) {
    if history.is_empty() {
        ui.print_line("There is nothing to undo.");
        return;
    }

    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let mut table = Table::with_header(&["WHEN", "COMMAND", "FILES"]);
    for entry in history {
        let files = match &entry.paths[..] {
            [] => String::new(),
            [path] => env.display_path(path),
            [first, others @ ..] => {
                format!("{} and {} more", env.display_path(first), others.len())
            }
        };
        let age = format_age(now.saturating_sub(entry.timestamp));
        table.add_row([age, format!("omos {}", entry.command), files]);
    }
    ui.print_table(&table);
}

fn format_age(seconds: u64) -> String {
    if seconds < SECONDS_PER_MINUTE {
        "just now".to_owned()
    } else if seconds < SECONDS_PER_HOUR {
        format!("{} min ago", seconds / SECONDS_PER_MINUTE)
    } else if seconds < 2 * SECONDS_PER_DAY {
        format!("{} h ago", seconds / SECONDS_PER_HOUR)
    } else {
        format!("{} days ago", seconds / SECONDS_PER_DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_age_at_unit_boundaries_switches_unit() {
        let ages = [59, 60, 3600, 172_799, 172_800].map(format_age);
        assert_eq!(
            ages,
            ["just now", "1 min ago", "1 h ago", "47 h ago", "2 days ago"]
        );
    }
}
