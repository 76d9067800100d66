//! `omos profile`, and the answers of `omos can` under a profile.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

const BRIDGE: &str = "home/.config/opencode/plugins/omos.js";
const BRIDGE_SCRIPT: &str = include_str!("../../../src/assets/bridge.js");
const LOCKFILE: &str = "home/.config/opencode/omos.lock";

fn list_active_profiles(sandbox: &Sandbox) -> Vec<String> {
    let profiles = sandbox.run_ok(&["profile", "list", "--json"]).parse_json();
    profiles
        .as_array()
        .unwrap()
        .iter()
        .filter(|profile| profile["active"] == true)
        .map(|profile| profile["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn list_includes_built_in_and_user_profiles() {
    let settings = r#"{"profile": "docs", "profiles": {"docs": {"description": "Mine", "permission": {"bash": "ask"}}}}"#;
    assert_snapshot!(Sandbox::with_files(&[(USER_SETTINGS, settings)]).run(&["profile", "list"]), @"
       PROFILE   EDIT   SHELL  WEB    PURPOSE
       deny      deny   deny   deny   Read the project and nothing more
       plan      deny   deny   ask    Read and plan; ask before using the web
       review    deny   ask    deny   Read and report; ask before read-only commands
       default   ask    ask    ask    Ask before each change, and show it first
       daily     ask    ask    ask    Run read-only commands; ask before the rest
       work      ask    ask    ask    Ask before each change; tests come first
       research  ask    ask    allow  Use the web freely; ask before each change
       auto      ask    ask    ask    Ask before each change, and record decisions
       trusted   allow  allow  allow  Change anything but .env files, with a way
                                      back
       devops    allow  allow  allow  Change anything, after a checkpoint
    *  docs      allow  ask    allow  Mine
    --- exit 0
    ");
    Sandbox::new()
        .run(&["profile"])
        .assert_status(0)
        .assert_stdout(&["No profile is active"]);
}

#[test]
fn show_separates_enforced_rules_from_instructions() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"profile": "review"}"#)]);
    assert_snapshot!(sandbox.run(&["profile", "show"]), @"
    review (built in; active, chosen by ~/.config/opencode/omos.jsonc:1)
    Read and report; ask before read-only commands

    Enforced (limits every agent's permissions)
    deny          unknown tools, such as MCP tools
    deny          edit
    ask           bash
    deny          webfetch
    deny          websearch
    reportOnly    Only tools and commands that provably change nothing may run.
    allowEnvEdit  No `.env` file may be changed.

    Instructions (sent in the prompt, not enforced)
    reportOnly          Change nothing. Read, think, and report what you found and
                        would do.
    requireExplanation  Before a change, say what you are about to do and why.
    --- stderr
    note: the bridge is not installed, so only the generated rules enforce this profile; run `omos install --only bridge`
    --- exit 0
    ");
    let work = sandbox
        .run_ok(&["profile", "show", "work", "--json"])
        .parse_json();
    assert_eq!(work["active"], false);
    assert_eq!(work["enforced"][0]["rule"], "allowEnvEdit");
    assert!(work["instructions"].to_string().contains("requireTests"));
    sandbox
        .run(&["profile", "show", "reveiw"])
        .assert_status(1)
        .assert_stderr(&["did you mean `review`"]);
    Sandbox::new()
        .run(&["profile", "show"])
        .assert_status(1)
        .assert_stderr(&["no profile is active"]);
}

#[test]
fn apply_without_team_installs_only_bridge() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["profile", "apply", "deny", "--dry-run"])
        .assert_status(0)
        .assert_stdout(&[r#"+  "profile": "deny""#, "would be active"]);
    assert!(!sandbox.exists(USER_DIR));

    assert_snapshot!(sandbox.run(&["profile", "apply", "deny"]), @"
    Created ~/.config/opencode/plugins/omos.js
    Created ~/.config/opencode/plugins/omos/tui.js
    Created ~/.config/opencode/omos.lock
    Created ~/.config/opencode/omos.jsonc
    Profile deny is active. OpenCode v2 reloads it automatically.
    --- stderr
    note: the bridge, ~/.config/opencode/plugins/omos.js, is installed too: it enforces the profile and the guard
    --- exit 0
    ");
    assert_eq!(sandbox.read(BRIDGE), BRIDGE_SCRIPT);
    assert!(std::path::Path::new(sandbox.read("home/.local/state/omos/binary").trim()).is_file());
    assert_snapshot!(sandbox.run(&["profile", "apply", "deny"]), @"
    Profile deny is already active.
    --- exit 0
    ");

    sandbox.run_ok(&["undo"]);
    assert!(!sandbox.exists(BRIDGE));
    assert!(list_active_profiles(&sandbox).is_empty());
}

#[test]
fn apply_none_restores_output_and_settings() {
    let settings = "{\n  // Mine\n  \"host\": \"v2\"\n}\n";
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, settings)]);
    sandbox.run_ok(&["resolve", "--write"]);
    let before = sandbox.read(USER_OUTPUT);

    sandbox.run_ok(&["profile", "apply", "deny"]);
    assert_eq!(
        sandbox.read_json(USER_OUTPUT)["agent"]["fixer"]["permission"]["bash"],
        "deny"
    );
    sandbox.run_ok(&["resolve", "--check"]);

    assert_snapshot!(sandbox.run(&["profile", "apply", "none"]), @"
    Updated ~/.config/opencode/omos.jsonc
    Updated ~/.config/opencode/opencode.json
    Updated ~/.config/opencode/omos.lock
    No profile is active now.
    --- exit 0
    ");
    assert_eq!(sandbox.read(USER_OUTPUT), before);
    assert_eq!(sandbox.read(USER_SETTINGS), settings);
}

#[test]
fn apply_without_usable_bridge_writes_nothing() {
    let declined = Sandbox::with_files(&[(LOCKFILE, r#"{"version": 1, "bridge": "declined"}"#)]);
    assert_snapshot!(declined.run(&["profile", "apply", "deny"]), @"
    --- stderr
    error: profile `deny` cannot be enforced without the bridge, which you declined with --no-bridge
    help: add it with `omos install --only bridge`, then run this again
    --- exit 1
    ");
    let conflicting = Sandbox::with_files(&[(BRIDGE, "// mine\n")]);
    assert_snapshot!(conflicting.run(&["profile", "apply", "deny"]), @"
    --- stderr
    error: profile `deny` cannot be enforced without the bridge, and ~/.config/opencode/plugins/omos.js was edited or is not omos's
    help: move that file away, or replace it with `omos install --only bridge --force`
    --- exit 1
    ");
    assert!(!declined.exists(USER_SETTINGS));
    assert!(!conflicting.exists(USER_SETTINGS));
    assert_eq!(conflicting.read(BRIDGE), "// mine\n");

    declined.write(
        USER_SETTINGS,
        r#"{"profiles": {"free": {"permission": {"bash": "allow"}}}}"#,
    );
    declined.run_ok(&["profile", "apply", "free"]);
    assert!(!declined.exists(BRIDGE));
}

#[test]
fn apply_with_outdated_bridge_upgrades_it() {
    let old_script = "// an earlier release\n";
    // The first 8 bytes of the SHA-256 of `old_script`.
    let old_hash = "eb10ab32ac7de6b0";
    let lockfile = json!({"version": 1, "bridge": {"written": old_hash}}).to_string();
    let sandbox = Sandbox::with_files(&[
        (BRIDGE, &old_script.replace('\n', "\r\n")),
        (LOCKFILE, &lockfile),
    ]);
    sandbox.run_ok(&["profile", "apply", "plan"]);
    assert_eq!(sandbox.read(BRIDGE), BRIDGE_SCRIPT);
}

#[test]
fn apply_in_project_keeps_user_profile_active() {
    let mut sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"profile": "review"}"#)]);
    sandbox
        .run(&["profile", "apply", "trusted", "--project"])
        .assert_status(0)
        .assert_stderr(&["still selects profile `review`", "stricter"]);
    assert_eq!(list_active_profiles(&sandbox), ["review", "trusted"]);
    sandbox
        .run(&["can", "fixer", "edit", "a"])
        .assert_status(1)
        .assert_stdout(&["deny", "profile review"]);

    sandbox
        .run(&["profile", "apply", "none"])
        .assert_status(1)
        .assert_stderr(&["still selects profile `review`"]);
    assert_eq!(list_active_profiles(&sandbox), ["review"]);

    sandbox.set_var("OMOS_PROFILE", "trusted");
    sandbox
        .run(&["profile", "apply", "deny"])
        .assert_status(1)
        .assert_stderr(&["$OMOS_PROFILE still selects profile `trusted`"]);
}

#[test]
fn apply_project_profile_edits_project_file() {
    let file = (
        "home/code/repo/.opencode/profiles/ours.json",
        r#"{"opencode": {"permission": {"bash": "ask"}}}"#,
    );
    let sandbox = Sandbox::with_files(&[file]);
    sandbox
        .run(&["profile", "apply", "ours", "--user"])
        .assert_status(1)
        .assert_stderr(&["only this project defines"]);
    sandbox.run_ok(&["profile", "apply", "ours"]);
    assert_eq!(sandbox.read_json(PROJECT_SETTINGS)["profile"], "ours");
    assert!(!sandbox.exists(USER_SETTINGS));
}

#[test]
fn apply_invalid_input_writes_nothing() {
    let cases = [
        ("{}", "dney", "did you mean `deny`"),
        (r#"{"host": "v2""#, "deny", "syntax-error"),
        (
            r#"{"profiles": {"mine": {"permission": {"bash": "never"}}}}"#,
            "mine",
            "invalid-value",
        ),
    ];
    for (settings, name, expected_error) in cases {
        let sandbox = Sandbox::with_files(&[(USER_SETTINGS, settings)]);
        sandbox
            .run(&["profile", "apply", name])
            .assert_status(1)
            .assert_stderr(&[expected_error]);
        assert_eq!(sandbox.read(USER_SETTINGS), settings);
        assert!(!sandbox.exists(BRIDGE));
    }
    Sandbox::new()
        .run(&["profile", "apply"])
        .assert_status(2)
        .assert_stderr(&["missing profile name"]);
}

#[test]
fn can_under_profile_matches_hook_verdict() {
    let lines = [
        "git log",
        "touch a",
        "> a",
        "git log > a",
        "rm .env",
        "cd src",
        "echo 'open",
    ];
    for profile in ["deny", "review", "default", "trusted", "devops"] {
        let sandbox =
            Sandbox::with_files(&[(USER_SETTINGS, &json!({"profile": profile}).to_string())]);
        for line in lines {
            let event = json!({"event": "tool", "agent": "fixer", "tool": "shell", "input": {"command": line}});
            let is_refused = super::hook::send_event(&sandbox, "v2", event)["refuse"].is_string();
            let verdict = sandbox
                .run(&["can", "fixer", "bash", line, "--json"])
                .parse_json()["verdict"]
                .take();
            assert_eq!(verdict == "deny", is_refused, "{line} under {profile}");
        }
    }
    assert_snapshot!(Sandbox::new().run(&["can", "fixer", "bash", "touch a", "--profile", "review"]), @"
    deny
      by   bash: deny  (profile review, built in)
      The profile runs only read-only commands, and `touch` is not known to be read-only.
    --- exit 1
    ");
}
