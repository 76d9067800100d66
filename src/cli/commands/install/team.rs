//! `omos install` without a source, which installs the built-in team.

use itertools::Itertools;

use super::models::{prompt_models, read_model_flags};
use super::{Args, pack, summary};
use crate::cli::commands::commit::{CommitState, commit_plan, print_ignored_variables};
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status};
use crate::env::Env;
use crate::error::Result;
use crate::ops::install::{DisabledHostAgent, TeamInstall, TeamOptions, TeamOutcome};
use crate::pack::InstallTarget;
use crate::store::Plan;

/// Each command to suggest after the install, and its purpose.
const NEXT_STEPS: [(&str, &str); 3] = [
    ("opencode", "start working"),
    ("omos explain", "see each agent and its model"),
    (
        "omos install workflows",
        "add /feature, /bug-hunt, /code-review and more",
    ),
];

pub(super) fn run(
    ui: &Ui,
    context: &Context,
    args: &Args,
    target: &InstallTarget,
) -> Result<Status> {
    let files = context.open_files()?;
    let options = context.build_options(&files);
    let team_options = TeamOptions {
        only: args.selection(),
        force: args.force,
        replaces_plugin: args.team.replace_plugin,
        declines_bridge: args.team.no_bridge,
    };
    let mut install = TeamInstall::new(&files, &options, team_options)?;
    // Prompt before taking the lock, so that no other writer waits for the answer.
    let mut models = read_model_flags(ui, &files, options.version, &args.team)?;
    if may_prompt(ui, args) && args.only.is_empty() && models.0.is_empty() && !install.has_models()
    {
        models = prompt_models(ui, &files, options.version)?;
    }
    let needs_confirmation = install.is_migration() && may_prompt(ui, args);
    if needs_confirmation {
        let mut preview = Plan::new_preview(files);
        let outcome = install.stage_changes(&mut preview, &options, target, &models)?;
        print_migration(ui, &outcome);
        if !ui.prompt_confirmation("Replace the plugin?", false)? {
            ui.print_line("Nothing was changed.");
            return Ok(Status::Failure);
        }
    }

    let mut plan = context.begin_plan(args.write_args)?;
    let outcome = install.stage_changes(&mut plan, &options, target, &models)?;
    if !needs_confirmation {
        print_migration(ui, &outcome);
    }
    commit_install(ui, &plan, &install, &outcome, target)?;

    // Release the lock: each pack is restored in a plan of its own.
    drop(plan);
    let mut status = Status::from_diagnostics(&outcome.diagnostics);
    if args.only.is_empty() {
        status = status.max(pack::run_pending(ui, context, args, target)?);
    }
    if !args.write_args.dry_run && !install.is_bridge_only() {
        print_next_steps(ui, &outcome);
    }
    Ok(status)
}

/// Commits `plan`, which holds `install` in `target`, and reports its `outcome`.
fn commit_install(
    ui: &Ui,
    plan: &Plan,
    install: &TeamInstall,
    outcome: &TeamOutcome,
    target: &InstallTarget,
) -> Result<()> {
    let env = &plan.files.env;
    ui.print_diagnostics(&outcome.diagnostics);
    let title = if install.is_migration() {
        "install --replace-plugin"
    } else {
        "install"
    };
    let state = commit_plan(ui, plan, title)?;

    let name = if install.is_bridge_only() {
        "the bridge"
    } else {
        "the team"
    };
    let subject = format!("{name} in {}", env.display_path(&target.config_directory));
    summary::print_built_in_summary(ui, plan, &outcome.report, state, &subject);
    print_disabled_agents(ui, env, &outcome.disabled_agents);
    if install.is_migration() && state == CommitState::Applied {
        ui.print_line(
            "The plugin is no longer registered; `omos uninstall --restore-plugin` brings it back.",
        );
    }
    print_ignored_variables(ui, env);
    Ok(())
}

fn may_prompt(ui: &Ui, args: &Args) -> bool {
    ui.is_interactive() && !args.write_args.yes && !args.write_args.dry_run
}

/// Prints what differs from the plugin, if the install replaces it.
fn print_migration(ui: &Ui, outcome: &TeamOutcome) {
    let Some(migration) = &outcome.migration else {
        return;
    };
    let heading = format!("What differs from {}:", migration.source);
    ui.print_line(Line::styled(Style::Bold, heading));
    for (subject, lines) in &migration.sections {
        ui.print_line(format!("  {subject}"));
        for line in lines {
            ui.print_line(format!("    {line}"));
        }
    }
    ui.print_blank_line();
}

/// Names the agents of OpenCode's own that the install disables, and warns about each use of them.
fn print_disabled_agents(ui: &Ui, env: &Env, agents: &[DisabledHostAgent]) {
    let Some(first_agent) = agents.first() else {
        return;
    };
    ui.print_note(&format!(
        "the team disables OpenCode's own {}; to keep one, add \"agent\": {{\"{}\": {{}}}} to \
         opencode.jsonc and run `omos resolve --write`",
        agents
            .iter()
            .map(|agent| format!("`{}`", agent.name))
            .join(" and "),
        first_agent.name
    ));
    for DisabledHostAgent { name, references } in agents {
        for (description, origin) in references {
            let location = origin.format_location(env);
            ui.print_warning(&format!(
                "{description} ({location}) uses the disabled `{name}`"
            ));
        }
    }
}

fn print_next_steps(ui: &Ui, outcome: &TeamOutcome) {
    if !outcome.has_models {
        ui.print_line(
            "The team follows the model picked in OpenCode. To choose: omos install --provider ID",
        );
    }
    if outcome.has_unapplied_project_config {
        ui.print_note("this project has team config of its own; `omos resolve --write` applies it");
    }

    ui.print_blank_line();
    ui.print_line("Next:");
    for (command, purpose) in NEXT_STEPS {
        ui.print_line(Line::styled(Style::Bold, format!("  {command:24}")).with_text(purpose));
    }
}
