//! Checks for presets that are overridden or not selected, so that switching them has less effect.

use std::collections::{HashMap, HashSet};

use crate::config::is_valid_new_name;
use crate::config::model::ModelSetting;
use crate::diagnostic::Diagnostic;
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::is_markdown_source;
use crate::syntax::Node;
use crate::text::format_list;

declare_checks! {
    SHADOWED_PRESET = Warning "shadowed-preset",
        "A root entry or OpenCode's config overrides a preset",
        "The root `agents` override every preset, and an entry in OpenCode's own config overrides \
         both. The agent keeps that value under every preset. To pin the value on purpose, delete \
         it from the presets, or add this check to `doctor.allow`. `omos explain AGENT` shows the \
         effective and the overridden values.";
    NO_PRESET_SELECTED = Warning "no-preset-selected",
        "Presets are defined, and none is selected",
        "No preset applies until `preset` names it, not even one called `default`.";
    PROJECT_PINS_PRESET = Note "project-pins-preset",
        "This project selects its own preset",
        "Changing the preset in your own config has no effect here. `omos preset apply` edits the \
         project's file.";
    DEFINED_IN_BOTH = Note "defined-in-both",
        "An agent is in the team's config and in a Markdown file",
        "This is often deliberate. Each field of the file overrides the team's, and its body \
         replaces the prompt.";
    UNUSUAL_PRESET_NAME = Note "unusual-preset-name",
        "A preset's name has more than letters, digits, `_` and `-`",
        "The preset works, but it cannot have a directory of prompt files.";
}

/// The fields that replace a lower layer's value and are not merged with it.
const REPLACING_FIELDS: &[&str] = &[
    "model",
    "variant",
    "temperature",
    "prompt",
    "skills",
    "mcps",
];

pub(crate) fn check_precedence(context: &CheckContext, findings: &mut Findings) {
    check_root_overrides(context, findings);
    check_host_overrides(context, findings);
    findings.extend(check_preset_is_selected(context));
    findings.extend(check_project_preset(context));

    for (name, preset) in &context.resolution.config.values.presets {
        if !is_valid_new_name(name) {
            let message = format!("preset `{name}` cannot have a prompt directory");
            findings.add(
                UNUSUAL_PRESET_NAME
                    .report_at(preset.key_origin(), message)
                    .with_help(
                        "if it needs one, rename it with letters, digits, `_` and `-` alone",
                    ),
            );
        }
    }
}

fn iter_replacing_fields(entry: &Node) -> impl Iterator<Item = (&str, &Node)> {
    entry
        .entries()
        .filter(|(field, _)| REPLACING_FIELDS.contains(field))
}

/// Reports each field under the root `agents` that overrides a different value in a preset.
fn check_root_overrides(context: &CheckContext, findings: &mut Findings) {
    let mut preset_entries = HashMap::<_, Vec<_>>::new();
    for entry in context
        .team_entries
        .iter()
        .filter(|entry| entry.preset.is_some())
    {
        preset_entries.entry(entry.name).or_default().push(entry);
    }
    for entries in preset_entries.values_mut() {
        entries.sort_by_key(|entry| !entry.is_active);
    }

    for root_entry in context
        .team_entries
        .iter()
        .filter(|entry| entry.preset.is_none())
    {
        let Some(entries) = preset_entries.get(root_entry.name) else {
            continue;
        };
        for (field, value) in iter_replacing_fields(root_entry.node) {
            findings.extend(check_root_field(root_entry.name, field, value, entries));
        }
    }
}

/// Reports the root `value` of `field` if one of the `preset_entries` of `agent` has another.
fn check_root_field(
    agent: &str,
    field: &str,
    value: &Node,
    preset_entries: &[&TeamEntry],
) -> Option<Diagnostic> {
    let overridden: Vec<_> = preset_entries
        .iter()
        .filter_map(|entry| Some((entry.preset?, entry.node.get(field)?)))
        .filter(|(_, preset_value)| *preset_value != value)
        .collect();
    let (first_preset, _) = overridden.first()?;

    let message = format!(
        "the root `agents.{agent}.{field}` overrides preset `{first_preset}`, and every other"
    );
    let mut diagnostic = SHADOWED_PRESET
        .report_at(value.key_origin(), message)
        .with_help("move it into the presets that should have it");
    for (preset, preset_value) in overridden {
        let label = format!("never used, even under `{preset}`");
        diagnostic = diagnostic.with_related(preset_value.key_origin(), label);
    }
    Some(diagnostic)
}

