//! Checks the bridge: the OpenCode plugin through which omos acts at run time.

use std::path::Path;

use crate::bridge::{self, Status};
use crate::diagnostic::{Diagnostic, Location, Severity, codes};
use crate::doctor::checks::host::agents::is_runtime_setting;
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::inventory::is_markdown_source;
use crate::doctor::raw_config::read_source;
use crate::fs::OverlayFs;
use crate::output::Scope;
use crate::syntax::{Node, Origin};
use crate::team::Role;

declare_checks! {
    MISSING_BRIDGE = Warning "missing-bridge",
        "A setting needs the bridge, which is not installed",
        "Profiles, the guard, reminders and request settings act through `plugins/omos.js`. \
         Without the oh-my-opencode-slim plugin, so do model chains and ACP agents. \
         `omos install --only bridge` installs it.";
    BROKEN_BRIDGE = Warning "broken-bridge",
        "The bridge is outdated, edited, or cannot find omos",
        "The script must match the omos that it calls, and it finds omos by a recorded path or on \
         `PATH`. `--fix` updates an outdated script and records the path again. It never \
         overwrites a script that was edited.";
    DISABLED_BRIDGE = Error "disabled-bridge",
        "The bridge is installed, but OpenCode does not load it",
        "On v2, a `plugins` entry of `-omos` or `-*` removes it, as does a `plugin.use` policy \
         that denies its path. On v1, `OPENCODE_PURE` skips every plugin. The guard and the \
         run-time part of a profile are then disabled. To run without the bridge on purpose, run \
         `omos install --no-bridge`.";
}

const INSTALL_HELP: &str = "run `omos install --only bridge`";

/// A setting that takes effect only through the bridge.
struct BridgeFeature {
    description: String,
    origin: Origin,
}

impl BridgeFeature {
    fn from_field(key: &str, node: &Node) -> Self {
        Self {
            description: format!("`{key}`"),
            origin: node.key_origin(),
        }
    }
}

/// Checks each installed bridge, or reports the settings that need one if there is none.
pub(crate) fn check_bridge(context: &CheckContext, findings: &mut Findings) {
    findings.extend(check_team_variables(context));
    let mut is_installed = false;
    let mut is_declined = false;
    for scope in bridge::list_scopes(context.files, &context.resolution.search_scope) {
        let status = bridge::read_status(context.files, &scope);
        is_installed |= !matches!(status, Status::Missing | Status::Declined);
        is_declined |= status == Status::Declined;
        check_installation(context, scope, status, findings);
    }
    if is_installed {
        findings.extend(check_bridge_loads(context));
        return;
    }

    let severity = if is_declined || context.is_clean_home() {
        Severity::Note
    } else {
        MISSING_BRIDGE.severity
    };
    for BridgeFeature {
        description,
        origin,
    } in list_bridge_features(context)
    {
        let message = format!("{description} needs the bridge, which is not installed");
        findings.add(
            MISSING_BRIDGE
                .report_at(origin, message)
                .with_severity(severity)
                .with_consequence("it has no effect at run time")
                .with_help(INSTALL_HELP),
        );
    }
}

/// Reports the bridge of `scope` if it is outdated, edited or deleted, or cannot find omos.
fn check_installation(
    context: &CheckContext,
    scope: Scope,
    status: Status,
    findings: &mut Findings,
) {
    let files = context.files;
    let path = bridge::get_script_path(files, &scope);
    match status {
        Status::Outdated => {
            let diagnostic = BROKEN_BRIDGE
                .report_at(&*path, "the bridge is from another release of omos")
                .with_help(INSTALL_HELP);
            findings.add_with_fixes(diagnostic, [Fix::InstallBridge(scope)]);
        }
        Status::Edited => {
            let help = format!("delete it and {INSTALL_HELP}; until then omos does not update it");
            findings.add(
                BROKEN_BRIDGE
                    .report_at(&*path, "the bridge is not the script that omos wrote")
                    .with_consequence("the guard may be disabled")
                    .with_help(help),
            );
        }
        Status::Current if scope != Scope::User && context.is_clean_home() => {}
        Status::Current if let Some(message) = describe_missing_binary(files) => {
            let help = format!("{INSTALL_HELP} to record where omos is now");
            let diagnostic = BROKEN_BRIDGE.report_at(&*path, message).with_help(help);
            findings.add_with_fixes(diagnostic, [Fix::InstallBridge(scope)]);
        }
        Status::Current
            if context.resolution.config.values.tui.enabled
                && bridge::is_tui_plugin_missing(files, &scope, context.resolution.version) =>
        {
            let diagnostic = BROKEN_BRIDGE
                .report_at(&*path, "OpenCode does not load the bridge's TUI plugin")
                .with_consequence("there is no sidebar, no pane and no `/preset`")
                .with_help(INSTALL_HELP);
            findings.add_with_fixes(diagnostic, [Fix::InstallBridge(scope)]);
        }
        Status::Missing if bridge::is_recorded(files, &scope) => {
            findings.add(
                MISSING_BRIDGE
                    .report_at(&*path, "the bridge was installed, but its file is missing")
                    .with_consequence("the guard is disabled")
                    .with_help(INSTALL_HELP),
            );
        }
        _ => {}
    }
}

