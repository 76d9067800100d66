//! One profile, and the permission rules and instructions that it imposes.

use std::cmp::Reverse;
use std::env::consts::OS;
use std::path::{Path, PathBuf};

use crate::config::model::ProfileValues;
use crate::env::Env;
use crate::host::{PathMatching, TOOL_KINDS, canonicalize_action};
use crate::permission::{self, Effect, Resource, Rule};
use crate::syntax::{Node, Origin};

/// The read-only tools of the built-in MCP servers and of the oh-my-opencode-slim plugin.
const READ_ONLY_EXTENSION_TOOLS: &[&str] = &[
    "context7_*",
    "gh_grep_*",
    "ast_grep_search",
    "task_status",
    "task_result",
    "task_reply",
    "task_message",
    "task_cancel",
    "task_revive",
    "wait_for_user",
];

/// The actions that `reportOnly` denies, before its exceptions.
const REPORT_ONLY_DENIED_ACTIONS: &[&str] = &["*", "opencode_worktree_*"];

/// The files that `allowEnvEdit: false` protects, besides `*.env`.
const ENV_VARIANT_PATTERN: &str = "*.env.*";

/// The extensions of templates and source files, which `allowEnvEdit: false` does not protect.
pub(crate) const NON_ENV_EXTENSIONS: &[&str] = &[
    "example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md", "ts",
    "tsx", "mts", "js", "jsx", "mjs", "cjs", "py", "rb", "go", "rs", "php",
];

/// The common protected files. OpenCode's own rules can hold these, since they have no exception.
const COMMON_ENV_FILE_PATTERNS: &[&str] = &[
    "*.env",
    "*.env.local",
    "*.env.*.local",
    "*.env.development",
    "*.env.staging",
    "*.env.production",
];

/// A named set of restrictions on every agent.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub(crate) name: String,
    /// The validated `{description, permission, policy}`, whose origin is where it is defined.
    pub(crate) definition: Node,
    /// The setting, variable or flag that selected it.
    pub(crate) selected_by: Origin,
    /// Whether the user's `omos.jsonc` selected it, in which case `OMOS_PROFILE` replaces it.
    pub(crate) is_user_default: bool,
    /// `definition` as typed values.
    values: ProfileValues,
    /// The directory that `~` expands to in its patterns.
    home: PathBuf,
}

impl Profile {
    /// Creates the profile `name` from its validated `definition`.
    pub(crate) fn new(env: &Env, name: &str, definition: Node, selected_by: Origin) -> Self {
        Self {
            name: name.to_owned(),
            values: ProfileValues::new(&definition),
            definition,
            selected_by,
            is_user_default: false,
            home: env.home.clone(),
        }
    }

    pub(crate) fn description(&self) -> &str {
        &self.values.description
    }

    /// The location of `reportOnly: true`, if the profile has it.
    pub(crate) fn report_only_origin(&self) -> Option<&Origin> {
        self.values.policy.report_only.as_ref()
    }

    /// The location of `allowEnvEdit: false`, if the profile has it.
    pub(crate) fn env_protection_origin(&self) -> Option<&Origin> {
        self.values.policy.env_protection.as_ref()
    }

    pub(crate) fn is_report_only(&self) -> bool {
        self.report_only_origin().is_some()
    }

    /// Whether its `ask` does not apply to a shell line that the guard finds safe.
    pub(crate) fn allows_safe_calls(&self) -> bool {
        self.values.policy.allows_safe_calls
    }

    pub(crate) fn protects_env_files(&self) -> bool {
        self.env_protection_origin().is_some()
    }

    /// Returns the rules under `permission`, with canonical action names.
    pub(crate) fn list_configured_rules(&self) -> Vec<Rule> {
        self.values.rules.clone()
    }

    /// Returns the rule for each tool that omos cannot classify and the profile does not name. It
    /// is the profile's rule for `edit`, and `None` if that allows the call.
    pub(crate) fn build_unknown_tool_rule(&self) -> Option<Rule> {
        let edit_rule = permission::find_deciding_rule(&self.values.rules, "edit", "*")?;
        is_restriction(edit_rule).then(|| Rule {
            action: "*".into(),
            ..edit_rule.clone()
        })
    }

    /// Whether it has an `ask` or `deny` rule, which only the bridge can enforce for every agent.
    pub(crate) fn has_restrictions(&self) -> bool {
        self.build_rule_lists().iter().flatten().any(is_restriction)
    }

    /// Returns one list of rules for each of `permission`, `reportOnly` and `allowEnvEdit` that
    /// applies, with canonical action names. A call gets the strictest of the lists' decisions.
    pub(crate) fn build_rule_lists(&self) -> Vec<Vec<Rule>> {
        let mut rule_lists = vec![self.build_permission_rules()];
        rule_lists.extend(self.report_only_origin().map(build_report_only_rules));
        rule_lists.extend(self.env_protection_origin().map(build_env_protection_rules));
        rule_lists
    }

