//! Child processes that can be terminated together with their descendants.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use signal_hook::consts::TERM_SIGNALS;

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// How long to wait for a process to exit after each termination signal.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(2);

const MAX_OUTPUT_BYTES: u64 = 32 << 20;

/// The parent's ends of those standard streams of a child that are piped.
pub(crate) struct Pipes {
    pub(crate) stdin: Option<ChildStdin>,
    pub(crate) stdout: Option<ChildStdout>,
    pub(crate) stderr: Option<ChildStderr>,
}

/// A child process that leads its own process group, or on Windows its own job object.
pub(crate) struct ProcessGroup {
    pub(crate) pipes: Pipes,
    child: Box<dyn ChildWrapper>,
}

impl ProcessGroup {
    /// Spawns `command` as the leader of a new group.
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        tracing::debug!(program = ?command.get_program(), "spawning a process group");
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);

        let mut child = command.spawn()?;
        let pipes = Pipes {
            stdin: child.stdin().take(),
            stdout: child.stdout().take(),
            stderr: child.stderr().take(),
        };
        Ok(Self { pipes, child })
    }

    /// Returns the exit status of the leader, or `None` if it does not exit within `timeout`.
    pub(crate) fn wait_with_timeout(&mut self, timeout: Duration) -> Option<ExitStatus> {
        let start_time = Instant::now();
        loop {
            let status = self.child.try_wait().ok()?;
            if status.is_some() || start_time.elapsed() >= timeout {
                return status;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Terminates every process in the group.
    ///
    /// `SIGTERM` precedes `SIGKILL`, so that the leader can stop children that left its group.
    pub(crate) fn terminate(&mut self) {
        // Signaling fails if the group has already exited, which is the desired state.
        #[cfg(unix)]
        {
            let _ = self.child.signal(signal_hook::consts::SIGTERM);
            self.wait_with_timeout(TERMINATION_TIMEOUT);
        }
        let _ = self.child.start_kill();
        self.wait_with_timeout(TERMINATION_TIMEOUT);
    }
}

/// Builds the command that runs `line` in `/bin/sh`, or on Windows in PowerShell.
pub(crate) fn build_shell_command(line: &str) -> Command {
    let (shell, flag) = if cfg!(windows) {
        ("powershell", "-Command")
    } else {
        ("/bin/sh", "-c")
    };
    let mut command = Command::new(shell);
    command.args([flag, line]);
    command
}

/// Runs `script` in `directory` and returns a phrase that describes the outcome, such as "ran".
///
/// The script's background processes keep running, unless the script itself exceeds `timeout`.
pub(crate) fn run_script(script: &str, directory: &Path, timeout: Duration) -> String {
    let mut command = build_shell_command(script);
    command
        .current_dir(directory)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut group = match ProcessGroup::spawn(command) {
        Ok(group) => group,
        Err(error) => return format!("could not start ({error})"),
    };

    match group.wait_with_timeout(timeout) {
        Some(status) if status.success() => "ran".to_owned(),
        Some(status) => format!("failed ({status})"),
        None => {
            group.terminate();
            format!("was stopped after {timeout:?}")
        }
    }
}

/// The result of a process that exited in time.
pub(crate) struct CapturedOutput {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A flag that a termination signal, such as Ctrl-C, sets in place of ending this process. The
/// terminal does not send that signal to a [`ProcessGroup`].
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Handles the signals until this process exits.
    pub(crate) fn register() -> io::Result<Self> {
        let flag = Arc::default();
        for signal in TERM_SIGNALS {
            signal_hook::flag::register(*signal, Arc::clone(&flag))?;
        }
        Ok(Self(flag))
    }

    fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Runs `command` and captures its output. Returns `None` if it is terminated after `timeout`, and
/// fails if it is terminated by `interrupt`.
pub(crate) fn capture_output(
    mut command: Command,
    timeout: Duration,
    interrupt: &Interrupt,
) -> io::Result<Option<CapturedOutput>> {
    // Unlike a pipe, a file neither fills up nor stays open in a background process.
    let mut stdout = tempfile::tempfile()?;
    let mut stderr = tempfile::tempfile()?;
    command
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut group = ProcessGroup::spawn(command)?;
    let start_time = Instant::now();
    let status = loop {
        if let Some(status) = group.wait_with_timeout(POLL_INTERVAL) {
            break status;
        }
        if interrupt.is_set() {
            group.terminate();
            return Err(io::Error::other("it was interrupted"));
        }
        if start_time.elapsed() >= timeout {
            group.terminate();
            return Ok(None);
        }
    };
    Ok(Some(CapturedOutput {
        status,
        stdout: read_output_file(&mut stdout)?,
        stderr: read_output_file(&mut stderr)?,
    }))
}

/// Returns what a process wrote to `file`. Fails if that exceeds [`MAX_OUTPUT_BYTES`].
pub(crate) fn read_output_file(file: &mut File) -> io::Result<String> {
    if file.metadata()?.len() > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!(
            "its output exceeds {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )));
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    #[test]
    fn script_exceeding_timeout_is_stopped() {
        let outcome = run_script("sleep 600", Path::new("/"), Duration::from_millis(50));
        assert_eq!(outcome, "was stopped after 50ms");
    }

    #[test]
    fn failing_script_reports_exit_status() {
        let outcome = run_script("true\nexit 3", Path::new("/"), Duration::from_secs(600));
        assert_eq!(outcome, "failed (exit status: 3)");
    }

    #[test]
    fn termination_sends_sigterm_then_kills_descendants() {
        let mut command = build_shell_command(
            "trap 'echo terminated; exit' TERM; (trap '' TERM; echo ready; exec sleep 600) & wait",
        );
        command.stdout(Stdio::piped());
        let mut group = ProcessGroup::spawn(command).unwrap();
        let mut stdout = BufReader::new(group.pipes.stdout.take().unwrap());
        stdout.read_line(&mut String::new()).unwrap();

        group.terminate();

        // The pipe reaches its end only after `sleep` has exited too.
        assert_eq!(io::read_to_string(stdout).unwrap(), "terminated\n");
    }
}
