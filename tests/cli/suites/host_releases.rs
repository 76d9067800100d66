//! Behavior that differs between OpenCode's releases.

use serde_json::{Value, json};

use crate::support::packs::{format_skill, join_user_dir};
use crate::support::*;

/// The tested releases, and a version in between that may behave like either.
const V2_RELEASES: [&str; 3] = ["2.2.5", "2.5.0", "2.8.1"];

fn query_effects(sandbox: &Sandbox, query: [&str; 3]) -> [String; 3] {
    V2_RELEASES
        .map(|host| sandbox.query_permission_effect(&[&query[..], &["--host", host]].concat()))
}

fn explain_team(sandbox: &Sandbox, host: &str) -> Value {
    sandbox
        .run_ok(&["explain", "--json", "--host", host])
        .parse_json()
}

#[test]
fn resolved_path_deny_is_in_force_only_from_2_8_1() {
    for pattern in ["./secret/*", "~/code/repo/secret/*", "**/secret/*"] {
        let config = json!({"permission": {"read": {pattern: "deny"}}});
        let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &config.to_string())]);

        for path in ["secret/key.txt", "./secret/key.txt"] {
            let effects = query_effects(&sandbox, ["fixer", "read", path]);
            assert_eq!(effects, ["allow", "allow", "deny"], "{pattern} {path}");
        }
        sandbox
            .run_ok(&["can", "fixer", "read", "secret/key.txt"])
            .assert_stderr(&["2.2.5 and 2.8.1 match this path differently"]);
    }
}

#[test]
fn resolved_path_allow_lifts_deny_on_uncertain_release() {
    let config =
        json!({"agent": {"own": {"permission": {"edit": {"*": "deny", "./docs/*": "allow"}}}}});
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &config.to_string())]);

    let effects = query_effects(&sandbox, ["own", "edit", "docs/a.md"]);

    assert_eq!(effects, ["deny", "allow", "allow"]);
}

#[test]
fn doctor_accepts_dot_slash_pattern_only_from_2_8_1() {
    let config = r#"{"permission": {"read": {"./secret/*": "deny"}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, config)]);

    let is_reported = V2_RELEASES.map(|host| {
        sandbox
            .run(&["doctor", "--host", host])
            .stdout
            .contains("never matches")
    });

    assert_eq!(is_reported, [true, true, false]);
}

#[test]
fn built_in_agent_rules_follow_release() {
    let mut sandbox = Sandbox::new();
    sandbox.set_var("OH_MY_OPENCODE_SLIM_DISABLE", "1");

    assert_eq!(
        query_effects(&sandbox, ["general", "task", "explore"]),
        ["deny", "allow", "allow"]
    );
    assert_eq!(
        query_effects(&sandbox, ["plan", "opencode_api", "*"]),
        ["allow", "allow", "deny"]
    );
}

