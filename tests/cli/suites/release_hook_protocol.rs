//! The events that the bridge of omos 0.1.0 sends to `omos hook`, and the reply fields that it
//! reads.
//!
//! That script stays in users' dotfiles after an upgrade, so these events are frozen. Replies may
//! gain fields, and their messages may change. Shell commands and URLs here are only classified,
//! never executed or fetched.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Sandbox, USER_CONFIG, USER_DIR, USER_SETTINGS, merge_objects};

const HOSTS: [&str; 2] = ["v1", "v2"];
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
const FALLBACK_CONFIG: &str = r#"{
  "agents": {"oracle": {"model": ["acme/large", {"id": "other/large", "variant": "high"}]}},
  "fallback": {"maxRetries": 0}
}"#;
const ACP_CONFIG: &str = r#"{"acpAgents": {"peer": {"command": "peer-acp"}}}"#;
const PROFILE_SETTINGS: &str = r#"{
  "profile": "careful",
  "profiles": {
    "careful": {
      "permission": {"edit": "ask", "bash": {"npm publish *": "deny"}},
      "policy": {"requireTests": true}
    }
  }
}"#;

/// Sends one event as the bridge does: omos runs in the home directory, and its stdin stays open
/// until it replies.
#[track_caller]
fn send_event(sandbox: &Sandbox, host: &str, event_name: &str, fields: Value) -> Value {
    let envelope =
        json!({"event": event_name, "host": host, "directory": sandbox.cwd, "service": false});
    let event = merge_objects(envelope, fields);

    let mut child = sandbox
        .build_omos_command(&["hook"])
        .current_dir(sandbox.path("home"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "{event}").unwrap();

    let line = read_line_with_timeout(child.stdout.take().unwrap());
    if line.is_empty() {
        child.kill().unwrap();
    }
    let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();

    assert!(
        line.ends_with('\n'),
        "no reply line within {REPLY_TIMEOUT:?} to {event}\n{stderr}"
    );
    let reply: Value = serde_json::from_str(&line).unwrap();
    assert!(
        reply.is_object(),
        "the reply to {event} is not an object: {reply}"
    );
    // The bridge treats a line with either field as an interim message, and waits for another line.
    assert_fields_unset(&reply, &["ask", "progress"]);
    reply
}

/// Returns the first line of `stdout`, or an empty string after [`REPLY_TIMEOUT`].
fn read_line_with_timeout(stdout: ChildStdout) -> String {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut line = String::new();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        sender.send(line).ok();
    });
    receiver.recv_timeout(REPLY_TIMEOUT).unwrap_or_default()
}

/// Returns whether JavaScript treats `value` as true in a condition.
fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(_) | Value::Object(_) => true,
    }
}

#[track_caller]
fn assert_fields_unset(reply: &Value, field_names: &[&str]) {
    for name in field_names {
        assert!(!is_truthy(&reply[name]), "unexpected `{name}` in {reply}");
    }
}

#[track_caller]
fn assert_text_field(reply: &Value, field_name: &str) {
    let text = reply[field_name].as_str().unwrap_or_default();
    assert!(
        !text.is_empty(),
        "expected a non-empty string at `{field_name}` in {reply}"
    );
}

#[track_caller]
fn assert_reminder_contains(settings: &Value, expected: &str) {
    let reminder = settings["reminder"].as_str().unwrap_or_default();
    assert!(reminder.contains(expected), "{settings}");
}

#[track_caller]
fn assert_fallback_model(reply: &Value) {
    assert_eq!(reply["model"]["providerID"], "other", "{reply}");
    assert_eq!(reply["model"]["id"], "large", "{reply}");
    assert_eq!(reply["model"]["variant"], "high", "{reply}");
}

/// Selects an agent's request settings from a `start` or `prompt` reply, as the bridge does.
fn get_agent_settings<'a>(reply: &'a Value, agent: &str) -> &'a Value {
    reply["agents"].get(agent).unwrap_or(&reply["others"])
}

fn get_shell_tool(host: &str) -> &'static str {
    if host == "v1" { "bash" } else { "shell" }
}

#[track_caller]
fn send_tool_event(sandbox: &Sandbox, host: &str, tool: &str, input: Value) -> Value {
    send_event(
        sandbox,
        host,
        "tool",
        json!({"session": "ses_1", "agent": "build", "tool": tool, "input": input}),
    )
}

