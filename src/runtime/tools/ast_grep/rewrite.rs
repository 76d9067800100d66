//! Writes the replacements that ast-grep has computed, once every file has passed its checks.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde_json::json;
use similar::TextDiff;

use super::program::{Match, MatchesByFile};
use crate::env::canonicalize_or_keep;
use crate::error::{Context, Result, ensure};
use crate::runtime::protocol::PermissionRequest;
use crate::runtime::tools::call::Call;

struct FileEdit<'a> {
    path: &'a Path,
    old_text: String,
    new_text: String,
}

/// Removes each match that lies inside an earlier one, and returns their number.
pub(super) fn remove_nested_matches(matches: &mut MatchesByFile) -> usize {
    let mut removed_count = 0;
    for file_matches in matches.values_mut() {
        let mut previous_end = 0;
        file_matches.retain(|item| {
            let range = item
                .replacement_offsets
                .as_ref()
                .unwrap_or(&item.range.byte_offset);
            let is_nested = range.start < previous_end;
            removed_count += usize::from(is_nested);
            if !is_nested {
                previous_end = range.end;
            }
            !is_nested
        });
    }
    removed_count
}

/// Replaces all of `matches`. Changes nothing if the guard, a rule or the user refuses any file.
pub(super) fn apply_replacements(call: &Call, matches: &MatchesByFile) -> Result<()> {
    let mut edits = Vec::new();
    for (path, file_matches) in matches {
        let mut replacements = file_matches
            .iter()
            .filter_map(|item| item.replacement.as_ref());
        let input = json!({"path": path, "newString": replacements.join("\n")});
        call.check_guard("edit", &input)?;
        edits.push(compute_edit(path, file_matches)?);
    }
    for edit in &edits {
        request_edit(call, edit)?;
    }

    // The user may have edited a file while the prompt was open.
    for edit in &edits {
        ensure!(
            read_text(edit.path)? == edit.old_text,
            "nothing was changed, because {} has changed meanwhile",
            edit.path.display()
        );
    }
    for (index, edit) in edits.iter().enumerate() {
        fs::write(edit.path, &edit.new_text).with_context(|| {
            format!(
                "cannot write {}, after {index} other files",
                edit.path.display()
            )
        })?;
    }
    Ok(())
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn compute_edit<'a>(path: &'a Path, matches: &[Match]) -> Result<FileEdit<'a>> {
    let old_text = read_text(path)?;
    let mut new_text = old_text.clone();
    for item in matches.iter().rev() {
        let (range, replacement) = item
            .replacement_offsets
            .clone()
            .zip(item.replacement.as_ref())
            .context("ast-grep sent no replacement")?;
        ensure!(
            old_text.get(item.range.byte_offset.clone()) == Some(&item.text)
                && old_text.get(range.clone()).is_some(),
            "nothing was changed, because {} has changed meanwhile",
            path.display()
        );
        if old_text.contains("\r\n") {
            new_text.replace_range(
                range,
                &replacement.replace("\r\n", "\n").replace('\n', "\r\n"),
            );
        } else {
            new_text.replace_range(range, replacement);
        }
    }
    Ok(FileEdit {
        path,
        old_text,
        new_text,
    })
}

/// Requests the `edit` permission for the file of `edit`, and for its target if that is a symlink.
/// Each file gets its own prompt, since OpenCode shows only one diff in each.
fn request_edit(call: &Call, edit: &FileEdit) -> Result<()> {
    let cwd = &call.env().cwd;
    let mut target = canonicalize_or_keep(edit.path);
    if let Ok(relative_path) = target.strip_prefix(canonicalize_or_keep(cwd)) {
        target = cwd.join(relative_path);
    }
    for path in [edit.path, &target].into_iter().unique() {
        let resource = call.request_directory(path)?;
        let diff = TextDiff::from_lines(&edit.old_text, &edit.new_text);
        call.request_permission(&PermissionRequest {
            patch: Some(diff.unified_diff().header(&resource, &resource).to_string()),
            ..PermissionRequest::new("edit", &resource)
        })?;
    }
    Ok(())
}

/// Fails if `rewrite` uses a variable that `pattern` lacks, which ast-grep would replace with nothing.
pub(super) fn check_variables(pattern: &str, rewrite: &str) -> Result<()> {
    let defined_variables = list_variables(pattern);
    for variable in list_variables(rewrite) {
        ensure!(
            defined_variables.contains(&variable),
            "`rewrite` uses {variable}, which `pattern` does not define"
        );
    }
    Ok(())
}

/// Returns each `$NAME` and `$$$NAME` in `text`.
fn list_variables(text: &str) -> Vec<&str> {
    let is_name_char = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let mut variables = Vec::new();
    let mut remaining = text;
    while let Some(start) = remaining.find('$') {
        let from_name = remaining[start..].trim_start_matches('$');
        let after_name = from_name.trim_start_matches(is_name_char);
        if from_name.starts_with(|c: char| is_name_char(c) && !c.is_ascii_digit()) {
            variables.push(&remaining[start..remaining.len() - after_name.len()]);
        }
        remaining = after_name;
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_variables_rejects_other_name_or_arity() {
        assert!(check_variables("f($A, $$$REST)", "$g($$$REST, $A, '$1', $)").is_ok());
        assert!(check_variables("f($$$ARGS)", "g($$$ARG)").is_err());
        assert!(check_variables("f($$$ARGS)", "g($ARGS)").is_err());
    }
}
