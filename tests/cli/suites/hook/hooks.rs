//! The hooks that correct tool calls and add text to a request.

use serde_json::{Value, json};

use super::send_event;
use crate::support::{PROJECT, Sandbox, USER_CONFIG, USER_SETTINGS, merge_objects};

fn create_sandbox(config: Value) -> Sandbox {
    Sandbox::with_files(&[(USER_CONFIG, &config.to_string())])
}

fn send_hook(sandbox: &Sandbox, hook: &str, fields: Value) -> Value {
    let event = json!({"event": "hook", "live": true, "hook": hook});
    send_event(sandbox, "v2", merge_objects(event, fields))
}

#[test]
fn start_lists_enabled_hooks_and_tools() {
    let config = json!({
        "disabled_agents": [], "disabled_hooks": ["cache-monitor", "deepwork-goal"],
        "webfetch": {"enabled": false},
    });
    let cases = [
        (
            "v2",
            json!({}),
            "tool-loop-guard absolute-path-rescue deepwork-goal cache-monitor",
            true,
        ),
        (
            "v1",
            config,
            "tool-loop-guard absolute-path-rescue search-path-guard image-routing",
            false,
        ),
    ];
    for (host, config, expected_hooks, has_webfetch) in cases {
        let reply = send_event(
            &create_sandbox(config),
            host,
            json!({"event": "start", "live": true}),
        );
        assert_eq!(reply["hooks"], Value::from_iter(expected_hooks.split(' ')));
        assert_eq!(reply["tools"]["webfetch"].is_object(), has_webfetch);
    }
}

#[test]
fn goal_reminder_stops_when_notes_are_completed() {
    let sandbox = create_sandbox(json!({}));
    let path = "home/code/repo/.opencode/deepwork/a.md";
    for (content, is_reminded) in [("Goal", true), ("\u{feff}status: completed\r\nGoal", false)] {
        sandbox.write(path, content);
        let reply = send_hook(&sandbox, "goal", json!({"notes": sandbox.path(path)}));
        assert_eq!(reply["text"].is_string(), is_reminded);
    }
}

#[test]
fn cache_monitor_reports_only_avoidable_misses() {
    let sandbox = create_sandbox(json!({}));
    /// The model, the time in minutes, and the uncached and the cached tokens.
    type Request = (&'static str, u64, u64, u64);
    let cases: [(&[Request], &str); 7] = [
        (
            &[("a", 0, 100, 9000), ("a", 1, 9200, 0)],
            "has stopped reading",
        ),
        (&[("a", 0, 40_000, 0); 3], "reads nothing"),
        (&[("a", 0, 15_000, 3000); 4], "only the same prefix"),
        (&[("a", 0, 100, 9000), ("b", 1, 9200, 0)], ""),
        (&[("a", 0, 100, 9000), ("a", 6, 9200, 0)], ""),
        (&[("a", 0, 100, 900), ("a", 1, 1100, 0)], ""),
        (
            &[("a", 0, 9000, 0), ("a", 1, 100, 9000), ("a", 2, 100, 9100)],
            "",
        ),
    ];
    for (counts, expected) in cases {
        let requests = Value::from_iter(counts.iter().map(|(model, minutes, uncached, cached)| {
            json!({"agent": "x", "model": model, "time": minutes * 60_000, "uncached": uncached, "cached": cached})
        }));
        let reply = send_hook(
            &sandbox,
            "cache",
            json!({"session": "s", "requests": requests}),
        );
        let notice = reply["text"].as_str().unwrap_or_default();
        assert!(
            notice.contains(expected) && notice.is_empty() == expected.is_empty(),
            "{notice}"
        );
    }
}

#[test]
fn image_names_cannot_leave_ignored_directory() {
    let sandbox = create_sandbox(json!({"disabled_agents": []}));
    let image =
        json!({"session": "../s", "name": "../../a b.png", "mime": "image/png", "data": "AAEC"});

    let reply = send_hook(&sandbox, "image", image.clone());
    assert!(
        reply["text"]
            .as_str()
            .unwrap()
            .contains("/.opencode/images/___s/a_b-"),
        "{reply}"
    );

    sandbox.write("home/code/repo/.opencode/images/.gitignore", "*\n!*.png\n");
    assert_eq!(send_hook(&sandbox, "image", image), json!({}));
}

#[test]
fn language_rule_spares_user_who_writes_chinese() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"languageRule": {}}"#)]);
    let send_turn = |model, user_text| {
        let fields =
            json!({"model": model, "userText": user_text, "modelText": "我已经修改了文件"});
        send_hook(&sandbox, "language", fields)
    };

    assert!(send_turn("zai/GLM-5", "Fix it")["reminder"].is_string());
    assert!(send_turn("zai/GLM-5", "请修改")["reminder"].is_null());
    assert_eq!(send_turn("acme/large", "Fix it"), json!({}));
}

#[test]
fn changed_files_omit_earlier_edits_and_include_commits() {
    let sandbox = create_sandbox(json!({}));
    let write_file = |name, text| sandbox.write(&format!("{PROJECT}/{name}"), text);
    let commit_all = || {
        sandbox.run_git(PROJECT, &["add", "--all"]);
        sandbox.run_git(PROJECT, &["commit", "--quiet", "--message", "Change"]);
    };
    sandbox.run_git(PROJECT, &["init", "--quiet"]);
    for name in ["deleted", "earlier", "edited twice", "unchanged"] {
        write_file(name, "1");
    }
    commit_all();
    write_file("earlier", "22");
    write_file("edited twice", "22");
    let before = send_hook(&sandbox, "snapshot", json!({}));

    write_file("src/新", "1");
    commit_all();
    write_file("edited twice", "333");
    std::fs::remove_file(sandbox.cwd.join("deleted")).unwrap();

    let reply = send_hook(&sandbox, "changes", before);
    let text = reply["text"].as_str().unwrap();
    assert!(
        text.ends_with(":\n- deleted\n- edited twice\n- src/新"),
        "{text}"
    );
}

#[test]
fn can_applies_edit_rules_to_ast_grep_replace() {
    let sandbox = create_sandbox(json!({}));
    for (agent, expected_status) in [("fixer", 0), ("explorer", 1)] {
        let outcome = sandbox.run(&["can", agent, "ast_grep_replace", "src/a.js"]);
        outcome.assert_status(expected_status);
    }
}
