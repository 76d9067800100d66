//! Conflicts between a pack and the files and config of the user, the team and other packs.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::packs::{AGENT, COMMAND, format_skill, join_user_dir};
use crate::support::{Sandbox, USER_HOST_CONFIG, USER_OUTPUT};

#[test]
fn user_values_and_rules_override_pack_config() {
    let user_output = r#"{
  "model": "my/model", // mine
  "instructions": ["mine.md"],
  "permission": { "bash": { "rm *": "deny" }, "webfetch": "deny" }
}
"#;
    let user_config = r#"{"share": "manual", "permission": {"edit": "ask"}}"#;
    let sandbox =
        Sandbox::with_files(&[(USER_OUTPUT, user_output), (USER_HOST_CONFIG, user_config)]);
    let pack_config = r#"{
        "model": "their/model", "small_model": "their/small", "share": "disabled",
        "instructions": ["a.md"],
        "permission": {"*": "allow", "bash": {"*": "allow", "curl *": "deny"},
            "edit": "allow", "webfetch": "ask", "task": "ask"}
    }"#;
    sandbox.write_pack(&[("opencode.json", pack_config), ("a.md", "")]);
    let original_tree = sandbox.snapshot_files();

    assert_snapshot!(sandbox.install_pack(&[]));
    assert_snapshot!(sandbox.read(USER_OUTPUT));

    sandbox
        .install_pack(&["--force"])
        .assert_status(0)
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn compatible_rule_that_replaces_user_rule_on_v1_is_skipped() {
    let pack_config = r#"{"permission": {"bash": {"rm *": "deny"}}}"#;
    for (user_config, scope) in [
        (r#"{"permission": {"*": "allow", "bash": "ask"}}"#, "--user"),
        (r#"{"permission": {"bash": "ask"}}"#, "--project"),
    ] {
        let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, user_config)]);
        sandbox.write_pack(&[("opencode.json", pack_config), ("agents/a.md", AGENT)]);

        sandbox
            .install_pack(&[scope])
            .assert_status(0)
            .assert_stdout(&["your rules override"]);

        let effect = sandbox.query_permission_effect(&["a", "bash", "ls", "--host", "v1"]);
        assert_eq!(effect, "ask");
    }
}

#[test]
fn conflicting_components_are_skipped_or_reversibly_forced() {
    let sandbox = Sandbox::with_files(&[
        (&join_user_dir("agent/a.md"), "Mine."),
        (&join_user_dir("skills/s/SKILL.md"), &format_skill("s")),
        (&join_user_dir("skills/s/extra.md"), "Mine."),
        (&join_user_dir("prompts/p.md"), "Mine."),
    ]);
    sandbox.run_ok(&["install"]);
    let config = r#"{"agent": {"b": {"prompt": "{file:prompts/p.md}"}}, "default_agent": "b"}"#;
    sandbox.write_pack(&[
        ("agents/a.md", AGENT),
        ("agents/oracle.md", AGENT),
        ("commands/reflect.md", COMMAND),
        ("skills/s/SKILL.md", &(format_skill("s") + "More.")),
        ("opencode.json", config),
        ("prompts/p.md", "Theirs."),
    ]);
    let original_tree = sandbox.snapshot_files();

    assert_snapshot!(sandbox.install_pack(&[]));
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["b"]["prompt"],
        "{file:./packs/kit/prompts/p.md}"
    );

    sandbox
        .install_pack(&["--force"])
        .assert_status(0)
        .assert_stderr(&["is backed up as ~/.local/state/omos/"]);
    assert!(!sandbox.exists(&join_user_dir("agent/a.md")));
    assert!(!sandbox.exists(&join_user_dir("skills/s/extra.md")));
    assert_eq!(sandbox.read(&join_user_dir("commands/reflect.md")), COMMAND);
    sandbox
        .install_pack(&["--force"])
        .assert_status(0)
        .assert_stdout(&["Nothing to change"]);

    // The oracle's generated fields are restored in another order, so the output is compared as
    // JSON and all other files byte by byte.
    sandbox.run_ok(&["uninstall", "kit"]);
    let original_output = &original_tree[USER_OUTPUT];
    assert_eq!(
        sandbox.read_json(USER_OUTPUT),
        serde_json::from_slice::<Value>(original_output).unwrap()
    );
    sandbox.write(USER_OUTPUT, original_output);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn config_entry_of_skipped_markdown_agent_is_skipped_once() {
    let sandbox = Sandbox::with_files(&[(&join_user_dir("agents/a.md"), "Mine.")]);
    let config = r#"{"agent": {"a": {"model": "p/m"}}}"#;
    sandbox.write_pack(&[("agents/a.md", AGENT), ("opencode.json", config)]);

    let outcome = sandbox.install_pack(&[]);

    outcome.assert_status(0);
    assert_eq!(outcome.stdout.matches("Skipped agent a").count(), 1);
    assert_eq!(sandbox.list_installed_files(), ["agents/a.md"]);
}

