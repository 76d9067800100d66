//! Converts the frontmatter of Claude Code's agents, commands and skills.

use std::collections::{BTreeMap, BTreeSet};

use super::header::read_fields;
use super::tools::{
    build_rule, convert_allowed_tools, convert_disallowed_tools, list_inexact_tools,
};
use crate::host::entry::{AGENT_FIELDS, is_color};
use crate::pack::component::{Component, ComponentKind};
use crate::pack::report::InstallReport;
use crate::pack::scan::frontmatter::replace_frontmatter;
use crate::pack::scan::shell_snippets::escape_accidental_snippets;
use crate::permission::{self, Effect};
use crate::syntax::{Node, Source, Value, frontmatter};
use crate::text::{format_list, pluralize};

const COLORS: &[(&str, &str)] = &[
    ("red", "#ef4444"),
    ("orange", "#f97316"),
    ("yellow", "#eab308"),
    ("green", "#22c55e"),
    ("cyan", "#06b6d4"),
    ("blue", "#3b82f6"),
    ("purple", "#a855f7"),
    ("magenta", "#d946ef"),
    ("pink", "#ec4899"),
];
/// The keys that only an agent written for OpenCode has.
const OPENCODE_AGENT_KEYS: &[&str] = &["mode", "permission", "permissions", "temperature"];
/// The keys besides [`AGENT_FIELDS`] that OpenCode reads in an agent.
const LEGACY_AGENT_KEYS: &[&str] = &["tools", "permissions", "maxSteps", "disabled"];
/// The keys that list the only tools of an agent. Authors also use the spellings for commands.
const ALLOWED_TOOLS_KEYS: &[&str] = &["tools", "allowed-tools", "allowedTools", "allowed_tools"];
const DISALLOWED_TOOLS_KEYS: &[&str] = &["disallowedTools", "disallowed-tools", "disallowed_tools"];
const COMMAND_FIELDS: &[&str] = &["description", "agent", "model", "variant", "subtask"];
const CLAUDE_BUILT_IN_AGENTS: &[&str] = &["general-purpose", "Explore", "Plan"];
/// The variable through which a Claude Code plugin refers to its own directory.
const PLUGIN_ROOT_VARIABLE: &str = "CLAUDE_PLUGIN_ROOT";

/// Converts the components of one pack, and summarizes the changes.
#[derive(Default)]
pub(in crate::pack::scan) struct Converter {
    converted_counts: BTreeMap<ComponentKind, usize>,
    removed_models: BTreeSet<String>,
    removed_keys: BTreeSet<String>,
    /// The scoped tools that became a deny of the whole tool.
    inexact_tools: BTreeSet<String>,
    /// The names of the components in which a shell snippet was escaped.
    escaped_names: BTreeSet<String>,
    /// The names of the components that use [`PLUGIN_ROOT_VARIABLE`].
    plugin_root_names: BTreeSet<String>,
}

impl Converter {
    /// Rewrites the file that defines `component`, if OpenCode would misread it. With `is_foreign`,
    /// the component's location shows that it was not written for OpenCode.
    pub(crate) fn convert_component(&mut self, component: &mut Component, is_foreign: bool) {
        let id = component.id.clone();
        let Some(file) = component.find_definition_file_mut() else {
            return;
        };
        let Some(original_text) = file.read_text() else {
            return;
        };
        if original_text.contains(PLUGIN_ROOT_VARIABLE) {
            self.plugin_root_names.insert(id.name.clone());
        }

        let mut text = self
            .convert_frontmatter(&original_text, id.kind, &id.name, is_foreign)
            .unwrap_or_else(|| original_text.clone());
        if id.kind != ComponentKind::Agent
            && let Some(escaped_text) = escape_accidental_snippets(&text)
        {
            self.escaped_names.insert(id.name);
            text = escaped_text;
        }
        if text != original_text {
            file.content = text.into();
        }
    }

    /// Returns `text`, the definition of the component `name`, with converted frontmatter, or `None`
    /// if it needs no change.
    fn convert_frontmatter(
        &mut self,
        text: &str,
        kind: ComponentKind,
        name: &str,
        is_foreign: bool,
    ) -> Option<String> {
        let markdown = frontmatter::parse(&Source::new("", text));
        let header = markdown.header.as_ref()?;
        let is_valid_yaml = markdown.frontmatter.is_ok();
        let original_fields = read_fields(&markdown)?;
        let has_claude_value = has_claude_value(kind, &original_fields);
        if !is_foreign && !has_claude_value {
            return None;
        }

        let mut fields = original_fields.clone();
        match kind {
            ComponentKind::Skill => fields.set_or_prepend("name", Node::built_in(name)),
            ComponentKind::Command => self.convert_command(&mut fields),
            _ if has_claude_value || !has_opencode_key(&fields) => self.convert_agent(&mut fields),
            _ => {}
        }
        // Some versions name an agent or a command by this field, and the others by its path.
        if fields
            .get_str("name")
            .is_some_and(|declared_name| declared_name != name)
        {
            fields.remove("name");
        }
        if is_valid_yaml && fields == original_fields {
            return None;
        }
        *self.converted_counts.entry(kind).or_default() += 1;
        Some(replace_frontmatter(text, header, &fields))
    }

    fn convert_agent(&mut self, fields: &mut Node) {
        let keeps_provider_options = has_opencode_key(fields);
        self.remove_model_alias(fields);
        convert_color(fields);
        self.inexact_tools.extend(convert_tools(fields));
        if let Some(turn_count) = fields.remove("maxTurns") {
            fields.insert("steps", turn_count);
        }
        if fields.get("mode").is_none() {
            fields.insert("mode", Node::built_in("subagent"));
        }
        // v1 would send any other key to the provider.
        if !keeps_provider_options {
            self.retain_keys(fields, &[AGENT_FIELDS, LEGACY_AGENT_KEYS].concat());
        }
    }