/// Reports the fields in OpenCode's files that override the team's, and agents defined in both.
fn check_host_overrides(context: &CheckContext, findings: &mut Findings) {
    let mut reported_fields = HashSet::new();
    let mut reported_agents = HashSet::new();
    for entry in context.active_entries().rev() {
        let name = if context.is_plugin_mode() {
            entry.name
        } else {
            entry.canonical_name()
        };
        for (field, value) in iter_replacing_fields(entry.node) {
            if let Some(host_value) = context.find_host_field(name, field)
                && !is_equivalent(host_value, field, value)
                && is_effective_value(context, entry, field, value)
                && reported_fields.insert((name, field))
            {
                let source = match entry.preset {
                    Some(preset) => format!("preset `{preset}`"),
                    None => "the root `agents`, and every preset".to_owned(),
                };
                let message = format!("this `{field}` of `{name}` overrides {source}");
                findings.add(
                    SHADOWED_PRESET
                        .report_at(host_value.key_origin(), message)
                        .with_related(value.key_origin(), "never used")
                        .with_help("delete it here, so that the team's config decides"),
                );
            }
        }

        let mut host_files = context
            .iter_host_entries(name)
            .map(|host_entry| host_entry.file);
        if let Some(file) = host_files.find(|file| is_markdown_source(file))
            && reported_agents.insert(name)
        {
            let message = format!("`{name}` is also a Markdown agent");
            findings.add(
                DEFINED_IN_BOTH
                    .report_at(entry.node.key_origin(), message)
                    .with_related(&*file.path, "its fields take precedence")
                    .with_help(format!("see `omos explain {name}`")),
            );
        }
    }
}

/// Whether `host_value` equals the team's `value` of `field`, or its first item if it is a list.
fn is_equivalent(host_value: &Node, field: &str, value: &Node) -> bool {
    if field == "model"
        && let Some(ModelSetting::Chain(models)) = ModelSetting::parse(value)
        && let Some(first_model) = models.first()
    {
        return *host_value == first_model.id.node;
    }
    host_value == value.items().first().unwrap_or(value)
}

/// Whether no other layer of the team's config overrides `value`, the `field` of `entry`.
fn is_effective_value(
    context: &CheckContext,
    entry: &TeamEntry,
    field: &str,
    value: &Node,
) -> bool {
    let merged_value = context
        .find_merged_agent(entry.canonical_name())
        .and_then(|agent| agent.node.get(field));
    merged_value.is_none_or(|merged_value| merged_value.origin == value.origin)
}

fn check_preset_is_selected(context: &CheckContext) -> Option<Diagnostic> {
    let presets = context.find_raw_value("presets")?;
    if presets.entries().next().is_none()
        || context.selected_preset().is_some()
        || !context.has_parsed_all_files()
    {
        return None;
    }

    let names = format_list(presets.entries().map(|(name, _)| name));
    let message = "no `preset` is selected, so none of these applies";
    Some(
        NO_PRESET_SELECTED
            .report_at(presets.key_origin(), message)
            .with_help(format!("run `omos preset apply` with one of {names}")),
    )
}

/// Reports a `preset` that a project's file selects.
fn check_project_preset(context: &CheckContext) -> Option<Diagnostic> {
    let config = &context.resolution.config;
    let span = config.values.preset.as_ref()?.origin().span()?;
    if !config
        .layers
        .iter()
        .any(|layer| layer.path == span.path() && layer.project.is_some())
    {
        return None;
    }

    let message = "this project selects its own preset, whatever yours is";
    Some(
        PROJECT_PINS_PRESET
            .report_at(span, message)
            .with_help("`omos preset apply NAME` changes it here"),
    )
}
