//! `omos config`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::*;

fn get_value(sandbox: &Sandbox, key: &str) -> Value {
    sandbox
        .run_ok(&["config", "get", "--json", key])
        .parse_json()
}

#[test]
fn set_argument_is_typed_by_schema() {
    let sandbox = Sandbox::new();
    let cases = [
        ("agents.oracle.temperature", &["0.2"][..], json!(0.2)),
        ("agents.oracle.variant", &["42"], json!("42")),
        (
            "agents.oracle.prompt",
            &["{\"not\": \"json\"}\n$& \\ {file:x}"],
            json!("{\"not\": \"json\"}\n$& \\ {file:x}"),
        ),
        (
            "agents.oracle.description",
            &["{env:WHO}"],
            json!("{env:WHO}"),
        ),
        (
            "agents.oracle.model",
            &["a/b", "c/d"],
            json!(["a/b", "c/d"]),
        ),
        ("agents.fixer.model", &["a/b, c/d"], json!(["a/b", "c/d"])),
        ("agents.oracle.model.1", &["e/f"], json!("e/f")),
        ("agents.oracle.options.thinking.budget", &["-1"], json!(-1)),
        (
            "agents.fixer.permission",
            &["{\"bash\": \"ask\"}"],
            json!({"bash": "ask"}),
        ),
        (
            "disabled_agents",
            &["designer, observer"],
            json!(["designer", "observer"]),
        ),
        ("disabled_agents", &["[]"], json!([])),
        ("fallback.enabled", &["false"], json!(false)),
        ("guard.autoAllow", &["true"], json!(true)),
        ("agents.fixer.reminder", &["Be brief"], json!("Be brief")),
    ];
    for (key, arguments, expected) in cases {
        sandbox.run_ok(&[&["config", "set", key], arguments].concat());
        assert_eq!(get_value(&sandbox, key), expected, "{key}");
    }
    assert_snapshot!(sandbox.read(USER_SETTINGS));
    assert_eq!(
        sandbox.read_json("home/.config/opencode/omos.schema.json"),
        sandbox.run_ok(&["config", "schema", "--omos"]).parse_json()
    );
}

#[test]
fn set_permission_rule_keeps_stricter_rules() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&[
        "config",
        "set",
        "agents.fixer.permission.bash.git push *",
        "deny",
    ]);
    sandbox.run_ok(&["config", "set", "agents.fixer.permission.bash.*", "allow"]);
    sandbox
        .run(&["can", "fixer", "bash", "git push origin"])
        .assert_status(1)
        .assert_stdout(&["deny"]);

    for (rule, effect) in [
        ("bash", "ask"),
        ("bash.* --force*", "deny"),
        ("bash.git *", "allow"),
        ("edit.docs/*", "allow"),
    ] {
        sandbox.run_ok(&[
            "config",
            "set",
            &format!("agents.oracle.permission.{rule}"),
            effect,
        ]);
    }
    let expected_order = r#"{"bash":{"*":"ask","git *":"allow","* --force*":"deny"},"edit":{"*":"deny","docs/*":"allow"}}"#;
    assert_eq!(
        get_value(&sandbox, "agents.oracle.permission").to_string(),
        expected_order
    );

    let before = sandbox.snapshot_files();
    let rules = r#"{"rm *": "deny", "*": "allow"}"#;
    sandbox
        .run(&["config", "set", "agents.fixer.permission.bash", rules])
        .assert_status(1)
        .assert_stderr(&["dead-rule"]);
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn set_suspicious_value_writes_with_warning() {
    let sandbox =
        Sandbox::with_files(&[(USER_CONFIG, r#"{"agents": {"fixer": {"model": "bare"}}}"#)]);
    sandbox
        .run(&["config", "set", "agents.oracle.model", "large"])
        .assert_status(0)
        .assert_stderr(&["malformed-model", "`large`"]);
    sandbox
        .run(&["config", "set", "agents.desginer.model", "acme/large"])
        .assert_status(0)
        .assert_stderr(&["did you mean `designer`?"]);
    assert_eq!(
        sandbox
            .run_ok(&["config", "set", "agents.fixer.temperature", "0.2"])
            .stderr,
        ""
    );
    sandbox
        .run(&["config", "set", "disabled_agents", "councillor"])
        .assert_status(0)
        .assert_stderr(&["cannot be disabled"]);
}

#[test]
fn set_text_with_several_arguments_fails() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["config", "set", "agents.fixer.prompt", "Be", "brief"])
        .assert_status(1)
        .assert_stderr(&["in quotes"]);
}

#[test]
fn set_pattern_with_comma_stores_one_item() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["config", "set", "guard.commands.allow", "cut -d, *"]);
    assert_eq!(
        get_value(&sandbox, "guard.commands.allow"),
        json!(["cut -d, *"])
    );
}

