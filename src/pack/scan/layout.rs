//! Finds the directory in a pack that is laid out like an OpenCode config directory, and the config
//! files and skills that belong to it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::claude::is_plugin_directory;
use crate::config::FileKind;
use crate::diagnostic::format_suggestion;
use crate::env::normalize_path;
use crate::error::{Error, Result};
use crate::fs::DirectoryEntry;
use crate::host::CONFIG_FILE_NAMES;
use crate::host::definitions::find_definition_dirs;
use crate::pack::component::{ComponentKind, SKILL_FILE};
use crate::pack::paths::get_file_name;
use crate::pack::source::PackReader;

/// How many levels below the pack's directory the root is searched for.
const MAX_ROOT_DEPTH: usize = 3;
/// Directories that are not searched, because their agents and commands are samples or docs.
pub(super) const EXCLUDED_DIRECTORIES: &[&str] = &[
    "node_modules",
    "doc",
    "docs",
    "example",
    "examples",
    "test",
    "tests",
    "fixtures",
    "templates",
    "target",
];
/// The kinds of component that are counted to choose the root.
const COUNTED_KINDS: [ComponentKind; 4] = [
    ComponentKind::Agent,
    ComponentKind::Command,
    ComponentKind::Skill,
    ComponentKind::Plugin,
];
const SCRIPT_EXTENSIONS: &[&str] = &["js", "ts", "mjs", "cjs", "mts", "tsx"];

pub(in crate::pack) struct Layout {
    /// The directory that contains `agents/`, `commands/` and so on.
    pub(crate) root: PathBuf,
    /// The directory that is searched for further components: the whole pack, unless `--root` is given.
    pub(super) search_directory: PathBuf,
    /// The `opencode.json` and `opencode.jsonc` files that exist, in merge order.
    pub(super) config_files: Vec<PathBuf>,
    /// The directories of skills other than the root's `skill/` and `skills/`.
    pub(super) extra_skill_directories: Vec<PathBuf>,
}

impl Layout {
    /// Detects the layout around `explicit_root`, the value of `--root`, or else around the
    /// directory with the most components. Fails if `explicit_root` is no directory in the pack.
    pub(crate) fn detect(reader: &PackReader, explicit_root: Option<&str>) -> Result<Self> {
        let root = match explicit_root {
            Some(relative_path) => resolve_explicit_root(reader, relative_path)?,
            None => find_best_root(reader),
        };
        let parent = root
            .parent()
            .filter(|parent| parent.starts_with(reader.directory()))
            .unwrap_or(&root);
        Ok(Self {
            search_directory: match explicit_root {
                Some(_) => root.clone(),
                None => reader.directory().to_owned(),
            },
            config_files: find_config_files(reader, &root, parent),
            extra_skill_directories: Vec::from_iter(find_external_skills(reader, &root, parent)),
            root,
        })
    }

    /// The directory that paths in the config are relative to.
    pub(super) fn config_directory(&self) -> &Path {
        self.config_files
            .first()
            .and_then(|path| path.parent())
            .unwrap_or(&self.root)
    }

    /// Adds `directory` to those that skills are read from, unless it is one already.
    pub(super) fn add_skill_directory(&mut self, directory: PathBuf) {
        let is_standard = directory.parent() == Some(&self.root)
            && get_file_name(&directory)
                .is_some_and(|name| ComponentKind::Skill.matches_name(name));
        if !is_standard && !self.extra_skill_directories.contains(&directory) {
            self.extra_skill_directories.push(directory);
        }
    }

    /// Returns the pack's files that would replace a whole config file of the user's. omos reports
    /// them and does not install them.
    pub(crate) fn find_standalone_config_files(&self, reader: &PackReader) -> Vec<PathBuf> {
        let directories = [&self.root, self.config_directory(), reader.directory()];
        FileKind::Plugin
            .file_names()
            .into_iter()
            .chain(["AGENTS.md", "tui.json", "opencode.json.example"])
            .filter_map(|name| {
                let mut paths = directories.iter().map(|directory| directory.join(name));
                paths.find(|path| path.is_file())
            })
            .collect()
    }
}

fn resolve_explicit_root(reader: &PackReader, relative_path: &str) -> Result<PathBuf> {
    let root = normalize_path(&reader.directory().join(relative_path));
    if reader.contains_path(&root) && root.is_dir() {
        return Ok(root);
    }
    let message = format!("`{relative_path}` is not a directory inside the pack");
    let mut siblings = Vec::new();
    if let Some(parent) = root.parent().filter(|parent| reader.contains_path(parent)) {
        for entry in reader.files().list_directory(parent).iter() {
            if entry.is_dir && entry.name() != ".git" {
                siblings.push(reader.display_path(&entry.path));
            }
        }
    }
    let hint = if siblings.is_empty() {
        "give a path relative to the pack's top-level directory".to_owned()
    } else {
        format_suggestion(relative_path, siblings.iter().map(String::as_str))
    };
    Err(Error::user(message).with_hint(hint))
}

