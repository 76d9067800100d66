//! An index of the component names that are already in use in the target's scope.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::fs::OverlayFs;
use crate::host::definitions::{find_definition_dirs, find_markdown_files};
use crate::host::{Host, SourceFormat, find_config_dirs};
use crate::output::Scope;
use crate::pack::component::{ComponentId, ComponentKind, SKILL_FILE};
use crate::pack::paths::get_file_name;
use crate::pack::target::InstallTarget;
use crate::resolve::{Mode, Resolution, ResolveOptions};
use crate::team::Role;

/// Where an existing component is defined.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Definition {
    /// In the built-in team.
    Team,
    /// As a member that has only the default prompt. A Markdown agent can take its place, and its
    /// config entry then applies to that agent.
    PromptlessMember,
    /// As an entry in the JSON config file at this path.
    ConfigEntry(PathBuf),
    /// As the file or directory at this path.
    Path(PathBuf),
}

#[derive(Default)]
pub(in crate::pack) struct NameIndex {
    definitions: HashMap<ComponentId, Vec<Definition>>,
}

impl NameIndex {
    pub(crate) fn new(files: &OverlayFs, resolution: &Resolution, target: &InstallTarget) -> Self {
        let mut index = Self::default();
        if is_team_active(files, resolution) {
            index.add_team(resolution);
        }
        index.add_config_entries(&resolution.host);
        index.add_markdown_files(files, resolution);
        index.add_scripts(files, target);
        index.add_skills(files, resolution);
        index
    }

    pub(super) fn get_definitions(&self, id: &ComponentId) -> &[Definition] {
        self.definitions.get(id).map_or(&[], Vec::as_slice)
    }

    fn add_team(&mut self, resolution: &Resolution) {
        for member in resolution.team.members.values() {
            let has_prompt = member.config.prompt.is_some()
                || resolution.prompt_files.contains_key(&member.name);
            let definition = match member.role {
                Role::External => continue,
                Role::Custom if resolution.mode == Mode::Native && !has_prompt => {
                    Definition::PromptlessMember
                }
                _ => Definition::Team,
            };
            self.insert(ComponentKind::Agent, &member.name, definition.clone());
            self.insert(
                ComponentKind::Agent,
                member.display_name_or_name(),
                definition,
            );
        }
        for name in resolution.team.servers().keys() {
            self.insert(ComponentKind::Mcp, name, Definition::Team);
        }
    }

    fn add_config_entries(&mut self, host: &Host) {
        for file in host
            .files
            .iter()
            .filter(|file| file.format == SourceFormat::Json)
        {
            let definition = Definition::ConfigEntry(file.path.clone());
            for agent in file.read_agent_entries(host.version) {
                self.insert(ComponentKind::Agent, agent.name, definition.clone());
            }
            for name in file.command_names() {
                self.insert(ComponentKind::Command, name, definition.clone());
            }
            for (name, _) in file.mcp_entries() {
                self.insert(ComponentKind::Mcp, name, definition.clone());
            }
        }
    }

    /// Adds the Markdown agents and commands in every config directory that OpenCode reads.
    fn add_markdown_files(&mut self, files: &OverlayFs, resolution: &Resolution) {
        for (directory, _) in
            find_config_dirs(files, resolution.host.version, &resolution.search_scope)
        {
            for kind in [ComponentKind::Agent, ComponentKind::Command] {
                for (name, path) in find_markdown_files(files, &directory, kind.as_str()) {
                    self.insert(kind, &name, Definition::Path(path));
                }
            }
        }
    }

    /// Adds the plugins and tools in the config directory of `target`.
    fn add_scripts(&mut self, files: &OverlayFs, target: &InstallTarget) {
        for kind in [ComponentKind::Plugin, ComponentKind::Tool] {
            for directory in find_definition_dirs(files, &target.config_directory, kind.as_str()) {
                for entry in files
                    .list_directory(&directory)
                    .iter()
                    .filter(|entry| !entry.is_dir)
                {
                    self.insert(kind, entry.name(), Definition::Path(entry.path.clone()));
                }
            }
        }
    }

    /// Adds each skill under its frontmatter `name`, which identifies it on v1, and under its
    /// directory or file name, which does on v2.
    fn add_skills(&mut self, files: &OverlayFs, resolution: &Resolution) {
        for skill in resolution.host.load_skills(files, &resolution.search_scope) {
            let path = match skill.path.parent() {
                Some(directory) if skill.path.ends_with(SKILL_FILE) => directory,
                _ => &skill.path,
            };
            let names = [
                skill
                    .get_frontmatter_value("name")
                    .and_then(|name| name.as_str()),
                skill.id.as_deref(),
                get_file_name(path),
            ];
            for name in names.into_iter().flatten() {
                self.insert(
                    ComponentKind::Skill,
                    name,
                    Definition::Path(path.to_owned()),
                );
            }
        }
    }

    fn insert(&mut self, kind: ComponentKind, name: &str, definition: Definition) {
        let definitions = self
            .definitions
            .entry(ComponentId::new(kind, name))
            .or_default();
        if !definitions.contains(&definition) {
            definitions.push(definition);
        }
    }
}

/// Whether OpenCode loads the team, be it generated by omos or built by the plugin.
pub(crate) fn is_team_active(files: &OverlayFs, resolution: &Resolution) -> bool {
    resolution.mode == Mode::Plugin
        || resolution.has_generated_output()
        || Scope::User.is_managed(files, &ResolveOptions::new(resolution.version))
}
