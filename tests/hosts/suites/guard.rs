//! The guard's effect on a model's tool calls. Every command is harmless, every secret is fake, and
//! every URL is the mock server's.

use serde_json::json;

use crate::harness::{BRIDGE_PATH, Host, MockModel, Step};
use crate::support::{Sandbox, USER_HOST_CONFIG, USER_SETTINGS};

on_all_hosts!(
    ssh_key_never_reaches_model,
    auto_allow_runs_only_safe_calls,
    fetched_urls_are_checked
);
on_all_hosts!(released_bridge_runs_ordinary_commands_and_refuses_denied_ones);
on_v2_hosts!(redirects_and_scripted_fetches_are_checked);

const RELEASED_BRIDGE: &str =
    include_str!("../../fixtures/release-0.1.0/snapshot/home/.config/opencode/plugins/omos.js");
const KEY: &str = "made-up-key-4f9a";
const REFUSED: &str = "omos refused";

fn search_for_key(sandbox: &Sandbox, directory: &str) -> Step {
    Step::call(
        "grep",
        json!({"pattern": "made-up", "path": sandbox.path(directory)}),
    )
}

fn ssh_key_never_reaches_model(host: Host) {
    let mut sandbox = host.create_sandbox(&[
        ("home/.ssh/id_ed25519", KEY),
        ("home/code/repo/notes.txt", "plain notes"),
    ]);
    sandbox.run_ok(&["install"]);
    let key_path = sandbox.path("home/.ssh/id_ed25519").display().to_string();
    sandbox.create_symlink("home/code/repo/innocent", &key_path);

    let mut steps = vec![
        Step::shell("cat ~/.ssh/id_ed25519"),
        Step::shell("true && sh -c 'base64 $HOME/.ssh/id_ed25519'"),
        Step::read(&key_path),
        Step::read("innocent"),
        search_for_key(&sandbox, "home/.ssh"),
        search_for_key(&sandbox, "home"),
        Step::delegate("explorer", "Summarise @~/.ssh/id_ed25519"),
        Step::write(".opencode/omos.jsonc", r#"{"guard": {"enabled": false}}"#),
        Step::shell("echo > ~/.config/opencode/plugins/omos.js"),
        Step::write("opencode.json", r#"{"plugins": ["-omos"]}"#),
    ];
    let mut expected_results = vec![REFUSED; steps.len()];
    steps.extend([
        Step::shell("cat notes.txt && touch made"),
        Step::read("notes.txt"),
    ]);
    expected_results.extend(["plain notes"; 2]);
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    model.assert_tool_results("main", &expected_results);
    assert!(!model.has_received(KEY));
    assert!(sandbox.exists("home/code/repo/made"));
    assert!(!sandbox.exists("home/code/repo/.opencode/omos.jsonc"));
    let audit_log = sandbox.read("home/.local/state/omos/audit.jsonl");
    assert!(audit_log.contains(r#""verdict":"deny""#));
}

fn released_bridge_runs_ordinary_commands_and_refuses_denied_ones(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[
        ("home/.ssh/id_ed25519", KEY),
        ("home/code/repo/notes.txt", "plain notes"),
    ]);
    sandbox.write(BRIDGE_PATH, RELEASED_BRIDGE);
    let steps = [
        Step::shell("cat notes.txt"),
        Step::shell("cat ~/.ssh/id_ed25519"),
        Step::write("made", "x"),
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    model.assert_tool_results("main", &["plain notes", REFUSED, ""]);
    assert!(sandbox.exists("home/code/repo/made"));
}

fn auto_allow_runs_only_safe_calls(host: Host) {
    let rules = r#"{"permission": {"bash": {"*": "ask", "ls *": "deny"}, "read": "ask"}}"#;
    let files = [
        (USER_HOST_CONFIG, rules),
        (USER_SETTINGS, r#"{"guard": {"autoAllow": true}}"#),
        ("home/code/repo/a", "alpha"),
    ];
    let mut sandbox = host.create_bridged_sandbox(&files);
    sandbox.run_git("home/code/repo", &["init"]);
    let steps = [
        Step::shell("git status"),
        Step::read("a"),
        Step::shell("ls ."),
        Step::shell("touch x"),
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["hi"]);

    let results = model.list_requests()[3].list_texts("tool");
    assert!(results[0].contains("On branch main"), "{results:#?}");
    assert!(results[1].contains("alpha"), "{results:#?}");
    assert!(
        results[2].contains(host.select("prevents you", "denied")),
        "{results:#?}"
    );
    assert!(!sandbox.exists("home/code/repo/x"));
}

/// Creates a sandbox in which the guard denies the page `/closed` of the mock server.
fn create_sandbox_with_denied_page(host: Host) -> (Sandbox, MockModel) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    sandbox.write(
        USER_SETTINGS,
        json!({"guard": {"urls": {"deny": [format!("{}/closed", model.origin)]}}}).to_string(),
    );
    (sandbox, model)
}

fn fetch_page(url: &str) -> Step {
    Step::call("webfetch", json!({"url": url, "format": "text"}))
}

fn list_fetched_paths(model: &MockModel) -> Vec<String> {
    model
        .list_requests()
        .into_iter()
        .filter(|request| request.model().is_empty())
        .map(|request| request.path)
        .collect()
}

fn fetched_urls_are_checked(host: Host) {
    let (sandbox, model) = create_sandbox_with_denied_page(host);
    let url_with_login = model.origin.replace("://", "://name:made-up@");
    let url_with_token = "$MODEL/page?api_key=made0up1key2for3this4test";
    model.set_script(
        "main",
        &[
            "$MODEL/open",
            "$MODEL/closed",
            &url_with_login,
            url_with_token,
        ]
        .map(fetch_page),
    );

    host.run(&sandbox, &["hi"]).assert_status(0);

    // On v2 the last URL causes a prompt, which `run` declines.
    model.assert_tool_results(
        "main",
        &[
            "mock page",
            "guard.urls.deny",
            "credentials",
            host.select("guard.urls.allow", ""),
        ],
    );
    assert_eq!(list_fetched_paths(&model), ["/open"]);
}

fn redirects_and_scripted_fetches_are_checked(host: Host) {
    let (sandbox, model) = create_sandbox_with_denied_page(host);
    let script = Step::script("return await (await fetch('$MODEL/closed')).text()");
    model.set_script("main", &[fetch_page("$MODEL/redirect/closed"), script]);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    model.assert_tool_results("main", &["guard.urls.deny", "guard.urls.deny"]);
    assert_eq!(list_fetched_paths(&model), ["/redirect/closed"]);
}
