//! Reads a pack's files, within the size limits and never from outside the pack.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::env::{Env, canonicalize, normalize_path};
use crate::error::{Context, Error, Result, bail};
use crate::fs::{DirectoryEntry, MAX_FILE_BYTES, OverlayFs, follow_symlinks};
use crate::pack::component::PackFile;
use crate::pack::paths::strip_directory;
use crate::store::FileState;

const MIB: u64 = 1 << 20;
const MAX_FILE_COUNT: usize = 10_000;
const MAX_TOTAL_BYTES: u64 = 256 * MIB;
/// The names of the files and directories that are never installed.
const IGNORED_NAMES: &[&str] = &[".git", "node_modules", ".DS_Store"];
const PERMISSION_BITS: u32 = 0o777;
const OWNER_READ_WRITE: u32 = 0o600;

pub(in crate::pack) struct PackReader {
    files: OverlayFs,
    directory: PathBuf,
    /// The files read so far. Each counts once towards the limits, however often it is read.
    read_paths: RefCell<HashSet<PathBuf>>,
    total_bytes: Cell<u64>,
}

impl PackReader {
    /// Creates a reader of the pack in `directory`, which must be canonical.
    pub(crate) fn new(env: &Env, directory: &Path) -> Self {
        Self {
            files: OverlayFs::new(env),
            directory: directory.to_owned(),
            read_paths: RefCell::default(),
            total_bytes: Cell::new(0),
        }
    }

    /// The underlying file system, which enforces neither the limits nor the pack's boundary.
    pub(crate) fn files(&self) -> &OverlayFs {
        &self.files
    }

    /// The pack's top-level directory.
    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// Makes later reads of `path` through [`Self::files`] return `text`.
    pub(crate) fn override_text(&mut self, path: &Path, text: String) {
        self.files.stage(path, Some(text));
    }

    /// Makes later reads of `path` through [`Self::files`] return the content of `file`.
    pub(crate) fn override_content(&mut self, path: &Path, file: &PackFile) {
        self.files.stage_lazily(path, file.content.to_text_loader());
    }

    /// Formats `path` relative to the pack's directory, which itself is `.`.
    pub(crate) fn display_path(&self, path: &Path) -> String {
        match strip_directory(path, &self.directory) {
            Some(relative_path) if relative_path.is_empty() => ".".to_owned(),
            Some(relative_path) => relative_path,
            None => path.display().to_string(),
        }
    }

    /// Whether `path` is in the pack once symlinks are followed. `.git` counts as outside, because
    /// it contains remote URLs and their tokens.
    pub(crate) fn contains_path(&self, path: &Path) -> bool {
        resolve_symlinks(path)
            .strip_prefix(&self.directory)
            .is_ok_and(|subpath| {
                subpath
                    .iter()
                    .all(|name| !name.eq_ignore_ascii_case(".git"))
            })
    }

    /// Fails if `path` resolves to a location outside the pack.
    pub(crate) fn ensure_contained(&self, path: &Path) -> Result<()> {
        if self.contains_path(path) {
            return Ok(());
        }
        let message = format!(
            "{} is a symlink that points outside the pack",
            self.display_path(path)
        );
        Err(Error::user(message)
            .with_hint("a pack must contain its own files; replace the symlink with a copy"))
    }

    /// Returns the regular files at or under `path`, sorted. Fails if a symlink among them points
    /// outside the pack, or if there are too many files or directories.
    pub(crate) fn list_files(&self, path: &Path) -> Result<Vec<PathBuf>> {
        self.ensure_contained(path)?;
        if path.is_file() {
            return Ok(vec![path.to_owned()]);
        }
        if !path.is_dir() {
            return Ok(Vec::new());
        }

        let escaping_symlink = Cell::new(None);
        let directory_count = Cell::new(0);
        let mut entries = self.files.walk_directory(path, &|directory| {
            directory_count.update(|count| count + 1);
            directory_count.get() <= MAX_FILE_COUNT
                && self.accepts_entry(directory, &escaping_symlink)
        });
        entries.retain(|entry| self.accepts_entry(entry, &escaping_symlink));

        if let Some(symlink) = escaping_symlink.take() {
            self.ensure_contained(&symlink)?;
        }
        ensure_file_count(directory_count.get().max(entries.len()))?;
        Ok(entries
            .into_iter()
            .map(|entry| entry.path)
            .filter(|path| path.is_file())
            .collect())
    }

