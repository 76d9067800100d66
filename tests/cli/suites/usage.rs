//! `omos usage`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::models::create_catalog_sandbox;
use crate::support::database::UsageDatabase;
use crate::support::*;

const DATABASE: &str = "home/.local/share/opencode/opencode.db";
/// 2027-01-01T23:30:00Z.
const FIRST_TIME_MS: i64 = 1_798_846_200_000;
const SECOND_TIME_MS: i64 = FIRST_TIME_MS + 86_400_000;
const CONFIG: &str = r#"{"presets": {
    "cheap": {"orchestrator": {"model": "acme/orca-3-plus"}, "oracle": {"model": "acme/orca-3"}},
    "partial": {"orchestrator": {"model": "acme/orca-3-plus"}, "oracle": {"model": "other/unpriced"}}
}}"#;

/// Creates a database of `host` with a session that has a subagent, and another one a day later.
/// While the result is alive, the rows are only in the write-ahead log.
fn write_sessions(sandbox: &Sandbox, host: &str) -> UsageDatabase {
    let database = UsageDatabase::create(&sandbox.path(DATABASE), host);
    database.add_session("root", None, "/code/app", FIRST_TIME_MS);
    database.add_session("child", Some("root"), "/code/worktree", FIRST_TIME_MS);
    database.add_session("later", None, "/code/lib", SECOND_TIME_MS);
    database.add_message(
        "root",
        FIRST_TIME_MS,
        "user",
        &json!({"role": "user", "agent": "orchestrator"}),
    );
    database.add_request("root", FIRST_TIME_MS, "orchestrator", "large", 1);
    database.add_request("child", FIRST_TIME_MS, "oracle", "deep", 4);
    database.add_request("later", SECOND_TIME_MS, "orchestrator", "large", 2);
    database
}

/// Returns the `field` of each row that `omos usage --json FLAGS` prints, by key.
fn list_field(sandbox: &Sandbox, flags: &[&str], field: &str) -> Value {
    let report = sandbox
        .run_ok(&[&["usage", "--json"], flags].concat())
        .parse_json();
    let rows = report["rows"].as_array().unwrap();
    Value::from_iter(
        rows.iter()
            .map(|row| (row["key"].as_str().unwrap(), row[field].clone())),
    )
}

#[test]
fn usage_each_grouping_is_same_on_both_schemas() {
    for host in ["v1", "v2"] {
        let mut sandbox = Sandbox::new();
        let _database = write_sessions(sandbox.set_var("TZ", "UTC0"), host);
        for (grouping, expected) in [
            ("agent", json!({"oracle": 4.0, "orchestrator": 3.0})),
            ("model", json!({"acme/deep": 4.0, "acme/large": 3.0})),
            ("day", json!({"2027-01-01": 5.0, "2027-01-02": 2.0})),
            ("session", json!({"root": 5.0, "later": 2.0})),
            ("project", json!({"/code/app": 5.0, "/code/lib": 2.0})),
        ] {
            assert_eq!(
                list_field(&sandbox, &["--by", grouping], "cost"),
                expected,
                "{host}"
            );
        }

        let expected_total = json!({
            "key": "total", "requests": 3, "input": 2_100_000, "output": 280_000, "reasoning": 70_000,
            "cacheRead": 4_200_000, "cacheWrite": 700_000, "cost": 7.0,
        });
        assert_eq!(
            sandbox.run_ok(&["usage", "--json"]).parse_json()["total"],
            expected_total
        );
    }
}

#[test]
fn usage_since_date_starts_at_local_midnight() {
    let mut sandbox = Sandbox::new();
    write_sessions(&sandbox, "v2");
    let flags = ["--by", "day", "--since", "2027-01-02"];

    assert_eq!(
        list_field(sandbox.set_var("TZ", "UTC0"), &flags, "cost"),
        json!({"2027-01-02": 2.0})
    );
    assert_eq!(
        list_field(sandbox.set_var("TZ", "CET-1"), &flags, "cost"),
        json!({"2027-01-02": 5.0, "2027-01-03": 2.0})
    );
    sandbox.run(&["usage", "--since", "soon"]).assert_status(2);
}

#[test]
fn usage_migrated_and_forked_sessions_count_once() {
    let sandbox = Sandbox::new();
    let old_database = write_sessions(&sandbox, "v1");
    let database = write_sessions(&sandbox, "v2");
    old_database.add_session("only-v1", None, "/code/app", SECOND_TIME_MS);
    old_database.add_request("only-v1", SECOND_TIME_MS, "build", "large", 1);
    database.add_session("fork", None, "/code/app", SECOND_TIME_MS);
    database.add_request("fork", FIRST_TIME_MS, "orchestrator", "large", 1);
    database.add_message("fork", SECOND_TIME_MS, "compaction", &json!({"cost": 0.5}));

    let expected = json!({"oracle": 4.0, "orchestrator": 3.0, "build": 1.0, "compaction": 0.5});
    assert_eq!(list_field(&sandbox, &[], "cost"), expected);
}

#[test]
fn usage_with_preset_prints_estimate() {
    let sandbox = create_catalog_sandbox(CONFIG);
    let database = write_sessions(&sandbox, "v2");
    database.add_request("child", SECOND_TIME_MS, "explorer", "deep", 1);
    database.add_request("later", SECOND_TIME_MS, "plan", "deep", 1);

    assert_snapshot!(sandbox.run(&["usage", "--preset", "cheap"]));

    let expected = json!({"oracle": 11.76, "orchestrator": 3.75, "explorer": 1.25, "plan": 1.0});
    assert_eq!(
        list_field(&sandbox, &["--preset", "cheap"], "presetCost"),
        expected
    );
}

#[test]
fn usage_with_unpriced_model_names_it() {
    let sandbox = create_catalog_sandbox(CONFIG);
    write_sessions(&sandbox, "v1");

    sandbox
        .run_ok(&["usage", "--preset", "partial"])
        .assert_stderr(&["`other/unpriced`"]);

    assert_eq!(
        list_field(&sandbox, &["--preset", "partial"], "presetCost"),
        json!({"oracle": null, "orchestrator": 3.75})
    );
}

#[test]
fn usage_invalid_message_is_counted_in_warning() {
    let sandbox = Sandbox::new();
    write_sessions(&sandbox, "v1").add_message(
        "root",
        FIRST_TIME_MS,
        "assistant",
        &json!({"cost": "x"}),
    );

    sandbox
        .run_ok(&["usage"])
        .assert_stdout(&["$7.00"])
        .assert_stderr(&["1 message"]);
}

#[test]
fn usage_missing_or_unknown_database_is_error() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["usage"])
        .assert_status(2)
        .assert_stderr(&["does not exist"]);

    let database = write_sessions(&sandbox, "v2");
    for change in [
        "ALTER TABLE session_message RENAME data TO body",
        "DROP TABLE session_v2",
    ] {
        database.connection.execute_batch(change).unwrap();
        sandbox
            .run(&["usage"])
            .assert_status(2)
            .assert_stderr(&["opencode.db", "does not know its schema"]);
    }
}
