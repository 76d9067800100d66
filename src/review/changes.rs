//! Selects the changes to review, and gets their diff from Git.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use itertools::Itertools;

use crate::error::{Context, Error, Result, bail, ensure};
use crate::git;
use crate::process::read_output_file;

const MAX_DIFF_BYTES: usize = 16 << 20;
/// The flags that make a diff independent of the user's Git config, and run no program from it.
const DIFF_FLAGS: &[&str] = &[
    "--patch",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--find-renames",
    "--submodule=short",
    "--ignore-submodules=none",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--unified=8",
];

#[derive(Debug)]
pub(crate) enum ChangeSet {
    Staged,
    /// The commits that these arguments of `git rev-list` select.
    Commits(Vec<String>),
}

impl ChangeSet {
    /// Parses `A..B` or `A...B`, both of which select the commits of `B` that `A` lacks.
    pub(crate) fn from_range(range: &str) -> Result<Self> {
        ensure!(
            !range.starts_with('-'),
            "the range `{range}` starts with a hyphen"
        );
        if !range.contains("..") {
            return Err(Error::fatal(format!("`{range}` is not a range")).with_hint(
                "write BASE..TIP, such as `main..HEAD`, or `HEAD~..HEAD` for one commit",
            ));
        }
        Ok(Self::Commits(vec![range.replacen("...", "..", 1)]))
    }

    /// Returns the commits that a push adds to each ref and that no remote has. `input` is what Git
    /// gives to a `pre-push` hook.
    pub(crate) fn from_push(directory: &Path, input: &str) -> Result<Vec<Self>> {
        let mut published_ids = Vec::new();
        let mut pushed_ids = Vec::new();
        for line in input.lines() {
            // The name of the local ref is as the user typed it, and can contain spaces.
            let Some((remote_id, _, local_id)) = line.rsplit(' ').next_tuple() else {
                bail!("`{line}` is not a line of Git's input to a pre-push hook");
            };
            if has_object(directory, remote_id) {
                published_ids.push(remote_id.to_owned());
            }
            if local_id.contains(|digit| digit != '0') {
                ensure!(
                    has_object(directory, local_id),
                    "`{local_id}` is not a Git object"
                );
                pushed_ids.push(local_id.to_owned());
            }
        }

        let mut change_sets = Vec::new();
        for id in pushed_ids {
            let selection = [id.clone(), "--not".to_owned(), "--remotes".to_owned()];
            change_sets.push(Self::Commits([&selection[..], &published_ids].concat()));
            // A later ref of the same push need not have these commits reviewed again.
            published_ids.push(id);
        }
        Ok(change_sets)
    }

    /// Returns the diff. Commits give their combined diff if they have one base, and else one each.
    pub(crate) fn read_diff(&self, directory: &Path) -> Result<String> {
        let Self::Commits(selection) = self else {
            return run_diff_command(directory, &["diff", "--cached"]);
        };
        let selection: Vec<_> = selection.iter().map(String::as_str).collect();
        let arguments = [
            &["rev-list", "--topo-order", "--boundary", "--parents"],
            &selection[..],
            &["--"],
        ]
        .concat();
        let listing = git::query_repository(directory, &arguments)?;
        let (bases, commits): (Vec<_>, Vec<_>) =
            listing.lines().partition(|line| line.starts_with('-'));
        let has_root_commit = commits.iter().any(|line| !line.contains(' '));
        match (&bases[..], commits.first()) {
            (_, None) => Ok(String::new()),
            ([base], Some(tip)) if !has_root_commit => run_diff_command(
                directory,
                &["diff", get_commit_id(base), get_commit_id(tip)],
            ),
            _ => {
                let flags = [
                    "log",
                    "--reverse",
                    "--root",
                    "--cc",
                    "--no-show-signature",
                    "--format=commit %h",
                ];
                run_diff_command(directory, &[&flags[..], &selection].concat())
            }
        }
    }
}

/// Returns the first ID in a `line` that `git rev-list --boundary --parents` printed.
fn get_commit_id(line: &str) -> &str {
    line.trim_start_matches('-')
        .split(' ')
        .next()
        .unwrap_or_default()
}

fn has_object(directory: &Path, id: &str) -> bool {
    id.chars().all(|digit| digit.is_ascii_hexdigit())
        && git::query_repository(directory, &["cat-file", "-e", id]).is_ok()
}

/// Runs `git` with `arguments` and [`DIFF_FLAGS`]. Stops it once the output exceeds the limit.
fn run_diff_command(directory: &Path, arguments: &[&str]) -> Result<String> {
    let mut stderr = tempfile::tempfile()?;
    let mut child = git::build_user_command(directory)
        .args(arguments)
        .args(DIFF_FLAGS)
        .arg("--")
        .stdout(Stdio::piped())
        .stderr(stderr.try_clone()?)
        .spawn()
        .context("cannot run git")?;
    let mut bytes = Vec::new();
    let stdout = child.stdout.take().context("cannot read Git's output")?;
    // Closing the pipe ends a `git` that has more to write.
    stdout
        .take(MAX_DIFF_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    let status = child.wait()?;

    if bytes.len() > MAX_DIFF_BYTES {
        return Err(Error::fatal(format!(
            "the diff is larger than {} MiB",
            MAX_DIFF_BYTES >> 20
        ))
        .with_hint(
            "review fewer changes at once, or mark generated files `-diff` in .gitattributes",
        ));
    }
    if !status.success() {
        return Err(git::convert_failure(read_output_file(&mut stderr)?.as_bytes()).into());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
