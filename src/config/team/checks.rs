//! Reports the problems that appear only after all layers are merged.

use crate::config::Layer;
use crate::config::model::TeamValues;
use crate::config::presets::check_extends;
use crate::diagnostic::{Diagnostic, codes, format_suggestion};
use crate::host::Version;
use crate::syntax::{Node, Origin};

/// Checks `merged`, the result of merging `layers`, whose typed form is `values`.
pub(super) fn check_merged_config(
    layers: &[Layer],
    merged: &Node,
    values: &TeamValues,
    version: Version,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    if let Some(presets) = merged.get("presets") {
        let selected_name = values.preset.as_ref().map(|name| name.as_str());
        diagnostics.extend(check_extends(presets, selected_name));
    }
    diagnostics.extend(check_selected_preset(layers, values));
    diagnostics.extend(check_image_routing(values));
    diagnostics.extend(check_orchestrator_wake(merged, version));
    diagnostics
}

/// Reports a selected preset that is not defined.
fn check_selected_preset(layers: &[Layer], values: &TeamValues) -> Option<Diagnostic> {
    let selection = values.preset.as_ref()?;
    let name = selection.as_str();
    if values.presets.contains_key(name) {
        return None;
    }

    let message = match selection.origin() {
        Origin::Variable(variable) => {
            format!("preset `{name}`, named by {variable}, is not defined")
        }
        _ => format!("preset `{name}` is not defined"),
    };
    let diagnostic = codes::UNKNOWN_PRESET
        .report_at(selection.origin(), message)
        .with_consequence("no preset applies")
        .mark_blocking();

    if let Some(layer) = find_skipped_definition(layers, name) {
        let diagnostic =
            diagnostic.with_related(&*layer.path, "it is in this file, which is skipped");
        return Some(diagnostic.with_help("fix that file"));
    }
    let defined_names = values.presets.keys().map(String::as_str);
    Some(diagnostic.with_suggestion(
        name,
        defined_names.clone(),
        format_suggestion(name, defined_names),
    ))
}

/// Returns the first skipped layer whose file defines the preset `name`.
fn find_skipped_definition<'a>(layers: &'a [Layer], name: &str) -> Option<&'a Layer> {
    layers
        .iter()
        .filter(|layer| layer.value.is_none())
        .find(|layer| {
            layer
                .raw_root()
                .is_some_and(|root| root.get_path(&["presets", name]).is_some())
        })
}

/// Reports `image_routing: "auto"` while the observer is disabled.
fn check_image_routing(values: &TeamValues) -> Option<Diagnostic> {
    let routing = values.image_routing.as_ref()?;
    if routing.value != "auto" || values.disabled.find_agent("observer").is_none() {
        return None;
    }

    let message = "`image_routing` sends images to the observer, which is disabled";
    let diagnostic = codes::IGNORED_SETTING.report_at(routing.origin(), message);
    Some(diagnostic.with_help("set `disabled_agents` to a list without `observer`"))
}

/// Reports `backgroundJobs.orchestratorWake` if `version` does not support it.
fn check_orchestrator_wake(merged: &Node, version: Version) -> Option<Diagnostic> {
    let section = merged.get_path(&["backgroundJobs", "orchestratorWake"])?;
    if version.supports_orchestrator_wake() || section.is_empty_object() {
        return None;
    }

    let message = format!("`backgroundJobs.orchestratorWake` has no effect on OpenCode {version}");
    let diagnostic = codes::IGNORED_SETTING.report_at(section.key_origin(), message);
    Some(diagnostic.with_help(format!(
        "delete it, unless you also run {}",
        version.other()
    )))
}
