//! Measures every subcommand as a whole process. `benches/run` builds the binary, installs the
//! peer tools and starts this program.

mod data;
mod fixture;
mod jobs;
mod measure;
mod memory;
mod packs;
mod peers;
mod real_configs;
mod redaction;
#[path = "../../tests/support/mod.rs"]
mod support;
mod usage;

use std::{env, fs, slice};

use data::write_data;
use fixture::{Dimension, TYPICAL_SIZE, create_installed_sandbox};
use itertools::Itertools;
use jobs::{COMMANDS, build_command_job, build_hook_job, build_serve_job, get_omos_binary};
use measure::{Cost, measure_jobs};
use strum::IntoEnumIterator;

const BACKGROUND_JOB_COUNT: usize = 5;
/// The commands whose cost is also measured on larger configurations.
const SCALED_COMMANDS: &[&str] = &[
    "resolve",
    "doctor",
    "explain",
    "can fixer bash ls",
    "preset apply preset1",
];

fn main() {
    match env::args().nth(1).as_deref() {
        Some("commands") => print_command_table(),
        Some("scaling") => print_scaling_table(),
        Some("memory") => memory::print_memory_table(),
        Some("packs") => packs::print_pack_table(),
        Some("peers") => peers::print_peer_table(),
        Some("configs") => real_configs::print_percentile_table(),
        Some("usage") => usage::print_usage_table(),
        Some("redaction") => redaction::print_redaction_table(),
        _ => println!("Start the benchmarks with benches/run."),
    }
}

/// Prints the cost of each command at the typical size, and with ten times as much of everything
/// but layers and rules, which every agent multiplies.
fn print_command_table() {
    println!("\n| Command | Wall ms | Peak MB | Ten times as large: wall ms | Peak MB |");
    println!("|---|--:|--:|--:|--:|");
    let [typical_costs, large_costs] = [1, 10].map(measure_commands);
    for ((label, typical), (_, large)) in typical_costs.iter().zip(&large_costs) {
        println!(
            "| `{label}` | {:.1} | {:.1} | {:.1} | {:.1} |",
            typical.wall_ms, typical.peak_mb, large.wall_ms, large.peak_mb
        );
    }

    let binary_bytes = fs::metadata(get_omos_binary()).unwrap().len();
    println!("\nThe binary is {:.1} MB.", binary_bytes as f64 / 1e6);
}

/// Returns the arguments and the cost of each command, at `factor` times the typical size.
fn measure_commands(factor: usize) -> Vec<(String, Cost)> {
    let size = [Dimension::Presets, Dimension::Agents, Dimension::Skills]
        .into_iter()
        .fold(TYPICAL_SIZE, |size, dimension| {
            size.scale(dimension, factor)
        });
    let mut sandbox = create_installed_sandbox(size);
    write_data(&mut sandbox, factor);

    let mut jobs: Vec<_> = COMMANDS
        .iter()
        .map(|(arguments, _)| build_command_job(arguments))
        .collect();
    jobs.push(build_hook_job(&sandbox));
    jobs.push(build_serve_job(&sandbox, BACKGROUND_JOB_COUNT));

    let mut costs = Vec::new();
    for job in &jobs {
        let cost = measure_jobs(&sandbox, slice::from_ref(job))[0];
        costs.push((job.command_line[1..].join(" "), cost));
    }
    costs
}

/// Prints how the cost of [`SCALED_COMMANDS`] grows with each dimension of the configuration.
fn print_scaling_table() {
    println!("\nCPU ms at 1, 10 and 100 times the size, and peak MB at 100 times.\n");
    println!("| More | `{}` |", SCALED_COMMANDS.join("` | `"));
    println!("|---|{}", "--:|".repeat(SCALED_COMMANDS.len()));

    let jobs: Vec<_> = SCALED_COMMANDS
        .iter()
        .copied()
        .map(build_command_job)
        .collect();
    let base_costs = measure_jobs(&create_installed_sandbox(TYPICAL_SIZE), &jobs);
    for dimension in Dimension::iter() {
        let [costs_10x, costs_100x] = [10, 100].map(|factor| {
            let size = TYPICAL_SIZE.scale(dimension, factor);
            measure_jobs(&create_installed_sandbox(size), &jobs)
        });
        let mut cells = (0..jobs.len()).map(|index| {
            format!(
                "{:.1}, {:.1}, {:.0} ({:.0})",
                base_costs[index].cpu_ms,
                costs_10x[index].cpu_ms,
                costs_100x[index].cpu_ms,
                costs_100x[index].peak_mb
            )
        });
        println!("| {dimension} | {} |", cells.join(" | "));
    }
}
