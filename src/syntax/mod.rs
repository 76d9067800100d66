//! Parses JSONC and YAML frontmatter into one tree whose values record their origin, and prints and
//! edits that tree.

mod conflict;
pub(crate) mod edit;
mod error;
pub(crate) mod frontmatter;
pub(crate) mod jsonc;
mod key_path;
mod node;
mod number;
pub(crate) mod print;
mod span;
mod text;

pub(crate) use conflict::{find_conflict_marker, split_conflict};
pub(crate) use error::SyntaxError;
pub(crate) use key_path::{KeyPath, extend_pointer, split_pointer};
pub(crate) use node::{Node, Object, Value};
pub(crate) use number::Number;
pub(crate) use span::{Origin, Source, Span};
pub(crate) use text::Text;

/// The maximum nesting depth of a value. It bounds every recursion over a tree.
pub(crate) const MAX_DEPTH: usize = 128;
