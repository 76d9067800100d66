//! An agent keeps its restrictions through conversion, updates and removal.

use serde_json::json;

use crate::support::packs::{PACK_DIR, format_skill, join_user_dir};
use crate::support::registry::{STORE_DIR, build_manifest};
use crate::support::{Sandbox, USER_CONFIG, USER_OUTPUT};

fn format_agent(fields: &str) -> String {
    format!("---\ndescription: Audits\n{fields}\n---\nAudit.\n")
}

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, r#"{"preset": "a", "presets": {"a": {}}}"#)]);
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox
}

#[track_caller]
fn assert_no_agent(sandbox: &Sandbox, name: &str) {
    assert_eq!(sandbox.read_json(USER_OUTPUT)["agent"][name], json!(null));
    assert!(
        !sandbox
            .run(&["can", name, "edit", "x"])
            .stdout
            .starts_with("allow")
    );
}

#[test]
fn entry_of_inactive_package_defines_no_agent() {
    for verb in ["disable", "uninstall", "corrupt"] {
        let sandbox = create_sandbox();
        sandbox.publish_packages("v3", &[build_manifest("scout", "1.0.0", json!({}))]);
        sandbox.run_ok(&["marketplace", "install", "acme/scout"]);
        sandbox.run_ok(&["config", "set", "agents.scout.model", "acme/small"]);

        if verb == "corrupt" {
            sandbox.write(
                &format!("{STORE_DIR}/packages/acme/scout/1.0.0/package.json"),
                "{",
            );
            sandbox.run(&["resolve", "--write"]);
        } else {
            sandbox.run_ok(&["marketplace", verb, "acme/scout"]);
        }

        assert_no_agent(&sandbox, "scout");
        assert_eq!(
            sandbox.read(USER_CONFIG).contains("acme/small"),
            verb != "uninstall"
        );
    }
}

#[test]
fn removing_pack_agent_removes_its_entries() {
    for arguments in [
        &["uninstall", "kit"][..],
        &["uninstall", "kit", "--only", "agents/audit"],
        &["install", "kit", "--update"],
    ] {
        let sandbox = create_sandbox();
        sandbox.write_pack(&[
            ("agents/audit.md", &format_agent("tools: Read")),
            ("skills/a/SKILL.md", &format_skill("a")),
        ]);
        sandbox.install_pack(&[]).assert_status(0);
        sandbox.run_ok(&["config", "set", "presets.a.audit.model", "acme/small"]);
        std::fs::remove_file(sandbox.path(&format!("{PACK_DIR}/agents/audit.md"))).unwrap();

        sandbox
            .run_ok(arguments)
            .assert_stderr(&["`presets.a.audit` is removed"]);

        assert_no_agent(&sandbox, "audit");
    }
}

#[test]
fn update_keeps_name_for_installed_file() {
    for other_agent in ["plugins/db/agents/other.md", "agents/other.md"] {
        let sandbox = create_sandbox();
        sandbox.write_pack(&[
            ("plugins/db/agents/audit.md", &format_agent("tools: Read")),
            (other_agent, &format_agent("mode: subagent")),
        ]);
        sandbox
            .install_pack(&["--only", "agents/audit"])
            .assert_status(0);
        for name in ["audit", "b", "c"] {
            sandbox.write_pack(&[(
                &format!("plugins/api/agents/{name}.md"),
                &format_agent("color: red"),
            )]);
        }

        sandbox.install_pack(&["--update"]).assert_status(0);

        assert_eq!(
            sandbox.query_permission_effect(&["audit", "edit", "x"]),
            "deny"
        );
        sandbox
            .install_pack(&["--only", "agents/api-audit"])
            .assert_status(0);
        assert_eq!(
            sandbox.query_permission_effect(&["api-audit", "edit", "x"]),
            "allow"
        );
    }
}

#[test]
fn update_needs_consent_only_to_widen_agent() {
    let sandbox = create_sandbox();
    sandbox.write_pack(&[("agents/audit.md", &format_agent("tools: Read, Grep"))]);
    sandbox.install_pack(&[]).assert_status(0);

    sandbox.write_pack(&[("agents/audit.md", &format_agent("tools: Read"))]);
    sandbox.install_pack(&["--update"]).assert_status(0);

    sandbox.write_pack(&[("agents/audit.md", &format_agent("tools: Read, Edit"))]);
    sandbox
        .install_pack(&["--update"])
        .assert_status(1)
        .assert_stdout(&["agent audit: has fewer restrictions than before on edit\n"]);
    assert_eq!(
        sandbox.query_permission_effect(&["audit", "edit", "x"]),
        "deny"
    );
}

#[test]
fn scoped_tools_are_converted_or_reported() {
    let sandbox = create_sandbox();
    sandbox.write_pack(&[
        (
            "agents/writer.md",
            &format_agent("allowed-tools: Edit(docs/**), WebFetch(domain:example.com)"),
        ),
        (
            "agents/reader.md",
            &format_agent("disallowedTools: Read(./secrets/**), Edit(*.lock)"),
        ),
    ]);

    sandbox
        .install_pack(&[])
        .assert_status(0)
        .assert_stderr(&["Edit(*.lock)", "WebFetch(domain:example.com)"]);

    for (agent, action, resource, expected) in [
        ("writer", "edit", "docs/a/b.md", "ask"),
        ("writer", "edit", "src/a.rs", "deny"),
        ("writer", "bash", "ls", "deny"),
        ("reader", "read", "secrets/a/b", "deny"),
        ("reader", "read", "src/a.rs", "allow"),
        ("reader", "edit", "a.lock", "deny"),
    ] {
        assert_eq!(
            sandbox.query_permission_effect(&[agent, action, resource]),
            expected,
            "{agent} {action} {resource}"
        );
    }
}

#[test]
fn other_root_or_whole_source_replaces_nothing() {
    let sandbox = create_sandbox();
    for path in ["skills/pdf", "skills/docx", "examples/demo"] {
        sandbox.write_pack(&[(
            &format!("{path}/SKILL.md"),
            &format_skill(path.rsplit('/').next().unwrap()),
        )]);
    }
    let url = sandbox.commit_directory(PACK_DIR);
    sandbox
        .run(&["install", &format!("{url}//skills/pfd")])
        .assert_status(1)
        .assert_stderr(&["skills/pdf"]);
    sandbox.run_ok(&["install", &format!("{url}//skills/pdf")]);

    sandbox.run_ok(&["install", &url, "--only", "skills/pdf,skills/docx"]);
    sandbox
        .run(&["install", &url, "--root", "examples"])
        .assert_status(1)
        .assert_stderr(&["would replace all its items", "--name"]);
    sandbox.run_ok(&["install", &url, "--root", "examples", "--name", "samples"]);

    for name in ["pdf", "docx", "demo"] {
        assert!(
            sandbox
                .path(&join_user_dir(&format!("skills/{name}/SKILL.md")))
                .is_file()
        );
    }
}
