//! The notes and warnings about a pack that do not prevent its installation.

use std::collections::BTreeSet;

use memchr::memmem;

use crate::env::{canonicalize, normalize_path};
use crate::git;
use crate::host::Version;
use crate::pack::component::{Component, ComponentKind, is_executable};
use crate::pack::report::InstallReport;
use crate::pack::scan::ScannedPack;
use crate::pack::scan::placeholders::{
    PlaceholderValues, find_names_with_env_reference, has_literal_text,
};
use crate::pack::source::Checkout;
use crate::pack::target::InstallTarget;
use crate::store::Plan;
use crate::store::lockfile::PackRecord;
use crate::text::format_list;

/// Notes the `markdown_placeholders` that have no value.
pub(super) fn note_unfilled_placeholders(
    report: &mut InstallReport,
    markdown_placeholders: &BTreeSet<String>,
    values: &PlaceholderValues,
) {
    let placeholders = markdown_placeholders
        .iter()
        .filter(|name| !values.contains_key(*name))
        .map(|name| format!("<{name}>"));
    if let Some(list) = format_nonempty_list(placeholders) {
        report.notes.push(format!(
            "the Markdown still has {list}; to fill a placeholder, add --set NAME=VALUE"
        ));
    }
}

/// Notes the `values` whose names are not among `placeholder_names`.
pub(super) fn note_unused_values(
    report: &mut InstallReport,
    placeholder_names: &BTreeSet<String>,
    values: &PlaceholderValues,
) {
    let names = values
        .keys()
        .filter(|name| !placeholder_names.contains(*name));
    if let Some(list) = format_nonempty_list(names) {
        report
            .notes
            .push(format!("no installed file has a placeholder named {list}"));
    }
}

/// Returns a warning if `text`, the content of the Markdown or text file at `relative_path`, gets a
/// value with an `{env:X}` reference.
pub(super) fn describe_unexpanded_references(
    relative_path: &str,
    text: &str,
    values: &PlaceholderValues,
) -> Option<String> {
    let list = format_nonempty_list(find_names_with_env_reference(text, values))?;
    Some(format!(
        "{relative_path} gets the value of {list} as plain text: OpenCode expands `{{env:...}}` \
         only in JSON config"
    ))
}

/// Warns if `plan` writes one of `values` to an `opencode.json` that Git tracks, in a project or
/// among dotfiles. A value can be a secret.
pub(super) fn warn_about_tracked_values(
    report: &mut InstallReport,
    plan: &Plan,
    target: &InstallTarget,
    config_placeholders: &BTreeSet<String>,
    values: &PlaceholderValues,
) {
    let names = values
        .iter()
        .filter(|(name, value)| config_placeholders.contains(*name) && has_literal_text(value))
        .map(|(name, _)| name);
    let Some(list) = format_nonempty_list(names) else {
        return;
    };
    let Ok(canonical_output) = canonicalize(&target.output_path) else {
        return;
    };

    let is_written = plan
        .visible_changes()
        .any(|change| change.path == target.output_path || change.path == canonical_output);
    if is_written && git::is_tracked(&canonical_output) {
        let path = plan.files.env.display_path(&canonical_output);
        report.warnings.push(format!(
            "Git tracks {path}, which gets your value for {list}; replace any secret there with \
             {{env:NAME}} before you commit"
        ));
    }
}

/// Notes the plugins among `components` that `version` does not load.
pub(super) fn note_incompatible_plugins(
    report: &mut InstallReport,
    components: &[Component],
    version: Version,
) {
    if !version.requires_plugin_setup_export() {
        return;
    }
    let names = components
        .iter()
        .filter(|component| component.id.kind == ComponentKind::Plugin)
        .filter(|plugin| !contains_text(plugin, "setup"))
        .map(|plugin| &plugin.id.name);
    if let Some(list) = format_nonempty_list(names) {
        report.notes.push(format!(
            "OpenCode v2 loads only plugins that export `setup`, unlike {list}"
        ));
    }
}

