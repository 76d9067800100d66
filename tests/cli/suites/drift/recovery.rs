//! Lock files that are lost, moved or conflicted, and built-in files that are missing or stale.

use super::{
    CHECK, STATE_DIRECTORY, USER_LOCKFILE, WRITE, assert_drift, assert_no_drift, commit_all,
    create_installed_sandbox, edit_json, get_user_path, read_agent, remove_path, replace_text,
};
use crate::support::{Sandbox, USER_CONFIG, USER_DIR, USER_OUTPUT};

const BUILT_IN_COMMAND: &str = "home/.config/opencode/commands/deepwork.md";

#[cfg(unix)]
#[test]
fn output_moved_behind_symlink_takes_lockfile_along() {
    let sandbox = create_installed_sandbox(&[]);
    sandbox.run_ok(&["install", "workflows", "--yes"]);
    sandbox.write("dotfiles/opencode.json", sandbox.read(USER_OUTPUT));
    remove_path(&sandbox, USER_OUTPUT);
    remove_path(&sandbox, STATE_DIRECTORY);
    sandbox.create_symlink(USER_OUTPUT, sandbox.path("dotfiles/opencode.json"));
    replace_text(&sandbox, USER_CONFIG, "a/x", "a/new");

    sandbox.run_ok(WRITE);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "a/new");
    assert!(sandbox.exists("dotfiles/omos.lock"));
    assert!(!sandbox.exists(USER_LOCKFILE));
    sandbox.run_ok(&["uninstall", "workflows", "--yes"]);
    assert!(!sandbox.exists(&get_user_path("agents/critic.md")));
}

#[test]
fn lost_lockfile_is_restored_with_its_packs() {
    let sandbox = create_installed_sandbox(&[("kit/commands/ship.md", "Ship it.")]);
    let pack_path = sandbox.path("kit");
    sandbox.run_ok(&["install", pack_path.to_str().unwrap(), "--yes"]);
    let expected = sandbox.read(USER_LOCKFILE);
    remove_path(&sandbox, USER_LOCKFILE);
    sandbox.run_ok(WRITE);
    assert_eq!(sandbox.read(USER_LOCKFILE), expected);

    remove_path(&sandbox, USER_LOCKFILE);
    replace_text(&sandbox, USER_CONFIG, "a/x", "a/new");
    sandbox.run_ok(&["uninstall", "kit", "--yes"]);
    assert!(!sandbox.exists(&get_user_path("commands/ship.md")));
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "a/new");
}

#[test]
fn lost_lockfile_and_state_report_unprovable_value() {
    let sandbox = create_installed_sandbox(&[]);
    remove_path(&sandbox, USER_LOCKFILE);
    remove_path(&sandbox, STATE_DIRECTORY);
    replace_text(&sandbox, USER_CONFIG, "a/x", "a/new");

    sandbox
        .run_ok(WRITE)
        .assert_stderr(&["modified-output", "agent.oracle.model"]);
    assert_drift(&sandbox, "modified-output");
    sandbox.run_ok(&["resolve", "--write", "--force"]);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "a/new");
}

#[test]
fn lost_lockfile_and_state_keep_built_in_files_managed() {
    for runs_write_first in [true, false] {
        let sandbox = create_installed_sandbox(&[]);
        remove_path(&sandbox, USER_LOCKFILE);
        remove_path(&sandbox, STATE_DIRECTORY);
        if runs_write_first {
            sandbox.run_ok(WRITE);
        }
        sandbox.run_ok(&["uninstall", "--yes"]);
        for path in [
            USER_OUTPUT,
            BUILT_IN_COMMAND,
            &get_user_path("plugins/omos.js"),
        ] {
            assert!(!sandbox.exists(path), "{path}");
        }
    }
}

#[test]
fn last_known_lockfile_is_ignored_for_hand_written_output() {
    let sandbox = create_installed_sandbox(&[]);
    remove_path(&sandbox, USER_LOCKFILE);
    let output = r#"{"agent": {"oracle": {"mode": "subagent", "model": "mine/x"}}}"#;
    sandbox.write(USER_OUTPUT, output).run_ok(WRITE);
    sandbox.run_ok(CHECK);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "mine/x");
}

