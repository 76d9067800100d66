//! The output and diagnostics of `omos resolve`, and the permissions of the resolved agents.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::*;

const USER_ORACLE_PROMPT: &str = "home/.config/opencode/oh-my-opencode-slim/oracle.md";

/// Runs `resolve` with the user config `config`, and returns its stderr and exit status. Panics if
/// stdout is not JSON.
fn resolve_for_diagnostics(config: impl AsRef<[u8]>) -> String {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, config);
    let mut outcome = sandbox.run(&["resolve"]);

    assert!(outcome.parse_json().is_object());
    outcome.stdout.clear();
    outcome.to_string()
}

/// Returns the output of `resolve` for the valid user config `config`.
fn resolve_team(config: Value) -> Value {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);
    sandbox.run_ok(&["resolve"]).parse_json()
}

/// Returns the whole output of `resolve` for the user config `config` and an oracle prompt file.
fn resolve_with_prompt_file(config: &str, prompt: &str) -> String {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config), (USER_ORACLE_PROMPT, prompt)]);
    sandbox.run_ok(&["resolve"]).to_string()
}

fn get_prompt<'a>(team: &'a Value, agent_name: &str) -> &'a str {
    team["agent"][agent_name]["prompt"].as_str().unwrap()
}

/// Returns the effect that `omos can` prints for `arguments`.
fn query_effect(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let outcome = sandbox.run(&[&["can"], arguments].concat());
    outcome.stdout.lines().next().unwrap().to_owned()
}

/// Returns `text` with a byte order mark, CRLF line endings and tab indentation.
fn convert_to_windows_style(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"))
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

#[track_caller]
fn assert_not_contains(text: &str, unexpected: &str) {
    assert!(
        !text.contains(unexpected),
        "unexpected {unexpected:?} in:\n{text}"
    );
}

#[test]
fn multiple_errors_are_reported_in_one_run() {
    let config = r#"{
  "presett": "a",
  "tmux": { "enabled": true },
  "agents": {
    "oracle": { "modle": "acme/large", "temperature": "hot" },
    "fixer": { "mode": "primary", "permission": { "edit": "alow" } }
  }
}"#;

    assert_snapshot!(resolve_for_diagnostics(config));
}

#[test]
fn syntax_error_is_reported_at_its_column() {
    let config = "{\n\t\"preset\": \"日本語\"\n\t\"agents\": {}\n}";

    assert_snapshot!(resolve_for_diagnostics(config));
}

#[test]
fn utf16_file_is_rejected() {
    let config: Vec<_> = "\u{feff}{}"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();

    assert_contains(&resolve_for_diagnostics(config), "not UTF-8");
}

#[test]
fn oversized_file_is_rejected() {
    let config = vec![b' '; (8 << 20) + 1];

    assert_contains(&resolve_for_diagnostics(config), "larger than 8 MiB");
}

#[test]
fn deeply_nested_file_is_rejected() {
    let config = "[".repeat(100_000);

    assert_contains(&resolve_for_diagnostics(config), "more than 128 levels");
}

#[test]
fn windows_style_files_produce_same_output() {
    let prompt = "One\nTwo\n";
    let expected = resolve_with_prompt_file(TWO_PRESETS, prompt);

    let actual = resolve_with_prompt_file(
        &convert_to_windows_style(TWO_PRESETS),
        &convert_to_windows_style(prompt),
    );

    assert_contains(&expected, r"One\nTwo");
    assert_eq!(actual, expected);
}

#[test]
fn excerpt_omits_secrets_and_control_characters() {
    let secret = "sk-madeup0123456789abcdefghij";
    let config = json!({"agents": {"oracle": {"options": {"apiKey": secret}, "\u{1b}[2J": 1}}});

    let diagnostics = resolve_for_diagnostics(config.to_string());

    assert_contains(&diagnostics, "unknown key");
    assert_not_contains(&diagnostics, secret);
    assert_not_contains(&diagnostics, "\u{1b}");
}

#[test]
fn orchestrator_prompt_with_all_agents_is_within_size_limit() {
    const MAX_PROMPT_BYTES: usize = 6000;

    let council = json!({"presets": {"default": {"a": {"model": "p/a"}, "b": {"model": "p/b"}}}});
    let team = resolve_team(json!({"disabled_agents": [], "council": council}));
    let prompt = get_prompt(&team, "orchestrator");

    assert!(prompt.len() < MAX_PROMPT_BYTES, "{prompt}");
    assert_contains(prompt, "@observer");
    assert_contains(prompt, "councillor-b");
}

