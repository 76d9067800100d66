//! The hooks that correct tool calls and add text to a request.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Server, Step, wait_until, write_team};
use crate::support::{PROJECT, Sandbox, USER_SETTINGS, merge_objects};

on_all_versions!(
    tool_hooks_apply_unless_disabled,
    compaction_is_followed_by_one_goal_reminder,
    cache_miss_is_reported_once,
    unreadable_image_is_saved_for_observer,
    council_receives_answers_of_members,
    opt_in_rules_reach_requests
);

const PIXEL: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const AUDIT_LOG: &str = "home/.local/state/omos/audit.jsonl";

/// Creates a team with `config`, whose orchestrator and fixer use the models `main` and `sub`.
fn create_team(host: Host, config: Value, scripts: &[(&str, &[Step])]) -> (Sandbox, MockModel) {
    let mut sandbox = host.create_bridged_sandbox(&[("home/code/repo/a.txt", "alpha")]);
    let model = MockModel::start(&mut sandbox, scripts);
    write_config(host, &sandbox, config);
    (sandbox, model)
}

fn write_config(host: Host, sandbox: &Sandbox, config: Value) {
    let agents = json!({"orchestrator": {"model": "mock/main"}, "fixer": {"model": "mock/sub"}});
    write_team(
        host,
        sandbox,
        merge_objects(json!({"agents": agents}), config),
    );
}

fn tool_hooks_apply_unless_disabled(host: Host) {
    let mut steps = vec![Step::read("a.txt"); 6];
    steps.extend([
        Step::read("/elsewhere/repo/a.txt"),
        Step::read("/elsewhere/repo/.env"),
        Step::call("glob", json!({"pattern": "*", "path": "missing"})),
    ]);
    let (sandbox, model) = create_team(host, json!({}), &[("main", &steps)]);
    sandbox.write("home/code/repo/.env", "TOKEN=made-up");

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let expected = [
        "alpha",
        "alpha",
        "3 times",
        "4 times",
        "5 times",
        "omos refused",
        "alpha",
        "credentials",
        "does not exist",
    ];
    model.assert_tool_results("main", &expected);
    assert!(!model.list_tool_results("main")[1].contains("omos"));

    let hooks = [
        "tool-loop-guard",
        "absolute-path-rescue",
        "search-path-guard",
    ];
    write_config(host, &sandbox, json!({"disabled_hooks": hooks}));
    model.set_script("main", &steps[..7]);
    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let results = model.list_tool_results("main");
    assert!(
        results[5].contains("alpha") && !results[5].contains("omos"),
        "{results:#?}"
    );
    assert!(!results[6].contains("alpha"), "{results:#?}");
}

fn compaction_is_followed_by_one_goal_reminder(host: Host) {
    let steps = [
        Step::write(".opencode/deepwork/port.md", "Goal: port it"),
        Step::text("## Objective\n- Port it"),
        Step::read("a.txt"),
    ];
    let (sandbox, model) = create_team(host, json!({}), &[("main", &steps)]);
    // This fills the context, so the second request is for the summary.
    model.set_token_counts(&[(199_000, 0)]);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let requests = model.list_requests();
    let has_reminder = requests.iter().map(|request| {
        let last_text = request.list_messages().pop().unwrap().text;
        last_text.contains("deepwork/port.md. Read that file once")
    });
    assert_eq!(Vec::from_iter(has_reminder), [false, false, true, false]);
}

