//! The models that exist, with their variants and prices, and the providers that are connected.

mod entry;
mod file;
mod index;
mod model;
mod name;
mod query;
mod recommend;
mod saved;
mod successor;

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use tracing::debug;

use self::entry::parse_entry;
use self::file::{CatalogFile, find_cache_path};
use self::saved::SavedList;
use crate::env::Env;
use crate::host::{Host, Version};
use crate::syntax::Node;

pub(crate) use model::{Model, Prices, Status, TokenCounts};
pub(crate) use query::query_host_models;
pub(crate) use recommend::{TeamModels, recommend_models};
pub(crate) use saved::save_model_list;
pub(crate) use successor::{Succession, find_succession, map_variant};

/// How a user gets a catalog, or a newer one.
pub(crate) const REFRESH_HINT: &str = "`omos models --refresh` gets OpenCode's list";

const PATH_VARIABLE: &str = "OPENCODE_MODELS_PATH";
/// OpenCode's own provider, whose free models need no login.
pub(crate) const DEFAULT_PROVIDER: &str = "opencode";

/// The models of the catalog's source, and those that OpenCode's config declares.
pub(crate) struct Catalog {
    /// `Err` has the reason that there is no source.
    pub(crate) source: Result<CatalogSource, String>,
    env: Env,
    version: Version,
    file: Option<CatalogFile>,
    saved_list: Option<SavedList>,
    /// The entries of each provider in OpenCode's files, lowest precedence first.
    declarations: IndexMap<String, Vec<Node>>,
    /// Has every known provider. Each is built on first use.
    providers: IndexMap<String, OnceCell<Provider>>,
    /// The providers in v1's `auth.json`, if that file exists.
    logins: OnceCell<Option<IndexMap<String, IgnoredAny>>>,
}

pub(crate) struct CatalogSource {
    pub(crate) path: PathBuf,
    /// Whether it is the list that OpenCode reported, and not a file from models.dev.
    pub(crate) is_host_list: bool,
}

impl CatalogSource {
    /// Returns the time since the source was written.
    pub(crate) fn read_age(&self) -> Option<Duration> {
        self.path.metadata().ok()?.modified().ok()?.elapsed().ok()
    }
}

#[derive(Default)]
pub(crate) struct Provider {
    /// By name, without the provider's ID.
    pub(crate) models: IndexMap<String, Model>,
    /// Whether the catalog's source has the provider. Otherwise it is only declared.
    pub(crate) is_listed: bool,
    /// Whether its declaration names a package or a URL, so that it is not built in.
    pub(crate) has_endpoint: bool,
    /// Whether its declaration names the package for any OpenAI-compatible server, which has no
    /// models of its own.
    pub(crate) is_custom: bool,
    /// The models that OpenCode listed earlier.
    retired: Vec<Model>,
}

impl Catalog {
    /// Opens the first source that exists: the file that `OPENCODE_MODELS_PATH` names, the saved
    /// list of OpenCode's, or v1's cache.
    pub(crate) fn load(env: &Env, host: &Host) -> Self {
        let (saved_list, saved_path) = SavedList::read(env, host).unzip();
        let mut file_path = env
            .non_empty_var(PATH_VARIABLE)
            .map(|path| env.to_absolute_path(path));
        if file_path.is_none() && saved_list.is_none() && host.version.caches_catalog_file() {
            file_path = find_cache_path(env);
        }

        let mut file = None;
        let source = match (file_path, saved_path) {
            (Some(path), _) => open_file(env, &path).map(|opened| {
                file = Some(opened);
                CatalogSource {
                    path,
                    is_host_list: false,
                }
            }),
            (None, Some(path)) => Ok(CatalogSource {
                path,
                is_host_list: true,
            }),
            (None, None) => Err(format!("there is no model catalog; {REFRESH_HINT}")),
        };
        debug!(path = ?source.as_ref().map(|source| &source.path), "selected the model catalog");

        let mut catalog = Self {
            source,
            env: env.clone(),
            version: host.version,
            file,
            saved_list,
            declarations: collect_declarations(host),
            providers: IndexMap::new(),
            logins: OnceCell::new(),
        };
        catalog.providers = catalog.index_providers();
        catalog
    }

    pub(crate) fn has_source(&self) -> bool {
        self.source.is_ok()
    }

