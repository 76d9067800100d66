//! A normalized path, and the properties that follow from its name alone.

use super::tables;
use super::user_rules::PathRule;
use super::wildcard::{is_specific_glob, matches_shell_glob, matches_table_component};
use crate::config::profile::NON_ENV_EXTENSIONS;
use crate::guard::arg::{WILDCARD_STARTS, has_wildcard};
use crate::guard::word_list::WordList;

/// The first component of a path in a home directory.
pub(super) const HOME_COMPONENT: &str = "~";
/// Shell globs that match all entries of a directory, or all hidden ones.
const MATCH_ALL_GLOBS: WordList = WordList("* ** .* *.* .[!.]* .[^.]* .??* ..?*");
/// A glob with a shorter literal prefix, such as `.e*`, may match hidden files of any kind.
const MIN_NARROW_PREFIX_LENGTH: usize = 5;

/// How likely a file is to hold credentials.
#[derive(PartialEq)]
pub(in crate::guard) enum Secrecy {
    Public,
    /// May hold a secret, or is in a directory that does.
    Sensitive,
    /// Known to hold credentials.
    Secret,
}

/// An absolute, lowercase path without `.` or `..` components.
#[derive(Clone)]
pub(in crate::guard) struct ResolvedPath {
    /// The first component is [`HOME_COMPONENT`] in a home directory, and otherwise empty.
    pub(super) components: Vec<String>,
    /// Whether the wildcards in `components` are expanded.
    pub(super) is_glob: bool,
    /// What `guard.paths` says about the path.
    pub(in crate::guard) user_rule: Option<PathRule>,
}

impl ResolvedPath {
    pub(in crate::guard) fn secrecy(&self) -> Secrecy {
        // An exemption requires the literal name: a glob that may match one may match more.
        let literal = self.to_literal();

        if self.user_rule == Some(PathRule::Deny) {
            Secrecy::Secret
        } else if self.user_rule == Some(PathRule::Allow)
            || literal.matches_table(tables::PUBLIC_KEYS)
            || (self.is_template() && !self.is_in_secret_directory())
        {
            Secrecy::Public
        } else if self.matches_table(tables::SECRET_FILES)
            && !literal.matches_table(tables::NON_SECRET_FILES)
        {
            Secrecy::Secret
        } else if self.matches_table(tables::KEY_FILES)
            || self.matches_table(tables::SENSITIVE_FILES)
            || self.is_in_secret_directory()
            || self.is_broad_dotfile_glob()
            || self.is_disk()
        {
            Secrecy::Sensitive
        } else {
            Secrecy::Public
        }
    }

    pub(in crate::guard) fn is_secret_directory(&self) -> bool {
        self.user_rule != Some(PathRule::Allow) && self.matches_table(tables::SECRET_DIRECTORIES)
    }

    pub(in crate::guard) fn is_template(&self) -> bool {
        self.to_literal().matches_table(tables::TEMPLATE_FILES)
    }

    /// Returns whether this is a config file in which people also write their keys.
    pub(in crate::guard) fn may_hold_api_keys(&self) -> bool {
        self.user_rule != Some(PathRule::Allow) && self.matches_table(tables::HOST_CONFIG_FILES)
    }

    /// Returns whether this is a credential directory or a path below one.
    pub(in crate::guard) fn is_in_secret_directory(&self) -> bool {
        tables::SECRET_DIRECTORIES
            .iter()
            .any(|pattern| self.matches_self_or_ancestor(pattern))
    }

    /// Returns whether this is `.env` or a variant such as `.env.local`.
    pub(in crate::guard) fn is_dotenv(&self) -> bool {
        self.matches_table(tables::DOTENV_FILES)
    }

    /// Returns whether a profile's `allowEnvEdit` covers this file.
    pub(in crate::guard) fn is_env_file(&self) -> bool {
        let extension = self
            .components
            .last()
            .and_then(|name| name.rsplit('.').next());
        self.matches_table(tables::ENV_FILES)
            && !extension.is_some_and(|extension| NON_ENV_EXTENSIONS.contains(&extension))
    }

    pub(in crate::guard) fn is_agent_config_directory(&self) -> bool {
        self.matches_table(tables::AGENT_CONFIG_DIRECTORIES)
    }

