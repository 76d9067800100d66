//! Fixes as data. The checks create them, and `staging` stages them.

pub(crate) mod agent_rules;
pub(crate) mod host_move;
pub(crate) mod migrations;
mod model_chains;
mod upgrades;

use std::path::PathBuf;
use std::rc::Rc;

use self::host_move::{HostMove, ListInsertion};
use super::typos::has_same_version;
use crate::config::is_commented_out;
use crate::diagnostic::Diagnostic;
use crate::output::Scope;
use crate::syntax::{KeyPath, Node, Span};

/// Edits a file's root, given the key path of the value to fix. Returns `None` if it does not
/// apply.
pub(crate) type TreeEdit = dyn Fn(&mut Node, &KeyPath) -> Option<()>;

pub(crate) enum Fix {
    /// Replaces the text of a span, in any kind of file.
    ReplaceText(Span, String),
    /// Edits the syntax tree of a JSONC file, starting from the key or value at the span.
    EditTree(Span, Box<TreeEdit>),
    /// Like `EditTree`, for an edit after which the file resolves to the same config.
    EditEquivalent(Span, Box<TreeEdit>),
    /// Deletes the key at the span, which has no effect, with its comments.
    DeleteKey(Span),
    MoveFile {
        from: PathBuf,
        to: PathBuf,
    },
    /// Moves settings to OpenCode's config. Several diagnostics can share one move.
    MoveToHost(Rc<HostMove>),
    /// Adds items to lists in the `omos.jsonc` at the path, which need not exist.
    AddSettings(PathBuf, Vec<ListInsertion>),
    /// Regenerates the generated config.
    RefreshOutputs,
    InstallBridge(Scope),
}

impl Fix {
    /// Replaces `word` inside `span` and keeps its quotes. Returns `None` if `word` comes from a
    /// variable, or if `replacement` would need escaping.
    pub(crate) fn replace_word(span: &Span, word: &str, replacement: &str) -> Option<Self> {
        let needs_escaping = replacement
            .contains(|character: char| character.is_control() || "\"'\\{".contains(character));
        let text = span.text();
        if needs_escaping || word.is_empty() || !text.contains(word) || text.contains("{env:") {
            return None;
        }
        Some(Self::ReplaceText(
            span.clone(),
            text.replacen(word, replacement, 1),
        ))
    }

    /// Replaces `word` by the suggestion of `diagnostic`. Returns `None` if there is none, or if
    /// `word` names another version or is commented out.
    pub(crate) fn correct_typo(diagnostic: &Diagnostic, word: &str) -> Option<Self> {
        let suggestion = diagnostic.suggestion.as_deref()?;
        if !has_same_version(word, suggestion) || is_commented_out(word) {
            return None;
        }
        Self::replace_word(diagnostic.location.span()?, word, suggestion)
    }

    /// Removes the quotes from a string that contains a number or a boolean.
    pub(crate) fn unquote_scalar(node: &Node) -> Option<Self> {
        let text = node.as_str()?;
        let span = node.span()?;
        let value: serde_json::Value = serde_json::from_str(text).ok()?;

        let is_quoted_literal =
            span.text() != text && span.text().trim_matches(['"', '\'']) == text;
        let is_scalar = value.is_number() || value.is_boolean();
        (is_quoted_literal && is_scalar).then(|| Self::ReplaceText(span.clone(), text.to_owned()))
    }

    /// Turns a string into a list of one item, unless it looks like several items.
    pub(crate) fn wrap_in_list(node: &Node) -> Option<Self> {
        let text = node.as_str()?;
        let span = node.span()?;
        let is_one_item =
            span.text().starts_with('"') && !text.is_empty() && !text.contains([',', ' ']);
        is_one_item.then(|| Self::ReplaceText(span.clone(), format!("[{}]", span.text())))
    }

    /// Applies `edit` to the value at `span`. Returns `None` unless `span` is in a JSONC file.
    pub(crate) fn edit_tree(
        span: &Span,
        edit: impl Fn(&mut Node, &KeyPath) -> Option<()> + 'static,
    ) -> Option<Self> {
        is_in_jsonc_file(span).then(|| Self::EditTree(span.clone(), Box::new(edit)))
    }

    /// Deletes `node`, which has no effect. Returns `None` unless it is in a JSONC file.
    pub(crate) fn delete_unused(node: &Node) -> Option<Self> {
        let span = node.key_origin().span()?.clone();
        is_in_jsonc_file(&span).then_some(Self::DeleteKey(span))
    }

    /// Like [`Self::edit_tree`], for an `edit` that does not change what the file resolves to.
    pub(crate) fn edit_equivalent(
        span: &Span,
        edit: impl Fn(&mut Node, &KeyPath) -> Option<()> + 'static,
    ) -> Option<Self> {
        is_in_jsonc_file(span).then(|| Self::EditEquivalent(span.clone(), Box::new(edit)))
    }

    /// Returns the span and the edit of a fix that changes a syntax tree.
    pub(crate) fn as_tree_edit(&self) -> Option<(&Span, &TreeEdit)> {
        match self {
            Self::EditTree(span, edit) | Self::EditEquivalent(span, edit) => Some((span, edit)),
            Self::DeleteKey(span) => Some((span, &|root, path| root.remove_path(path).map(drop))),
            _ => None,
        }
    }

    /// Whether the fix can widen a permission or cause another error, so that only a preview shows
    /// whether `--fix` keeps it.
    pub(crate) fn needs_preview(&self) -> bool {
        matches!(
            self,
            Self::ReplaceText(..)
                | Self::EditTree(..)
                | Self::MoveFile { .. }
                | Self::MoveToHost(_)
        )
    }
}

fn is_in_jsonc_file(span: &Span) -> bool {
    let extension = span.path().extension();
    extension.is_some_and(|extension| extension == "json" || extension == "jsonc")
}

/// Renames a key of `parent` and keeps its position. Returns `None` if `old_key` is missing or
/// `new_key` exists.
pub(crate) fn rename_key(parent: &mut Node, old_key: &str, new_key: &str) -> Option<()> {
    let object = parent.as_object_mut()?;
    let index = object.get_index_of(old_key)?;
    object.replace_index(index, new_key.into()).ok()?;
    Some(())
}

/// Returns `text` in double quotes, escaped so that it is valid in both JSON and YAML.
pub(crate) fn quote_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
