//! Uncached reads of files, directories and symlinks, and checks of write access.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::env::{canonicalize_or_keep, normalize_path};
use crate::syntax::Source;

pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;

/// The length at which a chain of symlinks is considered a loop.
const MAX_SYMLINK_HOPS: usize = 128;

/// The text of a file, or `None` if the file does not exist.
pub(crate) type ReadResult = Result<Option<Arc<Source>>, ReadError>;

/// The reason that an existing path cannot be read as text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum ReadError {
    /// The path is a symlink to this missing target.
    #[error("it is a symlink to {}, which does not exist", .0.display())]
    DanglingSymlink(PathBuf),
    #[error("it is a symlink loop")]
    SymlinkLoop,
    #[error("it is a directory, not a file")]
    IsDirectory,
    #[error("it is a pipe, socket or device, not a regular file")]
    SpecialFile,
    #[error("it is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("it is not UTF-8 text (line {line})")]
    NotUtf8 { line: usize },
    /// The message of an I/O error. `io::Error` itself cannot be cloned out of a cache.
    #[error("{0}")]
    Io(String),
}

impl ReadError {
    /// Classifies the `error` with which resolving the symlink at `path` failed.
    pub(crate) fn from_broken_symlink(path: &Path, error: &io::Error) -> Self {
        match follow_symlinks(path) {
            None => Self::SymlinkLoop,
            Some(target) if is_not_found(error) => Self::DanglingSymlink(target),
            Some(_) => Self::Io(error.to_string()),
        }
    }

    /// Returns a hint on how to make the file readable.
    pub(crate) fn help(&self) -> &'static str {
        match self {
            Self::DanglingSymlink(_) | Self::SymlinkLoop => {
                "point the symlink at an existing file, or delete it"
            }
            Self::IsDirectory | Self::SpecialFile => "replace it with a regular file, or remove it",
            Self::TooLarge => "make the file smaller",
            Self::NotUtf8 { .. } => "save the file as UTF-8",
            Self::Io(_) => "check the file's owner and mode",
        }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// An entry of a directory listing.
#[derive(Clone, Debug)]
pub(crate) struct DirectoryEntry {
    pub(crate) path: PathBuf,
    /// Whether the entry is a directory or a symlink to one.
    pub(crate) is_dir: bool,
    pub(crate) is_symlink: bool,
}

impl DirectoryEntry {
    /// Returns the file name, or an empty string if it is not UTF-8.
    pub(crate) fn name(&self) -> &str {
        self.path
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }
}

/// Follows the chain of symlinks that starts at `path` and returns the first path that is not a
/// symlink, or `None` if the chain is a loop.
///
/// The result need not exist. Symlinks among its parent directories are not resolved.
pub(crate) fn follow_symlinks(path: &Path) -> Option<PathBuf> {
    let mut current_path = path.to_owned();
    for _ in 0..MAX_SYMLINK_HOPS {
        let Ok(target) = fs::read_link(&current_path) else {
            return Some(current_path);
        };
        current_path = normalize_path(&current_path.with_file_name("").join(target));
    }
    None
}

/// Returns why a write to `path` would fail, or `None` if it would not.
pub(crate) fn find_write_failure(path: &Path) -> Option<ErrorKind> {
    let target = canonicalize_or_keep(path);
    if target
        .metadata()
        .is_ok_and(|metadata| metadata.permissions().readonly())
    {
        return Some(ErrorKind::PermissionDenied);
    }
    let directory = target.ancestors().skip(1).find(|parent| parent.is_dir())?;
    Some(tempfile::tempfile_in(directory).err()?.kind())
}

/// Reads the regular UTF-8 file at `path`, following symlinks.
pub(crate) fn read_file(path: &Path) -> ReadResult {
    let metadata = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_symlink() => path
            .metadata()
            .map_err(|error| ReadError::from_broken_symlink(path, &error))?,
        Ok(metadata) => metadata,
        Err(error) if is_not_found(&error) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    if metadata.is_dir() {
        return Err(ReadError::IsDirectory);
    }
    if !metadata.is_file() {
        return Err(ReadError::SpecialFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }

    tracing::debug!(?path, bytes = metadata.len(), "reading file");
    let text = String::from_utf8(fs::read(path)?).map_err(|error| {
        let valid_prefix = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid_prefix.split(|byte| *byte == b'\n').count();
        ReadError::NotUtf8 { line }
    })?;
    Ok(Some(Source::new(path, text)))
}

/// Returns the readable entries of `directory`, sorted by name.
pub(super) fn read_directory(directory: &Path) -> Vec<DirectoryEntry> {
    let Ok(listing) = fs::read_dir(directory) else {
        return Vec::new();
    };

    let mut entries = Vec::new();
    for entry in listing.flatten() {
        let Ok(file_type) = entry.file_type() else {
            continue;
        };
        let path = entry.path();
        entries.push(DirectoryEntry {
            is_dir: file_type.is_dir() || (file_type.is_symlink() && path.is_dir()),
            is_symlink: file_type.is_symlink(),
            path,
        });
    }
    entries.sort_by(|left, right| left.path.file_name().cmp(&right.path.file_name()));
    entries
}

fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn follow_symlinks_returns_missing_target_of_relative_chain() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("nested")).unwrap();
        symlink("nested/second", root.path().join("first")).unwrap();
        symlink("../missing", root.path().join("nested/second")).unwrap();

        let target = follow_symlinks(&root.path().join("first"));
        assert_eq!(target, Some(root.path().join("missing")));
    }

    #[test]
    fn follow_symlinks_returns_none_for_loop() {
        let root = tempfile::tempdir().unwrap();
        symlink("loop", root.path().join("loop")).unwrap();
        assert_eq!(follow_symlinks(&root.path().join("loop")), None);
    }
}