#[test]
fn get_unset_key_prints_default_or_fails() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    assert_eq!(
        sandbox
            .run_ok(&["config", "get", "presets.cheap.oracle.model"])
            .stdout,
        "acme/medium\n"
    );
    assert_eq!(get_value(&sandbox, "fallback.maxRetries"), 3);
    sandbox
        .run(&["config", "get", "agents.oracle.model"])
        .assert_status(1)
        .assert_stderr(&["is not set"]);
}

#[test]
fn set_key_with_dots_keeps_preset_form() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"presets": {"v5.5": {"agents": {"oracle": {"model": "a/b"}}}}}"#,
    )]);
    sandbox.run_ok(&["config", "set", "presets.v5.5.oracle.model", "c/d"]);
    sandbox.run_ok(&["config", "set", r#"presets."v6.0".fixer.model"#, "e/f"]);
    sandbox.run_ok(&[
        "config",
        "set",
        "backgroundJobs.concurrency.modelConcurrency.acme/m-5.5",
        "2",
    ]);
    let presets = json!({"v5.5": {"agents": {"oracle": {"model": "c/d"}}}, "v6.0": {"fixer": {"model": "e/f"}}});
    let jobs = json!({"concurrency": {"modelConcurrency": {"acme/m-5.5": 2}}});
    assert_eq!(
        sandbox.read_json(USER_CONFIG),
        json!({"presets": presets, "backgroundJobs": jobs})
    );
}

#[test]
fn edit_with_invalid_result_writes_nothing() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    let before = sandbox.snapshot_files();
    assert_snapshot!(sandbox.run(&["config", "set", "agents.oracle.modle", "a/b"]));
    let edits = [
        ["presett", "x"],
        ["preset", "ghost"],
        ["agents.oracle.temperature", "9"],
        ["disabled_hooks", "nope"],
        ["council.default_preset", "x"],
        ["guard.enabled", "maybe"],
    ];
    for [key, value] in edits {
        sandbox
            .run(&["config", "set", key, value])
            .assert_status(1)
            .assert_stderr(&["nothing was written"]);
    }
    sandbox
        .run(&["config", "unset", "presets.best"])
        .assert_status(1)
        .assert_stderr(&["`best` is not defined"]);
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn edit_invalid_file_accepts_only_fixes() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"agents": {"oracle": {"modle": "a/b", "temperature": 9}}}"#,
    )]);
    sandbox
        .run(&["config", "set", "tui", "false"])
        .assert_status(1)
        .assert_stderr(&["modle", "nothing was written"]);
    sandbox.run_ok(&["config", "unset", "agents.oracle.modle"]);
    sandbox.run_ok(&["config", "set", "agents.oracle.temperature", "1"]);
    assert_eq!(
        sandbox.read(USER_CONFIG),
        r#"{"agents": {"oracle": {"temperature": 1}}}"#
    );
    sandbox
        .write(USER_CONFIG, "{\"tui\": ")
        .run(&["config", "set", "tui", "false"])
        .assert_status(1)
        .assert_stderr(&["syntax-error"]);
    assert_eq!(sandbox.read(USER_CONFIG), "{\"tui\": ");
}

#[test]
fn edit_duplicate_key_changes_effective_one() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"tui": true, "sidebar": true, "tui": true}"#,
    )]);
    sandbox.run_ok(&["config", "set", "tui", "false"]);
    assert_eq!(
        sandbox.read(USER_CONFIG),
        r#"{"tui": true, "sidebar": true, "tui": false}"#
    );
    sandbox.run_ok(&["config", "unset", "tui"]);
    assert_eq!(sandbox.read(USER_CONFIG), r#"{"sidebar": true}"#);
    sandbox
        .run(&["config", "unset", "tui"])
        .assert_status(0)
        .assert_stdout(&["is not set"]);
}

#[test]
fn set_refreshes_only_managed_outputs() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["config", "set", "agents.oracle.model", "a/b"]);
    assert!(!sandbox.exists(USER_OUTPUT));
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox.run_ok(&["config", "set", "agents.oracle.model", "c/d"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["model"],
        "c/d"
    );
}

#[test]
fn paths_unread_file_shows_reason() {
    let sandbox = Sandbox::with_files(&[
        (USER_CONFIG, "{}"),
        ("home/.config/opencode/oh-my-opencode-slim.json", "{}"),
        ("home/code/.opencode/oh-my-opencode-slim.json", "{}"),
        ("home/code/repo/.git/HEAD", ""),
        (PROJECT_CONFIG, "{\"tui\": 1}"),
        (USER_HOST_CONFIG, "{}"),
    ]);
    assert_snapshot!(sandbox.run(&["config", "paths", "--host", "v1"]));
}

