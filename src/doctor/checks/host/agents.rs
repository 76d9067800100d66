//! Checks the agent entries in OpenCode's JSON and Markdown files.

use std::collections::HashMap;

use super::invalid_values::report_invalid_field;
use super::keys::{MISSPELT_KEY, check_key_spelling, check_rules_outside_permission};
use super::permission_list::check_permission_list;
use super::reminders::check_reminder_file;
use crate::config::model::AgentRuntimeConfig;
use crate::config::schema::{AGENT_SETTINGS, InvalidValuePolicy};
use crate::config::validate_document;
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::findings::Findings;
use crate::doctor::inventory::{HostInventory, MarkdownKind, is_markdown_source};
use crate::fs::OverlayFs;
use crate::host::entry::{AGENT_FIELDS, AgentEntry as HostEntry, FIELD_ALIASES};
use crate::syntax::Node;

/// The keys of an agent that are in neither [`AGENT_FIELDS`] nor [`FIELD_ALIASES`].
const OTHER_AGENT_KEYS: &[&str] = &["name", "tools", "permissions", "request"];

/// Keys from other tools, which OpenCode does not read in an agent.
struct ForeignKeys {
    keys: &'static [&'static str],
    severity: Severity,
    help: &'static str,
}

const FOREIGN_KEYS: &[ForeignKeys] = &[
    ForeignKeys {
        keys: &[
            "allowed-tools",
            "allowed_tools",
            "allowedTools",
            "disallowed-tools",
            "disallowedTools",
        ],
        severity: Severity::Error,
        help: "write the restrictions under `permission`",
    },
    ForeignKeys {
        keys: &[
            "mcps",
            "skills_add",
            "skills_remove",
            "orchestratorPrompt",
            "inheritModelFrom",
            "displayName",
        ],
        severity: Severity::Warning,
        help: "move it to oh-my-opencode-slim.jsonc",
    },
    ForeignKeys {
        keys: &["max_tokens"],
        severity: Severity::Warning,
        help: "write `max_completion_tokens`, which OpenCode also sends and servers prefer",
    },
];

/// Checks the keys and values of one agent `entry`.
pub(crate) fn check_agent_entry(
    inventory: &HostInventory,
    entry: &HostEntry,
    findings: &mut Findings,
) {
    let component = format!("the agent `{}`, with its deny rules", entry.name);
    for field in &entry.find_invalid_fields(inventory.version) {
        report_invalid_field(inventory, field, &component, findings);
    }

    check_agent_keys(inventory, entry.raw, findings);
    check_permission_list(inventory, entry.file, entry.raw, findings);
    if inventory.version.renames_agent_by_name_field() {
        findings.extend(check_name_field(entry));
    }
    if inventory.version.binds_variant_to_model() {
        findings.extend(check_variant_without_model(entry.raw));
    }
    if is_markdown_source(entry.file) {
        check_runtime_settings(inventory.files, entry.raw, findings);
    }
}

fn check_agent_keys(inventory: &HostInventory, entry: &Node, findings: &mut Findings) {
    let mut known_keys = [AGENT_FIELDS, OTHER_AGENT_KEYS].concat();
    known_keys.extend(FIELD_ALIASES.iter().map(|(name, _)| *name));
    known_keys.extend(AGENT_SETTINGS.field_names());
    check_key_spelling(inventory, entry, &known_keys, findings);
    check_rules_outside_permission(entry, findings);

    for (key, node) in entry.entries() {
        if let Some(foreign) = FOREIGN_KEYS
            .iter()
            .find(|foreign| foreign.keys.contains(&key))
        {
            let message = format!("OpenCode does not read `{key}` in an agent");
            findings.add(
                MISSPELT_KEY
                    .report_at(node.key_origin(), message)
                    .with_severity(foreign.severity)
                    .with_help(foreign.help),
            );
        }
    }
}

/// Returns the value of `key` in `entry` if it is a non-empty string.
fn find_string_field<'a>(entry: &'a Node, key: &str) -> Option<&'a Node> {
    entry
        .get(key)
        .filter(|node| node.as_str().is_some_and(|text| !text.is_empty()))
}

