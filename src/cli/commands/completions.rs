//! `omos completions`.

use crate::cli::Status;
use crate::cli::complete::generate_completion_script;
use crate::cli::ui::Ui;
use crate::error::{Context, Result};

/// Print the completion script for a shell
///
/// The script requests candidates from omos as you type, so preset, profile and agent names are
/// always current.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos completions bash > ~/.local/share/bash-completion/completions/omos
  omos completions fish > ~/.config/fish/completions/omos.fish
  echo 'source <(omos completions zsh)' >> ~/.zshrc")]
pub(crate) struct Args {
    /// The shell to generate the script for
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Shell {
    Bash,
    Zsh,
    Fish,
    Powershell,
    Elvish,
}

pub(super) fn run(ui: &Ui, args: Args) -> Result<Status> {
    let shell = args.shell.to_string();
    let script = generate_completion_script(&shell)
        .with_context(|| format!("cannot generate the completion script for {shell}"))?;
    ui.print_data(&script);
    Ok(Status::Success)
}
