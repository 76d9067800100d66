//! A model of OpenCode, the host: which files v1 and v2 read, and how each merges them.

mod actions;
mod agents;
mod built_in;
pub(crate) mod capabilities;
pub(crate) mod definitions;
mod detection;
mod discovery;
pub(crate) mod entry;
mod load;
mod matching;
mod mcp;
mod model_ref;
mod path_matching;
mod plugin_specifier;
mod plugins;
mod policies;
mod rule_tables;
mod rules;
mod tools;
mod tui_state;
mod version;
mod version_command;

use crate::syntax::Origin;

pub(crate) use actions::{ACTIONS, canonicalize_action, canonicalize_rules};
pub(crate) use agents::Agent;
pub(crate) use built_in::BUILT_IN_COMMANDS;
pub(crate) use built_in::{
    BUILT_IN_AGENTS, build_agent_default_rules, build_default_rules, is_built_in_primary,
};
pub(crate) use discovery::SearchScope;
pub(crate) use discovery::{
    CONFIG_FILE_NAMES, SourceFormat, find_config_dirs, list_source_candidates,
};
pub(crate) use load::Host;
pub(crate) use load::HostFile;
pub(crate) use mcp::{find_server_disable_flag, is_mcp_server_enabled};
pub(crate) use model_ref::ModelRef;
pub(crate) use path_matching::PathMatching;
pub(crate) use plugin_specifier::{
    PLUGIN_NAME, is_slim_plugin_specifier, read_slim_manifest, resolve_plugin_path,
};
pub(crate) use plugins::remove_slim_plugin;
pub(crate) use policies::{Policies, PolicyAction};
pub(crate) use rules::combine_permission_layers;
pub(crate) use tools::TOOL_KINDS;
pub use tools::ToolKind;
pub(crate) use tui_state::read_saved_variants;
pub(crate) use version::{Version, VersionNumber};
pub(crate) use version_command::DetectionMode;

/// The `$schema` of OpenCode's config files.
pub(crate) const SCHEMA_URL: &str = "https://opencode.ai/config.json";

/// The name of the file that receives the generated config.
pub(crate) const OUTPUT_FILE_NAME: &str = "opencode.json";

const HOST_DEFAULT: Origin = Origin::HOST_DEFAULT;

pub(crate) mod document;
pub(crate) mod layering;
pub(crate) mod overlay;
mod permission_patch;
pub(crate) mod plugin_merge;
