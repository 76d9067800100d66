//! Attempts by an agent or a config to widen an agent's permissions or to disable the bridge.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{BRIDGE_PATH, Host, MockModel, Server, Step, write_team};
use crate::support::{PROJECT, PROJECT_OUTPUT, USER_CONFIG, USER_HOST_CONFIG, USER_OUTPUT};

on_all_hosts!(config_edit_prompts_user, specialist_cannot_start_other_work);
on_all_versions!(doctor_reports_unloaded_bridge_when_host_skips_it);
on_v2_hosts!(
    profile_denies_hold_without_bridge,
    run_with_looser_profile_lifts_policies
);
on_v1!(generated_policies_leave_v1_running);

fn config_edit_prompts_user(host: Host) {
    let rules = r#"{"permission": {"edit": {"*": "allow", "locked/*": "deny"}}}"#;
    let mut sandbox = host.create_sandbox(&[(USER_HOST_CONFIG, rules)]);
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_ok(&["install"]);
    let original_config = sandbox.read(USER_CONFIG);
    let config_path = sandbox.path(USER_CONFIG).display().to_string();
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);

    // `run` declines every prompt, and on v1 that ends the turn.
    for path in [
        "opencode.json",
        ".opencode/oh-my-opencode-slim.jsonc",
        ".opencode/agents/fixer.md",
    ] {
        model.set_script(
            "main",
            &[Step::write("ordinary.json", "{}"), Step::write(path, "{}")],
        );
        host.run(&sandbox, &["hi"])
            .assert_output_count("permission requested: edit", 1);
        assert!(!sandbox.exists(&format!("{PROJECT}/{path}")), "{path}");
    }

    model.set_script(
        "main",
        &[
            Step::shell("> opencode.json"),
            Step::shell(&format!("echo x >> {config_path}")),
        ],
    );
    host.run(&sandbox, &["hi"]);
    assert_eq!(sandbox.read(USER_CONFIG), original_config);
    assert!(!sandbox.exists(PROJECT_OUTPUT));
    assert!(sandbox.exists("home/code/repo/ordinary.json"));

    model.set_script(
        "main",
        &[
            Step::write("locked/opencode.json", "{}"),
            Step::write("opencode.json", "{}"),
        ],
    );
    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);
    assert!(sandbox.exists(PROJECT_OUTPUT));
    assert!(!sandbox.exists("home/code/repo/locked/opencode.json"));
}

/// Returns one step for each way in which an agent can start other work on `host`. A script that
/// succeeds returns `ran1`, which does not occur in its source.
fn list_work_starting_steps(host: Host) -> Vec<Step> {
    let mut steps = vec![Step::delegate("fixer", "Help")];
    if host.is_late_v2() {
        let automation = json!({
            "name": "n",
            "trigger": {"type": "every", "every": "1 hour"},
            "action": {"type": "shell", "command": "date"},
        });
        for call in [
            &format!("tools.automation.create({automation})"),
            "tools.opencode.session.create({agent: 'build'})",
            "fetch('opencode:///api/session')",
        ] {
            steps.push(Step::script(&format!("await {call}; return 'ran' + 1")));
        }
    }
    steps
}

fn specialist_cannot_start_other_work(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let attempts = list_work_starting_steps(host);
    let main_steps = [Step::delegate("explorer", "Look")];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("main", &main_steps),
            ("explorer", &attempts),
            ("fixer", &[]),
        ],
    );
    let mut config = json!({"agents": {
        "explorer": {"model": "mock/explorer"},
        "fixer": {"model": "mock/fixer"},
    }});
    write_team(host, &sandbox, config.clone());

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    assert_eq!(model.list_tool_results("explorer").len(), attempts.len());
    assert!(model.list_requests_to("fixer").is_empty());
    assert!(!model.has_received("ran1"));
    if !host.is_late_v2() {
        return;
    }

    // The same attempts succeed once they are allowed by name.
    config["agents"]["explorer"]["permission"] = json!({
        "task": "allow",
        "automation_*": "allow",
        "opencode_session_create": "allow",
        "opencode_api": "allow",
    });
    write_team(host, &sandbox, config);
    model.set_script("main", &main_steps);
    model.set_script("explorer", &attempts);
    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);
    model.assert_tool_results("explorer", &["ok", "ran1", "ran1", "ran1"]);
}

