//! Compares the team that the oh-my-opencode-slim plugin builds with the one that omos builds.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::fs::OverlayFs;
use crate::host::{Agent, ToolKind};
use crate::ops::format::format_rule_subject;
use crate::permission::{self, Rule, RuleIndex};
use crate::plugin::Loader;
use crate::resolve::{Resolution, format_model};

/// The agent that later releases of the plugin, and omos, merge into the explorer.
const LIBRARIAN: &str = "librarian";

/// What changes when omos replaces the plugin.
pub(crate) struct Migration {
    /// The name of the plugin's release, such as `plugin 3.0.7`.
    pub(crate) source: String,
    /// Each subject that differs, such as `Models`, with one line for each difference.
    pub(crate) sections: Vec<(&'static str, Vec<String>)>,
}

impl Migration {
    /// Compares `before`, which is in plugin mode, with `after`, which was resolved from `files`.
    pub(super) fn new(files: &OverlayFs, before: &Resolution, after: &Resolution) -> Self {
        let prompts = "the stock prompts are omos's own; yours are used as they are";
        let mut sections = vec![
            ("Agents", compare_agents(before, after)),
            ("Models", compare_models(before, after)),
            ("Permissions", compare_permissions(before, after)),
            ("Prompts", vec![prompts.to_owned()]),
            ("Commands", compare_commands(files, before, after)),
            ("Skills", compare_skills(files, before, after)),
            ("Features", list_lost_features(files, before)),
        ];
        sections.retain(|(_, lines)| !lines.is_empty());
        Self {
            source: before.loader().to_string(),
            sections,
        }
    }
}

fn list_enabled_agents(resolution: &Resolution) -> impl Iterator<Item = &Agent> {
    let agents = resolution.agents().values();
    agents.filter(|agent| agent.is_enabled() && !agent.is_internal())
}

/// Returns each agent that is enabled in both resolutions, as it is in `before` and in `after`.
fn pair_agents<'a>(before: &'a Resolution, after: &'a Resolution) -> Vec<(&'a Agent, &'a Agent)> {
    list_enabled_agents(before)
        .filter_map(|agent| Some((agent, after.agents().get(&agent.name)?)))
        .filter(|(_, new_agent)| new_agent.is_enabled())
        .collect()
}

fn compare_agents(before: &Resolution, after: &Resolution) -> Vec<String> {
    let list_names = |resolution| -> Vec<String> {
        list_enabled_agents(resolution)
            .map(|agent| agent.name.clone())
            .collect()
    };
    let mut lines = describe_name_changes(&list_names(before), &list_names(after));
    let loader = before.loader();
    if !loader.merges_librarian() || matches!(loader, Loader::AssumedPlugin(_)) {
        lines.push(format!(
            "{LIBRARIAN} is an alias of explorer, not an agent of its own"
        ));
    }
    for (old_agent, new_agent) in pair_agents(before, after) {
        let (old_mode, new_mode) = (old_agent.mode(), new_agent.mode());
        if old_mode != new_mode {
            lines.push(format!("{}: mode {old_mode} -> {new_mode}", old_agent.name));
        }
    }
    lines
}

/// Returns a line for the names that only `old_names` has, and one for those that only `new_names`
/// has. An empty line is omitted.
fn describe_name_changes(old_names: &[String], new_names: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for (label, names, other_names) in [
        ("removed", old_names, new_names),
        ("added", new_names, old_names),
    ] {
        let other_names: HashSet<_> = other_names.iter().collect();
        let changed_names = names.iter().filter(|name| !other_names.contains(name));
        let list = changed_names.unique().join(", ");
        if !list.is_empty() {
            lines.push(format!("{label}: {list}"));
        }
    }
    lines
}

fn compare_models(before: &Resolution, after: &Resolution) -> Vec<String> {
    let mut lines = Vec::new();
    for (old_agent, new_agent) in pair_agents(before, after) {
        let old_model = format_model(old_agent.model(), old_agent.variant());
        let new_model = format_model(new_agent.model(), new_agent.variant());
        if old_model != new_model {
            lines.push(format!("{}: {old_model} -> {new_model}", old_agent.name));
        }
    }
    lines
}

