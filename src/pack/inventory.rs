//! Lists the installed packs, with their edited and missing files.

use std::collections::{BTreeMap, BTreeSet};

use super::builtin::TEAM_PACK;
use super::component::{ComponentId, ComponentKind};
use super::install::is_config_present;
use super::target::InstallTarget;
use crate::bridge;
use crate::env::Env;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::document::read_root_or_empty;
use crate::store::lockfile::PackRecord;
use crate::store::{FileState, ManagedEntries};
use crate::syntax::{KeyPath, Node};

pub(crate) struct InstalledPack {
    pub(crate) name: String,
    /// The pack's source, formatted for messages.
    pub(crate) source: String,
    pub(crate) record: PackRecord,
    pub(crate) component_names: BTreeMap<ComponentKind, BTreeSet<String>>,
    pub(crate) edited_files: Vec<String>,
    pub(crate) missing_files: Vec<String>,
    /// Whether files or config of the pack are absent, as on a new machine.
    pub(crate) needs_restoring: bool,
}

impl InstalledPack {
    /// Compares `record` with the files in `target` and with `output_root`, its `opencode.json`.
    fn new(
        env: &Env,
        target: &InstallTarget,
        output_root: &Node,
        name: String,
        record: PackRecord,
    ) -> Self {
        let mut edited_files = Vec::new();
        let mut missing_files = Vec::new();
        for (relative_path, hash) in &record.managed_entries.files {
            let path = target.resolve_path(relative_path);
            if !path.exists() {
                missing_files.push(relative_path.clone());
            } else if !FileState::read(&path)
                .is_ok_and(|state| target.matches_hash(env, &state, hash))
            {
                edited_files.push(relative_path.clone());
            }
        }

        let file_components = record
            .managed_entries
            .files
            .keys()
            .map(|path| ComponentId::from_installed_path(path));
        let components: Vec<_> = file_components
            .chain(list_config_components(&record.managed_entries))
            .collect();
        let mut pack = Self {
            name,
            source: target.display_source(env, &record.source),
            component_names: BTreeMap::new(),
            needs_restoring: !missing_files.is_empty() || !is_config_present(output_root, &record),
            edited_files,
            missing_files,
            record,
        };
        pack.add_components(components);
        pack
    }

    fn add_components(&mut self, components: impl IntoIterator<Item = ComponentId>) {
        for id in components {
            self.component_names
                .entry(id.kind)
                .or_default()
                .insert(id.name);
        }
    }
}

/// Returns the packs in `target`, sorted by name. The generated agents and the bridge count as
/// components of the built-in team's pack. Fails if the lock file is invalid.
pub(crate) fn list_installed_packs(
    files: &OverlayFs,
    target: &InstallTarget,
) -> Result<Vec<InstalledPack>> {
    let mut lockfile = target.read_lockfile(files)?;
    let has_bridge = bridge::read_status(files, &target.scope).is_installed();
    if has_bridge || (lockfile.team.is_some() && !target.is_project()) {
        lockfile
            .packs
            .entry(TEAM_PACK.to_owned())
            .or_insert_with(|| PackRecord {
                source: TEAM_PACK.to_owned(),
                ..PackRecord::default()
            });
    }

    let output_root = read_root_or_empty(files, &target.output_path);
    let mut packs = Vec::new();
    for (name, record) in lockfile.packs {
        let mut pack = InstalledPack::new(&files.env, target, &output_root, name, record);
        if pack.name == TEAM_PACK {
            if let Some(generated_entries) = &lockfile.team {
                pack.add_components(list_team_members(generated_entries));
            }
            if has_bridge {
                pack.add_components([ComponentId::new(ComponentKind::Bridge, bridge::SCRIPT_PATH)]);
            }
        }
        packs.push(pack);
    }
    Ok(packs)
}

/// Returns the generated agents that have a prompt. The others only disable an agent of OpenCode's.
fn list_team_members(generated_entries: &ManagedEntries) -> impl Iterator<Item = ComponentId> {
    list_config_components(generated_entries).filter(|id| {
        let prompt_pointer = KeyPath::from_iter(["agent", &id.name, "prompt"]).to_pointer();
        id.kind == ComponentKind::Agent && generated_entries.fields.contains_key(&prompt_pointer)
    })
}

/// Returns the component of each field in `entries`, with repetitions.
fn list_config_components(entries: &ManagedEntries) -> impl Iterator<Item = ComponentId> {
    entries
        .fields
        .keys()
        .map(|pointer| KeyPath::from_pointer(pointer))
        .filter(|key_path| key_path.first().is_some_and(|key| key != "$schema"))
        .map(|key_path| ComponentId::from_key_path(&key_path))
}
