//! Finds the `{file:}` targets, instructions and local plugins that a config entry references.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::config::ConfigEntry;
use super::layout::Layout;
use crate::env::{Env, normalize_path};
use crate::error::{Error, Result};
use crate::pack::component::PackFile;
use crate::pack::paths::format_home_relative;
use crate::pack::source::PackReader;
use crate::pack::target::InstallTarget;
use crate::syntax::{Node, Value};

/// The prefixes with which a pack written for the user's config directory names its own files.
const CONFIG_DIRECTORY_PREFIXES: &[&str] = &[
    "~/.config/opencode/",
    "$HOME/.config/opencode/",
    "{env:HOME}/.config/opencode/",
];
const GLOB_CHARACTERS: [char; 3] = ['*', '?', '['];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ReferenceKind {
    /// A `{file:PATH}` in a string.
    FilePlaceholder,
    /// A path or glob in `instructions`.
    Instructions,
    /// A script or directory in `plugin`.
    Plugin,
}

#[derive(Debug)]
pub(in crate::pack) struct FileReference {
    pub(crate) kind: ReferenceKind,
    /// The path or glob as the pack's config has it.
    pub(crate) raw_path: String,
    /// The path or glob after installation, relative to the config directory.
    pub(crate) install_path: String,
    /// The files to install. Empty if the pack has none at `raw_path`.
    pub(crate) files: Vec<PackFile>,
}

impl FileReference {
    /// Prefixes the install path of the reference and of its files with `directory`.
    pub(crate) fn move_into(&mut self, directory: &str) {
        self.install_path = format!("{directory}/{}", self.install_path);
        for file in &mut self.files {
            file.relative_path = format!("{directory}/{}", file.relative_path);
        }
    }

    /// Replaces this reference in `entry` with the location of the files in `target`.
    pub(crate) fn rewrite_entry(&self, entry: &mut ConfigEntry, env: &Env, target: &InstallTarget) {
        let path = self.format_installed_path(env, target);
        if self.kind == ReferenceKind::FilePlaceholder {
            replace_file_placeholders(&mut entry.value, &self.raw_path, &path);
            return;
        }
        match &mut entry.value.value {
            Value::Array(path_and_options) => {
                if let Some(path_node) = path_and_options.first_mut() {
                    path_node.value = path.into();
                }
            }
            value => *value = path.into(),
        }
    }

    /// Returns the path by which the `opencode.json` of `target` references the installed files.
    fn format_installed_path(&self, env: &Env, target: &InstallTarget) -> String {
        let prefix = if target.is_project() {
            ".opencode/"
        } else {
            ""
        };
        match self.kind {
            ReferenceKind::FilePlaceholder | ReferenceKind::Plugin => {
                format!("./{prefix}{}", self.install_path)
            }
            ReferenceKind::Instructions if target.is_project() => {
                format!("{prefix}{}", self.install_path)
            }
            // OpenCode resolves relative instructions against the project, wherever the config is.
            ReferenceKind::Instructions => {
                let path = target.resolve_path(&self.install_path);
                format_home_relative(env, &path).unwrap_or_else(|| path.display().to_string())
            }
        }
    }
}

