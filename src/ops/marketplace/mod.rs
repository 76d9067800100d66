//! Searches the marketplace, and installs, enables and removes its packages.

mod activation;
mod query;
mod storage;

pub(crate) use activation::{
    ActivationOutcome, disable_packages, enable_packages, refresh_agents, uninstall_packages,
};
pub(crate) use query::{InstalledPackage, find_package, list_packages, search_registry};
pub(crate) use storage::{
    Acquisition, fetch_for_install, fetch_updates, read_package_file, store_packages,
};

use crate::error::Result;
use crate::fs::OverlayFs;
use crate::marketplace::Registry;
use crate::resolve::{Resolution, ResolveOptions};

/// Returns the registry, which offers the packages that suit the working directory's setup.
pub(crate) fn open_registry(files: &OverlayFs, options: &ResolveOptions) -> Result<Registry> {
    Registry::new(
        &files.env,
        Resolution::load_for_cwd(files, options).loader(),
    )
}
