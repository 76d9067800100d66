//! `omos install` and `omos uninstall` for the built-in team.

use std::collections::BTreeMap;

use insta::assert_snapshot;

use crate::support::packs::{AGENT, join_user_dir};
use crate::support::{PROJECT, Sandbox, USER_CONFIG, USER_HOST_CONFIG, USER_OUTPUT};

#[test]
fn team_in_empty_home_installs_and_uninstalls_completely() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.run_ok(&["install"]));
    let output = sandbox.read_json(USER_OUTPUT);
    assert_eq!(output["default_agent"], "orchestrator");
    assert!(output["agent"]["oracle"].is_object());
    assert!(output["agent"]["oracle"]["model"].is_null());
    assert_eq!(sandbox.run_ok(&["resolve", "--check"]).stderr, "");
    assert_snapshot!(sandbox.run_ok(&["install", "--list"]));

    let installed_tree = sandbox.snapshot_files();
    sandbox
        .run_ok(&["install"])
        .assert_stdout(&["Nothing to change"]);
    assert_eq!(sandbox.snapshot_files(), installed_tree);

    assert_snapshot!(sandbox.run_ok(&["uninstall"]));
    assert_eq!(sandbox.snapshot_files(), BTreeMap::new());
    sandbox
        .run_ok(&["uninstall"])
        .assert_stdout(&["nothing to remove"]);
}

#[test]
fn user_files_and_edits_survive_install_and_uninstall() {
    let user_output =
        "\u{feff}{\r\n\t// mine\r\n\t\"agent\": {},\r\n\t\"share\": \"manual\",\r\n}\r\n";
    let sandbox = Sandbox::with_files(&[
        (USER_OUTPUT, user_output),
        (USER_CONFIG, "{}"),
        (&join_user_dir("command/reflect.md"), "Mine"),
    ]);
    let mut expected_tree = sandbox.snapshot_files();

    sandbox
        .run_ok(&["install"])
        .assert_stdout(&["Skipped command reflect: already defined in"]);
    assert!(!sandbox.exists(&join_user_dir("commands/reflect.md")));

    sandbox.write(&join_user_dir("commands/deepwork.md"), "Edited");
    sandbox
        .run_ok(&["install"])
        .assert_stdout(&["commands/deepwork.md: you have edited it"]);

    sandbox
        .run_ok(&["uninstall"])
        .assert_stdout(&["Kept commands/deepwork.md"]);
    expected_tree.insert(join_user_dir("commands/deepwork.md"), b"Edited".to_vec());
    assert_eq!(sandbox.snapshot_files(), expected_tree);
}