/// Evaluates the subject of every rule of each agent in both resolutions, and returns one line for
/// each change of effect and each set of agents that it applies to.
fn compare_permissions(before: &Resolution, after: &Resolution) -> Vec<String> {
    let mut agents_by_change = IndexMap::<_, Vec<&str>>::new();
    for (old_agent, new_agent) in pair_agents(before, after) {
        let old_rules = before.collect_rules(old_agent);
        let new_rules = after.collect_rules(new_agent);
        let (old_index, new_index) = (RuleIndex::new(&old_rules), RuleIndex::new(&new_rules));
        let rules = [&old_rules, &new_rules]
            .into_iter()
            .flat_map(|rules| permission::find_effective_rules(rules))
            .filter(|rule| !is_plugin_tool_default(rule))
            .unique_by(|rule| format_rule_subject(rule));
        for rule in rules {
            let old_effect = old_index.evaluate_call(&rule.action, &rule.pattern).name();
            let new_effect = new_index.evaluate_call(&rule.action, &rule.pattern).name();
            if old_effect != new_effect {
                let change = (old_effect, new_effect, format_rule_subject(rule));
                agents_by_change
                    .entry(change)
                    .or_default()
                    .push(&old_agent.name);
            }
        }
    }

    let mut subjects_by_group = IndexMap::<_, Vec<String>>::new();
    for ((old_effect, new_effect, subject), agents) in agents_by_change {
        let group = format!("{}: {old_effect} -> {new_effect}", agents.join(", "));
        subjects_by_group.entry(group).or_default().push(subject);
    }
    subjects_by_group
        .into_iter()
        .map(|(group, subjects)| format!("{group} for {}", subjects.join(", ")))
        .collect()
}

/// Whether `rule` is a default for a tool of the plugin. The bridge needs no rule to withhold its
/// own task tools from subagents.
fn is_plugin_tool_default(rule: &Rule) -> bool {
    rule.origin.span().is_none()
        && !rule.action.contains('*')
        && (ToolKind::classify(&rule.action).is_none() || rule.action.starts_with("task_"))
}

fn compare_commands(files: &OverlayFs, before: &Resolution, after: &Resolution) -> Vec<String> {
    let list_names = |files: &OverlayFs, resolution: &Resolution| -> Vec<String> {
        let disabled_names = &resolution.config.values.disabled.commands;
        let mut bundled_names = resolution.loader().list_plugin_commands().collect_vec();
        if resolution.loader() == Loader::Native {
            bundled_names.extend(resolution.config.values.list_tui_commands());
        }
        let commands = resolution
            .host
            .load_commands(files, &resolution.search_scope);
        bundled_names
            .into_iter()
            .filter(|name| !disabled_names.contains(name))
            .map(str::to_owned)
            .chain(commands.into_iter().map(|command| command.name))
            .map(|name| format!("/{name}"))
            .collect()
    };
    describe_name_changes(
        &list_names(&files.without_staged(), before),
        &list_names(files, after),
    )
}

fn compare_skills(files: &OverlayFs, before: &Resolution, after: &Resolution) -> Vec<String> {
    let list_names = |files: &OverlayFs, resolution: &Resolution| -> Vec<String> {
        let skills = resolution.host.load_skills(files, &resolution.search_scope);
        skills.into_iter().filter_map(|skill| skill.id).collect()
    };
    let disabled_names = &before.config.values.disabled.skills;
    let bundled_names = before.loader().list_bundled_skills();
    let mut old_names = list_names(&files.without_staged(), before);
    old_names.extend(
        bundled_names
            .filter(|name| !disabled_names.contains(name))
            .map(str::to_owned),
    );
    describe_name_changes(&old_names, &list_names(files, after))
}

/// Returns the features that only the plugin runs: those that the config sets, each with its
/// location, and then those that are on by default.
fn list_lost_features(files: &OverlayFs, before: &Resolution) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in before.config.find_plugin_only_settings() {
        let location = value.key_origin().format_location(&files.env);
        lines.push(format!("no effect: {key} ({location})"));
    }
    if let Some(kind) = &before.config.values.tui.multiplexer.unsupported_kind {
        let location = kind.key_origin().format_location(&files.env);
        lines.push(format!("no effect: multiplexer.type ({location})"));
    }
    lines.push("removed: the hooks phase-reminder, json-error-recovery and apply-patch".to_owned());
    lines
}