/// Returns the references in `entry`, with their files. Fails if one points outside the pack.
pub(in crate::pack) fn find_references(
    reader: &PackReader,
    layout: &Layout,
    entry: &ConfigEntry,
) -> Result<Vec<FileReference>> {
    let placeholder_paths = list_file_placeholder_paths(&entry.value);
    if !placeholder_paths.is_empty() {
        return placeholder_paths
            .into_iter()
            .map(|path| resolve_reference(reader, layout, ReferenceKind::FilePlaceholder, path))
            .collect();
    }

    let Some(specifier) = entry.specifier().and_then(Node::as_text) else {
        return Ok(Vec::new());
    };
    let specifier = specifier.to_template().into_owned();
    let is_path = specifier.starts_with(['.', '~', '/', '$', '{'])
        || specifier.starts_with("file:")
        || Path::new(&specifier).is_absolute();
    let kind = match entry.list_key() {
        Some("plugin") if is_path => ReferenceKind::Plugin,
        Some("instructions") if is_path || !specifier.contains("://") => {
            ReferenceKind::Instructions
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec![resolve_reference(reader, layout, kind, specifier)?])
}

/// Returns the path in each `{file:PATH}` under `value`.
fn list_file_placeholder_paths(value: &Node) -> Vec<String> {
    let mut paths = Vec::new();
    value.walk(&mut |_, node| {
        if let Some(text) = node.as_text() {
            let tokens = text
                .placeholders()
                .iter()
                .map(|placeholder| &*placeholder.token);
            paths.extend(tokens.filter_map(parse_file_placeholder).map(str::to_owned));
        }
    });
    paths
}

fn parse_file_placeholder(token: &str) -> Option<&str> {
    token.strip_circumfix("{file:", '}')
}

/// Replaces each `{file:old_path}` under `node` with `{file:new_path}`.
fn replace_file_placeholders(node: &mut Node, old_path: &str, new_path: &str) {
    match &mut node.value {
        Value::String(text) => {
            for placeholder in text.placeholders_mut() {
                if parse_file_placeholder(&placeholder.token) == Some(old_path) {
                    placeholder.token = format!("{{file:{new_path}}}");
                }
            }
        }
        Value::Array(items) => {
            for item in items.iter_mut() {
                replace_file_placeholders(item, old_path, new_path);
            }
        }
        Value::Object(object) => {
            for child in object.values_mut() {
                replace_file_placeholders(child, old_path, new_path);
            }
        }
        _ => {}
    }
}

/// Returns the paths in the pack that `raw_path` from its config may denote, the likeliest first.
/// Fails if `raw_path` points outside the pack.
pub(super) fn list_candidate_paths(
    reader: &PackReader,
    layout: &Layout,
    raw_path: &str,
) -> Result<Vec<PathBuf>> {
    let path = raw_path
        .trim_start_matches("file://")
        .replace("\\\\", "/")
        .replace('\\', "/");
    let unprefixed_path = CONFIG_DIRECTORY_PREFIXES
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix));
    let preferred_base = match unprefixed_path {
        Some(_) => &layout.root,
        None => layout.config_directory(),
    };
    let subpath = unprefixed_path.unwrap_or(&path);
    let candidates = [
        preferred_base,
        &layout.root,
        layout.config_directory(),
        reader.directory(),
    ]
    .map(|base| normalize_path(&base.join(subpath)));

    let is_absolute = subpath.starts_with(['~', '/', '$']) || subpath.contains("{env:");
    if is_absolute || !reader.contains_path(&candidates[0]) {
        let message = format!("the pack's config references {raw_path}, which is outside the pack");
        return Err(Error::user(message)
            .with_hint("remove that entry from the pack, or exclude it with --only"));
    }
    Ok(candidates
        .into_iter()
        .filter(|path| path.starts_with(reader.directory()) && reader.contains_path(path))
        .collect())
}

/// Reads the files at the first candidate for `raw_path` that has any.
fn resolve_reference(
    reader: &PackReader,
    layout: &Layout,
    kind: ReferenceKind,
    raw_path: String,
) -> Result<FileReference> {
    let mut reference = FileReference {
        kind,
        raw_path,
        install_path: String::new(),
        files: Vec::new(),
    };
    for candidate in list_candidate_paths(reader, layout, &reference.raw_path)? {
        let paths = list_referenced_files(reader, layout, &reference, &candidate)?;
        let install_path = compute_install_path(reader, layout, &candidate)?;
        // The install path is inserted into a `{file:}` without escaping.
        let needs_escaping =
            install_path.contains(['"', '{', '}']) || install_path.contains(char::is_control);
        if paths.is_empty() || needs_escaping {
            continue;
        }

        reference.install_path = install_path;
        for path in &paths {
            let relative_path = compute_install_path(reader, layout, path)?;
            reference.files.push(reader.read_file(path, relative_path)?);
        }
        break;
    }
    Ok(reference)
}

/// Returns `path` relative to the root, or to the pack's directory if it is outside the root.
fn compute_install_path(reader: &PackReader, layout: &Layout, path: &Path) -> Result<String> {
    let base = if path.starts_with(&layout.root) {
        &layout.root
    } else {
        reader.directory()
    };
    PackReader::make_relative(path, base)
}

/// Returns the files that `reference` needs if its path denotes `candidate`.
fn list_referenced_files(
    reader: &PackReader,
    layout: &Layout,
    reference: &FileReference,
    candidate: &Path,
) -> Result<Vec<PathBuf>> {
    let is_in_subdirectory = candidate
        .parent()
        .is_some_and(|parent| !layout.root.starts_with(parent));
    match reference.kind {
        ReferenceKind::Instructions if reference.raw_path.contains(GLOB_CHARACTERS) => {
            expand_glob(reader, candidate)
        }
        ReferenceKind::Plugin if candidate.is_dir() => reader.list_files(candidate),
        // A script may import its sibling files.
        ReferenceKind::Plugin if candidate.is_file() && is_in_subdirectory => {
            reader.list_files(&candidate.with_file_name(""))
        }
        _ if candidate.is_file() => reader.list_files(candidate),
        _ => Ok(Vec::new()),
    }
}

/// Returns the pack's files that match `glob_path`. An invalid glob matches none.
fn expand_glob(reader: &PackReader, glob_path: &Path) -> Result<Vec<PathBuf>> {
    let literal_prefix = glob_path
        .ancestors()
        .find(|ancestor| !reader.display_path(ancestor).contains(GLOB_CHARACTERS));
    let (Some(base), Ok(pattern)) = (
        literal_prefix,
        Pattern::new(&reader.display_path(glob_path)),
    ) else {
        return Ok(Vec::new());
    };

    let options = MatchOptions {
        require_literal_separator: true,
        require_literal_leading_dot: true,
        case_sensitive: true,
    };
    let mut paths = reader.list_files(base)?;
    paths.retain(|path| pattern.matches_with(&reader.display_path(path), options));
    Ok(paths)
}
