//! Background jobs, which build on OpenCode's own delegation.

mod delegation;
mod scheduler;
mod supervisor;
mod task_tools;

use std::ops::Not;

use indexmap::IndexMap;
use serde::Serialize;

use super::context::HookContext;
use super::tool_definition::ToolDefinition;
use crate::bridge::{BACKGROUND_VARIABLE, HEADLESS_VARIABLE};
use crate::config::model::JobMode;
use crate::resolve::Resolution;

pub(super) use delegation::{DelegateEvent, DelegateReply, handle_delegation};
pub(super) use supervisor::{JobAction, JobEvent, JobRecord, Supervisor};
pub(super) use task_tools::{TaskEvent, TaskReply, handle_task_tool};

/// The providers that bill by the requests that a user starts.
const COPILOT_PROVIDERS: [&str; 2] = ["github-copilot", "github-copilot-enterprise"];

type Headers = IndexMap<&'static str, &'static str>;

/// The parts of job control that the bridge enables.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct JobFeatures {
    /// The task tools, by name.
    tools: IndexMap<&'static str, ToolDefinition>,
    /// Whether `omos serve` follows each subagent.
    #[serde(rename = "supervise", skip_serializing_if = "Not::not")]
    supervises: bool,
    /// Whether each delegation goes through the `delegate` event.
    #[serde(rename = "checkDelegation", skip_serializing_if = "Not::not")]
    checks_delegation: bool,
    /// The headers of a turn that no user started, by provider.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    continuation_headers: IndexMap<&'static str, Headers>,
}

/// Returns the features that `resolution` enables, or `None` if omos does not run the team.
pub(super) fn list_features(context: &HookContext, resolution: &Resolution) -> Option<JobFeatures> {
    if !context.runs_native_team(resolution) {
        return None;
    }
    let values = &resolution.config.values;
    let config = &values.jobs;
    let version = context.version;
    let is_headless = is_headless(context);
    let has_background = has_background_delegation(context) && !is_headless;

    let mut features = JobFeatures {
        supervises: !config.limits.is_unlimited() || config.timeout.is_some(),
        checks_delegation: is_headless || !config.foreground_providers.is_empty(),
        ..JobFeatures::default()
    };
    if has_background {
        features.tools = task_tools::list_definitions(values);
        features.supervises |=
            config.mode == JobMode::Managed && !version.reports_cancelled_subagents();
    }
    if version.supports_orchestrator_wake() && !values.disabled.hooks.contains("chat-headers") {
        for provider in COPILOT_PROVIDERS {
            let headers = Headers::from([("x-initiator", "agent")]);
            features.continuation_headers.insert(provider, headers);
        }
    }
    Some(features)
}

/// Whether OpenCode exits as soon as the session is idle.
fn is_headless(context: &HookContext) -> bool {
    context.env().is_flag_enabled(HEADLESS_VARIABLE)
}

fn has_background_delegation(context: &HookContext) -> bool {
    let env = context.env();
    let variable = match env.var(BACKGROUND_VARIABLE) {
        Some(_) => BACKGROUND_VARIABLE,
        None => "OPENCODE_EXPERIMENTAL",
    };
    !context.version.has_background_flag() || env.is_flag_enabled(variable)
}
