//! Limits, timeouts and the task tools, with subagents in the background.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Process, Server, Step, kill_servers, write_team};
use crate::support::{Sandbox, USER_HOST_CONFIG, merge_objects};

on_all_versions!(
    limit_holds_when_server_is_killed,
    nested_delegation_under_limit_completes,
    timeout_cancels_child_and_tells_parent,
    task_tools_show_and_cancel_child,
    same_provider_policy_makes_parent_wait,
    headless_run_receives_background_result
);
on_v1!(question_wakes_parent_with_initiator_header);
on_hosts!(task_reply_answers_question: v1 V1, late_v2 LateV2);

/// Creates a team with `config`, whose orchestrator and fixer use the models `main` and `sub`.
fn create_team(host: Host, config: Value, scripts: &[(&str, &[Step])]) -> (Sandbox, MockModel) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, scripts);
    model.continue_beside_subagents();
    let agents = json!({"orchestrator": {"model": "mock/main"}, "fixer": {"model": "mock/sub"}});
    write_team(
        host,
        &sandbox,
        merge_objects(json!({"agents": agents}), config),
    );
    (sandbox, model)
}

/// Starts a server with background delegation, and sends a prompt to `provider/main`.
fn start_session(host: Host, sandbox: &mut Sandbox, provider: &str) -> Server {
    sandbox.set_var("OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS", "true");
    let server = Server::start(host, sandbox);
    server.wait_for_agents(|agents| agents.get("fixer").is_some());
    server.prompt_new_session(provider, "main");
    server
}

fn limit_holds_when_server_is_killed(host: Host) {
    let config = json!({"backgroundJobs": {"concurrency": {"providerConcurrency": {"mock": 2}}}});
    let child_steps = [
        Step::hold("first"),
        Step::hold("second"),
        Step::hold("third"),
        Step::shell("cat .env"),
        Step::hold("fourth"),
    ];
    let main_steps = [Step::delegate_in_background(&["fixer"; 4])];
    let (mut sandbox, model) = create_team(
        host,
        config,
        &[("main", &main_steps), ("sub", &child_steps)],
    );
    let _server = start_session(host, &mut sandbox, "mock");

    model.held.wait_for_counts(2, 2);
    assert_eq!(kill_servers(), 1);
    model.held.release(1);
    model.held.wait_for_counts(3, 2);
    model.held.release(3);

    model.wait_for_text("main", "fourth");
    model.wait_for_text("sub", "credentials");
    assert_eq!(model.held.max_open_count(), 2);
}

fn nested_delegation_under_limit_completes(host: Host) {
    let agents = json!({
        "orchestrator": {"model": "mock/main"},
        "fixer": {"model": "mock/sub", "permission": {"task": "allow"}},
        "explorer": {"model": "mock/leaf"},
    });
    let config =
        json!({"agents": agents, "backgroundJobs": {"concurrency": {"defaultConcurrency": 1}}});
    let (mut sandbox, model) = create_team(
        host,
        config,
        &[
            ("main", &[Step::delegate_in_background(&["fixer"])]),
            ("sub", &[Step::delegate("explorer", "Look")]),
            ("leaf", &[Step::text("leaf result")]),
        ],
    );
    let depth = json!({"subagent_depth": 2});
    let host_config = host.select(depth.clone(), json!({"experimental": depth}));
    sandbox.write(USER_HOST_CONFIG, host_config.to_string());

    let _server = start_session(host, &mut sandbox, "mock");

    model.wait_for_text("sub", "leaf result");
}

fn timeout_cancels_child_and_tells_parent(host: Host) {
    let (mut sandbox, model) = create_team(
        host,
        json!({"backgroundJobs": {"wallClockTimeoutMs": 60_000}}),
        &[
            ("main", &[Step::delegate_in_background(&["fixer"])]),
            ("sub", &[Step::hold("stuck")]),
        ],
    );

    let _server = start_session(host, &mut sandbox, "mock");

    model.wait_for_text("main", "(@fixer) was cancelled after its timeout of 60 s");
    model.held.wait_for_counts(1, 0);
}

