//! `omos doctor`.

mod json;
mod text;

use clap_complete::ArgValueCandidates;

use super::commit::{commit_and_list_changes, print_ignored_variables};
use crate::cli::args::{PresetArgs, ScopeArgs, WriteArgs};
use crate::cli::ui::{Stream, Ui};
use crate::cli::{Context, Status, complete};
use crate::diagnostic::Severity;
use crate::diagnostic::render::human::Detail;
use crate::diagnostic::render::{concise, github, sarif};
use crate::doctor::Report;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::git;
use crate::host::DetectionMode;
use crate::ops::doctor;
use crate::plugin::PluginRelease;
use crate::resolve::ResolveOptions;

/// The name of `doctor --fix` in the undo journal.
const FIX_TITLE: &str = "doctor --fix";

/// Check an OpenCode configuration for problems, and fix them
///
/// Checks the team config, omos.jsonc, OpenCode's own config, agents, commands, skills and prompt
/// files. It works offline, starts no process, and writes only with --fix, which `omos undo`
/// reverts. To silence a check, add its name to `doctor.allow` in omos.jsonc.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos doctor                           Check everything that applies here
  omos doctor --fix --dry-run           Show the fixes as a diff
  omos doctor --plugin-version 3.0.11   Show what an upgrade of the plugin would break
  omos doctor --explain dead-rule       Describe one check
  omos doctor --strict --format github  Annotate a pull request, and fail on warnings")]
pub(crate) struct Args {
    /// Apply the automatic fixes, then report the remaining problems
    #[arg(long)]
    fix: bool,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Also check every project below the working directory
    #[arg(long, short, conflicts_with = "user")]
    recursive: bool,
    /// Shorthand for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The output format
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    format: Format,
    /// Describe what a check detects, why it matters and how to fix it
    #[arg(
        long,
        value_name = "CODE",
        conflicts_with_all = ["fix", "json", "format"],
        add = ArgValueCandidates::new(complete::list_checks)
    )]
    explain: Option<String>,
    /// Check against this release of oh-my-opencode-slim, in place of the installed one
    #[arg(long, value_name = "VERSION")]
    plugin_version: Option<PluginRelease>,
    #[command(flatten)]
    preset_args: PresetArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Each cause once, with its other locations counted
    Human,
    /// Every diagnostic, with the source line of each location
    Full,
    /// One line for each diagnostic
    Concise,
    /// The whole report as one JSON object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
}

impl Args {
    fn output_format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    if let Some(name) = &args.explain {
        text::print_explanation(ui, doctor::find_check(name)?);
        return Ok(Status::Success);
    }

    let env = &context.env;
    let mut files = context.open_files()?;
    let host = context.detect_host(&files, DetectionMode::IgnoreCache);
    let options = ResolveOptions {
        preset: args.preset_args.preset.clone(),
        plugin_release: args.plugin_version,
        ..ResolveOptions::new(host.version)
    };
    if args.fix {
        run_fixes(ui, context, &options, &args)?;
        files = OverlayFs::new(env);
    }

    let report = build_report(&files, &options, &args)?;
    let threshold = if args.strict {
        Severity::Warning
    } else {
        Severity::Error
    };
    let is_success = !doctor::has_failures(&report, threshold);

    let repository_root = git::find_root(&env.cwd).unwrap_or(&env.cwd);
    match args.output_format() {
        Format::Human | Format::Full if args.fix && args.write_args.dry_run => {
            text::print_summary(ui, &report)
        }
        Format::Human => text::print_report(ui, env, &report, host, Detail::Grouped),
        Format::Full => text::print_report(ui, env, &report, host, Detail::Full),
        Format::Concise => {
            for diagnostic in report.diagnostics() {
                ui.print_data(&concise::render(diagnostic, env));
            }
        }
        Format::Json => ui.print_json(json::render_report(env, &report, is_success)),
        Format::Sarif => {
            let diagnostics: Vec<_> = report.diagnostics().cloned().collect();
            let default_file = report.find_project_file(repository_root);
            ui.print_json(sarif::render(&diagnostics, repository_root, &default_file));
        }
        Format::Github => {
            for diagnostic in report.diagnostics() {
                ui.print_data(&github::render(diagnostic, repository_root));
            }
        }
    }
    Ok(Status::from_success(is_success))
}

fn build_report(files: &OverlayFs, options: &ResolveOptions, args: &Args) -> Result<Report> {
    let diagnose = |files: &OverlayFs, filter| {
        if args.fix && !args.write_args.dry_run {
            doctor::diagnose_fixed_config(files, options, filter)
        } else {
            doctor::diagnose_config(files, options, filter)
        }
    };
    let mut report = diagnose(files, args.scope.to_filter());
    if args.recursive {
        doctor::diagnose_nested_projects(files, &mut report, diagnose)?;
    }
    Ok(report)
}

/// Applies or previews the fixes. With a machine-readable format, nothing is printed to stdout.
fn run_fixes(ui: &Ui, context: &Context, options: &ResolveOptions, args: &Args) -> Result<()> {
    let mut plan = context.begin_empty_plan(args.write_args)?;
    let mut fixed = doctor::stage_fixes(&mut plan, options, args.scope.to_filter())?;
    if args.recursive {
        fixed.extend(doctor::stage_nested_fixes(&mut plan, options)?);
    }
    if !fixed.is_empty() {
        print_ignored_variables(ui, &context.env);
    }

    if matches!(args.output_format(), Format::Human | Format::Full) {
        let state = commit_and_list_changes(ui, &plan, FIX_TITLE)?;
        text::print_fixes(ui, &plan, &fixed, state);
        return Ok(());
    }
    if plan.is_preview() {
        ui.print_diff(Stream::Stderr, &plan);
    } else {
        plan.apply(FIX_TITLE)?;
    }
    ui.print_notes(&plan.notes);
    Ok(())
}
