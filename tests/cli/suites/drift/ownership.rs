//! Generated fields that differ from the lock file.

use insta::assert_snapshot;
use serde_json::json;

use super::{
    CHECK, CONFIG, STATE_DIRECTORY, USER_LOCKFILE, WRITE, assert_drift, assert_no_drift,
    commit_all, create_installed_sandbox, edit_json, get_user_path, read_agent, remove_path,
    replace_text,
};
use crate::support::{PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, USER_CONFIG, USER_DIR, USER_OUTPUT};

const ACCEPT: &[&str] = &["resolve", "--write", "--accept"];
const FORCE: &[&str] = &["resolve", "--write", "--force"];

fn set_bash_rule(sandbox: &Sandbox, effect: &str) {
    sandbox.run_ok(&["config", "set", "agents.fixer.permission.bash", effect]);
}

#[test]
fn reserialized_literal_placeholder_is_escaped_again() {
    let prompt_path = get_user_path("oh-my-opencode-slim/oracle.md");
    for is_prompt_edited in [false, true] {
        let sandbox = create_installed_sandbox(&[(&prompt_path, "Use {env:A} or {file:b}")]);
        edit_json(&sandbox, USER_OUTPUT, |_| {});
        remove_path(&sandbox, STATE_DIRECTORY);
        if is_prompt_edited {
            sandbox.write(&prompt_path, "Prefer {env:A} or {file:b}");
        }
        assert_drift(&sandbox, "stale-output");

        sandbox.run_ok(WRITE);
        let text = sandbox.read(USER_OUTPUT);
        assert!(text.contains(r"\u007benv:A} or \u007bfile:b}"), "{text}");
        assert_eq!(text.contains("Prefer \\u007b"), is_prompt_edited);
        sandbox.run_ok(CHECK);
    }
}

#[test]
fn checkout_of_earlier_output_is_regenerated() {
    // The evidence is in the state directory, or else in Git's history.
    for keeps_state in [true, false] {
        let sandbox = create_installed_sandbox(&[]);
        set_bash_rule(&sandbox, "ask");
        sandbox.run_ok(&["config", "set", "agents.fixer.permission.webfetch", "allow"]);
        commit_all(&sandbox, USER_DIR);
        set_bash_rule(&sandbox, "deny");
        sandbox.run_ok(&["config", "unset", "agents.fixer.permission.webfetch"]);
        let expected = read_agent(&sandbox, "fixer");
        sandbox.run_git(USER_DIR, &["checkout", "opencode.json"]);
        if !keeps_state {
            remove_path(&sandbox, STATE_DIRECTORY);
        }

        assert_drift(&sandbox, "stale-output");
        sandbox.run_ok(WRITE);
        assert_eq!(read_agent(&sandbox, "fixer"), expected);
        sandbox.run_ok(CHECK);
    }
}

#[test]
fn output_of_other_preset_is_regenerated() {
    let other = create_installed_sandbox(&[]);
    other.run_ok(&["preset", "apply", "b"]);
    let sandbox = create_installed_sandbox(&[]);
    sandbox.write(USER_OUTPUT, other.read(USER_OUTPUT));
    assert_drift(&sandbox, "stale-output");
    sandbox.run_ok(WRITE);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "a/x");
}

#[test]
fn modified_field_stays_and_is_reported_until_forced() {
    let sandbox = create_installed_sandbox(&[]);
    replace_text(&sandbox, USER_OUTPUT, "a/x", "mine/x");
    assert_snapshot!(sandbox.run(WRITE));
    sandbox.run_ok(&["preset", "apply", "b"]);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "mine/x");
    assert_drift(&sandbox, "modified-output");

    sandbox.run_ok(FORCE);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "b/x");
    assert_no_drift(&sandbox);
}

