//! Builds the agents from the config, the prompt files and OpenCode's own config. It does no I/O.

mod default_rules;
mod delegation;
mod document;
mod grants;
mod member;
mod models;
mod names;
mod packages;
mod permissions;
mod policies;
mod profile_rules;
mod prompts;
mod roster;
mod selectors;
mod servers;
mod stock_prompts;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::config::Config;
use crate::config::agents::LIBRARIAN;
use crate::config::profile::Profile;
use crate::diagnostic::Diagnostic;
use crate::host::{Agent, Host};
use crate::syntax::{Node, Object};

pub(crate) use document::build_document;
pub(crate) use member::{
    DisabledAgent, DisabledReason, ExternalAgent, ExternalAgents, Member, ModelSource, Role,
};
pub(crate) use models::select_default_model;
pub(crate) use names::{find_name_problem, is_valid_agent_name};
pub(crate) use packages::{EnabledPackage, report_inactive_package};
pub(crate) use prompts::{PromptFiles, PromptPart, build_prompt_parts, check_routing_mention};
pub(crate) use roster::report_missing_model;
pub(crate) use selectors::is_selected;
pub(crate) use servers::{BUILT_IN_SERVERS, build_server_entry, build_tool_pattern};

pub(crate) const ORCHESTRATOR: &str = "orchestrator";
const EXPLORER: &str = "explorer";
const ORACLE: &str = "oracle";
const DESIGNER: &str = "designer";
const FIXER: &str = "fixer";
pub(crate) const OBSERVER: &str = "observer";
pub(crate) const COUNCIL: &str = "council";
/// The built-in agent that is the template for the council members.
pub(crate) const COUNCILLOR: &str = "councillor";

/// The built-in agents that are denied `edit` in native mode.
pub(crate) const READ_ONLY_AGENTS: [&str; 3] = [EXPLORER, ORACLE, OBSERVER];
/// OpenCode's own subagents, which the team disables unless the user declares them.
pub(crate) const REPLACED_HOST_AGENTS: [&str; 2] = ["general", "explore"];

/// Which program builds the agents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    /// omos generates them into `opencode.json`.
    Native,
    /// The oh-my-opencode-slim plugin builds them when OpenCode starts.
    Plugin,
}

/// Everything that a team is built from.
pub(crate) struct TeamInputs<'a> {
    pub(crate) mode: Mode,
    pub(crate) config: &'a Config,
    pub(crate) profiles: &'a [Profile],
    pub(crate) prompt_files: &'a PromptFiles,
    /// The names of the project's skills.
    pub(crate) local_skills: &'a [String],
    /// OpenCode's config without generated fields.
    pub(crate) host: &'a Host,
    /// The agents that `host` defines.
    pub(crate) host_agents: &'a IndexMap<String, Agent>,
    /// Those of `host_agents` that the config names, and that a Markdown file or a pack defines.
    pub(crate) external_agents: &'a ExternalAgents,
    pub(crate) packages: &'a [EnabledPackage],
    /// The names of the config's entries that only adjust the agent of a package, active or not.
    pub(crate) package_entries: &'a BTreeSet<String>,
}

impl TeamInputs<'_> {
    fn is_native(&self) -> bool {
        self.mode == Mode::Native
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Team {
    /// The enabled agents, by their names in the config.
    pub(crate) members: IndexMap<String, Member>,
    pub(crate) disabled_agents: Vec<DisabledAgent>,
    /// The name of the agent that sessions start with, or `None` to leave the choice to OpenCode.
    pub(crate) default_agent: Option<Node>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    servers: servers::McpServers,
    is_disabled: bool,
}

impl Team {
    pub(crate) fn build(inputs: &TeamInputs) -> Self {
        let values = &inputs.config.values;
        let mut team = Self {
            servers: servers::McpServers::new(inputs),
            ..Self::default()
        };
        roster::add_members(&mut team, inputs);
        for member in team.members.values_mut() {
            member.model = models::select_model(member, inputs.config);
        }
        packages::copy_package_models(&mut team);

        if values.set_default_agent
            && let Some(orchestrator) = team.members.get(ORCHESTRATOR)
        {
            team.default_agent = Some(Node::built_in(orchestrator.display_name_or_name()));
        }
        team.diagnostics
            .extend(prompts::check_prompts(&team, inputs));
        team
    }

    /// Creates a team that has no members and generates nothing.
    pub(crate) fn new_disabled() -> Self {
        Self {
            is_disabled: true,
            ..Self::default()
        }
    }

    /// Returns the member whose name or display name is `name`.
    pub(crate) fn find_member(&self, name: &str) -> Option<&Member> {
        self.members.get(name).or_else(|| {
            self.members
                .values()
                .find(|member| member.display_name_or_name() == name)
        })
    }

    /// The entries of the built-in MCP servers that the team adds.
    pub(crate) fn servers(&self) -> &Object {
        &self.servers.built_in_entries
    }

    /// Returns the name and the display name of each member that has a display name.
    pub(crate) fn display_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.members
            .values()
            .filter_map(|member| Some((member.name.as_str(), member.display_name.as_deref()?)))
    }

    fn has_role(&self, role: Role) -> bool {
        self.members.values().any(|member| member.role == role)
    }
}
