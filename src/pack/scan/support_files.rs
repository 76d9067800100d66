//! Finds the files that components need and the config does not reference: imported modules,
//! `package.json`, and directories that prompts mention.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem;

use super::components::SharedFile;
use super::layout::{Layout, is_script};
use crate::error::Result;
use crate::fs::DirectoryEntry;
use crate::pack::component::{Component, ComponentKind, PackFile};
use crate::pack::source::PackReader;

pub(crate) const PACKAGE_FILE: &str = "package.json";
const RESERVED_NAMES: &[&str] = &["mode", "modes", "node_modules", "bunfig.toml"];
const RESERVED_PREFIXES: &[&str] = &[
    ".",
    "opencode.",
    "omos.",
    "oh-my-opencode",
    "tui.json",
    "package",
    "config.json",
    "service.json",
];

/// Whether OpenCode or omos gives a special meaning to `relative_path` in a config directory.
pub(crate) fn is_reserved_path(relative_path: &str) -> bool {
    let first_name = relative_path
        .split('/')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    ComponentKind::from_directory_name(&first_name).is_some()
        || RESERVED_NAMES.contains(&first_name.as_str())
        || RESERVED_PREFIXES
            .iter()
            .any(|prefix| first_name.starts_with(prefix))
}

/// Returns the support files that `components` need: the `shared_files` of their kinds, and the
/// files and directories in the root that their text mentions.
pub(super) fn find_support_files(
    reader: &PackReader,
    layout: &Layout,
    shared_files: &[SharedFile],
    components: &[&Component],
) -> Result<Vec<Component>> {
    let kinds: BTreeSet<_> = components
        .iter()
        .map(|component| component.id.kind)
        .collect();
    let mut support_files = shared_files
        .iter()
        .filter(|file| kinds.contains(&file.kind))
        .map(|file| reader.read_file(&file.source_path, file.relative_path.clone()))
        .collect::<Result<Vec<_>>>()?;

    let root_entries = reader.files().list_directory(&layout.root);
    let candidates: Vec<_> = root_entries
        .iter()
        .filter(|entry| !is_reserved_path(entry.name()))
        .collect();
    let mut needed_paths = BTreeMap::new();
    if !candidates.is_empty() {
        let component_files = components
            .iter()
            .flat_map(|component| component.files.iter().map(|file| (component.id.kind, file)));
        let shared_files = support_files
            .iter()
            .map(|file| (ComponentKind::Support, file));
        for (kind, file) in component_files.chain(shared_files) {
            let content = file.content.read_bytes()?;
            let mentions = PathMentions::new(kind, file, &content);
            for entry in candidates
                .iter()
                .filter(|entry| mentions.includes_entry(entry))
            {
                needed_paths.insert(entry.name(), entry.path.clone());
            }
        }
    }
    if kinds.contains(&ComponentKind::Plugin) || kinds.contains(&ComponentKind::Tool) {
        needed_paths.insert(PACKAGE_FILE, layout.root.join(PACKAGE_FILE));
    }

    for path in needed_paths.values() {
        support_files.extend(reader.read_files(&reader.list_files(path)?, &layout.root)?);
    }
    Ok(support_files
        .into_iter()
        .map(Component::from_support_file)
        .collect())
}

/// The entries of the config directory that one file mentions.
struct PathMentions<'a> {
    content: &'a [u8],
    /// Whether the file is a script that can import modules. A skill's scripts do not count.
    is_module: bool,
    /// The names, without extensions, that follow `opencode/`, or `../` in a module.
    stems: BTreeSet<&'a [u8]>,
}

impl<'a> PathMentions<'a> {
    /// Searches `content`, that of `file`, which belongs to a component of `kind`.
    fn new(kind: ComponentKind, file: &PackFile, content: &'a [u8]) -> Self {
        let is_module = kind != ComponentKind::Skill && is_script(Path::new(&file.relative_path));
        let mut stems = find_stems_after(content, "opencode/");
        if is_module {
            stems.extend(find_stems_after(content, "../"));
        }
        Self {
            content,
            is_module,
            stems,
        }
    }

    /// Whether `entry` is a mentioned directory, or a script or JSON file that a module mentions.
    fn includes_entry(&self, entry: &DirectoryEntry) -> bool {
        let name = entry.name();
        // An import may omit a module's extension, or use another one.
        let stem = name.split('.').next().unwrap_or(name);
        if self.stems.contains(stem.as_bytes())
            && (entry.is_dir || (self.is_module && is_script(&entry.path)))
        {
            return true;
        }
        self.is_module
            && name.ends_with(".json")
            && memmem::find(self.content, name.as_bytes()).is_some()
    }
}

/// Returns the file name, without its extension, that follows each `prefix` in `content`.
fn find_stems_after<'a>(content: &'a [u8], prefix: &str) -> BTreeSet<&'a [u8]> {
    memmem::find_iter(content, prefix)
        .filter_map(|offset| {
            content[offset + prefix.len()..]
                .split(is_stem_delimiter)
                .next()
        })
        .collect()
}

fn is_stem_delimiter(byte: &u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)
}
