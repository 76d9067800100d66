//! The verbs of `omos marketplace` that write.

use std::path::PathBuf;
use std::slice;

use clap_complete::ArgValueCandidates;
use itertools::Itertools;

use super::query::describe_capabilities;
use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::{CommitState, commit_edit_quietly, describe_reload};
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::Version;
use crate::marketplace::{Download, Package, PackageId, Registry, Selector};
use crate::ops::marketplace::{
    Acquisition, ActivationOutcome, disable_packages, enable_packages, fetch_for_install,
    fetch_updates, open_registry, read_package_file, refresh_agents, store_packages,
    uninstall_packages,
};
use crate::ops::refresh::ReloadMode;
use crate::resolve::Mode;

/// Install packages, and enable them in the selected preset
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos marketplace install alvin/validator
  omos marketplace install alvin/validator@1.0.0 --project")]
pub(super) struct InstallArgs {
    /// PUBLISHER/NAME, optionally followed by @VERSION
    #[arg(value_name = "PACKAGE", required = true)]
    selectors: Vec<Selector>,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

/// Store a package from a file, without enabling it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos marketplace import ./reviewer.json")]
pub(super) struct ImportArgs {
    /// The package's JSON bundle. A newer version replaces the installed one
    file: PathBuf,
    #[command(flatten)]
    write_args: WriteArgs,
}

/// Update packages to their newest compatible versions
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos marketplace update --dry-run")]
pub(super) struct UpdateArgs {
    /// The packages [default: all that came from a registry]
    #[arg(value_name = "ID", add = ArgValueCandidates::new(complete::list_packages))]
    ids: Vec<PackageId>,
    #[command(flatten)]
    write_args: WriteArgs,
}

#[derive(clap::Args)]
pub(super) struct ActivationArgs {
    /// The packages, each as PUBLISHER/NAME
    #[arg(value_name = "ID", required = true, add = ArgValueCandidates::new(complete::list_packages))]
    ids: Vec<PackageId>,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

/// Delete packages, and remove them from your presets and this project's
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos marketplace uninstall alvin/validator")]
pub(super) struct UninstallArgs {
    /// The packages, each as PUBLISHER/NAME
    #[arg(value_name = "ID", required = true, add = ArgValueCandidates::new(complete::list_packages))]
    ids: Vec<PackageId>,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run_install(ui: &Ui, context: &Context, args: InstallArgs) -> Result<Status> {
    let acquisition = fetch_packages(ui, context, |files, registry| {
        fetch_for_install(files, registry, &args.selectors)
    })?;
    let ids = acquisition.list_ids();
    let mut status = Status::Success;
    if !ids.is_empty() {
        let mut plan = context.begin_plan(args.write_args)?;
        let options = context.build_options(&plan.files);
        let replaced_packages = store_packages(&mut plan, &acquisition.downloads)?;
        let outcome = enable_packages(
            &mut plan,
            &options,
            args.scope.to_filter(),
            &ids,
            format_title("install", &ids),
        )?;
        let state = commit_edit_quietly(ui, &plan, &outcome.edit)?;
        print_stored_packages(ui, state, &acquisition.downloads, &replaced_packages);
        status = report_activation(ui, state, &outcome, options.version);
    }
    finish_with_errors(ui, acquisition.errors, status)
}

pub(super) fn run_import(ui: &Ui, context: &Context, args: ImportArgs) -> Result<Status> {
    let download = read_package_file(&context.open_files()?, &args.file)?;
    let status = replace_packages(
        ui,
        context,
        args.write_args,
        "import",
        slice::from_ref(&download),
    )?;
    ui.print_note(&format!(
        "`omos marketplace enable {}` adds it to the selected preset",
        download.package.id
    ));
    Ok(status)
}

pub(super) fn run_update(ui: &Ui, context: &Context, args: UpdateArgs) -> Result<Status> {
    let acquisition = fetch_packages(ui, context, |files, registry| {
        fetch_updates(files, registry, &args.ids)
    })?;
    for id in &acquisition.present_ids {
        ui.print_line(format!("{id} is up to date."));
    }
    let mut status = Status::Success;
    if !acquisition.downloads.is_empty() {
        status = replace_packages(
            ui,
            context,
            args.write_args,
            "update",
            &acquisition.downloads,
        )?;
    } else if acquisition.present_ids.is_empty() && acquisition.errors.is_empty() {
        ui.print_line("No package from a registry is installed.");
    }
    finish_with_errors(ui, acquisition.errors, status)
}

pub(super) fn run_enable(ui: &Ui, context: &Context, args: ActivationArgs) -> Result<Status> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let outcome = enable_packages(
        &mut plan,
        &options,
        args.scope.to_filter(),
        &args.ids,
        format_title("enable", &args.ids),
    )?;
    let state = commit_edit_quietly(ui, &plan, &outcome.edit)?;
    Ok(report_activation(ui, state, &outcome, options.version))
}

pub(super) fn run_disable(ui: &Ui, context: &Context, args: ActivationArgs) -> Result<Status> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let outcome = disable_packages(
        &mut plan,
        &options,
        args.scope.to_filter(),
        &args.ids,
        format_title("disable", &args.ids),
    )?;
    let state = commit_edit_quietly(ui, &plan, &outcome.edit)?;

