//! Describes what each known program does with its arguments.
//!
//! Every command goes through three checks: whether it destroys data (`destructive`), whether it
//! is provably read-only (`read_only`), and whether it discloses credentials (`disclosure`).

mod command_pattern;
mod copy;
mod destructive;
mod disclosure;
mod find;
mod git_push;
mod omos;
mod output;
mod read_only;

use super::arg::Arg;
use super::call::Call;

pub(super) use find::{FindExpression, substitute_placeholder};
pub(super) use git_push::REMOTE_REWRITE_FLAGS;
pub(super) use output::estimate_output;
pub(super) use read_only::{PRINTABLE_VARIABLES, is_strict_mode_option, is_version_query};

/// Runs all checks on `call`. Among equal verdicts, the first check provides the reason.
pub(super) fn check_program(call: &mut Call) {
    let has_effects = !is_help_or_dry_run(call.args);
    if has_effects && disclosure::check_credential_print(call) {
        return;
    }
    if has_effects {
        git_push::check_git_push(call);
        destructive::check_destruction(call);
    }
    read_only::check_read_only(call);
    if has_effects {
        // These programs copy or send what they read, wherever their output goes.
        call.is_output_captured = false;
        disclosure::check_disclosure(call);
    }
}

fn is_help_or_dry_run(args: &[Arg]) -> bool {
    args.iter()
        .take_while(|arg| arg.text != "--")
        .any(|arg| arg.is_one_of(&["--help", "--dry-run"]))
}
