//! What `omos doctor` prints, in each format.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

const PLUGIN: &str = r#"{ "plugin": ["oh-my-opencode-slim"] }"#;
const TEAM: &str = r#"{
  "preset": "work",
  "presets": {
    "work": {
      "orchestrator": { "model": "acme/large" },
      "explorer": { "model": "acme/small" },
      "oracle": { "model": "acme/large" },
      "designer": { "model": "acme/large" },
      "fixer": { "model": "acme/small" }
    }
  }
}"#;
const DEAD_DENY: &str = r#"{
  "permission": {
    "bash": { "rm *": "deny", "*": "allow" }
  }
}"#;

fn create_valid_sandbox() -> Sandbox {
    Sandbox::with_files(&[(USER_CONFIG, TEAM), (USER_HOST_CONFIG, PLUGIN)])
}

/// Runs `doctor` with `flags`, and returns the codes of its diagnostics in order.
fn list_codes(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let report = sandbox
        .run(&[&["doctor", "--json"], flags].concat())
        .parse_json();
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|diagnostic| diagnostic["code"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn valid_config_prints_summary_without_writing() {
    let sandbox = create_valid_sandbox();
    let before = sandbox.snapshot_files();
    assert_snapshot!(sandbox.run(&["doctor", "--strict"]));
    assert_eq!(sandbox.snapshot_files(), before);
    assert!(!sandbox.exists("home/.local"));
}

#[test]
fn empty_home_suggests_install() {
    assert_snapshot!(Sandbox::new().run(&["doctor", "--strict"]));
}

#[test]
fn report_with_mixed_severities_lists_errors_first() {
    let sandbox = create_valid_sandbox();
    sandbox.write(PROJECT_OUTPUT, DEAD_DENY);
    sandbox.write(
        PROJECT_CONFIG,
        "{\n  \"preset\": \"work\",\n  \"disabled_agents\": [\"observer\", \"desginer\"]\n}",
    );
    assert_snapshot!(sandbox.run(&["doctor"]));
}

#[test]
fn warning_fails_strict_run_unless_allowed() {
    let sandbox = create_valid_sandbox();
    sandbox.write(
        PROJECT_CONFIG,
        r#"{ "agents": { "oracle": { "model": "acme/other" } } }"#,
    );
    sandbox
        .run(&["doctor"])
        .assert_status(0)
        .assert_stdout(&["warning[shadowed-preset]"]);
    sandbox
        .run(&["doctor", "--strict"])
        .assert_status(1)
        .assert_stdout(&["1 warning."]);
    sandbox.write(
        PROJECT_SETTINGS,
        r#"{ "doctor": { "allow": ["shadowed-preset"] } }"#,
    );
    sandbox
        .run(&["doctor", "--strict"])
        .assert_status(0)
        .assert_stdout(&["No problems found.", "hides 1 diagnostic"]);
}

#[test]
fn scope_flag_filters_diagnostics() {
    let sandbox = create_valid_sandbox();
    sandbox
        .write(PROJECT_OUTPUT, DEAD_DENY)
        .write(USER_SETTINGS, r#"{ "doctr": {} }"#);
    assert_eq!(list_codes(&sandbox, &[]), ["dead-rule", "unknown-key"]);
    assert_eq!(list_codes(&sandbox, &["--user"]), ["unknown-key"]);
    assert_eq!(list_codes(&sandbox, &["--project"]), ["dead-rule"]);
}

#[test]
fn json_report_keeps_plugin_fields() {
    let sandbox = create_valid_sandbox();
    let report = sandbox
        .run(&["doctor", "--json", "--preset", "nope"])
        .parse_json();
    let keys: Vec<_> = report.as_object().unwrap().keys().take(4).collect();
    assert_eq!(keys, ["ok", "project", "configs", "presetCheck"]);
    assert_eq!(
        report["configs"][1],
        json!({ "scope": "project", "path": null, "exists": false, "ok": true, "outcome": null })
    );
    assert_eq!(report["ok"], false);
    assert_eq!(report["presetCheck"]["error"]["kind"], "missing-preset");

    sandbox.write(
        PROJECT_CONFIG,
        r#"{ "agents": { "fixer": { "modle": "acme/small" } } }"#,
    );
    assert_snapshot!(sandbox.run(&["doctor", "--json"]));
    sandbox.write(PROJECT_CONFIG, "{");
    assert_eq!(
        sandbox.run(&["doctor", "--json"]).parse_json()["configs"][1]["error"]["kind"],
        "invalid-json"
    );
}

#[test]
fn ci_formats_use_paths_relative_to_checkout() {
    let sandbox = create_valid_sandbox();
    sandbox.write(PROJECT_OUTPUT, DEAD_DENY);
    assert_snapshot!(sandbox.run(&["doctor", "--format", "github"]));
    let log = sandbox.run(&["doctor", "--format", "sarif"]).parse_json();
    let run = &log["runs"][0];
    let result = &run["results"][0];
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(result["ruleId"], "dead-rule");
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "dead-rule");
    let expected_location = json!({
        "artifactLocation": { "uri": "opencode.json", "uriBaseId": "SRCROOT" },
        "region": { "startLine": 3, "startColumn": 15, "endLine": 3, "endColumn": 21 },
    });
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        expected_location
    );
}

#[test]
fn control_characters_in_config_are_escaped() {
    let sandbox = create_valid_sandbox();
    sandbox.write(
        PROJECT_CONFIG,
        r#"{ "disabled_agents": ["a\u001b[2J\n::error::b"] }"#,
    );
    let outcome = sandbox.run_ok(&["doctor", "--color", "always"]);
    outcome.assert_stdout(&["unknown-agent", r"a\u{1b}[2J"]);
    assert!(!outcome.stdout.contains("\u{1b}[2J"), "{outcome}");

    let outcome = sandbox.run_ok(&["doctor", "--format", "github"]);
    outcome.assert_stdout(&["::warning ", "unknown-agent", "::error::b"]);
    let annotations = outcome.stdout;
    assert!(
        annotations
            .lines()
            .all(|line| line.starts_with("::warning ") || line.starts_with("::notice ")),
        "{annotations}"
    );
}

#[test]
fn check_with_unparsed_input_is_reported_as_skipped() {
    let sandbox = create_valid_sandbox();
    sandbox
        .write(PROJECT_OUTPUT, "{ nope")
        .write(PROJECT_CONFIG, r#"{ "disabled_agents": ["mine"] }"#);
    let outcome = sandbox.run(&["doctor"]);
    outcome
        .assert_status(1)
        .assert_stdout(&["Skipped  unknown-agent"]);
    assert!(!outcome.stdout.contains("no agent called"), "{outcome}");
}

#[test]
fn stale_output_is_refreshed_by_fix() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TEAM)]);
    sandbox.run_ok(&["resolve", "--write"]);
    assert_eq!(list_codes(&sandbox, &[]), [""; 0]);
    sandbox.write(USER_CONFIG, TEAM.replace("acme/small", "acme/tiny"));
    sandbox.write(
        PROJECT_CONFIG,
        r#"{ "disabled_agents": ["observer", "designer"] }"#,
    );
    sandbox
        .run(&["doctor"])
        .assert_status(0)
        .assert_stdout(&["stale, starting with `agent.explorer.model`", "2 warnings"]);
    sandbox
        .run(&["doctor", "--fix", "--strict"])
        .assert_status(0)
        .assert_stdout(&["No problems found."]);
    sandbox.run_ok(&["resolve", "--check"]);
    sandbox.write(USER_HOST_CONFIG, PLUGIN);
    assert!(list_codes(&sandbox, &[]).contains(&"masked-plugin".to_owned()));
}

