//! Writing the user's `opencode.json`: field ownership, and the errors that block a write.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{
    PROJECT, PROJECT_CONFIG, Sandbox, TWO_PRESETS, USER_CONFIG, USER_HOST_CONFIG, USER_OUTPUT,
    rules,
};

const USER_LOCKFILE: &str = "home/.config/opencode/omos.lock";
const RESOLVE_WRITE: &[&str] = &["resolve", "--write"];

/// Returns a sandbox with [`TWO_PRESETS`] and `files`, after `omos resolve --write`.
fn create_written_sandbox(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_files(&[&[(USER_CONFIG, TWO_PRESETS)], files].concat());
    sandbox.run_ok(RESOLVE_WRITE);
    sandbox
}

#[test]
fn write_new_output_matches_printed_document() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox
        .run(&["resolve", "--check"])
        .assert_status(1)
        .assert_stdout(&["+++ ~/.config/opencode/opencode.json"])
        .assert_stderr(&["stale"]);
    assert_snapshot!(sandbox.run(RESOLVE_WRITE));
    assert_eq!(
        sandbox.read(USER_OUTPUT),
        sandbox.run_ok(&["resolve"]).stdout
    );
}

#[test]
fn write_up_to_date_output_changes_nothing() {
    let sandbox = create_written_sandbox(&[]);
    let old_tree = sandbox.snapshot_files();
    sandbox
        .run_ok(RESOLVE_WRITE)
        .assert_stdout(&["Already up to date"]);
    let outcome = sandbox.run_ok(&["resolve", "--check"]);
    assert_eq!(outcome.stdout, "");
    assert_eq!(outcome.stderr, "");
    assert_eq!(sandbox.snapshot_files(), old_tree);
}

#[test]
fn write_dry_run_prints_masked_diff_and_creates_nothing() {
    let output = r#"{"provider": {"p": {"options": {"apiKey": "sk-madeup0123456789abcdefghij"}}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS), (USER_OUTPUT, output)]);
    let old_tree = sandbox.snapshot_files();

    let outcome = sandbox.run_ok(&["resolve", "--write", "--dry-run"]);
    outcome.assert_stdout(&["acme/deep", "apiKey"]);
    assert!(!outcome.stdout.contains("madeup"), "{outcome}");
    assert_eq!(sandbox.snapshot_files(), old_tree);
    assert!(!sandbox.exists("home/.local"));
}

#[test]
fn write_existing_output_preserves_user_text_and_indentation() {
    let user_text = "{\n\t// Mine.\n\t\"theme\": \"dark\", /* and this */\n\t\"agent\": {\n\t\t\"mine\": { \"prompt\": \"\\u007bfile:x}\" },\n\t},\n}\n";
    let text = create_written_sandbox(&[(USER_OUTPUT, user_text)]).read(USER_OUTPUT);
    for user_line in user_text.lines() {
        assert!(
            text.lines().any(|line| line == user_line),
            "{user_line:?} is not in {text}"
        );
    }
    assert!(
        text.contains("\n\t\t\"oracle\": {\n\t\t\t\"mode\""),
        "{text}"
    );
}

#[test]
fn edited_field_belongs_to_user_until_forced() {
    let sandbox = create_written_sandbox(&[]);
    let mut output = sandbox.read_json(USER_OUTPUT);
    output["agent"]["oracle"]["model"] = "mine/model".into();
    sandbox.write(USER_OUTPUT, format!("{output:#}"));

    sandbox
        .run_ok(&["preset", "apply", "cheap"])
        .assert_stderr(&["the model of oracle is pinned by OpenCode config"]);
    let oracle = &sandbox.read_json(USER_OUTPUT)["agent"]["oracle"];
    assert_eq!(oracle["model"], "mine/model");
    assert_eq!(oracle["variant"], "high");
    assert_eq!(oracle.get("temperature"), None);

    sandbox.run_ok(&["resolve", "--write", "--force"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT),
        sandbox.run_ok(&["resolve"]).parse_json()
    );
}

