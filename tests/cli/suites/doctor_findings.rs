//! Mistakes that `omos doctor` must report, and similar input that it must not.

use serde_json::{Value, json};

use crate::support::*;

const AGENT: &str = "home/.config/opencode/agents/reviewer.md";
const SKILL: &str = "home/.config/opencode/skills/http/SKILL.md";
const SETTINGS: &str = "description: Reviews code.\nmode: subagent\npermission:\n  edit: deny\n";

/// Returns the diagnostics with `code` that `doctor` gives on `host`.
fn find_diagnostics(sandbox: &Sandbox, host: &str, code: &str) -> Vec<Value> {
    let report = sandbox
        .run(&["doctor", "--json", "--host", host])
        .parse_json();
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics
        .filter(|diagnostic| diagnostic["code"] == code)
        .cloned()
        .collect()
}

/// Asserts that there is exactly one diagnostic with `code` on `host`, and that it has `fragment`.
#[track_caller]
fn assert_reported(sandbox: &Sandbox, host: &str, code: &str, fragment: &str) {
    let diagnostics = find_diagnostics(sandbox, host, code);
    assert_eq!(diagnostics.len(), 1, "{fragment}: {diagnostics:#?}");
    assert!(
        diagnostics[0].to_string().contains(fragment),
        "{fragment}: {diagnostics:#?}"
    );
}

#[track_caller]
fn assert_not_reported(sandbox: &Sandbox, host: &str, code: &str) {
    assert_eq!(find_diagnostics(sandbox, host, code), [] as [Value; 0]);
}

fn create_host_sandbox(config: &Value) -> Sandbox {
    Sandbox::with_files(&[(USER_HOST_CONFIG, &config.to_string())])
}

#[test]
fn invalid_v2_syntax_is_rejected() {
    let wrap_model = |model: Value| json!({"providers": {"acme": {"models": {"large": model}}}});
    for (config, key) in [
        (wrap_model(json!({"variants": {"high": {}}})), "`variants`"),
        (wrap_model(json!({"variants": [{"settings": {}}]})), "`id`"),
        (wrap_model(json!({"cost": [{"input": 1}]})), "`output`"),
        (json!({"plugins": [["name", {}]]}), "`plugins[]`"),
        (json!({"update": false}), "`update`"),
    ] {
        assert_reported(&create_host_sandbox(&config), "v2", "host-rejects", key);
    }
}

#[test]
fn valid_v2_settings_pass_strict_check() {
    let model = json!({"variants": [{"id": "high"}], "cost": {"input": 1, "output": 2}});
    let sandbox = create_host_sandbox(&json!({
        "providers": {"acme": {"package": "x", "models": {"large": model}}},
        "policies": [], "update": "auto", "media": {}, "identities": {}, "timezone": "UTC",
        "automations": true, "websearch": false, "worktree": {"directory": "w"}, "warming": true,
        "generate": {}, "compaction": {"buffer": "20%", "keep": {"tokens": 1}},
    }));
    sandbox.run_ok(&["doctor", "--strict", "--host", "2.8.1"]);
}

#[test]
fn setting_that_v2_drops_is_reported_only_on_v2() {
    for (config, key) in [
        (
            json!({"provider": {"acme": {"whitelist": ["small"]}}}),
            "whitelist",
        ),
        (json!({"subagent_depth": 2}), "experimental.subagent_depth"),
        (json!({"logLevel": "INFO"}), "logLevel"),
        (json!({"compaction": {"tail_turns": 2}}), "tail_turns"),
        (json!({"providers": {"acme": {"npm": "x"}}}), "`package`"),
        (
            json!({"provider": {"a": {"name": "A"}}, "providers": {"a": {}}}),
            "provider.a",
        ),
    ] {
        let sandbox = create_host_sandbox(&config);
        assert_reported(&sandbox, "v2", "dropped-setting", key);
        assert_not_reported(&sandbox, "v1", "dropped-setting");
    }
}

#[test]
fn v1_rules_under_agents_are_not_enforced() {
    let sandbox =
        create_host_sandbox(&json!({"agents": {"own": {"permission": {"edit": "deny"}}}}));
    assert_reported(&sandbox, "v2", "dropped-setting", "not enforced");
    sandbox.run_ok(&["can", "own", "edit", "a.txt", "--host", "v2"]);
}

#[test]
fn server_flag_of_other_syntax_is_reported() {
    let server = json!({"type": "local", "command": ["true"], "enabled": false});
    let nested = create_host_sandbox(&json!({"mcp": {"servers": {"own": server}}}));
    assert_reported(&nested, "v2", "dropped-setting", "stays enabled");
    let direct = create_host_sandbox(&json!({"mcp": {"own": server}}));
    assert_not_reported(&direct, "v2", "dropped-setting");
}

#[test]
fn settings_with_wrong_delimiters_are_reported() {
    for (opening, closing) in [
        ("***\n", "***"),
        ("+++\n", "+++"),
        ("```yaml\n", "```"),
        ("----\n", "----"),
        ("---\n---\n", "---"),
        ("---\nmodel: a/b\n---\n", "---"),
        ("", ""),
    ] {
        let text = format!("{opening}{SETTINGS}{closing}\nReview the diff.\n");
        for text in [text.replace('\n', "\r\n"), text] {
            let sandbox = Sandbox::with_files(&[(AGENT, &text)]);
            assert_reported(&sandbox, "v2", "invalid-frontmatter", "settings are lost");
        }
    }
}

