//! `omos preset`.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

fn create_sandbox() -> Sandbox {
    Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)])
}

#[cfg(unix)]
fn get_mode(sandbox: &Sandbox, name: &str) -> u32 {
    use std::os::unix::fs::MetadataExt;

    sandbox.path(name).metadata().unwrap().mode() & 0o777
}

#[test]
fn query_commands_with_layered_presets_match_snapshot() {
    let sandbox = create_sandbox();
    sandbox.write(
        PROJECT_CONFIG,
        r#"{"presets": {"安い": {"extends": "cheap"}, "cheap": {"fixer": {"skills": ["tidy"]}}}}"#,
    );
    let commands = [
        &["preset", "list"][..],
        &["preset", "show"],
        &["preset", "show", "安い"],
        &["preset", "diff", "best", "cheap"],
    ];
    assert_snapshot!(
        commands
            .map(|command| sandbox.run(command).to_string())
            .join("\n\n")
    );

    let presets = sandbox.run_ok(&["preset", "list", "--json"]).parse_json();
    assert_eq!(presets[0]["active"], true);
    assert_eq!(presets[2]["extends"], "cheap");
}

#[test]
fn show_json_with_numeric_secret_prints_valid_json() {
    let config = r#"{"presets": {"work": {"oracle": {"options": {"password": 123456}}}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);

    let preset = sandbox
        .run_ok(&["preset", "show", "work", "--json"])
        .parse_json();
    assert_eq!(preset["agents"]["oracle"]["options"]["password"], "******");
}

#[test]
fn apply_other_preset_replaces_generated_config() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["resolve", "--write"]);
    assert_snapshot!(sandbox.run(&["preset", "apply", "cheap", "--host", "v1"]));
    assert_eq!(
        sandbox.read_json(USER_OUTPUT),
        sandbox.run_ok(&["resolve"]).parse_json()
    );
    sandbox
        .run(&["preset", "apply", "cheap"])
        .assert_status(0)
        .assert_stdout(&["already active"]);
}

#[test]
fn apply_on_v1_with_bridge_needs_no_restart() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["install", "--host", "v1"]);

    sandbox
        .run_ok(&["preset", "apply", "cheap", "--host", "v1"])
        .assert_stdout(&["loads it after one more turn"]);
}

#[cfg(unix)]
#[test]
fn apply_through_symlinks_changes_one_token_reversibly() {
    use std::os::unix::fs::PermissionsExt;

    let text = format!(
        "\u{feff}{}",
        TWO_PRESETS.replace('\n', "\r\n").replace("  ", "\t")
    );
    let sandbox = Sandbox::with_files(&[
        ("home/dotfiles/real/slim.jsonc", &text),
        ("home/dotfiles/real/host.json", "// Mine.\r\n{}\r\n"),
    ]);
    std::fs::set_permissions(
        sandbox.path("home/dotfiles/real/slim.jsonc"),
        PermissionsExt::from_mode(0o640),
    )
    .unwrap();
    sandbox
        .create_symlink("home/dotfiles/slim.jsonc", "real/slim.jsonc")
        .create_symlink(USER_CONFIG, "../../dotfiles/slim.jsonc");
    sandbox.create_symlink(USER_OUTPUT, "../../dotfiles/real/host.json");
    let before = sandbox.snapshot_files();
    let backup = format!("{USER_CONFIG}.bak");

    sandbox.run_ok(&["preset", "apply", "cheap"]);
    assert_eq!(
        sandbox.read(USER_CONFIG),
        text.replacen("\"best\"", "\"cheap\"", 1)
    );
    assert_eq!(sandbox.read(&backup), text);
    assert_eq!(get_mode(&sandbox, &backup), 0o640);
    assert_eq!(get_mode(&sandbox, USER_CONFIG), 0o640);
    assert!(sandbox.path(USER_CONFIG).is_symlink());
    assert!(sandbox.path(USER_OUTPUT).is_symlink());
    assert!(sandbox.exists("home/dotfiles/real/omos.lock"));
    assert!(!sandbox.read(USER_OUTPUT).replace("\r\n", "").contains('\n'));
    assert_eq!(get_mode(&sandbox, "home/.local/state/omos"), 0o700);

    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.snapshot_files(), before);
    assert_eq!(get_mode(&sandbox, USER_CONFIG), 0o640);
}

