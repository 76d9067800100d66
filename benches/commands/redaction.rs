//! Measures the redaction of tool output of growing size.

use serde_json::json;

use crate::fixture::{TYPICAL_SIZE, create_installed_sandbox};
use crate::jobs::build_command_job;
use crate::measure::{Job, measure_jobs};

const SECRET_COUNT: usize = 50;
const DIRECTORY_COUNT: usize = 200;

pub fn print_redaction_table() {
    println!("\n| Output | Wall ms | CPU ms | Peak MB |\n|---|--:|--:|--:|");
    let sandbox = create_installed_sandbox(TYPICAL_SIZE);
    let project = sandbox.cwd.display();
    let dotenv: String = (0..SECRET_COUNT)
        .map(|index| format!("KEY_{index}_TOKEN=made-up-{index}-4f9a77c1\n"))
        .collect();
    sandbox.write(&format!("{project}/.env"), &dotenv);
    for index in 0..DIRECTORY_COUNT {
        sandbox.write(&format!("{project}/src/{index}/mod.rs"), "");
    }

    let line = "let value = compute(made-up-7-4f9a77c1, \"made-up-value\"); // an ordinary line\n";
    for (label, byte_count) in [("1 kB", 1000), ("1 MB", 1_000_000), ("10 MB", 10_000_000)] {
        let text = line.repeat(byte_count / line.len());
        let event =
            json!({"event": "output", "host": "v2", "directory": sandbox.cwd, "texts": [text]});
        let job = Job {
            input: format!("{event}\n"),
            ..build_command_job("hook")
        };
        println!(
            "| {label} | {} |",
            measure_jobs(&sandbox, &[job])[0].format_cells()
        );
    }
}
