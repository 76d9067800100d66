//! A child session, as the bridge describes it.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Child {
    pub(super) id: String,
    pub(super) agent: String,
    pub(super) title: String,
    pub(super) state: ChildState,
    /// The latest text. It is empty unless the event is about this child.
    pub(super) text: String,
    /// The unanswered questions.
    pub(super) questions: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(super) enum ChildState {
    Queued,
    Running,
    #[default]
    Finished,
    Failed,
    Cancelled,
}

impl Child {
    pub(super) fn is_active(&self) -> bool {
        matches!(self.state, ChildState::Queued | ChildState::Running)
    }

    pub(super) fn format_summary(&self) -> String {
        format!("{} @{} {}: {}", self.id, self.agent, self.state, self.title)
    }
}
