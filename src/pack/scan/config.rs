//! Splits a pack's `opencode.json[c]` into entries, in the v1 syntax that both versions read.

use std::path::{Path, PathBuf};

use super::v1_syntax::{translate_agent, translate_key, translate_list_item, translate_mcp_server};
use crate::fs::OverlayFs;
use crate::host::{Host, HostFile, SourceFormat, Version, canonicalize_rules};
use crate::pack::component::{ComponentId, ComponentKind};
use crate::pack::report::InstallReport;
use crate::pack::selection::Selection;
use crate::permission::Rule;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Value};

/// The keys of the lists that a pack adds items to.
pub(crate) const LIST_KEYS: [&str; 2] = ["instructions", "plugin"];
/// The sections in which each child is an entry of its own.
const SECTION_KEYS: &[&str] = &["command", "provider", "lsp", "formatter"];
/// The keys that are read through [`HostFile`] and [`Host`], or ignored.
const SPECIAL_KEYS: &[&str] = &[
    "$schema",
    "agent",
    "agents",
    "mode",
    "mcp",
    "permission",
    "permissions",
    "tools",
];

#[derive(Default)]
pub(in crate::pack) struct PackConfig {
    pub(crate) entries: Vec<ConfigEntry>,
    /// The top-level permission rules, with canonical action names.
    pub(crate) rules: Vec<Rule>,
    /// The directories in `skills.paths`, as written.
    pub(super) skill_paths: Vec<String>,
}

impl PackConfig {
    /// Returns the components that `--only` can select in this config.
    pub(crate) fn list_component_ids(&self) -> Vec<ComponentId> {
        let mut ids: Vec<_> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        if !self.rules.is_empty() {
            ids.push(ComponentId::new(ComponentKind::Config, "permission"));
        }
        ids
    }

    /// Removes the entries and rules that `exclusions` names.
    pub(super) fn remove_components(&mut self, exclusions: &Selection) {
        self.entries
            .retain(|entry| !exclusions.names_component(&entry.id));
        if exclusions.names_component(&ComponentId::new(ComponentKind::Config, "permission")) {
            self.rules.clear();
        }
    }
}

/// The unit in which config is selected and skipped: an agent, a command, an MCP server, an item of
/// a list, or another setting.
#[derive(Clone, Debug)]
pub(in crate::pack) struct ConfigEntry {
    pub(crate) id: ComponentId,
    /// The path of `value` in `opencode.json`. For an item of a list, the path of the list.
    pub(crate) key_path: KeyPath,
    pub(crate) value: Node,
}

impl ConfigEntry {
    fn new(keys: &[&str], value: Node) -> Self {
        let key_path: KeyPath = keys.iter().copied().collect();
        let mut id = ComponentId::from_key_path(&key_path);
        if keys[0] == "plugin" {
            id.kind = ComponentKind::Plugin;
        }
        Self {
            id,
            key_path,
            value,
        }
    }

    pub(crate) fn top_level_key(&self) -> &str {
        &self.key_path[0]
    }

    /// The key of the list that the entry is an item of, if it is one.
    pub(crate) fn list_key(&self) -> Option<&'static str> {
        LIST_KEYS
            .into_iter()
            .find(|key| self.key_path[..] == [*key])
    }

    /// The path, URL or package that a list item names, without a plugin's options. `None` if the
    /// entry is not a list item.
    pub(crate) fn specifier(&self) -> Option<&Node> {
        self.list_key()?;
        Some(self.value.items().first().unwrap_or(&self.value))
    }

    /// Returns how messages refer to the entry.
    pub(crate) fn format_label(&self) -> String {
        if let Some(list_key) = self.list_key() {
            let specifier = self
                .specifier()
                .and_then(Node::as_text)
                .map(|text| text.to_template());
            format!("{list_key} {}", specifier.unwrap_or_default())
        } else if self.id.kind == ComponentKind::Config {
            format!("setting {}", self.key_path)
        } else {
            self.id.format_label()
        }
    }
}

