//! Lays out the team's section of the sidebar.

use itertools::Itertools;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::sessions::{Session, SessionTree};
use super::team_view::{AgentView, TeamView};
use crate::config::model::SidebarConfig;
use crate::host::ModelRef;
use crate::redact;
use crate::text::truncate_to_width;

/// The number of columns that both OpenCode versions give a sidebar section.
const WIDTH: usize = 36;
const MAX_NAME_WIDTH: usize = 16;
/// How many running sessions of one agent show their activity.
const MAX_ACTIVITY_LINES: usize = 4;

/// Text in one color.
#[derive(Clone, PartialEq, Serialize)]
pub(in crate::runtime) struct Span {
    text: String,
    /// `#RRGGBB`, or the name of a color of the theme.
    color: String,
}

impl Span {
    fn new(color: &str, text: &str) -> Self {
        Self {
            text: redact::sanitize_text(text),
            color: color.to_owned(),
        }
    }
}

pub(in crate::runtime) type SidebarLine = Vec<Span>;

/// Returns the lines of the section, of which the first is its heading. There are none if the
/// sidebar is disabled.
pub(super) fn build_lines(team: &TeamView, sessions: &SessionTree) -> Vec<SidebarLine> {
    let Some(config) = &team.values.tui.sidebar else {
        return Vec::new();
    };
    let family = sessions.list_family();
    let mut lines = vec![build_heading(team)];
    if !team.profiles.is_empty() {
        let text = format!("profile {}", team.profiles.join(", "));
        lines.push(build_line("muted", &text));
    }
    if let Some(error) = &team.error {
        // This line wraps, so that the location and the cause are both visible.
        lines.push(vec![Span::new("error", &format!("! {error}"))]);
    }

    let rows = list_rows(team, config, &family);
    let name_width = rows.iter().map(|row| row.format_name().width()).max();
    for row in &rows {
        lines.extend(row.build_lines(config, name_width.unwrap_or_default(), sessions));
    }
    lines.extend(build_cost_line(&family));
    lines.extend(build_settings_lines(team, sessions));
    lines
}

fn build_line(color: &str, text: &str) -> SidebarLine {
    let mut span = Span::new(color, text);
    span.text = truncate_to_width(&span.text, WIDTH);
    vec![span]
}

fn build_heading(team: &TeamView) -> SidebarLine {
    let mut heading = vec![Span::new("text", "omos")];
    if let Some(preset) = &team.preset {
        let name = truncate_to_width(preset, MAX_NAME_WIDTH);
        heading.push(Span::new("accent", &format!(" {name}")));
        if team.session_preset == team.preset {
            heading.push(Span::new("muted", " (this session)"));
        }
    }
    heading
}

/// One agent, with its sessions in the displayed family.
struct Row<'a> {
    name: &'a str,
    /// `None` for an agent outside the team.
    agent: Option<&'a AgentView>,
    sessions: Vec<&'a Session>,
}

/// Returns a row for each visible member of `team`, and for every other agent while it runs.
fn list_rows<'a>(
    team: &'a TeamView,
    config: &SidebarConfig,
    family: &[&'a Session],
) -> Vec<Row<'a>> {
    let member_names = team.agents.iter().map(|agent| &agent.name);
    let session_names = family.iter().map(|session| &session.agent);
    let mut rows = Vec::new();
    for name in member_names.chain(session_names).unique() {
        let mut sessions = family.to_vec();
        sessions.retain(|session| session.agent == *name);
        let agent = team.find_agent(name);
        let row = Row {
            name,
            agent,
            sessions,
        };
        let is_listed = agent.is_some_and(|agent| !agent.is_hidden || config.shows_hidden_agents);
        if is_listed || (!name.is_empty() && !row.list_running().is_empty()) {
            rows.push(row);
        }
    }
    rows
}

