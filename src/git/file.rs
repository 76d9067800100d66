//! What Git does with one file: whether it tracks it, ignores it or would stage it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use itertools::Itertools;
use memchr::memmem;

use super::{build_command, build_ignore_pattern, find_root};
use crate::env::{Env, canonicalize};

/// The directories, relative to the home directory, whose children may be a Git directory that has
/// the home directory as its working tree: a plain bare repository, yadm's and vcsh's.
const HOME_REPOSITORY_PARENTS: [&str; 3] = ["", ".local/share/yadm", ".config/vcsh/repo.d"];
/// The headers of the index formats that store each path whole.
const PLAIN_INDEX_HEADERS: [&[u8]; 2] = [b"DIRC\0\0\0\x02", b"DIRC\0\0\0\x03"];

/// Git could not be started, or it failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot run git: {0}")]
pub(crate) struct GitError(String);

/// The effect of the ignore rules on a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IgnoreStatus {
    Ignored,
    /// No rule matches, so a line in `info/exclude` would ignore the file.
    Unmatched,
    /// A negated rule in a `.gitignore` matches, which overrides `info/exclude`.
    Reincluded,
}

/// A path inside a working tree. The file need not exist.
#[derive(Debug)]
pub(crate) struct RepositoryFile {
    pub(crate) work_tree: PathBuf,
    pub(crate) relative_path: PathBuf,
    git_directory: PathBuf,
}

impl RepositoryFile {
    /// Finds the repository that contains `path`, after resolving the symlinks among its ancestors.
    pub(crate) fn locate(env: &Env, path: &Path) -> Option<Self> {
        Self::locate_in_work_tree(path).or_else(|| Self::locate_in_home(env, path))
    }

    /// Like [`Self::locate`], but finds only a working tree that has a `.git` entry.
    pub(crate) fn locate_in_work_tree(path: &Path) -> Option<Self> {
        let path = resolve_ancestors(path)?;
        let work_tree = find_root(path.parent()?)?;
        Some(Self {
            relative_path: path.strip_prefix(work_tree).ok()?.to_owned(),
            git_directory: find_git_directory(work_tree),
            work_tree: work_tree.to_owned(),
        })
    }

    fn locate_in_home(env: &Env, path: &Path) -> Option<Self> {
        let path = resolve_ancestors(path)?;
        let home = canonicalize(&env.home).ok()?;
        let relative_path = path.strip_prefix(&home).ok()?;
        // Of several repositories, the one that may track the file is the relevant one.
        list_home_repositories(&home)
            .into_iter()
            .map(|git_directory| Self {
                work_tree: home.clone(),
                relative_path: relative_path.to_owned(),
                git_directory,
            })
            .min_by_key(|file| !file.may_be_tracked())
    }

    /// Whether the index has this file. Git is run only if the index file may name it.
    pub(crate) fn is_tracked(&self) -> Result<bool, GitError> {
        if !self.may_be_tracked() {
            return Ok(false);
        }
        let output = self.run_git(&["--literal-pathspecs", "ls-files"], None)?;
        Ok(!output.stdout.is_empty())
    }

    /// Whether `git add -A` would stage a change to this file.
    pub(crate) fn is_stageable(&self) -> Result<bool, GitError> {
        Ok(self.is_tracked()? || self.query_ignore_status()? != IgnoreStatus::Ignored)
    }

    /// Asks Git which ignore rule applies to this file, whether or not it is tracked.
    pub(crate) fn query_ignore_status(&self) -> Result<IgnoreStatus, GitError> {
        // Git does not treat a directory without `objects` as a repository, so it has no rules yet.
        let common_directory = self.find_common_directory();
        if common_directory.is_dir() && !common_directory.join("objects").exists() {
            return Ok(IgnoreStatus::Unmatched);
        }
        // Status 1 means that no rule matches.
        let output = self.run_git(&["check-ignore", "--no-index", "--verbose"], Some(1))?;
        // The format is `SOURCE:LINE:PATTERN<TAB>PATH`.
        let stdout = String::from_utf8_lossy(&output.stdout);
        let Some((rule, _)) = stdout.rsplit_once('\t') else {
            return Ok(IgnoreStatus::Unmatched);
        };
        match rule.split_once(":!") {
            None => Ok(IgnoreStatus::Ignored),
            Some((source, _)) if source.contains(".gitignore") => Ok(IgnoreStatus::Reincluded),
            Some(_) => Ok(IgnoreStatus::Unmatched),
        }
    }

    /// Whether a line in `info/exclude` keeps this file out of the next commit. Git is run only if
    /// the file may be tracked, or if a `.gitignore` above it has a negated rule.
    pub(crate) fn is_excludable(&self) -> Result<bool, GitError> {
        if self.is_tracked()? {
            return Ok(false);
        }
        let has_negation = self.relative_path.ancestors().skip(1).any(|directory| {
            let ignore_file = self.work_tree.join(directory).join(".gitignore");
            fs::read(ignore_file).is_ok_and(|bytes| bytes.contains(&b'!'))
        });
        Ok(!has_negation || self.query_ignore_status()? != IgnoreStatus::Reincluded)
    }

