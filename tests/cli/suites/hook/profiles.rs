//! The limits that a profile places on every agent.

use insta::assert_snapshot;
use serde_json::json;

use super::{
    assert_deferred, assert_refused, create_sandbox_with_profile, send_event, send_file_call,
    send_shell_call, send_tool_call,
};
use crate::support::PROJECT;

#[test]
fn profile_patterns_apply_to_each_command_and_path() {
    let sandbox = create_sandbox_with_profile(json!({"permission": {
        "bash": {"*": "deny", "git *": "allow"},
        "edit": {"*": "deny", "docs/*": "allow"},
    }}));
    sandbox.run_git(PROJECT, &["init"]);

    assert_deferred(send_shell_call(&sandbox, "v1", "git log && git diff"));
    assert_refused(send_shell_call(&sandbox, "v1", "git log && make"));
    assert_refused(send_shell_call(&sandbox, "v1", "> a"));

    assert_deferred(send_file_call(&sandbox, "v1", "write", "docs/a.md"));
    assert_refused(send_file_call(&sandbox, "v1", "write", "a"));
    assert_refused(send_file_call(&sandbox, "v1", "write", "docs/../a"));

    assert_deferred(send_tool_call(
        &sandbox,
        "v1",
        "context7_query-docs",
        json!({}),
    ));
    assert_snapshot!(
        send_tool_call(&sandbox, "v1", "tracker_create_issue", json!({}))["refuse"],
        @r#""omos refused this call: profile `mine` does not allow `tracker_create_issue`. Do not try to work around this; tell the user if the task needs it.""#
    );
}

#[test]
fn allow_env_edit_false_refuses_env_file_changes() {
    let sandbox = create_sandbox_with_profile(json!({"policy": {"allowEnvEdit": false}}));

    assert_refused(send_file_call(&sandbox, "v2", "write", ".env"));
    assert_refused(send_file_call(&sandbox, "v2", "write", "api/.env.local"));
    assert_deferred(send_file_call(&sandbox, "v2", "write", "env.rs"));

    assert_refused(send_shell_call(&sandbox, "v1", "echo A=1 >> .env"));
    assert_refused(send_shell_call(&sandbox, "v1", "rm .env"));
    assert_deferred(send_shell_call(
        &sandbox,
        "v1",
        "docker run --env-file .env app > log",
    ));
}

#[test]
fn profile_pattern_with_tilde_matches_home_directory() {
    let sandbox = create_sandbox_with_profile(json!({"permission": {
        "external_directory": {"*": "deny", "~/notes/*": "allow"},
    }}));
    assert_refused(send_file_call(&sandbox, "v2", "read", "~/other/a"));
    assert_deferred(send_file_call(&sandbox, "v2", "read", "~/notes/a"));
}

#[test]
#[cfg(unix)]
fn symlink_into_denied_path_is_denied_by_hook_and_can() {
    let sandbox =
        create_sandbox_with_profile(json!({"permission": {"edit": {"locked/*": "deny"}}}));
    sandbox.run_git(PROJECT, &["init"]);
    sandbox
        .write("home/code/repo/locked/a", "")
        .create_symlink("home/code/repo/l", "locked/a")
        .create_symlink("home/code/repo/other", "README.md");

    for host in ["v1", "v2"] {
        assert_refused(send_file_call(&sandbox, host, "edit", "./l"));
        let outcome = sandbox.run(&["--host", host, "can", "fixer", "edit", "./l"]);
        outcome
            .assert_status(1)
            .assert_stdout(&["profile mine", "locked/*"]);
        assert_eq!(outcome.stdout.lines().next(), Some("deny"));

        assert_deferred(send_file_call(&sandbox, host, "edit", "./other"));
        sandbox.run_ok(&["--host", host, "can", "fixer", "edit", "./other"]);
    }
}

#[test]
fn v1_config_under_profile_changes_only_allow_to_ask() {
    let sandbox = create_sandbox_with_profile(json!({"permission": {
        "bash": {"git push *": "ask"},
        "edit": "ask",
    }}));
    let agent =
        json!({"permission": {"edit": {"*.md": "deny"}, "bash": {"*": "deny", "git *": "allow"}}});
    let event = json!({"event": "config", "agent": {"custom": agent}, "servers": ["tracker"]});

    assert_snapshot!(
        send_event(&sandbox, "v1", event)["permissions"]["custom"],
        @r#"{"edit":{"*":"ask","*.md":"deny"},"tracker_*":"ask","bash":{"*":"deny","git *":"allow","git push *":"ask"}}"#
    );
}
