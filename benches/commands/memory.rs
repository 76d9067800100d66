//! Measures a search of many notes.

use crate::data::write_notes;
use crate::jobs::build_command_job;
use crate::measure::measure_jobs;
use crate::support::{PROJECT, Sandbox};

const NOTE_COUNT: usize = 10_000;

pub fn print_memory_table() {
    println!("\n| Command | Wall ms | CPU ms | Peak MB |\n|---|--:|--:|--:|");
    let sandbox = Sandbox::new();
    sandbox.run_git(PROJECT, &["init", "-q"]);
    write_notes(&sandbox, NOTE_COUNT);

    for arguments in [
        "memory search word1234 configuration",
        "memory search 数据库",
        "memory list",
    ] {
        let cost = measure_jobs(&sandbox, &[build_command_job(arguments)])[0];
        println!("| `{arguments}` | {} |", cost.format_cells());
    }
}
