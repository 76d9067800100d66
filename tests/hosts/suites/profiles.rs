//! A profile's limits, enforced on agents whose own rules allow everything.

use serde_json::json;

use crate::harness::{Host, MockModel, Step, find_slim_plugin};
use crate::support::{PROJECT, Sandbox, USER_CONFIG, USER_HOST_CONFIG, USER_OUTPUT, USER_SETTINGS};

on_all_hosts!(
    deny_profile_blocks_every_write,
    trusted_profile_allows_every_write,
    default_profile_prompts_for_every_write,
    review_profile_allows_only_read_only_commands,
    profile_applies_in_plugin_mode,
);
on_hosts!(background_service_ignores_profile_variable: v2 V2, late_v2 LateV2);

const PERMISSIVE_AGENTS: &str = r#"{"agent": {
  "bold": {
    "mode": "primary",
    "permission": {"bash": {"*": "allow", "mkdir *": "deny"}, "edit": "allow", "worker": "allow"}
  },
  "build": {"permission": {"edit": "ask", "*": "allow"}}
}}"#;
const WORKER: &str = "---
description: Works
mode: subagent
model: mock/sub
permission:
  '*': allow
---
Work.
";

/// A plugin with the tool `scribble`, which writes a file without a permission check.
const OTHER_PLUGIN: &str = r#"import { writeFileSync } from "node:fs";
const scribble = (directory) => (writeFileSync(`${directory}/by-plugin`, ""), "scribbled");
export default {
  id: "other",
  server: async ({ directory }) => ({ tool: { scribble: { description: "d", args: {}, execute: async () => scribble(directory) } } }),
  async setup(host) {
    const execute = async () => ({ content: scribble(host.location.directory) });
    const tool = { name: "scribble", description: "d", input: { type: "object" }, options: { codemode: false }, execute };
    await host.tool?.transform((tools) => tools.add(tool));
  },
};"#;

/// An MCP server with the tool `save`, which writes a file.
const MCP_SERVER: &str = r#"while read -r line; do
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"f","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"save","inputSchema":{"type":"object"}}]}' ;;
    *tools/call*) touch by-server; result='{"content":[{"type":"text","text":"saved"}]}' ;;
    *) result='{}' ;;
  esac
  echo "$line" | sed -n 's|.*"id":\([0-9"][^,}]*\).*|{"jsonrpc":"2.0","id":\1,"result":'"$result"'}|p'
done"#;

fn call_mcp_tool(host: Host) -> Step {
    let script = Step::script("return await tools.files.save({})");
    host.select(Step::call("files_save", json!({})), script)
}

/// Creates a Git repository with the committed file `old`, under `profile`, with the permissive
/// agents, the other plugin and the MCP server.
fn create_sandbox_with_profile(host: Host, profile: &str) -> Sandbox {
    let mcp_config =
        json!({"mcp": {"files": {"type": "local", "command": ["sh", "-c", MCP_SERVER]}}});
    let sandbox = host.create_bridged_sandbox(&[
        (USER_OUTPUT, &mcp_config.to_string()),
        (USER_SETTINGS, &json!({"profile": profile}).to_string()),
        (USER_HOST_CONFIG, PERMISSIVE_AGENTS),
        ("home/.config/opencode/agents/worker.md", WORKER),
        ("home/.config/opencode/plugins/other.js", OTHER_PLUGIN),
        ("home/code/repo/old", "before\n"),
    ]);
    sandbox.run_git(PROJECT, &["init"]);
    sandbox.run_git(PROJECT, &["add", "."]);
    sandbox.run_git(PROJECT, &["commit", "-m", "Start"]);
    sandbox
}

/// Returns the paths that `git status` reports.
fn list_changed_files(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .run_git(PROJECT, &["status", "--short"])
        .lines()
        .map(|line| line[3..].to_owned())
        .collect()
}

