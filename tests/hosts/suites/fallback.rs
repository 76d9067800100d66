//! Fallback chains and `on_error_command`.

use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Process, Step, wait_until, write_team};
use crate::support::{Sandbox, USER_HOST_CONFIG, USER_SETTINGS};

on_all_versions!(
    main_and_child_sessions_fail_over,
    retries_precede_model_switch,
    exhausted_chain_stops_with_last_error,
    child_session_skips_abandoned_provider,
    council_member_fails_over,
    chain_skips_unconfigured_provider,
    unavailable_model_is_not_replaced,
    error_command_runs_once_per_outage,
    omos_run_uses_selected_chain_and_profile,
);
on_v1!(signed_request_keeps_every_signed_header);

/// Adds two providers: `off`, at an address on which nothing listens, and `spare`, which is `model`
/// under another name. Returns the address of `off`.
fn add_providers(sandbox: &Sandbox, model: &MockModel) -> String {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    let offline_provider = MockModel::build_provider(&format!("http://{address}"), &["m"]);
    let fallback_provider = MockModel::build_provider(&model.origin, &["main", "sub"]);
    sandbox.write(
        USER_HOST_CONFIG,
        json!({"provider": {"off": offline_provider, "spare": fallback_provider}}).to_string(),
    );
    address
}

/// Returns a team config with `agents`, in which each failure switches models immediately.
fn build_config_without_retries(agents: Value) -> Value {
    json!({"fallback": {"maxRetries": 0, "retryDelayMs": 0}, "agents": agents})
}

fn fail_repeatedly(status: u16) -> [Step; 1] {
    [Step::fail(status, "scripted failure").repeat()]
}

/// Returns a script that appends a line to `file` and is then rate-limited.
fn append_then_fail(file: &str) -> [Step; 2] {
    [
        Step::shell(&format!("echo once >> {file}")),
        Step::fail(429, "slow").repeat(),
    ]
}

/// Writes a team in which the orchestrator and the fixer each have a chain of four models.
fn write_failover_team(host: Host, sandbox: &Sandbox, model: &MockModel) {
    let offline_origin = format!("http://{}", add_providers(sandbox, model));

    // The fixer needs its own providers, since it would skip those that its parent abandoned.
    let mut host_config = sandbox.read_json(USER_HOST_CONFIG);
    host_config["provider"]["own"] = MockModel::build_provider(&model.origin, &["c", "d"]);
    host_config["provider"]["own-off"] = MockModel::build_provider(&offline_origin, &["m"]);
    sandbox.write(USER_HOST_CONFIG, host_config.to_string());

    let agents = json!({
        "orchestrator": {"model": [
            {"id": "mock/a", "variant": "low"},
            "mock/b",
            "off/m",
            {"id": "spare/main", "variant": "high"},
        ]},
        "fixer": {
            "model": ["own/c", "own/d", "own-off/m", {"id": "spare/sub", "variant": "low"}],
            "options": {"reasoningEffort": "medium"},
        },
    });
    write_team(host, sandbox, build_config_without_retries(agents));
}

/// Each session gets a 429 in the middle of its turn, then a 503, then a refused connection.
fn main_and_child_sessions_fail_over(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let main_steps = [Step::delegate("fixer", "Help"), Step::text("All done")];
    let scripts: [(_, &[_]); 6] = [
        ("a", &append_then_fail("main.txt")),
        ("b", &fail_repeatedly(503)),
        ("main", &main_steps),
        ("c", &append_then_fail("child.txt")),
        ("d", &fail_repeatedly(503)),
        ("sub", &[Step::text("From the child")]),
    ];
    let model = MockModel::start(&mut sandbox, &scripts);
    write_failover_team(host, &sandbox, &model);

    let outcome = host.run(&sandbox, &["hi", "--auto", "-m", "mock/a"]);

    outcome.assert_status(0).assert_output(&["All done"]);
    if host == Host::V1 {
        outcome.assert_output(&["off/m cannot be reached", "spare/main#high"]);
    } else {
        outcome.assert_output(&["orchestrator · main"]);
    }
    assert_eq!(
        model.list_requested_models(),
        ["a", "a", "b", "main", "c", "c", "d", "sub", "main"]
    );
    model.assert_tool_results("main", &["", "From the child"]);
    model.assert_no_added_user_messages();

    for (name, expected_effort) in [
        ("b", None),
        ("main", Some("high")),
        ("sub", Some("low")),
        ("d", Some("medium")),
    ] {
        let request = &model.list_requests_to(name)[0];
        assert_eq!(
            request.body["reasoning_effort"],
            json!(expected_effort),
            "{name}"
        );
    }
    assert_eq!(sandbox.read("home/code/repo/main.txt"), "once\n");
    assert_eq!(sandbox.read("home/code/repo/child.txt"), "once\n");
}

