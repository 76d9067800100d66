//! The harness itself, which every other suite relies on.

use serde_json::json;

use crate::harness::{Host, MockModel, Server, Step};
use crate::support::USER_HOST_CONFIG;

on_all_hosts!(server_lists_configured_items, host_follows_model_script);

const CONFIG: &str = r#"{
  "agent": {"worker": {
    "mode": "subagent", "description": "Works", "model": "mock/sub", "permission": {"edit": "deny"}
  }},
  "command": {"greet": {"template": "Say hello", "description": "Greets"}}
}"#;

fn server_lists_configured_items(host: Host) {
    let skill_path = "home/.config/opencode/skills/tidy/SKILL.md";
    let skill = "---\nname: tidy\ndescription: Tidies\n---\nTidy up.\n";
    let sandbox = host.create_sandbox(&[(USER_HOST_CONFIG, CONFIG), (skill_path, skill)]);
    let server = Server::start(host, &sandbox);

    let worker = &server.wait_for_agents(|agents| agents["worker"].is_object())["worker"];
    assert_eq!(worker["model"], "mock/sub");
    let rules = worker["permissions"].as_array().unwrap();
    assert!(rules.contains(&json!(["edit", "*", "deny"])), "{worker}");
    assert_eq!(server.list_commands()["greet"]["description"], "Greets");
    assert_eq!(
        server.list_skills()["tidy"]["path"],
        sandbox.path(skill_path).to_str().unwrap()
    );
}

fn host_follows_model_script(host: Host) {
    let mut sandbox = host.create_sandbox(&[
        (USER_HOST_CONFIG, CONFIG),
        ("home/code/repo/a.txt", "alpha"),
    ]);
    let main_steps = [
        Step::delegate("worker", "Help"),
        Step::shell("opencode --version"),
        Step::read("a.txt"),
        Step::write("b.txt", "beta"),
        Step::text("All done"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("main", &main_steps),
            ("sub", &[Step::text("From the child")]),
        ],
    );

    host.run(&sandbox, &["hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    assert_eq!(
        model.list_requested_models(),
        ["main", "sub", "main", "main", "main", "main"]
    );
    model.assert_tool_results(
        "main",
        &["From the child", host.select("1.", "v2."), "alpha", "file"],
    );
    assert_eq!(sandbox.read("home/code/repo/b.txt"), "beta");
}
