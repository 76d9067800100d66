//! Determines what a tool call would do from its input, in the format of either OpenCode version.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

use crate::env::{Env, canonicalize, normalize_path};
use crate::fs::follow_symlinks;
use crate::host::ToolKind;

/// The line prefixes that name a file in the input of the patch tool.
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

/// What a tool call would do. All paths are absolute.
pub(super) enum ToolAction<'a> {
    RunShell {
        line: &'a str,
        directory: PathBuf,
    },
    /// Schedules a shell line to run unattended in the project's directory.
    ScheduleShell(&'a str),
    ReadFiles(Vec<PathBuf>),
    EditFiles(Vec<PathBuf>),
    /// Searches the content of the files below `root` that match the glob `include`.
    SearchFiles {
        root: PathBuf,
        include: Option<&'a str>,
    },
    /// Returns the names in a directory, and no content.
    ListFiles(PathBuf),
    /// Changes the session's working directory.
    ChangeDirectory(PathBuf),
    Fetch(&'a str),
    SearchWeb,
    /// Starts a subagent. OpenCode attaches every file that the prompt mentions as `@path`.
    Delegate {
        agent: &'a str,
        mentioned_paths: Vec<PathBuf>,
    },
    LoadSkill(&'a str),
    Unknown,
}

impl<'a> ToolAction<'a> {
    /// Reads the action of `tool` from its JSON `input`. A missing argument counts as empty.
    pub(super) fn parse(env: &Env, tool: &str, input: &'a Value) -> Self {
        let Some(kind) = ToolKind::classify(tool) else {
            return Self::Unknown;
        };
        match kind {
            ToolKind::Shell => Self::RunShell {
                line: get_text(input, &["command"]),
                directory: get_path(env, input, "workdir"),
            },
            ToolKind::Automation => match input["action"]["command"].as_str() {
                Some(line) => Self::ScheduleShell(line),
                None => Self::Unknown,
            },
            ToolKind::ReadFile => Self::ReadFiles(resolve_paths(env, list_file_arguments(input))),
            ToolKind::UploadFiles => {
                let paths = input["paths"].as_array().into_iter().flatten();
                Self::ReadFiles(resolve_paths(env, paths.filter_map(Value::as_str)))
            }
            ToolKind::EditFile => {
                let patched_paths = list_patched_paths(get_text(input, &["patchText"]));
                Self::EditFiles(resolve_paths(
                    env,
                    list_file_arguments(input).chain(patched_paths),
                ))
            }
            ToolKind::SearchFiles => Self::SearchFiles {
                root: get_path(env, input, "path"),
                include: input["include"].as_str(),
            },
            ToolKind::ListFiles => Self::ListFiles(get_path(env, input, "path")),
            ToolKind::ChangeDirectory => Self::ChangeDirectory(get_path(env, input, "path")),
            ToolKind::Fetch => Self::Fetch(get_text(input, &["url"])),
            ToolKind::OpenPage => match input["url"].as_str() {
                None | Some("about:blank") => Self::Unknown,
                Some(url) => Self::Fetch(url),
            },
            ToolKind::SearchWeb => Self::SearchWeb,
            ToolKind::Delegate => Self::Delegate {
                agent: get_text(input, &["subagent_type", "agent"]),
                mentioned_paths: resolve_paths(env, list_mentions(get_text(input, &["prompt"]))),
            },
            ToolKind::LoadSkill => Self::LoadSkill(get_text(input, &["name", "id"])),
            ToolKind::HostApi | ToolKind::ReadOnly | ToolKind::Mutating => Self::Unknown,
        }
    }

    /// Returns the shell line, paths, URL or name that the action applies to, for the audit log.
    pub(super) fn describe_subject(&self) -> String {
        match self {
            Self::RunShell { line: text, .. }
            | Self::ScheduleShell(text)
            | Self::Fetch(text)
            | Self::Delegate { agent: text, .. }
            | Self::LoadSkill(text) => (*text).to_owned(),
            Self::SearchFiles { root: path, .. }
            | Self::ListFiles(path)
            | Self::ChangeDirectory(path) => path.display().to_string(),
            Self::ReadFiles(paths) | Self::EditFiles(paths) => paths
                .iter()
                .map(|path| path.to_string_lossy())
                .unique()
                .join(", "),
            Self::SearchWeb | Self::Unknown => String::new(),
        }
    }
}

/// Returns the files that a call of `tool` with `input` reads or edits by name.
pub(crate) fn list_accessed_files(env: &Env, tool: &str, input: &Value) -> Vec<PathBuf> {
    match ToolAction::parse(env, tool, input) {
        ToolAction::ReadFiles(paths) | ToolAction::EditFiles(paths) => paths,
        _ => Vec::new(),
    }
}

/// Returns the first string that `input` has under one of `keys`, or an empty string.
fn get_text<'a>(input: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter()
        .find_map(|key| input[key].as_str())
        .unwrap_or_default()
}

/// Returns the absolute form of the path at `key`, or the working directory if there is none.
fn get_path(env: &Env, input: &Value, key: &str) -> PathBuf {
    resolve_path(env, get_text(input, &[key]))
}

/// Returns v1's `filePath` and v2's `path` argument. Each version ignores the other's key, so a
/// call that has both is checked for both.
fn list_file_arguments(input: &Value) -> impl Iterator<Item = &str> {
    ["filePath", "path"]
        .into_iter()
        .filter_map(|key| input[key].as_str())
}

/// Expands `~` in `path`, and resolves it against the working directory.
fn resolve_path(env: &Env, path: &str) -> PathBuf {
    env.expand_path(if path == "~" { "~/" } else { path }, &env.cwd)
}

fn resolve_paths<'a>(env: &Env, paths: impl IntoIterator<Item = &'a str>) -> Vec<PathBuf> {
    paths
        .into_iter()
        .map(|path| resolve_path(env, path))
        .collect()
}