    fn convert_command(&mut self, fields: &mut Node) {
        self.remove_model_alias(fields);
        if fields
            .get_str("agent")
            .is_some_and(|name| CLAUDE_BUILT_IN_AGENTS.contains(&name))
        {
            fields.remove("agent");
        }
        if fields.get_str("context") == Some("fork") {
            fields.remove("context");
            fields.insert("subtask", Node::built_in(true));
        }
        self.retain_keys(fields, COMMAND_FIELDS);
    }

    fn remove_model_alias(&mut self, fields: &mut Node) {
        if let Some(alias) = find_model_alias(fields) {
            if alias != "inherit" {
                self.removed_models.insert(alias.to_owned());
            }
            fields.remove("model");
        }
    }

    /// Removes each field that is null or not among `known_keys`.
    fn retain_keys(&mut self, fields: &mut Node, known_keys: &[&str]) {
        let Some(object) = fields.as_object_mut() else {
            return;
        };
        object.retain(|key, node| {
            let is_known = known_keys.contains(&key.as_str());
            if !is_known && key != "name" {
                self.removed_keys.insert(key.to_string());
            }
            is_known && node.value != Value::Null
        });
    }

    /// Adds a note to `report` for each kind of change.
    pub(crate) fn add_notes(&self, report: &mut InstallReport) {
        let counts: Vec<_> = self
            .converted_counts
            .iter()
            .map(|(kind, count)| pluralize(*count, kind.display_name()))
            .collect();
        if !counts.is_empty() {
            report.notes.push(format!(
                "converted the frontmatter of {} for OpenCode",
                counts.join(", ")
            ));
        }
        for (names, message) in [
            (
                &self.removed_models,
                "the session's model, or a preset's, replaces these names, which have no provider",
            ),
            (
                &self.removed_keys,
                "removed these keys, which OpenCode does not have",
            ),
            (
                &self.inexact_tools,
                "OpenCode's rules cannot express these scopes, so each tool is denied entirely",
            ),
            (
                &self.escaped_names,
                "added a space after a `!` that ends inline code, since OpenCode would run the text after it, in",
            ),
            (
                &self.plugin_root_names,
                "these use $CLAUDE_PLUGIN_ROOT, which OpenCode does not set",
            ),
        ] {
            if !names.is_empty() {
                report.notes.push(format!(
                    "{message}: {}",
                    format_list(names.iter().map(String::as_str))
                ));
            }
        }
    }
}

/// Whether `fields`, the frontmatter of a component of `kind`, has a value in Claude Code's format.
fn has_claude_value(kind: ComponentKind, fields: &Node) -> bool {
    match kind {
        ComponentKind::Agent => {
            find_model_alias(fields).is_some()
                || find_color_code(fields).is_some()
                || ALLOWED_TOOLS_KEYS
                    .iter()
                    .any(|key| fields.get(key).is_some_and(is_tool_list))
                || DISALLOWED_TOOLS_KEYS
                    .iter()
                    .any(|key| fields.get(key).is_some())
        }
        ComponentKind::Command => find_model_alias(fields).is_some(),
        _ => false,
    }
}

fn has_opencode_key(fields: &Node) -> bool {
    OPENCODE_AGENT_KEYS
        .iter()
        .any(|key| fields.get(key).is_some())
}

fn is_tool_list(node: &Node) -> bool {
    node.as_str().is_some() || node.as_array().is_some()
}

/// Returns the `model` of `fields` if it names no provider and has no placeholder.
fn find_model_alias(fields: &Node) -> Option<&str> {
    fields
        .get_str("model")
        .filter(|model| !model.contains(['/', '<', '{']))
}

fn find_color_code(fields: &Node) -> Option<&'static str> {
    let color = fields.get_str("color")?;
    let (_, code) = COLORS
        .iter()
        .find(|(name, _)| color.eq_ignore_ascii_case(name))?;
    Some(code)
}

/// Replaces the name of a color with its code, and removes a color that has none.
fn convert_color(fields: &mut Node) {
    if let Some(code) = find_color_code(fields) {
        fields.insert("color", Node::built_in(code));
    } else if !fields.get_str("color").is_some_and(is_color) {
        fields.remove("color");
    }
}

/// Replaces the lists of tools with rules that follow those of `permission`. Returns the tools whose
/// scopes have no exact rule.
fn convert_tools(fields: &mut Node) -> Vec<String> {
    let mut rules = Vec::new();
    let mut inexact_tools = Vec::new();
    for key in ALLOWED_TOOLS_KEYS {
        if fields.get(key).is_some_and(is_tool_list)
            && let Some(list) = fields.remove(key)
        {
            rules.extend(convert_allowed_tools(&list));
            inexact_tools.extend(list_inexact_tools(&list));
        }
    }
    for key in DISALLOWED_TOOLS_KEYS {
        if let Some(list) = fields.remove(key) {
            rules.extend(convert_disallowed_tools(&list));
            inexact_tools.extend(list_inexact_tools(&list));
        }
    }
    if fields.get_str("permissionMode") == Some("plan") {
        rules.push(build_rule("edit", "*", Effect::Deny));
    }
    if rules.is_empty() {
        return inexact_tools;
    }
    let mut all_rules = fields
        .get("permission")
        .map(permission::parse_rules)
        .unwrap_or_default();
    all_rules.extend(rules);
    fields.insert("permission", permission::build_permission_node(&all_rules));
    inexact_tools
}
