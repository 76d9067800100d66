//! The OpenCode builds that tests run on, and how each is started.

use std::path::PathBuf;
use std::process::Command;

use super::isolation::assert_loopback_only;
use super::process::{Process, ProcessOutcome};
use crate::support::{Sandbox, get_process_variable};

const HOST_VARIABLES: [(&str, &str); 4] = [
    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    // Otherwise v1 waits a minute for a package install whenever a plugin exists.
    ("npm_config_offline", "true"),
    // A host that runs for seconds spends a quarter of its CPU time in the optimizing compiler.
    ("BUN_JSC_useDFGJIT", "0"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    /// The newest 1.x release.
    V1,
    /// An early 2.x release.
    V2,
    /// The newest 2.x release, with direct tools.
    LateV2,
    /// The newest 2.x release in full Code Mode, where scripts call the file and shell tools.
    CodeMode,
}

impl Host {
    /// Returns `v1_value` on v1, and `v2_value` on every other host.
    pub fn select<T>(self, v1_value: T, v2_value: T) -> T {
        if self == Self::V1 { v1_value } else { v2_value }
    }

    pub fn is_late_v2(self) -> bool {
        matches!(self, Self::LateV2 | Self::CodeMode)
    }

    /// The value of omos's `--host`.
    pub fn name(self) -> &'static str {
        self.select("v1", "v2")
    }

    /// Returns this host's name for the permission action that v1 calls `v1_action`.
    pub fn translate_action(self, v1_action: &str) -> &str {
        match v1_action {
            "bash" => self.select("bash", "shell"),
            "task" => self.select("task", "subagent"),
            _ => v1_action,
        }
    }

    /// Creates a sandbox that contains `files`, with this host on its `PATH` as `opencode`.
    pub fn create_sandbox(self, files: &[(&str, &str)]) -> Sandbox {
        let mut sandbox = Sandbox::with_files(files);
        sandbox.create_symlink("bin/opencode", self.find_binary());

        let search_path = format!("$ROOT/bin:{}", sandbox.variables["PATH"]);
        sandbox.set_var("PATH", &search_path);
        for (name, value) in HOST_VARIABLES {
            sandbox.set_var(name, value);
        }
        if self == Self::CodeMode {
            sandbox.set_var("OPENCODE_FLAGS", "full_codemode");
        }
        sandbox
    }

    /// Returns the command `opencode ARGS`, to run in `sandbox`.
    pub fn build_command(self, sandbox: &Sandbox, args: &[&str]) -> Command {
        let mut command = sandbox.build_command(self.find_binary());
        command
            .args(args)
            .envs(HOST_VARIABLES)
            .env("PWD", &sandbox.cwd);
        command
    }

    /// Returns the command `opencode run ARGS`, which requests no title from the model and uses no
    /// background service.
    pub fn build_run_command(self, sandbox: &Sandbox, args: &[&str]) -> Command {
        let mut command = self.build_command(sandbox, &["run"]);
        command.args(args).args(["--title", "test"]);
        command.args(self.select(None, Some("--standalone")));
        command
    }

    /// Runs [`Self::build_run_command`] to completion. It declines every permission prompt unless
    /// `args` has `--auto`.
    #[track_caller]
    pub fn run(self, sandbox: &Sandbox, args: &[&str]) -> ProcessOutcome {
        Process::start(self.build_run_command(sandbox, args)).wait()
    }

    /// Runs `opencode ARGS` to completion.
    #[track_caller]
    pub fn run_subcommand(self, sandbox: &Sandbox, args: &[&str]) -> ProcessOutcome {
        Process::start(self.build_command(sandbox, args)).wait()
    }

    /// Returns the path of the host's executable. Panics if this process can reach a network.
    pub fn find_binary(self) -> PathBuf {
        assert_loopback_only();
        find_cached_path(match self {
            Self::V1 => "node_modules/opencode-linux-x64/bin/opencode",
            Self::V2 => "node_modules/@opencode/cli-linux-x64/bin/opencode",
            Self::LateV2 | Self::CodeMode => "node_modules/opencode-late-v2/bin/opencode",
        })
    }
}

/// Returns the directory of the oh-my-opencode-slim plugin, for OpenCode's `plugin` list.
pub fn find_slim_plugin() -> PathBuf {
    find_cached_path("node_modules/oh-my-opencode-slim")
}

/// Returns the absolute form of `relative_path`, which `.ci/install` put in its cache directory.
pub fn find_cached_path(relative_path: &str) -> PathBuf {
    let path = get_cache_directory().join(relative_path);
    assert!(
        path.exists(),
        "{} is missing: run .ci/install",
        path.display()
    );
    path
}

/// Returns the directory that `.ci/install` uses.
fn get_cache_directory() -> PathBuf {
    if let Some(directory) = get_process_variable("OMOS_CI_CACHE") {
        return directory.into();
    }
    match get_process_variable("XDG_CACHE_HOME") {
        Some(cache_home) => PathBuf::from(cache_home).join("omos-ci"),
        None => PathBuf::from(get_process_variable("HOME").unwrap()).join(".cache/omos-ci"),
    }
}
