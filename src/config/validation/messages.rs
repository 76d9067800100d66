//! Builds the message and help of each validation diagnostic.
//!
//! In each function, `path` is the key path of `node`. The validator adds the consequence.

use std::ptr;

use crate::config::agents::{BUILT_IN_NAMES, resolve_alias};
use crate::config::schema::{
    AGENT, FieldSchema, ObjectSchema, PLUGIN, SETTINGS, STRUCTURED_PRESET, UnsupportedKeys,
    ValueType,
};
use crate::diagnostic::{Diagnostic, codes};
use crate::plugin::Loader;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Value, print};
use crate::text::format_list;

/// A message shows the type of a value that is longer than this, instead of the value.
const MAX_DISPLAYED_VALUE_BYTES: usize = 48;

/// A value that another release of the plugin accepts under a different name.
struct RenamedValue {
    path: &'static [&'static str],
    old_name: &'static str,
    new_name: &'static str,
}

const RENAMED_VALUES: &[RenamedValue] = &[RenamedValue {
    path: &["multiplexer", "type"],
    old_name: "cmux",
    new_name: "cmux-tui",
}];

/// The top-level keys of `opencode.json` that users put in the plugin's file by mistake.
const OPENCODE_KEYS: &[&str] = &[
    "lsp",
    "mcp",
    "provider",
    "plugin",
    "permission",
    "model",
    "small_model",
    "instructions",
];

/// Returns a diagnostic if `node` is the old name of one of [`RENAMED_VALUES`].
pub(super) fn diagnose_renamed_value(path: &KeyPath, node: &Node) -> Option<Diagnostic> {
    let RenamedValue {
        old_name, new_name, ..
    } = RENAMED_VALUES
        .iter()
        .find(|value| path[..] == *value.path && node.as_str() == Some(value.old_name))?;

    let mut diagnostic = codes::RETIRED_KEY
        .report_at(
            &node.origin,
            format!("`{old_name}` is no longer a value of `{path}`"),
        )
        .with_help(format!("write `{new_name}`"));
    diagnostic.suggestion = Some((*new_name).to_owned());
    Some(diagnostic)
}

/// Returns the diagnostic for a `node` that `expected_type` does not accept.
pub(super) fn diagnose_invalid_value(
    path: &KeyPath,
    node: &Node,
    expected_type: &ValueType,
) -> Diagnostic {
    let subject = if path.is_empty() {
        "the config".to_owned()
    } else {
        format!("`{path}`")
    };
    let expected = expected_type.describe();
    let message = format!("{subject} must be {expected}, not {}", format_value(node));
    let diagnostic = codes::INVALID_VALUE.report_at(&node.origin, message);

    if let Some(variable) = find_unset_variable(node) {
        return diagnostic.with_help(format!("set the variable {variable}"));
    }
    match (expected_type, &node.value) {
        (ValueType::Enum(names), Value::String(text)) if text.placeholders().is_empty() => {
            diagnostic.with_suggestion(
                text.as_str(),
                names.iter().copied(),
                "use one of those values",
            )
        }
        (_, Value::Null) => diagnostic.with_help("delete the key: `null` does not unset anything"),
        (ValueType::List(_), Value::String(text)) => {
            diagnostic.with_help(get_list_help(text.as_str()))
        }
        (ValueType::Bool | ValueType::Number(_), Value::String(text))
            if is_number_or_bool(text.as_str()) =>
        {
            diagnostic.with_help(format!("write {expected} without quotes"))
        }
        _ => diagnostic.with_help(format!("write {expected}")),
    }
}

/// Returns the environment variable of the first unset placeholder in the string `node`.
fn find_unset_variable(node: &Node) -> Option<&str> {
    let placeholders = node.as_text()?.placeholders();
    placeholders
        .iter()
        .find(|placeholder| placeholder.is_unset)?
        .variable_name()
}

fn is_number_or_bool(text: &str) -> bool {
    text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok()
}

/// Returns the help for rewriting the string `text` as a list.
fn get_list_help(text: &str) -> &'static str {
    if text.contains(',') {
        "put it in brackets, with each name quoted separately"
    } else {
        "put it in brackets"
    }
}

/// Returns the diagnostic for a `disabled_*` value that is not a list.
pub(super) fn diagnose_non_list(path: &KeyPath, node: &Node) -> Diagnostic {
    let message = format!("`{path}` must be a list, not {}", node.type_name());
    let help = node.as_str().map_or("write a list of names", get_list_help);
    codes::COERCED_VALUE
        .report_at(&node.origin, message)
        .with_help(help)
}

/// Returns the diagnostic for an `item` of the list at `list_path` that is not in `valid_names`.
pub(super) fn diagnose_unknown_name(
    list_path: &KeyPath,
    item: &Node,
    valid_names: &[&str],
) -> Diagnostic {
    let valid_names = valid_names.iter().copied();
    let message = format!("`{list_path}` does not accept {}", format_value(item));
    let fallback_help = format!(
        "delete it, or use one of {}",
        format_list(valid_names.clone())
    );
    codes::COERCED_VALUE
        .report_at(&item.origin, message)
        .with_suggestion(
            item.as_str().unwrap_or_default(),
            valid_names,
            fallback_help,
        )
}

