//! Runs `omos doctor` on each case in `mistakes.json` and `mistakes-more.json`.
//!
//! A case is either clean, or has one mistake that must be reported with its code at its exact
//! line. The files of a case in `mistakes-more.json` are added to those of the case `clean`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use libtest_mimic::Trial;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{Outcome, PROJECT, Sandbox};
use crate::{create_trial, parse_cases};

const CHECKS_PAGE: &str = include_str!("../../docs/checks.md");
const BASE_CASE_ID: &str = "clean";
/// The flags that select each kind of output in which a secret could appear.
const OUTPUT_FLAGS: [&str; 5] = [
    "--format=human",
    "--format=json",
    "--format=sarif",
    "--format=github",
    "--fix",
];

/// One configuration and the expected result. All paths are relative to the sandbox's root.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DoctorCase {
    id: String,
    /// A description of the mistake.
    #[serde(default)]
    about: String,
    /// File contents by path.
    files: BTreeMap<String, String>,
    /// Symlink targets by path.
    #[serde(default)]
    symlinks: BTreeMap<String, String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The working directory, by default [`PROJECT`].
    cwd: Option<String>,
    /// The value of `--host`, by default `v1`.
    host: Option<String>,
    /// Steps to run after the files are written.
    #[serde(default)]
    setup: Vec<SetupStep>,
    /// The arguments of a command to run instead of `doctor`, for a code that only it reports.
    command: Option<Vec<String>>,

    /// Whether there must be no error and no warning. Such a case has no `code`.
    #[serde(default)]
    clean: bool,
    code: Option<String>,
    /// The primary location as `path:line`. `doctor` reports line 1 for a whole file.
    #[serde(rename = "where")]
    location: Option<String>,
    /// The expected severity, by default either `error` or `warning`.
    severity: Option<String>,
    /// Text that the diagnostic must contain.
    #[serde(default)]
    mentions: Vec<String>,
    /// Text that `--fix` must write.
    fixed: Option<String>,
    /// Secrets that must not appear in any output.
    #[serde(default)]
    never_prints: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum SetupStep {
    /// Runs omos with these arguments.
    Omos(Vec<String>),
    /// Runs Git in [`PROJECT`] with these arguments.
    Git(Vec<String>),
    /// Writes these file contents, by path.
    Write(BTreeMap<String, String>),
}

pub fn create_trials() -> Vec<Trial> {
    let cases = load_cases();
    let covered_codes = cases.iter().filter_map(|case| case.code.clone()).collect();

    let mut trials = vec![create_trial(
        "doctor::every_code_has_case".to_owned(),
        move || {
            assert_all_codes_covered(&covered_codes);
        },
    )];
    for case in cases {
        let is_unsupported = !cfg!(unix) && !case.symlinks.is_empty();
        let trial = create_trial(format!("doctor::{}", case.id), move || run_case(&case));
        trials.push(trial.with_ignored_flag(is_unsupported));
    }
    trials
}

/// Returns the cases of both files, each with its complete set of files.
fn load_cases() -> Vec<DoctorCase> {
    let mut cases: Vec<DoctorCase> = parse_cases("mistakes.json", include_str!("mistakes.json"));
    let mut overlay_cases: Vec<DoctorCase> =
        parse_cases("mistakes-more.json", include_str!("mistakes-more.json"));

    let base_case = cases.iter().find(|case| case.id == BASE_CASE_ID).unwrap();
    for case in &mut overlay_cases {
        for (path, content) in &base_case.files {
            case.files
                .entry(path.clone())
                .or_insert_with(|| content.clone());
        }
    }
    cases.extend(overlay_cases);
    cases
}

/// Asserts that `covered_codes` are exactly the codes that have a heading in `docs/checks.md`.
fn assert_all_codes_covered(covered_codes: &BTreeSet<String>) {
    let documented_codes: BTreeSet<String> = CHECKS_PAGE
        .lines()
        .filter_map(|line| line.strip_circumfix("### `", "`"))
        .map(str::to_owned)
        .collect();

    let uncovered: Vec<_> = documented_codes.difference(covered_codes).collect();
    assert!(
        uncovered.is_empty(),
        "add a case to mistakes-more.json for {uncovered:?}"
    );
    let undocumented: Vec<_> = covered_codes.difference(&documented_codes).collect();
    assert!(
        undocumented.is_empty(),
        "docs/checks.md has no heading for {undocumented:?}"
    );
}

fn run_case(case: &DoctorCase) {
    let sandbox = create_sandbox(case);
    assert_secrets_masked(case, &sandbox);

    match (case.clean, &case.code, &case.location) {
        (true, None, None) => {
            assert_eq!(collect_problems(case, &sandbox), Vec::<Value>::new());
        }
        (false, Some(code), Some(location)) => match &case.command {
            Some(args) => assert_command_reports(&sandbox, args, code, location),
            None => assert_doctor_reports(case, &sandbox, code, location),
        },
        _ => panic!("a case needs either `clean`, or both `code` and `where`"),
    }
    if let Some(fixed_text) = &case.fixed {
        assert_fix_and_undo(case, &sandbox, fixed_text);
    }
}

