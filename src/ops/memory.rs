//! Adds, finds and removes notes.

use std::path::{Path, PathBuf};
use std::slice;

use crate::env::Env;
use crate::error::{Error, Result, ensure};
use crate::host::Version;
use crate::memory::{
    GLOBAL_PROJECT, MAX_TEXT_BYTES, Note, NoteReader, NoteStore, Project, Query, scan_notes,
};
use crate::policy::Evaluator;
use crate::redact::mask_literal_secrets;
use crate::store::{FileState, Plan};

const MAX_QUERY_BYTES: usize = 1000;
/// The number of notes on each side of the one in a timeline.
const NEIGHBOR_COUNT: usize = 2;
/// A note can hold anything that a session saw.
const NOTE_MODE: u32 = 0o600;

/// The notes that a search or a list covers.
pub(crate) struct NoteFilter<'a> {
    /// `None` selects the current project and the global notes.
    pub(crate) project: Option<&'a str>,
    pub(crate) includes_all_projects: bool,
    pub(crate) note_type: Option<&'a str>,
    /// The maximum number of notes to return.
    pub(crate) limit: usize,
}

impl NoteFilter<'_> {
    /// Returns the files of the notes of the selected projects.
    fn list_files(&self, env: &Env) -> Result<Vec<PathBuf>> {
        let store = NoteStore::new(env);
        let mut projects = match self.project {
            Some(name) => vec![name.to_owned()],
            None if self.includes_all_projects => Vec::new(),
            None => vec![
                Project::detect(&store, &env.cwd)?.name,
                GLOBAL_PROJECT.to_owned(),
            ],
        };
        projects.dedup();
        store.list_note_files(&projects)
    }

    fn accepts_type(&self, note: &Note) -> bool {
        self.note_type
            .is_none_or(|note_type| note.note_type.eq_ignore_ascii_case(note_type))
    }
}

pub(crate) struct NoteList {
    pub(crate) notes: Vec<Note>,
    /// The number of notes without a limit.
    pub(crate) total_count: usize,
    /// Each file that could not be read, with the cause.
    pub(crate) failures: Vec<(PathBuf, String)>,
}

impl NoteList {
    /// Reads the first `limit` of `paths`. A file that has become unreadable is added to `failures`.
    fn load(paths: &[&Path], limit: usize, mut failures: Vec<(PathBuf, String)>) -> Self {
        let mut reader = NoteReader::new();
        let mut notes = Vec::new();
        for path in paths.iter().take(limit) {
            match reader.read_note(path) {
                Ok(note) => notes.push(note),
                Err(cause) => failures.push((path.to_path_buf(), cause)),
            }
        }
        Self {
            notes,
            total_count: paths.len(),
            failures,
        }
    }
}

pub(crate) struct AddedNote {
    pub(crate) id: String,
    pub(crate) has_masked_secrets: bool,
}

/// Stages a note with `text`, whose secrets are masked, in `project_name` or else the current project.
pub(crate) fn add_note(
    plan: &mut Plan,
    version: Version,
    project_name: Option<&str>,
    note_type: &str,
    text: &str,
) -> Result<AddedNote> {
    let text = text.trim_start_matches('\u{feff}');
    ensure!(!text.trim().is_empty(), "the note has no text");
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::user(format!(
            "the note is larger than {} KiB",
            MAX_TEXT_BYTES >> 10
        ))
        .with_hint("save the conclusion, and the path of a file that has the rest"));
    }
    let store = NoteStore::new(&plan.files.env);
    let project = match project_name {
        Some(name) => Project::from_name(name),
        None => Project::detect(&store, &plan.files.env.cwd)?,
    };

    let redacted_text = Evaluator::load(&plan.files, version)
        .build_redactor()
        .redact_text(text);
    let masked_text = mask_literal_secrets(&redacted_text);
    let note = Note::new(
        &store.get_project_directory(&project.name),
        note_type,
        &masked_text,
    );
    let state = FileState::File {
        content: note.to_markdown().into(),
        mode: Some(NOTE_MODE),
    };
    plan.set_state(&note.path, state)?;
    // Agents add notes at any time, and `omos undo` must still revert the user's last change.
    plan.is_undoable = false;
    if let Some((path, repository)) = project.to_reservation(&store) {
        plan.write_internal_text(&path, repository)?;
    }
    Ok(AddedNote {
        id: note.id,
        has_masked_secrets: masked_text != text,
    })
}

/// Returns the notes that `filter` selects, newest first.
pub(crate) fn list_notes(env: &Env, filter: &NoteFilter) -> Result<NoteList> {
    let paths = filter.list_files(env)?;
    let scan = scan_notes(&paths, |note| filter.accepts_type(note).then_some(()));
    let selected_paths: Vec<_> = scan.notes.iter().map(|note| note.path).collect();
    Ok(NoteList::load(&selected_paths, filter.limit, scan.failures))
}

/// Returns the notes that `filter` selects and that match `query`, best first.
pub(crate) fn search_notes(env: &Env, filter: &NoteFilter, query: &str) -> Result<NoteList> {
    ensure!(
        !query.trim().is_empty(),
        "the query is empty; `omos memory list` shows the newest notes"
    );
    ensure!(
        query.len() <= MAX_QUERY_BYTES,
        "the query is longer than {MAX_QUERY_BYTES} bytes"
    );
    let query = Query::parse(query);
    let paths = filter.list_files(env)?;
    let scan = scan_notes(&paths, |note| {
        filter.accepts_type(note).then(|| query.measure_note(note))
    });
    Ok(NoteList::load(
        &query.rank_notes(&scan.notes),
        filter.limit,
        scan.failures,
    ))
}

/// Returns the notes `ids`. Fails if one does not exist.
pub(crate) fn load_notes(env: &Env, ids: &[String]) -> Result<Vec<Note>> {
    let store = NoteStore::new(env);
    ids.iter().map(|id| store.load_note(id)).collect()
}

/// Returns `note` with those of its project that were written just before and after it, oldest first.
pub(crate) fn list_neighbors(env: &Env, note: &Note) -> Result<Vec<Note>> {
    let paths = NoteStore::new(env).list_note_files(slice::from_ref(&note.project))?;
    let scan = scan_notes(&paths, |_| Some(()));
    let oldest_first: Vec<_> = scan.notes.iter().rev().map(|note| note.path).collect();
    let index = oldest_first
        .iter()
        .position(|path| *path == note.path)
        .unwrap_or(0);

    let start = index.saturating_sub(NEIGHBOR_COUNT);
    let count = index - start + 1 + NEIGHBOR_COUNT;
    Ok(NoteList::load(&oldest_first[start..], count, Vec::new()).notes)
}

/// Stages the removal of the notes `ids`. Fails if one does not exist.
pub(crate) fn remove_notes(plan: &mut Plan, ids: &[String]) -> Result<()> {
    let store = NoteStore::new(&plan.files.env);
    for id in ids {
        for path in store.find_files(id)? {
            plan.set_state(&path, FileState::Absent)?;
        }
    }
    Ok(())
}
