//! The checks, grouped by subject, and the order in which they run.
//!
//! Diagnostics with the same severity and location are listed in that order. To add a check,
//! declare it beside its function with `declare_checks!`, call the function here, and list a new
//! module's `GROUP` in [`registry`].

pub(crate) mod files;
pub(crate) mod host;
mod permissions;
pub(crate) mod references;
pub(crate) mod registry;
mod resolver;
mod team;

use std::path::Path;

use super::context::CheckContext;
use super::findings::Findings;
use super::inventory::HostInventory;
use super::raw_config::read_source;
use crate::config::profile;
use crate::diagnostic::Severity;
use crate::syntax::jsonc::PlaceholderSyntax;

/// Runs every check.
pub(crate) fn check_configuration(context: &CheckContext, findings: &mut Findings) {
    findings.merge_repeats(|findings| {
        resolver::add_resolver_diagnostics(context, findings);
    });
    check_host_files(&context.inventory, findings);
    check_omos_files(context, findings);
    permissions::plugin_bugs::check_plugin_bugs(context, findings);
    permissions::pinned_release::check_pinned_release(context, findings);
    files::locations::check_file_locations(context, findings);
    files::names::check_file_names(context, findings);
    team::precedence::check_precedence(context, findings);
    team::features::check_features(context, findings);
    team::session_names::check_session_names(context, findings);
    team::aliases::check_agent_aliases(context, findings);
    files::prompts::check_prompt_files(context, findings);
    references::check_agent_names(context, findings);
    team::inactive_entries::check_inactive_entries(context, findings);
    references::grants::check_grants(context, findings);
    references::models::check_models(context, findings);
    files::outputs::check_outputs(context, findings);
    files::bridge::check_bridge(context, findings);
    files::url_rules::check_url_rules(context, findings);
}

/// Runs the checks that need only OpenCode's own files.
pub(crate) fn check_host_files(inventory: &HostInventory, findings: &mut Findings) {
    host::frontmatter::check_frontmatter(inventory, findings);
    host::check_definitions(inventory, findings);
    host::check_settings(inventory, findings);
    permissions::check_host_permissions(inventory, findings);
    host::skills::check_skills(inventory, findings);
    files::documents::check_host_documents(inventory, findings);
    files::secrets::check_host_secrets(inventory, findings);
}

/// Runs only the checks on the values that omos's commands can write to its config files.
pub(crate) fn check_editable_values(context: &CheckContext, findings: &mut Findings) {
    check_omos_files(context, findings);
    references::check_agent_names(context, findings);
    team::features::check_features(context, findings);
    team::aliases::check_agent_aliases(context, findings);
    references::grants::check_grants(context, findings);
    references::models::check_selected_models(context, |_| true, findings);
}

/// Checks the text and the rules of the team's config files, `omos.jsonc` and the profile files.
fn check_omos_files(context: &CheckContext, findings: &mut Findings) {
    let profile_files =
        profile::find_profile_files(context.files, &context.resolution.search_scope);
    for path in context.layer_paths() {
        check_omos_file(context, path, findings);
    }
    for (_, path) in &profile_files {
        check_omos_file(context, path, findings);
    }

    for (_, path) in profile_files {
        let mut diagnostics = Vec::new();
        profile::read_profile_file(context.files, path, &mut diagnostics);
        for diagnostic in diagnostics {
            let warning = diagnostic.with_severity(Severity::Warning);
            resolver::add_resolver_diagnostic(context, warning, findings);
        }
    }

    permissions::check_team_permissions(context, findings);
    for agent in context.resolution.settings.values.agents.values() {
        findings.extend(host::reminders::check_reminder_file(context.files, agent));
    }
    registry::check_silenced_codes(context, findings);
}

/// Checks the config file at `path` for secrets, invalid keys and strings, and invalid guard or
/// profile rules. Skips an unreadable file.
fn check_omos_file(context: &CheckContext, path: &Path, findings: &mut Findings) {
    let Some(source) = read_source(context.files, path) else {
        return;
    };
    files::secrets::check_json_secrets(&source, findings);

    let Ok(document) = context
        .files
        .parse_jsonc(&source, PlaceholderSyntax::Config)
    else {
        return;
    };
    files::documents::check_document(context.files, &document, |_| true, findings);
    if let Some(root) = &document.root {
        permissions::check_guard_and_profiles(&context.inventory, root, findings);
    }
}
