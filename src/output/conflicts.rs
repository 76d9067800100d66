//! Merge conflicts in an output and in its lock file.

use std::path::Path;

use super::scope::Scope;
use crate::diagnostic::{Diagnostic, codes};
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::resolve::{ResolveOptions, load_or_recover_lockfile};
use crate::store::{Lockfile, Plan};
use crate::syntax::jsonc::{self, PlaceholderSyntax};
use crate::syntax::{Node, find_conflict_marker, split_conflict};

/// What one side of a conflict has besides generated fields.
#[derive(PartialEq)]
struct UserContent {
    root: Node,
    comments: Vec<String>,
}

/// Stages our side of each conflicted output of `scope` whose sides differ only in generated
/// fields. With `force`, they may differ in modified fields too.
pub(super) fn resolve_output_conflicts(
    plan: &mut Plan,
    options: &ResolveOptions,
    scope: &Scope,
    force: bool,
) -> Result<()> {
    for path in scope.list_output_paths(&plan.files) {
        let Ok(Some(source)) = plan.files.read(&path) else {
            continue;
        };
        let Some([ours, theirs]) = split_conflict(&source.text) else {
            continue;
        };
        let [our_content, their_content] = [&ours, &theirs].map(|text| {
            let mut files = plan.files.clone();
            files.stage(&path, Some(text.clone()));
            extract_user_content(&files, options, scope, &path, force)
        });
        if our_content.is_some() && our_content == their_content {
            plan.write_text(&path, ours)?;
            plan.notes.push(format!(
                "resolved the merge conflict in {}; run `git add` on it and on omos.lock",
                plan.files.env.display_path(&path)
            ));
        }
    }
    Ok(())
}

/// Returns `None` if `output` is invalid or has no team. With `force`, modified fields are omitted.
fn extract_user_content(
    files: &OverlayFs,
    options: &ResolveOptions,
    scope: &Scope,
    output: &Path,
    force: bool,
) -> Option<UserContent> {
    let source = files.read(output).ok()??;
    let document = files.parse_jsonc(&source, PlaceholderSyntax::Host).ok()?;
    let root = document.root.as_ref()?;
    let lockfile = load_or_recover_lockfile(files, options, output, scope.project()).ok()?;
    let mut entries = lockfile.team?.as_ref().clone();
    if force {
        entries.record_fields(root, &entries.find_modified_paths(root));
    }
    Some(UserContent {
        root: entries.strip_owned_fields(root),
        comments: jsonc::find_comments(&source.text)
            .map(str::to_owned)
            .collect(),
    })
}

/// Reports each lock file of `scope` that has conflict markers.
pub(super) fn check_lockfile_conflicts(files: &OverlayFs, scope: &Scope) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for output in scope.list_output_paths(files) {
        if let Ok(Some(source)) = files.read(&Lockfile::get_path(&output))
            && let Some(range) = find_conflict_marker(&source.text)
        {
            let diagnostic = codes::INVALID_LOCKFILE
                .report_at(
                    &source.create_span(range),
                    "omos.lock has Git conflict markers",
                )
                .with_help("run `omos resolve --write`, which combines both sides");
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}
