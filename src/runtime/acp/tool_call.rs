//! A tool call of an ACP agent, which may arrive in several partial updates.

use serde::Deserialize;
use serde_json::Value;

use super::lenient::{deserialize_or_default, deserialize_valid_items};
use crate::text::escape_control_chars;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolCall {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub(super) tool_call_id: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub(super) title: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    kind: Option<String>,
    #[serde(deserialize_with = "deserialize_valid_items")]
    locations: Vec<Location>,
    raw_input: Option<Value>,
}

#[derive(Clone, Deserialize)]
struct Location {
    path: String,
}

impl ToolCall {
    /// Replaces each field that `update` has.
    pub(super) fn merge(&mut self, update: Self) {
        self.title = update.title.or(self.title.take());
        self.kind = update.kind.or(self.kind.take());
        self.raw_input = update.raw_input.or(self.raw_input.take());
        if !update.locations.is_empty() {
            self.locations = update.locations;
        }
    }

    /// Describes the call on one line for a permission prompt. Its input is never shortened, and
    /// comes first, so that a long title cannot hide it.
    pub(super) fn describe(&self) -> String {
        let mut parts = Vec::from_iter(self.format_input());
        let title = self.title.clone().filter(|title| !parts.contains(title));
        let paths = self.locations.iter().map(|location| location.path.clone());
        parts.extend(title.into_iter().chain(self.kind.clone()).chain(paths));

        let description = match &parts[..] {
            [] => "an action that it did not describe".to_owned(),
            [only] => only.clone(),
            [first, others @ ..] => format!("{first} ({})", others.join(", ")),
        };
        escape_control_chars(&description).into_owned()
    }

    /// Returns the command if the input has nothing else, and otherwise the input as JSON.
    fn format_input(&self) -> Option<String> {
        match self.raw_input.as_ref()? {
            Value::String(text) => Some(text.clone()),
            Value::Object(fields) if fields.is_empty() => None,
            Value::Object(fields)
                if fields.len() == 1
                    && let Some(Value::String(command)) = fields.get("command") =>
            {
                Some(command.clone())
            }
            input => Some(input.to_string()),
        }
    }
}
