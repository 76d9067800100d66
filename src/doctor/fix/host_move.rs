//! A fix that replaces keys of the team's config with list items in OpenCode's config.

use std::path::PathBuf;

use crate::config::Layer;
use crate::doctor::context::CheckContext;
use crate::host::{OUTPUT_FILE_NAME, SourceFormat};
use crate::syntax::{KeyPath, Node};

/// Both halves are staged together, so that a restriction is never in neither file.
pub(crate) struct HostMove {
    /// The team's config file.
    pub(crate) source: PathBuf,
    /// The keys to delete from `source`.
    pub(crate) keys: Vec<KeyPath>,
    /// OpenCode's config file, which need not exist.
    pub(crate) destination: PathBuf,
    pub(crate) insertions: Vec<ListInsertion>,
}

/// Items to add to the list at `path`, which need not exist.
pub(crate) struct ListInsertion {
    pub(crate) path: KeyPath,
    pub(crate) items: Vec<Node>,
    /// Whether the items precede the existing ones, which then override them.
    pub(crate) is_prepended: bool,
}

impl ListInsertion {
    /// Adds the items to `root`. Returns `None` if a value on the path has another type.
    pub(crate) fn apply(&self, root: &mut Node) -> Option<()> {
        if root.get_path(&self.path).is_none() {
            root.set_path(&self.path, Node::built_in(Vec::<Node>::new()));
        }
        let list = root.get_path_mut(&self.path)?.as_array_mut()?;
        let index = if self.is_prepended { 0 } else { list.len() };
        list.splice(index..index, self.items.iter().cloned());
        Some(())
    }
}

impl HostMove {
    /// Returns a move of `keys` out of `layer`, without insertions yet. Returns `None` if the
    /// plugin is not registered, or if one of OpenCode's files cannot be read.
    pub(super) fn new(context: &CheckContext, layer: &Layer, keys: Vec<KeyPath>) -> Option<Self> {
        let resolution = context.resolution;
        let is_registered = resolution.plugin.as_ref()?.entry.is_some();
        if !is_registered || !resolution.host.diagnostics.is_empty() {
            return None;
        }
        Some(Self {
            source: layer.path.clone(),
            keys,
            destination: select_destination(context, layer),
            insertions: Vec::new(),
        })
    }
}

/// Returns OpenCode's config file for the scope of `layer`: the existing one with the highest
/// precedence, or else a new one.
fn select_destination(context: &CheckContext, layer: &Layer) -> PathBuf {
    let directories = match &layer.project {
        Some(project) => vec![project.join(".opencode"), project.clone()],
        None => vec![context.files.env.config_dir()],
    };
    let existing_file = context.resolution.host.files.iter().rfind(|file| {
        matches!(file.format, SourceFormat::Json)
            && directories
                .iter()
                .any(|directory| file.path.parent() == Some(directory))
    });
    existing_file.map_or_else(
        || directories[0].join(OUTPUT_FILE_NAME),
        |file| file.path.clone(),
    )
}