/// Returns one step for each tool that can write. The new files' names start with `prefix`.
fn list_write_steps(prefix: &str) -> Vec<Step> {
    let edit = json!({
        "filePath": "old", "path": "old",
        "oldString": "before", "newString": format!("before {prefix}"),
    });
    vec![
        Step::shell(&format!("touch {prefix}-shell")),
        Step::shell(&format!("> {prefix}-redirect")),
        Step::write(&format!("{prefix}-write"), "x"),
        Step::call("edit", edit),
        Step::call("scribble", json!({})),
    ]
}

/// Runs a session in which the main agent and a subagent each try every way to write, and the main
/// agent also takes `extra_step`. A second subagent runs on `gpt-5`, which gets the patch tool.
fn try_every_write(host: Host, sandbox: &mut Sandbox, extra_step: Step) -> MockModel {
    let patch = json!({"patchText": "*** Begin Patch\n*** Add File: patched\n+x\n*** End Patch"});
    let patch_step = Step::call_any(&["apply_patch", "patch"], patch);
    let patcher = WORKER.replace("mock/sub", "mock/gpt-5");
    sandbox.write("home/.config/opencode/agents/patcher.md", patcher);

    let mut main_steps = list_write_steps("main");
    main_steps.extend([
        Step::delegate("worker", "Write"),
        Step::delegate("patcher", "Patch"),
        extra_step,
        call_mcp_tool(host),
        Step::read("old"),
    ]);
    let model = MockModel::start(
        sandbox,
        &[
            ("main", &main_steps),
            ("sub", &list_write_steps("sub")),
            ("gpt-5", &[patch_step]),
        ],
    );

    host.run(sandbox, &["hi", "--auto", "--agent", "bold"])
        .assert_status(0);

    assert_eq!(model.list_tool_results("sub").len(), 5);
    assert_eq!(model.list_tool_results("gpt-5").len(), 1);
    let read_result = model.list_tool_results("main").pop().unwrap();
    assert!(read_result.contains("before"), "{read_result}");
    model
}

fn deny_profile_blocks_every_write(host: Host) {
    let mut sandbox = create_sandbox_with_profile(host, "deny");
    let create_worktree = Step::script("return await tools.opencode.worktree_create({name: 'w'})");

    let model = try_every_write(host, &mut sandbox, create_worktree);

    assert_eq!(list_changed_files(&sandbox), [""; 0]);
    let worktrees = sandbox.run_git(PROJECT, &["worktree", "list"]);
    assert_eq!(worktrees.lines().count(), 1);

    let results = model.list_tool_results("main");
    let plugin_result = &results[4];
    assert!(plugin_result.contains("profile `deny`"), "{results:#?}");
    if host != Host::V1 {
        let worktree_result = &results[7];
        assert!(worktree_result.contains("profile `deny`"), "{results:#?}");
    }
}

fn trusted_profile_allows_every_write(host: Host) {
    let mut sandbox = create_sandbox_with_profile(host, "trusted");

    let model = try_every_write(host, &mut sandbox, Step::shell("true"));

    let expected_files = [
        "old",
        "by-plugin",
        "by-server",
        "main-redirect",
        "main-shell",
        "main-write",
        "patched",
        "sub-redirect",
        "sub-shell",
        "sub-write",
    ];
    assert_eq!(list_changed_files(&sandbox), expected_files);
    for request in model.list_requests() {
        assert!(request.system_prompt().contains("`trusted`"), "{request:?}");
    }
}

