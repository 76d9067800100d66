//! Validates a pack with doctor's checks, and a selection against the pack's contents.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::frontmatter::translate_markdown_agent;
use super::layout::Layout;
use super::relocation::relocate_diagnostic;
use crate::diagnostic::{self, Diagnostic, Severity, format_suggestion};
use crate::doctor;
use crate::error::{Error, Result};
use crate::host::Version;
use crate::host::definitions::find_definition_dirs;
use crate::pack::component::{Component, ComponentId, ComponentKind};
use crate::pack::report::InstallReport;
use crate::pack::selection::{Selection, matches_selector};
use crate::pack::source::PackReader;
use crate::syntax::KeyPath;
use crate::syntax::jsonc::PlaceholderSyntax;

/// The checks whose errors stop v1 from starting, or leave an agent without its rules.
const FATAL_CHECKS: &[&str] = &[
    "host-rejects",
    "invalid-frontmatter",
    "syntax-error",
    "unreadable-file",
    "invalid-value",
];
/// The checks for problems that the installer handles and reports itself.
const IGNORED_CHECKS: &[&str] = &[
    "missing-file",
    "missing-plugin",
    "unfilled-placeholder",
    "defined-twice",
    "plugin-clash",
];
/// The kinds that a config file can contain, other than [`ComponentKind::Config`].
const CONFIG_SECTION_KINDS: [ComponentKind; 4] = [
    ComponentKind::Agent,
    ComponentKind::Command,
    ComponentKind::Mcp,
    ComponentKind::Plugin,
];

/// A directory that exists only in memory, in which discovered components are checked.
const STAGING_DIRECTORY: &str = ".omos-staging";

/// Checks the discovered ones of `components`, and returns the warnings. One with an error that is
/// fatal on either OpenCode version is moved to `report`.
pub(super) fn validate_discovered(
    reader: &mut PackReader,
    version: Version,
    components: &mut Vec<Component>,
    report: &mut InstallReport,
) -> Vec<Diagnostic> {
    let staging_directory = reader.directory().join(STAGING_DIRECTORY);
    let mut source_paths = HashMap::new();
    for component in components
        .iter()
        .filter(|component| component.is_discovered)
    {
        for file in &component.files {
            let staged_path = staging_directory.join(&file.relative_path);
            reader.override_content(&staged_path, file);
            source_paths.insert(staged_path, file.source_path.clone());
        }
    }
    if source_paths.is_empty() {
        return Vec::new();
    }

    let mut diagnostics = check_on_both_versions(reader, version, &staging_directory);
    diagnostics.retain(is_reportable);
    diagnostic::remove_duplicates(&mut diagnostics);
    let mut fatal_messages = HashMap::new();
    for diagnostic in &mut diagnostics {
        relocate_diagnostic(diagnostic, &|path| source_paths.get(path).cloned());
        if is_fatal(diagnostic) {
            let repeats = diagnostic.repeats.iter().map(|(location, _)| location);
            for path in repeats
                .chain([&diagnostic.location])
                .filter_map(|location| location.path())
            {
                fatal_messages.insert(path.to_owned(), diagnostic.message.clone());
            }
        }
    }

    components.retain(|component| {
        let Some(path) = component
            .find_definition_file()
            .map(|file| &file.source_path)
        else {
            return true;
        };
        let message = fatal_messages.get(path);
        if let Some(message) = message {
            report.add_skipped(
                reader.display_path(path),
                format!("it is invalid: {message}"),
            );
        }
        message.is_none()
    });
    diagnostics.retain(|diagnostic| {
        diagnostic
            .location
            .path()
            .is_some_and(|path| !fatal_messages.contains_key(path))
    });
    diagnostics.into_iter().map(downgrade_to_warning).collect()
}

