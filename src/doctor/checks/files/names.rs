//! Checks for config files and directories that nothing reads because of their name.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Severity, find_closest_name, find_unique_suggestion};
use crate::doctor::context::{CheckContext, UPSTREAM_PLUGINS};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::{get_file_name, read_source};
use crate::fs::{DirectoryEntry as DirEntry, OverlayFs, ReadError};
use crate::git;
use crate::host::{PLUGIN_NAME, is_slim_plugin_specifier};

declare_checks! {
    MISNAMED_FILE = Warning "misnamed-file",
        "The name of a config file or directory is misspelled",
        "Only the exact names are read, and only as JSON or JSONC. Backups such as `.bak` files \
         are not reported, nor is a directory that a config file refers to. `oh-my-opencode.json` \
         and `oh-my-openagent.json` are reported unless that plugin is registered.";
}

const CONFIG_STEMS: &[&str] = &[PLUGIN_NAME, "opencode", "omos"];
/// The extensions that mark a file as an attempt at a config file.
const CONFIG_EXTENSIONS: &[&str] = &[
    "json",
    "jsonc",
    "json5",
    "jsn",
    "josn",
    "yaml",
    "yml",
    "toml",
    "json.txt",
    "jsonc.txt",
];
const CONFIG_SUBDIRECTORIES: &[&str] = &[
    "agent",
    "agents",
    "command",
    "commands",
    "skill",
    "skills",
    "plugin",
    "plugins",
    "profiles",
    PLUGIN_NAME,
];
/// A shorter stem, such as `omos`, resembles too many other words to be matched with a typo.
const MIN_CORRECTED_STEM_LENGTH: usize = 5;
/// No shorter name is a misspelling of `.opencode` or `opencode.json`.
const MIN_PROJECT_ENTRY_LENGTH: usize = 7;

/// Checks the names in each config directory and in the project's root.
pub(crate) fn check_file_names(context: &CheckContext, findings: &mut Findings) {
    let files = context.files;
    let config_directories = &context.inventory.config_directories;
    for directory in config_directories {
        findings.extend(check_symlink(files, directory));
        for entry in files.list_directory(directory).iter() {
            if is_upstream_config(entry.name()) {
                findings.extend(check_upstream_config(context, &entry.path));
            } else {
                findings.extend(check_config_directory_entry(files, entry));
            }
        }
    }

    let project = git::find_root(&files.env.cwd)
        .unwrap_or(&files.env.cwd)
        .to_owned();
    if context
        .resolution
        .search_scope
        .project_dirs
        .contains(&project)
        && !config_directories.contains(&project)
    {
        for entry in files.list_directory(&project).iter() {
            if is_upstream_config(entry.name()) {
                findings.extend(check_upstream_config(context, &entry.path));
            } else {
                findings.extend(check_project_root_entry(files, entry));
            }
        }
    }
}

/// Whether `file_name` is that of a config file of one of [`UPSTREAM_PLUGINS`].
fn is_upstream_config(file_name: &str) -> bool {
    file_name.rsplit_once('.').is_some_and(|(stem, extension)| {
        UPSTREAM_PLUGINS.contains(&stem) && ["json", "jsonc"].contains(&extension)
    })
}

/// Reports the other plugin's config at `path`, unless that plugin is registered. It is only a note
/// in the user's directory beside a team config, where it is usually left over from a switch.
fn check_upstream_config(context: &CheckContext, path: &Path) -> Option<Diagnostic> {
    let mut plugins = context.inventory.host.plugin_entries();
    let is_registered = plugins.any(|(specifier, _)| {
        !is_slim_plugin_specifier(specifier)
            && UPSTREAM_PLUGINS.iter().any(|name| specifier.contains(name))
    });
    if is_registered || !context.has_parsed_all_files() {
        return None;
    }

    let message = format!(
        "nothing reads {}: its plugin is not registered",
        get_file_name(path)
    );
    let diagnostic = MISNAMED_FILE.report_at(path, message).with_help(format!(
        "move the settings that you need to {PLUGIN_NAME}.jsonc, and delete this file"
    ));
    let is_left_over = context
        .resolution
        .config
        .layers
        .iter()
        .any(|layer| layer.project.is_none() && layer.path.parent() == path.parent());
    Some(if is_left_over {
        diagnostic.with_severity(Severity::Note)
    } else {
        diagnostic
    })
}

