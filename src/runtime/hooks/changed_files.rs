//! Lists the files that changed while a subagent ran, according to Git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::UNIX_EPOCH;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::git;
use crate::text::escape_control_chars;

const MAX_LISTED_FILES: usize = 50;
/// The length of the status and the space before each path in `git status --porcelain`.
const STATUS_LENGTH: usize = 3;

/// The state of a work tree. The bridge stores it while the subagent runs.
#[derive(Deserialize, Serialize)]
pub(in crate::runtime) struct Snapshot {
    /// `None` before the first commit.
    commit: Option<String>,
    /// The size and modification time of each file that differs from that commit, by its path in
    /// the repository.
    files: BTreeMap<String, Option<String>>,
}

/// Returns `None` outside a Git repository.
pub(super) fn take_snapshot(env: &Env) -> Option<Snapshot> {
    let root = git::find_root(&env.cwd)?;
    let status = [
        "status",
        "--porcelain",
        "-z",
        "--untracked-files=all",
        "--no-renames",
    ];
    let mut files = BTreeMap::new();
    for entry in list_git_output(root, &status)? {
        let path = entry.get(STATUS_LENGTH..)?;
        files.insert(path.to_owned(), read_fingerprint(&root.join(path)));
    }
    let commit = list_git_output(root, &["rev-parse", "--verify", "HEAD"]);
    let commit = commit.and_then(|lines| Some(lines.first()?.trim().to_owned()));
    Some(Snapshot { commit, files })
}

/// Describes the files that differ from `before`, including those that were committed since.
pub(super) fn describe_changes(env: &Env, before: &Snapshot) -> Option<String> {
    let root = git::find_root(&env.cwd)?;
    let after = take_snapshot(env)?;
    let mut paths: BTreeSet<_> = before
        .files
        .keys()
        .chain(after.files.keys())
        .cloned()
        .collect();
    if let Some(new_commit) = after
        .commit
        .as_ref()
        .filter(|_| after.commit != before.commit)
    {
        let arguments = match &before.commit {
            Some(old) => vec![
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--end-of-options",
                old,
                new_commit,
            ],
            None => vec!["ls-tree", "-r", "-z", "--name-only", new_commit],
        };
        paths.extend(list_git_output(root, &arguments)?);
    }
    paths.retain(|path| before.files.get(path) != Some(&read_fingerprint(&root.join(path))));

    if paths.is_empty() {
        return Some("omos: Git shows no change to any file during this task.".to_owned());
    }
    let listed_paths = paths.iter().take(MAX_LISTED_FILES);
    let mut list = listed_paths
        .map(|path| escape_control_chars(path))
        .join("\n- ");
    if paths.len() > MAX_LISTED_FILES {
        list += &format!("\n- and {} more", paths.len() - MAX_LISTED_FILES);
    }
    Some(format!(
        "omos: Git shows that these files changed during this task, by it or by anything that ran \
         beside it:\n- {list}"
    ))
}

/// Returns `None` if the file does not exist.
fn read_fingerprint(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    let time = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{} {}", metadata.len(), time.as_nanos()))
}

/// Runs Git with `arguments` in `root`, and splits its output at NUL. Returns `None` if it fails.
fn list_git_output(root: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    let mut command = git::build_command(root);
    let output = command
        .arg("--no-optional-locks")
        .args(arguments)
        .output()
        .ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let entries = text.split_terminator('\0').map(str::to_owned);
    output.status.success().then(|| entries.collect())
}
