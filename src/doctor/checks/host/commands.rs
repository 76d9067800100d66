//! Checks the slash commands in OpenCode's JSON and Markdown files.

use super::invalid_values::{HOST_REJECTS, report_invalid_field};
use super::keys::check_key_spelling;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::host::definitions::SlashCommand;
use crate::host::entry::{Expected, InvalidField};

const COMMAND_KEYS: &[&str] = &[
    "template",
    "description",
    "agent",
    "model",
    "variant",
    "subtask",
    "name",
];
const STRING_KEYS: &[&str] = &["template", "description", "agent", "model", "variant"];

/// Checks the keys of `command` and the types of their values.
pub(crate) fn check_command(
    inventory: &HostInventory,
    command: &SlashCommand,
    findings: &mut Findings,
) {
    let SlashCommand { name, fields, .. } = command;
    let component = format!("the command `{name}`");
    if !fields.is_object() {
        let field = InvalidField {
            key: name,
            node: fields,
            expected: Expected::Object,
        };
        report_invalid_field(inventory, &field, &component, findings);
        return;
    }

    check_key_spelling(inventory, fields, COMMAND_KEYS, findings);
    for (key, node) in fields.entries() {
        let expected = match key {
            "subtask" if node.as_bool().is_none() => Expected::Boolean,
            // v2 also accepts a model as an object.
            "model" if node.get("providerID").is_some() => continue,
            _ if STRING_KEYS.contains(&key) && node.as_str().is_none() => Expected::String,
            _ => continue,
        };
        let field = InvalidField {
            key,
            node,
            expected,
        };
        report_invalid_field(inventory, &field, &component, findings);
    }

    if fields.get("template").is_none() {
        let message = format!("the command `{name}` has no `template`");
        findings.add(
            HOST_REJECTS
                .report_at(fields.key_origin(), message)
                .with_consequence(inventory.describe_rejection(&component))
                .with_help("add `template`, the text that it sends"),
        );
    }
}
