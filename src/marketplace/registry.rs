//! The client of a package registry, which is a URL or a directory that has `v3/` and `v2/`.

use std::cell::OnceCell;
use std::time::Duration;

use indexmap::IndexMap;
use nodejs_semver::Version;
use serde_json::Value;
use url::Url;

use super::id::{PackageId, Selector, parse_version};
use super::manifest::Manifest;
use super::package::{MAX_BUNDLE_BYTES, Package, parse_json};
use super::store::PackageSource;
use super::validation::parse_manifest;
use crate::diagnostic::format_suggestion;
use crate::env::Env;
use crate::error::{Context, Error, Result, bail, ensure};
use crate::fs::read_uncached;
use crate::http;
use crate::plugin::Loader;

const LOCATION_VARIABLE: &str = "OMOS_MARKETPLACE";
const DEFAULT_LOCATION: &str = "https://registry.ohmyopencodeslim.com/";
/// The directories that have an index, in the order in which they are tried.
const CHANNELS: [&str; 2] = ["v3", "v2"];
const INDEX_FORMAT_VERSION: u32 = 3;
const MAX_INDEX_BYTES: u64 = 2 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The length that the store allows a registry's name.
const MAX_NAME_LENGTH: usize = 200;

/// One published version of a package.
pub(crate) struct IndexEntry {
    pub(crate) id: PackageId,
    pub(crate) version: Version,
    /// The manifest without its prompt.
    pub(crate) summary: Manifest,
    summary_json: Value,
    digest_record: Value,
}

impl IndexEntry {
    fn parse(mut entry: Value) -> Result<Self, String> {
        let mut summary_json = entry
            .get_mut("summary")
            .ok_or("it has no `summary`")?
            .take();
        let summary = parse_manifest(&mut summary_json)?;
        let index_entry = Self {
            id: summary.id.parse()?,
            version: parse_version(&summary.version)?,
            summary,
            summary_json,
            digest_record: entry["digest"].take(),
        };
        let is_consistent = entry["id"] == index_entry.summary.id
            && entry["version"] == index_entry.summary.version
            && entry["artifactPath"] == index_entry.format_artifact_path();
        if !is_consistent {
            return Err("its ID, version or path differs from its summary".to_owned());
        }
        Ok(index_entry)
    }

    fn format_artifact_path(&self) -> String {
        format!("artifacts/{}/{}.json", self.id, self.version)
    }
}

#[derive(Default)]
struct Index {
    entries: Vec<IndexEntry>,
    /// The `id` of each invalid entry, with the reason.
    invalid_entries: Vec<(String, String)>,
}

/// A verified package, with the source to record for it.
pub(crate) struct Download {
    pub(crate) package: Package,
    pub(crate) source: PackageSource,
}

/// The newest compatible version of each package, and a warning for each thing that is left out.
pub(crate) struct Catalog<'a> {
    pub(crate) entries: Vec<&'a IndexEntry>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct Registry {
    /// Ends with a slash.
    base_url: Url,
    /// The program that packages must be compatible with.
    loader: Loader,
    /// The index of each of [`CHANNELS`], or why it is unavailable. Each is fetched on first use.
    indexes: [OnceCell<Result<Index, String>>; 2],
}

impl Registry {
    /// Selects the registry that `env` names, or the default one. Nothing is fetched yet.
    pub(crate) fn new(env: &Env, loader: Loader) -> Result<Self> {
        let location = env
            .non_empty_var(LOCATION_VARIABLE)
            .unwrap_or(DEFAULT_LOCATION);
        let base_url = if location.contains("://") {
            Url::parse(&format!("{}/", location.trim_end_matches('/'))).ok()
        } else {
            Url::from_directory_path(env.expand_path(location, &env.cwd)).ok()
        };
        let base_url = base_url
            .filter(|url| ["http", "https", "file"].contains(&url.scheme()))
            .with_context(|| format!("{LOCATION_VARIABLE} must be a directory or an HTTP URL"))?;
        Ok(Self {
            base_url,
            loader,
            indexes: Default::default(),
        })
    }

