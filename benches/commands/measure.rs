//! Measures the wall time, CPU time and peak memory of whole processes.

use std::fs::{self, File};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::support::Sandbox;

const MIN_ROUNDS: usize = 5;
const MAX_ROUNDS: usize = 21;
/// No round beyond [`MIN_ROUNDS`] starts after this time.
const TIME_BUDGET: Duration = Duration::from_secs(3);

/// A process to measure.
pub struct Job {
    /// The program and its arguments.
    pub command_line: Vec<String>,
    /// The content of stdin.
    pub input: String,
    /// Runs after each sample, unmeasured, to restore the files.
    pub reset_command_line: Option<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall_ms: f64,
    pub cpu_ms: f64,
    pub peak_mb: f64,
}

impl Cost {
    /// Formats the three values as adjacent cells of a Markdown table.
    pub fn format_cells(self) -> String {
        format!(
            "{:.1} | {:.1} | {:.1}",
            self.wall_ms, self.cpu_ms, self.peak_mb
        )
    }
}

/// The times of one run.
struct Sample {
    wall_time: Duration,
    cpu_time: Duration,
}

impl Job {
    pub fn new(command_line: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            command_line: command_line.into_iter().map(Into::into).collect(),
            input: String::new(),
            reset_command_line: None,
        }
    }

    /// Returns a command for `command_line` that reads the job's input and discards its output.
    fn build_command(&self, sandbox: &Sandbox, command_line: &[String]) -> Command {
        sandbox.write("input", &self.input);
        let mut command = sandbox.build_command(&command_line[0]);
        command
            .args(&command_line[1..])
            .stdin(File::open(sandbox.path("input")).unwrap())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    fn reset_files(&self, sandbox: &Sandbox) {
        if let Some(command_line) = &self.reset_command_line {
            let status = self.build_command(sandbox, command_line).status().unwrap();
            assert!(status.success(), "{command_line:?} exited with {status}");
        }
    }

    /// Accepts the exit status 1, which only reports findings.
    fn assert_completed(&self, status: ExitStatus) {
        assert!(
            matches!(status.code(), Some(0 | 1)),
            "{:?} exited with {status}",
            self.command_line
        );
    }

    fn take_sample(&self, sandbox: &Sandbox) -> Sample {
        let mut command = self.build_command(sandbox, &self.command_line);
        let start_time = Instant::now();
        let result = command.spawn().unwrap().wait4().unwrap();
        let wall_time = start_time.elapsed();

        self.assert_completed(result.status);
        self.reset_files(sandbox);
        Sample {
            wall_time,
            cpu_time: result.rusage.utime + result.rusage.stime,
        }
    }

    /// Runs the job once, and returns its peak resident memory in MB.
    ///
    /// A child's peak includes its parent's size at the fork, so GNU time, which is small, starts
    /// it.
    pub fn measure_peak_memory(&self, sandbox: &Sandbox) -> f64 {
        let report_path = sandbox.path("peak").display().to_string();
        let time_command = ["time", "--quiet", "--format=%M", "--output", &report_path];
        let mut command_line = time_command.map(str::to_owned).to_vec();
        command_line.extend_from_slice(&self.command_line);
        let status = self
            .build_command(sandbox, &command_line)
            .status()
            .expect("GNU time must be installed");
        self.assert_completed(status);
        self.reset_files(sandbox);

        let peak_kib: f64 = fs::read_to_string(report_path)
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        peak_kib * 1024.0 / 1e6
    }
}

/// Returns the median cost of each of `jobs`. Their runs are interleaved, so that a change in
/// system load affects all of them equally.
pub fn measure_jobs(sandbox: &Sandbox, jobs: &[Job]) -> Vec<Cost> {
    let start_time = Instant::now();
    let mut rounds: Vec<Vec<Sample>> = Vec::new();
    while rounds.len() < MIN_ROUNDS
        || (rounds.len() < MAX_ROUNDS && start_time.elapsed() < TIME_BUDGET)
    {
        rounds.push(jobs.iter().map(|job| job.take_sample(sandbox)).collect());
    }

    let mut costs = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        costs.push(Cost {
            wall_ms: compute_median_ms(rounds.iter().map(|round| round[index].wall_time)),
            cpu_ms: compute_median_ms(rounds.iter().map(|round| round[index].cpu_time)),
            peak_mb: job.measure_peak_memory(sandbox),
        });
    }
    costs
}

fn compute_median_ms(durations: impl Iterator<Item = Duration>) -> f64 {
    let mut durations: Vec<_> = durations.collect();
    durations.sort();
    durations[durations.len() / 2].as_secs_f64() * 1000.0
}
