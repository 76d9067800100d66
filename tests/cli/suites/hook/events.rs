//! Event parsing, the process environment, and the notices after a prompt.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{assert_deferred, assert_notice, assert_refused, send_event, send_prompt};
use crate::support::{PROJECT_CONFIG, Sandbox, USER_CONFIG, USER_SETTINGS};

const PRESETS: &str = r#"{"preset": "a", "fallback": {"maxRetries": 0}, "presets": {
  "a": {"oracle": {"model": ["x/1", "a/2"]}},
  "b": {"oracle": {"model": ["x/1", "b/2"]}}
}}"#;

#[test]
fn invalid_event_exits_with_status_2() {
    for input in ["", "[]", "{\"event\": \"new\"}", "\u{feff}nonsense"] {
        Sandbox::new()
            .run_with_input(&["hook"], input)
            .assert_status(2)
            .assert_stderr(&["omos install --only bridge"]);
    }
}

#[test]
fn prompt_without_settings_returns_empty_config() {
    for host in ["v1", "v2"] {
        assert_eq!(send_prompt(&Sandbox::new(), host), json!({}));
    }
}

/// Returns the provider to which the oracle switches after its first model fails.
fn get_fallback_provider(sandbox: &Sandbox) -> Value {
    let event =
        json!({"event": "failure", "agent": "oracle", "model": "x/1", "error": {"status": 503}});
    send_event(sandbox, "v2", event)["model"]["providerID"].take()
}

#[test]
fn preset_variable_applies_only_under_omos_run() {
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, PRESETS)]);
    sandbox.set_var("OH_MY_OPENCODE_SLIM_PRESET", "b");
    assert_eq!(get_fallback_provider(&sandbox), "a");

    sandbox.set_var("OMOS_RUN", "1");
    assert_eq!(get_fallback_provider(&sandbox), "b");
}

#[test]
fn stale_output_is_reported_except_under_omos_run() {
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, PRESETS)]);
    assert_eq!(send_prompt(&sandbox, "v2").get("notices"), None);
    sandbox.run_ok(&["resolve", "--write"]);
    assert_eq!(send_prompt(&sandbox, "v2").get("notices"), None);

    sandbox.write(PROJECT_CONFIG, r#"{"agents": {"fixer": {"model": "c/1"}}}"#);
    assert_snapshot!(
        send_prompt(&sandbox, "v2")["notices"],
        @r#"["the generated agents are out of date here; run `omos resolve --write`"]"#
    );

    sandbox.write(PROJECT_CONFIG, "{");
    assert_notice(&send_prompt(&sandbox, "v2"), "omos doctor");

    sandbox.set_var("OMOS_RUN", "1");
    assert_eq!(send_prompt(&sandbox, "v2").get("notices"), None);
}

#[test]
fn profile_variable_is_ignored_in_background_service() {
    let mut sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"profile": "deny"}"#)]);
    sandbox.set_var("OMOS_PROFILE", "trusted");

    let mut write_event =
        json!({"event": "tool", "service": false, "tool": "write", "input": {"path": "a"}});
    assert_deferred(send_event(&sandbox, "v2", write_event.clone()));
    write_event["service"] = true.into();
    assert_refused(send_event(&sandbox, "v2", write_event));

    assert_snapshot!(
        send_event(&sandbox, "v2", json!({"event": "prompt", "service": true}))["notices"],
        @r#"["OMOS_PROFILE=trusted is ignored, because the background service is shared by all your sessions; use `omos run --profile`"]"#
    );
}
