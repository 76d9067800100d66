//! Finds and reads the prompt files that a team is built from.

use std::path::{Path, PathBuf};

use tracing::debug;

use crate::config::{Config, is_valid_new_name};
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::env::canonicalize;
use crate::fs::{DirectoryEntry, OverlayFs};
use crate::git;
use crate::host::SearchScope;
use crate::team::PromptFiles;

/// The name of the directory of prompt files, in a config directory or in `.opencode`.
pub(crate) const PROMPT_DIRECTORY: &str = "oh-my-opencode-slim";

/// Returns the directories to search for prompt files, highest precedence first. Each is paired
/// with its project, which is `None` for the user's.
pub(crate) fn list_prompt_directories(
    files: &OverlayFs,
    scope: &SearchScope,
    preset: Option<&str>,
) -> Vec<(PathBuf, Option<PathBuf>)> {
    let mut directories = Vec::new();
    for project in scope
        .filter_configured_projects(files)
        .project_dirs
        .iter()
        .rev()
    {
        for directory in expand_config_directories(files, &[project.join(".opencode")], preset) {
            directories.push((directory, Some(project.clone())));
        }
    }
    if scope.includes_user {
        for directory in expand_config_directories(files, &files.env.config_dirs(), preset) {
            directories.push((directory, None));
        }
    }
    directories
}

/// Returns the existing prompt directories in `config_directories`, preceded by their
/// subdirectories for `preset`.
fn expand_config_directories(
    files: &OverlayFs,
    config_directories: &[PathBuf],
    preset: Option<&str>,
) -> Vec<PathBuf> {
    let roots: Vec<_> = config_directories
        .iter()
        .map(|directory| directory.join(PROMPT_DIRECTORY))
        .filter(|root| files.exists(root))
        .collect();
    match preset {
        Some(name) if is_valid_new_name(name) => {
            let preset_directories = roots.iter().map(|root| root.join(name)).collect();
            [preset_directories, roots].concat()
        }
        _ => roots,
    }
}

/// Reads the prompt file with the highest precedence for each stem. A file that is unreadable or
/// unsafe is skipped, and reported in `diagnostics`.
pub(super) fn load_prompt_files(
    files: &OverlayFs,
    scope: &SearchScope,
    config: &Config,
    diagnostics: &mut Vec<Diagnostic>,
) -> PromptFiles {
    let mut prompt_files = PromptFiles::default();
    for (directory, project) in list_prompt_directories(files, scope, config.preset_name()) {
        let mut candidates: Vec<_> = files
            .list_directory(&directory)
            .iter()
            .filter_map(|entry| PromptCandidate::from_entry(entry, config))
            .collect();
        candidates.sort_by_key(|candidate| candidate.uses_alias);

        for PromptCandidate { path, stem, .. } in candidates {
            if prompt_files.contains_key(&stem) {
                continue;
            }
            if project
                .as_deref()
                .is_some_and(|project| escapes_through_tracked_symlink(&path, project))
            {
                diagnostics.push(report_escaping_symlink(&path));
                continue;
            }
            match files.read(&path) {
                Ok(Some(source)) => {
                    debug!(path = %path.display(), "using prompt file");
                    prompt_files.insert(stem, source);
                }
                Ok(None) => {}
                Err(error) => {
                    let diagnostic =
                        Diagnostic::from_read_error(&path, &error).with_severity(Severity::Warning);
                    diagnostics.push(diagnostic.with_consequence("this prompt is not used"));
                }
            }
        }
    }
    prompt_files
}

/// A Markdown file in a prompt directory.
struct PromptCandidate {
    path: PathBuf,
    /// The file stem, with an agent alias resolved.
    stem: String,
    uses_alias: bool,
}

impl PromptCandidate {
    /// Returns `None` if `entry` is hidden or is not a Markdown file.
    fn from_entry(entry: &DirectoryEntry, config: &Config) -> Option<Self> {
        let stem = entry.name().strip_suffix(".md")?;
        if stem.starts_with('.') {
            return None;
        }
        let agent = stem.strip_suffix("_append").unwrap_or(stem);
        let suffix = &stem[agent.len()..];
        Some(Self {
            path: entry.path.clone(),
            stem: format!("{}{suffix}", config.resolve_alias(agent)),
            uses_alias: config.resolve_alias(agent) != agent,
        })
    }
}

/// Whether `path` resolves to a file outside the repository of `project`, or inside `.git`, and
/// passes through a symlink that Git tracks. `.git` contains remote URLs and their tokens.
fn escapes_through_tracked_symlink(path: &Path, project: &Path) -> bool {
    let Some(git_root) = git::find_root(project) else {
        return false;
    };
    let symlinks: Vec<_> = path
        .ancestors()
        .take_while(|ancestor| *ancestor != project)
        .filter(|ancestor| ancestor.is_symlink())
        .collect();
    if symlinks.is_empty() {
        return false;
    }
    let Ok(real_path) = canonicalize(path) else {
        return false;
    };

    let is_in_worktree = canonicalize(git_root).is_ok_and(|root| {
        real_path.starts_with(&root) && !real_path.starts_with(root.join(".git"))
    });
    !is_in_worktree && symlinks.into_iter().any(git::is_tracked)
}

fn report_escaping_symlink(path: &Path) -> Diagnostic {
    codes::SYMLINKED_PROMPT
        .report_at(path, "this committed symlink points outside the project")
        .with_consequence("the file is not read")
        .with_help("commit the text itself, or keep the symlink out of Git")
}