#[track_caller]
fn send_shell_event(sandbox: &Sandbox, host: &str, command: &str) -> Value {
    send_tool_event(
        sandbox,
        host,
        get_shell_tool(host),
        json!({"command": command}),
    )
}

#[track_caller]
fn send_permission_event(sandbox: &Sandbox, action: &str, resource: &str, effect: &str) -> Value {
    let fields = json!({
        "session": "ses_1", "agent": "build", "action": action, "resources": [resource],
        "effect": effect,
    });
    send_event(sandbox, "v2", "permission", fields)
}

/// Returns the `failure` fields for an HTTP error of the oracle's `model`, in a top-level session.
fn build_failure_fields(host: &str, model: &str, status: u16, message: &str) -> Value {
    let body = json!({"error": {"message": message}}).to_string();
    let mut fields = json!({"id": "ses_1", "agent": "oracle", "model": model});
    if host == "v1" {
        let headers = json!({"content-type": "application/json"});
        fields["error"] = json!({"status": status, "body": body, "headers": headers});
        fields["session"] = json!({"prompted": true, "turn": {"agent": "oracle", "model": model}});
    } else {
        let error_type = if status == 429 {
            "provider.rate-limit"
        } else {
            "provider.invalid-request"
        };
        fields["error"] = json!({
            "type": error_type,
            "message": message,
            "status": status,
            "response": {"body": body},
            "body": format!("{message} {body}"),
            "final": status != 429,
        });
        fields["session"] = json!({"prompted": true});
    }
    fields
}

fn build_rate_limit_fields(host: &str, model: &str) -> Value {
    build_failure_fields(host, model, 429, "Too many requests")
}

/// Returns the session object that the bridge holds after it has stored a reply's `memory`.
fn build_session(memory: &Value) -> Value {
    json!({"prompted": false, "memory": memory, "succeeded": false})
}

#[test]
fn start_and_prompt_default_settings_enable_no_feature() {
    let sandbox = Sandbox::new();
    for host in HOSTS {
        for event_name in ["start", "prompt"] {
            let reply = send_event(&sandbox, host, event_name, json!({}));
            assert_fields_unset(
                &reply,
                &[
                    "ceiling",
                    "instructions",
                    "acp",
                    "editBodies",
                    "watchFailures",
                ],
            );
        }
    }
}

#[test]
fn start_and_prompt_active_profile_return_ceiling_and_instructions() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, PROFILE_SETTINGS)]);
    for (host, is_service) in [("v1", false), ("v2", false), ("v2", true)] {
        for event_name in ["start", "prompt"] {
            let reply = send_event(&sandbox, host, event_name, json!({"service": is_service}));
            assert!(is_truthy(&reply["ceiling"]), "{reply}");
            assert_text_field(&reply, "instructions");
        }
    }
}

#[test]
fn start_and_prompt_agent_settings_return_request_fields() {
    let settings = json!({"agents": {"oracle": {
        "temperature": 0.5,
        "top_p": 0.9,
        "top_k": 20,
        "max_completion_tokens": 1000,
        "reasoning_effort": "low",
        "reminder": "Agent reminder.",
    }}});
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, FALLBACK_CONFIG),
        (USER_SETTINGS, &settings.to_string()),
    ]);
    sandbox.write("home/code/repo/reminder.txt", "Project reminder.");
    for host in HOSTS {
        for event_name in ["start", "prompt"] {
            let reply = send_event(&sandbox, host, event_name, json!({}));
            let oracle = get_agent_settings(&reply, "oracle");
            assert_eq!(oracle["sampling"]["temperature"], 0.5, "{reply}");
            assert_eq!(oracle["sampling"]["topP"], 0.9, "{reply}");
            assert_eq!(oracle["sampling"]["maxTokens"], 1000, "{reply}");
            assert_eq!(oracle["options"]["reasoningEffort"], "low", "{reply}");
            assert_eq!(oracle["body"]["top_k"], 20, "{reply}");
            assert!(is_truthy(&oracle["watchFailures"]), "{reply}");
            assert_reminder_contains(oracle, "Agent reminder.");
            assert_reminder_contains(&reply["others"], "Project reminder.");
            if host == "v2" {
                assert!(is_truthy(&reply["editBodies"]), "{reply}");
                assert!(is_truthy(&reply["watchFailures"]), "{reply}");
            }
        }
    }
}