/// Returns a message if the bridge cannot find omos at the recorded path or, without one, on
/// `PATH`.
fn describe_missing_binary(files: &OverlayFs) -> Option<String> {
    let env = &files.env;
    let Some(record) = read_source(files, &bridge::get_binary_record_path(env)) else {
        let message = "the bridge cannot find omos, which is not on PATH";
        return env
            .find_executable("omos")
            .is_none()
            .then(|| message.to_owned());
    };

    let binary = Path::new(record.text.trim_end_matches(['\r', '\n']));
    if binary.is_file() {
        return None;
    }
    Some(format!(
        "the bridge looks for omos at {}, which does not exist",
        env.display_path(binary)
    ))
}

/// Reports a preset or disable variable that does not reach every session.
fn check_team_variables(context: &CheckContext) -> Option<Diagnostic> {
    let message = bridge::describe_ignored_variables(context.files, context.resolution)?;
    Some(
        codes::IGNORED_SETTING
            .report_at(Location::Unspecified, message)
            .with_severity(Severity::Note)
            .with_consequence("it runs the generated config")
            .with_help("start OpenCode with `omos run`"),
    )
}

/// Reports a setting that keeps OpenCode from loading the installed bridge.
fn check_bridge_loads(context: &CheckContext) -> Option<Diagnostic> {
    let failure = bridge::check_loading(context.files, context.resolution.version).err()?;
    let message = format!(
        "{} keeps OpenCode from loading the bridge",
        failure.describe_setting()
    );
    Some(
        DISABLED_BRIDGE
            .report_at(failure.origin()?, message)
            .with_consequence("the guard is disabled, and no profile is enforced at run time")
            .with_help(failure.help()),
    )
}

/// Returns the first use of each feature that needs the bridge.
fn list_bridge_features(context: &CheckContext) -> Vec<BridgeFeature> {
    let resolution = context.resolution;
    let mut features = Vec::new();
    if let Some(profile) = resolution.settings.profiles.first() {
        features.push(BridgeFeature {
            description: format!("the profile `{}`", profile.name),
            origin: profile.selected_by.clone(),
        });
    }
    let guard = &resolution.settings.values.guard;
    if guard.enabled && guard.node.entries().next().is_some() {
        features.push(BridgeFeature::from_field("guard", &guard.node));
    }
    features.extend(find_runtime_setting(context));
    if !resolution.has_generated_output() {
        return features;
    }

    let members = &resolution.team.members;
    if resolution.config.values.is_fallback_enabled()
        && let Some(member) = members.values().find(|member| member.model.chain.len() > 1)
        && let Some(model) = &member.config.model
    {
        features.push(BridgeFeature {
            description: format!("the model chain of `{}`", member.name),
            origin: model.key_origin(),
        });
    }
    if let Some(member) = members.values().find(|member| member.role == Role::Acp) {
        features.push(BridgeFeature {
            description: format!("the ACP agent `{}`", member.name),
            origin: member.config.node.key_origin(),
        });
    }
    features
}

/// Returns the first run-time setting of an agent in `omos.jsonc`, or else in a Markdown agent.
fn find_runtime_setting(context: &CheckContext) -> Option<BridgeFeature> {
    let agents = context.resolution.settings.values.agents.values();
    if let Some((key, node)) = agents.flat_map(|agent| agent.node.entries()).next() {
        return Some(BridgeFeature::from_field(key, node));
    }

    // That plugin reads the same frontmatter keys.
    let inventory = &context.inventory;
    if inventory
        .host
        .plugin_entries()
        .any(|(name, _)| name.contains("opencode-agent-plus"))
    {
        return None;
    }
    let (key, node) = inventory
        .agent_entries
        .iter()
        .filter(|entry| is_markdown_source(entry.file))
        .flat_map(|entry| entry.raw.entries())
        .find(|(key, _)| is_runtime_setting(key))?;
    Some(BridgeFeature::from_field(key, node))
}
