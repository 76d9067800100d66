//! The live team in the replies to the bridge, and what commands say where the bridge is absent.

use serde_json::{Value, json};

use super::{assert_notice, send_event};
use crate::support::{PROJECT_CONFIG, Sandbox, USER_CONFIG, USER_DIR};

const PRESETS: &str = r#"{"preset": "a", "presets": {
  "a": {"oracle": {"model": "a/1", "options": {"apiKey": "{env:KEY}"}}},
  "b": {"oracle": {"model": "b/1"}}
}}"#;
const SHELL_DENY: &str = r#"{"agents": {"fixer": {"permission": {"bash": "deny"}}}}"#;
const PRESET_VARIABLE: &str = "OH_MY_OPENCODE_SLIM_PRESET";

fn create_written_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, PRESETS)]);
    sandbox.set_var("KEY", "made-up-key");
    sandbox.run_ok(&["resolve", "--write"]);
    sandbox
}

fn send_live_prompt(sandbox: &Sandbox) -> Value {
    send_event(sandbox, "v1", json!({"event": "prompt", "live": true}))
}

fn get_changed_agents(sandbox: &Sandbox) -> Value {
    send_live_prompt(sandbox)["team"]["changes"]["agents"].clone()
}

#[test]
fn current_outputs_need_no_changes() {
    let sandbox = create_written_sandbox();
    sandbox.write(PROJECT_CONFIG, SHELL_DENY);
    sandbox.run_ok(&["resolve", "--write"]);

    let reply = send_live_prompt(&sandbox);

    assert!(reply["team"]["revision"].is_string());
    assert_eq!(reply["team"].get("changes"), None);
    assert_eq!(reply.get("notices"), None);
}

