//! Classifies shell lines, URLs and file paths before an agent acts on them.
//!
//! Every function here is pure: it runs no command, opens no file and resolves no host name.
//!
//! [`classify_command`] is the entry point for a shell line. `shell` parses the line, `classify`
//! walks the syntax tree and expands its words, and `programs` reports the effects of each command
//! to a `call::Call`, which rates them by the tables in `paths`.

mod arg;
mod assessment;
mod call;
mod classify;
mod file_access;
mod flags;
mod paths;
mod programs;
mod quote;
mod shell;
mod urls;
mod word_list;

use std::path::PathBuf;

use serde::Serialize;

use crate::permission;
use assessment::Assessment;
use classify::LineAssessment;
use shell::Parser;

pub use file_access::{
    check_read_access, check_search_access, check_write_access, find_path_rule, is_dotenv_file,
    is_template_file,
};
pub use paths::{PathRule, is_key_file, list_home_credential_paths};
pub use urls::{check_resolved_address, check_url_access, is_allowed_url};

const DISABLED_REASON: &str = "the guard is turned off";

/// The `guard` settings of `omos.jsonc`. Patterns use `*` and `?`, as permission rules do.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub enabled: bool,
    /// Whether a `safe` call is approved where OpenCode would ask the user.
    pub auto_allow: bool,
    pub allow_commands: Vec<String>,
    pub deny_commands: Vec<String>,
    pub allow_urls: Vec<String>,
    pub ask_urls: Vec<String>,
    pub deny_urls: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            enabled: true,
            auto_allow: false,
            allow_commands: Vec::new(),
            deny_commands: Vec::new(),
            allow_urls: Vec::new(),
            ask_urls: Vec::new(),
            deny_urls: Vec::new(),
        }
    }
}

/// The environment in which a tool call would run. All paths are absolute.
#[derive(Clone, Debug)]
pub struct ExecContext {
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// Files that no call may change: the guard's settings and the bridge. Any file named
    /// `omos.jsonc` is protected without being listed.
    pub protected_paths: Vec<PathBuf>,
    /// Config files that set the agents' permissions and cannot be recognized by name, such as a
    /// symlink's target.
    pub config_targets: Vec<PathBuf>,
    /// The patterns of `guard.paths.allow`: files that may be read whatever their names.
    pub allow_paths: Vec<String>,
    /// The patterns of `guard.paths.deny`: files that may be neither read nor changed.
    pub deny_paths: Vec<String>,
}

impl ExecContext {
    /// Creates a context with no protected files beyond those that are recognized by name.
    pub fn new(home: impl Into<PathBuf>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            home: home.into(),
            cwd: cwd.into(),
            protected_paths: Vec::new(),
            config_targets: Vec::new(),
            allow_paths: Vec::new(),
            deny_paths: Vec::new(),
        }
    }
}

/// The class of a shell line, ordered from the least to the most strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Provably read-only, or matched by an allow pattern.
    Safe,
    /// Neither provably read-only nor known to be harmful.
    Unsure,
    /// Causes irreversible damage, reads credentials, changes the guard, or matches a deny pattern.
    Deny,
}

impl Verdict {
    /// Returns the name that text and JSON output use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Unsure => "unsure",
            Self::Deny => "deny",
        }
    }
}

/// The result of classifying a shell line.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Classification {
    pub verdict: Verdict,
    /// One line, with secrets masked.
    pub reason: String,
    /// Whether a redirection anywhere in the line writes to a file.
    pub writes_by_redirect: bool,
    /// Whether the line is known to change a file such as `.env`.
    #[serde(skip)]
    pub changes_env_file: bool,
    /// Whether the line is known to change a file that sets the agents' permissions.
    #[serde(skip)]
    pub changes_agent_config: bool,
    /// Whether the line overwrites or deletes a branch of a remote repository.
    #[serde(skip)]
    pub rewrites_remote: bool,
    /// Whether the line is too long or too complex for its commands to be known.
    #[serde(skip)]
    pub exceeds_limits: bool,
    /// The files whose content the line shows. Their globs and symlinks were not resolved.
    #[serde(skip)]
    pub read_paths: Vec<PathBuf>,
}

impl Classification {
    /// Why the user must confirm the line, even where the permission rules allow it.
    pub fn prompt_reason(&self) -> Option<&'static str> {
        if self.changes_agent_config {
            Some("it changes a file that sets the agents' permissions")
        } else if self.exceeds_limits {
            Some("it is too long or too complex for the guard to check")
        } else {
            self.rewrites_remote
                .then_some("it overwrites or deletes a remote branch")
        }
    }
}

/// What happens to an access to a URL or a path. Unlike a [`Verdict`], it can require a prompt,
/// and it never claims that the access is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// OpenCode's permission rules decide.
    Pass,
    /// The user must confirm the access.
    Ask,
    Deny,
}

/// The result of checking a URL or a path.
#[derive(Clone, Debug, Serialize)]
pub struct AccessDecision {
    pub access: Access,
    /// One line, with secrets masked. For a URL with [`Access::Ask`], it names the allow pattern
    /// that would let the URL pass.
    pub reason: String,
}

impl AccessDecision {
    fn new(access: Access, reason: impl Into<String>) -> Self {
        Self {
            access,
            reason: reason.into(),
        }
    }
}

/// Classifies the shell line `line` by the commands that it would run in `context`.
///
/// Returns within a bounded time for any input. A line that cannot be parsed is
/// [`Verdict::Unsure`] unless it matches a deny pattern of `policy`.
pub fn classify_command(line: &str, context: &ExecContext, policy: &Policy) -> Classification {
    let LineAssessment {
        assessment,
        writes_by_redirect,
    } = if policy.enabled {
        classify::assess_line(line, context, policy)
    } else {
        Assessment::unsure(DISABLED_REASON).into()
    };
    tracing::debug!(
        verdict = assessment.verdict.as_str(),
        "classified a shell line"
    );

    Classification {
        verdict: assessment.verdict,
        reason: assessment.reason,
        writes_by_redirect,
        changes_env_file: assessment.changes_env_file,
        changes_agent_config: assessment.changes_agent_config,
        rewrites_remote: assessment.rewrites_remote,
        exceeds_limits: assessment.exceeds_limits,
        read_paths: assessment.read_paths,
    }
}

/// Returns the source text of each command in `line` that OpenCode checks against its permission
/// rules: every simple command but `cd` and bare assignments. Returns `None` if `line` cannot be
/// parsed.
pub fn split_host_commands(line: &str) -> Option<Vec<String>> {
    let line = line.to_owned();
    let result = shell::run_with_timeout(move || {
        let script = Parser::default().parse_script(&line).ok()?;
        let mut sources = Vec::new();
        script.visit_commands(&mut |command| {
            if let Some(program) = command.words.first()
                && !shell::is_plain_text(program, "cd")
            {
                sources.push(command.source.clone());
            }
        });
        Some(sources)
    });
    result.ok().flatten()
}

/// Returns the first of the user's `patterns` that matches `text`.
fn find_matching_pattern<'a>(patterns: &'a [String], text: &str) -> Option<&'a String> {
    patterns
        .iter()
        .find(|pattern| permission::matches_pattern(pattern, text))
}
