//! A temporary directory with its own home, in which the omos binary runs with a cleared
//! environment.

// Each test binary uses only some of these helpers.
#![allow(dead_code)]

pub mod database;
pub mod generate;
pub mod packs;
pub mod registry;
pub mod rules;

use std::collections::BTreeMap;
use std::ffi::OsStr;
#[cfg(unix)]
use std::path::Path;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt, fs};

use proptest::test_runner::{Config as ProptestConfig, RngSeed};
use serde_json::Value;
use tempfile::TempDir;

// These paths are relative to the sandbox's root.
pub const USER_DIR: &str = "home/.config/opencode";
pub const USER_CONFIG: &str = "home/.config/opencode/oh-my-opencode-slim.jsonc";
pub const USER_SETTINGS: &str = "home/.config/opencode/omos.jsonc";
pub const USER_OUTPUT: &str = "home/.config/opencode/opencode.json";
pub const USER_HOST_CONFIG: &str = "home/.config/opencode/opencode.jsonc";
pub const PROJECT: &str = "home/code/repo";
pub const PROJECT_CONFIG: &str = "home/code/repo/.opencode/oh-my-opencode-slim.jsonc";
pub const PROJECT_SETTINGS: &str = "home/code/repo/.opencode/omos.jsonc";
pub const PROJECT_OUTPUT: &str = "home/code/repo/opencode.json";

/// Two presets that differ in models, fields and agents.
pub const TWO_PRESETS: &str = r#"{
  // The one in use.
  "preset": "best",
  "presets": {
    "best": {
      "orchestrator": { "model": ["acme/large", "other/large"], "variant": "high" },
      "oracle": { "model": "acme/deep", "variant": "high", "temperature": 0.2 },
      "critic": { "model": "acme/large", "permission": { "edit": "deny" } }
    },
    "cheap": {
      "orchestrator": { "model": "acme/small" },
      "oracle": { "model": "acme/medium" },
    },
  },
}
"#;

const PROPTEST_SEED: u64 = 0x6f6d6f73;

/// An isolated file tree and environment, which is deleted on drop. Methods take paths relative to
/// `root`.
pub struct Sandbox {
    _temp_dir: TempDir,
    pub root: PathBuf,
    pub cwd: PathBuf,
    /// The complete environment of each process that the sandbox starts.
    pub variables: BTreeMap<String, String>,
}

impl Sandbox {
    /// Creates an empty home, with the working directory at [`PROJECT`].
    pub fn new() -> Self {
        let temp_dir = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(temp_dir.path()).unwrap();
        let home = root.join("home").display().to_string();
        let variables = BTreeMap::from([
            ("HOME".to_owned(), home.clone()),
            ("USERPROFILE".to_owned(), home),
            ("PATH".to_owned(), build_search_path()),
            ("NO_COLOR".to_owned(), "1".to_owned()),
            (
                "OMOS_MARKETPLACE".to_owned(),
                root.join(registry::REGISTRY_DIR).display().to_string(),
            ),
        ]);

        let mut sandbox = Self {
            _temp_dir: temp_dir,
            cwd: root.clone(),
            root,
            variables,
        };
        sandbox.set_cwd(PROJECT);
        sandbox
    }

