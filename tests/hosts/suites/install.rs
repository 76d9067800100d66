//! The hosts load and run what `omos install` writes.

use crate::harness::{Host, MockModel, Server, Step, wait_until};
use crate::support::Sandbox;
use crate::support::packs::{AGENT, COMMAND, format_skill};

on_all_hosts!(
    host_lists_installed_team_workflows_and_pack,
    workflow_command_runs_its_delegations,
    first_request_stays_below_size_limit
);

const WORKFLOWS: &[&str] = &[
    "analyze",
    "bug-hunt",
    "code-review",
    "debug-failure",
    "deliver",
    "devops",
    "docs",
    "feature",
    "new-project",
    "oncall",
    "plan",
    "review-loop",
    "secure",
];
/// 60% of the size of the first request of the plugin's orchestrator.
const MAX_REQUEST_BYTES: usize = 28_700;

/// Writes a pack with a command, a skill and three agents, one of which has a misspelled key.
fn write_sample_pack(sandbox: &Sandbox) {
    let config =
        r#"{"agent": {"lead": {"prompt": "{file:./prompts/lead.md}", "description": "<WHAT>"}}}"#;
    sandbox.write_pack(&[
        ("agent/team/helper.md", AGENT),
        ("command/greet.md", COMMAND),
        ("skill/tidy/SKILL.md", &format_skill("tidy")),
    ]);
    sandbox.write_pack(&[("opencode.json", config), ("prompts/lead.md", "Lead well.")]);
    sandbox.write_pack(&[(
        "agent/typo.md",
        "---\nmode: subagent\npermissions:\n  edit: deny\n---\nHi.",
    )]);
}

fn host_lists_installed_team_workflows_and_pack(host: Host) {
    let sandbox = host.create_sandbox(&[]);
    write_sample_pack(&sandbox);
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["install", "workflows"]);
    sandbox
        .install_pack(&["--project", "--link", "--set", "WHAT=a \"b\" {file:x}"])
        .assert_status(0);

    let server = Server::start(host, &sandbox);
    let agents = server.wait_for_agents(|agents| agents["lead"].is_object());
    let commands = wait_until(|| {
        Some(server.list_commands()).filter(|commands| commands["greet"].is_object())
    })
    .unwrap();
    let skills =
        wait_until(|| Some(server.list_skills()).filter(|skills| skills["tidy"].is_object()))
            .unwrap();

    assert_eq!(agents["lead"]["prompt"], "Lead well.");
    assert_eq!(agents["lead"]["description"], "a \"b\" {file:x}");
    for name in ["oracle", "critic", "senior-fixer", "team/helper"] {
        assert_eq!(agents[name]["mode"], "subagent", "{name}");
    }
    for name in WORKFLOWS
        .iter()
        .chain(&["deepwork", "reflect", "interview", "implement", "greet"])
    {
        assert!(commands[name]["description"].is_string(), "no /{name}");
    }
    for name in [
        "clonedeps",
        "codemap",
        "memory",
        "omos",
        "verification-planning",
        "simplify",
        "requesting-code-review",
        "code-rubric",
        "plan-rubric",
        "security-rubric",
        "tidy",
    ] {
        assert!(skills[name]["description"].is_string(), "no skill {name}");
    }
}

fn workflow_command_runs_its_delegations(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    let main_steps = [
        Step::delegate("fixer", "Write it"),
        Step::delegate("critic", "Judge it"),
        Step::text("PASS"),
        Step::text("Delivered"),
    ];
    let fixer_steps = [Step::write("a.txt", "alpha"), Step::text("Written")];
    // The critic has no model of its own, so it consumes one of `main_steps`.
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &main_steps), ("sub", &fixer_steps)],
    );
    sandbox.run_ok(&["install", "--strong", "mock/main", "--fast", "mock/sub"]);
    sandbox.run_ok(&["install", "workflows"]);

    sandbox
        .run_ok(&["run", "/deliver the file a.txt", "--", "--title", "test"])
        .assert_stdout(&["Delivered"]);

    assert_eq!(
        model.list_requested_models(),
        ["main", "sub", "sub", "main", "main", "main"]
    );
    let requests = model.list_requests_to("main");
    let prompt = requests[0].list_texts("user").concat();
    assert!(
        prompt.contains("Deliver this work: the file a.txt"),
        "{prompt}"
    );
    let critic_request = &requests[2];
    assert!(
        critic_request
            .system_prompt()
            .contains("Begin your answer with PASS or FAIL")
    );
    assert!(!critic_request.list_tools().contains(&"write"));
    assert_eq!(sandbox.read("home/code/repo/a.txt"), "alpha");
}

fn first_request_stays_below_size_limit(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[Step::text("Hello")])]);
    sandbox.run_ok(&["install"]);

    host.run(&sandbox, &["hi"])
        .assert_status(0)
        .assert_output(&["Hello"]);

    let request = &model.list_requests()[0];
    let byte_count = request.body.to_string().len();
    println!(
        "the first request on {} has {byte_count} bytes",
        host.name()
    );
    assert!(request.system_prompt().contains("You lead a small team"));
    assert!(byte_count < MAX_REQUEST_BYTES, "{byte_count} bytes");
}
