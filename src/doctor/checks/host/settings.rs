//! Checks the keys at the top level of `opencode.json` and in its providers.

use super::keys::{
    MISSPELT_KEY, check_key_spelling, check_rules_outside_permission, is_typo_of,
    report_misspelled_key,
};
use super::permission_list::check_permission_list;
use crate::config::schema::{PLUGIN, SETTINGS};
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::iter_section;
use crate::host::HostFile;
use crate::syntax::{Node, Object};

#[rustfmt::skip]
const TOP_LEVEL_KEYS: &[&str] = &[
    "$schema", "agent", "agents", "mode", "command", "commands", "permission", "permissions",
    "tools", "mcp", "plugin", "plugins", "provider", "providers", "model", "small_model",
    "default_agent", "enabled_providers", "disabled_providers", "instructions", "skills", "lsp",
    "formatter", "share", "autoshare", "autoupdate", "snapshot", "snapshots", "compaction",
    "experimental", "theme", "keybinds", "tui", "server", "shell", "watcher", "username",
    "logLevel", "layout", "enterprise", "tool_output", "subagent_depth", "attachment",
    "attachments", "reference", "references", "policies", "update", "media", "identities",
    "timezone", "automations", "websearch", "worktree", "warming", "generate",
];
const PROVIDER_KEYS: &[&str] = &[
    "api",
    "env",
    "id",
    "name",
    "npm",
    "options",
    "models",
    "whitelist",
    "blacklist",
];
#[rustfmt::skip]
const V2_PROVIDER_KEYS: &[&str] = &[
    "canonical", "name", "env", "package", "compatibility", "settings", "headers", "body",
    "identity", "discovery", "models",
];
/// OpenCode reads these only under a provider's `options`, and only in this spelling.
const CONNECTION_KEYS: &[&str] = &["baseURL", "apiKey"];

/// Reports the top-level keys of `file` that are misspelled or belong somewhere else.
pub(crate) fn check_top_level_keys(
    inventory: &HostInventory,
    file: &HostFile,
    findings: &mut Findings,
) {
    let root = &file.root;
    let mut remaining = root.with_value(Object::new());
    for (key, node) in root.entries() {
        if TOP_LEVEL_KEYS.contains(&key) {
            // Only the presence of a known key matters, so its value is not copied.
            remaining.insert(key, node.with_value(false));
        } else if let Some(help) = get_misplaced_key_help(key) {
            let message = format!("nothing reads `{key}` in OpenCode's config");
            findings.add(
                MISSPELT_KEY
                    .report_at(node.key_origin(), message)
                    .with_help(help),
            );
        } else {
            remaining.insert(key, node.clone());
        }
    }

    check_key_spelling(inventory, &remaining, TOP_LEVEL_KEYS, findings);
    check_rules_outside_permission(root, findings);
    check_permission_list(inventory, file, root, findings);
}

/// Returns the help for a top-level `key` that belongs to another tool or another file.
fn get_misplaced_key_help(key: &str) -> Option<&'static str> {
    match key {
        // The team's config has this key, but here it is a misspelling of `autoupdate`.
        "autoUpdate" => None,
        "mcpServers" | "mcp_servers" => Some("write the servers under `mcp`, each with a `type`"),
        _ if PLUGIN.find_field(key).is_some() => Some("move it to oh-my-opencode-slim.jsonc"),
        _ if SETTINGS.find_field(key).is_some() && key != "version" => {
            Some("move it to omos.jsonc")
        }
        _ => None,
    }
}

/// Checks the keys of each provider in `root`, in every syntax that OpenCode reads.
pub(crate) fn check_provider_keys(inventory: &HostInventory, root: &Node, findings: &mut Findings) {
    for (_, provider) in iter_section(root, "provider") {
        check_provider(inventory, provider, PROVIDER_KEYS, "options", findings);
    }
    if inventory.version.reads_v2_syntax() {
        for (_, provider) in iter_section(root, "providers") {
            check_provider(inventory, provider, V2_PROVIDER_KEYS, "settings", findings);
        }
    }
}

/// Reports the misspellings of `known_keys` in `provider`, and connection settings outside the
/// object at `options_key`.
fn check_provider(
    inventory: &HostInventory,
    provider: &Node,
    known_keys: &[&str],
    options_key: &str,
    findings: &mut Findings,
) {
    for (key, node) in provider.entries() {
        if let Some(known_key) = CONNECTION_KEYS
            .iter()
            .find(|known_key| has_same_letters(key, known_key))
        {
            let message = format!("OpenCode does not read `{key}` beside `{options_key}`");
            findings.add(
                MISSPELT_KEY
                    .report_at(node.key_origin(), message)
                    .with_help(format!("move it under `{options_key}`, as `{known_key}`")),
            );
        }
    }
    check_key_spelling(inventory, provider, known_keys, findings);

    // An option may have any name, so only another case, separator or letter order is a typo.
    let Some(options) = provider.get(options_key) else {
        return;
    };
    for (key, _) in options.entries() {
        let suggestion = CONNECTION_KEYS.iter().find(|known_key| {
            options.get(known_key).is_none()
                && (has_same_letters(key, known_key) || is_transposition(key, known_key))
        });
        if let Some(suggestion) = suggestion {
            report_misspelled_key(inventory, options, key, suggestion, findings);
        }
    }
}

/// Whether `key` equals `known_key` apart from case and characters that are not letters.
fn has_same_letters(key: &str, known_key: &str) -> bool {
    key.replace(|character: char| !character.is_ascii_alphabetic(), "")
        .eq_ignore_ascii_case(known_key)
}

/// Whether `key` is a typo of `known_key` with the same length and no other letters.
fn is_transposition(key: &str, known_key: &str) -> bool {
    key.len() == known_key.len()
        && key.chars().all(|letter| known_key.contains(letter))
        && is_typo_of(key, known_key)
}
