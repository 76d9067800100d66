//! The process environment: variables, the home and working directories, and derived paths.
//!
//! No other module reads these from the process.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::DirBuilder;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use directories::BaseDirs;

pub(crate) const PRESET_VARIABLE: &str = "OH_MY_OPENCODE_SLIM_PRESET";
pub(crate) const DISABLE_VARIABLE: &str = "OH_MY_OPENCODE_SLIM_DISABLE";
const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

/// The reason that the process environment cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EnvError {
    #[error("cannot find your home directory; set HOME")]
    MissingHome,
    #[error("cannot read the working directory")]
    UnreadableWorkingDirectory(#[source] io::Error),
    #[error("cannot enter {}", .0.display())]
    InaccessibleDirectory(PathBuf, #[source] io::Error),
    #[error("{} is not a directory", .0.display())]
    NotADirectory(PathBuf),
}

/// A snapshot of the environment variables, the home directory and the working directory.
#[derive(Clone, Debug)]
pub(crate) struct Env {
    variables: Arc<HashMap<String, String>>,
    pub(crate) home: PathBuf,
    pub(crate) cwd: PathBuf,
}

impl Env {
    /// Reads the environment of this process. `directory`, if given, replaces its working
    /// directory.
    pub(crate) fn from_process(directory: Option<&Path>) -> Result<Self, EnvError> {
        let mut variables = HashMap::new();
        for (name, value) in std::env::vars_os() {
            let name = normalize_variable_name(&name.to_string_lossy()).into_owned();
            variables.insert(name, value.to_string_lossy().into_owned());
        }

        Ok(Self {
            variables: Arc::new(variables),
            home: find_home_dir().ok_or(EnvError::MissingHome)?,
            cwd: resolve_working_dir(directory)?,
        })
    }

    /// Creates an environment without variables.
    #[cfg(test)]
    pub(crate) fn new(home: impl Into<PathBuf>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            variables: Arc::default(),
            home: home.into(),
            cwd: cwd.into(),
        }
    }

    pub(crate) fn with_var(mut self, name: &str, value: &str) -> Self {
        let name = normalize_variable_name(name).into_owned();
        Arc::make_mut(&mut self.variables).insert(name, value.to_owned());
        self
    }

    /// Returns the value of the variable `name`, or `None` if it is unset.
    pub(crate) fn var(&self, name: &str) -> Option<&str> {
        let name = normalize_variable_name(name);
        self.variables.get(name.as_ref()).map(String::as_str)
    }

    /// Yields the name and the value of every variable, in no particular order.
    pub(crate) fn iter_vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns the value of the variable `name`, or `None` if it is unset or empty.
    pub(crate) fn non_empty_var(&self, name: &str) -> Option<&str> {
        self.var(name).filter(|value| !value.is_empty())
    }

    /// Returns whether the variable `name` is `1`, or `true` in any case, as OpenCode's flags
    /// require.
    pub(crate) fn is_flag_enabled(&self, name: &str) -> bool {
        self.var(name)
            .is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// Returns the names of those variables that are set and that select a preset or disable the
    /// team. Every write ignores them.
    pub(crate) fn list_team_variables(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        if self.non_empty_var(PRESET_VARIABLE).is_some() {
            names.push(PRESET_VARIABLE);
        }
        if self.is_team_disabled() {
            names.push(DISABLE_VARIABLE);
        }
        names
    }

    /// Returns whether [`DISABLE_VARIABLE`] has one of the values that disable the plugin.
    pub(crate) fn is_team_disabled(&self) -> bool {
        let value = self.var(DISABLE_VARIABLE).unwrap_or_default();
        matches!(
            value.trim().to_lowercase().as_str(),
            "1" | "true" | "yes" | "on"
        )
    }

    /// Returns `$XDG_CONFIG_HOME/opencode`, which defaults to `~/.config/opencode` on every
    /// platform.
    pub(crate) fn default_config_dir(&self) -> PathBuf {
        self.resolve_xdg_dir("XDG_CONFIG_HOME", ".config")
            .join("opencode")
    }

    /// Returns `$OPENCODE_CONFIG_DIR` as an absolute path, or `None` if it is unset or blank.
    pub(crate) fn custom_config_dir(&self) -> Option<PathBuf> {
        let directory = self.var("OPENCODE_CONFIG_DIR")?.trim();
        (!directory.is_empty()).then(|| self.to_absolute_path(directory))
    }

    /// Returns the directory to which user-level files are written.
    pub(crate) fn config_dir(&self) -> PathBuf {
        self.custom_config_dir()
            .unwrap_or_else(|| self.default_config_dir())
    }

    /// Returns the directories that can contain the user's config, in search order.
    pub(crate) fn config_dirs(&self) -> Vec<PathBuf> {
        let mut directories = vec![self.config_dir(), self.default_config_dir()];
        directories.dedup();
        directories
    }

    /// Returns `$XDG_STATE_HOME`, or `~/.local/state`.
    pub(crate) fn state_home(&self) -> PathBuf {
        self.resolve_xdg_dir("XDG_STATE_HOME", ".local/state")
    }

    /// Returns the directory of the journal, the audit log and the list of project outputs.
    pub(crate) fn state_dir(&self) -> PathBuf {
        self.state_home().join("omos")
    }

    /// Creates the state directory, accessible only to its owner, and returns its path.
    pub(crate) fn create_state_dir(&self) -> io::Result<PathBuf> {
        let directory = self.state_dir();
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(&directory)?;
        Ok(directory)
    }

    /// Returns `$XDG_DATA_HOME`, or `~/.local/share`.
    pub(crate) fn data_home(&self) -> PathBuf {
        self.resolve_xdg_dir("XDG_DATA_HOME", ".local/share")
    }

    /// Returns `$XDG_CACHE_HOME`, or `~/.cache`.
    pub(crate) fn cache_home(&self) -> PathBuf {
        self.resolve_xdg_dir("XDG_CACHE_HOME", ".cache")
    }

    /// Returns the directory that `variable` names, or else `default_path` in the home directory.
    fn resolve_xdg_dir(&self, variable: &str, default_path: &str) -> PathBuf {
        match self.non_empty_var(variable) {
            Some(directory) => self.to_absolute_path(directory),
            None => normalize_path(&self.home.join(default_path)),
        }
    }

    /// Resolves `path` against the working directory and normalizes it.
    pub(crate) fn to_absolute_path(&self, path: impl AsRef<Path>) -> PathBuf {
        normalize_path(&self.cwd.join(path))
    }

    /// Resolves a `path` from a config file: `~/` is the home directory, and a relative path starts
    /// at `base_dir`.
    pub(crate) fn expand_path(&self, path: &str, base_dir: &Path) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(relative_path) => normalize_path(&self.home.join(relative_path)),
            None => normalize_path(&base_dir.join(path)),
        }
    }

    /// Formats `path` for messages, with `~` in place of the home directory.
    pub(crate) fn display_path(&self, path: &Path) -> String {
        let is_home_root = self.home.parent().is_none();
        match path.strip_prefix(&self.home) {
            Ok(relative_path) if relative_path.as_os_str().is_empty() => "~".to_owned(),
            Ok(relative_path) if !is_home_root => {
                format!("~{MAIN_SEPARATOR}{}", relative_path.display())
            }
            _ => path.display().to_string(),
        }
    }

    /// Returns the first executable named `program` in `PATH`.
    ///
    /// Relative entries of `PATH` are ignored, so that a repository cannot supply the program.
    pub(crate) fn find_executable(&self, program: &str) -> Option<PathBuf> {
        let directories =
            std::env::split_paths(self.var("PATH")?).filter(|path| path.is_absolute());
        let search_path = std::env::join_paths(directories).ok()?;
        which::which_in_global(program, Some(search_path))
            .ok()?
            .find(|path| path.is_absolute())
    }
}

