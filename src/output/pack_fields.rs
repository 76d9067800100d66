//! Moves the models of packs' entries out of `opencode.json` while the team's config overrides them.
//! The generated model needs the same key.

use std::path::Path;

use crate::error::Result;
use crate::host::document::read_root_or_empty;
use crate::resolve::PackFieldEdit;
use crate::store::{Lockfile, Plan};
use crate::syntax::{KeyPath, Node};

/// Moves the values that `edits` suspend from the output at `path` to its lock file.
pub(super) fn suspend_pack_fields(
    plan: &mut Plan,
    path: &Path,
    edits: &[PackFieldEdit],
) -> Result<()> {
    let Ok(mut lockfile) = Lockfile::read(&plan.files, path) else {
        return Ok(());
    };
    let mut root = read_root_or_empty(&plan.files, path);
    for edit in edits.iter().filter(|edit| edit.output_path == path) {
        if let Some(value) = &edit.value_to_suspend
            && let Some(pack) = lockfile.packs.get_mut(&edit.pack_name)
        {
            let pointer = edit.key_path.to_pointer();
            root.remove_path(&edit.key_path);
            pack.managed_entries.fields.remove(&pointer);
            pack.suspended_fields.insert(pointer, value.clone());
        }
    }
    plan.write_output(path, &root, lockfile)
}

/// Moves each suspended value that `should_restore` accepts from `lockfile` back to `root`, unless
/// `root` has another value there.
pub(super) fn restore_pack_fields(
    root: &mut Node,
    lockfile: &mut Lockfile,
    should_restore: impl Fn(&KeyPath) -> bool,
) {
    for pack in lockfile.packs.values_mut() {
        let mut restored_paths = Vec::new();
        pack.suspended_fields.retain(|pointer, value| {
            let key_path = KeyPath::from_pointer(pointer);
            if !should_restore(&key_path) || root.get_path(&key_path).is_some() {
                return true;
            }
            root.set_path(&key_path, Node::built_in(value.as_str()));
            restored_paths.push(key_path);
            false
        });
        // `model` and `variant` are hashed together, so both must be in place.
        pack.managed_entries.record_fields(root, &restored_paths);
    }
}
