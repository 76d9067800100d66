//! Renders `doctor --json`: the fields of the plugin's own report, and every diagnostic.

use serde_json::{Value, json};

use crate::cli::commands::explain::{format_mode, format_plugin_version};
use crate::config::{Config, Layer};
use crate::diagnostic::{Diagnostic, codes, render};
use crate::doctor::Report;
use crate::env::Env;

pub(super) fn render_report(env: &Env, report: &Report, is_success: bool) -> Value {
    let resolution = &report.resolution;
    let config = &resolution.config;
    let mut document = json!({
        "ok": is_success,
        "project": env.cwd.to_string_lossy(),
        "configs": render_layers(config),
    });

    let are_layers_valid = config
        .layers
        .iter()
        .all(|layer| list_layer_errors(config, layer).is_empty());
    if are_layers_valid && let Some(name) = config.preset_name() {
        document["presetCheck"] = render_preset_check(config, name);
    }
    document["mode"] = format_mode(resolution.mode).into();
    document["host"] = resolution.version.to_string().into();
    document["hostVersion"] = json!(resolution.version.number());
    document["pluginVersion"] = format_plugin_version(resolution).into();
    document["diagnostics"] = report.diagnostics().map(render::json::render).collect();
    document["skipped"] = report
        .skipped_checks
        .iter()
        .map(|skipped| json!({ "code": skipped.check.name, "reason": skipped.reason }))
        .collect();
    document
}

/// Renders the user's layers, then the projects'. A scope with no layer gets a placeholder entry.
fn render_layers(config: &Config) -> Vec<Value> {
    let (user_layers, project_layers): (Vec<_>, Vec<_>) = config
        .layers
        .iter()
        .partition(|layer| layer.project.is_none());

    let mut entries = Vec::new();
    for (scope, layers) in [("user", user_layers), ("project", project_layers)] {
        if layers.is_empty() {
            entries.push(json!({ "scope": scope, "path": null, "exists": false, "ok": true, "outcome": null }));
        }
        for layer in layers {
            entries.push(render_layer(config, scope, layer));
        }
    }
    entries
}

fn render_layer(config: &Config, scope: &str, layer: &Layer) -> Value {
    let errors = list_layer_errors(config, layer);
    let mut entry = json!({
        "scope": scope,
        "path": layer.path.to_string_lossy(),
        "exists": true,
        "ok": errors.is_empty(),
        "outcome": layer.outcome().to_string(),
    });
    let Some(first_error) = errors.first() else {
        return entry;
    };

    let message = &first_error.message;
    entry["error"] = if first_error.check == &codes::UNREADABLE_FILE {
        json!({ "kind": "read-error", "message": message })
    } else if first_error.check == &codes::SYNTAX_ERROR {
        json!({ "kind": "invalid-json", "message": message })
    } else {
        let issues: Value = errors.iter().copied().map(render_issue).collect();
        json!({ "kind": "invalid-schema", "message": message, "issues": issues })
    };
    entry
}

fn render_issue(error: &Diagnostic) -> Value {
    let path: Vec<_> = error.key_path.iter().flat_map(|key| key.iter()).collect();
    json!({ "code": error.check.name, "path": path, "message": error.message })
}

fn render_preset_check(config: &Config, name: &str) -> Value {
    let mut check = json!({ "preset": name, "ok": config.values.preset_agents.is_some() });
    if let Some(error) = config
        .diagnostics
        .iter()
        .find(|diagnostic| is_preset_error(diagnostic))
    {
        check["error"] = json!({ "kind": "missing-preset", "message": error.message });
    }
    check
}

/// Returns the errors that the plugin's report lists for `layer`. As there, an unknown key that is
/// merely ignored is not one of them.
fn list_layer_errors<'a>(config: &'a Config, layer: &Layer) -> Vec<&'a Diagnostic> {
    config
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error() && !is_preset_error(diagnostic))
        .filter(|error| error.location.path() == Some(&layer.path))
        .filter(|error| layer.value.is_none() || error.check != &codes::UNKNOWN_KEY)
        .collect()
}

fn is_preset_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error()
        && [&codes::UNKNOWN_PRESET, &codes::BROKEN_EXTENDS].contains(&diagnostic.check)
}
