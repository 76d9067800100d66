//! The copy-on-write object of a tree, which lets layers and presets share their common subtrees.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use indexmap::{IndexMap, map};

use super::Node;

pub(crate) type Key = String;
type Map = IndexMap<Key, Node>;

/// An insertion-ordered map. Clones share the entries until one is mutated.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object(Arc<Map>);

impl Object {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Arc::new(Map::with_capacity(capacity)))
    }
}

/// Compares the order of the keys too, because it determines the precedence of permission rules.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.as_slice() == other.as_slice()
    }
}

impl Deref for Object {
    type Target = Map;

    fn deref(&self) -> &Map {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Map {
        Arc::make_mut(&mut self.0)
    }
}

impl<K: Into<Key>, const N: usize> From<[(K, Node); N]> for Object {
    fn from(entries: [(K, Node); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl<K: Into<Key>> FromIterator<(K, Node)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Node)>>(entries: I) -> Self {
        Self(Arc::new(
            entries
                .into_iter()
                .map(|(key, node)| (key.into(), node))
                .collect(),
        ))
    }
}

impl<K: Into<Key>> Extend<(K, Node)> for Object {
    fn extend<I: IntoIterator<Item = (K, Node)>>(&mut self, entries: I) {
        self.deref_mut()
            .extend(entries.into_iter().map(|(key, node)| (key.into(), node)));
    }
}

impl IntoIterator for Object {
    type Item = (Key, Node);
    type IntoIter = map::IntoIter<Key, Node>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<'a> IntoIterator for &'a Object {
    type Item = (&'a Key, &'a Node);
    type IntoIter = map::Iter<'a, Key, Node>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> IntoIterator for &'a mut Object {
    type Item = (&'a Key, &'a mut Node);
    type IntoIter = map::IterMut<'a, Key, Node>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