#[test]
fn later_entry_keeps_agent_disabled_only_from_2_8_1() {
    let sandbox = Sandbox::with_files(&[
        (USER_HOST_CONFIG, r#"{"agent": {"own": {"disable": true}}}"#),
        (PROJECT_OUTPUT, r#"{"agent": {"own": {"model": "a/b"}}}"#),
    ]);

    let is_enabled =
        V2_RELEASES.map(|host| explain_team(&sandbox, host)["agents"]["own"].is_object());

    assert_eq!(is_enabled, [true, true, false]);
}

#[test]
fn markdown_agent_name_and_empty_body_follow_release() {
    let sandbox = Sandbox::with_files(&[
        (
            USER_HOST_CONFIG,
            r#"{"agent": {"own": {"prompt": "Earlier."}}}"#,
        ),
        (&join_user_dir("agents/own.md"), "---\nmode: all\n---\n"),
        (
            &join_user_dir("agents/file.md"),
            "---\nname: renamed\n---\nWork.\n",
        ),
    ]);

    for (host, name, prompt) in [
        ("1.19.6", "renamed", ""),
        ("2.2.5", "file", ""),
        ("2.8.1", "renamed", "Earlier."),
    ] {
        let agent = sandbox.run_ok(&["explain", "own", "--json", "--host", host]);
        assert_eq!(agent.parse_json()["prompt"]["text"], prompt);
        assert!(explain_team(&sandbox, host)["agents"][name].is_object());
    }
}

#[test]
fn mcp_disabling_entry_applies_only_from_2_8_1() {
    let sandbox = Sandbox::with_files(&[
        (
            USER_HOST_CONFIG,
            r#"{"mcp": {"db": {"type": "local", "command": ["true"]}}}"#,
        ),
        (
            PROJECT_OUTPUT,
            r#"{"mcp": {"servers": {"db": {"disabled": true}}}}"#,
        ),
    ]);

    for (host, is_applied) in V2_RELEASES.into_iter().zip([false, false, true]) {
        let disabled_servers = &explain_team(&sandbox, host)["disabledServers"];
        let report = sandbox.run(&["doctor", "--host", host]).stdout;
        assert_eq!(disabled_servers[0]["name"] == "db", is_applied, "{host}");
        assert_eq!(report.contains("stays enabled"), !is_applied, "{report}");
    }
}

#[test]
fn skill_variables_exclude_other_tools_directories() {
    for (variable, host, expected_names) in [
        ("OPENCODE_DISABLE_CLAUDE_CODE", "v1", &["in-claude"][..]),
        ("OPENCODE_DISABLE_CLAUDE_CODE", "v2", &["in-claude"]),
        (
            "OPENCODE_DISABLE_EXTERNAL_SKILLS",
            "v1",
            &["in-claude", "in-agents"],
        ),
        ("OPENCODE_DISABLE_EXTERNAL_SKILLS", "v2", &[]),
    ] {
        let mut sandbox = Sandbox::with_files(&[
            (
                USER_CONFIG,
                r#"{"agents": {"fixer": {"skills": ["in-claude", "in-agents"]}}}"#,
            ),
            (
                "home/.claude/skills/in-claude/SKILL.md",
                &format_skill("in-claude"),
            ),
            (
                "home/.agents/skills/in-agents/SKILL.md",
                &format_skill("in-agents"),
            ),
        ]);
        sandbox.set_var(variable, "1");

        let report = sandbox
            .run(&["doctor", "--json", "--host", host])
            .parse_json();
        let diagnostics = report["diagnostics"].as_array().unwrap().iter();
        let messages: Vec<_> = diagnostics
            .map(|item| item["message"].as_str().unwrap())
            .collect();
        let mut missing_names = vec!["in-claude", "in-agents"];
        missing_names.retain(|name| messages.iter().any(|message| message.contains(name)));
        assert_eq!(missing_names, expected_names, "{variable} {host}");
    }
}

#[test]
fn explain_shows_default_agent_and_disabled_servers() {
    let host_config = json!({
        "default_agent": "plan",
        "mcp": {
            "db": {"type": "local", "command": ["true"], "enabled": false},
            "docs": {"type": "local", "command": ["true"]},
        },
        "policies": [{"action": "mcp.use", "resource": "docs", "effect": "deny"}],
    });
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, r#"{"disabled_mcps": ["gh_grep"]}"#),
        (USER_HOST_CONFIG, &host_config.to_string()),
    ]);

    sandbox.run_ok(&["explain"]).assert_stdout(&[
        "Default  plan (~/.config/opencode/opencode.jsonc:1)",
        "MCP off  gh_grep: listed in disabled_mcps",
        "db: disabled in OpenCode's config (~/.config/opencode/opencode.jsonc:1)",
        "docs: denied by a policy (~/.config/opencode/opencode.jsonc:1)",
    ]);
}

#[test]
fn early_plugin_overrides_user_model_only_from_2_8_1() {
    let host_config = json!({
        "plugin": ["oh-my-opencode-slim@2.2.24"],
        "agent": {"fixer": {"model": "user/model"}},
    });
    let sandbox = Sandbox::with_files(&[
        (
            USER_CONFIG,
            r#"{"agents": {"fixer": {"model": "plugin/model"}}}"#,
        ),
        (USER_HOST_CONFIG, &host_config.to_string()),
    ]);

    let models =
        V2_RELEASES.map(|host| explain_team(&sandbox, host)["agents"]["fixer"]["model"].take());

    assert_eq!(models, ["user/model", "user/model", "plugin/model"]);
}
