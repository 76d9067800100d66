//! No secret enters a file that Git would stage, and no file is lost to Git.

use serde_json::json;

use super::{
    CHECK, CONFIG, MADE_UP_KEY, WRITE, assert_drift, commit_all, create_installed_sandbox,
    edit_json, find_stageable_secrets, get_user_path, remove_path,
};
use crate::support::{
    PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, USER_CONFIG, USER_DIR, USER_OUTPUT,
};

const INNER_OUTPUT: &str = "home/code/repo/.opencode/opencode.json";
const SELECT_SECRET_PRESET: &str = r#"{"preset": "b"}"#;
const INSTALL_PACK: &[&str] = &["install", "../kit", "--project", "--yes"];

/// Returns an installed sandbox whose preset `b` has a secret, with a pack next to the project.
fn create_sandbox_with_secret() -> Sandbox {
    let config = CONFIG.replace(
        r#""b/x""#,
        &format!(r#""b/x","options":{{"apiKey":"{MADE_UP_KEY}"}}"#),
    );
    let pack = json!({"mcp": {"z": {"type": "remote", "url": "https://example.com/mcp"}}});
    create_installed_sandbox(&[
        (USER_CONFIG, &config),
        ("home/code/kit/opencode.json", &pack.to_string()),
    ])
}

/// Returns a sandbox with a repository whose personal output, which has a secret, is written.
fn create_personal_output() -> Sandbox {
    let sandbox = create_sandbox_with_secret();
    sandbox.write(PROJECT_CONFIG, SELECT_SECRET_PRESET);
    commit_all(&sandbox, PROJECT);
    sandbox.run_ok(WRITE);
    assert!(sandbox.read(PROJECT_OUTPUT).contains(MADE_UP_KEY));
    sandbox
}

#[track_caller]
fn assert_secret_only_in_inner_output(sandbox: &Sandbox) {
    assert!(sandbox.read(INNER_OUTPUT).contains(MADE_UP_KEY));
    assert_eq!(find_stageable_secrets(sandbox, PROJECT), [""; 0]);
    sandbox.run_ok(CHECK);
}

fn get_git_status(sandbox: &Sandbox) -> String {
    sandbox.run_git(PROJECT, &["status", "--porcelain"])
}

#[test]
fn personal_output_avoids_file_that_git_would_stage() {
    for (path, content) in [
        (PROJECT_OUTPUT, "{}"),
        ("home/code/repo/.gitignore", "!/opencode.json\n"),
    ] {
        let sandbox = create_sandbox_with_secret();
        sandbox.write(path, content).run_git(PROJECT, &["init"]);
        sandbox.run_ok(&["preset", "apply", "b", "--project"]);
        assert_secret_only_in_inner_output(&sandbox);
        assert_eq!(sandbox.read(path), content);
    }
}

#[test]
fn personal_output_and_project_pack_are_separate_in_either_order() {
    let select_preset: &[&str] = &["preset", "apply", "b", "--project"];
    for commands in [[INSTALL_PACK, select_preset], [select_preset, INSTALL_PACK]] {
        let sandbox = create_sandbox_with_secret();
        sandbox.run_git(PROJECT, &["init"]);
        for arguments in commands {
            sandbox.run_ok(arguments);
        }
        assert_secret_only_in_inner_output(&sandbox);
        let status = get_git_status(&sandbox);
        assert!(
            status.contains("?? omos.lock\n?? opencode.json"),
            "{status}"
        );
    }
}

#[test]
fn personal_output_before_git_init_is_reported_and_excluded() {
    for has_own_file in [false, true] {
        let sandbox = create_sandbox_with_secret();
        if has_own_file {
            sandbox.write(PROJECT_OUTPUT, r#"{"username": "team"}"#);
        }
        sandbox.write(PROJECT_CONFIG, SELECT_SECRET_PRESET);
        sandbox.run_ok(WRITE);
        sandbox.run_git(PROJECT, &["init"]);
        assert_drift(&sandbox, "stale-output");

        sandbox.run_ok(WRITE).assert_stderr(&["is personal"]);
        assert_eq!(find_stageable_secrets(&sandbox, PROJECT), [""; 0]);
        assert_eq!(
            get_git_status(&sandbox).contains("opencode.json"),
            has_own_file
        );
        sandbox.run_ok(CHECK);
    }
}

#[test]
fn secret_of_ignored_config_is_not_copied_to_output_or_backup() {
    let sandbox = create_sandbox_with_secret();
    sandbox.write(&get_user_path(".gitignore"), "oh-my-opencode-slim.jsonc\n");
    commit_all(&sandbox, USER_DIR);
    sandbox.run_ok(&["config", "set", "agents.oracle.temperature", "0.1"]);
    assert!(
        sandbox
            .read(&format!("{USER_CONFIG}.bak"))
            .contains(MADE_UP_KEY)
    );

    let outcome = sandbox.run(&["preset", "apply", "b"]);
    outcome
        .assert_status(1)
        .assert_stderr(&["this secret would be copied", "{env:NAME}"]);
    assert!(!outcome.stderr.contains(MADE_UP_KEY), "{outcome}");
    assert_eq!(find_stageable_secrets(&sandbox, USER_DIR), [""; 0]);
}

#[test]
fn secret_of_committed_config_is_copied_to_output() {
    let sandbox = create_sandbox_with_secret();
    commit_all(&sandbox, USER_DIR);
    sandbox.run_ok(&["preset", "apply", "b"]);
    assert!(sandbox.read(USER_OUTPUT).contains(MADE_UP_KEY));
}

#[cfg(unix)]
#[test]
fn secret_from_outside_is_not_copied_through_symlink() {
    let sandbox = create_sandbox_with_secret();
    sandbox.write("dotfiles/opencode.json", sandbox.read(USER_OUTPUT));
    remove_path(&sandbox, USER_OUTPUT);
    sandbox.create_symlink(USER_OUTPUT, sandbox.path("dotfiles/opencode.json"));
    sandbox.run_git("dotfiles", &["init"]);
    sandbox.run(&["preset", "apply", "b"]).assert_status(1);
    assert_eq!(find_stageable_secrets(&sandbox, "dotfiles"), [""; 0]);
}

#[test]
fn backup_that_git_cannot_ignore_is_not_written() {
    let sandbox = create_sandbox_with_secret();
    sandbox.write(
        &get_user_path(".gitignore"),
        "!*\noh-my-opencode-slim.jsonc\n",
    );
    sandbox.run_git(USER_DIR, &["init"]);
    sandbox.run_ok(&["config", "set", "agents.oracle.temperature", "0.1"]);
    assert!(!sandbox.exists(&format!("{USER_CONFIG}.bak")));
    sandbox.run_ok(&["undo"]);
    assert!(!sandbox.read(USER_CONFIG).contains("temperature"));
}

#[test]
fn exclusion_stays_while_other_worktree_needs_it() {
    let sandbox = create_personal_output();
    sandbox.run_git(PROJECT, &["worktree", "add", "../other"]);
    sandbox.run_ok(&["-C", "../other", "resolve", "--write"]);
    sandbox.run_ok(&["-C", "../other", "uninstall", "--project", "--yes"]);
    assert_eq!(get_git_status(&sandbox), "");

    remove_path(&sandbox, "home/code/repo/.git/info/exclude");
    assert_drift(&sandbox, "stale-output");
    sandbox.run_ok(WRITE);
    assert_eq!(get_git_status(&sandbox), "");
}

#[test]
fn tracked_personal_output_is_never_changed_or_deleted() {
    let sandbox = create_personal_output();
    sandbox.run_git(PROJECT, &["add", "--force", "opencode.json", "omos.lock"]);
    commit_all(&sandbox, PROJECT);
    sandbox
        .run(&["doctor", "--strict"])
        .assert_stdout(&["tracked-output"]);

    for config in [r#"{"agents": {"oracle": {"model": "p/x"}}}"#, "{}"] {
        sandbox.write(PROJECT_CONFIG, config);
        sandbox
            .run(WRITE)
            .assert_status(1)
            .assert_stderr(&["tracked-output"]);
    }
    sandbox
        .run_ok(&["-C", "..", "uninstall", "--yes"])
        .assert_stderr(&["is not removed: Git tracks it"]);
    assert_eq!(
        get_git_status(&sandbox),
        " M .opencode/oh-my-opencode-slim.jsonc\n"
    );
}

#[test]
fn hand_written_key_in_excluded_output_is_reported() {
    let sandbox = create_personal_output();
    edit_json(&sandbox, PROJECT_OUTPUT, |root| {
        root["model"] = "mine/x".into()
    });
    sandbox
        .run(&["doctor"])
        .assert_stdout(&["excluded-edit", "opencode.jsonc"]);
    sandbox.run_ok(WRITE).assert_stderr(&["excluded-edit"]);
}

#[test]
fn missing_git_is_named_in_error() {
    let mut sandbox = create_installed_sandbox(&[]);
    sandbox.write(PROJECT_CONFIG, SELECT_SECRET_PRESET);
    commit_all(&sandbox, PROJECT);
    let outcome = sandbox.set_var("PATH", "$ROOT/missing").run(WRITE);
    outcome.assert_status(1).assert_stderr(&["cannot run git"]);
    assert!(!outcome.stderr.contains("Git tracks"), "{outcome}");
    assert!(!sandbox.exists(PROJECT_OUTPUT));
}

#[test]
fn personal_output_avoids_file_tracked_by_bare_repository() {
    let sandbox = create_sandbox_with_secret();
    sandbox.write(PROJECT_CONFIG, SELECT_SECRET_PRESET);
    sandbox.write(PROJECT_OUTPUT, "{}");
    sandbox.run_git("home", &["init", "--bare", ".dotfiles"]);
    let run_git = |arguments: &[&str]| {
        sandbox.run_git(
            "home",
            &[&["--git-dir=.dotfiles", "--work-tree=."], arguments].concat(),
        )
    };
    run_git(&["add", "code/repo"]);
    run_git(&["commit", "--message=commit"]);

    sandbox.run_ok(WRITE);
    assert!(sandbox.read(INNER_OUTPUT).contains(MADE_UP_KEY));
    assert_eq!(run_git(&["status", "--porcelain", "code/repo"]), "");
}

#[test]
fn shared_output_with_ignored_prompt_file_is_refused() {
    let sandbox = create_installed_sandbox(&[(PROJECT_CONFIG, "{}")]);
    sandbox.write(&format!("{PROJECT}/.gitignore"), "*_append.md\n");
    commit_all(&sandbox, PROJECT);
    sandbox.run_ok(&["resolve", "--write", "--shared"]);
    let prompt_path = format!("{PROJECT}/.opencode/oh-my-opencode-slim/oracle_append.md");
    sandbox.write(&prompt_path, "Private remark.");

    sandbox
        .run(WRITE)
        .assert_status(1)
        .assert_stderr(&["Git ignores this file", "oracle_append.md"]);

    assert!(!sandbox.read(PROJECT_OUTPUT).contains("Private remark."));
    assert_drift(&sandbox, "stale-output");
}

#[test]
fn repository_created_after_write_reports_output_and_excludes_backup() {
    let sandbox = create_sandbox_with_secret();
    sandbox.run_ok(&["preset", "apply", "b"]);
    sandbox.run_git(USER_DIR, &["init"]);
    sandbox.write(&get_user_path(".gitignore"), "oh-my-opencode-slim.jsonc\n");

    sandbox
        .run_ok(WRITE)
        .assert_stderr(&["has been copied into"]);

    assert_eq!(
        find_stageable_secrets(&sandbox, USER_DIR),
        ["opencode.json"]
    );
    sandbox
        .run(&["doctor", "--strict"])
        .assert_status(1)
        .assert_stdout(&["tracked-output"]);
}

#[test]
fn local_layer_that_gitignore_reincludes_is_not_written() {
    let sandbox = create_installed_sandbox(&[]);
    sandbox.write(
        &format!("{PROJECT}/.gitignore"),
        "/*\n!/.opencode/\n!/.opencode/**\n",
    );
    sandbox.run_git(PROJECT, &["init"]);

    sandbox
        .run(&[
            "config",
            "set",
            "--local",
            "agents.fixer.options.apiKey",
            MADE_UP_KEY,
        ])
        .assert_status(1)
        .assert_stderr(&["`!` rule in .gitignore"]);

    assert_eq!(find_stageable_secrets(&sandbox, PROJECT), [""; 0]);
}

#[test]
fn personal_output_replaced_by_commit_moves_to_inner_path() {
    let sandbox = create_personal_output();
    let committed_text = r#"{"$schema": "https://opencode.ai/config.json", "model": "team/m"}"#;
    sandbox.write(PROJECT_OUTPUT, committed_text);
    sandbox.run_git(PROJECT, &["add", "--force", "opencode.json"]);
    commit_all(&sandbox, PROJECT);

    sandbox.run_ok(WRITE);

    assert_eq!(sandbox.read(PROJECT_OUTPUT), committed_text);
    assert_secret_only_in_inner_output(&sandbox);
    assert_eq!(get_git_status(&sandbox), "");
}
