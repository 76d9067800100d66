//! The components that a pack consists of: agents, commands, skills and so on.

use std::path::PathBuf;

use strum::IntoStaticStr;

use crate::store::{Content, FileState};
use crate::syntax::{Source, frontmatter};
use crate::text::hash_bytes;

/// The file that makes a directory a skill.
pub(super) const SKILL_FILE: &str = "SKILL.md";
const LFS_POINTER_PREFIX: &[u8] = b"version https://git-lfs.github.com/spec/";
const MAX_LFS_POINTER_BYTES: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ComponentKind {
    Agent,
    Command,
    Skill,
    Plugin,
    Tool,
    Theme,
    Profile,
    Mcp,
    /// A setting in `opencode.json` that is none of the above.
    Config,
    /// A file that another component needs.
    #[strum(serialize = "file")]
    Support,
    Bridge,
}

impl ComponentKind {
    /// The kinds that have a directory of their name, singular or plural, in a config directory.
    pub(super) const WITH_DIRECTORY: [Self; 7] = [
        Self::Agent,
        Self::Command,
        Self::Skill,
        Self::Plugin,
        Self::Tool,
        Self::Theme,
        Self::Profile,
    ];

    /// The kinds that are declared by name in a section of `opencode.json`.
    pub(super) const WITH_CONFIG_SECTION: [Self; 3] = [Self::Agent, Self::Command, Self::Mcp];

    /// Returns the kind whose components are in a directory named `directory_name`.
    pub(super) fn from_directory_name(directory_name: &str) -> Option<Self> {
        Self::WITH_DIRECTORY
            .into_iter()
            .find(|kind| kind.matches_name(directory_name))
    }

    /// Returns the singular name, as used in `--only`, JSON output and `opencode.json`.
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }

    /// Returns the singular name that messages use.
    pub(crate) fn display_name(self) -> &'static str {
        match self {
            Self::Mcp => "MCP server",
            Self::Config => "setting",
            _ => self.as_str(),
        }
    }

    /// Returns how messages refer to the component `name` of this kind, such as `agent reviewer`.
    pub(super) fn format_label(self, name: &str) -> String {
        format!("{} {name}", self.display_name())
    }

    /// Whether `name` is the singular or plural name of this kind.
    pub(super) fn matches_name(self, name: &str) -> bool {
        name.strip_suffix('s').unwrap_or(name) == self.as_str()
    }
}

/// Identifies a component, whether it is a file or an entry in `opencode.json`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ComponentId {
    pub(super) kind: ComponentKind,
    pub(super) name: String,
}

impl ComponentId {
    pub(super) fn new(kind: ComponentKind, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
        }
    }

    /// Returns the component that the field at `key_path` in `opencode.json` belongs to.
    pub(super) fn from_key_path(key_path: &[String]) -> Self {
        let section = key_path.first().map_or("", String::as_str);
        let section_kind = ComponentKind::WITH_CONFIG_SECTION
            .into_iter()
            .find(|kind| kind.as_str() == section);
        match (section_kind, key_path.get(1)) {
            (Some(kind), Some(name)) => Self::new(kind, name),
            _ => Self::new(ComponentKind::Config, section),
        }
    }

    /// Returns the component that the installed file at `relative_path` defines, or a support file.
    pub(super) fn from_installed_path(relative_path: &str) -> Self {
        let (directory_name, subpath) = relative_path.split_once('/').unwrap_or_default();
        let kind = ComponentKind::from_directory_name(directory_name);
        let name = match kind {
            Some(ComponentKind::Agent | ComponentKind::Command) => subpath.strip_suffix(".md"),
            Some(ComponentKind::Skill) if subpath.contains('/') => subpath
                .strip_suffix("/SKILL.md")
                .and_then(|directory| directory.rsplit('/').next()),
            _ if subpath.contains('/') => None,
            Some(ComponentKind::Skill) => subpath.strip_suffix(".md"),
            Some(ComponentKind::Theme | ComponentKind::Profile) => subpath.strip_suffix(".json"),
            _ => Some(subpath),
        };
        match kind.zip(name) {
            Some((kind, name)) => Self::new(kind, name),
            None => Self::new(ComponentKind::Support, relative_path),
        }
    }

    pub(super) fn format_label(&self) -> String {
        self.kind.format_label(&self.name)
    }
}

/// A file, or a directory such as a skill, that is installed or skipped as a whole.
#[derive(Clone, Debug)]
pub(super) struct Component {
    pub(super) id: ComponentId,
    /// The file or directory, relative to the config directory, with `/` on every platform.
    pub(super) install_path: String,
    pub(super) files: Vec<PackFile>,
    /// Whether it was found outside the directories of the pack's root.
    pub(super) is_discovered: bool,
}

impl Component {
    pub(super) fn new(id: ComponentId, install_path: &str, files: Vec<PackFile>) -> Self {
        Self {
            id,
            install_path: install_path.to_owned(),
            files,
            is_discovered: false,
        }
    }

    /// Creates a component of kind [`ComponentKind::Support`], named by the path of `file`.
    pub(super) fn from_support_file(file: PackFile) -> Self {
        let path = file.relative_path.clone();
        Self::new(
            ComponentId::new(ComponentKind::Support, &path),
            &path,
            vec![file],
        )
    }

