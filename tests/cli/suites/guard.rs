//! Tests of the `omos guard` command. The lines are only classified, never run.

use crate::support::Sandbox;

#[test]
fn exit_status_is_zero_only_for_safe_line() {
    let sandbox = Sandbox::new();
    for (line, status, output) in [
        ("git status", 0, "safe: every command in it only reads"),
        ("cargo test", 1, "unsure: `cargo`"),
        ("cat .env", 1, "deny: `cat` reads the credentials in `.env`"),
    ] {
        sandbox
            .run(&["guard", "--", line])
            .assert_status(status)
            .assert_stdout(&[output]);
    }
}

#[test]
fn missing_command_is_usage_error() {
    Sandbox::new()
        .run(&["guard"])
        .assert_status(2)
        .assert_stderr(&["COMMAND"]);
}

#[test]
fn json_output_has_verdict_and_reason() {
    let outcome = Sandbox::new().run(&["guard", "--json", "--", "echo done > status.txt"]);
    insta::assert_snapshot!(outcome, @r#"
    {"verdict":"unsure","reason":"the redirection changes `status.txt`","writesByRedirect":true}
    --- exit 1
    "#);
}

#[test]
fn multiple_arguments_are_not_split_again() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["guard", "--", "echo", "a; cat .env"])
        .assert_status(0)
        .assert_stdout(&["safe: "]);
    sandbox
        .run(&["guard", "--", "head", "-n", "1", ".env"])
        .assert_status(1)
        .assert_stdout(&["deny: "]);
}

#[test]
fn classified_line_is_not_executed() {
    let sandbox = Sandbox::new();
    let original_files = sandbox.snapshot_files();

    sandbox
        .run(&["guard", "--", "touch a $(touch b) > c"])
        .assert_status(1)
        .assert_stdout(&["unsure: "]);
    assert_eq!(sandbox.snapshot_files(), original_files);
}

#[test]
fn parser_failure_prints_only_verdict() {
    let outcome = Sandbox::new().run(&["guard", "--", "echo 99999999999>f"]);
    outcome.assert_status(1).assert_stdout(&["unsure: "]);
    assert_eq!(outcome.stderr, "");
}

#[cfg(unix)]
#[test]
fn invalid_utf8_line_gets_verdict() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let line = OsStr::from_bytes(b"cat \xff\xfe .env");
    let output = Sandbox::new()
        .build_omos_command(&["guard", "--"])
        .arg(line)
        .output()
        .unwrap();
    assert!(output.stdout.starts_with(b"deny: "), "{output:?}");
}
