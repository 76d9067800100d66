//! Stage 2: finds and validates what a pack contains. Nothing is written.

mod claude;
mod collection;
mod components;
pub(super) mod config;
mod discovery;
pub(super) mod frontmatter;
pub(super) mod layout;
pub(super) mod placeholders;
pub(super) mod references;
pub(super) mod relocation;
pub(super) mod risks;
mod shell_snippets;
pub(super) mod support_files;
mod v1_syntax;
mod validation;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use tracing::debug;

use self::claude::{Converter, is_plugin_directory};
use self::collection::add_discovered_components;
use self::components::{PackContents, SharedFile, read_components};
use self::config::{PackConfig, read_config};
use self::layout::Layout;
use self::placeholders::{PlaceholderValues, fill_json, find_placeholder_names};
use self::references::{find_references, list_candidate_paths};
use self::support_files::find_support_files;
use self::validation::{validate_discovered, validate_pack, validate_selection};
use super::component::{Component, ComponentId, ComponentKind, hash_contents};
use super::report::InstallReport;
use super::selection::{Selection, format_selector};
use super::source::PackReader;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::host::Host;

pub(super) struct ScanOptions<'a> {
    pub(super) pack_name: &'a str,
    /// The components to validate and return.
    pub(super) selection: &'a Selection,
    /// A further selection that must match something in the pack.
    pub(super) required_selection: &'a Selection,
    /// The components that `omos uninstall --only` removed.
    pub(super) exclusions: &'a Selection,
    /// The source file of each installed component, by selector.
    pub(super) installed_paths: &'a BTreeMap<String, String>,
    /// The config directory that the pack is installed in.
    pub(super) destination: &'a Path,
    pub(super) placeholder_values: &'a PlaceholderValues,
    /// The user's OpenCode config, whose version the pack is validated for.
    pub(super) host: &'a Host,
}

pub(super) struct ScannedPack {
    pub(super) reader: PackReader,
    pub(super) layout: Layout,
    /// The selected components.
    pub(super) components: Vec<Component>,
    shared_files: Vec<SharedFile>,
    /// The whole config, with placeholders filled in where they have a value.
    pub(super) config: PackConfig,
    /// The names of all placeholders in the config files, with or without a value.
    pub(super) config_placeholders: BTreeSet<String>,
    /// A hash of everything that the pack provides, selected or not.
    pub(super) content_hash: String,
    pub(super) warnings: Vec<Diagnostic>,
}

impl ScannedPack {
    /// Returns the source file of each of `components` by selector, unless the pack's layout
    /// determines it: as the root is a config directory, no other file can take the name.
    pub(super) fn list_source_paths(&self, components: &[Component]) -> BTreeMap<String, String> {
        let root = &self.layout.root;
        let has_fixed_root =
            *root == self.layout.search_directory || root.to_string_lossy().ends_with("opencode");
        let mut paths = BTreeMap::new();
        for component in components {
            if (component.is_discovered || !has_fixed_root)
                && let Some(file) = component.find_definition_file()
            {
                paths.insert(
                    format_selector(&component.id),
                    self.reader.display_path(&file.source_path),
                );
            }
        }
        paths
    }

    /// Returns the support files that `components` need.
    pub(super) fn find_support_files<'a>(
        &self,
        components: impl IntoIterator<Item = &'a Component>,
    ) -> Result<Vec<Component>> {
        let components: Vec<_> = components.into_iter().collect();
        find_support_files(&self.reader, &self.layout, &self.shared_files, &components)
    }
}

