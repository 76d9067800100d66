//! `omos can`.

use clap_complete::ArgValueCandidates;
use serde_json::{Value, json};

use super::explain::render_rule_json;
use crate::bridge;
use crate::cli::args::{PresetArgs, ProfileArgs};
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status, complete};
use crate::env::Env;
use crate::error::Result;
use crate::host::Version;
use crate::ops::can::{PermissionAnswer, PermissionQuery, check_permission};
use crate::permission::Effect;
use crate::resolve::{Decision, Resolution, ResolveOptions};

/// Show whether an agent may perform an action, and by which rule
///
/// The first word printed is `allow`, `ask` or `deny`. The exit status is 0 only for `allow`. A
/// shell line is split into commands as OpenCode splits it, and the strictest result applies.
/// Where the bridge is installed, the answer includes the guard.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos can oracle edit src/main.rs
  omos can fixer bash 'git status && git push'
  omos can explorer context7_query-docs
  omos can orchestrator task fixer")]
pub(crate) struct Args {
    /// The agent's name
    #[arg(add = ArgValueCandidates::new(complete::list_agents))]
    agent: String,
    /// An action or tool, by its OpenCode v1 or v2 name
    #[arg(add = ArgValueCandidates::new(complete::list_actions))]
    action: String,
    /// A command, path, URL, skill or agent. A path that starts with /, ~/ or ./ is resolved as
    /// OpenCode resolves it
    resource: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    profile_args: ProfileArgs,
    #[command(flatten)]
    preset_args: PresetArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let options = ResolveOptions {
        preset: args.preset_args.preset,
        profile: args.profile_args.profile,
        ..context.build_options(&files)
    };
    let resolution = Resolution::load_for_cwd(&files, &options);
    ui.print_error_diagnostics(&resolution.diagnostics);

    let resource = if args.resource.is_empty() {
        "*".to_owned()
    } else {
        args.resource.join(" ")
    };
    let query = PermissionQuery {
        agent: &args.agent,
        action: &args.action,
        resource: &resource,
    };
    let answer = check_permission(&files, &options, &resolution, &query)?;

    if args.json {
        ui.print_json(render_answer_json(&resolution, &answer));
    } else {
        print_answer(ui, &context.env, options.version, &resource, &answer);
    }
    ui.print_notes(bridge::describe_drift(&files, &options, &resolution));
    Ok(Status::from_success(answer.is_allowed))
}

fn print_answer(ui: &Ui, env: &Env, version: Version, resource: &str, answer: &PermissionAnswer) {
    ui.print_line(Line::styled(answer.effect.into(), answer.effect.name()));
    for decision in &answer.decisions {
        // A single check of the resource as typed needs no heading.
        if answer.decisions.len() == 1 && decision.resource == resource {
            print_matching_rules(ui, env, decision, "  ");
        } else {
            let heading = Line::from(format!("  {} ", decision.action))
                .with_styled(Style::Bold, &decision.resource)
                .with_text(": ")
                .with_styled(decision.effect().into(), decision.effect().name());
            ui.print_line(heading);
            print_matching_rules(ui, env, decision, "    ");
        }
    }

    if answer.other_effect != Some(answer.effect) {
        let other_answer = match answer.other_effect {
            Some(effect) => format!("would {}", effect.name()),
            None => "does not have this agent".to_owned(),
        };
        ui.print_line(format!(
            "That is the answer on {version}; OpenCode {} {other_answer}.",
            answer.other_version
        ));
    }
    ui.print_notes(&answer.caveats);
}

/// Prints the deciding rule of `decision`, then the rules that it overrides.
fn print_matching_rules(ui: &Ui, env: &Env, decision: &Decision, indent: &str) {
    for (index, rule) in decision.rules.iter().enumerate() {
        let is_deciding = index == 0;
        let location = match &decision.profile {
            Some(profile) if is_deciding => {
                format!("(profile {profile}, {})", rule.origin.format_location(env))
            }
            _ => format!("({})", rule.origin.format_location(env)),
        };
        let line = Line::from(indent)
            .with_styled(Style::Dim, if is_deciding { "by   " } else { "over " })
            .with_text(format!("{rule}  "))
            .with_styled(Style::Dim, location);
        ui.print_line(line);
    }
    match (&decision.reason, &decision.profile) {
        (Some(reason), Some(_)) => ui.print_line(format!("  The profile {reason}.")),
        (Some(reason), None) => ui.print_line(format!("{indent}Reason: {reason}.")),
        (None, _) => {}
    }
}

fn render_answer_json(resolution: &Resolution, answer: &PermissionAnswer) -> Value {
    let checks: Value = answer
        .decisions
        .iter()
        .map(|decision| render_decision_json(resolution, decision))
        .collect();
    json!({
        "verdict": answer.effect.name(),
        "agent": answer.agent_name,
        "host": resolution.version.to_string(),
        "hostVersion": resolution.version.number(),
        "checks": checks,
        "hosts": {
            resolution.version.to_string(): answer.effect.name(),
            answer.other_version.to_string(): answer.other_effect.map(Effect::name),
        },
    })
}

fn render_decision_json(resolution: &Resolution, decision: &Decision) -> Value {
    let mut rules = decision
        .rules
        .iter()
        .map(|rule| render_rule_json(resolution, rule));
    let deciding_rule = rules.next();
    let overridden_rules: Value = rules.collect();
    json!({
        "action": decision.action,
        "resource": decision.resource,
        "verdict": decision.effect().name(),
        "profile": decision.profile,
        "reason": decision.reason,
        "rule": deciding_rule,
        "overrode": overridden_rules,
    })
}
