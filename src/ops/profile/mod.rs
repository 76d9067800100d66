//! Queries and selects permission profiles.

mod apply;
mod query;

pub(crate) use apply::apply_profile;
pub(crate) use query::{ProfileSet, describe_enforcement_gap, list_enforced_policies};
