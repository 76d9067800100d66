//! Checks for agents and features that are configured but disabled, or enabled but not configured.

use std::collections::HashSet;

use crate::bridge;
use crate::config::agents::is_built_in_name;
use crate::config::model::ModelSetting;
use crate::diagnostic::{Diagnostic, Location, Severity, codes};
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::{find_literal, iter_literals};
use crate::env::DISABLE_VARIABLE;
use crate::team::{Member, ModelSource, Role};
use crate::text::format_list;

declare_checks! {
    CONFIGURED_BUT_OFF = Warning "configured-but-off",
        "An agent or a feature is configured but disabled",
        "The observer is disabled until `disabled_agents` is set, the council needs a top-level \
         `council` block, and `disable: true` in OpenCode's config overrides the team's config. \
         Panes need `multiplexer.type`, and a list of models needs `fallback.enabled`. `--fix` \
         enables nothing, since that can cost money.";
    DEFAULTED_AGENT = Note "defaulted-agent",
        "An agent uses a default model or prompt",
        "A built-in agent that the preset omits uses another agent's model, or the session's. \
         Setting `disabled_agents` to any list without `observer` enables the observer. A custom \
         agent without a prompt gets a one-line default.";
    NEEDS_PLUGIN = Note "needs-plugin",
        "An enabled setting requires the plugin",
        "omos validates a setting that only the plugin implements, and does nothing else with it. \
         It opens panes in tmux, zellij and kitty, and in no other multiplexer.";
}

pub(crate) fn check_features(context: &CheckContext, findings: &mut Findings) {
    check_disabled_entries(context, findings);
    findings.extend(check_multiplexer_type(context));
    findings.extend(check_chain_without_fallback(context));
    check_required_agents(context, findings);
    findings.extend(check_default_models(context));
    check_default_prompts(context, findings);

    if !context.is_plugin_mode() && context.resolution.has_generated_output() {
        for (key, node) in context.resolution.config.find_plugin_only_settings() {
            let message = format!("`{key}` has no effect without the plugin");
            findings.add(
                NEEDS_PLUGIN
                    .report_at(node.key_origin(), message)
                    .with_help("delete it, or register oh-my-opencode-slim again"),
            );
        }
        findings.extend(check_multiplexer_support(context));
    }
    if context.files.env.is_team_disabled()
        && bridge::describe_ignored_variables(context.files, context.resolution).is_none()
    {
        let message = format!("{DISABLE_VARIABLE} disables the team");
        findings.add(
            CONFIGURED_BUT_OFF
                .report_at(Location::Unspecified, message)
                .with_severity(Severity::Note)
                .with_help("unset it to enable the team"),
        );
    }
}

/// Reports the highest entry of each agent that is disabled by anything but `disabled_agents`.
fn check_disabled_entries(context: &CheckContext, findings: &mut Findings) {
    if !context.has_parsed_all_files() {
        return;
    }

    let disabled_agents = context.find_raw_value("disabled_agents");
    let mut seen_names = HashSet::new();
    for entry in context.active_entries().rev() {
        let is_listed =
            disabled_agents.is_some_and(|list| find_literal(list, entry.name).is_some());
        if !is_listed && !entry.node.is_empty_object() && seen_names.insert(entry.name) {
            findings.extend(check_entry_is_enabled(context, entry));
        }
    }
}

fn check_entry_is_enabled(context: &CheckContext, entry: &TeamEntry) -> Option<Diagnostic> {
    if let Some(flag) = context.find_host_field(entry.name, "disable")
        && flag.as_bool() == Some(true)
        && entry.name != "explore"
    {
        return Some(
            report_disabled_entry(entry, "OpenCode's config disables it")
                .with_related(flag.key_origin(), "disabled here")
                .with_help("delete one of the two"),
        );
    }

    match entry.name {
        _ if entry.node.get("model").is_none() => None,
        "observer" if context.find_raw_value("disabled_agents").is_none() => Some(
            report_disabled_entry(entry, "it is disabled until `disabled_agents` is set")
                .with_help("add `\"disabled_agents\": []` to enable it"),
        ),
        "council" if context.find_raw_value("council").is_none() => Some(
            report_disabled_entry(entry, "it is disabled without a top-level `council` block")
                .with_help(
                    "add `council` with its `presets` of council members, or delete this entry",
                ),
        ),
        _ => None,
    }
}

fn report_disabled_entry(entry: &TeamEntry, reason: &str) -> Diagnostic {
    let message = format!("`{}` is configured, but {reason}", entry.name);
    CONFIGURED_BUT_OFF.report_at(entry.node.key_origin(), message)
}

/// Reports `multiplexer` settings without the `type` that enables them.
fn check_multiplexer_type(context: &CheckContext) -> Option<Diagnostic> {
    let multiplexer = context.resolution.config.merged.get("multiplexer")?;
    if multiplexer.is_empty_object() || multiplexer.get("type").is_some() {
        return None;
    }

    let message = "`multiplexer` has no `type`, so panes are disabled";
    Some(
        CONFIGURED_BUT_OFF
            .report_at(multiplexer.key_origin(), message)
            .with_help("add `\"type\": \"auto\"`"),
    )
}

