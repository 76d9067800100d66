//! The releases of the oh-my-opencode-slim plugin: which one is installed, and how they differ.

mod behaviors;
mod checks;
mod detection;
pub(crate) mod release;

pub(crate) use behaviors::Loader;
pub(crate) use detection::{InstalledPlugin, ReleaseSource};
pub(crate) use release::{PluginRelease, ReleaseRange, before};