#[test]
fn write_field_set_by_other_source_is_omitted() {
    let host_config = r#"{"default_agent": "plan", "agent": {"oracle": {"model": "mine/model"}}}"#;
    let output = create_written_sandbox(&[(USER_HOST_CONFIG, host_config)]).read_json(USER_OUTPUT);
    assert_eq!(output.get("default_agent"), None);
    let oracle = &output["agent"]["oracle"];
    assert_eq!(oracle["temperature"], 0.2);
    assert_eq!(oracle.get("model"), None);
    assert_eq!(oracle.get("variant"), None);
}

#[test]
fn write_user_defined_rules_keep_generated_denies() {
    let permission = json!({"*": "allow", "edit": {"docs/*": "allow"}, "gh_grep_search": "ask"});
    let output = json!({"agent": {"oracle": {"permission": permission}}});
    let sandbox = create_written_sandbox(&[(USER_OUTPUT, &output.to_string())]);

    let oracle_rules =
        rules::parse_rules(&sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["permission"]);
    for (action, resource, expected_effect) in [
        ("edit", "src/a", "deny"),
        ("edit", "docs/a", "allow"),
        ("gh_grep_search", "*", "ask"),
        ("gh_grep_other", "*", "deny"),
        ("bash", "ls", "allow"),
    ] {
        let effect = rules::find_effect(&oracle_rules, action, resource);
        assert_eq!(effect, Some(expected_effect), "{action} {resource}");
    }
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn write_user_defined_permission_shorthand_reports_conflict() {
    let sandbox = Sandbox::with_files(&[(
        USER_OUTPUT,
        r#"{"agent": {"oracle": {"permission": "allow"}}}"#,
    )]);
    sandbox
        .run_ok(RESOLVE_WRITE)
        .assert_stderr(&["conflicts with the generated rules of `oracle`"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["permission"],
        "allow"
    );
}

fn build_bash_config(bash_rules: &Value) -> String {
    json!({"agents": {"fixer": {"permission": {"bash": bash_rules}}}}).to_string()
}

#[test]
fn write_reordered_rules_uses_new_order() {
    let old_rules = json!({"git *": "allow", "git push*": "deny", "rm *": "ask"});
    let new_rules = json!({"rm *": "ask", "git push*": "deny", "git *": "allow"});
    let sandbox = create_written_sandbox(&[(USER_CONFIG, &build_bash_config(&old_rules))]);
    sandbox.write(USER_CONFIG, build_bash_config(&new_rules));
    sandbox.run_ok(RESOLVE_WRITE);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["fixer"]["permission"]["bash"].to_string(),
        r#"{"rm *":"ask","git push*":"deny","git *":"allow"}"#
    );
}

#[test]
fn write_duplicate_key_without_deny_warns_and_uses_last_value() {
    let config = r#"{"agents": {"fixer": {"model": "a/first", "model": "a/last"}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);

    sandbox
        .run_ok(RESOLVE_WRITE)
        .assert_stderr(&["`model` is set twice"]);

    let output = sandbox.read_json(USER_OUTPUT);
    assert_eq!(output["agent"]["fixer"]["model"], "a/last");
}

#[test]
fn can_fails_while_duplicate_key_drops_deny() {
    let config = r#"{"agents": {"fixer": {"permission": {"edit": "deny"}}}, "agents": {}}"#;

    Sandbox::with_files(&[(USER_CONFIG, config)])
        .run(&["can", "fixer", "edit", "a.txt"])
        .assert_status(1)
        .assert_stderr(&["`agents` is set twice, which drops a deny"]);
}

#[test]
fn write_invalid_source_changes_nothing() {
    let cases = [
        (
            USER_CONFIG,
            r#"{"agents": {"oracle": {"modle": "a/b"}}}"#,
            "modle",
        ),
        (USER_CONFIG, r#"{"preset": "ghost"}"#, "ghost"),
        (
            USER_CONFIG,
            r#"{"agents": {"oracle": {"model": "{env:UNSET}"}}}"#,
            "UNSET is not set",
        ),
        (
            USER_CONFIG,
            r#"{"preset": "{env:UNSET}"}"#,
            "UNSET is not set",
        ),
        (
            USER_CONFIG,
            r#"{"agents": {"fixer": {"permission": {"edit": "deny"}}}, "agents": {}}"#,
            "duplicate-key",
        ),
        (USER_HOST_CONFIG, "{\"a\": ", "syntax-error"),
        (USER_OUTPUT, "{\"a\": ", "syntax-error"),
        (USER_LOCKFILE, r#"{"version": 99}"#, "newer omos"),
        (PROJECT_CONFIG, "{", "syntax-error"),
    ];
    for (path, text, expected_error) in cases {
        let sandbox = create_written_sandbox(&[]);
        let old_tree = sandbox.write(path, text).snapshot_files();
        sandbox
            .run(RESOLVE_WRITE)
            .assert_status(1)
            .assert_stderr(&[expected_error, "nothing was written"]);
        assert_eq!(sandbox.snapshot_files(), old_tree, "{expected_error}");
    }
}

#[test]
fn write_transient_choice_is_not_persisted() {
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox
        .set_var("OH_MY_OPENCODE_SLIM_PRESET", "cheap")
        .set_var("OH_MY_OPENCODE_SLIM_DISABLE", "1");
    sandbox.run_ok(RESOLVE_WRITE).assert_stderr(&[
        "OH_MY_OPENCODE_SLIM_PRESET is ignored",
        "OH_MY_OPENCODE_SLIM_DISABLE is ignored",
    ]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["model"],
        "acme/deep"
    );
    sandbox
        .run(&["resolve", "--write", "--preset", "cheap"])
        .assert_status(2)
        .assert_stderr(&["--preset"]);
}

#[test]
fn write_plugin_registered_generates_nothing() {
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        (
            USER_HOST_CONFIG,
            r#"{"plugin": ["oh-my-opencode-slim@latest"]}"#,
        ),
    ]);
    assert_snapshot!(sandbox.run(RESOLVE_WRITE));
    sandbox.run_ok(&["preset", "apply", "cheap"]);
    assert!(sandbox.read(USER_CONFIG).contains(r#""preset": "cheap""#));
    assert!(!sandbox.exists(USER_OUTPUT));
    assert!(!sandbox.exists(USER_LOCKFILE));
}

#[test]
fn output_copied_to_other_home_is_managed_with_or_without_lockfile() {
    let original = create_written_sandbox(&[]);
    let path_sets: [&[&str]; 2] = [
        &[USER_CONFIG, USER_OUTPUT, USER_LOCKFILE],
        &[USER_CONFIG, USER_OUTPUT],
    ];
    for paths in path_sets {
        let copy = Sandbox::new();
        for path in paths {
            copy.write(path, original.read(path));
        }
        copy.run_ok(&["resolve", "--check", "--user"]);
        copy.run_ok(&["preset", "apply", "cheap"]);
        assert_eq!(
            copy.read_json(USER_OUTPUT),
            copy.run_ok(&["resolve"]).parse_json()
        );
        assert_eq!(copy.read_json(USER_OUTPUT)["agent"].get("critic"), None);
    }
}

/// Configures a new home from `working_directory`, and returns the files of its config directory.
fn generate_dotfiles(working_directory: &str) -> Vec<(String, Vec<u8>)> {
    let mut sandbox = Sandbox::with_files(&[(
        PROJECT_CONFIG,
        r#"{"agents": {"fixer": {"model": "project/only"}}}"#,
    )]);
    sandbox
        .set_cwd(working_directory)
        .set_var("OPENCODE_CONFIG_DIR", "$ROOT/dotfiles");
    sandbox.run_ok(&["config", "set", "presets.work.oracle.model", "acme/large"]);
    sandbox.run_ok(&["preset", "apply", "work"]);
    sandbox.run_ok(&["resolve", "--write", "--user"]);
    sandbox.run_ok(&["resolve", "--check", "--user"]);
    sandbox
        .snapshot_files()
        .into_iter()
        .filter(|(path, _)| path.starts_with("dotfiles"))
        .collect()
}

#[test]
fn user_output_from_any_directory_and_home_is_identical() {
    let expected_files = generate_dotfiles(PROJECT);
    assert_eq!(expected_files.len(), 4);
    assert_eq!(generate_dotfiles("dotfiles"), expected_files);
    assert_eq!(generate_dotfiles("elsewhere"), expected_files);
}

#[test]
fn write_format_1_lockfile_removes_only_recorded_fields() {
    let output = r#"{"agent": {"retired": {"mode": "subagent"}, "mine": {"mode": "subagent"}}}"#;
    let lockfile =
        r#"{"version": 1, "team": {"fields": {"/agent/retired/mode": "df319cdcaaedd35a"}}}"#;
    let sandbox = create_written_sandbox(&[(USER_OUTPUT, output), (USER_LOCKFILE, lockfile)]);
    let agents = &sandbox.read_json(USER_OUTPUT)["agent"];
    assert_eq!(agents.get("retired"), None);
    assert_eq!(agents["mine"], json!({"mode": "subagent"}));
}

#[test]
fn override_of_removed_agent_leaves_no_usable_agent() {
    let overrides =
        r#"{"agent": {"oracle": {"model": "mine/model"}, "critic": {"temperature": 1}}}"#;
    for (path, host, reenables_agent) in [
        (USER_OUTPUT, "v2", false),
        (USER_HOST_CONFIG, "v1", false),
        (USER_HOST_CONFIG, "v2", true),
    ] {
        let sandbox = create_written_sandbox(&[(path, overrides)]);
        sandbox.run_ok(&["config", "set", "disabled_agents", "oracle"]);
        sandbox.run_ok(&["preset", "apply", "cheap", "--host", host]);

        for name in ["oracle", "critic"] {
            let entry = &sandbox.read_json(USER_OUTPUT)["agent"][name];
            if reenables_agent {
                assert_eq!(entry["permission"], json!({"*": "deny"}), "{entry}");
            } else {
                assert_eq!(entry["disable"], true, "{entry}");
            }
            sandbox
                .run(&["can", name, "edit", "a.txt", "--host", host])
                .assert_status(1);
        }
        let outcome = sandbox.run_ok(&["resolve", "--host", host]);
        assert_eq!(
            outcome.stderr.contains("keeps it from being disabled"),
            reenables_agent,
            "{outcome}"
        );
    }
}

#[test]
fn markdown_agent_named_like_disabled_member_stays_enabled() {
    let sandbox = create_written_sandbox(&[
        (USER_CONFIG, r#"{"disabled_agents": ["oracle"]}"#),
        ("home/.config/opencode/agents/oracle.md", "My own oracle."),
    ]);
    sandbox.run_ok(&["can", "oracle", "read"]);
}

#[test]
fn write_unquoted_string_placeholder_is_rejected() {
    let config = r#"{"agents": {"oracle": {"options": {"key": {env:KEY}, "budget": {env:N}}}}}"#;
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);
    sandbox.set_var("KEY", "\"madeup\"").set_var("N", "5");

    let outcome = sandbox.run(RESOLVE_WRITE);
    outcome
        .assert_status(1)
        .assert_stderr(&["unquoted `{env:KEY}`"]);
    assert!(!outcome.stderr.contains("unquoted `{env:N}`"), "{outcome}");
    assert!(!sandbox.exists(USER_OUTPUT));
}

#[test]
fn custom_config_directory_with_default_team_warns_only_on_v1() {
    let mut sandbox = create_written_sandbox(&[]);
    sandbox.set_var("OPENCODE_CONFIG_DIR", "$ROOT/other");
    sandbox
        .run_ok(&["preset", "apply", "cheap", "--host", "v1"])
        .assert_stderr(&["reads this team in addition"]);
    assert_eq!(sandbox.run_ok(&["resolve", "--host", "v2"]).stderr, "");
}
