//! `omos config edit`, with shell scripts as the editor.

#![cfg(unix)]

use crate::support::{PROJECT, Sandbox, TWO_PRESETS, USER_CONFIG, USER_OUTPUT, USER_SETTINGS};

const EDIT: &[&str] = &["config", "edit"];
const NEW_CONFIG: &str = "// Mine\r\n{\"agents\": {\"oracle\": {\"model\": \"acme/new\"}}}\r\n";

/// Returns a sandbox with a written team, whose editor saves `text` and then runs `script`.
fn create_sandbox(text: &str, script: &str) -> Sandbox {
    let editor = format!("cat \"$HOME/text\" > \"$1\"\n{script}");
    let mut sandbox = Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        ("home/text", text),
        ("my editor", &editor),
    ]);
    sandbox.set_var("EDITOR", "false");
    sandbox.set_var("VISUAL", "sh '$ROOT/my editor'");
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox
}

#[test]
fn valid_edit_is_written_regenerated_and_undoable() {
    let sandbox = create_sandbox(NEW_CONFIG, "");
    let original_tree = sandbox.snapshot_files();
    sandbox
        .run_ok(&["config", "edit", "--dry-run"])
        .assert_stdout(&["acme/new"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);

    sandbox.run_ok(EDIT);
    assert_eq!(sandbox.read(USER_CONFIG), NEW_CONFIG);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["model"],
        "acme/new"
    );

    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn invalid_edit_keeps_config_and_saves_draft() {
    for text in ["", "{", r#"{"preset": "missing"}"#, r#"{"agnets": {}}"#] {
        let sandbox = create_sandbox(text, "");

        let outcome = sandbox.run(EDIT);

        outcome.assert_status(1);
        assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);
        let (_, draft_path) = outcome.stderr.rsplit_once("saved as ~").unwrap();
        assert_eq!(sandbox.read(&format!("home{}", draft_path.trim())), text);
    }
}

#[test]
fn edit_of_broken_config_fixes_it() {
    let sandbox = create_sandbox(NEW_CONFIG, "");
    sandbox.write(USER_CONFIG, "{");

    sandbox.run_ok(EDIT);

    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn failed_editor_or_concurrent_change_writes_nothing() {
    for script in [
        "exit 1",
        "echo >> \"$HOME\"/.config/opencode/oh-my-opencode-slim.jsonc",
    ] {
        let sandbox = create_sandbox(NEW_CONFIG, script);

        sandbox
            .run(EDIT)
            .assert_status(2)
            .assert_stderr(&["nothing was written", "saved as"]);

        assert!(sandbox.read(USER_CONFIG).starts_with(TWO_PRESETS));
    }
}

#[test]
fn flags_select_new_local_layer_or_settings_file() {
    let sandbox = create_sandbox("{}", "");

    sandbox.run_ok(&["config", "edit", "--local"]);
    sandbox.run_ok(&["config", "edit", "--omos"]);

    assert!(sandbox.exists(&format!(
        "{PROJECT}/.opencode/oh-my-opencode-slim.local.jsonc"
    )));
    assert_eq!(sandbox.read(USER_SETTINGS), "{}");
}

#[test]
fn unchanged_new_file_is_not_created() {
    let mut sandbox = Sandbox::new();
    sandbox
        .run(EDIT)
        .assert_status(2)
        .assert_stderr(&["VISUAL or EDITOR"]);

    sandbox.set_var("EDITOR", "true").run_ok(EDIT);

    assert!(!sandbox.exists(USER_CONFIG));
}
