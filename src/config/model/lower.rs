//! Converts validated syntax nodes into typed values that keep their origin.

use std::ops::Deref;
use std::time::Duration;

use indexmap::IndexMap;

use crate::config::schema::ObjectSchema;
use crate::syntax::{Node, Number, Origin, Text, Value};

/// A typed value with the node that it was read from, which has its location and the values that
/// it overrode.
#[derive(Clone, Debug)]
pub(crate) struct Sourced<T> {
    pub(crate) value: T,
    pub(crate) node: Node,
}

impl<T> Sourced<T> {
    /// The location of the value.
    pub(crate) fn origin(&self) -> &Origin {
        &self.node.origin
    }

    /// The location of the value's key, or of the value if it has no key.
    pub(crate) fn key_origin(&self) -> Origin {
        self.node.key_origin()
    }
}

impl<T> Deref for Sourced<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Default> Default for Sourced<T> {
    fn default() -> Self {
        Self {
            value: T::default(),
            node: Node::built_in(Value::Null),
        }
    }
}

/// A list of names, in which both the list and each name have an origin.
pub(crate) type NameList = Sourced<Vec<Sourced<String>>>;

impl NameList {
    /// Returns the first item that equals `name`.
    pub(crate) fn find(&self, name: &str) -> Option<&Sourced<String>> {
        self.iter().find(|item| item.value == name)
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }
}

/// A type that can be read from a validated node.
pub(super) trait FromNode: Sized {
    /// Returns `None` if `node` has another type.
    fn from_node(node: &Node) -> Option<Self>;
}

impl FromNode for Node {
    fn from_node(node: &Node) -> Option<Self> {
        Some(node.clone())
    }
}

impl FromNode for bool {
    fn from_node(node: &Node) -> Option<Self> {
        node.as_bool()
    }
}

impl FromNode for f64 {
    fn from_node(node: &Node) -> Option<Self> {
        node.as_f64()
    }
}

impl FromNode for u64 {
    fn from_node(node: &Node) -> Option<Self> {
        node.as_f64().map(|number| number as u64)
    }
}

/// Every duration in the config is a number of milliseconds.
impl FromNode for Duration {
    fn from_node(node: &Node) -> Option<Self> {
        u64::from_node(node).map(Duration::from_millis)
    }
}

impl FromNode for Number {
    fn from_node(node: &Node) -> Option<Self> {
        match &node.value {
            Value::Number(number) => Some(number.clone()),
            _ => None,
        }
    }
}

impl FromNode for String {
    fn from_node(node: &Node) -> Option<Self> {
        node.as_str().map(str::to_owned)
    }
}

impl FromNode for Text {
    fn from_node(node: &Node) -> Option<Self> {
        node.as_text().cloned()
    }
}

impl<T: FromNode> FromNode for Sourced<T> {
    fn from_node(node: &Node) -> Option<Self> {
        Some(Self {
            value: T::from_node(node)?,
            node: node.clone(),
        })
    }
}

impl<T: FromNode> FromNode for Vec<T> {
    fn from_node(node: &Node) -> Option<Self> {
        Some(node.as_array()?.iter().filter_map(T::from_node).collect())
    }
}

impl<T: FromNode> FromNode for IndexMap<String, T> {
    fn from_node(node: &Node) -> Option<Self> {
        let mut map = IndexMap::new();
        for (key, child) in node.as_object()? {
            if let Some(value) = T::from_node(child) {
                map.insert(key.clone(), value);
            }
        }
        Some(map)
    }
}

/// Reads the fields of one object, with the defaults of its schema.
pub(super) struct FieldReader<'a> {
    object: &'a Node,
    schema: &'static ObjectSchema,
}

impl<'a> FieldReader<'a> {
    pub(super) fn new(object: &'a Node, schema: &'static ObjectSchema) -> Self {
        Self { object, schema }
    }

    /// Returns the value of `key`, or else its default in the schema.
    ///
    /// A debug build panics if the schema lacks `key`, so that a misspelled key cannot read as
    /// unset.
    pub(super) fn read<T: FromNode>(&self, key: &str) -> Option<T> {
        debug_assert!(
            self.schema.find_field(key).is_some(),
            "`{key}` is not in the schema"
        );
        match self.object.get(key) {
            Some(node) => T::from_node(node),
            None => T::from_node(&self.schema.find_field(key)?.default_value()?),
        }
    }

    /// Returns the result of [`Self::read`], or else `T::default()`.
    pub(super) fn read_or_default<T: FromNode + Default>(&self, key: &str) -> T {
        self.read(key).unwrap_or_default()
    }
}
