//! Shows what a pack is about to install, and lets the user pick from a large one.

use crate::cli::commands::commit::ChangeKind;
use crate::cli::ui::{Choice, Line, Style, Ui};
use crate::error::{Error, Result};
use crate::ops::explain::BYTES_PER_TOKEN;
use crate::ops::install::PackInstall;
use crate::pack::{ComponentKind, PlannedInstall, Selection};
use crate::store::{Plan, lockfile};
use crate::text::pluralize;

use super::summary;

/// A pack whose descriptions add more tokens than this to a request is offered in a picker.
const MAX_UNPROMPTED_TOKENS: usize = 2000;

/// Prints what the pack is about to install or change, and the risks that need consent.
pub(super) fn print_preview(ui: &Ui, plan: &Plan, install: &PackInstall, planned: &PlannedInstall) {
    let mut root = match planned.root.as_str() {
        "." => "its top-level directory".to_owned(),
        directory => format!("{directory}/"),
    };
    if planned.discovered_count > 0 {
        root += &format!(
            ", and {} found by searching",
            pluralize(planned.discovered_count, "item")
        );
    }
    ui.print_line(
        Line::styled(Style::Bold, &install.request.pack_name).with_text(format!(" (root: {root})")),
    );
    if install.is_reinstall() {
        print_changed_files(ui, plan);
    } else {
        summary::print_components(ui, &planned.report);
    }

    for (kind, audience) in [
        (ComponentKind::Skill, "use them"),
        (ComponentKind::Agent, "delegate"),
    ] {
        let token_count = count_listing_tokens(planned, kind);
        if token_count > 0 && (kind == ComponentKind::Skill || is_large_pack(planned)) {
            ui.print_line(format!(
                "Its {}s add about {} to each request of an agent that may {audience}.",
                kind.as_str(),
                pluralize(token_count, "token")
            ));
        }
    }
    if !planned.report.settings.is_empty() {
        ui.print_line("It sets these values for every agent:");
    }
    for setting in &planned.report.settings {
        ui.print_line(format!("  {setting}"));
    }
    if !planned.risks.is_empty() {
        ui.print_line(Line::styled(
            Style::Warning,
            "It can run code, or override your rules:",
        ));
    }
    // Risks are neither wrapped nor truncated, because the user consents to this exact text.
    for risk in &planned.risks {
        ui.print_line(format!("  {}: {}", risk.label, risk.description));
    }
}

fn print_changed_files(ui: &Ui, plan: &Plan) {
    for change in plan
        .visible_changes()
        .filter(|change| !change.path.ends_with(lockfile::FILE_NAME))
    {
        let label = match ChangeKind::from(change) {
            ChangeKind::Create => "new",
            ChangeKind::Update => "changed",
            ChangeKind::Remove => "removed",
        };
        let path = plan.files.env.display_path(&change.path);
        ui.print_line(Line::styled(Style::Dim, format!("  {label:9}")).with_text(path));
    }
}

/// Returns the number of tokens that the items of `kind` in `planned` add to a request.
fn count_listing_tokens(planned: &PlannedInstall, kind: ComponentKind) -> usize {
    let items = planned.items.iter().filter(|item| item.kind == kind);
    items
        .map(|item| item.listing_bytes)
        .sum::<usize>()
        .div_ceil(BYTES_PER_TOKEN)
}

pub(super) fn is_large_pack(planned: &PlannedInstall) -> bool {
    count_listing_tokens(planned, ComponentKind::Skill)
        + count_listing_tokens(planned, ComponentKind::Agent)
        > MAX_UNPROMPTED_TOKENS
}

/// Asks which items of `planned` to install. Returns `None` for all of them, and fails for none.
pub(super) fn prompt_selection(ui: &Ui, planned: &PlannedInstall) -> Result<Option<Selection>> {
    let mut choices = Vec::new();
    for item in &planned.items {
        let description = item
            .description
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        choices.push(Choice {
            name: item.selector.clone(),
            description,
        });
    }

    let selectors = ui
        .prompt_choices("Which items?", &choices)?
        .unwrap_or_default();
    if selectors.is_empty() {
        return Err(Error::user("nothing was installed: no item is selected")
            .with_hint("name items with --only, or install all with --yes"));
    }
    Ok((selectors.len() < choices.len()).then(|| Selection(selectors.into_iter().collect())))
}