/// Returns the config files of `root`. `parent` is its parent within the pack, or `root` itself.
fn find_config_files(reader: &PackReader, root: &Path, parent: &Path) -> Vec<PathBuf> {
    if root.ends_with(".opencode") && parent != root {
        return [
            list_config_files(reader, parent),
            list_config_files(reader, root),
        ]
        .concat();
    }
    [root, &root.join("config"), parent]
        .into_iter()
        .map(|directory| list_config_files(reader, directory))
        .find(|paths| !paths.is_empty())
        .unwrap_or_default()
}

fn list_config_files(reader: &PackReader, directory: &Path) -> Vec<PathBuf> {
    CONFIG_FILE_NAMES
        .iter()
        .map(|name| directory.join(name))
        .filter(|path| reader.files().exists(path))
        .collect()
}

/// Returns `.agents/skills` or `.claude/skills` if `root` has no skills of its own. A project's
/// `.agents/skills` is returned in either case.
fn find_external_skills(reader: &PackReader, root: &Path, parent: &Path) -> Option<PathBuf> {
    let is_project = root.ends_with(".opencode");
    let base = if is_project { parent } else { root };
    let has_skills =
        !find_definition_dirs(reader.files(), root, ComponentKind::Skill.as_str()).is_empty();

    let agents_skills = base.join(".agents").join("skills");
    if (is_project || !has_skills) && agents_skills.is_dir() {
        return Some(agents_skills);
    }
    let claude_skills = base.join(".claude").join("skills");
    (!has_skills && claude_skills.is_dir()).then_some(claude_skills)
}

/// Returns the directory with the most components. Ties go to one with a config file, and then to
/// the outermost.
fn find_best_root(reader: &PackReader) -> PathBuf {
    let candidates = list_root_candidates(reader);
    if candidates.len() == 1 || reader.directory().join(SKILL_FILE).is_file() {
        return reader.directory().to_owned();
    }
    // Of equal elements, `min_by_key` returns the first and `max_by_key` the last.
    candidates
        .into_iter()
        .min_by_key(|directory| {
            let entries = reader.files().list_directory(directory);
            let has_config = entries
                .iter()
                .any(|entry| CONFIG_FILE_NAMES.contains(&entry.name()));
            Reverse((count_components(reader, directory), has_config))
        })
        .unwrap_or_else(|| reader.directory().to_owned())
}

/// Returns the pack's directory and the subdirectories that can be its root, breadth first.
fn list_root_candidates(reader: &PackReader) -> Vec<PathBuf> {
    let mut candidates = vec![reader.directory().to_owned()];
    let mut level = 0..1;
    for _ in 0..MAX_ROOT_DEPTH {
        for index in level.clone() {
            let entries = reader.files().list_directory(&candidates[index]);
            let subdirectories = entries.iter().filter(|entry| can_contain_root(entry));
            candidates.extend(subdirectories.map(|entry| entry.path.clone()));
        }
        level = level.end..candidates.len();
    }
    candidates
}

fn can_contain_root(entry: &DirectoryEntry) -> bool {
    let name = entry.name();
    let is_hidden = name.starts_with('.') && ![".opencode", ".config"].contains(&name);
    entry.is_dir
        && !entry.is_symlink
        && !is_hidden
        && ComponentKind::from_directory_name(name).is_none()
        && !EXCLUDED_DIRECTORIES.contains(&name)
        && !is_plugin_directory(&entry.path)
}

/// Returns the number of agents, commands, skills and plugins that `root` has.
fn count_components(reader: &PackReader, root: &Path) -> usize {
    let mut component_count = 0;
    for kind in COUNTED_KINDS {
        for directory in find_definition_dirs(reader.files(), root, kind.as_str()) {
            let Ok(mut paths) = reader.list_files(&directory) else {
                // An unreadable directory counts, so that it is read later and the error reported.
                component_count += 1;
                continue;
            };
            paths.retain(|path| match kind {
                ComponentKind::Skill => path.ends_with(SKILL_FILE),
                ComponentKind::Plugin => path.parent() == Some(&directory) && is_script(path),
                _ => is_markdown_definition(path),
            });
            component_count += paths.len();
        }
    }
    component_count
}

/// Whether `path` is a Markdown file that is neither hidden nor a README, which OpenCode would load
/// as an agent too.
pub(super) fn is_markdown_definition(path: &Path) -> bool {
    get_file_name(path)
        .and_then(|name| name.strip_suffix(".md"))
        .is_some_and(|stem| !stem.starts_with('.') && !stem.eq_ignore_ascii_case("readme"))
}

/// Whether `path` has a JavaScript or TypeScript extension.
pub(super) fn is_script(path: &Path) -> bool {
    path.extension()
        .and_then(|extension| extension.to_str())
        .is_some_and(|extension| SCRIPT_EXTENSIONS.contains(&extension))
}
