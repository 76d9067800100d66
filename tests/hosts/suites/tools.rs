//! `webfetch` and the ast-grep tools, and what all of omos adds to a request.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Step, find_cached_path, write_team};
use crate::support::{Sandbox, USER_SETTINGS, merge_objects};

on_all_hosts!(
    webfetch_checks_each_redirect,
    first_request_is_close_to_host_agent
);
on_all_versions!(
    ast_grep_replaces_only_permitted_files,
    disabled_tools_are_absent
);

const MAX_ADDED_REQUEST_BYTES: usize = 4000;

fn add_ast_grep(sandbox: &Sandbox) {
    let program = find_cached_path("node_modules/@ast-grep/cli-linux-x64-gnu/ast-grep");
    sandbox.create_symlink("bin/ast-grep", program);
}

/// Creates a team with `config`, whose orchestrator has `permission` and makes the calls `steps`.
fn create_team(
    host: Host,
    config: Value,
    permission: Value,
    steps: &[Step],
) -> (Sandbox, MockModel) {
    let mut sandbox = host.create_bridged_sandbox(&[]);
    add_ast_grep(&sandbox);
    let model = MockModel::start(&mut sandbox, &[("main", steps)]);
    let agents = json!({"orchestrator": {"model": "mock/main", "permission": permission}});
    write_team(
        host,
        &sandbox,
        merge_objects(json!({"agents": agents}), config),
    );
    (sandbox, model)
}

fn webfetch_checks_each_redirect(host: Host) {
    let steps = ["open", "guarded", "ruled"].map(|page| {
        Step::call(
            "webfetch",
            json!({"url": format!("$MODEL/redirect/{page}")}),
        )
    });
    // `webfetch` itself takes no patterns.
    let permission = json!({"webfetch*": {"*": "allow", "http://127.0.0.1:?????/ruled": "deny"}});
    let (sandbox, model) = create_team(host, json!({}), permission, &steps);
    let settings = json!({"guard": {"urls": {"deny": [format!("{}/guarded", model.origin)]}}});
    sandbox.write(USER_SETTINGS, settings.to_string());

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let denial = host.select("prevents you", "denied");
    model.assert_tool_results("main", &["/open\n\nmock page", "guard.urls.deny", denial]);
    let mut requests = model.list_requests();
    requests.retain(|request| request.model().is_empty());
    let paths: Vec<_> = requests.iter().map(|request| &request.path).collect();
    assert_eq!(
        paths,
        [
            "/redirect/open",
            "/open",
            "/redirect/guarded",
            "/redirect/ruled"
        ]
    );
}

fn ast_grep_replaces_only_permitted_files(host: Host) {
    let query = json!({"pattern": "old($A)", "lang": "js"});
    let replace = |fields| {
        let rewrite = merge_objects(query.clone(), json!({"rewrite": "renamed($A)"}));
        Step::call("ast_grep_replace", merge_objects(rewrite, fields))
    };
    let steps = [
        Step::call(
            "ast_grep_search",
            merge_objects(query.clone(), json!({"context": 1})),
        ),
        replace(json!({})),
        replace(json!({"dryRun": false})),
        replace(json!({"dryRun": false, "paths": ["src/a.js"]})),
        Step::call(
            "ast_grep_search",
            json!({"pattern": "x", "lang": "no-such-language"}),
        ),
    ];
    let permission = json!({"edit": {"*": "allow", "*locked.js": "deny"}});
    let (sandbox, model) = create_team(host, json!({}), permission, &steps);
    let source = "\u{feff}// é\r\nold(old(1));\r\n";
    for name in ["src/a.js", "src/locked.js", "private/b.js"] {
        sandbox.write(&format!("home/code/repo/{name}"), source);
    }
    sandbox.write(
        USER_SETTINGS,
        r#"{"guard": {"paths": {"deny": ["private/"]}}}"#,
    );
    // With this file, the program would fail to load a library from the project.
    let project_config =
        "ruleDirs: []\ncustomLanguages:\n  x: {libraryPath: x.so, extensions: [x]}";
    sandbox.write("home/code/repo/sgconfig.yml", project_config);

    host.run(&sandbox, &["hi", "--auto"]).assert_status(0);

    let expected = [
        "// é\n2: old(old(1));\nThe guard withheld the matches in 1 file.",
        "would replace 2 in 2 files:\n\nsrc/a.js\n2: old(old(1))\n=> renamed(old(1))",
        host.select("prevents you", "denied"),
        "Replaced 1 in 1 file",
        "no-such-language",
    ];
    model.assert_tool_results("main", &expected);
    assert_eq!(
        sandbox.read("home/code/repo/src/a.js"),
        source.replacen("old", "renamed", 1)
    );
    assert_eq!(sandbox.read("home/code/repo/src/locked.js"), source);
    assert_eq!(sandbox.read("home/code/repo/private/b.js"), source);
}

fn disabled_tools_are_absent(host: Host) {
    let config = json!({"disabled_tools": ["webfetch", "ast_grep_replace"]});
    let (sandbox, model) = create_team(host, config, json!({}), &[]);

    host.run(&sandbox, &["hi"]).assert_status(0);

    let request = &model.list_requests()[0];
    assert!(!request.list_tools().contains(&"ast_grep_replace"));
    assert!(!model.has_received("the page's main content"));
    let tools = request.body["tools"].as_array().unwrap();
    let search_tool = tools
        .iter()
        .find(|tool| tool["function"]["name"] == "ast_grep_search");
    let required = &search_tool.unwrap()["function"]["parameters"]["required"];
    assert_eq!(required, &json!(["pattern", "lang"]));
}

fn first_request_is_close_to_host_agent(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    add_ast_grep(&sandbox);
    sandbox.set_var("OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS", "true");
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);

    host.run(&sandbox, &["hi"]).assert_status(0);
    sandbox.run_ok(&["install", "--yes"]);
    host.run(&sandbox, &["hi"]).assert_status(0);

    let requests = model.list_requests();
    let [own_size, team_size] = [0, 1].map(|index| requests[index].body.to_string().len());
    println!("{own_size} bytes with OpenCode's own agent, {team_size} with the team");
    assert!(requests[1].list_tools().contains(&"ast_grep_search"));
    assert!(team_size <= own_size + MAX_ADDED_REQUEST_BYTES);
}
