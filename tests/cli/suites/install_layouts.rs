//! The directory layouts of published packs.

use serde_json::{Value, json};

use crate::support::packs::{AGENT, COMMAND, format_skill};
use crate::support::{Outcome, PROJECT, PROJECT_OUTPUT, Sandbox, USER_OUTPUT};

/// How the summary of an install names a root that is the pack's own directory.
const TOP_LEVEL_ROOT: &str = "its top";

struct Installation {
    outcome: Outcome,
    /// The user's `opencode.json` after the install, or null if there is none.
    output: Value,
}

/// Installs a pack of `files`, and asserts its root and the installed paths. Also asserts that a
/// second install changes nothing, and that an uninstall restores the original files.
#[track_caller]
fn assert_round_trip(
    files: &[(&str, &str)],
    expected_root: &str,
    expected_paths: &[&str],
) -> Installation {
    let sandbox = Sandbox::new();
    let original_tree = sandbox.write_pack(files).snapshot_files();

    let outcome = sandbox.install_pack(&["--yes"]);
    outcome
        .assert_status(0)
        .assert_stdout(&[&format!("root: {expected_root}")]);
    assert_eq!(sandbox.list_installed_files(), expected_paths, "{outcome}");
    let output = if sandbox.exists(USER_OUTPUT) {
        sandbox.read_json(USER_OUTPUT)
    } else {
        Value::Null
    };

    sandbox
        .install_pack(&[])
        .assert_status(0)
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_tree);
    Installation { outcome, output }
}

#[test]
fn top_level_with_more_components_than_dot_opencode_is_root() {
    let config = r#"{
        "instructions": ["~/.config/opencode/AGENTS.md", "~/.config/opencode/GONE.md"],
        "plugin": ["~/.config/opencode/plugins/watch.js"]
    }"#;
    let profile = r#"{
        "name": "x",
        "opencode": {"permission": {"edit": "deny"}},
        "policy": {"reportOnly": true}
    }"#;
    let files = [
        (
            "agents/a.md",
            "---\nmode: subagent\n---\nFollow ~/.config/opencode/rubrics/code.md.",
        ),
        ("agents/manifest.json", "{}"),
        (
            "skills/s/SKILL.md",
            "---\nname: Fancy Name\ndescription: Use when: asked\n---\nDo.",
        ),
        ("plugins/watch.js", "export default {}"),
        ("profiles/careful.json", profile),
        ("profiles/deny.json", profile),
        ("rubrics/code.md", "Check."),
        ("AGENTS.md", "Rules."),
        ("install.sh", "exit 1"),
        ("opencode.json", config),
        ("opencode.strict.json", "{}"),
        (".opencode/skills/upkeep/SKILL.md", "No header."),
    ];
    let expected_paths = [
        "AGENTS.md",
        "agents/a.md",
        "opencode.json",
        "plugins/watch.js",
        "profiles/careful.json",
        "rubrics/code.md",
        "skills/s/SKILL.md",
    ];

    let Installation { outcome, output } =
        assert_round_trip(&files, TOP_LEVEL_ROOT, &expected_paths);

    outcome
        .assert_stdout(&["profile deny: a built-in profile"])
        .assert_stderr(&["GONE.md is missing"]);
    assert_eq!(
        output["instructions"],
        json!(["~/.config/opencode/AGENTS.md"])
    );
    assert_eq!(output["plugin"], Value::Null);
}

#[test]
fn plugin_in_singular_directory_is_installed_with_its_imports() {
    let config = r#"{ /* c */
        "instructions": ["prompts/common.md"],
        "plugin": ["./plugin/main.ts", "./plugin/no.ts"],
    }"#;
    let files = [
        ("agent/a.md", AGENT),
        (
            "plugin/main.ts",
            "import './parts/x'; import '../lib/y'; read('limits.json')",
        ),
        ("plugin/parts/x.ts", ""),
        ("tool/count.ts", ""),
        ("lib/y.ts", ""),
        ("limits.json", "{}"),
        ("package.json", "{}"),
        ("prompts/common.md", "Be kind."),
        ("prompts/unused.md", ""),
        ("tui.json", "{}"),
        ("opencode.jsonc", config),
    ];
    let expected_paths = [
        "agent/a.md",
        "lib/y.ts",
        "limits.json",
        "opencode.json",
        "package.json",
        "plugin/main.ts",
        "plugin/parts/x.ts",
        "prompts/common.md",
        "tool/count.ts",
    ];

    let output = assert_round_trip(&files, TOP_LEVEL_ROOT, &expected_paths).output;

    assert_eq!(
        output["instructions"],
        json!(["~/.config/opencode/prompts/common.md"])
    );
}

