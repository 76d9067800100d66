//! Tests through the binary. Every file under `suites` is a module of one test program.

#[path = "../support/mod.rs"]
mod support;

mod suites;
