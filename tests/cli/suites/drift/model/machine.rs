//! One simulated machine, and the model of what its config and OpenCode's files say.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::suites::drift::{MADE_UP_KEY, WRITE, commit_all};
use crate::support::{
    PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, Sandbox, USER_CONFIG, USER_DIR, USER_OUTPUT,
};

/// Every value that the user writes in an output starts with this.
pub(super) const USER_TOKEN_PREFIX: &str = "user/token-";
/// The fields under `agent` that the steps change.
pub(super) const OBSERVED_FIELDS: [&str; 3] =
    ["/oracle/model", "/fixer/permission/bash", "/oracle/prompt"];
const INNER_OUTPUT: &str = "home/code/repo/.opencode/opencode.json";

/// What the shared repository contains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// The user's config directory.
    Dotfiles,
    /// A project with a committed output.
    SharedProject,
    /// A project whose output is personal.
    PersonalProject,
}

pub(super) struct Machine {
    pub(super) sandbox: Sandbox,
    pub(super) repository: &'static str,
    pub(super) config_path: &'static str,
    pub(super) output_path: &'static str,
    /// The flag that selects the repository's config.
    pub(super) scope_flag: &'static str,
}

impl Machine {
    /// Creates a machine whose repository is a clone of that of `origin`, or else a new one.
    pub(super) fn new(layout: Layout, origin: Option<&Self>) -> Self {
        let (repository, config_path, output_path, scope_flag) = match layout {
            Layout::Dotfiles => (USER_DIR, USER_CONFIG, USER_OUTPUT, "--user"),
            _ => (PROJECT, PROJECT_CONFIG, PROJECT_OUTPUT, "--project"),
        };
        let sandbox = Sandbox::new();
        if layout != Layout::Dotfiles {
            // Preset `b` takes a secret from outside the repository.
            let preset = json!({"oracle": {"options": {"apiKey": MADE_UP_KEY}}});
            sandbox.write(USER_CONFIG, json!({"presets": {"b": preset}}).to_string());
            sandbox.run_ok(&["resolve", "--write", "--user"]);
        }

        if let Some(origin) = origin {
            let url = origin.sandbox.path(repository);
            sandbox.run_git("", &["clone", url.to_str().unwrap(), repository]);
        } else {
            sandbox.write(config_path, format!("{:#}\n", build_initial_config()));
            sandbox.write(&format!("{repository}/.gitignore"), "*_append.md\n");
            let prompt_path = get_prompt_path(config_path, "oracle.md");
            sandbox.write(&prompt_path, "Write {env:HOME} in configs.");
            sandbox.run_git(repository, &["init"]);
            sandbox.run_ok(match layout {
                Layout::SharedProject => &["resolve", "--write", "--shared"],
                _ => WRITE,
            });
            commit_all(&sandbox, repository);
        }
        Self {
            sandbox,
            repository,
            config_path,
            output_path,
            scope_flag,
        }
    }

    /// Runs Git in the repository, and returns whether it succeeds.
    pub(super) fn try_git(&self, arguments: &[&str]) -> bool {
        let mut command = self.sandbox.build_command("git");
        command
            .current_dir(self.sandbox.path(self.repository))
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(arguments);
        command.output().unwrap().status.success()
    }

    /// Returns `None` if the file at `path` is missing or is not valid JSON.
    pub(super) fn try_read_json(&self, path: &str) -> Option<Value> {
        serde_json::from_str(&fs::read_to_string(self.sandbox.path(path)).ok()?).ok()
    }

    /// Returns the value that the config gives each of [`OBSERVED_FIELDS`].
    pub(super) fn read_expected_values(&self) -> [Value; 3] {
        let config = self.sandbox.read_json(self.config_path);
        let preset = &config["presets"][config["preset"].as_str().unwrap()];
        [
            preset["oracle"]["model"].clone(),
            config["agents"]["fixer"]["permission"]["bash"].clone(),
            self.sandbox
                .read(&get_prompt_path(self.config_path, "oracle.md"))
                .into(),
        ]
    }

    /// Returns the value that OpenCode reads for the agent field at `pointer`.
    pub(super) fn read_effective_value(&self, pointer: &str) -> Value {
        let find_value = |path| {
            let text = fs::read_to_string(self.sandbox.path(path)).ok()?;
            // OpenCode substitutes variables before it parses the file.
            let root: Value = serde_json::from_str(&text.replace("{env:HOME}", "/home")).unwrap();
            root["agent"].pointer(pointer).cloned()
        };
        // An overlay omits a rule that equals OpenCode's default.
        let default_value = if pointer.contains("/permission/") {
            "allow".into()
        } else {
            Value::Null
        };
        let outputs = [INNER_OUTPUT, PROJECT_OUTPUT, USER_OUTPUT];
        outputs
            .into_iter()
            .find_map(find_value)
            .unwrap_or(default_value)
    }

    /// Returns the values that the user wrote and that are still in an output.
    pub(super) fn collect_user_tokens(&self) -> BTreeSet<String> {
        let text = [INNER_OUTPUT, PROJECT_OUTPUT, USER_OUTPUT]
            .map(|path| fs::read_to_string(self.sandbox.path(path)).unwrap_or_default())
            .concat();
        text.split('"')
            .filter(|string| string.starts_with(USER_TOKEN_PREFIX))
            .map(str::to_owned)
            .collect()
    }
}

/// Returns the path of the prompt file `file_name` that belongs to the config at `config_path`.
pub(super) fn get_prompt_path(config_path: &str, file_name: &str) -> String {
    let (directory, _) = config_path.rsplit_once('/').unwrap();
    format!("{directory}/oh-my-opencode-slim/{file_name}")
}

fn build_initial_config() -> Value {
    json!({
        "preset": "a",
        "presets": {"a": {"oracle": {"model": "a/x"}}, "b": {"oracle": {"model": "b/x"}}},
        "agents": {"fixer": {"permission": {"bash": "ask"}}},
    })
}