fn signed_request_keeps_every_signed_header(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    let options = json!({
        "region": "us-east-1",
        "baseURL": model.origin,
        "accessKeyId": "made-up",
        "secretAccessKey": "made-up",
    });
    let provider =
        json!({"npm": "@ai-sdk/amazon-bedrock", "options": options, "models": {"signed": {}}});
    sandbox.write(
        USER_HOST_CONFIG,
        json!({"provider": {"aws": provider}}).to_string(),
    );
    write_team(
        host,
        &sandbox,
        build_config_without_retries(
            json!({"orchestrator": {"model": ["aws/signed", "mock/main"]}}),
        ),
    );

    let mut process = Process::start(host.build_run_command(&sandbox, &["hi"]));
    process.close_stdin();

    let request = wait_until(|| model.list_requests().into_iter().next()).unwrap();
    let (_, parameters) = request.headers["authorization"]
        .split_once("SignedHeaders=")
        .unwrap();
    let signed_headers: Vec<_> = parameters.split(',').next().unwrap().split(';').collect();
    assert!(
        signed_headers.contains(&"x-omos-session"),
        "{signed_headers:?}"
    );
    for name in signed_headers {
        assert!(
            request.headers.contains_key(name),
            "the signed header {name} was not sent"
        );
    }
}