#[test]
fn apply_unusable_preset_writes_nothing() {
    let sandbox = create_sandbox();
    let before = sandbox
        .write(
            PROJECT_CONFIG,
            r#"{"presets": {"orphan": {"extends": "gone"}}}"#,
        )
        .snapshot_files();
    sandbox
        .run(&["preset", "apply", "chaep"])
        .assert_status(1)
        .assert_stderr(&["did you mean `cheap`?"]);
    sandbox
        .run(&["preset", "apply", "orphan"])
        .assert_status(1)
        .assert_stderr(&["extends `gone`", "preset `orphan` cannot be used"]);
    sandbox
        .run(&["preset", "apply"])
        .assert_status(2)
        .assert_stderr(&["missing preset name", "`best`, `cheap`"]);
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn apply_replaces_invalid_preset() {
    for invalid_value in ["\"ghost\"", "7"] {
        let sandbox = Sandbox::with_files(&[(
            USER_CONFIG,
            &TWO_PRESETS.replacen("\"best\"", invalid_value, 1),
        )]);
        sandbox.run_ok(&["preset", "apply", "best"]);
        assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);
    }
}

#[test]
fn apply_with_several_selections_edits_nearest() {
    let mut sandbox = create_sandbox();
    sandbox
        .write(PROJECT_CONFIG, r#"{"preset": "best"}"#)
        .run_ok(&["preset", "apply", "cheap"]);
    assert_eq!(sandbox.read(PROJECT_CONFIG), r#"{"preset": "cheap"}"#);
    assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);
    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT)["agent"]["oracle"]["model"],
        "acme/medium"
    );
    sandbox
        .run(&["preset", "apply", "best", "--user"])
        .assert_status(1)
        .assert_stderr(&["~/code/repo/.opencode/oh-my-opencode-slim.jsonc:1 still selects"]);
    sandbox.set_var("OH_MY_OPENCODE_SLIM_PRESET", "cheap");
    sandbox
        .run(&["preset", "apply", "best"])
        .assert_status(1)
        .assert_stderr(&["$OH_MY_OPENCODE_SLIM_PRESET still selects"]);
}

#[test]
fn apply_project_preset_edits_project_file() {
    let sandbox = create_sandbox();
    sandbox.write(PROJECT_CONFIG, r#"{"presets": {"local": {}}}"#);
    sandbox
        .run(&["preset", "apply", "local", "--user"])
        .assert_status(1)
        .assert_stderr(&["only this project defines preset `local`", "--project"]);
    sandbox.run_ok(&["preset", "apply", "local"]);
    assert_eq!(
        sandbox.read(PROJECT_CONFIG),
        r#"{"preset": "local", "presets": {"local": {}}}"#
    );
    assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);
}

#[test]
fn apply_with_overridden_model_prints_note() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["config", "set", "agents.oracle.model", "pinned/model"]);
    sandbox.write(
        "home/.local/state/opencode/model.json",
        r#"{"variant": {"acme/small": "max"}}"#,
    );
    sandbox
        .run(&["preset", "apply", "cheap"])
        .assert_status(0)
        .assert_stderr(&["oracle is pinned by root agents", "remembers variant `max`"]);
}

#[test]
fn new_without_config_creates_file() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&[
        "preset",
        "new",
        "base",
        "oracle=acme/large#high",
        "fixer=acme/small",
        "fixer=other/small#low",
    ]);
    sandbox.run_ok(&["preset", "new", "kid", "--extends", "base"]);
    assert_snapshot!(sandbox.read(USER_CONFIG));
}

