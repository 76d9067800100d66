//! Detection of the installed OpenCode version and of the home directory.

#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::*;

/// Creates a sandbox whose `opencode` on `PATH` is a symlink to an executable at `path`.
fn create_sandbox_with_opencode(path: &str, content: impl AsRef<[u8]>) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox
        .write(path, content)
        .create_symlink("bin/opencode", sandbox.path(path));
    fs::set_permissions(sandbox.path(path), Permissions::from_mode(0o755)).unwrap();
    sandbox.set_var("PATH", "$ROOT/bin");
    sandbox
}

/// Creates a sandbox whose `opencode` is a shim that logs each call and prints `home/version`.
fn create_sandbox_with_shim(version_output: &str) -> Sandbox {
    let script = "#!/bin/sh\necho invoked >> \"$HOME/log\"\n\
                  read -r version < \"$HOME/version\"; echo \"$version\"\n";
    let sandbox = create_sandbox_with_opencode("opt/opencode", script);
    sandbox.write("home/version", version_output);
    sandbox
}

/// Returns `[host, hostVersion]` from the JSON output of `subcommand`.
fn query_version(sandbox: &Sandbox, subcommand: &str) -> Value {
    let report = sandbox.run_ok(&[subcommand, "--json"]).parse_json();
    json!([report["host"], report["hostVersion"]])
}

#[test]
fn user_agent_near_end_of_binary_identifies_version() {
    let prefix = "\0".repeat(200_000);

    // A macOS binary has about 700 KB of code signature after the user agent.
    for suffix_length in [0, 120_000, 701_000, 2_000_000] {
        let suffix = "\0".repeat(suffix_length);
        for (user_agent, expected) in [
            ("1.19.5", json!(["v1", "1.19.5"])),
            ("latest/2.2.5/cli", json!(["v2", "2.2.5"])),
            ("beta/0.0.0-beta-19000/cli", json!(["v2", null])),
        ] {
            let content = format!("{prefix}--user-agent=opencode/{user_agent} --{suffix}");
            let sandbox = create_sandbox_with_opencode("opt/opencode", content);
            assert_eq!(query_version(&sandbox, "doctor"), expected);
        }
    }
}

#[test]
fn npm_package_identifies_version() {
    for (package, major, number) in [
        ("opencode-ai", "v1", "1.19.6"),
        ("@opencode/cli", "v2", "2.2.5"),
    ] {
        let directory = format!("lib/node_modules/{package}");
        let sandbox = create_sandbox_with_opencode(&format!("{directory}/bin/opencode"), "");
        assert_eq!(query_version(&sandbox, "doctor"), json!([major, null]));

        let manifest = json!({"version": number}).to_string();
        sandbox.write(&format!("{directory}/package.json"), manifest);
        assert_eq!(query_version(&sandbox, "doctor"), json!([major, number]));
    }
}

#[test]
fn shim_version_is_cached_until_expiry() {
    let sandbox = create_sandbox_with_shim("1.19.5");
    sandbox.run_ok(&["resolve"]);
    sandbox.write("home/version", "opencode v2.8.1");

    assert_eq!(query_version(&sandbox, "explain"), json!(["v1", "1.19.5"]));
    assert_eq!(sandbox.read("home/log"), "invoked\n");

    File::open(sandbox.path("home/.local/state/omos/host-version"))
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_hours(1))
        .unwrap();
    assert_eq!(query_version(&sandbox, "explain"), json!(["v2", "2.8.1"]));
}

#[test]
fn doctor_behind_shim_refreshes_cached_version() {
    let sandbox = create_sandbox_with_shim("1.19.5");
    assert_eq!(query_version(&sandbox, "doctor"), json!(["v1", "1.19.5"]));

    sandbox.write("home/version", "opencode v0.0.0-beta-19000");
    assert_eq!(query_version(&sandbox, "doctor"), json!(["v2", null]));
    assert_eq!(query_version(&sandbox, "explain"), json!(["v2", null]));
}

#[test]
fn failed_version_command_is_not_cached() {
    let sandbox = create_sandbox_with_shim("error: requires Node.js 26.1.0");
    sandbox
        .run_ok(&["explain"])
        .assert_stdout(&["v2 (assumed)"]);

    sandbox.write("home/version", "1.19.5");
    assert_eq!(query_version(&sandbox, "explain"), json!(["v1", "1.19.5"]));
}

#[test]
fn exact_version_from_flag_or_settings_is_shown() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"host": "2.2.5"}"#)]);

    for subcommand in ["doctor", "explain"] {
        assert_eq!(query_version(&sandbox, subcommand), json!(["v2", "2.2.5"]));
        sandbox
            .run_ok(&[subcommand, "--host", "1.19.6"])
            .assert_stdout(&["OpenCode v1 (from --host), version 1.19.6"]);
    }
}

#[test]
fn untested_version_is_reported() {
    let sandbox = Sandbox::new();

    for subcommand in ["doctor", "explain"] {
        for (version, is_untested) in [("2.8.1", false), ("2.10.0", true), ("1.20.0", true)] {
            let output = sandbox.run_ok(&[subcommand, "--host", version]).stdout;
            assert_eq!(output.contains("is newer than"), is_untested, "{output}");
        }
    }
}

#[test]
fn invalid_version_is_rejected_with_valid_forms() {
    let sandbox = Sandbox::with_files(&[(USER_SETTINGS, r#"{"host": "2.8"}"#)]);

    sandbox
        .run(&["explain", "--host", "latest"])
        .assert_status(2)
        .assert_stderr(&["an exact version such as `2.8.1`"]);
    sandbox
        .run(&["doctor"])
        .assert_status(1)
        .assert_stdout(&["an exact version such as `2.8.1`"]);
}

#[test]
#[cfg(target_os = "linux")]
fn unset_home_falls_back_to_passwd_entry() {
    const HOME_FIELD_INDEX: usize = 5;

    let mut sandbox = Sandbox::new();
    sandbox.variables.remove("HOME");
    sandbox.set_var("XDG_STATE_HOME", "$ROOT/state");
    let getent_output = sandbox
        .build_command("sh")
        .args(["-c", r#"getent -s files passwd "$(id -u)""#])
        .output()
        .unwrap();
    let passwd_entry = String::from_utf8(getent_output.stdout).unwrap();

    let outcome = sandbox.run(&["config", "paths", "--json", "--host", "v2"]);

    // In a container, the user ID can lack an entry.
    if let Some(home) = passwd_entry.split(':').nth(HOME_FIELD_INDEX) {
        let config_dir = format!("{}/.config/opencode/", home.trim_end_matches('/'));
        outcome.assert_status(0).assert_stdout(&[&config_dir]);
    } else {
        outcome.assert_status(2).assert_stderr(&["set HOME"]);
    }
}
