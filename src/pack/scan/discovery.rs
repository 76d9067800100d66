//! Searches a whole pack for skills, agents and commands, and recognizes each by what it is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::claude::{PluginManifests, is_plugin_directory, read_fields};
use super::layout::{EXCLUDED_DIRECTORIES, is_markdown_definition, is_script};
use crate::config::is_valid_new_name;
use crate::error::{Error, Result};
use crate::fs::{DirectoryEntry, read_uncached};
use crate::pack::component::{ComponentId, ComponentKind, SKILL_FILE};
use crate::pack::paths::{get_file_name, strip_directory};
use crate::pack::report::InstallReport;
use crate::pack::source::PackReader;
use crate::syntax::{Node, frontmatter};

const MAX_ENTRY_COUNT: usize = 200_000;
const MAX_DEPTH: usize = 64;
/// The directories of version control, dependencies and builds.
const UNSEARCHED_DIRECTORIES: &[&str] = &[".git", "node_modules", ".venv", "target"];
/// Directories whose Markdown is material for other components, although it can have frontmatter.
const MATERIAL_DIRECTORIES: &[&str] = &["context", "evals", "prompts", "references", "rules"];
/// The config directories of the tools whose agents and commands omos reads, best first.
pub(super) const TOOL_DIRECTORIES: [&str; 4] = [".opencode", ".config", ".agents", ".claude"];
/// The frontmatter keys that identify an agent.
const AGENT_KEYS: &[&str] = &[
    "mode",
    "tools",
    "disallowedTools",
    "model",
    "color",
    "permission",
];
/// The frontmatter keys that identify a command.
const COMMAND_KEYS: &[&str] = &["argument-hint", "allowed-tools", "subtask"];

/// A component that was found outside the directories of the pack's root.
pub(super) struct Candidate {
    pub(super) id: ComponentId,
    /// The component's file, or a skill's directory.
    pub(super) path: PathBuf,
    /// The enclosing directory, such as `examples`, because of which it is not installed.
    pub(super) excluded_by: Option<String>,
}

/// What the ancestors of a directory say about its files.
#[derive(Clone, Copy, Default)]
struct Ancestry<'a> {
    /// The nearest directory such as `agents/`, with its kind.
    kind_directory: Option<(ComponentKind, &'a Path)>,
    /// The name of the outermost directory of samples or material.
    excluded_by: Option<&'a str>,
    /// The name of a hidden directory of another tool, whose agents and commands have other formats.
    other_tool: Option<&'a str>,
    depth: usize,
}

pub(super) struct Discovery<'a> {
    reader: &'a PackReader,
    report: &'a mut InstallReport,
    /// The files of the components that are known already, and the directories not to search.
    known_paths: &'a HashSet<PathBuf>,
    manifests: PluginManifests,
    entry_count: usize,
    candidates: Vec<Candidate>,
}

impl<'a> Discovery<'a> {
    /// Returns the components under `directory` that are not among `known_paths`, in path order.
    /// Fails if there are too many files to search.
    pub(super) fn find_candidates(
        reader: &'a PackReader,
        directory: &Path,
        known_paths: &'a HashSet<PathBuf>,
        report: &'a mut InstallReport,
    ) -> Result<Vec<Candidate>> {
        let mut discovery = Self {
            reader,
            report,
            known_paths,
            manifests: PluginManifests::default(),
            entry_count: 0,
            candidates: Vec::new(),
        };
        let mut ancestry = Ancestry::default();
        // A repository's own name, which is often `agents` or `skills`, says nothing about its files.
        if directory != reader.directory() {
            ancestry.kind_directory = discovery
                .find_directory_kind(directory)
                .zip(Some(directory));
        }
        discovery.search_directory(directory, ancestry)?;
        Ok(discovery.candidates)
    }

