//! `omos undo` and the journal.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Sandbox, TWO_PRESETS, USER_CONFIG};

const FIRST_JOURNAL_ENTRY: &str = "home/.local/state/omos/journal/00000001";
const MAX_JOURNAL_ENTRIES: usize = 200;

#[test]
fn undo_repeated_reverts_each_command() {
    let sandbox = Sandbox::new();
    let commands: [&[&str]; 3] = [
        &["preset", "new", "a", "oracle=p/a"],
        &["preset", "apply", "a"],
        &["config", "set", "--project", "tui", "false"],
    ];
    let mut previous_trees = Vec::new();
    for command in commands {
        previous_trees.push(sandbox.snapshot_files());
        sandbox.run_ok(command);
    }
    assert_snapshot!(sandbox.run(&["undo", "--list"]));
    sandbox
        .run_ok(&["undo", "--dry-run"])
        .assert_stdout(&["Would undo `omos config set tui`"]);

    while let Some(expected_tree) = previous_trees.pop() {
        sandbox.run_ok(&["undo"]);
        assert_eq!(sandbox.snapshot_files(), expected_tree);
    }
    assert!(!sandbox.exists("home/.config"));
    assert!(!sandbox.exists("home/code/repo/.opencode"));
    sandbox
        .run(&["undo"])
        .assert_status(1)
        .assert_stderr(&["nothing to undo"]);
}

#[test]
fn undo_edited_file_requires_force_and_keeps_backup() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox.run_ok(&["preset", "apply", "cheap"]);
    let edited_tree = sandbox.write(USER_CONFIG, "{} // Later.").snapshot_files();
    assert_snapshot!(sandbox.run(&["undo"]));
    assert_eq!(sandbox.snapshot_files(), edited_tree);

    let outcome = sandbox.run_ok(&["undo", "--force"]);
    assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);
    let (_, backup_path) = outcome.stderr.split_once("kept as ~/").unwrap();
    assert_eq!(
        sandbox.read(&format!("home/{}", backup_path.trim())),
        "{} // Later."
    );
}

#[test]
fn journal_pruned_entry_preserves_original_file() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, "{} // The original.")]);
    for count in 0..MAX_JOURNAL_ENTRIES + 5 {
        sandbox.run_ok(&["config", "set", "fallback.maxRetries", &count.to_string()]);
    }
    let entries = sandbox.run_ok(&["undo", "--list", "--json"]).parse_json();
    assert_eq!(entries.as_array().unwrap().len(), MAX_JOURNAL_ENTRIES);

    let mut backup_directories =
        fs::read_dir(sandbox.path("home/.local/state/omos/originals")).unwrap();
    let backup_directory = backup_directories.next().unwrap().unwrap().path();
    let original = fs::read_to_string(backup_directory.join("oh-my-opencode-slim.jsonc")).unwrap();
    assert_eq!(original, "{} // The original.");
}

#[test]
fn undo_format_1_entry_restores_content() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, "{}")]);
    let path = sandbox.path(USER_CONFIG);
    let header = json!({
        "version": 1,
        "title": "old",
        "time": 0,
        "undoes": null,
        "created_dirs": [],
        "steps": [{
            "path": path,
            "real": path,
            "incidental": false,
            "before": {"file": {"length": 7, "mode": 0o644}},
            "after": "44136fa355b3678a",
        }],
    });
    sandbox.write(FIRST_JOURNAL_ENTRY, format!("{header}\n// Old."));
    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.read(USER_CONFIG), "// Old.");
}

#[test]
fn undo_newer_format_entry_fails() {
    let sandbox = Sandbox::with_files(&[(FIRST_JOURNAL_ENTRY, "{\"version\": 99}\n")]);
    sandbox
        .run(&["undo"])
        .assert_status(2)
        .assert_stderr(&["newer omos"]);
}
