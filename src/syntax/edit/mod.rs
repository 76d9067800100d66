//! Converts a modified tree back to JSONC, and rewrites only the text of the values that changed.
//!
//! Callers clone the root of a document, modify the clone, and obtain the new text. A member that
//! keeps its key span under another key is renamed in place. The comments of a removed value
//! remain at its former position, unless the caller discards them.

mod diff;
mod layout;
#[cfg(test)]
mod tests;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

use super::jsonc::{self, Document, PlaceholderResolver};
use super::node::Node;
use super::print;
use super::span::{Source, Span};

/// The edited text of the file at this path would not parse to the requested tree.
#[derive(Debug, thiserror::Error)]
#[error("cannot edit {} without changing its meaning; make this change manually", .0.display())]
pub(crate) struct EditError(PathBuf);

/// Returns the text of `document` with `new_root` as its value. A removed member whose key is in
/// `discarded_keys` also loses the comments inside it and at the end of its line.
///
/// The result is parsed again with `resolver`, and is an error unless it equals `new_root`.
pub(crate) fn rewrite_document(
    document: &Document,
    new_root: &Node,
    discarded_keys: &[Span],
    resolver: &dyn PlaceholderResolver,
) -> Result<Arc<Source>, EditError> {
    let source = &document.source;
    let text = match &document.root {
        Some(old_root) if old_root == new_root => return Ok(Arc::clone(source)),
        Some(old_root) => writer::replace_root(document, old_root, new_root, discarded_keys),
        None => append_root(document, new_root),
    };

    let new_source = Source::new(&source.path, text);
    match jsonc::parse(&new_source, document.placeholder_syntax, resolver) {
        Ok(reparsed) if reparsed.root.as_ref() == Some(new_root) => Ok(new_source),
        _ => Err(EditError(source.path.clone())),
    }
}

/// Returns the text of `document`, which has no value, followed by `root` on a new line.
fn append_root(document: &Document, root: &Node) -> String {
    let source = &document.source;
    let mut text = source.text.clone();
    if !source.content().is_empty() && !text.ends_with('\n') {
        text.push_str(source.line_ending());
    }
    text + &print::format_document(root, document.placeholder_syntax)
        .replace('\n', source.line_ending())
}
