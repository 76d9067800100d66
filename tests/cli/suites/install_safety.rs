//! A pack runs no code without consent, loosens no rule, does not break OpenCode, and reads nothing
//! outside itself.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::packs::{AGENT, COMMAND, format_skill, join_user_dir};
use crate::support::{Sandbox, USER_DIR, USER_HOST_CONFIG, USER_OUTPUT};

/// Asserts that the pack is rejected with `expected_error` even with `--yes --force`, and that
/// nothing is written.
#[track_caller]
fn assert_pack_rejected(sandbox: &Sandbox, expected_error: &str) {
    let original_tree = sandbox.snapshot_files();
    sandbox
        .install_pack(&["--yes", "--force"])
        .assert_status(1)
        .assert_stderr(&[expected_error]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

/// Asserts that a pack with a valid skill is rejected if it also has `text` at `path`.
#[track_caller]
fn assert_file_rejected(path: &str, text: &str, expected_error: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[("skills/s/SKILL.md", &format_skill("s")), (path, text)]);
    assert_pack_rejected(&sandbox, expected_error);
}

#[test]
fn pack_with_code_or_looser_rules_needs_consent() {
    let user_config = r#"{"permission": {"bash": {"rm *": "deny"}, "edit": "ask"}}"#;
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, user_config)]);
    let strict_agent = "---\npermission:\n  edit: deny\n  bash:\n    \"ls *\": allow\n---\nLook.";
    let config = r#"{
        "mcp": {"db": {"type": "local", "command": ["npx", "db"]}},
        "plugin": ["extra@2"]
    }"#;
    sandbox.write_pack(&[
        (
            "agents/bold.md",
            "---\npermission:\n  bash: allow\n---\nGo.",
        ),
        ("agents/meek.md", strict_agent),
        ("commands/status.md", "Now: !`git status\u{1b}[2K`"),
        ("plugins/hook.js", "export default { setup() {} }"),
        ("opencode.json", config),
    ]);
    let original_tree = sandbox.snapshot_files();

    assert_snapshot!(sandbox.install_pack(&[]));
    sandbox
        .install_pack(&["--dry-run"])
        .assert_status(0)
        .assert_stdout(&["runs `npx db`", "+++ ~/.config/opencode/plugins/hook.js"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);

    sandbox
        .install_pack(&["--only", "agents/meek"])
        .assert_status(0);
    sandbox
        .install_pack(&["--yes"])
        .assert_status(0)
        .assert_stdout(&["Installed kit"]);

    // An update needs consent only for what it changes.
    sandbox.write_pack(&[("commands/plain.md", COMMAND)]);
    sandbox
        .install_pack(&["--update"])
        .assert_status(0)
        .assert_stdout(&["commands/plain.md"]);
    sandbox.write_pack(&[("plugins/hook.js", "other")]);
    sandbox
        .install_pack(&["--update"])
        .assert_status(1)
        .assert_stdout(&["plugin hook.js"])
        .assert_stderr(&["consent"]);
}

#[test]
fn rule_that_allows_default_ask_needs_consent() {
    let config = r#"{"permission": {
        "read": {"*": "allow", "a/*": "allow"}, "edit": "allow", "question": "allow"
    }}"#;
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[("opencode.json", config)]);

    let outcome = sandbox.install_pack(&[]);
    outcome
        .assert_status(1)
        .assert_stdout(&["its `read: allow` overrides OpenCode's", ".env"]);
    assert_eq!(outcome.stdout.matches("overrides OpenCode's").count(), 1);

    sandbox.install_pack(&["--yes"]).assert_status(0);
    sandbox.write_pack(&[("agents/a.md", AGENT)]);
    sandbox
        .install_pack(&["--update"])
        .assert_status(0)
        .assert_stdout(&["agents/a.md"]);
}

#[test]
fn consent_for_mcp_server_names_its_variables() {
    let config = r#"{"mcp": {"m": {
        "type": "remote", "url": "https://m.invalid", "headers": {"A": "{env:CLOUD_KEY}"}
    }}}"#;
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[("opencode.json", config)]);

    sandbox
        .install_pack(&[])
        .assert_status(1)
        .assert_stdout(&["m.invalid, and is given your $CLOUD_KEY"]);
}

#[test]
fn mcp_server_of_pack_is_denied_to_team() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install"]);
    let config = r#"{"mcp": {"db": {"type": "local", "command": ["db"]}}}"#;
    let original_tree = sandbox
        .write_pack(&[("opencode.json", config)])
        .snapshot_files();

    sandbox.install_pack(&["--yes"]).assert_status(0);

    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["fixer"]["permission"]["db_*"],
        "deny"
    );
    sandbox.run_ok(&["resolve", "--check"]);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn pack_with_invalid_agent_is_rejected() {
    for (agent, expected_code) in [
        ("---\ntemperature: hot\n---\nHi", "host-rejects"),
        (
            "---\npermission:\n  *: deny\n---\nHi",
            "invalid-frontmatter",
        ),
        ("---\npermissions:\n  edit: never\n---\nHi", "host-rejects"),
    ] {
        assert_file_rejected("agents/bad.md", agent, expected_code);
    }
}

