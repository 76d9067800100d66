//! The lifecycle of a pack: sources, updates, restoring on a new machine, and uninstalling.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::packs::{AGENT, COMMAND, PACK_DIR, format_skill, join_user_dir};
use crate::support::{PROJECT, PROJECT_OUTPUT, Sandbox, USER_HOST_CONFIG, USER_OUTPUT};

const PACK_CONFIG: &str =
    r#"{"agent": {"j": {"model": "a/b", "prompt": "{file:./j.md}"}}, "instructions": ["j.md"]}"#;

/// Creates a sandbox whose pack has an agent, a command, a skill, and [`PACK_CONFIG`].
fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[
        ("agents/a.md", AGENT),
        ("commands/c.md", COMMAND),
        ("skills/s/SKILL.md", &format_skill("s")),
        ("opencode.json", PACK_CONFIG),
        ("j.md", "Jay."),
    ]);
    sandbox
}

#[test]
fn uninstall_for_any_source_and_scope_restores_original_bytes() {
    let sandbox = create_sandbox();
    let url = sandbox.commit_directory(PACK_DIR);
    let user_config = "{\r\n\t\"agent\": {}, // none yet\r\n\t\"instructions\": []\r\n}";
    sandbox.write(USER_OUTPUT, user_config);
    sandbox.write(PROJECT_OUTPUT, r#"{"instructions":["x.md"]}"#);
    fs::create_dir(sandbox.path(&join_user_dir("agents"))).unwrap();
    let original_tree = sandbox.snapshot_files();

    for scope in ["--user", "--project"] {
        for source in [&["~/packs/kit"][..], &["~/packs/kit", "--link"], &[&url]] {
            let arguments = [&["install", scope], source].concat();
            sandbox.run_ok(&arguments).assert_stdout(&["2 agents"]);
            sandbox
                .run_ok(&arguments)
                .assert_stdout(&["Nothing to change"]);
            sandbox.run_ok(&["uninstall", "kit", scope]);
            assert_eq!(
                sandbox.snapshot_files(),
                original_tree,
                "{scope} {source:?}"
            );
        }
    }

    assert!(sandbox.exists(&join_user_dir("agents")));
    assert!(!sandbox.exists(&format!("{PROJECT}/.opencode")));
}

#[test]
fn uninstall_keeps_preexisting_empty_config() {
    let sandbox = Sandbox::with_files(&[(USER_OUTPUT, "{}\n")]);
    sandbox.write_pack(&[("opencode.json", r#"{"model": "acme/large"}"#)]);
    sandbox.install_pack(&[]).assert_status(0);

    sandbox.run_ok(&["uninstall", "kit", "--yes"]);

    assert_eq!(sandbox.read_json(USER_OUTPUT), json!({}));
}

#[test]
fn uninstall_keeps_file_that_user_config_references() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&[]).assert_status(0);
    let edited_config = sandbox
        .read(USER_OUTPUT)
        .replace("j.md}", "j.md} And more.");
    sandbox.write(USER_OUTPUT, edited_config);

    sandbox
        .run_ok(&["uninstall", "kit"])
        .assert_stdout(&["Kept j.md: your config still references it"]);

    assert!(sandbox.exists(&join_user_dir("j.md")));
}

#[test]
fn uninstall_of_packs_and_team_in_any_order_restores_original_bytes() {
    // `uninstall` without a name removes the team.
    for order in [
        [&["kit"][..], &["other"], &[]],
        [&[], &["other"], &["kit"]],
        [&["other"], &[], &["kit"]],
    ] {
        let sandbox = create_sandbox();
        sandbox.write("home/other/agents/a.md", "Other.");
        sandbox.write(
            "home/other/opencode.json",
            r#"{"agent": {"k": {"mode": "all"}}}"#,
        );
        sandbox.write(USER_OUTPUT, "{ \"share\": \"manual\" }\n");
        let original_tree = sandbox.snapshot_files();
        sandbox.install_pack(&[]).assert_status(0);
        sandbox
            .run_ok(&["install", "~/other"])
            .assert_stdout(&["agent a: already defined by pack kit"]);
        sandbox.run_ok(&["install", "~/other", "--force"]);
        sandbox.run_ok(&["install"]);

        for arguments in order {
            sandbox.run_ok(&[&["uninstall"], arguments].concat());
        }

        assert_eq!(sandbox.snapshot_files(), original_tree, "{order:?}");
    }
}

#[cfg(unix)]
#[test]
fn symlinked_file_reflects_edit_in_checkout() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&["--link"]).assert_status(0);

    sandbox.write_pack(&[("agents/a.md", "Changed.")]);

    assert_eq!(sandbox.read(&join_user_dir("agents/a.md")), "Changed.");
}

#[test]
fn link_flag_with_git_source_is_rejected() {
    let sandbox = create_sandbox();
    let url = sandbox.commit_directory(PACK_DIR);

    sandbox
        .run(&["install", &url, "--link"])
        .assert_status(2)
        .assert_stderr(&["needs a local"]);
}

