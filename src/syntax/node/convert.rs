//! Conversions between tree values, primitives and `serde_json` values.

use super::{Node, Object, Value};
use crate::syntax::text::Text;

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;

impl Node {
    /// Converts to JSON with placeholders unexpanded.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        self.to_json_with(&|text| text.to_template().into_owned())
    }

    /// Converts to JSON with placeholders expanded. The result can contain secrets, so display
    /// [`Self::to_json`] instead.
    pub(crate) fn to_expanded_json(&self) -> serde_json::Value {
        self.to_json_with(&|text| text.as_str().to_owned())
    }

    fn to_json_with(&self, format_text: &impl Fn(&Text) -> String) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(boolean) => (*boolean).into(),
            Value::Number(number) => number.to_json(),
            Value::String(text) => format_text(text).into(),
            Value::Array(items) => items
                .iter()
                .map(|item| item.to_json_with(format_text))
                .collect(),
            Value::Object(object) => object
                .iter()
                .map(|(key, node)| (key.clone(), node.to_json_with(format_text)))
                .collect(),
        }
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Self {
        Self::Bool(boolean)
    }
}

/// Converts an integral value to an integer, so that it prints as it does in JavaScript.
impl From<f64> for Value {
    fn from(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER {
            return Self::Number(serde_json::Number::from(number as i64).into());
        }
        serde_json::Number::from_f64(number)
            .map_or(Self::Null, |number| Self::Number(number.into()))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::String(text)
    }
}

impl From<Vec<Node>> for Value {
    fn from(items: Vec<Node>) -> Self {
        Self::Array(items.into())
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(object)
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        match json {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(boolean) => boolean.into(),
            serde_json::Value::Number(number) => Self::Number(number.into()),
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Array(items) => items
                .into_iter()
                .map(Node::built_in)
                .collect::<Vec<_>>()
                .into(),
            serde_json::Value::Object(map) => map
                .into_iter()
                .map(|(key, value)| (key, Node::built_in(value)))
                .collect::<Object>()
                .into(),
        }
    }
}
