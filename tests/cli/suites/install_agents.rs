//! How presets and `disabled_agents` apply to the agents of packs, and to other Markdown agents.

use serde_json::json;

use crate::support::packs::{AGENT, join_user_dir};
use crate::support::{PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, USER_CONFIG, USER_OUTPUT};

const PINNED_AGENT: &str =
    "---\ndescription: Helps\nmode: subagent\nmodel: pack/own\nvariant: low\n---\nHelp.\n";
const CONFIG: &str = r#"{
  "preset": "plain",
  "presets": {"plain": {}, "large": {"helper": {"model": "acme/large"}}}
}"#;

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, CONFIG)]);
    sandbox.run_ok(&["install", "--no-bridge"]);
    sandbox.write_pack(&[("agents/helper.md", PINNED_AGENT)]);
    sandbox
}

fn read_agent_file(sandbox: &Sandbox) -> String {
    sandbox.read(&join_user_dir("agents/helper.md"))
}

#[test]
fn preset_overrides_model_in_pack_file_until_it_is_deselected() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&[]).assert_status(0);
    let original_files = sandbox.snapshot_files();
    sandbox
        .run_ok(&["explain", "helper", "--preset", "large"])
        .assert_stdout(&["acme/large"]);

    sandbox.run_ok(&["preset", "apply", "large"]);

    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["helper"],
        json!({"model": "acme/large"})
    );
    assert!(read_agent_file(&sandbox).contains("# overridden by omos: model: pack/own"));
    sandbox
        .run_ok(&["explain", "helper", "--preset", "plain"])
        .assert_stdout(&["pack/own"]);
    sandbox.run_ok(&["resolve", "--check"]);
    sandbox.run_ok(&["doctor"]).assert_stdout(&["No problems"]);
    sandbox
        .install_pack(&["--update"])
        .assert_stdout(&["Nothing to change"]);

    sandbox.run_ok(&["preset", "apply", "plain"]);
    let mut files = sandbox.snapshot_files();
    files.retain(|path, _| !path.ends_with(".bak"));
    assert_eq!(files, original_files);
}

#[test]
fn pack_installed_under_preset_is_overridden_updated_and_removed() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["preset", "apply", "large"]);

    sandbox.install_pack(&[]).assert_status(0);
    sandbox.write_pack(&[(
        "agents/helper.md",
        &PINNED_AGENT.replace("Help.", "Help more."),
    )]);
    sandbox.install_pack(&["--update"]).assert_status(0);

    let text = read_agent_file(&sandbox);
    assert!(
        text.contains("# overridden") && text.contains("Help more."),
        "{text}"
    );
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["helper"],
        json!({"model": "acme/large"})
    );
    sandbox.run_ok(&["uninstall", "kit"]);
    assert!(!sandbox.exists(&join_user_dir("agents")));
    assert!(sandbox.read_json(USER_OUTPUT)["agent"]["helper"].is_null());
}

#[test]
fn team_uninstall_restores_model_in_pack_file() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&[]).assert_status(0);
    sandbox.run_ok(&["preset", "apply", "large"]);

    sandbox.run_ok(&["uninstall"]);

    assert_eq!(read_agent_file(&sandbox), PINNED_AGENT);
}

#[test]
fn model_that_user_wrote_into_pack_file_overrides_preset() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&[]).assert_status(0);
    let edited_text = PINNED_AGENT.replace("pack/own", "my/choice");
    sandbox.write(&join_user_dir("agents/helper.md"), &edited_text);

    sandbox.run_ok(&["preset", "apply", "large"]);

    assert_eq!(read_agent_file(&sandbox), edited_text);
    sandbox
        .run_ok(&["explain", "helper"])
        .assert_stdout(&["my/choice"]);
}

