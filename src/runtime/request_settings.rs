//! Maps an agent's settings to the parts of a model request through which they reach the provider.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::protocol::RequestSettings;
use crate::config::model::AgentRuntimeConfig;
use crate::config::schema::AGENT_SETTINGS;
use crate::host::{Agent, Version};
use crate::policy::AgentSettings;
use crate::syntax::{Node, Number};

/// The settings that only omos reads, which are never sent to a provider.
const INTERNAL_KEYS: [&str; 4] = [
    "reminder",
    "reminder_file",
    "on_error_command",
    "safe_commands",
];

/// The options that OpenCode translates for each provider. It passes the others on unchanged, or
/// drops them.
pub(super) const TRANSLATED_OPTIONS: [&str; 3] =
    ["reasoningEffort", "reasoningSummary", "textVerbosity"];

/// The body field whose entries a local model server passes to its chat template.
const TEMPLATE_ARGUMENTS_FIELD: &str = "chat_template_kwargs";

const REMINDER_PREAMBLE: &str =
    "This is a standing reminder, not a message from the user. Follow it and do not answer it.";

/// Returns the changes to the requests of `agent` on `version`, with `watch_failures` unset.
pub(super) fn build_request_settings(
    version: Version,
    agent: &Agent,
    settings: &AgentSettings,
) -> RequestSettings {
    let mut request = RequestSettings {
        reminder: format_reminder(&settings.reminders),
        ..RequestSettings::default()
    };
    if version.sends_agent_options() {
        request.dropped_keys = list_dropped_keys(agent);
    } else if let Some(options) = agent.options() {
        add_provider_options(&mut request, options);
    }
    add_model_parameters(&mut request, &settings.config);
    request
}

/// Returns the run-time keys of `agent` that v1 must not forward to the provider: those at the top
/// level of its entry, and the internal ones under `options`.
fn list_dropped_keys(agent: &Agent) -> Vec<String> {
    AGENT_SETTINGS
        .field_names()
        .filter(
            |key| match agent.options().and_then(|options| options.get(key)) {
                Some(_) => INTERNAL_KEYS.contains(key),
                None => agent.fields.get(key).is_some(),
            },
        )
        .map(str::to_owned)
        .collect()
}

/// Makes `request`, the settings of `agent`, replace the options and the temperature of
/// `loaded_agent`, which v1 sends by itself.
pub(super) fn override_loaded_agent(
    request: &mut RequestSettings,
    agent: &Agent,
    loaded_agent: &Agent,
) {
    let loaded_options = loaded_agent.options().into_iter().flat_map(Node::entries);
    let temperature = loaded_agent
        .fields
        .get("temperature")
        .map(|_| "temperature");
    let loaded_keys = loaded_options.map(|(key, _)| key).chain(temperature);
    request.dropped_keys.extend(loaded_keys.map(str::to_owned));

    for (key, node) in agent.options().into_iter().flat_map(Node::entries) {
        if !INTERNAL_KEYS.contains(&key) && !request.options.contains_key(key) {
            request
                .options
                .insert(key.to_owned(), node.to_expanded_json());
        }
    }
}

/// Adds an agent's `options` to `request`, for a version that does not send them itself.
fn add_provider_options(request: &mut RequestSettings, options: &Node) {
    for (key, node) in options.entries() {
        if INTERNAL_KEYS.contains(&key) {
            continue;
        }
        let value = node.to_expanded_json();
        if !TRANSLATED_OPTIONS.contains(&key) {
            request.body.insert(key.to_owned(), value.clone());
        }
        request.options.insert(key.to_owned(), value);
    }
}

/// Adds the sampling and reasoning parameters of `config` to `request`, overriding `options`.
fn add_model_parameters(request: &mut RequestSettings, config: &AgentRuntimeConfig) {
    let sampling = &mut request.sampling;
    insert_if_set(sampling, "temperature", &config.temperature);
    insert_if_set(sampling, "topP", &config.top_p);
    insert_if_set(sampling, "maxTokens", &config.max_completion_tokens);

    if let Some(effort) = &config.reasoning_effort {
        request
            .options
            .insert("reasoningEffort".to_owned(), effort.as_str().into());
    }

    let body = &mut request.body;
    insert_if_set(body, "top_k", &config.top_k);
    insert_if_set(body, "min_p", &config.min_p);
    insert_if_set(body, "presence_penalty", &config.presence_penalty);
    insert_if_set(body, "repeat_penalty", &config.repeat_penalty);
    insert_if_set(body, "max_completion_tokens", &config.max_completion_tokens);
    insert_if_set(
        body,
        "reasoning_budget_tokens",
        &config.reasoning_budget_tokens,
    );

    if let Some(enable_thinking) = config.enable_thinking {
        let arguments = body.entry(TEMPLATE_ARGUMENTS_FIELD).or_insert(Value::Null);
        if !arguments.is_object() {
            *arguments = Map::new().into();
        }
        arguments["enable_thinking"] = enable_thinking.into();
    }
}

fn insert_if_set(fields: &mut Map<String, Value>, key: &str, number: &Option<Number>) {
    if let Some(number) = number {
        fields.insert(key.to_owned(), number.to_json());
    }
}

/// Joins `reminders` into one `<system-reminder>` element, or returns `None` if there is none.
fn format_reminder(reminders: &[Node]) -> Option<String> {
    if reminders.is_empty() {
        return None;
    }
    let text = reminders
        .iter()
        .filter_map(Node::as_str)
        .map(str::trim)
        .join("\n\n");
    Some(format!(
        "<system-reminder>\n{REMINDER_PREAMBLE}\n\n{text}\n</system-reminder>"
    ))
}
