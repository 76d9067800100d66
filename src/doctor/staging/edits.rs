//! Stages the text edits, tree edits and file moves of a set of findings.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::ptr;

use itertools::Itertools;

use crate::config::FileKind;
use crate::diagnostic::Diagnostic;
use crate::doctor::findings::Finding;
use crate::doctor::fix::host_move::{HostMove, ListInsertion};
use crate::doctor::fix::{Fix, TreeEdit};
use crate::error::{Context, Result};
use crate::host::document::with_schema;
use crate::store::{FileState, Plan};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Span, edit};

/// One edit, with the diagnostic that it resolves.
struct PendingEdit<'a, Change: ?Sized> {
    diagnostic: &'a Diagnostic,
    span: &'a Span,
    change: &'a Change,
}

/// The edits to one file in one round.
#[derive(Default)]
struct FileEdits<'a> {
    text: Vec<PendingEdit<'a, str>>,
    tree: Vec<PendingEdit<'a, TreeEdit>>,
    deleted_keys: Vec<Span>,
}

/// Stages the fixes of `findings` that edit or move files. Returns the diagnostics with at least
/// one staged fix.
pub(crate) fn stage_file_edits(plan: &mut Plan, findings: &[&Finding]) -> Result<Vec<Diagnostic>> {
    let mut edits_by_file = BTreeMap::<&Path, FileEdits>::new();
    let mut moves = Vec::new();
    let mut host_moves = Vec::new();
    let mut additions = Vec::new();
    for Finding { diagnostic, fixes } in findings {
        for fix in fixes {
            match fix {
                Fix::ReplaceText(span, change) => {
                    let edits = edits_by_file.entry(span.path()).or_default();
                    edits.text.push(PendingEdit {
                        diagnostic,
                        span,
                        change,
                    });
                }
                _ if let Some((span, change)) = fix.as_tree_edit() => {
                    let edits = edits_by_file.entry(span.path()).or_default();
                    edits.tree.push(PendingEdit {
                        diagnostic,
                        span,
                        change,
                    });
                    if matches!(fix, Fix::DeleteKey(_)) {
                        edits.deleted_keys.push(span.clone());
                    }
                }
                Fix::MoveFile { from, to } => moves.push((diagnostic, from, to)),
                Fix::MoveToHost(host_move) => host_moves.push((diagnostic, host_move)),
                Fix::AddSettings(path, insertions) => {
                    additions.push((diagnostic, path, insertions))
                }
                _ => {}
            }
        }
    }

    let mut fixed = Vec::new();
    for (path, edits) in edits_by_file {
        // A text edit shifts every span, so the file's tree edits wait for the next round.
        if edits.text.is_empty() {
            fixed.extend(stage_tree_edits(plan, path, edits)?);
        } else {
            fixed.extend(stage_text_edits(plan, path, edits.text)?);
        }
    }
    for (diagnostic, host_move) in host_moves {
        if stage_host_move(plan, host_move)? {
            fixed.push(diagnostic);
        }
    }
    for (diagnostic, path, insertions) in additions {
        if plan.edit_config(FileKind::Settings, path, |root| {
            Ok(insert_items(root, insertions))
        })? {
            fixed.push(diagnostic);
        }
    }
    for (diagnostic, from, to) in moves {
        if !plan.files.exists(to) {
            plan.set_state(to, plan.read_state(from)?)?;
            plan.set_state(from, FileState::Absent)?;
            fixed.push(diagnostic);
        }
    }

    Ok(fixed
        .into_iter()
        .unique_by(|diagnostic| ptr::from_ref(*diagnostic))
        .cloned()
        .collect())
}

/// Applies `insertions` to `root`, and returns whether all of them apply.
fn insert_items(root: &mut Node, insertions: &[ListInsertion]) -> bool {
    insertions
        .iter()
        .all(|insertion| insertion.apply(root).is_some())
}

/// Stages `host_move` unless it is already staged. Returns whether its keys are gone.
fn stage_host_move(plan: &mut Plan, host_move: &HostMove) -> Result<bool> {
    let Some(mut source_root) = plan.read_json(&host_move.source, PlaceholderSyntax::Config)?
    else {
        return Ok(false);
    };
    let removed_count = host_move
        .keys
        .iter()
        .filter_map(|key| source_root.remove_path(key))
        .count();
    if removed_count < host_move.keys.len() {
        return Ok(removed_count == 0);
    }

    if !host_move.insertions.is_empty() {
        let destination = &host_move.destination;
        let mut root = plan
            .read_json(destination, PlaceholderSyntax::Host)?
            .unwrap_or_else(|| with_schema(Node::empty_object()));
        if !insert_items(&mut root, &host_move.insertions) {
            return Ok(false);
        }
        plan.write_json(destination, PlaceholderSyntax::Host, &root)?;
    }
    stage_root(plan, &host_move.source, &source_root, &[])?;
    Ok(true)
}

