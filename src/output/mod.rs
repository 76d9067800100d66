//! Computes the content of each `opencode.json` that omos manages, and keeps those files up to
//! date.

mod agent_files;
mod check;
mod committed_history;
pub(crate) mod compile;
mod conflicts;
mod effective;
mod local;
mod modified;
mod options;
#[cfg(test)]
mod overlay_tests;
mod pack_fields;
mod personal;
mod placement;
mod refresh;
mod render;
mod scope;
mod secrets;
mod staging;
mod takeover;

pub(crate) use check::{is_unsettled, list_stale_changes, select_checked_outputs};
pub(crate) use effective::{build_effective_document, build_overlaid_source};
pub(crate) use options::{CompileOptions, CreatePolicy, RefreshOptions};
pub(crate) use refresh::{
    RefreshOutcome, refresh_outputs, refresh_scope, remove_team_from_outputs,
};
pub(crate) use scope::Scope;
