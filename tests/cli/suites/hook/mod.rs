//! `omos hook`, called as the bridge calls it. Shell lines and URLs in these tests are only
//! classified, never run or fetched.

mod agent_settings;
mod audit_log;
mod auto_allow;
mod can;
mod classifier;
mod events;
mod fallback;
mod guard;
mod hooks;
mod live_team;
mod profiles;
mod protected_files;
mod redaction;
mod webfetch;

use serde_json::{Value, json};

use crate::support::{Sandbox, USER_SETTINGS, merge_objects};

const PROJECT_AGENT: &str = "home/code/repo/.opencode/agents/build.md";

/// Sends `event` as `host` from the sandbox's working directory, and returns the reply with the
/// sandbox's root replaced by `$ROOT`.
#[track_caller]
pub fn send_event(sandbox: &Sandbox, host: &str, mut event: Value) -> Value {
    event["host"] = host.into();
    event["directory"] = json!(sandbox.cwd);
    let outcome = sandbox.run_with_input(&["hook"], &format!("{event}\n"));
    outcome.assert_status(0);
    serde_json::from_str(&outcome.stdout.replace(&outcome.root, "$ROOT")).unwrap()
}

#[track_caller]
fn send_prompt(sandbox: &Sandbox, host: &str) -> Value {
    send_event(sandbox, host, json!({"event": "prompt"}))
}

/// Sends a call of `tool` by the agent `build`.
#[track_caller]
fn send_tool_call(sandbox: &Sandbox, host: &str, tool: &str, input: Value) -> Value {
    let event = json!({
        "event": "tool", "session": "s", "agent": "build", "tool": tool, "input": input,
    });
    send_event(sandbox, host, event)
}

/// Sends a call of the shell tool of `host`.
#[track_caller]
fn send_shell_call(sandbox: &Sandbox, host: &str, command: &str) -> Value {
    let tool = if host == "v1" { "bash" } else { "shell" };
    send_tool_call(sandbox, host, tool, json!({"command": command}))
}

/// Sends a call of `tool` on `path`, under the argument name that `host` uses.
#[track_caller]
fn send_file_call(sandbox: &Sandbox, host: &str, tool: &str, path: &str) -> Value {
    let key = if host == "v1" { "filePath" } else { "path" };
    send_tool_call(sandbox, host, tool, json!({key: path}))
}

/// Sends a v2 permission check whose effect is `allow` unless `extra_fields` sets another, and
/// returns the `effect` of the reply.
#[track_caller]
fn check_permission(sandbox: &Sandbox, action: &str, resource: &str, extra_fields: Value) -> Value {
    let event = json!({
        "event": "permission", "agent": "build", "action": action, "resources": [resource],
        "effect": "allow",
    });
    send_event(sandbox, "v2", merge_objects(event, extra_fields))["effect"].take()
}

/// Creates a sandbox whose active profile, `mine`, has this `definition`.
fn create_sandbox_with_profile(definition: Value) -> Sandbox {
    let settings = json!({"profile": "mine", "profiles": {"mine": definition}});
    Sandbox::with_files(&[(USER_SETTINGS, &settings.to_string())])
}

#[track_caller]
fn assert_refused(reply: Value) {
    assert!(reply["refuse"].is_string(), "expected a refusal: {reply}");
}

/// Asserts that `reply` leaves the call to OpenCode's rules.
#[track_caller]
fn assert_deferred(reply: Value) {
    assert_eq!(reply, json!({}));
}

/// Asserts that a notice in `reply` contains `fragment`.
#[track_caller]
fn assert_notice(reply: &Value, fragment: &str) {
    let notices = reply["notices"].to_string();
    assert!(
        notices.contains(fragment),
        "no notice has {fragment:?}: {reply}"
    );
}
