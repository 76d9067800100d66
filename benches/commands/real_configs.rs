//! Measures real users' configurations. Each directory in `$OMOS_CONFIGS` is copied into a sandbox
//! as `~/.config/opencode`. `$OPENCODE_MODELS_PATH`, if set, is its catalog.

use std::fs;
use std::path::Path;
use std::process::Command;

use indexmap::IndexMap;
use serde_json::Value;

use crate::jobs::{build_omos_command_line, get_required_variable, run_command_line, run_omos};
use crate::measure::{Job, measure_jobs};
use crate::peers::build_doctor_jobs;
use crate::support::{PROJECT, Sandbox, USER_DIR, get_process_variable};

const PERCENTILES: [usize; 5] = [0, 10, 50, 90, 100];

/// Prints the distribution of each metric over all configurations.
pub fn print_percentile_table() {
    let mut samples_by_metric: IndexMap<_, Vec<f64>> = IndexMap::new();
    for entry in fs::read_dir(get_required_variable("OMOS_CONFIGS")).unwrap() {
        let path = entry.unwrap().path();
        if !path.is_dir() {
            continue;
        }
        for (metric, value) in measure_config(&copy_into_sandbox(&path)) {
            samples_by_metric.entry(metric).or_default().push(value);
        }
    }

    println!("\n| Metric | Configurations | Minimum | 10% | Median | 90% | Maximum |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (metric, mut samples) in samples_by_metric {
        samples.sort_by(f64::total_cmp);
        let last_index = samples.len() - 1;
        let cells =
            PERCENTILES.map(|percent| format!("{:.1}", samples[last_index * percent / 100]));
        println!("| {metric} | {} | {} |", samples.len(), cells.join(" | "));
    }
}

fn copy_into_sandbox(config_directory: &Path) -> Sandbox {
    let mut sandbox = Sandbox::new();
    if let Some(catalog_path) = get_process_variable("OPENCODE_MODELS_PATH") {
        sandbox.set_var("OPENCODE_MODELS_PATH", &catalog_path);
    }
    sandbox.run_git(PROJECT, &["init"]);
    fs::create_dir_all(sandbox.path(USER_DIR)).unwrap();

    let status = Command::new("cp")
        .args(["-r", "--no-preserve=mode"])
        .arg(config_directory.join("."))
        .arg(sandbox.path(USER_DIR))
        .status()
        .unwrap();
    assert!(
        status.success(),
        "cannot copy {}",
        config_directory.display()
    );
    sandbox
}

/// Returns the name and value of each metric that applies to the configuration in `sandbox`.
fn measure_config(sandbox: &Sandbox) -> Vec<(&'static str, f64)> {
    let costs = measure_jobs(sandbox, &build_doctor_jobs(sandbox));
    let [omos_ms, plugin_ms, agnix_ms] = [0, 1, 2].map(|index| costs[index].wall_ms);
    let mut metrics = vec![
        ("`omos doctor`, wall ms", omos_ms),
        ("the plugin's `doctor`, wall ms", plugin_ms),
        ("agnix, wall ms", agnix_ms),
        ("the plugin's `doctor`, times omos", plugin_ms / omos_ms),
        ("agnix, times omos", agnix_ms / omos_ms),
    ];

    if let Some(job) = prepare_preset_switch(sandbox) {
        let cpu_ms = measure_jobs(sandbox, &[job])[0].cpu_ms;
        metrics.push(("`preset apply` in native mode, CPU ms", cpu_ms));
    }
    metrics
}

/// Converts the configuration to native mode, and returns a job that switches from its first preset
/// to its second. Returns `None` if it has fewer presets, or if a step fails.
fn prepare_preset_switch(sandbox: &Sandbox) -> Option<Job> {
    run_omos(sandbox, "install --yes --replace-plugin")?;
    let presets: Value = serde_json::from_slice(&run_omos(sandbox, "preset list --json")?).unwrap();
    let apply_first = build_apply_command_line(&presets[0])?;
    let apply_second = build_apply_command_line(&presets[1])?;

    run_command_line(sandbox, &apply_second)?;
    run_command_line(sandbox, &apply_first)?;
    Some(Job {
        reset_command_line: Some(apply_first),
        ..Job::new(apply_second)
    })
}

/// Returns `omos preset apply NAME` for `preset`, an item of `omos preset list --json`.
fn build_apply_command_line(preset: &Value) -> Option<Vec<String>> {
    let mut command_line = build_omos_command_line("preset apply");
    command_line.push(preset["name"].as_str()?.to_owned());
    Some(command_line)
}
