//! Teams and monorepos: `install --project`, the local layer, `--recursive` and CI.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{
    PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, PROJECT_SETTINGS, Sandbox, TWO_PRESETS, USER_CONFIG,
    USER_HOST_CONFIG,
};

const LOCAL_CONFIG: &str = "home/code/repo/.opencode/oh-my-opencode-slim.local.jsonc";
const LOCAL_OUTPUT: &str = "home/code/repo/.opencode/opencode.json";
const WEB_CONFIG: &str = "home/code/repo/apps/web/.opencode/oh-my-opencode-slim.jsonc";
const WEB_OUTPUT: &str = "home/code/repo/apps/web/opencode.json";
const TEAM_CONFIG: &str = r#"{"preset": "team", "presets": {
    "team": {"oracle": {"model": "team/deep"}}, "other": {"oracle": {"model": "team/other"}}}}"#;
const FIXER_OVERRIDE: &str = r#"{"agents": {"fixer": {"model": "web/fast"}}}"#;
const CI_RECIPE: [&[&str]; 2] = [
    &["doctor", "--strict", "--recursive", "--format", "github"],
    &["resolve", "--check", "--recursive"],
];

/// Returns a sandbox with the user's team installed, whose project is a repository with `files`.
fn create_repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox.run_ok(&["install"]);
    sandbox.run_git(PROJECT, &["init"]);
    for (path, content) in files {
        sandbox.write(path, content);
    }
    sandbox
}

/// Like [`create_repository`], with every output shared and committed.
fn create_shared_repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = create_repository(files);
    sandbox.run_ok(&["resolve", "--write", "--shared", "--recursive"]);
    commit_all(&sandbox);
    sandbox
}

fn commit_all(sandbox: &Sandbox) {
    sandbox.run_git(PROJECT, &["add", "-A"]);
    sandbox.run_git(PROJECT, &["commit", "-m", "team"]);
}

fn get_git_status(sandbox: &Sandbox) -> String {
    sandbox.run_git(PROJECT, &["status", "--porcelain"])
}

/// Returns a sandbox with an empty home and a clone of the project of `origin`.
fn clone_to_clean_home(origin: &Sandbox) -> Sandbox {
    let runner = Sandbox::new();
    let url = origin.path(PROJECT).display().to_string();
    runner.run_git(PROJECT, &["clone", &url, "."]);
    runner
}

fn read_oracle(sandbox: &Sandbox, output: &str) -> Value {
    sandbox.read_json(output)["agent"]["oracle"].clone()
}

#[test]
fn project_install_beside_user_team_gives_teammates_whole_team() {
    let sandbox = create_repository(&[]);
    assert_snapshot!(sandbox.run_ok(&["install", "--project"]));
    sandbox.run_ok(&["doctor", "--strict"]);
    commit_all(&sandbox);

    let runner = clone_to_clean_home(&sandbox);
    assert!(runner.exists(PROJECT_CONFIG));
    assert!(runner.exists(&format!("{PROJECT}/.opencode/commands/deepwork.md")));
    assert!(read_oracle(&runner, PROJECT_OUTPUT)["prompt"].is_string());
    assert!(!runner.read(PROJECT_OUTPUT).contains("acme/"));
    for arguments in CI_RECIPE {
        runner.run_ok(arguments);
    }
}

#[test]
fn project_install_with_user_preset_selected_stays_personal() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, r#"{"preset": "cheap"}"#)]);

    sandbox
        .run_ok(&["install", "--project"])
        .assert_stderr(&["this output is personal"]);

    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn ci_recipe_with_project_guard_passes_on_clean_runner() {
    let guard = r#"{"guard": {"commands": {"deny": ["terraform apply *"]}}}"#;
    let sandbox =
        create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG), (PROJECT_SETTINGS, guard)]);
    let runner = clone_to_clean_home(&sandbox);
    for arguments in CI_RECIPE {
        runner.run_ok(arguments);
    }

    runner.write(USER_HOST_CONFIG, "{}");
    runner
        .run(&["doctor", "--strict"])
        .assert_status(1)
        .assert_stdout(&["missing-bridge"]);
}

