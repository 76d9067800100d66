//! Describes the packages in the registry and in the store.

use std::cmp::Reverse;

use nodejs_semver::Version;

use super::open_registry;
use crate::diagnostic::format_suggestion;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::marketplace::{Manifest, Package, PackageId, PackageStore, Registry, Selector};
use crate::resolve::{Resolution, ResolveOptions};

/// A package that is in the store, or that the selected preset enables.
pub(crate) struct InstalledPackage {
    pub(crate) id: PackageId,
    pub(crate) version: Option<Version>,
    /// The verified package, or a predicate that says why it cannot be loaded.
    pub(crate) package: Result<Package, String>,
    pub(crate) is_enabled: bool,
    /// Whether the team has its agent.
    pub(crate) is_active: bool,
}

/// Returns the packages in the store and those that `resolution` enables, sorted by ID.
pub(crate) fn list_packages(
    files: &OverlayFs,
    resolution: &Resolution,
) -> Result<Vec<InstalledPackage>> {
    let store = PackageStore::open(files)?;
    let enabled_ids = list_enabled_ids(resolution);
    let mut ids = [store.list_ids(), enabled_ids.clone()].concat();
    ids.sort();
    ids.dedup();
    Ok(ids
        .into_iter()
        .map(|id| InstalledPackage {
            version: store.find_version(&id),
            package: store.load_package(files, &id),
            is_enabled: enabled_ids.contains(&id),
            is_active: find_agent_name(resolution, &id).is_some(),
            id,
        })
        .collect())
}

pub(super) fn list_enabled_ids(resolution: &Resolution) -> Vec<PackageId> {
    let items = resolution.config.list_enabled_packages();
    items
        .iter()
        .filter_map(|item| item.as_str()?.parse().ok())
        .collect()
}

/// Returns the name of the member that the package `id` provides, if the team has one.
pub(super) fn find_agent_name<'a>(resolution: &'a Resolution, id: &PackageId) -> Option<&'a str> {
    let mut members = resolution.team.members.values();
    let member = members.find(|member| {
        member
            .package
            .as_ref()
            .is_some_and(|manifest| id.matches(&manifest.id))
    })?;
    Some(member.display_name_or_name())
}

/// Returns the installed package that `selector` selects, or else the one in the registry.
pub(crate) fn find_package(
    files: &OverlayFs,
    options: &ResolveOptions,
    selector: &Selector,
) -> Result<Package> {
    let store = PackageStore::open(files)?;
    if store.contains(&selector.id)
        && (selector.version.is_none() || selector.version == store.find_version(&selector.id))
    {
        return load_installed_package(files, &store, &selector.id);
    }
    Ok(open_registry(files, options)?
        .download_package(selector)?
        .package)
}

/// Fails if `id` is not in `store` or is corrupt.
pub(super) fn load_installed_package(
    files: &OverlayFs,
    store: &PackageStore,
    id: &PackageId,
) -> Result<Package> {
    store.load_package(files, id).map_err(|problem| {
        Error::user(format!("{id} {problem}"))
            .with_hint(format!("run `omos marketplace install {id}`"))
    })
}

/// Returns the error for an `id` that is not among `known_ids`, which are in the state `adjective`.
pub(super) fn build_unknown_id_error(
    id: &PackageId,
    adjective: &str,
    known_ids: &[PackageId],
) -> Error {
    let error = Error::user(format!("{id} is not {adjective}"));
    if known_ids.is_empty() {
        return error;
    }
    error.with_hint(format_suggestion(
        id.as_str(),
        known_ids.iter().map(PackageId::as_str),
    ))
}

pub(crate) struct SearchResult {
    /// The manifests without their prompts, best match first.
    pub(crate) summaries: Vec<Manifest>,
    pub(crate) warnings: Vec<String>,
}

/// Returns the packages whose ID, names, tags or description have every word of `query`.
pub(crate) fn search_registry(registry: &Registry, query: &str) -> Result<SearchResult> {
    let catalog = registry.fetch_catalog()?;
    let query = query.to_lowercase();
    let mut summaries = Vec::new();
    for entry in catalog.entries {
        let summary = &entry.summary;
        let names = [
            &summary.id,
            &summary.agent_name,
            &summary.display_name,
            &summary.description,
        ];
        let text = itertools::join(names.into_iter().chain(&summary.tags), " ").to_lowercase();
        if query.split_whitespace().all(|word| text.contains(word)) {
            summaries.push(summary.clone());
        }
    }
    summaries.sort_by_key(|summary| {
        (
            Reverse(
                query
                    .split_whitespace()
                    .any(|word| summary.id.contains(word)),
            ),
            summary.id.clone(),
        )
    });
    Ok(SearchResult {
        summaries,
        warnings: catalog.warnings,
    })
}
