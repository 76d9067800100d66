//! Reads and writes a lock file that Git or a dotfile manager may have deleted, left behind or
//! merged with conflicts.

use std::path::{Path, PathBuf};

use super::file_state::FileState;
use super::history::History;
use super::lockfile::{FILE_NAME, Lockfile, PackRecord};
use super::managed_entries::ManagedEntries;
use super::plan::Plan;
use crate::diagnostic::Diagnostic;
use crate::env::canonicalize_or_keep;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::git::RepositoryFile;
use crate::host::document::read_root_or_empty;
use crate::syntax::{Node, Source, split_conflict};
use crate::text::hash_bytes;

/// Users often write these fields with the generated value, so a match is no evidence of a team.
const COMMON_FIELD_SUFFIXES: [&str; 2] = ["/mode", "/disable"];

/// The cached result of [`Lockfile::is_in_sync`].
#[derive(Clone)]
struct SyncStatus(bool);

impl Lockfile {
    /// Reads the lock file of the `opencode.json` at `output`.
    ///
    /// Both sides of a merge conflict are combined. A missing file is replaced by the one next to
    /// the symlink `output`, or else by the part of the last known one that still matches the disk.
    /// Fails if the file is unreadable or invalid, or has a newer format.
    pub(crate) fn read(files: &OverlayFs, output: &Path) -> Result<Self, Box<Diagnostic>> {
        let mut versions = read_versions(files, &Self::get_path(output))?.into_iter();
        let mut lockfile = versions.next();
        for other in versions {
            lockfile.get_or_insert_default().merge(other, files, output);
        }

        if let Some(path) = find_stranded_path(files, output) {
            for mut other in read_versions(files, &path).unwrap_or_default() {
                if lockfile.is_some() {
                    other.retain_present_records(files, output);
                }
                lockfile.get_or_insert_default().merge(other, files, output);
            }
        }
        Ok(lockfile.unwrap_or_else(|| {
            let mut last_known = History::read(files, output).lockfile;
            last_known.retain_present_records(files, output);
            last_known
        }))
    }

    /// Whether the lock file of the `opencode.json` at `output` records generated fields.
    pub(crate) fn records_team(files: &OverlayFs, output: &Path) -> bool {
        Self::read(files, output).is_ok_and(|lockfile| lockfile.team.is_some())
    }

    /// Whether the lock file of `output` records generated fields that must stay out of Git.
    pub(crate) fn records_personal_team(files: &OverlayFs, output: &Path) -> bool {
        Self::read(files, output).is_ok_and(|lockfile| lockfile.team.is_some() && !lockfile.shared)
    }

    /// Whether `output` has exactly the generated fields that its lock file records, and no other
    /// value that omos generated earlier. Then there is nothing to reconcile.
    pub(crate) fn is_in_sync(files: &OverlayFs, output: &Path) -> bool {
        let paths = [
            output,
            &Self::get_path(output),
            &output.with_file_name(FILE_NAME),
            &History::get_path(&files.env, output),
        ];
        let SyncStatus(is_in_sync) = files.get_or_derive_value(&paths, || {
            let Ok(Self {
                team: Some(team), ..
            }) = Self::read(files, output)
            else {
                return SyncStatus(false);
            };
            let root = read_root_or_empty(files, output);
            let mut history = History::read_with_lockfiles(files, output);
            history
                .field_hashes
                .retain(|pointer, _| !team.fields.contains_key(pointer));
            SyncStatus(
                team.find_owned_pointers(&root).len() == team.fields.len()
                    && team.find_earlier_values(&root, &history).is_empty(),
            )
        });
        is_in_sync
    }

    /// Adds the records of `other`. Of two records of one pack, the one that matches more of the
    /// disk remains.
    fn merge(&mut self, other: Self, files: &OverlayFs, output: &Path) {
        let root = read_root_or_empty(files, output);
        for (name, record) in other.packs {
            let match_count = count_present_items(&record, files, output, &root);
            let is_better = self.packs.get(&name).is_none_or(|existing| {
                match_count > count_present_items(existing, files, output, &root)
            });
            if is_better {
                self.packs.insert(name, record);
            }
        }
        if self.team.is_none() {
            self.team = other.team;
            self.shared = other.shared;
        }
        self.keeps_file |= other.keeps_file;
        self.bridge = self.bridge.take().or(other.bridge);
    }

    /// Removes the records of which nothing is on disk, as after a checkout of a branch that has no
    /// team.
    fn retain_present_records(&mut self, files: &OverlayFs, output: &Path) {
        if self.is_empty() {
            *self = Self::default();
            return;
        }
        let root = read_root_or_empty(files, output);
        self.packs
            .retain(|_, record| count_present_items(record, files, output, &root) > 0);
        self.team.take_if(|team| {
            !team.find_owned_pointers(&root).iter().any(|pointer| {
                pointer.starts_with("/agent/")
                    && !COMMON_FIELD_SUFFIXES
                        .iter()
                        .any(|suffix| pointer.ends_with(suffix))
            })
        });
        self.shared &= self.team.is_some();
        if self.team.is_none() && self.packs.is_empty() {
            *self = Self::default();
        }
    }
}

