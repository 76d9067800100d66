//! Reads one source's entry for one agent, in either version's syntax, into v1's field names.

mod expected;
mod foreign_keys;
mod validation;

use indexmap::IndexMap;

pub(crate) use super::rules::convert_tools_to_permission;
pub(crate) use expected::Expected;
pub(crate) use validation::{
    AGENT_MODES, InvalidField, THEME_COLORS, find_invalid_permission, is_color, is_positive_integer,
};

use self::foreign_keys::remove_foreign_keys;
use super::rules::collect_permission_layers;
use super::{HostFile, SourceFormat, Version};
use crate::syntax::{Node, Object};

/// The fields that both versions accept in v1 syntax, in the order that omos writes them.
pub(crate) const AGENT_FIELDS: &[&str] = &[
    "mode",
    "description",
    "model",
    "variant",
    "temperature",
    "top_p",
    "options",
    "color",
    "hidden",
    "disable",
    "steps",
    "permission",
    "prompt",
];

/// v2's names and legacy names for those fields, each as `(alias, field)`.
pub(crate) const FIELD_ALIASES: &[(&str, &str)] = &[
    ("system", "prompt"),
    ("disabled", "disable"),
    ("maxSteps", "steps"),
];

/// The keys that hold permission rules.
const PERMISSION_KEYS: &[&str] = &["tools", "permission", "permissions"];

/// The frontmatter keys that make v2 read a Markdown agent in v1 syntax.
const V1_ONLY_KEYS: &[&str] = &[
    "permission",
    "tools",
    "temperature",
    "top_p",
    "options",
    "disable",
    "maxSteps",
    "variant",
];

/// One source's settings for one agent.
#[derive(Clone, Debug)]
pub(crate) struct AgentEntry<'a> {
    pub(crate) name: &'a str,
    pub(crate) file: &'a HostFile,
    /// The entry as it is in the source.
    pub(crate) raw: &'a Node,
    /// Every field but the permission rules. Unknown keys are kept, because v1 sends them to the
    /// provider.
    pub(crate) fields: Object,
    /// `tools` and `permission` as a map, and v2's `permissions` as a list.
    pub(crate) permissions: Vec<Node>,
}

impl HostFile {
    /// Returns the agent entries that `version` reads from this source. If several sections have
    /// an entry for one agent, only that of the section with the highest precedence is returned.
    pub(crate) fn read_agent_entries(&self, version: Version) -> Vec<AgentEntry<'_>> {
        let mut entries = IndexMap::new();
        for section_key in version.agent_section_keys() {
            let Some(section) = self.root.get(section_key) else {
                continue;
            };
            let foreign_keys = self.list_foreign_agent_keys(section_key, version);
            for (name, raw_entry) in section.entries() {
                let known_keys = remove_foreign_keys(raw_entry, foreign_keys);
                let entry = AgentEntry {
                    name,
                    file: self,
                    raw: raw_entry,
                    fields: self.normalize_fields(&known_keys, section_key, version),
                    permissions: collect_permission_layers(&known_keys, version),
                };
                entries.insert(name, entry);
            }
        }
        entries.into_values().collect()
    }

    /// Returns the fields of `raw_entry`, which is under the top-level `section_key`, in v1 syntax
    /// and without the permission rules.
    fn normalize_fields(&self, raw_entry: &Node, section_key: &str, version: Version) -> Object {
        let mut fields: Object = raw_entry
            .entries()
            .filter(|(key, _)| !PERMISSION_KEYS.contains(key))
            .map(|(key, value)| (resolve_field_alias(key), value.clone()))
            .collect();

        let is_v2_markdown = matches!(self.format, SourceFormat::Markdown(_))
            && version.reads_v2_syntax()
            && !has_v1_only_key(raw_entry);
        if section_key == "agents" || is_v2_markdown {
            split_model_and_variant(&mut fields);
        }
        if version.ignores_malformed_model_ids()
            && let Some(model_id) = fields.get("model").and_then(Node::as_str)
            && (!model_id.contains('/') || model_id.contains('#'))
        {
            fields.shift_remove("model");
        }
        if section_key == "mode" {
            fields.insert("mode".into(), raw_entry.with_value("primary"));
        }
        fields
    }
}

/// Returns the field that `key` is an alias of, or else `key`.
fn resolve_field_alias(key: &str) -> &str {
    FIELD_ALIASES
        .iter()
        .find(|(alias, _)| *alias == key)
        .map_or(key, |(_, field)| field)
}

fn has_v1_only_key(raw_entry: &Node) -> bool {
    V1_ONLY_KEYS.iter().any(|key| raw_entry.get(key).is_some())
}

/// Replaces a v2 `model` in `fields`, which is `provider/model#variant` or
/// `{providerID, model, variant}`, with separate `model` and `variant` strings.
fn split_model_and_variant(fields: &mut Object) {
    let Some(model) = fields.get("model").cloned() else {
        return;
    };
    let (model_id, variant) = if let Some(text) = model.as_str() {
        // Unlike `ModelRef::parse`, this keeps an empty variant, which clears an earlier one.
        match text.split_once('#') {
            Some((model_id, variant)) => (model_id.to_owned(), Some(variant)),
            None => (text.to_owned(), None),
        }
    } else if let Some(provider) = model.get_str("providerID")
        && let Some(model_name) = model.get_str("model")
    {
        (format!("{provider}/{model_name}"), model.get_str("variant"))
    } else {
        return;
    };

    if let Some(variant) = variant {
        fields.insert("variant".into(), model.with_value(variant));
    }
    fields.insert("model".into(), model.with_value(model_id));
}
