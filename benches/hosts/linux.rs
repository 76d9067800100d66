//! The host benchmarks, which need Linux namespaces and `/proc`.

use std::process::{self, Command, Stdio};
use std::{env, fs};

use rustix::process::{WaitOptions, wait};
use serde_json::json;

use crate::harness::{Host, MockModel, Step, UNSHARE_FLAGS, find_cached_path};
use crate::support::{PROJECT, Sandbox, USER_CONFIG, USER_SETTINGS, get_process_variable};

const ROUND_COUNT: usize = 9;
const CLOCK_TICKS_PER_SECOND: f64 = 100.0;
/// The index of `cutime` in `/proc/self/stat`. `cstime` follows it.
const CHILD_TIME_FIELD_INDEX: usize = 15;

/// Enables the loopback interface, and replaces the shell with this program.
const INIT_SCRIPT: &str = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$0" "$@""#;

pub fn run_benchmarks() {
    let Some(binary) = get_process_variable("OMOS_BINARY") else {
        println!("Start the benchmarks with benches/run.");
        return;
    };
    if process::id() != 1 {
        restart_isolated();
    } else if env::args().any(|argument| argument == "panes") {
        crate::panes::print_pane_table(&binary);
    } else {
        print_team_table(&binary);
    }
}

/// Runs this program again as PID 1 of new process and network namespaces.
fn restart_isolated() {
    let status = Command::new("unshare")
        .args(UNSHARE_FLAGS)
        .args(["sh", "-c", INIT_SCRIPT])
        .args(env::args_os())
        .status()
        .unwrap();
    assert!(
        status.success(),
        "the isolated benchmark exited with {status}"
    );
}

/// What provides the team.
#[derive(Clone, Copy)]
enum Installation {
    /// OpenCode's own agents.
    Bare,
    /// omos, with every feature that works without a terminal.
    Omos,
}

/// A home directory and a mock model in which a host can be run repeatedly.
struct Fixture {
    host: Host,
    sandbox: Sandbox,
    model: MockModel,
}

impl Fixture {
    /// Creates a home with `installation`, using the omos at `binary`.
    fn new(host: Host, binary: &str, installation: Installation) -> Self {
        let config = json!({
            "agents": {"orchestrator": {"model": ["mock/main", "mock/spare"]}},
            "disabled_mcps": ["context7", "gh_grep"],
        });
        let mut sandbox = host.create_sandbox(&[(USER_CONFIG, &config.to_string())]);
        match installation {
            Installation::Omos => {
                enable_features(&mut sandbox);
                install_omos(&sandbox, binary);
            }
            Installation::Bare => {}
        }

        let model = MockModel::start(&mut sandbox, &[("main", &[]), ("spare", &[])]);
        Self {
            host,
            sandbox,
            model,
        }
    }

    /// Runs one session with one shell call, and returns the CPU seconds of all its processes.
    fn measure_run(&self) -> f64 {
        self.model
            .set_script("main", &[Step::shell("git --version"), Step::text("Done")]);
        let mut command = self.host.build_run_command(&self.sandbox, &["hi"]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());

        let initial_seconds = read_child_cpu_seconds();
        assert!(command.status().unwrap().success());
        read_child_cpu_seconds() - initial_seconds
    }

    fn first_request_bytes(&self) -> usize {
        self.model.list_requests()[0].body.to_string().len()
    }
}

/// Turns on the features that a default install lacks, and gives redaction a secret.
fn enable_features(sandbox: &mut Sandbox) {
    let settings = json!({
        "guard": {"autoAllow": true},
        "profile": "trusted",
        "languageRule": {"models": ["*"]},
        "reportChangedFiles": true,
    });
    sandbox.write(USER_SETTINGS, settings.to_string());
    sandbox.write(&format!("{PROJECT}/.env"), "API_TOKEN=made-up-4f9a77c1\n");
    sandbox.set_var("OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS", "true");
    let program = find_cached_path("node_modules/@ast-grep/cli-linux-x64-gnu/ast-grep");
    sandbox.create_symlink("bin/ast-grep", program);
}

pub fn install_omos(sandbox: &Sandbox, binary: &str) {
    let mut command = sandbox.build_command(binary);
    let output = command.args(["install", "--yes"]).output().unwrap();
    assert!(output.status.success(), "`omos install` failed: {output:?}");
}

/// Waits for every other process in the namespace, and returns their total CPU seconds. As PID 1,
/// this process also inherits the orphans.
fn read_child_cpu_seconds() -> f64 {
    while wait(WaitOptions::empty()).is_ok() {}
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.split(' ').skip(CHILD_TIME_FIELD_INDEX).take(2);
    let ticks: f64 = fields.map(|field| field.parse::<f64>().unwrap()).sum();
    ticks / CLOCK_TICKS_PER_SECOND
}

/// Prints the request size and CPU time of each host alone and with omos.
fn print_team_table(binary: &str) {
    println!(
        "\n| Host | Team from | First request, bytes | CPU s | Times the bare host | Quartiles |"
    );
    println!("|---|---|--:|--:|--:|--:|");
    for host in [Host::V1, Host::V2] {
        let fixtures = [Installation::Bare, Installation::Omos]
            .map(|installation| Fixture::new(host, binary, installation));
        // The first round only warms the caches.
        let rounds: Vec<_> = (0..=ROUND_COUNT)
            .map(|_| fixtures.each_ref().map(Fixture::measure_run))
            .collect();
        let rounds = &rounds[1..];

        for (index, label) in ["nothing", "omos"].into_iter().enumerate() {
            let bytes = fixtures[index].first_request_bytes();
            let [_, seconds, _] = compute_quartiles(rounds.iter().map(|round| round[index]));
            let [low, ratio, high] =
                compute_quartiles(rounds.iter().map(|round| round[index] / round[0]));
            println!(
                "| {} | {label} | {bytes} | {seconds:.2} | {ratio:.2} | {low:.2} to {high:.2} |",
                host.name()
            );
        }
    }
}

/// Returns the first quartile, the median and the third quartile of `samples`.
fn compute_quartiles(samples: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| samples[(samples.len() - 1) * quarter / 4])
}
