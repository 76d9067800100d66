//! `omos config edit`.

use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::commit_edit;
use crate::cli::ui::Ui;
use crate::cli::{Context, Status};
use crate::config::FileKind;
use crate::error::{Error, ErrorKind, Result};
use crate::ops::config::{Draft, Editor};
use crate::resolve::ResolveOptions;

/// Edit a config file in your editor, then validate it and regenerate
///
/// Opens a copy of the nearest config file in $VISUAL or $EDITOR. The file is replaced only if the
/// copy is valid. Otherwise omos offers to edit it again, or prints where it saved the copy.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos config edit
  omos config edit --local          Your personal layer in this project
  omos config edit --omos --user    Your omos.jsonc")]
pub(crate) struct Args {
    /// Edit omos.jsonc instead of the team's config
    #[arg(long, conflicts_with = "local")]
    omos: bool,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let kind = if args.omos {
        FileKind::Settings
    } else {
        FileKind::Plugin
    };
    let editor = Editor::from_env(&context.env, ui.is_interactive())?;
    let files = context.open_files()?;
    let options = context.build_options(&files);
    let draft = Draft::new(files, &options, kind, args.scope.to_filter())?;

    edit_until_valid(ui, context, &options, &editor, &draft, args.write_args)
        .map_err(|error| draft.keep_after_error(&context.env, error))
}

/// Opens `draft` in `editor` until it is valid or the user gives up, and commits it if it is valid.
fn edit_until_valid(
    ui: &Ui,
    context: &Context,
    options: &ResolveOptions,
    editor: &Editor,
    draft: &Draft,
    write_args: WriteArgs,
) -> Result<Status> {
    loop {
        // The lock is not held while the editor or the prompt is open.
        editor.open_draft(draft)?;
        let mut plan = context.begin_plan(write_args)?;
        let error = match draft.stage_changes(&mut plan, options) {
            Ok(outcome) => return commit_edit(ui, &plan, &outcome),
            Err(error) => error,
        };
        drop(plan);

        if error.kind != ErrorKind::User || !ui.is_interactive() || write_args.yes {
            return Err(error);
        }
        ui.print_error(&error);
        if !ui.prompt_confirmation("Edit it again?", true)? {
            return Err(Error::user("the edit was cancelled"));
        }
    }
}