impl ManagedEntries {
    /// Like [`Self::strip_owned_fields`], for the team's entries in the lock file of `output`. It
    /// hashes no field again if `root` is the content of an `output` that is in sync.
    pub(crate) fn strip_team_fields(&self, files: &OverlayFs, output: &Path, root: &Node) -> Node {
        if Lockfile::is_in_sync(files, output) && *root == read_root_or_empty(files, output) {
            self.strip_recorded_fields(root)
        } else {
            self.strip_owned_fields(root)
        }
    }
}

impl History {
    /// Reads the history of `output`, and adds the fields of every version of its lock file.
    pub(crate) fn read_with_lockfiles(files: &OverlayFs, output: &Path) -> Self {
        let mut history = Self::read(files, output);
        let paths = [
            Some(Lockfile::get_path(output)),
            find_stranded_path(files, output),
        ];
        for path in paths.iter().flatten() {
            for lockfile in read_versions(files, path).unwrap_or_default() {
                history.add_lockfile(&lockfile);
            }
        }
        history
    }
}

impl Plan {
    /// Stages `lockfile` for the `opencode.json` at `output`, or its removal if it is empty, and
    /// adds it to the history of `output`.
    pub(crate) fn write_lockfile(&mut self, output: &Path, lockfile: &Lockfile) -> Result<()> {
        let mut history = History::read_with_lockfiles(&self.files, output);
        if lockfile.team.is_none() && Lockfile::records_team(&self.files, output) {
            // Whatever is written there after the team is removed belongs to the user.
            history = History::default();
        }
        history.add_lockfile(lockfile);
        history.lockfile = lockfile.clone();
        history.write(self, output)?;
        self.remove_stranded_lockfile(output)?;

        let path = Lockfile::get_path(output);
        if lockfile.is_empty() {
            return self.set_state(&path, FileState::Absent);
        }
        // Values are compared, not text, because a Git checkout may have changed the line endings.
        if let Ok(Some(source)) = self.files.read(&path)
            && Lockfile::parse(&source).is_ok_and(|existing| existing == *lockfile)
        {
            return Ok(());
        }
        self.write_text(&path, lockfile.to_text()?)
    }

    /// Removes the valid lock file next to the symlink `output`, unless Git may track it.
    fn remove_stranded_lockfile(&mut self, output: &Path) -> Result<()> {
        if let Some(path) = find_stranded_path(&self.files, output)
            && read_versions(&self.files, &path).is_ok()
            && RepositoryFile::locate(&self.files.env, &path)
                .is_none_or(|file| matches!(file.is_tracked(), Ok(false)))
        {
            self.set_state(&path, FileState::Absent)?;
        }
        Ok(())
    }
}

/// Returns the lock file that was left next to `output` when that became a symlink.
fn find_stranded_path(files: &OverlayFs, output: &Path) -> Option<PathBuf> {
    let path = output.with_file_name(FILE_NAME);
    let is_stranded = output.is_symlink()
        && matches!(files.read(&path), Ok(Some(_)))
        && canonicalize_or_keep(&path) != canonicalize_or_keep(&Lockfile::get_path(output));
    is_stranded.then_some(path)
}

/// Parses the lock file at `path`. Returns no version if it is missing, and the valid sides if it
/// has a merge conflict. Fails if it is unreadable or has no valid version.
fn read_versions(files: &OverlayFs, path: &Path) -> Result<Vec<Lockfile>, Box<Diagnostic>> {
    let source = files
        .read(path)
        .map_err(|error| Diagnostic::from_read_error(path, &error))?;
    let Some(source) = source else {
        return Ok(Vec::new());
    };
    files.get_or_derive_value(&[path], || parse_versions(&source))
}

fn parse_versions(source: &Source) -> Result<Vec<Lockfile>, Box<Diagnostic>> {
    let Some(sides) = split_conflict(&source.text) else {
        return Ok(vec![Lockfile::parse(source)?]);
    };

    let mut versions = Vec::new();
    for text in sides {
        let side = Source::new(&source.path, text);
        Lockfile::check_version(&side)?;
        versions.extend(Lockfile::parse(&side));
    }
    Ok(versions)
}

/// Counts the files, fields and lists of `record` that are on disk as recorded. `root` is the
/// content of `output`.
fn count_present_items(
    record: &PackRecord,
    files: &OverlayFs,
    output: &Path,
    root: &Node,
) -> usize {
    let entries = &record.managed_entries;
    let config_directories = [
        output.with_file_name(""),
        output.with_file_name(".opencode"),
    ];
    let present_files = entries.files.iter().filter(|(relative_path, hash)| {
        config_directories.iter().any(|directory| {
            let path = directory.join(relative_path);
            let source = files.read(&path).ok().flatten();
            (record.uses_symlinks && path.is_symlink())
                || source.is_some_and(|source| hash_bytes(source.text.as_bytes()) == **hash)
        })
    });
    let owned_pointers = entries.find_owned_pointers(root);
    let present_fields = owned_pointers
        .iter()
        .filter(|pointer| **pointer != "/$schema");
    let lists = record.list_item_hashes.keys();
    present_files.count() + present_fields.count() + lists.filter_map(|key| root.get(key)).count()
}
