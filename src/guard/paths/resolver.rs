//! Resolves paths against a home and a working directory, and checks the properties that depend
//! on those.

use std::path::Path;
use std::sync::Arc;

use super::resolved_path::{HOME_COMPONENT, ResolvedPath};
use super::tables;
use super::user_rules::{PathForms, PathRule, UserRules};
use crate::guard::ExecContext;
use crate::guard::arg::{Arg, UNKNOWN};

/// A working directory of this many bytes is treated as unknown.
const MAX_PATH_LENGTH: usize = 4096;
/// How many ancestors of a protected file are protected from deletion.
const PROTECTED_ANCESTOR_COUNT: usize = 2;

/// The directories that apply to one command. All are absolute POSIX paths.
#[derive(Clone)]
pub(in crate::guard) struct PathResolver {
    pub(in crate::guard) home: String,
    pub(in crate::guard) cwd: String,
    /// The working directory at the start of the line.
    project: String,
    protected_paths: Vec<String>,
    config_targets: Vec<String>,
    user_rules: Arc<UserRules>,
}

impl PathResolver {
    pub(in crate::guard) fn new(context: &ExecContext) -> Self {
        let cwd = to_posix_path(&context.cwd);
        Self {
            home: to_posix_path(&context.home),
            project: cwd.clone(),
            cwd,
            protected_paths: context.protected_paths.iter().map(to_posix_path).collect(),
            config_targets: context.config_targets.iter().map(to_posix_path).collect(),
            user_rules: Arc::new(UserRules::new(context)),
        }
    }

    /// Returns `path` as an absolute path, without normalizing it.
    pub(in crate::guard) fn make_absolute(&self, path: &str) -> String {
        let path = convert_drive_prefix(path);
        if let Some(rest) = path.strip_prefix("~/")
            && !rest.is_empty()
        {
            // The shell does not expand a tilde after `=` or `@`, but many programs do.
            format!("{}/{rest}", self.home)
        } else if path.starts_with('/') {
            path
        } else if path.starts_with(UNKNOWN) {
            format!("/{UNKNOWN}/{path}")
        } else {
            format!("{}/{path}", self.cwd)
        }
    }

    /// Returns `path` as an absolute, normalized path.
    pub(in crate::guard) fn resolve(&self, path: &Arg) -> ResolvedPath {
        let mut components = normalize_path(&self.make_absolute(&path.text));
        if let Some(count) = self.count_home_components(&components) {
            components.splice(..count, [HOME_COMPONENT.to_owned()]);
        }
        ResolvedPath {
            user_rule: self.find_user_rule(path, &components),
            components,
            is_glob: path.is_glob,
        }
    }

    /// Returns the user's rule for `path`, which resolves to `components`.
    fn find_user_rule(&self, path: &Arg, components: &[String]) -> Option<PathRule> {
        if self.user_rules.is_empty() {
            return None;
        }
        let absolute = normalize_path(&self.make_absolute(&path.text));
        let relative = match absolute.strip_prefix(normalize_path(&self.project).as_slice()) {
            Some(relative) => format!("/{}", relative.join("/")),
            None => absolute.join("/"),
        };
        let forms = PathForms {
            absolute: absolute.join("/"),
            abbreviated: components.join("/"),
            relative,
        };
        self.user_rules.find_rule(&forms, path.is_glob)
    }

    /// Returns whether `path` is the project or one of its ancestors.
    pub(in crate::guard) fn contains_project(&self, path: &ResolvedPath) -> bool {
        self.resolve_literal(&self.project)
            .components
            .starts_with(&path.components)
    }

    /// Returns the resolver that applies after `cd directory`.
    pub(in crate::guard) fn with_cwd(&self, directory: &Arg) -> Self {
        let mut cwd = self.make_absolute(&directory.text);
        if cwd.len() >= MAX_PATH_LENGTH {
            cwd = format!("/{UNKNOWN}/{UNKNOWN}");
        }
        Self {
            cwd,
            ..self.clone()
        }
    }

    /// Returns whether an earlier `cd` has changed the working directory.
    pub(in crate::guard) fn has_changed_directory(&self) -> bool {
        self.cwd != self.project
    }

    /// Returns whether the working directory is in the project. A hidden directory does not count,
    /// because it may belong to a tool.
    pub(in crate::guard) fn is_cwd_in_project(&self) -> bool {
        normalize_path(&self.cwd)
            .strip_prefix(normalize_path(&self.project).as_slice())
            .is_some_and(|relative| !relative.iter().any(|name| name.starts_with('.')))
    }

    /// Returns whether `path` is a home directory or an ancestor of one. A temporary directory
    /// does not count.
    pub(in crate::guard) fn contains_home(&self, path: &ResolvedPath) -> bool {
        path.matches_table(tables::HOMES_AND_ANCESTORS)
            || (normalize_path(&self.home).starts_with(&path.components)
                && !path.matches_table(tables::TEMP_DIRECTORIES))
    }

