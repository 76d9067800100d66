//! Admission, timeouts and wake-ups, and the hook events that belong to jobs.

use serde_json::{Value, json};

use super::{Connection, create_sandbox};
use crate::suites::hook::send_event;
use crate::support::{Sandbox, merge_objects};

fn create_job_sandbox(jobs: Value) -> Sandbox {
    create_sandbox(json!({"backgroundJobs": jobs, "agents": {"fixer": {"model": "local/small"}}}))
}

fn build_job(id: &str) -> Value {
    json!({"type": "request", "id": id, "parent": "p", "agent": "fixer", "model": "a/b", "background": true})
}

/// Sends `event`, and returns each resulting action as `TYPE ID`.
fn send_job_event(connection: &mut Connection, event: Value) -> Vec<String> {
    let actions = connection.notify("job", event);
    let labels = actions
        .iter()
        .map(|action| format!("{} {}", action["type"], action["id"]));
    labels.map(|label| label.replace('"', "")).collect()
}

#[test]
fn restored_job_keeps_its_slot_until_suspended() {
    let sandbox = create_job_sandbox(json!({"concurrency": {"defaultConcurrency": 1}}));
    let running_job = merge_objects(build_job("1"), json!({"running": true}));
    let (mut connection, _) = Connection::start(&sandbox, "v2", json!({"jobs": [running_job]}));

    assert!(send_job_event(&mut connection, build_job("2")).is_empty());
    let suspension = json!({"type": "suspend", "id": "1"});
    assert_eq!(send_job_event(&mut connection, suspension), ["admit 2"]);
    assert!(send_job_event(&mut connection, build_job("1")).is_empty());
    let end = json!({"type": "end", "id": "2", "stopped": false});
    assert_eq!(send_job_event(&mut connection, end), ["admit 1"]);
}

#[test]
fn native_mode_has_no_limit() {
    let jobs = json!({"mode": "native", "concurrency": {"defaultConcurrency": 1}});
    let sandbox = create_job_sandbox(jobs);
    let (mut connection, _) = Connection::start(&sandbox, "v2", json!({}));

    assert_eq!(send_job_event(&mut connection, build_job("1")), ["admit 1"]);
    assert_eq!(send_job_event(&mut connection, build_job("2")), ["admit 2"]);
}

#[test]
fn expired_background_job_is_cancelled_and_wakes_parent_on_v1() {
    let sandbox = create_job_sandbox(json!({"wallClockTimeoutMs": 60_000}));
    let expired = json!({"running": true, "startedAt": "2020-01-01T00:00:00Z"});
    let background_job = merge_objects(build_job("1"), expired.clone());
    let mut foreground_job = merge_objects(build_job("2"), expired);
    foreground_job["background"] = false.into();
    let params = json!({"jobs": [background_job, foreground_job]});
    let (mut connection, _) = Connection::start(&sandbox, "v1", params);

    let actions = connection.notify("job", json!({"type": "end", "id": "1", "stopped": true}));

    let text = "omos: task 1 (@fixer) was cancelled after its timeout of 60 s, without a result";
    let expected = [
        json!({"type": "cancel", "id": "1"}),
        json!({"type": "tell", "id": "p", "text": text, "wake": true}),
    ];
    assert_eq!(actions, expected);
}

#[test]
fn question_wakes_parent_unless_disabled() {
    for (is_enabled, expected) in [(true, &["tell p"][..]), (false, &[])] {
        let sandbox = create_job_sandbox(json!({"childInputWakeKinds": {"question": is_enabled}}));
        let (mut connection, _) = Connection::start(&sandbox, "v1", json!({}));
        send_job_event(&mut connection, build_job("1"));

        let question = json!({"type": "question", "id": "1", "question": "Which?"});
        assert_eq!(send_job_event(&mut connection, question), expected);
    }
}

#[test]
fn task_tools_follow_mode_host_and_disabled_tools() {
    let cases = [
        ("v2", json!({}), "task_status task_cancel task_reply"),
        ("v1", json!({}), ""),
        (
            "v2",
            json!({"backgroundJobs": {"mode": "native"}}),
            "task_status task_cancel",
        ),
        ("v2", json!({"backgroundJobs": {"enabled": false}}), ""),
        (
            "v2",
            json!({"disabled_tools": ["task_status"]}),
            "task_cancel task_reply",
        ),
    ];
    for (host, config, expected) in cases {
        let sandbox = create_sandbox(config);
        let jobs = &send_event(&sandbox, host, json!({"event": "start", "live": true}))["jobs"];

        let names: Vec<_> = jobs["tools"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(names.join(" "), expected);
        assert!(jobs["supervise"].is_null());
    }
}

#[test]
fn task_status_lists_active_and_latest_finished_children() {
    let sandbox = create_job_sandbox(json!({"maxSessionsPerAgent": 1}));
    let children = [
        ("4", "failed"),
        ("3", "finished"),
        ("2", "queued"),
        ("1", "running"),
    ]
    .map(|(id, state)| json!({"id": id, "agent": "fixer", "title": "t", "state": state}));

    let event = json!({"event": "task", "tool": "task_status", "input": {}, "children": children});
    let reply = send_event(&sandbox, "v2", event);

    insta::assert_snapshot!(reply["text"].as_str().unwrap(), @"
    4 @fixer failed: t
    2 @fixer queued: t
    1 @fixer running: t
    To reuse a subagent's context, delegate to it again with its ID.
    ");
}

#[test]
fn same_provider_policy_needs_both_models_on_listed_provider() {
    let sandbox = create_job_sandbox(json!({"sameProviderPolicy": {"local": "foreground"}}));
    for (parent_model, model, expected) in [
        ("local/large", None, true),
        ("cloud/large", None, false),
        ("local/large", Some("cloud/small"), false),
        ("cloud/large", Some("cloud/small"), false),
    ] {
        let event = json!({"event": "delegate", "agent": "fixer", "parentModel": parent_model, "model": model});
        assert_eq!(send_event(&sandbox, "v2", event)["foreground"], expected);
    }
}
