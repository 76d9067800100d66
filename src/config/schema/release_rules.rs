//! The type of the rows in [`super::releases`], their constructors, and the lookup of a row.

use std::ptr;

use super::types::{ObjectSchema, ValueType};
use crate::plugin::release::ReleaseRange;
use crate::syntax::Node;

/// What a release does with a key or a value, where that differs from native mode.
#[derive(Clone, Copy)]
pub(crate) enum Handling {
    /// It is discarded, and the rest of the file loads.
    Drop,
    /// It is deprecated, with this consequence.
    Deprecate(&'static str),
    /// The whole file is discarded.
    SkipFile,
    /// The plugin does not start.
    Refuse,
    /// It is valid with this type.
    ReadAs(ValueType),
    /// An invalid value discards the whole file, instead of only that value.
    SkipFileIfInvalid,
}

/// The values of a key to which a rule applies.
#[derive(Clone, Copy)]
pub(crate) enum ValueFilter {
    Any,
    /// These strings.
    OneOf(&'static [&'static str]),
    Matching(fn(&Node) -> bool),
    /// These strings as items of a list.
    Items(&'static [&'static str]),
    ItemsMatching(fn(&Node) -> bool),
}

/// How a range of releases handles some keys of one kind of object.
#[derive(Clone, Copy)]
pub(crate) struct ReleaseRule {
    pub(crate) releases: ReleaseRange,
    pub(crate) handling: Handling,
    parent: &'static ObjectSchema,
    keys: &'static [&'static str],
    pub(crate) values: ValueFilter,
    /// What to do instead. `None` for a key that only needs a newer release.
    pub(crate) help: Option<&'static str>,
    /// Whether `doctor --fix` may delete the key, because nothing replaces it.
    pub(crate) is_removable: bool,
}

/// Returns the rule that `releases` apply `handling` to every value of `keys` in `parent`.
pub(super) const fn rule(
    releases: ReleaseRange,
    handling: Handling,
    parent: &'static ObjectSchema,
    keys: &'static [&'static str],
) -> ReleaseRule {
    ReleaseRule {
        releases,
        handling,
        parent,
        keys,
        values: ValueFilter::Any,
        help: None,
        is_removable: false,
    }
}

impl ReleaseRule {
    pub(super) const fn when(mut self, values: ValueFilter) -> Self {
        self.values = values;
        self
    }

    pub(super) const fn with_help(mut self, help: &'static str) -> Self {
        self.help = Some(help);
        self
    }

    /// Marks the keys as having no replacement.
    pub(super) const fn removable(mut self) -> Self {
        self.is_removable = true;
        self.with_help("delete it; nothing replaces it")
    }

    /// Whether the rule applies to `key` in an object with the schema `parent`.
    pub(super) fn has_key(&self, parent: &ObjectSchema, key: &str) -> bool {
        ptr::eq(self.parent, parent) && self.keys.contains(&key)
    }

    /// Whether the rule applies to the whole `value` of its key.
    pub(crate) fn matches_value(&self, value: &Node) -> bool {
        match self.values {
            ValueFilter::Any => true,
            ValueFilter::OneOf(names) => is_one_of(value, names),
            ValueFilter::Matching(predicate) => predicate(value),
            ValueFilter::Items(_) | ValueFilter::ItemsMatching(_) => false,
        }
    }

    /// Whether the rule applies to `item`, which is in the list that its key holds.
    pub(crate) fn matches_item(&self, item: &Node) -> bool {
        match self.values {
            ValueFilter::Items(names) => is_one_of(item, names),
            ValueFilter::ItemsMatching(predicate) => predicate(item),
            _ => false,
        }
    }

    /// Whether the rule makes its keys unusable, whatever their value.
    pub(super) fn removes_keys(&self) -> bool {
        matches!(self.values, ValueFilter::Any)
            && matches!(
                self.handling,
                Handling::Drop | Handling::SkipFile | Handling::Refuse
            )
    }
}

pub(super) fn is_one_of(value: &Node, names: &[&str]) -> bool {
    value.as_str().is_some_and(|text| names.contains(&text))
}