/// Returns the diagnostic for an object `node` that lacks the required `field`.
pub(super) fn diagnose_missing_key(path: &KeyPath, node: &Node, field: &FieldSchema) -> Diagnostic {
    let name = field.name;
    codes::MISSING_KEY
        .report_at(node.key_origin(), format!("`{path}` has no `{name}`"))
        .with_help(format!(
            "add `{name}`, which is {}",
            field.value_type.describe()
        ))
}

/// Returns the diagnostic for an `orchestratorPrompt` on the orchestrator itself.
pub(super) fn diagnose_orchestrator_prompt(node: &Node) -> Diagnostic {
    codes::INVALID_VALUE
        .report_at(
            node.key_origin(),
            "the orchestrator cannot have an `orchestratorPrompt`",
        )
        .with_help("move the text to `oh-my-opencode-slim/orchestrator_append.md`")
}

/// Returns the diagnostic for a key that the plugin removed or never released.
pub(super) fn diagnose_unsupported_key(
    path: &KeyPath,
    node: &Node,
    unsupported: &UnsupportedKeys,
) -> Diagnostic {
    let message = if unsupported.is_unreleased {
        format!("no release of the plugin reads `{path}`")
    } else {
        format!("`{path}` was removed")
    };
    let mut diagnostic = codes::RETIRED_KEY
        .report_at(node.key_origin(), message)
        .with_help(unsupported.help);
    diagnostic.is_removable = unsupported.is_removable;
    diagnostic
}

/// Returns the diagnostic for a `key` that `schema` does not have.
pub(super) fn diagnose_unknown_key(
    path: &KeyPath,
    key: &str,
    node: &Node,
    schema: &ObjectSchema,
    loader: Loader,
) -> Diagnostic {
    let diagnostic =
        codes::UNKNOWN_KEY.report_at(node.key_origin(), format!("unknown key `{path}`"));
    if let Some(help) = find_misplaced_key_help(key, schema, loader) {
        return diagnostic.with_help(help);
    }

    let names = schema
        .field_names()
        .filter(|name| schema.is_field_supported(loader, name));
    let fallback_help = format!("the keys here are {}", format_list(names.clone()));
    diagnostic.with_suggestion(key, names, fallback_help)
}

/// Returns help that says where `key` belongs, if it is valid somewhere other than in `schema`.
fn find_misplaced_key_help(
    key: &str,
    schema: &ObjectSchema,
    loader: Loader,
) -> Option<&'static str> {
    let is_agent_schema = schema.find_field("model").is_some();
    let is_plugin_root = ptr::eq(schema, &PLUGIN);

    if is_agent_schema {
        find_foreign_agent_key_help(key, loader)
    } else if ptr::eq(schema, &STRUCTURED_PRESET) && BUILT_IN_NAMES.contains(&resolve_alias(key)) {
        Some("move it inside `agents`: a preset is flat or structured, never both")
    } else if is_plugin_root && OPENCODE_KEYS.contains(&key) {
        Some("move it to opencode.json")
    } else if is_plugin_root && SETTINGS.find_field(key).is_some() {
        Some("move it to omos.jsonc, beside this file")
    } else if is_plugin_root && BUILT_IN_NAMES.contains(&key) {
        Some("move it under `agents`, or into a preset")
    } else if ptr::eq(schema, &SETTINGS) && PLUGIN.find_field(key).is_some() {
        Some("move it to oh-my-opencode-slim.jsonc")
    } else {
        None
    }
}

/// Returns help for an agent `key` that comes from OpenCode's config or from a related plugin.
fn find_foreign_agent_key_help(key: &str, loader: Loader) -> Option<&'static str> {
    let help = match key {
        "mode" if !AGENT.is_field_supported(loader, "primary") => {
            "set it in the agent's entry in opencode.json"
        }
        "tools" | "permissions" if !loader.reads_agent_permission() => {
            "write the rules in `agents.NAME.permissions` of opencode.json"
        }
        "mode" => "use `\"primary\": true` for an agent that you talk to",
        "disable" | "disabled" | "enabled" => "list the agent in `disabled_agents`",
        "fallback_models" | "fallbacks" | "models" => "write `model` as a list, first choice first",
        "tools" => "use `permission`",
        "prompt_append" => "put the text in `oh-my-opencode-slim/AGENT_append.md`",
        "reasoningEffort" | "reasoning_effort" | "thinking" | "textVerbosity" | "maxTokens" => {
            "move it under `options`"
        }
        "presets" | "default_preset" | "master" => {
            "council members belong under the top-level `council` key"
        }
        "top_p" | "steps" | "hidden" => "set it under `agent.NAME` in opencode.jsonc",
        _ => return None,
    };
    Some(help)
}

/// Returns `node` as JSON, or only its type if it is long or contains a secret.
pub(super) fn format_value(node: &Node) -> String {
    let json = print::format_one_line(node, PlaceholderSyntax::Config);
    if json.len() > MAX_DISPLAYED_VALUE_BYTES || contains_secret(node) {
        node.type_name().to_owned()
    } else {
        json
    }
}

fn contains_secret(node: &Node) -> bool {
    node.span()
        .is_some_and(|span| span.source.masked_text()[span.start..span.end] != *span.text())
}
