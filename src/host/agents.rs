//! Builds the agents that result from OpenCode's built-in agents and all config sources.
//!
//! v1 merges its sources and then builds the agents. v2 applies each source in turn.

use indexmap::IndexMap;

use super::built_in::{
    BUILT_IN_AGENTS, build_agent_default_rules, build_default_rules, build_final_rules,
};
use super::entry::{AGENT_FIELDS, AgentEntry};
use super::{HOST_DEFAULT, Host, Version, canonicalize_rules, combine_permission_layers};
use crate::permission::{self, Rule};
use crate::syntax::{Node, Object};

/// An agent as OpenCode has it after applying every source.
#[derive(Clone, Debug)]
pub(crate) struct Agent {
    pub(crate) name: String,
    /// Whether it has the rules of OpenCode's built-in agent of this name. v2 drops them when an
    /// agent is disabled and enabled again.
    pub(crate) is_built_in: bool,
    /// An object with v1's field names, without the permission rules.
    pub(crate) fields: Node,
    /// The permission layers from each source, lowest precedence first.
    pub(crate) permissions: Vec<Node>,
    /// How many of `permissions` precede the top-level rules. Only a plugin can set such a layer.
    pub(super) leading_layer_count: usize,
}

impl Agent {
    /// Creates a custom agent that has only the default `mode` of `version`.
    pub(crate) fn new(name: &str, version: Version) -> Self {
        let mode = Node::new(version.default_agent_mode(), HOST_DEFAULT);
        Self {
            name: name.to_owned(),
            is_built_in: false,
            fields: Node::from_entries([("mode", mode)]),
            permissions: Vec::new(),
            leading_layer_count: 0,
        }
    }

    /// The `disable: true` that disables the agent.
    pub(crate) fn disable_flag(&self) -> Option<&Node> {
        self.fields
            .get("disable")
            .filter(|flag| flag.as_bool() == Some(true))
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.disable_flag().is_none()
    }

    /// Whether it is a hidden built-in agent, such as the one that generates session titles.
    pub(crate) fn is_internal(&self) -> bool {
        self.is_built_in && self.is_hidden()
    }

    /// Returns the string value of `field`. An empty string counts as unset.
    pub(crate) fn get_non_empty_str(&self, field: &str) -> Option<&str> {
        self.fields.get_str(field).filter(|text| !text.is_empty())
    }

    /// `provider/model`. An agent without a model uses the session's model.
    pub(crate) fn model(&self) -> Option<&str> {
        self.get_non_empty_str("model")
    }

    pub(crate) fn variant(&self) -> Option<&str> {
        self.get_non_empty_str("variant")
    }

    /// `primary`, `subagent` or `all`.
    pub(crate) fn mode(&self) -> &str {
        self.get_non_empty_str("mode").unwrap_or_default()
    }

    pub(crate) fn is_subagent(&self) -> bool {
        self.mode() == "subagent"
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.fields.get_bool("hidden") == Some(true)
    }

    pub(crate) fn prompt(&self) -> Option<&Node> {
        self.fields.get("prompt")
    }

    /// Provider options, which omos does not interpret.
    pub(crate) fn options(&self) -> Option<&Node> {
        self.fields.get("options")
    }

    /// Returns the rules from this agent's entries, without the default and top-level rules.
    pub(crate) fn collect_configured_rules(&self, version: Version) -> Vec<Rule> {
        combine_permission_layers(version, &self.permissions)
    }

    /// Returns the agent as one entry in v1 syntax, with its keys in the order of [`AGENT_FIELDS`].
    pub(crate) fn to_entry(&self, version: Version) -> Node {
        Node::from_entries(AGENT_FIELDS.iter().filter_map(|&field| {
            let value = match field {
                "permission" => self.to_permission(version),
                "model" | "variant" if self.get_non_empty_str(field).is_none() => None,
                _ => self.fields.get(field).cloned(),
            };
            Some((field, value?))
        }))
    }

    /// Returns the agent's permission layers as one `permission` map, or `None` if it has none.
    fn to_permission(&self, version: Version) -> Option<Node> {
        match &self.permissions[..] {
            [] => None,
            [layer] if layer.is_object() => Some(layer.clone()),
            _ => Some(permission::build_permission_node(&canonicalize_rules(
                self.collect_configured_rules(version),
            ))),
        }
    }

