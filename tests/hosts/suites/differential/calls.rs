//! Compares `omos can` with what the real host does with each tool call.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Step};
use crate::support::{PROJECT, PROJECT_OUTPUT, Sandbox, USER_HOST_CONFIG};

on_all_hosts!(can_matches_host_for_path_patterns_and_policies);

/// The directories of the project that each have a `note.txt` to read.
const DIRECTORIES: [&str; 10] = [
    "plain", "dot", "home", "star", "lifted", "open", "policy", "absolute", "tilde", "prompted",
];
/// The arguments of the `echo` commands to run.
const WORDS: [&str; 5] = ["free", "user", "project", "exempt", "legacy"];

fn build_statement(resource: &str, effect: &str) -> Value {
    json!({"action": "tool.use", "resource": resource, "effect": effect})
}

/// Writes the rules and policies, and the files that they protect.
fn write_restricted_project(host: Host, sandbox: &Sandbox) {
    let absolute_pattern = format!("read:{}/absolute/*", sandbox.path(PROJECT).display());
    let user_config = json!({
        "permission": {"read": {
            "plain/*": "deny",
            "./dot/*": "deny",
            "~/code/repo/home/*": "deny",
            "**/star/*": "deny",
            "lifted/*": "deny",
            "./lifted/*": "allow",
        }},
        "policies": [
            build_statement("read:policy/*", "deny"),
            build_statement(&absolute_pattern, "deny"),
            build_statement("read:~/code/repo/tilde/*", "deny"),
            build_statement("read:plain/*", "allow"),
            build_statement("shell:echo user *", "deny"),
            build_statement("shell:echo exempt *", "allow"),
            {"action": "experimental.tool.auto", "resource": "read:prompted/*", "effect": "deny"},
        ],
    });
    let mut project_config = json!({"policies": [
        build_statement("shell:echo user *", "allow"),
        build_statement("shell:echo project *", "deny"),
        build_statement("shell:echo exempt *", "deny"),
    ]});
    // v1 does not start with a `tool.use` statement under `experimental`.
    if host != Host::V1 {
        let statement = build_statement("shell:echo legacy *", "deny");
        project_config["experimental"] = json!({"policies": [statement]});
    }

    sandbox.run_git(PROJECT, &["init"]);
    sandbox.write(USER_HOST_CONFIG, user_config.to_string());
    sandbox.write(PROJECT_OUTPUT, project_config.to_string());
    for directory in DIRECTORIES {
        sandbox.write(
            &format!("{PROJECT}/{directory}/note.txt"),
            format!("text of {directory}"),
        );
    }
}

fn can_matches_host_for_path_patterns_and_policies(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.set_var("OH_MY_OPENCODE_SLIM_DISABLE", "1");
    write_restricted_project(host, &sandbox);
    // Each call is `(action, resource, output)`. A declined prompt ends the run, so it is last.
    let commands = WORDS.map(|word| {
        (
            "bash",
            format!("echo {word} $((6*7))"),
            format!("{word} 42"),
        )
    });
    let reads = DIRECTORIES.map(|name| {
        (
            "read",
            format!("{name}/note.txt"),
            format!("text of {name}"),
        )
    });
    let calls = [&commands[..], &reads].concat();
    let steps: Vec<_> = calls
        .iter()
        .map(|(action, resource, _)| match *action {
            "bash" => Step::shell(resource),
            _ => Step::read(resource),
        })
        .collect();
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);

    host.run(&sandbox, &["--model", "mock/main", "go"]);

    let mut denied_count = 0;
    for (action, resource, output) in &calls {
        let effect = sandbox.query_permission_effect(&["build", action, resource]);
        assert_eq!(
            effect == "allow",
            model.has_received(output),
            "{resource}: omos says {effect}"
        );
        denied_count += usize::from(effect != "allow");
    }
    let v2_count = if host.is_late_v2() { 10 } else { 6 };
    assert_eq!(denied_count, host.select(2, v2_count));
}
