//! Reads the components in a pack's `agents/`, `commands/`, `skills/` and similar directories.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::layout::{Layout, is_markdown_definition, is_script};
use crate::bridge;
use crate::config::profile;
use crate::error::Result;
use crate::host::definitions::find_definition_dirs;
use crate::pack::component::{Component, ComponentId, ComponentKind, SKILL_FILE};
use crate::pack::paths::get_file_name;
use crate::pack::report::InstallReport;
use crate::pack::source::PackReader;

pub(super) const DUPLICATE_REASON: &str =
    "the pack defines this name twice, and the first definition is used";

#[derive(Default)]
pub(super) struct PackContents {
    pub(super) components: Vec<Component>,
    pub(super) shared_files: Vec<SharedFile>,
    /// The source files of the components in the root, including the skipped ones.
    pub(super) known_paths: HashSet<PathBuf>,
}

/// A file among the components of one kind that is not a component itself, such as a module that
/// plugins import. It is installed together with any component of that kind.
pub(super) struct SharedFile {
    pub(super) kind: ComponentKind,
    pub(super) source_path: PathBuf,
    pub(super) relative_path: String,
}

/// Reads the components in the pack's root, and adds those that cannot be installed to `report`. A
/// root with a `SKILL.md` is a skill named `pack_name`.
pub(super) fn read_components(
    reader: &PackReader,
    layout: &Layout,
    pack_name: &str,
    report: &mut InstallReport,
) -> Result<PackContents> {
    let mut contents = PackContents::default();
    if layout.root.join(SKILL_FILE).is_file() {
        contents
            .components
            .push(read_root_skill(reader, &layout.root, pack_name)?);
        return Ok(contents);
    }

    for kind in ComponentKind::WITH_DIRECTORY {
        let mut directories = find_definition_dirs(reader.files(), &layout.root, kind.as_str());
        // The plural directory is read first and so takes precedence, as it does on v2.
        directories.reverse();
        if kind == ComponentKind::Skill {
            directories.extend_from_slice(&layout.extra_skill_directories);
        }
        for directory in &directories {
            contents.add_directory(reader, kind, directory)?;
        }
    }

    let files = contents
        .components
        .iter()
        .flat_map(|component| &component.files);
    contents.known_paths = files.map(|file| file.source_path.clone()).collect();

    let mut seen_ids = HashSet::new();
    contents.components.retain(|component| {
        if !seen_ids.insert(component.id.clone()) {
            report.add_skipped(&component.install_path, DUPLICATE_REASON);
            return false;
        }
        if let Some(reason) = find_skip_reason(reader, component) {
            report.add_skipped(component.id.format_label(), reason);
            return false;
        }
        true
    });
    Ok(contents)
}

/// Reads the skill that `root` itself is, without the skills in its subdirectories, which OpenCode
/// v2 loads only if they are installed separately.
fn read_root_skill(reader: &PackReader, root: &Path, skill_name: &str) -> Result<Component> {
    let mut skill = read_skill(reader, root, skill_name)?;
    let inner_directories: HashSet<_> = skill
        .list_inner_skill_files()
        .filter_map(|file| Some(file.source_path.parent()?.to_owned()))
        .collect();
    skill.files.retain(|file| {
        !file
            .source_path
            .ancestors()
            .any(|path| inner_directories.contains(path))
    });
    Ok(skill)
}

/// Reads `directory` as the skill `skill_name`.
pub(super) fn read_skill(
    reader: &PackReader,
    directory: &Path,
    skill_name: &str,
) -> Result<Component> {
    let install_path = format!("skills/{skill_name}");
    let mut files = reader.read_files(&reader.list_files(directory)?, directory)?;
    for file in &mut files {
        file.relative_path = format!("{install_path}/{}", file.relative_path);
    }
    Ok(Component::new(
        ComponentId::new(ComponentKind::Skill, skill_name),
        &install_path,
        files,
    ))
}

/// Returns why `component` cannot be installed in any target, or `None` if it can.
fn find_skip_reason(reader: &PackReader, component: &Component) -> Option<&'static str> {
    let name = &component.id.name;
    match component.id.kind {
        ComponentKind::Profile if profile::is_built_in(name) => {
            Some("a built-in profile has this name")
        }
        ComponentKind::Profile
            if !is_valid_profile(reader, &component.files.first()?.source_path) =>
        {
            Some("it is not a valid profile of `opencode.permission` and `policy`")
        }
        ComponentKind::Plugin
            if bridge::SCRIPT_PATH.eq_ignore_ascii_case(&format!("plugins/{name}")) =>
        {
            Some("this name is reserved for the bridge")
        }
        _ => None,
    }
}

