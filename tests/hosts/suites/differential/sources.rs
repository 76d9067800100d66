//! Compares omos's model with the real host for managed config and for the definitions that
//! releases read differently.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Host, Server};
use crate::support::packs::{format_skill, join_user_dir};
use crate::support::{PROJECT_OUTPUT, Sandbox, USER_HOST_CONFIG};

on_all_versions!(explain_matches_host_for_managed_and_layered_sources);

/// Mounts the sandbox's `etc` on `/etc`, since v2 has no variable for the managed directory. The
/// mount exists only in the mount namespace of this test.
fn mount_system_config(sandbox: &Sandbox) {
    for name in ["passwd", "group", "hosts"] {
        sandbox.write(
            &format!("etc/{name}"),
            fs::read(format!("/etc/{name}")).unwrap(),
        );
    }
    let mut command = Command::new("mount");
    command
        .args(["--no-mtab", "--bind"])
        .arg(sandbox.path("etc"))
        .arg("/etc");
    assert!(command.status().unwrap().success());
}

fn create_layered_sandbox(host: Host) -> Sandbox {
    let build_skill_statement =
        |name, effect| json!({"action": "skill.use", "resource": name, "effect": effect});
    let server = json!({"type": "local", "command": ["true"]});
    let managed_config = json!({
        "agent": {"shared": {"model": "admin/model"}},
        "policies": [build_skill_statement("removed", "deny")],
    });
    let user_config = json!({
        "agent": {"general": {"disable": true}, "own": {"prompt": "Earlier."}},
        "mcp": {"db": server, "docs": server, "kept": server},
        "policies": [
            build_skill_statement("removed", "allow"),
            {"action": "mcp.use", "resource": "docs", "effect": "deny"},
        ],
    });
    let project_config = json!({
        "agent": {"general": {"model": "a/b"}, "shared": {"model": "project/model"}},
        "mcp": {"servers": {"db": {"disabled": true}}},
    });
    let mut sandbox = host.create_sandbox(&[
        ("etc/opencode/opencode.json", &managed_config.to_string()),
        (
            "etc/opencode/agents/admin.md",
            "---\nmode: all\n---\nWork.\n",
        ),
        (USER_HOST_CONFIG, &user_config.to_string()),
        (PROJECT_OUTPUT, &project_config.to_string()),
        (&join_user_dir("agents/own.md"), "---\nmode: all\n---\n"),
        (
            &join_user_dir("agents/file.md"),
            "---\nname: renamed\nmode: all\n---\nWork.\n",
        ),
        (
            &join_user_dir("skills/removed/SKILL.md"),
            &format_skill("removed"),
        ),
    ]);
    sandbox.set_var("OH_MY_OPENCODE_SLIM_DISABLE", "1");
    sandbox
}

fn explain_matches_host_for_managed_and_layered_sources(host: Host) {
    let sandbox = create_layered_sandbox(host);
    mount_system_config(&sandbox);

    let server = Server::start(host, &sandbox);
    let actual = server.wait_for_agents(|agents| agents["own"].is_object());
    let report = sandbox.run_ok(&["explain", "--json"]).parse_json();
    let own_agent = sandbox.run_ok(&["explain", "own", "--json"]).parse_json();

    let predicted = &report["agents"];
    for name in ["general", "file", "renamed", "admin"] {
        assert_eq!(
            predicted[name].is_object(),
            actual[name].is_object(),
            "{name}"
        );
    }
    assert_eq!(predicted["shared"]["model"], "admin/model");
    assert_eq!(actual["shared"]["model"], "admin/model");
    assert_eq!(own_agent["prompt"]["text"], actual["own"]["prompt"]);
    assert_eq!(
        own_agent["skills"]["allBut"] == json!([]),
        server.list_skills()["removed"].is_object()
    );
    if host != Host::V1 {
        assert_eq!(own_agent["mcps"], list_enabled_servers(&server));
    }
}

/// Returns the names of the MCP servers that a v2 `server` tries to start.
fn list_enabled_servers(server: &Server) -> Value {
    let entries = server.get_resource("mcp");
    let entries = entries.as_array().unwrap().iter();
    entries
        .filter(|entry| entry["status"]["status"] != "disabled")
        .map(|entry| entry["name"].clone())
        .collect()
}