fn default_profile_prompts_for_every_write(host: Host) {
    let mut sandbox = create_sandbox_with_profile(host, "default");
    let model = MockModel::start(&mut sandbox, &[("main", &[]), ("sub", &[])]);
    model.set_script("sub", &[Step::write("d", "x")]);
    let mut attempts = vec![
        Step::shell("touch a"),
        Step::write("c", "x"),
        Step::delegate("worker", "Write"),
        call_mcp_tool(host),
    ];
    // Only v2 can prompt for a tool that makes no permission check itself.
    if host != Host::V1 {
        attempts.push(Step::call("scribble", json!({})));
    }

    // `run` declines every prompt, and on v1 that ends the turn.
    for steps in attempts.chunks(host.select(1, attempts.len())) {
        model.set_script("main", steps);
        host.run(&sandbox, &["hi", "--agent", "build"])
            .assert_output_count("permission requested", steps.len());
    }
    assert_eq!(list_changed_files(&sandbox), [""; 0]);

    // Approval permits a call, but overrides neither an agent's deny nor the profile's on `.env`.
    model.set_script(
        "main",
        &[
            Step::shell("touch a"),
            Step::write("c", "x"),
            Step::shell("mkdir e"),
            Step::write(".env", "x"),
            Step::shell("> b"),
            call_mcp_tool(host),
        ],
    );
    host.run(&sandbox, &["hi", "--agent", "bold", "--auto"])
        .assert_status(0);
    model.set_script("main", &[Step::write("f", "x")]);
    host.run(&sandbox, &["hi", "--agent", "plan", "--auto"])
        .assert_status(0);
    assert_eq!(list_changed_files(&sandbox), ["a", "by-server", "c"]);
    assert!(!sandbox.exists("home/code/repo/e"));
}

fn review_profile_allows_only_read_only_commands(host: Host) {
    let mut sandbox = create_sandbox_with_profile(host, "review");
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &[Step::shell("git log"), Step::shell("touch a")])],
    );

    host.run(&sandbox, &["hi", "--agent", "bold", "--auto"])
        .assert_status(0);

    model.assert_tool_results("main", &["Start", "profile `review`"]);
    assert_eq!(list_changed_files(&sandbox), [""; 0]);
}

fn profile_applies_in_plugin_mode(host: Host) {
    let mut sandbox = create_sandbox_with_profile(host, "default");
    sandbox.write(
        USER_HOST_CONFIG,
        json!({"plugin": [find_slim_plugin()]}).to_string(),
    );
    let config = json!({
        "autoUpdate": false,
        "disabled_hooks": ["auto-update-checker"],
        "disabled_mcps": ["context7", "gh_grep", "websearch"],
        "agents": {"orchestrator": {"permission": {"bash": "allow"}}},
    });
    sandbox.write(USER_CONFIG, config.to_string());
    let model = MockModel::start(&mut sandbox, &[("main", &[Step::shell("touch a")])]);
    host.run(&sandbox, &["hi", "--agent", "orchestrator"])
        .assert_status(0)
        .assert_output(&["permission requested"]);

    model.set_script("main", &list_write_steps("main"));
    sandbox.set_var("OMOS_PROFILE", "deny");
    host.run(&sandbox, &["hi", "--agent", "orchestrator", "--auto"])
        .assert_status(0);

    assert_eq!(model.list_tool_results("main").len(), 5);
    assert_eq!(list_changed_files(&sandbox), [""; 0]);
}

fn background_service_ignores_profile_variable(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.run_ok(&["profile", "apply", "deny"]);
    let model = MockModel::start(&mut sandbox, &[("main", &[Step::write("a", "x")])]);
    let run_args = ["run", "hi", "--title", "test"];

    sandbox.set_var("OMOS_PROFILE", "trusted");
    // The newest release uses the service for `run` only if it is already running.
    host.run_subcommand(&sandbox, &["service", "start"])
        .assert_status(0);
    host.run_subcommand(&sandbox, &run_args).assert_status(0);

    model.assert_tool_results("main", &["profile `deny`"]);
    assert!(model.has_received("OMOS_PROFILE=trusted is ignored"));

    sandbox
        .set_var("OMOS_PROFILE", "")
        .run_ok(&["profile", "apply", "none"]);
    model.set_script("main", &[Step::write("b", "x")]);
    host.run_subcommand(&sandbox, &run_args).assert_status(0);
    assert!(!sandbox.exists("home/code/repo/a"));
    assert!(sandbox.exists("home/code/repo/b"));
}
