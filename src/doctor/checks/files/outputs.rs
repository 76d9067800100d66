//! Checks that the plugin or a generated config delivers the team to OpenCode, and is up to date.

use std::path::Path;

use crate::diagnostic::{Check, Diagnostic, Location, Severity, codes};
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::focus::Focus;
use crate::doctor::raw_config::{get_file_name, read_host_document};
use crate::fs::OverlayFs;
use crate::host::OUTPUT_FILE_NAME;
use crate::output::{self, CreatePolicy, RefreshOptions, refresh_outputs};
use crate::resolve::{ResolveOptions, get_user_output_path};
use crate::store::{Change, FileState, Lockfile, Plan};
use crate::syntax::{KeyPath, Origin};

declare_checks! {
    UNUSED_CONFIG = Warning "unused-config",
        "Nothing reads the team's config",
        "OpenCode does not read this file. Either the plugin reads it, or omos compiles it into \
         `opencode.json`, and neither is configured here. `omos install` configures the second.";
    STALE_OUTPUT = Warning "stale-output",
        "The generated fields in `opencode.json`, or the built-in files, are out of date or missing",
        "OpenCode runs the config that was last generated, not the current one. A project needs \
         its own generated config when it has team config, MCP servers or top-level denies. \
         `--fix` and `omos resolve --write` both write it.";
    MASKED_PLUGIN = Warning "masked-plugin",
        "Generated agents override the plugin's",
        "The plugin is registered, and `opencode.json` still contains agents that omos generated. \
         Those take precedence, so the plugin's presets and prompts have no effect. Keep one of \
         the two.";
}

/// The checks of a refresh that doctor reports. It finds the others in the resolution.
static REFRESH_CHECKS: [&Check; 6] = [
    &codes::CANNOT_UNSET,
    &codes::USER_DEFINED_OVERRIDE,
    &codes::MODIFIED_OUTPUT,
    &codes::EXCLUDED_EDIT,
    &codes::TRACKED_OUTPUT,
    &codes::INVALID_LOCKFILE,
];

/// Returns the refresh of the outputs in `focus` that `resolve --check` previews.
pub(crate) fn select_checked_outputs(
    files: &OverlayFs,
    options: &ResolveOptions,
    focus: Focus,
) -> RefreshOptions {
    let requested = RefreshOptions {
        includes_user: focus != Focus::Project,
        includes_current_projects: focus != Focus::User,
        ..RefreshOptions::for_all_scopes(CreatePolicy::All)
    };
    output::select_checked_outputs(files, options, requested, false)
}

pub(crate) fn check_outputs(context: &CheckContext, findings: &mut Findings) {
    let resolution = context.resolution;
    if context.is_plugin_mode() {
        check_masked_plugin(context, findings);
    } else if resolution.has_generated_output() {
        check_stale_outputs(context, findings);
    } else if let Some(layer) = resolution.config.layers.last()
        && resolution.host.diagnostics.is_empty()
    {
        let message = "nothing reads this config: the plugin is not registered, and omos has \
                       generated no agents";
        let help =
            "run `omos install`, or add \"oh-my-opencode-slim\" to `plugin` in opencode.json";
        let severity = if context.is_clean_home() {
            Severity::Note
        } else {
            UNUSED_CONFIG.severity
        };
        findings.add(
            UNUSED_CONFIG
                .report_at(&*layer.path, message)
                .with_severity(severity)
                .with_help(help),
        );
    }
}

/// Reports each output that has generated agents although the plugin is registered.
fn check_masked_plugin(context: &CheckContext, findings: &mut Findings) {
    let Some((_, plugin)) = context.inventory.host.find_slim_plugin() else {
        return;
    };
    for file in context.inventory.json_files() {
        if file.path.ends_with(OUTPUT_FILE_NAME)
            && Lockfile::records_team(context.files, &file.path)
        {
            let message = "the plugin is registered, but agents that omos generated override it";
            let help = "run `omos install --replace-plugin` to remove the plugin, or \
                        `omos uninstall` to keep it";
            findings.add(
                MASKED_PLUGIN
                    .report_at(&plugin.origin, message)
                    .with_related(&*file.path, "they are in this file")
                    .with_help(help),
            );
        }
    }
}