#[test]
fn user_preset_in_shared_repository_needs_local_flag() {
    let sandbox = create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);
    assert_snapshot!(sandbox.run(&["preset", "apply", "cheap"]));

    sandbox.run_ok(&["preset", "apply", "cheap", "--local"]);

    assert_eq!(sandbox.read_json(LOCAL_CONFIG)["preset"], "cheap");
    assert_eq!(read_oracle(&sandbox, LOCAL_OUTPUT)["model"], "acme/medium");
    assert_eq!(get_git_status(&sandbox), "");
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn local_output_follows_user_config_and_ends_with_its_layer() {
    let mut sandbox = create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);
    sandbox.run_ok(&["preset", "apply", "cheap", "--local"]);

    sandbox.set_cwd("home");
    sandbox.run_ok(&["config", "set", "presets.cheap.oracle.model", "acme/new"]);
    assert_eq!(read_oracle(&sandbox, LOCAL_OUTPUT)["model"], "acme/new");

    sandbox.set_cwd(PROJECT);
    fs::remove_file(sandbox.path(LOCAL_CONFIG)).unwrap();
    sandbox.run(&["resolve", "--check"]).assert_status(1);
    sandbox.run_ok(&["resolve", "--write"]);
    assert!(!sandbox.exists(LOCAL_OUTPUT));
    assert_eq!(get_git_status(&sandbox), "");
}

#[test]
fn user_uninstall_removes_local_output_and_keeps_shared_one() {
    let sandbox = create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);
    sandbox.run_ok(&["preset", "apply", "cheap", "--local"]);

    sandbox.run_ok(&["uninstall"]);

    assert!(!sandbox.exists(LOCAL_OUTPUT));
    assert_eq!(get_git_status(&sandbox), "");
}

#[test]
fn local_layer_written_by_hand_stays_out_of_committed_files() {
    let sandbox = create_repository(&[]);
    sandbox.run_ok(&["install", "--project"]);
    commit_all(&sandbox);
    sandbox.write(
        LOCAL_CONFIG,
        r#"{"agents": {"fixer": {"displayName": "smith"}}}"#,
    );

    sandbox.run_ok(&["resolve", "--write"]);

    assert!(sandbox.read(LOCAL_OUTPUT).contains("smith"));
    assert_eq!(get_git_status(&sandbox), "");
}

#[test]
fn local_value_without_shared_output_overrides_project() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);

    sandbox.run_ok(&[
        "config",
        "set",
        "--local",
        "agents.oracle.model",
        "my/model",
    ]);
    assert_eq!(read_oracle(&sandbox, PROJECT_OUTPUT)["model"], "my/model");

    sandbox.run_ok(&["config", "unset", "agents.oracle.model"]);
    assert_eq!(read_oracle(&sandbox, PROJECT_OUTPUT)["model"], "team/deep");
    assert_eq!(sandbox.read(PROJECT_CONFIG), TEAM_CONFIG);
}

