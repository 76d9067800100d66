//! Queries about Git repositories. Git is run only if the file system cannot answer the query.

mod file;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) use file::{GitError, IgnoreStatus, RepositoryFile};

/// The variables of `git rev-parse --local-env-vars` through which a calling Git hook selects its
/// own repository.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_REPLACE_REF_BASE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_PREFIX",
];

/// Returns the nearest of `directory` and its ancestors that has a `.git` entry.
pub(crate) fn find_root(directory: &Path) -> Option<&Path> {
    directory
        .ancestors()
        .find(|ancestor| ancestor.join(".git").symlink_metadata().is_ok())
}

/// Builds a `git` command for the repository of `directory`, with hooks and fsmonitor disabled.
pub(crate) fn build_command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory)
        .args(["-c", "core.fsmonitor=false"])
        .args(["-c", "core.hooksPath=/dev/null"])
        .stdin(Stdio::null());
    remove_repository_variables(&mut git);
    git
}

/// Keeps `command` from using the repository and the index of a Git hook that started omos.
pub(crate) fn remove_repository_variables(command: &mut Command) {
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
}

/// Builds a `git` command that sees the repository of `directory` as the user's own Git does: with
/// its hooks path, and with the temporary index of a commit in progress.
pub(crate) fn build_user_command(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(directory)
        .args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
        .stdin(Stdio::null());
    git
}

/// Runs `git` with `arguments` in `directory`, and returns its output without the last line ending.
/// The error has Git's message.
pub(crate) fn query_repository(directory: &Path, arguments: &[&str]) -> io::Result<String> {
    let output = build_user_command(directory)
        .args(arguments)
        .output()
        .map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    if !output.status.success() {
        return Err(convert_failure(&output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout)
        .trim_end_matches('\n')
        .to_owned())
}

/// Returns an error with the first line of `stderr`, which a failed `git` command printed.
pub(crate) fn convert_failure(stderr: &[u8]) -> io::Error {
    let text = String::from_utf8_lossy(stderr);
    let line = text.lines().next().unwrap_or("it gave no reason");
    io::Error::other(format!(
        "git failed: {}",
        line.trim_start_matches("fatal: ")
    ))
}

/// Returns the Git directory that all worktrees of the repository of `directory` share.
pub(crate) fn find_common_directory(directory: &Path) -> io::Result<PathBuf> {
    query_repository(
        directory,
        &["rev-parse", "--path-format=absolute", "--git-common-dir"],
    )
    .map(PathBuf::from)
}

/// Returns whether Git tracks `path`. Returns `true` if Git fails, which is the safe assumption.
pub(crate) fn is_tracked(path: &Path) -> bool {
    RepositoryFile::locate_in_work_tree(path).is_some_and(|file| file.is_tracked().unwrap_or(true))
}

/// Builds the ignore pattern that matches only `relative_path`, anchored at the repository root.
fn build_ignore_pattern(relative_path: &Path) -> String {
    let mut pattern = String::new();
    for component in relative_path {
        pattern.push('/');
        for character in component.to_string_lossy().chars() {
            match character {
                '*' | '?' | '[' | '\\' | ' ' => pattern.extend(['\\', character]),
                // An ignore file has no escape for a newline.
                '\n' => pattern.push('?'),
                _ => pattern.push(character),
            }
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignore_pattern_escapes_special_characters() {
        assert_eq!(
            build_ignore_pattern(Path::new("a b/[c]*\n")),
            r"/a\ b/\[c]\*?"
        );
    }
}
