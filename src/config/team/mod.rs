//! Loads and merges the layers of `oh-my-opencode-slim.json[c]`, which configures the team.

mod checks;
mod normalize;
#[cfg(test)]
mod tests;

use tracing::debug;

use super::agents::{merge_agent_maps, resolve_alias_for};
use super::local::remove_unread_local_layers;
use super::merge::merge_objects;
use super::model::{AgentConfig, AgentMap, TeamValues};
use super::presets::{follow_extends, merge_preset_maps, resolve_preset_agents};
use super::schema::PLUGIN;
use super::{CandidateState, FileKind, Layer, LoadOutcome};
use crate::diagnostic::{Diagnostic, codes};
use crate::env::{Env, PRESET_VARIABLE};
use crate::fs::OverlayFs;
use crate::host::{SearchScope, Version};
use crate::plugin::Loader;
use crate::syntax::{Node, Object, Origin};

/// All layers of `oh-my-opencode-slim.json[c]`, merged.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    /// The program whose rules the files were loaded by.
    pub(crate) loader: Loader,
    /// The files, lowest precedence first, including those that are skipped.
    pub(crate) layers: Vec<Layer>,
    /// What the files set, without defaults. Presets are in the structured form, and agents have
    /// their canonical names.
    pub(crate) merged: Node,
    /// The merged config as typed values, with defaults.
    pub(crate) values: TeamValues,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Config {
    /// Loads the files in `scope`. `preset_flag` is the value of `--preset`, which overrides the
    /// files and the environment.
    pub(crate) fn load(
        files: &OverlayFs,
        version: Version,
        loader: Loader,
        scope: &SearchScope,
        preset_flag: Option<&str>,
    ) -> Self {
        let mut diagnostics = Vec::new();
        let scope = &remove_unread_directories(files, scope, loader, &mut diagnostics);
        let mut layers = FileKind::Plugin.load_layers_as(loader, files, scope, &mut diagnostics);
        remove_unread_local_layers(files, version, scope, &mut layers, &mut diagnostics);
        let mut merged = Node::empty_object();
        for value in layers
            .iter()
            .filter_map(|layer| normalize::normalize_layer(layer, loader))
        {
            merge_layer(&mut merged, value);
        }
        apply_preset_overrides(&mut merged, &files.env, scope, preset_flag);

        let preset_agents = resolve_selected_preset(&merged);
        let agents = merge_root_agents(&merged, preset_agents.as_ref());
        let values = TeamValues::new(&merged, preset_agents.as_ref(), &agents);
        diagnostics.extend(checks::check_merged_config(
            &layers, &merged, &values, version,
        ));
        Self {
            loader,
            layers,
            merged,
            values,
            diagnostics,
        }
    }

    /// Whether a file stops the plugin from starting.
    pub(crate) fn is_refused(&self) -> bool {
        self.layers
            .iter()
            .any(|layer| layer.outcome() == LoadOutcome::Refused)
    }

    /// Returns the canonical name of the agent that `name` is an alias of, or else `name`.
    pub(crate) fn resolve_alias<'a>(&self, name: &'a str) -> &'a str {
        resolve_alias_for(self.loader, name)
    }

    /// The name of the selected preset, which need not be defined.
    pub(crate) fn preset_name(&self) -> Option<&str> {
        self.values.preset.as_ref().map(|name| name.as_str())
    }

    /// The names of the defined presets.
    pub(crate) fn preset_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.values.presets.keys().map(String::as_str)
    }

    /// Returns the agents of the preset `name` merged over those of its ancestors, or `None` if it
    /// is undefined or its `extends` chain is broken.
    pub(crate) fn resolve_preset(&self, name: &str) -> Option<AgentMap> {
        let agents = resolve_preset_agents(self.merged.get("presets")?, name)?;
        let entries = agents
            .entries()
            .map(|(agent_name, entry)| (agent_name.to_owned(), AgentConfig::new(entry)));
        Some(entries.collect())
    }

    /// Returns the entry that the agent `name` would have if `preset` were selected.
    pub(crate) fn resolve_agent_in_preset(&self, name: &str, preset: &str) -> AgentConfig {
        let presets = self.merged.get("presets");
        let preset_agents = presets.and_then(|presets| resolve_preset_agents(presets, preset));
        let agents = merge_root_agents(&self.merged, preset_agents.as_ref());
        agents.get(name).map(AgentConfig::new).unwrap_or_default()
    }

    /// Returns `name` followed by the names of that preset's ancestors. A broken chain ends with
    /// the undefined or repeated name.
    pub(crate) fn list_extends_chain<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let Some(presets) = self.merged.get("presets") else {
            return vec![name];
        };
        let (Ok(chain) | Err(chain)) = follow_extends(presets, name);
        chain
    }

    /// Returns the merged config with the default of every unset option.
    pub(crate) fn to_node_with_defaults(&self) -> Node {
        let mut root = self.merged.clone();
        // `enabled: false` changes the default of `mode`.
        if root.get_path(&["backgroundJobs", "mode"]).is_none()
            && let Some(enabled) = root.get_path(&["backgroundJobs", "enabled"])
            && enabled.as_bool() == Some(false)
        {
            root.set_path(&["backgroundJobs", "mode"], enabled.with_value("off"));
        }
        if !self.loader.manages_background_jobs()
            && root
                .get_path(&["backgroundJobs", "mode"])
                .is_none_or(|mode| mode.as_str() == Some("managed"))
        {
            root.set_path(
                &["backgroundJobs", "mode"],
                Node::new("native", Origin::DEFAULT),
            );
        }
        PLUGIN.fill_defaults(&mut root, &|schema, key| {
            schema.is_field_supported(self.loader, key)
        });
        root
    }

    /// The value of `preset`, even if it is empty, as it is when it names an unset variable.
    pub(crate) fn raw_preset_selection(&self) -> Option<&Node> {
        self.merged.get("preset")
    }
}

