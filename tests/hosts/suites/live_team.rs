//! The team that the bridge applies in memory, with no omos command after an edit.

use serde_json::{Value, json};

use crate::harness::{BRIDGE_PATH, Host, MockModel, Server, Step, wait_until, write_team};
use crate::support::{PROJECT_CONFIG, Sandbox, USER_CONFIG, USER_OUTPUT};

on_all_hosts!(manual_edits_reach_next_run);
on_all_versions!(
    live_agents_equal_written_agents,
    running_server_follows_config,
    broken_config_runs_output_written_since_previous_prompt,
    variables_apply_to_written_team,
    api_key_reaches_only_its_provider
);
on_v1!(request_during_reload_does_not_restore_written_team);

const PROMPT_FILE: &str = "home/.config/opencode/oh-my-opencode-slim/orchestrator_append.md";
const BROKEN_CONFIG: &str = "{\"agents\": ";
/// A v1 plugin that prolongs the first disposal, as a slow MCP server does.
const SLOW_DISPOSE_PLUGIN: &str = "let delay;
export const Slow = async () => ({
  dispose: () => (delay ??= new Promise((resolve) => setTimeout(resolve, 2000))),
});";

/// Saves `config` as the user's team config, with the remote MCP servers disabled.
fn edit_config(sandbox: &Sandbox, mut config: Value) {
    config["disabled_mcps"] = json!(["context7", "gh_grep"]);
    sandbox.write(USER_CONFIG, config.to_string());
}

fn build_config(orchestrator_model: &str) -> Value {
    json!({"agents": {"orchestrator": {"model": orchestrator_model}}})
}

/// Runs a prompt, and returns the models that it requested, without repetitions.
#[track_caller]
fn run_prompt(host: Host, sandbox: &Sandbox, model: &MockModel) -> Vec<String> {
    let earlier_count = model.list_requests().len();
    host.run(sandbox, &["hi", "--auto"]).assert_status(0);
    let mut models = model.list_requested_models().split_off(earlier_count);
    models.dedup();
    models
}

fn manual_edits_reach_next_run(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let denied_call = [Step::shell("touch denied")];
    let delegation = [Step::delegate("critic", "review")];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("main", &[]),
            ("written", &[]),
            ("edited", &denied_call),
            ("project", &delegation),
            ("critic", &[]),
        ],
    );
    write_team(host, &sandbox, build_config("mock/written"));
    let output = sandbox.read(USER_OUTPUT);

    let mut config = build_config("mock/edited");
    config["agents"]["orchestrator"]["permission"] = json!({"bash": {"touch *": "deny"}});
    edit_config(&sandbox, config);
    sandbox.write(PROMPT_FILE, "Answer in haiku.");
    assert_eq!(run_prompt(host, &sandbox, &model), ["edited"]);
    let requests = model.list_requests_to("edited");
    assert!(requests[0].system_prompt().contains("Answer in haiku."));
    assert_eq!(model.list_tool_results("edited").len(), 1);
    assert!(!sandbox.exists("home/code/repo/denied"));

    let mut layer = build_config("mock/project");
    layer["agents"]["critic"] = json!({"model": "mock/critic", "prompt": "Find faults."});
    sandbox.write(PROJECT_CONFIG, layer.to_string());
    let models = run_prompt(host, &sandbox, &model);
    assert_eq!(models[0], "project");
    let requests = model.list_requests_to("critic");
    assert!(requests[0].system_prompt().contains("Find faults."));
    assert_eq!(sandbox.read(USER_OUTPUT), output);
    assert!(!sandbox.exists("home/code/repo/opencode.json"));

    std::fs::remove_file(sandbox.path(BRIDGE_PATH)).unwrap();
    assert_eq!(run_prompt(host, &sandbox, &model), ["written"]);
}

/// Returns the agents of a new server, once the oracle has `oracle_model` and no `designer` exists.
fn list_agents(host: Host, sandbox: &Sandbox, oracle_model: &str) -> Value {
    Server::start(host, sandbox).wait_for_agents(|agents| {
        let is_config_loaded = agents["explore"].is_null();
        is_config_loaded
            && agents["oracle"]["model"] == oracle_model
            && agents["designer"].is_null()
    })
}