    pub(crate) fn provider_ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.providers.keys().map(String::as_str)
    }

    pub(crate) fn find_provider(&self, id: &str) -> Option<&Provider> {
        Some(
            self.providers
                .get(id)?
                .get_or_init(|| self.build_provider(id)),
        )
    }

    /// Returns the model whose `id` is `provider/model`.
    pub(crate) fn find_model(&self, id: &str) -> Option<&Model> {
        let (provider, name) = id.split_once('/')?;
        self.find_provider(provider)?.models.get(name)
    }

    /// Returns the first provider, in alphabetical order, that OpenCode's config gives the model
    /// `name`.
    pub(crate) fn find_declaring_provider(&self, name: &str) -> Option<&str> {
        let declarations = self.declarations.iter();
        declarations
            .filter(|(_, entries)| {
                entries
                    .iter()
                    .any(|entry| entry.get_path(&["models", name]).is_some())
            })
            .map(|(id, _)| id.as_str())
            .min()
    }

    /// Iterates over the models of every provider, which parses the whole source.
    pub(crate) fn iter_models(&self) -> impl Iterator<Item = &Model> {
        let providers = self.provider_ids().filter_map(|id| self.find_provider(id));
        providers.flat_map(|provider| provider.models.values())
    }

    /// Describes each provider that is ignored because its entry in the file has a syntax error.
    pub(crate) fn list_syntax_errors(&self) -> Vec<String> {
        let Some(file) = &self.file else {
            return Vec::new();
        };
        file.provider_ids()
            .filter(|id| self.find_provider(id).is_some_and(|entry| !entry.is_listed))
            .filter_map(|id| file.find_syntax_error(id))
            .collect()
    }

    /// Whether the model `id` is deprecated, or missing from a provider that the source lists.
    pub(crate) fn is_retired(&self, id: &str) -> bool {
        match self.find_model(id) {
            Some(model) => model.is_deprecated(),
            None => id
                .split_once('/')
                .and_then(|(provider, _)| self.find_provider(provider))
                .is_some_and(|provider| provider.is_listed),
        }
    }

    /// Whether OpenCode can call `provider`, or `None` if nothing shows which providers it can.
    pub(crate) fn is_connected(&self, provider: &str) -> Option<bool> {
        let logins = self.logins.get_or_init(|| self.read_logins());
        let has_variable = |file: &CatalogFile| file.has_credential_variable(&self.env, provider);
        if self.declarations.contains_key(provider)
            || logins
                .as_ref()
                .is_some_and(|logins| logins.contains_key(provider))
            || self.file.as_ref().is_some_and(has_variable)
        {
            return Some(true);
        }
        match &self.saved_list {
            Some(list) => Some(list.providers.contains_key(provider)),
            // A provider that the source lacks may come from a plugin, with credentials of its own.
            None => (logins.is_some() && self.providers.contains_key(provider))
                .then_some(provider == DEFAULT_PROVIDER),
        }
    }

    fn read_logins(&self) -> Option<IndexMap<String, IgnoredAny>> {
        if !self.version.stores_logins_in_file() {
            return None;
        }
        let path = self.env.data_home().join("opencode/auth.json");
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// The saved list, if it is the source.
    fn host_list(&self) -> Option<&SavedList> {
        let is_source = self.source.as_ref().is_ok_and(|source| source.is_host_list);
        self.saved_list.as_ref().filter(|_| is_source)
    }

    fn index_providers(&self) -> IndexMap<String, OnceCell<Provider>> {
        let saved_ids = self
            .host_list()
            .into_iter()
            .flat_map(|list| list.providers.keys());
        let other_ids = saved_ids
            .chain(self.declarations.keys())
            .map(String::as_str);
        let file_ids = self.file.iter().flat_map(CatalogFile::provider_ids);
        file_ids
            .chain(other_ids)
            .map(|id| (id.to_owned(), OnceCell::new()))
            .collect()
    }

    fn build_provider(&self, id: &str) -> Provider {
        let saved = self.host_list().and_then(|list| list.providers.get(id));
        let listed_models = match &self.file {
            Some(file) => file.parse_models(self.version, id),
            None => saved.map(|provider| provider.models.clone()),
        };
        let mut provider = Provider {
            is_listed: listed_models.is_some(),
            retired: saved
                .map(|provider| provider.retired.clone())
                .unwrap_or_default(),
            ..Provider::default()
        };
        for model in listed_models.into_iter().flatten() {
            provider.models.insert(model.name().to_owned(), model);
        }
        for declaration in self.declarations.get(id).into_iter().flatten() {
            provider.apply_declaration(id, declaration);
        }
        provider
    }
}

impl Provider {
    /// Adds the models of `declaration`, an entry for the provider `id` in OpenCode's config.
    fn apply_declaration(&mut self, id: &str, declaration: &Node) {
        let endpoint_paths: [&[&str]; 4] = [
            &["npm"],
            &["package"],
            &["options", "baseURL"],
            &["settings", "baseURL"],
        ];
        self.is_custom |= ["npm", "package"]
            .iter()
            .filter_map(|key| declaration.get(key)?.as_str())
            .any(|package| package.ends_with("/openai-compatible"));
        self.has_endpoint |= endpoint_paths
            .iter()
            .any(|path| declaration.get_path(path).is_some());

        for (name, entry) in declaration
            .get("models")
            .into_iter()
            .flat_map(Node::entries)
        {
            let declared = parse_entry(format!("{id}/{name}"), &entry.to_json());
            let model = self
                .models
                .entry(name.to_owned())
                .or_insert_with(|| declared.clone());
            model.apply_declaration(declared);
        }
    }
}

/// Reads the catalog file at `path`, or returns the reason that it cannot be used.
fn open_file(env: &Env, path: &Path) -> Result<CatalogFile, String> {
    CatalogFile::open(path).map_err(|error| {
        format!(
            "cannot read the model catalog {}: {error}",
            env.display_path(path)
        )
    })
}

fn collect_declarations(host: &Host) -> IndexMap<String, Vec<Node>> {
    let mut declarations = IndexMap::<_, Vec<_>>::new();
    for file in &host.files {
        let sections = ["provider", "providers"]
            .into_iter()
            .filter_map(|key| file.root.get(key));
        for (id, entry) in sections.flat_map(Node::entries) {
            declarations
                .entry(id.to_owned())
                .or_default()
                .push(entry.clone());
        }
    }
    declarations
}
