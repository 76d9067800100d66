//! The agent packages of the oh-my-opencode-slim marketplace: their format, the registry that
//! serves them, and the store that omos shares with the plugin.

mod canonical;
mod id;
mod lease;
mod manifest;
mod package;
mod registry;
mod store;
mod validation;

pub(crate) use id::{PackageId, Selector};
pub(crate) use lease::Lease;
pub(crate) use manifest::{Manifest, ModelPolicy, PromptMode, Routing};
pub(crate) use package::Package;
pub(crate) use registry::{Download, Registry};
pub(crate) use store::{
    FileUpdate, PackageSource, PackageStore, get_lock_path, get_store_directory,
};
