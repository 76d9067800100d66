//! The use cases. Each takes a plan or the file system, returns data or an error, and never prints
//! or prompts.

pub(crate) mod can;
pub(crate) mod config;
pub(crate) mod doctor;
pub(crate) mod edit;
pub(crate) mod explain;
pub(crate) mod format;
pub(crate) mod guard;
pub(crate) mod install;
pub(crate) mod launch;
mod lost_projects;
pub(crate) mod marketplace;
pub(crate) mod memory;
pub(crate) mod models;
mod nested;
pub(crate) mod preset;
pub(crate) mod profile;
pub(crate) mod refresh;
pub(crate) mod resolve;
pub(crate) mod review;
pub(crate) mod scope;
pub(crate) mod undo;
pub(crate) mod usage;
