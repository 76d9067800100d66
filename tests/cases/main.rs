//! Runs the model-written, model-labelled cases in this directory's JSON files.
//!
//! Each resolve and doctor case is a test of its own, named after its `id`:
//! `cargo test --test cases -- doctor::key-typo`. An unknown field in a case is an error.

#[path = "../support/mod.rs"]
mod support;

mod doctor;
mod guard;
mod guard_fixture;
mod releases;
mod resolve;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde::de::DeserializeOwned;

fn main() -> ExitCode {
    let mut trials = doctor::create_trials();
    trials.extend(guard::create_trials());
    trials.extend(releases::create_trials());
    trials.extend(resolve::create_trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Parses `json`, the content of the case file `file_name`. Panics if it is invalid or empty.
fn parse_cases<T: DeserializeOwned>(file_name: &str, json: &str) -> Vec<T> {
    let cases: Vec<T> =
        serde_json::from_str(json).unwrap_or_else(|error| panic!("{file_name}: {error}"));
    assert!(!cases.is_empty(), "{file_name} has no cases");
    cases
}

/// Creates the test `name`, which fails if `test` panics.
fn create_trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}
