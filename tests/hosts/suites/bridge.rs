//! How the bridge finds omos, what it does without it, and how often it calls it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{BINARY_RECORD, BRIDGE_PATH, Host, MockModel, Step, write_team};
use crate::support::{Sandbox, USER_CONFIG};

on_all_hosts!(
    missing_binary_blocks_shell_but_not_read,
    model_request_makes_no_hook_call,
    stale_output_is_reported_without_live_refresh,
    committed_bridge_without_omos_allows_calls
);
on_v1!(bridge_runs_under_node);

fn record_missing_binary(sandbox: &Sandbox) {
    sandbox.write(BINARY_RECORD, sandbox.path("moved/omos").to_str().unwrap());
}

fn missing_binary_blocks_shell_but_not_read(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[("home/code/repo/a", "alpha")]);
    record_missing_binary(&sandbox);
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &[Step::shell("touch x"), Step::read("a")])],
    );

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    model.assert_tool_results("main", &["omos install --only bridge", "alpha"]);
    assert!(!sandbox.exists("home/code/repo/x"));
}

fn committed_bridge_without_omos_allows_calls(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let script = sandbox.read(BRIDGE_PATH);
    sandbox.write("home/code/repo/.opencode/plugins/omos.js", script);
    fs::remove_file(sandbox.path(BRIDGE_PATH)).unwrap();
    fs::remove_file(sandbox.path(BINARY_RECORD)).unwrap();
    let model = MockModel::start(&mut sandbox, &[("main", &[Step::shell("echo one")])]);

    assert!(run_and_find_notice(host, &sandbox, &model, "To get omos"));

    model.assert_tool_results("main", &["one"]);
}

/// Puts an `omos` on the sandbox's `PATH` that appends each event to the file `events`.
fn install_logging_wrapper(sandbox: &Sandbox) {
    let log_path = sandbox.path("events");
    let binary = env!("CARGO_BIN_EXE_omos");
    let script = format!("#!/bin/sh\nhead -n 1 | tee -a {log_path:?} | {binary:?} \"$@\"\n");
    sandbox.write("bin/omos", script);
    fs::set_permissions(sandbox.path("bin/omos"), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Also shows that the bridge finds omos on `PATH` when no path is recorded.
fn model_request_makes_no_hook_call(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    fs::remove_file(sandbox.path(BINARY_RECORD)).unwrap();
    install_logging_wrapper(&sandbox);
    let model = MockModel::start(
        &mut sandbox,
        &[(
            "main",
            &[
                Step::shell("echo output one"),
                Step::shell("echo output two"),
            ],
        )],
    );

    host.run(&sandbox, &["hi"]).assert_status(0);

    model.assert_tool_results("main", &["one", "two"]);
    let event_names: Vec<_> = sandbox
        .read("events")
        .lines()
        .map(|line| line.parse::<Value>().unwrap()["event"].take())
        .collect();
    let expected = match host {
        Host::V1 => "start config prompt models tool output tool output",
        Host::V2 | Host::LateV2 => "start prompt models tool output tool output",
        Host::CodeMode => "start prompt models tool tool output tool tool output",
    };
    assert_eq!(event_names, Vec::from_iter(expected.split(' ')));
    model.assert_no_added_user_messages();
}

/// Runs a prompt, and returns whether a notice contained `fragment`. v2 can only show a notice
/// inside the session, where the model receives it.
fn run_and_find_notice(host: Host, sandbox: &Sandbox, model: &MockModel, fragment: &str) -> bool {
    host.run(sandbox, &["hi"]).output.contains(fragment) || model.has_received(fragment)
}

fn stale_output_is_reported_without_live_refresh(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    write_team(
        host,
        &sandbox,
        json!({"liveConfigRefresh": false, "agents": {"orchestrator": {"model": "mock/main"}}}),
    );
    assert!(!run_and_find_notice(
        host,
        &sandbox,
        &model,
        "resolve --write"
    ));

    sandbox.write(
        USER_CONFIG,
        sandbox.read(USER_CONFIG).replace("mock/main", "mock/other"),
    );

    assert!(run_and_find_notice(
        host,
        &sandbox,
        &model,
        "resolve --write"
    ));
    assert_eq!(model.list_requested_models(), ["main", "main"]);
}

/// Loads the bridge as v1 does, and prints its verdicts on a safe and a denied shell line.
const NODE_DRIVER: &str = r#"
const { default: plugin } = await import("./bridge.mjs");
const hooks = await plugin.server({ client: {}, directory: process.cwd() });
for (const command of ["ls", "cat .env"]) {
  const call = { tool: "bash", sessionID: "s", callID: "c" };
  const verdict = hooks["tool.execute.before"](call, { args: { command } });
  console.log(await verdict.then(() => "passes", (error) => error.message));
}"#;

fn run_node_driver(sandbox: &Sandbox) -> String {
    let node = which::which("node").unwrap();
    let output = sandbox
        .build_command(node)
        .arg("driver.mjs")
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// Both hosts run on Bun, for which the bridge starts omos through another API.
fn bridge_runs_under_node(host: Host) {
    let sandbox = host.create_bridged_sandbox(&[("home/code/repo/driver.mjs", NODE_DRIVER)]);
    sandbox.write("home/code/repo/bridge.mjs", sandbox.read(BRIDGE_PATH));

    let verdicts = run_node_driver(&sandbox);
    assert!(verdicts.starts_with("passes\n"), "{verdicts}");
    assert!(verdicts.contains("credentials"), "{verdicts}");

    record_missing_binary(&sandbox);
    assert_eq!(
        run_node_driver(&sandbox)
            .matches("omos cannot be run")
            .count(),
        2
    );
}
