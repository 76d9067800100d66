//! `omos preset upgrade`.

use insta::assert_snapshot;
use serde_json::json;

use super::models::{create_catalog_sandbox, report_models};
use crate::support::*;

const UPGRADE: &[&str] = &["preset", "upgrade", "--yes"];
const CONFIG: &str = r#"{
  "preset": "best",
  "presets": {
    "best": {
      // The strongest one.
      "oracle": { "model": "acme/orca-2", "variant": "xhigh" }, // Slow.
      "fixer": { "model": ["acme/orca-2-mini", { "id": "acme/orca-2", "variant": "low" }] },
    },
    "free": {
      "explorer": { "model": "acme/wren-1-free" },
      "designer": { "model": "acme/orca-1", "options": { "model": "acme/orca-2" } },
    },
  },
  "council": { "presets": { "default": { "a": { "model": "acme/orca-2" } } } },
}
"#;

#[test]
fn upgrade_replaces_retired_models_and_keeps_other_bytes() {
    let sandbox = create_catalog_sandbox(&CONFIG.replace('\n', "\r\n"));
    sandbox.write(USER_HOST_CONFIG, r#"{"small_model": "acme/orca-2"}"#);
    sandbox.run_ok(&["resolve", "--write"]);

    assert_snapshot!(sandbox.run(UPGRADE));

    let expected = CONFIG
        .replace("orca-2", "orca-3")
        .replace(
            r#""acme/orca-1", "options": { "model": "acme/orca-3" }"#,
            r#""acme/orca-3", "options": { "model": "acme/orca-2" }"#,
        )
        .replace("xhigh", "high");
    assert_eq!(sandbox.read(USER_CONFIG), expected.replace('\n', "\r\n"));
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["model"],
        "acme/orca-3"
    );
    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.read(USER_CONFIG), CONFIG.replace('\n', "\r\n"));
}

#[test]
fn upgrade_without_terminal_or_yes_writes_nothing() {
    let sandbox = create_catalog_sandbox(CONFIG);

    sandbox
        .run(&["preset", "upgrade"])
        .assert_status(2)
        .assert_stdout(&["acme/orca-3"])
        .assert_stderr(&["--yes"]);

    assert_eq!(sandbox.read(USER_CONFIG), CONFIG);
}

#[test]
fn upgrade_named_preset_changes_only_that_one() {
    let sandbox = create_catalog_sandbox(CONFIG);

    sandbox.run_ok(&["preset", "upgrade", "free", "--yes"]);

    assert_eq!(
        sandbox.read(USER_CONFIG),
        CONFIG.replace("orca-1", "orca-3")
    );
    sandbox
        .run(&["preset", "upgrade", "fre"])
        .assert_status(1)
        .assert_stderr(&["`free`"]);
}

#[test]
fn upgrade_covers_project_file_and_file_with_other_errors() {
    let sandbox = create_catalog_sandbox(
        r#"{"agents": {"oracle": {"model": "acme/orca-2", "temperature": "x"}}}"#,
    );
    sandbox.write(
        PROJECT_CONFIG,
        r#"{"agents": {"fixer": {"model": ["acme/orca-1", "acme/orca-2"]}}}"#,
    );

    sandbox.run_ok(UPGRADE);

    assert_eq!(
        sandbox.read_json(USER_CONFIG)["agents"]["oracle"]["model"],
        "acme/orca-3"
    );
    assert_eq!(
        sandbox.read_json(PROJECT_CONFIG)["agents"]["fixer"]["model"],
        json!(["acme/orca-3"])
    );
}

#[test]
fn replace_swaps_any_model_without_catalog() {
    let config =
        json!({"agents": {"oracle": {"model": "a/x"}, "fixer": {"model": ["a/y", "a/x"]}}});
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);

    sandbox.run_ok(&["preset", "upgrade", "--replace", "a/x=b/z#low"]);

    let expected = json!({
        "oracle": {"model": "b/z", "variant": "low"},
        "fixer": {"model": ["a/y", {"id": "b/z", "variant": "low"}]},
    });
    assert_eq!(sandbox.read_json(USER_CONFIG)["agents"], expected);
    sandbox
        .run(&["preset", "upgrade", "--replace", "a/x=b/z"])
        .assert_status(1)
        .assert_stderr(&["does not use `a/x`"]);
}

#[test]
fn upgrade_model_that_host_listed_as_free_is_not_moved_to_paid_one() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"agents": {"oracle": {"model": "acme/wren-1"}}}"#,
    )]);
    let build_model = |id: &str, price: u8| json!({"providerID": "acme", "id": id, "cost": [{"input": price, "output": price}]});
    report_models(
        &sandbox,
        "v2",
        json!([build_model("wren-1", 0), build_model("wren-2", 1)]),
    );
    report_models(&sandbox, "v2", json!([build_model("wren-2", 1)]));

    sandbox
        .run_ok(&[UPGRADE, &["--host", "v2"]].concat())
        .assert_stdout(&["acme/wren-2, is not free"]);
}

#[test]
fn upgrade_follows_inherited_models_and_variants() {
    let presets = json!({
        "base": {"oracle": {"model": "acme/orca-2", "variant": "xhigh"}},
        "own-model": {"extends": "base", "oracle": {"model": "local/large"}},
        "own-variant": {"extends": "base", "oracle": {"variant": "medium"}},
    });
    let sandbox = create_catalog_sandbox(&json!({"presets": presets}).to_string());

    sandbox.run_ok(&["preset", "upgrade", "own-variant", "--yes"]);

    let presets = &sandbox.read_json(USER_CONFIG)["presets"];
    assert_eq!(
        presets["base"]["oracle"],
        json!({"model": "acme/orca-3", "variant": "high"})
    );
    assert_eq!(presets["own-model"]["oracle"]["variant"], "xhigh");
    assert_eq!(presets["own-variant"]["oracle"]["variant"], "high");
}

#[test]
fn upgrade_replaces_models_in_legacy_chains() {
    let config = json!({"fallback": {"chains": {"oracle": ["acme/orca-2", "acme/wren-2"]}}});
    let sandbox = create_catalog_sandbox(&config.to_string());

    sandbox.run(UPGRADE);

    let chains = &sandbox.read_json(USER_CONFIG)["fallback"]["chains"];
    assert_eq!(*chains, json!({"oracle": ["acme/orca-3", "acme/wren-2"]}));
}
