//! The whole configuration, gathered once for all checks.
//!
//! The team's entries are kept as written, so that inactive presets and skipped files are checked.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::focus::Focus;
use super::inventory::HostInventory;
use super::raw_config::{iter_section, list_agent_tables};
use crate::config::Layer;
use crate::config::agents::{ALIASES, BUILT_IN_NAMES, resolve_alias_for};
use crate::config::model::AgentConfig;
use crate::fs::OverlayFs;
use crate::host::entry::AgentEntry as HostEntry;
use crate::host::{BUILT_IN_AGENTS, find_config_dirs, is_slim_plugin_specifier};
use crate::plugin::{Loader, PluginRelease};
use crate::resolve::{Mode, Resolution};
use crate::syntax::Node;

/// Both names of the plugin that oh-my-opencode-slim was forked from.
pub(crate) const UPSTREAM_PLUGINS: &[&str] = &["oh-my-opencode", "oh-my-openagent"];
/// The agents that only that plugin has.
const UPSTREAM_AGENTS: &[&str] = &[
    "sisyphus",
    "hephaestus",
    "prometheus",
    "atlas",
    "metis",
    "momus",
];
/// Words that are too common in package names to identify a plugin.
const GENERIC_WORDS: &[&str] = &["opencode", "plugin", "agent", "skill", "latest", "github"];
const MIN_DISTINCTIVE_WORD_LENGTH: usize = 5;

/// One agent's entry in one of the team's config files.
pub(crate) struct TeamEntry<'a> {
    /// The key as written, which may be an alias.
    pub(crate) name: &'a str,
    pub(crate) node: &'a Node,
    /// The map of agents that contains the entry.
    pub(crate) parent: &'a Node,
    /// `None` under the root `agents`.
    pub(crate) preset: Option<&'a str>,
    /// Whether it is a root entry, or in the selected preset or one of its ancestors.
    pub(crate) is_active: bool,
    loader: Loader,
}

impl<'a> TeamEntry<'a> {
    /// Returns the agent's name with any alias resolved.
    pub(crate) fn canonical_name(&self) -> &'a str {
        resolve_alias_for(self.loader, self.name)
    }
}

/// The input of the checks that need more than OpenCode's own files.
pub(crate) struct CheckContext<'a> {
    pub(crate) files: &'a OverlayFs,
    pub(crate) resolution: &'a Resolution,
    pub(crate) focus: Focus,
    pub(crate) inventory: HostInventory<'a>,
    /// Lowest layer first.
    pub(crate) team_entries: Vec<TeamEntry<'a>>,
    /// Every name that refers to an agent under some preset, or in OpenCode's files.
    pub(crate) agent_names: BTreeSet<String>,
    /// For each agent name, its indexes in `inventory.agent_entries`.
    host_entry_indexes: HashMap<&'a str, Vec<usize>>,
}

impl<'a> CheckContext<'a> {
    pub(crate) fn new(files: &'a OverlayFs, resolution: &'a Resolution, focus: Focus) -> Self {
        let host = &resolution.host;
        let scope = &resolution.search_scope;
        let directories = find_config_dirs(files, resolution.version, scope)
            .into_iter()
            .map(|(directory, _)| directory)
            .collect();
        let inventory = HostInventory::new(
            files,
            host,
            directories,
            host.list_skill_roots(files, scope),
        );

        let mut host_entry_indexes = HashMap::<_, Vec<_>>::new();
        for (index, entry) in inventory.agent_entries.iter().enumerate() {
            host_entry_indexes
                .entry(entry.name)
                .or_default()
                .push(index);
        }

        let mut context = Self {
            files,
            resolution,
            focus,
            inventory,
            team_entries: Vec::new(),
            agent_names: BTreeSet::new(),
            host_entry_indexes,
        };
        context.team_entries = context.collect_team_entries();
        context.agent_names = context.collect_agent_names();
        context
    }

    /// Returns the root of each team config file that parses, lowest first, even if it is skipped.
    pub(crate) fn team_roots(&self) -> impl DoubleEndedIterator<Item = &'a Node> + use<'a> {
        self.resolution
            .config
            .layers
            .iter()
            .filter_map(Layer::raw_root)
    }

    /// Returns the paths of the team's config files and of each `omos.jsonc`.
    pub(crate) fn layer_paths(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        let layers = self
            .resolution
            .config
            .layers
            .iter()
            .chain(&self.resolution.settings.layers);
        layers.map(|layer| layer.path.as_path())
    }

    /// Iterates over the values of the top-level `key` in the team's config files, lowest first.
    pub(crate) fn iter_raw_values(
        &self,
        key: &'static str,
    ) -> impl DoubleEndedIterator<Item = &'a Node> + use<'a> {
        self.team_roots().filter_map(move |root| root.get(key))
    }

    /// Returns the value of the top-level `key` in the highest team config file that sets it.
    pub(crate) fn find_raw_value(&self, key: &'static str) -> Option<&'a Node> {
        self.iter_raw_values(key).next_back()
    }

    /// Returns the name of the selected preset, even if the file that selects it is skipped.
    pub(crate) fn selected_preset(&self) -> Option<&'a str> {
        match &self.resolution.config.values.preset {
            Some(name) => Some(name.as_str()),
            None => self.find_raw_value("preset")?.as_str(),
        }
    }

