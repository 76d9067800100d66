//! The sidebar's lines, and the presets that the TUI offers.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Connection, create_sandbox};
use crate::suites::hook::send_event;
use crate::support::{Sandbox, TWO_PRESETS, USER_CONFIG, merge_objects};

fn create_preset_sandbox() -> Sandbox {
    Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)])
}

/// Starts a server that displays the first of `sessions`, sends `event`, and returns the sidebar.
fn render_sidebar(sandbox: &Sandbox, sessions: Value, event: Value) -> String {
    let params = json!({"tui": {"focus": sessions[0]["id"], "sessions": sessions}});
    let (mut connection, _) = Connection::start(sandbox, "v2", params);
    let update = connection.notify("tui", event).pop().unwrap();
    let mut lines = update["lines"].as_array().unwrap().iter().map(|line| {
        let spans = line.as_array().unwrap().iter();
        spans.map(|span| span["text"].as_str().unwrap()).join("")
    });
    lines.join("\n")
}

#[test]
fn sidebar_shows_activity_fallback_cost_and_settings() {
    let sandbox = create_preset_sandbox();
    let child = json!({"parent": "root", "agent": "oracle", "model": "acme/deep#high", "running": true, "cost": 0.25});
    let sessions = json!([
        {"id": "root", "agent": "orchestrator", "model": "other/large", "cost": 1.0},
        merge_objects(child.clone(), json!({"id": "1", "title": "审查 \u{1b}[2J the whole parser and then the lexer"})),
        merge_objects(child.clone(), json!({"id": "2"})),
        merge_objects(child, json!({"id": "3", "parent": "another"})),
    ]);
    let input = json!({"command": "TOKEN=k8Zq41mmPx7Rt2 make"});
    let event = json!({"type": "tool", "id": "2", "tool": "shell", "input": input});

    insta::assert_snapshot!(render_sidebar(&sandbox, sessions, event), @r"
    omos best
    ○ orchestrator large
      fallback from acme/large high
    ○ explorer     large
    ● oracle ×2    deep high
      ↳ 审查 \u{1b}[2J the whole parser…
      ↳ shell TOKEN=************** make
    ○ designer     large
    ○ fixer        large
    ○ critic       large
    $1.50 with $0.50 in subagents
    ");
}

#[test]
fn sidebar_with_session_preset_shows_its_models() {
    let sandbox = create_preset_sandbox();
    sandbox.run_ok(&["config", "set", "compactSidebar", "false"]);
    sandbox.run_ok(&["profile", "apply", "plan"]);
    let sessions = json!([{"id": "root", "agent": "critic", "preset": "cheap"}]);

    let sidebar = render_sidebar(&sandbox, sessions, json!({"type": "focus", "id": "root"}));

    insta::assert_snapshot!(sidebar, @"
    omos cheap (this session)
    profile plan
    ○ orchestrator
      acme/small
    ○ explorer
      acme/small
    ○ oracle
      acme/medium
    ○ designer
      acme/small
    ○ fixer
      acme/small
    ○ critic
      acme/large
    ");
}

#[test]
fn sidebar_hides_option_values_that_can_be_secret() {
    let options = json!({"seed": 7, "endpoint": "made-up-value", "reasoningEffort": "low"});
    let sandbox =
        create_sandbox(json!({"agents": {"oracle": {"model": "a/b", "options": options}}}));
    let sessions = json!([{"id": "root", "agent": "oracle"}]);

    let sidebar = render_sidebar(&sandbox, sessions, json!({"type": "focus", "id": "root"}));

    assert!(
        sidebar.ends_with("  seed 7\n  endpoint set\n  reasoningEffort low"),
        "{sidebar}"
    );
}

#[test]
fn start_reports_only_enabled_features() {
    let cases = [
        (json!({"tui": false}), Value::Null),
        (
            json!({"sidebar": {"enabled": false}, "disabled_commands": ["killall"]}),
            json!({"sidebar": false, "commands": ["preset", "subagent"]}),
        ),
    ];
    for (config, expected) in cases {
        let (_, features) = Connection::start(&create_sandbox(config), "v2", json!({"tui": {}}));
        assert_eq!(features, expected);
    }
}

#[test]
fn apply_preset_keeps_comments_and_can_be_undone() {
    let sandbox = create_preset_sandbox();
    let (mut connection, _) = Connection::start(&sandbox, "v2", json!({}));

    let list = connection.call("listPresets", json!({}));
    assert_eq!(list["default"], "best");
    assert_eq!(list["presets"][1]["description"], "small, medium");
    assert_eq!(
        connection.call("applyPreset", json!({"name": "none"}))["applied"],
        false
    );
    assert_eq!(
        connection.call("applyPreset", json!({"name": "cheap"}))["applied"],
        true
    );

    let expected = TWO_PRESETS.replace(r#""preset": "best""#, r#""preset": "cheap""#);
    assert_eq!(sandbox.read(USER_CONFIG), expected);
    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.read(USER_CONFIG), TWO_PRESETS);
}

#[test]
fn session_preset_replaces_default_model_but_not_chosen_one() {
    let sandbox = create_preset_sandbox();
    let send_turn = |fields| {
        let event = json!({"event": "preset", "live": true, "preset": "cheap", "agent": "oracle"});
        send_event(&sandbox, "v1", merge_objects(event, fields))
    };

    let reply = send_turn(json!({"model": "acme/deep#high"}));
    assert_eq!(
        reply["model"],
        json!({"providerID": "acme", "id": "medium"})
    );
    assert!(
        reply["settings"]["drop"]
            .to_string()
            .contains("temperature")
    );

    assert!(send_turn(json!({"model": "acme/own"}))["model"].is_null());
    assert!(send_turn(json!({"model": "acme/own", "replaces": "acme/own"}))["model"].is_object());
    assert!(send_turn(json!({"preset": "deleted"}))["notice"].is_string());
}

#[test]
fn sidebar_shows_chosen_model_until_preset_changes_and_keeps_team_of_broken_config() {
    let sandbox = create_preset_sandbox();
    let session =
        json!({"type": "session", "id": "root", "agent": "orchestrator", "model": "a/own"});
    let params = json!({"tui": {"focus": "root", "sessions": [session]}});
    let (mut connection, _) = Connection::start(&sandbox, "v2", params);
    let mut select_preset = |name: Value| {
        let updates = connection.notify(
            "tui",
            merge_objects(session.clone(), json!({"preset": name})),
        );
        json!(updates).to_string()
    };

    assert!(select_preset(Value::Null).contains(" own"));
    let sidebar = select_preset("cheap".into());
    assert!(
        sidebar.contains(" small") && !sidebar.contains(" own"),
        "{sidebar}"
    );

    sandbox.write(USER_CONFIG, "{");
    let sidebar = select_preset("best".into());
    assert!(
        sidebar.contains("! ~/.config") && sidebar.contains(" medium"),
        "{sidebar}"
    );
}

#[test]
fn doctor_suggests_names_for_panes_and_limits() {
    let limits = json!({"providerConcurrency": {"acem": 1, "unrelated": 1}, "modelConcurrency": {"deep": 1}});
    let sandbox = create_sandbox(json!({
        "agents": {"oracle": {"model": "acme/deep"}},
        "multiplexer": {"type": "auto", "agents": ["*", "!orcale"]},
        "backgroundJobs": {"concurrency": limits},
    }));

    let outcome = sandbox.run(&["doctor", "--format", "full"]);

    outcome.assert_stdout(&["mean `oracle`", "mean `acme`", "mean `acme/deep`"]);
    assert_eq!(outcome.stdout.matches("matches no agent").count(), 3);
}