#[test]
fn bridge_with_missing_binary_is_fixed() {
    let sandbox = create_valid_sandbox();
    sandbox.run_ok(&["install", "--only", "bridge"]);
    sandbox.write(
        "home/.local/state/omos/binary",
        format!("{}\n", sandbox.path("gone/omos").display()),
    );
    sandbox
        .run(&["doctor"])
        .assert_status(0)
        .assert_stdout(&["warning[broken-bridge]", "which does not exist"]);
    sandbox
        .run(&["doctor", "--fix", "--strict"])
        .assert_status(0)
        .assert_stdout(&["No problems found."]);
}

#[cfg(unix)]
#[test]
fn doctor_with_known_host_and_untracked_output_starts_no_process() {
    use std::os::unix::fs::PermissionsExt;
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, TEAM)]);
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox.write(PROJECT_CONFIG, r#"{ "disabled_agents": [] }"#);
    sandbox.run_git(PROJECT, &["init"]);
    for program in ["bin/git", "bin/opencode"] {
        sandbox.write(program, "#!/bin/sh\necho > \"$HOME/started\"\n");
        std::fs::set_permissions(
            sandbox.path(program),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    sandbox
        .set_var("PATH", "$ROOT/bin")
        .run(&["doctor", "--host", "v2"])
        .assert_status(0)
        .assert_stdout(&["stale-output"]);
    assert!(!sandbox.exists("home/started"));
}

#[test]
fn explain_flag_prints_one_check() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.run(&["doctor", "--explain", "dead-rule"]));
    sandbox
        .run(&["doctor", "--explain", "dead-rules"])
        .assert_status(2)
        .assert_stderr(&["did you mean `dead-rule`?"]);
}

