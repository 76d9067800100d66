//! Clones one revision of a Git repository, without running a hook, a filter or a submodule.

use std::fs;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::thread;

use itertools::Itertools;
use tracing::debug;

use super::git_url::strip_credentials;
use crate::error::{Context, Result, ensure};
use crate::{git, redact};

/// Overrides the repository's own attributes, so that no filter runs and each file has the bytes
/// that were committed.
const GIT_ATTRIBUTES: &str = "* -filter -text -ident -working-tree-encoding\n";
const GIT_SETTINGS: [&str; 3] = [
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// Parts of the errors of a shallow fetch that a full clone avoids: a SHA-256 repository, and a
/// server without shallow capabilities.
const FULL_CLONE_ERRORS: [&str; 3] = ["mismatched algorithms", "object format", "shallow"];
/// The length of the shortest abbreviated commit ID that Git accepts.
const MIN_COMMIT_ID_LENGTH: usize = 4;
/// How many of the last lines of Git's stderr an error includes.
const MAX_ERROR_LINE_COUNT: usize = 8;
/// The start of a submodule's line in the output of `git ls-files --stage`.
const SUBMODULE_MODE: &str = "160000 ";

/// A local Git repository, and the remote that it fetches from.
pub(super) struct Repository<'a> {
    pub(super) directory: &'a Path,
    pub(super) remote_url: &'a str,
}

impl Repository<'_> {
    /// Creates the repository, checks out `revision` of the remote, and returns its commit ID.
    pub(super) fn clone_revision(&self, revision: &str) -> Result<String> {
        fs::create_dir(self.directory)?;
        self.run_git(&["init", "--quiet", "--template="])?;
        let fetch_arguments = ["fetch", "--depth=1", "--no-recurse-submodules", "--no-tags"];
        let local_revisions = match self.transfer_objects(&fetch_arguments, revision) {
            Ok(()) => vec!["FETCH_HEAD".to_owned()],
            Err(error) if needs_full_clone(revision, &error.message) => {
                fs::remove_dir_all(self.directory.join(".git"))?;
                let arguments = ["clone", "--no-checkout", "--template=", "--origin=origin"];
                self.transfer_objects(&arguments, ".")?;
                vec![revision.to_owned(), format!("origin/{revision}")]
            }
            Err(error) => return Err(error),
        };

        let commit = local_revisions
            .iter()
            .find_map(|name| {
                let peeled_name = format!("{name}^{{commit}}");
                self.run_git(&["rev-parse", "--quiet", "--verify", &peeled_name])
                    .ok()
            })
            .with_context(|| format!("it has no commit `{revision}`"))?;
        fs::create_dir_all(self.directory.join(".git/info"))?;
        fs::write(self.directory.join(".git/info/attributes"), GIT_ATTRIBUTES)?;
        self.run_git(&[
            "checkout",
            "--quiet",
            "--force",
            "--no-recurse-submodules",
            "--detach",
            &commit,
        ])?;
        Ok(commit)
    }

    /// Returns the relative path of each submodule of the checked-out commit.
    pub(super) fn list_submodules(&self) -> Result<Vec<String>> {
        let index = self.run_git(&["ls-files", "--stage", "-z"])?;
        Ok(index
            .split('\0')
            .filter(|entry| entry.starts_with(SUBMODULE_MODE))
            .filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned()))
            .collect())
    }

    /// Runs `git ARGUMENTS -- URL OPERAND`, which shows its progress on a terminal.
    fn transfer_objects(&self, arguments: &[&str], operand: &str) -> Result<()> {
        let verbosity = if io::stderr().is_terminal() {
            "--progress"
        } else {
            "--quiet"
        };
        self.run_git(&[arguments, &[verbosity, "--", self.remote_url, operand]].concat())?;
        Ok(())
    }

    /// Runs Git and returns its trimmed stdout. The error is Git's message, without credentials.
    fn run_git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = git::build_command(self.directory);
        for setting in GIT_SETTINGS {
            command.args(["-c", setting]);
        }
        // `LANGUAGE` selects the untranslated messages that `FULL_CLONE_ERRORS` has.
        command
            .args(arguments)
            .env("LANGUAGE", "en")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // Without a terminal nobody answers a prompt. SSH would open `/dev/tty` for its own.
        if !io::stderr().is_terminal() {
            command
                .env("GIT_TERMINAL_PROMPT", "0")
                .env("SSH_ASKPASS", "false")
                .env("SSH_ASKPASS_REQUIRE", "force");
        }

        let mut child = command
            .spawn()
            .context("cannot run git; is it installed?")?;
        let stderr_pipe = child.stderr.take().context("git has no stderr")?;
        let shows_progress = arguments.contains(&"--progress");
        let stderr_reader = thread::spawn(move || read_stderr(stderr_pipe, shows_progress));
        let output = child.wait_with_output()?;
        debug!(subcommand = arguments.first(), status = %output.status, "ran git");

        let stderr = stderr_reader.join().unwrap_or_default();
        let stderr = stderr.replace(self.remote_url, &strip_credentials(self.remote_url));
        ensure!(
            output.status.success(),
            "{}",
            redact::mask_secrets(&summarize_stderr(&stderr))
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// Reads `pipe` to its end. With `shows_progress`, also copies it to this process's stderr.
fn read_stderr(mut pipe: impl Read, shows_progress: bool) -> String {
    let mut bytes = Vec::new();
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = pipe.read(&mut buffer) {
        bytes.extend_from_slice(&buffer[..length]);
        if shows_progress {
            let _ = io::stderr().write_all(&buffer[..length]);
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Joins the lines of `stderr` up to Git's first `fatal:` line. SSH and the server state the cause
/// before that line, and generic advice follows it.
fn summarize_stderr(stderr: &str) -> String {
    let lines: Vec<_> = stderr
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.contains('\r') && !line.starts_with("hint:"))
        .take_while_inclusive(|line| !line.starts_with("fatal: "))
        .map(|line| line.trim_start_matches("fatal: ").trim_end_matches('.'))
        .collect();
    if lines.is_empty() {
        return "git failed".to_owned();
    }
    lines[lines.len().saturating_sub(MAX_ERROR_LINE_COUNT)..].join("; ")
}

/// Whether a full clone can succeed where the shallow fetch of `revision` failed with
/// `error_message`. No server serves a commit by an abbreviated ID, and some not by its full ID.
fn needs_full_clone(revision: &str, error_message: &str) -> bool {
    let is_commit_id = revision.len() >= MIN_COMMIT_ID_LENGTH
        && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_commit_id
        || FULL_CLONE_ERRORS
            .iter()
            .any(|text| error_message.contains(text))
}