    /// Creates a sandbox that contains `files`, each a path and its content.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        for (path, content) in files {
            sandbox.write(path, content);
        }
        sandbox
    }

    /// Creates `directory` and makes it the working directory.
    pub fn set_cwd(&mut self, directory: &str) -> &mut Self {
        self.cwd = self.path(directory);
        fs::create_dir_all(&self.cwd).unwrap();
        self
    }

    /// Sets an environment variable. `$ROOT` in `value` is replaced by the sandbox's root.
    pub fn set_var(&mut self, name: &str, value: &str) -> &mut Self {
        let value = value.replace("$ROOT", &self.root.display().to_string());
        self.variables.insert(name.to_owned(), value);
        self
    }

    /// The absolute form of `relative_path`.
    pub fn path(&self, relative_path: &str) -> PathBuf {
        self.root.join(relative_path)
    }

    /// Writes the file at `path`, creating its parent directories.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.create_parent_directories(path), content).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn create_symlink(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.create_parent_directories(path)).unwrap();
        self
    }

    /// Creates the ancestors of `path`, and returns its absolute form.
    fn create_parent_directories(&self, path: &str) -> PathBuf {
        let absolute_path = self.path(path);
        fs::create_dir_all(absolute_path.parent().unwrap()).unwrap();
        absolute_path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Parses the file at `path` as plain JSON.
    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Whether anything exists at `path`, even a dangling symlink.
    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Returns the content of every file and the target of every symlink, by relative path, except
    /// for omos's state directory.
    pub fn snapshot_files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut contents = BTreeMap::new();
        let mut pending_directories = vec![self.root.clone()];
        while let Some(directory) = pending_directories.pop() {
            for entry in fs::read_dir(directory).unwrap() {
                let path = entry.unwrap().path();
                let relative_path = path.strip_prefix(&self.root).unwrap().display().to_string();
                if let Ok(target) = fs::read_link(&path) {
                    contents.insert(
                        relative_path,
                        format!("-> {}", target.display()).into_bytes(),
                    );
                } else if path.is_file() {
                    contents.insert(relative_path, fs::read(&path).unwrap());
                } else if path.is_dir() && !path.ends_with(".local/state") {
                    pending_directories.push(path);
                }
            }
        }
        contents
    }

    /// Returns a command for `program` with the sandbox's working directory and environment.
    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.cwd)
            .env_clear()
            .envs(&self.variables);
        command
    }

    /// Returns a command that runs omos with `args` in the sandbox.
    pub fn build_omos_command(&self, args: &[&str]) -> Command {
        let mut command = self.build_command(env!("CARGO_BIN_EXE_omos"));
        command.args(args);
        command
    }

    /// Runs omos with `args` and an empty stdin.
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Outcome {
        let output = assert_cmd::Command::from_std(self.build_omos_command(args))
            .write_stdin(input)
            .output()
            .unwrap();
        Outcome {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            root: self.root.display().to_string(),
        }
    }

    /// Runs omos with `args`, and asserts that it exits with status 0.
    #[track_caller]
    pub fn run_ok(&self, args: &[&str]) -> Outcome {
        let outcome = self.run(args);
        assert_eq!(outcome.status, 0, "omos {args:?}\n{outcome}");
        outcome
    }

    /// Runs Git in `directory` with a fixed identity, asserts that it succeeds, and returns stdout.
    #[track_caller]
    pub fn run_git(&self, directory: &str, args: &[&str]) -> String {
        let output = self
            .build_command("git")
            .current_dir(self.path(directory))
            .args(["-c", "user.name=test"])
            .args(["-c", "user.email=test@example.com"])
            .args(["-c", "init.defaultBranch=main"])
            .args(args)
            .output()
            .unwrap();

        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "git {args:?}: {stderr}");
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Returns the test process's own variable `name`, unless it is unset or empty.
#[allow(clippy::disallowed_methods)]
pub fn get_process_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns this process's `PATH` without the directories that contain an `opencode` or `omos`.
fn build_search_path() -> String {
    let search_path = get_process_variable("PATH").unwrap_or_default();
    let directories = env::split_paths(&search_path).filter(|directory| {
        !directory.join("opencode").exists() && !directory.join("omos").exists()
    });
    env::join_paths(directories)
        .unwrap()
        .to_string_lossy()
        .into_owned()
}

/// The result of one run of omos. Snapshots store its `Display` form, in which the sandbox's root
/// is `$ROOT`.
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// The sandbox's root.
    pub root: String,
}

impl Outcome {
    /// Parses stdout as JSON.
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    #[track_caller]
    pub fn assert_status(&self, expected: i32) -> &Self {
        assert_eq!(self.status, expected, "{self}");
        self
    }

    /// Asserts that stdout contains each of `fragments`, in which `$ROOT` is the sandbox's root.
    #[track_caller]
    pub fn assert_stdout(&self, fragments: &[&str]) -> &Self {
        self.assert_stream("stdout", &self.stdout, fragments)
    }

    /// Asserts that stderr contains each of `fragments`, in which `$ROOT` is the sandbox's root.
    #[track_caller]
    pub fn assert_stderr(&self, fragments: &[&str]) -> &Self {
        self.assert_stream("stderr", &self.stderr, fragments)
    }

    #[track_caller]
    fn assert_stream(&self, name: &str, content: &str, fragments: &[&str]) -> &Self {
        let content = content.replace(&self.root, "$ROOT");
        for fragment in fragments {
            assert!(
                content.contains(fragment),
                "{name} lacks {fragment:?}:\n{self}"
            );
        }
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.stdout.replace(&self.root, "$ROOT"))?;
        if !self.stderr.is_empty() {
            let stderr = self.stderr.replace(&self.root, "$ROOT");
            write!(formatter, "--- stderr\n{stderr}")?;
        }
        write!(formatter, "--- exit {}", self.status)
    }
}

/// Returns the JSON object `base` with the top-level fields of `overrides` set.
pub fn merge_objects(mut base: Value, overrides: Value) -> Value {
    let Value::Object(fields) = overrides else {
        panic!("`overrides` is not an object: {overrides}");
    };
    base.as_object_mut().unwrap().extend(fields);
    base
}

/// Returns a proptest config that runs `cases` cases from a fixed seed, so that a failure repeats.
pub fn build_proptest_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(PROPTEST_SEED),
        failure_persistence: None,
        ..Default::default()
    }
}