#[test]
fn modified_field_accepted_survives_lost_lockfile() {
    let sandbox = create_installed_sandbox(&[]);
    set_bash_rule(&sandbox, "deny");
    edit_json(&sandbox, USER_OUTPUT, |root| {
        root["agent"]["fixer"]["permission"]["bash"] = json!({"git *": "ask"});
    });
    assert_drift(&sandbox, "modified-output");

    let outcome = sandbox.run_ok(ACCEPT);
    assert!(!outcome.stderr.contains("modified-output"), "{outcome}");
    remove_path(&sandbox, USER_LOCKFILE);
    sandbox.run_ok(CHECK);
    sandbox.run_ok(&["uninstall", "--yes"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"],
        json!({"fixer": {"permission": {"bash": {"git *": "ask"}}}})
    );
}

#[test]
fn modified_ancestor_of_generated_rules_is_reported() {
    let sandbox = create_installed_sandbox(&[]);
    let expected = read_agent(&sandbox, "oracle");
    edit_json(&sandbox, USER_OUTPUT, |root| {
        root["agent"]["oracle"]["permission"] = "allow".into();
    });
    sandbox.run_ok(WRITE);
    assert_drift(&sandbox, "modified-output");
    sandbox.run_ok(FORCE);
    assert_eq!(read_agent(&sandbox, "oracle"), expected);
}

#[test]
fn modified_only_field_of_personal_output_is_reported() {
    for (arguments, expected_model) in [(ACCEPT, "mine/x"), (FORCE, "b/x")] {
        let sandbox = create_installed_sandbox(&[(PROJECT_CONFIG, r#"{"preset": "b"}"#)]);
        sandbox.run_ok(WRITE);
        replace_text(&sandbox, PROJECT_OUTPUT, "b/x", "mine/x");
        sandbox.run_ok(WRITE).assert_stderr(&["modified-output"]);
        assert_drift(&sandbox, "modified-output");

        sandbox.run_ok(arguments);
        sandbox.run_ok(CHECK);
        let output = sandbox.read_json(PROJECT_OUTPUT);
        assert_eq!(output["agent"]["oracle"]["model"], expected_model);
    }
}

#[test]
fn added_field_belongs_to_user() {
    let sandbox = create_installed_sandbox(&[]);
    edit_json(&sandbox, USER_OUTPUT, |root| {
        root["agent"]["oracle"]["temperature"] = 0.5.into();
    });
    sandbox.run_ok(CHECK);
    sandbox.run_ok(&["preset", "apply", "b"]);
    assert_eq!(read_agent(&sandbox, "oracle")["temperature"], 0.5);
}

#[test]
fn accept_without_write_is_usage_error() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, CONFIG)]);
    let cases: [&[&str]; 3] = [
        &["resolve", "--accept"],
        &["resolve", "--check", "--accept"],
        &["resolve", "--write", "--accept", "--force"],
    ];
    for arguments in cases {
        sandbox.run(arguments).assert_status(2);
    }
}

#[test]
fn stale_outermost_of_five_outputs_is_reported() {
    let mut sandbox = create_installed_sandbox(&[]);
    let mut directory = "home/code/repo".to_owned();
    for depth in 1..=5 {
        let config = json!({"agents": {"oracle": {"temperature": f64::from(depth) / 10.0}}});
        let path = format!("{directory}/.opencode/oh-my-opencode-slim.jsonc");
        sandbox.write(&path, config.to_string());
        sandbox.set_cwd(&directory);
        directory += "/nested";
    }
    sandbox.run_ok(WRITE);
    replace_text(&sandbox, PROJECT_CONFIG, "0.1", "0.9");
    assert_drift(&sandbox, "stale-output");
}

#[test]
fn reserialized_whole_number_is_regenerated() {
    let config = r#"{"agents": {"fixer": {"model": "a/b", "temperature": 0.0}}}"#;
    let sandbox = create_installed_sandbox(&[(USER_CONFIG, config)]);
    replace_text(
        &sandbox,
        USER_OUTPUT,
        r#""temperature": 0.0"#,
        r#""temperature": 0"#,
    );
    assert_no_drift(&sandbox);
    replace_text(&sandbox, USER_CONFIG, "0.0", "0.7");

    sandbox.run_ok(WRITE);

    assert_eq!(read_agent(&sandbox, "fixer")["temperature"], 0.7);
}

#[test]
fn accepted_allow_that_overrides_later_deny_is_reported() {
    let sandbox = create_installed_sandbox(&[]);
    sandbox.run_ok(&["config", "set", "agents.fixer.permission.bash", "ask"]);
    replace_text(
        &sandbox,
        USER_OUTPUT,
        r#""bash": "ask""#,
        r#""bash": "allow""#,
    );
    sandbox.run_ok(&["resolve", "--write", "--accept"]);

    sandbox
        .run_ok(&["config", "set", "agents.fixer.permission.bash", "deny"])
        .assert_stderr(&["lifted-deny", "opencode.json"]);

    sandbox
        .run(&["doctor", "--strict"])
        .assert_status(1)
        .assert_stdout(&["lifted-deny"]);
}

#[test]
fn output_above_size_limit_fails_both_checks() {
    let sandbox = create_installed_sandbox(&[]);
    sandbox.write(
        &get_user_path("oh-my-opencode-slim/oracle.md"),
        "\u{1}".repeat(1_500_000),
    );

    assert_drift(&sandbox, "larger than 8 MiB");
}
