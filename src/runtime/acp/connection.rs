//! JSON-RPC over an ACP agent's standard streams, with a timeout and cancellation.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{iter, thread};

use agent_client_protocol_schema::rpc::JsonRpcMessage;
use serde::Serialize;
use tracing::debug;

use super::messages::IncomingMessage;
use crate::error::{Context, Result, bail, ensure};
use crate::fs::MAX_FILE_BYTES;
use crate::policy::audit::mask_and_truncate;
use crate::process::{POLL_INTERVAL, ProcessGroup};
use crate::runtime::context::Caller;

/// How many lines that are not JSON-RPC may precede a message. Some agents print a banner.
const MAX_INVALID_LINES: usize = 100;
/// How long an agent that prints other text may take to send its first response. It applies even
/// with `timeoutMs: 0`, so that a program that does not implement ACP cannot block forever.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for an agent to exit by itself.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_STDERR_TAIL_BYTES: usize = 1500;
const MAX_QUEUED_LINES: usize = 16;

/// A running agent. Dropping it terminates the agent's process group.
///
/// Each stream has its own thread, so that an agent that stops reading or writing cannot block omos
/// past the timeout.
pub(super) struct Connection {
    process: ProcessGroup,
    /// `None` once the agent's stdin is closed.
    stdin_lines: Option<Sender<String>>,
    stdout_lines: Receiver<Vec<u8>>,
    stderr_tail: Arc<Mutex<Vec<u8>>>,
    start_time: Instant,
    timeout: Option<Duration>,
}

impl Connection {
    /// Starts `command`. `timeout` limits the lifetime of the whole connection.
    pub(super) fn open(mut command: Command, timeout: Option<Duration>) -> Result<Self> {
        debug!(?timeout, "starting an ACP agent");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let program = command.get_program().to_owned();
        let mut process = ProcessGroup::spawn(command)
            .with_context(|| format!("cannot start {}", program.display()))?;

        let pipes = &mut process.pipes;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (pipes.stdin.take(), pipes.stdout.take(), pipes.stderr.take())
        else {
            bail!("cannot open its standard streams");
        };
        Ok(Self {
            process,
            stdin_lines: Some(spawn_stdin_writer(stdin)),
            stdout_lines: spawn_stdout_reader(stdout),
            stderr_tail: spawn_stderr_reader(stderr),
            start_time: Instant::now(),
            timeout,
        })
    }

    /// Queues `message`. If the agent has stopped reading, [`Self::receive`] reports the failure.
    pub(super) fn send(&self, message: impl Serialize) {
        let json = serde_json::to_string(&JsonRpcMessage::wrap(message))
            .expect("ACP messages contain only UTF-8 paths and string keys");
        if let Some(sender) = &self.stdin_lines {
            let _ = sender.send(json + "\n");
        }
    }

    /// The time until the timeout, if there is one.
    pub(super) fn remaining_time(&self) -> Option<Duration> {
        Some(self.timeout?.saturating_sub(self.start_time.elapsed()))
    }

    /// Waits for the next message. `is_handshake` means that the agent has not yet responded to any
    /// request.
    ///
    /// Fails if `caller` cancels, the timeout expires, the agent exits, or it prints too much other
    /// text.
    pub(super) fn receive(
        &mut self,
        caller: &impl Caller,
        is_handshake: bool,
    ) -> Result<IncomingMessage> {
        let mut invalid_output = InvalidOutput::default();
        let mut has_exited = false;
        loop {
            ensure!(!caller.is_disconnected(), "the call was cancelled");
            self.check_limits(&invalid_output, is_handshake)?;

            match self.stdout_lines.recv_timeout(POLL_INTERVAL) {
                Ok(line) => match IncomingMessage::parse(&line) {
                    Some(message) => return Ok(message),
                    None => invalid_output.add_line(&line),
                },
                // A child of the agent can keep stdout open after the agent has exited.
                Err(RecvTimeoutError::Timeout) if !has_exited => {
                    has_exited = self.process.wait_with_timeout(Duration::ZERO).is_some();
                }
                Err(_) => bail!("{}{}", self.describe_exit(), invalid_output.format_suffix()),
            }
        }
    }

