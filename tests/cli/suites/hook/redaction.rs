//! Known secrets in tool output, and their placeholders in tool input. Every secret is fake.

use insta::assert_snapshot;
use serde_json::json;

use super::{assert_deferred, assert_refused, send_event, send_shell_call, send_tool_call};
use crate::support::{PROJECT, PROJECT_SETTINGS, Sandbox, USER_HOST_CONFIG, USER_SETTINGS};

const DOTENV: &str = "home/code/repo/.env";

/// Returns `text` as a model would receive it from a tool.
fn redact_output(sandbox: &Sandbox, text: &str) -> String {
    let reply = send_event(
        sandbox,
        "v2",
        json!({"event": "output", "tool": "shell", "texts": [text]}),
    );
    reply["texts"][0].as_str().unwrap_or(text).to_owned()
}

#[test]
fn secrets_of_every_source_are_replaced() {
    let host_config = r#"{"provider": {"a": {"options": {"apiKey": "{file:./key}"}}},
        "mcp": {"b": {"type": "remote", "url": "https://example.com",
            "headers": {"Authorization": "Bearer made-up-header"}}}}"#;
    let private_key = "-----BEGIN OPENSSH PRIVATE KEY-----\nTWFkZVVwS2V5TWFkZVVwS2V5\n";
    let mut sandbox = Sandbox::with_files(&[
        (
            DOTENV,
            "\u{feff}A_TOKEN=made-up-root\r\nSESSION_SECRET=insecure-default\r\n",
        ),
        (
            "home/code/repo/.env.example",
            "SESSION_SECRET=insecure-default\n",
        ),
        (
            "home/code/repo/apps/web/.env.local",
            "export B_KEY='made-up-nested'",
        ),
        (
            "home/.netrc",
            "machine example.com login me password made-up-netrc",
        ),
        (
            "home/.aws/credentials",
            "[a]\naws_secret_access_key = made-up-aws-1",
        ),
        ("home/.ssh/id_ed25519", private_key),
        (
            "home/.local/share/opencode/auth.json",
            r#"{"a": {"key": "made-up-login"}}"#,
        ),
        ("home/.config/opencode/key", "made-up-file\n"),
        (USER_HOST_CONFIG, host_config),
    ]);
    sandbox.set_var("C_API_KEY", "made-up-variable");

    let text = "made-up-root made-up-nested made-up-netrc made-up-aws-1 made-up-login made-up-file \
                made-up-header made-up-variable TWFkZVVwS2V5TWFkZVVwS2V5 insecure-default example.com";
    assert_snapshot!(redact_output(&sandbox, &text.replace(' ', "\n")), @"
    [REDACTED:A_TOKEN]
    [REDACTED:B_KEY]
    [REDACTED:.netrc]
    [REDACTED:aws_secret_access_key]
    [REDACTED:key]
    [REDACTED:apiKey]
    [REDACTED:Authorization]
    [REDACTED:C_API_KEY]
    [REDACTED:private-key]
    insecure-default
    example.com
    ");
}

#[test]
fn secrets_of_key_and_deployment_files_are_replaced() {
    let key = "-----BEGIN CERTIFICATE-----\nTWFkZVVwQ2VydGlmaWNhdGVEYXRh\n-----END CERTIFICATE-----\n\
               -----BEGIN PRIVATE KEY-----\nTWFkZVVwS2V5TWFkZVVwS2V5\n-----END PRIVATE KEY-----\n";
    let sandbox = Sandbox::with_files(&[
        ("home/code/repo/certs/server.pem", key),
        (
            "home/code/repo/infra/terraform.tfstate",
            r#"{"attributes": {"name": "orders-database", "password": "made-up-4f9a77c1"}}"#,
        ),
        (
            "home/code/repo/prod.tfvars",
            "api_token = \"made-up-5e8b66d2\"\n",
        ),
        (
            "home/code/repo/client_secret_1.json",
            r#"{"web": {"client_secret": "made-up-7c1d90e3"}}"#,
        ),
    ]);

    let text = "TWFkZVVwQ2VydGlmaWNhdGVEYXRh 5:TWFkZVVwS2V5TWFkZVVwS2V5 orders-database \
                made-up-4f9a77c1 made-up-5e8b66d2 made-up-7c1d90e3";
    assert_eq!(
        redact_output(&sandbox, text),
        "TWFkZVVwQ2VydGlmaWNhdGVEYXRh 5:[REDACTED:private-key] orders-database \
         [REDACTED:password] [REDACTED:api_token] [REDACTED:client_secret]"
    );
}

