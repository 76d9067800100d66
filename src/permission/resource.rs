//! The resource of one permission check.

use super::pattern::matches_pattern;

/// A command, path or name, in each form that patterns are matched against.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    /// Equivalent texts, such as the relative and the absolute path of one file.
    pub(crate) forms: Vec<String>,
    pub(crate) ignores_case: bool,
}

impl Resource {
    /// Whether `pattern` matches any form of the resource.
    pub(crate) fn matches(&self, pattern: &str) -> bool {
        self.forms.iter().any(|form| {
            if self.ignores_case {
                matches_pattern(&pattern.to_lowercase(), &form.to_lowercase())
            } else {
                matches_pattern(pattern, form)
            }
        })
    }
}