    let mut errors = Vec::new();
    for (id, agent_name) in &outcome.agents {
        if agent_name.is_some() {
            errors.push(
                Error::user(format!("another layer still enables {id} here"))
                    .with_hint("run this again with --project or --local"),
            );
        } else {
            ui.print_line(format!(
                "{id} {} disabled in the preset {}.",
                select_verb(state),
                outcome.preset
            ));
        }
    }
    finish_with_errors(
        ui,
        errors,
        Status::from_success(!outcome.edit.is_refresh_blocked),
    )
}

pub(super) fn run_uninstall(ui: &Ui, context: &Context, args: UninstallArgs) -> Result<Status> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let outcome = uninstall_packages(
        &mut plan,
        &options,
        &args.ids,
        format_title("uninstall", &args.ids),
    )?;
    let verb = match commit_edit_quietly(ui, &plan, &outcome)? {
        CommitState::Previewed => Line::styled(Style::Bold, "Would remove"),
        _ => Line::styled(Style::Success, "Removed"),
    };
    ui.print_line(verb.with_text(format!(" {}", args.ids.iter().join(", "))));
    Ok(Status::from_success(!outcome.is_refresh_blocked))
}

/// Calls `fetch` with the registry, and shows a spinner meanwhile.
fn fetch_packages(
    ui: &Ui,
    context: &Context,
    fetch: impl FnOnce(&OverlayFs, &Registry) -> Result<Acquisition>,
) -> Result<Acquisition> {
    let files = context.open_files()?;
    let registry = open_registry(&files, &context.build_options(&files))?;
    let _spinner = ui.start_spinner("Downloading");
    fetch(&files, &registry)
}

/// Stores `downloads` for the subcommand `verb`, and regenerates the agents.
fn replace_packages(
    ui: &Ui,
    context: &Context,
    write_args: WriteArgs,
    verb: &str,
    downloads: &[Download],
) -> Result<Status> {
    let mut plan = context.begin_plan(write_args)?;
    let options = context.build_options(&plan.files);
    let replaced_packages = store_packages(&mut plan, downloads)?;
    let ids: Vec<_> = downloads
        .iter()
        .map(|download| download.package.id.clone())
        .collect();
    let outcome = refresh_agents(&mut plan, &options, format_title(verb, &ids))?;
    let state = commit_edit_quietly(ui, &plan, &outcome)?;
    print_stored_packages(ui, state, downloads, &replaced_packages);
    Ok(Status::from_success(!outcome.is_refresh_blocked))
}

/// Prints each of `downloads`, with its capabilities unless the package that it replaces had the same.
fn print_stored_packages(
    ui: &Ui,
    state: CommitState,
    downloads: &[Download],
    replaced_packages: &[Option<Package>],
) {
    for (Download { package, .. }, replaced) in downloads.iter().zip(replaced_packages) {
        let verb = match state {
            CommitState::Previewed => Line::styled(Style::Bold, "Would install"),
            _ => Line::styled(Style::Success, "Installed"),
        };
        let mut text = format!(" {}@{}", package.id, package.version);
        if let Some(replaced) = replaced
            .as_ref()
            .filter(|replaced| replaced.version != package.version)
        {
            text += &format!(" in place of {}", replaced.version);
        }
        let capabilities = describe_capabilities(&package.manifest);
        match replaced
            .as_ref()
            .map(|replaced| describe_capabilities(&replaced.manifest))
        {
            Some(previous) if previous == capabilities => {}
            Some(previous) => {
                text += &format!(". It can now use {capabilities}; before: {previous}")
            }
            None => text += &format!(". It can use {capabilities}"),
        }
        ui.print_line(verb.with_text(text).with_text("."));
    }
}

/// Prints the agent of each package in `outcome`. The status is a failure if one has none.
fn report_activation(
    ui: &Ui,
    state: CommitState,
    outcome: &ActivationOutcome,
    version: Version,
) -> Status {
    let verb = select_verb(state);
    let preset = &outcome.preset;
    let mut is_success = !outcome.edit.is_refresh_blocked;
    for (id, agent_name) in &outcome.agents {
        if let Some(name) = agent_name {
            ui.print_line(format!(
                "{id} {verb} enabled in the preset {preset}, as @{name}."
            ));
        } else {
            ui.print_error(&Error::user(format!(
                "{id} {verb} enabled in the preset {preset}, but the team has no agent from it"
            )));
            is_success = false;
        }
    }
    if is_success && state == CommitState::Applied {
        let reload_mode = if outcome.mode == Mode::Plugin {
            ReloadMode::Restart
        } else {
            version.into()
        };
        ui.print_line(describe_reload(reload_mode));
    }
    Status::from_success(is_success)
}

fn select_verb(state: CommitState) -> &'static str {
    match state {
        CommitState::Unchanged => "is already",
        CommitState::Previewed => "would be",
        CommitState::Applied => "is",
    }
}

/// Returns `status` if there are no `errors`. Otherwise fails with the last, and prints the others.
fn finish_with_errors(ui: &Ui, mut errors: Vec<Error>, status: Status) -> Result<Status> {
    let Some(last_error) = errors.pop() else {
        return Ok(status);
    };
    for error in &errors {
        ui.print_error(error);
    }
    Err(last_error)
}

fn format_title(verb: &str, ids: &[PackageId]) -> String {
    format!("marketplace {verb} {}", ids.iter().join(" "))
}
