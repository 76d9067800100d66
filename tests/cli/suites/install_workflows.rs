//! `omos install workflows`.

use insta::assert_snapshot;

use crate::support::packs::join_user_dir;
use crate::support::{Sandbox, USER_CONFIG};

fn read_command(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(&join_user_dir(&format!("commands/{name}.md")))
}

#[test]
fn workflows_install_as_rendered_markdown_and_uninstall_completely() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install"]);
    let original_tree = sandbox.snapshot_files();

    assert_snapshot!(sandbox.run_ok(&["install", "workflows"]));

    let mut new_files = sandbox.snapshot_files();
    new_files.retain(|path, _| !original_tree.contains_key(path));
    assert!(!new_files.is_empty());
    for path in new_files.keys() {
        assert!(path.ends_with(".md"), "{path}");
        assert!(!sandbox.read(path).contains("{{"), "{path}");
    }

    sandbox
        .run_ok(&["install", "workflows"])
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(&["uninstall", "workflows"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
}

#[test]
fn workflows_with_renamed_and_disabled_agents_use_configured_names() {
    let config = r#"{"disabled_agents": ["fixer", "critic"], "agents": {
        "oracle": {"displayName": "sage"}, "orchestrator": {"displayName": "chief"}}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);
    sandbox.run_ok(&["install"]);

    sandbox.run_ok(&["install", "workflows"]);
    let command = read_command(&sandbox, "deliver");
    for expected in [
        "agent: \"chief\"",
        "Build (you)",
        "Judge (`sage`)",
        "third failure, rethink (`sage`)",
    ] {
        assert!(command.contains(expected), "no {expected:?} in:\n{command}");
    }

    sandbox.run_ok(&["config", "unset", "disabled_agents"]);
    let command = read_command(&sandbox, "deliver");
    assert!(command.contains("Build (`fixer`)"), "{command}");
    assert!(command.contains("Judge (`critic`)"), "{command}");

    sandbox.run_ok(&["config", "set", "disabled_skills", r#"["plan-rubric"]"#]);
    let critic = sandbox.read(&join_user_dir("agents/critic.md"));
    assert!(critic.contains("`code-rubric`"), "{critic}");
    assert!(!critic.contains("plan-rubric"), "{critic}");
}

#[test]
fn workflows_name_team_members_only_while_team_is_installed() {
    let sandbox = Sandbox::new();

    sandbox.run_ok(&["install", "workflows"]);
    assert!(!read_command(&sandbox, "feature").contains("agent: "));
    assert!(!read_command(&sandbox, "feature").contains("`fixer`"));

    sandbox.run_ok(&["install"]);
    assert!(read_command(&sandbox, "feature").contains("agent: \"orchestrator\""));

    sandbox
        .run_ok(&["uninstall"])
        .assert_stderr(&["still installed: `workflows`"]);
    assert!(!read_command(&sandbox, "feature").contains("orchestrator"));
}

#[test]
fn workflows_with_unknown_selector_are_rejected() {
    Sandbox::new()
        .run(&["install", "workflows", "--only", "commands/review"])
        .assert_status(1)
        .assert_stderr(&["no `commands/review`"]);
}