/// Previews a refresh, and reports each output that it would change.
fn check_stale_outputs(context: &CheckContext, findings: &mut Findings) {
    let options = ResolveOptions::new(context.inventory.version);
    let mut plan = Plan::new_preview(context.files.clone());
    let mut refresh = select_checked_outputs(context.files, &options, context.focus);
    refresh.compile_options.check_only = true;
    let outcome = match refresh_outputs(&mut plan, &options, refresh) {
        Ok(outcome) => outcome,
        Err(error) => {
            let message = format!("the generated config cannot be refreshed: {error}");
            findings.add(
                STALE_OUTPUT
                    .report_at(&*get_user_output_path(context.files), message)
                    .with_help("run `omos resolve --check` for the details"),
            );
            return;
        }
    };

    if outcome.is_blocked {
        findings.skip_check(
            &STALE_OUTPUT,
            "the team cannot be built until its config is fixed",
        );
    }
    for diagnostic in outcome.diagnostics {
        if REFRESH_CHECKS.contains(&diagnostic.check) {
            findings.add(diagnostic);
        }
    }
    for change in output::list_stale_changes(&plan) {
        let diagnostic = if change.path.ends_with(OUTPUT_FILE_NAME) {
            report_stale_output(context, &plan.files, &change.path)
        } else {
            report_missing_exclusion(&change.path)
        };
        findings.add_with_fixes(diagnostic, [Fix::RefreshOutputs]);
    }
}

/// Returns the diagnostic for the `info/exclude` at `path`, which a refresh would change.
fn report_missing_exclusion(path: &Path) -> Diagnostic {
    STALE_OUTPUT
        .report_at(path, "Git's exclusions do not match your personal files")
        .with_consequence("`git add -A` could stage your own settings")
        .with_help("run `omos resolve --write`")
}

/// Returns the diagnostic for a built-in command, skill or agent that `change` brings up to date.
pub(crate) fn report_stale_file(change: &Change) -> Diagnostic {
    let problem = match (&change.before, &change.after) {
        (FileState::Absent, _) => "is missing",
        (_, FileState::Absent) => "is disabled in the config, but still installed",
        _ => "is out of date",
    };
    STALE_OUTPUT
        .report_at(&*change.path, format!("this built-in file {problem}"))
        .with_help("run `omos resolve --write`")
}

/// Returns the diagnostic for the output at `path`, whose expected content is in `refreshed_files`.
fn report_stale_output(
    context: &CheckContext,
    refreshed_files: &OverlayFs,
    path: &Path,
) -> Diagnostic {
    let name = get_file_name(path);
    let mut location = Location::from(path);
    let mut message = format!("the generated fields in {name} are missing or stale");
    if let Some((key_path, origin)) = find_first_difference(context.files, refreshed_files, path) {
        location = origin.into();
        if !key_path.is_empty() {
            message =
                format!("the generated fields in {name} are stale, starting with `{key_path}`");
        }
    }

    STALE_OUTPUT
        .report_at(location, message)
        .with_consequence("OpenCode does not run what the config says")
        .with_help("run `omos resolve --write`")
}

/// Returns the first key that differs between the two versions of `path`, and the nearest location
/// to it in `actual_files`. Returns `None` if either version is missing or does not parse.
fn find_first_difference(
    actual_files: &OverlayFs,
    expected_files: &OverlayFs,
    path: &Path,
) -> Option<(KeyPath, Origin)> {
    let actual_document = read_host_document(actual_files, path)?;
    let expected_document = read_host_document(expected_files, path)?;
    let mut actual = actual_document.root.as_ref()?;
    let mut expected = expected_document.root.as_ref()?;

    let mut key_path = KeyPath::default();
    while let Some((key, _)) = expected
        .entries()
        .chain(actual.entries())
        .find(|(key, _)| *key != "$schema" && actual.get(key) != expected.get(key))
    {
        key_path.push(key);
        let Some(children) = actual.get(key).zip(expected.get(key)) else {
            break;
        };
        (actual, expected) = children;
    }
    Some((key_path, actual.key_origin()))
}
