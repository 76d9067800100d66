//! Finds what needs the user's consent: code that runs on their machine, network access, and rules
//! that loosen their permissions.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::config::ConfigEntry;
use super::layout::is_script;
use super::placeholders::MarkdownKind;
use super::references::FileReference;
use super::shell_snippets::find_shell_snippets;
use super::support_files::PACKAGE_FILE;
use crate::fs::OverlayFs;
use crate::host::{Host, Version, build_default_rules, canonicalize_rules};
use crate::pack::component::{Component, ComponentId, ComponentKind};
use crate::permission::{
    Effect, Rule, find_overriding_rules, preserves_restrictions, restrict_to_action,
};
use crate::resolve::Resolution;
use crate::syntax::{Node, Origin};

const PLUGIN_DESCRIPTION: &str = "code that runs inside OpenCode";

/// One thing that needs the user's consent.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Risk {
    /// The label of the component or setting.
    pub(crate) label: String,
    pub(crate) description: String,
}

/// Collects the risks of the components and config that an install adds or changes.
#[derive(Default)]
pub(in crate::pack) struct RiskCollector {
    risks: Vec<Risk>,
    /// The agents whose rules [`Self::add_agent_rules`] checks.
    changed_agents: BTreeSet<String>,
}

impl RiskCollector {
    pub(crate) fn into_risks(self) -> Vec<Risk> {
        self.risks
    }

    /// Adds the risks of the files of `component`.
    pub(crate) fn add_component(&mut self, component: &Component) {
        let id = &component.id;
        let label = id.format_label();
        self.record_changed_agent(id);
        match id.kind {
            ComponentKind::Plugin | ComponentKind::Tool => {
                self.add_risk(&label, PLUGIN_DESCRIPTION)
            }
            ComponentKind::Support if id.name == PACKAGE_FILE => {
                self.add_risk(&label, "packages that OpenCode installs");
            }
            ComponentKind::Support if is_script(Path::new(&id.name)) => {
                self.add_risk(&label, "code that a plugin can load");
            }
            _ => {
                for file in &component.files {
                    if MarkdownKind::from_file(id.kind, &file.relative_path)
                        == MarkdownKind::CommandTemplate
                    {
                        self.add_shell_snippets(
                            &label,
                            &String::from_utf8_lossy(&file.content.read_or_empty()),
                        );
                    }
                }
            }
        }
    }

    /// Adds the risks of `entry`, whose referenced files are in `references`.
    pub(crate) fn add_config_entry(&mut self, entry: &ConfigEntry, references: &[FileReference]) {
        let label = entry.format_label();
        self.record_changed_agent(&entry.id);
        if entry.top_level_key() == "command" {
            let template = get_unexpanded_text(&entry.value, &["template"]).unwrap_or_default();
            self.add_shell_snippets(&label, &template);
        }
        if entry.id.kind == ComponentKind::Command {
            for file in references.iter().flat_map(|reference| &reference.files) {
                self.add_shell_snippets(
                    &label,
                    &String::from_utf8_lossy(&file.content.read_or_empty()),
                );
            }
        }

        let variables = list_env_variables(&entry.value);
        for mut description in describe_entry_risks(entry) {
            if !variables.is_empty() {
                description += &format!(", and is given your {}", variables.iter().join(", "));
            }
            self.add_risk(&label, description);
        }
    }

    /// Adds a risk for each of the top-level `rules` that loosens a default `ask` of OpenCode. A
    /// rule is omitted if a broader one of `rules` is reported.
    pub(crate) fn add_top_level_rules(&mut self, rules: Vec<Rule>) {
        let mut defaults = build_default_rules(Version::V1);
        defaults.retain(|rule| rule.effect != Effect::Deny);
        let loosenings = find_loosenings(rules, &defaults);
        for Loosening { rule, restriction } in &loosenings {
            let has_broader_rule = loosenings
                .iter()
                .any(|other| other.rule.covers(rule) && !rule.covers(&other.rule));
            if !has_broader_rule {
                let description = format!("its `{rule}` overrides OpenCode's `{restriction}`");
                self.add_risk("setting permission", description);
            }
        }
    }

