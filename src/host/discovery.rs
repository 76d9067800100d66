//! Lists the files, directories and variables that OpenCode reads its config from, in order.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Version;
use super::capabilities::{ConfigDirKind, PERMISSION_VARIABLE};
use crate::env::Env;
use crate::fs::{DirectoryEntry, OverlayFs};
use crate::git;

/// The names of OpenCode's config files in one directory, lowest precedence first.
pub(crate) const CONFIG_FILE_NAMES: &[&str] = &["opencode.json", "opencode.jsonc"];

/// OpenCode's variable that replaces the managed config directory in tests.
const MANAGED_DIR_VARIABLE: &str = "OPENCODE_TEST_MANAGED_CONFIG_DIR";

/// Selects the config sources that are loaded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SearchScope {
    /// Whether the user's global files and the managed config are included.
    pub(crate) includes_user: bool,
    /// The directories that can hold project config, outermost first.
    pub(crate) project_dirs: Vec<PathBuf>,
    /// Whether inputs that last for one run are included: the environment variables that select a
    /// preset or a profile, or that hold config.
    pub(crate) include_transient: bool,
}

impl SearchScope {
    /// Only the user's global files.
    pub(crate) const USER: Self = Self {
        includes_user: true,
        project_dirs: Vec::new(),
        include_transient: false,
    };

    /// Returns the scope of everything that `version` reads when it starts in `directory`.
    pub(crate) fn from_dir(env: &Env, version: Version, directory: &Path) -> Self {
        let project_dirs = if is_project_config_disabled(env, version) {
            Vec::new()
        } else {
            list_project_dirs(version, directory)
        };
        Self {
            includes_user: true,
            project_dirs,
            include_transient: true,
        }
    }

    /// Returns this scope without the project directories that have no `.opencode`.
    pub(crate) fn filter_configured_projects(&self, files: &OverlayFs) -> Self {
        let project_dirs = self
            .project_dirs
            .iter()
            .filter(|project| files.exists(&project.join(".opencode")))
            .cloned()
            .collect();
        Self {
            project_dirs,
            ..*self
        }
    }

    /// Returns this scope without the inputs that last for one run.
    pub(crate) fn persistent_only(self) -> Self {
        Self {
            include_transient: false,
            ..self
        }
    }
}

fn is_project_config_disabled(env: &Env, version: Version) -> bool {
    version
        .project_disable_variables()
        .iter()
        .find(|name| env.var(name).is_some())
        .is_some_and(|name| env.is_flag_enabled(name))
}

/// Returns `directory` and those of its ancestors that `version` searches, outermost first.
fn list_project_dirs(version: Version, directory: &Path) -> Vec<PathBuf> {
    let boundary = if version.stops_search_at_git_root() {
        git::find_root(directory)
    } else {
        None
    };
    let mut projects: Vec<_> = directory
        .ancestors()
        .take_while(|ancestor| boundary.is_none_or(|root| ancestor.starts_with(root)))
        .map(Path::to_owned)
        .collect();
    projects.reverse();
    projects
}

/// How a config source is stored.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SourceFormat {
    /// A JSON or JSONC file.
    Json,
    /// A Markdown file that defines the agent of this name.
    Markdown(String),
    /// JSON in the environment variable of this name.
    Variable(&'static str),
}

/// A config source that OpenCode reads if it exists.
#[derive(Clone, Debug)]
pub(crate) struct SourceCandidate {
    /// The file, or `$NAME` for an environment variable.
    pub(crate) path: PathBuf,
    pub(crate) format: SourceFormat,
    /// The project directory that the source belongs to, or `None` if it is global.
    pub(crate) project: Option<PathBuf>,
}

/// A directory that can hold config files, agents, commands, skills and plugins.
pub(super) struct ConfigDir {
    path: PathBuf,
    /// The project directory that it belongs to, or `None` if it is global.
    project: Option<PathBuf>,
}

impl ConfigDir {
    pub(super) fn global(path: PathBuf) -> Self {
        Self {
            path,
            project: None,
        }
    }

    fn in_project(path: PathBuf, project: &Path) -> Self {
        Self {
            path,
            project: Some(project.to_owned()),
        }
    }

