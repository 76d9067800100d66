//! Discovers, validates and merges `oh-my-opencode-slim.json[c]` and `omos.json[c]`.
//!
//! Every merged value keeps its origin. [`model`] has the result as typed structs.

pub(crate) mod agents;
mod discovery;
mod duplicate_keys;
pub(crate) mod key;
mod layer;
mod local;
mod merge;
pub(crate) mod model;
mod plugin_only;
mod presets;
pub(crate) mod profile;
pub(crate) mod schema;
mod settings;
mod team;
#[cfg(test)]
mod testing;
mod validation;

pub(crate) use discovery::{
    CandidateState, FileKind, LOCAL_FILE_NAME, LayerCandidate, SETTINGS_SCHEMA_FILE,
    get_local_layer_path,
};
pub(crate) use duplicate_keys::{find_duplicate_keys, is_commented_out};
pub(crate) use layer::{Layer, LoadOutcome};
pub(crate) use local::has_local_layer;
pub(crate) use presets::PackageLists;
pub(crate) use presets::{
    find_preset_agents_path, follow_extends, is_structured_preset, is_valid_new_name,
};
pub(crate) use settings::Settings;
pub(crate) use team::Config;
pub(crate) use validation::validate_document;