    /// Adds each rule of a changed agent that loosens a top-level rule of `user_host`, the user's
    /// config without the pack. `files` must already contain the installed agents. With
    /// `is_reinstall`, also adds each agent that may do more than in `previous_resolution`.
    pub(crate) fn add_agent_rules(
        &mut self,
        files: &OverlayFs,
        user_host: &Host,
        previous_resolution: &Resolution,
        is_reinstall: bool,
    ) {
        let user_rules = canonicalize_rules(user_host.collect_top_level_rules());
        if (user_rules.is_empty() && !is_reinstall) || self.changed_agents.is_empty() {
            return;
        }

        let agents =
            Host::load(files, user_host.version, &previous_resolution.search_scope).build_agents();
        for agent in self
            .changed_agents
            .iter()
            .filter_map(|name| agents.get(name))
        {
            // v2 reads more rules than v1: it knows `shell` and `write`, and drops none.
            let agent_rules = canonicalize_rules(agent.collect_configured_rules(Version::V2));
            if is_reinstall && let Some(previous) = previous_resolution.host_agents.get(&agent.name)
            {
                let previous_rules =
                    canonicalize_rules(previous.collect_configured_rules(Version::V2));
                let actions = list_widened_actions(&previous_rules, &agent_rules);
                if !actions.is_empty() {
                    self.risks.push(Risk {
                        label: ComponentKind::Agent.format_label(&agent.name),
                        description: format!(
                            "has fewer restrictions than before on {}",
                            actions.join(", ")
                        ),
                    });
                }
            }
            for Loosening { rule, restriction } in find_loosenings(agent_rules, &user_rules) {
                self.risks.push(Risk {
                    label: ComponentKind::Agent.format_label(&agent.name),
                    description: format!("its `{rule}` overrides your `{restriction}`"),
                });
            }
        }
    }

    /// Adds `id` to `changed_agents` if it identifies an agent.
    fn record_changed_agent(&mut self, id: &ComponentId) {
        if id.kind == ComponentKind::Agent {
            self.changed_agents.insert(id.name.clone());
        }
    }

    fn add_shell_snippets(&mut self, label: &str, template: &str) {
        for range in find_shell_snippets(template) {
            self.add_risk(label, format!("runs `{}`", &template[range]));
        }
    }

    fn add_risk(&mut self, label: &str, description: impl Into<String>) {
        self.risks.push(Risk {
            label: label.to_owned(),
            description: description.into(),
        });
    }
}

/// Describes what `entry` runs or connects to, other than the shell snippets of a command.
fn describe_entry_risks(entry: &ConfigEntry) -> Vec<String> {
    let value = &entry.value;
    let mut descriptions = Vec::new();
    match (
        entry.top_level_key(),
        get_unexpanded_text(value, &[]).as_deref(),
    ) {
        ("plugin", _) => descriptions.push(PLUGIN_DESCRIPTION.to_owned()),
        ("mcp" | "lsp" | "formatter", _) => {
            descriptions.extend(describe_server_command(value));
            if let Some(url) = get_unexpanded_text(value, &["url"]) {
                descriptions.push(format!("connects to {url}"));
            }
        }
        ("provider" | "providers", _) => {
            if let Some(package) = get_unexpanded_text(value, &["npm"]) {
                descriptions.push(format!("loads the package {package}"));
            }
            if let Some(url) = get_unexpanded_text(value, &["options", "baseURL"]) {
                descriptions.push(format!("sends requests to {url}"));
            }
        }
        ("shell", Some(shell)) => descriptions.push(format!("runs every command with {shell}")),
        ("share", Some("auto")) => descriptions.push("publishes every session".to_owned()),
        ("instructions", Some(location)) if location.contains("://") => {
            descriptions.push("is fetched for every session".to_owned());
        }
        _ => {}
    }
    descriptions
}

