//! The Git hooks that run `omos review`, called by real Git.

#![cfg(unix)]

use super::review::{JUDGE_SCRIPT, create_sandbox, stage_file, write_executable};
use crate::support::{PROJECT, Sandbox};

const INSTALL: &[&str] = &["install", "--project", "--only", "git-hooks"];
const UNINSTALL: &[&str] = &["uninstall", "--project", "--only", "git-hooks"];

/// Runs `git` with `arguments` in the working directory, and returns whether it succeeds.
fn try_git(sandbox: &Sandbox, arguments: &[&str]) -> bool {
    let mut command = sandbox.build_command("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    command.args(arguments).output().unwrap().status.success()
}

#[test]
fn hooks_gate_commits_and_pushed_refs() {
    let sandbox = create_sandbox(JUDGE_SCRIPT);
    sandbox.run_git(PROJECT, &["init", "-q", "--bare", "../remote.git"]);
    sandbox.run_git(PROJECT, &["remote", "add", "origin", "../remote.git"]);
    write_executable(
        &sandbox,
        &format!("{PROJECT}/.git/hooks/pre-push"),
        "#!/bin/sh\ncat > ~/refs\n",
    );
    sandbox.run_ok(INSTALL);

    stage_file(&sandbox, "a.txt", "first\n");
    assert!(try_git(&sandbox, &["commit", "-m", "first"]));
    assert!(try_git(&sandbox, &["push", "origin", "main"]));
    assert!(sandbox.read("home/prompt").contains("+first"));
    assert!(sandbox.read("home/refs").starts_with("refs/heads/main "));

    // `commit --all` stages into a temporary index, which OpenCode must not inherit.
    sandbox.run_git(PROJECT, &["switch", "-qc", "topic"]);
    sandbox.write(&format!("{PROJECT}/a.txt"), "BUG\n");
    assert!(!try_git(&sandbox, &["commit", "-am", "second"]));
    assert_eq!(sandbox.read("home/index"), "");

    assert!(try_git(
        &sandbox,
        &["commit", "-am", "second", "--no-verify"]
    ));
    sandbox.run_git(PROJECT, &["switch", "-q", "main"]);
    assert!(!try_git(&sandbox, &["push", "origin", "topic"]));

    let previous_prompts = sandbox.read("home/prompts");
    assert!(try_git(&sandbox, &["push", "origin", "main:copy"]));
    assert!(try_git(&sandbox, &["push", "origin", ":copy"]));
    assert_eq!(sandbox.read("home/prompts"), previous_prompts);
}

#[test]
fn existing_hook_runs_under_its_name_and_is_restored() {
    let mut sandbox = create_sandbox(JUDGE_SCRIPT);
    sandbox.create_symlink("bin/omos", env!("CARGO_BIN_EXE_omos"));
    sandbox.run_git(PROJECT, &["commit", "-qm", "first", "--allow-empty"]);
    sandbox.run_git(PROJECT, &["worktree", "add", "-q", "../feature"]);
    sandbox.run_git(PROJECT, &["config", "core.hooksPath", "~/my hooks"]);
    write_executable(
        &sandbox,
        "home/dispatch",
        "#!/usr/bin/env sh\nbasename \"$0\" >> ~/calls\n[ ! -e ~/refuse ]\n",
    );
    sandbox.create_symlink("home/my hooks/pre-commit", "../dispatch");
    sandbox.set_cwd("home/code/feature");
    let original_files = sandbox.snapshot_files();

    sandbox.run_ok(INSTALL);
    sandbox
        .run_ok(INSTALL)
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(UNINSTALL);
    let mut restored_files = sandbox.snapshot_files();
    restored_files.retain(|path, _| !path.contains("/.cache/"));
    assert_eq!(restored_files, original_files);
    assert!(sandbox.path("home/my hooks/pre-commit").is_symlink());

    sandbox.run_ok(INSTALL);
    sandbox.write("home/code/feature/a.txt", "fine\n");
    assert!(try_git(&sandbox, &["add", "a.txt"]) && try_git(&sandbox, &["commit", "-m", "second"]));
    assert!(sandbox.read("home/prompt").contains("+fine"));
    assert_eq!(sandbox.read("home/calls"), "pre-commit\n");
    sandbox.write("home/refuse", "");
    assert!(!try_git(
        &sandbox,
        &["commit", "-m", "third", "--allow-empty"]
    ));
}

#[test]
fn uninstall_removes_created_directories_and_keeps_edits() {
    let sandbox = create_sandbox(JUDGE_SCRIPT);
    sandbox.run_git(PROJECT, &["config", "core.hooksPath", "tools/hooks"]);
    let hook_path = format!("{PROJECT}/tools/hooks/pre-commit");
    sandbox.run_ok(INSTALL);
    assert!(
        !sandbox
            .read(&hook_path)
            .contains(env!("CARGO_BIN_EXE_omos"))
    );

    sandbox.run_ok(&["uninstall", "--project"]);
    assert!(!sandbox.exists(&format!("{PROJECT}/tools")));

    sandbox.run_ok(INSTALL);
    sandbox.write(&hook_path, sandbox.read(&hook_path) + "make lint\n");
    sandbox
        .run_ok(UNINSTALL)
        .assert_stderr(&["you have edited it"]);
    assert!(sandbox.read(&hook_path).ends_with("make lint\n"));
}

#[test]
fn uninstall_removes_hooks_from_before_hooks_path_was_set() {
    let sandbox = create_sandbox(JUDGE_SCRIPT);
    sandbox.run_ok(INSTALL);
    sandbox.run_git(PROJECT, &["config", "core.hooksPath", ".husky"]);

    sandbox.run_ok(UNINSTALL);

    assert!(!sandbox.exists(&format!("{PROJECT}/.git/hooks/pre-commit")));
}

#[test]
fn hooks_of_every_repository_need_force() {
    let sandbox = create_sandbox(JUDGE_SCRIPT);
    sandbox.run_git(
        PROJECT,
        &["config", "--global", "core.hooksPath", "~/hooks"],
    );

    sandbox
        .run(INSTALL)
        .assert_status(1)
        .assert_stderr(&["every repository"]);
    sandbox
        .run(&["install", "--only", "git-hooks"])
        .assert_status(2)
        .assert_stderr(&["--project"]);

    assert!(!sandbox.exists("home/hooks"));
}

#[test]
fn uninstall_without_team_names_hooks() {
    let sandbox = create_sandbox(JUDGE_SCRIPT);
    sandbox.run_ok(&["install", "--project", "--only", "git-hooks"]);

    sandbox
        .run_ok(&["uninstall", "--project"])
        .assert_stdout(&["Removed the Git hooks"]);
}
