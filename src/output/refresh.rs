//! Stages the writes that bring outputs up to date: the user's first, then each project's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::agent_files::{restore_agent_files, stage_agent_files};
use super::committed_history::import_committed_history;
use super::compile::compile_scope;
use super::conflicts::{check_lockfile_conflicts, resolve_output_conflicts};
use super::options::{CompileOptions, CreatePolicy, RefreshOptions};
use super::pack_fields::{restore_pack_fields, suspend_pack_fields};
use super::placement::is_tracked;
use super::render::render_without_team;
use super::scope::Scope;
use super::secrets::{collect_sources, exclude_secret_backups};
use super::staging::stage_output;
use crate::config::{FileKind, LOCAL_FILE_NAME, get_local_layer_path};
use crate::diagnostic::{self, Diagnostic, Severity};
use crate::env::{Env, canonicalize_or_keep};
use crate::error::Result;
use crate::fs::{OverlayFs, find_write_failure};
use crate::host::SearchScope;
use crate::host::document::read_root_or_empty;
use crate::resolve::PackAgentEdits;
use crate::resolve::{
    PROMPT_DIRECTORY, Resolution, ResolveOptions, get_project_output_paths, get_user_output_path,
};
use crate::store::registry::read_personal_projects;
use crate::store::{Lockfile, Plan};
use crate::syntax::jsonc::PlaceholderSyntax;

/// A directory that has none of these needs no output.
const PROJECT_MARKERS: [&str; 4] = [".opencode", ".agents", "opencode.json", "opencode.jsonc"];

#[derive(Debug, Default)]
pub(crate) struct RefreshOutcome {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Whether an invalid source prevented the refresh of the user's output or a current project's.
    pub(crate) is_blocked: bool,
    /// Whether the plugin is registered for the user or a current project, so that nothing was
    /// generated there.
    pub(crate) has_plugin: bool,
    /// The resolution of the user's scope, if the refresh computed it.
    pub(crate) user_resolution: Option<Resolution>,
}

/// Stages in `plan` the changes that bring the outputs selected by `refresh` up to date.
pub(crate) fn refresh_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    refresh: RefreshOptions,
) -> Result<RefreshOutcome> {
    let env = &plan.files.env;
    let current_projects = if refresh.includes_current_projects {
        SearchScope::from_dir(env, options.version, &env.cwd).project_dirs
    } else {
        Vec::new()
    };

    let mut outcome = RefreshOutcome::default();
    for scope in list_candidate_scopes(&plan.files, &current_projects, refresh) {
        let applies_to_cwd = match &scope {
            Scope::User => true,
            Scope::Project(project) => current_projects.contains(project),
        };
        let needs_refresh = match scope.find_managed_output(&plan.files, options) {
            Ok(Some(_)) => true,
            Ok(None) => {
                applies_to_cwd && refresh.create_policy >= find_required_policy(&plan.files, &scope)
            }
            // The refresh reports the invalid lock file.
            Err(_) => true,
        };
        if needs_refresh {
            let compile_options = CompileOptions {
                // A shared output changes only from inside its project.
                is_local: !applies_to_cwd && scope.has_shared_output(&plan.files),
                ..refresh.compile_options
            };
            refresh_scope(
                plan,
                options,
                &scope,
                compile_options,
                applies_to_cwd,
                &mut outcome,
            )?;
        }
    }
    diagnostic::remove_duplicates(&mut outcome.diagnostics);
    Ok(outcome)
}

/// Returns the scopes that `refresh` selects, each before those that depend on it.
/// `current_projects` are the working directory and its ancestors, outermost first.
fn list_candidate_scopes(
    files: &OverlayFs,
    current_projects: &[PathBuf],
    refresh: RefreshOptions,
) -> Vec<Scope> {
    let mut projects: BTreeSet<_> = current_projects
        .iter()
        .filter(|project| {
            PROJECT_MARKERS
                .iter()
                .any(|name| files.exists(&project.join(name)))
        })
        .cloned()
        .collect();
    if refresh.includes_other_projects {
        projects.extend(
            read_personal_projects(files)
                .into_iter()
                .filter(|project| project.is_dir()),
        );
    }

    // In the config directory, or a checkout that it is symlinked to, the user's output would also
    // count as a project's.
    let user_output_path = canonicalize_or_keep(&get_user_output_path(files));
    projects.retain(|project| {
        get_project_output_paths(project)
            .iter()
            .all(|path| canonicalize_or_keep(path) != user_output_path)
    });

    let mut scopes = Vec::new();
    if refresh.includes_user {
        scopes.push(Scope::User);
    }
    scopes.extend(projects.into_iter().map(Scope::Project));
    scopes
}