#[test]
fn new_invalid_argument_writes_nothing() {
    let sandbox = create_sandbox();
    let before = sandbox.snapshot_files();
    for name in ["v1.2", "__omo_x", "constructor", ""] {
        let message = format!("invalid preset name `{name}`");
        sandbox
            .run(&["preset", "new", name])
            .assert_status(1)
            .assert_stderr(&[&message]);
    }
    sandbox
        .run(&["preset", "new", "best"])
        .assert_status(1)
        .assert_stderr(&["preset `best` already exists"]);
    sandbox
        .run(&["preset", "new", "x", "orcale=a/b"])
        .assert_status(1)
        .assert_stderr(&["did you mean `oracle`?"]);
    sandbox
        .run(&["preset", "new", "x", "oracle=bare"])
        .assert_status(2)
        .assert_stderr(&["PROVIDER/MODEL"]);
    sandbox
        .run(&["preset", "new", "x", "--extends", "ghost"])
        .assert_status(1)
        .assert_stderr(&["there is no preset `ghost`"]);
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn rm_preset_in_use_fails() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["preset", "new", "kid", "--extends", "cheap"]);
    sandbox
        .run(&["preset", "rm", "best"])
        .assert_status(1)
        .assert_stderr(&["is active"]);
    sandbox
        .run(&["preset", "rm", "cheap"])
        .assert_status(1)
        .assert_stderr(&["`kid` extends `cheap`"]);
    sandbox.run_ok(&["preset", "rm", "kid"]);
    assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);

    sandbox.run_ok(&["resolve", "--write"]);
    sandbox.run_ok(&["preset", "apply", "cheap", "--project"]);
    let home = sandbox.path("home").display().to_string();
    sandbox
        .run(&["preset", "rm", "cheap", "-C", &home])
        .assert_status(1)
        .assert_stderr(&["is active", "code/repo"]);
}

#[test]
fn apply_in_plugin_mode_with_leftover_output_suggests_uninstall() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox.write(USER_HOST_CONFIG, r#"{"plugin": ["oh-my-opencode-slim"]}"#);
    sandbox
        .run(&["preset", "apply", "cheap"])
        .assert_status(0)
        .assert_stderr(&["is pinned by", "`omos uninstall` removes"]);
    sandbox.run_ok(&["uninstall", "--yes"]);
    assert!(
        !sandbox
            .run_ok(&["preset", "apply", "cheap"])
            .to_string()
            .contains("is pinned by")
    );
}

#[test]
fn diff_with_overridden_model_prints_note() {
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        (
            USER_HOST_CONFIG,
            r#"{"agent": {"oracle": {"model": "own/x"}}}"#,
        ),
    ]);
    sandbox
        .run(&["preset", "diff", "best", "cheap"])
        .assert_status(0)
        .assert_stderr(&["the model of oracle is pinned by"]);
}

#[test]
fn install_model_with_variant_stores_variant_separately() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&[
        "install",
        "--strong",
        "acme/large#high",
        "--fast",
        "acme/small",
    ]);

    let agents = &sandbox.run_ok(&["preset", "show", "--json"]).parse_json()["agents"];
    assert_eq!(
        agents["oracle"],
        json!({"model": "acme/large", "variant": "high"})
    );
    assert_eq!(agents["fixer"], json!({"model": "acme/small"}));
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["variant"],
        "high"
    );
}

#[test]
fn apply_over_placeholder_prints_note() {
    let config = r#"{"preset": "{env:CHOICE}", "presets": {"a": {}, "b": {}}}"#;
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);
    sandbox.set_var("CHOICE", "a");
    assert_snapshot!(sandbox.run_ok(&["preset", "apply", "b"]));
}

#[test]
fn model_in_root_agents_prints_note_about_presets() {
    let sandbox = create_sandbox();
    assert_snapshot!(sandbox.run_ok(&["config", "set", "agents.oracle.model", "a/b"]));

    let other_field = sandbox.run_ok(&["config", "set", "agents.oracle.color", "info"]);
    assert!(!other_field.to_string().contains("every preset"));
}

#[test]
fn run_with_misspelt_preset_flag_does_not_suggest_doctor() {
    assert_snapshot!(create_sandbox().run(&["run", "--dry-run", "--preset", "chep"]));
}
