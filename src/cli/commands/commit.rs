//! Applies or previews a plan, and reports what it changed. Every subcommand that writes ends here.

use crate::cli::Status;
use crate::cli::ui::{Line, Stream, Style, Ui};
use crate::env::Env;
use crate::error::Result;
use crate::ops::edit::EditOutcome;
use crate::ops::refresh::ReloadMode;
use crate::redact;
use crate::store::{Change, FileState, Plan};

const MAX_LISTED_CHANGES: usize = 12;

/// What committing a plan did.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CommitState {
    /// The plan had no changes.
    Unchanged,
    /// The changes were printed as a diff, and not applied.
    Previewed,
    Applied,
}

#[derive(Clone, Copy)]
pub(super) enum ChangeKind {
    Create,
    Update,
    Remove,
}

impl From<&Change> for ChangeKind {
    fn from(change: &Change) -> Self {
        match (&change.before, &change.after) {
            (FileState::Absent, _) => Self::Create,
            (_, FileState::Absent) => Self::Remove,
            _ => Self::Update,
        }
    }
}

/// Applies `plan`, or prints its diff if it is a preview. `title` names it in the undo journal.
///
/// If the plan cannot be applied, prints the diff and fails.
pub(super) fn commit_plan(ui: &Ui, plan: &Plan, title: &str) -> Result<CommitState> {
    if plan.is_preview() {
        ui.print_diff(Stream::Stdout, plan);
        if let Some(write_error) = plan.find_write_error() {
            ui.print_note(&format!("this could not be written: {write_error}"));
        }
    } else if let Err(error) = plan.apply(&redact::mask_secrets(title)) {
        ui.print_diff(Stream::Stdout, plan);
        return Err(
            error.with_context("nothing was written; the change is printed above for you to make")
        );
    }

    if plan.visible_changes().next().is_none() {
        Ok(CommitState::Unchanged)
    } else if plan.is_preview() {
        Ok(CommitState::Previewed)
    } else {
        Ok(CommitState::Applied)
    }
}

/// Like [`commit_plan`], and also prints the changed files and the plan's notes.
pub(super) fn commit_and_list_changes(ui: &Ui, plan: &Plan, title: &str) -> Result<CommitState> {
    let state = commit_plan(ui, plan, title)?;
    if state == CommitState::Applied {
        print_changed_files(ui, plan);
    }
    ui.print_notes(&plan.notes);
    Ok(state)
}

/// Commits the config edit that `plan` holds, and reports its `outcome`.
pub(super) fn commit_edit(ui: &Ui, plan: &Plan, outcome: &EditOutcome) -> Result<Status> {
    commit_edit_with(ui, plan, outcome, |state| match state {
        CommitState::Applied => print_changed_files(ui, plan),
        CommitState::Unchanged => ui.print_line("Nothing to change."),
        CommitState::Previewed => {}
    })?;
    Ok(Status::from_success(!outcome.is_refresh_blocked))
}

/// Like [`commit_edit`], for a caller that describes the changes itself.
pub(super) fn commit_edit_quietly(
    ui: &Ui,
    plan: &Plan,
    outcome: &EditOutcome,
) -> Result<CommitState> {
    commit_edit_with(ui, plan, outcome, |_| {})
}

fn commit_edit_with(
    ui: &Ui,
    plan: &Plan,
    outcome: &EditOutcome,
    print_changes: impl FnOnce(CommitState),
) -> Result<CommitState> {
    ui.print_notes(&outcome.notes);
    ui.print_diagnostics(&outcome.diagnostics);
    let state = commit_plan(ui, plan, &outcome.title)?;
    print_changes(state);
    ui.print_notes(&plan.notes);
    if outcome.is_refresh_blocked {
        ui.print_note("the generated config is not updated until the errors above are fixed");
    }
    print_ignored_variables(ui, &plan.files.env);
    Ok(state)
}

/// Prints a note for each variable in `env` that the write ignored.
pub(super) fn print_ignored_variables(ui: &Ui, env: &Env) {
    for name in env.list_team_variables() {
        ui.print_note(&format!(
            "{name} is ignored: it applies to one shell, and written config is permanent"
        ));
    }
}

/// Returns a sentence on when OpenCode picks up a change.
pub(super) fn describe_reload(reload_mode: ReloadMode) -> &'static str {
    match reload_mode {
        ReloadMode::Restart => "Restart OpenCode to use it.",
        ReloadMode::AfterTurn => "A running OpenCode v1 loads it after one more turn.",
        ReloadMode::Automatic => "OpenCode v2 reloads it automatically.",
    }
}

/// Returns the end of a sentence that starts with the name of the selected preset or profile.
pub(super) fn describe_activation(state: CommitState, reload_mode: ReloadMode) -> String {
    match state {
        CommitState::Unchanged => " is already active.".to_owned(),
        CommitState::Previewed => " would be active.".to_owned(),
        CommitState::Applied => format!(" is active. {}", describe_reload(reload_mode)),
    }
}

fn print_changed_files(ui: &Ui, plan: &Plan) {
    for change in plan.visible_changes().take(MAX_LISTED_CHANGES) {
        let verb = match ChangeKind::from(change) {
            ChangeKind::Create => "Created",
            ChangeKind::Update => "Updated",
            ChangeKind::Remove => "Removed",
        };
        let path = plan.files.env.display_path(&change.path);
        ui.print_line(Line::styled(Style::Success, verb).with_text(format!(" {path}")));
    }

    let unlisted_count = plan.visible_changes().skip(MAX_LISTED_CHANGES).count();
    if unlisted_count > 0 {
        ui.print_line(format!("and {unlisted_count} more"));
    }
}
