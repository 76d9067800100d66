//! `doctor --plugin-version`, and the migrations of its `--fix`.

use serde_json::{Value, json};

use super::plugin_releases::{HOST_FILE, TEAM_FILE, create_pinned_sandbox, get_effect, run_on_v2};
use crate::support::*;

const CHECK: &str = "doctor --plugin-version 3.0.11";
const FIX: &str = "doctor --plugin-version 3.0.11 --fix";

/// Runs [`FIX`], expects it to leave no error, and then pins the plugin to that release.
fn fix_and_upgrade(sandbox: &Sandbox) {
    run_on_v2(sandbox, FIX).assert_status(0);
    sandbox.write(
        HOST_FILE,
        sandbox.read(HOST_FILE).replace("@3.0.7", "@3.0.11"),
    );
    run_on_v2(sandbox, "doctor").assert_status(0);
}

fn create_sandbox_with_fixer_rules(permission: Value, host_config: Value) -> Sandbox {
    let team = json!({"agents": {"fixer": {"model": "p/m", "permission": permission}}});
    create_pinned_sandbox("3.0.7", team, host_config)
}

#[test]
fn check_reports_refused_key_without_writing() {
    let sandbox = create_sandbox_with_fixer_rules(json!({"bash": "deny"}), json!({}));
    let files = sandbox.snapshot_files();
    run_on_v2(&sandbox, "doctor").assert_status(0);

    let report = run_on_v2(&sandbox, &format!("{CHECK} --json"))
        .assert_status(1)
        .parse_json();

    assert_eq!(report["pluginVersion"], "3.0.11");
    assert_eq!(report["configs"][0]["outcome"], "refused");
    assert_eq!(report["diagnostics"][0]["fixable"], true);
    assert_eq!(sandbox.snapshot_files(), files);
}

#[test]
fn check_with_inexact_version_is_usage_error() {
    Sandbox::new()
        .run(&["doctor", "--plugin-version", "3"])
        .assert_status(2);
}

#[test]
fn fix_moves_permission_and_undo_restores_it() {
    let permission = json!({"bash": {"*": "ask", "ls": "allow"}});
    let sandbox = create_sandbox_with_fixer_rules(permission, json!({}));
    let original_texts = [HOST_FILE, TEAM_FILE].map(|path| sandbox.read(path));

    run_on_v2(&sandbox, FIX).assert_status(0);

    let expected_rules = json!([
        {"action": "shell", "resource": "*", "effect": "ask"},
        {"action": "shell", "resource": "ls", "effect": "allow"},
    ]);
    assert_eq!(
        sandbox.read_json(HOST_FILE)["agents"]["fixer"]["permissions"],
        expected_rules
    );
    assert_eq!(
        sandbox.read_json(TEAM_FILE),
        json!({"agents": {"fixer": {"model": "p/m"}}})
    );
    sandbox.run_ok(&["undo"]);
    assert_eq!(
        [HOST_FILE, TEAM_FILE].map(|path| sandbox.read(path)),
        original_texts
    );
}

#[test]
fn fix_of_allow_keeps_top_level_and_existing_restrictions() {
    let host_config = json!({
        "permission": {"bash": "ask"},
        "agents": {"fixer": {"permissions": [{"action": "edit", "resource": "*", "effect": "deny"}]}},
    });
    let permission = json!({"bash": "allow", "edit": "allow", "webfetch": "deny"});
    let sandbox = create_sandbox_with_fixer_rules(permission, host_config);

    fix_and_upgrade(&sandbox);

    assert_eq!(get_effect(&sandbox, "fixer bash ls"), "ask");
    assert_eq!(get_effect(&sandbox, "fixer edit a"), "deny");
    assert_eq!(get_effect(&sandbox, "fixer webfetch x"), "deny");
}

#[test]
fn fix_of_wildcard_keeps_default_denies() {
    let sandbox = create_sandbox_with_fixer_rules(json!({"*": "allow", "bash": "deny"}), json!({}));

    fix_and_upgrade(&sandbox);

    for call in [
        "bash ls",
        "skill simplify",
        "task oracle",
        "context7_search x",
    ] {
        assert_eq!(
            get_effect(&sandbox, &format!("fixer {call}")),
            "deny",
            "{call}"
        );
    }
}

