//! Compiles the config to a document, and writes or checks the generated config.

use super::nested::{find_nested_projects, run_in_directory};
use super::refresh::refresh_generated_files;
use super::scope::{ScopeFilter, find_project_root};
use crate::bridge;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::{OUTPUT_FILE_NAME, SearchScope};
use crate::output::{
    self, CompileOptions, CreatePolicy, RefreshOptions, RefreshOutcome, Scope,
    build_effective_document,
};
use crate::resolve::{Resolution, ResolveOptions, build_shared_document, restrict_to_repository};
use crate::store::Plan;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::print;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DocumentKind {
    /// The `opencode.json` that omos generates.
    Generated,
    /// The generated config with the user's own OpenCode config applied.
    Effective,
    /// The merged team config, with defaults.
    MergedConfig,
}

pub(crate) struct RenderedDocument {
    pub(crate) text: String,
    /// How the team that OpenCode runs differs from an effective document.
    pub(crate) drift: Option<String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// Selects the outputs to compile, and how.
#[derive(Clone, Copy)]
pub(crate) struct OutputRequest {
    pub(crate) filter: ScopeFilter,
    /// Compiles only the current project, from its own layers alone.
    pub(crate) is_shared: bool,
    /// Takes ownership of the user-defined fields of the team's agents.
    pub(crate) force: bool,
    /// Records the modified generated fields as the user's overrides.
    pub(crate) accept: bool,
    /// Also selects the projects below the working directory.
    pub(crate) is_recursive: bool,
}

/// Resolves the config and serializes the document of `kind`.
pub(crate) fn render_document(
    files: &OverlayFs,
    options: &ResolveOptions,
    request: OutputRequest,
    kind: DocumentKind,
) -> RenderedDocument {
    let options = ResolveOptions {
        force_native: kind == DocumentKind::Generated,
        ..options.clone()
    };
    let mut search_scope = SearchScope {
        include_transient: true,
        ..request.filter.to_search_scope(files, options.version)
    };
    if request.is_shared {
        search_scope = restrict_to_repository(
            &search_scope,
            &find_project_root(files).join(OUTPUT_FILE_NAME),
        );
    }

    let resolution = Resolution::load(files, &options, search_scope);
    let text = match kind {
        DocumentKind::MergedConfig => print::format_document(
            &resolution.config.to_node_with_defaults(),
            PlaceholderSyntax::Config,
        ),
        DocumentKind::Effective => print::format_document(
            &build_effective_document(&resolution),
            PlaceholderSyntax::Host,
        ),
        DocumentKind::Generated if request.is_shared => {
            print::format_document(&build_shared_document(&resolution), PlaceholderSyntax::Host)
        }
        DocumentKind::Generated => {
            print::format_document(resolution.generated_document(), PlaceholderSyntax::Host)
        }
    };
    let mut drift = None;
    if kind == DocumentKind::Effective {
        drift = bridge::describe_drift(files, &options, &resolution);
    }
    RenderedDocument {
        text,
        drift,
        diagnostics: resolution.diagnostics,
    }
}

/// Stages the outputs that `request` selects. Fails if a source of one of them is invalid.
pub(crate) fn write_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    request: OutputRequest,
) -> Result<RefreshOutcome> {
    let mut outputs = request.filter.to_refresh(CreatePolicy::All);
    outputs.compile_options.resolves_conflicts = true;
    let refreshed = stage_all_outputs(plan, options, request, outputs)?;
    if refreshed.is_blocked {
        return Err(Error::blocked_write(refreshed.diagnostics));
    }
    Ok(refreshed)
}

/// Stages the outputs that apply in the working directory, for [`ensure_up_to_date`] to compare.
/// Fails if a source of one of them is invalid.
pub(crate) fn check_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    request: OutputRequest,
) -> Result<RefreshOutcome> {
    let requested = request.filter.to_refresh(CreatePolicy::All);
    let outputs =
        output::select_checked_outputs(&plan.files, options, requested, request.is_recursive);
    let refreshed = stage_all_outputs(plan, options, request, outputs)?;
    if refreshed.is_blocked {
        let error =
            Error::user("the generated config cannot be checked until the errors above are fixed");
        return Err(error.with_diagnostics(refreshed.diagnostics));
    }
    Ok(refreshed)
}

/// Fails if `plan` changes a stale file.
pub(crate) fn ensure_up_to_date(plan: &Plan) -> Result<()> {
    if output::list_stale_changes(plan).next().is_none() {
        return Ok(());
    }
    Err(Error::user("the generated config is stale").with_hint("run `omos resolve --write`"))
}

/// Fails if `refreshed` reports a modified field or a conflicted lock file.
pub(crate) fn ensure_settled(refreshed: &RefreshOutcome) -> Result<()> {
    if refreshed.diagnostics.iter().any(output::is_unsettled) {
        return Err(Error::user(
            "opencode.json and omos.lock disagree, as reported above",
        ));
    }
    Ok(())
}

/// Runs [`stage_outputs`] in the working directory and, if `request` is recursive, in each project
/// below it.
fn stage_all_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    request: OutputRequest,
    outputs: RefreshOptions,
) -> Result<RefreshOutcome> {
    let mut refreshed = stage_outputs(plan, options, request, outputs)?;
    if !request.is_recursive {
        return Ok(refreshed);
    }

    let project_outputs = RefreshOptions {
        compile_options: outputs.compile_options,
        ..ScopeFilter::Project.to_refresh(outputs.create_policy)
    };
    for project in find_nested_projects(&plan.files, &plan.files.env.cwd)? {
        let nested = run_in_directory(plan, &project, |plan| {
            stage_outputs(plan, options, request, project_outputs)
        })?;
        refreshed.diagnostics.extend(nested.diagnostics);
        refreshed.is_blocked |= nested.is_blocked;
        refreshed.has_plugin |= nested.has_plugin;
    }
    Ok(refreshed)
}

/// Stages the current project's shared output if `request` asks for it, and otherwise `outputs`.
fn stage_outputs(
    plan: &mut Plan,
    options: &ResolveOptions,
    request: OutputRequest,
    mut outputs: RefreshOptions,
) -> Result<RefreshOutcome> {
    let compile_options = CompileOptions {
        shared: request.is_shared,
        force: request.force,
        accept: request.accept,
        ..outputs.compile_options
    };
    if !request.is_shared {
        outputs.compile_options = compile_options;
        return refresh_generated_files(plan, options, outputs);
    }

    let scope = Scope::Project(find_project_root(&plan.files));
    let mut refreshed = RefreshOutcome::default();
    output::refresh_scope(plan, options, &scope, compile_options, true, &mut refreshed)?;
    Ok(refreshed)
}
