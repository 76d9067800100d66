//! Compares the team that OpenCode's config files give with the team of a resolution.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fs::OverlayFs;
use crate::host::document::is_server_definition;
use crate::host::entry::AGENT_FIELDS;
use crate::host::{Agent, Host, is_mcp_server_enabled};
use crate::permission::{self, Rule};
use crate::resolve::{Resolution, build_desired_state};
use crate::syntax::{Node, Object};
use crate::team::BUILT_IN_SERVERS;
use crate::text::hash_bytes;

/// What OpenCode builds from its config files alone, generated fields included.
pub(crate) struct WrittenTeam {
    host: Host,
    pub(crate) agents: IndexMap<String, Agent>,
}

/// The parts of a team that differ between the files and a resolution.
#[derive(Default)]
pub(crate) struct TeamDiff {
    pub(crate) agents: IndexMap<String, AgentDiff>,
    pub(crate) has_other_default_agent: bool,
    /// The built-in MCP servers that are enabled on only one side.
    pub(crate) servers: Vec<&'static str>,
}

pub(crate) enum AgentDiff {
    /// Only the resolution has the agent.
    Added,
    /// Only the files have the agent.
    Removed,
    /// These fields differ.
    Changed(Vec<&'static str>),
}

/// Identifies a team without its content, so that the bridge can store it.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TeamDigest {
    /// The hash of each enabled agent.
    pub(crate) agents: BTreeMap<String, String>,
    pub(crate) default_agent: Option<String>,
    /// The built-in MCP servers that are enabled.
    pub(crate) servers: BTreeSet<String>,
}

impl TeamDigest {
    pub(crate) fn from_resolution(resolution: &Resolution) -> Self {
        let servers = resolution.mcp_servers();
        Self::new(resolution.agents(), resolution.default_agent(), &servers)
    }

    fn new(
        agents: &IndexMap<String, Agent>,
        default_agent: Option<&Node>,
        servers: &Object,
    ) -> Self {
        let enabled_agents = agents.values().filter(|agent| agent.is_enabled());
        Self {
            agents: enabled_agents
                .map(|agent| (agent.name.clone(), hash_agent(agent)))
                .collect(),
            default_agent: default_agent.and_then(Node::as_str).map(str::to_owned),
            servers: BUILT_IN_SERVERS
                .into_iter()
                .filter(|name| has_enabled_server(servers, name))
                .map(str::to_owned)
                .collect(),
        }
    }

    /// Returns one hash of the whole team.
    pub(crate) fn compute_hash(&self) -> String {
        hash_bytes(json!(self).to_string().as_bytes())
    }
}

fn hash_agent(agent: &Agent) -> String {
    let layers: Vec<_> = agent.permissions.iter().map(Node::to_json).collect();
    let content = Value::from(vec![agent.fields.to_json(), layers.into()]);
    hash_bytes(content.to_string().as_bytes())
}

fn has_enabled_server(servers: &Object, name: &str) -> bool {
    servers
        .get(name)
        .is_some_and(|server| is_server_definition(server) && is_mcp_server_enabled(server))
}

impl WrittenTeam {
    /// Reads the sources that OpenCode reads in the search scope of `resolution`.
    pub(crate) fn load(files: &OverlayFs, resolution: &Resolution) -> Self {
        let host = Host::load(files, resolution.version, &resolution.search_scope);
        Self {
            agents: host.build_agents(),
            host,
        }
    }

    pub(crate) fn to_digest(&self) -> TeamDigest {
        let servers = self.host.merge_mcp_servers();
        TeamDigest::new(&self.agents, self.host.default_agent(), &servers)
    }

    /// Returns what must change for OpenCode to run the team of `resolution`.
    pub(crate) fn compare(&self, resolution: &Resolution) -> TeamDiff {
        let desired = build_desired_state(resolution);
        let mut agents = IndexMap::new();
        for name in desired.agents.keys().chain(self.agents.keys()) {
            let desired_agent = desired.agents.get(name).filter(|agent| agent.is_enabled());
            let written_agent = self.agents.get(name).filter(|agent| agent.is_enabled());
            agents
                .entry(name)
                .or_insert_with(|| match (desired_agent, written_agent) {
                    (None, None) => None,
                    (Some(_), None) => Some(AgentDiff::Added),
                    (None, Some(_)) => Some(AgentDiff::Removed),
                    (Some(left), Some(right)) => {
                        self.compare_agents(left, right, &desired.ignored_actions)
                    }
                });
        }

        let written_servers = self.host.merge_mcp_servers();
        let mut servers = BUILT_IN_SERVERS.to_vec();
        servers.retain(|name| {
            has_enabled_server(&desired.mcp_servers, name)
                != has_enabled_server(&written_servers, name)
        });
        TeamDiff {
            agents: agents
                .into_iter()
                .filter_map(|(name, diff)| Some((name.clone(), diff?)))
                .collect(),
            has_other_default_agent: desired.default_agent != self.host.default_agent(),
            servers,
        }
    }

    /// Returns the fields in which two enabled agents differ, if any. The rules for
    /// `ignored_actions` are not compared.
    fn compare_agents(
        &self,
        left: &Agent,
        right: &Agent,
        ignored_actions: &[String],
    ) -> Option<AgentDiff> {
        let collect_rules = |agent| {
            let mut rules: Vec<Rule> = self.host.collect_effective_rules(agent);
            rules.retain(|rule| !ignored_actions.iter().any(|action| *action == *rule.action));
            rules
        };

        let mut fields = AGENT_FIELDS.to_vec();
        fields.retain(|&field| match field {
            "permission" => {
                left.permissions != right.permissions
                    && !permission::are_equivalent(&collect_rules(left), &collect_rules(right))
            }
            _ => get_set_field(left, field) != get_set_field(right, field),
        });
        (!fields.is_empty()).then_some(AgentDiff::Changed(fields))
    }
}

/// Returns `field` of `agent`, unless it has a value with which an overlay unsets a field.
fn get_set_field(agent: &Agent, field: &str) -> Option<Value> {
    let value = agent.fields.get(field)?.to_json();
    (value != "" && value != false).then_some(value)
}

impl TeamDiff {
    pub(crate) fn is_empty(&self) -> bool {
        self.agents.is_empty() && !self.has_other_default_agent && self.servers.is_empty()
    }
}