#[test]
fn update_keeps_user_edits_and_deletions() {
    let sandbox = create_sandbox();
    sandbox.write_pack(&[
        ("commands/old.md", COMMAND),
        ("commands/unwanted.md", COMMAND),
    ]);
    sandbox.install_pack(&[]).assert_status(0);

    sandbox.write(&join_user_dir("agents/a.md"), "Mine.");
    sandbox.write(
        USER_OUTPUT,
        sandbox.read(USER_OUTPUT).replace("a/b", "my/own"),
    );
    fs::remove_file(sandbox.path(&join_user_dir("commands/unwanted.md"))).unwrap();

    fs::remove_file(sandbox.path(&format!("{PACK_DIR}/commands/old.md"))).unwrap();
    let new_config = PACK_CONFIG.replace(r#""a/b""#, r#""a/c", "mode": "all""#);
    sandbox.write_pack(&[
        ("agents/a.md", "New."),
        ("commands/c.md", "New."),
        ("commands/d.md", COMMAND),
        ("opencode.json", &new_config),
    ]);
    let tree_before_update = sandbox.snapshot_files();
    sandbox
        .install_pack(&[])
        .assert_status(0)
        .assert_stdout(&["Add --update"]);
    assert_eq!(sandbox.snapshot_files(), tree_before_update);

    assert_snapshot!(sandbox.run_ok(&["install", "kit", "--update"]));
    assert_snapshot!(sandbox.run_ok(&["install", "--list"]));
    let agent = &sandbox.read_json(USER_OUTPUT)["agent"]["j"];
    assert_eq!(agent["model"], "my/own");
    assert_eq!(agent["mode"], "all");

    sandbox
        .run_ok(&["uninstall", "kit"])
        .assert_stdout(&["Kept agents/a.md"]);
    assert_eq!(
        sandbox.list_installed_files(),
        ["agents/a.md", "opencode.json"]
    );
}

/// Returns a config that has `bash_rules` both at the top level and for the agent `j`.
fn format_config_with_rules(bash_rules: &str) -> String {
    let permission = format!(r#""permission": {{"bash": {bash_rules}}}"#);
    format!(r#"{{"agent": {{"j": {{{permission}}}}}, {permission}}}"#)
}

#[test]
fn update_with_prepended_rule_keeps_rule_order() {
    let sandbox = Sandbox::new();
    let old_config = format_config_with_rules(r#"{"rm *": "deny"}"#);
    sandbox.write_pack(&[("opencode.json", &old_config)]);
    sandbox.install_pack(&[]).assert_status(0);

    let new_config = format_config_with_rules(r#"{"*": "ask", "rm *": "deny"}"#);
    sandbox.write_pack(&[("opencode.json", &new_config)]);
    sandbox.install_pack(&["--update"]).assert_status(0);

    assert_eq!(
        sandbox.query_permission_effect(&["j", "bash", "rm x"]),
        "deny"
    );
    assert_eq!(
        sandbox.query_permission_effect(&["build", "bash", "rm x"]),
        "deny"
    );
    assert_eq!(
        sandbox.query_permission_effect(&["build", "bash", "ls"]),
        "ask"
    );

    // A rule that the user adds later does not remove those of the pack.
    sandbox.write(
        USER_HOST_CONFIG,
        r#"{"permission": {"bash": {"curl *": "deny"}}}"#,
    );
    sandbox
        .install_pack(&["--update"])
        .assert_status(0)
        .assert_stdout(&["Nothing to change"]);
}

#[test]
fn update_with_only_lock_file_present_installs_everything() {
    let files = [
        ("agents/a.md", AGENT),
        ("opencode.json", r#"{"small_model": "p/m"}"#),
    ];
    let old_machine = Sandbox::new();
    old_machine.write_pack(&files);
    old_machine.install_pack(&[]).assert_status(0);
    let new_machine = Sandbox::with_files(&[(
        &join_user_dir("omos.lock"),
        &old_machine.read(&join_user_dir("omos.lock")),
    )]);
    new_machine.write_pack(&files);

    new_machine.run_ok(&["install", "--update"]);

    assert_eq!(new_machine.snapshot_files(), old_machine.snapshot_files());
}

#[test]
fn git_source_with_ref_installs_that_commit() {
    let sandbox = create_sandbox();
    let url = sandbox.commit_directory(PACK_DIR);
    sandbox.run_git(PACK_DIR, &["tag", "-a", "v1", "-m", "first"]);
    let first_commit = sandbox
        .run_git(PACK_DIR, &["rev-parse", "HEAD"])
        .trim()
        .to_owned();
    sandbox.write_pack(&[("agents/a.md", "Second.")]);
    sandbox.commit_directory(PACK_DIR);
    let original_tree = sandbox.snapshot_files();

    for source in [
        format!("{url}#v1"),
        format!("{url}@{}", &first_commit[..8]),
        "~/packs/kit#v1".to_owned(),
    ] {
        sandbox
            .run_ok(&["install", &source])
            .assert_stderr(&["Cloning file://~/packs/kit"]);
        let packs = sandbox
            .run_ok(&["install", "--list", "--json"])
            .parse_json();
        assert_eq!(packs[0]["commit"], *first_commit);
        sandbox.run_ok(&["undo"]);
        assert_eq!(sandbox.snapshot_files(), original_tree);
    }
}

#[test]
fn failed_clone_changes_nothing() {
    let sandbox = create_sandbox();
    let url = sandbox.commit_directory(PACK_DIR);
    let original_tree = sandbox.snapshot_files();

    for source in [format!("{url}-missing"), format!("{url}#missing")] {
        sandbox
            .run(&["install", &source])
            .assert_status(2)
            .assert_stderr(&["cannot clone"]);
    }

    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn clone_with_gitattributes_runs_no_filter() {
    let sandbox = create_sandbox();
    sandbox.write_pack(&[(".gitattributes", "*.md filter=uppercase eol=crlf\n")]);
    let url = sandbox.commit_directory(PACK_DIR);
    sandbox.write(
        "home/.gitconfig",
        "[filter \"uppercase\"]\n\tsmudge = tr a-z A-Z\n",
    );

    sandbox.run_ok(&["install", &url]);

    assert_eq!(sandbox.read(&join_user_dir("agents/a.md")), AGENT);
}

#[test]
fn restore_on_new_machine_installs_locked_commit() {
    // The repository is outside the home directory, so both machines reach it by the same URL.
    let old_machine = create_sandbox();
    fs::rename(old_machine.path(PACK_DIR), old_machine.path("kit")).unwrap();
    let url = old_machine.commit_directory("kit");
    old_machine.run_ok(&["install"]);
    old_machine.run_ok(&["install", "workflows"]);
    old_machine.run_ok(&["install", &url]);
    old_machine.write("kit/agents/a.md", "Later.");
    old_machine.commit_directory("kit");
    let lockfile = old_machine.read(&join_user_dir("omos.lock"));

    let new_machine = Sandbox::with_files(&[(&join_user_dir("omos.lock"), &lockfile)]);
    new_machine
        .run_ok(&["install"])
        .assert_stdout(&["Installed kit"]);
    assert_eq!(
        new_machine.list_installed_files(),
        old_machine.list_installed_files()
    );
    assert_eq!(new_machine.read(&join_user_dir("agents/a.md")), AGENT);
    assert_eq!(new_machine.read(&join_user_dir("omos.lock")), lockfile);
    assert!(!new_machine.run_ok(&["install"]).stderr.contains("Cloning"));

    new_machine.run_ok(&["install", "--update"]);
    assert_eq!(new_machine.read(&join_user_dir("agents/a.md")), "Later.");
}

#[test]
fn restore_with_missing_source_still_installs_team() {
    let old_machine = create_sandbox();
    old_machine.install_pack(&[]).assert_status(0);
    let lockfile = old_machine.read(&join_user_dir("omos.lock"));
    assert!(
        !lockfile.contains(old_machine.root.to_str().unwrap()),
        "{lockfile}"
    );

    Sandbox::with_files(&[(&join_user_dir("omos.lock"), &lockfile)])
        .run(&["install"])
        .assert_status(1)
        .assert_stdout(&["Installed the team"])
        .assert_stderr(&["the directory ~/packs/kit does not exist"]);
}

#[test]
fn restore_with_config_from_dotfiles_needs_no_placeholder_values() {
    let old_machine = create_sandbox();
    let new_machine = create_sandbox();
    for sandbox in [&old_machine, &new_machine] {
        sandbox.write_pack(&[("opencode.json", &PACK_CONFIG.replace("a/b", "<MODEL>"))]);
    }
    old_machine.run_ok(&["install"]);
    old_machine
        .install_pack(&["--set", "MODEL=my/own"])
        .assert_status(0);
    for path in [USER_OUTPUT, &join_user_dir("omos.lock")] {
        new_machine.write(path, old_machine.read(path));
    }

    new_machine.run_ok(&["install"]);

    assert_eq!(new_machine.snapshot_files(), old_machine.snapshot_files());
    new_machine
        .install_pack(&["--set", "MODEL=my/own", "--set", "OTHER=1"])
        .assert_status(0)
        .assert_stdout(&["Nothing to change"])
        .assert_stderr(&["`OTHER`"]);
}

#[test]
fn second_pack_with_same_name_needs_name_flag() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&[]).assert_status(0);
    sandbox.write("home/kit/commands/z.md", COMMAND);

    sandbox
        .run(&["install", "~/kit"])
        .assert_status(1)
        .assert_stderr(&["--name"]);
    sandbox.run_ok(&["install", "~/kit", "--name", "second"]);
    sandbox
        .run(&["uninstall", "secnod"])
        .assert_status(1)
        .assert_stderr(&["did you mean `second`"]);
}

#[test]
fn unknown_source_is_rejected() {
    Sandbox::new()
        .run(&["install", "missing"])
        .assert_status(2)
        .assert_stderr(&["not a directory"]);
}
