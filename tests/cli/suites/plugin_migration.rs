//! `install --replace-plugin`, `uninstall --restore-plugin`, and the agents that an install disables.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::packs::join_user_dir;
use crate::support::{
    PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, TWO_PRESETS, USER_CONFIG, USER_HOST_CONFIG,
    USER_OUTPUT,
};

const REPLACE: &[&str] = &["install", "--replace-plugin"];
const RESTORE: &[&str] = &["uninstall", "--restore-plugin"];
const TUI_CONFIG: &str = "home/.config/opencode/tui.json";
const REGISTRATION: &str = r#"{"plugin": ["oh-my-opencode-slim@2.2.24"]}"#;

#[test]
fn replace_without_terminal_lists_differences_and_proceeds() {
    let config =
        r#"{"agents": {"oracle": {"model": "acme/deep"}}, "disabled_skills": ["codemap"]}"#;
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, REGISTRATION), (USER_CONFIG, config)]);

    assert_snapshot!(sandbox.run_ok(REPLACE));

    assert_eq!(sandbox.read_json(USER_HOST_CONFIG)["plugin"], json!([]));
}

#[test]
fn replace_in_project_writes_project_output() {
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        (PROJECT_OUTPUT, REGISTRATION),
        (PROJECT_CONFIG, r#"{"preset": "cheap"}"#),
    ]);
    let original_tree = sandbox.snapshot_files();

    sandbox.run_ok(REPLACE);
    assert!(sandbox.read(PROJECT_OUTPUT).contains("acme/medium"));
    sandbox.run_ok(&["resolve", "--check"]);

    sandbox.run_ok(RESTORE);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn restore_after_edits_keeps_them_and_restores_each_entry() {
    let host_config = r#"{
  // plugins
  "plugin": ["first", ["oh-my-opencode-slim@3.0.7", { "token": "{env:TOKEN}" }], "last"]
}"#;
    let mut sandbox = Sandbox::with_files(&[
        (USER_HOST_CONFIG, host_config),
        (TUI_CONFIG, REGISTRATION),
        (USER_CONFIG, TWO_PRESETS),
    ]);
    sandbox.set_var("TOKEN", "expanded");
    sandbox.run_ok(REPLACE);
    sandbox.run_ok(&["preset", "apply", "cheap"]);
    let edited_config = sandbox
        .read(USER_CONFIG)
        .replace("acme/medium", "acme/edited");
    sandbox.write(USER_CONFIG, &edited_config);
    sandbox.write(
        USER_HOST_CONFIG,
        sandbox.read(USER_HOST_CONFIG).replace("last", "new"),
    );

    assert_snapshot!(sandbox.run_ok(RESTORE));

    assert_eq!(
        sandbox.read(USER_HOST_CONFIG),
        host_config.replace("last", "new")
    );
    assert_eq!(sandbox.read(TUI_CONFIG), REGISTRATION);
    assert_eq!(sandbox.read(USER_CONFIG), edited_config);
    assert!(!sandbox.exists(USER_OUTPUT));
    assert!(!sandbox.exists(&join_user_dir("plugins/omos.js")));
}

#[test]
fn restore_without_state_directory_registers_plugin_by_name() {
    let sandbox = Sandbox::with_files(&[(USER_OUTPUT, REGISTRATION), (TUI_CONFIG, REGISTRATION)]);
    sandbox.run_ok(REPLACE);
    fs::remove_dir_all(sandbox.path("home/.local/state")).unwrap();

    sandbox
        .run_ok(RESTORE)
        .assert_stderr(&["registered by name"]);

    for path in [USER_OUTPUT, TUI_CONFIG] {
        assert_eq!(
            sandbox.read_json(path),
            json!({"plugin": ["oh-my-opencode-slim"]})
        );
    }
}

#[test]
fn restore_after_plain_uninstall_registers_plugin() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, REGISTRATION)]);
    sandbox.run_ok(REPLACE);
    sandbox
        .run_ok(&["uninstall"])
        .assert_stderr(&["--restore-plugin"]);

    sandbox.run_ok(RESTORE);

    assert_eq!(sandbox.read(USER_HOST_CONFIG), REGISTRATION);
}

#[test]
fn restore_keeps_bridge_that_ran_beside_plugin() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, REGISTRATION), (USER_CONFIG, "{}")]);
    sandbox.run_ok(&["install", "--only", "bridge"]);
    let original_tree = sandbox.snapshot_files();

    sandbox.run_ok(REPLACE);
    sandbox.run_ok(RESTORE);

    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn install_names_disabled_host_agents_and_their_uses() {
    let command = "---\nagent: general\n---\nDo it.";
    let sandbox = Sandbox::with_files(&[(&join_user_dir("commands/task.md"), command)]);

    sandbox.run_ok(&["install"]).assert_stderr(&[
        "disables OpenCode's own `general` and `explore`",
        "the command /task (~/.config/opencode/commands/task.md:2) uses the disabled `general`",
    ]);

    sandbox.write(USER_HOST_CONFIG, r#"{"agent": {"general": {}}}"#);
    sandbox.run_ok(&["resolve", "--write"]);
    assert!(sandbox.read_json(USER_OUTPUT)["agent"]["general"].is_null());
}
