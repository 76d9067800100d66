//! `omos explain` and `omos can`.

use insta::assert_snapshot;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::support::*;

fn create_layered_sandbox() -> Sandbox {
    Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        (
            PROJECT_CONFIG,
            "{\n  \"preset\": \"kid\",\n  \"presets\": { \"kid\": { \"extends\": \"best\", \"oracle\": { \"model\": \"模型/大きい\" } } },\n  \"agents\": { \"fixer\": { \"inheritModelFrom\": \"session\" } }\n}",
        ),
        (
            USER_HOST_CONFIG,
            "{\n  \"agent\": { \"critic\": { \"model\": \"hand/written\" }, \"plan\": { \"disable\": true } }\n}",
        ),
        (
            "home/code/repo/.opencode/agents/scribe.md",
            "---\nmode: subagent\nmodel: acme/small\n---\nWrite.",
        ),
        (
            "home/code/repo/.opencode/oh-my-opencode-slim/oracle_append.md",
            "Mind the budget.",
        ),
        (
            "home/.config/opencode/skills/simplify/SKILL.md",
            "---\nname: simplify\ndescription: Makes code plainer\n---\nBody",
        ),
    ])
}

#[test]
fn team_table_fits_terminal_width() {
    let mut sandbox = create_layered_sandbox();
    for columns in [80, 120] {
        let outcome = sandbox
            .set_var("COLUMNS", &columns.to_string())
            .run_ok(&["explain"]);
        assert!(
            outcome.stdout.lines().all(|line| line.width() <= columns),
            "{outcome}"
        );
        assert_snapshot!(format!("team_at_{columns}"), outcome);
    }
}

#[test]
fn agent_view_lists_overridden_values() {
    let sandbox = create_layered_sandbox();
    assert_snapshot!(
        ["oracle", "critic", "observer"]
            .map(|name| sandbox.run(&["explain", name]).to_string())
            .join("\n\n")
    );
}

#[test]
fn json_reports_source_of_each_model() {
    let team = create_layered_sandbox()
        .run_ok(&["explain", "--json"])
        .parse_json();
    for (agent, expected) in [
        ("oracle", "preset kid"),
        ("orchestrator", "parent preset best"),
        ("designer", "filled from orchestrator"),
        ("fixer", "inherited"),
        ("critic", "OpenCode config"),
        ("scribe", "Markdown agent"),
        ("build", "default"),
    ] {
        assert_eq!(
            team["agents"][agent]["fields"]["model"]["reason"], expected,
            "{agent}"
        );
    }
}

#[test]
fn json_model_from_variable_reports_overridden_value() {
    let mut sandbox = create_layered_sandbox();
    sandbox.set_var("MODEL", "from/env").write(
        PROJECT_CONFIG,
        r#"{"agents": {"oracle": {"model": "{env:MODEL}"}}}"#,
    );

    let model = &sandbox
        .run_ok(&["explain", "oracle", "--json"])
        .parse_json()["fields"]["model"];
    assert_eq!(model["reason"], "root agents, from the environment");
    assert_eq!(model["value"], "from/env");
    assert_eq!(model["beat"][0]["value"], "acme/deep");
    assert_eq!(model["beat"][0]["line"], 7);
}

#[test]
fn json_with_numeric_secret_is_valid() {
    let config = r#"{"agents": {"oracle": {"options": {"password": 123456}}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);
    let expected = json!({"password": "******"});

    let oracle = sandbox
        .run_ok(&["explain", "oracle", "--json"])
        .parse_json();
    assert_eq!(oracle["fields"]["options"]["value"], expected);
    let team = sandbox.run_ok(&["explain", "--json"]).parse_json();
    assert_eq!(
        team["agents"]["oracle"]["fields"]["options"]["value"],
        expected
    );
}

#[test]
fn unknown_or_disabled_agent_fails_with_reason() {
    create_layered_sandbox()
        .run(&["explain", "orcale"])
        .assert_status(1)
        .assert_stderr(&["did you mean `oracle`?"]);
    create_layered_sandbox()
        .run(&["can", "observer", "read"])
        .assert_status(1)
        .assert_stderr(&["observer is off"]);
}

#[test]
fn every_view_masks_secrets() {
    let oracle = json!({"options": {"apiKey": "madeup0123456789abcdef"}, "prompt": "Use sk-madeup0123456789abcdefghij and {env:KEY}\u{1b}[2J"});
    let mut sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        &json!({"agents": {"oracle": oracle}}).to_string(),
    )]);
    sandbox.set_var("KEY", "madeup-value");
    for view in [
        &["oracle"][..],
        &["oracle", "--prompt"],
        &["oracle", "--json"],
        &["--json"],
    ] {
        let stdout = sandbox.run_ok(&[&["explain"], view].concat()).stdout;
        assert!(stdout.contains("****"), "{stdout}");
        assert!(!stdout.contains("madeup"), "{stdout}");
        assert!(!stdout.contains('\u{1b}'), "{stdout}");
    }
}

#[test]
fn can_lists_deciding_and_overridden_rules() {
    let sandbox = Sandbox::with_files(&[
        (
            USER_CONFIG,
            "{\"agents\": {\"fixer\": {\"permission\": {\"bash\": {\n\"git *\": \"allow\",\n\"git push*\": \"deny\"}}}}}",
        ),
        (USER_HOST_CONFIG, r#"{"permission": {"bash": "ask"}}"#),
        ("home/code/repo/.git/HEAD", ""),
    ]);
    let queries = [
        &["fixer", "shell", "git status"][..],
        &["fixer", "bash", "cd src && git add . | make; git push"],
        &["oracle", "write", "a.txt"],
        &["fixer", "read", "~/notes/a.txt"],
    ];
    assert_snapshot!(
        queries
            .map(|query| sandbox
                .run(&[&["can", "--host", "v1"], query].concat())
                .to_string())
            .join("\n\n")
    );
    let answer = sandbox
        .run(&["can", "fixer", "subagent", "oracle", "--json"])
        .parse_json();
    assert_eq!(answer["hosts"], json!({"v1": "deny", "v2": "deny"}));
}

#[test]
fn can_with_profile_applies_its_limits() {
    let sandbox = Sandbox::with_files(&[(
        USER_HOST_CONFIG,
        r#"{"agent": {"mine": {"permission": "allow"}}}"#,
    )]);
    for agent in ["mine", "fixer", "build"] {
        sandbox
            .run(&["can", agent, "edit", "a.txt", "--profile", "default"])
            .assert_status(1)
            .assert_stdout(&["ask\n", "profile default"]);
        sandbox
            .run(&["can", agent, "edit", "a.txt", "--profile", "trusted"])
            .assert_status(0)
            .assert_stdout(&["allow\n"]);
    }
    sandbox
        .run(&["can", "oracle", "edit", "a.txt", "--profile", "trusted"])
        .assert_status(1)
        .assert_stdout(&["deny\n"]);
}
