//! The guard's prompts and approvals: the classifier, the `daily` profile and a force push.

use serde_json::json;

use crate::harness::{Host, MockModel, Step};
use crate::support::{PROJECT, USER_SETTINGS};

on_all_hosts!(classifier_verdicts_are_applied_and_cached);
on_all_versions!(daily_profile_runs_only_safe_lines, force_push_asks);

fn build_verdict(decision: &str) -> Step {
    Step::text(&json!({"decision": decision, "risk": 10, "reason": "scripted"}).to_string())
}

fn classifier_verdicts_are_applied_and_cached(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let steps = [
        "echo a >> allowed",
        "echo a >> allowed",
        "touch denied",
        "touch failed",
    ]
    .map(Step::shell);
    let verdicts = [
        build_verdict("allow"),
        build_verdict("deny"),
        Step::fail(500, "scripted"),
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &steps), ("judge", &verdicts)]);
    let classifier = json!({"url": format!("{}/v1", model.origin), "model": "judge"});
    sandbox.write(
        USER_SETTINGS,
        json!({"guard": {"classifier": classifier}}).to_string(),
    );

    host.run(&sandbox, &["tidy-up"]);

    assert_eq!(sandbox.read("home/code/repo/allowed"), "a\na\n");
    assert!(model.has_received("guard.classifier denies it"));
    assert!(!sandbox.exists("home/code/repo/denied") && !sandbox.exists("home/code/repo/failed"));
    let requests = model.list_requests_to("judge");
    assert_eq!(requests.len(), 3);
    assert!(requests[0].list_texts("user")[0].contains("tidy-up"));
}

fn daily_profile_runs_only_safe_lines(host: Host) {
    let mut sandbox = host.create_sandbox(&[("home/code/repo/a", "alpha")]);
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["profile", "apply", "daily"]);
    let steps = [Step::shell("cat a | head -1"), Step::shell("touch x")];
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi"]);

    assert!(model.list_requests()[1].list_texts("tool")[0].contains("alpha"));
    assert!(!sandbox.exists("home/code/repo/x"));
}

/// The remote is a directory in the sandbox.
fn force_push_asks(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    sandbox.run_git("home/code", &["init", "--bare", "remote"]);
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_git(PROJECT, &["commit", "--allow-empty", "-m", "Add"]);
    let steps = [
        "git push ../remote HEAD:refs/heads/plain",
        "git push ../remote HEAD:refs/heads/forced --force",
    ]
    .map(Step::shell);
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi"]);
    assert!(sandbox.exists("home/code/remote/refs/heads/plain"));
    assert!(!sandbox.exists("home/code/remote/refs/heads/forced"));

    model.set_script("main", &steps[1..]);
    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);
    assert!(sandbox.exists("home/code/remote/refs/heads/forced"));
}
