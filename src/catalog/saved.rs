//! The list of models that OpenCode last reported, which is kept in the state directory.
//!
//! OpenCode lists only the models that it offers, from the providers that are connected.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::entry::parse_entry;
use super::file::read_catalog_text;
use super::model::{Model, Status};
use crate::env::Env;
use crate::error::{Result, ensure};
use crate::host::Host;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::print;
use crate::text::hash_bytes;

const FORMAT_VERSION: u32 = 1;
const DIRECTORY_NAME: &str = "models";
/// The settings with which a project changes what OpenCode lists.
const PROVIDER_SETTINGS: [&str; 4] = [
    "provider",
    "providers",
    "enabled_providers",
    "disabled_providers",
];

#[derive(Deserialize, Serialize)]
pub(super) struct SavedList {
    version: u32,
    pub(super) providers: IndexMap<String, SavedProvider>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct SavedProvider {
    pub(super) models: Vec<Model>,
    /// The models that an earlier list had. Their prices guide the choice of a successor.
    pub(super) retired: Vec<Model>,
}

/// Returns the path of the list for the projects of `host`, followed by that of the list for
/// directories whose projects configure no provider. The two can be equal.
fn get_list_paths(env: &Env, host: &Host) -> [PathBuf; 2] {
    let mut project_settings = String::new();
    for file in host.files.iter().filter(|file| file.project.is_some()) {
        for node in PROVIDER_SETTINGS
            .iter()
            .filter_map(|key| file.root.get(key))
        {
            project_settings += &print::format_one_line(node, PlaceholderSyntax::Host);
        }
    }
    [project_settings.as_str(), ""].map(|settings| {
        let hash = hash_bytes(settings.as_bytes());
        env.state_dir()
            .join(DIRECTORY_NAME)
            .join(format!("{}-{hash}.json", host.version))
    })
}

impl SavedList {
    /// Returns the list that applies to `host`, and its path. One that is invalid or has another
    /// format version is ignored, since OpenCode can report it again.
    pub(super) fn read(env: &Env, host: &Host) -> Option<(Self, PathBuf)> {
        get_list_paths(env, host).into_iter().find_map(|path| {
            let list: Self = serde_json::from_str(&read_catalog_text(&path).ok()?).ok()?;
            (list.version == FORMAT_VERSION).then_some((list, path))
        })
    }

    /// Adds the models of `previous` that a provider no longer lists to its retired ones.
    fn record_retired_models(&mut self, previous: Self) {
        for (id, old_provider) in previous.providers {
            let Some(provider) = self.providers.get_mut(&id) else {
                continue;
            };
            for model in old_provider.models.into_iter().chain(old_provider.retired) {
                if provider.models.iter().all(|listed| listed.id != model.id) {
                    provider.retired.push(Model {
                        status: Status::Deprecated,
                        ..model
                    });
                }
            }
        }
    }
}

/// Saves `entries`, the models that OpenCode lists with the config of `host`. Only the properties
/// of a [`Model`] are kept, so no header or key is. Fails if there is no valid entry.
pub(crate) fn save_model_list(env: &Env, host: &Host, entries: &[Value]) -> Result<()> {
    let mut list = SavedList {
        version: FORMAT_VERSION,
        providers: IndexMap::new(),
    };
    for entry in entries.iter().filter(|entry| entry["enabled"] != false) {
        if let (Some(provider), Some(name)) = (entry["providerID"].as_str(), entry["id"].as_str()) {
            let mut model = parse_entry(format!("{provider}/{name}"), entry);
            model.variants.get_or_insert_default();
            list.providers
                .entry(provider.to_owned())
                .or_default()
                .models
                .push(model);
        }
    }
    ensure!(
        !list.providers.is_empty(),
        "OpenCode lists no model; sign in with `opencode auth login`"
    );
    if let Some((previous, _)) = SavedList::read(env, host) {
        list.record_retired_models(previous);
    }

    let directory = env.create_state_dir()?.join(DIRECTORY_NAME);
    fs::create_dir_all(&directory)?;
    let mut file = NamedTempFile::new_in(&directory)?;
    file.write_all(&serde_json::to_vec(&list)?)?;
    let [path, _] = get_list_paths(env, host);
    file.persist(path)?;
    Ok(())
}
