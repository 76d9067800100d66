//! The copy-on-write array of a tree.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::Node;

/// The items of an array. Clones share them until one is mutated.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct List(Arc<Vec<Node>>);

impl From<Vec<Node>> for List {
    fn from(items: Vec<Node>) -> Self {
        Self(Arc::new(items))
    }
}

impl Deref for List {
    type Target = Vec<Node>;

    fn deref(&self) -> &Vec<Node> {
        &self.0
    }
}

impl DerefMut for List {
    fn deref_mut(&mut self) -> &mut Vec<Node> {
        Arc::make_mut(&mut self.0)
    }
}
