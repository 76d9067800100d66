//! Queries, selects, creates, upgrades and removes presets.

mod apply;
mod create;
mod diff;
mod model_sites;
mod models;
mod overrides;
mod query;
mod remove;
mod upgrade;

pub(crate) use apply::{ModelChange, apply_preset};
pub(crate) use create::{ModelAssignment, NewPreset, create_preset, validate_preset_name};
pub(crate) use diff::{AgentDiff, diff_presets, resolve_with_preset};
pub(crate) use models::format_configured_models;
pub(crate) use query::{PresetSummary, ResolvedPreset, get_preset, list_presets, load_config};
pub(crate) use remove::remove_preset;
pub(crate) use upgrade::{Replacements, Upgrade, UsedModel, parse_replacement};