/// Returns a sandbox in the middle of a merge in which each branch has set the oracle's model, and
/// has set `username` in the output to its item of `usernames`. The config's conflict is resolved.
fn create_conflicted_sandbox(usernames: [&str; 2]) -> Sandbox {
    let sandbox = create_installed_sandbox(&[]);
    commit_all(&sandbox, USER_DIR);
    let base = sandbox.run_git(USER_DIR, &["rev-parse", "HEAD"]);
    for (branch, username) in ["theirs", "ours"].into_iter().zip(usernames) {
        sandbox.run_git(USER_DIR, &["checkout", "-b", branch, base.trim()]);
        let model = format!("{branch}/x");
        sandbox.run_ok(&["config", "set", "presets.a.oracle.model", &model]);
        edit_json(&sandbox, USER_OUTPUT, |root| {
            root["username"] = username.into()
        });
        commit_all(&sandbox, USER_DIR);
    }
    let mut merge = sandbox.build_command("git");
    merge.current_dir(sandbox.path(USER_DIR));
    merge.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    assert!(
        !merge
            .args(["merge", "theirs"])
            .output()
            .unwrap()
            .status
            .success()
    );
    sandbox.run_git(
        USER_DIR,
        &["checkout", "--theirs", "oh-my-opencode-slim.jsonc"],
    );
    sandbox
}

#[test]
fn merge_conflict_in_generated_fields_is_named_and_resolved() {
    let sandbox = create_conflicted_sandbox(["me", "me"]);
    sandbox.run(CHECK).assert_status(1);
    let outcome = sandbox.run(&["doctor"]);
    outcome.assert_status(1).assert_stdout(&[
        "the file has Git conflict markers",
        "omos.lock has Git conflict markers",
    ]);
    assert!(!outcome.stdout.contains("no team yet"), "{outcome}");

    sandbox.run_ok(WRITE);
    assert_eq!(read_agent(&sandbox, "oracle")["model"], "theirs/x");
    assert_eq!(sandbox.read_json(USER_OUTPUT)["username"], "me");
    assert!(sandbox.read_json(USER_LOCKFILE)["packs"]["built-in"].is_object());
    assert_no_drift(&sandbox);
}

#[test]
fn merge_conflict_in_user_fields_is_left_to_user() {
    let sandbox = create_conflicted_sandbox(["you", "me"]);
    let old_tree = sandbox.snapshot_files();
    sandbox
        .run(&["resolve", "--write", "--force"])
        .assert_status(1)
        .assert_stderr(&["Git conflict markers"]);
    assert_eq!(sandbox.snapshot_files(), old_tree);
}

#[test]
fn merge_conflict_only_in_lockfile_fails_check() {
    let sandbox = create_conflicted_sandbox(["me", "me"]);
    sandbox.run_git(USER_DIR, &["checkout", "--theirs", "opencode.json"]);
    assert_drift(&sandbox, "broken-ledger");
    sandbox.run_ok(WRITE);
    assert_no_drift(&sandbox);
}

#[test]
fn built_in_command_disabled_manually_is_stale() {
    let sandbox = create_installed_sandbox(&[]);
    edit_json(&sandbox, USER_CONFIG, |root| {
        root["disabled_commands"] = ["deepwork"].as_slice().into();
    });
    assert_drift(&sandbox, "stale-output");
    sandbox.run_ok(&["doctor", "--fix"]);
    assert!(!sandbox.exists(BUILT_IN_COMMAND));
    assert_no_drift(&sandbox);
}

#[test]
fn dotfiles_without_built_in_files_are_reported_and_completed() {
    let original = create_installed_sandbox(&[]);
    let sandbox = Sandbox::new();
    for path in [USER_CONFIG, USER_OUTPUT, USER_LOCKFILE] {
        sandbox.write(path, original.read(path));
    }
    assert_drift(&sandbox, "commands/deepwork.md");
    assert_drift(&sandbox, "missing-bridge");

    sandbox.run_ok(&["resolve", "--write", "--user"]);
    assert_eq!(sandbox.snapshot_files(), original.snapshot_files());
    assert_no_drift(&sandbox);
}
