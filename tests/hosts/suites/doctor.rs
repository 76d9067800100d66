//! `omos doctor` reports a problem exactly where the real host has one.

use serde_json::{Map, Value, json};

use crate::harness::{Host, MockModel, Server, Step};
use crate::support::{PROJECT, PROJECT_OUTPUT, USER_DIR, USER_HOST_CONFIG};

on_v1!(doctor_fails_exactly_when_host_rejects_config);
on_all_versions!(path_pattern_is_reported_when_host_ignores_it);
on_all_versions!(deny_spanning_commands_is_ineffective_and_reported);
on_v2_hosts!(agent_without_mode_cannot_be_delegated_to);
on_v2_hosts!(reported_settings_are_missing_from_loaded_config);
on_v1!(user_markdown_agent_overrides_project_deny);

fn build_model_config(model_entry: Value) -> Value {
    json!({"provider": {"own": {"models": {"q": model_entry}}}})
}

fn doctor_fails_exactly_when_host_rejects_config(host: Host) {
    let invalid_server =
        json!({"mcp": {"own": {"type": "local", "command": ["true"], "environment": {"PORT": 1}}}});
    let mut disabled_server = invalid_server.clone();
    disabled_server["mcp"]["own"]["enabled"] = false.into();
    let valid_model =
        json!({"limit": {"context": 1, "output": 1}, "modalities": {"input": ["text"]}});
    let valid_shorthands = json!({
        "lsp": true, "skills": ["x"], "provider": {"own": {"options": {"timeout": false}}},
    });

    for (config, expected_status) in [
        (build_model_config(valid_model), 0),
        (build_model_config(json!({"limit": {"context": 1}})), 1),
        (build_model_config(json!({"temperature": 0.2})), 1),
        (disabled_server, 0),
        (invalid_server, 1),
        (valid_shorthands, 0),
        (json!({"lsp": {"rust": {"command": "rust-analyzer"}}}), 1),
        (json!({"logLevel": "debug"}), 1),
    ] {
        let sandbox = host.create_sandbox(&[(USER_HOST_CONFIG, &config.to_string())]);
        sandbox
            .run(&["doctor", "--host", host.name()])
            .assert_status(expected_status);
        host.run_subcommand(&sandbox, &["debug", "config"])
            .assert_status(expected_status);
    }
}

fn path_pattern_is_reported_when_host_ignores_it(host: Host) {
    let patterns = ["./a/*", "b/", "**/c/", "**/d/*", "e/*"];
    let denies: Map<_, _> = patterns
        .iter()
        .map(|pattern| ((*pattern).into(), "deny".into()))
        .collect();
    let config = json!({"permission": {"read": denies}});
    let mut sandbox = host.create_sandbox(&[(USER_HOST_CONFIG, &config.to_string())]);
    sandbox.run_git(PROJECT, &["init"]);
    let directories = ["a", "b", "x/c", "d", "e"];
    for directory in directories {
        sandbox.write(
            &format!("{PROJECT}/{directory}/note.txt"),
            format!("text of {directory}"),
        );
    }
    let mut reads = directories
        .map(|directory| Step::read(&format!("{directory}/note.txt")))
        .to_vec();
    reads.push(Step::read("b/"));
    let model = MockModel::start(&mut sandbox, &[("main", &reads)]);

    host.run(&sandbox, &["--model", "mock/main", "go"]);

    let report = sandbox.run(&["doctor", "--json"]).stdout;
    let was_read = directories.map(|directory| model.has_received(&format!("text of {directory}")));
    assert!(
        model.list_tool_results("main")[5].contains("note.txt"),
        "the pattern `b/` denied the directory itself"
    );
    let is_literal = !host.is_late_v2();
    assert_eq!(was_read, [is_literal, true, true, is_literal, false]);
    assert_eq!(
        patterns.map(|pattern| report.contains(pattern)),
        was_read,
        "{report}"
    );
}

fn deny_spanning_commands_is_ineffective_and_reported(host: Host) {
    let config = json!({"permission": {"bash": {
        "echo * | cat": "deny",
        "true && echo *": "deny",
        "*|*tr *": "deny",
        "printf *": "deny",
    }}});
    let mut sandbox = host.create_sandbox(&[(USER_HOST_CONFIG, &config.to_string())]);
    let lines = [
        "echo $((100+1)) | cat",
        "true && echo $((100+2))",
        "echo 10x | tr x 3",
        "printf %s%s 10 4 | cat",
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &lines.map(Step::shell))]);

    host.run(&sandbox, &["--model", "mock/main", "go"]);

    let was_run: Vec<_> = model
        .list_tool_results("main")
        .iter()
        .map(|result| result.starts_with("10"))
        .collect();
    assert_eq!(was_run, [true, true, true, false]);
    sandbox
        .run(&["doctor", "--host", host.name()])
        .assert_status(0)
        .assert_stdout(&["3 warnings", "spans several commands"]);
}