/// Merges the files in `config_files` and splits the result into entries. Values that cannot be
/// installed are added to `report`. `user_host` supplies only the environment for reading rules.
pub(super) fn read_config(
    files: &OverlayFs,
    config_files: &[PathBuf],
    user_host: &Host,
    report: &mut InstallReport,
) -> PackConfig {
    let mut root = merge_config_files(files, config_files);
    remove_expanded_variables(&mut root, report);
    let skill_paths = take_skill_paths(&mut root, report);
    let file = HostFile {
        path: PathBuf::new(),
        format: SourceFormat::Json,
        project: None,
        root,
    };
    let entries = split_into_entries(&file);

    // v2 reads the rules of both syntaxes.
    let mut pack_host = user_host.clone();
    pack_host.version = Version::V2;
    pack_host.files = vec![file];
    PackConfig {
        entries,
        rules: canonicalize_rules(pack_host.collect_top_level_rules()),
        skill_paths,
    }
}

/// Merges `config_files` in order, concatenating the lists in [`LIST_KEYS`]. A file that does not
/// parse is ignored here, and reported by validation.
fn merge_config_files(files: &OverlayFs, config_files: &[PathBuf]) -> Node {
    let mut merged = Node::empty_object();
    for mut layer in config_files
        .iter()
        .filter_map(|path| read_object(files, path))
    {
        for list_key in LIST_KEYS {
            if let Some(list) = layer.get_mut(list_key) {
                let previous_items = merged.get(list_key).map(Node::items).unwrap_or_default();
                list.value = [previous_items, list.items()].concat().into();
            }
        }
        merged.merge(layer);
    }
    merged
}

fn read_object(files: &OverlayFs, path: &Path) -> Option<Node> {
    let source = files.read(path).ok()??;
    let document = files.parse_jsonc(&source, PlaceholderSyntax::Host).ok()?;
    document.root.clone().filter(Node::is_object)
}

/// Removes `skills` from `root`, and returns the local directories that it lists.
fn take_skill_paths(root: &mut Node, report: &mut InstallReport) -> Vec<String> {
    let Some(skills) = root.remove("skills") else {
        return Vec::new();
    };
    if skills.get("urls").is_some() {
        report.add_skipped(
            "setting skills.urls",
            "it would load skills from outside the pack",
        );
    }
    let paths = skills.get("paths").unwrap_or(&skills);
    paths.string_items().map(str::to_owned).collect()
}

fn split_into_entries(file: &HostFile) -> Vec<ConfigEntry> {
    let mut entries = Vec::new();
    for agent in file.read_agent_entries(Version::V1) {
        entries.push(ConfigEntry::new(
            &["agent", agent.name],
            translate_agent(&agent),
        ));
    }
    for (name, server) in file.mcp_entries() {
        entries.push(ConfigEntry::new(
            &["mcp", name],
            translate_mcp_server(server),
        ));
    }

    for (key, value) in file.root.entries() {
        if SPECIAL_KEYS.contains(&key) {
            continue;
        }
        let key = translate_key(key);
        if LIST_KEYS.contains(&key) {
            for item in value.items() {
                entries.push(ConfigEntry::new(&[key], translate_list_item(item)));
            }
        } else if SECTION_KEYS.contains(&key) && value.is_object() {
            for (name, child) in value.entries() {
                entries.push(ConfigEntry::new(&[key, name], child.clone()));
            }
        } else {
            entries.push(ConfigEntry::new(&[key], value.clone()));
        }
    }
    entries
}

/// Removes each descendant of `node` that has `{env:X}` in its key or outside quotes. The parser
/// expands a variable there, and its value must not be written to the user's config.
fn remove_expanded_variables(node: &mut Node, report: &mut InstallReport) {
    match &mut node.value {
        Value::Object(object) => object.retain(|_, child| sanitize_child(child, report)),
        Value::Array(items) => items.retain_mut(|child| sanitize_child(child, report)),
        _ => {}
    }
}

/// Removes the expanded variables under `child`. Returns `false` if `child` must itself be removed.
fn sanitize_child(child: &mut Node, report: &mut InstallReport) -> bool {
    let key_span = child
        .key_span
        .as_ref()
        .filter(|span| span.text().contains("{env:"));
    let value_span = child.span().filter(|span| span.text().starts_with("{env:"));
    if let Some(span) = key_span.or(value_span) {
        report.add_skipped(
            format!("{} on line {}", span.text(), span.line()),
            "omos passes on {env:} only inside a string value",
        );
        return false;
    }
    remove_expanded_variables(child, report);
    true
}
