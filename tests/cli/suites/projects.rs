//! Project outputs: personal ones that overlay the user's, and shared ones that are committed.

use std::fs;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{
    PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, TWO_PRESETS, USER_CONFIG, USER_HOST_CONFIG,
    USER_OUTPUT, rules,
};

const RESOLVE_WRITE: &[&str] = &["resolve", "--write"];
const INNER_OUTPUT: &str = "home/code/repo/.opencode/opencode.json";
const PROJECT_LOCKFILE: &str = "home/code/repo/omos.lock";
const EXCLUDE_FILE: &str = "home/code/repo/.git/info/exclude";
const ORACLE_OVERRIDE: &str = r#"{"agents": {"oracle": {"model": "project/model"}}}"#;

/// Returns a sandbox with [`TWO_PRESETS`] and `files`, whose project is committed to Git.
fn create_repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_files(&[&[(USER_CONFIG, TWO_PRESETS)], files].concat());
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_git(PROJECT, &["add", "."]);
    sandbox.run_git(PROJECT, &["commit", "--allow-empty", "-m", "start"]);
    sandbox
}

fn get_git_status(sandbox: &Sandbox) -> String {
    sandbox.run_git(PROJECT, &["status", "--porcelain"])
}

#[test]
fn personal_output_new_has_only_differences_and_is_excluded() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    assert_snapshot!(sandbox.run(RESOLVE_WRITE));
    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT)["agent"],
        json!({"oracle": {"model": "project/model", "variant": "high"}})
    );
    assert!(!sandbox.read(USER_OUTPUT).contains("project/model"));
    assert_eq!(get_git_status(&sandbox), "");
}

#[test]
fn personal_output_from_outside_project_is_refreshed_unless_invalid() {
    let mut sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    sandbox.run_ok(RESOLVE_WRITE);
    sandbox
        .set_cwd("home")
        .run_ok(&["preset", "apply", "cheap"]);
    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT)["agent"]["oracle"]["variant"],
        ""
    );

    sandbox.write(
        PROJECT_CONFIG,
        r#"{"agents": {"oracle": {"model": "{env:ONLY_THERE}"}}}"#,
    );
    let old_output = sandbox.read(PROJECT_OUTPUT);
    sandbox
        .run_ok(&["preset", "apply", "best"])
        .assert_stderr(&["ONLY_THERE", "the output of ~/code/repo is left as it was"]);
    assert_eq!(sandbox.read(PROJECT_OUTPUT), old_output);
}

#[test]
fn personal_output_without_differences_is_removed() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    let old_exclusions = sandbox.read(EXCLUDE_FILE);
    sandbox.run_ok(RESOLVE_WRITE);
    assert!(sandbox.exists(PROJECT_OUTPUT));

    sandbox.write(PROJECT_CONFIG, "{}").run_ok(RESOLVE_WRITE);
    assert!(!sandbox.exists(PROJECT_OUTPUT));
    assert!(!sandbox.exists(PROJECT_LOCKFILE));
    assert_eq!(sandbox.read(EXCLUDE_FILE), old_exclusions);
}

#[test]
fn personal_output_default_path_tracked_uses_inner_path() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE), (PROJECT_OUTPUT, "{}")]);
    sandbox.run_ok(RESOLVE_WRITE);
    assert_eq!(
        sandbox.read_json(INNER_OUTPUT)["agent"]["oracle"]["model"],
        "project/model"
    );
    assert_eq!(get_git_status(&sandbox), "");
}

#[test]
fn personal_output_both_paths_tracked_fails() {
    let sandbox = create_repository(&[
        (PROJECT_CONFIG, ORACLE_OVERRIDE),
        (PROJECT_OUTPUT, "{}"),
        (INNER_OUTPUT, "{}"),
    ]);
    let old_tree = sandbox.snapshot_files();
    sandbox
        .run(RESOLVE_WRITE)
        .assert_status(1)
        .assert_stderr(&["--shared", "omos run"]);
    assert_eq!(sandbox.snapshot_files(), old_tree);
}

