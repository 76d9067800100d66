//! `omos uninstall`.

use clap_complete::ArgValueCandidates;

use super::commit::{CommitState, commit_plan};
use super::git_hooks;
use super::install::print_report_messages;
use crate::cli::args::{ScopeArgs, WriteArgs};
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::install::{select_restore_target, select_target, uninstall_pack};
use crate::pack::Selection;
use crate::text::format_list;

/// Remove a pack, or the built-in team
///
/// Removes what omos added, except for what you have modified, and restores the files that
/// `--force` replaced.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos uninstall                    Remove the team, its commands and skills, and the bridge
  omos uninstall --restore-plugin   Go back to the oh-my-opencode-slim plugin
  omos uninstall workflows
  omos uninstall agents --only skills,agents/reviewer
  omos uninstall agents --project --dry-run")]
pub(crate) struct Args {
    /// The pack's name, as shown by `omos install --list` [default: the built-in team]
    #[arg(add = ArgValueCandidates::new(complete::list_packs))]
    name: Option<String>,
    /// Remove only these components of the pack, such as skills or agents/NAME, or with --project
    /// only git-hooks
    #[arg(long, value_name = "ITEMS", conflicts_with = "restore_plugin", value_delimiter = ',', value_parser = git_hooks::parse_selector)]
    only: Vec<String>,
    /// Register the oh-my-opencode-slim plugin again, in place of the team. Your config stays
    #[arg(long, conflicts_with = "name")]
    restore_plugin: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    if git_hooks::is_selected(&args.only, args.name.as_deref(), args.scope.to_filter())? {
        git_hooks::run_uninstall(ui, context, args.write_args)?;
        return Ok(Status::Success);
    }
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let target = if args.restore_plugin {
        select_restore_target(&plan.files, args.scope.to_filter())?
    } else {
        select_target(&plan.files, args.scope.to_filter())
    };
    let outcome = uninstall_pack(
        &mut plan,
        &options,
        &target,
        args.name.as_deref(),
        &Selection(args.only.iter().cloned().collect()),
        args.restore_plugin,
    )?;

    let title = match outcome.pack_name {
        Some(name) if args.only.is_empty() => format!("uninstall {name}"),
        Some(name) => format!("uninstall {name} --only {}", args.only.join(",")),
        None if args.restore_plugin => "uninstall --restore-plugin".to_owned(),
        None => "uninstall".to_owned(),
    };
    let name = outcome.pack_name.unwrap_or("the team");
    let items = if args.only.is_empty() {
        String::new()
    } else {
        format!(" {} of", args.only.join(", "))
    };
    let subject = if outcome.removes_only_hooks {
        " the Git hooks".to_owned()
    } else {
        let directory = context.env.display_path(&target.config_directory);
        format!("{items} {name} from {directory}")
    };
    let state = commit_plan(ui, &plan, &title)?;
    ui.print_line(match state {
        CommitState::Unchanged => {
            "The team is not installed here, so there is nothing to remove.".into()
        }
        CommitState::Previewed => Line::styled(Style::Bold, "Would remove").with_text(subject),
        CommitState::Applied => Line::styled(Style::Success, "Removed").with_text(subject),
    });
    if args.restore_plugin && state == CommitState::Applied {
        ui.print_line("The plugin is registered. Run `omos doctor`, then restart OpenCode.");
    }
    print_report_messages(ui, &plan, &outcome.report, "Kept");

    if outcome.pack_name.is_none() && !outcome.remaining_packs.is_empty() {
        let names = format_list(outcome.remaining_packs.iter().map(String::as_str));
        ui.print_note(&format!("still installed: {names}; name one to remove it"));
    }
    Ok(Status::Success)
}
