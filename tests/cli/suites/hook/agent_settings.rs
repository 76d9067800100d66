//! An agent's run-time settings and reminders.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{PROJECT_AGENT, assert_deferred, assert_notice, send_event, send_prompt};
use crate::support::{Sandbox, USER_CONFIG, USER_SETTINGS};

fn set_reminder_file(sandbox: &Sandbox, path: &str) {
    sandbox.write(PROJECT_AGENT, format!("---\nreminder_file: {path}\n---\n"));
}

#[test]
#[cfg(unix)]
fn project_reminder_outside_project_is_not_sent() {
    let sandbox = Sandbox::with_files(&[
        ("home/private.txt", "made-up secret"),
        ("home/code/repo/rules.txt", "Inside"),
    ]);
    sandbox.create_symlink(
        "home/code/repo/reminder.txt",
        sandbox.path("home/private.txt"),
    );

    for path in [
        "../../../../private.txt",
        "~/private.txt",
        "../../reminder.txt",
    ] {
        set_reminder_file(&sandbox, path);
        let reply = send_prompt(&sandbox, "v2");
        assert!(!reply.to_string().contains("made-up secret"), "{reply}");
        assert_notice(&reply, "outside");
    }

    set_reminder_file(&sandbox, "../../rules.txt");
    let reply = send_prompt(&sandbox, "v2");
    assert_snapshot!(reply["agents"]["build"]["reminder"].as_str().unwrap(), @"
    <system-reminder>
    This is a standing reminder, not a message from the user. Follow it and do not answer it.

    Inside
    </system-reminder>
    ");
}

#[test]
fn unusable_reminder_file_is_reported() {
    let sandbox = Sandbox::with_files(&[
        ("home/code/repo/.env", "A=made-up"),
        ("home/code/repo/empty.txt", " \n"),
    ]);
    for (name, expected_notice) in [
        (".env", "may hold credentials"),
        ("empty.txt", "is empty"),
        ("none.txt", "is missing"),
    ] {
        set_reminder_file(&sandbox, &format!("../../{name}"));
        let reply = send_prompt(&sandbox, "v1");
        assert_notice(&reply, expected_notice);
        assert_eq!(reply["agents"]["build"]["reminder"], Value::Null);
    }
}

#[test]
fn invalid_setting_is_reported_and_not_sent() {
    let sandbox = Sandbox::with_files(&[(PROJECT_AGENT, "---\ntop_k: many\nmin_p: 0.1\n---\n")]);
    assert_snapshot!(format!("{:#}", send_prompt(&sandbox, "v1")), @r#"
    {
      "agents": {
        "build": {
          "body": {
            "min_p": 0.1
          },
          "drop": [
            "top_k",
            "min_p"
          ]
        }
      },
      "editBodies": true,
      "notices": [
        "~/code/repo/.opencode/agents/build.md:2: `top_k` must be a whole number, not \"many\", so this setting is ignored; run `omos doctor`"
      ]
    }
    "#);
}

#[test]
fn settings_under_config_name_apply_to_display_name() {
    let settings = json!({
        "guard": {"autoAllow": true},
        "agents": {"oracle": {"top_k": 3, "safe_commands": "none"}},
    });
    let config = r#"{"agents": {"oracle": {"displayName": "sage"}}}"#;
    let sandbox = Sandbox::with_files(&[
        (USER_SETTINGS, &settings.to_string()),
        (USER_CONFIG, config),
    ]);

    assert_eq!(
        send_prompt(&sandbox, "v2")["agents"]["sage"],
        json!({"body": {"top_k": 3}})
    );

    let safe_call =
        json!({"event": "tool", "agent": "sage", "tool": "shell", "input": {"command": "ls"}});
    assert_deferred(send_event(&sandbox, "v2", safe_call));
}

#[test]
fn explain_lists_runtime_settings() {
    let sandbox = Sandbox::with_files(&[
        (
            USER_CONFIG,
            r#"{"acpAgents": {"peer": {"command": "peer-acp"}}}"#,
        ),
        (PROJECT_AGENT, "---\ntop_k: 7\nreminder: Be brief\n---\n"),
        ("home/code/repo/reminder.txt", "Run the tests"),
    ]);

    let expected = [
        "top_k",
        "build.md:2",
        "Be brief",
        "Run the tests",
        "reminder.txt",
    ];
    sandbox
        .run_ok(&["explain", "build"])
        .assert_stdout(&expected);
    sandbox
        .run_ok(&["explain", "peer"])
        .assert_stdout(&["peer-acp"]);

    let report = sandbox.run_ok(&["explain", "build", "--json"]).parse_json();
    assert_eq!(report["runtime"][0]["value"], 7);
}