    pub(super) fn is_directory(&self) -> bool {
        self.files
            .first()
            .is_some_and(|file| file.relative_path != self.install_path)
    }

    /// Returns the `SKILL.md` that is directly in the component's directory.
    pub(super) fn find_skill_file(&self) -> Option<&PackFile> {
        self.find_definition_file().filter(|_| self.is_directory())
    }

    /// Returns the `SKILL.md` files in the subdirectories of a skill.
    pub(super) fn list_inner_skill_files(&self) -> impl Iterator<Item = &PackFile> {
        self.files.iter().filter(|file| {
            let directory = file.relative_path.strip_suffix(&format!("/{SKILL_FILE}"));
            self.is_directory() && directory.is_some_and(|path| path != self.install_path)
        })
    }

    /// Returns the Markdown file that defines an agent, a command or a skill.
    pub(super) fn find_definition_file(&self) -> Option<&PackFile> {
        Some(&self.files[self.find_definition_index()?])
    }

    pub(super) fn find_definition_file_mut(&mut self) -> Option<&mut PackFile> {
        let index = self.find_definition_index()?;
        Some(&mut self.files[index])
    }

    fn find_definition_index(&self) -> Option<usize> {
        let definition_path = match self.id.kind {
            ComponentKind::Skill if self.is_directory() => {
                &format!("{}/{SKILL_FILE}", self.install_path)
            }
            ComponentKind::Agent | ComponentKind::Command | ComponentKind::Skill => {
                &self.install_path
            }
            _ => return None,
        };
        self.files
            .iter()
            .position(|file| file.relative_path == *definition_path)
    }

    /// Returns the ID for the `name` in a skill's frontmatter, if that is not its directory's name.
    pub(super) fn read_declared_skill_id(&self) -> Option<ComponentId> {
        let file = self.find_skill_file()?;
        let markdown = frontmatter::parse(&Source::new(&file.source_path, file.read_text()?));
        let fields = markdown.frontmatter.ok()?;
        let name = fields
            .get_str("name")
            .filter(|name| *name != self.id.name)?;
        Some(ComponentId::new(self.id.kind, name))
    }

    /// Returns the install path of a skill with the other spelling of `skill/` or `skills/`.
    pub(super) fn derive_alternate_path(&self) -> Option<String> {
        if self.id.kind != ComponentKind::Skill {
            return None;
        }
        let (directory_name, subpath) = self.install_path.split_once('/')?;
        Some(match directory_name.strip_suffix('s') {
            Some(singular_name) => format!("{singular_name}/{subpath}"),
            None => format!("{directory_name}s/{subpath}"),
        })
    }

    /// Changes the install path of the component, and with it the paths of its files.
    pub(super) fn move_to(&mut self, install_path: &str) {
        for file in &mut self.files {
            file.relative_path
                .replace_range(..self.install_path.len(), install_path);
        }
        self.install_path = install_path.to_owned();
    }
}

/// One file of a pack.
#[derive(Clone, Debug)]
pub(super) struct PackFile {
    /// The destination, relative to the config directory, with `/` on every platform.
    pub(super) relative_path: String,
    pub(super) content: Content,
    pub(super) mode: Option<u32>,
    /// The file's path in the checkout. Empty for a built-in file.
    pub(super) source_path: PathBuf,
    /// Whether it is installed as a symlink to `source_path`, and not as a copy.
    pub(super) is_symlinked: bool,
}

impl PackFile {
    /// Returns the content if it is UTF-8.
    pub(super) fn read_text(&self) -> Option<String> {
        String::from_utf8(self.content.read_bytes().ok()?.into_owned()).ok()
    }

    /// Whether the content differs from that of `source_path`, so that it cannot be symlinked.
    pub(super) fn is_rewritten(&self) -> bool {
        matches!(self.content, Content::InMemory(_))
    }

    /// Whether the file is what Git LFS commits in place of the real content.
    pub(super) fn is_lfs_pointer(&self) -> bool {
        self.content.byte_count() < MAX_LFS_POINTER_BYTES
            && self.content.read_or_empty().starts_with(LFS_POINTER_PREFIX)
    }

    /// Returns what the destination holds once the file is installed.
    pub(super) fn to_state(&self) -> FileState {
        if self.is_symlinked {
            return FileState::Symlink(self.source_path.clone());
        }
        FileState::File {
            content: self.content.clone(),
            mode: self.mode,
        }
    }
}

/// Whether the file mode `mode` lets the owner execute the file.
pub(super) fn is_executable(mode: u32) -> bool {
    const OWNER_EXECUTE: u32 = 0o100;
    mode & OWNER_EXECUTE != 0
}

/// Returns one hash of the paths and contents of the files of `components`, and of `config_texts`.
/// The lock file stores the result, so the format must not change.
pub(super) fn hash_contents<'a>(
    components: impl IntoIterator<Item = &'a Component>,
    config_texts: &[String],
) -> String {
    let mut manifest = String::new();
    for file in components
        .into_iter()
        .flat_map(|component| &component.files)
    {
        manifest += &format!("{} {}\n", file.relative_path, file.content.compute_hash());
    }
    for text in config_texts {
        manifest += &format!(" {}\n", hash_bytes(text.as_bytes()));
    }
    hash_bytes(manifest.as_bytes())
}