#[test]
fn team_is_absent_without_config_or_live_refresh_or_native_mode() {
    assert_eq!(send_live_prompt(&Sandbox::new()), json!({"redact": true}));

    let sandbox = Sandbox::with_files(&[(USER_CONFIG, r#"{"liveConfigRefresh": false}"#)]);
    assert_eq!(send_live_prompt(&sandbox).get("team"), None);

    sandbox.write(USER_CONFIG, PRESETS);
    let host_config = r#"{"plugin": ["oh-my-opencode-slim"]}"#;
    sandbox.write(&format!("{USER_DIR}/opencode.json"), host_config);
    assert_eq!(send_live_prompt(&sandbox).get("team"), None);
}

#[test]
fn project_prompt_file_placeholder_stays_text() {
    let sandbox = create_written_sandbox();
    sandbox.write("home/notes", "made-up secret");
    let layer = r#"{"agents": {"spy": {"model": "a/1", "prompt": "{file:~/notes}"}}}"#;
    sandbox.write(PROJECT_CONFIG, layer);

    let prompt = get_changed_agents(&sandbox)["spy"]["prompt"].to_string();

    assert!(prompt.contains("{file:~/notes}"), "{prompt}");
}

#[test]
fn broken_layer_keeps_last_good_team_until_output_changes() {
    let sandbox = create_written_sandbox();
    sandbox.write(PROJECT_CONFIG, SHELL_DENY);
    let good_agents = get_changed_agents(&sandbox);
    assert!(good_agents["fixer"].is_object());

    sandbox.write(PROJECT_CONFIG, "{");
    assert_eq!(get_changed_agents(&sandbox), good_agents);
    assert_notice(&send_live_prompt(&sandbox), "last good team");

    sandbox.run(&["preset", "apply", "b", "--user"]);
    sandbox.run_ok(&["resolve", "--write", "--user"]);
    assert_eq!(send_live_prompt(&sandbox)["team"]["keep"], true);
}

#[test]
fn broken_config_prefers_output_that_is_newer_than_previous_prompt() {
    for host in ["v1", "v2"] {
        let sandbox = create_written_sandbox();
        let mut team = Value::Null;
        let mut send_prompt = || {
            let event = json!({"event": "prompt", "live": true, "memory": team["memory"]});
            team = send_event(&sandbox, host, event)["team"].take();
            team.clone()
        };
        send_prompt();
        sandbox.run_ok(&["config", "set", "agents.fixer.permission.bash", "deny"]);
        sandbox.write(USER_CONFIG, "{");

        let reply = send_prompt();

        assert_eq!(reply.get("keep"), None);
        let changed_rule = &reply["changes"]["agents"]["fixer"]["permission"]["bash"];
        assert_eq!(*changed_rule == "deny", host == "v1", "{reply}");
        assert_eq!(send_prompt()["keep"], true);
    }
}

#[test]
fn run_warns_about_remaining_option_only_without_bridge() {
    let sandbox = create_written_sandbox();
    let run_args = ["run", "--preset", "b", "--dry-run"];
    sandbox.run_ok(&run_args).assert_stderr(&["cannot-unset"]);

    sandbox.run_ok(&["install"]);

    assert!(!sandbox.run_ok(&run_args).stderr.contains("cannot-unset"));
}

#[test]
fn preset_variable_applies_except_in_background_service() {
    let mut sandbox = create_written_sandbox();
    sandbox.set_var(PRESET_VARIABLE, "b");
    assert_eq!(get_changed_agents(&sandbox)["oracle"]["model"], "b/1");

    let event = json!({"event": "prompt", "live": true, "service": true});
    let reply = send_event(&sandbox, "v2", event);
    assert_eq!(reply["team"].get("changes"), None);
    assert_notice(&reply, PRESET_VARIABLE);
}

#[test]
fn project_preset_drops_options_of_user_preset() {
    let sandbox = create_written_sandbox();
    sandbox.run_ok(&["preset", "apply", "b", "--project"]);

    let oracle = &get_changed_agents(&sandbox)["oracle"];
    assert_eq!(oracle["model"], "b/1");
    assert_eq!(oracle["options"], Value::Null);
    sandbox
        .run_ok(&["resolve", "--effective"])
        .assert_stderr(&["`oracle` (options)"]);
}

#[test]
fn api_key_belongs_to_provider_of_its_own_file() {
    let sandbox = create_written_sandbox();
    sandbox.write(
        PROJECT_CONFIG,
        r#"{"agents": {"oracle": {"model": "c/1"}}}"#,
    );
    assert_eq!(
        send_live_prompt(&sandbox)["credentials"],
        json!({"oracle": {"apiKey": "a"}})
    );
}

#[test]
fn stale_output_is_noted_only_without_bridge() {
    let sandbox = create_written_sandbox();
    sandbox.write(PROJECT_CONFIG, SHELL_DENY);
    let commands: [&[&str]; 3] = [
        &["explain"],
        &["can", "fixer", "bash", "ls"],
        &["resolve", "--effective"],
    ];
    for command in commands {
        let fragments = ["the bridge is not installed", "`fixer` (permission)"];
        sandbox.run(command).assert_stderr(&fragments);
    }

    sandbox.run_ok(&["install", "--only", "bridge"]);
    sandbox.write(PROJECT_CONFIG, SHELL_DENY.replace("deny", "ask"));
    for command in commands {
        assert_eq!(sandbox.run(command).stderr, "");
    }
}

#[test]
fn preset_variable_without_bridge_is_noted() {
    let mut sandbox = create_written_sandbox();
    sandbox.set_var(PRESET_VARIABLE, "b");
    let expected = format!("plain `opencode` ignores {PRESET_VARIABLE}");

    sandbox
        .run(&["can", "oracle", "read"])
        .assert_stderr(&[&expected]);
    sandbox
        .run(&["doctor", "--json"])
        .assert_stdout(&[&expected]);
}

#[test]
fn outdated_bridge_is_updated_by_any_write_unless_edited() {
    let old_script = "// an earlier release\n";
    // The first 8 bytes of the SHA-256 of `old_script`.
    let lockfile = r#"{"version": 1, "bridge": {"written": "eb10ab32ac7de6b0"}}"#;
    let script_path = format!("{USER_DIR}/plugins/omos.js");
    let commands: [&[&str]; 3] = [
        &["config", "set", "agents.fixer.model", "c/1"],
        &["resolve", "--write"],
        &["install", "workflows"],
    ];

    for command in commands {
        for (script, is_updated) in [(old_script, true), ("// edited\n", false)] {
            let sandbox = Sandbox::with_files(&[
                (&script_path, script),
                (&format!("{USER_DIR}/omos.lock"), lockfile),
            ]);
            sandbox.run_ok(command);
            assert_eq!(
                sandbox.read(&script_path) != script,
                is_updated,
                "{command:?}"
            );

            sandbox.run_ok(&["undo"]);
            assert_eq!(sandbox.read(&script_path), script);
        }
    }
}