#[test]
fn json_agent_in_subdirectory_references_installed_prompt() {
    let config = r#"{"agent": {
        "boss": {"prompt": "{file:./prompts/boss.md}"},
        "lost": {"prompt": "{file:./no.md}"}
    }}"#;
    let files = [
        ("opencode/opencode.json", config),
        ("opencode/prompts/boss.md", "Lead."),
        ("opencode/commands/c.md", COMMAND),
    ];
    let expected_paths = ["commands/c.md", "opencode.json", "prompts/boss.md"];

    let output = assert_round_trip(&files, "opencode/", &expected_paths).output;
    assert_eq!(
        output["agent"],
        json!({"boss": {"prompt": "{file:./prompts/boss.md}"}})
    );

    let sandbox = Sandbox::new();
    sandbox.write_pack(&files);
    sandbox.install_pack(&["--project"]).assert_status(0);
    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT)["agent"]["boss"]["prompt"],
        "{file:./.opencode/prompts/boss.md}"
    );
    assert_eq!(
        sandbox.read(&format!("{PROJECT}/.opencode/prompts/boss.md")),
        "Lead."
    );
}

#[test]
fn nested_categories_are_installed_without_foreign_files() {
    let agent = "---\n# a comment\nid: x\nname: Other\npermissions:\n  edit: deny\n---\n\
                 Read @.opencode/context/style.md";
    let files = [
        (".opencode/agent/core/a.md", agent),
        (".opencode/agent/core/0-category.json", "{}"),
        (".opencode/command/README.md", "About."),
        (".opencode/command/git/push.md", COMMAND),
        (".opencode/skill/s/SKILL.md", &format_skill("s")),
        (".opencode/context/style.md", "Short."),
        (
            ".opencode/profiles/full/profile.json",
            r#"{"components": []}"#,
        ),
        (
            ".opencode/profiles/lean.json",
            r#"{"name": "lean", "components": []}"#,
        ),
        ("docs/agents/one.md", ""),
    ];
    let expected_paths = [
        "agent/core/a.md",
        "command/git/push.md",
        "context/style.md",
        "skill/s/SKILL.md",
    ];

    assert_round_trip(&files, ".opencode/", &expected_paths);
}

#[test]
fn agent_with_dead_rule_and_unfilled_placeholder_installs_with_warnings() {
    let agent = "---\npermission:\n  bash:\n    \"rm *\": deny\n    \"*\": allow\n---\n\
                 Ask <COORDINATOR_NAME>.";

    assert_round_trip(&[("agent/a.md", agent)], TOP_LEVEL_ROOT, &["agent/a.md"])
        .outcome
        .assert_stderr(&["warning[dead-rule]", "still has `<COORDINATOR_NAME>`"]);
}

#[test]
fn skill_in_singular_and_plural_directory_is_installed_from_plural() {
    let files = [
        ("src/agent/a.md", AGENT),
        ("src/skill/s/SKILL.md", &format_skill("s")),
        ("src/skills/s/SKILL.md", &format_skill("s")),
    ];

    assert_round_trip(&files, "src/", &["agent/a.md", "skills/s/SKILL.md"])
        .outcome
        .assert_stdout(&["twice"]);
}