#[test]
fn personal_output_project_denies_and_servers_are_restated() {
    let host_config = json!({
        "permission": {"skill": {"simplify": "deny"}},
        "mcp": {"db": {"type": "local", "command": ["true"]}},
    });
    let sandbox = create_repository(&[("home/code/repo/opencode.jsonc", &host_config.to_string())]);
    sandbox.run_ok(RESOLVE_WRITE);

    let oracle_rules = [USER_OUTPUT, PROJECT_OUTPUT]
        .map(|path| rules::parse_rules(&sandbox.read_json(path)["agent"]["oracle"]["permission"]))
        .concat();
    assert_eq!(
        rules::find_effect(&oracle_rules, "skill", "simplify"),
        Some("deny")
    );
    assert_eq!(
        rules::find_effect(&oracle_rules, "db_query", "*"),
        Some("deny")
    );
}

#[test]
fn personal_output_field_that_cannot_be_unset_is_reported() {
    let config = json!({
        "preset": "lean",
        "presets": {"lean": {
            "orchestrator": {"model": "acme/small"},
            "oracle": {"inheritModelFrom": "session"},
        }},
    });
    let sandbox = create_repository(&[(PROJECT_CONFIG, &config.to_string())]);

    sandbox
        .run_ok(&["resolve", "--write", "--host", "v1"])
        .assert_stderr(&["cannot unset the `temperature`"]);
    let agents = &sandbox.read_json(PROJECT_OUTPUT)["agent"];
    assert_eq!(agents["oracle"], json!({"model": "", "variant": ""}));
    assert_eq!(agents["critic"], json!({"disable": true}));

    sandbox
        .run_ok(&["resolve", "--write", "--host", "v2"])
        .assert_stderr(&["cannot unset the `model`", "it runs on acme/small"]);
    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT)["agent"]["oracle"]["model"],
        "acme/small"
    );

    let table = sandbox
        .run_ok(&["preset", "apply", "lean", "--host", "v2"])
        .stdout;
    let oracle_row = table.lines().find(|row| row.starts_with("oracle"));
    assert!(
        oracle_row.is_some_and(|row| row.ends_with("acme/small")),
        "{table}"
    );
}

#[test]
fn shared_output_is_complete_and_independent_of_user_config() {
    let mut sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    sandbox.run_ok(RESOLVE_WRITE);
    sandbox.run_ok(&["resolve", "--write", "--shared"]);
    let shared_output = sandbox.read(PROJECT_OUTPUT);
    assert!(shared_output.contains("project/model"), "{shared_output}");
    assert!(shared_output.contains("You lead"), "{shared_output}");
    assert!(!shared_output.contains("acme/"), "{shared_output}");
    assert_eq!(get_git_status(&sandbox), "?? omos.lock\n?? opencode.json\n");

    let team = sandbox.run_ok(&["explain", "--json"]).parse_json();
    assert_eq!(team["agents"]["oracle"]["model"], "project/model");
    assert_eq!(team["agents"]["fixer"]["model"], "acme/large");

    // A command outside the project does not refresh a shared output.
    sandbox.write(PROJECT_CONFIG, "{}");
    sandbox.run_ok(&["-C", "..", "preset", "apply", "cheap"]);
    assert_eq!(sandbox.read(PROJECT_OUTPUT), shared_output);

    // The check works in an empty home, as in CI, even without the lock file.
    sandbox.set_var("HOME", "$ROOT/ci");
    sandbox
        .run(&["resolve", "--check"])
        .assert_status(1)
        .assert_stdout(&["project/model"]);
    sandbox.write(PROJECT_CONFIG, ORACLE_OVERRIDE);
    sandbox.run_ok(&["resolve", "--check"]);
    fs::remove_file(sandbox.path(PROJECT_LOCKFILE)).unwrap();
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn nested_output_below_inner_path_overrides_it_only_on_v2() {
    let mut sandbox = create_repository(&[
        (PROJECT_CONFIG, ORACLE_OVERRIDE),
        (PROJECT_OUTPUT, "{}"),
        (
            "home/code/repo/pkg/.opencode/oh-my-opencode-slim.json",
            r#"{"agents": {"oracle": {"model": "nested/model"}}}"#,
        ),
    ]);
    sandbox.set_cwd("home/code/repo/pkg");
    // On v1, the outermost `.opencode` directory has the highest precedence.
    sandbox
        .run(&["resolve", "--write", "--host", "v1"])
        .assert_status(1)
        .assert_stderr(&["override any output", "omos run"]);

    sandbox.run_ok(RESOLVE_WRITE);
    let nested_output = sandbox.read_json("home/code/repo/pkg/.opencode/opencode.json");
    assert_eq!(nested_output["agent"]["oracle"]["model"], "nested/model");
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn personal_output_now_tracked_is_unchanged_from_outside_project() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    sandbox.run_ok(RESOLVE_WRITE);
    sandbox.run_git(PROJECT, &["add", "--force", "opencode.json"]);
    let old_output = sandbox.read(PROJECT_OUTPUT);
    sandbox
        .run_ok(&["-C", "..", "preset", "apply", "cheap"])
        .assert_stderr(&["Git now tracks"]);
    assert_eq!(sandbox.read(PROJECT_OUTPUT), old_output);
}

#[test]
fn personal_output_without_lockfile_is_adopted() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, r#"{"preset": "cheap"}"#)]);
    sandbox.run_ok(RESOLVE_WRITE);
    fs::remove_file(sandbox.path(PROJECT_LOCKFILE)).unwrap();
    sandbox.run_ok(&["preset", "apply", "best"]);
    assert!(!sandbox.exists(PROJECT_OUTPUT));
}

