//! Installs and removes the Git hooks that run a review. A hook's first lines record all that its
//! removal needs, so every worktree can remove it.

use std::path::{Path, PathBuf};

use itertools::iproduct;

use crate::env::canonicalize_or_keep;
use crate::error::{Context, Error, Result};
use crate::fs::read_uncached;
use crate::git;
use crate::store::{FileState, Plan};
use crate::text::hash_bytes;

/// The value of `--only` that selects the hooks.
pub(crate) const SELECTOR: &str = "git-hooks";
const PRE_PUSH: &str = "pre-push";
const HOOK_NAMES: [&str; 2] = ["pre-commit", PRE_PUSH];
const TEMPLATE: &str = include_str!("../assets/git-hook.sh");
/// Precedes the number of directories that the install created, and the hash of the later lines.
const HEADER_PREFIX: &str = "#!/bin/sh\n# omos review hook, format 1: ";
/// The extension of the hook that one of omos's replaces.
const BACKUP_EXTENSION: &str = "before-omos";
const HOOK_MODE: u32 = 0o755;
const SHELLS: &[&str] = &["sh", "dash", "bash"];

/// What the header of one of omos's hooks records.
struct HookHeader {
    created_directory_count: usize,
    is_edited: bool,
}

/// Stages both hooks for the repository of the working directory. Fails if other repositories share
/// its hooks, unless `is_forced`.
pub(crate) fn install_hooks(plan: &mut Plan, is_forced: bool) -> Result<()> {
    let cwd = plan.files.env.cwd.clone();
    let directory = find_hooks_directory(&cwd)?;
    if !is_forced && is_shared_hooks_path(&cwd) {
        let path = plan.files.env.display_path(&directory);
        return Err(Error::user(format!(
            "your global `core.hooksPath`, {path}, applies to every repository"
        ))
        .with_hint(
            "add --force to have all of them reviewed, or set `core.hooksPath` in this repository",
        ));
    }
    // A hook outside the Git directory may be committed, so it names no path of this machine.
    let binary = if directory.starts_with(canonicalize_or_keep(&git::find_common_directory(&cwd)?))
    {
        std::env::current_exe()?.display().to_string()
    } else {
        "omos".to_owned()
    };

    for name in HOOK_NAMES {
        let path = directory.join(name);
        let created_directory_count = match read_header(&path) {
            Some(header) if header.is_edited => {
                note_edited_hook(plan, &path);
                continue;
            }
            Some(header) => header.created_directory_count,
            None => {
                move_existing_hook(plan, &path)?;
                directory
                    .ancestors()
                    .take_while(|ancestor| !ancestor.exists())
                    .count()
            }
        };
        let previous_source = plan
            .files
            .read(&path.with_extension(BACKUP_EXTENSION))
            .ok()
            .flatten();
        let body = render_body(
            name,
            previous_source.as_ref().map(|source| source.text.as_str()),
            &binary,
        )?;
        let text = format!(
            "{HEADER_PREFIX}{created_directory_count} {}\n{body}",
            hash_bytes(body.as_bytes())
        );
        plan.set_state(
            &path,
            FileState::File {
                content: text.into(),
                mode: Some(HOOK_MODE),
            },
        )?;
    }
    Ok(())
}

/// Stages the removal of the unedited hooks, and puts back those that they replaced.
pub(crate) fn uninstall_hooks(plan: &mut Plan) -> Result<()> {
    for directory in list_hooks_directories(&plan.files.env.cwd)? {
        remove_hooks(plan, &directory)?;
    }
    Ok(())
}

fn remove_hooks(plan: &mut Plan, directory: &Path) -> Result<()> {
    let mut created_directory_count = 0;
    for name in HOOK_NAMES {
        let path = directory.join(name);
        let Some(header) = read_header(&path) else {
            continue;
        };
        if header.is_edited {
            note_edited_hook(plan, &path);
            continue;
        }
        let backup_path = path.with_extension(BACKUP_EXTENSION);
        plan.set_state(&path, plan.read_state(&backup_path)?)?;
        plan.set_state(&backup_path, FileState::Absent)?;
        created_directory_count = created_directory_count.max(header.created_directory_count);
    }
    for created_directory in directory.ancestors().take(created_directory_count) {
        plan.remove_dir_if_empty(created_directory);
    }
    Ok(())
}

/// Whether `directory` is in a repository that has one of omos's hooks.
pub(crate) fn has_hooks(directory: &Path) -> bool {
    git::find_root(directory).is_some()
        && list_hooks_directories(directory).is_ok_and(|directories| {
            iproduct!(directories, HOOK_NAMES)
                .any(|(hooks, name)| read_header(&hooks.join(name)).is_some())
        })
}