/// Returns the most restrictive policy that creates an output for `scope`.
fn find_required_policy(files: &OverlayFs, scope: &Scope) -> CreatePolicy {
    let Some(project) = scope.project() else {
        return CreatePolicy::Configured;
    };
    let has_team_config = [
        FileKind::Plugin.file_names(),
        FileKind::Settings.file_names(),
    ]
    .into_iter()
    .flatten()
    .chain([PROMPT_DIRECTORY, LOCAL_FILE_NAME])
    .any(|name| files.exists(&project.join(".opencode").join(name)));
    if has_team_config {
        CreatePolicy::Configured
    } else {
        CreatePolicy::All
    }
}

/// Stages in `plan` the output of `scope`, and the local output above it if it is shared. Adds the
/// results to `outcome`.
///
/// Unless `applies_to_cwd`, `force` and `accept` are ignored, and errors in the scope's config are
/// only warnings.
pub(crate) fn refresh_scope(
    plan: &mut Plan,
    options: &ResolveOptions,
    scope: &Scope,
    mut compile_options: CompileOptions,
    applies_to_cwd: bool,
    outcome: &mut RefreshOutcome,
) -> Result<()> {
    if *scope == Scope::User {
        plan.ignore_dangling_symlink(&get_user_output_path(&plan.files));
    }
    if applies_to_cwd {
        reconcile_with_git(plan, options, scope, compile_options, outcome)?;
    }
    refresh_output(
        plan,
        options,
        scope,
        compile_options,
        applies_to_cwd,
        outcome,
    )?;
    if !compile_options.is_local && scope.has_shared_output(&plan.files) {
        compile_options.is_local = true;
        compile_options.shared = false;
        refresh_output(
            plan,
            options,
            scope,
            compile_options,
            applies_to_cwd,
            outcome,
        )?;
        diagnostic::remove_duplicates(&mut outcome.diagnostics);
    }
    if let Some(path) = scope.project().map(get_local_layer_path)
        && !compile_options.check_only
        && plan.files.exists(&path)
    {
        plan.set_excluded(&path, true)?;
    }
    Ok(())
}

/// Handles what Git may have done to the outputs of `scope`: merge conflicts, and values that omos
/// generated on another machine.
fn reconcile_with_git(
    plan: &mut Plan,
    options: &ResolveOptions,
    scope: &Scope,
    compile_options: CompileOptions,
    outcome: &mut RefreshOutcome,
) -> Result<()> {
    if compile_options.resolves_conflicts {
        resolve_output_conflicts(plan, options, scope, compile_options.force)?;
    } else if compile_options.reports_conflicts {
        outcome
            .diagnostics
            .extend(check_lockfile_conflicts(&plan.files, scope));
    }
    import_committed_history(plan, scope)
}