#[test]
fn prompt_that_resembles_settings_is_not_reported() {
    for body in [
        "```yaml\nname: example\n```\n",
        "Role: reviewer\n\n---\n",
        "name: reviewer\n\nReview.\n",
    ] {
        let text = format!("---\n{SETTINGS}---\n{body}");
        assert_not_reported(
            &Sandbox::with_files(&[(AGENT, &text)]),
            "v2",
            "invalid-frontmatter",
        );
    }
}

#[test]
fn no_break_space_in_frontmatter_is_named_and_fixed() {
    let valid = format!("---\n{SETTINGS}---\nReview.\n");
    for (from, to) in [
        ("mode: ", "mode:\u{a0}"),
        ("edit: ", "edit:\u{a0}"),
        ("  edit", "\u{a0}\u{a0}edit"),
    ] {
        let sandbox = Sandbox::with_files(&[(AGENT, &valid.replace(from, to))]);
        assert_reported(&sandbox, "v2", "invalid-frontmatter", "no-break space");
        sandbox.run_ok(&["doctor", "--fix"]);
        assert_eq!(sandbox.read(AGENT), valid);
    }
}

#[test]
fn synonym_of_delegation_action_is_reported() {
    for action in ["agent", "subagents", "subagnet"] {
        let sandbox = create_host_sandbox(&json!({"permission": {action: {"*": "deny"}}}));
        assert_reported(&sandbox, "v2", "unknown-action", "`task`");
    }
}

#[test]
fn grant_under_top_level_deny_is_reported() {
    let server = json!({"type": "remote", "url": "https://example.com/mcp"});
    let sandbox =
        create_host_sandbox(&json!({"tools": {"tracker_*": false}, "mcp": {"tracker": server}}));
    sandbox.write(
        USER_CONFIG,
        r#"{"agents": {"fixer": {"mcps": ["tracker"]}}}"#,
    );
    assert_reported(&sandbox, "v2", "empty-grant", "denied for all agents");
}

#[test]
fn allow_with_unmatchable_path_is_reported() {
    let config = json!({"permission": {"edit": {"*": "deny", "~/notes/*": "allow"}}});
    assert_reported(
        &create_host_sandbox(&config),
        "v1",
        "unmatchable-path",
        "allows nothing",
    );
}

#[test]
fn misspelled_placeholder_is_reported() {
    for value in ["{evn:KEY}", "Bearer {env.KEY}", "{Env:KEY}"] {
        let config = json!({"provider": {"a": {"options": {"baseURL": value}}}});
        assert_reported(
            &create_host_sandbox(&config),
            "v2",
            "literal-placeholder",
            "{env:KEY}",
        );
    }
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"agents": {"fixer": {"model": "{evn:M}"}}}"#,
    )]);
    assert_reported(&sandbox, "v2", "malformed-model", "{evn:M}");
}

#[test]
fn home_config_outside_search_is_reported() {
    let sandbox = Sandbox::with_files(&[("home/opencode.json", r#"{"share": "disabled"}"#)]);
    sandbox.run_git(PROJECT, &["init"]);
    assert_reported(&sandbox, "v1", "misplaced-file", "opencode.json");
    assert_not_reported(&sandbox, "v2", "misplaced-file");
}

#[test]
fn config_of_unregistered_plugin_is_reported() {
    let sandbox = Sandbox::with_files(&[("home/code/repo/.opencode/oh-my-opencode.json", "{}")]);
    assert_reported(&sandbox, "v2", "misnamed-file", "not registered");
    sandbox.write(
        USER_HOST_CONFIG,
        r#"{"plugin": ["oh-my-openagent@latest"]}"#,
    );
    assert_not_reported(&sandbox, "v2", "misnamed-file");
}

#[test]
fn example_secret_in_skill_is_not_reported() {
    let write_skill = |body: &str| {
        let text = format!("---\nname: http\ndescription: d\n---\n{body}\n");
        Sandbox::with_files(&[(SKILL, &text)])
    };
    for body in [
        "Authorization: Bearer eyJ0eXAiOiJKV1QiLCJh...",
        "```\npostgres://admin:SuperSecret123@db/app\n```",
        "Wrong:\n```\npassword = \"q8Zr4Lw9Xv2Tn6Kd\"\n```",
    ] {
        assert_not_reported(&write_skill(body), "v2", "plaintext-secret");
    }
    let token = format!("ghp_{}", "q8Zr4Lw9Xv2Tn6Kd1b".repeat(2));
    let sandbox = write_skill(&format!("Wrong:\n```\n{token}\n```"));
    assert_reported(&sandbox, "v2", "plaintext-secret", "plain text");
}

#[test]
fn referenced_directory_is_not_reported() {
    let sandbox = Sandbox::with_files(&[("home/.config/opencode/tui-plugins/clock/index.js", "")]);
    assert_reported(&sandbox, "v2", "misnamed-file", "tui-plugins");
    sandbox.write(
        "home/.config/opencode/cli.json",
        r#"{"plugins": ["./tui-plugins/clock"]}"#,
    );
    assert_not_reported(&sandbox, "v2", "misnamed-file");
}

#[test]
fn plugin_path_with_unset_variable_is_not_missing() {
    let sandbox = create_host_sandbox(&json!({"plugin": ["{env:TOOLS}/plugin.js"]}));
    assert_not_reported(&sandbox, "v2", "missing-plugin");
    assert_reported(&sandbox, "v2", "unset-variable", "TOOLS");
}
