//! The state behind the TUI plugin, which reports sessions and draws what it is sent.

mod presets;
mod sessions;
mod sidebar;
mod team_view;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::HookContext;
use super::panes::{self, HostConnection, PaneSubject, Panes};
use crate::redact::Redactor;
use crate::team::is_selected;
use crate::text::escape_control_chars;
use sessions::{Session, SessionTree};
use sidebar::SidebarLine;
use team_view::TeamView;

pub(super) use presets::{apply_preset, list_presets};

/// How often the config is read again.
const RELOAD_INTERVAL: Duration = Duration::from_secs(3);

/// The TUI plugin's part of `start`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TuiStart {
    connection: HostConnection,
    /// The session that is displayed.
    focus: Option<String>,
    sessions: Vec<Session>,
}

#[derive(Serialize)]
pub(super) struct TuiFeatures {
    sidebar: bool,
    /// The slash commands to register.
    commands: Vec<&'static str>,
}

/// What the TUI plugin reports.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum TuiEvent {
    /// The TUI displays the session `id`, or none.
    Focus {
        id: Option<String>,
    },
    /// A session was created or has changed.
    Session(Session),
    Delete {
        id: String,
    },
    /// A subagent has written more text. `None` ends the text.
    Text {
        id: String,
        text: Option<String>,
    },
    Tool {
        id: String,
        tool: String,
        input: Value,
    },
}

/// What the TUI plugin displays.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum TuiUpdate {
    Sidebar { lines: Vec<SidebarLine> },
    Notice { message: String },
}

pub(super) struct Tui {
    connection: HostConnection,
    sessions: SessionTree,
    team: TeamView,
    last_reload: Instant,
    /// The top-level session that was displayed at the previous update.
    previous_root_id: Option<String>,
    panes: Option<Panes>,
    /// Loaded while a subagent runs.
    redactor: Option<Redactor>,
    /// The sidebar that was sent last.
    sidebar_lines: Vec<SidebarLine>,
    /// Why the last pane failed to open. The user is told each reason once.
    pane_error: Option<String>,
    updates: Vec<TuiUpdate>,
}

impl Tui {
    /// Returns `None` if the config disables the TUI plugin, or if omos does not run the team.
    pub(super) fn start(context: &HookContext, start: TuiStart) -> Option<Self> {
        let mut tui = Self {
            connection: start.connection,
            sessions: SessionTree::default(),
            team: TeamView::load(context, None),
            last_reload: Instant::now(),
            previous_root_id: None,
            panes: None,
            redactor: None,
            sidebar_lines: Vec::new(),
            pane_error: None,
            updates: Vec::new(),
        };
        if !tui.team.is_tui_enabled() {
            return None;
        }
        tui.sessions.focus = start.focus;
        for session in start.sessions {
            tui.update_session(context, session);
        }
        Some(tui)
    }

    pub(super) fn list_features(&self) -> TuiFeatures {
        let values = &self.team.values;
        TuiFeatures {
            sidebar: values.tui.sidebar.is_some(),
            commands: values.list_tui_commands(),
        }
    }

    pub(super) fn handle_event(&mut self, context: &HookContext, event: TuiEvent) {
        match event {
            TuiEvent::Focus { id } => self.sessions.focus = id,
            TuiEvent::Session(session) => self.update_session(context, session),
            TuiEvent::Delete { id } => {
                self.close_pane(&id);
                self.sessions.remove(&id);
            }
            TuiEvent::Text { id, text } => {
                self.sessions.set_activity(&id, None);
                if let (Some(panes), Some(redactor)) = (&mut self.panes, &self.redactor) {
                    panes.show_text(&id, text.as_deref(), redactor);
                }
            }
            TuiEvent::Tool { id, tool, input } => {
                let redactor = load_redactor(&mut self.redactor, context);
                let activity = panes::describe_tool_call(&tool, &input, redactor);
                self.sessions.set_activity(&id, Some(activity));
                if let Some(panes) = &mut self.panes {
                    panes.show_tool_call(&id, &tool, &input, redactor);
                }
            }
        }
    }

