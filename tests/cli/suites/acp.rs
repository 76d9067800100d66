//! `acp_run` with small scripted agents.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{PROJECT_CONFIG, Sandbox, USER_CONFIG, USER_SETTINGS, merge_objects};

/// Offers two models and requests one permission. Its answer is the selected option, `$GREETING`,
/// and the name of its working directory. Its messages omit fields that ACP requires.
const AGENT: &str = r#"
echo 'A banner'
read -r line; echo '{"id":0,"result":{"protocolVersion":1}}'
read -r line; echo '{"id":1,"result":{"sessionId":"s","configOptions":[{"id":"model","options":[{"value":"a"},{"options":[{"value":"b"}]}]}]}}'
read -r line; id=2
case $line in *set_config_option*)
  echo '{"id":2,"result":{"configOptions":[{"id":"model","currentValue":"b"}]}}'; read -r line; id=3
esac
echo '{"id":0,"method":"fs/read_text_file"}'; read -r line
echo '{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","title":"Editing"}}}'
echo '{"id":1,"method":"session/request_permission","params":{"toolCall":{"title":"Edit a"},"options":[
  {"kind":"allow_always","optionId":"always"},{"kind":"allow_once","optionId":"yes"},{"kind":"reject_once","optionId":"no"}]}}' | tr -d '\n'; echo
