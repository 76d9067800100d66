//! Compares the teams that two presets resolve to.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::models::{DISABLED_LABEL, format_resolved_models};
use super::overrides::describe_overrides;
use super::query::resolve_agents;
use crate::catalog::{Catalog, Prices};
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::ops::format::format_setting;
use crate::resolve::{Resolution, ResolveOptions};
use crate::syntax::Node;
use crate::team::Member;

pub(crate) struct PresetDiff {
    /// The agents that differ.
    pub(crate) agents: Vec<AgentDiff>,
    /// One message for each model or variant that overrides either preset's.
    pub(crate) overrides: IndexSet<String>,
}

/// Each side holds the agent's model, followed by the settings that the other side lacks.
pub(crate) struct AgentDiff {
    pub(crate) agent: String,
    pub(crate) from: Vec<String>,
    pub(crate) to: Vec<String>,
    /// The prices of the agent's model on each side.
    pub(crate) prices: [Option<Prices>; 2],
}

/// What one agent resolves to under one preset.
#[derive(PartialEq)]
struct AgentSnapshot {
    model: String,
    settings: Vec<SettingLine>,
}

#[derive(PartialEq)]
struct SettingLine {
    text: String,
    /// The full value, for comparison where `text` is abbreviated.
    value: Option<Node>,
}

/// Compares the presets named `from` and `to`. Fails if either cannot be used.
pub(crate) fn diff_presets(
    files: &OverlayFs,
    options: &ResolveOptions,
    from: &str,
    to: &str,
) -> Result<PresetDiff> {
    let from_resolution = resolve_with_preset(files, options, from)?;
    let to_resolution = resolve_with_preset(files, options, to)?;
    let from_agents = snapshot_agents(&from_resolution);
    let to_agents = snapshot_agents(&to_resolution);

    let catalog = Catalog::load(&files.env, &from_resolution.host);
    let mut agents = Vec::new();
    for name in from_agents.keys().chain(to_agents.keys()).unique() {
        let from_agent = from_agents.get(name);
        let to_agent = to_agents.get(name);
        if from_agent != to_agent {
            agents.push(AgentDiff {
                agent: name.clone(),
                from: list_differences(from_agent, to_agent),
                to: list_differences(to_agent, from_agent),
                prices: [&from_resolution, &to_resolution].map(|resolution| {
                    let id = resolution.agents().get(name)?.model()?;
                    catalog.find_model(id)?.prices().copied()
                }),
            });
        }
    }

    let mut overrides = IndexSet::from_iter(describe_overrides(files, &from_resolution));
    overrides.extend(describe_overrides(files, &to_resolution));
    Ok(PresetDiff { agents, overrides })
}

/// Resolves the config for the working directory with the preset `name` selected. Fails if that
/// preset is undefined or its `extends` chain is broken.
pub(crate) fn resolve_with_preset(
    files: &OverlayFs,
    options: &ResolveOptions,
    name: &str,
) -> Result<Resolution> {
    let options = ResolveOptions {
        preset: Some(name.to_owned()),
        ..options.clone()
    };
    let mut resolution = Resolution::load_for_cwd(files, &options);
    // A diagnostic without a file is about `name` itself, which `resolve_agents` reports.
    let config = &mut resolution.config;
    config
        .diagnostics
        .retain(|diagnostic| diagnostic.location.path().is_some());
    resolve_agents(config, name)?;
    Ok(resolution)
}

/// Returns the model of `agent`, followed by those of its settings that `other` lacks.
fn list_differences(agent: Option<&AgentSnapshot>, other: Option<&AgentSnapshot>) -> Vec<String> {
    let Some(agent) = agent else {
        return vec![DISABLED_LABEL.to_owned()];
    };
    let mut lines = vec![agent.model.clone()];
    for setting in &agent.settings {
        if other.is_none_or(|other| !other.settings.contains(setting)) {
            lines.push(setting.text.clone());
        }
    }
    lines
}

/// Returns the model and the other settings of each agent in `resolution`, by agent name.
fn snapshot_agents(resolution: &Resolution) -> IndexMap<String, AgentSnapshot> {
    let mut snapshots = IndexMap::new();
    for (name, model) in format_resolved_models(resolution) {
        let mut settings = Vec::new();
        let fallbacks = resolution.list_fallback_models(&resolution.agents()[&name]);
        if !fallbacks.is_empty() {
            settings.push(SettingLine {
                text: format!("then {}", fallbacks.iter().join(", ")),
                value: None,
            });
        }
        if let Some(member) = resolution.team.find_member(&name) {
            settings.extend(list_member_settings(resolution, member));
        }
        snapshots.insert(name, AgentSnapshot { model, settings });
    }
    snapshots
}

/// Returns the prompt files of `member` and its settings other than the model, sorted.
fn list_member_settings(resolution: &Resolution, member: &Member) -> Vec<SettingLine> {
    let mut settings = Vec::new();
    for (key, value) in member.config.non_model_entries() {
        settings.push(SettingLine {
            text: format_setting(key, value),
            value: Some(value.clone()),
        });
    }
    for part in resolution.build_prompt_parts(member) {
        if part.is_file
            && let Some(span) = part.origin.span()
        {
            settings.push(SettingLine {
                text: format!("prompt: {}", shorten_path(span.path()).display()),
                value: None,
            });
        }
    }
    settings.sort_by(|left, right| left.text.cmp(&right.text));
    settings
}

/// Returns the last two components of `path`: the file and its directory.
fn shorten_path(path: &Path) -> PathBuf {
    path.iter().tail(2).collect()
}
