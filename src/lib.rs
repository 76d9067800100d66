//! omos compiles layered `oh-my-opencode-slim` configs into the `opencode.json` that OpenCode runs.
//!
//! The modules are listed in dependency order: each imports only from those above it.

mod text;

mod env;

mod git;

mod process;

mod redact;

mod syntax;

mod fs;

mod diagnostic;

mod error;

mod http;

mod permission;

pub mod host;

mod plugin;

mod catalog;

mod config;

mod marketplace;

mod team;

mod store;

mod resolve;

mod output;

mod bridge;

pub mod guard;

mod policy;

mod doctor;

mod pack;

mod usage;

mod memory;

mod review;

mod ops;

mod runtime;

pub mod cli;

#[cfg(test)]
mod test_support;