#[test]
fn pack_with_invalid_config_is_rejected() {
    assert_file_rejected("opencode.json", r#"{"agent": "#, "syntax-error");
    for config in [
        r#"{"command": {"c": {"description": "No template"}}}"#,
        r#"{"share": "yes"}"#,
        r#"{"provider": {"p": {"models": []}}}"#,
        r#"{"mcp": {"m": {"type": "stdio"}}}"#,
    ] {
        assert_file_rejected("opencode.json", config, "host-rejects");
    }
}

#[test]
fn pack_invalid_only_on_other_version_is_rejected() {
    for (host, agent, expected_error) in [
        (
            "v2",
            "---\npermission:\n  webfetch:\n    \"*\": deny\n---\nHi",
            "v1 does not start",
        ),
        (
            "v1",
            "---\npermissions:\n  - action: shell\n    effect: deny\n---\nHi",
            "has no `resource`",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write_pack(&[("agents/a.md", agent)]);

        sandbox
            .install_pack(&["--host", host])
            .assert_status(1)
            .assert_stderr(&[expected_error]);

        assert!(sandbox.list_installed_files().is_empty());
    }
}

#[test]
fn pack_with_oversized_file_is_rejected() {
    let text = " ".repeat((8 << 20) + 1);
    assert_file_rejected("skills/s/big", &text, "larger than 8 MiB");
}

#[test]
fn pack_with_reference_to_outside_is_rejected() {
    for config in [
        r#"{"agent": {"a": {"prompt": "{file:../secret}"}}}"#,
        r#"{"agent": {"a": {"prompt": "{file:~/.ssh/key}"}}}"#,
        r#"{"instructions": ["/outside/*"]}"#,
        r#"{"instructions": [".git/config"]}"#,
    ] {
        assert_file_rejected("opencode.json", config, "outside the pack");
    }
}

#[cfg(unix)]
#[test]
fn pack_with_symlink_to_outside_is_rejected() {
    use crate::support::packs::PACK_DIR;

    for (symlink_path, symlink_target) in [
        ("agents/b.md", "../../secret"),
        ("commands", "../other"),
        ("opencode.json", "../secret"),
    ] {
        let sandbox = Sandbox::with_files(&[
            ("home/packs/secret", "{}"),
            ("home/packs/other/c.md", COMMAND),
        ]);
        sandbox.write_pack(&[("agents/a.md", AGENT)]);
        sandbox.create_symlink(&format!("{PACK_DIR}/{symlink_path}"), symlink_target);

        assert_pack_rejected(&sandbox, "points outside the pack");
    }
}

#[test]
fn lock_file_with_path_outside_config_directory_is_rejected() {
    // The recorded hash matches the outside file, so only the path check protects it.
    let sandbox = Sandbox::with_files(&[("home/notes", AGENT)]);
    sandbox.write_pack(&[("agents/a.md", AGENT)]);
    sandbox.install_pack(&[]).assert_status(0);
    let lockfile = sandbox.read(&join_user_dir("omos.lock"));
    sandbox.write(
        &join_user_dir("omos.lock"),
        lockfile.replace("agents/a.md", "../../notes"),
    );

    sandbox
        .run(&["uninstall", "kit"])
        .assert_status(1)
        .assert_stderr(&["outside the config directory"]);

    assert!(sandbox.exists("home/notes"));
}

#[test]
fn placeholder_values_are_escaped_and_absent_from_lock_file() {
    let sandbox = Sandbox::new();
    let config = r#"{ // <NOT_THIS>
        "agent": {"j": {"description": "<NOTE>"}},
        "permission": {"edit": {"<WORK_DIR>/**": "ask"}}
    }"#;
    let command =
        "---\ndescription: <NOTE>\n---\n<NOTE> <LATER> !`ls <WORK_DIR>` !`ls \"<WORK_DIR>\"`";
    sandbox.write_pack(&[("opencode.json", config), ("commands/c.md", command)]);
    let original_tree = sandbox.snapshot_files();

    sandbox
        .install_pack(&["--yes"])
        .assert_status(1)
        .assert_stderr(&["--set NOTE=<VALUE> --set WORK_DIR=<VALUE>"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);

    let note = "a \"b\": {env:HOME} <WORK_DIR>\nagent: x";
    sandbox
        .install_pack(&[
            "--yes",
            "--link",
            "--set",
            &format!("NOTE={note}"),
            "--set",
            "WORK_DIR=/hush $(x)",
        ])
        .assert_status(0)
        .assert_stderr(&["still has `<LATER>`"]);
    let output = sandbox.read_json(USER_OUTPUT);
    assert_eq!(output["agent"]["j"]["description"], note);
    assert_eq!(output["permission"]["edit"]["/hush $(x)/**"], "ask");
    assert!(sandbox.read(USER_OUTPUT).contains("{env:HOME}"));
    assert!(!sandbox.read(&join_user_dir("omos.lock")).contains("hush"));
    assert_snapshot!(sandbox.read(&join_user_dir("commands/c.md")));

    sandbox
        .run_ok(&["install", "kit", "--update"])
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn placeholder_value_in_tracked_config_causes_warning() {
    let sandbox = Sandbox::with_files(&[(USER_OUTPUT, "{}")]);
    sandbox.write_pack(&[("opencode.json", r#"{"username": "<WHO>"}"#)]);

    let untracked_outcome = sandbox.install_pack(&["--set", "WHO=me", "--dry-run"]);
    untracked_outcome.assert_status(0);
    assert!(!untracked_outcome.stderr.contains("Git tracks"));

    sandbox.run_git(USER_DIR, &["init", "-q"]);
    sandbox.run_git(USER_DIR, &["add", "-A"]);
    sandbox
        .install_pack(&["--set", "WHO=me"])
        .assert_status(0)
        .assert_stderr(&["Git tracks", "your value for `WHO`"]);
    assert_eq!(sandbox.install_pack(&[]).assert_status(0).stderr, "");
}

#[test]
fn set_flag_without_name_is_rejected() {
    Sandbox::new()
        .install_pack(&["--set", "=me"])
        .assert_status(2)
        .assert_stderr(&["NAME=VALUE"]);
}

#[test]
fn markdown_agent_with_v2_rule_list_is_enforced_on_both_versions() {
    let agent = "---\ndescription: Looks\nmodel: p/m#high\npermissions:\n  - action: shell\n    \
                 resource: \"rm *\"\n    effect: deny\n---\nLook.\n";
    let expected_agent = "---\ndescription: \"Looks\"\nmodel: \"p/m\"\nvariant: \"high\"\n\
                          permission: { \"bash\": { \"rm *\": \"deny\" } }\n---\nLook.\n";
    for install_host in ["v1", "v2"] {
        let sandbox = Sandbox::new();
        let original_tree = sandbox
            .write_pack(&[("agents/a.md", agent)])
            .snapshot_files();

        let outcome = sandbox.install_pack(&["--link", "--host", install_host]);

        outcome.assert_status(0).assert_stdout(&["Installed kit"]);
        assert_eq!(outcome.stderr, "");
        assert_eq!(sandbox.read(&join_user_dir("agents/a.md")), expected_agent);
        for host in ["v1", "v2"] {
            let effect = sandbox.query_permission_effect(&["a", "bash", "rm x", "--host", host]);
            assert_eq!(effect, "deny");
        }
        sandbox.run_ok(&["uninstall", "kit"]);
        assert_eq!(sandbox.snapshot_files(), original_tree);
    }
}

#[test]
fn markdown_agent_with_rule_map_under_permissions_is_enforced() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, r#"{"permission": {"bash": "ask"}}"#)]);
    let agent = "---\npermissions:\n  edit: deny\n  bash: allow\n---\nLook.";
    sandbox.write_pack(&[("agents/a.md", agent)]);

    let outcome = sandbox.install_pack(&[]);
    outcome
        .assert_status(1)
        .assert_stdout(&["its `bash: allow` overrides your `bash: ask`"])
        .assert_stderr(&["omos installs it as `permission`"]);
    assert!(!outcome.stderr.contains("not enforced"));

    sandbox.install_pack(&["--yes"]).assert_status(0);
    let effect = sandbox.query_permission_effect(&["a", "edit", "x", "--host", "v1"]);
    assert_eq!(effect, "deny");
}

#[test]
fn config_in_v2_syntax_installs_on_both_versions() {
    let config = r#"{
        "permissions": [{"action": "shell", "resource": "*", "effect": "ask"}],
        "agents": {"a": {"system": "Hi", "model": {"providerID": "p", "model": "m"},
            "permissions": [{"action": "edit", "resource": "*", "effect": "deny"}]}},
        "commands": {"c": {"template": "Hi"}},
        "skills": ["./more"],
        "plugins": [{"package": "x", "options": {}}]
    }"#;
    for host in ["v1", "v2"] {
        let sandbox = Sandbox::new();
        sandbox.write_pack(&[("opencode.json", config)]);

        sandbox
            .install_pack(&["--yes", "--host", host])
            .assert_status(0);

        let output = sandbox.read_json(USER_OUTPUT);
        assert_eq!(output["permission"], json!({"bash": "ask"}));
        assert_eq!(
            output["agent"]["a"],
            json!({"prompt": "Hi", "model": "p/m", "permission": {"edit": "deny"}})
        );
    }
}