/// Reports a `multiplexer.type` that only the plugin can drive.
fn check_multiplexer_support(context: &CheckContext) -> Option<Diagnostic> {
    let multiplexer = &context.resolution.config.values.tui.multiplexer;
    let kind = multiplexer.unsupported_kind.as_ref()?;
    let message = format!("omos cannot open panes in `{}`", kind.value);
    Some(
        NEEDS_PLUGIN
            .report_at(kind.origin(), message)
            .with_severity(Severity::Warning)
            .with_help("run OpenCode in tmux, zellij or kitty, and set `type` to `auto`"),
    )
}

/// Reports the first list of several models if `fallback.enabled` is false.
fn check_chain_without_fallback(context: &CheckContext) -> Option<Diagnostic> {
    let config = &context.resolution.config;
    if config.values.fallback.enabled {
        return None;
    }

    // The typed value has no location.
    let flag = config.merged.get_path(&["fallback", "enabled"])?;
    let chain = context
        .active_entries()
        .filter_map(|entry| entry.node.get("model"))
        .find(|model| {
            ModelSetting::parse(model).is_some_and(|setting| setting.entries().len() > 1)
        })?;
    let message = "only the first model is used: `fallback.enabled` is false";
    Some(
        CONFIGURED_BUT_OFF
            .report_at(chain.key_origin(), message)
            .with_related(flag.key_origin(), "disabled here")
            .with_help("delete one of the two"),
    )
}

/// Reports the items of `disabled_agents` that name an agent that cannot be disabled.
fn check_required_agents(context: &CheckContext, findings: &mut Findings) {
    for (name, item) in context
        .iter_raw_values("disabled_agents")
        .flat_map(iter_literals)
    {
        let help = match name {
            "councillor" if !context.resolution.loader().can_disable_councillor() => {
                "delete it; listing `council` removes the councillors too"
            }
            "orchestrator" if !context.resolution.loader().can_disable_orchestrator() => {
                "delete it; with `\"setDefaultAgent\": false` sessions start with another agent"
            }
            "orchestrator" if context.resolution.team.members.contains_key(name) => {
                "the council needs the orchestrator; delete this item, or list `council` too"
            }
            _ => continue,
        };
        findings.add(
            codes::IGNORED_SETTING
                .report_at(&item.origin, format!("`{name}` cannot be disabled"))
                .with_help(help),
        );
    }
}

/// Reports the built-in agents that have no model of their own, while other agents do.
fn check_default_models(context: &CheckContext) -> Option<Diagnostic> {
    let values = &context.resolution.config.values;
    let names: Vec<_> = context
        .resolution
        .team
        .members
        .values()
        .filter(|member| uses_default_model(context, member))
        .map(|member| member.name.as_str())
        .collect();
    // A team with no model at all follows the session on purpose.
    if names.is_empty() || values.agents.values().all(|agent| agent.model.is_none()) {
        return None;
    }

    // The observer is in the team only because `disabled_agents` is set.
    let origin = if names.contains(&"observer") {
        values.disabled.agents.origin()
    } else {
        values.preset.as_ref()?.origin()
    };
    let message = format!("no model is set for {}", format_list(names));
    Some(
        DEFAULTED_AGENT
            .report_at(origin, message)
            .with_help("`omos explain` shows what each agent runs on"),
    )
}

fn uses_default_model(context: &CheckContext, member: &Member) -> bool {
    matches!(
        member.model.source,
        ModelSource::Agent(_) | ModelSource::PresetAgent(_) | ModelSource::Unset
    ) && member.role == Role::BuiltIn
        && !member.name.starts_with("council")
        && context.find_host_field(&member.name, "model").is_none()
}

/// Reports each custom agent that has a model but no prompt in any source.
fn check_default_prompts(context: &CheckContext, findings: &mut Findings) {
    let names_with_prompt: HashSet<_> = context
        .active_entries()
        .filter(|entry| entry.node.get("prompt").is_some())
        .map(|entry| entry.name)
        .collect();
    let prompt_files = &context.resolution.prompt_files;

    for entry in context.active_entries() {
        if is_built_in_name(entry.name) || entry.node.get("model").is_none() {
            continue;
        }
        let name = entry.name;
        let has_prompt = names_with_prompt.contains(name)
            || prompt_files.contains_key(name)
            || prompt_files.contains_key(&format!("{name}_append"))
            || context.find_host_field(name, "prompt").is_some();
        if !has_prompt {
            let message = format!("`{name}` has no prompt of its own");
            let help = format!("give it a `prompt`, or write oh-my-opencode-slim/{name}.md");
            findings.add(
                DEFAULTED_AGENT
                    .report_at(entry.node.key_origin(), message)
                    .with_help(help),
            );
        }
    }
}
