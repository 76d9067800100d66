//! Nothing is generated from a broken source, and nothing stays stale without a message.

use std::fs;

use crate::support::packs::join_user_dir;
use crate::support::{
    PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, TWO_PRESETS, USER_CONFIG, USER_OUTPUT,
    USER_SETTINGS,
};

const RESOLVE_WRITE: &[&str] = &["resolve", "--write"];
const SHELL_DENY: &str = r#"{"agents": {"fixer": {"permission": {"bash": "deny"}}}}"#;

/// Returns a sandbox in which the user and the project have an output.
fn create_written_project() -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS), (PROJECT_CONFIG, SHELL_DENY)]);
    sandbox.run_ok(RESOLVE_WRITE);
    sandbox
}

#[cfg(unix)]
#[test]
fn dangling_directory_blocks_writes_and_answers() {
    for directory in [
        format!("{PROJECT}/.opencode"),
        format!("{PROJECT}/.opencode/oh-my-opencode-slim"),
        join_user_dir("oh-my-opencode-slim"),
        join_user_dir("oh-my-opencode-slim/best"),
        "home/.config".to_owned(),
    ] {
        let sandbox = create_written_project();
        let output = sandbox.read(PROJECT_OUTPUT);
        fs::create_dir_all(sandbox.path(&directory)).unwrap();
        fs::remove_dir_all(sandbox.path(&directory)).unwrap();
        sandbox.create_symlink(&directory, sandbox.path("missing"));

        for arguments in [RESOLVE_WRITE, &["doctor"], &["can", "fixer", "bash", "ls"]] {
            let outcome = sandbox.run(arguments);
            assert_ne!(outcome.status, 0, "{directory}\n{outcome}");
        }
        assert_eq!(sandbox.read(PROJECT_OUTPUT), output, "{directory}");
    }
}

#[cfg(unix)]
#[test]
fn dangling_directory_of_other_project_keeps_its_output() {
    let mut sandbox = create_written_project();
    let output = sandbox.read(PROJECT_OUTPUT);
    let directory = format!("{PROJECT}/.opencode");
    fs::remove_dir_all(sandbox.path(&directory)).unwrap();
    sandbox.create_symlink(&directory, "missing");

    sandbox
        .set_cwd("home")
        .run_ok(&["preset", "apply", "cheap"])
        .assert_stderr(&["unreadable-file", "is left as it was"]);

    assert_eq!(sandbox.read(PROJECT_OUTPUT), output);
}

#[test]
fn empty_settings_file_blocks_writes() {
    let sandbox = create_written_project();
    sandbox.run_ok(&["profile", "apply", "deny"]);
    let output = sandbox.read(USER_OUTPUT);
    sandbox.write(USER_SETTINGS, "");

    sandbox
        .run(RESOLVE_WRITE)
        .assert_status(1)
        .assert_stderr(&["the file is empty"]);

    sandbox
        .run(&["can", "oracle", "bash", "ls"])
        .assert_status(1);
    assert_eq!(sandbox.read(USER_OUTPUT), output);
}

#[test]
fn moved_project_is_named_once() {
    let mut sandbox = create_written_project();
    fs::rename(sandbox.path(PROJECT), sandbox.path("home/moved")).unwrap();
    sandbox.set_cwd("home");

    sandbox
        .run_ok(&["preset", "apply", "cheap"])
        .assert_stderr(&["code/repo no longer exists"]);

    assert_eq!(sandbox.run_ok(&["preset", "apply", "best"]).stderr, "");
}

#[test]
fn deleted_state_directory_is_named_by_uninstall() {
    let sandbox = create_written_project();
    fs::remove_dir_all(sandbox.path("home/.local/state")).unwrap();

    sandbox
        .run_ok(&["uninstall"])
        .assert_stderr(&["state directory is new"]);

    assert!(!sandbox.exists(PROJECT_OUTPUT));
}

#[test]
fn output_above_size_limit_is_not_written() {
    let prompt = "some prompt text here.\n".repeat(200_000);
    let sandbox = Sandbox::with_files(&[
        (&join_user_dir("oh-my-opencode-slim/oracle.md"), &prompt),
        (&join_user_dir("oh-my-opencode-slim/fixer.md"), &prompt),
    ]);

    sandbox
        .run(&["install"])
        .assert_status(1)
        .assert_stderr(&["would be larger than 8 MiB"]);

    assert!(!sandbox.exists(USER_OUTPUT));
}

#[cfg(unix)]
#[test]
fn hard_linked_config_is_named() {
    let sandbox = create_written_project();
    fs::hard_link(sandbox.path(USER_CONFIG), sandbox.path("home/copy.jsonc")).unwrap();

    sandbox
        .run_ok(&["preset", "apply", "cheap"])
        .assert_stderr(&["oh-my-opencode-slim.jsonc has other hard links"]);
}
