//! Completes provider IDs, model IDs and variants from the catalog.

use std::ffi::OsStr;

use clap_complete::CompletionCandidate;

use super::{build_candidates, resolve_current_directory};
use crate::catalog::Catalog;
use crate::config::agents::BUILT_IN_NAMES;
use crate::fs::OverlayFs;
use crate::host::DetectionMode;
use crate::ops::models::load_catalog;
use crate::resolve::detect_version;
use crate::syntax::KeyPath;

pub(crate) fn list_providers() -> Vec<CompletionCandidate> {
    build_candidates(|files| {
        open_catalog(files)
            .provider_ids()
            .map(str::to_owned)
            .collect()
    })
}

/// Completes `PROVIDER/MODEL[#VARIANT]`.
pub(crate) fn complete_model(current: &OsStr) -> Vec<CompletionCandidate> {
    build_candidates(|files| list_matching_models(&open_catalog(files), &current.to_string_lossy()))
}

/// Completes `OLD=NEW`.
pub(crate) fn complete_replacement(current: &OsStr) -> Vec<CompletionCandidate> {
    complete_after_equals(current).unwrap_or_else(|| complete_model(current))
}

/// Completes `AGENT=PROVIDER/MODEL[#VARIANT]`.
pub(crate) fn complete_assignment(current: &OsStr) -> Vec<CompletionCandidate> {
    // Bash passes `=` as a word of its own.
    if list_words()
        .iter()
        .rev()
        .nth(1)
        .is_some_and(|word| word == "=")
    {
        return complete_model(current);
    }
    complete_after_equals(current).unwrap_or_else(|| {
        let names = BUILT_IN_NAMES
            .iter()
            .filter(|name| name.starts_with(&*current.to_string_lossy()));
        names
            .map(|name| CompletionCandidate::new(format!("{name}=")))
            .collect()
    })
}

/// Completes the value of `config set`, if the key on the command line is a model or a variant.
pub(crate) fn complete_config_value(current: &OsStr) -> Vec<CompletionCandidate> {
    let words = list_words();
    if words.iter().any(|word| word.ends_with(".model")) {
        return complete_model(current);
    }
    let Some(entry_key) = words.iter().find_map(|word| word.strip_suffix(".variant")) else {
        return Vec::new();
    };
    build_candidates(|files| {
        let mut variants = list_entry_variants(files, entry_key).unwrap_or_default();
        variants.retain(|name| name.starts_with(&*current.to_string_lossy()));
        variants
    })
}

/// Returns the variants of the model of the agent entry at `entry_key`, such as `agents.oracle`.
fn list_entry_variants(files: &OverlayFs, entry_key: &str) -> Option<Vec<String>> {
    let resolution = resolve_current_directory(files);
    let config = &resolution.config;
    let agent = match &KeyPath::parse(entry_key).ok()?[..] {
        [section, preset, .., name] if section == "presets" => {
            config.resolve_agent_in_preset(name, preset)
        }
        [.., name] => config.values.agents.get(name)?.clone(),
        [] => return None,
    };
    let id = agent
        .model
        .as_ref()?
        .entries()
        .first()?
        .id
        .as_str()
        .to_owned();
    Catalog::load(&files.env, &resolution.host)
        .find_model(&id)?
        .variants
        .clone()
}

/// Completes the model after the `=` in `current`. Returns `None` if it has no `=`.
fn complete_after_equals(current: &OsStr) -> Option<Vec<CompletionCandidate>> {
    let (name, model_prefix) = current.to_str()?.split_once('=')?;
    Some(build_candidates(|files| {
        let models = list_matching_models(&open_catalog(files), model_prefix);
        models
            .iter()
            .map(|model| format!("{name}={model}"))
            .collect()
    }))
}

/// Returns the completions of `prefix` up to the end of its last part: provider, model or variant.
fn list_matching_models(catalog: &Catalog, prefix: &str) -> Vec<String> {
    let prefix = prefix.replace('\\', "");
    let mut candidates = Vec::new();
    if let Some((id, _)) = prefix.split_once('#') {
        let variants = catalog
            .find_model(id)
            .and_then(|model| model.variants.as_ref());
        candidates.extend(
            variants
                .into_iter()
                .flatten()
                .map(|variant| format!("{id}#{variant}")),
        );
    } else {
        let provider_prefix = prefix.split('/').next().unwrap_or_default();
        let provider_ids: Vec<_> = catalog
            .provider_ids()
            .filter(|id| id.starts_with(provider_prefix))
            .collect();
        // A shell adds a space after a sole candidate, so a sole provider is completed further.
        let lists_models = prefix.contains('/') || provider_ids.len() == 1;
        for id in provider_ids {
            if !lists_models {
                candidates.push(format!("{id}/"));
            } else if let Some(provider) = catalog.find_provider(id) {
                let models = provider
                    .models
                    .values()
                    .filter(|model| model.can_run_agent());
                candidates.extend(models.map(|model| model.id.clone()));
            }
        }
    }
    candidates.retain(|candidate| candidate.starts_with(&prefix));
    candidates
}

fn open_catalog(files: &OverlayFs) -> Catalog {
    let (version, _) = detect_version(files, DetectionMode::InspectOnly);
    load_catalog(files, version)
}

/// Returns the words of the command line that is being completed.
fn list_words() -> Vec<String> {
    std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}
