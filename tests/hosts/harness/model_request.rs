//! A request that the mock model server received.

use std::collections::BTreeMap;

use serde_json::Value;

/// How the result of the `subagent` tool starts on a host that runs subagents in the background.
const BACKGROUND_ANNOUNCEMENT: &str = "The subagent is working in the background";

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Debug)]
pub struct ChatMessage<'a> {
    pub role: &'a str,
    pub text: String,
}

impl ModelRequest {
    /// The name of the requested model, which is empty in a page fetch.
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// Returns the messages. A background subagent's result replaces the tool result that announced
    /// it, so that every host's conversation has the same shape.
    pub fn list_messages(&self) -> Vec<ChatMessage<'_>> {
        let mut messages: Vec<ChatMessage> = Vec::new();
        for message in iter_array_items(&self.body["messages"]) {
            let role = message["role"].as_str().unwrap();
            let text = extract_text(&message["content"]);
            let is_background_result = role != "tool" && text.contains("</background-result>");
            let announcement = messages
                .iter_mut()
                .find(|previous| previous.text.starts_with(BACKGROUND_ANNOUNCEMENT));
            match announcement {
                Some(announcement) if is_background_result => announcement.text = text,
                _ => messages.push(ChatMessage { role, text }),
            }
        }
        messages
    }

    /// Returns the text of each message from `role`.
    pub fn list_texts(&self, role: &str) -> Vec<String> {
        let messages = self.list_messages().into_iter();
        messages
            .filter(|message| message.role == role)
            .map(|message| message.text)
            .collect()
    }

    pub fn system_prompt(&self) -> String {
        self.list_texts("system").join("\n")
    }

    /// Returns the names of the tools that the request offers.
    pub fn list_tools(&self) -> Vec<&str> {
        iter_array_items(&self.body["tools"])
            .filter_map(|tool| tool["function"]["name"].as_str())
            .collect()
    }

    /// Whether the host asks for the title of a session.
    pub(super) fn is_for_title(&self) -> bool {
        self.list_tools().is_empty() && self.system_prompt().contains("title")
    }

    /// Returns the first session ID in a tool result, or an empty string.
    pub(super) fn find_task_id(&self) -> String {
        let results = self.list_texts("tool").join("\n");
        let mut words = results.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let id = words.find(|word| word.starts_with("ses_"));
        id.unwrap_or_default().to_owned()
    }

    /// Returns `text` with `$VERDICT` replaced by the marker that `omos review` asks for.
    pub(super) fn fill_verdict_marker(&self, text: &str) -> String {
        let prompt = self.list_texts("user").concat();
        let marker = prompt
            .split(['`', ':'])
            .find(|word| word.starts_with("VERDICT-"));
        text.replace("$VERDICT", marker.unwrap_or_default())
    }

    /// Whether the result of a background subagent is still outstanding.
    pub(super) fn is_waiting_for_subagent(&self) -> bool {
        let results = self.list_texts("tool");
        results
            .iter()
            .any(|result| result.starts_with(BACKGROUND_ANNOUNCEMENT))
    }
}

/// Returns the text of a message's `content`, which is a string or a list of parts.
fn extract_text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}

/// Yields the items of `value`, or nothing if it is not an array.
fn iter_array_items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
