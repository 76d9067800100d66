//! Path helpers. The relative paths that they return use `/` on every platform.

use std::path::{Component, Path};

use crate::env::{Env, canonicalize};

/// Returns the last component of `path`, if it is UTF-8.
pub(super) fn get_file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// Whether `path` exists on disk, even as a dangling symlink.
pub(super) fn exists_on_disk(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Returns `path` relative to its ancestor `directory`, or `None` if `path` is outside `directory`
/// or not UTF-8.
pub(super) fn strip_directory(path: &Path, directory: &Path) -> Option<String> {
    join_with_slashes(path.strip_prefix(directory).ok()?)
}

/// Returns `path` as `~/...`, or `None` if it is outside the home directory.
pub(super) fn format_home_relative(env: &Env, path: &Path) -> Option<String> {
    let relative_path = strip_directory(path, &env.home)
        .or_else(|| strip_directory(path, &canonicalize(&env.home).ok()?))?;
    Some(format!("~/{relative_path}"))
}

/// Returns `path` relative to `base`, always starting with `./` or `../`. Returns `None` if no such
/// path exists or it is not UTF-8.
pub(super) fn format_dot_relative(path: &Path, base: &Path) -> Option<String> {
    let relative_path = pathdiff::diff_paths(path, base).filter(|path| path.is_relative())?;
    let text = join_with_slashes(&relative_path)?;
    if !relative_path.starts_with(Component::ParentDir) {
        Some(format!("./{text}"))
    } else if relative_path.ends_with(Component::ParentDir) {
        Some(format!("{text}/"))
    } else {
        Some(text)
    }
}

fn join_with_slashes(path: &Path) -> Option<String> {
    let names: Option<Vec<_>> = path.iter().map(|name| name.to_str()).collect();
    Some(names?.join("/"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn dot_relative_path_matches_lock_file_format() {
        for (path, expected) in [
            ("/a/b", "./"),
            ("/a/b/kit", "./kit"),
            ("/a", "../"),
            ("/", "../../"),
            ("/c/kit", "../../c/kit"),
        ] {
            let actual = format_dot_relative(Path::new(path), Path::new("/a/b"));
            assert_eq!(actual.as_deref(), Some(expected));
        }
    }
}
