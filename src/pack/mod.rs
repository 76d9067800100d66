//! Installs and uninstalls packs: directories of agents, commands, skills, plugins and config.
//!
//! Each stage imports only from those before it:
//!
//! 1. `source` checks out a directory or Git repository, and reads its files within the limits.
//! 2. `scan` finds and validates the pack's components and config entries.
//! 3. `install` adds them to a plan. A pack owns only what the lock file records that it wrote.
//! 4. `builtin` installs the packs that are embedded in the binary.
//!
//! `lifecycle` and `inventory` combine the stages, and the other modules hold the shared types.

pub(crate) mod builtin;
mod component;
mod install;
mod inventory;
mod lifecycle;
mod orphaned_entries;
mod paths;
mod report;
mod scan;
mod selection;
mod source;
mod target;

pub(crate) use builtin::team;
pub(crate) use component::ComponentKind;
pub(crate) use install::{InstallMode, InstallOutcome, InstallRequest, PlannedInstall};
pub(crate) use inventory::{InstalledPack, list_installed_packs};
pub(crate) use lifecycle::{install_pack, uninstall_pack};
pub(crate) use orphaned_entries::remove_orphaned_entries;
pub(crate) use report::{InstallReport, SkippedItem};
pub(crate) use selection::Selection;
pub(crate) use source::{Checkout, PackSource, SubdirectoryUrl, parse_pack_name};
pub(crate) use target::InstallTarget;