/// Reports `path` if it is a dangling symlink or a symlink loop.
fn check_symlink(files: &OverlayFs, path: &Path) -> Option<Diagnostic> {
    let Err(cause @ (ReadError::DanglingSymlink(_) | ReadError::SymlinkLoop)) = files.read(path)
    else {
        return None;
    };
    Some(
        Diagnostic::from_read_error(path, &cause)
            .with_severity(Severity::Warning)
            .with_consequence("nothing is loaded from it"),
    )
}

/// Reports an `entry` of a config directory that is misnamed, or is a broken symlink.
fn check_config_directory_entry(files: &OverlayFs, entry: &DirEntry) -> Option<Diagnostic> {
    let name = entry.name();
    if CONFIG_SUBDIRECTORIES.contains(&name) || name == "AGENTS.md" {
        return if entry.is_symlink && !entry.is_dir {
            check_symlink(files, &entry.path)
        } else {
            None
        };
    }
    if !entry.is_dir {
        return Some(report_misnamed_file(
            entry,
            &suggest_file_name(name, CONFIG_STEMS)?,
        ));
    }

    let is_deliberate = name.starts_with(['.', '_']) || ends_with_digit(name) || name == "profile";
    if is_deliberate {
        return None;
    }
    let suggestion = find_closest_name(name, CONFIG_SUBDIRECTORIES.iter().copied())?;
    (!is_referenced(files, entry)).then(|| report_misnamed_file(entry, suggestion))
}

/// Whether a JSON file beside `directory`, such as `cli.json`, has a path that leads through it.
fn is_referenced(files: &OverlayFs, directory: &DirEntry) -> bool {
    let Some(parent) = directory.path.parent() else {
        return false;
    };
    let name = directory.name();
    let references = [
        format!("{name}/"),
        format!("/{name}\""),
        format!("{name}\\\\"),
    ];
    files
        .list_directory(parent)
        .iter()
        .filter(|entry| entry.name().ends_with(".json") || entry.name().ends_with(".jsonc"))
        .filter_map(|entry| read_source(files, &entry.path))
        .any(|source| {
            references
                .iter()
                .any(|reference| source.text.contains(reference))
        })
}

/// Reports an `entry` of a project's root that misspells `opencode.json` or `.opencode`.
fn check_project_root_entry(files: &OverlayFs, entry: &DirEntry) -> Option<Diagnostic> {
    let name = entry.name();
    if !name.contains(['o', 'O']) || name.len() < MIN_PROJECT_ENTRY_LENGTH {
        return None;
    }
    if !entry.is_dir {
        return Some(report_misnamed_file(
            entry,
            &suggest_file_name(name, &["opencode"])?,
        ));
    }
    if !name.starts_with('.') || find_unique_suggestion(name, [".opencode"]).is_none() {
        return None;
    }

    let has_config = files.list_directory(&entry.path).iter().any(|child| {
        CONFIG_SUBDIRECTORIES.contains(&child.name()) || child.name().starts_with(PLUGIN_NAME)
    });
    has_config.then(|| report_misnamed_file(entry, ".opencode"))
}

/// Returns the name of the config file, with one of `known_stems`, that `name` is a typo of.
fn suggest_file_name(name: &str, known_stems: &[&str]) -> Option<String> {
    let (stem, extension) = name.trim_start_matches('.').split_once('.')?;
    if !CONFIG_EXTENSIONS.contains(&&*extension.to_lowercase()) || ends_with_digit(stem) {
        return None;
    }

    let expected_stem = if known_stems.contains(&stem) {
        stem
    } else {
        find_unique_suggestion(stem, known_stems.iter().copied())
            .filter(|known_stem| known_stem.len() >= MIN_CORRECTED_STEM_LENGTH)?
    };
    let expected_extension = if extension == "json" { "json" } else { "jsonc" };
    let suggestion = format!("{expected_stem}.{expected_extension}");
    (suggestion != name).then_some(suggestion)
}

/// Whether `name` is numbered, as backups are.
fn ends_with_digit(name: &str) -> bool {
    name.ends_with(|character: char| character.is_ascii_digit())
}

fn report_misnamed_file(entry: &DirEntry, suggestion: &str) -> Diagnostic {
    MISNAMED_FILE
        .report_at(&*entry.path, format!("nothing reads {}", entry.name()))
        .with_help(format!("rename it {suggestion}"))
}
