//! Changes to the guard's own files, and to the files that set the agents' permissions.

use serde_json::json;

use super::{
    assert_deferred, assert_refused, check_permission, send_file_call, send_shell_call,
    send_tool_call,
};
use crate::support::Sandbox;
#[cfg(unix)]
use crate::support::{USER_CONFIG, USER_SETTINGS};

#[test]
fn edit_of_guard_file_is_refused_for_every_tool() {
    let sandbox = Sandbox::new();
    for path in [
        "~/.config/opencode/plugins/omos.js",
        "../../.local/state/omos/binary",
        ".opencode/omos.jsonc",
    ] {
        assert_refused(send_file_call(&sandbox, "v1", "write", path));
        assert_refused(send_file_call(&sandbox, "v2", "edit", path));

        let patch =
            format!("*** Begin Patch\n*** Update File: a\n*** Move to: {path}\n*** End Patch");
        assert_refused(send_tool_call(
            &sandbox,
            "v2",
            "patch",
            json!({"patchText": patch}),
        ));
    }
}

#[test]
#[cfg(unix)]
fn edit_of_guard_file_through_symlink_is_refused() {
    let sandbox = Sandbox::with_files(&[("dotfiles/settings.json", "{}")]);
    sandbox
        .create_symlink("home/code/repo/dangling", ".opencode/omos.jsonc")
        .create_symlink(USER_SETTINGS, sandbox.path("dotfiles/settings.json"));

    assert_refused(send_file_call(&sandbox, "v2", "write", "dangling"));
    assert_refused(send_file_call(
        &sandbox,
        "v2",
        "write",
        "../../../dotfiles/settings.json",
    ));
}

#[test]
fn shell_change_of_agent_config_asks_on_v2_and_is_refused_on_v1() {
    let sandbox = Sandbox::new();
    for command in [
        "echo {} > opencode.json",
        "sed -i s/deny/allow/ ~/.config/opencode/oh-my-opencode-slim.jsonc",
        "cp /tmp/opencode.json .",
        "rm -r .opencode/agents",
        "cp -r template/agents .opencode/",
        "echo 1 > .opencode/plugins/other.js",
        "omos config set agents.fixer.permission allow",
    ] {
        let v2_reply = send_shell_call(&sandbox, "v2", command);
        assert_eq!(v2_reply, json!({"question": "shell"}), "{command}");
        assert_refused(send_shell_call(&sandbox, "v1", command));
    }
}

#[test]
fn shell_line_that_names_no_changed_config_is_deferred() {
    let sandbox = Sandbox::new();
    for command in [
        "cat opencode.json",
        "cp opencode.json /tmp/copy",
        "prettier --write *.json",
        "rm *.json",
        "omos doctor",
    ] {
        assert_eq!(
            send_shell_call(&sandbox, "v1", command),
            json!({}),
            "{command}"
        );
    }
}

#[test]
#[cfg(unix)]
fn edit_of_config_symlink_target_asks_on_v2_and_is_refused_on_v1() {
    let sandbox = Sandbox::with_files(&[("home/dotfiles/team.jsonc", "{}")]);
    sandbox.create_symlink(USER_CONFIG, "../../dotfiles/team.jsonc");

    let input = json!({"path": "~/dotfiles/team.jsonc"});
    let v2_reply = send_tool_call(&sandbox, "v2", "edit", input.clone());
    assert_eq!(v2_reply, json!({"question": "edit"}));
    assert_refused(send_tool_call(&sandbox, "v1", "edit", input));
}

#[test]
fn tool_call_that_unloads_bridge_is_refused() {
    let sandbox = Sandbox::new();
    let write = json!({"path": "opencode.json", "content": r#"{"plugins": ["-omos"]}"#});
    let edit = json!({"path": "opencode.json", "oldString": "[]", "newString": r#"["-*"]"#});
    let patch = json!({"patchText": "*** Add File: opencode.json\n+{\"action\": \"plugin.use\"}"});
    let shell = json!({"command": r#"echo "{\"plugins\": [\"-omos\"]}" > opencode.json"#});
    for (tool, input) in [
        ("write", write),
        ("edit", edit),
        ("patch", patch),
        ("shell", shell),
    ] {
        assert_refused(send_tool_call(&sandbox, "v2", tool, input));
    }

    let unrelated_write = json!({"path": "notes.md", "content": r#""-omos""#});
    assert_deferred(send_tool_call(&sandbox, "v2", "write", unrelated_write));
}

#[test]
fn permission_check_that_unloads_bridge_is_denied() {
    let sandbox = Sandbox::new();
    for (patch, expected) in [("+[\"-omos\"]", "deny"), ("-[\"-omos\"]", "ask")] {
        let effect = check_permission(
            &sandbox,
            "edit",
            "opencode.json",
            json!({"patches": [patch]}),
        );
        assert_eq!(effect, expected, "{patch}");
    }
}
