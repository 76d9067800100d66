//! The checks of `omos doctor` and their fixes.
//!
//! A check reads a `CheckContext` and adds diagnostics to `Findings`, each with any `Fix` for it.
//! `report` runs the checks, and `staging` validates and stages the fixes.

mod checks;
mod context;
mod declaration;
mod findings;
mod fix;
mod focus;
mod inventory;
mod ordering;
mod raw_config;
mod report;
mod staging;
mod typos;

pub(crate) use checks::registry::iter_checks;
pub(crate) use focus::Focus;
pub(crate) use report::check_directory;
pub(crate) use report::{Report, check_edited_key, check_model_ids, run_checks};
pub(crate) use staging::{stage_fixes, verify_fixable_flags};