/// Returns `scope` without the project directories that `loader` does not read, and reports the
/// files in those in `diagnostics`.
fn remove_unread_directories(
    files: &OverlayFs,
    scope: &SearchScope,
    loader: Loader,
    diagnostics: &mut Vec<Diagnostic>,
) -> SearchScope {
    let mut read_scope = scope.clone();
    if loader.reads_ancestor_directories() {
        return read_scope;
    }

    let ancestor_count = scope.project_dirs.len().saturating_sub(1);
    let unread_scope = SearchScope {
        project_dirs: read_scope.project_dirs.drain(..ancestor_count).collect(),
        ..scope.clone()
    };
    for candidate in FileKind::Plugin.list_candidates(files, &unread_scope) {
        if candidate.project.is_some() && candidate.state == CandidateState::Selected {
            let message = format!("{loader} reads only the working directory's `.opencode`");
            let diagnostic = codes::IGNORED_SETTING
                .report_at(&*candidate.path, message)
                .with_consequence("this file is not read in this directory")
                .with_help("start OpenCode in that project's directory, or upgrade the plugin");
            diagnostics.push(diagnostic);
        }
    }
    read_scope
}

/// Merges the normalized content of one file, `layer`, into `merged`.
fn merge_layer(merged: &mut Node, layer: Node) {
    merge_objects(merged, layer, |key, lower, higher| match key {
        "agents" => merge_agent_maps(lower, higher),
        "presets" => merge_preset_maps(lower, higher),
        _ => lower.merge(higher),
    });
}

/// Returns the root `agents` of `merged`, merged over `preset_agents`.
fn merge_root_agents(merged: &Node, preset_agents: Option<&Node>) -> Node {
    let mut agents = Node::empty_object();
    for agent_map in [preset_agents, merged.get("agents")].into_iter().flatten() {
        merge_agent_maps(&mut agents, agent_map.clone());
    }
    agents
}

/// Overrides `preset` in `merged` with the environment variable, and then with `preset_flag`.
fn apply_preset_overrides(
    merged: &mut Node,
    env: &Env,
    scope: &SearchScope,
    preset_flag: Option<&str>,
) {
    if scope.include_transient
        && let Some(name) = env.non_empty_var(PRESET_VARIABLE)
    {
        override_preset(merged, Node::new(name, Origin::Variable(PRESET_VARIABLE)));
    }
    if let Some(name) = preset_flag {
        override_preset(merged, Node::new(name, Origin::BuiltIn("--preset")));
    }
}

fn override_preset(merged: &mut Node, preset_name: Node) {
    merged.merge(merged.with_value(Object::from([("preset", preset_name)])));
}

/// Returns the agents of the preset that `merged` selects, or `None` if no usable one is selected.
fn resolve_selected_preset(merged: &Node) -> Option<Node> {
    let name = merged.get_str("preset").filter(|name| !name.is_empty())?;
    let agents = resolve_preset_agents(merged.get("presets")?, name);
    debug!(is_usable = agents.is_some(), "resolved the selected preset");
    agents
}
