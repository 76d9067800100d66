//! Runs each test in its own network namespace, because a host connects to MCP servers and package
//! registries when it starts.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::support::get_process_variable;

/// The flags with which `unshare` creates new user, network and PID namespaces.
pub const UNSHARE_FLAGS: [&str; 5] = [
    "--map-root-user",
    "--net",
    "--pid",
    "--mount-proc",
    "--kill-child",
];

/// The variable that is set in a test process that runs inside the namespaces.
const ISOLATED_VARIABLE: &str = "OMOS_HOST_TEST";
const TEST_TIMEOUT_SECONDS: &str = "600";

/// Enables the loopback interface and runs the test. The shell remains PID 1 and reaps orphans;
/// when it exits, the kernel kills every other process in the namespace.
const INIT_SCRIPT: &str =
    r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && timeout "$@"; exit $?"#;

/// Runs the test at `test_path` again, alone, in new namespaces, and calls `test_body` there.
///
/// A host has timeouts of its own that expire on a loaded machine, so a failed test is reported and
/// run once more.
pub fn run_isolated(test_path: &str, test_body: impl FnOnce()) {
    if get_process_variable(ISOLATED_VARIABLE).is_some() {
        return test_body();
    }

    let (_crate_name, test_name) = test_path.split_once("::").unwrap();
    let Err(first_output) = run_in_namespaces(test_name) else {
        return;
    };
    // Unlike `eprintln!`, this is not captured if the second attempt passes.
    let _ = writeln!(io::stderr(), "retrying {test_name} after:\n{first_output}");
    if let Err(output) = run_in_namespaces(test_name) {
        panic!("{test_name} failed twice:\n{output}");
    }
}

/// Runs the test `test_name` in a child process. Returns its output as the error unless it passes.
fn run_in_namespaces(test_name: &str) -> Result<(), String> {
    let output = Command::new("unshare")
        .args(UNSHARE_FLAGS)
        .args(["sh", "-c", INIT_SCRIPT, "sh", TEST_TIMEOUT_SECONDS])
        .arg(env::current_exe().unwrap())
        .args(["--exact", test_name, "--nocapture"])
        .env(ISOLATED_VARIABLE, "1")
        .stdin(Stdio::null())
        .output()
        .expect("host tests need `unshare`, from util-linux");

    let stdout = String::from_utf8_lossy(&output.stdout);
    if output.status.success() && stdout.contains("ok. 1 passed") {
        return Ok(());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    Err(format!("{stdout}{stderr}{}", output.status))
}

/// Panics if any IPv4 route or IPv6 address belongs to an interface other than loopback.
pub fn assert_loopback_only() {
    let ipv4_routes = fs::read_to_string("/proc/net/route").unwrap();
    let ipv6_addresses = fs::read_to_string("/proc/net/if_inet6").unwrap_or_default();
    for line in ipv4_routes.lines().skip(1).chain(ipv6_addresses.lines()) {
        assert!(
            line.split_whitespace().any(|column| column == "lo"),
            "refusing to start a host that can reach a network: list the test in `on_all_hosts!`"
        );
    }
}