#[test]
fn schema_on_resolve_cases_matches_validator() {
    let schema =
        jsonschema::validator_for(&Sandbox::new().run_ok(&["config", "schema"]).parse_json())
            .unwrap();
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../cases/resolve.json")).unwrap();
    let mut compared_count = 0;
    for case in &cases {
        let id = case["id"].as_str().unwrap();
        let files = case["files"].as_object().unwrap();
        let configs = files.iter().filter(|(name, _)| name.ends_with("slim.json"));
        let parsed: Vec<Value> = configs
            .filter_map(|(_, text)| serde_json::from_str(text.as_str()?).ok())
            .collect();
        let is_valid = parsed.iter().all(|config| schema.is_valid(config));
        // Two cases are excluded: the schema cannot express a rule that depends on the agent's
        // name, and the validator accepts one invalid value without a diagnostic.
        if id.starts_with("invalid-") && id != "invalid-orchestrator-routing" {
            assert!(!is_valid, "{id}");
        } else if case["expect"]["diagnostics"] == "clean" && id != "jobs-wake-kinds-lenient" {
            assert!(is_valid, "{id}");
        } else {
            continue;
        }
        compared_count += 1;
    }
    assert!(compared_count > 60);
}

#[test]
fn set_model_under_overridden_alias_warns() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"agents": {"explorer": {"model": "a/old"}}}"#,
    )]);
    sandbox
        .run(&["config", "set", "agents.librarian.model", "a/new"])
        .assert_status(0)
        .assert_stderr(&["is overridden by that of `explorer`"]);
}

#[test]
fn set_untyped_number_without_round_trip_stores_string() {
    let sandbox = Sandbox::new();
    let key = "agents.oracle.options.value";
    for argument in [
        "2024.10",
        "12345678901234567890123",
        "9007199254740993",
        "12e3",
        "1e-999",
    ] {
        sandbox
            .run(&["config", "set", key, argument])
            .assert_status(0)
            .assert_stderr(&["is stored as a string"]);
        assert_eq!(get_value(&sandbox, key), json!(argument));
    }
    for argument in ["0", "-12", "0.25", "1.0", "1e-5", "9007199254740992"] {
        assert_eq!(sandbox.run_ok(&["config", "set", key, argument]).stderr, "");
        assert_eq!(
            sandbox
                .run_ok(&["config", "get", "--json", key])
                .stdout
                .trim(),
            argument
        );
    }
}

#[test]
fn set_typed_or_nested_number_keeps_literal_in_config_and_output() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["config", "set", "agents.oracle.temperature", "0.50"]);
    // The two identifiers round to the same `f64`.
    for id in ["12345678901234567890123", "12345678901234567890124"] {
        let options = format!(r#"{{"version": 2024.10, "ids": [{id}, 1E3]}}"#);
        let outcome = sandbox.run(&["config", "set", "agents.oracle.options", &options]);
        outcome
            .assert_status(0)
            .assert_stderr(&["rounds the number at `agents.oracle.options.ids.0`"]);
        for text in [
            sandbox.read(USER_CONFIG),
            sandbox.read(USER_OUTPUT),
            sandbox.run_ok(&["resolve"]).stdout,
        ] {
            for literal in ["0.50", "2024.10", id, "1E3"] {
                assert!(text.contains(literal), "no {literal} in {text}");
            }
        }
        sandbox.run_ok(&["resolve", "--check"]);
    }
}

#[test]
fn generated_number_reserialized_by_host_stays_owned() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{"agents": {"oracle": {"temperature": 0.750}}}"#,
    )]);
    sandbox.run_ok(&["install"]);
    sandbox.write(
        USER_OUTPUT,
        sandbox.read(USER_OUTPUT).replace("0.750", "0.75"),
    );
    sandbox.run_ok(&["resolve", "--check"]);
    sandbox.run_ok(&["config", "set", "agents.oracle.temperature", "0.3"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["oracle"]["temperature"],
        0.3
    );
}

#[test]
fn rejected_value_that_looks_like_key_is_masked() {
    let key = "q7Zp2Lx9Vb4Nc8Rt5Yw1Hs6D";
    let outcome = Sandbox::new().run(&["config", "set", "agents.oracle.temperature", key]);
    outcome.assert_stderr(&["must be a number"]);
    assert!(!outcome.stderr.contains(key), "{outcome}");
}

#[test]
fn set_in_misspelled_preset_names_existing_one() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);

    sandbox
        .run_ok(&["config", "set", "presets.chaep.oracle.model", "acme/deep"])
        .assert_stderr(&["creates the preset `chaep`", "`cheap`"]);
}