    /// Whether `entry` is part of the pack. If it is a symlink that points outside the pack, its
    /// path is stored in `escaping_symlink`.
    fn accepts_entry(
        &self,
        entry: &DirectoryEntry,
        escaping_symlink: &Cell<Option<PathBuf>>,
    ) -> bool {
        if IGNORED_NAMES.contains(&entry.name()) {
            return false;
        }
        if entry.is_symlink && !self.contains_path(&entry.path) {
            escaping_symlink.set(Some(entry.path.clone()));
            return false;
        }
        true
    }

    /// Reads `path`, a result of [`Self::list_files`], to be installed at `relative_path`. Fails if
    /// the file is unreadable or exceeds a limit.
    pub(crate) fn read_file(&self, path: &Path, relative_path: String) -> Result<PackFile> {
        let error_context = format!("cannot read {}", path.display());
        self.enforce_limits(path, path.metadata().context(&error_context)?.len())?;

        let state = match FileState::read(path)? {
            FileState::Symlink(_) => FileState::read(&canonicalize(path).context(&error_context)?)?,
            state => state,
        };
        let FileState::File { content, mode } = state else {
            bail!("{error_context}")
        };
        Ok(PackFile {
            relative_path,
            content,
            // The copy of a read-only file, as in a Nix store, must be writable for updates.
            mode: mode.map(|mode| (mode & PERMISSION_BITS) | OWNER_READ_WRITE),
            source_path: path.to_owned(),
            is_symlinked: false,
        })
    }

    /// Reads each of `paths`, to be installed at its path relative to `base`.
    pub(crate) fn read_files(&self, paths: &[PathBuf], base: &Path) -> Result<Vec<PackFile>> {
        paths
            .iter()
            .map(|path| self.read_file(path, Self::make_relative(path, base)?))
            .collect()
    }

    /// Returns `path` relative to its ancestor `base`, as the lock file stores it. Fails if that
    /// is not UTF-8.
    pub(crate) fn make_relative(path: &Path, base: &Path) -> Result<String> {
        strip_directory(path, base).ok_or_else(|| {
            Error::user(format!("the name of {} is not UTF-8", path.display()))
                .with_hint("rename the file")
        })
    }

    /// Counts the file at `path` towards the limits, and fails if one is exceeded.
    fn enforce_limits(&self, path: &Path, byte_count: u64) -> Result<()> {
        if byte_count > MAX_FILE_BYTES {
            return Err(build_limit_error(format!(
                "{} is larger than {} MiB",
                self.display_path(path),
                MAX_FILE_BYTES / MIB
            )));
        }

        if self.read_paths.borrow_mut().insert(path.to_owned()) {
            self.total_bytes.update(|total| total + byte_count);
        }
        self.ensure_within_limits()
    }

    /// Fails if the files read so far exceed a limit of the whole pack.
    pub(crate) fn ensure_within_limits(&self) -> Result<()> {
        ensure_file_count(self.read_paths.borrow().len())?;
        if self.total_bytes.get() > MAX_TOTAL_BYTES {
            let message = format!("the pack is larger than {} MiB", MAX_TOTAL_BYTES / MIB);
            return Err(build_limit_error(message));
        }
        Ok(())
    }
}

/// Returns the canonical form of `path`. A dangling symlink resolves to its missing target, and a
/// missing path to itself.
fn resolve_symlinks(path: &Path) -> PathBuf {
    if let Ok(canonical_path) = canonicalize(path) {
        return canonical_path;
    }
    normalize_path(follow_symlinks(path).as_deref().unwrap_or(path))
}

fn ensure_file_count(file_count: usize) -> Result<()> {
    if file_count > MAX_FILE_COUNT {
        let message = format!("the pack has more than {MAX_FILE_COUNT} files");
        return Err(build_limit_error(message));
    }
    Ok(())
}

fn build_limit_error(message: String) -> Error {
    Error::user(message)
        .with_hint("this exceeds omos's limit; select a smaller directory with --root")
}
