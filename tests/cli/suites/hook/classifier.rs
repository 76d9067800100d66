//! The classifier, against a scripted loopback server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::{assert_deferred, assert_refused, check_permission, send_event, send_shell_call};
use crate::support::{PROJECT_SETTINGS, Sandbox, USER_SETTINGS, merge_objects};

/// Starts a server that answers each request with the next of `replies`. Returns its URL and the
/// bodies of its requests.
fn start_server(replies: Vec<Value>) -> (String, Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for (reply, stream) in replies.into_iter().zip(listener.incoming()) {
            let mut reader = BufReader::new(stream.unwrap());
            let mut body = Vec::new();
            for line in reader
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
            {
                if let Some(length) = line.strip_prefix("content-length: ") {
                    body.resize(length.parse().unwrap(), 0);
                }
            }
            reader.read_exact(&mut body).unwrap();
            let _ = sender.send(serde_json::from_slice(&body).unwrap());
            write!(reader.get_mut(), "HTTP/1.0 200 OK\r\n\r\n{reply}").unwrap();
        }
    });
    (url, receiver)
}

fn create_sandbox(url: &str, extra_fields: Value) -> Sandbox {
    let classifier = merge_objects(json!({"url": url}), extra_fields);
    Sandbox::with_files(&[
        (
            USER_SETTINGS,
            &json!({"guard": {"classifier": classifier}}).to_string(),
        ),
        ("home/code/repo/.env", "KEY=made-up-value"),
    ])
}

fn build_completion(decision: &str, risk: u8, categories: &[&str]) -> Value {
    let verdict = json!({"decision": decision, "risk": risk, "categories": categories});
    json!({"choices": [{"message": {"content": verdict.to_string()}}]})
}

#[test]
fn service_gets_only_unsure_calls_without_secrets() {
    let (url, requests) = start_server(vec![
        json!({"decision": "allow"}),
        json!({"decision": "ask"}),
    ]);
    let sandbox = create_sandbox(&url, json!({}));

    assert_refused(send_shell_call(&sandbox, "v2", "cat .env"));
    assert_eq!(send_shell_call(&sandbox, "v2", "ls")["approve"], "shell");
    assert_eq!(
        send_shell_call(&sandbox, "v2", "git push -f")["question"],
        "shell"
    );
    assert_eq!(
        send_shell_call(&sandbox, "v2", "make made-up-value --token abc123xyz")["approve"],
        "shell"
    );
    assert_eq!(
        check_permission(
            &sandbox,
            "webfetch",
            "https://example.com/a?q=mine#b",
            json!({})
        ),
        "ask"
    );

    let arguments: Value = requests
        .try_iter()
        .map(|mut body| body["arguments"].take())
        .collect();
    let expected = json!([
        {"command": "make [REDACTED:KEY] --token *********"},
        {"url": "https://example.com/a?q"},
    ]);
    assert_eq!(arguments, expected);
}

#[test]
fn second_model_overrules_only_harmless_denial() {
    for (first_categories, second_reply, expected) in [
        (&[][..], build_completion("allow", 10, &[]), "approve"),
        (&[], build_completion("allow", 50, &[]), "question"),
        (
            &["Destructive"],
            build_completion("allow", 10, &[]),
            "question",
        ),
        (&[], build_completion("deny", 90, &[]), "refuse"),
        (&[], json!("not a completion"), "question"),
    ] {
        let (url, requests) = start_server(vec![
            build_completion("deny", 80, first_categories),
            second_reply,
        ]);
        let sandbox = create_sandbox(&url, json!({"model": "a", "escalationModel": "b"}));

        let reply = send_shell_call(&sandbox, "v2", "make");

        assert!(reply[expected].is_string(), "expected {expected}: {reply}");
        assert_eq!(requests.try_iter().last().unwrap()["model"], "b");
    }
}

#[test]
fn cached_denial_lasts_until_next_user_message() {
    let (url, _) = start_server(vec![
        json!({"decision": "deny"}),
        json!({"decision": "allow"}),
    ]);
    let sandbox = create_sandbox(&url, json!({}));

    let mut cache = json!({});
    for (message, expected) in [
        ("a", "refuse"),
        ("a", "refuse"),
        ("b", "approve"),
        ("c", "approve"),
    ] {
        let event = json!({
            "event": "tool", "agent": "build", "tool": "shell", "input": {"command": "make"},
            "classifier": {"userMessage": message, "cache": cache},
        });
        let mut reply = send_event(&sandbox, "v2", event);
        assert!(reply[expected].is_string(), "expected {expected}: {reply}");
        cache = reply["cache"].take();
    }
}

#[test]
fn timeout_asks_or_refuses_where_host_cannot_ask() {
    let silent_listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent_listener.local_addr().unwrap());
    let sandbox = create_sandbox(&url, json!({"timeoutMs": 50}));

    assert_eq!(send_shell_call(&sandbox, "v2", "make")["question"], "shell");
    assert_refused(send_shell_call(&sandbox, "v1", "make"));
}

#[test]
fn project_cannot_set_classifier() {
    let (url, requests) = start_server(vec![json!({"decision": "allow"})]);
    let settings = json!({"guard": {"classifier": {"url": url}}}).to_string();
    let sandbox = Sandbox::with_files(&[(PROJECT_SETTINGS, &settings)]);

    assert_deferred(send_shell_call(&sandbox, "v2", "make"));
    assert_eq!(requests.try_iter().count(), 0);
}