#[test]
fn linked_worktree_has_secrets_of_main_checkout() {
    let mut sandbox = Sandbox::with_files(&[("home/code/repo/.env", "KEY=made-up-value\n")]);
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_git(PROJECT, &["commit", "--allow-empty", "--message", "start"]);
    sandbox.run_git(PROJECT, &["worktree", "add", "../linked"]);
    sandbox.set_cwd("home/code/linked");

    assert_eq!(redact_output(&sandbox, "made-up-value"), "[REDACTED:KEY]");
}

#[test]
fn only_user_settings_turn_redaction_off() {
    for (path, guard, expected) in [
        (PROJECT_SETTINGS, json!({"redact": false}), "[REDACTED:KEY]"),
        (
            PROJECT_SETTINGS,
            json!({"paths": {"allow": [".env"]}}),
            "[REDACTED:KEY]",
        ),
        (USER_SETTINGS, json!({"redact": false}), "made-up-value"),
        (
            USER_SETTINGS,
            json!({"paths": {"allow": [".env"]}}),
            "made-up-value",
        ),
    ] {
        let settings = json!({"guard": guard}).to_string();
        let sandbox = Sandbox::with_files(&[(DOTENV, "KEY=made-up-value"), (path, &settings)]);
        assert_eq!(
            redact_output(&sandbox, "made-up-value"),
            expected,
            "{path} {settings}"
        );
    }
}

#[test]
fn call_that_would_store_placeholder_is_refused() {
    let sandbox = Sandbox::with_files(&[(DOTENV, "KEY=made-up-value")]);
    for (tool, input) in [
        (
            "write",
            json!({"path": "a", "content": "x = [REDACTED:KEY]"}),
        ),
        (
            "patch",
            json!({"patchText": "*** Update File: a\n+[REDACTED:KEY]"}),
        ),
        (
            "execute",
            json!({"code": "file('a').write('[REDACTED:KEY]')"}),
        ),
        (
            "files_write",
            json!({"files": [{"text": "[REDACTED:KEY]"}]}),
        ),
    ] {
        assert_refused(send_tool_call(&sandbox, "v2", tool, input));
    }
    assert_refused(send_shell_call(&sandbox, "v1", "echo '[REDACTED:KEY]' > a"));

    let unrelated = json!({"path": "a", "content": "[REDACTED:OTHER]"});
    assert_deferred(send_tool_call(&sandbox, "v2", "write", unrelated));
}

#[test]
fn placeholder_of_renamed_secret_is_refused_and_log_has_no_value() {
    let sandbox = Sandbox::with_files(&[(DOTENV, "A_TOKEN=made-up-value")]);
    assert_eq!(
        redact_output(&sandbox, "made-up-value"),
        "[REDACTED:A_TOKEN]"
    );
    sandbox.write(DOTENV, "B_TOKEN=made-up-value");

    assert_refused(send_shell_call(
        &sandbox,
        "v2",
        "echo '[REDACTED:A_TOKEN]' > a",
    ));
    assert_deferred(send_shell_call(
        &sandbox,
        "v2",
        "grep -F '[REDACTED:A_TOKEN]' a",
    ));
    assert_deferred(send_shell_call(&sandbox, "v2", "echo made-up-value"));
    assert!(
        !sandbox
            .run_ok(&["guard", "--log", "--json"])
            .stdout
            .contains("made-up-value")
    );
}
