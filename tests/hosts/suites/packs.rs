//! The hosts load converted agents, and follow the config for a pack's agents.

use crate::harness::{Host, MockModel, Server, Step};
use crate::support::USER_CONFIG;

on_all_hosts!(
    converted_agent_has_only_its_tools,
    preset_and_disabled_agents_apply_to_pack_without_bridge
);

fn converted_agent_has_only_its_tools(host: Host) {
    let mut sandbox = host.create_sandbox(&[("home/code/repo/notes.txt", "alpha")]);
    let main_steps = [Step::delegate("reviewer", "Review"), Step::text("All done")];
    let reviewer_steps = [
        Step::read("notes.txt"),
        Step::shell("touch shell.txt"),
        Step::write("a.txt", "x"),
        Step::text("Reviewed"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &main_steps), ("sub", &reviewer_steps)],
    );
    let agent = "---\nname: reviewer\ndescription: Reviews\ntools: Read, Grep\nmodel: opus\ncolor: blue\n---\nReview.";
    sandbox.run_ok(&["install", "--no-bridge"]);
    sandbox
        .write_pack(&[("plugins/web/agents/any.md", agent)])
        .install_pack(&[])
        .assert_status(0);
    sandbox.run_ok(&["config", "set", "agents.reviewer.model", "mock/sub"]);

    host.run(&sandbox, &["--auto", "--agent", "orchestrator", "hi"])
        .assert_status(0)
        .assert_output(&["All done"]);

    model.assert_tool_results("main", &["Reviewed"]);
    let results = model.list_tool_results("sub");
    assert!(results[0].contains("alpha"), "{results:?}");
    assert!(!sandbox.exists("home/code/repo/shell.txt"));
    assert!(!sandbox.exists("home/code/repo/a.txt"));
}

fn preset_and_disabled_agents_apply_to_pack_without_bridge(host: Host) {
    let config = r#"{
        "preset": "large",
        "presets": {"large": {"helper": {"model": "acme/large"}}},
        "disabled_agents": ["unused"]
    }"#;
    let agent = "---\ndescription: Helps\nmode: subagent\nmodel: pack/own\n---\nHelp.";
    let sandbox = host.create_sandbox(&[(USER_CONFIG, config)]);
    sandbox.run_ok(&["install", "--no-bridge"]);
    sandbox.write_pack(&[
        ("agents/helper.md", agent),
        ("agents/unused.md", agent),
        ("agents/other.md", agent),
    ]);
    sandbox.install_pack(&[]).assert_status(0);

    let agents =
        Server::start(host, &sandbox).wait_for_agents(|agents| agents["other"].is_object());

    assert_eq!(agents["helper"]["model"], "acme/large");
    assert_eq!(agents["helper"]["prompt"], "Help.");
    assert_eq!(agents["helper"]["mode"], "subagent");
    assert_eq!(agents["other"]["model"], "pack/own");
    assert!(agents["unused"].is_null());
}
