//! `omos review` and its Git hooks, with real Git and real hosts.

use crate::harness::{Host, MockModel, Process, ProcessOutcome, Step};
use crate::support::{PROJECT, Sandbox};

on_all_versions!(
    verdict_gates_commit_and_push,
    large_diff_arrives_whole,
    unavailable_model_is_not_replaced
);
on_all_hosts!(reviewer_reads_and_cannot_write);

/// Creates a repository with a remote, the team and the hooks. The reviewer's model is `judge`.
fn create_repository(host: Host) -> (Sandbox, MockModel) {
    let mut sandbox = host.create_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[]), ("judge", &[])]);
    sandbox.run_git(PROJECT, &["init", "-q"]);
    sandbox.run_git(PROJECT, &["init", "-q", "--bare", "../remote.git"]);
    sandbox.run_ok(&["install", "--strong", "mock/judge", "--fast", "mock/main"]);
    sandbox.run_ok(&["install", "--project", "--only", "git-hooks"]);
    (sandbox, model)
}

fn stage_text(sandbox: &Sandbox, text: &str) {
    sandbox.write(&format!("{PROJECT}/a.txt"), text);
    sandbox.run_git(PROJECT, &["add", "a.txt"]);
}

fn run_git(sandbox: &Sandbox, arguments: &[&str]) -> ProcessOutcome {
    let mut command = sandbox.build_command("git");
    command
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(arguments);
    Process::start(command).wait()
}

fn verdict_gates_commit_and_push(host: Host) {
    let (sandbox, model) = create_repository(host);
    stage_text(&sandbox, "alpha\n");

    for arguments in [["commit", "-m", "first"], ["push", "../remote.git", "main"]] {
        model.set_script(
            "judge",
            &[
                Step::text("a.txt:1 is wrong\n$VERDICT: FAIL"),
                Step::text("$VERDICT: PASS"),
            ],
        );
        run_git(&sandbox, &arguments)
            .assert_status(1)
            .assert_output(&["a.txt:1 is wrong", "The review failed"]);
        run_git(&sandbox, &arguments)
            .assert_status(0)
            .assert_output(&["The review passed"]);
    }

    assert_eq!(model.list_requested_models(), ["judge"; 4]);
    assert_eq!(
        sandbox.run_git("home/code/remote.git", &["show", "main:a.txt"]),
        "alpha\n"
    );
}

fn unavailable_model_is_not_replaced(host: Host) {
    let (sandbox, model) = create_repository(host);
    stage_text(&sandbox, "alpha\n");

    sandbox
        .run(&["review", "--model", "mock/typo"])
        .assert_status(2)
        .assert_stderr(&["OpenCode failed"]);

    assert!(model.list_requested_models().is_empty());
}

fn large_diff_arrives_whole(host: Host) {
    let (sandbox, model) = create_repository(host);
    let lines: Vec<_> = (0..80_000)
        .map(|index| format!("line {index} of the long file\n"))
        .collect();
    stage_text(&sandbox, &lines.concat());
    model.set_script("judge", &[Step::text("$VERDICT: PASS")]);

    sandbox.run_ok(&["review"]);

    let expected_text = format!("+{}", lines.join("+"));
    assert!(expected_text.len() > 2_000_000);
    assert_eq!(model.list_requested_models(), ["judge"]);
    assert!(
        model.list_requests()[0]
            .list_texts("user")
            .concat()
            .contains(&expected_text)
    );
}

fn reviewer_reads_and_cannot_write(host: Host) {
    let (sandbox, model) = create_repository(host);
    stage_text(&sandbox, "alpha\n");
    sandbox.write(&format!("{PROJECT}/caller.txt"), "the caller\n");
    model.set_script(
        "judge",
        &[
            Step::read("caller.txt"),
            Step::write("b.txt", "beta"),
            Step::shell("touch c.txt"),
            Step::text("Looks fine."),
        ],
    );

    sandbox
        .run(&["review"])
        .assert_status(2)
        .assert_stderr(&["gave no verdict"]);

    assert_eq!(model.list_requested_models(), ["judge"; 4]);
    assert!(
        model.list_requests()[0]
            .system_prompt()
            .contains("You review a change")
    );
    assert!(
        !sandbox.exists(&format!("{PROJECT}/b.txt"))
            && !sandbox.exists(&format!("{PROJECT}/c.txt"))
    );
    if host != Host::CodeMode {
        assert!(model.has_received("the caller"));
    }
}
