//! The state of one path on disk, and the platform-specific code that reads and creates it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::content::Content;
use crate::error::{Context, Result, bail};
use crate::text::hash_bytes;

/// The mode of a new file before the umask is applied.
pub(super) const DEFAULT_FILE_MODE: u32 = 0o666;
const OWNER_WRITE_BIT: u32 = 0o200;
const OTHERS_READ_BIT: u32 = 0o004;

/// What exists at a path, without following a symlink.
#[derive(Clone, Debug)]
pub(crate) enum FileState {
    Absent,
    /// A regular file. If `mode` is `None`, the umask determines the mode.
    File {
        content: Content,
        mode: Option<u32>,
    },
    /// A symlink, with its target.
    Symlink(PathBuf),
}

/// Modes are compared only if both files have one.
impl PartialEq for FileState {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Absent, Self::Absent) => true,
            (Self::Symlink(left), Self::Symlink(right)) => left == right,
            (Self::File { content: left, .. }, Self::File { content: right, .. }) => {
                let modes = self.mode().zip(other.mode());
                left == right && modes.is_none_or(|(left, right)| left == right)
            }
            _ => false,
        }
    }
}

impl FileState {
    /// Reads `path` without following a symlink. Fails if it is a directory or a special file.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let error_context = || format!("cannot read {}", path.display());
        let metadata = match path.symlink_metadata() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::Absent);
            }
            result => result.with_context(error_context)?,
        };

        if metadata.is_symlink() {
            return Ok(Self::Symlink(
                fs::read_link(path).with_context(error_context)?,
            ));
        }
        if !metadata.is_file() {
            bail!("{} exists and is not a regular file", path.display());
        }
        Ok(Self::File {
            content: Content::from_file_range(path, 0, metadata.len())
                .with_context(error_context)?,
            mode: Some(get_mode(&metadata)),
        })
    }

    /// The content, if this is a regular file.
    pub(crate) fn content(&self) -> Option<&Content> {
        match self {
            Self::File { content, .. } => Some(content),
            _ => None,
        }
    }

    pub(crate) fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } => *mode,
            _ => None,
        }
    }

    /// Whether the mode denies the owner write access. Unlike an access check, this applies to
    /// root.
    pub(crate) fn is_read_only(&self) -> bool {
        self.mode().is_some_and(|mode| mode & OWNER_WRITE_BIT == 0)
    }

    /// Returns the hash of the file's content or the symlink's target, or `None` if absent.
    pub(crate) fn compute_hash(&self) -> Option<String> {
        match self {
            Self::Absent => None,
            Self::File { content, .. } => Some(content.compute_hash()),
            // The prefix is part of the stored format of the journal and the lock file.
            Self::Symlink(target) => Some(hash_bytes(
                format!("link to {}", target.display()).as_bytes(),
            )),
        }
    }

    /// Creates this file or symlink at `path`, which will be renamed to `destination`.
    ///
    /// If a regular file exists at `destination`, the new file gets its owner.
    pub(super) fn create(&self, path: &Path, destination: &Path) -> io::Result<PendingSync> {
        match self {
            Self::Absent => Ok(PendingSync(None)),
            Self::Symlink(target) => {
                create_symlink(target, path)?;
                Ok(PendingSync(None))
            }
            Self::File { content, mode } => {
                let replaced_file = destination
                    .symlink_metadata()
                    .ok()
                    .filter(fs::Metadata::is_file);
                let mut file = create_file(path, *mode, replaced_file.as_ref())?;
                content.copy_to(&mut file)?;
                Ok(PendingSync(replaced_file.is_some().then_some(file)))
            }
        }
    }
}

/// A new file that must be synced before it replaces another, or `None` if it replaces no file.
///
/// After a power failure, a file that was renamed but never synced can be empty.
#[must_use]
pub(super) struct PendingSync(Option<fs::File>);

impl PendingSync {
    pub(super) fn sync(self) -> io::Result<()> {
        self.0.map_or(Ok(()), |file| file.sync_data())
    }
}

/// Returns the mode of the file at `path`, or `None` if it is world-readable or missing.
pub(super) fn read_private_mode(path: &Path) -> Option<u32> {
    let mode = get_mode(&path.metadata().ok()?);
    (mode & OTHERS_READ_BIT == 0).then_some(mode)
}

#[cfg(unix)]
fn get_mode(metadata: &fs::Metadata) -> u32 {
    use std::os::unix::fs::MetadataExt;

    const PERMISSION_BITS: u32 = 0o7777;
    metadata.mode() & PERMISSION_BITS
}

#[cfg(not(unix))]
fn get_mode(metadata: &fs::Metadata) -> u32 {
    if metadata.permissions().readonly() {
        0o444
    } else {
        0o644
    }
}

/// Creates a new file at `path` with exactly `mode`, and with the owner of `replaced_file`.
#[cfg(unix)]
fn create_file(
    path: &Path,
    mode: Option<u32>,
    replaced_file: Option<&fs::Metadata>,
) -> io::Result<fs::File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};

    let file = fs::File::options()
        .write(true)
        .create_new(true)
        .mode(mode.unwrap_or(DEFAULT_FILE_MODE))
        .open(path)?;
    if let Some(replaced_file) = replaced_file {
        // Only root can change the owner. Any other user already owns the file.
        let _ = fchown(&file, Some(replaced_file.uid()), Some(replaced_file.gid()));
    }
    if let Some(mode) = mode {
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create_file(
    path: &Path,
    _mode: Option<u32>,
    _replaced_file: Option<&fs::Metadata>,
) -> io::Result<fs::File> {
    fs::File::create_new(path)
}

/// Creates a symlink to `target` at `path`.
#[cfg(unix)]
pub(crate) fn create_symlink(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Creates a symlink to `target` at `path`.
#[cfg(windows)]
pub(crate) fn create_symlink(target: &Path, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    if path.with_file_name("").join(target).is_dir() {
        symlink_dir(target, path)
    } else {
        symlink_file(target, path)
    }
}