    /// Returns whether a recursive search of `path` may reach credentials.
    pub(in crate::guard) fn may_contain_secrets(&self, path: &ResolvedPath) -> bool {
        self.contains_home(path) || path.matches_table(tables::SECRET_ANCESTORS)
    }

    /// Returns whether `path` is a system directory, a home directory or an ancestor of one.
    pub(in crate::guard) fn is_system_directory(&self, path: &ResolvedPath) -> bool {
        self.contains_home(path) || path.matches_table(tables::SYSTEM_DIRECTORIES)
    }

    /// Returns whether deleting `path` breaks the system or loses much of the user's data.
    pub(in crate::guard) fn is_critical_directory(&self, path: &ResolvedPath) -> bool {
        // For the project `~/x/repo`, `~/x` probably holds the user's other projects.
        let project = self.resolve_literal(&self.project).components;
        let is_projects_root = matches!(&path.components[..], [first, _] if first == HOME_COMPONENT)
            && project.len() > path.components.len()
            && project.starts_with(&path.components);

        self.is_system_directory(path)
            || path.matches_table(tables::USER_DATA_DIRECTORIES)
            || is_projects_root
    }

    /// Returns whether `path` is one of the guard's own files, or a glob that matches one.
    pub(in crate::guard) fn is_protected(&self, path: &ResolvedPath) -> bool {
        path.matches_table(tables::GUARD_SETTINGS_FILES)
            || self
                .resolve_protected_paths()
                .any(|file| path.expands_to(&file.components))
    }

    /// Returns whether `path` is the parent or grandparent of a protected file. The project and
    /// its ancestors never count.
    pub(in crate::guard) fn contains_protected(&self, path: &ResolvedPath) -> bool {
        if self.contains_project(path) {
            return false;
        }
        self.resolve_protected_paths().any(|file| {
            (1..=PROTECTED_ANCESTOR_COUNT).any(|levels| {
                let ancestor_length = file.components.len().saturating_sub(levels);
                path.expands_to(&file.components[..ancestor_length])
            })
        })
    }

    /// Returns whether `path` is a file that sets the agents' permissions. A glob counts only if
    /// it targets such a name.
    pub(in crate::guard) fn is_agent_config(&self, path: &ResolvedPath) -> bool {
        path.matches_table(tables::AGENT_CONFIG_FILES)
            || self
                .config_targets
                .iter()
                .any(|target| path.components == self.resolve_literal(target).components)
    }

    fn resolve_literal(&self, path: &str) -> ResolvedPath {
        self.resolve(&Arg::literal(path))
    }

    fn resolve_protected_paths(&self) -> impl Iterator<Item = ResolvedPath> {
        self.protected_paths
            .iter()
            .map(|path| self.resolve_literal(path))
    }

    /// Returns how many leading `components`, the root included, name any user's home directory.
    fn count_home_components(&self, components: &[String]) -> Option<usize> {
        let home = normalize_path(&self.home);
        if home.len() > 1 && components.starts_with(&home) {
            return Some(home.len());
        }

        let names: Vec<_> = components.iter().map(String::as_str).collect();
        match names[..] {
            [_, "home" | "users", _, ..] | [_, "var", "root", ..] => Some(3),
            [_, "root", ..] => Some(2),
            _ => None,
        }
    }
}

/// Returns `path` as a POSIX shell writes it. On Windows, `C:\Users` becomes `/C/Users`.
pub(in crate::guard) fn to_posix_path(path: impl AsRef<Path>) -> String {
    let text = path.as_ref().to_string_lossy();
    if cfg!(windows) {
        convert_drive_prefix(&text.replace('\\', "/"))
    } else {
        text.into_owned()
    }
}

/// Converts `c:/x` to `/c/x`, and returns any other `path` unchanged.
fn convert_drive_prefix(path: &str) -> String {
    match path.split_once(":/") {
        Some((drive, rest)) if drive.len() == 1 => format!("/{drive}/{rest}"),
        _ => path.to_owned(),
    }
}

/// Splits `absolute_path` into lowercase components, and resolves `.` and `..` lexically. The first
/// component is empty and represents the root.
fn normalize_path(absolute_path: &str) -> Vec<String> {
    let mut components = vec![String::new()];
    for name in absolute_path.to_lowercase().split('/') {
        match name {
            "" | "." => {}
            ".." => {
                if components.len() > 1 {
                    components.pop();
                }
            }
            // On macOS, these three are symlinks into /private.
            "etc" | "var" | "tmp" if components[1..] == ["private"] => {
                components[1] = name.to_owned();
            }
            _ => components.push(name.to_owned()),
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolve_normalizes_path() {
        let resolver = PathResolver::new(&ExecContext::new("/home/me", "/home/me/repo"));
        for (path, expected) in [
            ("./src/../README.md", "~/repo/readme.md"),
            ("/Users/other/.ssh", "~/.ssh"),
            ("/private/etc/hosts", "/etc/hosts"),
            ("/../../etc", "/etc"),
            ("C:/Windows", "/c/windows"),
        ] {
            assert_eq!(
                resolver.resolve_literal(path).components.join("/"),
                expected
            );
        }
    }
}
