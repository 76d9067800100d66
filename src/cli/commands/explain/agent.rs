//! Prints one agent's fields, rules and prompt, each with its origin.

use super::labels::format_selection;
use crate::cli::ui::{Cell, Line, Style, Table, Ui};
use crate::env::Env;
use crate::ops::explain::{AgentDetails, BYTES_PER_TOKEN};
use crate::ops::format::{abbreviate_json, abbreviate_text, format_rule_subject};
use crate::permission::Rule;
use crate::resolve::{Resolution, ResolvedField, Selection};
use crate::syntax::{Node, Origin, Value};

pub(super) fn print_agent(ui: &Ui, env: &Env, resolution: &Resolution, details: &AgentDetails) {
    let name = &details.agent.name;
    let mut title = Line::styled(Style::Heading, name);
    if let Some(member) = details.member
        && member.name != *name
    {
        title = title.with_text(format!(" (the display name of {})", member.name));
    }
    ui.print_line(title);

    let mut table = Table::default();
    for field in &details.fields {
        add_field_rows(&mut table, env, field);
        if field.is_model() {
            add_fallback_rows(&mut table, resolution, details);
        }
    }
    add_grant_rows(&mut table, env, resolution, details);
    for (key, value) in &details.runtime_settings {
        add_value_row(&mut table, key, format_value(value));
        add_comment_row(&mut table, value.origin.format_location(env));
    }
    ui.print_table(&table);

    ui.print_blank_line();
    print_rules(ui, env, resolution, details);
    ui.print_blank_line();
    print_prompt_sections(ui, env, details);
}

/// Adds the value of `field` and the values that it overrides, each with its source.
fn add_field_rows(table: &mut Table, env: &Env, field: &ResolvedField) {
    let winner = &field.effective;
    add_value_row(table, field.name, format_value(&winner.value));
    if winner.value.origin != Origin::DEFAULT || field.is_model() {
        add_comment_row(
            table,
            format_source(env, &winner.reason, &winner.value.origin),
        );
    }
    for overridden in &field.overridden {
        table.add_row([
            "",
            &format!("overrides {}", format_value(&overridden.value)),
        ]);
        add_comment_row(
            table,
            format_source(env, &overridden.reason, &overridden.value.origin),
        );
    }
}

fn add_fallback_rows(table: &mut Table, resolution: &Resolution, details: &AgentDetails) {
    for (index, model) in details.fallbacks.iter().enumerate() {
        add_value_row(
            table,
            if index == 0 { "fallbacks" } else { "" },
            model.to_string(),
        );
    }
    if !details.fallbacks.is_empty() && !resolution.config.values.is_fallback_enabled() {
        add_comment_row(table, "not used: fallback is off");
    }
}

/// Adds the skills and MCP servers that the agent may use, with the source of each list.
fn add_grant_rows(table: &mut Table, env: &Env, resolution: &Resolution, details: &AgentDetails) {
    let config = details.member.map(|member| &member.config);
    let mcp_servers = Selection {
        is_inverted: false,
        names: details.mcp_servers.clone(),
    };
    for (label, selection, configured_list) in [
        (
            "skills",
            &details.skills,
            config.and_then(|config| config.skills.as_ref()),
        ),
        (
            "mcps",
            &mcp_servers,
            config.and_then(|config| config.mcp_servers.as_ref()),
        ),
    ] {
        add_value_row(table, label, format_selection(selection, usize::MAX));
        if let Some(list) = configured_list {
            let reason = resolution.describe_source(list.origin());
            add_comment_row(table, format_source(env, &reason, list.origin()));
        }
    }
}

fn add_value_row(table: &mut Table, label: &str, value: String) {
    table.add_row([Cell::dim(label), Cell::bold(value)]);
}

fn add_comment_row(table: &mut Table, comment: impl AsRef<str>) {
    table.add_row([Cell::from(""), Cell::dim(comment)]);
}

fn format_value(value: &Node) -> String {
    match &value.value {
        Value::Null => "(the session's model)".to_owned(),
        Value::String(text) => abbreviate_text(&text.to_template()),
        _ => abbreviate_json(value),
    }
}

/// Returns `reason`, followed by the location of `origin` if that adds information.
fn format_source(env: &Env, reason: &str, origin: &Origin) -> String {
    let location = origin.format_location(env);
    if location == reason || *origin == Origin::DEFAULT {
        reason.to_owned()
    } else {
        format!("{reason}, {location}")
    }
}

fn print_rules(ui: &Ui, env: &Env, resolution: &Resolution, details: &AgentDetails) {
    let configured_rules = details.rules.iter().filter(|rule| !rule.is_host_default());
    let table = build_rule_table(env, configured_rules);
    let subtitle = if table.is_empty() {
        " are OpenCode's defaults"
    } else {
        " after OpenCode's defaults; the last match wins"
    };
    ui.print_line(Line::styled(Style::Heading, "Rules").with_text(subtitle));
    ui.print_table(&table);
    for profile in &resolution.settings.profiles {
        ui.print_line(format!("Profile {} restricts them further.", profile.name));
    }

    let policy_table = build_rule_table(env, resolution.host.collect_policies().statements());
    if !policy_table.is_empty() {
        ui.print_blank_line();
        let heading = Line::styled(Style::Heading, "Policies");
        ui.print_line(heading.with_text(" restrict every agent; the last match wins"));
        ui.print_table(&policy_table);
    }
}

fn build_rule_table<'a>(env: &Env, rules: impl IntoIterator<Item = &'a Rule>) -> Table {
    let mut table = Table::default();
    for rule in rules {
        table.add_row([
            Cell::styled(rule.effect.into(), rule.effect.name()),
            format_rule_subject(rule).into(),
            Cell::dim(rule.origin.format_location(env)),
        ]);
    }
    table
}

fn print_prompt_sections(ui: &Ui, env: &Env, details: &AgentDetails) {
    let sections = &details.prompt_sections;
    let max_byte_count = sections.iter().map(|section| section.byte_count).max();
    let digit_count = max_byte_count.unwrap_or(0).to_string().len();
    let mut table = Table::default();
    for section in sections {
        let location = section
            .origin
            .as_ref()
            .map(|origin| origin.format_location(env));
        table.add_row([
            Cell::from(&section.label),
            format!("{:>digit_count$} B", section.byte_count).into(),
            Cell::dim(location.unwrap_or_default()),
        ]);
    }

    let mut title = Line::styled(Style::Heading, "Prompt");
    if details
        .agent
        .prompt()
        .and_then(Node::as_str)
        .is_none_or(str::is_empty)
    {
        title = title.with_text(" is OpenCode's own, and is not counted");
    }
    ui.print_line(title);
    ui.print_table(&table);
    ui.print_line(format!(
        "Estimate: {} tokens a request at {BYTES_PER_TOKEN} bytes each, besides tools and \
         instructions",
        details.estimate_prompt_tokens()
    ));
}