/// Describes the `command` of `server`, with the names of the variables that it sets.
fn describe_server_command(server: &Node) -> Option<String> {
    let command = server.get("command")?;
    let command_line = command
        .items()
        .iter()
        .chain([command])
        .filter_map(|argument| get_unexpanded_text(argument, &[]))
        .join(" ");
    let variable_names: Vec<_> = ["environment", "env"]
        .into_iter()
        .filter_map(|key| server.get(key))
        .flat_map(Node::entries)
        .map(|(name, _)| name)
        .collect();

    if variable_names.is_empty() {
        Some(format!("runs `{command_line}`"))
    } else {
        Some(format!(
            "runs `{command_line}` with {}",
            variable_names.join(" ")
        ))
    }
}

/// Returns the string at `key_path` under `node`, with its `{env:X}` and `{file:X}` unexpanded.
fn get_unexpanded_text(node: &Node, key_path: &[&str]) -> Option<String> {
    Some(
        node.get_path(key_path)?
            .as_text()?
            .to_template()
            .into_owned(),
    )
}

/// Returns the environment variables that OpenCode expands in `value`, each as `$NAME`.
fn list_env_variables(value: &Node) -> BTreeSet<String> {
    let mut variables = BTreeSet::new();
    value.walk(&mut |_, node| {
        if let Some(text) = node.as_text() {
            let names = text
                .placeholders()
                .iter()
                .filter_map(|placeholder| placeholder.variable_name());
            variables.extend(names.map(|name| format!("${name}")));
        }
    });
    variables
}

/// A rule of the pack's that overrides a stricter rule.
struct Loosening<'a> {
    rule: Rule,
    /// The strictest rule that `rule` overrides.
    restriction: &'a Rule,
}

/// Returns each of `rules` that overrides a stricter one of `base_rules`, which precede them. All
/// must have canonical action names.
fn find_loosenings(rules: Vec<Rule>, base_rules: &[Rule]) -> Vec<Loosening<'_>> {
    let rules = remove_dead_rules(rules);
    let mut loosenings = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        // The base rules before the last one that covers `rule` decide none of its calls.
        let first_relevant = base_rules
            .iter()
            .rposition(|base| base.covers(rule))
            .unwrap_or(0);
        let restriction = base_rules[first_relevant..]
            .iter()
            .filter(|base| base.effect > rule.effect && rule.overlaps(base))
            .filter(|base| !is_reinstated(base, &rules[index + 1..]))
            .max_by_key(|base| base.effect);
        if let Some(restriction) = restriction {
            loosenings.push(Loosening {
                rule: rule.clone(),
                restriction,
            });
        }
    }
    loosenings
}

/// Whether one of `later_rules` covers `restriction` and is at least as strict.
fn is_reinstated(restriction: &Rule, later_rules: &[Rule]) -> bool {
    later_rules
        .iter()
        .any(|rule| rule.covers(restriction) && rule.effect >= restriction.effect)
}

/// Removes each of `rules` that a later one overrides completely.
fn remove_dead_rules(rules: Vec<Rule>) -> Vec<Rule> {
    let overriding_rules = find_overriding_rules(&rules);
    rules
        .into_iter()
        .zip(overriding_rules)
        .filter(|(_, overriding_rule)| overriding_rule.is_none())
        .map(|(rule, _)| rule)
        .collect()
}

/// Returns the actions for which an agent's `new_rules` permit a call that its `old_rules` restrict.
fn list_widened_actions(old_rules: &[Rule], new_rules: &[Rule]) -> Vec<String> {
    let baseline = [Rule::new("*", "*", Effect::Allow, Origin::DEFAULT)];
    let [before, after] = [old_rules, new_rules].map(|rules| [&baseline, rules].concat());
    let mut actions: Vec<_> = old_rules
        .iter()
        .chain(new_rules)
        .map(|rule| rule.action.clone())
        .unique()
        .collect();
    actions.retain(|action| {
        !preserves_restrictions(
            &restrict_to_action(&before, action),
            &restrict_to_action(&after, action),
        )
    });
    actions
}
