//! `omos review`.

use std::io::{self, Read};
use std::time::Duration;

use clap_complete::ArgValueCompleter;

use crate::cli::args::PresetArgs;
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status, complete};
use crate::env::Env;
use crate::error::{Context as _, Result, ensure};
use crate::git;
use crate::host::ModelRef;
use crate::ops::install::parse_model;
use crate::ops::review::{ReviewOptions, ReviewOutcome, review_changes};
use crate::process::Interrupt;
use crate::resolve::ResolveOptions;
use crate::review::ChangeSet;

const TIMEOUT_VARIABLE: &str = "OMOS_REVIEW_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u64 = 300;
const MAX_PUSH_INPUT_BYTES: usize = 8 << 20;

/// Have a read-only agent review the staged changes, or commits
///
/// The diff goes to the oracle's model with its secrets masked, after gitleaks if that is installed.
/// The exit status is 0 for a pass or no changes, 1 for a failed review, and 2 if there is no
/// verdict. `omos install --project --only git-hooks` runs this before each commit and push.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos review
  omos review main..HEAD --model acme/large")]
pub(crate) struct Args {
    /// The commits to review, such as main..HEAD
    range: Option<String>,
    /// Review the staged changes, which is the default
    #[arg(long, conflicts_with = "range")]
    staged: bool,
    /// Review the commits that Git lists on the stdin of a pre-push hook
    #[arg(long, conflicts_with_all = ["range", "staged"])]
    pre_push: bool,
    /// The reviewer's model, as PROVIDER/MODEL[#VARIANT] [default: the oracle's]
    #[arg(long, value_parser = parse_model, add = ArgValueCompleter::new(complete::complete_model))]
    model: Option<ModelRef>,
    #[command(flatten)]
    preset_args: PresetArgs,
    /// The time limit for one request [default: $OMOS_REVIEW_TIMEOUT, or 300]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let change_sets = select_changes(&context.env, &args)?;
    let options = ResolveOptions {
        preset: args.preset_args.preset,
        ..context.build_options(&files)
    };
    let review_options = ReviewOptions {
        model: args.model,
        timeout: select_timeout(&context.env, args.timeout)?,
        interrupt: Interrupt::register()?,
    };

    let mut has_verdict = false;
    for changes in &change_sets {
        let spinner = ui.start_spinner("Reviewing");
        let outcome = review_changes(&files, &options, &review_options, changes);
        drop(spinner);
        let (findings, failure) = match outcome? {
            ReviewOutcome::Empty => continue,
            ReviewOutcome::Leak(report) => (report, Some("gitleaks did not accept the changes.")),
            ReviewOutcome::Judged {
                judgment,
                has_masked_secrets,
            } => {
                if has_masked_secrets {
                    ui.print_note("a secret in the diff is masked, so the reviewer could not read the project's files");
                }
                (
                    judgment.findings,
                    (!judgment.is_pass).then_some("The review failed."),
                )
            }
        };
        ui.print_multiline_text(findings.trim());
        if let Some(message) = failure {
            ui.print_line(Line::styled(Style::Error, message));
            return Ok(Status::Failure);
        }
        has_verdict = true;
    }

    if has_verdict {
        ui.print_line(Line::styled(Style::Success, "The review passed."));
    } else if args.range.is_none() && !args.pre_push {
        ui.print_line("Nothing to review: no change is staged.");
    } else {
        ui.print_line("Nothing to review.");
    }
    Ok(Status::Success)
}

fn select_changes(env: &Env, args: &Args) -> Result<Vec<ChangeSet>> {
    git::find_common_directory(&env.cwd)?;
    if args.pre_push {
        let input = io::read_to_string(io::stdin().take(MAX_PUSH_INPUT_BYTES as u64))?;
        ensure!(
            input.len() < MAX_PUSH_INPUT_BYTES,
            "the list of pushed refs exceeds {} MiB",
            MAX_PUSH_INPUT_BYTES >> 20
        );
        return ChangeSet::from_push(&env.cwd, &input);
    }
    Ok(vec![match &args.range {
        Some(range) => ChangeSet::from_range(range)?,
        None => ChangeSet::Staged,
    }])
}

/// Returns `requested_seconds`, or else the value of [`TIMEOUT_VARIABLE`], or else the default.
fn select_timeout(env: &Env, requested_seconds: Option<u64>) -> Result<Duration> {
    let seconds = match (requested_seconds, env.non_empty_var(TIMEOUT_VARIABLE)) {
        (Some(seconds), _) => seconds,
        (None, Some(text)) => text
            .parse::<u64>()
            .with_context(|| format!("{TIMEOUT_VARIABLE} is not a number of seconds"))?,
        (None, None) => DEFAULT_TIMEOUT_SECONDS,
    };
    Ok(Duration::from_secs(seconds))
}