#[test]
fn shared_output_overriding_user_settings_is_reported() {
    let host_config =
        r#"{"permission": {"skill": "deny"}, "agent": {"oracle": {"model": "user/model"}}}"#;
    let sandbox = create_repository(&[
        (PROJECT_CONFIG, ORACLE_OVERRIDE),
        (USER_HOST_CONFIG, host_config),
    ]);
    sandbox.run_ok(&["resolve", "--write", "--user"]);
    sandbox.run_ok(&["resolve", "--write", "--shared"]);
    fs::remove_file(sandbox.path(INNER_OUTPUT)).unwrap();
    fs::remove_file(sandbox.path(&format!("{PROJECT}/.opencode/omos.lock"))).unwrap();
    sandbox.run_ok(&["doctor"]).assert_stdout(&[
        "shared-allow",
        "`oracle` is not restricted by your `skill: deny`",
    ]);

    let team = sandbox.run_ok(&["explain", "--json"]).parse_json();
    assert_eq!(team["preset"], "best");
    let oracle_model = &team["agents"]["oracle"]["fields"]["model"];
    assert_eq!(oracle_model["value"], "project/model");
    assert_eq!(oracle_model["beat"][0]["value"], "user/model");
    let orchestrator = &team["agents"]["orchestrator"];
    assert_eq!(orchestrator["fields"]["model"]["reason"], "preset best");
    assert_eq!(orchestrator["fallbacks"][0]["id"], "other/large");
}

#[test]
fn project_config_backup_is_excluded_from_git() {
    let sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    let backup_path = format!("{PROJECT_CONFIG}.bak");
    sandbox.write(&backup_path, "{}");
    sandbox.run_ok(&["config", "unset", "agents.oracle.model"]);
    assert_eq!(sandbox.read(&backup_path), ORACLE_OVERRIDE);
    assert!(!get_git_status(&sandbox).contains(".bak"));
}

#[test]
fn undo_moved_project_reports_skipped_file() {
    let mut sandbox = create_repository(&[(PROJECT_CONFIG, ORACLE_OVERRIDE)]);
    sandbox.run_ok(&["config", "unset", "agents.oracle.model"]);
    fs::rename(sandbox.path(PROJECT), sandbox.path("home/moved")).unwrap();
    sandbox
        .set_cwd("home")
        .run_ok(&["undo"])
        .assert_stderr(&["is not reverted: its directory no longer exists"]);
}