    /// Returns a candidate for each of `file_names`, whether or not the file exists.
    pub(super) fn list_json_candidates(&self, file_names: &[&str]) -> Vec<SourceCandidate> {
        file_names
            .iter()
            .map(|name| SourceCandidate {
                path: self.path.join(name),
                format: SourceFormat::Json,
                project: self.project.clone(),
            })
            .collect()
    }

    /// Returns a candidate for each Markdown agent in this directory.
    pub(super) fn list_markdown_candidates(&self, files: &OverlayFs) -> Vec<SourceCandidate> {
        find_markdown_files(files, &self.path, "agent")
            .into_iter()
            .map(|(name, path)| SourceCandidate {
                path,
                format: SourceFormat::Markdown(name),
                project: self.project.clone(),
            })
            .collect()
    }
}

/// Returns the config directories in `scope` that exist, lowest precedence first, each as
/// `(directory, project directory)`.
pub(crate) fn find_config_dirs(
    files: &OverlayFs,
    version: Version,
    scope: &SearchScope,
) -> Vec<(PathBuf, Option<PathBuf>)> {
    let mut directories = list_possible_config_dirs(&files.env, version, scope);
    if scope.includes_user && version.reads_managed_definitions() {
        directories.push(ConfigDir::global(get_managed_dir(&files.env)));
    }
    directories
        .into_iter()
        .filter(|directory| files.exists(&directory.path))
        .map(|directory| (directory.path, directory.project))
        .collect()
}

/// Returns the config directories in `scope`, lowest precedence first, whether or not they exist.
fn list_possible_config_dirs(env: &Env, version: Version, scope: &SearchScope) -> Vec<ConfigDir> {
    let mut directories = Vec::new();
    for kind in version.config_dir_order() {
        let project_dirs = scope
            .project_dirs
            .iter()
            .map(|project| ConfigDir::in_project(project.join(".opencode"), project));
        match kind {
            ConfigDirKind::Global => directories.push(get_global_dir(env, version)),
            ConfigDirKind::Home => directories.push(ConfigDir::global(env.home.join(".opencode"))),
            ConfigDirKind::Custom => {
                directories.extend(env.custom_config_dir().map(ConfigDir::global));
            }
            ConfigDirKind::ProjectsNearestFirst => directories.extend(project_dirs.rev()),
            ConfigDirKind::ProjectsNearestLast => directories.extend(project_dirs),
        }
    }

    directories
        .into_iter()
        .filter(|directory| scope.includes_user || directory.project.is_some())
        .unique_by(|directory| directory.path.clone())
        .collect()
}

fn get_global_dir(env: &Env, version: Version) -> ConfigDir {
    if version.honors_config_dir_override() {
        ConfigDir::global(env.config_dir())
    } else {
        ConfigDir::global(env.default_config_dir())
    }
}

/// Returns every source in `scope` that `version` reads, lowest precedence first. The JSON files
/// among them need not exist.
pub(crate) fn list_source_candidates(
    files: &OverlayFs,
    version: Version,
    scope: &SearchScope,
) -> Vec<SourceCandidate> {
    let env = &files.env;
    let mut sources = Vec::new();

    if scope.includes_user {
        let global_dir = get_global_dir(env, version);
        sources.extend(global_dir.list_json_candidates(version.legacy_global_file_names()));
        sources.extend(global_dir.list_json_candidates(CONFIG_FILE_NAMES));
        if version.reads_global_markdown_first() {
            sources.extend(global_dir.list_markdown_candidates(files));
        }
    }
    if scope.include_transient
        && let Some(path) = env.non_empty_var("OPENCODE_CONFIG")
    {
        sources.push(SourceCandidate {
            path: env.to_absolute_path(path),
            format: SourceFormat::Json,
            project: None,
        });
    }
    for project in &scope.project_dirs {
        let project_root = ConfigDir::in_project(project.clone(), project);
        sources.extend(project_root.list_json_candidates(CONFIG_FILE_NAMES));
    }
    for directory in list_possible_config_dirs(env, version, scope) {
        sources.extend(directory.list_json_candidates(CONFIG_FILE_NAMES));
        if files.exists(&directory.path) {
            sources.extend(directory.list_markdown_candidates(files));
        }
    }
    if scope.include_transient {
        sources.extend(list_variable_candidates(env, version));
    }
    if scope.includes_user {
        // The managed config overrides every source but this variable, which is the last one.
        let index = sources
            .partition_point(|source| source.format != SourceFormat::Variable(PERMISSION_VARIABLE));
        sources.splice(index..index, list_managed_candidates(files, version));
    }

    sources
        .into_iter()
        .unique_by(|source| source.path.clone())
        .collect()
}

