//! Parses the items of a list that grants or disables skills or MCP servers.

use crate::diagnostic::Diagnostic;
use crate::doctor::fix::Fix;
use crate::doctor::raw_config::iter_literals;
use crate::doctor::typos::{differs_in_prefix, may_be_distinct_name};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum GrantKind {
    Skill,
    Server,
}

/// A field of the team's config that may be such a list.
pub(crate) struct GrantList<'a> {
    pub(crate) key: &'a str,
    pub(crate) node: &'a Node,
    /// Whether it is in an agent's entry that applies under the selected preset.
    pub(crate) is_active: bool,
}

impl GrantList<'_> {
    /// Returns what the list names, or `None` if `key` is another field.
    pub(crate) fn kind(&self) -> Option<GrantKind> {
        match self.key {
            "skills" | "skills_add" | "skills_remove" | "disabled_skills" => Some(GrantKind::Skill),
            "mcps" | "disabled_mcps" => Some(GrantKind::Server),
            _ => None,
        }
    }

    /// Iterates over the literal items other than `*` and `!*`.
    pub(crate) fn iter_items(&self) -> impl Iterator<Item = ListItem<'_>> {
        let is_removal_list = self.key == "skills_remove" || self.key.starts_with("disabled_");
        iter_literals(self.node)
            .filter(|(text, _)| text.trim_start_matches('!') != "*")
            .map(move |(text, node)| {
                let is_negated = text.trim_start().starts_with('!');
                ListItem {
                    name: parse_item_name(text),
                    text,
                    node,
                    list: self.node,
                    is_negated,
                    is_exclusion: is_removal_list || is_negated,
                    is_restriction: is_removal_list != is_negated,
                }
            })
    }
}

/// One name in a [`GrantList`].
pub(crate) struct ListItem<'a> {
    pub(crate) name: &'a str,
    /// The item as written, with any `!` and whitespace.
    pub(crate) text: &'a str,
    pub(crate) node: &'a Node,
    list: &'a Node,
    pub(crate) is_negated: bool,
    /// Whether the item is negated, or in a list that removes or disables.
    pub(crate) is_exclusion: bool,
    /// Whether the item takes access away. `!name` in `skills_remove` does not: it removes an
    /// exclusion.
    is_restriction: bool,
}

impl ListItem<'_> {
    /// Whether the list has another item for `name`, as a grant or as an exclusion.
    pub(crate) fn has_sibling(&self, name: &str) -> bool {
        self.list
            .string_items()
            .any(|text| text != self.text && parse_item_name(text) == name)
    }

    /// Whether `--fix` may write the suggestion of `diagnostic`. Correcting a grant would widen it,
    /// and another project or machine may define a similar name.
    pub(crate) fn can_apply_suggestion(&self, diagnostic: &Diagnostic) -> bool {
        let Some(suggestion) = diagnostic.suggestion.as_deref() else {
            return false;
        };
        self.is_restriction
            && !self.has_sibling(suggestion)
            && !differs_in_prefix(self.name, suggestion)
            && !may_be_distinct_name(self.name, suggestion)
    }

    /// Returns a fix that replaces `word` in this item, unless that would grant something.
    pub(crate) fn replace_in_restriction(&self, word: &str, replacement: &str) -> Option<Fix> {
        if !self.is_restriction {
            return None;
        }
        Fix::replace_word(self.node.span()?, word, replacement)
    }
}

/// Returns `text` without its `!` and surrounding whitespace.
fn parse_item_name(text: &str) -> &str {
    text.trim_start_matches(|character: char| character == '!' || character.is_whitespace())
        .trim_end()
}