#[test]
fn model_chain_with_fallback_disabled_does_not_need_bridge() {
    for (mut config, expects_warning) in [
        (json!({}), true),
        (json!({"fallback": {"enabled": false}}), false),
        (json!({"disabled_hooks": ["foreground-fallback"]}), false),
    ] {
        config["agents"] = json!({"oracle": {"model": ["acme/large", "other/large"]}});
        let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);
        sandbox.run_ok(&["resolve", "--write"]);

        let codes = list_codes(&sandbox, &[]);
        let has_warning = codes.iter().any(|code| code == "missing-bridge");
        assert_eq!(has_warning, expects_warning, "{config}: {codes:?}");
    }
}

/// Returns a catalog in which each of `provider_ids` has the model `large`. The entries vary in
/// length, and their strings contain escapes and the word `models`.
fn build_catalog(provider_ids: &[String]) -> serde_json::Value {
    let mut catalog = json!({});
    for (index, id) in provider_ids.iter().enumerate() {
        catalog[id] = json!({
            "env": ["A", "models"],
            "api": "https://${A/é\"]\\",
            "name": "x".repeat(index % 23),
            "models": {"large": {"family": "models"}},
        });
    }
    catalog
}

/// Returns the number of locations, related ones included, with an `unknown-model` diagnostic.
fn count_unknown_models(sandbox: &Sandbox) -> usize {
    let report = sandbox
        .run(&["doctor", "--json", "--host", "v1"])
        .parse_json();
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|diagnostic| diagnostic["code"] == "unknown-model")
        .map(|diagnostic| 1 + diagnostic["related"].as_array().unwrap().len())
        .sum()
}

#[test]
fn large_catalog_resolves_every_provider() {
    let provider_ids: Vec<_> = (0..6000).map(|index| format!("p{index}")).collect();
    let catalog = build_catalog(&provider_ids);
    let windows_text = format!("\u{feff}{catalog:#}\n").replace('\n', "\r\n");

    let sandbox = create_valid_sandbox();
    for text in [catalog.to_string(), windows_text] {
        sandbox.write("home/.cache/opencode/models.json", text);
        for (model, expected_count) in [("large", 0), ("Large", provider_ids.len())] {
            let chain: Vec<_> = provider_ids
                .iter()
                .map(|id| format!("{id}/{model}"))
                .collect();
            let config = json!({"agents": {"oracle": {"model": chain}}});
            sandbox.write(USER_CONFIG, format!("{config:#}"));
            assert_eq!(count_unknown_models(&sandbox), expected_count);
        }
    }
}