    /// Returns the patches of the recent commits, on any branch, that changed this file.
    pub(crate) fn read_recent_patches(&self) -> Result<String, GitError> {
        let arguments = [
            "--literal-pathspecs",
            "log",
            "--all",
            "--full-history",
            "--max-count=50",
            "--since=180.days",
            "--format=",
            "--unified=0",
            "--diff-merges=first-parent",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--no-show-signature",
        ];
        let output = self.run_git(&arguments, None)?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Returns the line of an ignore file at the root that matches only this file.
    pub(crate) fn to_ignore_pattern(&self) -> String {
        build_ignore_pattern(&self.relative_path)
    }

    /// Returns the path of `info/exclude`, which all worktrees of a repository share.
    pub(crate) fn get_exclude_path(&self) -> PathBuf {
        self.find_common_directory().join("info").join("exclude")
    }

    /// Returns the path that this file has in each of the repository's other worktrees.
    pub(crate) fn list_worktree_counterparts(&self) -> Vec<PathBuf> {
        let common_directory = self.find_common_directory();
        let linked_entries = fs::read_dir(common_directory.join("worktrees"))
            .into_iter()
            .flatten()
            .filter_map(|entry| read_path_file(&entry.ok()?.path().join("gitdir"), ""));
        linked_entries
            .chain([common_directory])
            .filter(|git_entry| git_entry.ends_with(".git"))
            .filter_map(|git_entry| Some(git_entry.parent()?.to_owned()))
            .filter(|work_tree| *work_tree != self.work_tree)
            .map(|work_tree| work_tree.join(&self.relative_path))
            .collect()
    }

    /// Returns the repository's main working tree, if this file is in a linked one.
    pub(crate) fn find_main_work_tree(&self) -> Option<PathBuf> {
        let common_directory = self.find_common_directory();
        let work_tree = common_directory.parent()?;
        let is_linked = common_directory != self.git_directory;
        (is_linked && common_directory.ends_with(".git")).then(|| work_tree.to_owned())
    }

    fn find_common_directory(&self) -> PathBuf {
        read_path_file(&self.git_directory.join("commondir"), "")
            .unwrap_or_else(|| self.git_directory.clone())
    }

    /// Returns `false` only if the index file proves that this file is not tracked.
    fn may_be_tracked(&self) -> bool {
        let index_path = self.git_directory.join("index");
        let Ok(index) = fs::read(&index_path) else {
            return !self.git_directory.is_dir() || index_path.exists();
        };
        let is_plain = PLAIN_INDEX_HEADERS
            .iter()
            .any(|header| index.starts_with(header));
        // A split index has a `link` extension, whose size is stored with a leading zero byte.
        if !is_plain || memmem::find(&index, b"link\0").is_some() {
            return true;
        }
        // An entry ends with the path's length and the path. Git may normalize a non-ASCII path.
        let path = self
            .relative_path
            .iter()
            .map(OsStr::to_string_lossy)
            .join("/");
        let has_length_prefix = index.starts_with(PLAIN_INDEX_HEADERS[0]);
        let prefix = &path.len().to_le_bytes()[..usize::from(has_length_prefix)];
        !path.is_ascii()
            || memmem::find(&index, &[prefix, path.as_bytes(), b"\0"].concat()).is_some()
    }

    /// Runs Git with `arguments` and this file's path. Fails unless the exit status is 0 or
    /// `allowed_status`.
    fn run_git(&self, arguments: &[&str], allowed_status: Option<i32>) -> Result<Output, GitError> {
        let mut command = build_command(&self.work_tree);
        if !self.work_tree.join(".git").exists() {
            command.arg("--git-dir").arg(&self.git_directory);
            command.arg("--work-tree").arg(&self.work_tree);
        }
        let output = command
            .args(arguments)
            .arg("--")
            .arg(Path::new(".").join(&self.relative_path))
            .output()
            .map_err(|error| GitError(error.to_string()))?;
        if output.status.success()
            || output
                .status
                .code()
                .is_some_and(|code| Some(code) == allowed_status)
        {
            return Ok(output);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let first_line = stderr.lines().next().unwrap_or("it printed no message");
        Err(GitError(first_line.to_owned()))
    }
}

/// Returns `path` with its longest existing ancestor canonicalized.
fn resolve_ancestors(path: &Path) -> Option<PathBuf> {
    path.ancestors().skip(1).find_map(|ancestor| {
        let suffix = path.strip_prefix(ancestor).ok()?;
        Some(canonicalize(ancestor).ok()?.join(suffix))
    })
}

/// Returns the Git directory of `work_tree`. In a linked worktree or a submodule, `.git` names it.
fn find_git_directory(work_tree: &Path) -> PathBuf {
    let git_entry = work_tree.join(".git");
    read_path_file(&git_entry, "gitdir: ").unwrap_or(git_entry)
}

/// Returns the canonical form of the path that follows `prefix` in `file`, relative to which it is.
fn read_path_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    let path = text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    canonicalize(&file.parent()?.join(path)).ok()
}

/// Returns the Git directories whose working tree is `home`, although it has no `.git`.
fn list_home_repositories(home: &Path) -> Vec<PathBuf> {
    let worktree_setting = format!("worktree = {}", home.display());
    let mut git_directories: Vec<_> = HOME_REPOSITORY_PARENTS
        .iter()
        .filter_map(|parent| fs::read_dir(home.join(parent)).ok())
        .flatten()
        .filter_map(|entry| Some(entry.ok()?.path()))
        // A bare repository has an index only if it is used with a working tree.
        .filter(|directory| directory.join("index").is_file())
        .filter(|directory| {
            let config = fs::read_to_string(directory.join("config")).unwrap_or_default();
            let mut settings = config.lines().map(str::trim);
            settings.any(|line| {
                ["bare = true", "worktree = ../../../..", &worktree_setting].contains(&line)
            })
        })
        .collect();
    git_directories.sort();
    git_directories
}