#[test]
fn start_v1_frontmatter_setting_returns_drop_list() {
    let sandbox = Sandbox::new();
    sandbox.write(
        &format!("{USER_DIR}/agents/helper.md"),
        "---\nreminder: Be brief.\n---\nHelp.\n",
    );
    let reply = send_event(&sandbox, "v1", "start", json!({}));
    let dropped_keys = get_agent_settings(&reply, "helper")["drop"]
        .as_array()
        .unwrap();
    assert!(dropped_keys.contains(&json!("reminder")), "{reply}");
}

#[test]
fn start_acp_agent_returns_tool_definition() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, ACP_CONFIG)]);
    for host in HOSTS {
        let reply = send_event(&sandbox, host, "start", json!({}));
        assert_text_field(&reply["acp"], "description");
        for property in ["agent", "prompt"] {
            assert_eq!(
                reply["acp"]["input"]["properties"][property]["type"], "string",
                "{reply}"
            );
        }
    }
}

#[test]
fn prompt_invalid_settings_returns_notice_strings() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, "{")]);
    for host in HOSTS {
        let reply = send_event(&sandbox, host, "prompt", json!({}));
        let notices = reply["notices"].as_array().unwrap();
        assert!(!notices.is_empty(), "{reply}");
        assert!(notices.iter().all(Value::is_string), "{reply}");
    }
}

#[test]
fn config_v1_active_profile_returns_permissions_by_agent() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, PROFILE_SETTINGS)]);
    let helper = json!({"mode": "subagent", "permission": {"edit": "allow", "websearch": "deny"}});
    let fields = json!({
        "permission": {"webfetch": "deny"},
        "agent": {"helper": helper},
        "servers": ["tracker"],
        "acp": false,
    });
    let reply = send_event(&sandbox, "v1", "config", fields);

    // The bridge replaces the agent's whole `permission`, so the reply must repeat its own rules.
    let permission = &reply["permissions"]["helper"];
    for (action, expected_effect) in [("edit", "ask"), ("tracker_*", "ask"), ("websearch", "deny")]
    {
        assert_eq!(
            get_default_effect(&permission[action]),
            expected_effect,
            "{action} in {reply}"
        );
    }
    assert_eq!(permission["bash"]["npm publish *"], "deny", "{reply}");
}

/// Returns the effect of `rule` for `*`. v1 accepts both `"ask"` and `{"*": "ask"}`.
fn get_default_effect(rule: &Value) -> &Value {
    rule.get("*").unwrap_or(rule)
}

#[test]
fn config_v1_acp_without_permission_field_returns_ask_rule() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, ACP_CONFIG)]);
    let reply = send_event(
        &sandbox,
        "v1",
        "config",
        json!({"agent": {}, "servers": [], "acp": true}),
    );
    assert_eq!(
        get_default_effect(&reply["permissions"]["build"]["acp_launch"]),
        "ask",
        "{reply}"
    );
}

#[test]
fn tool_ordinary_call_is_left_to_host() {
    let sandbox = Sandbox::new();
    for (host, path_key) in [("v1", "filePath"), ("v2", "path")] {
        let replies = [
            send_shell_event(&sandbox, host, "git status"),
            send_shell_event(&sandbox, host, "cargo build"),
            send_tool_event(&sandbox, host, "read", json!({path_key: "src/main.rs"})),
            send_tool_event(
                &sandbox,
                host,
                "write",
                json!({path_key: "src/main.rs", "content": ""}),
            ),
            send_tool_event(
                &sandbox,
                host,
                "webfetch",
                json!({"url": "https://example.com/"}),
            ),
        ];
        for reply in replies {
            assert_fields_unset(&reply, &["refuse", "approve", "question", "confirm"]);
        }
    }
}

#[test]
fn tool_denied_call_returns_refuse() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, PROFILE_SETTINGS)]);
    for (host, path_key) in [("v1", "filePath"), ("v2", "path")] {
        assert_text_field(&send_shell_event(&sandbox, host, "cat .env"), "refuse");
        assert_text_field(
            &send_shell_event(&sandbox, host, "npm publish --tag next"),
            "refuse",
        );
        assert_text_field(
            &send_tool_event(&sandbox, host, "read", json!({path_key: ".env"})),
            "refuse",
        );
    }
}

