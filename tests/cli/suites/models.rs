//! The model catalog: `omos models`, doctor's checks of models, and teams from one provider.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::*;

const CATALOG: &str = include_str!("../../fixtures/catalog.json");
const V1_CACHE: &str = "home/.cache/opencode/models.json";

/// Creates a sandbox with the team's `config`, in which `OPENCODE_MODELS_PATH` names [`CATALOG`].
pub(super) fn create_catalog_sandbox(config: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_files(&[("home/catalog.json", CATALOG), (USER_CONFIG, config)]);
    sandbox.set_var("OPENCODE_MODELS_PATH", "$ROOT/home/catalog.json");
    sandbox
}

/// Sends the event with which the bridge on `host` reports `models`.
pub(super) fn report_models(sandbox: &Sandbox, host: &str, models: Value) {
    let event =
        json!({"event": "models", "host": host, "directory": sandbox.cwd, "models": models});
    sandbox
        .run_with_input(&["hook"], &event.to_string())
        .assert_status(0);
}

fn list_ids(sandbox: &Sandbox, host: &str) -> Vec<Value> {
    let models = sandbox
        .run_ok(&["models", "--json", "--host", host])
        .parse_json();
    models
        .as_array()
        .unwrap()
        .iter()
        .map(|model| model["id"].clone())
        .collect()
}

/// Returns the code and the message of each of doctor's diagnostics about a model or a provider.
fn list_findings(sandbox: &Sandbox, host: &str) -> Vec<String> {
    let report = sandbox
        .run(&["doctor", "--json", "--host", host])
        .parse_json();
    let mut findings = Vec::new();
    for diagnostic in report["diagnostics"].as_array().unwrap() {
        let [code, message] = ["code", "message"].map(|key| diagnostic[key].as_str().unwrap());
        if ["model", "variant", "provider", "outdated"]
            .iter()
            .any(|word| code.contains(word))
        {
            findings.push(format!("{code}: {message}"));
        }
    }
    findings
}

#[test]
fn models_with_query_prints_matches_and_age() {
    let sandbox = create_catalog_sandbox("{}");
    assert_snapshot!(sandbox.run(&["models", "ORCA", "acme"]));
    sandbox.run(&["models", "absent"]).assert_status(1);
}

#[test]
fn models_json_includes_declarations() {
    let sandbox = create_catalog_sandbox("{}");
    let declared = json!({"limit": {"context": 8000}, "cost": {"input": 1, "output": 2}});
    let providers = json!({"local": {"models": {"orca": declared}}, "acme": {"models": {"orca-3": {"variants": {"deep": {}}}}}});
    sandbox.write(USER_HOST_CONFIG, json!({"provider": providers}).to_string());

    let models = sandbox.run_ok(&["models", "--json", "orca"]).parse_json();

    assert_eq!(models[0]["status"], "deprecated");
    assert_eq!(models[1]["variants"], json!(["low", "high", "deep"]));
    assert_eq!(models[2]["id"], "acme/orca-3-fast");
    assert_eq!(models[2]["cost"]["output"], 40.0);
    assert_eq!(models[5]["id"], "local/orca");
    assert_eq!(models[5]["contextLimit"], 8000);
}

#[test]
fn models_without_usable_catalog_says_why() {
    let mut sandbox = Sandbox::with_files(&[(V1_CACHE, CATALOG), ("broken.json", "{")]);
    assert!(list_ids(&sandbox, "v1").contains(&json!("acme/orca-3")));
    sandbox
        .run(&["models", "--host", "v2"])
        .assert_status(2)
        .assert_stderr(&["omos models --refresh"]);

    sandbox.set_var("OPENCODE_MODELS_PATH", "$ROOT/broken.json");
    sandbox
        .run(&["models"])
        .assert_status(2)
        .assert_stderr(&["broken.json", "not complete JSON"]);
}

