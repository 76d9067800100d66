//! The audit log, which has one line of JSON for each verdict.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::env::Env;
use crate::error::{Context, Result};
use crate::redact;

/// The size at which the log is rotated to `audit.jsonl.1`, replacing the previous one.
const MAX_LOG_BYTES: u64 = 1 << 20;
const ROTATED_EXTENSION: &str = "jsonl.1";
const MAX_TEXT_BYTES: usize = 2000;

pub(super) fn get_log_path(env: &Env) -> PathBuf {
    env.state_dir().join("audit.jsonl")
}

/// Returns the current time in seconds since the Unix epoch.
pub(crate) fn get_unix_time() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_secs())
}

/// One verdict to record.
pub(crate) struct AuditEntry<'a> {
    pub(crate) session: &'a str,
    pub(crate) agent: &'a str,
    pub(crate) tool: &'a str,
    /// The command, path, URL or model that the verdict is about.
    pub(crate) subject: &'a str,
    pub(crate) verdict: &'a str,
    pub(crate) reason: &'a str,
}

/// The stored form of an [`AuditEntry`].
#[derive(Deserialize, Serialize)]
pub(crate) struct LogLine {
    /// In seconds since the Unix epoch.
    pub(crate) time: u64,
    directory: String,
    session: String,
    pub(crate) agent: String,
    pub(crate) tool: String,
    pub(crate) subject: String,
    pub(crate) verdict: String,
    pub(crate) reason: String,
}

impl AuditEntry<'_> {
    /// Appends the entry to the log. A write error is ignored, so that it cannot change a verdict.
    pub(crate) fn record(&self, env: &Env) {
        let line = LogLine {
            time: get_unix_time(),
            directory: env.cwd.to_string_lossy().into_owned(),
            session: mask_and_truncate(self.session),
            agent: mask_and_truncate(self.agent),
            tool: mask_and_truncate(self.tool),
            subject: mask_and_truncate(self.subject),
            verdict: self.verdict.to_owned(),
            reason: mask_and_truncate(self.reason),
        };
        debug!(
            tool = line.tool,
            verdict = line.verdict,
            "recording a verdict"
        );
        if let Err(error) = append_line(env, &line) {
            debug!(%error, "cannot write the audit log");
        }
    }
}

/// Masks the secrets in `text`, and truncates it to [`MAX_TEXT_BYTES`].
///
/// Masking comes first, because a truncated secret may not be recognized.
pub(crate) fn mask_and_truncate(text: &str) -> String {
    let masked = redact::mask_secrets(text);
    if masked.len() <= MAX_TEXT_BYTES {
        return masked.into_owned();
    }
    format!("{}…", &masked[..masked.floor_char_boundary(MAX_TEXT_BYTES)])
}

/// Appends `line` in a single write, after rotating a full log. Only the user can read the log.
fn append_line(env: &Env, line: &LogLine) -> io::Result<()> {
    env.create_state_dir()?;
    let path = get_log_path(env);
    if path.metadata().is_ok_and(|log| log.len() >= MAX_LOG_BYTES) {
        // A concurrent hook process may have rotated it already.
        let _ = fs::rename(&path, path.with_extension(ROTATED_EXTENSION));
    }

    let mut options = OpenOptions::new();
    options.create(true).append(true);
    #[cfg(unix)]
    options.mode(0o600);
    let text = serde_json::to_string(line)? + "\n";
    options.open(path)?.write_all(text.as_bytes())
}

/// Returns the entries of the rotated log and the current one, oldest first. A line that an
/// interrupted write left incomplete is skipped.
pub(crate) fn read_log(env: &Env) -> Result<Vec<LogLine>> {
    let path = get_log_path(env);
    let mut entries = Vec::new();
    for path in [path.with_extension(ROTATED_EXTENSION), path] {
        if !path.exists() {
            continue;
        }
        let bytes =
            fs::read(&path).with_context(|| format!("cannot read {}", env.display_path(&path)))?;
        let lines = bytes.split(|byte| *byte == b'\n');
        entries.extend(lines.filter_map(|line| serde_json::from_slice::<LogLine>(line).ok()));
    }
    Ok(entries)
}
