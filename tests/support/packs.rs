//! Small packs for the install suites.

use url::Url;

use super::{Outcome, Sandbox, USER_DIR};

/// The directory of the test pack, whose name is `kit`.
pub const PACK_DIR: &str = "home/packs/kit";
/// A valid Markdown agent.
pub const AGENT: &str = "---\ndescription: Helps\nmode: subagent\n---\nHelp.\n";
/// A valid Markdown command.
pub const COMMAND: &str = "---\ndescription: Greets\n---\nSay hello.\n";

/// Returns a valid `SKILL.md` for the skill `name`.
pub fn format_skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Knows how\n---\nDo it well.\n")
}

/// Returns the sandbox path of `relative_path` in the user's config directory.
pub fn join_user_dir(relative_path: &str) -> String {
    format!("{USER_DIR}/{relative_path}")
}

impl Sandbox {
    /// Writes `files`, which are pairs of a relative path and a text, into the test pack.
    pub fn write_pack(&self, files: &[(&str, &str)]) -> &Self {
        for (relative_path, text) in files {
            self.write(&format!("{PACK_DIR}/{relative_path}"), text);
        }
        self
    }

    /// Runs `omos install` with `flags` on the directory of the test pack.
    pub fn install_pack(&self, flags: &[&str]) -> Outcome {
        self.run(&[&["install", "~/packs/kit"], flags].concat())
    }

    /// Commits all files in `directory`, which becomes a Git repository if it is not one yet.
    /// Returns its `file://` URL.
    pub fn commit_directory(&self, directory: &str) -> String {
        self.run_git(directory, &["init", "-q"]);
        self.run_git(directory, &["add", "-A"]);
        self.run_git(directory, &["commit", "-qm", "change"]);
        Url::from_file_path(self.path(directory)).unwrap().into()
    }

    /// Returns the relative paths of the files in the user's config directory, except `omos.lock`.
    pub fn list_installed_files(&self) -> Vec<String> {
        self.snapshot_files()
            .into_keys()
            .filter_map(|path| Some(path.strip_prefix(&join_user_dir(""))?.to_owned()))
            .filter(|path| path != "omos.lock")
            .collect()
    }

    /// Returns `allow`, `ask` or `deny`: the first word of `omos can` with `arguments`.
    pub fn query_permission_effect(&self, arguments: &[&str]) -> String {
        let outcome = self.run(&[&["can"], arguments].concat());
        let effect = outcome.stdout.split_whitespace().next();
        effect.unwrap_or_else(|| panic!("{outcome}")).to_owned()
    }
}
