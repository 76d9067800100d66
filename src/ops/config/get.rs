//! Looks up one value in the merged config.

use super::ConfigKey;
use crate::config::{FileKind, Settings, agents, key};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::ops::scope::ScopeFilter;
use crate::resolve::{ResolveOptions, load_config};
use crate::syntax::{KeyPath, Node};

pub(crate) struct ConfigValue {
    pub(crate) value: Node,
    /// The errors that caused a file to be skipped. Such a file may set another value.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// Returns the merged value of `config_key`, or its default. Fails if it has neither.
pub(crate) fn get_value(
    files: &OverlayFs,
    options: &ResolveOptions,
    filter: ScopeFilter,
    config_key: &ConfigKey,
) -> Result<ConfigValue> {
    let kind = config_key.file_kind();
    let search_scope = SearchScope {
        includes_user: filter != ScopeFilter::Project,
        ..filter.to_search_scope(files, options.version)
    };
    let (mut root, mut diagnostics) = if kind == FileKind::Plugin {
        let config = load_config(files, options, &search_scope);
        (config.to_node_with_defaults(), config.diagnostics)
    } else {
        let settings = Settings::load(files, &search_scope, None);
        (settings.to_node_with_defaults(), settings.diagnostics)
    };
    root.remove("$schema");
    diagnostics.retain(|diagnostic| diagnostic.skips_file);

    let path = key::resolve_key_path(&config_key.path, kind, Some(&root));
    match root
        .get_path(&path)
        .or_else(|| root.get_path(&resolve_aliases(&path)))
    {
        Some(value) => Ok(ConfigValue {
            value: value.clone(),
            diagnostics,
        }),
        None => {
            let error = Error::user(format!("`{}` is not set", config_key.path));
            Err(error.with_diagnostics(diagnostics))
        }
    }
}

/// Replaces each agent alias in `path` with the agent's canonical name.
fn resolve_aliases(path: &KeyPath) -> KeyPath {
    let mut segments = path.to_vec();
    for index in 1..path.len() {
        if path[index - 1] == "agents" {
            segments[index] = agents::resolve_alias(&path[index]).to_owned();
        }
    }
    segments.into_iter().collect()
}
