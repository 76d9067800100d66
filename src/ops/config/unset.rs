//! Removes one key from a config file.

use std::path::PathBuf;

use super::ConfigKey;
use crate::config::{FileKind, key};
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::scope::ScopeFilter;
use crate::resolve::ResolveOptions;
use crate::store::Plan;

pub(crate) enum UnsetOutcome {
    Removed(EditOutcome),
    /// The file at this path does not set the key, so nothing was staged.
    NotSet(PathBuf),
}

/// Stages the removal of `config_key`. Fails if the file would become invalid.
pub(crate) fn unset_value(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    config_key: &ConfigKey,
) -> Result<UnsetOutcome> {
    let search_scope = filter.to_search_scope(&plan.files, options.version);
    let kind = select_file_kind(&plan.files, &search_scope, config_key);
    let edit = ConfigEdit::new(plan, options, kind, filter, |layer| {
        config_key.is_set_in(kind, layer.raw_root())
    });

    let root = match edit.read_root() {
        Ok(root) if !config_key.is_set_in(kind, root.as_ref()) => {
            return Ok(UnsetOutcome::NotSet(edit.path));
        }
        Ok(root) => root,
        // `stage_change` reports the parse error.
        Err(_) => None,
    };
    let path = key::resolve_key_path(&config_key.path, kind, root.as_ref());
    let outcome = edit.stage_change(&path, format!("config unset {path}"), |root| {
        root.remove_path(&path);
        Ok(())
    })?;
    Ok(UnsetOutcome::Removed(outcome))
}

/// Returns the kind of file to remove `config_key` from. That is the other kind if only a file of
/// the other kind sets it, so that a key in the wrong file can be removed.
fn select_file_kind(
    files: &OverlayFs,
    search_scope: &SearchScope,
    config_key: &ConfigKey,
) -> FileKind {
    let expected_kind = config_key.file_kind();
    if config_key.forces_settings_file {
        return expected_kind;
    }
    for kind in [expected_kind, expected_kind.other()] {
        let layers = kind.load_layers(files, search_scope, &mut Vec::new());
        if layers
            .iter()
            .any(|layer| config_key.is_set_in(kind, layer.raw_root()))
        {
            return kind;
        }
    }
    expected_kind
}
