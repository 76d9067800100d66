//! Finds the agents whose model or variant is set by something that overrides every preset.

use crate::fs::OverlayFs;
use crate::host::{self, Agent, OUTPUT_FILE_NAME};
use crate::resolve::{Mode, Resolution, ResolvedField};
use crate::store::Lockfile;
use crate::syntax::Node;
use crate::team::Member;

/// Returns one message for each override of the active preset's models and variants.
pub(super) fn describe_overrides(files: &OverlayFs, resolution: &Resolution) -> Vec<String> {
    let saved_variants = host::read_saved_variants(files);
    let mut messages = Vec::new();
    for member in resolution.team.members.values() {
        let Some(agent) = resolution.agents().get(member.display_name_or_name()) else {
            continue;
        };
        let fields = resolution.explain_fields(agent);
        if let Some(field) = fields
            .iter()
            .find(|field| is_pinned(resolution, member, field))
        {
            messages.push(describe_pinned_field(files, resolution, agent, field));
        }
        if member.is_primary() {
            messages.extend(describe_saved_variant(files, agent, &saved_variants));
        }
    }
    messages
}

/// Whether `field` is a model or variant that the active preset sets and another file overrides.
fn is_pinned(resolution: &Resolution, member: &Member, field: &ResolvedField) -> bool {
    let preset_agents = resolution.config.values.preset_agents.as_ref();
    let preset_entry = preset_agents.and_then(|agents| agents.get(&member.name));
    let has_lower_value = if field.is_model() {
        preset_entry.is_some_and(|entry| entry.model.is_some()) || !field.overridden.is_empty()
    } else {
        field.is_variant() && preset_entry.is_some_and(|entry| entry.variant.is_some())
    };

    let value = &field.effective.value;
    has_lower_value && value.span().is_some() && !resolution.find_source(&value.origin).is_preset()
}

fn describe_pinned_field(
    files: &OverlayFs,
    resolution: &Resolution,
    agent: &Agent,
    field: &ResolvedField,
) -> String {
    let origin = &field.effective.value.origin;
    let output_path = origin
        .span()
        .map(|span| span.path())
        .filter(|path| path.ends_with(OUTPUT_FILE_NAME));
    let hint = match output_path {
        Some(_) if resolution.mode == Mode::Native => {
            "; `omos resolve --write --force` overwrites it"
        }
        Some(path) if Lockfile::records_team(files, path) => {
            "; `omos uninstall` removes what omos generated there, and leaves the team to the \
             plugin"
        }
        _ => "",
    };
    format!(
        "the {} of {} is pinned by {} at {}, which overrides every preset{hint}",
        field.name,
        agent.name,
        resolution.describe_source(origin),
        origin.format_location(&files.env)
    )
}

/// Describes the variant that OpenCode's TUI has saved for the model of `agent`, if it differs from
/// the agent's. `saved_variants` maps model IDs to variants.
fn describe_saved_variant(
    files: &OverlayFs,
    agent: &Agent,
    saved_variants: &Node,
) -> Option<String> {
    let saved_variant = saved_variants.get(agent.model()?)?;
    if saved_variant.as_str() == Some(agent.variant().unwrap_or("default")) {
        return None;
    }
    Some(format!(
        "OpenCode's TUI remembers variant `{}` for the model of {} ({}), which overrides the \
         config there until you select another",
        saved_variant.as_str().unwrap_or_default(),
        agent.name,
        saved_variant.origin.format_location(&files.env)
    ))
}
