//! Usage errors, help, logging, and failures of the standard streams.

use assert_cmd::assert::{Assert, OutputAssertExt};
use predicates::prelude::*;
use predicates::str::{contains, is_empty};

use crate::support::{Sandbox, USER_CONFIG};

fn run_omos(args: &[&str]) -> Assert {
    Sandbox::new().build_omos_command(args).assert()
}

#[test]
fn misspelled_subcommand_exits_2_with_suggestion() {
    run_omos(&["docter"])
        .code(2)
        .stdout(is_empty())
        .stderr(contains("docter").and(contains("'doctor'")));
}

#[test]
fn help_lists_subcommand_summaries() {
    run_omos(&["--help"])
        .success()
        .stdout(contains("undo         Revert the last change"));
    run_omos(&["preset", "-h"])
        .success()
        .stdout(contains("Switch to a preset"));
}

#[test]
fn help_groups_every_subcommand_within_80_columns() {
    let help = Sandbox::new().run_ok(&["-h"]).stdout;
    for subcommand in omos::cli::command().get_subcommands() {
        let row_start = format!("  {:11}  ", subcommand.get_name());
        let row = help.lines().find(|line| line.starts_with(&row_start));
        assert_eq!(row.is_some(), !subcommand.is_hide_set(), "{row_start}");
        assert!(row.is_none_or(|row| row.len() <= 80), "{row:?}");
    }
    insta::assert_snapshot!(help);
}

#[test]
fn version_flag_prints_to_stdout() {
    run_omos(&["--version"])
        .success()
        .stdout(format!("omos {}\n", env!("CARGO_PKG_VERSION")))
        .stderr(is_empty());
}

const PRINTING_COMMANDS: [&[&str]; 10] = [
    &["resolve"],
    &["doctor"],
    &["doctor", "--format", "sarif"],
    &["explain", "--color", "always"],
    &["config", "schema"],
    &["guard", "rm -rf /"],
    &["completions", "bash"],
    &["--help"],
    &["preset", "apply", "-h"],
    &["--version"],
];

/// Opens the device on which every write fails with `ENOSPC`.
#[cfg(target_os = "linux")]
fn open_full_device() -> std::fs::File {
    std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn stdout_write_error_exits_2_with_message() {
    let sandbox = Sandbox::with_files(&[("read-only", "")]);

    for args in PRINTING_COMMANDS {
        for stdout in [
            open_full_device(),
            std::fs::File::open(sandbox.path("read-only")).unwrap(),
        ] {
            sandbox
                .build_omos_command(args)
                .stdout(stdout)
                .assert()
                .code(2)
                .stderr(contains("cannot write to stdout").count(1));
        }
    }
    let mut completion = sandbox.build_omos_command(&["--", "omos", "doc"]);
    completion
        .env("OMOS_COMPLETE", "bash")
        .env("_CLAP_COMPLETE_INDEX", "1");
    completion
        .stdout(open_full_device())
        .assert()
        .code(2)
        .stderr(contains("No space left"));
}

#[test]
fn stdout_broken_pipe_keeps_exit_status_and_stderr() {
    let sandbox = Sandbox::new();
    for args in PRINTING_COMMANDS {
        let expected = sandbox.run(args);
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        sandbox
            .build_omos_command(args)
            .stdout(writer)
            .assert()
            .code(expected.status)
            .stderr(expected.stderr);
    }
}

#[test]
fn log_variable_with_matching_filter_prints_events_to_stderr() {
    let mut sandbox = Sandbox::new();
    let unlogged = sandbox.run_ok(&["resolve"]);
    assert_eq!(unlogged.stderr, "");

    for filter in ["debug", "omos::cli=debug"] {
        let logged = sandbox.set_var("OMOS_LOG", filter).run_ok(&["resolve"]);
        logged.assert_stderr(&["DEBUG", "selected the OpenCode version"]);
        assert_eq!(logged.stdout, unlogged.stdout);
    }
    for filter in ["warn", "other_crate=debug"] {
        let logged = sandbox.set_var("OMOS_LOG", filter).run_ok(&["resolve"]);
        assert_eq!(logged.stderr, "", "{filter}");
    }
}

#[test]
fn log_variable_at_trace_level_omits_shell_line() {
    let mut sandbox = Sandbox::new();
    let outcome =
        sandbox
            .set_var("OMOS_LOG", "trace")
            .run_ok(&["guard", "--", "echo madeup-token"]);
    outcome.assert_stderr(&["starting omos"]);
    assert!(!outcome.stderr.contains("madeup-token"), "{outcome}");
}

#[test]
fn log_variable_with_invalid_filter_warns() {
    Sandbox::new()
        .set_var("OMOS_LOG", "omos=loud")
        .run_ok(&["resolve"])
        .assert_stderr(&["warning: OMOS_LOG is ignored"]);
}

#[test]
fn error_with_secret_or_control_character_is_sanitized() {
    Sandbox::new()
        .run(&["preset", "apply", "token=q7Zp2Lx9Vb4N \u{1b}[2J"])
        .assert_status(1)
        .assert_stderr(&[r"`token=************ \u{1b}[2J`"]);
}

#[test]
fn json_output_escapes_every_control_character() {
    let config = r#"{"agents": {"oracle": {"description": "a\u009b\u202eb"}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);
    for args in [
        &["explain", "oracle", "--json"][..],
        &["config", "get", "agents"],
    ] {
        let output = sandbox.run_ok(args);
        assert!(output.stdout.contains(r"a\u009b\u202eb"), "{output}");
        assert!(output.parse_json().to_string().contains("a\u{9b}\u{202e}b"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn write_under_non_utf8_directory_names_path() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::new();
    let directory = sandbox.path("").join(std::ffi::OsStr::from_bytes(b"b\xff"));
    std::fs::create_dir(&directory).unwrap();
    sandbox
        .build_omos_command(&["install", "--project", "-C"])
        .arg(directory)
        .assert()
        .failure()
        .stderr(contains("b\u{fffd}/").and(contains("is not valid UTF-8")));
}
