//! Decides whether a file may hold a personal output: Git must ignore it, and nothing in it may be
//! meant for a commit.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::env::canonicalize_or_keep;
use crate::fs::OverlayFs;
use crate::git::{self, GitError, IgnoreStatus, RepositoryFile};
use crate::host::document::{collect_leaf_fields, read_root_or_empty};
use crate::store::lockfile::BUILT_IN_SOURCE;
use crate::store::{Lockfile, has_exclusion};
use crate::syntax::{KeyPath, Node};

/// The reason that a file cannot hold a personal output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    Tracked,
    /// Git does not track the file yet, but would stage it.
    Committable,
}

/// Returns the reason that a changed personal output cannot be written to `output`. `lockfile` is
/// the one that records it there, if any. Fails if Git does.
pub(super) fn find_obstacle(
    files: &OverlayFs,
    output: &Path,
    lockfile: Option<&Lockfile>,
) -> Result<Option<Obstacle>, Box<Diagnostic>> {
    if is_tracked(files, output)? {
        return Ok(Some(Obstacle::Tracked));
    }
    let mut is_committable = has_committable_content(files, output, lockfile)?;
    if let Some(file) = locate_target(files, output) {
        let status = file.query_ignore_status();
        is_committable |=
            status.map_err(|error| report_git_error(output, &error))? == IgnoreStatus::Reincluded;
    }
    Ok(is_committable.then_some(Obstacle::Committable))
}

/// Whether Git tracks `output`, the target of `output` if it is a symlink, or its lock file.
pub(super) fn is_tracked(files: &OverlayFs, output: &Path) -> Result<bool, Box<Diagnostic>> {
    let mut paths = vec![output.to_owned()];
    if output.is_symlink() {
        paths.push(canonicalize_or_keep(output));
    }
    paths.extend(Some(Lockfile::get_path(output)).filter(|path| path.exists()));
    for path in paths {
        if let Some(file) = RepositoryFile::locate(&files.env, &path)
            && file
                .is_tracked()
                .map_err(|error| report_git_error(&path, &error))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a pull or a checkout has overwritten the personal `output` with a tracked file, which has
/// none of the fields that `lockfile` records.
pub(super) fn is_replaced_by_commit(files: &OverlayFs, output: &Path, lockfile: &Lockfile) -> bool {
    let Some(entries) = lockfile.team.as_ref().filter(|_| !lockfile.shared) else {
        return false;
    };
    let owned_pointers = entries.find_owned_pointers(&read_root_or_empty(files, output));
    owned_pointers.iter().all(|pointer| *pointer == "/$schema")
        && git::is_tracked(output)
        && !git::is_tracked(&Lockfile::get_path(output))
}

/// Whether `output` is in a repository and has a pack, or has the user's own content and is not
/// ignored. `lockfile` is the one that records a personal output there, if any.
pub(super) fn has_committable_content(
    files: &OverlayFs,
    output: &Path,
    lockfile: Option<&Lockfile>,
) -> Result<bool, Box<Diagnostic>> {
    // The records of the built-in packs can be rebuilt from their files, so they need no commit.
    let packs = Lockfile::read(files, output)?.packs;
    let has_packs = packs.values().any(|pack| pack.source != BUILT_IN_SOURCE);
    let has_user_content = match lockfile {
        Some(lockfile) => !list_user_fields(files, output, lockfile).is_empty(),
        None => files.exists(output),
    };
    if !has_packs && !has_user_content {
        return Ok(false);
    }
    let Some(file) = locate_target(files, output) else {
        return Ok(false);
    };
    Ok(has_packs || !is_ignored(files, &file).map_err(|error| report_git_error(output, &error))?)
}

/// Whether omos has excluded `file`, or another rule ignores it.
pub(super) fn is_ignored(files: &OverlayFs, file: &RepositoryFile) -> Result<bool, GitError> {
    Ok(has_exclusion(files, file) || file.query_ignore_status()? == IgnoreStatus::Ignored)
}

/// Finds the repository of the file that a write to `path` changes.
pub(super) fn locate_target(files: &OverlayFs, path: &Path) -> Option<RepositoryFile> {
    RepositoryFile::locate(&files.env, &canonicalize_or_keep(path))
}

/// Returns a warning if Git tracks the personal `output`, or could overwrite a user-defined field
/// in it.
pub(super) fn check_personal_output(
    files: &OverlayFs,
    output: &Path,
    lockfile: &Lockfile,
) -> Option<Diagnostic> {
    if matches!(is_tracked(files, output), Ok(true)) {
        return Some(report_tracked_output(output).with_severity(Severity::Warning));
    }
    check_excluded_edits(files, output, lockfile)
}

/// Reports a user-defined field in the personal `output` if omos has excluded that file. Git
/// replaces an ignored file without asking when a commit adds one at its path.
fn check_excluded_edits(
    files: &OverlayFs,
    output: &Path,
    lockfile: &Lockfile,
) -> Option<Diagnostic> {
    let entries = lockfile.team.as_ref()?;
    let root = read_root_or_empty(files, output);
    let (path, value) = list_user_fields(files, output, lockfile)
        .into_iter()
        .find(|(path, _)| !entries.is_accepted(&root, &path.to_pointer()))?;
    if !has_exclusion(files, &locate_target(files, output)?) {
        return None;
    }
    let diagnostic = codes::EXCLUDED_EDIT
        .report_at(
            value.key_origin(),
            format!("the hand-written `{path}` is in a file that omos excluded from Git"),
        )
        .with_consequence("a pull or checkout that adds opencode.json overwrites it without asking")
        .with_help("move it to opencode.jsonc in the same directory");
    Some(diagnostic)
}

/// Returns the fields of `output` that `lockfile` does not attribute to the team.
fn list_user_fields(files: &OverlayFs, output: &Path, lockfile: &Lockfile) -> Vec<(KeyPath, Node)> {
    let mut root = read_root_or_empty(files, output);
    if let Some(entries) = &lockfile.team {
        root = entries.strip_recorded_fields(&root);
    }
    root.remove("$schema");
    collect_leaf_fields(&root)
}

pub(super) fn report_git_error(path: &Path, error: &GitError) -> Box<Diagnostic> {
    let diagnostic = codes::TRACKED_OUTPUT
        .report_at(path, error.to_string())
        .with_consequence("omos cannot tell whether this file would be committed")
        .with_help("make `git status` work in that directory, or start OpenCode with `omos run`");
    Box::new(diagnostic.mark_blocking())
}

pub(super) fn report_tracked_output(path: &Path) -> Diagnostic {
    codes::TRACKED_OUTPUT
        .report_at(path, "Git now tracks this personal output")
        .with_help(
            "untrack it and its omos.lock with `git rm --cached`, or run `omos resolve --write \
             --shared` in that project to keep it committed; if it is someone else's file, delete \
             omos.lock",
        )
}

/// Reports that neither `path` nor the project's other output path can hold a personal output.
pub(super) fn report_no_usable_path(path: &Path, obstacles: [Obstacle; 2]) -> Box<Diagnostic> {
    let verb = if obstacles == [Obstacle::Tracked; 2] {
        "tracks"
    } else {
        "would commit"
    };
    let message = format!(
        "Git {verb} both opencode.json and .opencode/opencode.json, or their omos.lock, so your own \
         settings go in neither"
    );
    let help = "write an output to commit with `omos resolve --write --shared`, or start OpenCode \
                with `omos run`";
    let diagnostic = codes::TRACKED_OUTPUT
        .report_at(path, message)
        .with_help(help);
    Box::new(diagnostic.mark_blocking())
}