fn live_agents_equal_written_agents(host: Host) {
    let own_config = r#"{"permission": {"webfetch": "ask"},
        "agent": {"fixer": {"steps": 9, "permission": {"bash": {"git push*": "deny"}}}}}"#;
    let sandbox =
        host.create_bridged_sandbox(&[("home/.config/opencode/opencode.jsonc", own_config)]);
    let old_oracle = json!({
        "model": "old/deep", "variant": "high", "temperature": 0.3, "color": "#112233",
        "options": {"apiKey": "made-up"}, "permission": {"read": "allow"},
    });
    let old_agents = json!({"oracle": old_oracle, "explorer": {"model": "old/small"}});
    write_team(host, &sandbox, json!({"agents": old_agents}));

    let denies = json!({"read": {"~/notes/*": "deny"}, "bash": "ask"});
    let new_agents = json!({
        "oracle": {"model": "new/deep", "displayName": "sage"},
        "fixer": {"model": "new/fast", "variant": "low", "permission": denies},
        "critic": {"model": "new/deep", "prompt": "Find faults.", "temperature": 0.1},
    });
    edit_config(
        &sandbox,
        json!({"agents": new_agents, "disabled_agents": ["designer"]}),
    );
    let live_agents = list_agents(host, &sandbox, "new/deep");

    sandbox.run_ok(&["--host", host.name(), "resolve", "--write", "--user"]);
    let written_agents = list_agents(host, &sandbox, "new/deep");

    assert_eq!(written_agents["critic"]["model"], "new/deep");
    let list_names = |agents: &Value| Vec::from_iter(agents.as_object().unwrap().keys().cloned());
    assert_eq!(list_names(&live_agents), list_names(&written_agents));
    for (name, agent) in written_agents.as_object().unwrap() {
        for (field, value) in agent.as_object().unwrap() {
            assert_eq!(live_agents[name][field], *value, "{name}.{field}");
        }
    }
}

/// Prompts a new session on the model `mock/NAME`, as a TUI does that has selected it, and returns
/// the model that receives the prompt.
#[track_caller]
fn prompt_new_session(server: &Server, model: &MockModel, name: &str) -> String {
    let earlier_count = model.list_requests().len();
    server.prompt_new_session("mock", name);
    let requested = wait_until(|| model.list_requested_models().get(earlier_count).cloned());
    requested.expect("no model was requested")
}

#[track_caller]
fn wait_for_orchestrator_model(server: &Server, expected_model: &str) {
    let agents = server.wait_for_agents(|agents| agents["orchestrator"]["model"] == expected_model);
    assert_eq!(agents["orchestrator"]["model"], expected_model);
}

fn running_server_follows_config(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let scripts = ["own", "first", "second", "third"].map(|name| (name, &[][..]));
    let model = MockModel::start(&mut sandbox, &scripts);
    let presets = json!({
        "a": {"orchestrator": {"model": "mock/first"}},
        "b": {"orchestrator": {"model": "mock/second"}},
    });
    write_team(host, &sandbox, json!({"preset": "a", "presets": presets}));
    let server = Server::start(host, &sandbox);
    assert_eq!(prompt_new_session(&server, &model, "first"), "first");

    // v1 loads a changed team when the next turn has ended, which keeps the loaded model, or if
    // the change directly follows a turn.
    let wait_for_v1_reload = |loaded_model: &str, new_model: &str| {
        if host == Host::V1 {
            let requested = prompt_new_session(&server, &model, "first");
            assert!(
                [loaded_model, new_model].contains(&&*requested),
                "{requested}"
            );
            wait_for_orchestrator_model(&server, &format!("mock/{new_model}"));
        }
    };
    sandbox.run_ok(&["--host", host.name(), "preset", "apply", "b"]);
    wait_for_v1_reload("first", "second");
    assert_eq!(prompt_new_session(&server, &model, "first"), "second");
    assert_eq!(prompt_new_session(&server, &model, "own"), "own");

    // A reload between the two writes must not already have the model that is waited for.
    sandbox.write(PROMPT_FILE, "Answer in haiku.");
    edit_config(&sandbox, build_config("mock/third"));
    wait_for_v1_reload("second", "third");
    assert_eq!(prompt_new_session(&server, &model, "second"), "third");
    let system_prompt = model.list_requests_to("third")[0].system_prompt();
    assert!(
        system_prompt.contains("Answer in haiku."),
        "{system_prompt}"
    );

    sandbox.write(USER_CONFIG, BROKEN_CONFIG);
    assert_eq!(prompt_new_session(&server, &model, "second"), "third");
    drop(server);
    let output = host.run(&sandbox, &["hi"]).output;
    assert_eq!(model.list_requested_models().last().unwrap(), "third");
    assert!(output.contains("last good team") || model.has_received("last good team"));
}

