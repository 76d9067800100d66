//! Measures the install and the removal of packs near the size limit.

use std::time::Instant;

use crate::jobs::build_command_job;
use crate::support::Sandbox;
use crate::support::packs::{PACK_DIR, format_skill};

const PACK_BYTES: usize = 248 << 20;
const SKILL_COUNT: usize = 31;
/// The numbers of files per skill: few of the largest size, and nearly as many as a pack may have.
const FILE_COUNTS: [usize; 2] = [1, 320];
/// Each command needs the result of the one before it.
const ARGUMENTS: [&str; 3] = ["install ~/packs/kit", "uninstall kit", "undo"];

/// Prints the cost of one run of each command, since a run takes seconds.
pub fn print_pack_table() {
    println!("\n| 248 MiB in | Command | Wall s | Peak MB |\n|---|---|--:|--:|");
    for file_count in FILE_COUNTS {
        let sandbox = create_pack_sandbox(file_count);
        for arguments in ARGUMENTS {
            let start_time = Instant::now();
            let peak_mb = build_command_job(arguments).measure_peak_memory(&sandbox);
            let seconds = start_time.elapsed().as_secs_f64();
            let total_count = file_count * SKILL_COUNT;
            println!("| {total_count} files | `{arguments}` | {seconds:.1} | {peak_mb:.1} |");
        }
    }
}

fn create_pack_sandbox(file_count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let text = "A line of data.\n".repeat(PACK_BYTES / SKILL_COUNT / file_count / 16);
    for skill_index in 0..SKILL_COUNT {
        let name = format!("skill{skill_index}");
        sandbox.write(
            &format!("{PACK_DIR}/skills/{name}/SKILL.md"),
            format_skill(&name),
        );
        for file_index in 0..file_count {
            sandbox.write(
                &format!("{PACK_DIR}/skills/{name}/data{file_index}.txt"),
                &text,
            );
        }
    }
    sandbox
}
