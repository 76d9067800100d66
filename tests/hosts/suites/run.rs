//! `omos run` starting real hosts.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, Process, Step};
use crate::support::{PROJECT_OUTPUT, Sandbox, USER_CONFIG, USER_OUTPUT};

on_all_versions!(concurrent_runs_use_own_presets_and_write_nothing);

/// Returns a preset that uses the models `mock/NAME` and `mock/NAME-sub`.
fn build_preset(name: &str) -> Value {
    json!({
        "orchestrator": {"model": format!("mock/{name}")},
        "fixer": {"model": format!("mock/{name}-sub")},
    })
}

/// Creates a team with the presets `usual`, `one` and `two`, and the command `/fix`.
fn create_sandbox_with_presets(host: Host) -> Sandbox {
    let presets = Value::from_iter(["usual", "one", "two"].map(|name| (name, build_preset(name))));
    let config =
        json!({"preset": "usual", "presets": presets, "disabled_mcps": ["context7", "gh_grep"]});
    let command = "---\ndescription: Fixes\n---\nFix $ARGUMENTS now.";
    let sandbox = host.create_sandbox(&[
        (USER_CONFIG, &config.to_string()),
        ("home/.config/opencode/commands/fix.md", command),
    ]);
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox
}

fn read_managed_files(sandbox: &Sandbox) -> [String; 3] {
    [USER_CONFIG, USER_OUTPUT, "home/.config/opencode/omos.lock"].map(|path| sandbox.read(path))
}

fn start_run(sandbox: &Sandbox, preset: &str, prompt: &str) -> Process {
    let args = ["run", "--preset", preset, prompt, "--", "--title", "test"];
    let mut process = Process::start(sandbox.build_omos_command(&args));
    process.close_stdin();
    process
}

fn concurrent_runs_use_own_presets_and_write_nothing(host: Host) {
    let mut sandbox = create_sandbox_with_presets(host);
    let steps = [Step::delegate("fixer", "Help"), Step::text("All done")];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("usual", &[]),
            ("one", &steps),
            ("one-sub", &[]),
            ("two", &steps),
            ("two-sub", &[]),
        ],
    );
    // This starts v2's background service, and creates v1's database, for which two concurrent
    // first starts would race.
    let setup_args = host.select(["session", "list"], ["service", "start"]);
    host.run_subcommand(&sandbox, &setup_args).assert_status(0);
    let original_files = read_managed_files(&sandbox);

    let processes = [
        start_run(&sandbox, "one", "say \"hi\" twice"),
        start_run(&sandbox, "two", "/fix the parser"),
    ];
    for process in processes {
        process.wait().assert_status(0).assert_output(&["All done"]);
    }

    let mut requested_models = model.list_requested_models();
    requested_models.sort();
    assert_eq!(
        requested_models,
        ["one", "one", "one-sub", "two", "two", "two-sub"]
    );
    for (name, expected_prompt) in [("one", "say \"hi\" twice"), ("two", "Fix the parser now.")] {
        let prompts = model.list_requests_to(name)[0].list_texts("user");
        assert_eq!(prompts[0].trim(), expected_prompt);
    }
    assert_eq!(read_managed_files(&sandbox), original_files);
    assert!(!sandbox.exists(PROJECT_OUTPUT));

    if host != Host::V1 {
        let agents = host.run_subcommand(&sandbox, &["debug", "agents"]);
        agents
            .assert_output(&["usual-sub"])
            .assert_output_count("one-sub", 0);
    }
}
