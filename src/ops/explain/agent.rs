//! Collects one agent's fields, rules and prompt size, each with its origin.

use indexmap::IndexMap;

use crate::fs::OverlayFs;
use crate::host::{Agent, ModelRef};
use crate::permission::{Effect, Rule, RuleIndex};
use crate::policy::AgentSettings;
use crate::resolve::{Resolution, ResolvedField, Selection};
use crate::syntax::{Node, Object, Origin};
use crate::team::{Member, Role};
use crate::text::pluralize;

/// Typical of English text under current tokenizers.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct AgentDetails<'a> {
    pub(crate) agent: &'a Agent,
    /// `None` for an agent that is not part of the team.
    pub(crate) member: Option<&'a Member>,
    pub(crate) fields: Vec<ResolvedField>,
    pub(crate) fallbacks: Vec<ModelRef>,
    pub(crate) skills: Selection,
    pub(crate) mcp_servers: Vec<String>,
    /// The keys and values that the bridge acts on, other than those in `fields`.
    pub(crate) runtime_settings: Vec<(String, Node)>,
    pub(crate) rules: Vec<Rule>,
    /// What every request contains before the conversation starts.
    pub(crate) prompt_sections: Vec<PromptSection>,
}

impl AgentDetails<'_> {
    pub(crate) fn estimate_prompt_tokens(&self) -> usize {
        let byte_count: usize = self
            .prompt_sections
            .iter()
            .map(|section| section.byte_count)
            .sum();
        byte_count.div_ceil(BYTES_PER_TOKEN)
    }
}

pub(crate) struct PromptSection {
    pub(crate) label: String,
    pub(crate) byte_count: usize,
    /// `None` for the skill descriptions, which come from several files.
    pub(crate) origin: Option<Origin>,
}

/// Builds [`AgentDetails`], loading what all agents share only once.
pub(crate) struct AgentInspector<'a> {
    files: &'a OverlayFs,
    resolution: &'a Resolution,
    servers: Object,
    /// The size in bytes of each skill's line in the prompt, by skill name.
    skill_sizes: IndexMap<String, usize>,
}

impl<'a> AgentInspector<'a> {
    pub(crate) fn new(files: &'a OverlayFs, resolution: &'a Resolution) -> Self {
        let mut skill_sizes = IndexMap::new();
        for skill in resolution.host.load_skills(files, &resolution.search_scope) {
            if let Some(name) = &skill.id {
                skill_sizes.insert(name.clone(), name.len() + skill.description_byte_count());
            }
        }
        Self {
            files,
            resolution,
            servers: resolution.mcp_servers(),
            skill_sizes,
        }
    }

    pub(crate) fn inspect_agent(&self, agent: &'a Agent) -> AgentDetails<'a> {
        let resolution = self.resolution;
        let member = resolution.team.find_member(&agent.name);
        let rules = resolution.collect_rules(agent);
        let mut prompt_sections = self.measure_prompt(agent, member);
        prompt_sections.extend(self.measure_skills(&rules));
        let server_names = resolution.find_usable_servers(agent, &self.servers);

        AgentDetails {
            agent,
            member,
            fields: resolution.explain_fields(agent),
            fallbacks: resolution.list_fallback_models(agent),
            skills: resolution.find_usable_skills(agent),
            mcp_servers: server_names.into_iter().map(str::to_owned).collect(),
            runtime_settings: self.list_runtime_settings(agent, member),
            rules,
            prompt_sections,
        }
    }

    fn list_runtime_settings(&self, agent: &Agent, member: Option<&Member>) -> Vec<(String, Node)> {
        let settings = AgentSettings::load(self.files, self.resolution, agent);
        let mut entries = settings.list_entries_beyond_fields(agent);
        if let Some(member) = member
            && member.role == Role::Acp
        {
            entries.extend(member.config.acp_process_entries());
        }
        entries
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.clone()))
            .collect()
    }

    /// Returns one section for each part of a generated prompt, one for a user-defined prompt, and
    /// none if the agent uses OpenCode's own.
    fn measure_prompt(&self, agent: &Agent, member: Option<&Member>) -> Vec<PromptSection> {
        let prompt = agent.prompt().filter(|prompt| prompt.as_text().is_some());
        if let Some(member) = member
            && self.resolution.find_generated_prompt_origin(member)
                == prompt.map(|prompt| &prompt.origin)
        {
            let parts = self.resolution.build_prompt_parts(member).into_iter();
            return parts
                .map(|part| PromptSection {
                    label: part.label,
                    byte_count: part.text.as_str().len(),
                    origin: Some(part.origin),
                })
                .collect();
        }

        let Some(prompt) = prompt else {
            return Vec::new();
        };
        vec![PromptSection {
            label: self.resolution.describe_source(&prompt.origin),
            byte_count: prompt.as_str().map_or(0, str::len),
            origin: Some(prompt.origin.clone()),
        }]
    }

    /// Returns the section for the descriptions of the skills that `rules` do not deny, if any.
    fn measure_skills(&self, rules: &[Rule]) -> Option<PromptSection> {
        let policy_rule_lists = self
            .resolution
            .host
            .collect_policies()
            .build_skill_rule_lists();
        let rule_indexes =
            [rules, &policy_rule_lists[0], &policy_rule_lists[1]].map(RuleIndex::new);
        let sizes: Vec<_> = self
            .skill_sizes
            .iter()
            .filter(|(name, _)| {
                rule_indexes
                    .iter()
                    .all(|index| index.evaluate_call("skill", name) < Effect::Deny)
            })
            .map(|(_, size)| *size)
            .collect();
        if sizes.is_empty() {
            return None;
        }
        Some(PromptSection {
            label: pluralize(sizes.len(), "skill description"),
            byte_count: sizes.iter().sum(),
            origin: None,
        })
    }
}
