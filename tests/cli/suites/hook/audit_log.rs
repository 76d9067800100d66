//! The audit log of verdicts.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use super::send_shell_call;
use crate::support::Sandbox;

const AUDIT_LOG: &str = "home/.local/state/omos/audit.jsonl";
const MAX_LOG_BYTES: usize = 1 << 20;

#[test]
fn audit_entry_masks_secrets() {
    let sandbox = Sandbox::new();
    send_shell_call(&sandbox, "v1", "API_TOKEN=made0up1token2value3 make deploy");

    let entry = sandbox.read_json(AUDIT_LOG);
    assert_eq!(entry["verdict"], "unsure");
    assert_eq!(
        entry["subject"],
        "API_TOKEN=******************** make deploy"
    );
}

#[test]
#[cfg(unix)]
fn audit_log_is_readable_only_by_owner() {
    let sandbox = Sandbox::new();
    send_shell_call(&sandbox, "v1", "make");

    for (path, expected_mode) in [(AUDIT_LOG, 0o600), ("home/.local/state/omos", 0o700)] {
        let mode = sandbox.path(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, expected_mode, "{path}");
    }
}

#[test]
fn full_audit_log_is_rotated_and_long_entry_is_truncated() {
    let sandbox = Sandbox::with_files(&[(AUDIT_LOG, &"\n".repeat(MAX_LOG_BYTES))]);

    send_shell_call(&sandbox, "v1", &format!("echo {}", "é ".repeat(10_000)));

    assert!(sandbox.read(AUDIT_LOG).len() < 3000);
    assert!(sandbox.exists(&format!("{AUDIT_LOG}.1")));
}

#[test]
fn guard_log_prints_entries_without_password_arguments() {
    let sandbox = Sandbox::new();
    for line in [
        "docker login -u me -p madeUp2x",
        "echo madeUp2x | docker login --password-stdin",
        "aws configure set aws_secret_access_key madeUp2x",
        "npm config set //r.example.com/:_authToken madeUp2x",
        "sshpass -p madeUp2x ssh h",
        "redis-cli -a madeUp2x ping",
        "gh secret set A --body 'madeUp2x'",
        r#"psql -c "ALTER USER a PASSWORD 'madeUp2x'""#,
        "notify 123456789:AAmadeUpMadeUpMadeUpMadeUpMadeUp123",
        "mkdir -p out && cat .env",
    ] {
        send_shell_call(&sandbox, "v1", line);
    }

    let output = sandbox.run_ok(&["guard", "--log"]).stdout;
    let lines: Vec<_> = output
        .lines()
        .map(|line| line.split_once("  ").unwrap().1)
        .collect();
    insta::assert_snapshot!(lines.join("\n"), @r#"
    unsure  build  bash  docker login -u me -p ********
    unsure  build  bash  echo ******** | docker login --password-stdin
    unsure  build  bash  aws configure set aws_secret_access_key ********
    unsure  build  bash  npm config set //r.example.com/:_authToken ********
    unsure  build  bash  sshpass -p ******** ssh h
    unsure  build  bash  redis-cli -a ******** ping
    unsure  build  bash  gh secret set A --body '********'
    unsure  build  bash  psql -c "ALTER USER a PASSWORD '********'"
    unsure  build  bash  notify *********************************************
    deny    build  bash  mkdir -p out && cat .env
      `cat` reads the credentials in `.env`; a pattern in guard.paths.allow lifts this
    "#);
    assert_eq!(
        sandbox.run_ok(&["guard", "--log", "--json"]).parse_json()[9]["verdict"],
        "deny"
    );
}
