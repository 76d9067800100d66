//! The hooks that correct tool calls and add text to a model's context.

mod cache;
mod changed_files;
mod council;
mod deepwork;
mod images;
mod language;
mod paths;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::child_session::Child;
use super::context::HookContext;
use super::protocol::{Hook, ToolDirective, ToolEvent, ToolReply};
use crate::host::ToolKind;
use crate::resolve::Resolution;
use crate::team::OBSERVER;

pub(super) use council::find_council_agent;

/// The number of identical calls before the one that gets a warning.
const REPEATS_BEFORE_WARNING: usize = 2;
/// The number of identical calls before a read or a search is refused.
const REPEATS_BEFORE_REFUSAL: usize = 5;

#[derive(Deserialize)]
#[serde(tag = "hook", rename_all = "lowercase")]
pub(super) enum HookEvent {
    /// A session that has used these `/deepwork` notes was compacted.
    Goal { notes: std::path::PathBuf },
    /// A turn has ended.
    Cache(cache::CacheEvent),
    /// A request has an image that its model cannot read.
    Image(images::ImageEvent),
    /// A request is about to be sent.
    Language(language::LanguageEvent),
    /// A subagent starts.
    Snapshot {},
    /// That subagent has ended.
    Changes { snapshot: changed_files::Snapshot },
    /// The council's agent starts. `children` are its siblings, the latest first.
    Council { children: Vec<Child> },
}

#[derive(Default, Serialize)]
pub(super) struct HookReply {
    /// The text that the hook adds, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The stronger language rule, for a session whose model has drifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    reminder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    snapshot: Option<changed_files::Snapshot>,
}

pub(super) fn list_enabled_hooks(context: &HookContext, resolution: &Resolution) -> Vec<Hook> {
    let values = &resolution.config.values;
    let settings = &resolution.settings.values;
    let is_native = context.runs_native_team(resolution);
    let is_enabled = |hook: &Hook| match hook {
        Hook::LanguageRule => context.is_live_bridge && settings.language_rule.is_some(),
        Hook::ChangedFiles => context.is_live_bridge && settings.reports_changed_files,
        Hook::ImageRouting => {
            is_native
                && resolution.team.members.contains_key(OBSERVER)
                && values
                    .image_routing
                    .as_ref()
                    .is_none_or(|mode| mode.value != "direct")
        }
        Hook::SearchPathGuard if context.version.reports_missing_search_path() => false,
        _ => is_native && !values.disabled.hooks.contains(hook.into()),
    };
    Hook::iter().filter(is_enabled).collect()
}

pub(super) fn handle_event(context: &HookContext, event: HookEvent) -> HookReply {
    let mut reply = HookReply::default();
    match event {
        HookEvent::Goal { notes } => reply.text = deepwork::format_goal_reminder(context, &notes),
        HookEvent::Cache(event) => reply.text = cache::check_cache_use(context, &event),
        HookEvent::Image(event) => reply.text = images::route_image(context, &event),
        HookEvent::Language(event) => {
            (reply.text, reply.reminder) = language::format_rules(context, &event);
        }
        HookEvent::Snapshot {} => reply.snapshot = changed_files::take_snapshot(context.env()),
        HookEvent::Changes { snapshot } => {
            reply.text = changed_files::describe_changes(context.env(), &snapshot);
        }
        HookEvent::Council { children } => reply.text = council::format_answers(context, &children),
    }
    reply
}

/// Applies the hooks of `event` to its call, whose input they may change.
pub(super) fn prepare_tool_call(context: &HookContext, event: &mut ToolEvent) -> ToolReply {
    let env = context.env();
    let kind = ToolKind::classify(&event.tool);
    let is_search = matches!(kind, Some(ToolKind::SearchFiles | ToolKind::ListFiles));
    let only_reads = is_search || kind == Some(ToolKind::ReadFile);
    let mut reply = ToolReply::default();

    if only_reads && event.hooks.contains(&Hook::AbsolutePathRescue) {
        reply.input = paths::rescue_paths(env, &mut event.input);
    }
    if is_search && event.hooks.contains(&Hook::SearchPathGuard) {
        reply.directive = paths::check_search_path(env, &event.input).map(ToolDirective::Refuse);
    }
    if event.hooks.contains(&Hook::DeepworkGoal) {
        reply.notes = deepwork::find_notes(env, &event.tool, &event.input);
    }

    if event.hooks.contains(&Hook::ToolLoopGuard)
        && event.repeat_count >= REPEATS_BEFORE_WARNING
        && kind != Some(ToolKind::Delegate)
    {
        let advice = "Use the result that you have, or try something different.";
        let count = event.repeat_count;
        if only_reads && count >= REPEATS_BEFORE_REFUSAL {
            let message = format!("omos refused this call: it gave the same result {count} times.");
            reply.directive = Some(ToolDirective::Refuse(format!("{message} {advice}")));
        }
        let message = format!(
            "omos: this call has given the same result {} times.",
            count + 1
        );
        reply.warning = Some(format!("{message} {advice}"));
    }
    reply
}
