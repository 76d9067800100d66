//! The interface to a terminal multiplexer.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use crate::config::model::MultiplexerConfig;
use crate::error::{Context, Result, ensure};

pub(super) trait Multiplexer {
    /// Runs `command` in a new pane beside the TUI, which keeps the focus, and returns the pane's
    /// ID. The pane must close when the command exits.
    fn open_pane(
        &mut self,
        config: &MultiplexerConfig,
        title: &str,
        command: &[&OsStr],
    ) -> Result<String>;

    /// Rearranges the window without the pane `id`, whose command is exiting. `is_last` says that
    /// no other pane of omos is open.
    fn close_pane(&mut self, _config: &MultiplexerConfig, _id: &str, _is_last: bool) {}
}

/// Runs `program` with `arguments` followed by `command`, and returns its trimmed stdout.
pub(super) fn run_program(program: &str, arguments: &[&str], command: &[&OsStr]) -> Result<String> {
    let output = Command::new(program)
        .args(arguments)
        .args(command)
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
