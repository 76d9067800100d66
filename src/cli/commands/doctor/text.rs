//! Prints doctor's report as text: the diagnostics, a configuration overview, and a summary.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::cli::commands::commit::CommitState;
use crate::cli::commands::explain::{format_layers, format_mode, format_plugin};
use crate::cli::context::HostVersion;
use crate::cli::ui::{Line, Stream, Style, Ui};
use crate::diagnostic::render::human::Detail;
use crate::diagnostic::{Check, Diagnostic, Severity};
use crate::doctor::Report;
use crate::env::Env;
use crate::resolve::Mode;
use crate::store::Plan;
use crate::text::pluralize;

/// Further notes of the same check are only counted.
const MAX_NOTES_PER_CHECK: usize = 3;

pub(super) fn print_report(ui: &Ui, env: &Env, report: &Report, host: HostVersion, detail: Detail) {
    let (notes, problems): (Vec<_>, Vec<_>) = report
        .diagnostics()
        .partition(|diagnostic| diagnostic.severity == Severity::Note && detail == Detail::Grouped);
    ui.print_diagnostics_with_detail(Stream::Stdout, problems, detail);
    if !notes.is_empty() {
        print_notes(ui, env, &notes);
        ui.print_blank_line();
    }
    print_overview(ui, env, report, host);
    ui.print_blank_line();
    print_summary(ui, report);
}

/// Prints the counts of errors, warnings, and fixable and silenced diagnostics on one line.
pub(super) fn print_summary(ui: &Ui, report: &Report) {
    let mut counts = Vec::new();
    for severity in [Severity::Error, Severity::Warning] {
        let count = report
            .diagnostics()
            .filter(|diagnostic| diagnostic.severity == severity)
            .count();
        if count > 0 {
            counts.push(pluralize(count, severity.name()));
        }
    }
    let mut line = if counts.is_empty() {
        Line::styled(Style::Green, "No problems found.")
    } else {
        Line::styled(Style::Bold, format!("{}.", counts.join(" and ")))
    };

    let fixable_count = report
        .diagnostics()
        .filter(|diagnostic| diagnostic.is_fixable)
        .count();
    if fixable_count > 0 {
        let fixable = pluralize(fixable_count, "problem");
        line = line.with_text(format!(" `omos doctor --fix` can fix {fixable}."));
    }
    if report.silenced_count > 0 {
        let silenced = pluralize(report.silenced_count, "diagnostic");
        line = line.with_text(format!(" `doctor.allow` hides {silenced}."));
    }
    ui.print_line(line);
}

/// Prints the diagnostics that `plan` has `fixed`.
pub(super) fn print_fixes(ui: &Ui, plan: &Plan, fixed: &[Diagnostic], state: CommitState) {
    let label = if plan.is_preview() {
        "Would fix:"
    } else {
        "Fixed:"
    };
    for diagnostic in fixed {
        let line = Line::styled(Style::Success, label);
        ui.print_line(append_diagnostic(line, &plan.files.env, diagnostic));
    }

    // A plan without changes gets no journal entry, so `omos undo` would revert an earlier command.
    if fixed.is_empty() {
        ui.print_line("Nothing to fix.");
    } else if state == CommitState::Applied {
        ui.print_line("`omos undo` reverts these fixes.");
    }
    ui.print_blank_line();
}

pub(super) fn print_explanation(ui: &Ui, check: &Check) {
    let severity = check.severity.name();
    ui.print_line(Line::styled(Style::Bold, check.name).with_text(format!(" ({severity})")));
    ui.print_line(format!("{}.", check.summary));
    ui.print_blank_line();
    ui.print_paragraphs(check.explanation);
}

/// Prints `notes` one to a line, grouped by check.
fn print_notes(ui: &Ui, env: &Env, notes: &[&Diagnostic]) {
    let mut notes_by_check = IndexMap::<&str, Vec<&Diagnostic>>::new();
    for note in notes {
        notes_by_check
            .entry(note.check.name)
            .or_default()
            .push(note);
    }

    for (check_name, notes) in notes_by_check {
        let label = format!("note[{check_name}]:");
        for note in notes.iter().take(MAX_NOTES_PER_CHECK) {
            ui.print_line(append_diagnostic(
                Line::styled(Style::Cyan, &label),
                env,
                note,
            ));
        }
        let omitted_count = notes.len().saturating_sub(MAX_NOTES_PER_CHECK);
        if omitted_count > 0 {
            let text = format!(" and {omitted_count} more, which `--format full` shows");
            ui.print_line(Line::styled(Style::Cyan, &label).with_text(text));
        }
    }
}

/// Appends the message of `diagnostic` to `line`, and its file and line number if it has them.
fn append_diagnostic(line: Line, env: &Env, diagnostic: &Diagnostic) -> Line {
    let line = line.with_text(" ").with_text(&diagnostic.message);
    let location = &diagnostic.location;
    match location.path().zip(location.line_and_column()) {
        Some((path, (line_number, _))) => line.with_styled(
            Style::Dim,
            format!(" ({}:{line_number})", env.display_path(path)),
        ),
        None => line,
    }
}

fn print_overview(ui: &Ui, env: &Env, report: &Report, host: HostVersion) {
    let resolution = &report.resolution;
    let layers = format_layers(env, resolution);
    print_overview_row(ui, "Layers", layers.first().map_or("none", String::as_str));
    for layer in layers.iter().skip(1) {
        print_overview_row(ui, "", layer);
    }

    print_overview_row(
        ui,
        "Preset",
        resolution.config.preset_name().unwrap_or("none"),
    );
    let profiles = &resolution.settings.profiles;
    if !profiles.is_empty() {
        print_overview_row(
            ui,
            "Profile",
            &profiles.iter().map(|profile| &profile.name).join(", "),
        );
    }

    let mode_description = match resolution.mode {
        Mode::Plugin => "oh-my-opencode-slim builds the agents",
        Mode::Native if resolution.has_generated_output() => "omos generates the agents",
        Mode::Native => "no team yet; `omos install` sets one up",
    };
    print_overview_row(
        ui,
        "Mode",
        &format!("{}: {mode_description}", format_mode(resolution.mode)),
    );
    if let Some(label) = format_plugin(resolution) {
        print_overview_row(ui, "Plugin", &label);
    }
    print_overview_row(ui, "Host", &host.to_label());
    for skipped in &report.skipped_checks {
        print_overview_row(
            ui,
            "Skipped",
            &format!("{}: {}", skipped.check.name, skipped.reason),
        );
    }
}

fn print_overview_row(ui: &Ui, label: &str, value: &str) {
    ui.print_line(Line::styled(Style::Bold, format!("{label:<8} ")).with_text(value));
}
