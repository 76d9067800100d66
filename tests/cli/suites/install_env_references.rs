//! `{env:X}` in the value of `--set`.

use crate::support::packs::join_user_dir;
use crate::support::{Sandbox, USER_DIR, USER_OUTPUT};

const PACK_CONFIG: &str = r#"{
  "mcp": {"z": {
    "type": "remote",
    "url": "https://example.com/v1",
    "headers": {"Authorization": "Bearer <API_KEY>"}
  }}
}"#;
const USER_TEXT: &str = r#"{"share": "disabled"}"#;
const SECRET: &str = "value-of-the-variable";

/// Creates a sandbox in which `MY_KEY` is [`SECRET`], with a pack of `pack_files`.
fn create_sandbox(pack_files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_var("MY_KEY", SECRET).write_pack(pack_files);
    sandbox
}

#[test]
fn env_reference_in_json_value_is_passed_on_by_install_and_update() {
    let mut sandbox = create_sandbox(&[("opencode.json", PACK_CONFIG)]);
    sandbox.write(USER_OUTPUT, USER_TEXT);
    sandbox.run_git(USER_DIR, &["init", "-q"]);
    sandbox.run_git(USER_DIR, &["add", "-A"]);

    let outcome = sandbox.install_pack(&["--yes", "--set", "API_KEY={env:MY_KEY}"]);
    outcome
        .assert_status(0)
        .assert_stdout(&["is given your $MY_KEY"]);
    assert!(!outcome.to_string().contains("warning"), "{outcome}");
    assert!(!outcome.to_string().contains(SECRET), "{outcome}");
    assert!(
        sandbox
            .read(USER_OUTPUT)
            .contains(r#""Bearer {env:MY_KEY}""#)
    );

    sandbox.variables.remove("MY_KEY");
    sandbox
        .run_ok(&["install", "kit", "--update"])
        .assert_stdout(&["Nothing to change"]);

    sandbox.write_pack(&[("opencode.json", &PACK_CONFIG.replace("Bearer", "Token"))]);
    sandbox.run_ok(&["install", "--update", "--yes"]);
    assert!(
        sandbox
            .read(USER_OUTPUT)
            .contains(r#""Token {env:MY_KEY}""#)
    );

    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.read(USER_OUTPUT), USER_TEXT);
}

#[test]
fn env_reference_in_any_setting_is_never_expanded() {
    let config = r#"{
      "model": "<VALUE>",
      "agent": {"a": {"model": "<VALUE>", "prompt": "<VALUE>"}},
      "agents": {
        "b": {"model": "acme/<VALUE>#<VALUE>", "system": "<VALUE>"},
        "d": {"model": {"providerID": "acme", "model": "<VALUE>", "variant": "<VALUE>"}}
      },
      "commands": {"c": {"template": "<VALUE>", "model": "acme/<VALUE>"}},
      "instructions": ["https://example.com/<VALUE>"],
      "plugin": ["package@<VALUE>"]
    }"#;
    let sandbox = create_sandbox(&[("opencode.json", config)]);

    sandbox
        .install_pack(&["--yes", "--set", "VALUE={env:MY_KEY}"])
        .assert_status(0);

    let output = sandbox.read(USER_OUTPUT);
    assert_eq!(
        output.matches("{env:MY_KEY}").count(),
        config.matches("<VALUE>").count(),
        "{output}"
    );
}

#[test]
fn file_reference_and_malformed_env_reference_stay_text() {
    let sandbox = create_sandbox(&[("opencode.json", PACK_CONFIG)]);
    let assignment = r#"API_KEY={file:x} {env:a"b} {env:MY_KEY} {env:"#;

    sandbox
        .install_pack(&["--yes", "--set", assignment])
        .assert_status(0);

    let output = sandbox.read(USER_OUTPUT);
    let expected = r#""Bearer \u007bfile:x} \u007benv:a\"b} {env:MY_KEY} \u007benv:""#;
    assert!(output.contains(expected), "{output}");
}

#[test]
fn env_reference_in_markdown_stays_text_with_warning() {
    let sandbox = create_sandbox(&[("commands/c.md", "Use <API_KEY>.")]);

    sandbox
        .install_pack(&["--set", "API_KEY={env:MY_KEY}"])
        .assert_status(0)
        .assert_stderr(&["commands/c.md gets the value of `API_KEY` as plain text"]);

    assert_eq!(
        sandbox.read(&join_user_dir("commands/c.md")),
        "Use {env:MY_KEY}."
    );
}

#[test]
fn env_reference_in_json_key_is_rejected() {
    let config = r#"{"permission": {"edit": {"<DIR>/*" /* all */ : "deny"}}}"#;
    let sandbox = create_sandbox(&[("opencode.json", config)]);
    let original_tree = sandbox.snapshot_files();

    sandbox
        .install_pack(&["--yes", "--set", "DIR={env:MY_KEY}"])
        .assert_status(1)
        .assert_stderr(&["not supported in the key", "--set DIR="]);

    assert_eq!(sandbox.snapshot_files(), original_tree);
}