#[test]
fn fix_keeps_rules_of_each_layer_in_its_scope() {
    let sandbox = create_sandbox_with_fixer_rules(json!({"bash": "deny"}), json!({}));
    let project_team = json!({"agents": {"fixer": {"permission": {"edit": "deny"}}}});
    sandbox.write(
        &format!("{PROJECT}/.opencode/oh-my-opencode-slim.json"),
        project_team.to_string(),
    );

    fix_and_upgrade(&sandbox);

    assert_eq!(get_effect(&sandbox, "fixer bash ls"), "deny");
    assert_eq!(get_effect(&sandbox, "fixer edit a"), "deny");
    assert!(!sandbox.read(HOST_FILE).contains("edit"));
    assert!(
        !sandbox
            .read(&format!("{PROJECT}/.opencode/opencode.json"))
            .contains("shell")
    );
}

#[test]
fn fix_leaves_rules_of_stricter_inactive_preset() {
    let team = json!({
        "preset": "open",
        "presets": {
            "open": {"fixer": {"model": "p/m"}},
            "locked": {"fixer": {"permission": {"edit": "deny"}}},
        },
    });
    let sandbox = create_pinned_sandbox("3.0.7", team.clone(), json!({}));

    run_on_v2(&sandbox, FIX).assert_status(1);

    assert_eq!(sandbox.read_json(TEAM_FILE), team);
}

#[test]
fn fix_on_v1_leaves_rules_that_host_would_not_read() {
    let sandbox = create_sandbox_with_fixer_rules(json!({"bash": "deny"}), json!({}));
    let original_text = sandbox.read(TEAM_FILE);

    sandbox
        .run(&[
            "doctor",
            "--plugin-version",
            "3.0.11",
            "--fix",
            "--host",
            "v1",
        ])
        .assert_status(1);

    assert_eq!(sandbox.read(TEAM_FILE), original_text);
}

#[test]
fn fix_replaces_other_removed_keys() {
    let team = json!({
        "routingBlock": true,
        "disabled_mcps": ["gh_grep"],
        "disabled_skills": ["simplify"],
        "webfetch": {"enabled": false},
        "backgroundJobs": {"mode": "managed", "continueOnIdle": true},
        "agents": {"orchestrator": {"subagents": ["oracle"]}},
    });
    let sandbox = create_pinned_sandbox("3.0.7", team, json!({}));

    fix_and_upgrade(&sandbox);

    let expected_team = json!({
        "backgroundJobs": {"mode": "native"},
        "agents": {"orchestrator": {}},
        "disabled_tools": ["webfetch"],
    });
    assert_eq!(sandbox.read_json(TEAM_FILE), expected_team);
    let expected_policies = json!([
        {"action": "mcp.use", "resource": "gh_grep", "effect": "deny"},
        {"action": "skill.use", "resource": "simplify", "effect": "deny"},
    ]);
    assert_eq!(sandbox.read_json(HOST_FILE)["policies"], expected_policies);
    assert_eq!(get_effect(&sandbox, "orchestrator task oracle"), "allow");
    assert_eq!(get_effect(&sandbox, "orchestrator task fixer"), "deny");
}

#[test]
fn fix_does_not_rename_key_to_refused_one() {
    let team = json!({"agents": {"oracle": {"permissions": {"edit": "deny"}}}});
    let sandbox = create_pinned_sandbox("3.0.11", team.clone(), json!({}));

    run_on_v2(&sandbox, "doctor --fix")
        .assert_status(1)
        .assert_stdout(&["agents.NAME.permissions"]);

    assert_eq!(sandbox.read_json(TEAM_FILE), team);
}

#[test]
fn fix_of_user_file_keeps_project_deny_above_redundant_allow() {
    let sandbox = create_sandbox_with_fixer_rules(json!({"bash": "allow"}), json!({}));
    sandbox.write(
        PROJECT_OUTPUT,
        r#"{"permission": {"bash": {"rm*": "deny"}}}"#,
    );

    run_on_v2(&sandbox, &format!("{FIX} --user")).assert_status(0);

    assert!(!sandbox.read(TEAM_FILE).contains("permission"));
    assert_eq!(get_effect(&sandbox, "fixer bash rmdir"), "deny");
}