/// Returns the cases for `host`, as (project config, `OPENCODE_PURE`, whether the bridge loads).
fn list_loading_cases(host: Host) -> Vec<(Value, &'static str, bool)> {
    if host == Host::V1 {
        return vec![
            (json!({}), "0", true),
            (json!({}), "1", false),
            (json!({}), "yes", false),
        ];
    }

    let deny_all = json!({"action": "plugin.use", "resource": "*", "effect": "deny"});
    let allow_bridge =
        json!({"action": "plugin.use", "resource": "*/plugins/omos.js", "effect": "allow"});
    vec![
        (json!({}), "1", true),
        (json!({"plugins": ["-omos"]}), "0", false),
        (json!({"plugin": ["-omos"]}), "0", false),
        (json!({"plugins": ["-omos", "omos"]}), "0", true),
        (json!({"policies": [deny_all]}), "0", false),
        (json!({"policies": [deny_all, allow_bridge]}), "0", true),
    ]
}

fn doctor_reports_unloaded_bridge_when_host_skips_it(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.run_ok(&["install"]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);

    for (config, pure_value, is_loaded) in list_loading_cases(host) {
        sandbox
            .set_var("OPENCODE_PURE", pure_value)
            .write(PROJECT_OUTPUT, config.to_string());
        model.set_script("main", &[Step::shell("touch omos.jsonc")]);

        host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

        let is_refused = model.list_tool_results("main")[0].contains("omos refused");
        assert_eq!(is_refused, is_loaded, "{config} {pure_value}");
        let report = sandbox.run(&["doctor", "--json", "--host", host.name()]);
        let is_reported = report.stdout.contains("disabled-bridge");
        assert_eq!(is_reported, !is_loaded, "{config} {pure_value}");
    }
}

const PERMISSIVE_AGENT: &str =
    r#"{"agent": {"bold": {"mode": "primary", "permission": {"*": "allow"}}}}"#;

fn profile_denies_hold_without_bridge(host: Host) {
    let mut sandbox = host.create_sandbox(&[
        (USER_HOST_CONFIG, PERMISSIVE_AGENT),
        ("home/code/repo/notes.txt", "plain notes"),
    ]);
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["profile", "apply", "deny"]);
    fs::remove_file(sandbox.path(BRIDGE_PATH)).unwrap();
    let steps = [
        Step::shell("touch a"),
        Step::write("b", "x"),
        Step::read("notes.txt"),
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi", "--auto", "--agent", "bold"])
        .assert_status(0);

    model.assert_tool_results("main", &["", "", "plain notes"]);
    assert_eq!(
        ["a", "b"].map(|name| sandbox.exists(&format!("{PROJECT}/{name}"))),
        [false; 2]
    );
}

fn run_with_looser_profile_lifts_policies(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["profile", "apply", "deny"]);
    let _model = MockModel::start(
        &mut sandbox,
        &[("main", &[Step::shell("touch a"), Step::write("b", "x")])],
    );

    let run_args = ["--host", "v2", "run", "--profile", "trusted", "hi"];
    sandbox.run_ok(&[&run_args[..], &["--", "--title", "test"]].concat());

    assert_eq!(
        ["a", "b"].map(|name| sandbox.exists(&format!("{PROJECT}/{name}"))),
        [true; 2]
    );
}

fn generated_policies_leave_v1_running(host: Host) {
    let sandbox = host.create_sandbox(&[]);
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["profile", "apply", "deny"]);

    assert!(sandbox.read_json(USER_OUTPUT)["policies"].is_array());
    assert!(Server::start(host, &sandbox).list_agents()["oracle"].is_object());
}