fn retries_precede_model_switch(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let second_steps = [
        Step::shell("true"),
        Step::fail(503, "transient error"),
        Step::text("All done"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[("a", &fail_repeatedly(429)), ("b", &second_steps)],
    );
    let agents = json!({"orchestrator": {"model": ["mock/a", "mock/b"]}});
    write_team(
        host,
        &sandbox,
        json!({"fallback": {"maxRetries": 1}, "agents": agents}),
    );

    host.run(&sandbox, &["hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    // A successful request resets the retry count, so the 503 is retried on `b`.
    assert_eq!(model.list_requested_models(), ["a", "a", "b", "b", "b"]);
}

fn exhausted_chain_stops_with_last_error(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let last_steps = [Step::fail(503, "the real error").repeat()];
    let model = MockModel::start(
        &mut sandbox,
        &[("a", &fail_repeatedly(429)), ("b", &last_steps)],
    );
    write_team(
        host,
        &sandbox,
        build_config_without_retries(json!({"orchestrator": {"model": ["mock/a", "mock/b"]}})),
    );

    host.run(&sandbox, &["hi"])
        .assert_status(1)
        .assert_output(&["the real error"]);

    assert_eq!(model.list_requested_models(), ["a", "b", "b"]);
}

fn child_session_skips_abandoned_provider(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let main_steps = [
        Step::delegate("explorer", "Look"),
        Step::delegate("oracle", "Think"),
        Step::fail(429, "slow"),
        Step::text("All done"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("a", &fail_repeatedly(503)),
            ("main", &main_steps),
            ("sub", &[]),
        ],
    );
    add_providers(&sandbox, &model);
    let agents = json!({
        "orchestrator": {"model": ["mock/a", "spare/main"]},
        "explorer": {"model": ["mock/a", "spare/sub"]},
        "oracle": {"model": ["spare/sub"], "inheritModelFrom": "orchestrator"},
    });
    write_team(host, &sandbox, build_config_without_retries(agents));

    host.run(&sandbox, &["hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    // The explorer never tries the abandoned provider. The oracle starts on its parent's model,
    // and then fails over.
    assert_eq!(
        model.list_requested_models(),
        ["a", "main", "sub", "main", "main", "sub", "main"]
    );
}

fn chain_skips_unconfigured_provider(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let lead_steps = [Step::delegate("oracle", "Think"), Step::text("All done")];
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &[]), ("lead", &lead_steps), ("sub", &[])],
    );
    let agents = json!({
        "orchestrator": {"model": ["gone/one", "mock/lead"]},
        "oracle": {"model": ["gone/one", "mock/sub"]},
    });
    write_team(host, &sandbox, json!({"agents": agents}));

    host.run(&sandbox, &["hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    assert_eq!(model.list_requests_to("sub").len(), 1);
    assert_eq!(model.list_requests_to("main").len(), 0);
}

fn unavailable_model_is_not_replaced(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let lead_steps = [Step::delegate("oracle", "Think"), Step::text("All done")];
    let model = MockModel::start(&mut sandbox, &[("main", &[]), ("lead", &lead_steps)]);

    for (orchestrator_model, arguments) in [
        (json!("gone/one"), &["hi"][..]),
        (json!(["gone/one", "mock/typo"]), &["hi"]),
        (json!("mock/typo"), &["hi", "--agent", "orchestrator"]),
    ] {
        let agents = json!({"orchestrator": {"model": orchestrator_model}});
        write_team(host, &sandbox, json!({"agents": agents}));
        host.run(&sandbox, arguments).assert_status(1);
        assert!(model.list_requests().is_empty(), "{orchestrator_model}");
    }

    let agents = json!({"orchestrator": {"model": "mock/lead"}, "oracle": {"model": "gone/one"}});
    write_team(host, &sandbox, json!({"agents": agents}));
    host.run(&sandbox, &["hi"]).assert_output(&["All done"]);
    assert_eq!(model.list_requested_models(), ["lead", "lead"]);
}

fn council_member_fails_over(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let main_steps = [Step::delegate("councillor-alpha", "Advise")];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("main", &main_steps),
            ("a", &fail_repeatedly(429)),
            ("b", &[Step::text("My advice")]),
        ],
    );
    let mut config = build_config_without_retries(json!({}));
    config["council"] = json!({"presets": {"default": {"alpha": {"model": ["mock/a", "mock/b"]}}}});
    write_team(host, &sandbox, config);

    host.run(&sandbox, &["hi"]).assert_status(0);

    model.assert_tool_results("main", &["My advice"]);
}

fn error_command_runs_once_per_outage(host: Host) {
    let settings =
        json!({"agents": {"build": {"on_error_command": "echo ran >> command.log"}}}).to_string();
    let mut sandbox = host.create_bridged_sandbox(&[(USER_SETTINGS, &settings)]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    let address = add_providers(&sandbox, &model);
    let log_path = sandbox.path("home/code/repo/command.log");
    // The server starts after the first outage. The second outage is two dropped connections after
    // a successful request. A 503 does not count as one.
    let steps = [
        Step::shell("true"),
        Step::fail(503, "busy"),
        Step::shell("true"),
        Step::Disconnect,
        Step::Disconnect,
    ];
    thread::spawn(move || {
        if wait_until(|| log_path.metadata().ok()).is_some() {
            MockModel::listen(&address, &[("m", &steps)]);
        }
    });

    host.run(&sandbox, &["hi", "-m", "off/m"])
        .assert_status(0)
        .assert_output(&["ok"]);

    assert_eq!(sandbox.read("home/code/repo/command.log"), "ran\nran\n");
}

fn omos_run_uses_selected_chain_and_profile(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let other_steps = [Step::shell("touch x"), Step::text("All done")];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("usual", &[]),
            ("a", &fail_repeatedly(503)),
            ("other", &other_steps),
        ],
    );
    let presets = json!({
        "usual": {"orchestrator": {"model": ["mock/a", "mock/usual"]}},
        "other": {"orchestrator": {"model": ["mock/a", "mock/other"]}},
    });
    write_team(
        host,
        &sandbox,
        json!({"fallback": {"maxRetries": 0}, "preset": "usual", "presets": presets}),
    );

    let mut command =
        sandbox.build_omos_command(&["run", "--preset", "other", "--profile", "review", "hi"]);
    command.args(["--", "--title", "test", "--auto"]);
    Process::start(command)
        .wait()
        .assert_status(0)
        .assert_output(&["All done"]);

    assert_eq!(model.list_requested_models(), ["a", "other", "other"]);
    model.assert_tool_results("other", &["profile `review`"]);
}
