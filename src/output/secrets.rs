//! Keeps a value from an ignored file, or a secret from outside the repository, out of the files
//! that Git would stage.

use std::path::Path;
use std::sync::Arc;

use super::placement::{locate_target, report_git_error};
use super::render::Output;
use super::staging::exclude_file;
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::git::{GitError, RepositoryFile};
use crate::host::document::read_root_or_empty;
use crate::resolve::Resolution;
use crate::store::Plan;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Source, Span, print};

/// Fails if writing `output` would expose a secret in a source of `resolution` to `git add -A`.
/// Returns a warning if the file on disk already exposes it, as after a later `git init`.
pub(super) fn check_exposed_secrets(
    files: &OverlayFs,
    resolution: &Resolution,
    output: &Output,
) -> Result<Option<Diagnostic>, Box<Diagnostic>> {
    let mut sources = collect_sources(files, resolution);
    sources.retain(|source| source.path != output.path && source.has_certain_secret());
    if sources.is_empty() {
        return Ok(None);
    }
    let Some(target) = locate_target(files, &output.path) else {
        return Ok(None);
    };

    let new_text = print::format_one_line(&output.root, PlaceholderSyntax::Host);
    let old_source = files.read(&output.path).ok().flatten();
    let old_text = old_source.as_ref().map_or("", |source| &source.text);
    let display_path = files.env.display_path(&output.path);
    let report_secret = |secret: &Span, verb: &str| {
        let message =
            format!("this secret {verb} copied into {display_path}, which Git would commit");
        codes::TRACKED_OUTPUT.report_at(secret, message).with_help(
            "move it to a variable and write `{env:NAME}` here, or make Git ignore that file",
        )
    };

    let mut warning = None;
    for source in &sources {
        let Some(copied_secret) = source.find_added_secret("", &new_text) else {
            continue;
        };
        match (
            is_less_visible(files, source, &target),
            source.find_added_secret(old_text, &new_text),
        ) {
            (Ok(true), Some(secret)) => {
                return Err(Box::new(report_secret(&secret, "would be").mark_blocking()));
            }
            (Err(error), Some(_)) => return Err(report_git_error(&output.path, &error)),
            (Ok(true), None) => {
                let diagnostic = report_secret(&copied_secret, "has been");
                warning = Some(diagnostic.with_severity(Severity::Warning));
            }
            (Ok(false), _) | (Err(_), None) => {}
        }
    }
    Ok(warning)
}

/// Fails if the shared `output` changes, and one of the team's files in `resolution` would not be
/// committed with it.
pub(super) fn ensure_sources_committable(
    files: &OverlayFs,
    resolution: &Resolution,
    output: &Output,
) -> Result<(), Box<Diagnostic>> {
    if output.root == read_root_or_empty(files, &output.path) {
        return Ok(());
    }
    let Some(target) = locate_target(files, &output.path) else {
        return Ok(());
    };
    for path in list_team_paths(resolution) {
        let Some(file) = RepositoryFile::locate(&files.env, path) else {
            continue;
        };
        let is_private = file
            .is_stageable()
            .and_then(|is_stageable| Ok(!is_stageable && target.is_stageable()?))
            .map_err(|error| report_git_error(path, &error))?;
        if is_private {
            let message = "Git ignores this file, but the shared output would be built from it";
            let help = "commit it with `git add --force`, or set the value with `omos config set \
                        --local` instead";
            let diagnostic = codes::TRACKED_OUTPUT.report_at(path, message);
            return Err(Box::new(diagnostic.with_help(help).mark_blocking()));
        }
    }
    Ok(())
}

/// Whether Git would stage `target`, but not `source` in the same repository.
fn is_less_visible(
    files: &OverlayFs,
    source: &Source,
    target: &RepositoryFile,
) -> Result<bool, GitError> {
    let is_equally_visible = match locate_target(files, &source.path) {
        Some(file) => file.work_tree == target.work_tree && file.is_stageable()?,
        None => false,
    };
    Ok(!is_equally_visible && target.is_stageable()?)
}

/// Makes Git ignore each backup of `sources` that holds a secret. One that was written before
/// `git init` has no exclusion yet.
pub(super) fn exclude_secret_backups(plan: &mut Plan, sources: &[Arc<Source>]) -> Result<()> {
    for source in sources {
        let path = source.path.with_added_extension("bak");
        if let Ok(Some(backup)) = plan.files.read(&path)
            && backup.has_certain_secret()
        {
            exclude_file(plan, &path)?;
        }
    }
    Ok(())
}

/// Yields the paths of the layers and prompt files of `resolution`.
fn list_team_paths(resolution: &Resolution) -> impl Iterator<Item = &Path> {
    let layer_paths = resolution.config.layers.iter().map(|layer| &*layer.path);
    layer_paths.chain(resolution.prompt_files.values().map(|file| &*file.path))
}

/// Returns the files from which values can be copied into the output of `resolution`.
pub(super) fn collect_sources(files: &OverlayFs, resolution: &Resolution) -> Vec<Arc<Source>> {
    let host_paths = resolution.host.files.iter().map(|file| &*file.path);
    list_team_paths(resolution)
        .chain(host_paths)
        .filter_map(|path| files.read(path).ok()?)
        .collect()
}
