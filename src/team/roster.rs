//! Determines the members of the team and validates their names.

use std::collections::{HashMap, HashSet};

use super::member::{DisabledAgent, DisabledReason, ExternalAgent, Member, Role};
use super::names::{COUNCIL_MEMBER_PREFIX, NameProblem, find_name_problem};
use super::packages::build_package_member;
use super::{COUNCIL, COUNCILLOR, Mode, ORCHESTRATOR, Team, TeamInputs};
use crate::config::agents::{BUILT_IN_NAMES, LIBRARIAN, is_built_in_name, list_built_in_names};
use crate::config::model::{AgentConfig, CouncilConfig};
use crate::diagnostic::{Diagnostic, Severity, codes, format_suggestion};
use crate::host::is_built_in_primary;
use crate::syntax::Origin;

/// Adds the built-in, package, custom, ACP and council agents to `team`, in that order.
pub(super) fn add_members(team: &mut Team, inputs: &TeamInputs) {
    let disabled_list = &inputs.config.values.disabled.agents;
    let disabled_origins = disabled_list
        .iter()
        .map(|item| (inputs.config.resolve_alias(item), item.origin()))
        .collect();
    let mut builder = RosterBuilder {
        team,
        inputs,
        disabled_origins,
    };
    builder.add_built_in_agents();
    builder.add_package_agents();
    builder.add_custom_agents();
    builder.add_disabled_pack_agents();
    builder.add_acp_agents();
    builder.add_council_members();
    builder.assign_display_names();
}

struct RosterBuilder<'a> {
    team: &'a mut Team,
    inputs: &'a TeamInputs<'a>,
    /// The location of each item of `disabled_agents`, by agent name with aliases resolved.
    disabled_origins: HashMap<&'a str, &'a Origin>,
}

