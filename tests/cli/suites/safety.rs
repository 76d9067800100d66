//! Writes under contention, process aborts and a full disk, and to files that cannot be written.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::support::{Outcome, Sandbox, TWO_PRESETS, USER_CONFIG, USER_OUTPUT};

const APPLY_CHEAP_PRESET: &[&str] = &["preset", "apply", "cheap"];

/// Returns a command that runs omos with `args` after the shell commands in `setup_script`.
fn build_shell_command(sandbox: &Sandbox, setup_script: &str, args: &[&str]) -> Command {
    let mut command = sandbox.build_command("sh");
    command
        .args([
            "-c",
            &format!("{setup_script}; exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_omos"),
        ])
        .args(args);
    command
}

fn set_mode(sandbox: &Sandbox, path: &str, mode: u32) {
    fs::set_permissions(sandbox.path(path), fs::Permissions::from_mode(mode)).unwrap();
}

fn read_mode(sandbox: &Sandbox, path: &str) -> u32 {
    sandbox.path(path).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn config_set_concurrent_writers_lose_no_edit() {
    const WRITER_COUNT: usize = 24;

    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox.run_ok(&["resolve", "--write"]);
    let mut writers = Vec::new();
    for index in 0..WRITER_COUNT {
        let mut command = sandbox.build_omos_command(&[
            "config",
            "set",
            &format!("agents.w{index}.model"),
            "a/b",
        ]);
        writers.push(command.stdout(Stdio::null()).spawn().unwrap());
    }
    for mut writer in writers {
        assert!(writer.wait().unwrap().success());
    }

    let output = sandbox.read_json(USER_OUTPUT);
    for index in 0..WRITER_COUNT {
        assert_eq!(output["agent"][format!("w{index}")]["model"], "a/b");
    }
    sandbox.run_ok(&["resolve", "--check"]);
}

/// Only a debug build of omos has failpoints.
#[cfg(debug_assertions)]
mod failpoints {
    use std::collections::{BTreeMap, BTreeSet};
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    const SIGABRT: i32 = 6;
    /// The failpoints that every plan reaches.
    const COMMON_FAILPOINTS: [&str; 6] = [
        "temporary-file-written",
        "journal-written",
        "batch-synced",
        "target-replaced",
        "symlinks-touched",
        "committed",
    ];
    /// The failpoints at which the plan is already committed.
    const COMMITTED_FAILPOINTS: [&str; 2] = ["committed", "reverted-entry-removed"];

    type FileTree = BTreeMap<String, Vec<u8>>;

    /// Runs omos with `args` until failpoint `number`, and returns the name of that failpoint.
    /// Returns `None` if the command has fewer failpoints and succeeds.
    fn run_until_failpoint(sandbox: &Sandbox, args: &[&str], number: usize) -> Option<String> {
        let output = build_shell_command(sandbox, "ulimit -c 0", args)
            .env("OMOS_FAILPOINT", number.to_string())
            .output()
            .unwrap();
        if output.status.success() {
            return None;
        }
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.signal(), Some(SIGABRT), "{stderr}");
        let (_, name) = stderr.split_once("aborting at failpoint ").unwrap();
        Some(name.trim().to_owned())
    }

    /// Runs a command that only reads, which first recovers. Returns the number of journal entries.
    fn recover_and_count_entries(sandbox: &Sandbox) -> usize {
        let entries = sandbox.run_ok(&["undo", "--list", "--json"]).parse_json();
        entries.as_array().unwrap().len()
    }

    /// Asserts that each file of `old_tree` and `new_tree` has its state from one of the two in
    /// `tree`. Returns whether `tree` mixes both.
    fn assert_files_intact(tree: &FileTree, old_tree: &FileTree, new_tree: &FileTree) -> bool {
        let mut has_old_file = false;
        let mut has_new_file = false;
        for path in old_tree.keys().chain(new_tree.keys()) {
            let is_old = tree.get(path) == old_tree.get(path);
            let is_new = tree.get(path) == new_tree.get(path);
            assert!(
                is_old || is_new,
                "{path} is neither the old nor the new file"
            );
            has_old_file |= !is_new;
            has_new_file |= !is_old;
        }
        has_old_file && has_new_file
    }

    /// Aborts `args` at each failpoint in turn, in a new sandbox from `create_sandbox`, and asserts
    /// that the next command leaves all changes or none. `extra_failpoints` are those that `args`
    /// must reach in addition to [`COMMON_FAILPOINTS`].
    fn assert_atomic(create_sandbox: fn() -> Sandbox, args: &[&str], extra_failpoints: &[&str]) {
        let reference = create_sandbox();
        let old_tree = reference.snapshot_files();
        let old_entry_count = recover_and_count_entries(&reference);
        reference.run_ok(args);
        let new_tree = reference.snapshot_files();
        let new_entry_count = recover_and_count_entries(&reference);
        assert_ne!(old_tree, new_tree);

        let mut reached_failpoints = BTreeSet::new();
        let mut partial_write_count = 0;
        for number in 1.. {
            let sandbox = create_sandbox();
            let Some(name) = run_until_failpoint(&sandbox, args, number) else {
                assert_eq!(sandbox.snapshot_files(), new_tree);
                break;
            };
            if assert_files_intact(&sandbox.snapshot_files(), &old_tree, &new_tree) {
                partial_write_count += 1;
            }

            let entry_count = recover_and_count_entries(&sandbox);
            if COMMITTED_FAILPOINTS.contains(&name.as_str()) {
                assert_eq!(entry_count, new_entry_count, "failpoint {number} ({name})");
            } else {
                assert_eq!(entry_count, old_entry_count, "failpoint {number} ({name})");
                assert_eq!(
                    sandbox.snapshot_files(),
                    old_tree,
                    "failpoint {number} ({name})"
                );
                sandbox.run_ok(args);
            }
            assert_eq!(
                sandbox.snapshot_files(),
                new_tree,
                "failpoint {number} ({name})"
            );
            reached_failpoints.insert(name);
        }

        assert!(partial_write_count > 0, "no abort left a partial write");
        let expected_failpoints = COMMON_FAILPOINTS.iter().chain(extra_failpoints);
        assert_eq!(
            reached_failpoints,
            expected_failpoints.map(|name| (*name).to_owned()).collect()
        );
    }

    /// Returns a sandbox whose config is a symlink, with the preset `best` written.
    fn create_preset_sandbox() -> Sandbox {
        let sandbox = Sandbox::with_files(&[("home/dotfiles/slim.jsonc", TWO_PRESETS)]);
        sandbox.create_symlink(USER_CONFIG, "../../dotfiles/slim.jsonc");
        sandbox.run_ok(&["resolve", "--write"]);
        sandbox
    }

    fn create_switched_preset_sandbox() -> Sandbox {
        let sandbox = create_preset_sandbox();
        sandbox.run_ok(APPLY_CHEAP_PRESET);
        sandbox
    }

    fn create_pack_sandbox() -> Sandbox {
        Sandbox::with_files(&[
            (USER_OUTPUT, r#"{ "share": "manual" }"#),
            (
                "home/pack/opencode.json",
                r#"{"command": {"greet": {"template": "Say hello."}}}"#,
            ),
            (
                "home/pack/agents/helper.md",
                "---\ndescription: Helps\nmode: subagent\n---\nHelp.\n",
            ),
            (
                "home/pack/skills/notes/SKILL.md",
                "---\nname: notes\ndescription: Takes notes\n---\nWrite.\n",
            ),
        ])
    }

    #[test]
    fn preset_apply_aborted_at_each_failpoint_is_atomic() {
        assert_atomic(create_preset_sandbox, APPLY_CHEAP_PRESET, &[]);
    }

    #[test]
    fn pack_install_aborted_at_each_failpoint_is_atomic() {
        assert_atomic(
            create_pack_sandbox,
            &["install", "~/pack"],
            &["directory-created"],
        );
    }

    #[test]
    fn undo_aborted_at_each_failpoint_is_atomic() {
        assert_atomic(
            create_switched_preset_sandbox,
            &["undo"],
            &["reverted-entry-removed"],
        );
    }

    #[test]
    fn recovery_aborted_at_each_failpoint_is_resumed() {
        let sandbox = create_preset_sandbox();
        let old_tree = sandbox.snapshot_files();
        let mut last_uncommitted_failpoint = 0;
        for number in 1.. {
            let name = run_until_failpoint(&sandbox, APPLY_CHEAP_PRESET, number).unwrap();
            recover_and_count_entries(&sandbox);
            if name == "symlinks-touched" {
                last_uncommitted_failpoint = number;
                break;
            }
        }

        let mut reached_failpoints = BTreeSet::new();
        for number in 1.. {
            run_until_failpoint(&sandbox, APPLY_CHEAP_PRESET, last_uncommitted_failpoint).unwrap();
            assert_ne!(sandbox.snapshot_files(), old_tree);
            let name = run_until_failpoint(&sandbox, &["preset", "list"], number);
            recover_and_count_entries(&sandbox);
            assert_eq!(
                sandbox.snapshot_files(),
                old_tree,
                "failpoint {number} ({name:?})"
            );
            let Some(name) = name else { break };
            reached_failpoints.insert(name);
        }
        assert!(reached_failpoints.contains("target-restored"));
    }
}

#[test]
fn preset_apply_file_size_limit_changes_nothing() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    let old_tree = sandbox.snapshot_files();
    // The first limit is too small for the journal, and the second for the output.
    for block_count in [0, 6] {
        let setup_script = format!("trap '' XFSZ; ulimit -f {block_count}");
        let output = build_shell_command(&sandbox, &setup_script, APPLY_CHEAP_PRESET)
            .output()
            .unwrap();
        assert_eq!(
            output.status.code(),
            Some(2),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        assert_eq!(sandbox.snapshot_files(), old_tree);
    }
    sandbox.run_ok(APPLY_CHEAP_PRESET);
}

#[test]
fn preset_apply_read_only_config_fails_and_prints_diff() {
    let sandbox = Sandbox::with_files(&[("store/slim.jsonc", TWO_PRESETS)]);
    set_mode(&sandbox, "store/slim.jsonc", 0o444);
    sandbox.create_symlink(USER_CONFIG, sandbox.path("store/slim.jsonc"));
    let old_tree = sandbox.snapshot_files();

    sandbox
        .run(APPLY_CHEAP_PRESET)
        .assert_status(2)
        .assert_stdout(&[r#"+  "preset": "cheap","#])
        .assert_stderr(&["is read-only"]);
    assert_eq!(sandbox.snapshot_files(), old_tree);
    sandbox.run_ok(&["resolve", "--write"]);
}

/// Runs `args` with a dangling symlink at `path`, and asserts that it reports the symlink and
/// changes nothing.
#[track_caller]
fn run_with_dangling_symlink(path: &str, args: &[&str]) -> Outcome {
    let sandbox = Sandbox::with_files(&[(
        "home/.config/opencode/oh-my-opencode-slim.json",
        TWO_PRESETS,
    )]);
    let old_tree = sandbox
        .create_symlink(path, "../../gone/file")
        .snapshot_files();
    let outcome = sandbox.run(args);
    outcome.assert_stderr(&["gone/file, which does not exist"]);
    assert_eq!(sandbox.snapshot_files(), old_tree);
    outcome
}

#[test]
fn preset_apply_dangling_config_symlink_fails_with_hint() {
    run_with_dangling_symlink(USER_CONFIG, APPLY_CHEAP_PRESET)
        .assert_status(1)
        .assert_stderr(&["point the symlink"]);
}

#[test]
fn config_set_dangling_config_symlink_fails_and_prints_diff() {
    run_with_dangling_symlink(USER_CONFIG, &["config", "set", "tui", "false"])
        .assert_status(2)
        .assert_stdout(&[r#"+  "tui": false"#]);
}

#[test]
fn preset_apply_dangling_output_symlink_fails_and_prints_diff() {
    run_with_dangling_symlink(USER_OUTPUT, APPLY_CHEAP_PRESET)
        .assert_status(2)
        .assert_stdout(&[r#"+  "preset": "cheap","#]);
}

#[test]
fn output_with_secret_from_private_config_gets_private_mode() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS), (USER_OUTPUT, "{}")]);
    set_mode(&sandbox, USER_CONFIG, 0o600);
    set_mode(&sandbox, USER_OUTPUT, 0o644);
    sandbox.run_ok(&["resolve", "--write"]);
    assert_eq!(read_mode(&sandbox, USER_OUTPUT), 0o644);

    sandbox
        .run_ok(&[
            "config",
            "set",
            "agents.oracle.options.apiKey",
            "q7Zp2Lx9Vb4Nc8Rt",
        ])
        .assert_stderr(&["gets mode 600"]);
    assert_eq!(read_mode(&sandbox, USER_OUTPUT), 0o600);
    sandbox.run_ok(&["resolve", "--check"]);

    sandbox.run_ok(&["undo"]);
    assert_eq!(read_mode(&sandbox, USER_OUTPUT), 0o644);
}

#[test]
fn config_with_too_many_values_is_refused() {
    let items = "1,".repeat(500_000);
    let config = format!(r#"{{"agents": {{"oracle": {{"options": {{"a": [{items}1]}}}}}}}}"#);
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config)]);

    sandbox
        .run(&["doctor", "--format", "concise"])
        .assert_status(1)
        .assert_stdout(&["more than 500000 values"]);
}

#[test]
fn resolve_escapes_terminal_control_characters() {
    let prompt = "a\u{9b}2J\u{202e}b";
    let config = serde_json::json!({"agents": {"oracle": {"prompt": prompt}}});
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);

    sandbox
        .run_ok(&["resolve"])
        .assert_stdout(&[r"a\u009b2J\u202eb"]);
}
