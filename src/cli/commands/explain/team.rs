//! Prints the team overview: one row for each agent, then the selections and files in effect.

use super::labels::{format_layers, format_plugin, format_selection};
use crate::cli::context::HostVersion;
use crate::cli::ui::{Cell, Table, Ui};
use crate::env::{DISABLE_VARIABLE, Env};
use crate::ops::explain::{AgentSummary, summarize_agents};
use crate::resolve::{Mode, Resolution, format_model};

/// A narrower terminal gets the compact layout.
const MIN_WIDE_LAYOUT_WIDTH: usize = 110;

/// How much detail an agent's row has.
struct RowLayout {
    /// A longer list of skills or MCP servers is replaced with a count.
    max_list_width: usize,
    subagent_label: &'static str,
}

const WIDE_LAYOUT: RowLayout = RowLayout {
    max_list_width: 48,
    subagent_label: "subagent",
};
const COMPACT_LAYOUT: RowLayout = RowLayout {
    max_list_width: 9,
    subagent_label: "sub",
};

pub(super) fn print_team(ui: &Ui, env: &Env, resolution: &Resolution, host: HostVersion) {
    let layout = if ui.text_width() >= MIN_WIDE_LAYOUT_WIDTH {
        WIDE_LAYOUT
    } else {
        COMPACT_LAYOUT
    };
    let mut table = Table::with_header(&["AGENT", "MODE", "MODEL", "FROM", "SKILLS", "MCP"]);
    for summary in summarize_agents(resolution) {
        table.add_row(build_agent_row(&summary, &layout));
    }
    ui.print_table(&table);
    ui.print_blank_line();
    ui.print_table(&build_overview_table(env, resolution, host));
}

fn build_agent_row(summary: &AgentSummary, layout: &RowLayout) -> [Cell; 6] {
    let agent = summary.agent;
    let mode = if agent.is_subagent() {
        layout.subagent_label
    } else {
        agent.mode()
    };
    let mut models = vec![format_model(agent.model(), agent.variant())];
    models.extend(
        summary
            .fallbacks
            .iter()
            .map(|model| format!("\u{21b3}{model}")),
    );
    [
        Cell::bold(&agent.name),
        mode.into(),
        Cell::from_lines(models),
        Cell::dim(&summary.model_reason),
        format_selection(&summary.skills, layout.max_list_width).into(),
        format_selection(&summary.mcp_servers, layout.max_list_width).into(),
    ]
}

fn build_overview_table(env: &Env, resolution: &Resolution, host: HostVersion) -> Table {
    let disabled_agents = resolution
        .list_disabled_agents()
        .iter()
        .map(|agent| format!("{}: {}", agent.name, agent.format_reason(env)))
        .collect();
    let preset = match resolution.preset() {
        Some(name) => format!(
            "{} ({})",
            name.as_str().unwrap_or_default(),
            name.origin.format_location(env)
        ),
        None => "none".to_owned(),
    };
    let profiles = resolution.settings.profiles.iter();
    let profiles = profiles
        .map(|profile| {
            format!(
                "{} ({})",
                profile.name,
                profile.selected_by.format_location(env)
            )
        })
        .collect();
    let mut layers = format_layers(env, resolution);
    if layers.is_empty() {
        layers.push("none, so these are the defaults".to_owned());
    }

    let mut table = Table::default();
    for (label, lines) in [
        ("Off", disabled_agents),
        ("MCP off", describe_disabled_servers(env, resolution)),
        ("Default", vec![describe_default_agent(env, resolution)]),
        ("Mode", vec![describe_mode(env, resolution)]),
        ("Plugin", Vec::from_iter(format_plugin(resolution))),
        ("Host", vec![host.to_label()]),
        ("Preset", vec![preset]),
        ("Profile", profiles),
        ("Layers", layers),
    ] {
        if !lines.is_empty() {
            table.add_row([Cell::dim(label), Cell::from_lines(lines)]);
        }
    }
    table
}

fn describe_disabled_servers(env: &Env, resolution: &Resolution) -> Vec<String> {
    let servers = resolution.list_disabled_servers().into_iter();
    servers
        .map(|server| {
            let location = server.origin.format_location(env);
            format!("{}: {} ({location})", server.name, server.reason)
        })
        .collect()
}

/// Names the agent that sessions start with, and the file that selects it if one does.
fn describe_default_agent(env: &Env, resolution: &Resolution) -> String {
    let Some(setting) = resolution.default_agent() else {
        return "OpenCode chooses the agent that sessions start with".to_owned();
    };
    let name = setting.as_str().unwrap_or_default();
    let is_usable = resolution
        .agents()
        .get(name)
        .is_some_and(|agent| agent.is_enabled() && !agent.is_subagent());

    let mut description = name.to_owned();
    if setting.span().is_some() {
        description += &format!(" ({})", setting.origin.format_location(env));
    }
    if !is_usable {
        description += ", which is not an enabled primary agent";
    }
    description
}

fn describe_mode(env: &Env, resolution: &Resolution) -> String {
    if env.is_team_disabled() {
        format!("the team is turned off by {DISABLE_VARIABLE}")
    } else if resolution.mode == Mode::Plugin
        && let Some((_, registration)) = resolution.host.find_slim_plugin()
    {
        format!(
            "plugin, registered at {}",
            registration.origin.format_location(env)
        )
    } else if resolution.has_generated_output() {
        "native: omos generates the agents".to_owned()
    } else {
        "native, and not written yet: run `omos resolve --write`".to_owned()
    }
}
