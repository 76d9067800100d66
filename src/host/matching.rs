//! How OpenCode matches the resource of a permission check against patterns.

use std::borrow::Cow;
use std::env::consts::OS;
use std::path::Path;

use super::{Host, PathMatching};
use crate::permission::{self, Resource, Rule};

impl Host {
    /// Returns the forms of `text`, the resource of `action`, that `matching` compares.
    pub(crate) fn build_resource(
        &self,
        matching: PathMatching,
        action: &str,
        text: &str,
    ) -> Resource {
        let mut forms = vec![text.to_owned()];
        if matching.resolves_paths_of(action) && text != "*" && Path::new(text).is_relative() {
            forms.push(self.env.to_absolute_path(text).display().to_string());
        }
        Resource {
            forms,
            ignores_case: matching.ignores_case(OS, action),
        }
    }

    /// Returns those of `rules` that match `action` on `resource`, the deciding one first.
    pub(crate) fn list_matching_rules(
        &self,
        matching: PathMatching,
        rules: &[Rule],
        action: &str,
        resource: &Resource,
    ) -> Vec<Rule> {
        rules
            .iter()
            .rev()
            .filter(|rule| permission::matches_pattern(&rule.action, action))
            .filter(|rule| resource.matches(&self.expand_working_dir(matching, rule)))
            .cloned()
            .collect()
    }

    /// Returns the pattern of `rule`, with a leading `./` expanded if `matching` does that.
    fn expand_working_dir<'a>(&self, matching: PathMatching, rule: &'a Rule) -> Cow<'a, str> {
        let pattern = rule.pattern.as_str();
        // OpenCode keeps a trailing slash, with which the pattern matches nothing either way.
        if matching.resolves_paths_of(&rule.action)
            && pattern.starts_with("./")
            && !pattern.ends_with('/')
        {
            return self
                .env
                .to_absolute_path(pattern)
                .display()
                .to_string()
                .into();
        }
        pattern.into()
    }
}
