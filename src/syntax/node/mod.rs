//! The value tree. Every node records its origin and the values that it overrides.

mod convert;
mod list;
mod object;
mod paths;

use std::mem;

use list::List;
pub(crate) use object::Object;

use super::number::Number;
use super::span::{Origin, Span};
use super::text::Text;

/// A JSON value whose children are [`Node`]s.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    Array(List),
    Object(Object),
}

/// A value with its provenance.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) origin: Origin,
    /// The span of the key, if the value is a member of an object in a file.
    pub(crate) key_span: Option<Span>,
    /// The values that this one overrides, oldest first. In a newly parsed file, these are the
    /// earlier occurrences of a duplicate key.
    pub(crate) overridden: Vec<Node>,
}

impl Node {
    pub(crate) fn new(value: impl Into<Value>, origin: Origin) -> Self {
        Self {
            value: value.into(),
            origin,
            key_span: None,
            overridden: Vec::new(),
        }
    }

    /// Creates a node whose origin is [`Origin::DEFAULT`].
    pub(crate) fn built_in(value: impl Into<Value>) -> Self {
        Self::new(value, Origin::DEFAULT)
    }

    /// Creates a built-in object without entries.
    pub(crate) fn empty_object() -> Self {
        Self::built_in(Object::new())
    }

    /// Creates a built-in object from `entries`.
    pub(crate) fn from_entries<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        Self::built_in(Object::from_iter(entries))
    }

    /// Creates a node for `value` that has this node's origin and key span.
    pub(crate) fn with_value(&self, value: impl Into<Value>) -> Self {
        Self {
            key_span: self.key_span.clone(),
            ..Self::new(value, self.origin.clone())
        }
    }

    /// Records that this node overrides `lower`, and everything that `lower` overrides.
    pub(crate) fn with_overridden(mut self, mut lower: Node) -> Self {
        let mut overridden = mem::take(&mut lower.overridden);
        overridden.push(lower);
        overridden.append(&mut self.overridden);
        self.overridden = overridden;
        self
    }

    /// Returns the span of the value, if it is defined in a file.
    pub(crate) fn span(&self) -> Option<&Span> {
        self.origin.span()
    }

    /// Returns the origin of the key, or that of the value if there is no key span.
    pub(crate) fn key_origin(&self) -> Origin {
        match &self.key_span {
            Some(span) => Origin::File(span.clone()),
            None => self.origin.clone(),
        }
    }

    /// Returns the type of the value with an article, such as "a string", for messages.
    pub(crate) fn type_name(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "a list",
            Value::Object(_) => "an object",
        }
    }

    pub(crate) fn as_text(&self) -> Option<&Text> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// Returns the string with its placeholders expanded, or `None` for another type.
    pub(crate) fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        match self.value {
            Value::Bool(boolean) => Some(boolean),
            _ => None,
        }
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        match &self.value {
            Value::Number(number) => number.as_f64(),
            _ => None,
        }
    }

    pub(crate) fn as_array(&self) -> Option<&[Node]> {
        match &self.value {
            Value::Array(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn as_array_mut(&mut self) -> Option<&mut Vec<Node>> {
        match &mut self.value {
            Value::Array(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn as_object(&self) -> Option<&Object> {
        match &self.value {
            Value::Object(object) => Some(object),
            _ => None,
        }
    }

    pub(crate) fn as_object_mut(&mut self) -> Option<&mut Object> {
        match &mut self.value {
            Value::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Returns the object, or an empty one for another type.
    pub(crate) fn into_object(self) -> Object {
        match self.value {
            Value::Object(object) => object,
            _ => Object::new(),
        }
    }

    pub(crate) fn is_object(&self) -> bool {
        self.as_object().is_some()
    }

    pub(crate) fn is_empty_object(&self) -> bool {
        self.as_object().is_some_and(|object| object.is_empty())
    }

    /// Returns the items of an array, or an empty slice for another type.
    pub(crate) fn items(&self) -> &[Node] {
        self.as_array().unwrap_or_default()
    }

    /// Yields those items of an array that are strings.
    pub(crate) fn string_items(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Node::as_str)
    }

    /// Yields the entries of an object, or nothing for another type.
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &Node)> + Clone {
        self.as_object()
            .into_iter()
            .flatten()
            .map(|(key, node)| (key.as_str(), node))
    }

    /// Yields the entries of an object with their keys, or the items of an array without keys.
    pub(super) fn members(&self) -> impl Iterator<Item = (Option<&str>, &Node)> {
        let entries = self.entries().map(|(key, node)| (Some(key), node));
        entries.chain(self.items().iter().map(|item| (None, item)))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.as_object()?.get(key)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.as_object_mut()?.get_mut(key)
    }

    pub(crate) fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub(crate) fn get_bool(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    /// Sets `key` of an object to `node`. A new key is appended. Does nothing for another type.
    pub(crate) fn insert(&mut self, key: &str, node: Node) {
        if let Some(object) = self.as_object_mut() {
            object.insert(key.into(), node);
        }
    }

    /// Sets `key` of an object to the value of `node`. Does nothing for another type.
    ///
    /// An existing key keeps its position and origin. A new key is inserted first, or after
    /// `$schema`.
    pub(crate) fn set_or_prepend(&mut self, key: &str, node: Node) {
        let Some(object) = self.as_object_mut() else {
            return;
        };
        if let Some(existing) = object.get_mut(key) {
            existing.value = node.value;
            return;
        }

        let index = object.get_index_of("$schema").map_or(0, |index| index + 1);
        object.shift_insert(index, key.into(), node);
    }

    /// Removes and returns the member `key` of an object, or the item at index `key` of an array.
    pub(crate) fn remove(&mut self, key: &str) -> Option<Node> {
        match &mut self.value {
            Value::Array(items) => {
                let index: usize = key.parse().ok()?;
                (index < items.len()).then(|| items.remove(index))
            }
            Value::Object(object) => object.shift_remove(key),
            _ => None,
        }
    }

    /// Merges `higher` into this node. Two objects merge recursively; any other value overrides.
    pub(crate) fn merge(&mut self, higher: Node) {
        match (&mut self.value, higher.value) {
            (Value::Object(object), Value::Object(higher_object)) => {
                for (key, node) in higher_object {
                    if let Some(existing) = object.get_mut(&key) {
                        existing.merge(node);
                    } else {
                        object.insert(key, node);
                    }
                }
                self.origin = higher.origin;
                self.key_span = higher.key_span;
            }
            (_, value) => self.override_with(Node { value, ..higher }),
        }
    }

    /// Replaces this node with `higher`, and records the previous one as overridden.
    pub(crate) fn override_with(&mut self, higher: Node) {
        let lower = mem::replace(self, Node::built_in(Value::Null));
        *self = higher.with_overridden(lower);
    }
}

/// Compares only the values, not their provenance.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}
