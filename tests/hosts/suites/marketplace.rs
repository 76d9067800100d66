//! The hosts run a marketplace package's agent with only its declared tools.

use serde_json::json;

use crate::harness::{Host, MockModel, Step};
use crate::support::registry::build_manifest;

on_all_hosts!(delegated_package_agent_has_only_declared_tools);

fn delegated_package_agent_has_only_declared_tools(host: Host) {
    let mut sandbox = host.create_sandbox(&[("home/code/repo/notes.txt", "alpha")]);
    let main_steps = [Step::delegate("scout", "Inspect"), Step::text("All done")];
    let scout_steps = [
        Step::read("notes.txt"),
        Step::shell("touch shell.txt"),
        Step::write("a.txt", "x"),
        Step::text("Inspected"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &main_steps), ("sub", &scout_steps)],
    );
    let policy = json!({"source": "explicit", "candidates": ["mock/sub"]});
    sandbox.publish_packages(
        "v3",
        &[build_manifest("scout", "1.0.0", json!({"model": policy}))],
    );
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["marketplace", "install", "acme/scout"]);

    host.run(&sandbox, &["--auto", "--agent", "orchestrator", "hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    let routing = model.list_requests_to("main")[0].system_prompt();
    assert!(routing.contains("A file needs a second look.") && routing.contains("Any edit."));
    model.assert_tool_results("main", &["Inspected"]);
    assert!(
        model.list_requests_to("sub")[0]
            .system_prompt()
            .contains("Keep {env:HOME} — as written.")
    );
    let results = model.list_tool_results("sub");
    assert!(results[0].contains("alpha"), "{results:?}");
    assert!(!sandbox.exists("home/code/repo/shell.txt"));
    assert!(!sandbox.exists("home/code/repo/a.txt"));
}