fn task_tools_show_and_cancel_child(host: Host) {
    let main_steps = [
        Step::delegate_in_background(&["fixer"]),
        Step::shell("until test -e started; do sleep 0.1; done"),
        Step::call("task_status", json!({"task_id": ""})),
        Step::call("task_cancel", json!({"task_id": "ses_other"})),
        Step::call("task_cancel", json!({"task_id": "$TASK"})),
        Step::shell("until test -e stopped; do sleep 0.1; done"),
        Step::call("task_status", json!({"task_id": "$TASK"})),
    ];
    let child_steps = [Step::hold("partial text")];
    let (mut sandbox, model) = create_team(
        host,
        json!({}),
        &[("main", &main_steps), ("sub", &child_steps)],
    );

    std::thread::scope(|scope| {
        let project = sandbox.cwd.clone();
        let held = &model.held;
        scope.spawn(move || {
            held.wait_for_counts(1, 1);
            std::fs::write(project.join("started"), "").unwrap();
            held.wait_for_counts(1, 0);
            std::fs::write(project.join("stopped"), "").unwrap();
        });
        let _server = start_session(host, &mut sandbox, "mock");
        model.wait_for_text("main", "@fixer cancelled: job 0");
    });

    model.wait_for_text("main", "@fixer running: job 0");
    model.wait_for_text("main", "`ses_other` is not a subagent of this session");
    assert!(!model.has_received("stopped by the user"));
    assert!(
        !model.list_requests_to("sub")[0]
            .list_tools()
            .contains(&"task_status")
    );
}

fn same_provider_policy_makes_parent_wait(host: Host) {
    let child_steps = [Step::shell("sleep 2"), Step::text("child result")];
    let (mut sandbox, model) = create_team(
        host,
        json!({"backgroundJobs": {"sameProviderPolicy": {"mock": "foreground"}}}),
        &[
            ("main", &[Step::delegate_in_background(&["fixer"])]),
            ("sub", &child_steps),
        ],
    );

    let _server = start_session(host, &mut sandbox, "mock");

    model.wait_for_text("main", "child result");
    assert_eq!(
        model.list_requested_models()[..4],
        ["main", "sub", "sub", "main"]
    );
}

fn headless_run_receives_background_result(host: Host) {
    let child_steps = [Step::shell("sleep 2"), Step::text("child result")];
    let (sandbox, model) = create_team(
        host,
        json!({}),
        &[
            ("main", &[Step::delegate_in_background(&["fixer"])]),
            ("sub", &child_steps),
        ],
    );

    let command = sandbox.build_omos_command(&["run", "go"]);
    Process::start(command).wait().assert_status(0);

    let last_request = model.list_requests_to("main").pop().unwrap();
    let messages = format!("{:#?}", last_request.list_messages());
    assert!(messages.contains("child result"), "{messages}");
}

/// Creates a team whose fixer asks a question in the background. `main_steps` follow the delegation.
fn create_asking_team(host: Host, provider: &str, main_steps: &[Step]) -> (Sandbox, MockModel) {
    let agents = json!({
        "orchestrator": {"model": format!("{provider}/main")},
        "fixer": {"model": "mock/sub", "permission": {"question": "allow"}},
    });
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": label}));
    let question = json!({"question": "Which color?", "header": "Color", "options": options});
    let child_steps = [Step::call("question", json!({"questions": [question]}))];
    let main_steps = [&[Step::delegate_in_background(&["fixer"])], main_steps].concat();
    let scripts: &[(&str, &[Step])] = &[("main", &main_steps), ("sub", &child_steps)];
    create_team(host, json!({"agents": agents}), scripts)
}

fn question_wakes_parent_with_initiator_header(host: Host) {
    let provider_name = "github-copilot-enterprise";
    let (mut sandbox, model) = create_asking_team(host, provider_name, &[]);
    let provider = MockModel::build_provider(&model.origin, &["main"]);
    sandbox.write(
        USER_HOST_CONFIG,
        json!({"provider": {provider_name: provider}}).to_string(),
    );

    let _server = start_session(host, &mut sandbox, provider_name);

    let wake_request = model.wait_for_text("main", "Which color? [Red] [Blue]");
    assert_eq!(wake_request.headers["x-initiator"], "agent");
    let first_request = &model.list_requests_to("main")[0];
    assert_ne!(
        first_request.headers.get("x-initiator"),
        Some(&"agent".to_owned())
    );
}

fn task_reply_answers_question(host: Host) {
    let main_steps = [
        Step::shell("sleep 10"),
        Step::call("task_status", json!({"task_id": "$TASK"})),
        Step::call(
            "task_reply",
            json!({"task_id": "$TASK", "answers": ["Green"]}),
        ),
    ];
    let (mut sandbox, model) = create_asking_team(host, "mock", &main_steps);

    let _server = start_session(host, &mut sandbox, "mock");

    model.wait_for_text("main", "It asks: Which color? [Red] [Blue]");
    model.wait_for_text("sub", "Green");
}
