//! `omos resolve`.

use super::commit::{CommitState, commit_and_list_changes, print_ignored_variables};
use crate::cli::args::{PresetArgs, ScopeArgs, WriteArgs};
use crate::cli::ui::{Stream, Ui};
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::ops::resolve::{self, DocumentKind, OutputRequest};
use crate::output::RefreshOutcome;
use crate::resolve::ResolveOptions;
use crate::store::Plan;

/// Print or write the opencode.json that your config compiles to
///
/// The document goes to stdout and diagnostics go to stderr. `--write` merges the generated config
/// into opencode.json, for the user and for each project from the working directory upwards. It
/// never changes user-defined values.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos resolve --write            Make plain `opencode` run your team
  omos resolve --write --user     Write only the user's config, from any directory
  omos resolve --write --shared   Write a project output that can be committed
  omos resolve --check            Fail in CI when an output is stale
  omos resolve --check -r         Check every project of a monorepo
  omos resolve --preset cheap | jq .agent.oracle.model")]
pub(crate) struct Args {
    /// Include user-defined OpenCode config, to print what OpenCode runs
    #[arg(long, group = "action")]
    effective: bool,
    /// Print the merged config, including defaults
    #[arg(long, group = "action")]
    config: bool,
    /// Write the generated config to opencode.json
    #[arg(long, group = "action", conflicts_with = "preset")]
    write: bool,
    /// Print a diff and exit 1 if the generated config is stale
    #[arg(long, group = "action", conflicts_with = "preset")]
    check: bool,
    /// Resolve the current project from its own layers only
    #[arg(long, conflicts_with = "user")]
    shared: bool,
    /// Regenerate modified fields, and overwrite user-defined fields of the team's agents
    #[arg(long, conflicts_with_all = ["effective", "config", "preset"])]
    force: bool,
    /// Keep the modified generated fields in opencode.json as your own overrides
    #[arg(long, requires = "write", conflicts_with_all = ["force", "check", "effective", "config"])]
    accept: bool,
    /// With --write or --check, also cover every project below the working directory
    #[arg(long, short, requires = "action", conflicts_with_all = ["effective", "config", "user"])]
    recursive: bool,
    #[command(flatten)]
    preset_args: PresetArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let request = OutputRequest {
        filter: args.scope.to_filter(),
        is_shared: args.shared,
        force: args.force,
        accept: args.accept,
        is_recursive: args.recursive,
    };
    let preset = args.preset_args.preset;
    let kind = if args.config {
        DocumentKind::MergedConfig
    } else if args.effective {
        DocumentKind::Effective
    } else {
        DocumentKind::Generated
    };
    // `--dry-run` implies `--write`, unless another flag asks for a document.
    let is_preview = args.write_args.dry_run && kind == DocumentKind::Generated && preset.is_none();

    if args.check {
        return run_check(ui, context, request);
    }
    if args.write || is_preview {
        return run_write(ui, context, request, args.write_args);
    }

    let files = context.open_files()?;
    let options = ResolveOptions {
        preset,
        ..context.build_options(&files)
    };
    let document = resolve::render_document(&files, &options, request, kind);
    ui.print_json_data(&document.text);
    ui.print_diagnostics(&document.diagnostics);
    ui.print_notes(&document.drift);
    Ok(Status::from_diagnostics(&document.diagnostics))
}

fn run_write(
    ui: &Ui,
    context: &Context,
    request: OutputRequest,
    write_args: WriteArgs,
) -> Result<Status> {
    let mut plan = context.begin_plan(write_args)?;
    let options = context.build_options(&plan.files);
    print_ignored_variables(ui, &context.env);
    let refreshed = resolve::write_outputs(&mut plan, &options, request)?;
    print_refresh_messages(ui, &refreshed);

    let state = commit_and_list_changes(ui, &plan, "resolve --write")?;
    let is_settled = resolve::ensure_settled(&refreshed).is_ok();
    if state == CommitState::Unchanged && !refreshed.has_plugin && is_settled {
        ui.print_line("Already up to date.");
    }
    Ok(Status::from_diagnostics(&refreshed.diagnostics))
}

fn run_check(ui: &Ui, context: &Context, request: OutputRequest) -> Result<Status> {
    let mut plan = Plan::new_preview(context.open_files()?);
    let options = context.build_options(&plan.files);
    print_ignored_variables(ui, &context.env);
    let refreshed = resolve::check_outputs(&mut plan, &options, request)?;
    print_refresh_messages(ui, &refreshed);

    if let Err(error) = resolve::ensure_up_to_date(&plan) {
        ui.print_diff(Stream::Stdout, &plan);
        if request.is_recursive {
            return Err(error.with_hint("add --recursive, and --shared for outputs to commit"));
        }
        return Err(error);
    }
    resolve::ensure_settled(&refreshed)?;
    Ok(Status::from_diagnostics(&refreshed.diagnostics))
}

fn print_refresh_messages(ui: &Ui, refreshed: &RefreshOutcome) {
    ui.print_diagnostics(&refreshed.diagnostics);
    if refreshed.has_plugin {
        ui.print_note(
            "the oh-my-opencode-slim plugin is registered and builds the agents itself; \
             generated agents would override its presets, so none are written",
        );
        ui.print_note("to let omos build them instead, run `omos install --replace-plugin`");
    }
}
