//! One renderer for each output format of diagnostics.

pub(crate) mod concise;
mod excerpt;
pub(crate) mod github;
mod grouping;
pub(crate) mod human;
pub(crate) mod json;
pub(crate) mod sarif;
