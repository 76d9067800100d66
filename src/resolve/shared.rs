//! Shared outputs, which are resolved from a repository's layers alone and override any user's
//! output.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::managed::build_managed_document;
use super::{Mode, Resolution, ResolveOptions};
use crate::config::agents::BUILT_IN_NAMES;
use crate::config::{Layer, Settings};
use crate::diagnostic::{self, Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::git;
use crate::host::document::{
    clear_inherited_variants, disable_agent, list_agent_entries_mut, set_server_entry,
    with_server_enabled,
};
use crate::host::{Host, OUTPUT_FILE_NAME, SearchScope};
use crate::permission::{self, Effect, Rule};
use crate::store::Lockfile;
use crate::syntax::Node;
use crate::team::{BUILT_IN_SERVERS, Member, ModelSource, Team, build_server_entry};

/// The additional state of a [`Resolution`] in a project that has a shared output.
#[derive(Clone, Debug)]
pub(super) struct SharedOutput {
    pub(super) path: PathBuf,
    /// The shared document, with the permissions that the user's top-level rules require.
    pub(super) document: Node,
    /// Whether those permissions differ from the shared ones.
    restores_limits: bool,
    /// The user's own team, which applies wherever the project sets nothing.
    pub(super) user_resolution: Resolution,
}

impl Resolution {
    /// Whether the team has personal values that a shared output cannot hold.
    pub(crate) fn needs_local_output(&self) -> bool {
        self.config.layers.iter().any(Layer::is_local)
            || self
                .shared_output
                .as_ref()
                .is_some_and(|output| output.restores_limits)
    }
}

/// Returns the part of `scope` that is inside the repository that contains `output`.
pub(crate) fn restrict_to_repository(scope: &SearchScope, output: &Path) -> SearchScope {
    let mut project = output.parent().unwrap_or(output);
    if project.ends_with(".opencode") {
        project = project.parent().unwrap_or(project);
    }
    let repository = git::find_root(project).unwrap_or(project);
    SearchScope {
        includes_user: false,
        project_dirs: scope
            .project_dirs
            .iter()
            .filter(|directory| directory.starts_with(repository))
            .cloned()
            .collect(),
        include_transient: false,
    }
}

/// Returns the complete team, with the fields that override whatever any user's output may set.
pub(crate) fn build_shared_document(resolution: &Resolution) -> Node {
    let mut document = build_managed_document(resolution);
    clear_inherited_variants(&mut document);

    let disabled = &resolution.config.values.disabled;
    for agent in &resolution.team.disabled_agents {
        if agent.origin.span().is_some()
            && BUILT_IN_NAMES.contains(&agent.name.as_str())
            && disabled.find_agent(&agent.name).is_some()
        {
            disable_agent(&mut document, &agent.name);
        }
    }
    for name in BUILT_IN_SERVERS {
        if disabled.mcp_servers.contains(name)
            && !resolution.host.merge_mcp_servers().contains_key(name)
        {
            let server = with_server_enabled(&build_server_entry(name, Mode::Native), false);
            set_server_entry(&mut document, name, server);
        }
    }
    document
}

/// Resolves the team of the shared output at `path` on top of the user's team.
///
/// `host` has every source in `scope`, without generated fields.
pub(super) fn resolve_with_shared_output(
    files: &OverlayFs,
    options: &ResolveOptions,
    scope: SearchScope,
    host: Host,
    path: PathBuf,
) -> Resolution {
    let mut project = Resolution::load(files, options, restrict_to_repository(&scope, &path));
    // This caches the project's document before the user's settings and sources are added below.
    let mut document = build_shared_document(&project);
    let user = Resolution::load(files, options, SearchScope::USER);
    let overridden_limits =
        check_overridden_limits(&project, &user.host.collect_baseline_rules(), &path);
    let restores_limits = !overridden_limits.is_empty();
    if restores_limits {
        let project_scope = project.search_scope.clone();
        let limited = Resolution::build(files, options, project_scope, host.clone(), Mode::Native);
        replace_permissions(&mut document, &limited);
    }
    inherit_fallback_chains(&mut project.team, &user.team);
    project
        .config
        .layers
        .splice(..0, user.config.layers.iter().cloned());

    let settings = Settings::load(files, &scope, options.profile.as_deref());
    let mut diagnostics = [
        &user.diagnostics[..],
        &project.diagnostics,
        &settings.diagnostics,
        &host.diagnostics,
    ]
    .concat();
    let local_output_path = path.with_file_name(".opencode").join(OUTPUT_FILE_NAME);
    if !Lockfile::records_team(files, &local_output_path) {
        diagnostics.extend(overridden_limits);
    }
    diagnostic::remove_duplicates(&mut diagnostics);

    Resolution {
        search_scope: scope,
        settings,
        host_agents: host.build_agents(),
        host,
        diagnostics,
        shared_output: Some(Box::new(SharedOutput {
            path,
            document,
            restores_limits,
            user_resolution: user,
        })),
        agents: OnceCell::new(),
        ..project
    }
}

/// Replaces the `permission` of each agent in `document` with the one that `source` generates.
fn replace_permissions(document: &mut Node, source: &Resolution) {
    for (name, entry) in list_agent_entries_mut(document) {
        let Some(member) = source.team.find_member(name) else {
            continue;
        };
        if let Some(permission) = source.find_generated_field(member, "permission") {
            entry.insert("permission", permission.clone());
        } else {
            entry.remove("permission");
        }
    }
}

/// Gives each member of `project_team` that has no model its fallback chain from `user_team`.
fn inherit_fallback_chains(project_team: &mut Team, user_team: &Team) {
    for member in project_team.members.values_mut() {
        if member.model.source == ModelSource::Unset {
            let user_member = user_team.members.get(&member.name);
            member.model.chain = user_member
                .map(|member| member.model.chain.clone())
                .unwrap_or_default();
        }
    }
}

/// Reports the `ask` and `deny` rules in `user_baseline` that a generated `allow` in the shared
/// `output` overrides. A shared output is generated without knowledge of any user's rules.
fn check_overridden_limits(
    project: &Resolution,
    user_baseline: &[Rule],
    output: &Path,
) -> Vec<Diagnostic> {
    let mut limits = permission::find_effective_rules(user_baseline);
    limits.retain(|rule| rule.effect > Effect::Allow && !rule.is_host_default());

    let mut diagnostics = Vec::new();
    for member in project.team.members.values() {
        let allow_rules = collect_generated_allow_rules(project, member);
        let conflict = limits
            .iter()
            .find_map(|limit| Some((limit, allow_rules.iter().find(|rule| limit.overlaps(rule))?)));
        if let Some((limit, allow_rule)) = conflict {
            let diagnostic = codes::SHARED_ALLOW
                .report_at(
                    &limit.origin,
                    format!(
                        "in this project, `{}` is not restricted by your `{limit}`",
                        member.name
                    ),
                )
                .with_related(output, format!("this shared output has `{allow_rule}`"))
                .with_help(
                    "run `omos resolve --write`, which restores your rule in a personal output",
                );
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}

/// Returns the `allow` rules of `member` that do not come from its `permission` setting.
fn collect_generated_allow_rules(resolution: &Resolution, member: &Member) -> Vec<Rule> {
    let configured_rules = member
        .config
        .permission
        .as_ref()
        .map(permission::parse_rules)
        .unwrap_or_default();
    let mut rules = resolution
        .find_generated_field(member, "permission")
        .map(permission::parse_rules)
        .unwrap_or_default();
    rules.retain(|rule| {
        rule.effect == Effect::Allow
            && !configured_rules
                .iter()
                .any(|configured| configured.origin == rule.origin)
    });
    rules
}
