//! Reads the components that discovery finds, and gives each a unique name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::ScanOptions;
use super::components::{DUPLICATE_REASON, PackContents, read_skill};
use super::discovery::{Candidate, Discovery, TOOL_DIRECTORIES, is_script_kind};
use super::layout::Layout;
use crate::error::Result;
use crate::host::BUILT_IN_AGENTS;
use crate::pack::component::{Component, ComponentId, ComponentKind, SKILL_FILE};
use crate::pack::paths::get_file_name;
use crate::pack::report::InstallReport;
use crate::pack::selection::format_selector;
use crate::pack::source::PackReader;
use crate::syntax::{Source, frontmatter};

const SEPARATE_PACK_HINT: &str =
    "add it with --root DIR --name NAME (--root alone replaces the selection)";
const BUILT_IN_REASON: &str = "it would replace one of OpenCode's own agents";

/// Adds to `contents` the components that lie outside the directories of the root of `layout`, and
/// to `report` those that cannot be installed. The config directory is not searched. A name stays
/// with the file that it was installed from.
pub(super) fn add_discovered_components(
    reader: &PackReader,
    layout: &Layout,
    options: &ScanOptions,
    contents: &mut PackContents,
    report: &mut InstallReport,
) -> Result<()> {
    let mut known_paths: HashSet<PathBuf> = std::mem::take(&mut contents.known_paths);
    known_paths.extend([
        options.destination.to_owned(),
        reader.files().env.state_dir(),
    ]);
    let find_installed_path = |id: &ComponentId| {
        let path = reader
            .directory()
            .join(options.installed_paths.get(&format_selector(id))?);
        path.is_file().then_some(path)
    };
    // A component of the root whose name is reserved is found again by the search, and renamed.
    contents.components.retain(|component| {
        let Some(file) = component.find_definition_file() else {
            return true;
        };
        let keeps_name =
            find_installed_path(&component.id).is_none_or(|path| path == file.source_path);
        if !keeps_name {
            known_paths.remove(&file.source_path);
        }
        keeps_name
    });
    let mut candidates =
        Discovery::find_candidates(reader, &layout.search_directory, &known_paths, report)?;
    candidates.sort_by_key(|candidate| find_tool_rank(reader, &candidate.path));

    let mut indexes_by_id: HashMap<_, _> = contents
        .components
        .iter()
        .enumerate()
        .map(|(index, component)| (component.id.clone(), index))
        .collect();
    for candidate in candidates {
        let label = reader.display_path(&candidate.path);
        if let Some(reason) = find_exclusion_reason(&candidate) {
            report.add_skipped(label, reason);
            continue;
        }
        let mut component = match read_candidate(reader, &candidate) {
            Ok(component) => component,
            Err(error) => {
                reader.ensure_within_limits()?;
                report.add_skipped(label, error.message);
                continue;
            }
        };
        if !has_valid_definition(&component) {
            report.add_skipped(label, "its SKILL.md has no frontmatter");
            continue;
        }

        let first = indexes_by_id
            .get(&component.id)
            .map(|index| &contents.components[*index]);
        if first.is_some_and(|first| has_same_content(first, &component)) {
            report.add_skipped(label, "the pack has an identical copy");
            continue;
        }
        let qualified_id = qualify_id(reader, &candidate);
        let is_own_path = |path: PathBuf| path.starts_with(&candidate.path);
        let is_reserved = find_installed_path(&component.id).is_some_and(|path| !is_own_path(path));
        let keeps_prefix = qualified_id
            .as_ref()
            .and_then(find_installed_path)
            .is_some_and(is_own_path);
        if first.is_some() || is_reserved || keeps_prefix || is_built_in_agent(&component.id) {
            let qualified_id = qualified_id.filter(|id| {
                !indexes_by_id.contains_key(id)
                    && (keeps_prefix || first.is_none_or(|first| first.is_discovered))
            });
            let Some(id) = qualified_id else {
                report.add_skipped(
                    label,
                    if first.is_some() || is_reserved {
                        DUPLICATE_REASON
                    } else {
                        BUILT_IN_REASON
                    },
                );
                continue;
            };
            report.renamed_items.push(id.name.clone());
            component.move_to(&format_install_path(&id));
            component.id = id;
        }
        indexes_by_id.insert(component.id.clone(), contents.components.len());
        contents.components.push(component);
    }
    Ok(())
}

/// Returns the index in [`TOOL_DIRECTORIES`] of a directory that contains `path`. `None`, for a
/// path outside all of them, sorts first.
fn find_tool_rank(reader: &PackReader, path: &Path) -> Option<usize> {
    let subpath = path.strip_prefix(reader.directory()).ok()?;
    TOOL_DIRECTORIES
        .iter()
        .position(|tool| subpath.iter().any(|name| name == *tool))
}

fn is_built_in_agent(id: &ComponentId) -> bool {
    id.kind == ComponentKind::Agent && BUILT_IN_AGENTS.iter().any(|(name, ..)| *name == id.name)
}

fn find_exclusion_reason(candidate: &Candidate) -> Option<String> {
    if is_script_kind(candidate.id.kind) {
        return Some(format!(
            "a script is installed only from the pack's root; {SEPARATE_PACK_HINT}"
        ));
    }
    let name = candidate.excluded_by.as_ref()?;
    Some(format!(
        "what is under `{name}/` is left out; {SEPARATE_PACK_HINT}"
    ))
}

fn read_candidate(reader: &PackReader, candidate: &Candidate) -> Result<Component> {
    let id = &candidate.id;
    let mut component = if id.kind == ComponentKind::Skill {
        read_skill(reader, &candidate.path, &id.name)?
    } else {
        let install_path = format_install_path(id);
        Component::new(
            id.clone(),
            &install_path,
            vec![reader.read_file(&candidate.path, install_path.clone())?],
        )
    };
    component.is_discovered = true;
    Ok(component)
}

/// Whether `component` is not a skill whose `SKILL.md` lacks frontmatter.
fn has_valid_definition(component: &Component) -> bool {
    if component.id.kind != ComponentKind::Skill {
        return true;
    }
    let text = component
        .find_skill_file()
        .and_then(|file| file.read_text());
    text.is_some_and(|text| {
        frontmatter::parse(&Source::new(SKILL_FILE, text))
            .header
            .is_some()
    })
}

fn format_install_path(id: &ComponentId) -> String {
    let extension = if id.kind == ComponentKind::Skill {
        ""
    } else {
        ".md"
    };
    format!("{}s/{}{extension}", id.kind.as_str(), id.name)
}

fn has_same_content(left: &Component, right: &Component) -> bool {
    let [left_contents, right_contents] =
        [left, right].map(|component| component.files.iter().map(|file| &file.content));
    left_contents.eq(right_contents)
}

/// Returns the ID of `candidate` with the name of its plugin or category as a prefix. Returns `None`
/// if it has neither, or if it is in a tool's directory, where it is that tool's variant of an item.
fn qualify_id(reader: &PackReader, candidate: &Candidate) -> Option<ComponentId> {
    if find_tool_rank(reader, &candidate.path).is_some() {
        return None;
    }
    let id = &candidate.id;
    let prefix = candidate
        .path
        .ancestors()
        .skip(id.name.split('/').count())
        .take_while(|directory| *directory != reader.directory())
        .filter_map(get_file_name)
        .find(|name| !id.kind.matches_name(name))?;
    Some(ComponentId::new(
        id.kind,
        &format!("{}-{}", prefix.trim_start_matches('.'), id.name),
    ))
}