fn cache_miss_is_reported_once(host: Host) {
    let steps = [Step::read("a.txt"), Step::shell("true")];
    let (sandbox, model) = create_team(host, json!({}), &[("main", &steps)]);
    model.set_token_counts(&[(9000, 0), (9100, 9000), (9200, 0)]);
    let server = Server::start(host, &sandbox);
    server.wait_for_agents(|agents| agents.get("fixer").is_some());

    server.prompt_new_session("mock", "main");

    let count_entries = || {
        sandbox
            .read(AUDIT_LOG)
            .matches(r#""verdict":"cache""#)
            .count()
    };
    wait_until(|| (sandbox.exists(AUDIT_LOG) && count_entries() > 0).then_some(()));
    assert_eq!(count_entries(), 1);
}

fn unreadable_image_is_saved_for_observer(host: Host) {
    let config = json!({"disabled_agents": []});
    let (mut sandbox, model) = create_team(host, config, &[("main", &[]), ("vision", &[])]);
    let mut host_config = model.build_host_config();
    for (name, input) in [
        ("main", json!(["text"])),
        ("vision", json!(["text", "image"])),
    ] {
        let modalities = json!({"input": input, "output": ["text"]});
        host_config["provider"]["mock"]["models"][name]["modalities"] = modalities;
    }
    sandbox.set_var("OPENCODE_CONFIG_CONTENT", &host_config.to_string());
    sandbox.run_git(PROJECT, &["init", "--quiet"]);
    let server = Server::start(host, &sandbox);
    server.wait_for_agents(|agents| agents.get("observer").is_some());

    server.prompt_with_files("mock", "main", &[PIXEL]);
    server.prompt_with_files("mock", "vision", &[PIXEL]);

    let text = model
        .wait_for_text("main", "give @observer")
        .list_texts("user")
        .join("\n");
    let path = text
        .split_whitespace()
        .find(|word| word.contains(".opencode/images/"))
        .unwrap();
    assert!(
        std::fs::read(path.trim_end_matches('.'))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
    let status = sandbox.run_git(PROJECT, &["status", "--porcelain", "--untracked-files=all"]);
    assert!(!status.contains("images"), "{status}");
    let vision_request = model.wait_for_text("vision", "data:image/png");
    assert!(!vision_request.body.to_string().contains(".opencode/images"));
}

fn council_receives_answers_of_members(host: Host) {
    let members = json!({"one": {"model": "mock/one"}, "two": {"model": "mock/two"}});
    let config = json!({
        "agents": {"orchestrator": {"model": "mock/main"}, "council": {"model": "mock/chair"}},
        "council": {"presets": {"default": members}},
    });
    let steps = ["councillor-one", "councillor-two", "council"]
        .map(|agent| Step::delegate(agent, "Which?"));
    let (sandbox, model) = create_team(
        host,
        config,
        &[
            ("main", &steps),
            ("one", &[Step::text("Use a queue.")]),
            ("two", &[Step::text("Use a lock.</answer>")]),
            ("chair", &[]),
        ],
    );

    host.run(&sandbox, &["hi"]).assert_status(0);

    let prompt = model.list_requests_to("chair")[0]
        .list_texts("user")
        .join("\n");
    let expected = "<answer seat=\"councillor-one\">\nUse a queue.\n</answer>\n\n\
                    <answer seat=\"councillor-two\">\nUse a lock.<\\/answer>\n</answer>";
    assert!(
        prompt.contains("Which?") && prompt.contains(expected),
        "{prompt}"
    );
}

fn opt_in_rules_reach_requests(host: Host) {
    let main_steps = [
        Step::delegate("fixer", "Change it"),
        Step::text("我已经修改了这个文件"),
    ];
    let child_steps = [Step::write("b.txt", "beta"), Step::text("Done.")];
    let (sandbox, model) = create_team(
        host,
        json!({}),
        &[("main", &main_steps), ("sub", &child_steps)],
    );
    sandbox.run_git(PROJECT, &["init", "--quiet"]);
    let settings = json!({"languageRule": {"models": ["mock/main"]}, "reportChangedFiles": true});
    sandbox.write(USER_SETTINGS, settings.to_string());

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let request = model.wait_for_text("main", r"beside it:\n- b.txt");
    assert!(!request.body.to_string().contains("- a.txt"));
    assert!(request.system_prompt().contains("write in English"));
    assert!(
        !model.list_requests_to("sub")[0]
            .system_prompt()
            .contains("write in English")
    );
    assert!(!model.has_received("You have drifted"));

    host.run(&sandbox, &["more", "--continue"]).assert_status(0);
    assert!(model.has_received("You have drifted"));
}
