//! `acp_run`, with a second OpenCode as the ACP agent.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Process, Step, wait_until, write_team};
use crate::support::Sandbox;

on_all_versions!(
    acp_agent_completes_task,
    acp_launch_prompts_user,
    failing_acp_agent_returns_error_and_is_terminated,
    killed_host_terminates_acp_agent
);

fn call_acp_agent(agent: &str, model: &str) -> Step {
    Step::call(
        "acp_run",
        json!({"agent": agent, "prompt": "Do the task", "model": model}),
    )
}

/// Returns the command lines that contain `fragment`, among the processes of this test's namespace.
fn find_processes(fragment: &str) -> Vec<String> {
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).replace('\0', " "))
        .filter(|command_line| command_line.contains(fragment))
        .collect()
}

/// Returns an `acpAgents` entry that runs `shell_line`.
fn build_shell_agent(shell_line: &str) -> Value {
    json!({"command": "sh", "args": ["-c", shell_line]})
}

/// Creates a team with these ACP `agents`, whose default model follows `main_steps`.
fn create_sandbox_with_agents(
    host: Host,
    agents: Value,
    main_steps: &[Step],
) -> (Sandbox, MockModel) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let model = MockModel::start(
        &mut sandbox,
        &[("main", main_steps), ("wrapper", &[]), ("inner", &[])],
    );
    write_team(host, &sandbox, json!({"acpAgents": agents}));
    (sandbox, model)
}

fn acp_agent_completes_task(host: Host) {
    let peer = json!({
        "command": "opencode", "args": ["acp"], "cwd": "inner", "wrapperModel": "mock/wrapper",
        "env": {"HOME": "{env:PEER_HOME}"},
    });
    let peer_config = r#"{"permission": {"bash": "ask"}, "agent": {"title": {"disable": true}}}"#;
    let mut sandbox = host.create_bridged_sandbox(&[
        ("peer/.config/opencode/opencode.json", peer_config),
        ("home/code/repo/inner/.keep", ""),
    ]);
    sandbox.set_var("PEER_HOME", "$ROOT/peer");
    let inner_steps = [Step::shell("touch made"), Step::text("The inner answer")];
    let wrapper_steps = [
        call_acp_agent("peer", "mock/absent"),
        call_acp_agent("peer", "mock/inner"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("main", &[Step::delegate("peer", "Do the task")]),
            ("wrapper", &wrapper_steps),
            ("inner", &inner_steps),
        ],
    );
    write_team(host, &sandbox, json!({"acpAgents": {"peer": peer}}));

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    model.assert_tool_results(
        "wrapper",
        &["has no model `mock/absent`", "The inner answer"],
    );
    assert!(
        model
            .list_requests_to("inner")
            .iter()
            .any(|request| request.list_texts("user").concat().contains("Do the task"))
    );
    assert!(sandbox.exists("home/code/repo/inner/made"));
    assert_eq!(find_processes("opencode"), [""; 0]);
}

fn acp_launch_prompts_user(host: Host) {
    let (sandbox, _model) = create_sandbox_with_agents(
        host,
        json!({"peer": build_shell_agent("touch launched")}),
        &[call_acp_agent("peer", "")],
    );

    host.run(&sandbox, &["hi"])
        .assert_status(0)
        .assert_output(&["permission requested: acp_launch"]);

    assert!(!sandbox.exists("home/code/repo/launched"));
}

fn failing_acp_agent_returns_error_and_is_terminated(host: Host) {
    let mut hanging_agent = build_shell_agent("sleep 4001 & sleep 4002");
    hanging_agent["timeoutMs"] = 500.into();
    let agents = json!({
        "hanging": hanging_agent,
        "exiting": build_shell_agent("echo no login >&2; exit 3"),
        "invalid": build_shell_agent("yes garbage"),
    });
    let (sandbox, model) = create_sandbox_with_agents(
        host,
        agents,
        &["hanging", "exiting", "invalid"].map(|agent| call_acp_agent(agent, "")),
    );

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    model.assert_tool_results(
        "main",
        &["timed out after 500 ms", "no login", "not ACP: garbage"],
    );
    assert_eq!(find_processes("sleep 400"), [""; 0]);
    assert_eq!(find_processes("garbage"), [""; 0]);
}

fn killed_host_terminates_acp_agent(host: Host) {
    let (sandbox, _model) = create_sandbox_with_agents(
        host,
        json!({"peer": build_shell_agent("sleep 4003")}),
        &[call_acp_agent("peer", "")],
    );
    let mut process = Process::start(host.build_run_command(&sandbox, &["hi", "--auto"]));
    process.close_stdin();
    wait_until(|| find_processes("sleep 4003").pop()).expect("the agent never started");

    drop(process);

    wait_until(|| find_processes("sleep 4003").is_empty().then_some(()))
        .expect("the agent is still running");
}
