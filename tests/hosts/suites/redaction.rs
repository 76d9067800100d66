//! Known secrets in tool output. Every secret is fake.

use serde_json::json;

use crate::harness::{Host, MockModel, Step};
use crate::support::{PROJECT, Sandbox};

on_all_hosts!(dotenv_secret_never_reaches_model);
on_v2_hosts!(background_and_script_output_is_redacted);

const SECRET: &str = "made-up-4f9a-77c1";
const PLACEHOLDER: &str = "[REDACTED:API_KEY]";
const APP_CONFIG: &str = "home/code/repo/app.conf";

/// Creates a repository in which `.env` is committed, and `app.conf` has its secret too.
fn create_repository(host: Host) -> Sandbox {
    let sandbox = host.create_sandbox(&[
        (
            "home/code/repo/.env",
            &format!("API_KEY={SECRET}\nDEBUG=true\n"),
        ),
        (APP_CONFIG, &format!("key = {SECRET}\nport = 80\n")),
    ]);
    sandbox.run_ok(&["install"]);
    sandbox.create_symlink("home/code/repo/notes", ".env");
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_git(PROJECT, &["add", ".env"]);
    sandbox.run_git(PROJECT, &["commit", "-m", "Add"]);
    sandbox
}

fn dotenv_secret_never_reaches_model(host: Host) {
    let mut sandbox = create_repository(host);
    let edit = json!({"filePath": "app.conf", "path": "app.conf", "oldString": "port = 80", "newString": "port = 81"});
    let steps = [
        Step::shell("grep -r API_KEY ."),
        Step::shell("cat notes"),
        Step::shell("git --no-pager log -p"),
        Step::shell("set -a && . ./.env && env; exit 3"),
        Step::read("app.conf"),
        Step::write("app.conf", &format!("key = {PLACEHOLDER}\nport = 81\n")),
        Step::call("edit", edit),
        Step::delegate("fixer", "Look"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &steps), ("sub", &[Step::shell("cat notes")])],
    );
    sandbox.run_ok(&["config", "set", "agents.fixer.model", "mock/sub"]);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let mut expected_results = vec![PLACEHOLDER; 5];
    expected_results.extend(["omos refused", "", ""]);
    model.assert_tool_results("main", &expected_results);
    model.assert_tool_results("sub", &[PLACEHOLDER]);
    assert!(model.has_received("DEBUG=true"));
    assert!(!model.has_received(SECRET));
    assert_eq!(
        sandbox.read(APP_CONFIG),
        format!("key = {SECRET}\nport = 81\n")
    );
}

fn background_and_script_output_is_redacted(host: Host) {
    let mut sandbox = create_repository(host);
    let steps = [
        Step::call("shell", json!({"command": "cat notes", "background": true})),
        Step::shell("sleep 2"),
        Step::script("throw new Error(await file('app.conf').text())"),
        Step::shell("true"),
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    assert!(model.has_received(&format!("API_KEY={PLACEHOLDER}")));
    assert_eq!(
        model.has_received(&format!("key = {PLACEHOLDER}")),
        host == Host::CodeMode
    );
    assert!(!model.has_received(SECRET));
}
