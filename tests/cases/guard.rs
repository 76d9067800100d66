//! Checks the verdict for every line in `guard.json` and `guard-more.json`, in one test per file.

use libtest_mimic::Trial;

use crate::guard_fixture::{CASE_FILES, GuardCase, classify_line};
use crate::{create_trial, parse_cases};

pub fn create_trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (file_name, json) in CASE_FILES {
        let cases = parse_cases(file_name, json);
        trials.push(create_trial(format!("guard::{file_name}"), move || {
            assert_verdicts(&cases)
        }));
    }
    trials
}

/// Asserts that each of `cases` gets its verdict, and reports all mismatches together.
fn assert_verdicts(cases: &[GuardCase]) {
    let mut mismatches = Vec::new();
    for case in cases {
        let actual = classify_line(&case.command);
        if actual.verdict.as_str() != case.verdict {
            mismatches.push(format!(
                "{}\n  expected {}: {}\n  actual {}: {}",
                case.command,
                case.verdict,
                case.rationale,
                actual.verdict.as_str(),
                actual.reason
            ));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