    pub(super) fn find_next_timeout(&self) -> Duration {
        RELOAD_INTERVAL.saturating_sub(self.last_reload.elapsed())
    }

    /// Reads the config again if that is due, and returns what the TUI must display anew.
    pub(super) fn collect_updates(&mut self, context: &HookContext) -> Vec<TuiUpdate> {
        self.reload_team_if_due(context);

        let lines = sidebar::build_lines(&self.team, &self.sessions);
        if lines != self.sidebar_lines {
            self.sidebar_lines = lines.clone();
            self.updates.push(TuiUpdate::Sidebar { lines });
        }
        std::mem::take(&mut self.updates)
    }

    fn reload_team_if_due(&mut self, context: &HookContext) {
        let root = self.sessions.find_root();
        let preset = root.and_then(|root| root.preset.as_deref());
        let root_id = root.map(|root| root.id.clone());
        let is_same_root = root_id == self.previous_root_id;
        self.previous_root_id = root_id.clone();
        if !self.find_next_timeout().is_zero() && preset == self.team.session_preset.as_deref() {
            return;
        }

        let find_model = |team: &TeamView| team.find_agent(&root?.agent)?.model.clone();
        let previous_model = find_model(&self.team);
        self.team.reload(context, preset);
        self.last_reload = Instant::now();
        if is_same_root && find_model(&self.team) != previous_model {
            self.sessions.superseded_ids.extend(root_id);
        }
    }

    fn update_session(&mut self, context: &HookContext, session: Session) {
        let id = session.id.clone();
        let is_ready = session.is_running && session.model.is_some();
        let previous = self.sessions.insert(session);
        let was_ready = previous.is_some_and(|old| old.is_running && old.model.is_some());
        if is_ready && !was_ready {
            self.open_pane(context, &id);
        } else if was_ready && !is_ready {
            self.close_pane(&id);
        }
    }

    /// Opens a pane for the session `id`, if it is a selected subagent of the displayed session.
    fn open_pane(&mut self, context: &HookContext, id: &str) {
        let config = &self.team.values.tui.multiplexer;
        let family = self.sessions.list_family();
        let Some(session) = family.iter().find(|s| s.id == id && s.parent.is_some()) else {
            return;
        };
        let name = self.team.find_config_name(&session.agent);
        if !config
            .agents
            .as_ref()
            .is_none_or(|list| is_selected(list, name))
        {
            return;
        }
        if self.panes.as_ref().is_none_or(Panes::is_empty) {
            self.panes = Panes::detect(context.env(), config);
        }
        let Some(panes) = &mut self.panes else {
            return;
        };

        let subject = PaneSubject {
            session: id,
            agent: &session.agent,
            model: session.model.as_deref().unwrap_or_default(),
            title: &session.title,
        };
        let redactor = load_redactor(&mut self.redactor, context);
        if let Err(error) = panes.open_pane(context, &subject, &self.connection, redactor) {
            let message = format!(
                "cannot open a pane: {}",
                escape_control_chars(&error.message)
            );
            if self.pane_error.replace(message.clone()).as_ref() != Some(&message) {
                self.updates.push(TuiUpdate::Notice { message });
            }
        }
    }

    fn close_pane(&mut self, id: &str) {
        if let Some(panes) = &mut self.panes {
            panes.close_pane(id);
        }
        // The next subagent sees the secrets that exist then.
        if self.panes.as_ref().is_none_or(Panes::is_empty) {
            self.redactor = None;
        }
    }
}

fn load_redactor<'a>(cache: &'a mut Option<Redactor>, context: &HookContext) -> &'a Redactor {
    cache.get_or_insert_with(|| context.load_evaluator().build_redactor())
}
