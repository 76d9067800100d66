//! Detection of the plugin's release, and the team that each release builds.

use serde_json::{Value, json};

use crate::support::*;

pub(super) const HOST_FILE: &str = "home/.config/opencode/opencode.json";
pub(super) const TEAM_FILE: &str = "home/.config/opencode/oh-my-opencode-slim.json";

/// Creates a sandbox that pins the plugin to `release`. `host_config` is the rest of opencode.json.
pub(super) fn create_pinned_sandbox(release: &str, team: Value, host_config: Value) -> Sandbox {
    let plugin = json!({ "plugin": [format!("oh-my-opencode-slim@{release}")] });
    Sandbox::with_files(&[
        (
            HOST_FILE,
            &format!("{:#}", merge_objects(plugin, host_config)),
        ),
        (TEAM_FILE, &format!("{team:#}")),
    ])
}

/// Runs the space-separated `command` for OpenCode 2.8.1.
pub(super) fn run_on_v2(sandbox: &Sandbox, command: &str) -> Outcome {
    sandbox.run(&Vec::from_iter(
        ["--host", "2.8.1"].into_iter().chain(command.split(' ')),
    ))
}

/// Returns the effect that `omos can` gives for `call`: an agent, an action and a resource.
pub(super) fn get_effect(sandbox: &Sandbox, call: &str) -> Value {
    run_on_v2(sandbox, &format!("can --json {call}")).parse_json()["verdict"].clone()
}

fn write_manifest(sandbox: &Sandbox, directory: &str, version: &str) {
    let manifest = json!({ "name": "oh-my-opencode-slim", "version": version });
    sandbox.write(&format!("{directory}/package.json"), manifest.to_string());
}

fn detect_release(sandbox: &Sandbox, host: &str) -> Value {
    sandbox
        .run(&["doctor", "--json", "--host", host])
        .parse_json()["pluginVersion"]
        .clone()
}

