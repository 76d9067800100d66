//! Removing and updating a pack's items one at a time, and the files that `--force` displaces.

use std::fs;

use serde_json::json;

use crate::support::packs::{AGENT, COMMAND, format_skill, join_user_dir};
use crate::support::{PROJECT, Sandbox, USER_OUTPUT};

const USER_TEXT: &str = "The user's text.";

#[test]
fn uninstall_with_only_removes_items_until_they_are_selected_again() {
    let sandbox = Sandbox::with_files(&[(&join_user_dir("agents/a.md"), USER_TEXT)]);
    let config = r#"{"command": {"x": {"template": "X."}, "y": {"template": "Y."}}}"#;
    sandbox.write_pack(&[
        ("agents/a.md", AGENT),
        ("agents/b.md", AGENT),
        ("skills/s/SKILL.md", &format_skill("s")),
        ("skills/s/notes/n.md", ""),
        ("skills/s2/SKILL.md", &format_skill("s2")),
        ("opencode.json", config),
    ]);
    let original_files = sandbox.snapshot_files();
    sandbox.install_pack(&["--force"]).assert_status(0);

    sandbox
        .run_ok(&["uninstall", "kit", "--only", "agents/a,skills/s,commands/x"])
        .assert_stdout(&["Removed agents/a, skills/s, commands/x of kit"]);
    sandbox
        .run_ok(&["install", "--update"])
        .assert_stdout(&["Nothing to change"]);

    assert_eq!(
        sandbox.list_installed_files(),
        [
            "agents/a.md",
            "agents/b.md",
            "opencode.json",
            "skills/s2/SKILL.md"
        ]
    );
    assert_eq!(sandbox.read(&join_user_dir("agents/a.md")), USER_TEXT);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["command"],
        json!({"y": {"template": "Y."}})
    );
    sandbox
        .run(&["uninstall", "kit", "--only", "agents/c"])
        .assert_status(1)
        .assert_stderr(&["kit has not installed `agents/c`"]);

    sandbox.run_ok(&["install", "kit", "--only", "skills/s"]);
    assert!(sandbox.exists(&join_user_dir("skills/s/notes/n.md")));
    assert!(sandbox.read_json(USER_OUTPUT)["command"]["x"].is_null());
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_files);
}

#[test]
fn update_lists_only_new_skips() {
    let sandbox = Sandbox::with_files(&[
        (&join_user_dir("commands/old.md"), USER_TEXT),
        (&join_user_dir("commands/new.md"), USER_TEXT),
    ]);
    sandbox.write_pack(&[("agents/a.md", AGENT), ("commands/old.md", COMMAND)]);
    sandbox
        .install_pack(&[])
        .assert_stdout(&["Skipped command old"]);
    sandbox.write_pack(&[("commands/new.md", COMMAND)]);

    let outcome = sandbox.install_pack(&["--update"]);

    outcome.assert_stdout(&["Skipped command new", "Skipped as before: 1 item"]);
    assert!(!outcome.stdout.contains("command old"), "{outcome}");
}

#[test]
fn update_names_pack_that_displaced_file() {
    for other_path in ["agent/a.md", "agents/a.md"] {
        let sandbox = Sandbox::with_files(&[
            (&join_user_dir("agents/a.md"), USER_TEXT),
            (&format!("home/packs/other/{other_path}"), "Other."),
        ]);
        sandbox.write_pack(&[("agents/a.md", AGENT), ("agents/b.md", AGENT)]);
        let original_files = sandbox.snapshot_files();
        sandbox.install_pack(&["--force"]).assert_status(0);
        sandbox.run_ok(&["install", "~/packs/other", "--force"]);

        sandbox
            .install_pack(&["--update"])
            .assert_stdout(&["Skipped agent a: replaced by pack other"]);

        for name in ["kit", "other"] {
            assert_eq!(sandbox.run_ok(&["uninstall", name]).stderr, "");
        }
        assert_eq!(sandbox.snapshot_files(), original_files);
    }
}

/// Returns a sandbox in whose project the test pack has displaced `agents/a.md`.
fn create_displaced_project() -> Sandbox {
    let sandbox = Sandbox::with_files(&[(&format!("{PROJECT}/.opencode/agents/a.md"), USER_TEXT)]);
    sandbox.write_pack(&[("agents/a.md", AGENT)]);
    sandbox
        .install_pack(&["--project", "--force"])
        .assert_status(0);
    sandbox
}

#[test]
fn uninstall_in_moved_project_restores_displaced_file() {
    let mut sandbox = create_displaced_project();
    fs::rename(sandbox.path(PROJECT), sandbox.path("home/code/moved")).unwrap();

    sandbox
        .set_cwd("home/code/moved")
        .run_ok(&["uninstall", "kit", "--project"]);

    assert_eq!(
        sandbox.read("home/code/moved/.opencode/agents/a.md"),
        USER_TEXT
    );
}

#[test]
fn uninstall_without_backup_reports_lost_file() {
    let sandbox = create_displaced_project();
    fs::remove_dir_all(sandbox.path("home/.local/state")).unwrap();

    sandbox
        .run_ok(&["uninstall", "kit", "--project"])
        .assert_stderr(&["cannot restore your agents/a.md"]);
}
