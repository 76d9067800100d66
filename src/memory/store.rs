//! Finds the files of notes.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::note::{ID_PREFIX, Note, derive_id};
use super::reader::NoteReader;
use crate::env::Env;
use crate::error::{Context, Error, Result};
use crate::text::format_list;

const MAX_NOTE_COUNT: usize = 200_000;

pub(crate) struct NoteStore {
    /// omos's own directory of projects, then that of a memory bank in OpenCode's config directory.
    roots: [PathBuf; 2],
}

impl NoteStore {
    pub(crate) fn new(env: &Env) -> Self {
        Self {
            roots: [
                env.data_home().join("omos/memory/projects"),
                env.default_config_dir().join("memory/projects"),
            ],
        }
    }

    /// Returns the directory for the new notes of `project`, which must be a valid name.
    pub(crate) fn get_project_directory(&self, project: &str) -> PathBuf {
        self.roots[0].join(project)
    }

    /// Returns the file of each note of `projects`, or of every project if it is empty. Of a note
    /// that was copied from the memory bank, that is the copy.
    pub(crate) fn list_note_files(&self, projects: &[String]) -> Result<Vec<PathBuf>> {
        let [own_root, bank_root] = &self.roots;
        let mut paths = list_files(own_root, projects)?;
        for path in list_files(bank_root, projects)? {
            let relative_path = path.strip_prefix(bank_root).unwrap_or(&path);
            if !own_root.join(relative_path).exists() {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// Returns the files of the note whose ID is `id`, or ends with it after a hyphen. A note that was
    /// copied has several. Fails if no note matches, or more than one.
    pub(crate) fn find_files(&self, id: &str) -> Result<Vec<PathBuf>> {
        let suffix = format!("-{id}");
        let mut paths = Vec::new();
        for root in &self.roots {
            paths.extend(list_files(root, &[])?);
        }
        paths.retain(|path| {
            let note_id = derive_id(path);
            note_id == id || note_id[ID_PREFIX.len()..] == *id || note_id.ends_with(&suffix)
        });
        let ids: Vec<_> = paths.iter().map(|path| derive_id(path)).collect();
        if ids.is_empty() {
            return Err(Error::user(format!("there is no note `{id}`"))
                .with_hint("`omos memory list --all` shows the IDs"));
        }
        if ids.iter().any(|other| *other != ids[0]) {
            let matches = format_list(ids.iter().map(String::as_str));
            return Err(Error::user(format!(
                "`{id}` matches several notes: {matches}"
            )));
        }
        Ok(paths)
    }

    /// Reads the note `id`, as [`Self::find_files`] matches it.
    pub(crate) fn load_note(&self, id: &str) -> Result<Note> {
        let path = &self.find_files(id)?[0];
        NoteReader::new()
            .read_note(path)
            .map_err(|cause| Error::user(format!("cannot read {}: {cause}", path.display())))
    }
}

/// Returns the Markdown files of `projects` in `root`, or of every project if it is empty.
fn list_files(root: &Path, projects: &[String]) -> Result<Vec<PathBuf>> {
    let directories = if projects.is_empty() {
        list_visible_entries(root)?
    } else {
        projects.iter().map(|project| root.join(project)).collect()
    };

    let mut paths = Vec::new();
    for directory in directories {
        let entries = list_visible_entries(&directory)?.into_iter();
        paths.extend(entries.filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b".md")));
        if paths.len() > MAX_NOTE_COUNT {
            return Err(
                Error::user(format!("there are more than {MAX_NOTE_COUNT} notes"))
                    .with_hint(format!("delete old ones from {}", directory.display())),
            );
        }
    }
    Ok(paths)
}

/// Returns the directories and files in `directory` whose names start with no dot. A path that is
/// missing, or is no directory, has none.
fn list_visible_entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(directory) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        result => result.with_context(|| format!("cannot read {}", directory.display()))?,
    };
    let mut paths = Vec::new();
    for entry in listing {
        let entry = entry?;
        let file_type = entry.file_type()?;
        // Opening a special file, such as a pipe, could block.
        let is_ordinary = file_type.is_file()
            || file_type.is_dir()
            || entry.path().is_file()
            || entry.path().is_dir();
        if is_ordinary && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}