fn user_markdown_agent_overrides_project_deny(host: Host) {
    let mut sandbox = host.create_sandbox(&[
        (
            &format!("{USER_DIR}/agents/own.md"),
            "---\nmode: primary\npermission:\n  edit: allow\n---\nWork.\n",
        ),
        (
            PROJECT_OUTPUT,
            r#"{"agent": {"own": {"permission": {"edit": "deny"}}}}"#,
        ),
    ]);
    let _model = MockModel::start(
        &mut sandbox,
        &[("main", &[Step::write("made.txt", "text")])],
    );

    host.run(&sandbox, &["--agent", "own", "--model", "mock/main", "go"]);

    assert!(sandbox.exists(&format!("{PROJECT}/made.txt")));
    sandbox
        .run(&["doctor", "--host", "v1"])
        .assert_status(0)
        .assert_stdout(&["`edit: deny` never applies"]);
    sandbox
        .run(&["doctor", "--host", "v2", "--strict"])
        .assert_status(0);
}

fn agent_without_mode_cannot_be_delegated_to(host: Host) {
    let agents =
        json!({"bare": {"model": "mock/bare"}, "sub": {"model": "mock/sub", "mode": "subagent"}});
    let config =
        json!({"agent": agents, "permission": {"task": {"bare": "allow", "sub": "allow"}}});
    let mut sandbox = host.create_sandbox(&[(USER_HOST_CONFIG, &config.to_string())]);
    let tasks = ["bare", "sub"].map(|name| Step::delegate(name, "Work."));
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &tasks), ("bare", &[]), ("sub", &[])],
    );

    host.run(&sandbox, &["--model", "mock/main", "go"]);

    assert_eq!(
        ["bare", "sub"].map(|name| model.list_requests_to(name).len()),
        [0, 1]
    );
    sandbox
        .run(&["doctor", "--host", "v2"])
        .assert_status(0)
        .assert_stdout(&["nothing can delegate to `bare`", "1 warning"]);
    sandbox.run_ok(&["doctor", "--host", "v1", "--strict"]);
}

/// Returns a config in which every value that v2 should drop contains `lost` or is 4242.
fn build_config_with_dropped_settings() -> Value {
    let server = json!({"type": "local", "command": ["true"], "enabled": false});
    json!({
        "subagent_depth": 4242,
        "layout": "lost",
        "compaction": {"tail_turns": 4242},
        "experimental": {"primary_tools": ["lost"]},
        "provider": {"old": {"whitelist": ["lost"], "blacklist": ["lost"]}, "both": {"name": "lost"}},
        "providers": {
            "both": {},
            "mixed": {"npm": "lost", "options": {"baseURL": "lost"}, "name": "kept"},
            "invalid": {"name": "lost", "models": {"large": {"variants": {"high": {}}}}},
        },
        "agents": {"mixed": {"permission": {"lost": "deny"}, "prompt": "lost"}},
        "agent": {"listed": {"permissions": [{"action": "edit", "resource": "*", "effect": "deny"}]}},
        "commands": {"own": {"template": "kept", "model": "a/b", "variant": "lost"}},
        "mcp": {"servers": {"own": server}},
    })
}

fn reported_settings_are_missing_from_loaded_config(host: Host) {
    let sandbox = host.create_sandbox(&[
        (
            USER_HOST_CONFIG,
            &build_config_with_dropped_settings().to_string(),
        ),
        (
            &format!("{USER_DIR}/agents/doubled.md"),
            "---\n---\ndescription: unread\npermission:\n  edit: deny\n---\nWork.\n",
        ),
    ]);
    let server = Server::start(host, &sandbox);
    assert!(server.list_agents()["doubled"]["description"].is_null());

    let sources = server.get_resource("config");
    let mut documents = sources
        .as_array()
        .unwrap()
        .iter()
        .map(|source| &source["info"]);
    let config = documents
        .find(|config| config["providers"]["mixed"]["name"] == "kept")
        .unwrap();
    let text = config.to_string();
    assert!(!text.contains("lost") && !text.contains("4242"), "{text}");
    assert!(
        config["agents"]["listed"]["permissions"].is_null(),
        "{text}"
    );
    assert_eq!(
        config["mcp"]["servers"]["own"],
        json!({"type": "local", "command": ["true"]})
    );

    sandbox
        .run(&["doctor", "--host", "v2", "--format", "concise"])
        .assert_status(1)
        .assert_stdout(&[
            "`subagent_depth`",
            "`layout`",
            "tail_turns",
            "primary_tools",
            "whitelist",
            "blacklist",
            "provider.both",
            "NAME.npm",
            "NAME.options",
            "`variants` must be a list",
            "agents.mixed.permission",
            "agents.mixed.prompt",
            "agent.listed.permissions",
            "NAME.variant",
            "`own` stays enabled",
            "doubled.md ends at",
        ]);
}
