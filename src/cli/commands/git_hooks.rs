//! `--only git-hooks`, for `omos install` and `omos uninstall`.

use super::commit::{CommitState, commit_and_list_changes};
use crate::cli::Context;
use crate::cli::args::WriteArgs;
use crate::cli::ui::Ui;
use crate::error::{Result, ensure};
use crate::ops::scope::ScopeFilter;
use crate::pack::Selection;
use crate::review::hooks::{SELECTOR, install_hooks, uninstall_hooks};

/// Parses a value of `--only`: a selector of a pack's components, or the hooks.
pub(super) fn parse_selector(text: &str) -> Result<String, String> {
    if text == SELECTOR {
        return Ok(text.to_owned());
    }
    Selection::parse_selector(text)
}

/// Whether `only` selects the hooks. Fails if it does so together with other items or with a
/// `pack`, or unless `filter` names the project.
pub(super) fn is_selected(
    only: &[String],
    pack: Option<&str>,
    filter: ScopeFilter,
) -> Result<bool> {
    if !only.iter().any(|selector| selector == SELECTOR) {
        return Ok(false);
    }
    ensure!(
        only.len() == 1 && pack.is_none(),
        "`{SELECTOR}` cannot be combined with a pack or with other items"
    );
    ensure!(
        filter == ScopeFilter::Project,
        "Git hooks belong to a repository; add --project"
    );
    Ok(true)
}

pub(super) fn run_install(
    ui: &Ui,
    context: &Context,
    write_args: WriteArgs,
    is_forced: bool,
) -> Result<()> {
    let mut plan = context.begin_empty_plan(write_args)?;
    install_hooks(&mut plan, is_forced)?;
    match commit_and_list_changes(ui, &plan, "install --project --only git-hooks")? {
        CommitState::Applied => ui.print_line("Each commit and push now sends its diff to your model for a review; --no-verify skips that."),
        CommitState::Unchanged => ui.print_line("Nothing to change for the Git hooks."),
        CommitState::Previewed => {}
    }
    Ok(())
}

pub(super) fn run_uninstall(ui: &Ui, context: &Context, write_args: WriteArgs) -> Result<()> {
    let mut plan = context.begin_empty_plan(write_args)?;
    uninstall_hooks(&mut plan)?;
    if commit_and_list_changes(ui, &plan, "uninstall --project --only git-hooks")?
        == CommitState::Unchanged
    {
        ui.print_line("There is no Git hook to remove.");
    }
    Ok(())
}
