//! Finds the agents of the config that a Markdown file or a pack defines, and lets the config take
//! precedence over what a pack sets.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{get_project_output_paths, get_user_output_path};
use crate::config::Config;
use crate::config::agents::is_built_in_name;
use crate::fs::OverlayFs;
use crate::host::document::{list_agent_entries, list_agent_entries_mut};
use crate::host::{Host, HostFile, OUTPUT_FILE_NAME, SourceFormat};
use crate::store::Lockfile;
use crate::store::lockfile::{BUILT_IN_SOURCE, matches_recorded_text};
use crate::syntax::frontmatter::{self, AgentOverride, remove_agent_override};
use crate::syntax::{KeyPath, Node, Source};
use crate::team::{ExternalAgent, ExternalAgents};

/// The text that a pack's agent file needs for OpenCode to follow the config.
#[derive(Clone, Debug)]
pub(crate) struct AgentFileEdit {
    pub(crate) path: PathBuf,
    /// The project that the file belongs to, or `None` for the user's.
    pub(crate) project: Option<PathBuf>,
    pub(crate) text: String,
}

/// A pack's `model` or `variant` in an `opencode.json` that must leave the file or return to it.
#[derive(Clone, Debug)]
pub(crate) struct PackFieldEdit {
    pub(crate) output_path: PathBuf,
    pub(crate) pack_name: String,
    pub(crate) key_path: KeyPath,
    /// The value to move to the lock file, or `None` to move the value back.
    pub(crate) value_to_suspend: Option<String>,
}

/// The changes that packs' agents need for OpenCode to follow the config.
#[derive(Clone, Debug, Default)]
pub(crate) struct PackAgentEdits {
    pub(crate) files: Vec<AgentFileEdit>,
    pub(crate) fields: Vec<PackFieldEdit>,
}

/// Returns the agents that `config` names and `host` defines, and the edits that those of packs need.
/// `host` is updated as if the edits were applied.
pub(super) fn resolve_external_agents(
    files: &OverlayFs,
    config: &Config,
    host: &mut Host,
) -> (ExternalAgents, PackAgentEdits) {
    let mut agents = ExternalAgents::new();
    let mut edits = PackAgentEdits::default();
    for file in &mut host.files {
        if matches!(file.format, SourceFormat::Markdown(_)) {
            edits
                .files
                .extend(resolve_markdown_agent(files, config, file, &mut agents));
        } else if file.path.ends_with(OUTPUT_FILE_NAME)
            && list_agent_entries(&file.root).any(|(_, entry)| entry.get("prompt").is_some())
            && let Ok(lockfile) = Lockfile::read(files, &file.path)
        {
            edits
                .fields
                .extend(resolve_pack_entries(config, &lockfile, file, &mut agents));
        }
    }
    (agents, edits)
}

fn is_configured(config: &Config, name: &str) -> bool {
    !is_built_in_name(name)
        && (config.values.agents.contains_key(name) || config.values.disabled.agents.contains(name))
}

fn sets_model(config: &Config, name: &str) -> bool {
    let entry = config
        .values
        .agents
        .get(name)
        .filter(|_| !is_built_in_name(name));
    entry.is_some_and(|agent| agent.model.is_some() || agent.inherit_model_from.is_some())
}

