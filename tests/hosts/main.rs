//! Tests against real OpenCode hosts. Every file under `suites` is a module of one test program.
//!
//! A test is a function that takes a [`harness::Host`] and is listed in a macro such as
//! `on_all_hosts!`. `.ci/host-tests` runs them.

#![cfg(target_os = "linux")]

#[macro_use]
mod harness;

#[path = "../support/mod.rs"]
mod support;

mod suites;
