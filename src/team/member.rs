//! The types that describe one agent of the team.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::selectors::SelectorList;
use super::servers::BUILT_IN_SERVERS;
use super::{COUNCILLOR, EXPLORER, LIBRARIAN, ORACLE, ORCHESTRATOR};
use crate::config::model::{AgentConfig, Sourced};
use crate::host::ModelRef;
use crate::marketplace::Manifest;
use crate::plugin::Loader;
use crate::syntax::{Node, Origin, Text};

/// The part of the config that defines a member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    BuiltIn,
    Custom,
    /// A member of the selected council preset.
    CouncilMember,
    /// An agent that relays tasks to an external program over the Agent Client Protocol.
    Acp,
    /// The agent of a marketplace package.
    Package,
    /// An agent that a Markdown file or a pack defines. It gets only what its config entry sets.
    External,
}

/// Where an agent that the config does not define has its prompt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ExternalAgent {
    UserFile,
    PackFile,
    /// A pack's entry in `opencode.json`.
    PackEntry,
}

/// External agents by name.
pub(crate) type ExternalAgents = BTreeMap<String, ExternalAgent>;

/// An enabled agent of the team.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// The name in the config.
    pub(crate) name: String,
    /// The normalized `displayName`, if it is valid.
    pub(crate) display_name: Option<String>,
    pub(crate) role: Role,
    /// The merged config entry. For an ACP agent, it describes the relaying agent.
    pub(crate) config: AgentConfig,
    /// The external program of an ACP agent.
    pub(crate) acp_command: Option<Sourced<Text>>,
    /// The manifest of a package's agent.
    pub(crate) package: Option<Arc<Manifest>>,
    pub(crate) model: ModelSelection,
    /// The program that builds the member, on which its defaults depend.
    pub(super) loader: Loader,
}

impl Member {
    /// Creates a member that has no display name and no model yet.
    pub(super) fn new(name: &str, role: Role, config: &AgentConfig, loader: Loader) -> Self {
        Self {
            name: name.to_owned(),
            display_name: None,
            role,
            config: config.clone(),
            acp_command: None,
            package: None,
            model: ModelSelection::default(),
            loader,
        }
    }

    /// The name by which users and the orchestrator refer to the member.
    pub(crate) fn display_name_or_name(&self) -> &str {
        self.display_name.as_deref().unwrap_or(&self.name)
    }

    /// Whether the user talks to this member directly. Otherwise it is a subagent.
    pub(crate) fn is_primary(&self) -> bool {
        let has_primary_flag = self.config.primary.as_ref().is_some_and(|flag| flag.value);
        self.name == ORCHESTRATOR
            || (matches!(self.role, Role::Custom | Role::External) && has_primary_flag)
    }

    /// Whether this is a council member, or the `councillor` that is their template.
    pub(crate) fn is_councillor(&self) -> bool {
        self.role == Role::CouncilMember || self.is_built_in(COUNCILLOR)
    }

    /// Whether the member's `mcps` list, or its default, selects `server`.
    pub(crate) fn selects_server(&self, server: &str) -> bool {
        self.build_server_selectors()
            .build_matcher()
            .matches(server)
    }

    /// Whether this is the built-in agent `name`.
    pub(super) fn is_built_in(&self, name: &str) -> bool {
        self.role == Role::BuiltIn && self.name == name
    }

    /// Returns the member's `mcps` list, or its default.
    pub(super) fn build_server_selectors(&self) -> SelectorList {
        match &self.config.mcp_servers {
            Some(list) => SelectorList::from_config(list),
            None if self.is_built_in(ORCHESTRATOR) => {
                SelectorList::from_defaults(&["*", "!context7"])
            }
            None if self.is_built_in(get_research_agent(self.loader)) => {
                SelectorList::from_defaults(&BUILT_IN_SERVERS)
            }
            None => SelectorList::from_defaults(&[]),
        }
    }

    /// The skills that the member has if its config has no `skills` list.
    pub(super) fn default_skills(&self) -> &'static [&'static str] {
        if self.is_built_in(ORCHESTRATOR) || self.role == Role::External {
            &["*"]
        } else if self.is_built_in(ORACLE) {
            if self.loader.grants_code_review_skill() {
                &["simplify", "requesting-code-review"]
            } else {
                &["simplify"]
            }
        } else {
            &[]
        }
    }

    /// Whether the config grants skills explicitly, which overrides the member's wildcard rule.
    pub(super) fn has_explicit_skills(&self) -> bool {
        let config = &self.config;
        config.skills.is_some() || config.skills_add.is_some() || config.includes_local_skills()
    }
}

/// Returns the built-in agent that has the built-in MCP servers, and whose model the fixer defaults
/// to.
pub(super) fn get_research_agent(loader: Loader) -> &'static str {
    if loader.merges_librarian() {
        EXPLORER
    } else {
        LIBRARIAN
    }
}

/// The model that a member runs on.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModelSelection {
    /// The model ID, or `None` if the member uses the session's model.
    pub(crate) id: Option<Node>,
    pub(crate) variant: Option<Node>,
    /// The fallback chain, including its first model. It is empty unless `model` is a list.
    pub(crate) chain: Vec<ModelRef>,
    pub(crate) source: ModelSource,
}

/// How a member's model was selected.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum ModelSource {
    /// The member's entry sets `model`.
    Configured,
    /// The model is that of this agent, as the fixer's defaults to the explorer's.
    Agent(&'static str),
    /// The model defaults to that of this agent in the selected preset.
    PresetAgent(&'static str),
    /// The member uses the session's model because of this `inheritModelFrom` value.
    Inherited(Node),
    /// The member uses the session's model because of this `stripOrchestratorModel` value.
    Stripped(Node),
    #[default]
    Unset,
}

/// A built-in or configured agent that is not enabled.
#[derive(Clone, Debug)]
pub(crate) struct DisabledAgent {
    pub(crate) name: String,
    pub(crate) reason: DisabledReason,
    /// The location of the setting that disables the agent.
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DisabledReason {
    /// It is in the default value of `disabled_agents`.
    ListedByDefault,
    /// It is in the user's `disabled_agents`.
    Listed,
    DisabledInHostConfig,
    /// It is the `council` agent, and no council is configured.
    MissingCouncil,
    /// It is a custom agent without a model.
    MissingModel,
    /// It is one of OpenCode's own subagents.
    ReplacedByTeam,
}

impl DisabledReason {
    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::ListedByDefault => "by default, until `disabled_agents` is set",
            Self::Listed => "in `disabled_agents`",
            Self::DisabledInHostConfig => "disabled in OpenCode's config",
            Self::MissingCouncil => "no top-level `council` is set",
            Self::MissingModel => "it has no model",
            Self::ReplacedByTeam => "replaced by the team",
        }
    }
}

impl fmt::Display for DisabledReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
