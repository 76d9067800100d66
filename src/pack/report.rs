//! What the user is told about an install or an uninstall.

use std::collections::{BTreeMap, BTreeSet};

use super::component::ComponentKind;
use crate::error::Error;
use crate::store::Change;

const MAX_CAUSE_COUNT: usize = 5;
pub(super) const CONFLICT_REASON: &str = "you have edited it, and the pack has changed it too";

#[derive(Default)]
pub(crate) struct InstallReport {
    /// The names of the components that are installed afterwards, by this run or an earlier one.
    pub(crate) installed: BTreeMap<ComponentKind, BTreeSet<String>>,
    pub(crate) skipped_items: Vec<SkippedItem>,
    /// Whether `--force` would have installed more.
    pub(crate) has_forceable_skips: bool,
    /// The number of the pack's components that `--only` omits.
    pub(crate) unselected_count: usize,
    /// The number of items that an update skips for the same reason as the previous run did. They
    /// are not in `skipped_items`.
    pub(crate) repeated_skip_count: usize,
    /// The names that components got because the pack has several of one name.
    pub(crate) renamed_items: Vec<String>,
    /// Each file that both the user and the pack changed, from the user's version to the pack's.
    pub(crate) conflicts: Vec<Change>,
    /// The top-level values that the install adds to `opencode.json` or changes there.
    pub(crate) settings: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,
}

/// A component, file or setting that was not installed, updated or removed.
#[derive(Debug)]
pub(crate) struct SkippedItem {
    pub(crate) label: String,
    pub(crate) reason: String,
}

impl InstallReport {
    pub(super) fn add_installed(&mut self, kind: ComponentKind, name: &str) {
        self.installed
            .entry(kind)
            .or_default()
            .insert(name.to_owned());
    }

    pub(super) fn is_installed(&self, kind: ComponentKind, name: &str) -> bool {
        self.installed
            .get(&kind)
            .is_some_and(|names| names.contains(name))
    }

    pub(super) fn add_skipped(&mut self, label: impl Into<String>, reason: impl Into<String>) {
        self.skipped_items.push(SkippedItem {
            label: label.into(),
            reason: reason.into(),
        });
    }

    /// Returns `error` with the first warnings and skipped items, which explain why nothing can be
    /// installed.
    pub(super) fn add_causes(&self, mut error: Error) -> Error {
        let skips = self
            .skipped_items
            .iter()
            .map(|item| format!("{} is skipped: {}", item.label, item.reason));
        for cause in self
            .warnings
            .iter()
            .cloned()
            .chain(skips)
            .take(MAX_CAUSE_COUNT)
        {
            error.message += &format!("; {cause}");
        }
        error
    }

    /// Records that `label` is skipped because the user modified it after omos wrote it.
    pub(super) fn add_skipped_as_edited(&mut self, label: &str) {
        self.add_skipped(label, "you have edited it");
    }
}
