//! `omos memory`.

use std::collections::BTreeSet;
use std::thread;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{PROJECT, Sandbox};

const STORE: &str = "home/.local/share/omos/memory/projects";
const BANK: &str = "home/.config/opencode/memory/projects";

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run_git(PROJECT, &["init", "-q"]);
    sandbox
}

/// Runs `omos memory add` with `arguments`, and returns the note's ID.
fn add_note(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox
        .run_ok(&[&["memory", "add"], arguments].concat())
        .stdout
        .trim()
        .to_owned()
}

fn list_field(notes: &Value, field: &str) -> Vec<String> {
    let notes = notes.as_array().unwrap().iter();
    notes
        .map(|note| note[field].as_str().unwrap().to_owned())
        .collect()
}

/// Returns `field` of each note that `omos memory ARGUMENTS --json` prints.
fn query_field(sandbox: &Sandbox, arguments: &[&str], field: &str) -> Vec<String> {
    list_field(
        &sandbox
            .run_ok(&[&["memory"], arguments, &["--json"]].concat())
            .parse_json(),
        field,
    )
}

#[test]
fn search_ranks_bodies_within_project_and_global_notes() {
    let sandbox = create_sandbox();
    let best = add_note(
        &sandbox,
        &[
            "-t",
            "decision",
            &format!("{} Redis holds the sessions", "Preamble. ".repeat(12)),
        ],
    );
    let partial = add_note(&sandbox, &["--global", "- prefer Redis for caches"]);
    add_note(&sandbox, &["Nothing relevant"]);
    let foreign = add_note(&sandbox, &["-p", "other", "Redis sessions expire"]);

    assert_eq!(
        query_field(&sandbox, &["search", "redis", "session"], "id"),
        [best.as_str(), &partial]
    );
    assert_eq!(
        query_field(&sandbox, &["search", "redis", "--type", "decision"], "id"),
        [best]
    );
    assert_eq!(
        query_field(&sandbox, &["search", "redis", "-p", "other"], "id"),
        [foreign]
    );
    assert_eq!(
        query_field(&sandbox, &["search", "redis", "--all"], "id").len(),
        3
    );
    assert!(query_field(&sandbox, &["search", "absent"], "id").is_empty());
}

#[test]
fn existing_bank_is_read_with_timeline_around_note() {
    let sandbox = create_sandbox();
    for day in 1..=8 {
        let text = format!(
            "\u{feff}---\r\nid: obs_2026050{day}-143022-a1b2c3d{day}\r\ndate: 2026-05-0{day} 14:30:22\r\nproject: \"repo\"\r\n\
             type: \"bugfix\"\r\nsummary: \"Fix \"{day}\"\"\r\ntokens_est: 200\r\n---\r\n\r\nBody {day}\r\n"
        );
        sandbox.write(
            &format!("{BANK}/repo/2026050{day}-143022-a1b2c3d{day}.md"),
            text,
        );
    }
    sandbox.write(
        &format!("{BANK}/repo/newer.md"),
        "---\nversion: 2\n---\nText",
    );

    assert_snapshot!(sandbox.run(&["memory", "show", "a1b2c3d3", "--timeline"]));
    assert_snapshot!(sandbox.run(&["memory", "search", "fix", "5", "--json", "-n", "1"]));
}

#[test]
fn concurrent_additions_lose_nothing() {
    let sandbox = create_sandbox();
    let texts: BTreeSet<_> = (0..20).map(|index| format!("note {index}")).collect();

    thread::scope(|scope| {
        for text in &texts {
            scope.spawn(|| add_note(&sandbox, &[text]));
        }
    });

    assert_eq!(
        BTreeSet::from_iter(query_field(&sandbox, &["list"], "summary")),
        texts
    );
}