    /// Merges `entry` over the agent's current fields and rules, as `version` does.
    fn apply_entry(&mut self, mut entry: AgentEntry, version: Version) {
        if version.reenables_disabled_agents() && !self.is_enabled() {
            *self = Self::new(&self.name, version);
        }
        if version.binds_variant_to_model() {
            self.bind_variant_to_model(&mut entry.fields);
        }
        if !version.deep_merges_agent_options()
            && let Some(new_options) = entry.fields.get("options")
            && let Some(options) = self.fields.get_mut("options").and_then(Node::as_object_mut)
        {
            options.retain(|key, _| new_options.get(key).is_none());
        }

        self.fields.merge(Node::built_in(entry.fields));
        self.permissions.extend(entry.permissions);
    }

    /// Adjusts `new_fields` so that a `model` without a `variant` clears the agent's variant, and a
    /// `variant` without a `model` has no effect.
    fn bind_variant_to_model(&self, new_fields: &mut Object) {
        let Some(model) = new_fields.get("model") else {
            new_fields.shift_remove("variant");
            return;
        };
        if self.variant().is_some() {
            let empty_variant = model.with_value("");
            new_fields.entry("variant".into()).or_insert(empty_variant);
        }
    }

    pub(crate) fn has_non_empty_prompt(&self) -> bool {
        self.prompt()
            .and_then(Node::as_str)
            .is_some_and(|prompt| !prompt.is_empty())
    }
}

impl Host {
    /// Returns the agent entries of every source, lowest precedence first.
    pub(crate) fn agent_entries(&self) -> impl Iterator<Item = AgentEntry<'_>> {
        self.files
            .iter()
            .flat_map(|file| file.read_agent_entries(self.version))
    }

    /// Whether any source has an entry for the agent `name`.
    pub(crate) fn has_agent_entry(&self, name: &str) -> bool {
        let section_keys = self.version.agent_section_keys();
        self.files
            .iter()
            .flat_map(|file| section_keys.map(|key| file.root.get(key)))
            .flatten()
            .any(|section| section.get(name).is_some())
    }

    /// Returns the built-in and configured agents by name, including the disabled ones. An entry
    /// with an invalid field is skipped.
    pub(crate) fn build_agents(&self) -> IndexMap<String, Agent> {
        let mut agents = build_built_in_agents(self.version);
        for entry in self.agent_entries() {
            if !entry.find_invalid_fields(self.version).is_empty() {
                continue;
            }
            agents
                .entry(entry.name.to_owned())
                .or_insert_with(|| Agent::new(entry.name, self.version))
                .apply_entry(entry, self.version);
        }
        agents
    }

    /// Returns every rule that OpenCode evaluates for `agent`, lowest precedence first.
    pub(crate) fn collect_effective_rules(&self, agent: &Agent) -> Vec<Rule> {
        let mut rules = build_default_rules(self.version);
        if agent.is_built_in {
            rules.extend(build_agent_default_rules(self.version, &agent.name));
        }
        let (leading_layers, other_layers) = agent.permissions.split_at(agent.leading_layer_count);
        rules.extend(combine_permission_layers(self.version, leading_layers));
        rules.extend(self.collect_top_level_rules());
        rules.extend(combine_permission_layers(self.version, other_layers));
        rules.extend(build_final_rules(self.version));

        for rule in &mut rules {
            self.expand_home(rule);
        }
        rules
    }
}

/// Returns the agents that `version` has before it reads any config, by name.
fn build_built_in_agents(version: Version) -> IndexMap<String, Agent> {
    let mut agents = IndexMap::new();
    for &(name, mode, is_hidden) in BUILT_IN_AGENTS {
        let mut agent = Agent::new(name, version);
        agent.is_built_in = true;
        agent.fields.insert("mode", Node::new(mode, HOST_DEFAULT));
        if is_hidden {
            agent.fields.insert("hidden", Node::new(true, HOST_DEFAULT));
        }
        agents.insert(name.to_owned(), agent);
    }
    agents
}
