//! `omos guard`.

use std::ffi::OsString;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::guard::Verdict;
use crate::ops::guard::load_guard_settings;
use crate::permission::Effect;
use crate::policy::Guard;
use crate::policy::audit::{self, LogLine};

/// Classify a shell line as safe, unsure or deny, without running it
///
/// `safe` means provably read-only. `deny` means that it would damage the system or your home
/// directory, read credentials, or modify the guard. Everything else is `unsure`. The `guard`
/// settings in omos.jsonc apply. The exit status is 0 only for `safe`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos guard -- git status
  omos guard -- 'git log --oneline | head'
  omos guard --json -- 'cat ~/.aws/credentials'
  omos guard --log")]
pub(crate) struct Args {
    /// Print the verdict and its reason, or the log, as JSON
    #[arg(long)]
    json: bool,
    /// Print the audit log, oldest entry first
    #[arg(long, conflicts_with = "command")]
    log: bool,
    /// One quoted shell line, or a program and its arguments
    #[arg(required_unless_present = "log", trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let env = &context.env;
    if args.log {
        let entries = audit::read_log(env)?;
        if args.json {
            ui.print_json(serde_json::to_value(entries)?);
        } else {
            print_log(ui, &entries);
        }
        return Ok(Status::Success);
    }

    let settings = load_guard_settings(env, context.requested_version);
    ui.print_error_diagnostics(&settings.diagnostics);

    let line = join_shell_words(&args.command)?;
    let classification = Guard::new(env, &settings).classify_shell_line(&line, &env.cwd);
    if args.json {
        ui.print_compact_json(serde_json::to_value(&classification)?);
    } else {
        ui.print_line(format!(
            "{}: {}",
            classification.verdict.as_str(),
            classification.reason
        ));
        if let Some(reason) = classification.prompt_reason()
            && classification.verdict != Verdict::Deny
        {
            ui.print_note(&format!(
                "an agent needs your approval for this line, since {reason}"
            ));
        }
    }
    Ok(Status::from_success(
        classification.verdict == Verdict::Safe,
    ))
}

/// Prints one line for each of `entries`, and a second one with the reason if omos intervened.
fn print_log(ui: &Ui, entries: &[LogLine]) {
    if entries.is_empty() {
        ui.print_note("the audit log is empty");
    }
    let time_zone = TimeZone::system();
    for entry in entries {
        let time = Timestamp::from_second(entry.time as i64)
            .unwrap_or_default()
            .to_zoned_datetime(time_zone.clone());
        let style = Effect::from_name(&entry.verdict).map_or(Style::Bold, Style::from);
        let line = Line::styled(Style::Dim, time.strftime("%F %T  ").to_string())
            .with_styled(style, format!("{:6}", entry.verdict))
            .with_text(format!(
                "  {}  {}  {}",
                entry.agent, entry.tool, entry.subject
            ));
        ui.print_line(line);
        if !matches!(entry.verdict.as_str(), "safe" | "unsure" | "redact") {
            ui.print_line(Line::styled(Style::Dim, format!("    {}", entry.reason)));
        }
    }
}

/// A single word is a whole shell line. Several words were already split by the caller's shell, so
/// each is quoted.
fn join_shell_words(words: &[OsString]) -> Result<String> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    match &words[..] {
        [line] => Ok(line.to_string()),
        _ => Ok(shlex::try_join(words.iter().map(AsRef::as_ref))?),
    }
}