#[test]
fn detection_bare_name_reads_newest_install_in_cache_of_host() {
    let sandbox = Sandbox::with_files(&[(HOST_FILE, r#"{"plugin": ["oh-my-opencode-slim"]}"#)]);
    assert_eq!(detect_release(&sandbox, "v2"), Value::Null);

    for (directory, version) in [
        ("packages/oh-my-opencode-slim@latest", "2.2.25"),
        ("npm/oh-my-opencode-slim@latest/999", "3.0.9"),
        ("npm/oh-my-opencode-slim@latest/1000", "3.0.7"),
        ("npm/oh-my-opencode-slim@beta/2000", "3.0.11"),
    ] {
        let package = format!("home/.cache/opencode/{directory}/node_modules/oh-my-opencode-slim");
        write_manifest(&sandbox, &package, version);
    }

    assert_eq!(detect_release(&sandbox, "v1"), "2.2.25");
    assert_eq!(detect_release(&sandbox, "v2"), "3.0.7");
}

#[test]
fn detection_relative_path_reads_nearest_manifest() {
    let host_config = r#"{"plugins": [{"package": "../../oh-my-opencode-slim/dist/index.js"}]}"#;
    let sandbox = Sandbox::with_files(&[(HOST_FILE, host_config)]);
    write_manifest(&sandbox, "home/oh-my-opencode-slim", "3.0.8");

    assert_eq!(detect_release(&sandbox, "v2"), "3.0.8");
}

#[test]
fn unknown_release_warns_of_key_only_if_host_can_run_refusing_release() {
    let team = json!({"agents": {"oracle": {"permission": {"edit": "deny"}}}});
    let sandbox = create_pinned_sandbox("latest", team, json!({}));

    run_on_v2(&sandbox, "doctor")
        .assert_status(0)
        .assert_stdout(&["warning[refused-key]"]);
    assert_eq!(get_effect(&sandbox, "oracle edit a"), "deny");
    let report = sandbox
        .run(&["doctor", "--json", "--host", "2.2.5"])
        .parse_json();
    assert!(!report.to_string().contains("refused-key"), "{report:#}");
}

#[test]
fn release_too_new_for_host_registers_no_agent() {
    let sandbox = create_pinned_sandbox("3.0.11", json!({}), json!({}));

    for host in ["v1", "2.5.9"] {
        let outcome = sandbox.run(&["doctor", "--host", host]);
        outcome
            .assert_status(1)
            .assert_stdout(&["incompatible-plugin", "2.6.0"]);
        assert!(
            !sandbox
                .run(&["explain", "--host", host])
                .stdout
                .contains("oracle")
        );
    }
    sandbox.run(&["doctor", "--host", "2.6.0"]).assert_status(0);
}

#[test]
fn release_newer_than_known_gets_note() {
    let sandbox = create_pinned_sandbox("9.0.0", json!({}), json!({}));

    run_on_v2(&sandbox, "doctor")
        .assert_status(0)
        .assert_stdout(&["9.0.0 is newer"]);
}

#[test]
fn librarian_before_merge_is_own_agent() {
    let team = json!({"agents": {"librarian": {"model": "p/l"}, "explorer": {"model": "p/e"}}});
    let old = create_pinned_sandbox("3.0.4", team.clone(), json!({}));
    let new = create_pinned_sandbox("3.0.5", team, json!({}));

    run_on_v2(&old, "explain librarian").assert_stdout(&["p/l"]);
    run_on_v2(&old, "explain fixer").assert_stdout(&["p/l"]);
    assert_eq!(get_effect(&old, "librarian context7_search x"), "allow");
    assert_eq!(get_effect(&old, "explorer context7_search x"), "deny");
    run_on_v2(&new, "explain fixer").assert_stdout(&["p/e"]);
    assert_eq!(get_effect(&new, "explorer context7_search x"), "allow");
}

#[test]
fn default_rules_follow_release() {
    let team = json!({
        "disabled_skills": ["simplify"],
        "agents": {"designer": {"skills": ["!a", "a"]}},
    });
    for (call, last_release, old_effect, next_release, new_effect) in [
        ("oracle question x", "3.0.5", "allow", "3.0.6", "deny"),
        ("fixer task oracle", "3.0.7", "allow", "3.0.8", "deny"),
        (
            "oracle skill requesting-code-review",
            "3.0.7",
            "allow",
            "3.0.8",
            "deny",
        ),
        ("oracle skill simplify", "3.0.9", "deny", "3.0.10", "allow"),
        ("designer skill a", "3.0.9", "allow", "3.0.11", "deny"),
    ] {
        for (release, expected) in [(last_release, old_effect), (next_release, new_effect)] {
            let sandbox = create_pinned_sandbox(release, team.clone(), json!({}));
            assert_eq!(get_effect(&sandbox, call), expected, "{call} on {release}");
        }
    }
}

#[test]
fn permission_order_before_3_0_3_lets_wildcard_override_action() {
    let team = json!({"agents": {"fixer": {"permission": {"*": "allow", "edit": "deny"}}}});
    let old = create_pinned_sandbox("3.0.2", team.clone(), json!({}));
    let new = create_pinned_sandbox("3.0.3", team, json!({}));

    assert_eq!(get_effect(&old, "fixer edit a"), "allow");
    run_on_v2(&old, "doctor").assert_stdout(&["pinned-release", "3.0.2"]);
    assert_eq!(get_effect(&new, "fixer edit a"), "deny");
}

#[test]
fn top_level_deny_on_v2_overrides_skill_list() {
    let team = json!({"agents": {"oracle": {"skills": ["simplify"]}}});
    let sandbox = create_pinned_sandbox("2.2.24", team, json!({"permission": {"skill": "deny"}}));

    assert_eq!(get_effect(&sandbox, "oracle skill simplify"), "deny");
    run_on_v2(&sandbox, "doctor").assert_stdout(&["top-level-override"]);
}

#[test]
fn council_agents_in_plugin_mode_match_plugin() {
    let team = json!({
        "disabled_agents": [],
        "agents": {"council": {"color": "info"}, "councillor": {"displayName": "adviser"}},
        "council": {"presets": {"default": {"a": {"model": "p/m"}}}},
    });
    let sandbox = create_pinned_sandbox("3.0.7", team, json!({}));

    assert_eq!(get_effect(&sandbox, "councillor-a task observer"), "allow");
    assert_eq!(get_effect(&sandbox, "councillor-a task fixer"), "deny");
    let agents = &run_on_v2(&sandbox, "resolve --effective").parse_json()["agent"];
    assert!(agents["adviser"].is_object());
    assert_eq!(agents["councillor"]["color"], Value::Null);
    assert_eq!(agents["councillor-a"]["color"], "info");
}

#[test]
fn ancestor_config_before_3_0_3_is_reported_as_unread() {
    let mut sandbox = create_pinned_sandbox("3.0.2", json!({}), json!({}));
    let project_file = format!("{PROJECT}/.opencode/oh-my-opencode-slim.json");
    sandbox.write(
        &project_file,
        r#"{"agents": {"oracle": {"model": "p/project"}}}"#,
    );
    run_on_v2(&sandbox, "explain oracle").assert_stdout(&["p/project"]);

    sandbox.set_cwd(&format!("{PROJECT}/src"));

    assert!(
        !run_on_v2(&sandbox, "explain oracle")
            .stdout
            .contains("p/project")
    );
    run_on_v2(&sandbox, "doctor").assert_stdout(&["this file is not read"]);
}

#[test]
fn config_set_accepts_only_keys_of_release() {
    let sandbox = create_pinned_sandbox("3.0.11", json!({}), json!({}));
    let original_text = sandbox.read(TEAM_FILE);

    for setting in [
        "agents.oracle.permission.edit deny",
        "routingBlock false",
        "disabled_mcps context7",
    ] {
        run_on_v2(&sandbox, &format!("config set {setting}")).assert_status(1);
        assert_eq!(sandbox.read(TEAM_FILE), original_text, "{setting}");
    }
    for setting in [
        "fallback.reprobe.afterHours 2",
        "sidebar.modelColor muted",
        "multiplexer.type rex",
    ] {
        run_on_v2(&sandbox, &format!("config set {setting}")).assert_status(0);
    }
    run_on_v2(&sandbox, "config get backgroundJobs.mode").assert_stdout(&["native"]);
    run_on_v2(&sandbox, "config get companion.debug").assert_stdout(&["false"]);
}

#[test]
fn native_mode_honors_keys_of_later_releases() {
    let team = json!({
        "replaceBuiltinSubagents": false,
        "sidebar": {"enabled": true},
        "fallback": {"reprobe": {"afterHours": 2}},
        "agents": {"orchestrator": {"subagents": ["@oracle", "ext"]}},
        "acpAgents": {"ext": {"command": "ext", "orchestratorPrompt": false}},
    });
    let sandbox = Sandbox::with_files(&[(TEAM_FILE, &team.to_string())]);

    let document = run_on_v2(&sandbox, "resolve --effective")
        .assert_status(0)
        .parse_json();

    assert_eq!(document["agent"]["general"], Value::Null);
    let prompt = document["agent"]["orchestrator"]["prompt"]
        .as_str()
        .unwrap();
    assert!(
        prompt.contains("@oracle") && !prompt.contains("@ext") && !prompt.contains("@designer")
    );
    assert_eq!(get_effect(&sandbox, "orchestrator task oracle"), "allow");
    assert_eq!(get_effect(&sandbox, "orchestrator task fixer"), "deny");
}

#[test]
fn native_mode_disabled_orchestrator_is_not_default_agent() {
    let sandbox = Sandbox::with_files(&[(TEAM_FILE, r#"{"disabled_agents": ["orchestrator"]}"#)]);

    let document = run_on_v2(&sandbox, "resolve --effective")
        .assert_status(0)
        .parse_json();

    assert_eq!(document["agent"]["orchestrator"], Value::Null);
    assert_eq!(document["default_agent"], Value::Null);
    assert!(document["agent"]["oracle"].is_object());
}

#[test]
fn native_mode_disabled_orchestrator_with_council_is_reported() {
    let team = json!({
        "disabled_agents": ["orchestrator"],
        "council": {"presets": {"default": {"a": {"model": "u/a"}, "b": {"model": "u/b"}}}},
    });
    let sandbox = Sandbox::with_files(&[(TEAM_FILE, &team.to_string())]);

    run_on_v2(&sandbox, "doctor --format full").assert_stdout(&[
        "`orchestrator` cannot be disabled",
        "the council needs the orchestrator",
    ]);
}

#[test]
fn replace_plugin_with_refused_config_keeps_its_rules() {
    let team = json!({"routingBlock": true, "agents": {"fixer": {"permission": {"bash": "deny"}}}});
    let sandbox = create_pinned_sandbox("3.0.11", team, json!({}));

    run_on_v2(&sandbox, "install --replace-plugin --yes").assert_status(0);

    assert_eq!(get_effect(&sandbox, "fixer bash ls"), "deny");
}

#[test]
fn checkout_in_directory_of_any_name_is_detected_and_replaced() {
    let sandbox = Sandbox::with_files(&[(
        HOST_FILE,
        r#"{"plugin": ["../../fork", "../../fork/tools/other.js"]}"#,
    )]);
    write_manifest(&sandbox, "home/fork", "3.0.7");
    assert_eq!(detect_release(&sandbox, "v2"), "3.0.7");

    sandbox.run_ok(&["install", "--replace-plugin"]);

    assert_eq!(
        sandbox.read_json(HOST_FILE)["plugin"],
        json!(["../../fork/tools/other.js"])
    );
}

#[test]
fn removed_or_denied_plugin_registers_no_agent() {
    let denial = json!({"action": "plugin.use", "resource": "oh-my-*", "effect": "deny"});
    for host_config in [
        json!({"plugins": ["-oh-my-opencode-slim"]}),
        json!({"policies": [denial]}),
    ] {
        let sandbox = create_pinned_sandbox("3.0.11", json!({}), host_config);

        let report = run_on_v2(&sandbox, "doctor --json").parse_json();

        assert_eq!(report["diagnostics"][0]["code"], "blocked-plugin");
        assert_eq!(report["diagnostics"][1], Value::Null);
        assert_eq!(
            run_on_v2(&sandbox, "explain --json").parse_json()["agents"]["oracle"],
            Value::Null
        );
    }
}

#[test]
fn top_level_allow_is_reported_for_each_agent_that_loses_restriction() {
    let team = json!({"agents": {
        "oracle": {"permission": {"bash": "ask"}},
        "fixer": {"permission": {"bash": "deny"}},
    }});
    let sandbox = create_pinned_sandbox("2.2.24", team, json!({"permission": {"bash": "allow"}}));

    run_on_v2(&sandbox, "doctor").assert_stdout(&["for `oracle`", "for `fixer`", "not enforced"]);
}

#[test]
fn disabled_agent_does_not_lift_top_level_deny() {
    let host_config = json!({
        "permission": {"bash": {"rm *": "deny"}},
        "agent": {"plan": {"disable": true, "permission": {"bash": "allow"}}},
    });
    let sandbox = create_pinned_sandbox("3.0.11", json!({}), host_config);

    run_on_v2(&sandbox, "doctor --strict").assert_status(0);
}