impl RosterBuilder<'_> {
    fn add_built_in_agents(&mut self) {
        let values = &self.inputs.config.values;
        let loader = self.inputs.config.loader;
        let default_config = AgentConfig::default();
        for name in list_built_in_names(loader) {
            let config = values.agents.get(name).unwrap_or(&default_config);
            self.team
                .diagnostics
                .extend(check_built_in_primary_flag(name, config));
            match name {
                COUNCIL if values.council.is_none() => {
                    self.add_disabled_agent(
                        name,
                        DisabledReason::MissingCouncil,
                        config.node.key_origin(),
                    );
                }
                COUNCILLOR if !self.team.members.contains_key(COUNCIL) => {}
                _ => self.add_unless_disabled(Member::new(name, Role::BuiltIn, config, loader)),
            }
        }
    }

    fn add_package_agents(&mut self) {
        for package in self.inputs.packages {
            match build_package_member(package, self.team, self.inputs) {
                Ok(member) => self.add_unless_disabled(member),
                Err(diagnostic) => self.team.diagnostics.push(*diagnostic),
            }
        }
    }

    /// Records the agents of packs that `disabled_agents` lists and that have no config entry.
    fn add_disabled_pack_agents(&mut self) {
        for (name, agent) in self.inputs.external_agents {
            if *agent != ExternalAgent::UserFile
                && !self.is_added(name)
                && let Some(&origin) = self.disabled_origins.get(name.as_str())
            {
                self.add_disabled_agent(name, DisabledReason::Listed, origin.clone());
            }
        }
    }

    /// Whether the team has `name` as a member or as a disabled agent.
    fn is_added(&self, name: &str) -> bool {
        self.team.members.contains_key(name)
            || self
                .team
                .disabled_agents
                .iter()
                .any(|agent| agent.name == name)
    }

    fn add_custom_agents(&mut self) {
        for (name, config) in &self.inputs.config.values.agents {
            let is_package_entry = self.inputs.package_entries.contains(name)
                || self
                    .inputs
                    .packages
                    .iter()
                    .any(|package| package.manifest.agent_name == *name)
                    && (config.prompt.is_none() || self.is_added(name));
            let is_external =
                self.inputs.external_agents.contains_key(name) && config.prompt.is_none();
            if is_built_in_name(name) || (is_package_entry && !is_external) {
                continue;
            }
            let origin = config.node.key_origin();
            if is_external {
                self.add_unless_disabled(Member::new(
                    name,
                    Role::External,
                    config,
                    self.inputs.config.loader,
                ));
            } else if let Some(problem) = find_name_problem(name) {
                self.report_invalid_name(name, origin, problem, "this agent is left out");
            } else if has_model_setting(config) || self.disabled_origins.contains_key(name.as_str())
            {
                self.add_unless_disabled(Member::new(
                    name,
                    Role::Custom,
                    config,
                    self.inputs.config.loader,
                ));
            } else {
                self.team
                    .diagnostics
                    .push(report_missing_model(name, origin.clone()));
                self.add_disabled_agent(name, DisabledReason::MissingModel, origin);
            }
        }
    }

    fn add_acp_agents(&mut self) {
        let values = &self.inputs.config.values;
        for (name, acp_agent) in &values.acp_agents {
            let mut problem = find_name_problem(name);
            if problem.is_none() && values.agents.contains_key(name) {
                problem = Some((
                    "is also the name of a custom agent",
                    "rename one of the two",
                ));
            }

            if let Some(problem) = problem {
                let origin = acp_agent.wrapper.node.key_origin();
                self.report_invalid_name(name, origin, problem, "this ACP agent is left out");
            } else {
                self.add_unless_disabled(Member {
                    acp_command: Some(acp_agent.command.clone()),
                    ..Member::new(
                        name,
                        Role::Acp,
                        &acp_agent.wrapper,
                        self.inputs.config.loader,
                    )
                });
            }
        }
    }

    fn add_council_members(&mut self) {
        let Some(council) = &self.inputs.config.values.council else {
            return;
        };
        if !self.team.members.contains_key(COUNCIL) || !council.presets.node.is_object() {
            return;
        }
        let Some(preset) = council.presets.get(council.default_preset.as_str()) else {
            self.team
                .diagnostics
                .push(report_unknown_council_preset(council));
            return;
        };
        for (name, config) in preset {
            let name = format!("{COUNCIL_MEMBER_PREFIX}{name}");
            self.add_unless_disabled(Member::new(
                &name,
                Role::CouncilMember,
                config,
                self.inputs.config.loader,
            ));
        }
    }

    /// Sets the display name of each member that configures a valid one, and reports the others.
    fn assign_display_names(&mut self) {
        let mut used_names: HashSet<_> = self.team.members.keys().cloned().collect();
        for index in 0..self.team.members.len() {
            let member = &self.team.members[index];
            let Some(setting) = member.config.display_name.clone() else {
                continue;
            };
            if member.is_built_in(COUNCILLOR) && self.inputs.is_native() {
                continue;
            }

            let name = setting.trim().trim_start_matches('@').trim();
            // The plugin does not reserve `librarian` once it is an alias.
            let is_free_alias = name == LIBRARIAN
                && !self.inputs.is_native()
                && self.inputs.config.loader.merges_librarian()
                && !used_names.contains(name);
            if !is_free_alias
                && let Some(problem) = find_display_name_problem(name, member, &used_names)
            {
                self.report_invalid_name(
                    name,
                    setting.origin().clone(),
                    problem,
                    "this display name is ignored",
                );
                continue;
            }
            if !member.is_primary() && is_built_in_primary(name) {
                self.team
                    .diagnostics
                    .push(report_shadowed_host_agent(name, setting.origin()));
            }
            used_names.insert(name.to_owned());
            self.team.members[index].display_name = Some(name.to_owned());
        }
    }

    /// Adds `member` to the team, unless `disabled_agents` or OpenCode's config disables it.
    fn add_unless_disabled(&mut self, member: Member) {
        let name = member.name.as_str();
        let loader = self.inputs.config.loader;
        let ignores_disabled_list = match name {
            ORCHESTRATOR => !loader.can_disable_orchestrator() || self.has_native_council(),
            COUNCILLOR => !loader.can_disable_councillor(),
            _ => false,
        };
        let host_agent = self.inputs.host_agents.get(name);

        if !ignores_disabled_list && let Some(&origin) = self.disabled_origins.get(name) {
            let reason = if *origin == Origin::DEFAULT {
                DisabledReason::ListedByDefault
            } else {
                DisabledReason::Listed
            };
            self.add_disabled_agent(name, reason, origin.clone());
        } else if let Some(flag) = host_agent.and_then(|agent| agent.disable_flag()) {
            self.add_disabled_agent(
                name,
                DisabledReason::DisabledInHostConfig,
                flag.origin.clone(),
            );
        } else {
            self.team.members.insert(member.name.clone(), member);
        }
    }

    /// Whether omos builds a council, which only the orchestrator can consult.
    fn has_native_council(&self) -> bool {
        self.inputs.is_native()
            && self.inputs.config.values.council.is_some()
            && !self.disabled_origins.contains_key(COUNCIL)
    }

    fn add_disabled_agent(&mut self, name: &str, reason: DisabledReason, origin: Origin) {
        self.team.disabled_agents.push(DisabledAgent {
            name: name.to_owned(),
            reason,
            origin,
        });
    }

    /// Reports that `name` has `problem`. `native_consequence` is the effect in native mode.
    fn report_invalid_name(
        &mut self,
        name: &str,
        origin: Origin,
        problem: NameProblem,
        native_consequence: &str,
    ) {
        let (predicate, help) = problem;
        let consequence = match self.inputs.mode {
            Mode::Native => native_consequence,
            Mode::Plugin => "the plugin registers no agent at all",
        };
        let diagnostic = codes::INVALID_AGENT_NAME
            .report_at(origin, format!("`{name}` {predicate}"))
            .with_help(help)
            .with_consequence(consequence);
        self.team.diagnostics.push(diagnostic);
    }
}