/// Returns the directory whose hooks Git runs, and the default one, which keeps the hooks that were
/// installed before `core.hooksPath` was set.
fn list_hooks_directories(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut directories = vec![
        find_hooks_directory(directory)?,
        canonicalize_or_keep(&git::find_common_directory(directory)?.join("hooks")),
    ];
    directories.dedup();
    Ok(directories)
}

fn find_hooks_directory(directory: &Path) -> Result<PathBuf> {
    let path = git::query_repository(
        directory,
        &["rev-parse", "--path-format=absolute", "--git-path", "hooks"],
    )
    .context("cannot find the directory of Git's hooks")?;
    Ok(canonicalize_or_keep(Path::new(&path)))
}

/// Whether `core.hooksPath` is an absolute path from the user's or the system's config.
fn is_shared_hooks_path(directory: &Path) -> bool {
    let setting = git::query_repository(
        directory,
        &["config", "--show-scope", "--type=path", "core.hooksPath"],
    )
    .unwrap_or_default();
    matches!(setting.split_once('\t'), Some(("global" | "system", path)) if Path::new(path).is_absolute())
}

/// Returns `None` if the file at `path` is missing or is not one of omos's hooks.
fn read_header(path: &Path) -> Option<HookHeader> {
    let text = read_uncached(path).ok()??.text.replace("\r\n", "\n");
    let (fields, body) = text.strip_prefix(HEADER_PREFIX)?.split_once('\n')?;
    let (count, hash) = fields.split_once(' ')?;
    Some(HookHeader {
        created_directory_count: count.parse().ok()?,
        is_edited: hash != hash_bytes(body.as_bytes()),
    })
}

fn note_edited_hook(plan: &mut Plan, path: &Path) {
    let path = plan.files.env.display_path(path);
    plan.notes.push(format!(
        "{path} is kept as it is, because you have edited it"
    ));
}

/// Stages the move of the hook at `path`, if any, to its backup. Fails if that has other content.
fn move_existing_hook(plan: &mut Plan, path: &Path) -> Result<()> {
    let state = plan.read_state(path)?;
    if state == FileState::Absent {
        return Ok(());
    }
    let backup_path = path.with_extension(BACKUP_EXTENSION);
    if ![&FileState::Absent, &state].contains(&&plan.read_state(&backup_path)?) {
        let [path, backup_path] =
            [path, &backup_path].map(|path| plan.files.env.display_path(path));
        return Err(
            Error::user(format!("cannot move {path} to {backup_path}, which exists"))
                .with_hint("delete the one that you no longer need"),
        );
    }
    plan.set_state(&backup_path, state)
}

/// Returns the lines after the header of the hook `name`. `previous_script` is the hook that it
/// replaces, and `binary` runs omos if that is not on `PATH`.
fn render_body(name: &str, previous_script: Option<&str>, binary: &str) -> Result<String> {
    // Git lists the pushed refs on stdin, which both hooks need.
    let (read_input, pipe_input, review_flag) = if name == PRE_PUSH {
        (
            "refs=$(cat)\n",
            "{ [ -z \"$refs\" ] || printf '%s\\n' \"$refs\"; } | ",
            "--pre-push",
        )
    } else {
        ("", "", "--staged")
    };
    Ok(TEMPLATE
        .replace("{{read_input}}", read_input)
        .replace("{{pipe_input}}", pipe_input)
        .replace("{{review_flag}}", review_flag)
        .replace(
            "{{previous_hook}}",
            &format_previous_command(previous_script)?,
        )
        .replace("{{binary}}", &shlex::try_quote(binary)?))
}

/// Returns the command that runs the replaced hook, whose text is `script`. A shell script keeps its
/// `$0`, from which hook managers derive what to run.
fn format_previous_command(script: Option<&str>) -> Result<String> {
    let first_line = script.and_then(|script| script.lines().next()?.strip_prefix("#!"));
    let interpreter: Vec<_> = first_line
        .unwrap_or_default()
        .split_whitespace()
        .filter(|word| !matches!(*word, "-" | "--"))
        .collect();
    let is_shell = interpreter
        .iter()
        .any(|word| SHELLS.iter().any(|shell| Path::new(word).ends_with(shell)));
    // A script that inspects `BASH_SOURCE` may do nothing when it is sourced.
    if is_shell && script.is_some_and(|script| !script.contains("BASH_SOURCE")) {
        Ok(format!(
            r#"{} -c '. "$0.{BACKUP_EXTENSION}"' "$0""#,
            shlex::try_join(interpreter)?
        ))
    } else {
        Ok(format!(r#""$0.{BACKUP_EXTENSION}""#))
    }
}