/// Notes each directory of `support_files` that `components` mention by the path that it would have
/// in the other scope: a project for a user install, and the reverse.
pub(super) fn note_other_scope_paths(
    report: &mut InstallReport,
    components: &[Component],
    support_files: &[Component],
    target: &InstallTarget,
) {
    let other_config_directory = if target.is_project() {
        ".config/opencode"
    } else {
        ".opencode"
    };
    let preposition = if target.is_project() {
        "without"
    } else {
        "with"
    };
    let directory_names: BTreeSet<_> = support_files
        .iter()
        .filter_map(|file| Some(file.install_path.split_once('/')?.0))
        .collect();

    for directory_name in directory_names {
        let path = format!("{other_config_directory}/{directory_name}");
        if components
            .iter()
            .any(|component| contains_text(component, &path))
        {
            report.notes.push(format!(
                "the pack references files in {path}, where they are installed only \
                 {preposition} --project"
            ));
        }
    }
}

/// Notes the skills among `components` that contain an executable file.
pub(super) fn note_executable_skills(report: &mut InstallReport, components: &[Component]) {
    let names = components
        .iter()
        .filter(|component| component.id.kind == ComponentKind::Skill)
        .filter(|skill| {
            skill
                .files
                .iter()
                .any(|file| file.mode.is_some_and(is_executable))
        })
        .map(|skill| &skill.id.name);
    if let Some(list) = format_nonempty_list(names) {
        report.notes.push(format!(
            "these skills contain executables that an agent may run: {list}"
        ));
    }
}

/// Notes the skills that are in the directory of one of `components`.
pub(super) fn note_inner_skills(report: &mut InstallReport, components: &[Component]) {
    let paths = components
        .iter()
        .flat_map(Component::list_inner_skill_files)
        .map(|file| &file.relative_path);
    if let Some(list) = format_nonempty_list(paths) {
        report.notes.push(format!(
            "OpenCode v2 does not list these skills, which are part of another: {list}"
        ));
    }
}

/// Notes the components that were renamed.
pub(super) fn note_renamed_items(report: &mut InstallReport) {
    if let Some(list) = format_nonempty_list(&report.renamed_items) {
        report.notes.push(format!(
            "these have their directory's name as a prefix, because their own is in use: {list}"
        ));
    }
}

/// Reports the submodules of `checkout` as skipped, except for those outside `root`.
pub(super) fn report_submodules(
    report: &mut InstallReport,
    checkout: &Checkout,
    root: Option<&str>,
) {
    let root = normalize_path(&checkout.directory().join(root.unwrap_or(".")));
    for path in checkout.submodules() {
        if checkout.directory().join(path).starts_with(&root) {
            let reason = "omos does not clone submodules; run `git clone --recurse-submodules`, and install that directory";
            report.add_skipped(format!("submodule {path}"), reason);
        }
    }
}

/// Notes the standalone config files of `pack`, such as `AGENTS.md`, that are not in `record`.
pub(super) fn note_standalone_config_files(
    report: &mut InstallReport,
    pack: &ScannedPack,
    record: &PackRecord,
) {
    let paths = pack
        .layout
        .find_standalone_config_files(&pack.reader)
        .into_iter()
        .filter(|path| {
            !record
                .managed_entries
                .files
                .keys()
                .any(|relative_path| path.ends_with(relative_path))
        })
        .map(|path| pack.reader.display_path(&path));
    if let Some(list) = format_nonempty_list(paths) {
        report.notes.push(format!(
            "not installed, because each would replace a config file of yours: {list}; copy them \
             manually if needed"
        ));
    }
}

fn contains_text(component: &Component, text: &str) -> bool {
    component
        .files
        .iter()
        .any(|file| memmem::find(&file.content.read_or_empty(), text.as_bytes()).is_some())
}

/// Formats `names` with [`format_list`], or returns `None` if there are none.
fn format_nonempty_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let names: Vec<_> = names.into_iter().collect();
    (!names.is_empty()).then(|| format_list(names.iter().map(AsRef::as_ref)))
}
