//! The mechanisms that keep a restriction in effect: the subagents' default denies, generated
//! policies, and a loaded bridge.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Outcome, PROJECT_OUTPUT, Sandbox, USER_CONFIG, USER_OUTPUT, USER_SETTINGS};

const BRIDGE_PATH: &str = "home/.config/opencode/plugins/omos.js";

fn create_installed_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install"]);
    sandbox
}

fn list_diagnostic_codes(sandbox: &Sandbox, host: &str) -> Vec<String> {
    let report = sandbox
        .run(&["doctor", "--json", "--host", host])
        .parse_json();
    let diagnostics = report["diagnostics"].as_array().unwrap();
    diagnostics
        .iter()
        .map(|diagnostic| diagnostic["code"].as_str().unwrap().to_owned())
        .collect()
}

/// Returns the `resource` of each policy statement in the file at `output_path`.
fn list_policy_resources(sandbox: &Sandbox, output_path: &str) -> Vec<Value> {
    let output = sandbox.read_json(output_path);
    let statements = output["policies"].as_array().unwrap();
    statements
        .iter()
        .map(|statement| statement["resource"].clone())
        .collect()
}

/// Runs `omos run` on `host` under the profile `review`, with `host_arguments` for OpenCode.
fn run_with_review_profile(sandbox: &Sandbox, host: &str, host_arguments: &[&str]) -> Outcome {
    let arguments = ["--host", host, "run", "--profile", "review", "hi", "--"];
    sandbox.run(&[&arguments, host_arguments].concat())
}

#[test]
fn subagent_gets_only_the_named_primary_actions() {
    let fixer = json!({"*": "allow", "task": {"oracle": "allow"}, "automation_list": "allow"});
    let config = json!({"agents": {"fixer": {"permission": fixer}}});
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);

    for (agent, action, resource, expected) in [
        ("explorer", "task", "fixer", "deny"),
        ("explorer", "opencode_session_create", "*", "deny"),
        ("fixer", "task", "oracle", "allow"),
        ("fixer", "task", "designer", "deny"),
        ("fixer", "automation_list", "*", "allow"),
        ("fixer", "automation_create", "*", "deny"),
        ("fixer", "opencode_api", "GET /api/session", "deny"),
        ("orchestrator", "automation_create", "*", "allow"),
    ] {
        let answer = sandbox.run(&["can", agent, action, resource]).stdout;
        assert_eq!(
            answer.lines().next(),
            Some(expected),
            "{agent} {action} {resource}"
        );
    }
}

#[test]
fn profile_denies_without_exceptions_become_policies() {
    let sandbox = create_installed_sandbox();
    let permission = json!({
        "edit": {"*": "deny", "docs/*": "allow"},
        "bash": {"git push *": "deny"},
        "webfetch": "ask",
    });
    sandbox.write(
        USER_SETTINGS,
        json!({"profiles": {"docs": {"permission": permission}}}).to_string(),
    );

    sandbox.run_ok(&["profile", "apply", "docs"]);
    sandbox.run_ok(&["profile", "apply", "trusted", "--project"]);

    assert_eq!(
        list_policy_resources(&sandbox, USER_OUTPUT),
        ["{env:OMOS_PROFILE}shell:git push *"]
    );
    assert_eq!(
        list_policy_resources(&sandbox, PROJECT_OUTPUT),
        [
            "edit:*.env",
            "edit:*.env.local",
            "edit:*.env.*.local",
            "edit:*.env.development",
            "edit:*.env.staging",
            "edit:*.env.production"
        ]
    );
    sandbox.run_ok(&["resolve", "--check"]);
    assert_eq!(list_diagnostic_codes(&sandbox, "v2"), [""; 0]);

    sandbox.run(&["profile", "apply", "none", "--user"]);
    assert_eq!(sandbox.read_json(USER_OUTPUT).get("policies"), None);
}

#[test]
fn user_policies_are_left_unchanged() {
    let statement = json!({"action": "tool.use", "resource": "shell:make *", "effect": "deny"});
    let sandbox =
        Sandbox::with_files(&[(USER_OUTPUT, &json!({"policies": [statement]}).to_string())]);
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["profile", "apply", "deny"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["policies"],
        json!([statement])
    );
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn config_that_unloads_bridge_is_reported_and_blocks_profiles() {
    let denial = json!({"action": "plugin.use", "resource": "*", "effect": "deny"});
    for config in [
        json!({"plugins": ["-omos"]}),
        json!({"plugins": ["-*"]}),
        json!({"policies": [denial]}),
    ] {
        let sandbox = create_installed_sandbox();
        sandbox.write(PROJECT_OUTPUT, config.to_string());

        assert_eq!(
            list_diagnostic_codes(&sandbox, "v2"),
            ["disabled-bridge"],
            "{config}"
        );
        for command in [
            &["run", "--profile", "review", "hi"][..],
            &["profile", "apply", "review"],
        ] {
            sandbox
                .run(command)
                .assert_status(1)
                .assert_stderr(&["cannot be enforced", "opencode.json:1"]);
        }
    }
}

#[test]
fn pure_mode_on_v1_is_reported_and_blocks_profiles() {
    let mut sandbox = create_installed_sandbox();
    run_with_review_profile(&sandbox, "v1", &["--pure"])
        .assert_status(1)
        .assert_stderr(&["`--pure`"]);

    sandbox.run_ok(&["--host", "v1", "install", "--only", "bridge"]);
    sandbox.set_var("OPENCODE_PURE", "1");
    assert_eq!(list_diagnostic_codes(&sandbox, "v1"), ["disabled-bridge"]);
    run_with_review_profile(&sandbox, "v1", &[])
        .assert_status(1)
        .assert_stderr(&["OPENCODE_PURE"]);
}

#[test]
fn run_with_profile_on_running_server_is_refused() {
    let sandbox = create_installed_sandbox();
    run_with_review_profile(&sandbox, "v2", &["--server=http://127.0.0.1:1"])
        .assert_status(1)
        .assert_stderr(&["already running"]);
}

#[test]
fn deleted_bridge_is_reported() {
    let sandbox = create_installed_sandbox();
    fs::remove_file(sandbox.path(BRIDGE_PATH)).unwrap();
    assert_eq!(list_diagnostic_codes(&sandbox, "v2"), ["missing-bridge"]);
}

#[test]
fn edited_bridge_blocks_profile_and_names_force() {
    let sandbox = create_installed_sandbox();
    sandbox.write(BRIDGE_PATH, "// edited");
    run_with_review_profile(&sandbox, "v2", &[])
        .assert_status(1)
        .assert_stderr(&["was edited", "--force"]);
}

#[test]
fn hint_for_malformed_exclusion_keeps_it_an_exclusion() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"agents": {"fixer": {"mcps": ["*", "-context7", "*,!gh_grep"]}}}"#,
    )]);
    sandbox
        .run(&["doctor"])
        .assert_stdout(&[r#"write "!context7""#, r#"write "!gh_grep""#]);
}
