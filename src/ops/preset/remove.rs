//! Removes a preset that nothing uses.

use super::query::{build_unknown_preset_error, load_config};
use crate::config::{Config, FileKind, Layer};
use crate::error::{Error, Result};
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::scope::ScopeFilter;
use crate::output::Scope;
use crate::resolve::ResolveOptions;
use crate::store::Plan;
use crate::store::registry::read_personal_projects;
use crate::syntax::KeyPath;

/// Stages the removal of the preset `name` from one file. Fails if that file does not define the
/// preset, or if a layer selects or extends it.
pub(crate) fn remove_preset(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    name: &str,
) -> Result<EditOutcome> {
    let edit = ConfigEdit::new(plan, options, FileKind::Plugin, filter, |layer| {
        layer.find_raw_preset(name).is_some()
    });
    let config = load_config(&edit.plan.files, options, ScopeFilter::Any);

    let mut is_in_edited_file = false;
    let mut other_locations = Vec::new();
    for layer in &config.layers {
        match layer.find_raw_preset(name) {
            Some(_) if layer.path == edit.path => is_in_edited_file = true,
            Some(preset) => {
                other_locations.push(preset.origin.format_location(&edit.plan.files.env))
            }
            None => {}
        }
    }
    if !is_in_edited_file {
        return Err(match other_locations.first() {
            Some(location) => Error::user(format!("preset `{name}` is defined at {location}"))
                .with_hint("run this without --user or --project"),
            None => build_unknown_preset_error(&config, name),
        });
    }
    ensure_unused(&edit, &config, name)?;

    let key: KeyPath = ["presets", name].into_iter().collect();
    let mut outcome = edit.stage_change(&key, format!("preset rm {name}"), |root| {
        root.remove_path(&key);
        Ok(())
    })?;
    for location in other_locations {
        outcome.notes.push(format!(
            "preset `{name}` is still partly defined at {location}"
        ));
    }
    Ok(outcome)
}

/// Fails if a layer of `config`, or of a project that depends on the edited file, selects or
/// extends the preset `name`.
fn ensure_unused(edit: &ConfigEdit, config: &Config, name: &str) -> Result<()> {
    let env = &edit.plan.files.env;
    let dependent_layers = load_dependent_layers(edit, name);
    let layers = config.layers.iter().chain(&dependent_layers);

    // A selection that a nearer file overrides here still applies in other directories.
    let selection = layers
        .clone()
        .filter_map(Layer::raw_preset_selection)
        .chain(config.values.preset.as_ref().map(|selected| &selected.node))
        .find(|selection| selection.as_str() == Some(name));
    if let Some(selection) = selection {
        let location = selection.origin.format_location(env);
        let error = Error::user(format!("preset `{name}` is active, selected by {location}"));
        return Err(error.with_hint("apply another first"));
    }

    for layer in layers {
        if let Some((child_name, child)) = layer.find_raw_child_preset(name) {
            let location = child.origin.format_location(env);
            let message = format!("preset `{child_name}` extends `{name}`, at {location}");
            return Err(Error::user(message).with_hint("remove or change that one first"));
        }
    }
    Ok(())
}

/// Returns the layers of each project with a personal output for which only the edited file defines
/// the preset `name`.
fn load_dependent_layers(edit: &ConfigEdit, name: &str) -> Vec<Layer> {
    let files = &edit.plan.files;
    let mut dependent_layers = Vec::new();
    for project in read_personal_projects(files) {
        let search_scope = Scope::Project(project).to_search_scope(files, edit.options);
        let layers = FileKind::Plugin.load_layers(files, &search_scope, &mut Vec::new());
        let defining_paths = layers
            .iter()
            .filter(|layer| layer.find_raw_preset(name).is_some())
            .map(|layer| &layer.path);
        if defining_paths.eq([&edit.path]) {
            dependent_layers.extend(layers);
        }
    }
    dependent_layers
}
