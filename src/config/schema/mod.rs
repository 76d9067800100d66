//! Every config option as data.
//!
//! The same tables validate files, supply defaults, parse the values of `config set`, and generate
//! the JSON Schemas.

mod agents;
mod features;
mod json;
mod plugin;
mod release_rules;
mod releases;
mod scalar;
mod settings;
mod types;

use crate::syntax::Node;

pub(crate) use agents::{
    ACP_AGENT, AGENT, COUNCIL, FLAT_PRESET, MODEL_ENTRY, PRESET_MARKETPLACE, STRUCTURED_PRESET,
};
pub(crate) use features::INTERVIEW;
pub(crate) use features::{
    BACKGROUND_JOBS, CONCURRENCY, FALLBACK, MULTIPLEXER, ORCHESTRATOR_WAKE, REPROBE, SIDEBAR,
    WAKE_KINDS, WEBFETCH,
};
pub(crate) use json::build_json_schema;
pub(crate) use plugin::{COMMAND_NAMES, PLUGIN};
pub(crate) use release_rules::{Handling, ReleaseRule, ValueFilter};
pub(crate) use releases::is_read_by_some_release;
pub(crate) use scalar::StringFormat;
pub(crate) use settings::{
    AGENT_SETTINGS, CLASSIFIER, DOCTOR, GUARD, LANGUAGE_RULE, POLICY, PROFILE, PROFILE_FILE,
    SETTINGS, URL_PATTERNS,
};
pub(crate) use types::{
    FieldSchema, InvalidValuePolicy, ObjectSchema, UnknownKeyPolicy, UnsupportedKeys, ValueType,
};

impl ValueType {
    /// Returns the type of the value at `path` inside a value of this type, or `None` if the schema
    /// has no such path.
    pub(crate) fn find_type_at(self, path: &[impl AsRef<str>]) -> Option<Self> {
        path.iter().try_fold(self, |value_type, key| {
            value_type.find_child_type(key.as_ref())
        })
    }

    /// Returns the type of the entry or list item `key` in a value of this type.
    fn find_child_type(self, key: &str) -> Option<Self> {
        let is_index = key.parse::<usize>().is_ok();
        match self {
            Self::Object(schema) => schema.find_value_type(key),
            Self::Preset => STRUCTURED_PRESET
                .find_value_type(key)
                .or(FLAT_PRESET.find_value_type(key)),
            Self::Union(branches) => branches
                .iter()
                .find_map(|branch| branch.find_child_type(key)),
            Self::List(item) | Self::NonEmptyList(item) | Self::UniqueList(item) if is_index => {
                Some(*item)
            }
            Self::NameList(_) if is_index => Some(Self::Text(StringFormat::Plain)),
            Self::Any => Some(Self::Any),
            _ => None,
        }
    }
}

impl ObjectSchema {
    /// Returns the value at `path` in `root`, which has this schema, or else that option's default.
    pub(super) fn get_or_default(&'static self, root: &Node, path: &[&str]) -> Option<Node> {
        let (key, parent_path) = path.split_last()?;
        if let Some(value) = root.get_path(path) {
            return Some(value.clone());
        }
        let parent_schema = ValueType::Object(self)
            .find_type_at(parent_path)?
            .as_object_schema()?;
        parent_schema.find_field(key)?.default_value()
    }
}
