//! OpenCode's `policies` and managed config, as `can`, `explain` and `doctor` report them.

use serde_json::{Value, json};

use crate::support::*;

const MANAGED_CONFIG: &str = "etc/opencode/opencode.json";

fn build_statement(action: &str, resource: &str, effect: &str) -> Value {
    json!({"action": action, "resource": resource, "effect": effect})
}

fn format_policies(statements: &[Value]) -> String {
    json!({"policies": statements}).to_string()
}

fn create_sandbox_with_managed_config(config: &Value) -> Sandbox {
    let mut sandbox = Sandbox::with_files(&[(MANAGED_CONFIG, &config.to_string())]);
    sandbox.set_var("OPENCODE_TEST_MANAGED_CONFIG_DIR", "$ROOT/etc/opencode");
    sandbox
}

#[test]
fn tool_policy_overrides_agent_allow_on_v2_only() {
    let statement = build_statement("tool.use", "shell:git push *", "deny");
    for config in [
        json!({"policies": [statement]}),
        json!({"experimental": {"policies": [statement]}}),
    ] {
        let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &config.to_string())]);

        sandbox
            .run(&["can", "fixer", "bash", "git add . && git push"])
            .assert_status(1)
            .assert_stdout(&[
                r#"by   tool.use "shell:git push *": deny  (~/.config/opencode/opencode.jsonc:1)"#,
                "OpenCode v1 would allow",
            ]);
        sandbox.run_ok(&["can", "fixer", "bash", "git status"]);
        sandbox
            .run_ok(&["explain", "fixer"])
            .assert_stdout(&["Policies restrict every agent", "shell:git push *"]);
    }
}

#[test]
fn user_policy_overrides_project_policy_but_no_agent_deny() {
    let user_statements = [
        build_statement("tool.use", "shell:a", "allow"),
        build_statement("tool.use", "shell:b", "deny"),
        build_statement("tool.use", "edit:*", "allow"),
    ];
    let project_statements = [
        build_statement("tool.use", "shell:*", "deny"),
        build_statement("tool.use", "shell:b", "allow"),
        build_statement("tool.use", "shell:c", "allow"),
        build_statement("tool.use", "shell:d", "ask"),
    ];
    let sandbox = Sandbox::with_files(&[
        (USER_HOST_CONFIG, &format_policies(&user_statements)),
        (PROJECT_OUTPUT, &format_policies(&project_statements)),
    ]);

    let effects =
        ["a", "b", "c", "d"].map(|line| sandbox.query_permission_effect(&["fixer", "bash", line]));

    assert_eq!(effects, ["allow", "deny", "allow", "deny"]);
    assert_eq!(sandbox.query_permission_effect(&["oracle", "edit"]), "deny");
}

#[test]
fn user_policies_apply_beside_profile() {
    let policies = format_policies(&[build_statement("tool.use", "shell:ls *", "deny")]);
    for path in [USER_OUTPUT, USER_HOST_CONFIG] {
        let sandbox = Sandbox::with_files(&[(path, &policies)]);
        sandbox.run_ok(&["resolve", "--write"]);
        sandbox.run_ok(&["profile", "apply", "review"]);
        let query_effects = || {
            [["fixer", "bash", "ls"], ["fixer", "edit", "a.txt"]]
                .map(|query| sandbox.query_permission_effect(&query))
        };

        assert_eq!(query_effects(), ["deny", "deny"]);
        sandbox.run_ok(&["profile", "apply", "none"]);
        assert_eq!(query_effects(), ["deny", "allow"]);
    }
}

#[test]
fn prompt_policy_applies_only_where_known_to_exist() {
    let policies = format_policies(&[build_statement("experimental.tool.auto", "edit:*", "deny")]);
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &policies)]);

    let effects = ["2.2.5", "v2", "2.8.1"]
        .map(|host| sandbox.query_permission_effect(&["fixer", "edit", "a", "--host", host]));

    assert_eq!(effects, ["allow", "allow", "ask"]);
}

#[test]
fn policies_remove_skills_servers_and_providers() {
    let server = json!({"type": "local", "command": ["true"]});
    let config = json!({
        "mcp": {"db": server, "db_admin": server},
        "agent": {"own": {"mode": "all", "model": "acme/large"}},
        "policies": [
            build_statement("mcp.use", "db", "deny"),
            build_statement("skill.use", "deploy", "deny"),
            build_statement("integration.use", "skill:legacy", "deny"),
            build_statement("tool.use", "skill:release", "deny"),
            build_statement("provider.use", "acme", "deny"),
        ],
    });
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &config.to_string())]);

    let agent = sandbox.run_ok(&["explain", "own", "--json"]).parse_json();
    let effects = [
        ["db_query", "*"],
        ["db_admin_query", "*"],
        ["skill", "deploy"],
    ]
    .map(|[action, resource]| sandbox.query_permission_effect(&["own", action, resource]));

    assert_eq!(
        agent["skills"],
        json!({"allBut": ["deploy", "legacy", "release"]})
    );
    assert_eq!(agent["mcps"], json!(["context7", "gh_grep", "db_admin"]));
    assert_eq!(effects, ["deny", "allow", "deny"]);
    sandbox
        .run(&["doctor"])
        .assert_stdout(&["the provider `acme` is disabled", "denied by this policy"]);
}

#[test]
fn skill_policy_allowlist_intersects_with_agent_rules() {
    let config = json!({
        "agent": {"own": {"permission": {"skill": {"b": "deny"}}}},
        "policies": [
            build_statement("skill.use", "*", "deny"),
            build_statement("skill.use", "a", "allow"),
            build_statement("skill.use", "b", "allow"),
        ],
    });
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &config.to_string())]);

    let agent = sandbox.run_ok(&["explain", "own", "--json"]).parse_json();

    assert_eq!(agent["skills"], json!({"only": ["a"]}));
}

#[test]
fn managed_config_overrides_every_file_and_inline_config() {
    let mut sandbox = create_sandbox_with_managed_config(&json!({
        "agent": {"fixer": {"model": "admin/model"}},
        "policies": [build_statement("tool.use", "shell:ls", "deny")],
    }));
    let allowing_policies = format_policies(&[build_statement("tool.use", "*", "allow")]);
    sandbox.write(USER_HOST_CONFIG, allowing_policies);
    sandbox.set_var(
        "OPENCODE_CONFIG_CONTENT",
        r#"{"agent": {"fixer": {"model": "own/model"}}}"#,
    );

    for host in ["v1", "v2"] {
        let agent = sandbox.run_ok(&["explain", "fixer", "--json", "--host", host]);
        assert_eq!(agent.parse_json()["model"], "admin/model");
    }
    assert_eq!(
        sandbox.query_permission_effect(&["fixer", "bash", "ls"]),
        "deny"
    );
}

#[test]
fn managed_top_level_deny_is_not_overridden_by_generated_allow() {
    let sandbox = create_sandbox_with_managed_config(&json!({"permission": {"webfetch": "deny"}}));
    sandbox.run_ok(&["resolve", "--write"]);

    for host in ["v1", "v2"] {
        let query = ["explorer", "webfetch", "--host", host];
        assert_eq!(sandbox.query_permission_effect(&query), "deny");
    }
}

#[test]
fn doctor_fix_leaves_managed_config_unchanged() {
    let config = json!({"agent": {"own": {"mode": "all", "temprature": 0.2}}});
    let sandbox = create_sandbox_with_managed_config(&config);

    sandbox
        .run(&["doctor", "--fix", "--yes"])
        .assert_stdout(&["temprature"]);

    assert_eq!(sandbox.read_json(MANAGED_CONFIG), config);
}
