//! The parts of a review that need no model: the diff, the request and its verdict, the scan for
//! secrets, and the Git hooks.

mod changes;
mod gitleaks;
pub(crate) mod hooks;
mod parts;
mod request;

pub(crate) use changes::ChangeSet;
pub(crate) use gitleaks::scan_for_leaks;
pub(crate) use parts::split_diff;
pub(crate) use request::{Judgment, ReviewRequest, build_system_prompt};
