//! Checks for config files that nothing reads because of their location.

use std::path::Path;

use crate::config::{CandidateState, FileKind};
use crate::diagnostic::Diagnostic;
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::{get_file_name, has_same_text, read_source};
use crate::env::canonicalize;
use crate::host::{CONFIG_FILE_NAMES, SearchScope};

declare_checks! {
    SHADOWED_FILE = Warning "shadowed-file",
        "A config file is shadowed by another",
        "One file is read for each layer: `.jsonc` shadows `.json`, even if the `.jsonc` is \
         invalid, and a file in `OPENCODE_CONFIG_DIR` shadows the one in `~/.config/opencode`. \
         Edits to the shadowed file have no effect.";
    MISPLACED_FILE = Warning "misplaced-file",
        "A config file is in a directory that is not searched",
        "A project's team config belongs in `.opencode/`, and yours in `~/.config/opencode/` on \
         every system, Windows included. OpenCode v2 no longer reads `config.json`. Inside a Git \
         repository, v1 does not read `~/opencode.json`.";
}

pub(crate) fn check_file_locations(context: &CheckContext, findings: &mut Findings) {
    check_shadowed_files(context, findings);
    check_misplaced_project_files(context, findings);
    check_misplaced_user_files(context, findings);
    check_misplaced_host_files(context, findings);
}

/// Reports each of omos's config files that is not read because a different file takes precedence.
fn check_shadowed_files(context: &CheckContext, findings: &mut Findings) {
    let files = context.files;
    let scope = context
        .resolution
        .search_scope
        .filter_configured_projects(files);
    for kind in [FileKind::Plugin, FileKind::Settings] {
        for candidate in kind.list_candidates(files, &scope) {
            if let CandidateState::ShadowedBy(winner) = &candidate.state
                && !is_same_file(winner, &candidate.path)
            {
                let message = format!(
                    "{} is never read: {} shadows it",
                    get_file_name(&candidate.path),
                    files.env.display_path(winner)
                );
                findings.add(
                    SHADOWED_FILE
                        .report_at(&*candidate.path, message)
                        .with_related(&**winner, "this file is read instead")
                        .with_help("move what you need into the other file, and delete this one"),
                );
            }
        }
    }
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    canonicalize(left).is_ok_and(|left| canonicalize(right).is_ok_and(|right| left == right))
}

/// Reports omos's config files that are directly in a project and not in its `.opencode`.
fn check_misplaced_project_files(context: &CheckContext, findings: &mut Findings) {
    let names = [
        FileKind::Plugin.file_names(),
        FileKind::Settings.file_names(),
    ]
    .concat();
    for project in &context.resolution.search_scope.project_dirs {
        if context.files.env.home.starts_with(project)
            || context.inventory.config_directories.contains(project)
        {
            continue;
        }
        let expected_directory = project.join(".opencode");
        for name in &names {
            findings.extend(check_misplaced_file(
                context,
                &project.join(name),
                &expected_directory,
            ));
        }
    }
}

/// Reports config files in the directories that users mistake for their config directory.
fn check_misplaced_user_files(context: &CheckContext, findings: &mut Findings) {
    let env = &context.files.env;
    let user_directory = env.config_dir();
    let app_data_directory = env
        .non_empty_var("APPDATA")
        .map(|path| Path::new(path).join("opencode"));
    let nearby_directories = [
        env.home.clone(),
        env.home.join(".opencode"),
        user_directory.with_file_name(""),
        user_directory.join(".opencode"),
    ];

    for directory in nearby_directories.iter().chain(&app_data_directory) {
        let is_read = env.config_dirs().contains(directory)
            || context
                .resolution
                .search_scope
                .project_dirs
                .iter()
                .any(|project| project.join(".opencode") == *directory);
        if is_read || !context.files.exists(directory) {
            continue;
        }
        for name in FileKind::Plugin.file_names() {
            findings.extend(check_misplaced_file(
                context,
                &directory.join(name),
                &user_directory,
            ));
        }
    }
    if let Some(directory) = app_data_directory {
        for name in CONFIG_FILE_NAMES {
            findings.extend(check_misplaced_file(
                context,
                &directory.join(name),
                &user_directory,
            ));
        }
    }

    let legacy_path = user_directory.join("config.json");
    if !context.inventory.version.reads_user_config_json() && context.files.exists(&legacy_path) {
        findings.add(
            MISPLACED_FILE
                .report_at(&*legacy_path, "OpenCode v2 does not read config.json")
                .with_help("move its settings to opencode.jsonc"),
        );
    }
}

/// Reports an `opencode.json` in the home directory or in `~/.config` that OpenCode does not read
/// from the working directory.
fn check_misplaced_host_files(context: &CheckContext, findings: &mut Findings) {
    let env = &context.files.env;
    let user_directory = env.config_dir();
    // The report's own scope has no project directories under `--user`.
    let scope = SearchScope::from_dir(env, context.inventory.version, &env.cwd);
    for directory in [env.home.clone(), user_directory.with_file_name("")] {
        if scope.project_dirs.contains(&directory) || env.config_dirs().contains(&directory) {
            continue;
        }
        for name in CONFIG_FILE_NAMES {
            let diagnostic = check_misplaced_file(context, &directory.join(name), &user_directory);
            findings.extend(diagnostic.map(|diagnostic| {
                diagnostic.with_consequence(
                    "OpenCode's search from the working directory does not reach it",
                )
            }));
        }
    }
}

/// Reports the file at `path`, if there is one, as belonging in `expected_directory`.
fn check_misplaced_file(
    context: &CheckContext,
    path: &Path,
    expected_directory: &Path,
) -> Option<Diagnostic> {
    read_source(context.files, path)?;
    // A dotfiles checkout has the file that a loaded one is a symlink to, or a copy of.
    let host_paths = context
        .inventory
        .host
        .files
        .iter()
        .map(|file| file.path.as_path());
    if context
        .layer_paths()
        .chain(host_paths)
        .any(|loaded_path| has_same_text(context.files, loaded_path, path))
    {
        return None;
    }

    let name = get_file_name(path);
    let expected_path = expected_directory.join(&*name);
    Some(
        MISPLACED_FILE
            .report_at(path, format!("nothing reads {name} in this directory"))
            .with_help(format!(
                "move it to {}",
                context.files.env.display_path(&expected_path)
            )),
    )
}