    fn search_directory(&mut self, directory: &Path, ancestry: Ancestry) -> Result<()> {
        let entries = self.reader.files().list_directory(directory);
        self.entry_count += entries.len();
        if self.entry_count > MAX_ENTRY_COUNT || ancestry.depth > MAX_DEPTH {
            let message = format!(
                "the pack has more than {MAX_ENTRY_COUNT} files, or {MAX_DEPTH} levels, to search"
            );
            return Err(Error::user(message).with_hint("select a smaller directory with --root"));
        }
        if ancestry.excluded_by.is_none() && is_plugin_directory(directory) {
            self.manifests
                .read_directory(self.reader, directory, self.report);
        }

        let mut unrecognized_paths = Vec::new();
        let mut has_agents = false;
        for entry in entries.iter() {
            if self.known_paths.contains(&entry.path) {
                continue;
            }
            if !entry.is_dir {
                match self.add_file(&entry.path, ancestry) {
                    Some(kind) => has_agents |= kind == ComponentKind::Agent,
                    None if is_markdown_definition(&entry.path) => {
                        unrecognized_paths.push(&entry.path)
                    }
                    None => {}
                }
            } else if entry.path.join(SKILL_FILE).is_file() {
                self.add_skill(entry, ancestry);
            } else if !entry.is_symlink && !UNSEARCHED_DIRECTORIES.contains(&entry.name()) {
                self.search_directory(&entry.path, self.extend_ancestry(ancestry, entry))?;
            }
        }

        // The top level of a repository has other Markdown, such as its changelog.
        if has_agents && ancestry.depth > 0 && ancestry.excluded_by.is_none() {
            for path in unrecognized_paths {
                self.report.add_skipped(
                    self.reader.display_path(path),
                    "it is among agents, but has no agent's frontmatter",
                );
            }
        }
        Ok(())
    }

