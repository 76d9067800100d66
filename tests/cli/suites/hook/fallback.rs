//! Recovery from a failed model request.

use insta::assert_snapshot;
use serde_json::{Value, json};

#[cfg(unix)]
use super::{PROJECT_AGENT, assert_notice};
use super::{send_event, send_prompt};
#[cfg(unix)]
use crate::support::{PROJECT_SETTINGS, USER_SETTINGS};
use crate::support::{Sandbox, USER_CONFIG, USER_HOST_CONFIG, merge_objects};

/// Creates a sandbox in which the oracle has a chain of three models, and whose team config also
/// has `extra_fields`.
fn create_sandbox_with_chain(extra_fields: Value) -> Sandbox {
    let chain = json!(["a/1", {"id": "b/1", "variant": "high"}, "c/1"]);
    let config = merge_objects(
        json!({"agents": {"oracle": {"model": chain}}}),
        extra_fields,
    );
    Sandbox::with_files(&[(USER_CONFIG, &config.to_string())])
}

/// Sends a rate limit error of the oracle's `model`, in a session with this fallback `state`.
fn send_rate_limit(sandbox: &Sandbox, host: &str, model: &str, state: &Value) -> Value {
    let event = json!({
        "event": "failure", "agent": "oracle", "model": model, "error": {"status": 429},
        "session": {"memory": state},
    });
    send_event(sandbox, host, event)
}

#[test]
fn model_switch_uses_configured_delays() {
    let sandbox = create_sandbox_with_chain(
        json!({"fallback": {"maxRetries": 0, "initialRetryDelayMs": 70}}),
    );

    let first_reply = send_rate_limit(&sandbox, "v1", "a/1", &json!({}));
    assert_eq!(
        first_reply["model"],
        json!({"providerID": "b", "id": "1", "variant": "high"})
    );
    assert_eq!(first_reply["delay"], 70);
    assert_snapshot!(first_reply["notice"], @r#""a/1 is rate-limited; oracle switches to b/1#high""#);

    let second_reply = send_rate_limit(&sandbox, "v1", "b/1", &first_reply["memory"]);
    assert_eq!(second_reply["model"]["providerID"], "c");
    assert_eq!(second_reply["delay"], 500);

    assert_eq!(
        send_rate_limit(&sandbox, "v2", "a/1", &json!({}))["delay"],
        70
    );
}

#[test]
fn failures_are_not_watched_when_disabled_or_in_plugin_mode() {
    for (extra_fields, host_config, expected) in [
        (json!({}), "{}", true),
        (json!({"fallback": {"enabled": false}}), "{}", false),
        (
            json!({"disabled_hooks": ["foreground-fallback"]}),
            "{}",
            false,
        ),
        (json!({}), r#"{"plugin": ["oh-my-opencode-slim"]}"#, false),
    ] {
        let sandbox = create_sandbox_with_chain(extra_fields.clone());
        sandbox.write(USER_HOST_CONFIG, host_config);

        let reply = send_prompt(&sandbox, "v2");
        let is_watched = reply["agents"]["oracle"]["watchFailures"] == true;
        assert_eq!(is_watched, expected, "{extra_fields} {host_config}");
    }
}

#[test]
#[cfg(unix)]
fn project_error_command_runs_only_when_trusted() {
    const MARKER: &str = "home/code/repo/ran";
    let agent = "---\non_error_command: touch ran\n---\n";
    let settings =
        r#"{"agents": {"build": {"on_error_command": "touch ran"}}, "trust": ["~/code/repo"]}"#;
    let connection_error =
        json!({"event": "failure", "agent": "build", "model": "a/1", "error": {"status": null}});

    for file in [(PROJECT_AGENT, agent), (PROJECT_SETTINGS, settings)] {
        let sandbox = Sandbox::with_files(&[file]);
        send_event(&sandbox, "v2", connection_error.clone());
        assert!(!sandbox.exists(MARKER));
        assert_notice(&send_prompt(&sandbox, "v2"), "trust");

        sandbox.write(USER_SETTINGS, r#"{"trust": ["~/code/repo"]}"#);
        assert_eq!(
            send_event(&sandbox, "v2", connection_error.clone())["action"],
            "retry"
        );
        assert!(sandbox.exists(MARKER));
    }
}

#[test]
fn rejected_sampling_parameter_is_dropped_once_on_v2() {
    let sandbox = Sandbox::new();
    let error =
        json!({"status": 400, "body": "`temperature` and `top_p` cannot both be specified"});

    let mut state = json!({});
    for expected_notice in [
        Some("a/1 does not accept top_p"),
        Some("a/1 does not accept temperature"),
        None,
    ] {
        let event = json!({
            "event": "failure", "agent": "build", "model": "a/1", "error": error,
            "session": {"memory": state},
        });
        let mut reply = send_event(&sandbox, "v2", event);
        assert_eq!(reply["notice"].as_str(), expected_notice);
        state = reply["memory"].take();
    }
}

#[test]
fn explain_with_fallback_disabled_marks_chain_unused() {
    create_sandbox_with_chain(json!({"fallback": {"enabled": false}}))
        .run_ok(&["explain", "oracle"])
        .assert_stdout(&["b/1#high", "not used: fallback is off"]);
}

/// Returns the model that replaces the oracle's `model` at the start of a turn.
fn select_model(sandbox: &Sandbox, model: &str, extra_fields: Value) -> Value {
    let event = json!({"event": "select", "agent": "oracle", "model": model});
    send_event(sandbox, "v1", merge_objects(event, extra_fields))["model"]["providerID"].take()
}

#[test]
fn models_that_host_lacks_are_skipped() {
    let sandbox = create_sandbox_with_chain(json!({}));
    assert_eq!(
        select_model(&sandbox, "a/1", json!({"listed": ["c/1"]})),
        "c"
    );
    assert_eq!(
        select_model(&sandbox, "picked/1", json!({"listed": ["c/1"]})),
        Value::Null
    );

    let event = json!({
        "event": "failure", "agent": "oracle", "model": "a/1", "error": {"status": 401},
        "listed": ["a/1", "c/1"],
    });
    assert_eq!(
        send_event(&sandbox, "v2", event)["model"]["providerID"],
        "c"
    );
}

#[test]
fn turn_after_switch_follows_reprobe_and_continuation_policy() {
    let reprobe = json!({"reprobe": {"afterHours": 2}});
    for (fallback, hours_ago, model, is_continuation, expected) in [
        (json!({}), 9, "b/1", false, Value::Null),
        (json!({}), 0, "a/1", true, Value::Null),
        (
            json!({"continuationPolicy": "stick-to-fallback"}),
            0,
            "a/1",
            true,
            json!("b"),
        ),
        (reprobe.clone(), 1, "b/1", false, Value::Null),
        (reprobe.clone(), 3, "b/1", false, json!("picked")),
        (reprobe, 3, "other/1", false, Value::Null),
    ] {
        let sandbox = create_sandbox_with_chain(json!({"fallback": fallback}));
        let failure = json!({
            "event": "failure", "agent": "oracle", "model": "picked/1", "error": {"status": 401},
            "listed": ["b/1"],
        });
        let mut state = send_event(&sandbox, "v1", failure)["memory"].take();
        state["switch"]["time"] =
            (state["switch"]["time"].as_u64().unwrap() - hours_ago * 3600).into();

        let fields = json!({"session": {"memory": state}, "continuation": is_continuation});
        assert_eq!(
            select_model(&sandbox, model, fields),
            expected,
            "{fallback} {model}"
        );
    }
}
