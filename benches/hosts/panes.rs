//! Measures the memory of one subagent's pane, with omos's viewer and with each host's own client.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::{Host, MockModel, Step, Terminal};
use crate::linux::install_omos;
use crate::support::USER_CONFIG;

pub fn print_pane_table(binary: &str) {
    println!("\n| Host | Viewer | Peak MB |\n|---|---|--:|");
    for host in [Host::V1, Host::V2] {
        for viewer in [None, Some("mini"), Some("tui")] {
            let label = viewer.unwrap_or("omos watch");
            let megabytes = measure_pane(host, binary, viewer);
            println!("| {} | `{label}` | {megabytes:.1} |", host.name());
        }
    }
}

/// Returns the peak memory in MB of the processes in a pane that shows a subagent's prompt or text.
fn measure_pane(host: Host, binary: &str, viewer: Option<&str>) -> f64 {
    let mut config = json!({
        "agents": {"orchestrator": {"model": "mock/main"}, "fixer": {"model": "mock/sub"}},
        "disabled_mcps": ["context7", "gh_grep"],
        "multiplexer": {"type": "tmux"},
    });
    if let Some(viewer) = viewer {
        config["multiplexer"]["viewer"] = viewer.into();
    }
    let mut sandbox = host.create_sandbox(&[(USER_CONFIG, &config.to_string())]);
    install_omos(&sandbox, binary);
    let main_steps = [Step::delegate("fixer", "marker in the prompt")];
    let child_steps = [Step::hold("marker in the answer ")];
    let model = MockModel::start(
        &mut sandbox,
        &[("main", &main_steps), ("sub", &child_steps)],
    );

    let terminal = Terminal::open(&sandbox);
    terminal.start_tui(
        host.select("opencode --port 4096", "opencode"),
        "Orchestrator · ",
    );
    terminal.submit_text("start", "start");
    let pane = terminal.wait_for_panes(1).remove(0);
    terminal.wait_for_text(&pane, "marker in the");
    let kilobytes = sum_peak_kilobytes(&terminal.query_pane(&pane, "#{pane_pid}"));

    model.held.release(1);
    terminal.wait_for_panes(0);
    terminal.exit_tui();
    if host != Host::V1 {
        host.run_subcommand(&sandbox, &["service", "stop"]);
    }
    kilobytes / 1000.0
}

/// Returns the peak resident memory of the process `process_id` and its descendants.
fn sum_peak_kilobytes(process_id: &str) -> f64 {
    let directory = Path::new("/proc").join(process_id);
    let status = fs::read_to_string(directory.join("status")).unwrap();
    let (_, peak) = status.split_once("VmHWM:").unwrap();
    let kilobytes: f64 = peak.split_whitespace().next().unwrap().parse().unwrap();

    let children = fs::read_to_string(directory.join(format!("task/{process_id}/children")));
    let children = children.unwrap();
    kilobytes
        + children
            .split_whitespace()
            .map(sum_peak_kilobytes)
            .sum::<f64>()
}
