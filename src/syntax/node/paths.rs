//! Access to the descendants of a node by key path.

use super::{Node, Value};
use crate::syntax::key_path::KeyPath;

impl Node {
    /// Returns the descendant at `path`, whose elements are object keys or array indexes.
    pub(crate) fn get_path(&self, path: &[impl AsRef<str>]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| match &node.value {
            Value::Array(items) => items.get(key.as_ref().parse::<usize>().ok()?),
            _ => node.get(key.as_ref()),
        })
    }

    /// Returns the descendant at `path` for mutation.
    pub(crate) fn get_path_mut(&mut self, path: &[impl AsRef<str>]) -> Option<&mut Node> {
        path.iter()
            .try_fold(self, |node, key| match &mut node.value {
                Value::Array(items) => items.get_mut(key.as_ref().parse::<usize>().ok()?),
                Value::Object(object) => object.get_mut(key.as_ref()),
                _ => None,
            })
    }

    /// Sets the descendant at `path` to `node`, and creates the missing objects above it.
    ///
    /// Returns `false` if `path` is empty or passes through a value that is not an object.
    pub(crate) fn set_path(&mut self, path: &[impl AsRef<str>], node: Node) -> bool {
        let Some((last_key, parent_keys)) = path.split_last() else {
            return false;
        };

        let mut parent = self;
        for key in parent_keys {
            let Some(object) = parent.as_object_mut() else {
                return false;
            };
            parent = object
                .entry(key.as_ref().into())
                .or_insert_with(Node::empty_object);
        }
        parent.insert(last_key.as_ref(), node);
        parent.is_object()
    }

    /// Removes and returns the descendant at `path`.
    pub(crate) fn remove_path(&mut self, path: &[impl AsRef<str>]) -> Option<Node> {
        let (last_key, parent_keys) = path.split_last()?;
        self.get_path_mut(parent_keys)?.remove(last_key.as_ref())
    }

    /// Calls `visit` with the relative path and the node of this node and each descendant, in
    /// pre-order.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&KeyPath, &'a Node)) {
        self.walk_with_prefix(&mut KeyPath::default(), visit);
    }

    fn walk_with_prefix<'a>(
        &'a self,
        path: &mut KeyPath,
        visit: &mut impl FnMut(&KeyPath, &'a Node),
    ) {
        visit(path, self);
        for (index, (key, child)) in self.members().enumerate() {
            path.push(format_path_element(key, index));
            child.walk_with_prefix(path, visit);
            path.pop();
        }
    }

    /// Returns the path of the innermost member whose key or value contains the byte `offset`.
    ///
    /// The node must be the unmodified root of a file.
    pub(crate) fn find_path_at_offset(&self, offset: usize) -> KeyPath {
        let mut path = KeyPath::default();
        let mut node = self;
        while let Some((index, (key, child))) = node
            .members()
            .enumerate()
            .find(|(_, (_, child))| child.contains_offset(offset))
        {
            path.push(format_path_element(key, index));
            node = child;
        }
        path
    }

    /// Returns whether `offset` is between the start of the key and the end of the value.
    fn contains_offset(&self, offset: usize) -> bool {
        let Some(span) = self.span() else {
            return false;
        };
        let start = self.key_span.as_ref().unwrap_or(span).start;
        (start..span.end).contains(&offset)
    }
}

/// Returns the `key` of an object member, or else the `index` of an array item.
fn format_path_element(key: Option<&str>, index: usize) -> String {
    key.map_or_else(|| index.to_string(), str::to_owned)
}