    /// Returns the rules under `permission`, preceded by those for unknown tools.
    fn build_permission_rules(&self) -> Vec<Rule> {
        let mut rules = Vec::new();
        if let Some(catch_all) = self.build_unknown_tool_rule() {
            let exceptions = build_report_exceptions(&catch_all.origin);
            rules.push(catch_all);
            rules.extend(exceptions);
        }
        rules.extend_from_slice(&self.values.rules);
        rules
    }

    /// Returns the strictest rule that decides `action` on `resource`, or `None` if the profile
    /// allows the call. `action` can be either version's name.
    pub(crate) fn find_restriction(&self, action: &str, resource: &str) -> Option<Rule> {
        self.find_restriction_on_system(OS, action, resource)
    }

    /// Like [`Self::find_restriction`], on the operating system `os`. Where the file system ignores
    /// case, `.ENV` is `.env`, so a profile ignores it too, whichever OpenCode version runs.
    fn find_restriction_on_system(&self, os: &str, action: &str, resource: &str) -> Option<Rule> {
        let action = canonicalize_action(action);
        let mut forms = vec![resource.to_owned()];
        if let Ok(relative_path) = Path::new(resource).strip_prefix(&self.home) {
            forms.push(format!("~/{}", relative_path.display()));
        }
        let resource = Resource {
            forms,
            ignores_case: PathMatching::Resolved.ignores_case(os, action),
        };

        self.build_rule_lists()
            .into_iter()
            .filter_map(|rules| find_deciding_rule(rules, action, &resource))
            .filter(is_restriction)
            // Unlike `max_by_key`, this returns the first of several equally strict rules.
            .min_by_key(|rule| Reverse(rule.effect))
    }

    /// Returns the instructions for the model, each as `(key under policy, text)`.
    pub(crate) fn list_instructions(&self) -> Vec<(&'static str, String)> {
        let policy = &self.values.policy;
        let mut instructions: Vec<_> = policy
            .instructions
            .iter()
            .map(|instruction| (instruction.key, instruction.text.to_owned()))
            .collect();

        if let Some(max_files) = policy.max_files_per_iteration
            && !self.is_report_only()
        {
            let text =
                format!("Change at most {max_files} files in one step, then check the result.");
            instructions.push(("maxFilesPerIteration", text));
        }
        instructions
    }
}

fn is_restriction(rule: &Rule) -> bool {
    rule.effect > Effect::Allow
}

/// Returns the last of `rules` that matches `action` on `resource`.
fn find_deciding_rule(rules: Vec<Rule>, action: &str, resource: &Resource) -> Option<Rule> {
    rules.into_iter().rfind(|rule| {
        permission::matches_pattern(&rule.action, action) && resource.matches(&rule.pattern)
    })
}

/// Returns the rules of the `reportOnly: true` at `origin`.
fn build_report_only_rules(origin: &Origin) -> Vec<Rule> {
    REPORT_ONLY_DENIED_ACTIONS
        .iter()
        .map(|action| Rule::new(action, "*", Effect::Deny, origin.clone()))
        .chain(build_report_exceptions(origin))
        .collect()
}

/// Returns an `allow` rule at `origin` for each action that `reportOnly` permits. Any other tool,
/// such as an MCP server's, may change files.
fn build_report_exceptions(origin: &Origin) -> Vec<Rule> {
    TOOL_KINDS
        .iter()
        .filter(|(kind, _)| kind.is_allowed_in_reports())
        .flat_map(|(_, actions)| *actions)
        .chain(READ_ONLY_EXTENSION_TOOLS)
        .map(|action| Rule::new(action, "*", Effect::Allow, origin.clone()))
        .collect()
}

/// Returns the rules of the `allowEnvEdit: false` at `origin`.
fn build_env_protection_rules(origin: &Origin) -> Vec<Rule> {
    let build_rule = |pattern: &str, effect| Rule::new("edit", pattern, effect, origin.clone());
    let mut rules = vec![build_rule(ENV_VARIANT_PATTERN, Effect::Deny)];
    for extension in NON_ENV_EXTENSIONS {
        rules.push(build_rule(&format!("*.env*.{extension}"), Effect::Allow));
    }
    for pattern in COMMON_ENV_FILE_PATTERNS {
        rules.push(build_rule(pattern, Effect::Deny));
    }
    rules
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn env_protection_ignores_case_where_file_system_does() {
        let definition = Node::built_in(json!({"policy": {"allowEnvEdit": false}}));
        let profile = Profile::new(&Env::new("/home", "/"), "own", definition, Origin::DEFAULT);

        let is_restricted = ["linux", "macos", "windows"].map(|os| {
            profile
                .find_restriction_on_system(os, "edit", "app/.ENV")
                .is_some()
        });

        assert_eq!(is_restricted, [false, true, true]);
    }
}
