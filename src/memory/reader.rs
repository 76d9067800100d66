//! Reads the files of notes, many of them on several threads.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::note::Note;

const MAX_FILE_BYTES: usize = 1 << 20;
const MIN_FILES_PER_THREAD: usize = 256;

pub(crate) struct NoteReader {
    time_zone: TimeZone,
    /// Reusing it saves an allocation and a `stat` for each file.
    buffer: String,
}

impl NoteReader {
    pub(crate) fn new() -> Self {
        Self {
            time_zone: TimeZone::system(),
            buffer: String::with_capacity(MAX_FILE_BYTES),
        }
    }

    /// Returns the note at `path`, or the reason that it cannot be read.
    pub(crate) fn read_note(&mut self, path: &Path) -> Result<Note, String> {
        self.buffer.clear();
        File::open(path)
            .and_then(|file| {
                file.take(MAX_FILE_BYTES as u64 + 1)
                    .read_to_string(&mut self.buffer)
            })
            .map_err(|error| error.to_string())?;
        if self.buffer.len() > MAX_FILE_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
        }
        Note::parse(path, &self.buffer, &self.time_zone)
    }
}

/// What remains in memory of a note after a scan.
pub(crate) struct ScannedNote<'a, T> {
    pub(crate) path: &'a Path,
    created: Timestamp,
    pub(crate) measurement: T,
}

pub(crate) struct Scan<'a, T> {
    pub(crate) notes: Vec<ScannedNote<'a, T>>,
    /// Each file that could not be read, with the cause.
    pub(crate) failures: Vec<(PathBuf, String)>,
}

/// Reads the notes at `paths`, and returns those for which `measure_note` has a result, newest first.
pub(crate) fn scan_notes<T: Send>(
    paths: &[PathBuf],
    measure_note: impl Fn(&Note) -> Option<T> + Sync,
) -> Scan<'_, T> {
    let thread_count = thread::available_parallelism().map_or(1, NonZero::get);
    let chunk_size = paths.len().div_ceil(thread_count).max(MIN_FILES_PER_THREAD);

    let mut notes = Vec::with_capacity(paths.len());
    let mut failures = Vec::new();
    thread::scope(|scope| {
        let workers: Vec<_> = paths
            .chunks(chunk_size)
            .map(|chunk| scope.spawn(|| scan_chunk(chunk, &measure_note)))
            .collect();
        for worker in workers {
            let part = worker.join().expect("reading a note does not panic");
            notes.extend(part.notes);
            failures.extend(part.failures);
        }
    });
    notes.sort_unstable_by_key(|note| Reverse((note.created, note.path.as_os_str())));
    Scan { notes, failures }
}

fn scan_chunk<T>(paths: &[PathBuf], measure_note: impl Fn(&Note) -> Option<T>) -> Scan<'_, T> {
    let mut reader = NoteReader::new();
    let mut notes = Vec::with_capacity(paths.len());
    let mut failures = Vec::new();
    for path in paths {
        match reader.read_note(path) {
            Ok(note) => notes.extend(measure_note(&note).map(|measurement| ScannedNote {
                path,
                created: note.created,
                measurement,
            })),
            Err(cause) => failures.push((path.clone(), cause)),
        }
    }
    Scan { notes, failures }
}
