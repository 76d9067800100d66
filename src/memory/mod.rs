//! Notes that outlast a session: one Markdown file each, grouped by project.

mod note;
mod project;
mod reader;
mod search;
mod store;
mod terms;

pub(crate) use note::{MAX_TEXT_BYTES, Note, parse_name};
pub(crate) use project::{GLOBAL_PROJECT, Project};
pub(crate) use reader::{NoteReader, scan_notes};
pub(crate) use search::Query;
pub(crate) use store::NoteStore;