/// Checks the `components` in the root and the config entries in `selection`, and returns the warnings. Fails if
/// one has an error that is fatal on either OpenCode version.
pub(super) fn validate_pack(
    reader: &PackReader,
    layout: &Layout,
    version: Version,
    components: &[Component],
    selection: &Selection,
) -> Result<Vec<Diagnostic>> {
    let directories: BTreeSet<&Path> = layout
        .config_files
        .iter()
        .chain(&layout.extra_skill_directories)
        .filter_map(|path| path.parent())
        .chain([layout.root.as_path()])
        .collect();
    for directory in directories
        .iter()
        .filter(|directory| **directory != layout.root)
    {
        ensure_definitions_contained(reader, directory)?;
    }

    let component_paths: HashSet<&Path> = components
        .iter()
        .filter(|component| !component.is_discovered)
        .flat_map(|component| &component.files)
        .map(|file| file.source_path.as_path())
        .collect();
    let mut diagnostics: Vec<_> = directories
        .iter()
        .flat_map(|directory| check_on_both_versions(reader, version, directory))
        .filter(is_reportable)
        .collect();
    diagnostics.retain(|diagnostic| match diagnostic.location.path() {
        Some(path) if component_paths.contains(path) => true,
        Some(path) if layout.config_files.iter().any(|config| config == path) => {
            is_in_selected_entry(reader, diagnostic, selection)
        }
        _ => false,
    });
    diagnostic::remove_duplicates(&mut diagnostics);

    if diagnostics.iter().any(is_fatal) {
        return Err(Error::user("the pack is invalid, so nothing was installed")
            .with_hint("fix the errors above, or select the valid components with --only")
            .with_diagnostics(diagnostics.into_iter().filter(is_fatal)));
    }
    Ok(diagnostics.into_iter().map(downgrade_to_warning).collect())
}

/// Fails if a symlink among the agents, commands or skills in `directory` points outside the pack.
/// Doctor would follow it.
fn ensure_definitions_contained(reader: &PackReader, directory: &Path) -> Result<()> {
    for kind in [
        ComponentKind::Agent,
        ComponentKind::Command,
        ComponentKind::Skill,
    ] {
        for subdirectory in find_definition_dirs(reader.files(), directory, kind.as_str()) {
            reader.list_files(&subdirectory)?;
        }
    }
    Ok(())
}

/// Returns all diagnostics of `directory` for `version`, and those that matter to the other
/// version, which reads the same files.
fn check_on_both_versions(
    reader: &PackReader,
    version: Version,
    directory: &Path,
) -> Vec<Diagnostic> {
    let mut diagnostics = check_directory(reader, version, directory);
    let mut other_diagnostics = check_directory(reader, version.other(), directory);

    let fatal_positions: HashSet<_> = diagnostics
        .iter()
        .filter(|diagnostic| is_fatal(diagnostic))
        .map(get_path_and_offset)
        .collect();
    other_diagnostics.retain(|diagnostic| {
        (is_fatal(diagnostic) || is_at_permissions_key(diagnostic))
            && !fatal_positions.contains(&get_path_and_offset(diagnostic))
    });
    diagnostics.append(&mut other_diagnostics);
    diagnostics
}

fn check_directory(reader: &PackReader, version: Version, directory: &Path) -> Vec<Diagnostic> {
    let mut diagnostics = doctor::check_directory(reader.files(), version, directory);
    // `permissions` is translated on installation, so only a version that reads it can validate it.
    if !version.reads_v2_syntax() {
        diagnostics.retain(|diagnostic| !is_at_permissions_key(diagnostic));
    }
    diagnostics
}

fn downgrade_to_warning(mut diagnostic: Diagnostic) -> Diagnostic {
    if is_fixed_by_translation(&diagnostic) {
        diagnostic = diagnostic.with_consequence("omos installs it as `permission`");
    }
    diagnostic.with_severity(Severity::Warning)
}

fn get_path_and_offset(diagnostic: &Diagnostic) -> (Option<&Path>, Option<usize>) {
    let offset = diagnostic.location.span().map(|span| span.start);
    (diagnostic.location.path(), offset)
}