/// On v1 the bridge omits `agent` until it has seen a model request of the session.
#[test]
fn tool_v1_without_agent_field_returns_verdict() {
    let sandbox = Sandbox::new();
    for (command, expects_denial) in [("git status", false), ("cat .env", true)] {
        let fields = json!({"session": "ses_1", "tool": "bash", "input": {"command": command}});
        let reply = send_event(&sandbox, "v1", "tool", fields);
        assert_eq!(
            is_truthy(&reply["refuse"]),
            expects_denial,
            "{command}: {reply}"
        );
    }
}

#[test]
fn tool_auto_allow_returns_approve_with_host_action() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"guard": {"autoAllow": true}}"#)]);
    for host in HOSTS {
        let reply = send_shell_event(&sandbox, host, "git status");
        assert_eq!(reply["approve"], get_shell_tool(host), "{reply}");
        assert_fields_unset(&reply, &["refuse", "question", "confirm"]);
        assert_fields_unset(
            &send_shell_event(&sandbox, host, "cargo build"),
            &["refuse", "approve"],
        );
    }
}

#[test]
fn tool_v2_possible_secret_returns_question() {
    let reply = send_tool_event(&Sandbox::new(), "v2", "read", json!({"path": "server.pem"}));
    assert_eq!(reply["question"], "read", "{reply}");
    assert_fields_unset(&reply, &["refuse", "approve"]);
}

#[test]
fn tool_v2_plugin_tool_under_profile_returns_confirm() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, PROFILE_SETTINGS)]);
    let reply = send_tool_event(
        &sandbox,
        "v2",
        "tracker_create",
        json!({"title": "Example"}),
    );
    assert_eq!(reply["confirm"], "tracker_create", "{reply}");
    assert_fields_unset(&reply, &["refuse"]);
    // The bridge derives `approve` from `confirm`, and any `approve` in the reply overwrites that.
    assert!(
        reply
            .get("approve")
            .is_none_or(|action| *action == reply["confirm"]),
        "{reply}"
    );
}

#[test]
fn permission_v2_restricted_action_returns_effect_and_message() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, PROFILE_SETTINGS)]);
    for (action, resource, expected_effect) in [
        ("shell", "npm publish .", "deny"),
        ("edit", "src/main.rs", "ask"),
    ] {
        let reply = send_permission_event(&sandbox, action, resource, "allow");
        assert_eq!(reply["effect"], expected_effect, "{reply}");
        assert_text_field(&reply, "message");
    }
}

/// The bridge copies the reply over the host's check, so even `"effect": null` would replace the
/// host's effect.
#[test]
fn permission_v2_unrestricted_action_keeps_host_effect() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, PROFILE_SETTINGS)]);
    for host_effect in ["allow", "ask", "deny"] {
        for (action, resource) in [
            ("shell", "git status"),
            ("webfetch", "https://example.com/"),
        ] {
            let reply = send_permission_event(&sandbox, action, resource, host_effect);
            assert!(
                reply
                    .get("effect")
                    .is_none_or(|effect| effect == host_effect),
                "{host_effect}: {reply}"
            );
        }
    }
}

#[test]
fn failure_rate_limit_returns_switch_then_stop() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, FALLBACK_CONFIG)]);
    for host in HOSTS {
        let mut reply = send_event(
            &sandbox,
            host,
            "failure",
            build_rate_limit_fields(host, "acme/large"),
        );
        assert_eq!(reply["action"], "switch", "{reply}");
        assert_fallback_model(&reply);
        assert!(reply["delay"].is_u64(), "{reply}");
        assert_text_field(&reply, "notice");

        // The last model gets one more attempt. Only `memory` carries that count between events.
        for expected_action in ["switch", "stop"] {
            // On v2 the bridge indexes `memory.refused` without a null check.
            assert!(reply["memory"]["refused"].is_object(), "{reply}");
            let mut fields = build_rate_limit_fields(host, "other/large#high");
            fields["session"] = build_session(&reply["memory"]);
            reply = send_event(&sandbox, host, "failure", fields);
            assert_eq!(reply["action"], expected_action, "{reply}");
        }
    }
}

