//! `omos run`, with a shell script in place of OpenCode.

#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::*;

/// Prints the arguments, the config variable and stdin, each starting on a new line.
const ECHO_SCRIPT: &str = r#"printf '%s\n' "$*" "$OPENCODE_CONFIG_CONTENT"; cat; exit 7"#;

/// Creates a sandbox with a generated config, in which `opencode` runs the shell `script`.
fn create_sandbox(script: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        ("bin/opencode", &format!("#!/bin/sh\n{script}")),
    ]);
    std::fs::set_permissions(
        sandbox.path("bin/opencode"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    sandbox.run_ok(&["resolve", "--write"]);
    let path = format!("$ROOT/bin:{}", sandbox.variables["PATH"]);
    sandbox.set_var("PATH", &path);
    sandbox
}

/// What OpenCode was started with.
struct Invocation {
    arguments: String,
    /// The value of `OPENCODE_CONFIG_CONTENT`, or null if it is not set.
    config_content: Value,
    stdin: String,
}

/// Runs `omos run` with `args` for the OpenCode `version`. The sandbox must use [`ECHO_SCRIPT`].
fn capture_invocation(sandbox: &Sandbox, version: &str, args: &[&str]) -> Invocation {
    let outcome = sandbox.run(&[&["--host", version, "run"], args].concat());
    let lines: Vec<_> = outcome.assert_status(7).stdout.splitn(3, '\n').collect();
    Invocation {
        arguments: lines[0].to_owned(),
        config_content: serde_json::from_str(lines[1]).unwrap_or_default(),
        stdin: lines[2].to_owned(),
    }
}

#[test]
fn preset_flag_merges_overlay_into_content_variable() {
    let mut sandbox = create_sandbox(ECHO_SCRIPT);
    let before = sandbox.snapshot_files();
    let invocation = capture_invocation(&sandbox, "v1", &[]);
    assert_eq!(invocation.arguments, "");
    assert_eq!(invocation.config_content, Value::Null);
    assert_eq!(invocation.stdin, "");

    sandbox.set_var(
        "OPENCODE_CONFIG_CONTENT",
        r#"{"theme": "dark", "agent": {"fixer": {"model": "mine/model"}}}"#,
    );
    let invocation = capture_invocation(
        &sandbox,
        "v2",
        &["--preset", "cheap", "say \"hi\" $HOME", "--", "--auto"],
    );
    assert_eq!(
        invocation.arguments,
        "run --agent orchestrator --auto --standalone"
    );
    assert_eq!(invocation.stdin, "say \"hi\" $HOME");
    let content = invocation.config_content;
    assert_eq!(
        content["agent"]["oracle"],
        json!({"model": "acme/medium", "variant": ""})
    );
    assert_eq!(content["theme"], "dark");
    assert_eq!(content["agent"]["fixer"]["model"], "mine/model");
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn piped_input_is_appended_to_prompt() {
    create_sandbox("cat")
        .run_with_input(&["--host", "v1", "run", "Review this"], "a diff")
        .assert_status(0)
        .assert_stdout(&["Review this\na diff"]);
}

#[test]
fn slash_command_is_passed_on_v1_and_expanded_on_v2() {
    let sandbox = create_sandbox(ECHO_SCRIPT);
    sandbox.write(
        "home/.config/opencode/commands/fix.md",
        "Fix $1 in $2, at !`echo $1`.",
    );
    let prompt = "/fix '$(exit 1); a' src !`lib`";
    let invocation = capture_invocation(&sandbox, "v1", &[prompt]);
    assert_eq!(
        invocation.arguments,
        "run --command fix --agent orchestrator --model acme/large --variant high"
    );
    assert_eq!(invocation.stdin, prompt.strip_prefix("/fix ").unwrap());
    assert_eq!(
        capture_invocation(&sandbox, "v2", &[prompt]).stdin,
        "Fix $(exit 1); a in src !`lib`, at $(exit 1); a\n."
    );
    assert_eq!(
        capture_invocation(&sandbox, "v2", &["/etc/hosts is odd"]).stdin,
        "/etc/hosts is odd"
    );
    sandbox
        .run(&["--host", "v2", "run", "/fxi"])
        .assert_status(1)
        .assert_stderr(&["did you mean `fix`?"]);
}

#[test]
fn tui_with_preset_gets_state_without_saved_variants() {
    let sandbox = create_sandbox(r#"cd "$XDG_STATE_HOME/opencode" && cat model.json history"#);
    sandbox.write(
        "home/.local/state/opencode/model.json",
        r#"{"recent": [1], "variant": {"acme/small": "max"}}"#,
    );
    sandbox.write("home/.local/state/opencode/history", " kept");
    assert_eq!(
        sandbox
            .run_ok(&["--host", "v1", "run", "--preset", "cheap"])
            .stdout,
        r#"{"recent":[1]} kept"#
    );
}

#[test]
fn opencode_killed_by_signal_reports_same_signal() {
    let status = create_sandbox("kill -TERM $$")
        .build_omos_command(&["--host", "v1", "run"])
        .status()
        .unwrap();
    assert_eq!(status.signal(), Some(15));
}

#[test]
fn dry_run_prints_shell_line() {
    let sandbox = create_sandbox("touch started");
    sandbox.write(USER_HOST_CONFIG, r#"{"plugin": ["oh-my-opencode-slim"]}"#);
    assert_snapshot!(sandbox.run(&[
        "--host",
        "v2",
        "run",
        "--preset",
        "cheap",
        "--dry-run",
        "Fix it"
    ]));
    assert!(!sandbox.exists("home/code/repo/started"));
}

#[test]
fn invalid_selection_starts_nothing() {
    let sandbox = create_sandbox("touch started");
    sandbox.write(USER_HOST_CONFIG, r#"{"plugin": ["oh-my-opencode-slim"]}"#);
    sandbox
        .run(&["--host", "v2", "run", "--preset", "chaep"])
        .assert_status(1)
        .assert_stderr(&["did you mean `cheap`?"]);
    sandbox
        .run(&["--host", "v2", "run", "--profile", "denny"])
        .assert_status(1)
        .assert_stderr(&["did you mean `deny`?"]);
    sandbox
        .run(&["--host", "v2", "run", "--profile", "deny"])
        .assert_status(1)
        .assert_stderr(&["without the bridge"]);
    assert!(!sandbox.exists("home/code/repo/started"));
}

#[test]
fn missing_opencode_exits_2() {
    Sandbox::new()
        .run(&["run"])
        .assert_status(2)
        .assert_stderr(&["cannot find `opencode`"]);
}

#[test]
fn pick_without_terminal_names_commands() {
    let sandbox = create_sandbox(ECHO_SCRIPT);
    sandbox.run_ok(&["install"]);

    sandbox
        .run(&["run", "--pick"])
        .assert_status(2)
        .assert_stderr(&["needs a terminal", "implement, interview"]);
}
