//! Prints the result of an install or an uninstall.

use indexmap::IndexMap;

use crate::cli::commands::commit::CommitState;
use crate::cli::ui::{Cell, Line, Style, Table, Ui};
use crate::pack::{ComponentKind, InstallReport, SkippedItem};
use crate::store::Plan;
use crate::text::{format_list, pluralize};

const MAX_LISTED_NAMES: usize = 24;
/// Any more skipped items with one reason are printed on one line.
const MAX_UNGROUPED_ITEMS: usize = 3;

/// Prints whether `subject` was installed, would be, or needed no change.
pub(super) fn print_headline(ui: &Ui, state: CommitState, subject: &str) {
    ui.print_line(match state {
        CommitState::Unchanged => format!("Nothing to change for {subject}.").into(),
        CommitState::Previewed => Line::styled(Style::Bold, "Would install ").with_text(subject),
        CommitState::Applied => Line::styled(Style::Success, "Installed ").with_text(subject),
    });
}

/// Prints the headline, the components and the messages for the built-in team or workflows.
pub(super) fn print_built_in_summary(
    ui: &Ui,
    plan: &Plan,
    report: &InstallReport,
    state: CommitState,
    subject: &str,
) {
    print_headline(ui, state, subject);
    if state != CommitState::Unchanged {
        print_components(ui, report);
    }
    print_report_messages(ui, plan, report, "Skipped");
}

/// Prints the names of the installed components, one row for each kind.
pub(super) fn print_components(ui: &Ui, report: &InstallReport) {
    let mut table = Table::default();
    for (kind, names) in &report.installed {
        if *kind == ComponentKind::Bridge {
            let description = "the shell guard, profiles and model fallback";
            table.add_row([Cell::dim("  the bridge"), description.into()]);
            continue;
        }

        let prefix = if *kind == ComponentKind::Command {
            "/"
        } else {
            ""
        };
        let mut labels: Vec<_> = names
            .iter()
            .take(MAX_LISTED_NAMES)
            .map(|name| format!("{prefix}{name}"))
            .collect();
        if names.len() > MAX_LISTED_NAMES {
            labels.push(format!("and {} more", names.len() - MAX_LISTED_NAMES));
        }
        let count = pluralize(names.len(), kind.display_name());
        table.add_row([Cell::dim(format!("  {count}")), labels.join(", ").into()]);
    }
    ui.print_table(&table);
}

/// Prints each item that `report` skipped, under `skip_label`, then the warnings and notes.
pub(crate) fn print_report_messages(
    ui: &Ui,
    plan: &Plan,
    report: &InstallReport,
    skip_label: &str,
) {
    print_skipped_items(ui, &report.skipped_items, skip_label);
    for conflict in &report.conflicts {
        ui.print_change(conflict, &plan.files.env);
    }
    if !report.conflicts.is_empty() {
        ui.print_note("each diff leads from your version to the pack's; `--update --force --only KIND/NAME` takes the pack's");
    }
    if report.repeated_skip_count > 0 {
        let count = pluralize(report.repeated_skip_count, "item");
        ui.print_line(format!(
            "Skipped as before: {count}. The same command without --update lists them."
        ));
    }
    if report.unselected_count > 0 {
        ui.print_line(format!(
            "Not selected: {}.",
            pluralize(report.unselected_count, "other item")
        ));
    }
    for warning in &report.warnings {
        ui.print_warning(warning);
    }
    ui.print_notes(&report.notes);
    ui.print_notes(&plan.notes);
    if report.has_forceable_skips && !report.skipped_items.is_empty() {
        ui.print_note("--force installs the skipped items, and backs up any file that it replaces");
    }
}

fn print_skipped_items(ui: &Ui, items: &[SkippedItem], skip_label: &str) {
    let mut labels_by_reason = IndexMap::<_, Vec<_>>::new();
    for SkippedItem { label, reason } in items {
        labels_by_reason
            .entry(reason)
            .or_default()
            .push(label.as_str());
    }
    for (reason, labels) in labels_by_reason {
        let prefix = || Line::styled(Style::Warning, skip_label);
        if labels.len() > MAX_UNGROUPED_ITEMS {
            let count = pluralize(labels.len(), "item");
            ui.print_line(
                prefix().with_text(format!(" {count}: {reason}: {}", format_list(labels))),
            );
            continue;
        }
        for label in labels {
            ui.print_line(prefix().with_text(format!(" {label}: {reason}")));
        }
    }
}