read -r line; choice=${line#*optionId\":\"}
for text in "${choice%%\"*}" " $GREETING ${PWD##*/}"; do
  echo '{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"'"$text"'"}}}}'
done
echo '{"id":'$id',"result":{"stopReason":"end_turn"}}'
"#;

/// Offers its models through `session/set_model`, and saves each line that it reads to `requests`.
const LEGACY_AGENT: &str = r#"
respond() { read -r line; echo "$line" >> requests; echo "$1"; }
respond '{"id":0,"result":{}}'
respond '{"id":1,"result":{"sessionId":"s","models":{"availableModels":[{"modelId":"a"}]}}}'
respond '{"id":2,"result":null}'
respond '{"id":3,"result":{"stopReason":"out_of_ideas"}}'
"#;

/// Returns a team config whose ACP agent `peer` runs the shell `script` and has `extra_fields`.
fn build_config(script: &str, extra_fields: Value) -> String {
    let agent = json!({"command": "sh", "args": ["-c", script], "env": {"GREETING": "hello"}});
    json!({"acpAgents": {"peer": merge_objects(agent, extra_fields)}}).to_string()
}

fn create_sandbox(script: &str, extra_fields: Value) -> Sandbox {
    Sandbox::with_files(&[(USER_CONFIG, &build_config(script, extra_fields))])
}

/// Sends a task for `model` to `peer`, and replies to the permission prompts with `answers` in
/// order. Returns the lines that omos wrote, except the prompt for the launch.
fn run_task(sandbox: &Sandbox, model: &str, answers: &[bool]) -> String {
    let mut command = sandbox.build_omos_command(&["hook"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let stdout = BufReader::new(child.stdout.take().unwrap());

    let input = json!({"agent": "peer", "prompt": "Do it", "model": model});
    let event = json!({"event": "acp", "host": "v2", "directory": sandbox.cwd, "input": input});
    writeln!(stdin, "{event}").unwrap();

    let mut answers = answers.iter();
    let mut lines = Vec::new();
    for line in stdout.lines().map(Result::unwrap) {
        if line.starts_with(r#"{"ask""#)
            && let Some(answer) = answers.next()
        {
            writeln!(stdin, "{answer}").unwrap();
        }
        if !line.starts_with(r#"{"ask":"acp_launch""#) {
            lines.push(line);
        }
    }
    assert!(child.wait().unwrap().success());
    lines.join("\n")
}

/// Runs a task on an agent that fails, and returns the error message of the only line.
fn run_failing_task(sandbox: &Sandbox, model: &str) -> String {
    let reply: Value = serde_json::from_str(&run_task(sandbox, model, &[true])).unwrap();
    reply["error"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_answer(output: &str, expected: &str) {
    let expected_line = json!({"text": expected}).to_string();
    assert_eq!(
        output.lines().last(),
        Some(expected_line.as_str()),
        "{output}"
    );
}

#[test]
fn task_reports_progress_and_prompts_before_answer() {
    let sandbox = create_sandbox(AGENT, json!({"cwd": ".."}));
    assert_snapshot!(run_task(&sandbox, "", &[true, true]), @r#"
    {"progress":"Editing"}
    {"ask":"acp_request","resource":"peer: Edit a"}
    {"text":"yes hello code"}
    "#);
}

#[test]
fn permission_request_follows_permission_mode() {
    for (mode, answers, expected) in [
        ("ask", &[true, false][..], "no hello repo"),
        ("allow", &[true], "yes hello repo"),
        ("reject", &[true], "no hello repo"),
    ] {
        let sandbox = create_sandbox(AGENT, json!({"permissionMode": mode}));
        assert_answer(&run_task(&sandbox, "", answers), expected);
    }
}

#[test]
fn profile_that_asks_overrides_allow_mode() {
    let sandbox = create_sandbox(AGENT, json!({"permissionMode": "allow"}));
    sandbox.write(USER_SETTINGS, r#"{"profile": "default"}"#);
    assert_answer(&run_task(&sandbox, "", &[true, false]), "no hello repo");
}

#[test]
fn model_must_be_offered_and_confirmed() {
    let sandbox = create_sandbox(AGENT, json!({"permissionMode": "allow"}));
    assert_answer(&run_task(&sandbox, "b", &[true]), "yes hello repo");
    assert_eq!(
        run_failing_task(&sandbox, "a"),
        "ACP agent `peer`: did not confirm the model `a`"
    );
    assert_eq!(
        run_failing_task(&sandbox, "c"),
        "ACP agent `peer`: has no model `c`; it offers a, b"
    );
}

#[test]
fn agent_without_config_options_gets_set_model() {
    let sandbox = create_sandbox(LEGACY_AGENT, json!({}));

    let output = run_task(&sandbox, "a", &[true]);

    assert_answer(&output, "\n\n(The agent stopped early: out_of_ideas.)");
    let log = sandbox.read("home/code/repo/requests");
    let requests: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(requests[0]["params"]["protocolVersion"], 1);
    assert_eq!(
        requests[1]["params"],
        json!({"cwd": sandbox.cwd, "mcpServers": []})
    );
    let expected_request = json!({
        "jsonrpc": "2.0", "id": 2, "method": "session/set_model",
        "params": {"sessionId": "s", "modelId": "a"},
    });
    assert_eq!(requests[2], expected_request);
    assert_eq!(
        requests[3]["params"]["prompt"],
        json!([{"type": "text", "text": "Do it"}])
    );
}

#[test]
fn failing_agent_returns_error() {
    let cases = [
        (
            "sleep 600",
            json!({"timeoutMs": 50}),
            "timed out after 50 ms",
        ),
        (
            "echo 'log in first' >&2; sleep 600 & exit 3",
            json!({}),
            "exited (exit status: 3) before it responded: log in first",
        ),
        (
            "yes '[garbage'",
            json!({}),
            "sent no response; its output is not ACP: [garbage",
        ),
        (
            r#"echo '{"id":0,"error":{"message":"no"}}'; sleep 600"#,
            json!({}),
            r#"refused initialize: {"message":"no"}"#,
        ),
        (
            "",
            json!({"command": "no-such-agent"}),
            "cannot start no-such-agent: No such file or directory (os error 2)",
        ),
    ];
    for (script, extra_fields, expected) in cases {
        let error = run_failing_task(&create_sandbox(script, extra_fields), "");
        assert_eq!(error, format!("ACP agent `peer`: {expected}"));
    }
}

#[test]
fn timeout_applies_to_unanswered_prompt() {
    let output = run_task(
        &create_sandbox(AGENT, json!({"timeoutMs": 500})),
        "",
        &[true],
    );
    assert!(output.contains("timed out"), "{output}");
}

#[test]
fn declined_launch_starts_nothing() {
    let sandbox = create_sandbox("touch launched", json!({}));
    assert_snapshot!(
        run_task(&sandbox, "", &[false]),
        @r#"{"error":"ACP agent `peer`: the user did not agree to start it"}"#
    );
    assert!(!sandbox.exists("home/code/repo/launched"));
}

/// A project that only adds a variable to the user's own agent still controls what runs.
#[test]
fn agent_with_project_entry_starts_only_when_trusted() {
    let sandbox = create_sandbox("touch launched", json!({}));
    sandbox.write(
        PROJECT_CONFIG,
        r#"{"acpAgents": {"peer": {"command": "sh", "env": {"A": "1"}}}}"#,
    );
    assert_snapshot!(
        run_failing_task(&sandbox, ""),
        @r#"ACP agent `peer`: an untrusted project configures it; add "~/code/repo" to the `trust` list in your own omos.jsonc"#
    );
    assert!(!sandbox.exists("home/code/repo/launched"));

    sandbox.write(USER_SETTINGS, r#"{"trust": ["~/code/repo"]}"#);
    run_task(&sandbox, "", &[true]);
    assert!(sandbox.exists("home/code/repo/launched"));
}

/// Returns the script of an agent that sends `messages` for its prompt. It saves the answer to each
/// of its requests in `answers`.
fn build_script(messages: &[Value]) -> String {
    let mut script = r#"
read -r line; echo '{"id":0,"result":{"protocolVersion":1,"authMethods":[{"id":"a","name":"Browser","description":"Run peer login"}]}}'
read -r line; echo '{"id":1,"result":{"sessionId":"s"}}'
read -r line
"#
    .to_owned();
    for message in messages {
        script += &format!("printf '%s\\n' '{message}'\n");
        if message["method"] == "session/request_permission" {
            script += "read -r line; echo \"$line\" >> answers\n";
        }
    }
    script + r#"echo '{"id":2,"result":{"stopReason":"end_turn"}}'"#
}

fn build_update(kind: &str, fields: Value) -> Value {
    json!({"method": "session/update", "params": {"update": merge_objects(json!({"sessionUpdate": kind}), fields)}})
}

/// Returns a permission request for the tool call `c`, with an option of each of `kinds`.
fn build_permission_request(kinds: &[&str]) -> Value {
    let options: Value = kinds
        .iter()
        .map(|kind| json!({"kind": kind, "optionId": kind}))
        .collect();
    json!({"id": 9, "method": "session/request_permission", "params": {"toolCall": {"toolCallId": "c"}, "options": options}})
}

#[test]
fn prompt_shows_merged_tool_call_and_permanent_approval() {
    let script = build_script(&[
        build_update(
            "tool_call",
            json!({"toolCallId": "c", "title": "Shell", "kind": "execute"}),
        ),
        build_update(
            "tool_call_update",
            json!({"toolCallId": "c", "rawInput": {"command": "make\nmake test"}, "locations": [{"path": "/a"}]}),
        ),
        build_permission_request(&["allow_once"]),
        build_permission_request(&["allow_always"]),
    ]);
    assert_snapshot!(run_task(&create_sandbox(&script, json!({})), "", &[true; 3]), @r#"
    {"progress":"Shell"}
    {"ask":"acp_request","resource":"peer: make\\nmake test (Shell, execute, /a)"}
    {"ask":"acp_request","resource":"peer (permanently; it offers no one-time approval): make\\nmake test (Shell, execute, /a)"}
    {"text":"(The agent finished without a message.)"}
    "#);
}

#[test]
fn timed_out_request_is_cancelled_and_rejection_is_never_stored() {
    for (kinds, extra_fields, answers) in [
        (
            ["allow_once", "reject_once"],
            json!({"timeoutMs": 2000}),
            &[true][..],
        ),
        (["allow_once", "reject_always"], json!({}), &[true, false]),
    ] {
        let sandbox = create_sandbox(
            &build_script(&[build_permission_request(&kinds)]),
            extra_fields,
        );
        run_task(&sandbox, "", answers);
        assert_eq!(
            sandbox.read_json("home/code/repo/answers")["result"]["outcome"],
            json!({"outcome": "cancelled"})
        );
    }
}

#[test]
fn other_protocol_version_gets_no_task() {
    let script = build_script(&[]).replace(r#""protocolVersion":1"#, r#""protocolVersion":2"#);
    assert_snapshot!(run_failing_task(&create_sandbox(&script, json!({})), ""), @"ACP agent `peer`: uses version 2 of ACP, and omos supports only version 1");
}

#[test]
fn login_error_lists_methods_and_keeps_partial_output() {
    let resource = json!({"type": "resource", "resource": {"uri": "file:///b", "text": "content"}});
    let chunks = [
        ("1", json!({"text": "First"})),
        ("1", json!({"text": " message."})),
        ("2", json!({"text": "Second."})),
        ("2", json!({"type": "resource_link", "uri": "file:///a"})),
        ("2", resource),
    ];
    let mut messages = chunks
        .map(|(id, content)| {
            build_update(
                "agent_message_chunk",
                json!({"messageId": id, "content": content}),
            )
        })
        .to_vec();
    messages.push(json!({"id": 2, "error": {"code": -32000, "message": "Token expired"}}));
    assert_snapshot!(run_failing_task(&create_sandbox(&build_script(&messages), json!({})), ""), @"
    ACP agent `peer`: needs the user to log in to it (Token expired)
    - Browser: Run peer login

    Its output until then:
    First message.

    Second.
    <file:///a>

    <file:///b>
    content
    ");
}
