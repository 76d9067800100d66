//! Checks for settings in the team's config that are valid but have no effect, or an unexpected
//! one.

pub(super) mod aliases;
pub(super) mod features;
pub(super) mod inactive_entries;
pub(super) mod precedence;
pub(super) mod session_names;