    pub(in crate::guard) fn is_disk(&self) -> bool {
        self.matches_table(tables::DISKS)
    }

    /// Returns whether booting or logging in depends on this file. Private keys are included.
    pub(in crate::guard) fn is_system_file(&self) -> bool {
        self.matches_table(tables::SYSTEM_FILES)
            || (self.matches_table(tables::PRIVATE_KEYS)
                && !self.to_literal().matches_table(tables::PUBLIC_KEYS))
    }

    /// Returns whether this file may be edited, but not replaced or deleted.
    pub(in crate::guard) fn is_irreplaceable(&self) -> bool {
        self.matches_table(tables::IRREPLACEABLE_FILES)
    }

    /// Returns `dir` if this is a glob such as `dir/*` that matches all entries of `dir`.
    pub(in crate::guard) fn strip_match_all_globs(&self) -> Option<Self> {
        let last_index = self
            .components
            .iter()
            .rposition(|component| !MATCH_ALL_GLOBS.contains(component))?;
        if !self.is_glob || last_index + 1 == self.components.len() {
            return None;
        }
        Some(Self {
            components: self.components[..=last_index].to_vec(),
            is_glob: true,
            user_rule: self.user_rule,
        })
    }

    /// Returns whether this path equals the path `components`, or is a glob that matches it.
    pub(super) fn expands_to(&self, components: &[String]) -> bool {
        self.components.len() == components.len()
            && self
                .components
                .iter()
                .zip(components)
                .all(|(component, name)| self.component_expands_to(component, name))
    }

    /// Returns whether a pattern of `table` matches. See `tables` for the syntax.
    pub(super) fn matches_table(&self, table: WordList) -> bool {
        table
            .iter()
            .any(|pattern| match pattern.strip_suffix("/**") {
                Some(directory_pattern) => self.matches_self_or_ancestor(directory_pattern),
                None => self.matches_prefix(pattern, self.components.len()),
            })
    }

    fn matches_self_or_ancestor(&self, pattern: &str) -> bool {
        if is_anchored(pattern) {
            return self.matches_prefix(pattern, split_pattern(pattern).count());
        }
        (1..=self.components.len()).any(|length| self.matches_prefix(pattern, length))
    }

    /// Returns whether `pattern` matches the path that the first `length` components form.
    fn matches_prefix(&self, pattern: &str, length: usize) -> bool {
        let is_anchored = is_anchored(pattern);
        let Some(start) = length.checked_sub(split_pattern(pattern).count()) else {
            return false;
        };
        if length > self.components.len() || (is_anchored && start > 0) {
            return false;
        }

        let mut pairs = self.components[start..]
            .iter()
            .zip(split_pattern(pattern))
            .enumerate();
        pairs.all(|(index, (component, expected))| {
            if matches_table_component(expected, component) {
                return true;
            }
            // `src/*` could match a key, but nothing suggests that it does.
            self.is_glob
                && (is_anchored || index > 0 || is_specific_glob(component))
                && self.component_expands_to(component, &expected.replace('*', ""))
        })
    }

    /// Returns whether `component` of this path equals `name`, or is a glob that matches it.
    fn component_expands_to(&self, component: &str, name: &str) -> bool {
        component == name
            || (self.is_glob && has_wildcard(component) && matches_shell_glob(component, name))
    }

    /// Returns whether this is a glob that may match hidden files of any kind. `.eslintrc*` is too
    /// narrow for that, except directly in a home directory.
    fn is_broad_dotfile_glob(&self) -> bool {
        let is_in_home = matches!(&self.components[..], [first, _] if first == HOME_COMPONENT);
        self.is_glob
            && self
                .components
                .iter()
                .filter(|component| component.starts_with('.'))
                .filter_map(|component| component.find(WILDCARD_STARTS))
                .any(|prefix_length| prefix_length < MIN_NARROW_PREFIX_LENGTH || is_in_home)
    }

    fn to_literal(&self) -> Self {
        Self {
            is_glob: false,
            ..self.clone()
        }
    }
}

/// Returns whether the table pattern `pattern` starts at the root or at a home directory.
fn is_anchored(pattern: &str) -> bool {
    pattern.starts_with(['/', '~'])
}

/// Splits `pattern` into components, of which the root directory is the empty one.
fn split_pattern(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.strip_suffix('/').unwrap_or(pattern).split('/')
}