#[test]
fn local_flag_for_settings_key_or_with_plugin_is_rejected() {
    let sandbox = create_repository(&[]);
    sandbox
        .run(&["config", "set", "--local", "guard.enabled", "true"])
        .assert_status(1)
        .assert_stderr(&["no local layer"]);

    sandbox.write(USER_HOST_CONFIG, r#"{"plugin": ["oh-my-opencode-slim"]}"#);
    sandbox
        .run(&["preset", "apply", "cheap", "--local"])
        .assert_status(1)
        .assert_stderr(&["does not read a local layer"]);

    sandbox.write(LOCAL_CONFIG, r#"{"preset": "cheap"}"#);
    sandbox
        .run(&["config", "get", "preset"])
        .assert_stdout(&["best"]);
    sandbox
        .run(&["doctor"])
        .assert_stdout(&["does not read a local layer"]);
}

#[test]
fn project_preset_in_tracked_file_is_announced() {
    let sandbox = create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);

    sandbox
        .run_ok(&["preset", "apply", "other"])
        .assert_stderr(&["for everyone", "--local"]);
}

#[test]
fn shared_output_keeps_top_level_deny_of_user() {
    let sandbox = create_shared_repository(&[
        (USER_HOST_CONFIG, r#"{"permission": {"skill": "deny"}}"#),
        (PROJECT_CONFIG, "{}"),
    ]);

    assert_eq!(
        sandbox.query_permission_effect(&["oracle", "skill", "simplify"]),
        "deny"
    );
    assert!(read_oracle(&sandbox, LOCAL_OUTPUT)["permission"].is_object());
    sandbox.run_ok(&["resolve", "--check", "--project"]);
    clone_to_clean_home(&sandbox).run_ok(&["resolve", "--check"]);
}

#[test]
fn recursive_with_stale_nested_layer_fails_until_written() {
    let origin = create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG), (WEB_CONFIG, "{}")]);
    let runner = clone_to_clean_home(&origin);
    runner.write(WEB_CONFIG, FIXER_OVERRIDE);

    runner.run_ok(&["resolve", "--check"]);
    for arguments in CI_RECIPE {
        runner
            .run(arguments)
            .assert_status(1)
            .assert_stdout(&["apps/web/opencode.json"]);
    }

    runner.run_ok(&["resolve", "--write", "--recursive", "--project"]);
    assert!(runner.read(WEB_OUTPUT).contains("web/fast"));
    for arguments in CI_RECIPE {
        runner.run_ok(arguments);
    }
}

#[test]
fn recursive_with_broken_nested_layer_fails_unless_ignored() {
    let sandbox = create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);
    sandbox.write(WEB_CONFIG, "{");
    for arguments in CI_RECIPE {
        sandbox.run(arguments).assert_status(1);
    }

    sandbox.write(&format!("{PROJECT}/.gitignore"), "apps/\n");
    for arguments in CI_RECIPE {
        sandbox.run_ok(arguments);
    }
}

#[test]
fn recursive_doctor_reports_root_once_and_fixes_nested_layer() {
    let typo = r#"{"agents": {"fixer": {"temprature": 0.5}}}"#;
    let sandbox = create_repository(&[(PROJECT_CONFIG, typo), (WEB_CONFIG, typo)]);

    let report = sandbox
        .run(&["doctor", "--recursive", "--json"])
        .parse_json();
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    assert_eq!(
        diagnostics
            .filter(|entry| entry["code"] == "unknown-key")
            .count(),
        2
    );

    sandbox.run_ok(&["doctor", "--recursive", "--fix"]);
    assert!(sandbox.read(WEB_CONFIG).contains("temperature"));
}

#[test]
fn root_edit_refreshes_nested_shared_output() {
    let sandbox =
        create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG), (WEB_CONFIG, FIXER_OVERRIDE)]);

    sandbox.run_ok(&["config", "set", "presets.team.oracle.model", "team/new"]);

    assert_eq!(read_oracle(&sandbox, WEB_OUTPUT)["model"], "team/new");
    sandbox.run_ok(&["resolve", "--check", "--recursive"]);
}

#[test]
fn recursive_check_covers_shared_output_whose_layer_is_deleted() {
    let sandbox =
        create_shared_repository(&[(PROJECT_CONFIG, TEAM_CONFIG), (WEB_CONFIG, FIXER_OVERRIDE)]);
    fs::remove_dir_all(sandbox.path(WEB_CONFIG).parent().unwrap()).unwrap();

    for arguments in CI_RECIPE {
        sandbox.run(arguments).assert_status(1);
    }
    sandbox.run_ok(&["resolve", "--write", "--recursive"]);
    assert!(!sandbox.read(WEB_OUTPUT).contains("web/fast"));
}

