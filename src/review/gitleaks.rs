//! Scans changes for secrets with gitleaks, if it is installed.

use std::process::{Command, Stdio};
use std::time::Duration;

use anstream::adapter::strip_str;

use super::changes::ChangeSet;
use crate::env::Env;
use crate::error::{Context, Result};
use crate::git;
use crate::process::{Interrupt, capture_output};

/// Returns the report of gitleaks if it does not accept `changes`. That includes its own errors.
/// Returns `None` if it is not installed, and fails after `timeout`.
pub(crate) fn scan_for_leaks(
    env: &Env,
    changes: &ChangeSet,
    timeout: Duration,
    interrupt: &Interrupt,
) -> Result<Option<String>> {
    let Some(program) = env.find_executable("gitleaks") else {
        return Ok(None);
    };
    let mut command = Command::new(program);
    // gitleaks reads `.gitleaks.toml` and `.gitleaksignore` from its working directory.
    command
        .current_dir(git::find_root(&env.cwd).unwrap_or(&env.cwd))
        .stdin(Stdio::null());
    // Unlike `gitleaks git`, these two subcommands also exist before 8.19.
    match changes {
        ChangeSet::Staged => command.args(["protect", "--staged"]),
        ChangeSet::Commits(selection) => {
            command.args(["detect", &format!("--log-opts={}", selection.join(" "))])
        }
    };
    command.args(["--redact", "--verbose", "--no-banner"]);

    let output = capture_output(command, timeout, interrupt)
        .context("cannot run gitleaks")?
        .with_context(|| format!("gitleaks did not finish within {timeout:?}"))?;
    Ok(
        (!output.status.success())
            .then(|| strip_str(&(output.stdout + &output.stderr)).to_string()),
    )
}