    /// Returns the ancestry of the files in `directory`, whose own is `ancestry`.
    fn extend_ancestry<'p>(
        &self,
        mut ancestry: Ancestry<'p>,
        directory: &'p DirectoryEntry,
    ) -> Ancestry<'p> {
        let name = directory.name();
        ancestry.depth += 1;
        // Below `agents/` or `skills/`, a directory is only a category.
        let is_category = ancestry
            .kind_directory
            .is_some_and(|(kind, _)| !is_script_kind(kind));
        if is_plugin_directory(&directory.path) {
            ancestry.kind_directory = None;
        } else if let Some(kind) = self.find_directory_kind(&directory.path)
            && !(is_category && is_script_kind(kind))
        {
            ancestry.kind_directory = Some((kind, &directory.path));
        } else if is_category {
            return ancestry;
        } else if EXCLUDED_DIRECTORIES.contains(&name) || MATERIAL_DIRECTORIES.contains(&name) {
            ancestry.excluded_by.get_or_insert(name);
        } else if name.starts_with('.') && !TOOL_DIRECTORIES.contains(&name) {
            ancestry.other_tool.get_or_insert(name);
        }
        ancestry
    }

    fn find_directory_kind(&self, directory: &Path) -> Option<ComponentKind> {
        self.manifests.get_declared_kind(directory).or_else(|| {
            ComponentKind::from_directory_name(get_file_name(directory)?)
                .filter(|kind| !matches!(kind, ComponentKind::Theme | ComponentKind::Profile))
        })
    }

    fn add_skill(&mut self, directory: &DirectoryEntry, ancestry: Ancestry) {
        // A symlink within the pack is another name of a skill that is found anyway.
        let is_alias = directory.is_symlink && self.reader.contains_path(&directory.path);
        if !is_alias && !self.known_paths.contains(&directory.path.join(SKILL_FILE)) {
            let id = ComponentId::new(
                ComponentKind::Skill,
                directory.name().trim_start_matches('.'),
            );
            self.add_candidate(id, &directory.path, ancestry.excluded_by);
        }
    }

    /// Adds the component that the file at `path` defines, if any, and returns its kind.
    fn add_file(&mut self, path: &Path, ancestry: Ancestry) -> Option<ComponentKind> {
        let id = match ancestry.kind_directory {
            Some((kind, directory)) if is_script_kind(kind) && is_script(path) => {
                let is_loaded = path.parent() == Some(directory)
                    && directory.with_file_name("").ends_with(".opencode");
                get_file_name(path)
                    .filter(|_| is_loaded)
                    .map(|name| ComponentId::new(kind, name))
            }
            _ if is_markdown_definition(path) && !path.ends_with(SKILL_FILE) => {
                self.identify_markdown(path, ancestry)
            }
            _ => None,
        }?;
        // The Markdown in a directory of tools describes those.
        let tools_directory = match ancestry.kind_directory {
            Some((ComponentKind::Tool, directory)) => get_file_name(directory),
            _ => None,
        };
        let kind = id.kind;
        self.add_candidate(
            id,
            path,
            ancestry
                .excluded_by
                .or(ancestry.other_tool)
                .or(tools_directory),
        );
        Some(kind)
    }

    /// Returns the agent or command that the Markdown file at `path` defines, if any.
    fn identify_markdown(&self, path: &Path, ancestry: Ancestry) -> Option<ComponentId> {
        if !self.reader.contains_path(path) {
            return None;
        }
        let markdown = read_uncached(path)
            .ok()
            .flatten()
            .map(|source| frontmatter::parse(&source));
        let fields = markdown.as_ref().and_then(read_fields);
        // A file that is unreadable or does not parse is reported later, if its directory has a kind.
        let is_definition = fields
            .as_ref()
            .is_none_or(|fields| fields.get("description").is_some());

        let directory = ancestry
            .kind_directory
            .filter(|(kind, _)| matches!(kind, ComponentKind::Agent | ComponentKind::Command));
        let (kind, base) = match (self.manifests.get_declared_kind(path), directory) {
            (Some(kind), _) => (kind, path.parent()?),
            (None, Some((kind, base))) if is_definition || is_in_config_directory(base) => {
                (kind, base)
            }
            (None, _) => (classify_frontmatter(fields.as_ref()?)?, path.parent()?),
        };

        let subpath = strip_directory(path, base)?;
        let declared_name = fields.as_ref().and_then(|fields| fields.get_str("name"));
        let name = match declared_name {
            Some(name) if kind == ComponentKind::Agent && is_valid_new_name(name) => name,
            _ => subpath.strip_suffix(".md")?,
        };
        Some(ComponentId::new(kind, name))
    }

    fn add_candidate(&mut self, id: ComponentId, path: &Path, excluded_by: Option<&str>) {
        self.candidates.push(Candidate {
            id,
            path: path.to_owned(),
            excluded_by: excluded_by.map(str::to_owned),
        });
    }
}

pub(super) fn is_script_kind(kind: ComponentKind) -> bool {
    matches!(kind, ComponentKind::Plugin | ComponentKind::Tool)
}

/// Whether every Markdown file in `kind_directory`, such as `commands/`, is a definition, because
/// its parent is a tool's config directory or a plugin.
fn is_in_config_directory(kind_directory: &Path) -> bool {
    let Some(parent) = kind_directory.parent() else {
        return false;
    };
    is_plugin_directory(parent)
        || parent.with_file_name("").ends_with("plugins")
        || TOOL_DIRECTORIES.iter().any(|name| parent.ends_with(name))
}

/// Returns the kind of component that the frontmatter `fields` alone identifies.
fn classify_frontmatter(fields: &Node) -> Option<ComponentKind> {
    fields.get_str("description")?;
    let has_any = |keys: &[&str]| keys.iter().any(|key| fields.get(key).is_some());
    let has_name = fields.get_str("name").is_some_and(is_valid_new_name);
    let has_only_name_and_description = has_name && fields.entries().count() == 2;
    if has_any(COMMAND_KEYS) {
        Some(ComponentKind::Command)
    } else if has_only_name_and_description || (has_any(AGENT_KEYS) && !has_any(&["title"])) {
        Some(ComponentKind::Agent)
    } else {
        None
    }
}
