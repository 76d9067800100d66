//! Panes, with a script in place of each multiplexer that runs the real viewer.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Connection, create_sandbox};
use crate::support::{Sandbox, merge_objects};

/// Logs its arguments, and starts a viewer that they name with its output in the file `pane`.
const MULTIPLEXER_SCRIPT: &str = r#"#!/bin/sh
echo "${0##*/} $*" >> "$HOME/calls"
while [ $# -gt 3 ]; do shift; done
if [ "$2" = watch ]; then
  ("$@" > "$HOME/pane"; echo "[closed]" >> "$HOME/pane") < /dev/null > /dev/null 2>&1 &
  echo %1
fi
"#;

fn create_pane_sandbox(multiplexer: Value, variables: &[&str]) -> Sandbox {
    let mut sandbox = create_sandbox(json!({"multiplexer": multiplexer}));
    for program in ["bin/tmux", "bin/zellij", "bin/kitty"] {
        sandbox.write(program, MULTIPLEXER_SCRIPT);
        fs::set_permissions(sandbox.path(program), Permissions::from_mode(0o755)).unwrap();
    }
    sandbox
        .write("tmp/.keep", "")
        .write("home/calls", "")
        .write("home/pane", "");
    sandbox
        .set_var("PATH", "$ROOT/bin")
        .set_var("TMPDIR", "$ROOT/tmp");
    for name in variables {
        sandbox.set_var(name, "7");
    }
    sandbox
}

/// Starts a server whose displayed session has a running child with `fields`. Returns the updates.
fn start_child(sandbox: &Sandbox, fields: Value) -> (Connection, Vec<Value>) {
    let tui = json!({"focus": "root", "sessions": [{"id": "root"}], "connection": {"executable": "/bin/echo"}});
    let (mut connection, _) = Connection::start(sandbox, "v2", json!({"tui": tui}));
    let child = json!({
        "type": "session", "id": "child", "parent": "root", "agent": "fixer", "model": "a/b",
        "title": "Fix it", "running": true,
    });
    let updates = connection.notify("tui", merge_objects(child, fields));
    (connection, updates)
}

/// Waits until the pane's output contains `fragment`, and returns it.
fn wait_for_output(sandbox: &Sandbox, fragment: &str) -> String {
    for _ in 0..3000 {
        let output = sandbox.read("home/pane");
        if output.contains(fragment) {
            return output;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!(
        "the pane lacks {fragment:?}: {:?}",
        sandbox.read("home/pane")
    );
}

#[test]
fn pane_masks_split_secret_and_leaves_no_file() {
    let sandbox = create_pane_sandbox(json!({"type": "auto"}), &["TMUX_PANE"]);
    sandbox.write("home/code/repo/.env", "DB_PASSWORD=k8Zq41mmPx7Rt2\n");
    let (mut connection, _) = start_child(&sandbox, json!({}));

    for text in ["Found k8Zq41", "mmPx7Rt2 \u{1b}]0;x\u{7}", "\nnext"] {
        connection.notify("tui", json!({"type": "text", "id": "child", "text": text}));
    }
    let input = json!({"path": "src/a.rs"});
    connection.notify(
        "tui",
        json!({"type": "tool", "id": "child", "tool": "read", "input": input}),
    );
    wait_for_output(&sandbox, "src/a.rs");
    drop(connection);

    let output = wait_for_output(&sandbox, "[closed]");
    let heading = "\x1b7\x1b[2r\x1b[H\x1b[2K\x1b[?7lfixer a/b · Fix it\x1b[?7h\x1b8";
    assert_eq!(
        output.replace(heading, ""),
        "\nFound ************** \\u{1b}]0;x\\u{7}\nnext\n→ read src/a.rs\n[closed]\n"
    );
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 1);
}

#[test]
fn auto_uses_multiplexer_of_environment_with_layout() {
    let cases: [(&[&str], &str); 3] = [
        (
            &["TMUX_PANE", "KITTY_WINDOW_ID"],
            "tmux set-option -t 7 -w main-pane-height 30%",
        ),
        (
            &["ZELLIJ_PANE_ID"],
            "zellij action new-pane --close-on-exit --name=fixer --direction=down",
        ),
        (
            &["KITTY_WINDOW_ID", "KITTY_LISTEN_ON"],
            "kitty @ goto-layout --match=window_id:7 fat",
        ),
    ];
    for (variables, expected_call) in cases {
        let config = json!({"type": "auto", "layout": "main-horizontal", "main_pane_size": 30});
        let sandbox = create_pane_sandbox(config, variables);

        let _connection = start_child(&sandbox, json!({}));

        wait_for_output(&sandbox, "fixer a/b");
        let calls = sandbox.read("home/calls");
        assert!(calls.contains(expected_call), "{calls}");
    }
}

#[test]
fn pane_is_not_opened_for_unselected_session() {
    let config = json!({"type": "tmux", "agents": ["*", "!oracle"]});
    for fields in [json!({"agent": "oracle"}), json!({"parent": "another"})] {
        let sandbox = create_pane_sandbox(config.clone(), &["TMUX_PANE"]);
        start_child(&sandbox, fields);
        assert_eq!(sandbox.read("home/calls"), "");
    }
}

#[test]
fn kitty_without_socket_gives_notice() {
    let sandbox = create_pane_sandbox(json!({"type": "kitty"}), &["KITTY_WINDOW_ID"]);

    let (_, updates) = start_child(&sandbox, json!({}));

    assert!(
        json!(updates)
            .to_string()
            .contains("`listen_on` in kitty.conf")
    );
}

#[test]
fn explicit_viewer_runs_host_client() {
    let sandbox = create_pane_sandbox(json!({"type": "tmux", "viewer": "mini"}), &["TMUX_PANE"]);

    let _connection = start_child(&sandbox, json!({}));

    assert_eq!(wait_for_output(&sandbox, "child"), "mini --session child\n");
}