#[test]
fn failure_v1_connection_error_without_status_returns_switch() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, FALLBACK_CONFIG)]);
    let mut fields = build_rate_limit_fields("v1", "acme/large");
    fields["error"] =
        json!({"body": r#"{"error":{"message":"TypeError: fetch failed"}}"#, "headers": {}});
    let reply = send_event(&sandbox, "v1", "failure", fields);
    assert_eq!(reply["action"], "switch", "{reply}");
    assert_fallback_model(&reply);
}

#[test]
fn failure_invalid_request_returns_no_action() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, FALLBACK_CONFIG)]);
    for host in HOSTS {
        let fields = build_failure_fields(host, "acme/large", 400, "The context is too long");
        assert_fields_unset(&send_event(&sandbox, host, "failure", fields), &["action"]);
    }
}

#[test]
fn failure_v2_rejected_sampling_setting_returns_retry() {
    let fields = build_failure_fields("v2", "acme/large", 400, "Unsupported parameter: top_p");
    let reply = send_event(&Sandbox::new(), "v2", "failure", fields);
    assert_eq!(reply["action"], "retry", "{reply}");
    assert!(reply["delay"].is_u64(), "{reply}");
    // The bridge deletes these keys from the options of later requests to the model.
    assert_eq!(
        reply["memory"]["refused"]["acme/large"],
        json!(["topP"]),
        "{reply}"
    );
}

#[test]
fn failure_in_child_session_returns_switch() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, FALLBACK_CONFIG)]);
    for host in HOSTS {
        let mut fields = build_rate_limit_fields(host, "acme/large");
        fields["session"]["parent"] = json!("ses_0");
        fields["parent"] = json!({"prompted": true, "succeeded": true});
        assert_fallback_model(&send_event(&sandbox, host, "failure", fields));
    }
}

#[test]
fn child_parent_abandoned_provider_returns_model() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, FALLBACK_CONFIG)]);
    for host in HOSTS {
        let failure_reply = send_event(
            &sandbox,
            host,
            "failure",
            build_rate_limit_fields(host, "acme/large"),
        );
        let parent = build_session(&failure_reply["memory"]);
        let fields = json!({"agent": "oracle", "model": "acme/large", "parent": parent});
        assert_fallback_model(&send_event(&sandbox, host, "child", fields));

        let fields = json!({"agent": "oracle", "model": "other/large#high", "parent": parent});
        assert_fields_unset(&send_event(&sandbox, host, "child", fields), &["model"]);
    }
}

/// A host that runs during an upgrade still holds a `memory` from the 0.1.0 binary. A v2 session
/// may have no model.
#[test]
fn child_v2_release_memory_without_model_field_returns_model() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, FALLBACK_CONFIG)]);
    let memory = json!({
        "descent": {"retries": 0, "tried": ["acme/large"], "spent": [], "had_last_try": false},
        "abandoned": {"acme": UNIX_EPOCH.elapsed().unwrap().as_secs()},
        "woken": false,
        "refused": {},
    });
    let fields = json!({"agent": "oracle", "parent": build_session(&memory)});
    assert_fallback_model(&send_event(&sandbox, "v2", "child", fields));
}

#[test]
fn acp_unknown_agent_returns_error() {
    for host in HOSTS {
        let fields = json!({"input": {"agent": "unknown", "prompt": "Example task."}});
        assert_text_field(&send_event(&Sandbox::new(), host, "acp", fields), "error");
    }
}

#[test]
#[cfg(unix)]
fn hook_release_home_applies_stored_guard_and_profile() {
    let mut sandbox = super::release_fixtures::load_release_home();
    sandbox.set_cwd("home/code/personal");
    for host in HOSTS {
        let reply = send_event(&sandbox, host, "prompt", json!({}));
        assert!(is_truthy(&reply["ceiling"]), "{reply}");
        assert!(
            is_truthy(&get_agent_settings(&reply, "oracle")["watchFailures"]),
            "{reply}"
        );

        let reply = send_shell_event(&sandbox, host, "git status");
        assert_eq!(reply["approve"], get_shell_tool(host), "{reply}");
        assert_fields_unset(&reply, &["refuse"]);
        for command in ["git push origin main", "npm publish --tag next"] {
            assert_text_field(&send_shell_event(&sandbox, host, command), "refuse");
        }
        let reply = send_tool_event(
            &sandbox,
            host,
            "webfetch",
            json!({"url": "https://docs.example.net/"}),
        );
        assert_text_field(&reply, "refuse");
    }
}
