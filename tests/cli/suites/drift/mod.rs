//! What Git, dotfile managers and OpenCode do to an output, and how omos notices and recovers.

mod git_safety;
#[cfg(unix)]
mod model;
mod ownership;
mod recovery;

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, USER_CONFIG, USER_DIR, USER_OUTPUT};

const WRITE: &[&str] = &["resolve", "--write"];
const CHECK: &[&str] = &["resolve", "--check"];
const USER_LOCKFILE: &str = "home/.config/opencode/omos.lock";
const STATE_DIRECTORY: &str = "home/.local/state";
const MADE_UP_KEY: &str = "sk-ant-q7Zp2Lx9Vb4Nc8Rt5Yw1Hs6D";
const CONFIG: &str =
    r#"{"preset":"a","presets":{"a":{"oracle":{"model":"a/x"}},"b":{"oracle":{"model":"b/x"}}}}"#;

/// Returns a sandbox with [`CONFIG`] and `files`, after `omos install`.
fn create_installed_sandbox(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_files(&[&[(USER_CONFIG, CONFIG)], files].concat());
    sandbox.run_ok(&["install"]);
    sandbox
}

/// Commits everything in `directory`, and first makes it a repository if necessary.
fn commit_all(sandbox: &Sandbox, directory: &str) {
    if !sandbox.exists(&format!("{directory}/.git")) {
        sandbox.run_git(directory, &["init"]);
    }
    sandbox.run_git(directory, &["add", "--all"]);
    sandbox.run_git(directory, &["commit", "--allow-empty", "--message=commit"]);
}

/// Applies `modify` to the JSON file at `path`, and serializes it again as another tool would.
fn edit_json(sandbox: &Sandbox, path: &str, modify: impl FnOnce(&mut Value)) {
    let mut root = sandbox.read_json(path);
    modify(&mut root);
    sandbox.write(path, format!("{root:#}\n"));
}

fn replace_text(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    let text = sandbox.read(path);
    assert!(text.contains(old), "{path} lacks {old}");
    sandbox.write(path, text.replace(old, new));
}

fn remove_path(sandbox: &Sandbox, path: &str) {
    let path = sandbox.path(path);
    if path.is_dir() {
        fs::remove_dir_all(path).unwrap();
    } else if path.symlink_metadata().is_ok() {
        fs::remove_file(path).unwrap();
    }
}

fn read_agent(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.read_json(USER_OUTPUT)["agent"][name].clone()
}

fn get_user_path(relative_path: &str) -> String {
    format!("{USER_DIR}/{relative_path}")
}

/// Returns the files in the repository `directory` that `git add -A` would stage and that contain
/// [`MADE_UP_KEY`].
fn find_stageable_secrets(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let arguments = ["ls-files", "--cached", "--others", "--exclude-standard"];
    sandbox
        .run_git(directory, &arguments)
        .lines()
        .filter(|name| {
            let path = sandbox.path(directory).join(name);
            !path.is_symlink()
                && fs::read_to_string(path).is_ok_and(|text| text.contains(MADE_UP_KEY))
        })
        .map(str::to_owned)
        .collect()
}

/// Asserts that `resolve --check` fails, and that `doctor --strict` fails with `code`.
#[track_caller]
fn assert_drift(sandbox: &Sandbox, code: &str) {
    sandbox.run(CHECK).assert_status(1);
    sandbox
        .run(&["doctor", "--strict"])
        .assert_status(1)
        .assert_stdout(&[code]);
}

#[track_caller]
fn assert_no_drift(sandbox: &Sandbox) {
    sandbox.run_ok(CHECK);
    sandbox.run_ok(&["doctor", "--strict"]);
}
