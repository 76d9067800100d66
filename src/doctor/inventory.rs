//! OpenCode's agents, commands, skills and rules, gathered once for all checks.

use std::path::PathBuf;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use crate::fs::{OverlayFs, ReadError};
use crate::host::definitions::{Skill, SlashCommand, find_markdown_files, load_skills_from_dir};
use crate::host::entry::AgentEntry as HostEntry;
use crate::host::{Agent, Host, HostFile, SourceFormat, Version};
use crate::permission::{self, Effect, Rule};
use crate::syntax::frontmatter::Markdown;
use crate::syntax::{Node, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MarkdownKind {
    Agent,
    Command,
    Skill,
}

impl MarkdownKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Command => "command",
            Self::Skill => "skill",
        }
    }
}

/// A Markdown file that defines an agent, a command or a skill.
pub(crate) struct MarkdownFile {
    pub(crate) kind: MarkdownKind,
    pub(crate) markdown: Rc<Markdown>,
}

impl MarkdownFile {
    pub(crate) fn source(&self) -> &Arc<Source> {
        &self.markdown.body.source
    }
}

/// Everything that OpenCode's own files define.
pub(crate) struct HostInventory<'a> {
    pub(crate) files: &'a OverlayFs,
    pub(crate) version: Version,
    pub(crate) host: &'a Host,
    /// The directories from which OpenCode reads agents, commands and tools.
    pub(crate) config_directories: Vec<PathBuf>,
    pub(crate) skill_roots: Vec<PathBuf>,
    /// The user-defined agent entries, lowest precedence first.
    pub(crate) agent_entries: Vec<HostEntry<'a>>,
    pub(crate) commands: Vec<SlashCommand>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) markdown_files: Vec<MarkdownFile>,
    pub(crate) unreadable_markdown_files: Vec<(PathBuf, ReadError)>,
    pub(crate) top_level_rules: Vec<Rule>,
    /// The top-level rules that deny, and that no later one overrides.
    pub(crate) top_level_denies: Vec<Rule>,
}

impl<'a> HostInventory<'a> {
    pub(crate) fn new(
        files: &'a OverlayFs,
        host: &'a Host,
        config_directories: Vec<PathBuf>,
        skill_roots: Vec<PathBuf>,
    ) -> Self {
        let top_level_rules = host.collect_top_level_rules();
        let top_level_denies = permission::find_effective_rules(&top_level_rules)
            .into_iter()
            .filter(|rule| rule.effect == Effect::Deny)
            .cloned()
            .collect();
        let skills = skill_roots
            .iter()
            .flat_map(|root| load_skills_from_dir(files, root, host.version))
            .collect();

        let mut inventory = Self {
            files,
            version: host.version,
            host,
            agent_entries: host.agent_entries().collect(),
            commands: host.load_commands_from_dirs(files, &config_directories),
            config_directories,
            skill_roots,
            skills,
            markdown_files: Vec::new(),
            unreadable_markdown_files: Vec::new(),
            top_level_rules,
            top_level_denies,
        };
        inventory.load_markdown_files();
        inventory
    }

    fn load_markdown_files(&mut self) {
        for kind in [MarkdownKind::Agent, MarkdownKind::Command] {
            for directory in &self.config_directories {
                for (_, path) in find_markdown_files(self.files, directory, kind.name()) {
                    match self.files.read(&path) {
                        Ok(Some(source)) => self.markdown_files.push(MarkdownFile {
                            kind,
                            markdown: self.files.parse_markdown(&source),
                        }),
                        Ok(None) => {}
                        Err(cause) => self.unreadable_markdown_files.push((path, cause)),
                    }
                }
            }
        }

        for skill in &self.skills {
            self.markdown_files.push(MarkdownFile {
                kind: MarkdownKind::Skill,
                markdown: Rc::clone(&skill.markdown),
            });
        }
    }

    /// Returns OpenCode's JSON sources, without generated fields.
    pub(crate) fn json_files(&self) -> impl Iterator<Item = &'a HostFile> + use<'a> {
        self.host
            .files
            .iter()
            .filter(|file| !is_markdown_source(file))
    }

    /// Returns the rules of an agent that has none of its own, including OpenCode's defaults.
    pub(crate) fn get_base_rules(&self) -> Vec<Rule> {
        self.host
            .collect_effective_rules(&Agent::new("", self.version))
    }

    /// Returns the effective rules of the agent whose user-defined entry is `node`, or the base
    /// rules if `node` is not such an entry.
    pub(crate) fn get_effective_rules(&self, node: &Node) -> Vec<Rule> {
        let entry = self
            .agent_entries
            .iter()
            .find(|entry| ptr::eq(entry.raw, node));
        match entry.and_then(|entry| self.host.build_agents().swap_remove(entry.name)) {
            Some(agent) => self.host.collect_effective_rules(&agent),
            None => self.get_base_rules(),
        }
    }

    /// Describes what OpenCode does about an invalid value in `component`, such as "this entry".
    pub(crate) fn describe_rejection(&self, component: &str) -> String {
        if self.version.stops_on_invalid_config() {
            self.version.invalid_file_consequence().to_owned()
        } else {
            format!("OpenCode v2 skips {component}")
        }
    }

    /// Whether the last entry that OpenCode's files have for the agent `name` disables it.
    pub(crate) fn is_agent_disabled(&self, name: &str) -> bool {
        let last_entry = self.agent_entries.iter().rfind(|entry| entry.name == name);
        last_entry.is_some_and(|entry| {
            ["disable", "disabled"]
                .iter()
                .any(|key| entry.raw.get_bool(key) == Some(true))
        })
    }
}

pub(crate) fn is_markdown_source(file: &HostFile) -> bool {
    matches!(file.format, SourceFormat::Markdown(_))
}
