//! Looks up presets in the merged config.

use std::collections::HashMap;

use crate::config::Config;
use crate::config::model::AgentMap;
use crate::diagnostic::{Diagnostic, codes, format_suggestion};
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::ops::scope::ScopeFilter;
use crate::resolve::{self, ResolveOptions};
use crate::syntax::Span;

pub(crate) struct PresetSummary<'a> {
    pub(crate) name: &'a str,
    pub(crate) is_active: bool,
    pub(crate) parent: Option<&'a str>,
    /// The location of the preset's key in each layer that defines a part of it.
    pub(crate) definitions: Vec<&'a Span>,
}

pub(crate) struct ResolvedPreset<'a> {
    pub(crate) name: &'a str,
    pub(crate) is_active: bool,
    pub(crate) parent: Option<&'a str>,
    /// The preset's agents, merged over those of its ancestors.
    pub(crate) agents: AgentMap,
}

/// Loads the team config without building the agents.
pub(crate) fn load_config(
    files: &OverlayFs,
    options: &ResolveOptions,
    filter: ScopeFilter,
) -> Config {
    let search_scope = filter.to_search_scope(files, options.version);
    resolve::load_config(files, options, &search_scope)
}

pub(crate) fn list_presets(config: &Config) -> Vec<PresetSummary<'_>> {
    let mut definitions = HashMap::<&str, Vec<&Span>>::new();
    for (name, preset) in config
        .layers
        .iter()
        .flat_map(|layer| layer.loaded_presets())
    {
        definitions
            .entry(name)
            .or_default()
            .extend(&preset.key_span);
    }
    config
        .preset_names()
        .map(|name| PresetSummary {
            name,
            is_active: config.preset_name() == Some(name),
            parent: find_parent(config, name),
            definitions: definitions.remove(name).unwrap_or_default(),
        })
        .collect()
}

/// Returns the preset `name`, or the active one for `None`. Fails if there is no such preset or it
/// cannot be resolved.
pub(crate) fn get_preset<'a>(
    config: &'a Config,
    name: Option<&'a str>,
) -> Result<ResolvedPreset<'a>> {
    let Some(name) = name.or(config.preset_name()) else {
        return Err(Error::user("no preset is active")
            .with_hint("name one; `omos preset list` shows them")
            .with_diagnostics(list_errors(config)));
    };
    Ok(ResolvedPreset {
        name,
        is_active: config.preset_name() == Some(name),
        parent: find_parent(config, name),
        agents: resolve_agents(config, name)?,
    })
}

/// Returns the agents of the preset `name`, merged over those of its ancestors. Fails if the preset
/// is not defined or its `extends` chain is broken.
pub(super) fn resolve_agents(config: &Config, name: &str) -> Result<AgentMap> {
    if !config.values.presets.contains_key(name) {
        return Err(build_unknown_preset_error(config, name));
    }
    config.resolve_preset(name).ok_or_else(|| {
        let causes = config
            .diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.check == &codes::BROKEN_EXTENDS);
        Error::user(format!("preset `{name}` cannot be used")).with_diagnostics(causes.cloned())
    })
}

/// The error includes the config's errors, because a skipped file may define the preset.
pub(super) fn build_unknown_preset_error(config: &Config, name: &str) -> Error {
    Error::user(format!("there is no preset `{name}`"))
        .with_hint(format_suggestion(name, config.preset_names()))
        .with_diagnostics(list_errors(config))
}

fn list_errors(config: &Config) -> impl Iterator<Item = Diagnostic> {
    config
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .cloned()
}

fn find_parent<'a>(config: &'a Config, name: &str) -> Option<&'a str> {
    Some(config.values.presets.get(name)?.extends.as_ref()?.as_str())
}
