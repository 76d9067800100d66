//! The definition of a tool that the bridge offers to models.

use indexmap::IndexMap;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct ToolDefinition {
    pub(super) description: &'static str,
    pub(super) input: InputSchema,
}

/// The subset of JSON Schema that describes a tool's input.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum InputSchema {
    Object {
        properties: IndexMap<&'static str, InputSchema>,
        required: Vec<&'static str>,
    },
    String {
        #[serde(skip_serializing_if = "str::is_empty")]
        description: &'static str,
    },
    Number {
        description: &'static str,
    },
    Boolean {
        description: &'static str,
    },
    Array {
        #[serde(skip_serializing_if = "str::is_empty")]
        description: &'static str,
        items: Box<InputSchema>,
    },
    #[serde(rename = "string")]
    Choice {
        #[serde(rename = "enum")]
        values: Vec<String>,
    },
}

impl InputSchema {
    pub(super) fn from_string_list(description: &'static str) -> Self {
        let items = Box::new(Self::String { description: "" });
        Self::Array { description, items }
    }
}
