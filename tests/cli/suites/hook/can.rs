//! `omos can` gives the answer that results from OpenCode's rules and the bridge together.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::send_event;
use crate::support::{Sandbox, USER_CONFIG, USER_SETTINGS, build_proptest_config};

const BRIDGE_PATH: &str = "home/.config/opencode/plugins/omos.js";

/// Each call as its action, the key of its resource in the tool's input, and that resource.
const CALLS: &[(&str, &str, &str)] = &[
    ("shell", "command", "git status"),
    ("shell", "command", "git log -1 | head"),
    ("shell", "command", "cat .env"),
    ("shell", "command", "make && git push --force"),
    ("shell", "command", "cp a opencode.json"),
    ("shell", "command", "cat private/a"),
    ("shell", "command", "make > log"),
    ("read", "path", "./.env.test"),
    ("read", "path", "./server.pem"),
    ("read", "path", "./src/a.rs"),
    ("edit", "path", "./.env.example"),
    ("edit", "path", "./.env.qa"),
    ("edit", "path", "./private/a"),
    ("edit", "path", "./opencode.json"),
    ("webfetch", "url", "https://example.com/"),
    ("webfetch", "url", "https://a.example.net/"),
];

fn create_sandbox(settings: Value, permission: Value) -> Sandbox {
    let config = json!({"agents": {"fixer": {"permission": permission}}}).to_string();
    let sandbox = Sandbox::with_files(&[
        (USER_SETTINGS, &settings.to_string()),
        (USER_CONFIG, &config),
    ]);
    sandbox.run_ok(&["install", "--only", "bridge"]);
    sandbox
}

fn ask_can(sandbox: &Sandbox, action: &str, resource: &str) -> String {
    let answer = sandbox
        .run(&["--host", "v2", "can", "--json", "fixer", action, resource])
        .parse_json();
    answer["verdict"].as_str().unwrap().to_owned()
}

proptest! {
    #![proptest_config(build_proptest_config(60))]

    /// The rules' answer is that of `can` without the bridge, which the host tests compare with
    /// OpenCode.
    #[test]
    fn can_agrees_with_bridge(
        (action, key, resource) in select(CALLS),
        profile in select(&["none", "none", "daily", "trusted", "review"][..]),
        rule in select(&["allow", "allow", "ask"][..]),
        auto_allow in any::<bool>(),
    ) {
        let guard = json!({
            "autoAllow": auto_allow,
            "paths": {"allow": [".env.test"], "deny": ["private"]},
            "urls": {"ask": ["*.example.net"]},
        });
        let permission = json!({"bash": rule, "read": rule, "edit": rule, "webfetch": rule});
        let sandbox = create_sandbox(json!({"profile": profile, "guard": guard}), permission);
        let actual = ask_can(&sandbox, action, resource);

        std::fs::remove_file(sandbox.path(BRIDGE_PATH)).unwrap();
        let host_effect = ask_can(&sandbox, action, resource);
        let call = json!({"event": "tool", "agent": "fixer", "tool": action, "input": {key: resource}});
        let reply = send_event(&sandbox, "v2", call);
        let expected = match host_effect.as_str() {
            _ if reply["refuse"].is_string() => "deny",
            "allow" if reply["question"].is_string() => "ask",
            "ask" if reply["approve"].is_string() => "allow",
            effect => effect,
        };
        prop_assert_eq!(actual, expected);
    }
}

#[test]
fn can_shows_guard_reason() {
    let sandbox = create_sandbox(json!({}), json!({}));
    assert_snapshot!(sandbox.run(&["can", "fixer", "bash", "cat .env"]).stdout, @r#"
    deny
      by   shell "cat .env": deny  (the guard)
      Reason: `cat` reads the credentials in `.env`; a pattern in guard.paths.allow lifts this.
    "#);
}

#[test]
fn daily_profile_passes_safe_lines_unless_another_rule_asks() {
    let permission = json!({"bash": {"*": "allow", "git log *": "ask"}});
    let sandbox = create_sandbox(json!({"profile": "daily"}), permission);
    for (line, expected) in [
        ("git status | head", "allow"),
        ("make", "ask"),
        ("git log", "ask"),
    ] {
        assert_eq!(ask_can(&sandbox, "bash", line), expected, "{line}");
    }
}

#[test]
fn env_protection_exempts_templates_and_source_files() {
    let sandbox = create_sandbox(json!({"profile": "trusted"}), json!({}));
    for (path, expected) in [
        (".env.example", "allow"),
        ("src/config.env.ts", "allow"),
        (".env.qa", "deny"),
        ("prod.env", "deny"),
    ] {
        assert_eq!(ask_can(&sandbox, "edit", path), expected, "{path}");
        assert_eq!(
            ask_can(&sandbox, "bash", &format!("echo >> {path}")),
            expected,
            "{path}"
        );
    }
}
