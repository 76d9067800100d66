//! Finds and reads skills.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;

use crate::env::Env;
use crate::fs::{DirectoryEntry, OverlayFs};
use crate::host::discovery::find_definition_dirs;
use crate::host::{Host, SearchScope, Version, find_config_dirs};
use crate::syntax::Node;
use crate::syntax::frontmatter::Markdown;

const SKILL_FILE_NAME: &str = "SKILL.md";

/// The environment variables that stop OpenCode from reading skills in `.claude`.
const CLAUDE_DISABLE_VARIABLES: &[&str] = &[
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
];

/// A file that OpenCode tries to load as a skill.
#[derive(Clone, Debug)]
pub(crate) struct Skill {
    /// The name that permission rules use: the frontmatter `name` on v1, and the directory or file
    /// name on v2. `None` if OpenCode skips the file.
    pub(crate) id: Option<String>,
    pub(crate) path: PathBuf,
    pub(crate) markdown: Rc<Markdown>,
}

impl Skill {
    /// Returns the value of `key` in the frontmatter, if the frontmatter parses.
    pub(crate) fn get_frontmatter_value(&self, key: &str) -> Option<&Node> {
        self.markdown.frontmatter.as_ref().ok()?.get(key)
    }

    pub(crate) fn description_byte_count(&self) -> usize {
        self.get_frontmatter_value("description")
            .and_then(|description| description.as_str())
            .map_or(0, str::len)
    }
}

impl Host {
    /// Returns every skill in `scope`, including duplicates and those that OpenCode skips.
    pub(crate) fn load_skills(&self, files: &OverlayFs, scope: &SearchScope) -> Vec<Skill> {
        self.list_skill_roots(files, scope)
            .iter()
            .flat_map(|root| load_skills_from_dir(files, root, self.version))
            .collect()
    }

    /// Returns the directories in `scope` that OpenCode searches for skills. They need not exist.
    pub(crate) fn list_skill_roots(&self, files: &OverlayFs, scope: &SearchScope) -> Vec<PathBuf> {
        let env = &files.env;
        let shared_dir_names = list_shared_dir_names(env, self.version);

        let mut roots = Vec::new();
        let home = scope.includes_user.then_some(&env.home);
        for parent in home.into_iter().chain(&scope.project_dirs) {
            for name in shared_dir_names {
                roots.push(parent.join(name).join("skills"));
            }
        }
        for (config_dir, _) in find_config_dirs(files, self.version, scope) {
            roots.extend(find_definition_dirs(files, &config_dir, "skill"));
        }
        for setting in self.files.iter().filter_map(|file| file.root.get("skills")) {
            let paths = setting.get("paths").unwrap_or(setting);
            roots.extend(
                paths
                    .string_items()
                    .map(|path| env.expand_path(path, &env.cwd)),
            );
        }
        roots.into_iter().unique().collect()
    }
}

/// Returns the names of other tools' directories in which `version` searches for skills.
fn list_shared_dir_names(env: &Env, version: Version) -> &'static [&'static str] {
    let is_any_enabled = |names: &[&str]| names.iter().any(|name| env.is_flag_enabled(name));
    if is_any_enabled(version.external_skill_disable_variables()) {
        &[]
    } else if is_any_enabled(CLAUDE_DISABLE_VARIABLES) {
        &[".agents"]
    } else {
        &[".claude", ".agents"]
    }
}

/// Returns the skills that `version` finds under the skills directory `root`.
pub(crate) fn load_skills_from_dir(files: &OverlayFs, root: &Path, version: Version) -> Vec<Skill> {
    files
        .walk_directory(root, &|entry| is_searched_dir(files, root, version, entry))
        .into_iter()
        .filter_map(|entry| read_skill(files, root, version, entry))
        .collect()
}

/// Whether `version` searches `directory`, which is below `root`, for skills.
fn is_searched_dir(
    files: &OverlayFs,
    root: &Path,
    version: Version,
    directory: &DirectoryEntry,
) -> bool {
    if directory.name().starts_with('.') || directory.name() == "node_modules" {
        return false;
    }
    if version.finds_nested_skills() {
        return true;
    }
    let parent = directory.path.parent();
    parent.is_none_or(|parent| parent == root || !has_skill_file(files, parent))
}

fn has_skill_file(files: &OverlayFs, directory: &Path) -> bool {
    files
        .list_directory(directory)
        .iter()
        .any(|entry| entry.name() == SKILL_FILE_NAME)
}

/// Reads `file`, which is below `root`. Returns `None` if it is unreadable or is no skill file.
fn read_skill(
    files: &OverlayFs,
    root: &Path,
    version: Version,
    file: DirectoryEntry,
) -> Option<Skill> {
    let directory = file.path.parent()?;
    let name_from_path = if file.name() == SKILL_FILE_NAME {
        directory.file_name()?.to_str()?
    } else if version.reads_single_file_skills() && directory == root {
        file.name().strip_suffix(".md")?
    } else {
        return None;
    };

    let source = files.read(&file.path).ok()??;
    let markdown = files.parse_markdown(&source);
    Some(Skill {
        id: get_skill_id(&markdown, name_from_path, version).map(str::to_owned),
        path: file.path,
        markdown,
    })
}

/// Returns the skill's ID, or `None` if `version` rejects the frontmatter of `markdown`.
fn get_skill_id<'a>(
    markdown: &'a Markdown,
    name_from_path: &'a str,
    version: Version,
) -> Option<&'a str> {
    let frontmatter = markdown.frontmatter.as_ref().ok()?;
    let description = frontmatter.get("description");
    if description.is_some_and(|description| description.as_str().is_none()) {
        return None;
    }

    if version.identifies_skills_by_frontmatter() {
        frontmatter.get_str("name")
    } else {
        Some(name_from_path)
    }
}
