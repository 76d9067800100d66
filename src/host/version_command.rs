//! Runs `opencode --version`, which is the only way to identify a shim or a wrapper script, and
//! caches the result.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use tracing::debug;

use super::Version;
use crate::env::{Env, canonicalize};
use crate::text::hash_bytes;

/// The file in the state directory that holds the program's fingerprint and its version.
const CACHE_FILE_NAME: &str = "host-version";
/// An upgrade does not change a shim, so a cached version expires.
const CACHE_LIFETIME: Duration = Duration::from_mins(10);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 4096;

/// When version detection runs an `opencode` program that it cannot identify from its files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum DetectionMode {
    /// Never. A cached version of any age is used.
    #[default]
    InspectOnly,
    /// If no version is cached, or the cached one has expired.
    AllowExecution,
    /// Always.
    IgnoreCache,
}

/// Returns the version that `program --version` prints. If `mode` prevents running it, or it fails,
/// returns the cached version. A failure is never cached.
pub(super) fn query_version(env: &Env, program: &Path, mode: DetectionMode) -> Option<Version> {
    let fingerprint = compute_fingerprint(program)?;
    let cache_path = env.state_dir().join(CACHE_FILE_NAME);
    let cached_version = read_cached_version(&cache_path, &fingerprint);
    let should_run = match mode {
        DetectionMode::InspectOnly => false,
        DetectionMode::AllowExecution => cached_version.is_none() || !is_fresh(&cache_path),
        DetectionMode::IgnoreCache => true,
    };
    if !should_run {
        return cached_version;
    }
    let Some(version) = run_version_command(program) else {
        return cached_version;
    };

    let content = format!("{fingerprint} {}\n", version.to_exact_string());
    let write_result = env
        .create_state_dir()
        .and_then(|_| fs::write(cache_path, content));
    if let Err(error) = write_result {
        // The only consequence is that the next command runs the program again.
        debug!(%error, "cannot cache the OpenCode version");
    }
    Some(version)
}

/// Returns the version in the file at `cache_path`, if it was recorded for `fingerprint`.
fn read_cached_version(cache_path: &Path, fingerprint: &str) -> Option<Version> {
    let content = fs::read_to_string(cache_path).ok()?;
    Version::parse(content.strip_prefix(fingerprint)?.trim())
}

/// Whether the file at `cache_path` was written within [`CACHE_LIFETIME`].
fn is_fresh(cache_path: &Path) -> bool {
    let modified = cache_path
        .metadata()
        .and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < CACHE_LIFETIME))
}

/// Returns a hash of the canonical path, size and modification time of `program`.
fn compute_fingerprint(program: &Path) -> Option<String> {
    let metadata = program.metadata().ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    let path = canonicalize(program).ok()?;
    let identity = format!("{path:?} {} {modified:?}", metadata.len());
    Some(hash_bytes(identity.as_bytes()))
}

/// Runs `program --version` and parses its output. Returns `None` if it fails or times out.
fn run_version_command(program: &Path) -> Option<Version> {
    debug!(program = %program.display(), "running with --version");
    let mut child = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;

    let stdout = child.stdout.take()?.take(MAX_OUTPUT_BYTES);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(io::read_to_string(stdout)));
    let output = receiver.recv_timeout(COMMAND_TIMEOUT);
    let _ = child.kill().and_then(|()| child.wait());

    // A wrapper can print its own messages first.
    output
        .ok()?
        .ok()?
        .lines()
        .rev()
        .find_map(parse_version_line)
}

/// Parses a `line` of output: `BUILD` on v1, and `opencode vBUILD` on v2.
fn parse_version_line(line: &str) -> Option<Version> {
    let line = line.trim();
    match line.strip_prefix("opencode v") {
        Some(build) => Some(Version::V2.with_build(build.split(' ').next()?)),
        None => Version::from_build(line.strip_prefix("opencode ").unwrap_or(line)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_line_form_decides_major_version_of_preview_build() {
        for (line, expected) in [
            ("1.19.5\r", Some("1.19.5")),
            ("opencode 1.19.5", Some("1.19.5")),
            ("opencode v2.8.1", Some("2.8.1")),
            ("0.0.0-dev-202601011200", Some("v1")),
            ("opencode v0.0.0-beta-19000", Some("v2")),
            ("2.9.0-rc.1", Some("v2")),
            ("error: requires Node.js 26.1.0", None),
        ] {
            let actual = parse_version_line(line).map(Version::to_exact_string);
            assert_eq!(actual.as_deref(), expected, "{line}");
        }
    }
}
