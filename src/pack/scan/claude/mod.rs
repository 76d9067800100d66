//! Reads the formats of Claude Code, and converts them to what both OpenCode versions accept.

mod convert;
mod header;
mod manifests;
mod tools;

pub(super) use self::convert::Converter;
pub(super) use self::header::read_fields;
pub(super) use self::manifests::{PluginManifests, is_plugin_directory};