#[test]
fn project_config_overrides_pack_of_project_in_one_step() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&["--project"]).assert_status(0);
    sandbox.write(
        PROJECT_CONFIG,
        r#"{"agents": {"helper": {"model": "acme/project"}}}"#,
    );

    sandbox.run_ok(&["resolve", "--write"]);

    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT)["agent"]["helper"]["model"],
        "acme/project"
    );
    assert!(
        sandbox
            .read(&format!("{PROJECT}/.opencode/agents/helper.md"))
            .contains("# overridden")
    );
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn personal_preset_leaves_tracked_project_file_unchanged() {
    let sandbox = create_sandbox();
    sandbox.install_pack(&["--project"]).assert_status(0);
    sandbox.commit_directory(PROJECT);

    sandbox.run_ok(&["preset", "apply", "large"]);
    sandbox.run_ok(&["resolve", "--write"]);

    assert_eq!(sandbox.run_git(PROJECT, &["status", "--porcelain"]), "");
}

#[test]
fn disabled_agents_disables_file_and_entry_of_pack() {
    let sandbox = create_sandbox();
    sandbox.write_pack(&[(
        "opencode.json",
        r#"{"agent": {"lead": {"prompt": "Lead."}}}"#,
    )]);
    sandbox.install_pack(&[]).assert_status(0);

    sandbox.run_ok(&["config", "set", "disabled_agents", "helper,lead"]);

    assert!(read_agent_file(&sandbox).contains("disable: true"));
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["lead"],
        json!({"prompt": "Lead.", "disable": true})
    );
    sandbox
        .run(&["explain", "helper"])
        .assert_stdout(&["is off: in `disabled_agents`"]);
    sandbox.run_ok(&["config", "unset", "disabled_agents"]);
    assert_eq!(read_agent_file(&sandbox), PINNED_AGENT);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["lead"],
        json!({"prompt": "Lead."})
    );
}

#[test]
fn preset_overrides_model_in_pack_entry_across_update() {
    let sandbox = create_sandbox();
    let write_entry = |model| {
        let entry = json!({"prompt": "Lead.", "model": model, "variant": "low"});
        sandbox.write_pack(&[(
            "opencode.json",
            &json!({"agent": {"lead": entry}}).to_string(),
        )]);
        entry
    };
    let read_entry = || sandbox.read_json(USER_OUTPUT)["agent"]["lead"].clone();
    write_entry("pack/own");
    sandbox.install_pack(&[]).assert_status(0);
    sandbox.run_ok(&["config", "set", "presets.large.lead.model", "acme/large"]);

    sandbox.run_ok(&["preset", "apply", "large"]);
    let updated_entry = write_entry("pack/new");
    let update = sandbox.install_pack(&["--update"]);

    assert!(!update.stdout.contains("Skipped"), "{update}");
    assert_eq!(
        read_entry(),
        json!({"prompt": "Lead.", "model": "acme/large"})
    );
    sandbox.run_ok(&["resolve", "--check"]);
    sandbox
        .run_ok(&["explain", "lead", "--preset", "plain"])
        .assert_stdout(&["pack/new"]);
    sandbox.run_ok(&["preset", "apply", "plain"]);
    assert_eq!(read_entry(), updated_entry);
    sandbox.run_ok(&["resolve", "--check"]);

    sandbox.run_ok(&["preset", "apply", "large"]);
    sandbox.run_ok(&["uninstall"]);
    assert_eq!(read_entry(), updated_entry);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert!(!sandbox.exists(USER_OUTPUT));
}

#[test]
fn model_for_markdown_agent_generates_only_that_field() {
    let sandbox = create_sandbox();
    sandbox.run_ok(&["install", "workflows"]);
    sandbox.write(&join_user_dir("agents/team/mine.md"), AGENT);

    for name in ["critic", "team/mine"] {
        sandbox.run_ok(&[
            "config",
            "set",
            &format!("presets.plain.{name}.model"),
            "acme/large",
        ]);

        assert_eq!(
            sandbox.read_json(USER_OUTPUT)["agent"][name],
            json!({"model": "acme/large"})
        );
        assert_eq!(
            sandbox.query_permission_effect(&[name, "skill", "code-rubric"]),
            "allow"
        );
    }
}