    /// Fails if the timeout has expired, or if `invalid_output` shows that no message will come.
    fn check_limits(&self, invalid_output: &InvalidOutput, is_handshake: bool) -> Result<()> {
        let elapsed = self.start_time.elapsed();
        if let Some(timeout) = self.timeout
            && elapsed >= timeout
        {
            bail!(
                "timed out after {} ms{}",
                timeout.as_millis(),
                invalid_output.format_suffix()
            );
        }

        let line_count = invalid_output.line_count;
        let has_failed_handshake = is_handshake && line_count > 0 && elapsed > HANDSHAKE_TIMEOUT;
        if has_failed_handshake || line_count > MAX_INVALID_LINES {
            bail!("sent no response{}", invalid_output.format_suffix());
        }
        Ok(())
    }

    /// Describes how the agent ended before it responded, with the end of its stderr.
    fn describe_exit(&mut self) -> String {
        let mut description = match self.process.wait_with_timeout(EXIT_TIMEOUT) {
            Some(status) => format!("exited ({status}) before it responded"),
            None => "closed its stdout before it responded".to_owned(),
        };

        // The reader thread may still be receiving the last lines.
        thread::sleep(POLL_INTERVAL);
        if let Ok(tail) = self.stderr_tail.lock() {
            let stderr = decode_for_display(&tail);
            if !stderr.is_empty() {
                description += &format!(": {stderr}");
            }
        }
        description
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // In ACP, closing stdin asks the agent to exit.
        self.stdin_lines = None;
        self.process.wait_with_timeout(EXIT_TIMEOUT);
        self.process.terminate();
    }
}

/// The non-blank lines on the agent's stdout that were not JSON-RPC messages.
#[derive(Default)]
struct InvalidOutput {
    line_count: usize,
    last_line: String,
}

impl InvalidOutput {
    fn add_line(&mut self, line: &[u8]) {
        if !line.trim_ascii().is_empty() {
            self.line_count += 1;
            self.last_line = decode_for_display(line);
        }
    }

    /// Returns a clause that quotes the last line, to append to an error message. It is empty if
    /// there was no line.
    fn format_suffix(&self) -> String {
        if self.line_count == 0 {
            return String::new();
        }
        format!("; its output is not ACP: {}", self.last_line)
    }
}

/// Decodes the agent's `output` for an error message, trimmed, masked and truncated.
fn decode_for_display(output: &[u8]) -> String {
    mask_and_truncate(String::from_utf8_lossy(output).trim())
}

/// Returns a channel whose lines a thread writes to `stdin`. Dropping the sender closes `stdin`.
fn spawn_stdin_writer(mut stdin: ChildStdin) -> Sender<String> {
    let (sender, receiver) = mpsc::channel::<String>();
    thread::spawn(move || {
        for line in receiver {
            if stdin.write_all(line.as_bytes()).is_err() {
                break;
            }
        }
    });
    sender
}

/// Returns a channel that a thread fills with the lines of `stdout`.
fn spawn_stdout_reader(stdout: ChildStdout) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_LINES);
    thread::spawn(move || {
        for line in read_lines(stdout) {
            if sender.send(line).is_err() {
                break;
            }
        }
    });
    receiver
}

/// Returns a buffer in which a thread keeps the last lines of `stderr`.
fn spawn_stderr_reader(stderr: ChildStderr) -> Arc<Mutex<Vec<u8>>> {
    let tail = Arc::new(Mutex::new(Vec::new()));
    let shared_tail = Arc::clone(&tail);
    thread::spawn(move || {
        for line in read_lines(stderr) {
            if let Ok(mut tail) = shared_tail.lock() {
                append_to_tail(&mut tail, &line);
            }
        }
    });
    tail
}

/// Yields each line of `stream` with its line ending, until the end or an error. A line longer than
/// [`MAX_FILE_BYTES`] is split.
fn read_lines(stream: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut reader = BufReader::new(stream);
    iter::from_fn(move || {
        let mut line = Vec::new();
        let mut limited_reader = reader.by_ref().take(MAX_FILE_BYTES);
        let byte_count = limited_reader.read_until(b'\n', &mut line).ok()?;
        (byte_count > 0).then_some(line)
    })
}

/// Appends `line` to `tail`, after removing the oldest lines beyond [`MAX_STDERR_TAIL_BYTES`].
///
/// Only whole lines are removed, so that no secret is separated from the name by which it is
/// masked.
fn append_to_tail(tail: &mut Vec<u8>, line: &[u8]) {
    while !tail.is_empty() && tail.len() + line.len() > MAX_STDERR_TAIL_BYTES {
        let newline_index = tail.iter().position(|byte| *byte == b'\n');
        tail.drain(..newline_index.map_or(tail.len(), |index| index + 1));
    }
    tail.extend_from_slice(line);
}