/// Whether the file at `path` is a profile that sets permissions or a policy.
fn is_valid_profile(reader: &PackReader, path: &Path) -> bool {
    profile::read_profile_file(reader.files(), path.to_owned(), &mut Vec::new()).is_some_and(
        |profile| {
            profile
                .get("permission")
                .or(profile.get("policy"))
                .is_some()
        },
    )
}

impl PackContents {
    /// Adds the components and shared files under `directory`, which holds components of `kind`.
    fn add_directory(
        &mut self,
        reader: &PackReader,
        kind: ComponentKind,
        directory: &Path,
    ) -> Result<()> {
        let paths = reader.list_files(directory)?;
        let install_directory = choose_install_directory(kind, directory);
        let skill_directories: HashSet<_> = paths
            .iter()
            .filter(|path| kind == ComponentKind::Skill && path.ends_with(SKILL_FILE))
            .filter_map(|path| path.parent())
            .collect();

        for path in &paths {
            // A skill inside another skill's directory is part of the outer one.
            let skill_directory = path
                .ancestors()
                .take_while(|ancestor| *ancestor != directory)
                .filter(|ancestor| skill_directories.contains(ancestor))
                .last();
            let subpath = PackReader::make_relative(skill_directory.unwrap_or(path), directory)?;
            let install_path = format!("{install_directory}/{subpath}");
            let name = match skill_directory {
                _ if install_path.contains("/.") => None,
                Some(skill_directory) => get_file_name(skill_directory),
                None => derive_component_name(reader, kind, path, &subpath),
            };

            let Some(name) = name else {
                if skill_directory.is_none() && is_shared_file(kind, path, directory) {
                    self.shared_files.push(SharedFile {
                        kind,
                        source_path: path.clone(),
                        relative_path: install_path,
                    });
                }
                continue;
            };

            let file_subpath = PackReader::make_relative(path, directory)?;
            let file = reader.read_file(path, format!("{install_directory}/{file_subpath}"))?;
            match self.find_current_skill(skill_directory) {
                Some(skill) => skill.files.push(file),
                None => self.components.push(Component::new(
                    ComponentId::new(kind, name),
                    &install_path,
                    vec![file],
                )),
            }
        }
        Ok(())
    }

    /// Returns the last component if it is the skill in `skill_directory`. The files of a skill are
    /// listed consecutively, so no other component can be.
    fn find_current_skill(&mut self, skill_directory: Option<&Path>) -> Option<&mut Component> {
        let skill_directory = skill_directory?;
        self.components
            .last_mut()
            .filter(|component| component.files[0].source_path.starts_with(skill_directory))
    }
}

/// Returns the name that `directory` is installed under: its own if OpenCode reads that spelling
/// for `kind`, else the plural.
fn choose_install_directory(kind: ComponentKind, directory: &Path) -> String {
    let requires_plural = matches!(kind, ComponentKind::Theme | ComponentKind::Profile);
    match get_file_name(directory) {
        Some(name) if kind.matches_name(name) && !requires_plural => name.to_owned(),
        _ => format!("{}s", kind.as_str()),
    }
}

/// Returns the name of the single-file component at `path`, or `None` if the file is not one.
/// `subpath` is `path` relative to the directory of `kind`.
fn derive_component_name<'a>(
    reader: &PackReader,
    kind: ComponentKind,
    path: &Path,
    subpath: &'a str,
) -> Option<&'a str> {
    match kind {
        ComponentKind::Agent | ComponentKind::Command if is_markdown_definition(path) => {
            subpath.strip_suffix(".md")
        }
        _ if subpath.contains('/') => None,
        ComponentKind::Skill if is_markdown_definition(path) && has_frontmatter(reader, path) => {
            subpath.strip_suffix(".md")
        }
        ComponentKind::Plugin | ComponentKind::Tool if is_script(path) => Some(subpath),
        ComponentKind::Theme | ComponentKind::Profile => subpath.strip_suffix(".json"),
        _ => None,
    }
}

fn has_frontmatter(reader: &PackReader, path: &Path) -> bool {
    matches!(reader.files().read(path), Ok(Some(source)) if source.content().starts_with("---"))
}

/// Whether components of `kind` in `directory` may need the file at `path`, which is no component.
fn is_shared_file(kind: ComponentKind, path: &Path, directory: &Path) -> bool {
    match kind {
        ComponentKind::Plugin | ComponentKind::Tool => true,
        ComponentKind::Skill => path.parent() != Some(directory),
        _ => false,
    }
}
