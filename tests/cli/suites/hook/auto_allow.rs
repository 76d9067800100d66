//! `guard.autoAllow`, which approves safe calls where OpenCode would ask.

use serde_json::{Value, json};

use super::{
    PROJECT_AGENT, assert_deferred, assert_refused, check_permission, send_event, send_file_call,
    send_shell_call, send_tool_call,
};
use crate::support::{PROJECT_SETTINGS, Sandbox, USER_SETTINGS};

const AUTO_ALLOW: &str = r#"{"guard": {"autoAllow": true}}"#;

#[test]
fn auto_allow_approves_only_safe_calls() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, AUTO_ALLOW)]);
    assert_eq!(
        send_shell_call(&sandbox, "v1", "git status"),
        json!({"approve": "bash"})
    );
    assert_eq!(
        send_shell_call(&sandbox, "v2", "ls"),
        json!({"approve": "shell"})
    );
    assert_deferred(send_shell_call(&sandbox, "v1", "touch x"));

    assert_eq!(
        send_file_call(&sandbox, "v2", "read", "src/main.rs"),
        json!({"approve": "read"})
    );
    assert_eq!(
        send_file_call(&sandbox, "v2", "read", "prod.env"),
        json!({"question": "read"})
    );
    assert_refused(send_file_call(&sandbox, "v2", "read", ".env"));
}

#[test]
fn tracked_call_returns_expected_check() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, AUTO_ALLOW)]);
    let event = json!({
        "event": "tool", "agent": "build", "tool": "shell", "input": {"command": "ls | sort"},
        "tracked": true,
    });
    let expected = json!({"approve": "shell", "action": "shell", "resources": ["ls", "sort"]});
    assert_eq!(send_event(&sandbox, "v2", event), expected);
}

#[test]
fn agent_with_safe_commands_none_is_not_approved() {
    let agent = "---\nsafe_commands: none\n---\n";
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, AUTO_ALLOW), (PROJECT_AGENT, agent)]);
    assert_deferred(send_shell_call(&sandbox, "v1", "git status"));
}

#[test]
fn auto_allow_in_project_settings_is_ignored() {
    let sandbox = Sandbox::with_files(&[(PROJECT_SETTINGS, AUTO_ALLOW)]);
    assert_deferred(send_shell_call(&sandbox, "v1", "git status"));
}

#[test]
fn auto_allow_does_not_override_profile() {
    let sandbox = Sandbox::with_files(&[
        (USER_SETTINGS, AUTO_ALLOW),
        (PROJECT_SETTINGS, r#"{"profile": "review"}"#),
    ]);
    assert_deferred(send_shell_call(&sandbox, "v1", "git status"));
}

#[test]
fn automation_call_is_classified_but_never_approved() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, AUTO_ALLOW)]);
    for tool in ["automation_create", "automation_update"] {
        let input = json!({"action": {"type": "shell", "command": "cat .env > copy"}});
        assert_refused(send_tool_call(&sandbox, "v2", tool, input));
    }

    let safe_input = json!({"action": {"type": "shell", "command": "ls"}});
    assert_deferred(send_tool_call(
        &sandbox,
        "v2",
        "automation_create",
        safe_input,
    ));
}

#[test]
fn unattended_check_is_classified_but_never_approved() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, AUTO_ALLOW)]);
    let whole_line = json!({"unattended": true, "command": "cd ~/.aws && cat credentials"});
    assert_eq!(
        check_permission(&sandbox, "shell", "cat credentials", whole_line),
        "deny"
    );

    let host_asks = json!({"unattended": true, "effect": "ask"});
    assert_eq!(
        check_permission(&sandbox, "read", "*", host_asks),
        Value::Null
    );
}
