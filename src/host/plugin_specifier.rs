//! Recognizes oh-my-opencode-slim in the package name, URL or path of a plugin entry.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use url::Url;

use crate::fs::OverlayFs;
use crate::syntax::Node;

/// The npm package of the plugin whose config format omos reads.
pub(crate) const PLUGIN_NAME: &str = "oh-my-opencode-slim";

/// The extensions of a repository, an archive or a script that contains the plugin.
const PLUGIN_EXTENSIONS: &[&str] = &[".git", ".tgz", ".tar.gz", ".tar", ".js", ".mjs", ".ts"];
/// The file stems of the plugin's entry points.
const ENTRY_POINT_STEMS: &[&str] = &["index", "server", "tui", "tui2"];
/// The URL segments that follow a repository's name in the URL of one of its revisions.
const REVISION_URL_SEGMENTS: &[&str] = &["archive", "tarball", "tar.gz", "tree", "releases", "-"];

/// Whether `specifier`, which is a package, a URL or a path, registers oh-my-opencode-slim.
pub(crate) fn is_slim_plugin_specifier(specifier: &str) -> bool {
    if !specifier.contains(PLUGIN_NAME) || specifier.starts_with('-') {
        return false;
    }

    let specifier = specifier.strip_prefix("npm:").unwrap_or(specifier);
    // A leading `@` starts a scope, not a version.
    let name_end = specifier
        .match_indices('@')
        .map(|(index, _)| index)
        .find(|index| *index > 0);
    let (name, version) = specifier.split_at(name_end.unwrap_or(specifier.len()));
    if name == PLUGIN_NAME {
        return true;
    }
    if let Some(alias_target) = version.strip_prefix("@npm:") {
        return alias_target.split('@').next() == Some(PLUGIN_NAME);
    }

    let is_location = specifier.contains(['/', '\\', ':']) || specifier.ends_with(".tgz");
    is_location && is_slim_plugin_location(specifier)
}

/// Whether the URL or path `location` is the plugin's repository, archive, directory or entry
/// point. Other files below a directory with the plugin's name do not match, because the user's
/// prompt directory has that name too.
fn is_slim_plugin_location(location: &str) -> bool {
    let path = location.split(['#', '?']).next().unwrap_or(location);
    let is_remote = path.contains("http://") || path.contains("https://");
    let segments: Vec<_> = path
        .split(['/', '\\', ':'])
        .filter(|segment| !["", "."].contains(segment))
        .collect();

    for (index, segment) in segments.iter().enumerate() {
        let subpath = &segments[index + 1..];

        // `@scope/oh-my-opencode-slim` is another package.
        let is_scoped = index > 0 && segments[index - 1].starts_with('@');
        if is_scoped && segment.starts_with(PLUGIN_NAME) && !subpath.contains(&"node_modules") {
            return false;
        }

        let is_revision_url = is_remote
            && subpath
                .first()
                .is_some_and(|next| REVISION_URL_SEGMENTS.contains(next));
        if is_slim_plugin_segment(segment) && (is_entry_point(subpath) || is_revision_url) {
            return true;
        }
    }
    false
}

/// Whether loading `subpath`, the segments below the plugin's directory, loads the plugin.
fn is_entry_point(subpath: &[&str]) -> bool {
    match subpath {
        [] | ["dist"] | ["dist", "server", "index.js"] => true,
        ["dist" | "src", file_name] => {
            let stem = file_name.split('.').next();
            stem.is_some_and(|stem| ENTRY_POINT_STEMS.contains(&stem))
        }
        _ => false,
    }
}

/// Whether the path segment `segment` is the plugin's name, optionally followed by a version or a
/// default branch, and by an extension.
fn is_slim_plugin_segment(segment: &str) -> bool {
    let Some(suffix) = segment.strip_prefix(PLUGIN_NAME) else {
        return false;
    };
    let suffix = PLUGIN_EXTENSIONS
        .iter()
        .find_map(|extension| suffix.strip_suffix(extension))
        .unwrap_or(suffix);
    let Some(revision) = suffix.strip_prefix('-') else {
        return suffix.is_empty() || suffix.starts_with('@');
    };

    let is_version = revision
        .trim_start_matches('v')
        .split_once('.')
        .is_some_and(|(major, _)| major.parse::<u32>().is_ok());
    is_version || ["main", "master"].contains(&revision)
}

/// Returns the path that `specifier` names, or `None` if it is a package or a remote URL. A
/// relative path starts at the directory of the file that contains `entry`.
pub(crate) fn resolve_plugin_path(
    files: &OverlayFs,
    specifier: &str,
    entry: &Node,
) -> Option<PathBuf> {
    if specifier.starts_with("file://") {
        return Url::parse(specifier).ok()?.to_file_path().ok();
    }
    let path = specifier.strip_prefix("file:").unwrap_or(specifier);
    if !path.starts_with(['.', '~']) && !Path::new(path).is_absolute() {
        return None;
    }

    let config_directory = entry.span().and_then(|span| span.path().parent());
    let base_directory = files
        .env
        .to_absolute_path(config_directory.unwrap_or(&files.env.cwd));
    Some(files.env.expand_path(path, &base_directory))
}

/// Returns the `package.json` of `directory`, if that package is the plugin.
pub(crate) fn read_slim_manifest(files: &OverlayFs, directory: &Path) -> Option<serde_json::Value> {
    let source = files.read(&directory.join("package.json")).ok()??;
    let manifest: serde_json::Value = serde_json::from_str(source.content()).ok()?;
    (manifest["name"] == PLUGIN_NAME).then_some(manifest)
}

/// Whether `specifier`, from the plugin list's `entry`, is the path of a copy of the plugin or of
/// its entry point, whatever the directory is called.
pub(super) fn is_slim_checkout(files: &OverlayFs, specifier: &str, entry: &Node) -> bool {
    let Some(path) = resolve_plugin_path(files, specifier, entry) else {
        return false;
    };
    path.ancestors().any(|directory| {
        let subpath = path.strip_prefix(directory).unwrap_or(&path);
        let segments: Vec<_> = subpath.iter().filter_map(OsStr::to_str).collect();
        is_entry_point(&segments) && read_slim_manifest(files, directory).is_some()
    })
}
