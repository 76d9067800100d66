//! A catalog file in the format of models.dev.
//!
//! The file has several megabytes, so a provider's models are parsed only on request.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::entry::expand_catalog_entry;
use super::index::find_nested_objects;
use super::model::Model;
use crate::env::Env;
use crate::error::{Result, bail, ensure};
use crate::host::Version;

pub(super) const MAX_CATALOG_BYTES: u64 = 64 << 20;

pub(super) struct CatalogFile {
    file: File,
    /// By ID, in the file's order.
    providers: IndexMap<String, ProviderEntry>,
}

struct ProviderEntry {
    range: Range<usize>,
    variables: OnceCell<Option<ProviderVariables>>,
}

#[derive(Deserialize)]
struct ProviderVariables {
    /// The variables that can hold its credentials.
    env: Vec<String>,
}

#[derive(Deserialize)]
struct ProviderModels {
    models: Map<String, Value>,
}

/// Opens the catalog or the model list at `path`. Fails if it is not a file within the size limit.
fn open_catalog(path: &Path) -> Result<File> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(
        metadata.len() <= MAX_CATALOG_BYTES,
        "it is larger than {} MiB",
        MAX_CATALOG_BYTES >> 20
    );
    Ok(File::open(path)?)
}

pub(super) fn read_catalog_text(path: &Path) -> Result<String> {
    Ok(io::read_to_string(open_catalog(path)?)?)
}

/// Returns the bytes of `file` in `range`.
fn read_range(mut file: &File, range: Range<usize>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; range.len()];
    file.seek(SeekFrom::Start(range.start as u64))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Returns the path of v1's copy of the catalog, unless v1 downloads another one.
pub(super) fn find_cache_path(env: &Env) -> Option<PathBuf> {
    let path = env.cache_home().join("opencode/models.json");
    (env.non_empty_var("OPENCODE_MODELS_URL").is_none() && path.exists()).then_some(path)
}

impl CatalogFile {
    /// Fails unless the file at `path` is an object of providers, of which at least one has models.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let file = open_catalog(path)?;
        let mut providers = IndexMap::new();
        let mut previous_end = 0;
        for range in find_nested_objects(&file)? {
            // The provider's ID is the last string before its object.
            let separator = read_range(&file, previous_end..range.start)?;
            let id = String::from_utf8_lossy(&separator)
                .rsplit('"')
                .nth(1)
                .map(str::to_owned);
            previous_end = range.end;
            providers.extend(id.map(|id| {
                (
                    id,
                    ProviderEntry {
                        range,
                        variables: OnceCell::new(),
                    },
                )
            }));
        }

        let catalog = Self { file, providers };
        let has_models = catalog
            .provider_ids()
            .any(|id| catalog.parse_provider::<ProviderModels>(id).is_some());
        if !has_models {
            let error = catalog
                .provider_ids()
                .find_map(|id| catalog.find_syntax_error(id));
            bail!("{}", error.as_deref().unwrap_or("it lists no models"));
        }
        Ok(catalog)
    }

    /// Describes the syntax error in the entry of `provider`, if it has one.
    pub(super) fn find_syntax_error(&self, provider: &str) -> Option<String> {
        let bytes = read_range(&self.file, self.providers.get(provider)?.range.clone()).ok()?;
        let error = serde_json::from_slice::<Value>(&bytes).err()?;
        Some(format!(
            "the provider `{provider}` is not valid JSON: {error} of its entry"
        ))
    }

    pub(super) fn provider_ids(&self) -> impl Iterator<Item = &str> {
        self.providers.keys().map(String::as_str)
    }

    /// Returns the fields `T` of `provider`, or `None` if it is not listed or they are invalid.
    fn parse_provider<T: DeserializeOwned>(&self, provider: &str) -> Option<T> {
        let bytes = read_range(&self.file, self.providers.get(provider)?.range.clone()).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Whether `env` has one of the variables that hold the credentials of `provider`.
    pub(super) fn has_credential_variable(&self, env: &Env, provider: &str) -> bool {
        let entry = self.providers.get(provider);
        let variables = entry.and_then(|entry| {
            entry
                .variables
                .get_or_init(|| self.parse_provider(provider))
                .as_ref()
        });
        variables.is_some_and(|variables| {
            variables
                .env
                .iter()
                .any(|name| env.non_empty_var(name).is_some())
        })
    }

    /// Returns the models of `provider` on `version`, or `None` if it is not listed or is invalid.
    pub(super) fn parse_models(&self, version: Version, provider: &str) -> Option<Vec<Model>> {
        let entries = self.parse_provider::<ProviderModels>(provider)?.models;
        let mut models = Vec::new();
        for (name, entry) in &entries {
            models.extend(expand_catalog_entry(
                version,
                format!("{provider}/{name}"),
                entry,
            ));
        }
        // A model that has the ID of another one's mode takes precedence.
        models.retain(|model| !model.is_mode || !entries.contains_key(model.name()));
        Some(models)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn provider_with_trailing_comma_has_syntax_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = r#"{"a": {"models": {}}, "b": {"models": {},}}"#;
        std::fs::write(file.path(), text).unwrap();

        let catalog = CatalogFile::open(file.path()).unwrap();

        assert_eq!(catalog.find_syntax_error("a"), None);
        assert!(
            catalog
                .find_syntax_error("b")
                .unwrap()
                .contains("trailing comma")
        );
    }
}