#[test]
fn invalid_input_writes_nothing() {
    let sandbox = create_sandbox();
    let original_files = sandbox.snapshot_files();
    for name in [
        "..",
        ".",
        "../x",
        "/tmp/x",
        "a/b",
        "a\\b",
        "a\nb",
        "",
        &"x".repeat(300),
    ] {
        for flag in ["--project", "--type"] {
            sandbox
                .run(&["memory", "add", flag, name, "text"])
                .assert_status(2);
        }
    }
    sandbox.run(&["memory", "add", " \n"]).assert_status(2);
    sandbox.run(&["memory", "add", "--globl"]).assert_status(2);
    sandbox
        .run(&["memory", "add", &"é".repeat(40_000)])
        .assert_stderr(&["64 KiB"]);
    sandbox.run(&["memory", "rm", "../../x"]).assert_status(1);

    assert_eq!(sandbox.snapshot_files(), original_files);
}

#[test]
fn secrets_are_masked_before_saving() {
    let sandbox = create_sandbox();
    sandbox.write(&format!("{PROJECT}/.env"), "DB_PASSWORD=made-up-4f9a77c1\n");

    let text = "Log in with made-up-4f9a77c1\nor postgres://app:hunter2x9@db/app";
    let outcome = sandbox.run_with_input(&["memory", "add"], text);

    let stem = outcome.stdout.trim().trim_start_matches("obs_");
    let saved_text = sandbox.read(&format!("{STORE}/repo/{stem}.md"));
    assert!(
        saved_text.contains("Log in with") && saved_text.contains("version: 1"),
        "{saved_text}"
    );
    assert!(
        !saved_text.contains("4f9a77c1") && !saved_text.contains("hunter2x9"),
        "{saved_text}"
    );
}

#[test]
fn worktrees_share_project_and_namesakes_do_not() {
    let mut sandbox = create_sandbox();
    sandbox.run_git(PROJECT, &["commit", "-qm", "first", "--allow-empty"]);
    sandbox.run_git(PROJECT, &["worktree", "add", "-q", "../feature"]);
    add_note(&sandbox, &["shared"]);

    sandbox.set_cwd("home/code/feature/src");
    assert_eq!(query_field(&sandbox, &["list"], "project"), ["repo"]);

    sandbox.set_cwd("home/clients/repo");
    sandbox.run_git("home/clients/repo", &["init", "-q"]);
    add_note(&sandbox, &["separate"]);
    assert_eq!(query_field(&sandbox, &["list"], "summary"), ["separate"]);
}

#[test]
fn removal_can_be_undone() {
    let sandbox = create_sandbox();
    let id = add_note(&sandbox, &["Keep me"]);

    sandbox.run_ok(&["memory", "rm", &id]);
    assert!(query_field(&sandbox, &["list"], "id").is_empty());
    sandbox.run_ok(&["undo", "--yes"]);

    assert_eq!(query_field(&sandbox, &["show", &id], "body"), ["Keep me"]);
}

#[test]
fn only_reading_notes_is_safe() {
    let sandbox = create_sandbox();
    for (line, expected) in [
        (
            "omos memory search -t decision 'retry policy' --json",
            "safe",
        ),
        ("omos memory show a1b2c3d4 --timeline", "safe"),
        ("omos memory rm a1b2c3d4", "unsure"),
    ] {
        let outcome = sandbox.run(&["guard", "--", line]);
        assert!(outcome.stdout.starts_with(expected), "{outcome}");
    }
}

#[test]
fn note_keeps_code_and_stays_out_of_undo_history() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["config", "set", "--user", "setDefaultAgent", "false"]);
    let text = "token = getToken(request) returned null";
    let id = add_note(&sandbox, &[text]);

    sandbox
        .run_ok(&["undo", "--yes"])
        .assert_stdout(&["config set"]);

    for arguments in [
        &["memory", "show", &id][..],
        &["memory", "show", &id, "--json"],
        &["memory", "list"],
        &["memory", "search", "token", "--json"],
    ] {
        sandbox.run_ok(arguments).assert_stdout(&[text]);
    }
}