fn is_reportable(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity != Severity::Note && !IGNORED_CHECKS.contains(&diagnostic.check.name)
}

fn is_fatal(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_error()
        && FATAL_CHECKS.contains(&diagnostic.check.name)
        && !is_fixed_by_translation(diagnostic)
}

fn is_at_permissions_key(diagnostic: &Diagnostic) -> bool {
    diagnostic
        .location
        .span()
        .is_some_and(|span| span.text().trim_matches(['"', '\'']) == "permissions")
}

/// Whether `diagnostic` is about a `permissions` key that is installed as `permission`.
fn is_fixed_by_translation(diagnostic: &Diagnostic) -> bool {
    is_at_permissions_key(diagnostic)
        && diagnostic
            .location
            .span()
            .is_some_and(|span| translate_markdown_agent(&span.source.text).is_some())
}

/// Whether `diagnostic`, which is in a config file, is about an entry in `selection`. One about the
/// whole file is, if any whole kind of entry is selected.
fn is_in_selected_entry(
    reader: &PackReader,
    diagnostic: &Diagnostic,
    selection: &Selection,
) -> bool {
    let key_path = find_key_path(reader, diagnostic).unwrap_or_default();
    let Some(section) = key_path.first() else {
        let mut kinds = CONFIG_SECTION_KINDS
            .into_iter()
            .chain([ComponentKind::Config]);
        return kinds.any(|kind| selection.contains_kind(kind));
    };
    match CONFIG_SECTION_KINDS
        .into_iter()
        .find(|kind| kind.matches_name(section))
    {
        Some(kind) => selection.contains(kind, key_path.get(1).unwrap_or(section)),
        None => selection.contains(ComponentKind::Config, section),
    }
}

/// Returns the key path at the location of `diagnostic`, or `None` if its file does not parse.
fn find_key_path(reader: &PackReader, diagnostic: &Diagnostic) -> Option<KeyPath> {
    let span = diagnostic.location.span()?;
    let document = reader
        .files()
        .parse_jsonc(&span.source, PlaceholderSyntax::Host)
        .ok()?;
    Some(document.root.as_ref()?.find_path_at_offset(span.start))
}

/// Fails if the pack's components, `available_ids`, are empty, if `selection` names a component
/// that is not among them, or if it selects none of them.
pub(super) fn validate_selection(
    reader: &PackReader,
    layout: &Layout,
    available_ids: &[ComponentId],
    selection: &Selection,
) -> Result<()> {
    if available_ids.is_empty() {
        let message = format!(
            "found no agents, commands, skills or config to install in {}",
            describe_root(reader, layout)
        );
        return Err(
            Error::user(message).with_hint("specify the directory that contains them with --root")
        );
    }

    let (matched_selectors, unmatched_selectors): (Vec<_>, Vec<_>) =
        selection.selectors().partition(|selector| {
            available_ids
                .iter()
                .any(|id| matches_selector(selector, id.kind, &id.name))
        });
    let invalid_selector = unmatched_selectors
        .into_iter()
        .find(|selector| selector.contains('/') || matched_selectors.is_empty());
    let Some(selector) = invalid_selector else {
        return Ok(());
    };

    let (kind_name, name) = selector.split_once('/').unwrap_or((selector, ""));
    let available_names: Vec<_> = available_ids
        .iter()
        .filter(|id| id.kind.matches_name(kind_name))
        .map(|id| id.name.as_str())
        .collect();
    let hint = if available_names.is_empty() {
        "omit --only and add --dry-run to list its components".to_owned()
    } else {
        format_suggestion(name, available_names)
    };
    Err(Error::user(format!("the pack has no `{selector}`")).with_hint(hint))
}

/// Names the root of `layout` without the path of the pack, which can be a temporary clone.
fn describe_root(reader: &PackReader, layout: &Layout) -> String {
    if layout.root == reader.directory() {
        "the pack".to_owned()
    } else {
        format!("{}/", reader.display_path(&layout.root))
    }
}
