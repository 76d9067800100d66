//! `omos profile show`.

use clap_complete::ArgValueCandidates;
use serde_json::{Value, json};

use crate::cli::args::ScopeArgs;
use crate::cli::ui::{Cell, Line, Style, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::config::profile::Profile;
use crate::env::Env;
use crate::error::Result;
use crate::ops::format::format_rule_subject;
use crate::ops::profile::{ProfileSet, describe_enforcement_gap, list_enforced_policies};
use crate::permission::Rule;

/// Show a profile's enforced rules and its instructions to the model
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos profile show                  Show the active profile
  omos profile show review
  omos profile show work --json")]
pub(crate) struct Args {
    /// The profile's name [default: the nearest active profile]
    #[arg(add = ArgValueCandidates::new(complete::list_profiles))]
    name: Option<String>,
    /// Print the profile as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let version = context.build_options(&files).version;
    let search_scope = args.scope.to_filter().to_search_scope(&files, version);
    let profile_set = ProfileSet::load(&files, &search_scope);
    let profile = profile_set.get_profile(args.name.as_deref())?;

    if args.json {
        ui.print_json(render_profile_json(&profile_set, profile));
    } else {
        print_profile(ui, &context.env, &profile_set, profile);
    }
    if profile_set.is_active(&profile.name) {
        ui.print_notes(describe_enforcement_gap(&files, version));
    }
    ui.print_error_diagnostics(&profile_set.settings.diagnostics);
    Ok(Status::from_diagnostics(&profile_set.settings.diagnostics))
}

fn print_profile(ui: &Ui, env: &Env, profile_set: &ProfileSet, profile: &Profile) {
    let mut location = profile.definition.origin.format_location(env);
    if profile_set.is_active(&profile.name) {
        location += &format!(
            "; active, chosen by {}",
            profile.selected_by.format_location(env)
        );
    }
    ui.print_line(
        Line::styled(Style::Bold, &profile.name).with_styled(Style::Dim, format!(" ({location})")),
    );
    if !profile.description().is_empty() {
        ui.print_line(profile.description());
    }

    let limits = build_limit_table(profile);
    print_section(ui, "Enforced", "limits every agent's permissions", &limits);

    let mut instructions = Table::default();
    for (key, text) in profile.list_instructions() {
        instructions.add_row([Cell::dim(key), text.into()]);
    }
    print_section(
        ui,
        "Instructions",
        "sent in the prompt, not enforced",
        &instructions,
    );
}

fn build_limit_table(profile: &Profile) -> Table {
    let mut table = Table::default();
    if let Some(rule) = profile.build_unknown_tool_rule() {
        let subject = "unknown tools, such as MCP tools";
        table.add_row([
            Cell::styled(rule.effect.into(), rule.effect.name()),
            subject.into(),
        ]);
    }
    for rule in profile.list_configured_rules() {
        let subject = format_rule_subject(&rule);
        table.add_row([
            Cell::styled(rule.effect.into(), rule.effect.name()),
            subject.into(),
        ]);
    }
    for (key, text) in list_enforced_policies(profile) {
        table.add_row([Cell::dim(key), text.into()]);
    }
    table
}

/// Prints `table` under a heading, unless it is empty.
fn print_section(ui: &Ui, title: &str, subtitle: &str, table: &Table) {
    if !table.is_empty() {
        ui.print_blank_line();
        ui.print_line(Line::styled(Style::Heading, title).with_text(format!(" ({subtitle})")));
        ui.print_table(table);
    }
}

fn render_profile_json(profile_set: &ProfileSet, profile: &Profile) -> Value {
    let rules: Value = profile
        .list_configured_rules()
        .iter()
        .map(render_rule_json)
        .collect();
    json!({
        "name": profile.name,
        "active": profile_set.is_active(&profile.name),
        "description": profile.description(),
        "permission": rules,
        "otherTools": profile.build_unknown_tool_rule().map_or("allow", |rule| rule.effect.name()),
        "enforced": render_policies_json(list_enforced_policies(profile)),
        "instructions": render_policies_json(profile.list_instructions()),
    })
}

fn render_rule_json(rule: &Rule) -> Value {
    json!({ "action": rule.action, "pattern": rule.pattern, "effect": rule.effect.name() })
}

fn render_policies_json(policies: Vec<(&str, String)>) -> Value {
    policies
        .into_iter()
        .map(|(key, text)| json!({ "rule": key, "text": text }))
        .collect()
}