/// Like [`refresh_scope`], for the one output that `compile_options` selects.
fn refresh_output(
    plan: &mut Plan,
    options: &ResolveOptions,
    scope: &Scope,
    mut compile_options: CompileOptions,
    applies_to_cwd: bool,
    outcome: &mut RefreshOutcome,
) -> Result<()> {
    compile_options.force &= applies_to_cwd;
    compile_options.accept &= applies_to_cwd;
    let mut compiled = compile_scope(&plan.files, options.version, scope, compile_options);
    let pack_edits = match &compiled.resolution {
        Some(resolution) if !compile_options.is_local => resolution.pack_agent_edits.clone(),
        _ => PackAgentEdits::default(),
    };
    let output_path = scope.get_default_output_path(&plan.files);
    if pack_edits
        .fields
        .iter()
        .any(|edit| edit.output_path == output_path && edit.value_to_suspend.is_some())
    {
        suspend_pack_fields(plan, &output_path, &pack_edits.fields)?;
        compiled = compile_scope(&plan.files, options.version, scope, compile_options);
    }

    let sources = compiled
        .resolution
        .as_ref()
        .map(|resolution| collect_sources(&plan.files, resolution))
        .unwrap_or_default();
    if *scope == Scope::User {
        outcome.user_resolution = compiled.resolution;
    }
    if applies_to_cwd {
        outcome.is_blocked |= compiled.is_blocked;
        outcome.has_plugin |= compiled.has_plugin;
        outcome.diagnostics.extend(compiled.diagnostics);
    } else if compiled.is_blocked
        && let Some(project) = scope.project()
    {
        outcome.diagnostics.extend(downgrade_blockers(
            compiled.diagnostics,
            project,
            &plan.files.env,
        ));
    }

    for mut output in compiled.outputs {
        let path = output.path.clone();
        if !applies_to_cwd
            && output.root != read_root_or_empty(&plan.files, &path)
            && let Some(cause) = find_write_failure(&path)
        {
            let name = plan.files.env.display_path(&path);
            plan.notes.push(format!("cannot update {name}: {cause}; make it writable, and run `omos resolve --write` in that project"));
            return Ok(());
        }
        restore_pack_fields(&mut output.root, &mut output.lockfile, |key_path| {
            pack_edits
                .fields
                .iter()
                .any(|edit| edit.key_path == *key_path && edit.value_to_suspend.is_none())
        });
        stage_output(plan, scope, output)?;
        plan.restrict_output_mode(&path, &sources)?;
    }
    stage_agent_files(plan, scope, &pack_edits.files)?;
    exclude_secret_backups(plan, &sources)
}

/// Returns those `diagnostics` that block writes, as warnings that `project` was not refreshed.
fn downgrade_blockers(diagnostics: Vec<Diagnostic>, project: &Path, env: &Env) -> Vec<Diagnostic> {
    let consequence = format!(
        "the output of {} is left as it was",
        env.display_path(project)
    );
    diagnostics
        .into_iter()
        .filter(|diagnostic| diagnostic.blocks_writes)
        .map(|diagnostic| {
            diagnostic
                .with_severity(Severity::Warning)
                .with_consequence(&consequence)
        })
        .collect()
}

/// Stages the removal of the team from the output of `scope`. For the user's scope, this includes
/// every personal output.
pub(crate) fn remove_team_from_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    scope: &Scope,
) -> Result<()> {
    if *scope == Scope::User {
        let env = &plan.files.env;
        let mut projects = read_personal_projects(&plan.files);
        // The registry lacks a project that has moved, and all if the state directory was deleted.
        projects.extend(SearchScope::from_dir(env, options.version, &env.cwd).project_dirs);
        for project in projects {
            remove_personal_output(plan, options, &Scope::Project(project))?;
        }
    } else if scope.has_shared_output(&plan.files) {
        remove_personal_output(plan, options, scope)?;
    }
    if let Ok(Some((path, lockfile))) = scope.find_managed_output(&plan.files, options) {
        remove_team(plan, scope, &path, lockfile)?;
    }
    Ok(())
}

/// Stages the removal of the team from the personal or local output of the project `scope`.
fn remove_personal_output(plan: &mut Plan, options: &ResolveOptions, scope: &Scope) -> Result<()> {
    let output = if scope.has_shared_output(&plan.files) {
        scope.find_local_output(&plan.files, options)
    } else {
        scope.find_managed_output(&plan.files, options)
    };
    let Ok(Some((path, lockfile))) = output else {
        return Ok(());
    };
    if lockfile.shared {
        return Ok(());
    }
    let obstacle = match is_tracked(&plan.files, &path) {
        Ok(false) => return remove_team(plan, scope, &path, lockfile),
        Ok(true) => "Git tracks it".to_owned(),
        Err(diagnostic) => diagnostic.message,
    };
    let path = plan.files.env.display_path(&path);
    plan.notes.push(format!(
        "the personal output {path} is not removed: {obstacle}"
    ));
    Ok(())
}

/// Stages the removal of the fields that `lockfile` records from the output at `path`.
fn remove_team(plan: &mut Plan, scope: &Scope, path: &Path, lockfile: Lockfile) -> Result<()> {
    // This fails for an invalid file, which would otherwise be treated as empty.
    plan.read_json(path, PlaceholderSyntax::Host)?;
    restore_agent_files(plan, scope, &lockfile)?;
    let mut output = render_without_team(&plan.files, path, lockfile);
    restore_pack_fields(&mut output.root, &mut output.lockfile, |_| true);
    stage_output(plan, scope, output)
}
