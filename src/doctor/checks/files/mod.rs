//! Checks of files as such: their names, locations and raw text, and the files that omos generates.

pub(super) mod bridge;
pub(super) mod documents;
pub(super) mod locations;
pub(super) mod missing_files;
pub(super) mod names;
pub(crate) mod outputs;
pub(super) mod placeholders;
pub(super) mod prompts;
pub(super) mod secrets;
pub(super) mod url_rules;
