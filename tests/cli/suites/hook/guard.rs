//! The guard's verdicts on tool calls and permission checks.

use serde_json::{Value, json};

use super::{
    assert_deferred, assert_notice, assert_refused, check_permission, send_file_call, send_prompt,
    send_shell_call, send_tool_call,
};
use crate::support::{PROJECT_SETTINGS, Sandbox, USER_SETTINGS};

#[test]
fn shell_line_is_classified_in_its_workdir() {
    let sandbox = Sandbox::new();
    for workdir in ["../../.ssh", "~/.ssh"] {
        let input = json!({"command": "cat id_rsa", "workdir": workdir});
        assert_refused(send_tool_call(&sandbox, "v2", "shell", input));
    }
    assert_deferred(send_shell_call(&sandbox, "v1", "git status"));
}

#[test]
fn guard_with_invalid_settings_stays_enabled() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"guard": {"enabled": false}"#)]);
    assert_refused(send_shell_call(&sandbox, "v1", "cat ~/.ssh/id_rsa"));
    assert_notice(&send_prompt(&sandbox, "v2"), "omos doctor");

    sandbox.write(USER_SETTINGS, r#"{"guard": {"enabled": false}}"#);
    assert_deferred(send_shell_call(&sandbox, "v1", "cat ~/.ssh/id_rsa"));
}

#[test]
fn guard_command_uses_same_settings_as_hook() {
    let settings = r#"{"guard": {"commands": {"deny": ["git log *"]}}}"#;
    let sandbox = Sandbox::with_files(&[(PROJECT_SETTINGS, settings)]);
    for line in ["git log", "touch ~/.config/opencode/plugins/omos.js"] {
        sandbox
            .run(&["guard", "--", line])
            .assert_status(1)
            .assert_stdout(&["deny"]);
        assert_refused(send_shell_call(&sandbox, "v1", line));
    }
}

#[test]
fn permission_check_on_file_gets_guard_verdict() {
    let sandbox = Sandbox::new();
    let key_path = sandbox.path("home/.ssh/id_ed25519").display().to_string();
    for (action, resource, expected) in [
        ("read", key_path.as_str(), json!("deny")),
        ("read", ".env", json!("deny")),
        ("read", "server.pem", json!("ask")),
        ("read", "src/main.rs", Value::Null),
        ("edit", ".opencode/omos.jsonc", json!("deny")),
        ("edit", "apps/web/opencode.jsonc", json!("ask")),
        ("edit", "package.json", Value::Null),
    ] {
        let effect = check_permission(&sandbox, action, resource, json!({}));
        assert_eq!(effect, expected, "{action} {resource}");
    }
}

#[test]
fn browser_tools_get_url_and_path_checks() {
    let settings = r#"{"guard": {"urls": {"deny": ["closed.example"]}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, settings)]);

    let denied_url = json!({"url": "https://closed.example/"});
    assert_refused(send_tool_call(
        &sandbox,
        "v2",
        "browser_navigate",
        denied_url,
    ));

    let upload = json!({"paths": ["a.txt", ".env"]});
    assert_refused(send_tool_call(
        &sandbox,
        "v2",
        "browser_files_upload",
        upload,
    ));

    let blank_url = json!({"url": "about:blank"});
    assert_deferred(send_tool_call(
        &sandbox,
        "v2",
        "browser_tabs_open",
        blank_url,
    ));
}

#[test]
fn path_patterns_allow_and_deny_files() {
    let settings =
        r#"{"guard": {"paths": {"allow": [".env.test"], "deny": ["private/", "~/diary.md"]}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, settings)]);

    sandbox.write("home/code/repo/private/a.csv", "");
    assert_deferred(send_file_call(&sandbox, "v2", "read", "api/.env.test"));
    assert_deferred(send_shell_call(
        &sandbox,
        "v2",
        "cat .env.test privateer.txt",
    ));
    for line in [
        "cat .env.*",
        "cat a/private/b",
        "head */*.csv",
        "rg x private",
        "echo >> ~/diary.md",
    ] {
        assert_refused(send_shell_call(&sandbox, "v2", line));
    }
    for (tool, path, setting) in [
        ("read", ".env", "guard.paths.allow"),
        ("write", "private/a", "guard.paths.deny"),
    ] {
        let reply = send_file_call(&sandbox, "v1", tool, path);
        assert!(
            reply["refuse"].as_str().unwrap().contains(setting),
            "{reply}"
        );
    }
}

#[test]
#[cfg(unix)]
fn read_through_symlink_is_unsure() {
    let sandbox = Sandbox::with_files(&[("home/code/repo/.env", "")]);
    sandbox.create_symlink("home/code/repo/notes", ".env");
    sandbox
        .run(&["guard", "--", "cat notes"])
        .assert_stdout(&["unsure: it follows a symlink"]);
}

#[test]
fn line_beyond_limits_is_refused() {
    let line = format!("cat .env; # {}", "a".repeat(66_000));
    for host in ["v1", "v2"] {
        assert_refused(send_shell_call(&Sandbox::new(), host, &line));
    }
}

#[test]
fn force_push_and_config_change_ask_despite_wildcard() {
    let settings =
        r#"{"guard": {"commands": {"allow": ["git push *", "cp *", "git push -f fork *"]}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, settings)]);

    for line in [
        "git push --force",
        "git -C a push -uf origin",
        "git push origin +main",
        "git push origin :a",
        "cp a opencode.json",
    ] {
        assert_eq!(
            send_shell_call(&sandbox, "v2", line)["question"],
            "shell",
            "{line}"
        );
    }
    for line in [
        "git push --force-with-lease",
        "git push origin a:b",
        "git push -f fork a",
    ] {
        assert_deferred(send_shell_call(&sandbox, "v2", line));
    }
    assert_deferred(send_shell_call(&sandbox, "v1", "git push origin --force"));
    assert_refused(send_shell_call(&sandbox, "v1", "git push origin +main"));
}