    pub(crate) fn active_entries(&self) -> impl DoubleEndedIterator<Item = &TeamEntry<'a>> {
        self.team_entries.iter().filter(|entry| entry.is_active)
    }

    /// Returns the merged config of the agent `name` under the selected preset.
    pub(crate) fn find_merged_agent(&self, name: &str) -> Option<&'a AgentConfig> {
        self.resolution.config.values.agents.get(name)
    }

    /// Returns each `permission` value of the team's entries, OpenCode's entries and its files.
    pub(crate) fn permission_blocks(&self) -> impl Iterator<Item = &'a Node> {
        let team_entries = self.team_entries.iter().map(|entry| entry.node);
        let host_entries = self.inventory.agent_entries.iter().map(|entry| entry.raw);
        let host_roots = self.inventory.json_files().map(|file| &file.root);
        team_entries
            .chain(host_entries)
            .chain(host_roots)
            .filter_map(|parent| parent.get("permission"))
    }

    /// Iterates over the user-defined entries for the agent `name` in OpenCode's files, lowest
    /// first.
    pub(crate) fn iter_host_entries(
        &self,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = &HostEntry<'a>> {
        let indexes = self.host_entry_indexes.get(name).into_iter().flatten();
        indexes.map(|index| &self.inventory.agent_entries[*index])
    }

    pub(crate) fn has_host_entry(&self, name: &str) -> bool {
        self.host_entry_indexes.contains_key(name)
    }

    /// Returns `field` from the highest user-defined entry for the agent `name` that sets it.
    pub(crate) fn find_host_field(&self, name: &str, field: &str) -> Option<&Node> {
        self.iter_host_entries(name)
            .rev()
            .find_map(|entry| entry.fields.get(field))
    }

    /// Returns the name and entry of each member of each council preset.
    pub(crate) fn council_members(&self) -> impl Iterator<Item = (&'a str, &'a Node)> + use<'a> {
        self.iter_raw_values("council")
            .flat_map(|council| iter_section(council, "presets"))
            .flat_map(|(_, members)| members.entries())
    }

    /// Returns the entry of another registered plugin that is likely to provide an agent, a skill
    /// or a provider called `name`, judging by the first word of `name`.
    pub(crate) fn find_providing_plugin(&self, name: &str) -> Option<&'a Node> {
        let first_word = name
            .split(['/', '-', ':', ' '])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let mut plugins = self.inventory.host.plugin_entries();
        let (_, entry) = plugins.find(|(plugin, _)| {
            !is_slim_plugin_specifier(plugin) && is_likely_provider(plugin, &first_word)
        })?;
        Some(entry)
    }

    pub(crate) fn is_plugin_mode(&self) -> bool {
        self.resolution.mode == Mode::Plugin
    }

    /// Whether the user has no config of any kind, as on a CI runner. What is not installed there
    /// says nothing about the repository.
    pub(crate) fn is_clean_home(&self) -> bool {
        let resolution = self.resolution;
        let mut layers = resolution
            .config
            .layers
            .iter()
            .chain(&resolution.settings.layers);
        layers.all(|layer| layer.project.is_some())
            && resolution
                .host
                .files
                .iter()
                .all(|file| file.project.is_some())
    }

    /// Whether every file that could define a name parses. If not, no name can be called unknown.
    pub(crate) fn has_parsed_all_files(&self) -> bool {
        self.resolution.host.diagnostics.is_empty()
            && self
                .resolution
                .config
                .layers
                .iter()
                .all(|layer| layer.raw_root().is_some())
    }

    /// Whether the plugin's release is so old that keys and names removed since may still work in it.
    pub(crate) fn pins_old_release(&self) -> bool {
        self.resolution
            .loader()
            .release()
            .is_some_and(|release| release < PluginRelease::OLDEST)
    }

    fn collect_team_entries(&self) -> Vec<TeamEntry<'a>> {
        let mut active_presets = HashSet::new();
        if let Some(name) = self.selected_preset() {
            active_presets.extend(self.resolution.config.list_extends_chain(name));
        }

        let mut entries = Vec::new();
        for table in self.team_roots().flat_map(list_agent_tables) {
            let is_active = table
                .preset
                .is_none_or(|name| active_presets.contains(name));
            for (name, node) in table.node.entries() {
                if node.is_object() && name != "marketplace" {
                    entries.push(TeamEntry {
                        name,
                        node,
                        parent: table.node,
                        preset: table.preset,
                        is_active,
                        loader: self.resolution.loader(),
                    });
                }
            }
        }
        entries
    }

    fn collect_agent_names(&self) -> BTreeSet<String> {
        let mut names: Vec<&str> = BUILT_IN_NAMES.to_vec();
        names.extend(BUILT_IN_AGENTS.iter().map(|(name, ..)| *name));
        names.extend(self.host_entry_indexes.keys());
        if self.is_plugin_mode() {
            names.extend(ALIASES.iter().map(|(alias, _)| *alias));
        }
        for entry in &self.team_entries {
            names.push(entry.canonical_name());
            if let Some(display_name) = entry.node.get_str("displayName") {
                names.push(display_name.trim_start_matches('@'));
            }
        }
        for (name, _) in self.iter_raw_values("acpAgents").flat_map(Node::entries) {
            names.push(name);
        }

        let councillors = self
            .council_members()
            .map(|(name, _)| format!("councillor-{name}"));
        names
            .into_iter()
            .map(str::to_owned)
            .chain(councillors)
            .collect()
    }
}

/// Whether the package `plugin` is likely to provide a name that starts with `word`.
fn is_likely_provider(plugin: &str, word: &str) -> bool {
    if UPSTREAM_AGENTS.contains(&word) {
        return UPSTREAM_PLUGINS
            .iter()
            .any(|upstream| plugin.starts_with(upstream));
    }
    let is_distinctive =
        word.len() >= MIN_DISTINCTIVE_WORD_LENGTH && !GENERIC_WORDS.contains(&word);
    is_distinctive
        && plugin
            .split(|character: char| !character.is_alphanumeric())
            .any(|part| part == word)
}
