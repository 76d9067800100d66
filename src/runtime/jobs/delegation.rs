//! Decides whether a parent waits for the subagent that it starts.

use serde::{Deserialize, Serialize};

use crate::host::ModelRef;
use crate::runtime::context::HookContext;
use crate::runtime::live::RunningTeam;
use crate::runtime::wire_model::WireModel;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::runtime) struct DelegateEvent {
    /// The agent that is started.
    #[serde(default)]
    agent: String,
    /// The model that the call names for it.
    model: Option<WireModel>,
    parent_model: Option<WireModel>,
}

#[derive(Serialize)]
pub(in crate::runtime) struct DelegateReply {
    /// Whether the parent waits, even if it asked for a background task.
    foreground: bool,
}

pub(in crate::runtime) fn handle_delegation(
    context: &HookContext,
    event: &DelegateEvent,
) -> DelegateReply {
    // A headless OpenCode would exit before the result of a background task arrives.
    DelegateReply {
        foreground: super::is_headless(context) || shares_foreground_provider(context, event),
    }
}

/// Whether parent and subagent use one provider that `sameProviderPolicy` lists.
fn shares_foreground_provider(context: &HookContext, event: &DelegateEvent) -> bool {
    let Some(WireModel(parent_model)) = &event.parent_model else {
        return false;
    };
    let resolution = RunningTeam::resolve_for_session(context);
    let agent = resolution.find_agent(&event.agent);
    let model = match &event.model {
        Some(WireModel(model)) => Some(model.clone()),
        None => agent.and_then(|agent| agent.model()).map(ModelRef::parse),
    };

    let provider = parent_model.provider();
    let listed_providers = &resolution.config.values.jobs.foreground_providers;
    model.is_none_or(|model| model.provider() == provider)
        && listed_providers.iter().any(|listed| listed == provider)
}