#[test]
fn builtin_files_after_config_change_are_refreshed() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"disabled_skills": ["reflect", "simplify"]}"#,
    )]);
    let deepwork_path = join_user_dir("commands/deepwork.md");
    sandbox.run_ok(&["install"]);
    assert!(!sandbox.exists(&join_user_dir("commands/reflect.md")));
    assert!(!sandbox.exists(&join_user_dir("skills/simplify")));

    sandbox.run_ok(&["config", "set", "agents.fixer.displayName", "smith"]);
    assert!(
        sandbox
            .read(&deepwork_path)
            .contains("Build one phase (`smith`)")
    );

    sandbox.write(USER_CONFIG, r#"{"disabled_commands": ["deepwork"]}"#);
    sandbox
        .run(&["resolve", "--check"])
        .assert_status(1)
        .assert_stdout(&["commands/deepwork.md"]);
    sandbox.run_ok(&["resolve", "--write"]);
    assert!(sandbox.exists(&join_user_dir("commands/reflect.md")));
    assert!(sandbox.exists(&join_user_dir("skills/simplify/SKILL.md")));
    assert!(!sandbox.exists(&deepwork_path));

    sandbox.write(
        USER_CONFIG,
        r#"{"agents": {"fixer": {"displayNme": "mason"}}}"#,
    );
    sandbox.run_ok(&["doctor", "--fix"]);
    assert!(
        sandbox
            .read(&deepwork_path)
            .contains("Build one phase (`mason`)")
    );
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn model_flags_are_written_to_starter_config() {
    let sandbox = Sandbox::new();

    sandbox.run_ok(&["install", "--strong", "acme/large", "--fast", "acme/small"]);

    let agents = &sandbox.read_json(USER_OUTPUT)["agent"];
    assert_eq!(agents["oracle"]["model"], "acme/large");
    assert_eq!(agents["fixer"]["model"], "acme/small");
    assert!(sandbox.read(USER_CONFIG).starts_with("// Your agent team"));

    sandbox.run_ok(&["uninstall"]);
    assert_eq!(sandbox.snapshot_files(), BTreeMap::new());
}

#[test]
fn model_flag_without_provider_is_rejected() {
    let sandbox = Sandbox::new();

    sandbox
        .run(&["install", "--fast", "small"])
        .assert_status(2)
        .assert_stderr(&["provider/model"]);

    assert_eq!(sandbox.snapshot_files(), BTreeMap::new());
}

#[test]
fn registered_plugin_is_removed_only_with_replace_plugin() {
    let host_config =
        "{\n  // plugins\n  \"plugin\": [\"other\", \"oh-my-opencode-slim@latest\"]\n}\n";
    let team_config =
        "{\n\"multiplexer\": {\"type\": \"wezterm\"},\n\"companion\": {\"enabled\": false}\n}";
    let sandbox =
        Sandbox::with_files(&[(USER_HOST_CONFIG, host_config), (USER_CONFIG, team_config)]);
    let original_tree = sandbox.snapshot_files();

    assert_snapshot!(sandbox.run(&["install"]));
    assert_eq!(sandbox.snapshot_files(), original_tree);

    let outcome = sandbox.run_ok(&["install", "--replace-plugin"]);
    outcome.assert_stdout(&["multiplexer.type (~/.config/opencode/oh-my-opencode-slim.jsonc:2)"]);
    assert!(!outcome.stdout.contains("companion"));
    assert_eq!(
        sandbox.read(USER_HOST_CONFIG),
        "{\n  // plugins\n  \"plugin\": [\"other\"]\n}\n"
    );
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["mode"],
        "subagent"
    );
    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);

    sandbox.run_ok(&["install", "--only", "bridge"]);
    assert!(sandbox.exists(&join_user_dir("plugins/omos.js")));
    assert!(!sandbox.exists(USER_OUTPUT));
    sandbox.run_ok(&["uninstall"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn declined_bridge_is_installed_only_when_selected() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install", "--no-bridge"]);

    sandbox.run_ok(&["install"]);
    assert!(!sandbox.exists(&join_user_dir("plugins")));

    sandbox.run_ok(&["install", "--only", "bridge"]);
    assert!(sandbox.exists(&join_user_dir("plugins/omos.js")));
}

#[test]
fn install_with_dry_run_writes_nothing() {
    let sandbox = Sandbox::new();

    sandbox.run_ok(&["install", "--dry-run"]).assert_stdout(&[
        "+++ ~/.config/opencode/commands/deepwork.md",
        "Would install",
    ]);

    assert_eq!(sandbox.snapshot_files(), BTreeMap::new());
}

#[test]
fn install_with_invalid_config_writes_nothing() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, r#"{ "preset": "#)]);
    let original_tree = sandbox.snapshot_files();

    sandbox
        .run(&["install"])
        .assert_status(1)
        .assert_stderr(&["nothing was written"]);

    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn install_in_project_scope_writes_only_to_project() {
    let sandbox = Sandbox::new();

    sandbox.run_ok(&["install", "--project"]);
    assert!(
        sandbox
            .snapshot_files()
            .keys()
            .all(|path| path.starts_with(PROJECT))
    );
    assert!(sandbox.exists(&format!("{PROJECT}/.opencode/commands/deepwork.md")));

    sandbox.run_ok(&["uninstall", "--project"]);
    assert_eq!(sandbox.snapshot_files(), BTreeMap::new());
    assert!(!sandbox.exists(&format!("{PROJECT}/.opencode")));
}

#[test]
fn markdown_agent_with_member_name_causes_warning() {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[("agents/orchestrator.md", AGENT)]);
    sandbox.install_pack(&[]).assert_status(0);

    sandbox
        .run_ok(&["install"])
        .assert_stderr(&["agents/orchestrator.md overrides the team's orchestrator"]);
}
