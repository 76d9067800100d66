//! Compares `omos doctor` and the guard with other tools that do the same job.

use serde_json::json;

use crate::fixture::{TYPICAL_SIZE, create_installed_sandbox, create_sandbox};
use crate::jobs::{SHELL_LINE, build_command_job, build_hook_job, get_required_variable};
use crate::measure::{Job, measure_jobs};
use crate::support::{Sandbox, USER_CONFIG, USER_DIR, USER_HOST_CONFIG, get_process_variable};

pub fn print_peer_table() {
    let native_sandbox = create_installed_sandbox(TYPICAL_SIZE);

    let plugins = json!(["oh-my-opencode-slim"]);
    let plugin_sandbox = create_sandbox(TYPICAL_SIZE);
    let mut host_config = plugin_sandbox.read_json(USER_HOST_CONFIG);
    host_config["plugin"] = plugins.clone();
    plugin_sandbox.write(USER_HOST_CONFIG, format!("{host_config:#}"));

    let config_only_sandbox = Sandbox::with_files(&[
        (USER_CONFIG, &plugin_sandbox.read(USER_CONFIG)),
        (USER_HOST_CONFIG, &json!({"plugin": plugins}).to_string()),
    ]);

    print_comparison_header();
    for (omos_label, sandbox) in [
        (
            "`omos doctor`, the team's config alone",
            &config_only_sandbox,
        ),
        ("`omos doctor`, plugin mode", &plugin_sandbox),
        ("`omos doctor`, native mode", &native_sandbox),
    ] {
        let labels = [omos_label, "the plugin's `doctor`", "agnix"];
        print_comparison(sandbox, &labels, &build_doctor_jobs(sandbox));
    }

    let labels = ["`omos guard`", "`omos hook`", "cc-safety-net as a hook"];
    print_comparison(&native_sandbox, &labels, &build_guard_jobs(&native_sandbox));
}

pub fn print_comparison_header() {
    println!("\n| Run | Wall ms | CPU ms | Peak MB | Wall, times omos | Peak, times omos |");
    println!("|---|--:|--:|--:|--:|--:|");
}

/// Prints one row for each of `jobs`, with its cost relative to the first.
pub fn print_comparison(sandbox: &Sandbox, labels: &[&str], jobs: &[Job]) {
    let costs = measure_jobs(sandbox, jobs);
    for (label, cost) in labels.iter().zip(&costs) {
        let wall_ratio = cost.wall_ms / costs[0].wall_ms;
        let peak_ratio = cost.peak_mb / costs[0].peak_mb;
        println!(
            "| {label} | {} | {wall_ratio:.1} | {peak_ratio:.1} |",
            cost.format_cells()
        );
    }
}

/// Returns the jobs for `omos doctor`, the plugin's `doctor`, and agnix.
pub fn build_doctor_jobs(sandbox: &Sandbox) -> [Job; 3] {
    let bun = get_peer_path("node_modules/@oven/bun-linux-x64/bin/bun");
    let plugin_directory = get_process_variable("OMOS_PLUGIN")
        .unwrap_or_else(|| get_peer_path("node_modules/oh-my-opencode-slim"));
    let plugin_cli = format!("{plugin_directory}/dist/cli/index.js");
    let config_directory = sandbox.path(USER_DIR).display().to_string();
    [
        build_command_job("doctor"),
        Job::new([bun.as_str(), &plugin_cli, "doctor"]),
        Job::new([get_peer_path("venv/bin/agnix"), config_directory]),
    ]
}

/// Returns the jobs in which `omos guard`, `omos hook` and cc-safety-net classify [`SHELL_LINE`].
fn build_guard_jobs(sandbox: &Sandbox) -> [Job; 3] {
    let mut guard_job = build_command_job("guard --");
    guard_job.command_line.push(SHELL_LINE.to_owned());

    let safety_net = get_peer_path("node_modules/.bin/cc-safety-net");
    let event = json!({
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": sandbox.cwd,
        "tool_input": {"command": SHELL_LINE},
    });
    let safety_net_job = Job {
        input: event.to_string(),
        ..Job::new([safety_net.as_str(), "hook", "--claude-code"])
    };
    [guard_job, build_hook_job(sandbox), safety_net_job]
}

/// Returns the absolute form of `relative_path` in the directory of the installed peer tools.
pub fn get_peer_path(relative_path: &str) -> String {
    format!("{}/{relative_path}", get_required_variable("OMOS_PEERS"))
}
