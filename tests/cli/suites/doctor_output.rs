//! How `omos doctor` groups its diagnostics, and what it says about their fixes.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

/// Four causes, of which two occur twice.
const HOST_CONFIG: &str = r#"{
  "logLevel": "INFO",
  "plugin": ["./missing.js"],
  "provider": {
    "a": { "whitelist": ["small"], "options": { "baseURL": "{env:A_URL}" } },
    "b": { "whitelist": ["small"], "options": { "baseURL": "{env:B_URL}" } }
  }
}"#;

#[test]
fn long_report_shows_each_cause_once() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, HOST_CONFIG)]);
    let output = sandbox.run_ok(&["doctor", "--host", "v2"]).stdout;
    let (diagnostics, _) = output.split_once("Layers").unwrap();
    assert_snapshot!(diagnostics);
}

#[test]
fn concise_format_prints_one_line_per_diagnostic() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, HOST_CONFIG)]);
    assert_snapshot!(sandbox.run(&["doctor", "--host", "v2", "--format", "concise"]));
}

#[test]
fn full_format_shows_every_location() {
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, HOST_CONFIG)]);
    let output = sandbox
        .run_ok(&["doctor", "--host", "v2", "--format", "full"])
        .stdout;
    assert_eq!(output.matches("opencode.jsonc:").count(), 6, "{output}");
    assert!(output.contains("also here"), "{output}");
}

#[test]
fn same_mistake_in_many_files_is_one_finding() {
    let sandbox = Sandbox::new();
    for index in 0..20 {
        let path = format!("{USER_DIR}/agents/agent{index}.md");
        sandbox.write(&path, "---\nmode: subagent\ntemprature: 1\n---\nWork.\n");
    }
    let output = sandbox.run_ok(&["doctor"]).stdout;
    assert_eq!(output.matches("warning[").count(), 1, "{output}");
    assert!(output.contains("19 other locations"), "{output}");
}

#[test]
fn sarif_result_without_file_points_at_project_config() {
    let mut sandbox = Sandbox::with_files(&[(PROJECT_CONFIG, "{}")]);
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.set_var("OH_MY_OPENCODE_SLIM_PRESET", "missing");
    let log = sandbox.run(&["doctor", "--format", "sarif"]).parse_json();

    let run = &log["runs"][0];
    let location = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        location["artifactLocation"]["uri"],
        ".opencode/oh-my-opencode-slim.jsonc"
    );
    assert_eq!(location["region"]["startLine"], 1);
    assert!(run["tool"]["driver"]["rules"][0]["fullDescription"]["text"].is_string());
}

#[test]
fn fixable_flag_matches_result_of_fix() {
    let master = json!({"model": "a/b", "prompt": "Decide."});
    let presets = json!({"default": {"one": {"model": "a/b"}}});
    for (path, config, is_fixable) in [
        (USER_CONFIG, json!({"tmux": {"enabled": true}}), true),
        (
            USER_CONFIG,
            json!({"tmux": {"enabled": true, "layout": "spiral"}}),
            false,
        ),
        (
            USER_CONFIG,
            json!({"council": {"presets": presets, "master": master}}),
            false,
        ),
        (
            USER_CONFIG,
            json!({"agents": {"librarian": {"model": "a/b"}}}),
            true,
        ),
        (
            USER_HOST_CONFIG,
            json!({"permision": {"edit": "ask"}}),
            false,
        ),
    ] {
        let sandbox = Sandbox::with_files(&[(path, &config.to_string())]);
        let before = sandbox.run(&["doctor", "--json"]).parse_json();
        let mut diagnostics = before["diagnostics"].as_array().unwrap().iter();
        let diagnostic = diagnostics
            .find(|other| other["code"] != "unused-config")
            .unwrap();
        assert_eq!(diagnostic["fixable"], is_fixable, "{config}: {before}");

        let after = sandbox.run(&["doctor", "--fix", "--json"]).parse_json();
        let mut remaining = after["diagnostics"].as_array().unwrap().iter();
        let is_gone = remaining.all(|other| other["message"] != diagnostic["message"]);
        assert_eq!(is_gone, is_fixable, "{config}: {after}");
    }
}
