//! The omos commands that are measured.

use serde_json::json;

use crate::measure::Job;
use crate::support::{Sandbox, get_process_variable};

/// The shell line that each guard classifies. It is never run.
pub const SHELL_LINE: &str = "git log --oneline -5 | head -3 && cargo test";

/// The arguments of each command, and whether `omos undo` must follow it.
pub const COMMANDS: &[(&str, bool)] = &[
    ("resolve", false),
    ("resolve --effective", false),
    ("resolve --check", false),
    ("resolve --write", false),
    ("doctor", false),
    ("explain", false),
    ("explain oracle", false),
    ("can fixer bash ls", false),
    ("preset list", false),
    ("preset show preset1", false),
    ("preset new extra --extends preset1", true),
    (
        "preset upgrade --replace other/spare=acme/orca-3 --yes",
        true,
    ),
    ("preset diff preset0 preset1", false),
    ("preset apply preset1", true),
    ("config get preset", false),
    ("config set agents.oracle.color info", true),
    ("profile list", false),
    ("profile apply plan", true),
    ("run --dry-run --preset preset1", false),
    ("install", false),
    ("install workflows --yes", true),
    ("uninstall --yes", true),
    ("undo --list", false),
    ("guard -- ls", false),
    ("models", false),
    ("usage", false),
    ("marketplace search agent", false),
    ("memory search word123", false),
    ("memory add text", false),
    ("review", false),
    ("completions bash", false),
];

/// Returns the variable `name`, which `benches/run` sets.
pub fn get_required_variable(name: &str) -> String {
    get_process_variable(name)
        .unwrap_or_else(|| panic!("{name} is unset; start the benchmarks with benches/run"))
}

pub fn get_omos_binary() -> String {
    get_required_variable("OMOS_BINARY")
}

/// Returns the path of omos, followed by the space-separated `arguments`.
pub fn build_omos_command_line(arguments: &str) -> Vec<String> {
    let mut command_line = vec![get_omos_binary()];
    command_line.extend(arguments.split(' ').map(str::to_owned));
    command_line
}

/// Runs omos with the space-separated `arguments`, unmeasured. Returns its stdout if it succeeds.
pub fn run_omos(sandbox: &Sandbox, arguments: &str) -> Option<Vec<u8>> {
    run_command_line(sandbox, &build_omos_command_line(arguments))
}

/// Runs `command_line`, unmeasured. Returns its stdout if it succeeds.
pub fn run_command_line(sandbox: &Sandbox, command_line: &[String]) -> Option<Vec<u8>> {
    let mut command = sandbox.build_command(&command_line[0]);
    let output = command.args(&command_line[1..]).output().unwrap();
    output.status.success().then_some(output.stdout)
}

/// Returns the job for omos with `arguments`, which is undone after each run if [`COMMANDS`] says
/// so.
pub fn build_command_job(arguments: &str) -> Job {
    let mut job = Job::new(build_omos_command_line(arguments));
    if COMMANDS.contains(&(arguments, true)) {
        job.reset_command_line = Some(build_omos_command_line("undo"));
    }
    job
}

/// Returns the job in which `omos hook` classifies [`SHELL_LINE`].
pub fn build_hook_job(sandbox: &Sandbox) -> Job {
    let event = json!({
        "event": "tool", "host": "v2", "directory": sandbox.cwd, "session": "s", "agent": "fixer",
        "tool": "shell", "input": {"command": SHELL_LINE},
    });
    Job {
        input: format!("{event}\n"),
        ..build_command_job("hook")
    }
}

/// Returns the job in which `omos serve` starts, and admits and ends `job_count` background jobs.
pub fn build_serve_job(sandbox: &Sandbox, job_count: usize) -> Job {
    let params = json!({"host": "v2", "directory": sandbox.cwd, "live": true});
    let mut messages = vec![json!({"id": 1, "method": "start", "params": params})];
    for id in (0..job_count).map(|index| index.to_string()) {
        let request = json!({
            "type": "request", "id": id, "parent": "root", "agent": "fixer", "model": "acme/small",
            "background": true,
        });
        for event in [request, json!({"type": "end", "id": id, "stopped": false})] {
            messages.push(json!({"method": "job", "params": event}));
        }
    }
    Job {
        input: messages
            .iter()
            .map(|message| format!("{message}\n"))
            .collect(),
        ..build_command_job("serve")
    }
}