#[test]
fn unset_variable_in_ci_does_not_fail_strict_doctor() {
    let config = r#"{"agents": {"oracle": {"options": {"apiKey": "{env:TEAM_KEY}"}}}}"#;
    let mut sandbox = create_shared_repository(&[(PROJECT_CONFIG, config)]);
    sandbox
        .run(CI_RECIPE[0])
        .assert_status(1)
        .assert_stdout(&["unset-variable"]);

    sandbox.set_var("CI", "true").run_ok(CI_RECIPE[0]);
}

#[test]
fn local_value_beside_committed_lock_file_needs_bridge() {
    let sandbox = Sandbox::new();
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_ok(&["install", "--project"]);
    commit_all(&sandbox);

    sandbox.run_ok(&[
        "config",
        "set",
        "--local",
        "agents.oracle.model",
        "mine/deep",
    ]);

    sandbox.run_ok(&["resolve", "--check", "--project"]);
    sandbox
        .run_ok(&["explain", "oracle"])
        .assert_stdout(&["mine/deep"]);
    assert_eq!(get_git_status(&sandbox), "");
    sandbox
        .run(&["config", "set", "--local", "liveConfigRefresh", "false"])
        .assert_status(1)
        .assert_stderr(&["tracked-output", "omos.lock"]);
}

#[test]
fn local_value_that_no_loaded_bridge_applies_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_ok(&["install", "--project"]);
    commit_all(&sandbox);
    let key = "agents.oracle.model";
    let set_model = |model| sandbox.run_ok(&["config", "set", "--local", key, model]);
    assert!(!set_model("mine/deep").stderr.contains("differs"));
    sandbox.write("home/code/repo/.opencode/plugins/omos.js", "// Disabled.\n");

    set_model("mine/deeper").assert_stderr(&["runs the generated config", "`oracle` (model)"]);
}

#[test]
fn project_value_that_local_layer_overrides_is_reported() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);
    let set_model =
        |scope| sandbox.run_ok(&["config", "set", scope, "agents.fixer.model", "mine/fast"]);
    assert!(!set_model("--project").stderr.contains("precedence"));
    set_model("--local");

    set_model("--project").assert_stderr(&["local.jsonc also sets `agents.fixer.model`"]);
}

#[test]
fn project_flag_selects_nearest_empty_dot_opencode() {
    let mut sandbox = create_repository(&[(PROJECT_CONFIG, TEAM_CONFIG)]);
    fs::create_dir_all(sandbox.path(WEB_CONFIG).parent().unwrap()).unwrap();
    sandbox.set_cwd("home/code/repo/apps/web");

    sandbox.run_ok(&[
        "config",
        "set",
        "--project",
        "agents.fixer.model",
        "web/fast",
    ]);

    assert!(sandbox.read(WEB_CONFIG).contains("web/fast"));
    assert_eq!(sandbox.read(PROJECT_CONFIG), TEAM_CONFIG);
}

#[test]
fn read_only_output_of_other_project_does_not_block_user_edit() {
    let mut sandbox = create_repository(&[(
        PROJECT_CONFIG,
        r#"{"presets": {"best": {"fixer": {"model": "team/best"}}}}"#,
    )]);
    sandbox.run_ok(&["preset", "apply", "best", "--user"]);
    sandbox.run_ok(&["resolve", "--write"]);
    let output = sandbox.read(PROJECT_OUTPUT);
    let mut permissions = sandbox
        .path(PROJECT_OUTPUT)
        .metadata()
        .unwrap()
        .permissions();
    permissions.set_readonly(true);
    fs::set_permissions(sandbox.path(PROJECT_OUTPUT), permissions).unwrap();
    sandbox.set_cwd("home");

    sandbox
        .run_ok(&["preset", "apply", "cheap", "--user"])
        .assert_stderr(&["cannot update ~/code/repo/opencode.json"]);

    assert!(sandbox.read(USER_CONFIG).contains(r#""preset": "cheap""#));
    assert_eq!(sandbox.read(PROJECT_OUTPUT), output);
}