    /// Lists the packages of all channels. Fails if the first channel is unavailable and the other
    /// has no package.
    pub(crate) fn fetch_catalog(&self) -> Result<Catalog<'_>> {
        let mut entries_by_id = IndexMap::new();
        let mut warnings = Vec::new();
        for channel in 0..CHANNELS.len() {
            let Ok(index) = self.get_index(channel) else {
                continue;
            };
            for entry in &index.entries {
                if !entries_by_id.contains_key(&entry.id)
                    && let Some(newest) = self.find_newest_compatible(index, &entry.id, None)
                {
                    entries_by_id.insert(&entry.id, newest);
                }
            }
            for (id, reason) in &index.invalid_entries {
                warnings.push(format!(
                    "the registry's entry for {id} is invalid: {reason}"
                ));
            }
        }
        if let Err(message) = self.get_index(0) {
            ensure!(!entries_by_id.is_empty(), "{message}");
            warnings.push(message.clone());
        }
        Ok(Catalog {
            entries: entries_by_id.into_values().collect(),
            warnings,
        })
    }

    /// Returns the version that `selector` selects. Fails as [`Self::download_package`] does.
    pub(crate) fn resolve_version(&self, selector: &Selector) -> Result<&Version> {
        let (_, entry) = self.select_entry(selector)?;
        Ok(&entry.version)
    }

    /// Downloads and verifies the package that `selector` selects. Fails if there is no compatible
    /// one, or if it differs from its entry in the index.
    pub(crate) fn download_package(&self, selector: &Selector) -> Result<Download> {
        let (channel, entry) = self.select_entry(selector)?;
        let package_url = self.build_url(channel, &entry.format_artifact_path())?;
        let text = fetch_text(&package_url, MAX_BUNDLE_BYTES)?;
        let refuse = |cause: &str| {
            Error::user(format!(
                "{}@{} is refused: {cause}",
                entry.id, entry.version
            ))
        };

        let package = Package::parse(&text).map_err(|cause| refuse(&cause))?;
        if package.to_digest_record() != entry.digest_record {
            return Err(refuse(
                "its content does not match the digest in the registry's index",
            ));
        }
        if !package.matches_summary(&entry.summary_json) {
            return Err(refuse(
                "its manifest differs from the summary in the registry's index",
            ));
        }
        let source = PackageSource::Registry {
            registry: format_url(&self.build_url(channel, "")?)
                .chars()
                .take(MAX_NAME_LENGTH)
                .collect(),
            index_url: format_url(&self.build_url(channel, "index.json")?),
            package_url: format_url(&package_url),
        };
        Ok(Download { package, source })
    }

    /// Returns the entry that `selector` selects in the first channel that has one.
    fn select_entry(&self, selector: &Selector) -> Result<(usize, &IndexEntry)> {
        for channel in 0..CHANNELS.len() {
            if let Ok(index) = self.get_index(channel)
                && let Some(entry) =
                    self.find_newest_compatible(index, &selector.id, selector.version.as_ref())
            {
                return Ok((channel, entry));
            }
        }
        Err(self.explain_missing_entry(selector))
    }

    fn explain_missing_entry(&self, selector: &Selector) -> Error {
        let indexes: Vec<_> = (0..CHANNELS.len())
            .filter_map(|channel| self.get_index(channel).ok())
            .collect();
        let all_entries = indexes.iter().flat_map(|index| &index.entries);
        let versions: Vec<_> = all_entries
            .clone()
            .filter(|entry| entry.id == selector.id)
            .collect();
        let mut invalid_entries = indexes.iter().flat_map(|index| &index.invalid_entries);

        let is_selected = |entry: &&&IndexEntry| {
            selector
                .version
                .as_ref()
                .is_none_or(|version| *version == entry.version)
        };
        if let Some(entry) = versions.iter().rfind(is_selected) {
            return Error::user(format!(
                "{}@{} {}",
                entry.id,
                entry.version,
                entry.summary.describe_incompatibility(self.loader)
            ));
        }
        if let Some((_, reason)) = invalid_entries.find(|(id, _)| selector.id.matches(id)) {
            return Error::user(format!(
                "the registry's entry for {} is invalid: {reason}",
                selector.id
            ));
        }
        if let Err(message) = self.get_index(0) {
            return Error::fatal(message);
        }
        let hint = if versions.is_empty() {
            let mut ids: Vec<_> = all_entries.map(|entry| entry.id.as_str()).collect();
            ids.dedup();
            format_suggestion(selector.id.as_str(), ids)
        } else {
            format_suggestion(
                "",
                versions.iter().map(|entry| entry.summary.version.as_str()),
            )
        };
        Error::user(format!("the registry has no {selector}")).with_hint(hint)
    }

    fn find_newest_compatible<'a>(
        &self,
        index: &'a Index,
        id: &PackageId,
        version: Option<&Version>,
    ) -> Option<&'a IndexEntry> {
        index
            .entries
            .iter()
            .filter(|entry| {
                entry.id == *id && version.is_none_or(|version| *version == entry.version)
            })
            .filter(|entry| entry.summary.is_compatible(self.loader))
            .max_by_key(|entry| &entry.version)
    }

    fn get_index(&self, channel: usize) -> Result<&Index, &String> {
        self.indexes[channel]
            .get_or_init(|| self.fetch_index(channel).map_err(|error| error.message))
            .as_ref()
    }

    fn fetch_index(&self, channel: usize) -> Result<Index> {
        let url = self.build_url(channel, "index.json")?;
        let mut document = match parse_json(&fetch_text(&url, MAX_INDEX_BYTES)?) {
            Ok(document) => document,
            Err(cause) => bail!("cannot use {}: {cause}", format_url(&url)),
        };
        let has_known_format = document["schemaVersion"] == INDEX_FORMAT_VERSION;
        let entries = document.get_mut("entries").and_then(Value::as_array_mut);
        let Some(entries) = entries.filter(|_| has_known_format) else {
            bail!(
                "cannot use {}: it is not an index of format {INDEX_FORMAT_VERSION}",
                format_url(&url)
            );
        };

        let mut index = Index::default();
        for entry in entries.drain(..) {
            let id = entry["id"].as_str().unwrap_or("a package").to_owned();
            match IndexEntry::parse(entry) {
                Ok(entry) => index.entries.push(entry),
                Err(reason) => index.invalid_entries.push((id, reason)),
            }
        }
        Ok(index)
    }

    fn build_url(&self, channel: usize, path: &str) -> Result<Url> {
        Ok(self
            .base_url
            .join(&format!("{}/{path}", CHANNELS[channel]))?)
    }
}

/// Returns the text at `url`. Fails if it is larger than `max_bytes`.
fn fetch_text(url: &Url, max_bytes: u64) -> Result<String> {
    let error_context = || format!("cannot fetch {}", format_url(url));
    if url.scheme() != "file" {
        let bytes = http::get_bytes(url, max_bytes, REQUEST_TIMEOUT).with_context(error_context)?;
        return String::from_utf8(bytes).with_context(error_context);
    }
    let path = url.to_file_path().ok().with_context(error_context)?;
    let source = read_uncached(&path).with_context(error_context)?;
    let source = source
        .context("it does not exist")
        .with_context(error_context)?;
    ensure!(
        source.text.len() as u64 <= max_bytes,
        "{}: it is larger than {} KiB",
        error_context(),
        max_bytes >> 10
    );
    Ok(source.text.clone())
}

/// Formats `url` without its credentials.
fn format_url(url: &Url) -> String {
    let mut url = url.clone();
    // A `file:` URL, for which these fail, has none.
    let _ = url.set_password(None);
    let _ = url.set_username("");
    url.into()
}
