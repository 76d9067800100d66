//! The sessions that the TUI plugin has reported.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Deserialize;

/// The deepest nesting of subagents that is followed.
const MAX_DEPTH: usize = 32;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::runtime) struct Session {
    pub(super) id: String,
    pub(super) parent: Option<String>,
    pub(super) title: String,
    pub(super) agent: String,
    /// The model of its latest request, as `provider/model#variant`.
    pub(super) model: Option<String>,
    /// In USD, without its subagents.
    pub(super) cost: f64,
    #[serde(rename = "running")]
    pub(super) is_running: bool,
    /// The preset that it has selected for itself.
    pub(super) preset: Option<String>,
}

#[derive(Default)]
pub(super) struct SessionTree {
    /// The session that is displayed.
    pub(super) focus: Option<String>,
    /// The sessions whose agent has got another model since their latest turn.
    pub(super) superseded_ids: HashSet<String>,
    sessions: IndexMap<String, Session>,
    /// The tool call that each running session made last.
    activities: HashMap<String, String>,
}

impl SessionTree {
    /// Adds `session`, and returns its previous state.
    pub(super) fn insert(&mut self, session: Session) -> Option<Session> {
        if session.is_running {
            self.superseded_ids.remove(&session.id);
        } else {
            self.activities.remove(&session.id);
        }
        self.sessions.insert(session.id.clone(), session)
    }

    pub(super) fn remove(&mut self, id: &str) {
        self.sessions.shift_remove(id);
        self.activities.remove(id);
    }

    pub(super) fn set_activity(&mut self, id: &str, activity: Option<String>) {
        match activity {
            Some(activity) => self.activities.insert(id.to_owned(), activity),
            None => self.activities.remove(id),
        };
    }

    pub(super) fn find_activity(&self, id: &str) -> Option<&str> {
        self.activities.get(id).map(String::as_str)
    }

    pub(super) fn find_focused(&self) -> Option<&Session> {
        self.sessions.get(self.focus.as_ref()?)
    }

    /// Returns the top-level session to which the displayed one belongs.
    pub(super) fn find_root(&self) -> Option<&Session> {
        Some(self.find_root_of(self.find_focused()?))
    }

    /// Returns [`Self::find_root`] and all its descendants.
    pub(super) fn list_family(&self) -> Vec<&Session> {
        let Some(root) = self.find_root() else {
            return Vec::new();
        };
        let sessions = self.sessions.values();
        sessions
            .filter(|session| self.find_root_of(session).id == root.id)
            .collect()
    }

    fn find_root_of<'a>(&'a self, mut session: &'a Session) -> &'a Session {
        for _ in 0..MAX_DEPTH {
            match session.parent.as_ref().and_then(|id| self.sessions.get(id)) {
                Some(parent) => session = parent,
                None => break,
            }
        }
        session
    }
}