/// The agents are requested while the instance is disposed, so v1 builds them before the bridge has
/// changed the config.
fn request_during_reload_does_not_restore_written_team(host: Host) {
    let plugin = ("home/.config/opencode/plugins/slow.js", SLOW_DISPOSE_PLUGIN);
    let mut sandbox = host.create_bridged_sandbox(&[plugin]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    write_team(host, &sandbox, build_config("mock/written"));
    let server = Server::start(host, &sandbox);
    server.list_agents();

    edit_config(&sandbox, build_config("mock/edited"));
    assert_eq!(prompt_new_session(&server, &model, "main"), "main");

    wait_for_orchestrator_model(&server, "mock/edited");
}

fn broken_config_runs_output_written_since_previous_prompt(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    write_team(host, &sandbox, build_config("mock/oldest"));
    edit_config(&sandbox, build_config("mock/edited"));
    let server = Server::start(host, &sandbox);
    // On v1, the end of a turn would schedule a reload during the writes below.
    if host != Host::V1 {
        assert_eq!(prompt_new_session(&server, &model, "main"), "main");
    }
    wait_for_orchestrator_model(&server, "mock/edited");

    write_team(host, &sandbox, build_config("mock/newest"));
    sandbox.write(USER_CONFIG, BROKEN_CONFIG);
    assert_eq!(prompt_new_session(&server, &model, "main"), "main");

    wait_for_orchestrator_model(&server, "mock/newest");
}

fn variables_apply_to_written_team(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let scripts = ["main", "first", "second"].map(|name| (name, &[][..]));
    let model = MockModel::start(&mut sandbox, &scripts);
    let presets = json!({
        "a": {"orchestrator": {"model": "mock/first"}},
        "b": {"orchestrator": {"model": "mock/second"}},
    });
    write_team(host, &sandbox, json!({"preset": "a", "presets": presets}));

    sandbox.set_var("OH_MY_OPENCODE_SLIM_PRESET", "b");
    assert_eq!(run_prompt(host, &sandbox, &model), ["second"]);

    sandbox.set_var("OH_MY_OPENCODE_SLIM_DISABLE", "1");
    assert_eq!(run_prompt(host, &sandbox, &model), ["main"]);
    let agents =
        Server::start(host, &sandbox).wait_for_agents(|agents| agents["explore"].is_object());
    assert!(agents["explore"]["prompt"].is_string(), "{agents}");
    assert_eq!(agents["orchestrator"], Value::Null);
}

/// Also shows that a config needs no output.
fn api_key_reaches_only_its_provider(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let login_failure = [Step::fail(401, "invalid key").repeat()];
    let model = MockModel::start(&mut sandbox, &[("main", &[]), ("first", &login_failure)]);
    let mut host_config = model.build_host_config();
    host_config["provider"]["other"] = host_config["provider"]["mock"].clone();
    sandbox.set_var("OPENCODE_CONFIG_CONTENT", &host_config.to_string());
    let orchestrator = json!({
        "model": ["mock/first", "other/main"],
        "options": {"apiKey": "made-up-key", "seed": 7},
    });
    edit_config(&sandbox, json!({"agents": {"orchestrator": orchestrator}}));

    assert_eq!(run_prompt(host, &sandbox, &model), ["first", "main"]);

    assert_eq!(
        model.list_requests_to("first")[0].body["apiKey"],
        "made-up-key"
    );
    let request = &model.list_requests_to("main")[0];
    assert_eq!(request.body["seed"], 7);
    assert!(!format!("{request:?}").contains("made-up-key"));
}