/// Reports a `name` that differs from the entry's key or file name.
fn check_name_field(entry: &HostEntry) -> Option<Diagnostic> {
    let node = find_string_field(entry.raw, "name")?;
    let name = node.as_str()?;
    if name == entry.name {
        return None;
    }

    let message = format!("the agent `{}` has the `name` `{name}`", entry.name);
    Some(
        codes::IGNORED_SETTING
            .report_at(&node.origin, message)
            .with_consequence("on OpenCode v1 delegating to it can fail under both names")
            .with_help("delete `name`: the file name or key is the agent's name"),
    )
}

fn check_variant_without_model(entry: &Node) -> Option<Diagnostic> {
    let variant = find_string_field(entry, "variant")?;
    if find_string_field(entry, "model").is_some() {
        return None;
    }

    let message = "OpenCode v2 ignores a `variant` without a `model`";
    Some(
        codes::IGNORED_SETTING
            .report_at(variant.key_origin(), message)
            .with_help("set `model` in the same entry"),
    )
}

/// Whether `key` in an agent's frontmatter is read by omos's bridge and not by OpenCode.
pub(crate) fn is_runtime_setting(key: &str) -> bool {
    AGENT_SETTINGS.find_field(key).is_some() && !AGENT_FIELDS.contains(&key)
}

/// Validates omos's run-time settings in the `frontmatter` of a Markdown agent.
fn check_runtime_settings(files: &OverlayFs, frontmatter: &Node, findings: &mut Findings) {
    let fields = frontmatter
        .entries()
        .filter(|(key, _)| is_runtime_setting(key));
    let settings = Node::from_entries(fields.map(|(key, node)| (key, node.clone())));

    for diagnostic in
        validate_document(&settings, &AGENT_SETTINGS, InvalidValuePolicy::DropKey).diagnostics
    {
        let word = diagnostic
            .key_path
            .as_ref()
            .and_then(|key| settings.get_path(key)?.as_str())
            .unwrap_or_default();
        let is_fix_safe = diagnostic.suggestion.as_deref() != Some("on");
        findings.add_typo_if(
            is_fix_safe,
            diagnostic.with_severity(Severity::Warning),
            word,
        );
    }
    findings.extend(check_reminder_file(
        files,
        &AgentRuntimeConfig::new(&settings),
    ));
}

/// Reports `prompt` and `system` in frontmatter. The body is the prompt, even when it is empty.
pub(crate) fn check_frontmatter_prompts(inventory: &HostInventory, findings: &mut Findings) {
    for file in inventory
        .markdown_files
        .iter()
        .filter(|file| file.kind == MarkdownKind::Agent)
    {
        let Ok(settings) = &file.markdown.frontmatter else {
            continue;
        };
        for (key, node) in settings
            .entries()
            .filter(|(key, _)| ["prompt", "system"].contains(key))
        {
            let message = format!("`{key}` in frontmatter has no effect");
            let diagnostic = codes::IGNORED_SETTING
                .report_at(node.key_origin(), message)
                .with_help("move the text below the frontmatter");
            let drops_rules = key == "system"
                && inventory.version.reads_v2_syntax()
                && settings.get("permission").is_some();
            if drops_rules {
                findings.add(
                    diagnostic
                        .with_severity(Severity::Error)
                        .with_consequence("beside it, OpenCode v2 drops `permission`"),
                );
            } else {
                findings.add(
                    diagnostic.with_consequence("the file's body replaces it, even when empty"),
                );
            }
        }
    }
}

/// Reports each entry that follows a `disable: true` for the same agent. On v2 it enables the agent
/// again, without its earlier rules.
pub(crate) fn check_reenabled_agents(inventory: &HostInventory, findings: &mut Findings) {
    let mut disable_flags = HashMap::new();
    for entry in &inventory.agent_entries {
        if let Some(flag) = entry.fields.get("disable")
            && flag.as_bool() == Some(true)
        {
            disable_flags.insert(entry.name, flag);
        } else if let Some(flag) = disable_flags.remove(entry.name) {
            let message = format!(
                "this entry enables the disabled agent `{}` again",
                entry.name
            );
            findings.add(
                codes::IGNORED_SETTING
                    .report_at(entry.raw.key_origin(), message)
                    .with_related(flag.key_origin(), "disabled here")
                    .with_consequence("OpenCode v2 recreates it without its earlier rules")
                    .with_help("delete one of the two"),
            );
        }
    }
}
