//! The names of permission actions, and their translation between OpenCode versions.

use super::Version;
use crate::permission::Rule;

/// The version whose action names omos uses internally.
const CANONICAL_VERSION: Version = Version::V1;

/// The canonical names of the actions that OpenCode checks.
pub(crate) const ACTIONS: &[&str] = &[
    "read",
    "edit",
    "glob",
    "grep",
    "list",
    "bash",
    "task",
    "skill",
    "lsp",
    "webfetch",
    "websearch",
    "codesearch",
    "question",
    "todowrite",
    "external_directory",
    "doom_loop",
];

/// The tools that require the `edit` permission.
pub(super) const EDIT_TOOLS: &[&str] = &["write", "patch", "apply_patch", "multiedit"];

impl Version {
    /// Returns this version's action for `name`, which is an action or a tool of either version.
    pub(crate) fn translate_action(self, name: &str) -> &str {
        if EDIT_TOOLS.contains(&name) {
            return "edit";
        }
        self.find_renamed_action(name).unwrap_or(name)
    }

    /// Returns `rule` with this version's name for its action. A rule that names one of
    /// [`EDIT_TOOLS`] is unchanged.
    pub(crate) fn translate_rule(self, mut rule: Rule) -> Rule {
        if let Some(action) = self.find_renamed_action(&rule.action) {
            rule.action = action.into();
        }
        rule
    }

    /// Returns this version's name for the action `name`, or `None` if all versions use `name`.
    fn find_renamed_action(self, name: &str) -> Option<&'static str> {
        let index = Self::ALL.into_iter().find_map(|version| {
            let actions = version.renamed_actions();
            actions.iter().position(|action| *action == name)
        })?;
        Some(self.renamed_actions()[index])
    }
}

/// Returns the canonical name, which is v1's, for the action or tool `name` of either version.
pub(crate) fn canonicalize_action(name: &str) -> &str {
    CANONICAL_VERSION.translate_action(name)
}

/// Returns `rules` with the canonical names of their actions.
pub(crate) fn canonicalize_rules(rules: impl IntoIterator<Item = Rule>) -> Vec<Rule> {
    rules
        .into_iter()
        .map(|rule| CANONICAL_VERSION.translate_rule(rule))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::permission::Effect;
    use crate::syntax::Origin;

    #[test]
    fn renamed_action_translates_in_both_directions() {
        for (v1_name, v2_name) in [("bash", "shell"), ("task", "subagent"), ("read", "read")] {
            for name in [v1_name, v2_name] {
                assert_eq!(Version::V1.translate_action(name), v1_name);
                assert_eq!(Version::V2.translate_action(name), v2_name);
            }
        }
    }

    #[test]
    fn edit_tool_translates_as_action_but_not_in_rule() {
        let rule = Rule::new("write", "*", Effect::Deny, Origin::DEFAULT);

        assert_eq!(canonicalize_action("write"), "edit");
        assert_eq!(canonicalize_rules([rule])[0].action, "write");
    }
}