/// Reads the pack's components and config, and adds what cannot be installed to `report`. Fails if
/// a selected component is invalid, or if a selection in `options` matches nothing.
pub(super) fn scan_pack(
    mut reader: PackReader,
    mut layout: Layout,
    options: &ScanOptions,
    report: &mut InstallReport,
) -> Result<ScannedPack> {
    let config_texts = fill_config_files(&mut reader, &layout, options.placeholder_values)?;
    let mut config = read_config(reader.files(), &layout.config_files, options.host, report);
    if options.selection.contains_kind(ComponentKind::Skill) {
        for skill_path in &config.skill_paths {
            let candidates = list_candidate_paths(&reader, &layout, skill_path)?;
            if let Some(directory) = candidates.into_iter().find(|path| path.is_dir()) {
                layout.add_skill_directory(directory);
            }
        }
    }

    let mut contents = read_components(&reader, &layout, options.pack_name, report)?;
    add_discovered_components(&reader, &layout, options, &mut contents, report)?;
    let content_hash = hash_pack(&reader, &layout, &contents, &config, &config_texts)?;
    let mut components = contents.components;
    let available_ids: Vec<_> = components
        .iter()
        .map(|component| component.id.clone())
        .chain(config.list_component_ids())
        .collect();
    let is_selected = |id: &ComponentId| {
        options.selection.contains_component(id) && !options.exclusions.names_component(id)
    };
    report.unselected_count = available_ids
        .iter()
        .filter(|id| !is_selected(id))
        .unique()
        .count();
    components.retain(|component| is_selected(&component.id));
    report.renamed_items.retain(|name| {
        components
            .iter()
            .any(|component| component.id.name == *name)
    });
    config.remove_components(options.exclusions);
    convert_components(&mut reader, &layout, &mut components, report);
    debug!(
        root = ?layout.root,
        selected_count = components.len(),
        config_entry_count = config.entries.len(),
        "scanned pack"
    );

    let version = options.host.version;
    let mut warnings = validate_pack(&reader, &layout, version, &components, options.selection)?;
    let selected_count = components.len();
    warnings.extend(validate_discovered(
        &mut reader,
        version,
        &mut components,
        report,
    ));
    if selected_count > 0 && components.is_empty() && config.list_component_ids().is_empty() {
        return Err(report.add_causes(Error::user("the pack has no valid item to install")));
    }
    for selection in [options.selection, options.required_selection] {
        match validate_selection(&reader, &layout, &available_ids, selection) {
            Err(error) if available_ids.is_empty() => return Err(report.add_causes(error)),
            result => result?,
        }
    }

    Ok(ScannedPack {
        reader,
        layout,
        components,
        shared_files: contents.shared_files,
        config,
        config_placeholders: config_texts
            .iter()
            .flat_map(|text| find_placeholder_names(text))
            .collect(),
        content_hash,
        warnings,
    })
}

/// Converts the `components` that were written for Claude Code, and makes `reader` return their new
/// text.
fn convert_components(
    reader: &mut PackReader,
    layout: &Layout,
    components: &mut [Component],
    report: &mut InstallReport,
) {
    let is_foreign_root = is_plugin_directory(&layout.root) || layout.root.ends_with(".claude");
    let mut converter = Converter::default();
    for component in components {
        converter.convert_component(component, is_foreign_root || component.is_discovered);
        if let Some(file) = component.find_definition_file()
            && file.is_rewritten()
        {
            reader.override_content(&file.source_path, file);
        }
    }
    converter.add_notes(report);
}

/// Makes `reader` return the config files with `values` filled in. Returns their original texts.
fn fill_config_files(
    reader: &mut PackReader,
    layout: &Layout,
    values: &PlaceholderValues,
) -> Result<Vec<String>> {
    let mut original_texts = Vec::new();
    for path in &layout.config_files {
        reader.ensure_contained(path)?;
        let Ok(Some(source)) = reader.files().read(path) else {
            continue;
        };
        if !values.is_empty() {
            reader.override_text(path, fill_json(&source.text, values)?);
        }
        original_texts.push(source.text.clone());
    }
    Ok(original_texts)
}

/// Hashes all components, support files, referenced files and `config_texts` of a pack.
fn hash_pack(
    reader: &PackReader,
    layout: &Layout,
    contents: &PackContents,
    config: &PackConfig,
    config_texts: &[String],
) -> Result<String> {
    let components: Vec<_> = contents.components.iter().collect();
    let support_files = find_support_files(reader, layout, &contents.shared_files, &components)?;
    // An invalid reference is an error only if its entry is selected, which is checked later.
    let referenced_files: Vec<_> = config
        .entries
        .iter()
        .flat_map(|entry| find_references(reader, layout, entry).unwrap_or_default())
        .flat_map(|reference| reference.files)
        .map(Component::from_support_file)
        .collect();

    let all_components = components
        .into_iter()
        .chain(&support_files)
        .chain(&referenced_files);
    Ok(hash_contents(all_components, config_texts))
}