/// Stages those of the non-empty `edits` that do not conflict, and returns their diagnostics.
fn stage_text_edits<'a>(
    plan: &mut Plan,
    path: &Path,
    mut edits: Vec<PendingEdit<'a, str>>,
) -> Result<Vec<&'a Diagnostic>> {
    edits.sort_by_key(|edit| edit.span.start);
    let old_text = &edits[0].span.source.text;

    let mut new_text = String::new();
    let mut offset = 0;
    let mut fixed = Vec::new();
    let mut new_keys = HashSet::new();
    for PendingEdit {
        diagnostic,
        span,
        change,
    } in edits
    {
        if span.start < offset {
            continue;
        }
        // Two misspellings of one key must not both get its name. The next round checks the second.
        let is_key = old_text[span.end..]
            .trim_start_matches(['"', ' '])
            .starts_with(':');
        if is_key && !new_keys.insert((change, find_parent_path(plan, span))) {
            continue;
        }
        new_text.extend([&old_text[offset..span.start], change]);
        offset = span.end;
        fixed.push(diagnostic);
    }
    new_text.push_str(&old_text[offset..]);

    stage_text(plan, path, new_text)?;
    Ok(fixed)
}

/// Returns the key path of the object that contains `key`, if its file is JSONC.
fn find_parent_path(plan: &Plan, key: &Span) -> Option<Vec<String>> {
    let document = plan
        .files
        .parse_jsonc(&key.source, get_placeholder_syntax(key.path()))
        .ok()?;
    let path = document.root.as_ref()?.find_path_at_offset(key.start);
    let (_, parent_path) = path.split_last()?;
    Some(parent_path.to_vec())
}

/// Stages each of `edits` whose target survives the earlier ones, and returns their diagnostics.
fn stage_tree_edits<'a>(
    plan: &mut Plan,
    path: &Path,
    edits: FileEdits<'a>,
) -> Result<Vec<&'a Diagnostic>> {
    let Some(original) = plan.read_json(path, get_placeholder_syntax(path))? else {
        return Ok(Vec::new());
    };

    let mut root = original.clone();
    let mut fixed = Vec::new();
    for PendingEdit {
        diagnostic,
        span,
        change,
    } in edits.tree
    {
        if let Some(key_path) = find_target_path(&root, span)
            && change(&mut root, &key_path).is_some()
        {
            fixed.push(diagnostic);
        }
    }
    if root == original {
        return Ok(Vec::new());
    }

    stage_root(plan, path, &root, &edits.deleted_keys)?;
    Ok(fixed)
}

/// Returns the path of the key or value at `span`, unless an earlier edit has removed it from
/// `root`.
pub(super) fn find_target_path(root: &Node, span: &Span) -> Option<KeyPath> {
    let key_path = root.find_path_at_offset(span.start);
    let node = root.get_path(&key_path)?;
    (node.key_span.as_ref() == Some(span) || node.span() == Some(span)).then_some(key_path)
}

/// Stages `root` as the value of the JSONC file at `path`, without the comments of
/// `deleted_keys`. Fails if the file is missing or does not parse.
pub(crate) fn stage_root(
    plan: &mut Plan,
    path: &Path,
    root: &Node,
    deleted_keys: &[Span],
) -> Result<()> {
    let source = plan.files.read(path)?;
    let document = source
        .and_then(|source| {
            plan.files
                .parse_jsonc(&source, get_placeholder_syntax(path))
                .ok()
        })
        .with_context(|| format!("cannot parse {}", plan.files.env.display_path(path)))?;
    let rewritten = edit::rewrite_document(&document, root, deleted_keys, &plan.files)?;
    stage_text(plan, path, rewritten.text.clone())
}

/// Stages `text`, with a backup if `path` is one of omos's config files.
///
/// A preview gets no backup: excluding one from Git can start `git`, which `doctor` without `--fix`
/// must not do.
fn stage_text(plan: &mut Plan, path: &Path, text: String) -> Result<()> {
    if is_omos_config(path) && !plan.is_preview() {
        plan.write_with_backup(path, text)
    } else {
        plan.write_text(path, text)
    }
}

/// Whether `path` has the name of a team config file or of `omos.jsonc`.
pub(crate) fn is_omos_config(path: &Path) -> bool {
    [FileKind::Plugin, FileKind::Settings]
        .iter()
        .flat_map(|kind| kind.file_names())
        .any(|name| path.ends_with(name))
}

fn get_placeholder_syntax(path: &Path) -> PlaceholderSyntax {
    if is_omos_config(path) {
        PlaceholderSyntax::Config
    } else {
        PlaceholderSyntax::Host
    }
}
