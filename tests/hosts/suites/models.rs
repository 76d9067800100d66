//! The saved catalog and the usage report, against what a host lists and records.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Step, write_team};
use crate::support::Sandbox;

on_all_versions!(
    catalog_and_usage_match_scripted_run,
    refresh_saves_what_host_lists
);

fn list_models(host: Host, sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let arguments = [&["--host", host.name(), "models", "--json"], flags].concat();
    serde_json::from_value(sandbox.run_ok(&arguments).parse_json()).unwrap()
}

fn catalog_and_usage_match_scripted_run(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let delegation = [Step::delegate("oracle", "review")];
    let model = MockModel::start(&mut sandbox, &[("main", &delegation), ("deep", &[])]);
    let mut host_config = model.build_host_config();
    host_config["provider"]["mock"]["models"]["deep"]["cost"] =
        json!({"input": 1000, "output": 3000});
    sandbox
        .set_var("OPENCODE_CONFIG_CONTENT", &host_config.to_string())
        .set_var("OPENCODE_DB", "$ROOT/opencode.db")
        .set_var("ANTHROPIC_API_KEY", "made-up-key");
    write_team(
        host,
        &sandbox,
        json!({"agents": {"oracle": {"model": "mock/deep"}}}),
    );

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    // Without the declarations, only the saved list can have these models.
    sandbox.set_var("OPENCODE_CONFIG_CONTENT", "");
    assert_eq!(
        list_models(host, &sandbox, &["mock/deep"])[0]["cost"]["output"],
        3000.0
    );
    let listed = list_models(host, &sandbox, &["anthropic/", "opus"]);
    assert!(
        listed[0]["contextLimit"].is_u64() && listed[0]["variants"][0].is_string(),
        "{listed:?}"
    );

    // The mock reports one input and one output token for each request.
    let report = sandbox.run_ok(&["usage", "--json"]).parse_json();
    let expected_oracle = json!({
        "key": "oracle", "requests": 1, "input": 1, "output": 1, "reasoning": 0, "cacheRead": 0, "cacheWrite": 0, "cost": 0.004,
    });
    assert_eq!(report["rows"][0], expected_oracle);
    // Where a subagent runs in the background, its parent may make one more request while it waits.
    let request_count = report["total"]["input"].as_u64().unwrap();
    let max_count = if host.is_late_v2() { 4 } else { 3 };
    assert!((3..=max_count).contains(&request_count), "{report}");
    let sessions = sandbox
        .run_ok(&["usage", "--json", "--by", "session"])
        .parse_json();
    assert_eq!(sessions["rows"][0]["requests"], request_count);
}

fn refresh_saves_what_host_lists(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.set_var("ANTHROPIC_API_KEY", "made-up-key");

    let saved_models = list_models(host, &sandbox, &["--refresh"]);

    // The test has its own PID namespace, in which no other process has this path.
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let program = std::fs::read_link(process.path().join("exe")).unwrap_or_default();
        assert!(
            !program.ends_with("opencode"),
            "{process:?} is still running"
        );
    }
    let arguments = Vec::from_iter(
        ["models"]
            .into_iter()
            .chain(host.select(None, Some("--standalone"))),
    );
    let output = host.run_subcommand(&sandbox, &arguments).output;
    let mut expected_ids = Vec::from_iter(output.lines().filter(|line| !line.contains(' ')));
    expected_ids.sort_unstable();
    assert_eq!(
        Vec::from_iter(saved_models.iter().map(|model| &model["id"])),
        expected_ids
    );
}
