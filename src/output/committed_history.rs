//! Learns from the committed versions of a lock file which values omos generated on other machines.

use std::path::Path;

use super::placement::locate_target;
use super::scope::Scope;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::document::read_root_or_empty;
use crate::store::{History, Lockfile, Plan};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::print;
use crate::text::hash_bytes;

/// Adds the hashes in Git's recent versions of the lock files of `scope` to the outputs' histories.
///
/// Git is run only if the lock file is tracked, and only once for the same unrecorded agent fields.
pub(super) fn import_committed_history(plan: &mut Plan, scope: &Scope) -> Result<()> {
    for output in scope.list_output_paths(&plan.files) {
        let Some(fields_hash) = hash_unrecorded_fields(&plan.files, &output) else {
            continue;
        };
        let mut history = History::read(&plan.files, &output);
        if history.searched_fields_hash.as_ref() == Some(&fields_hash) {
            continue;
        }
        // Without this evidence, a value is reported as modified.
        if let Some(file) = locate_target(&plan.files, &Lockfile::get_path(&output))
            && matches!(file.is_tracked(), Ok(true))
            && let Ok(patches) = file.read_recent_patches()
        {
            for (pointer, hash) in patches.lines().rev().filter_map(parse_field_record) {
                history.add_field(&pointer, hash);
            }
            history.searched_fields_hash = Some(fields_hash);
            history.write(plan, &output)?;
        }
    }
    Ok(())
}

/// Hashes the agent fields of `output` that its lock file does not account for. Returns `None` if
/// there are none, or if the lock file records no team.
fn hash_unrecorded_fields(files: &OverlayFs, output: &Path) -> Option<String> {
    let entries = Lockfile::read(files, output).ok()?.team?;
    let root = entries.strip_team_fields(files, output, &read_root_or_empty(files, output));
    let text = print::format_one_line(root.get("agent")?, PlaceholderSyntax::Host);
    Some(hash_bytes(text.as_bytes()))
}

/// Returns the pointer and the hash in `line`, if it is a patch line that changes a record of the
/// team. Those are the ones with three levels of indentation, unlike a pack's.
fn parse_field_record(line: &str) -> Option<(String, &str)> {
    let record = line.strip_prefix(['+', '-'])?.strip_prefix("      ")?;
    let (quoted_pointer, quoted_hash) = record.rsplit_once(": ")?;
    if !quoted_pointer.starts_with("\"/agent/") {
        return None;
    }
    let hash = quoted_hash.trim_matches(['"', ',']);
    // A user's override is stored with a prefix.
    if !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some((serde_json::from_str(quoted_pointer).ok()?, hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_field_record_accepts_only_team_fields() {
        assert_eq!(
            parse_field_record(r#"-      "/agent/a/permission/bash/x: y": "0a1b","#),
            Some(("/agent/a/permission/bash/x: y".to_owned(), "0a1b"))
        );
        for line in [
            r#"+        "/agent/a/mode": "0a1b""#,
            r#"+      "/agent/a/mode": "user:0a1b""#,
            "+++ b/omos.lock",
        ] {
            assert_eq!(parse_field_record(line), None, "{line}");
        }
    }
}
