//! The agents that marketplace packages compile to.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::packs::{format_skill, join_user_dir};
use crate::support::registry::{STORE_DIR, build_manifest};
use crate::support::{Outcome, Sandbox, USER_CONFIG, USER_HOST_CONFIG, USER_OUTPUT};

fn create_sandbox(agents: Value) -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &json!({"agents": agents}).to_string())]);
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox
}

/// Installs `acme/scout`, whose manifest has `overrides`.
fn install_scout(sandbox: &Sandbox, overrides: Value) -> Outcome {
    sandbox.publish_packages("v3", &[build_manifest("scout", "1.0.0", overrides)]);
    sandbox.run(&["marketplace", "install", "acme/scout"])
}

#[track_caller]
fn assert_effects(sandbox: &Sandbox, expected_effects: &[(&str, &str, &str)]) {
    for (action, resource, expected) in expected_effects {
        for host in ["v1", "v2"] {
            let actual =
                sandbox.query_permission_effect(&["--host", host, "scout", action, resource]);
            assert_eq!(actual, *expected, "{action} {resource} on {host}");
        }
    }
}

#[test]
fn package_compiles_to_subagent_with_routing() {
    let sandbox = create_sandbox(json!({}));
    let model = json!({"source": "explicit", "candidates": [{"id": "acme/large", "variant": "high"}, "acme/small"]});

    install_scout(
        &sandbox,
        json!({"model": model, "temperature": 0.5, "color": "accent"}),
    )
    .assert_status(0);

    let agents = &sandbox.read_json(USER_OUTPUT)["agent"];
    assert_snapshot!(format!("{:#}", agents["scout"]));
    let routing =
        "@scout: Inspection\nDelegate when:\n- A file needs a second look.\nAvoid:\n- Any edit.";
    assert!(
        agents["orchestrator"]["prompt"]
            .as_str()
            .unwrap()
            .contains(routing)
    );
    assert!(!sandbox.read(USER_OUTPUT).contains("{env:HOME}"));
    sandbox
        .run_ok(&["explain", "scout"])
        .assert_stdout(&["acme/small"]);
}

#[test]
fn user_rules_narrow_declared_tools_and_add_none() {
    let permission =
        json!({"edit": "allow", "webfetch": "ask", "bash": {"*": "deny", "npm test": "allow"}});
    let sandbox = create_sandbox(json!({"scout": {"permission": permission}}));
    sandbox.write(USER_HOST_CONFIG, r#"{"permission": {"grep": "ask"}}"#);

    install_scout(&sandbox, json!({"tools": ["read", "grep", "bash"]})).assert_status(0);

    assert_effects(
        &sandbox,
        &[
            ("read", "a.txt", "allow"),
            ("read", ".env", "ask"),
            ("grep", "x", "ask"),
            ("bash", "npm test", "allow"),
            ("bash", "ls", "deny"),
            ("edit", "a.txt", "deny"),
            ("webfetch", "https://example.com", "deny"),
            ("task", "fixer", "deny"),
            ("skill", "simplify", "deny"),
            ("context7_query", "*", "deny"),
        ],
    );
}

#[test]
fn extension_has_prompt_tools_servers_and_model_of_its_role() {
    let sandbox = create_sandbox(json!({"explorer": {"model": "acme/fast"}}));
    let extension = json!({"builtin": "librarian", "promptMode": "append"});

    install_scout(
        &sandbox,
        json!({"tools": [], "extends": extension, "model": {"source": "builtin"}}),
    )
    .assert_status(0);

    let agents = &sandbox.read_json(USER_OUTPUT)["agent"];
    let [prompt, role_prompt] =
        ["scout", "explorer"].map(|name| agents[name]["prompt"].as_str().unwrap());
    assert_eq!(prompt.lines().next(), role_prompt.lines().next());
    assert!(prompt.contains("You are the scout"));
    assert_eq!(agents["scout"]["model"], "acme/fast");
    assert_effects(
        &sandbox,
        &[
            ("glob", "*", "allow"),
            ("context7_query", "*", "allow"),
            ("edit", "a.txt", "deny"),
        ],
    );
}

#[test]
fn package_that_cannot_join_team_is_reported() {
    for (overrides, expected) in [
        (json!({"agentName": "oracle"}), "needs the name `oracle`"),
        (json!({"agentName": "build"}), "needs the name `build`"),
        (json!({"mcps": ["db"]}), "needs the MCP server `db`"),
        (
            json!({"tools": ["bash"], "extends": {"builtin": "oracle", "promptMode": "append"}}),
            "declares `bash`",
        ),
    ] {
        let sandbox = create_sandbox(json!({}));
        let original_output = sandbox.read(USER_OUTPUT);

        install_scout(&sandbox, overrides)
            .assert_status(1)
            .assert_stderr(&[expected]);

        assert_eq!(sandbox.read(USER_OUTPUT), original_output);
    }
}

#[test]
fn guard_denies_edit_of_recorded_digests() {
    let sandbox = create_sandbox(json!({}));
    sandbox.run_ok(&["install"]);
    let path = sandbox.path(&format!("{STORE_DIR}/lock.json"));

    assert_eq!(
        sandbox.query_permission_effect(&["fixer", "edit", path.to_str().unwrap()]),
        "deny"
    );
}

#[test]
fn package_becomes_active_once_its_skill_exists() {
    let sandbox = create_sandbox(json!({}));
    install_scout(&sandbox, json!({"skills": ["maps"]}))
        .assert_status(1)
        .assert_stderr(&["needs the skill `maps`"]);

    sandbox.write(&join_user_dir("skills/maps/SKILL.md"), format_skill("maps"));

    assert_effects(
        &sandbox,
        &[("skill", "maps", "allow"), ("skill", "simplify", "deny")],
    );
}
