//! Everything that omos writes: the plan, its writer, the undo journal and the lock file.

mod change;
mod content;
mod diff;
mod documents;
mod exclusions;
mod failpoint;
mod file_state;
mod history;
pub(crate) mod journal;
pub(crate) mod lockfile;
mod managed_entries;
mod modified_fields;
mod plan;
mod privacy;
mod recovery;
pub(crate) mod registry;
mod undo;
mod writer;

pub(crate) use change::Change;
pub(crate) use content::Content;
pub(crate) use diff::render_diff;
pub(crate) use exclusions::has_exclusion;
pub(crate) use file_state::{FileState, create_symlink};
pub(crate) use history::History;
pub(crate) use lockfile::Lockfile;
pub(crate) use managed_entries::ManagedEntries;
pub(crate) use modified_fields::has_equivalent_field;
pub(crate) use plan::{Plan, recover_interrupted_plan};
pub(crate) use undo::UndoOutcome;