/// Whether `config` has a model list, a non-empty model ID or `inheritModelFrom`.
fn has_model_setting(config: &AgentConfig) -> bool {
    let has_model = config.model.as_ref().is_some_and(|setting| {
        setting.is_chain() || setting.entries().iter().any(|entry| !entry.id.is_empty())
    });
    has_model || config.inherit_model_from.is_some()
}

fn find_display_name_problem(
    name: &str,
    member: &Member,
    used_names: &HashSet<String>,
) -> Option<NameProblem> {
    if name == member.name {
        return Some(("is the agent's own name", "delete `displayName`"));
    }
    if let Some(problem) = find_name_problem(name) {
        return Some(problem);
    }
    used_names
        .contains(name)
        .then_some(("is already another agent's name", "choose another"))
}

/// Returns the diagnostic for the custom agent `name`, defined at `origin`, that has no model.
pub(crate) fn report_missing_model(name: &str, origin: Origin) -> Diagnostic {
    // A name that ends in a digit is deliberate, not a typo of a built-in name.
    let is_numbered = name.ends_with(|character: char| character.is_ascii_digit());
    let candidates = if is_numbered { &[] } else { BUILT_IN_NAMES };
    let help = "give it a `model`, or `\"inheritModelFrom\": \"session\"`";
    codes::AGENT_WITHOUT_MODEL
        .report_at(origin, format!("custom agent `{name}` has no `model`"))
        .with_suggestion(name, candidates.iter().copied(), help)
        .with_consequence("this agent is left out")
}

/// Reports `"primary": true` on the built-in subagent `name`, where it is ignored.
fn check_built_in_primary_flag(name: &str, config: &AgentConfig) -> Option<Diagnostic> {
    let flag = config.primary.as_ref()?;
    if !flag.value || name == ORCHESTRATOR {
        return None;
    }
    let message = format!("`primary` has no effect on the built-in agent `{name}`");
    Some(
        codes::IGNORED_SETTING
            .report_at(flag.key_origin(), message)
            .with_help("delete it, or define a custom agent"),
    )
}

fn report_unknown_council_preset(council: &CouncilConfig) -> Diagnostic {
    let name = council.default_preset.as_str();
    let origin = match council.default_preset.node.span() {
        Some(_) => council.default_preset.origin().clone(),
        None => council.presets.key_origin(),
    };
    let preset_names = council.presets.keys().map(String::as_str);
    let help = format!(
        "set `council.default_preset`: {}",
        format_suggestion(name, preset_names.clone())
    );
    codes::UNKNOWN_COUNCIL_PRESET
        .report_at(origin, format!("the council has no preset `{name}`"))
        .with_suggestion(name, preset_names, help)
        .with_consequence("the council has no members")
}

/// Returns the warning for a subagent whose `display_name` is that of a primary agent of OpenCode.
fn report_shadowed_host_agent(display_name: &str, origin: &Origin) -> Diagnostic {
    codes::INVALID_AGENT_NAME
        .report_at(
            origin,
            format!("`{display_name}` is the name of one of OpenCode's own agents"),
        )
        .with_consequence("this subagent takes its place")
        .with_help("choose another name")
        .with_severity(Severity::Warning)
}