#[test]
fn saved_list_replaces_cache_and_keeps_no_header() {
    let sandbox = Sandbox::with_files(&[(V1_CACHE, CATALOG)]);
    let model = json!({"providerID": "acme", "id": "new", "headers": {"x-key": "made-up-key"}});

    report_models(&sandbox, "v1", json!([model]));

    assert_eq!(list_ids(&sandbox, "v1"), ["acme/new"]);
    let mut contents = sandbox.snapshot_files().into_values();
    assert!(!contents.any(|bytes| String::from_utf8_lossy(&bytes).contains("made-up-key")));
    report_models(&sandbox, "v1", json!([]));
    assert_eq!(list_ids(&sandbox, "v1"), ["acme/new"]);
}

#[test]
fn saved_list_of_project_with_provider_settings_applies_only_there() {
    let mut sandbox = Sandbox::new();
    let [first, second] = ["acme", "other"].map(|id| json!({"providerID": id, "id": "m"}));
    report_models(&sandbox, "v2", json!([first, second]));
    sandbox.write(PROJECT_OUTPUT, r#"{"enabled_providers": ["acme"]}"#);

    report_models(&sandbox, "v2", json!([first]));

    assert_eq!(list_ids(&sandbox, "v2"), ["acme/m"]);
    assert_eq!(
        list_ids(sandbox.set_cwd("home"), "v2"),
        ["acme/m", "other/m"]
    );
}

#[cfg(unix)]
#[test]
fn refresh_failing_host_keeps_list_and_reports_its_error() {
    use std::os::unix::fs::PermissionsExt;
    let mut sandbox =
        Sandbox::with_files(&[("bin/opencode", "#!/bin/sh\necho 'bad config' >&2\n")]);
    std::fs::set_permissions(
        sandbox.path("bin/opencode"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    report_models(&sandbox, "v2", json!([{"providerID": "acme", "id": "m"}]));

    sandbox.set_var("PATH", "$ROOT/bin");
    sandbox
        .run(&["models", "--refresh", "--host", "v2"])
        .assert_status(2)
        .assert_stderr(&["bad config"]);

    assert_eq!(list_ids(&sandbox, "v2"), ["acme/m"]);
}

#[test]
fn doctor_reports_each_kind_of_unusable_model_on_both_hosts() {
    let config = json!({
        "preset": "used",
        "disabled_agents": [],
        "presets": {
            "used": {
                "orchestrator": {"model": ["acme/orca-3-fast", "acme/orca-1"]},
                "oracle": {"model": "acme/orca-3", "variant": "xhigh"},
                "observer": {"model": "acme/orca-3-mini"},
                "fixer": {"model": "unknown/model"},
            },
            "old": {"oracle": {"model": "acme/orca-2"}},
            "older": {"oracle": {"model": "acme/orca-0"}},
        },
        "council": {"presets": {"default": {"a": {"model": "acme/wren-1-free"}, "b": {"model": "acme/painter-1"}}}},
    });
    let sandbox = create_catalog_sandbox(&format!("{config:#}"));

    assert_snapshot!(list_findings(&sandbox, "v2").join("\n"));
    assert_eq!(list_findings(&sandbox, "v1"), list_findings(&sandbox, "v2"));
}

#[test]
fn doctor_reports_disconnected_provider_from_logins_or_saved_list() {
    let config = r#"{"agents": {"oracle": {"model": ["acme/orca-3", "other/wren-3-free"]}}}"#;
    let expected = ["disconnected-provider: the provider `other` is not connected"];
    let mut sandbox = create_catalog_sandbox(config);
    assert_eq!(list_findings(&sandbox, "v1"), [""; 0]);

    sandbox.write(
        "home/.local/share/opencode/auth.json",
        r#"{"acme": {"type": "api"}}"#,
    );
    report_models(
        &sandbox,
        "v2",
        json!([{"providerID": "acme", "id": "orca-3"}]),
    );

    assert_eq!(list_findings(&sandbox, "v1"), expected);
    assert_eq!(list_findings(&sandbox, "v2"), expected);
    assert_eq!(
        list_findings(sandbox.set_var("OTHER_API_KEY", "made-up"), "v1"),
        [""; 0]
    );
}

#[test]
fn typed_model_is_checked_by_each_command() {
    let sandbox = create_catalog_sandbox("{}");
    for arguments in [
        &["config", "set", "presets.spare.oracle.model", "acme/orca-2"][..],
        &["preset", "new", "next", "oracle=acme/orca-2"],
        &["install", "--strong", "acme/orca-2"],
    ] {
        sandbox
            .run_ok(arguments)
            .assert_stderr(&["`acme/orca-2` is deprecated"]);
    }
}

#[test]
fn preset_new_with_provider_fills_unassigned_roles() {
    let sandbox = create_catalog_sandbox("{}");

    sandbox.run_ok(&[
        "preset",
        "new",
        "a",
        "--provider",
        "acme",
        "designer=other/wren-3-free",
    ]);

    let expected = json!({
        "orchestrator": {"model": "acme/orca-3"},
        "oracle": {"model": "acme/orca-3", "variant": "high"},
        "explorer": {"model": "acme/orca-3-mini"},
        "fixer": {"model": "acme/orca-3-plus"},
        "designer": {"model": "other/wren-3-free"},
    });
    assert_eq!(sandbox.read_json(USER_CONFIG)["presets"]["a"], expected);
    sandbox
        .run(&["preset", "new", "b", "--provider", "acne"])
        .assert_status(1)
        .assert_stderr(&["`acme`"]);
}

#[test]
fn install_with_provider_writes_team_that_doctor_accepts() {
    let sandbox = create_catalog_sandbox("{}");

    sandbox.run_ok(&["install", "--provider", "acme", "--fast", "acme/wren-2"]);

    let agents = &sandbox.read_json(USER_OUTPUT)["agent"];
    assert_eq!(agents["oracle"]["model"], "acme/orca-3");
    assert_eq!(agents["fixer"]["model"], "acme/wren-2");
    sandbox.run_ok(&["doctor", "--strict"]);
}

#[test]
fn preset_diff_shows_prices() {
    let config = r#"{"presets": {"a": {"oracle": {"model": "acme/orca-3"}}, "b": {"oracle": {"model": "other/wren-3-free"}}}}"#;
    assert_snapshot!(create_catalog_sandbox(config).run(&["preset", "diff", "a", "b"]));
}

#[test]
fn completion_offers_providers_then_models_then_variants() {
    let mut sandbox = create_catalog_sandbox(r#"{"agents": {"oracle": {"model": "acme/orca-3"}}}"#);
    sandbox.set_var("OMOS_COMPLETE", "fish");
    for (words, expected) in [
        ("install --strong ", "acme/\nother/\n"),
        ("install --strong acme/w", "acme/wren-2\n"),
        (
            "preset new a oracle=acme/orca-3#h",
            "oracle=acme/orca-3#high\n",
        ),
        (
            "config set agents.fixer.model ot",
            "other/wren-3-free\nother/unpriced\n",
        ),
        ("config set agents.oracle.variant l", "low\n"),
    ] {
        let arguments = Vec::from_iter(["--", "omos"].into_iter().chain(words.split(' ')));
        assert_eq!(sandbox.run_ok(&arguments).stdout, expected, "{words}");
    }
}

#[test]
fn undeclared_model_of_custom_provider_is_reported_without_catalog() {
    let host_config = r#"{"provider": {
        "local": {"npm": "@ai-sdk/openai-compatible", "models": {"large": {}}},
        "acme": {"options": {"baseURL": "http://localhost:1"}, "models": {"large": {}}}}}"#;
    let config =
        r#"{"agents": {"oracle": {"model": "local/other"}, "fixer": {"model": "acme/other"}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, host_config), (USER_CONFIG, config)]);

    let outcome = sandbox.run(&["doctor"]);

    outcome.assert_stdout(&["no model `local/other`", "declares `large`"]);
    assert!(!outcome.stdout.contains("no model `acme"), "{outcome}");
}