fn create_sandbox(case: &DoctorCase) -> Sandbox {
    let mut sandbox = Sandbox::new();
    write_files(&sandbox, &case.files);
    sandbox.write(&format!("{PROJECT}/.git/HEAD"), "ref: refs/heads/main\n");
    #[cfg(unix)]
    for (path, target) in &case.symlinks {
        sandbox.create_symlink(path, target);
    }
    for (name, value) in &case.env {
        sandbox.set_var(name, value);
    }
    sandbox.set_cwd(case.cwd.as_deref().unwrap_or(PROJECT));

    for step in &case.setup {
        match step {
            SetupStep::Omos(args) => {
                sandbox.run_ok(&borrow_args(args));
            }
            SetupStep::Git(args) => {
                sandbox.run_git(PROJECT, &borrow_args(args));
            }
            SetupStep::Write(files) => write_files(&sandbox, files),
        }
    }
    sandbox
}

fn write_files(sandbox: &Sandbox, files: &BTreeMap<String, String>) {
    for (path, content) in files {
        sandbox.write(path, content);
    }
}

fn borrow_args(args: &[String]) -> Vec<&str> {
    args.iter().map(String::as_str).collect()
}

/// Runs `omos doctor` with `flags`, and asserts that it completes its checks.
fn run_doctor(case: &DoctorCase, sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    let host = case.host.as_deref().unwrap_or("v1");
    let outcome = sandbox.run(&[&["doctor", "--host", host], flags].concat());
    assert!(matches!(outcome.status, 0 | 1), "{outcome}");
    outcome
}

fn collect_diagnostics(case: &DoctorCase, sandbox: &Sandbox) -> Vec<Value> {
    let report = run_doctor(case, sandbox, &["--json"]).parse_json();
    report["diagnostics"].as_array().unwrap().clone()
}

/// Returns the errors and warnings, without the notes.
fn collect_problems(case: &DoctorCase, sandbox: &Sandbox) -> Vec<Value> {
    let mut diagnostics = collect_diagnostics(case, sandbox);
    diagnostics.retain(|diagnostic| diagnostic["severity"] != "note");
    diagnostics
}

fn assert_secrets_masked(case: &DoctorCase, sandbox: &Sandbox) {
    for secret in &case.never_prints {
        for flag in OUTPUT_FLAGS {
            let output = run_doctor(case, sandbox, &[flag, "--dry-run"]).to_string();
            assert!(
                !output.contains(secret),
                "{flag} printed the secret:\n{output}"
            );
        }
    }
}

/// Asserts that `doctor` reports `code` at `location`, with help and with the case's `mentions`.
fn assert_doctor_reports(case: &DoctorCase, sandbox: &Sandbox, code: &str, location: &str) {
    let (path, line) = location.rsplit_once(':').expect("`where` needs a line");
    let path = sandbox.path(path);
    let line: u64 = line.parse().unwrap();

    let diagnostics = collect_diagnostics(case, sandbox);
    let matches: Vec<_> = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic["code"] == code && diagnostic["line"] == line)
        .filter(|diagnostic| diagnostic["file"].as_str().map(Path::new) == Some(&path))
        .filter(|diagnostic| match &case.severity {
            Some(severity) => diagnostic["severity"] == *severity,
            None => diagnostic["severity"] != "note",
        })
        .collect();
    assert!(
        !matches.is_empty(),
        "{}\nno {code} at {location} in {diagnostics:#?}",
        case.about
    );

    let matches_json = serde_json::to_string(&matches).unwrap();
    let has_help = matches.iter().any(|diagnostic| {
        diagnostic["help"]
            .as_str()
            .is_some_and(|help| !help.is_empty())
    });
    assert!(has_help, "no help in {matches_json}");
    for text in &case.mentions {
        assert!(matches_json.contains(text), "no {text:?} in {matches_json}");
    }
}

/// Asserts that omos fails when run with `args`, and reports the error `code` at `location`.
fn assert_command_reports(sandbox: &Sandbox, args: &[String], code: &str, location: &str) {
    let display_location = location.replacen("home/", "~/", 1);
    sandbox
        .run(&borrow_args(args))
        .assert_status(1)
        .assert_stderr(&[&format!("error[{code}]"), &display_location]);
}

/// Asserts that `--fix` writes `fixed_text` and leaves no error and nothing fixable, and that
/// `omos undo` restores the files.
fn assert_fix_and_undo(case: &DoctorCase, sandbox: &Sandbox, fixed_text: &str) {
    let original_files = sandbox.snapshot_files();
    let outcome = run_doctor(case, sandbox, &["--fix"]);

    let is_written = sandbox.snapshot_files().iter().any(|(path, content)| {
        original_files.get(path) != Some(content)
            && !path.ends_with(".bak")
            && String::from_utf8_lossy(content).contains(fixed_text)
    });
    assert!(is_written, "--fix did not write {fixed_text:?}:\n{outcome}");
    for problem in collect_problems(case, sandbox) {
        assert_ne!(problem["severity"], "error", "--fix left {problem}");
        assert_ne!(problem["fixable"], true, "--fix left {problem}");
    }

    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.snapshot_files(), original_files);
}