#[cfg(unix)]
#[test]
fn force_over_symlinks_leaves_their_targets_unchanged() {
    use crate::support::packs::PACK_DIR;

    let sandbox = Sandbox::with_files(&[
        ("home/dotfiles/s/SKILL.md", &format_skill("s")),
        ("home/dotfiles/a.md", "Mine."),
    ]);
    sandbox.write_pack(&[
        ("skills/s/SKILL.md", &(format_skill("s") + "More.")),
        ("agents/a.md", AGENT),
        ("commands/c.md", COMMAND),
    ]);
    sandbox.create_symlink(&join_user_dir("skills/s"), "../../../dotfiles/s");
    sandbox.create_symlink(&join_user_dir("agents/a.md"), "../../../dotfiles/a.md");
    sandbox.create_symlink(
        &join_user_dir("commands"),
        sandbox.path(&format!("{PACK_DIR}/commands")),
    );
    let original_tree = sandbox.snapshot_files();

    sandbox
        .install_pack(&["--force", "--link"])
        .assert_status(0)
        .assert_stdout(&["Skipped command c"]);

    assert!(
        sandbox
            .read(&join_user_dir("skill/s/SKILL.md"))
            .ends_with("More.")
    );
    assert!(!sandbox.exists(&join_user_dir("skills/s")));
    assert_eq!(sandbox.read("home/dotfiles/a.md"), "Mine.");
    assert_eq!(sandbox.read("home/dotfiles/s/SKILL.md"), format_skill("s"));

    sandbox
        .install_pack(&["--force", "--link"])
        .assert_status(0)
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn packs_forced_over_each_other_uninstall_in_any_order() {
    for directory_name in ["agents", "agent"] {
        for order in [["kit", "other"], ["other", "kit"]] {
            let sandbox = Sandbox::with_files(&[
                (&join_user_dir("agents/a.md"), "Mine."),
                (&format!("home/other/{directory_name}/a.md"), "Other."),
            ]);
            let original_tree = sandbox
                .write_pack(&[("agents/a.md", AGENT)])
                .snapshot_files();
            sandbox
                .install_pack(&[])
                .assert_status(0)
                .assert_stdout(&["Installed no part of kit"]);
            sandbox
                .install_pack(&["--force"])
                .assert_status(0)
                .assert_stdout(&["Installed kit"]);
            sandbox.run_ok(&["install", "~/other", "--force"]);

            sandbox.run_ok(&["uninstall", order[0]]);
            assert_eq!(sandbox.list_installed_files().len(), 1);

            sandbox.run_ok(&["uninstall", order[1]]);
            assert_eq!(
                sandbox.snapshot_files(),
                original_tree,
                "{directory_name} {order:?}"
            );
        }
    }
}

#[test]
fn reinstall_after_lost_lock_file_does_not_duplicate_instructions() {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[
        ("opencode.json", r#"{"instructions": ["a.md"]}"#),
        ("a.md", "Be brief."),
    ]);
    sandbox.install_pack(&[]).assert_status(0);
    fs::remove_file(sandbox.path(&join_user_dir("omos.lock"))).unwrap();
    let original_output = sandbox.read(USER_OUTPUT);

    sandbox.install_pack(&[]).assert_status(0);

    assert_eq!(sandbox.list_installed_files(), ["a.md", "opencode.json"]);
    assert_eq!(sandbox.read(USER_OUTPUT), original_output);
}