#[test]
fn orchestrator_prompt_omits_disabled_agents() {
    let team = resolve_team(json!({"disabled_agents": ["oracle", "observer", "designer"]}));

    let mentioned_agents: Vec<_> = get_prompt(&team, "orchestrator")
        .split('@')
        .skip(1)
        .filter_map(|text| text.split(' ').next())
        .collect();

    assert_eq!(mentioned_agents, ["explorer", "fixer"]);
}

#[test]
fn explorer_prompt_omits_disabled_mcp_server() {
    let team = resolve_team(json!({"disabled_mcps": ["context7"]}));
    let prompt = get_prompt(&team, "explorer");
    let expected_server = json!({
        "type": "remote",
        "url": "https://mcp.grep.app",
        "oauth": false,
        "timeout": 5000,
    });

    assert_contains(prompt, "gh_grep");
    assert_not_contains(prompt, "context7");
    assert_eq!(team["mcp"], json!({"gh_grep": expected_server}));
}

#[test]
fn council_member_keeps_top_level_restrictions() {
    let config = r#"{"council": {"presets": {"default": {"a": {"model": "p/a"}}}}}"#;
    let host_config = r#"{"permission": {"read": {"secrets/*": "deny"}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config), (USER_HOST_CONFIG, host_config)]);

    for (path, expected) in [
        ("src/a.rs", "allow"),
        (".env", "ask"),
        ("secrets/key", "deny"),
    ] {
        let actual = query_effect(&sandbox, &["councillor-a", "read", path]);
        assert_eq!(actual, expected, "{path}");
    }
}

#[test]
fn long_extends_chain_resolves() {
    let mut presets = json!({"p0": {"oracle": {"model": "acme/root"}}});
    for index in 1..3000 {
        presets[format!("p{index}")] = json!({"extends": format!("p{}", index - 1)});
    }

    let team = resolve_team(json!({"preset": "p2999", "presets": presets}));

    assert_eq!(team["agent"]["oracle"]["model"], "acme/root");
}

#[cfg(unix)]
#[test]
fn tracked_prompt_symlink_out_of_project_is_not_read() {
    let sandbox = Sandbox::with_files(&[("home/private.md", "PRIVATE")]);
    sandbox.create_symlink(
        "home/code/repo/.opencode/oh-my-opencode-slim/oracle.md",
        sandbox.path("home/private.md"),
    );
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_ok(&["resolve"]).assert_stdout(&["PRIVATE"]);

    sandbox.run_git(PROJECT, &["add", "."]);
    let outcome = sandbox.run(&["resolve"]);

    outcome.assert_status(0).assert_stderr(&["linked-prompt"]);
    assert_not_contains(&outcome.stdout, "PRIVATE");
}

#[cfg(unix)]
#[test]
fn fifo_at_config_path_is_not_opened() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, "{}")]);
    let mkfifo_status = sandbox
        .build_command("mkfifo")
        .arg(sandbox.path(USER_CONFIG))
        .status()
        .unwrap();
    assert!(mkfifo_status.success());

    sandbox
        .run(&["resolve"])
        .assert_status(1)
        .assert_stderr(&["not a regular file"]);
}

#[test]
fn mcp_grant_keeps_restrictions_that_match_all_servers() {
    let server = json!({"type": "local", "command": ["true"]});
    let host_config = json!({
        "mcp": {"db": server, "db_ro": server},
        "permission": {"*_drop": "deny", "*_write": "ask"},
    });
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, r#"{"agents": {"fixer": {"mcps": ["db_ro"]}}}"#),
        (USER_HOST_CONFIG, &host_config.to_string()),
    ]);

    for (tool, expected) in [
        ("db_ro_query", "allow"),
        ("db_ro_drop", "deny"),
        ("db_ro_write", "ask"),
        ("db_ro_bulk_write", "ask"),
        ("db_write", "deny"),
    ] {
        assert_eq!(query_effect(&sandbox, &["fixer", tool]), expected, "{tool}");
    }
}

#[test]
fn task_rule_applies_to_both_name_and_display_name() {
    let config = json!({"agents": {
        "orchestrator": {"permission": {"task": {"oracle": "deny"}}},
        "fixer": {"permission": {"task": {"*": "deny", "oracle": "allow"}}},
        "designer": {"permission": {"task": {"sage": "ask"}}},
        "oracle": {"displayName": "sage"},
    }});
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);

    for (caller, expected) in [
        ("orchestrator", "deny"),
        ("fixer", "allow"),
        ("designer", "ask"),
    ] {
        for callee in ["oracle", "sage"] {
            let actual = query_effect(&sandbox, &[caller, "task", callee]);
            assert_eq!(actual, expected, "{caller} calls {callee}");
        }
    }
}

#[test]
fn display_name_of_built_in_host_agent_is_reported() {
    let config = r#"{"agents": {"oracle": {"displayName": "build"}}}"#;

    assert_contains(&resolve_for_diagnostics(config), "takes its place");
}