/// Adds to `agents` those of `config` whose prompt a pack wrote into `output`, which has `lockfile`.
/// Also applies the models of `config` to `output`, and returns the edits that do so on disk.
fn resolve_pack_entries(
    config: &Config,
    lockfile: &Lockfile,
    output: &mut HostFile,
    agents: &mut ExternalAgents,
) -> Vec<PackFieldEdit> {
    let names: Vec<_> = list_agent_entries(&output.root)
        .map(|(name, _)| name.to_owned())
        .collect();
    let mut edits = Vec::new();
    for (pack_name, pack) in &lockfile.packs {
        let owned_pointers = pack.managed_entries.find_owned_pointers(&output.root);
        for name in &names {
            let entry_path = KeyPath::from_iter(["agent", name]);
            if !pack
                .managed_entries
                .fields
                .contains_key(&entry_path.join("prompt").to_pointer())
            {
                continue;
            }
            if is_configured(config, name) {
                agents.insert(name.clone(), ExternalAgent::PackEntry);
            }
            // A project's file is meant to be committed, so a personal choice does not change it.
            if output.project.is_some() && !lockfile.shared {
                continue;
            }

            let is_overridden = sets_model(config, name);
            for key in AgentOverride::Model.overridden_keys() {
                let key_path = entry_path.join(key);
                let pointer = key_path.to_pointer();
                let current_text = output.root.get_path(&key_path).and_then(Node::as_text);
                let value_to_suspend = match (current_text, pack.suspended_fields.get(&pointer)) {
                    (Some(text), _)
                        if is_overridden
                            && text.placeholders().is_empty()
                            && owned_pointers.contains(pointer.as_str()) =>
                    {
                        let value = text.as_str().to_owned();
                        output.root.remove_path(&key_path);
                        Some(value)
                    }
                    (None, Some(value)) if !is_overridden => {
                        output
                            .root
                            .set_path(&key_path, Node::built_in(value.as_str()));
                        None
                    }
                    _ => continue,
                };
                edits.push(PackFieldEdit {
                    output_path: output.path.clone(),
                    pack_name: pack_name.clone(),
                    key_path,
                    value_to_suspend,
                });
            }
        }
    }
    edits
}

/// Adds the agent in `file` to `agents` if `config` names it. For a pack's file, also applies the
/// override of `config` to `file`, and returns the edit that does so on disk, if one is needed.
fn resolve_markdown_agent(
    files: &OverlayFs,
    config: &Config,
    file: &mut HostFile,
    agents: &mut ExternalAgents,
) -> Option<AgentFileEdit> {
    let source = files.read(&file.path).ok()??;
    let (name, entry) = list_agent_entries_mut(&mut file.root).next()?;
    let original_text = remove_agent_override(&source.text);
    let is_configured = is_configured(config, name);
    let is_from_pack = matches!(original_text, Cow::Owned(_))
        || (is_configured && is_unmodified_pack_file(files, &source, file.project.as_deref()));
    if is_configured
        && entry
            .get_str("prompt")
            .is_some_and(|prompt| !prompt.is_empty())
    {
        agents.insert(
            name.clone(),
            if is_from_pack {
                ExternalAgent::PackFile
            } else {
                ExternalAgent::UserFile
            },
        );
    }
    if !is_from_pack {
        return None;
    }

    let agent_override = if config.values.disabled.agents.contains(name) {
        Some(AgentOverride::Disable)
    } else {
        sets_model(config, name).then_some(AgentOverride::Model)
    };
    let text = agent_override
        .and_then(|edit| edit.apply(&original_text))
        .unwrap_or_else(|| original_text.into_owned());
    if text == source.text {
        return None;
    }

    let fields = frontmatter::parse(&Source::new(&file.path, &text))
        .frontmatter
        .ok()?;
    for key in [AgentOverride::Model, AgentOverride::Disable]
        .iter()
        .flat_map(|edit| edit.overridden_keys())
    {
        match fields.get(key) {
            Some(value) => entry.insert(key, value.clone()),
            None => _ = entry.remove(key),
        }
    }
    Some(AgentFileEdit {
        path: file.path.clone(),
        project: file.project.clone(),
        text,
    })
}

/// Whether `source`, an agent of `project` or else of the user, is a copy that a pack installed.
fn is_unmodified_pack_file(files: &OverlayFs, source: &Source, project: Option<&Path>) -> bool {
    let (config_directory, output_path) = match project {
        Some(project) => (
            project.join(".opencode"),
            get_project_output_paths(project)[0].clone(),
        ),
        None => (files.env.config_dir(), get_user_output_path(files)),
    };
    let (Ok(relative_path), Ok(lockfile)) = (
        source.path.strip_prefix(config_directory),
        Lockfile::read(files, &output_path),
    ) else {
        return false;
    };
    let key = relative_path
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    lockfile
        .packs
        .values()
        .filter(|pack| pack.source != BUILT_IN_SOURCE)
        .filter_map(|pack| pack.managed_entries.files.get(&key))
        .any(|hash| matches_recorded_text(&source.text, hash))
}
