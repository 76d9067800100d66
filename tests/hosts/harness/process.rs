//! Child processes with a timeout, whose process group is killed on drop.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::NamedTempFile;

pub const TIMEOUT: Duration = Duration::from_secs(180);
pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Calls `poll` until it returns a value, or returns `None` after [`TIMEOUT`].
pub fn wait_until<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start_time = Instant::now();
    while start_time.elapsed() < TIMEOUT {
        if let Some(value) = poll() {
            return Some(value);
        }
        thread::sleep(POLL_INTERVAL);
    }
    None
}

pub struct Process {
    child: Child,
    /// Receives stdout and stderr. A pipe would not do, since a grandchild can keep it open.
    output_file: NamedTempFile,
}

impl Process {
    /// Starts `command` in a new process group, with its stdin open.
    pub fn start(mut command: Command) -> Self {
        let output_file = NamedTempFile::new().unwrap();
        let child = command
            .stdin(Stdio::piped())
            .stdout(output_file.as_file().try_clone().unwrap())
            .stderr(output_file.as_file().try_clone().unwrap())
            .process_group(0)
            .spawn()
            .unwrap();
        Self { child, output_file }
    }

    /// Returns what the process has written to stdout and stderr so far.
    pub fn read_output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output_file.path()).unwrap()).into_owned()
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    /// Closes stdin and waits for the process to exit. Panics after [`TIMEOUT`].
    #[track_caller]
    pub fn wait(mut self) -> ProcessOutcome {
        self.close_stdin();
        let Some(status) = wait_until(|| self.child.try_wait().unwrap()) else {
            panic!("still running after {TIMEOUT:?}:\n{}", self.read_output());
        };
        ProcessOutcome {
            status: status.code().unwrap_or(-1),
            output: self.read_output(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

pub struct ProcessOutcome {
    pub status: i32,
    /// Stdout and stderr, interleaved.
    pub output: String,
}

impl ProcessOutcome {
    #[track_caller]
    pub fn assert_status(&self, expected: i32) -> &Self {
        assert_eq!(self.status, expected, "{self}");
        self
    }

    /// Asserts that the output contains each of `fragments`.
    #[track_caller]
    pub fn assert_output(&self, fragments: &[&str]) -> &Self {
        for fragment in fragments {
            assert!(
                self.output.contains(fragment),
                "output lacks {fragment:?}:\n{self}"
            );
        }
        self
    }

    /// Asserts that the output contains `fragment` exactly `expected_count` times.
    #[track_caller]
    pub fn assert_output_count(&self, fragment: &str, expected_count: usize) -> &Self {
        assert_eq!(
            self.output.matches(fragment).count(),
            expected_count,
            "{self}"
        );
        self
    }
}

impl fmt::Display for ProcessOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}--- exit {}", self.output, self.status)
    }
}
