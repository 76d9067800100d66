//! `omos install SOURCE`, and the restore or update of the packs that `omos.lock` lists.

use std::mem;

use itertools::Itertools;

use super::preview::{is_large_pack, print_preview, prompt_selection};
use super::{Args, summary, workflows};
use crate::cli::commands::commit::{CommitState, commit_plan, describe_reload};
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Version;
use crate::ops::install::{PackInstall, list_pending_packs, needs_consent};
use crate::pack::{
    InstallOutcome, InstallTarget, InstalledPack, PlannedInstall, Selection, builtin,
};
use crate::store::Plan;
use crate::text::format_list;

/// Installs the pack that `source` names.
pub(super) fn run(
    ui: &Ui,
    context: &Context,
    args: &Args,
    target: &InstallTarget,
    source: &str,
) -> Result<()> {
    let files = context.open_files()?;
    let install = PackInstall::from_argument(&files, target, &args.to_pack_options(), source)?;
    install_pack(ui, context, args, target, install)
}

/// Restores each pack that lacks files or keys, or with `--update` updates every pack. A failure is
/// printed, and does not stop the remaining packs.
pub(super) fn run_pending(
    ui: &Ui,
    context: &Context,
    args: &Args,
    target: &InstallTarget,
) -> Result<Status> {
    let packs = list_pending_packs(&context.open_files()?, target, &args.to_pack_options())?;
    if packs.is_empty() && args.pack.update {
        ui.print_line("No pack is installed.");
    }

    let mut status = Status::Success;
    for pack in &packs {
        let Err(mut error) = reinstall_pack(ui, context, args, target, pack) else {
            continue;
        };
        if error.kind == ErrorKind::Fatal {
            let hint = format!("`omos uninstall {}` removes this pack", pack.name);
            error = error.with_context(&pack.name).with_hint(hint);
        }
        ui.print_error(&error);
        status = Status::Failure;
    }
    Ok(status)
}

fn reinstall_pack(
    ui: &Ui,
    context: &Context,
    args: &Args,
    target: &InstallTarget,
    pack: &InstalledPack,
) -> Result<()> {
    if pack.record.source == builtin::TEAM_PACK {
        return workflows::run(
            ui,
            context,
            args,
            target,
            &Selection(pack.record.only.clone()),
        );
    }
    let install = PackInstall::from_installed(&context.env, target, &args.to_pack_options(), pack)?;
    install_pack(ui, context, args, target, install)
}

/// Fetches the pack, prompts for placeholder values and consent as needed, and commits the plan.
fn install_pack(
    ui: &Ui,
    context: &Context,
    args: &Args,
    target: &InstallTarget,
    mut install: PackInstall,
) -> Result<()> {
    let name = install.request.pack_name.clone();
    let source = install.format_source(&context.env, target);
    if install.is_remote() {
        ui.print_progress(&format!("Cloning {source}..."));
    }
    let checkout = install.fetch_source()?;

    // Each prompt runs with the lock released, so the plan is computed again after it.
    let mut accepted_risks = None;
    let mut offers_picker = ui.is_interactive()
        && !args.write_args.yes
        && !args.write_args.dry_run
        && args.only.is_empty()
        && install.is_first_install();
    loop {
        let mut plan = context.begin_plan(args.write_args)?;
        let options = context.build_options(&plan.files);
        let spinner = ui.start_spinner("Reading the pack");
        let outcome = install.stage_changes(&mut plan, &options, target, &checkout);
        drop(spinner);
        let planned = match outcome? {
            InstallOutcome::Planned(planned) => planned,
            InstallOutcome::NeedsValues(placeholders) => {
                drop(plan);
                prompt_placeholder_values(ui, args, &mut install, placeholders)?;
                continue;
            }
            InstallOutcome::SourceChanged => {
                ui.print_line(format!(
                    "{name} is installed, and its source has changed since. Add --update to \
                     apply the changes."
                ));
                return Ok(());
            }
        };

        if plan.visible_changes().next().is_some()
            && accepted_risks.as_ref() != Some(&planned.risks)
        {
            ui.print_diagnostics(&planned.warnings);
            print_preview(ui, &plan, &install, &planned);
            if mem::take(&mut offers_picker) && is_large_pack(&planned) {
                drop(plan);
                if let Some(selection) = prompt_selection(ui, &planned)? {
                    install.request.selection = selection;
                }
                continue;
            }
            if needs_consent(&plan, &planned) && !args.write_args.yes {
                drop(plan);
                prompt_consent(ui, &name)?;
                accepted_risks = Some(planned.risks);
                continue;
            }
        }
        return commit_install(ui, &plan, &install, &planned, &source, options.version);
    }
}

/// Commits `plan`, and prints what was installed from `source` and what was skipped.
fn commit_install(
    ui: &Ui,
    plan: &Plan,
    install: &PackInstall,
    planned: &PlannedInstall,
    source: &str,
    version: Version,
) -> Result<()> {
    let name = &install.request.pack_name;
    let flag = if install.is_update() { " --update" } else { "" };
    let state = commit_plan(ui, plan, &format!("install {name}{flag}"))?;

    let has_components = !planned.report.installed.is_empty();
    let prefix = if has_components || state == CommitState::Unchanged {
        ""
    } else {
        "no part of "
    };
    summary::print_headline(ui, state, &format!("{prefix}{name} from {source}"));
    summary::print_report_messages(ui, plan, &planned.report, "Skipped");

    if state == CommitState::Applied && has_components {
        let line = Line::from(describe_reload(version.into()))
            .with_text(" `omos uninstall ")
            .with_styled(Style::Bold, name)
            .with_text("` removes it.");
        ui.print_line(line);
    }
    Ok(())
}

/// Prompts for the value of each of `placeholders`, and adds it to `install`. Fails if prompting is
/// not possible or the user cancels.
fn prompt_placeholder_values(
    ui: &Ui,
    args: &Args,
    install: &mut PackInstall,
    placeholders: Vec<String>,
) -> Result<()> {
    let names = format_list(placeholders.iter().map(String::as_str));
    // Without the angle brackets, `TOKEN=VALUE` would be masked as a secret.
    let flags = placeholders
        .iter()
        .map(|name| format!("--set {name}=<VALUE>"))
        .join(" ");
    let error = Error::user(format!(
        "the config of {} needs a value for {names}",
        install.request.pack_name
    ))
    .with_hint(format!("nothing was installed; add {flags}"));
    if !ui.is_interactive() || args.write_args.yes {
        return Err(error);
    }

    ui.print_note(&error.message);
    for name in placeholders {
        let Some(value) = ui.prompt_text(&format!("{name}:"))? else {
            return Err(error);
        };
        install.request.placeholder_values.insert(name, value);
    }
    Ok(())
}

/// Fails unless the user confirms the install of the pack `name`.
fn prompt_consent(ui: &Ui, name: &str) -> Result<()> {
    if ui.is_interactive() && ui.prompt_confirmation(&format!("Install {name}?"), false)? {
        return Ok(());
    }
    Err(
        Error::user("nothing was installed: the risks above need your consent")
            .with_hint("if you trust the pack, add --yes"),
    )
}
