//! The input and the result of installing a pack.

use super::listing::ListedItem;
use crate::diagnostic::Diagnostic;
use crate::pack::report::InstallReport;
use crate::pack::scan::placeholders::PlaceholderValues;
use crate::pack::scan::risks::Risk;
use crate::pack::selection::Selection;
use crate::pack::source::PackSource;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum InstallMode {
    /// Installs every selected component, unless the source has changed since the last install.
    #[default]
    Install,
    /// Applies the changes in the source. A file that the user deleted stays deleted.
    Update,
    /// Adds only what is missing, as on a new machine.
    Restore,
}

#[derive(Clone, Debug)]
pub(crate) struct InstallRequest {
    pub(crate) pack_name: String,
    pub(crate) source: PackSource,
    /// The value of `--root`.
    pub(crate) root: Option<String>,
    /// The components to have installed afterwards, including those of earlier runs.
    pub(crate) selection: Selection,
    /// The values of `--only` for this pack in this run, which must match its components.
    pub(crate) required_selection: Selection,
    /// The components that stay uninstalled, even if `selection` has them.
    pub(crate) exclusions: Selection,
    /// Whether files are symlinked, and not copied.
    pub(crate) use_symlinks: bool,
    /// The components that `--force` applies to, or `None` without that flag.
    pub(crate) forced_selection: Option<Selection>,
    pub(crate) mode: InstallMode,
    /// The values of `--set`.
    pub(crate) placeholder_values: PlaceholderValues,
}

pub(crate) enum InstallOutcome {
    Planned(Box<PlannedInstall>),
    /// The config has placeholders with these names and no value.
    NeedsValues(Vec<String>),
    /// The source has changed since it was installed, and the mode is not [`InstallMode::Update`].
    SourceChanged,
}

/// The summary of an install that is ready to be applied.
pub(crate) struct PlannedInstall {
    /// The directory that contains `agents/` and so on, relative to the pack's directory.
    pub(crate) root: String,
    /// The number of components that were found outside the directories of `root`.
    pub(crate) discovered_count: usize,
    pub(crate) report: InstallReport,
    pub(crate) warnings: Vec<Diagnostic>,
    /// What this change adds that needs consent.
    pub(crate) risks: Vec<Risk>,
    /// The installed components, and the entries of the pack's config.
    pub(crate) items: Vec<ListedItem>,
}