/// Returns the system directory in which an administrator puts config for every user.
pub(super) fn get_managed_dir(env: &Env) -> PathBuf {
    if let Some(directory) = env.non_empty_var(MANAGED_DIR_VARIABLE) {
        env.to_absolute_path(directory)
    } else if cfg!(windows) {
        Path::new(
            env.non_empty_var("ProgramData")
                .unwrap_or(r"C:\ProgramData"),
        )
        .join("opencode")
    } else if cfg!(target_os = "macos") {
        "/Library/Application Support/opencode".into()
    } else {
        "/etc/opencode".into()
    }
}

/// Returns the sources in the managed config directory, or none if it does not exist.
fn list_managed_candidates(files: &OverlayFs, version: Version) -> Vec<SourceCandidate> {
    let directory = ConfigDir::global(get_managed_dir(&files.env));
    if !files.exists(&directory.path) {
        return Vec::new();
    }
    let mut sources = directory.list_json_candidates(CONFIG_FILE_NAMES);
    if version.reads_managed_definitions() {
        sources.extend(directory.list_markdown_candidates(files));
    }
    sources
}

/// Returns a candidate for each non-empty environment variable that holds config.
fn list_variable_candidates(env: &Env, version: Version) -> impl Iterator<Item = SourceCandidate> {
    version
        .inline_config_variables()
        .iter()
        .filter(|name| env.non_empty_var(name).is_some())
        .map(|name| SourceCandidate {
            path: format!("${name}").into(),
            format: SourceFormat::Variable(name),
            project: None,
        })
}

/// Returns the Markdown files at any depth in the `{kind}/` and `{kind}s/` subdirectories of
/// `config_dir`, each as `(name, path)`. The name of `agents/a/b.md` is `a/b`.
pub(crate) fn find_markdown_files(
    files: &OverlayFs,
    config_dir: &Path,
    kind: &str,
) -> Vec<(String, PathBuf)> {
    let mut markdown_files = Vec::new();
    for directory in find_definition_dirs(files, config_dir, kind) {
        for DirectoryEntry { path, .. } in files.walk_directory(&directory, &|_| true) {
            let relative_path = path
                .strip_prefix(&directory)
                .unwrap_or(&path)
                .iter()
                .map(|component| component.to_string_lossy())
                .join("/");
            if let Some(name) = relative_path.strip_suffix(".md") {
                markdown_files.push((name.to_owned(), path));
            }
        }
    }
    markdown_files
}

/// Returns those of the `{kind}/` and `{kind}s/` subdirectories of `config_dir` that exist.
pub(crate) fn find_definition_dirs(
    files: &OverlayFs,
    config_dir: &Path,
    kind: &str,
) -> Vec<PathBuf> {
    files
        .list_directory(config_dir)
        .iter()
        .filter(|entry| entry.is_dir && matches!(entry.name().strip_prefix(kind), Some("" | "s")))
        .map(|entry| entry.path.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_dir_paths(version: Version) -> Vec<PathBuf> {
        let env = Env::new("/home", "/a/b").with_var("OPENCODE_CONFIG_DIR", "/custom");
        let scope = SearchScope {
            project_dirs: vec!["/a".into(), "/a/b".into()],
            ..SearchScope::USER
        };
        list_possible_config_dirs(&env, version, &scope)
            .into_iter()
            .map(|directory| directory.path)
            .collect()
    }

    #[test]
    fn config_dirs_on_v1_end_with_custom_dir() {
        let expected = [
            "/home/.config/opencode",
            "/a/b/.opencode",
            "/a/.opencode",
            "/home/.opencode",
            "/custom",
        ];
        assert_eq!(list_dir_paths(Version::V1), expected.map(PathBuf::from));
    }

    #[test]
    fn config_dirs_on_v2_end_with_nearest_project() {
        let expected = ["/custom", "/a/.opencode", "/a/b/.opencode"];
        assert_eq!(list_dir_paths(Version::V2), expected.map(PathBuf::from));
    }
}