impl Row<'_> {
    fn list_running(&self) -> Vec<&Session> {
        let sessions = self.sessions.iter().copied();
        sessions.filter(|session| session.is_running).collect()
    }

    fn format_name(&self) -> String {
        let name = truncate_to_width(self.name, MAX_NAME_WIDTH);
        match self.list_running().len() {
            0 | 1 => name,
            count => format!("{name} ×{count}"),
        }
    }

    /// Returns the model of the latest running session, or else the one that the agent's next turn
    /// will use. A top-level session stays on a fallback model or on the user's choice.
    fn find_model(&self, tree: &SessionTree) -> Option<ModelRef> {
        let mut sessions = self.sessions.iter().copied();
        let session = self.list_running().pop().or_else(|| {
            sessions.find(|session| {
                session.parent.is_none() && !tree.superseded_ids.contains(&session.id)
            })
        });
        let session_model = session.and_then(|session| session.model.as_deref());
        session_model
            .map(ModelRef::parse)
            .or_else(|| self.agent?.model.clone())
    }

    fn is_fallback(&self, model: &ModelRef) -> bool {
        let mut fallback_models = self.agent.iter().flat_map(|agent| &agent.fallback_models);
        fallback_models.any(|fallback| fallback.id == model.id)
    }

    fn build_lines(
        &self,
        config: &SidebarConfig,
        name_width: usize,
        tree: &SessionTree,
    ) -> Vec<SidebarLine> {
        let running = self.list_running();
        let name = self.format_name();
        let mut first_line = vec![
            match running.len() {
                0 => Span::new("muted", "○ "),
                _ => Span::new("success", "● "),
            },
            Span::new(self.resolve_color(&config.agent_name_color, "text"), &name),
        ];

        let model = self.find_model(tree);
        let model_color = self.resolve_color(&config.model_color, "muted");
        let label = format_model(model.as_ref(), config.is_compact);
        let mut lines = Vec::new();
        if config.is_compact {
            let padding = " ".repeat(name_width - name.width() + 1);
            let label = truncate_to_width(&label, WIDTH.saturating_sub(name_width + 3));
            first_line.push(Span::new(model_color, &format!("{padding}{label}")));
        } else {
            lines.push(build_line(model_color, &format!("  {label}")));
        }
        lines.insert(0, first_line);

        if model.is_some_and(|model| self.is_fallback(&model)) {
            let configured_model = self.agent.and_then(|agent| agent.model.as_ref());
            let text = format!("  fallback from {}", format_model(configured_model, false));
            lines.push(build_line("warning", &text));
        }
        let subagents = running.iter().filter(|session| session.parent.is_some());
        for session in subagents.take(MAX_ACTIVITY_LINES) {
            let activity = tree.find_activity(&session.id).unwrap_or(&session.title);
            lines.push(build_line("muted", &format!("  ↳ {activity}")));
        }
        lines
    }

    /// Returns the `configured` color, in which `agent` stands for the agent's own.
    fn resolve_color<'a>(&'a self, configured: &'a Option<String>, default: &'a str) -> &'a str {
        let color = match configured.as_deref() {
            Some("agent") => self.agent.and_then(|agent| agent.color.as_deref()),
            other => other,
        };
        color.unwrap_or(default)
    }
}

fn format_model(model: Option<&ModelRef>, is_compact: bool) -> String {
    let Some(model) = model else {
        return "session's model".to_owned();
    };
    let name = match model.id.rsplit_once('/') {
        Some((_, name)) if is_compact => name,
        _ => &model.id,
    };
    match model.variant.as_deref() {
        None | Some("default") => name.to_owned(),
        Some(variant) => format!("{name} {variant}"),
    }
}

/// Returns the total cost of `family`, or `None` while it is zero.
fn build_cost_line(family: &[&Session]) -> Option<SidebarLine> {
    let total: f64 = family.iter().map(|session| session.cost).sum();
    let subagents = family.iter().filter(|session| session.parent.is_some());
    let subagent_cost: f64 = subagents.map(|session| session.cost).sum();
    let mut line = vec![Span::new("text", &format!("${total:.2}"))];
    if subagent_cost > 0.0 {
        let text = format!(" with ${subagent_cost:.2} in subagents");
        line.push(Span::new("muted", &text));
    }
    (total > 0.0).then_some(line)
}

/// Returns the request settings of the displayed session's agent, under a heading.
fn build_settings_lines(team: &TeamView, sessions: &SessionTree) -> Vec<SidebarLine> {
    let session = sessions.find_focused();
    let agent = session.and_then(|session| team.find_agent(&session.agent));
    let Some(agent) = agent.filter(|agent| !agent.settings.is_empty()) else {
        return Vec::new();
    };
    let mut lines = vec![build_line("text", &format!("Settings of {}", agent.name))];
    for setting in &agent.settings {
        lines.push(build_line("muted", &format!("  {setting}")));
    }
    lines
}