/// Returns the path in each file header of `patch`.
fn list_patched_paths(patch: &str) -> impl Iterator<Item = &str> {
    patch
        .lines()
        .filter_map(|line| {
            PATCH_HEADERS
                .iter()
                .find_map(|header| line.trim().strip_prefix(header))
        })
        .map(str::trim)
}

/// Returns the path of each `@path` in `prompt`. An `@` inside a word, as in an email address, does
/// not count.
fn list_mentions(prompt: &str) -> Vec<&str> {
    let mut mentions = Vec::new();
    for word in prompt.split(|c: char| c.is_whitespace() || c == ',' || c == '`') {
        for (index, _) in word.match_indices('@') {
            if !word[..index].ends_with(|c: char| c.is_alphanumeric() || c == '_') {
                mentions.push(word[index + 1..].trim_end_matches('.'));
            }
        }
    }
    mentions
}

/// Returns `path`, followed by its form with every symlink resolved if that differs. The file need
/// not exist.
pub(super) fn list_path_and_target(path: &Path) -> Vec<PathBuf> {
    let target = canonicalize(path)
        .ok()
        .or_else(|| canonicalize_existing_ancestor(&follow_symlinks(path)?));
    match target {
        Some(target) if target != path => vec![path.to_owned(), target],
        _ => vec![path.to_owned()],
    }
}

/// Returns `path` with its nearest existing ancestor replaced by that ancestor's canonical path.
fn canonicalize_existing_ancestor(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|ancestor| {
        let remainder = path.strip_prefix(ancestor).ok()?;
        Some(normalize_path(
            &canonicalize(ancestor).ok()?.join(remainder),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_mentions_skips_email_addresses_and_trailing_punctuation() {
        let prompt = "Compare @a.txt, `@b/c.rs` and @~/d. Tell me@example.com.";
        assert_eq!(list_mentions(prompt), ["a.txt", "b/c.rs", "~/d"]);
    }

    #[test]
    fn list_patched_paths_ignores_content_lines() {
        let patch = "*** Update File: a\n  *** Move to: b \n+*** Add File: c\n*** Delete File: d";
        assert_eq!(list_patched_paths(patch).collect_vec(), ["a", "b", "d"]);
    }
}