/// Returns the home directory. As in OpenCode, the variable takes precedence over the user
/// database.
#[expect(clippy::disallowed_methods, reason = "this value initializes `Env`")]
fn find_home_dir() -> Option<PathBuf> {
    std::env::var_os(HOME_VARIABLE)
        .map(PathBuf::from)
        .filter(|home| home.is_absolute())
        .or_else(|| Some(BaseDirs::new()?.home_dir().to_owned()))
}

/// Returns the canonical path of `directory`, or the process's working directory if it is `None`.
#[expect(clippy::disallowed_methods, reason = "this value initializes `Env`")]
fn resolve_working_dir(directory: Option<&Path>) -> Result<PathBuf, EnvError> {
    let Some(directory) = directory else {
        return std::env::current_dir().map_err(EnvError::UnreadableWorkingDirectory);
    };

    let canonical_path = canonicalize(directory)
        .map_err(|error| EnvError::InaccessibleDirectory(directory.to_owned(), error))?;
    if !canonical_path.is_dir() {
        return Err(EnvError::NotADirectory(directory.to_owned()));
    }
    Ok(canonical_path)
}

/// Converts `name` to uppercase on Windows, where variable names are case-insensitive.
fn normalize_variable_name(name: &str) -> Cow<'_, str> {
    if cfg!(windows) {
        name.to_uppercase().into()
    } else {
        name.into()
    }
}

/// Removes `.` and `..` from `path` without following symlinks, as OpenCode does.
pub(crate) fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                normalized.pop();
            }
            _ => normalized.push(component),
        }
    }
    normalized
}

/// Resolves every symlink in `path`. On Windows, the result has no verbatim (`\\?\`) prefix.
pub(crate) fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// Returns the canonical form of `path`, or `path` itself if it cannot be resolved.
pub(crate) fn canonicalize_or_keep(path: &Path) -> PathBuf {
    canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn display_path_inside_home_starts_with_tilde() {
        let env = Env::new("/home/me", "/");
        assert_eq!(env.display_path(Path::new("/home/me")), "~");
        assert_eq!(env.display_path(Path::new("/home/me/a")), "~/a");
        assert_eq!(env.display_path(Path::new("/home/media")), "/home/media");
        assert_eq!(Env::new("/", "/").display_path(Path::new("/a")), "/a");
    }

    #[test]
    fn find_executable_skips_file_without_execute_permission() {
        let root = tempfile::tempdir().unwrap();
        for (directory, mode) in [("first", 0o644), ("second", 0o755)] {
            let path = root.path().join(directory).join("tool");
            fs::create_dir(root.path().join(directory)).unwrap();
            fs::write(&path, "").unwrap();
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        }

        let search_path = format!("{0}/first:{0}/second", root.path().display());
        let env = Env::new("/", root.path()).with_var("PATH", &search_path);
        assert_eq!(
            env.find_executable("tool"),
            Some(root.path().join("second/tool"))
        );
        assert_eq!(env.with_var("PATH", "second").find_executable("tool"), None);
    }
}
