//! Reads OpenCode's plugin lists.

use super::plugin_specifier::{is_slim_checkout, is_slim_plugin_specifier};
use super::{Host, HostFile, PLUGIN_NAME, PolicyAction};
use crate::fs::OverlayFs;
use crate::syntax::{Node, Origin};

impl Host {
    /// Returns every entry of every `plugin` and `plugins` list as `(specifier, entry)`. The
    /// specifier is a package, a URL or a path.
    pub(crate) fn plugin_entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.files
            .iter()
            .flat_map(|file| ["plugin", "plugins"].map(|key| file.root.get(key)))
            .flatten()
            .flat_map(Node::items)
            .filter_map(|entry| Some((get_specifier(entry)?, entry)))
    }

    /// Returns the specifier and the first entry that register oh-my-opencode-slim.
    pub(crate) fn find_slim_plugin(&self) -> Option<(&str, &Node)> {
        self.plugin_entries()
            .find(|(specifier, _)| self.is_slim_plugin(specifier))
    }

    /// Whether `specifier`, from one of the plugin lists, registers oh-my-opencode-slim.
    pub(crate) fn is_slim_plugin(&self, specifier: &str) -> bool {
        is_slim_plugin_specifier(specifier)
            || self.slim_checkouts.iter().any(|path| path == specifier)
    }

    /// Returns the specifiers that are paths of local copies of oh-my-opencode-slim.
    pub(super) fn find_slim_checkouts(&self, files: &OverlayFs) -> Vec<String> {
        self.plugin_entries()
            .filter(|(specifier, entry)| is_slim_checkout(files, specifier, entry))
            .map(|(specifier, _)| specifier.to_owned())
            .collect()
    }

    /// Returns the origin of the `plugins` entry or the policy that keeps the registered
    /// oh-my-opencode-slim from loading.
    pub(crate) fn find_slim_plugin_blocker(&self) -> Option<Origin> {
        let (specifier, _) = self.find_slim_plugin()?;
        if let Some(entry) = self.find_plugin_removal(PLUGIN_NAME) {
            return Some(entry.origin.clone());
        }
        let policies = self.collect_policies();
        let resource = if specifier.starts_with(PLUGIN_NAME) {
            PLUGIN_NAME
        } else {
            specifier
        };
        let statement = policies.find_denial(PolicyAction::Plugin, resource)?;
        Some(statement.origin.clone())
    }

    /// Returns the `plugins` entry that removes the plugin `plugin_id`, unless a later entry
    /// enables it again.
    pub(crate) fn find_plugin_removal(&self, plugin_id: &str) -> Option<&Node> {
        if !self.version.has_policies() {
            return None;
        }

        let mut removal = None;
        for (specifier, entry) in self.plugin_entries() {
            let selector = specifier.strip_prefix('-').unwrap_or(specifier);
            let is_registration = plugin_id == PLUGIN_NAME && self.is_slim_plugin(specifier);
            if selector == "*" || selector == plugin_id || is_registration {
                removal = specifier.starts_with('-').then_some(entry);
            }
        }
        removal
    }
}

/// Returns the specifier of a plugin `entry`: a string, `[specifier, options]` or `{package}`.
fn get_specifier(entry: &Node) -> Option<&str> {
    let specifier = entry.items().first().or(entry.get("package"));
    specifier.unwrap_or(entry).as_str()
}

impl HostFile {
    /// Whether a plugin list in the file registers oh-my-opencode-slim.
    pub(crate) fn registers_slim_plugin(&self, files: &OverlayFs) -> bool {
        remove_slim_plugin(files, &mut self.root.clone())
    }
}

/// Removes oh-my-opencode-slim from the plugin lists in `root`, the content of an
/// `opencode.json` or `tui.json`. Returns whether it was in one.
pub(crate) fn remove_slim_plugin(files: &OverlayFs, root: &mut Node) -> bool {
    let mut has_removed = false;
    for key in ["plugin", "plugins"] {
        let Some(plugins) = root.get_mut(key).and_then(Node::as_array_mut) else {
            continue;
        };
        let previous_count = plugins.len();
        plugins.retain(|entry| {
            !get_specifier(entry).is_some_and(|specifier| {
                is_slim_plugin_specifier(specifier) || is_slim_checkout(files, specifier, entry)
            })
        });
        has_removed |= plugins.len() < previous_count;
    }
    has_removed
}