#[test]
fn example_config_is_reported_and_not_merged() {
    let files = [
        (".opencode/agent/a.md", AGENT),
        ("opencode.json.example", r#"{"model": "a/b"}"#),
    ];

    assert_round_trip(&files, ".opencode/", &["agent/a.md"])
        .outcome
        .assert_stderr(&["`opencode.json.example`"]);
}

#[test]
fn themes_and_files_matching_instruction_glob_are_installed() {
    let agent = "\u{feff}---\r\nname: a\r\ndescription: Helps\r\n---\r\nHelp.\r\n";
    let config = r#"{"instructions": ["rules/*.md"], "plugin": ["some-plugin@1"]}"#;
    let files = [
        ("opencode/agents/01-core/a.md", agent),
        ("opencode/themes/dusk.json", "{}"),
        ("opencode/rules/one.md", ""),
        ("opencode/rules/skip.txt", ""),
        ("opencode/opencode.json", config),
    ];
    let expected_paths = [
        "agents/01-core/a.md",
        "opencode.json",
        "rules/one.md",
        "themes/dusk.json",
    ];

    let output = assert_round_trip(&files, "opencode/", &expected_paths).output;

    assert_eq!(
        output["instructions"],
        json!(["~/.config/opencode/rules/*.md"])
    );
    assert_eq!(output["plugin"], json!(["some-plugin@1"]));
}

#[test]
fn project_template_installs_sibling_config_and_agents_skills() {
    let config = r#"{"plugin": ["oh-my-opencode-slim"], "share": "disabled"}"#;
    let files = [
        ("opencode.json", config),
        ("oh-my-opencode-slim.json", "{}"),
        (".opencode/commands/c.md", "No header."),
        (".claude/commands/c.md", COMMAND),
        (".claude/commands/d.md", COMMAND),
        (".agents/skills/s/SKILL.md", &format_skill("s")),
    ];
    let expected_paths = [
        "commands/c.md",
        "commands/d.md",
        "opencode.json",
        "skills/s/SKILL.md",
    ];

    let Installation { outcome, output } = assert_round_trip(&files, ".opencode/", &expected_paths);

    assert_eq!(output["share"], "disabled");
    assert_eq!(output["plugin"], Value::Null);
    outcome.assert_stderr(&["`oh-my-opencode-slim.json`"]);
}

#[test]
fn config_in_config_directory_is_merged() {
    let files = [
        ("config/opencode.json", r#"{"share": "disabled"}"#),
        ("commands/c.md", COMMAND),
    ];

    assert_round_trip(&files, TOP_LEVEL_ROOT, &["commands/c.md", "opencode.json"]);
}

#[test]
fn pack_with_top_level_skill_file_is_one_skill() {
    let files = [("notes/a.md", ""), ("SKILL.md", &format_skill("kit"))];
    let expected_paths = ["skills/kit/SKILL.md", "skills/kit/notes/a.md"];

    assert_round_trip(&files, TOP_LEVEL_ROOT, &expected_paths);
}

#[test]
fn config_in_v2_syntax_is_written_in_v1_syntax() {
    let config = r#"{
        "agents": {"a": {"system": "Hi", "model": "p/m#high",
            "permissions": [{"action": "shell", "resource": "*", "effect": "deny"}]}},
        "mcp": {"servers": {"m": {"type": "local", "command": ["m"], "disabled": true}}}
    }"#;

    let output = assert_round_trip(
        &[("opencode.json", config)],
        TOP_LEVEL_ROOT,
        &["opencode.json"],
    )
    .output;

    assert_eq!(
        output["agent"]["a"],
        json!({"prompt": "Hi", "model": "p/m", "variant": "high", "permission": {"bash": "deny"}})
    );
    assert_eq!(output["mcp"]["m"]["enabled"], false);
}

#[cfg(unix)]
#[test]
fn copied_files_keep_mode_and_resolve_internal_symlinks() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use crate::support::packs::{PACK_DIR, join_user_dir};

    let sandbox = Sandbox::new();
    sandbox.write_pack(&[
        (".opencode/skills/s/SKILL.md", &format_skill("s")),
        ("shared/a.md", AGENT),
    ]);
    sandbox.create_symlink(
        &format!("{PACK_DIR}/.opencode/agents/a.md"),
        "../../shared/a.md",
    );
    let script_path = format!("{PACK_DIR}/.opencode/skills/s/bin/run");
    let script_bytes = [0xff, 0, 1];
    sandbox.write(&script_path, script_bytes);
    fs::set_permissions(sandbox.path(&script_path), PermissionsExt::from_mode(0o755)).unwrap();

    sandbox
        .install_pack(&[])
        .assert_status(0)
        .assert_stderr(&["contain executables"]);

    let installed_path = join_user_dir("skills/s/bin/run");
    let metadata = sandbox.path(&installed_path).metadata().unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o755);
    assert_eq!(sandbox.snapshot_files()[&installed_path], script_bytes);
    assert_eq!(
        sandbox.snapshot_files()[&join_user_dir("agents/a.md")],
        AGENT.as_bytes()
    );
}

/// Creates a sandbox whose pack has components both at its top level and under `x/`.
fn create_sandbox_with_two_roots() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[
        ("agents/a.md", AGENT),
        ("agents/b.md", AGENT),
        ("x/agents/c.md", AGENT),
        ("x/commands/c.md", COMMAND),
    ]);
    sandbox
}

#[test]
fn root_and_only_flags_select_components_cumulatively() {
    let sandbox = create_sandbox_with_two_roots();

    sandbox
        .install_pack(&["--root", "x", "--only", "commands"])
        .assert_status(0);
    assert_eq!(sandbox.list_installed_files(), ["commands/c.md"]);

    sandbox
        .install_pack(&["--only", "agent/c"])
        .assert_status(0);
    assert_eq!(
        sandbox.list_installed_files(),
        ["agents/c.md", "commands/c.md"]
    );
}

#[test]
fn root_and_only_flags_with_invalid_value_are_rejected() {
    let sandbox = create_sandbox_with_two_roots();

    sandbox
        .install_pack(&["--root", ".."])
        .assert_status(1)
        .assert_stderr(&["not a directory inside"]);
    sandbox
        .install_pack(&["--only", "agnets"])
        .assert_status(2)
        .assert_stderr(&["`agents`"]);
    sandbox
        .install_pack(&["--only", "agents/z"])
        .assert_status(1)
        .assert_stderr(&["no `agents/z`"]);

    assert!(sandbox.list_installed_files().is_empty());
}

#[test]
fn directory_without_components_is_rejected() {
    Sandbox::new()
        .run(&["install", "."])
        .assert_status(1)
        .assert_stderr(&["found no agents"]);
}
