//! The tools that omos adds to OpenCode: `webfetch`, `ast_grep_search` and `ast_grep_replace`.

mod ast_grep;
mod call;
mod webfetch;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::{Caller, HookContext};
use super::tool_definition::ToolDefinition;
use crate::error::{Context, Result, bail};
use crate::resolve::Resolution;
use call::Call;

const WEBFETCH: &str = "webfetch";
const SEARCH: &str = "ast_grep_search";
const REPLACE: &str = "ast_grep_replace";

#[derive(Deserialize)]
pub(super) struct RunEvent {
    #[serde(default)]
    session: String,
    #[serde(default)]
    agent: String,
    tool: String,
    input: Value,
}

#[derive(Default, Serialize)]
pub(super) struct RunReply {
    /// The tool's output, or its error message.
    text: String,
    failed: bool,
    /// An image that accompanies `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<Image>,
}

#[derive(Serialize)]
struct Image {
    mime: String,
    /// A `data:` URL.
    url: String,
}

impl From<String> for RunReply {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

/// Returns the tools that `resolution` enables, by name.
pub(super) fn list_definitions(
    context: &HookContext,
    resolution: &Resolution,
) -> IndexMap<&'static str, ToolDefinition> {
    let mut tools = IndexMap::new();
    if !context.runs_native_team(resolution) {
        return tools;
    }
    let values = &resolution.config.values;
    if values.replaces_webfetch {
        tools.insert(WEBFETCH, webfetch::define_tool());
    }
    if ast_grep::find_program(context.env()).is_some() {
        tools.insert(SEARCH, ast_grep::define_search_tool());
        tools.insert(REPLACE, ast_grep::define_replace_tool());
    }
    tools.retain(|name, _| !values.disabled.tools.contains(name));
    tools
}

pub(super) fn run_tool(context: &HookContext, event: RunEvent, caller: &impl Caller) -> RunReply {
    let call = Call::new(context, caller, &event.session, &event.agent);
    dispatch_tool(&call, &event.tool, event.input).unwrap_or_else(|error| RunReply {
        failed: true,
        ..error.message.into()
    })
}

fn dispatch_tool(call: &Call, tool: &str, input: Value) -> Result<RunReply> {
    match tool {
        WEBFETCH => webfetch::fetch_page(call, &parse_input(input)?),
        SEARCH => ast_grep::search_code(call, &parse_input(input)?).map(RunReply::from),
        REPLACE => ast_grep::replace_code(call, &parse_input(input)?).map(RunReply::from),
        _ => bail!("unknown tool `{tool}`"),
    }
}

/// Parses a tool's `input`. Models write `null` for an argument that they omit.
fn parse_input<Input: DeserializeOwned>(mut input: Value) -> Result<Input> {
    if let Some(fields) = input.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    serde_path_to_error::deserialize(input).context("invalid arguments")
}
