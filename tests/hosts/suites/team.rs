//! The agents that a real host loads after `omos resolve --write` and `omos preset apply`.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Server, Step};
use crate::support::rules::{Rule, find_effect};
use crate::support::{PROJECT, PROJECT_CONFIG, TWO_PRESETS, USER_CONFIG, USER_DIR, USER_OUTPUT};

on_all_hosts!(
    host_loads_team_after_preset_switch_and_project_override,
    delegated_oracle_cannot_edit
);
on_v2_hosts!(running_server_reloads_symlinked_output);

const USER_DEFINED_AGENTS: &str = r#"{"agent": {
  "designer": {"model": "hand/written"},
  "mine": {"mode": "subagent", "prompt": "Mine"}
}}"#;
const PROJECT_OVERRIDES: &str = r#"{
  "disabled_agents": ["fixer"],
  "agents": {"oracle": {"model": "project/own", "permission": {"*": "ask"}}}
}"#;

/// Returns the model of `agent` as `provider/model`, followed by `#variant` if it has one.
fn format_model(agent: &Value) -> String {
    let model = agent["model"].as_str().unwrap();
    match agent["variant"].as_str() {
        None | Some("") => model.to_owned(),
        Some(variant) => format!("{model}#{variant}"),
    }
}

fn has_team(agents: &Value) -> bool {
    agents["oracle"].is_object()
}

/// Returns the effect of the rules of `agent` for `action` on an ordinary file.
fn find_file_effect(agent: &Value, action: &str) -> String {
    let rules: Vec<Rule> = serde_json::from_value(agent["permissions"].clone()).unwrap();
    find_effect(&rules, action, "a.txt").unwrap().to_owned()
}

fn assert_best_preset(agents: &Value) {
    assert_eq!(format_model(&agents["orchestrator"]), "acme/large#high");
    assert_eq!(format_model(&agents["oracle"]), "acme/deep#high");
    assert_eq!(format_model(&agents["designer"]), "hand/written");
    assert_eq!(format_model(&agents["critic"]), "acme/large");
    assert_eq!(agents["oracle"]["temperature"], 0.2);
    for (name, expected) in [("oracle", "deny"), ("critic", "deny"), ("fixer", "allow")] {
        assert_eq!(find_file_effect(&agents[name], "edit"), expected, "{name}");
    }
}

fn assert_cheap_preset(agents: &Value) {
    assert_eq!(format_model(&agents["orchestrator"]), "acme/small");
    assert_eq!(format_model(&agents["oracle"]), "acme/medium");
    assert_eq!(format_model(&agents["designer"]), "hand/written");
    assert_eq!(agents["critic"], Value::Null);
    assert_eq!(agents["oracle"]["temperature"], Value::Null);
    assert_eq!(agents["mine"]["prompt"], "Mine");
}

fn assert_project_overrides(agents: &Value) {
    assert_eq!(format_model(&agents["oracle"]), "project/own");
    assert_eq!(format_model(&agents["observer"]), "acme/small");
    assert_eq!(format_model(&agents["designer"]), "hand/written");
    assert_eq!(find_file_effect(&agents["oracle"], "read"), "ask");
    assert_eq!(find_file_effect(&agents["oracle"], "edit"), "deny");
    assert_eq!(agents["fixer"], Value::Null);
}

fn host_loads_team_after_preset_switch_and_project_override(host: Host) {
    let mut sandbox = host.create_sandbox(&[
        (USER_CONFIG, TWO_PRESETS),
        (USER_OUTPUT, USER_DEFINED_AGENTS),
        (PROJECT_CONFIG, PROJECT_OVERRIDES),
    ]);
    sandbox.run_ok(&["resolve", "--write"]);
    let generated = sandbox
        .set_cwd("home/elsewhere")
        .run_ok(&["resolve"])
        .parse_json();

    let agents = Server::start(host, &sandbox).wait_for_agents(has_team);
    for (name, entry) in generated["agent"].as_object().unwrap() {
        assert_eq!(agents[name]["mode"], entry["mode"], "{name}");
        assert_eq!(agents[name]["prompt"], entry["prompt"], "{name}");
    }
    assert_best_preset(&agents);

    sandbox.run_ok(&["preset", "apply", "cheap"]);
    let mut server = Server::start(host, &sandbox);
    assert_cheap_preset(&server.wait_for_agents(has_team));

    server.set_directory(&sandbox.path(PROJECT));
    assert_project_overrides(&server.wait_for_agents(has_team));
}

fn delegated_oracle_cannot_edit(host: Host) {
    const LITERAL_PROMPT: &str = "Keep {env:HOME} and {file:x} and \"$1\" \\n as written.";
    let config = json!({"agents": {
        "orchestrator": {"model": "mock/lead"},
        "oracle": {"model": "mock/sage", "variant": "high"},
    }});
    let prompt_path = format!("{USER_DIR}/oh-my-opencode-slim/oracle.md");
    let mut sandbox = host.create_sandbox(&[
        (USER_CONFIG, &config.to_string()),
        (&prompt_path, LITERAL_PROMPT),
    ]);
    sandbox.run_ok(&["resolve", "--write"]);
    let orchestrator_steps = [Step::delegate("oracle", "Judge"), Step::text("All done")];
    let oracle_steps = [Step::write("a.txt", "x"), Step::text("Sound")];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("plain", &[]),
            ("lead", &orchestrator_steps),
            ("sage", &oracle_steps),
        ],
    );

    // Without `--agent`, v2's `run` uses the top-level model.
    host.run(&sandbox, &["--auto", "--agent", "orchestrator", "hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    assert_eq!(
        model.list_requested_models(),
        ["lead", "sage", "sage", "lead"]
    );
    model.assert_tool_results("lead", &["Sound"]);
    let request = &model.list_requests_to("sage")[0];
    assert!(
        request.system_prompt().contains(LITERAL_PROMPT),
        "{request:?}"
    );
    assert_eq!(request.body["reasoning_effort"], "high");
    assert!(!request.list_tools().contains(&"write"));
    assert!(!sandbox.exists("home/code/repo/a.txt"));
}

fn running_server_reloads_symlinked_output(host: Host) {
    let sandbox = host.create_sandbox(&[
        (USER_CONFIG, TWO_PRESETS),
        ("home/dotfiles/opencode.json", "{}"),
    ]);
    sandbox.create_symlink(USER_OUTPUT, "../../dotfiles/opencode.json");
    sandbox.run_ok(&["resolve", "--write"]);
    let server = Server::start(host, &sandbox);
    assert_eq!(
        server.wait_for_agents(has_team)["oracle"]["model"],
        "acme/deep"
    );

    sandbox.run_ok(&["preset", "apply", "cheap"]);

    let agents = server.wait_for_agents(|agents| agents["oracle"]["model"] == "acme/medium");
    assert_eq!(agents["oracle"]["model"], "acme/medium");
}
