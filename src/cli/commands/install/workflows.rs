//! `omos install workflows`.

use super::{Args, summary};
use crate::cli::Context;
use crate::cli::commands::commit::{CommitState, commit_plan, describe_reload};
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops::install::install_workflows;
use crate::pack::{InstallTarget, Selection};

/// Installs the items of the built-in workflows that `only` selects.
pub(super) fn run(
    ui: &Ui,
    context: &Context,
    args: &Args,
    target: &InstallTarget,
    only: &Selection,
) -> Result<()> {
    let mut plan = context.begin_plan(args.write_args)?;
    let options = context.build_options(&plan.files);
    let forced_selection = args.to_pack_options().to_forced_selection();
    let report = install_workflows(&mut plan, &options, target, only, forced_selection)?;

    let state = commit_plan(ui, &plan, "install workflows")?;
    let subject = format!(
        "the workflows in {}",
        context.env.display_path(&target.config_directory)
    );
    summary::print_built_in_summary(ui, &plan, &report, state, &subject);
    if state == CommitState::Applied {
        ui.print_line(describe_reload(options.version.into()));
    }
    Ok(())
}
